//! Owned items in a reference-counted allocation, which one thread may fill while others take from it.
#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::ptr;

use crate::iter::pipeline::Source;
use crate::sync::{Arc, AtomicUsize, Ordering};

/// A single-producer, single-consumer buffer whose slots are each used once.
///
/// | Slots | Owner |
/// | --- | --- |
/// | `..taken_count` | The [`ItemRange`] that contains the slot, if its item has not been moved out |
/// | `taken_count..written_count` | The buffer, until the [`BufferReader`] takes them |
/// | `written_count..capacity` | The [`BufferWriter`]. They are uninitialised. |
struct SpscBuffer<T> {
    /// The pointer and the capacity of a `Vec<T>`.
    slots: *mut T,
    capacity: usize,
    /// The writer's `Release` store pairs with the reader's `Acquire` load, to publish the slots.
    written_count: AtomicUsize,
    /// Only the reader and `drop` use it, and `Arc` orders those two, so `Relaxed`.
    taken_count: AtomicUsize,
}

// SAFETY: the buffer owns its items, as a `Vec<T>` does.
unsafe impl<T: Send> Send for SpscBuffer<T> {}
// SAFETY: each slot has one owner at a time, so items move between threads but are never shared.
unsafe impl<T: Send> Sync for SpscBuffer<T> {}

impl<T> SpscBuffer<T> {
    /// Takes over the allocation of `items`. The caller becomes the owner of the items in it.
    fn from_vec(items: Vec<T>) -> Arc<Self> {
        let mut items = ManuallyDrop::new(items);
        Arc::new(Self {
            slots: items.as_mut_ptr(),
            capacity: items.capacity(),
            written_count: AtomicUsize::new(items.len()),
            taken_count: AtomicUsize::new(items.len()),
        })
    }

    /// # Safety
    ///
    /// The caller must own the items in `range`, and must not use them again.
    unsafe fn drop_items(&self, range: Range<usize>) {
        // SAFETY: owned slots are within the allocation, and initialised.
        unsafe {
            ptr::slice_from_raw_parts_mut(self.slots.add(range.start), range.len()).drop_in_place();
        }
    }
}

impl<T> Drop for SpscBuffer<T> {
    fn drop(&mut self) {
        // SAFETY: these are the parts of a vector that was leaked. With length 0 it drops no item.
        let _allocation = unsafe { Vec::from_raw_parts(self.slots, 0, self.capacity) };
        let start = self.taken_count.load(Ordering::Relaxed);
        let end = self.written_count.load(Ordering::Relaxed);
        // SAFETY: the buffer owns the items that were written and not taken.
        unsafe { self.drop_items(start..end) };
    }
}

/// Creates the two ends of a buffer for `capacity` items.
pub(super) fn create_buffer<T>(capacity: usize) -> (BufferWriter<T>, BufferReader<T>) {
    let buffer = SpscBuffer::from_vec(Vec::with_capacity(capacity));
    (BufferWriter { buffer: Arc::clone(&buffer), capacity }, BufferReader(buffer))
}

pub(super) struct BufferWriter<T> {
    buffer: Arc<SpscBuffer<T>>,
    /// The requested capacity. That of the allocation may be larger.
    capacity: usize,
}

impl<T> BufferWriter<T> {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.buffer.written_count.load(Ordering::Relaxed) == self.capacity
    }

    /// Writes and publishes items one at a time, until the buffer is full or `should_stop` returns
    /// true after an item. Returns false if `items` has ended.
    // As a parameter of a function that is not inlined, `items` is known to have no alias, so its
    // fields stay in registers.
    #[inline(never)]
    pub(super) fn fill(
        &mut self,
        items: &mut impl Iterator<Item = T>,
        should_stop: impl Fn() -> bool,
    ) -> bool {
        let SpscBuffer { slots, ref written_count, .. } = *self.buffer;
        for index in written_count.load(Ordering::Relaxed)..self.capacity {
            let Some(item) = items.next() else { return false };
            // SAFETY: `index` is below the capacity and not yet published, and `&mut self` excludes
            // any other writer.
            unsafe { slots.add(index).write(item) };
            written_count.store(index + 1, Ordering::Release);
            if should_stop() {
                break;
            }
        }
        true
    }
}

pub(super) struct BufferReader<T>(Arc<SpscBuffer<T>>);

impl<T> BufferReader<T> {
    /// Takes at most `max_len` of the published items.
    #[inline]
    pub(super) fn take(&mut self, max_len: usize) -> ItemRange<T> {
        let start = self.0.taken_count.load(Ordering::Relaxed);
        let end = start + max_len.min(self.0.written_count.load(Ordering::Acquire) - start);
        self.0.taken_count.store(end, Ordering::Relaxed);
        ItemRange { buffer: Arc::clone(&self.0), range: start..end }
    }
}

/// Owned items that can be split without a copy, and that borrow nothing.
pub struct ItemRange<T> {
    buffer: Arc<SpscBuffer<T>>,
    range: Range<usize>,
}

impl<T> From<Vec<T>> for ItemRange<T> {
    fn from(items: Vec<T>) -> Self {
        Self { range: 0..items.len(), buffer: SpscBuffer::from_vec(items) }
    }
}

impl<T: Send> Source for ItemRange<T> {
    type Item = T;
    const HAS_CHEAP_SPLIT: bool = false;

    #[inline(always)]
    fn len(&self) -> usize {
        self.range.len()
    }

    #[inline]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        let len = self.range.len();
        assert!(index <= len, "`split_at({index})` on a source of length {len}");
        let middle = self.range.start + index;
        let start = mem::replace(&mut self.range.start, middle);
        (Self { buffer: Arc::clone(&self.buffer), range: start..middle }, self)
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = T> {
        RangeIter { slots: self.buffer.slots, items: self }
    }
}

impl<T> Drop for ItemRange<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this range owns its items.
        unsafe { self.buffer.drop_items(mem::take(&mut self.range)) };
    }
}

/// Keeps a copy of the buffer's pointer, so that a loop need not reload it after each store.
struct RangeIter<T> {
    slots: *mut T,
    items: ItemRange<T>,
}

impl<T> Iterator for RangeIter<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let index = self.items.range.next()?;
        // SAFETY: the range owned the item at `index`, and no longer contains it.
        Some(unsafe { self.slots.add(index).read() })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.range.size_hint()
    }
}
