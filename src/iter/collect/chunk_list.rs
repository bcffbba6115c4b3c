//! Storage for items whose number is not known in advance.
//!
//! Each run fills a list of chunks, and the lists are linked without copying. All items then move
//! once, to their destination, so memory peaks at little over twice the output.
#![allow(unsafe_code)]

use std::iter;
use std::mem::{self, MaybeUninit};

use crate::iter::terminal::buffer;
use crate::platform::pages;
use crate::pool;

/// The least spare capacity of a new chunk. Less would interrupt a block's loop more often, and
/// more would be wasted by short runs.
const MIN_SPARE_BYTES: usize = 4 << 10;
/// A chunk is reallocated up to this size. Beyond it, copying costs more than a longer list.
const MAX_REALLOCATED_BYTES: usize = 64 << 10;
/// A new chunk holds the list's length divided by this. A larger divisor leaves less capacity
/// unused, and allocates more often.
const GROWTH_DIVISOR: usize = 8;
/// For fewer items, the branches around a vectorised loop cost more than a capacity check for each.
const MIN_BULK_LEN: usize = 4;
/// The most capacity that a size hint can claim. More would be wasted if the hint is wrong.
const MAX_BULK_LEN: usize = 8192;
/// Copying less takes about as long as it takes another thread to start on it.
const MIN_PARALLEL_COPY_BYTES: usize = 256 << 10;

/// A sequence of items in several vectors.
pub(crate) struct ChunkList<T> {
    closed: Vec<Vec<T>>,
    /// The number of items in `closed`.
    closed_len: usize,
    /// The last chunk, which receives new items.
    open: Vec<T>,
}

const fn count_items_in<T>(bytes: usize) -> usize {
    bytes.div_ceil(if size_of::<T>() == 0 { 1 } else { size_of::<T>() })
}

impl<T> Default for ChunkList<T> {
    #[inline(always)]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for ChunkList<T> {
    #[inline(always)]
    fn from(open: Vec<T>) -> Self {
        Self { closed: Vec::new(), closed_len: 0, open }
    }
}

impl<T> ChunkList<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.closed_len + self.open.len()
    }

    #[inline(always)]
    fn spare_capacity(&self) -> usize {
        self.open.capacity() - self.open.len()
    }

    /// Returns the last chunk, with spare capacity for at least `count` items.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, count: usize) -> &mut Vec<T> {
        if self.spare_capacity() < count {
            *self = mem::take(self).grow(count);
        }
        &mut self.open
    }

    /// Makes the spare capacity of the last chunk large enough for an efficient loop, and returns it.
    #[inline(always)]
    pub(crate) fn reserve_batch(&mut self) -> usize {
        self.reserve(const { count_items_in::<T>(MIN_SPARE_BYTES / 2) });
        self.spare_capacity()
    }

    /// It takes `self` by value, so that the list's address does not escape from an inlined loop,
    /// which can then keep the fields in registers.
    #[cold]
    #[inline(never)]
    fn grow(mut self, count: usize) -> Self {
        if self.open.len() >= count_items_in::<T>(MAX_REALLOCATED_BYTES) {
            self.close_chunk();
        }
        let min_count = count_items_in::<T>(MIN_SPARE_BYTES).max(self.closed_len / GROWTH_DIVISOR);
        pages::reserve(&mut self.open, count.max(min_count));
        self
    }

    fn close_chunk(&mut self) {
        if !self.open.is_empty() {
            self.closed_len += self.open.len();
            self.closed.push(mem::take(&mut self.open));
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        let open = self.reserve(1);
        let len = open.len();
        // SAFETY: `reserve` has provided the slot at `len`, and `set_len` follows its write.
        unsafe {
            open.as_mut_ptr().add(len).write(item);
            open.set_len(len + 1);
        }
    }

    /// Pushes `items`, with one capacity check for as many as their size hint promises.
    #[inline(always)]
    pub(crate) fn extend(&mut self, mut items: impl Iterator<Item = T>) {
        let count = items.size_hint().0.min(MAX_BULK_LEN);
        if count >= MIN_BULK_LEN
            && buffer::extend_within_capacity(self.reserve(count), count, &mut items) < count
        {
            return;
        }
        for item in items {
            self.push(item);
        }
    }

    pub(crate) fn append(&mut self, mut later: Self) {
        // A few items are copied, so that each short run does not keep its unused capacity.
        if later.closed_len == 0
            && later.open.len() < count_items_in::<T>(MAX_REALLOCATED_BYTES / 4)
        {
            return self.reserve(later.open.len()).append(&mut later.open);
        }
        self.close_chunk();
        self.closed.append(&mut later.closed);
        self.closed_len += later.closed_len;
        self.open = later.open;
    }

    pub(crate) fn into_chunks(self) -> impl Iterator<Item = Vec<T>> {
        self.closed.into_iter().chain(iter::once(self.open))
    }
}

impl<T: Send> ChunkList<T> {
    pub(crate) fn into_vec(self) -> Vec<T> {
        let mut vec = Vec::new();
        self.append_to(&mut vec);
        vec
    }

    /// Moves all items to the end of `vec`.
    pub(crate) fn append_to(mut self, vec: &mut Vec<T>) {
        if self.closed.is_empty() {
            if vec.capacity() == 0 && self.open.len() >= self.open.capacity() / 2 {
                *vec = self.open;
            } else {
                vec.append(&mut self.open);
            }
            return;
        }
        self.close_chunk();
        pages::reserve(vec, self.closed_len);
        move_chunks(&mut self.closed, &mut vec.spare_capacity_mut()[..self.closed_len]);
        // SAFETY: `move_chunks` has returned, so it has initialised all `closed_len` slots. If it
        // unwinds instead, the items that it has moved are leaked.
        unsafe { vec.set_len(vec.len() + self.closed_len) };
    }
}

/// Moves the items of `chunks` to `slots` in parallel, and frees each chunk. It panics unless the
/// items fill `slots` exactly.
fn move_chunks<T: Send>(chunks: &mut [Vec<T>], mut slots: &mut [MaybeUninit<T>]) {
    if chunks.len() > 1 && size_of_val(slots) >= MIN_PARALLEL_COPY_BYTES {
        let (left, right) = chunks.split_at_mut(chunks.len() / 2);
        let (left_slots, right_slots) = slots.split_at_mut(left.iter().map(Vec::len).sum());
        pool::join(|| move_chunks(left, left_slots), || move_chunks(right, right_slots));
        return;
    }
    for chunk in chunks {
        let mut chunk = mem::take(chunk);
        let (destination, rest) = slots.split_at_mut(chunk.len());
        // SAFETY: `destination` has the chunk's length and is in another allocation, and `set_len`
        // ends the chunk's ownership of the items.
        unsafe {
            destination.as_mut_ptr().cast::<T>().copy_from(chunk.as_ptr(), chunk.len());
            chunk.set_len(0);
        }
        slots = rest;
    }
    assert!(slots.is_empty(), "the chunks left {} slots uninitialised", slots.len());
}
