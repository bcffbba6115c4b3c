//! A source that owns its items but borrows their memory.
#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::{ptr, slice};

use crate::iter::pipeline::Source;

/// Owns the items of a slice: it yields them by value, and drops those that it has not yielded.
/// The owner of the memory no longer counts them, so leaking this value only leaks them.
#[derive(Debug)]
pub struct OwnedSlice<'a, T>(&'a mut [ManuallyDrop<T>]);

impl<'a, T> OwnedSlice<'a, T> {
    /// Takes the items of `vec` from `start` on, and leaves the buffer with `vec`.
    #[inline]
    pub(crate) fn from_tail(vec: &'a mut Vec<T>, start: usize) -> Self {
        let len = vec[start..].len();
        // SAFETY: the indexing has checked `start`. The `len` items after it are initialised, the
        // vector no longer counts them, and the borrow keeps it from reusing their memory.
        // `ManuallyDrop<T>` has the layout of `T`.
        unsafe {
            vec.set_len(start);
            Self(slice::from_raw_parts_mut(vec.as_mut_ptr().add(start).cast(), len))
        }
    }
}

impl<T: Send> Source for OwnedSlice<'_, T> {
    type Item = T;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        assert!(
            index <= self.0.len(),
            "`split_at({index})` on a source of length {}",
            self.0.len()
        );
        let (front, back) = mem::take(&mut self.0).split_at_mut(index);
        (Self(front), Self(back))
    }

    #[inline(always)]
    fn into_items(mut self) -> impl Iterator<Item = T> {
        OwnedItems(mem::take(&mut self.0).iter_mut())
    }
}

impl<T> Drop for OwnedSlice<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the items are owned, and have not been read. Dropping them as a slice continues
        // with the rest if one's `Drop` panics.
        unsafe { ptr::drop_in_place(ptr::from_mut(self.0) as *mut [T]) }
    }
}

/// Owns the items that its slice iterator has not yet yielded.
struct OwnedItems<'a, T>(slice::IterMut<'a, ManuallyDrop<T>>);

impl<T> Iterator for OwnedItems<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        // SAFETY: the iterator has passed this item, so nothing reads or drops it again.
        self.0.next().map(|item| unsafe { ManuallyDrop::take(item) })
    }
}

impl<T> Drop for OwnedItems<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        drop(OwnedSlice(mem::take(&mut self.0).into_slice()));
    }
}

/// A collection that converts to and from a vector without reallocating.
pub trait Contiguous<T>: Default + Into<Vec<T>> + From<Vec<T>> {}

impl<T, C: Default + Into<Vec<T>> + From<Vec<T>>> Contiguous<T> for C {}

/// A range of a collection whose items can be taken. Dropping this closes the gap that they leave.
#[derive(Debug)]
pub(super) struct DrainRange<'a, T, C: Contiguous<T>> {
    collection: &'a mut C,
    range: Range<usize>,
    /// Once open: the collection's buffer, which counts only the items before the range, and the
    /// number of items after the range. The collection is empty meanwhile, so leaking this is safe.
    taken: Option<(Vec<T>, usize)>,
}

impl<'a, T, C: Contiguous<T>> DrainRange<'a, T, C> {
    pub(super) fn new(collection: &'a mut C, range: Range<usize>) -> Self {
        Self { collection, range, taken: None }
    }

    pub(super) fn len(&self) -> usize {
        self.range.len()
    }

    /// Returns the range's items on the first call, and then `None`.
    pub(super) fn open(&mut self) -> Option<OwnedSlice<'_, T>> {
        if self.taken.is_some() {
            return None;
        }
        let vec: Vec<T> = mem::take(self.collection).into();
        let tail_len = vec.len() - vec[self.range.clone()].len() - self.range.start;
        let (vec, _) = self.taken.insert((vec, tail_len));
        let mut tail = OwnedSlice::from_tail(vec, self.range.start);
        // The items after the range have no owner until the gap closes.
        Some(OwnedSlice(&mut mem::take(&mut tail.0)[..self.range.len()]))
    }
}

impl<T, C: Contiguous<T>> Drop for DrainRange<'_, T, C> {
    fn drop(&mut self) {
        let Some((mut vec, tail_len)) = self.taken.take() else { return };
        let Range { start, end } = self.range;
        // SAFETY: `open` has checked the range, and left `tail_len` initialised items at its end. The
        // range's own items were borrowed from `self`, so nothing can use them any more.
        unsafe {
            let buffer = vec.as_mut_ptr();
            buffer.add(end).copy_to(buffer.add(start), tail_len);
            vec.set_len(start + tail_len);
        }
        *self.collection = vec.into();
    }
}
