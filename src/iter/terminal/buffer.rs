//! Writing items into the spare capacity of a vector.
//!
//! An [`InitializedSlice`] owns the items from the moment they are written until the vector's
//! length covers them, so a panic drops each exactly once. Nothing here trusts a source's length.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use crate::iter::pipeline::{Source, Stage};
use crate::platform::vector;

/// Owns the `len` items at `start`, but not the buffer that holds them.
pub(crate) struct InitializedSlice<'a, T> {
    start: *mut T,
    len: usize,
    buffer: PhantomData<&'a mut T>,
}

// SAFETY: it owns its items, and nothing else refers to them.
unsafe impl<T: Send> Send for InitializedSlice<'_, T> {}

impl<'a, T> InitializedSlice<'a, T> {
    #[inline(always)]
    pub(crate) fn empty(start: *mut MaybeUninit<T>) -> Self {
        Self { start: start.cast(), len: 0, buffer: PhantomData }
    }

    /// Moves items into `slots` until either ends. It never requests an item that has no slot.
    #[inline(always)]
    pub(crate) fn from_iter(
        slots: &'a mut [MaybeUninit<T>],
        mut items: impl Iterator<Item = T>,
    ) -> Self {
        let slot_count = slots.len();
        let mut written = Self::empty(slots.as_mut_ptr());
        while written.len < slot_count
            && let Some(item) = items.next()
        {
            // SAFETY: `written.len` is an index into `slots`, which is borrowed for `'a`.
            unsafe { written.push_optional(Some(item)) };
        }
        written
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Appends the item, if there is one. The slot is written in both cases, which avoids an
    /// unpredictable branch.
    ///
    /// # Safety
    ///
    /// The slot after the last item must lie in the buffer, and be unused.
    #[inline(always)]
    unsafe fn push_optional(&mut self, item: Option<T>) {
        // Unoptimised, the copies below cost more than the branch.
        if cfg!(debug_assertions) {
            if let Some(value) = item {
                // SAFETY: the caller guarantees that the slot is valid and unused.
                unsafe { self.start.add(self.len).write(value) };
                self.len += 1;
            }
            return;
        }
        let (value, count) = match item {
            Some(value) => (MaybeUninit::new(value), 1),
            None => (MaybeUninit::uninit(), 0),
        };
        // SAFETY: the caller guarantees that the slot is valid and unused.
        unsafe { *(self.start.add(self.len) as *mut MaybeUninit<T>) = value };
        self.len += count;
    }

    /// Takes ownership of the `count` items that follow the last one.
    ///
    /// # Safety
    ///
    /// Those items must be initialised, lie in the same buffer, and have no other owner.
    #[inline(always)]
    pub(crate) unsafe fn assume_initialized(&mut self, count: usize) {
        self.len += count;
    }

    /// Transfers ownership of the items to the caller, and returns their number.
    #[inline(always)]
    pub(crate) fn release(self) -> usize {
        ManuallyDrop::new(self).len
    }
}

impl<T> Drop for InitializedSlice<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: these items are initialised, and `self` is their only owner.
        unsafe { ptr::slice_from_raw_parts_mut(self.start, self.len).drop_in_place() }
    }
}

#[cold]
#[inline(never)]
fn panic_excess_items(len: usize) -> ! {
    panic!("a source of length {len} yielded more items than its length")
}

/// Writes the output of `process` for each item, if it has one, to the front of `slots`. Returns
/// the number of outputs, which the caller then owns.
///
/// # Panics
///
/// If `slots` is shorter than `source`, or `source` yields more items than its length.
#[inline(always)]
pub(crate) fn write_outputs<S: Source, G: Stage<S::Item>, T>(
    slots: &mut [MaybeUninit<T>],
    source: S,
    stage: &G,
    process: impl FnMut(&G, S::Item) -> Option<T>,
) -> usize {
    vector::dispatch(
        source,
        slots,
        stage,
        #[inline(always)]
        move |source, slots, stage| write_outputs_inline(slots, source, stage, process),
    )
}

/// The loop of [`write_outputs`].
#[inline(always)]
fn write_outputs_inline<S: Source, G: Stage<S::Item>, T>(
    slots: &mut [MaybeUninit<T>],
    source: S,
    stage: &G,
    mut process: impl FnMut(&G, S::Item) -> Option<T>,
) -> usize {
    let len = source.len();
    let mut written = InitializedSlice::empty(slots[..len].as_mut_ptr());
    let mut items = source.into_items();
    let mut remaining = len;
    // Once an item has passed every stage, each captured variable has been read. The
    // compiler may then keep it in a register, and needs no branch to guard the read.
    if const { G::HAS_GUARDED_READS && !cfg!(debug_assertions) } {
        while remaining > 0 && written.len == 0 {
            let Some(item) = items.next() else { return 0 };
            let output = process(stage, item);
            // SAFETY: this is slot 0, and `len` is not 0.
            unsafe { written.push_optional(output) };
            remaining -= 1;
        }
    }
    while const { S::ALTERNATES } && remaining >= 2 {
        for _ in 0..2 {
            let Some(item) = items.next() else { return written.release() };
            let output = process(stage, item);
            // SAFETY: as in the next loop.
            unsafe { written.push_optional(output) };
            remaining -= 1;
        }
    }
    while remaining > 0 {
        let Some(item) = items.next() else { return written.release() };
        let output = process(stage, item);
        // SAFETY: each decrement of `remaining` adds at most one item, so
        // `written.len <= len - remaining < len`.
        unsafe { written.push_optional(output) };
        remaining -= 1;
    }
    if items.next().is_some() {
        panic_excess_items(len);
    }
    written.release()
}

/// [`write_outputs`] for two destinations.
#[inline(always)]
pub(crate) fn write_output_pairs<S: Source, G, A, B>(
    slots: (&mut [MaybeUninit<A>], &mut [MaybeUninit<B>]),
    source: S,
    stage: &G,
    mut process: impl FnMut(&G, S::Item) -> (Option<A>, Option<B>),
) -> (usize, usize) {
    vector::dispatch(
        source,
        slots,
        stage,
        #[inline(always)]
        move |source, (left, right), stage| {
            let len = source.len();
            let mut left = InitializedSlice::empty(left[..len].as_mut_ptr());
            let mut right = InitializedSlice::empty(right[..len].as_mut_ptr());
            let mut items = source.into_items();
            for _ in 0..len {
                let Some(item) = items.next() else { return (left.release(), right.release()) };
                let outputs = process(stage, item);
                // SAFETY: each of at most `len` iterations adds at most one item to each side.
                unsafe {
                    left.push_optional(outputs.0);
                    right.push_optional(outputs.1);
                }
            }
            if items.next().is_some() {
                panic_excess_items(len);
            }
            (left.release(), right.release())
        },
    )
}

/// Appends the output of `process` for each item, if it has one, to `vec`.
#[inline(always)]
pub(crate) fn append_outputs<S: Source, G: Stage<S::Item>, T>(
    vec: &mut Vec<T>,
    source: S,
    stage: &G,
    mut process: impl FnMut(&G, S::Item) -> Option<T>,
) {
    if const { S::YIELD.is_many() } {
        return vec.extend(source.into_items().filter_map(|item| process(stage, item)));
    }
    vec.reserve(source.len());
    let count = write_outputs(vec.spare_capacity_mut(), source, stage, process);
    // SAFETY: `write_outputs` has initialised `count` slots after the last item.
    unsafe { vec.set_len(vec.len() + count) };
}

/// [`append_outputs`] for two vectors. `source` must yield at most one item for each position.
#[inline(always)]
pub(crate) fn append_output_pairs<S: Source, G, A, B>(
    (left, right): (&mut Vec<A>, &mut Vec<B>),
    source: S,
    stage: &G,
    process: impl FnMut(&G, S::Item) -> (Option<A>, Option<B>),
) {
    left.reserve(source.len());
    right.reserve(source.len());
    let slots = (left.spare_capacity_mut(), right.spare_capacity_mut());
    let (left_count, right_count) = write_output_pairs(slots, source, stage, process);
    // SAFETY: `write_output_pairs` has initialised that many slots after each last item.
    unsafe {
        left.set_len(left.len() + left_count);
        right.set_len(right.len() + right_count);
    }
}

/// Appends up to `count` items to `vec`, and returns their number. Unlike `Vec::extend` it cannot
/// reallocate, so an inlined loop may keep the vector's fields in registers.
///
/// # Panics
///
/// If the spare capacity is less than `count`.
#[inline(always)]
pub(crate) fn extend_within_capacity<T>(
    vec: &mut Vec<T>,
    count: usize,
    items: impl Iterator<Item = T>,
) -> usize {
    let slots = &mut vec.spare_capacity_mut()[..count];
    let written_count = InitializedSlice::from_iter(slots, items).release();
    // SAFETY: that many slots after the last item are initialised, and have no other owner.
    unsafe { vec.set_len(vec.len() + written_count) };
    written_count
}
