//! Distributes a range into buckets: stably, in place and in parallel.
//!
//! 1. The range is divided into *stripes*. A thread reads a stripe, and appends each item to a
//!    buffer for its bucket. A full buffer is a *block*, which it writes back over the part of the
//!    stripe that it has already read.
//! 2. The items of one bucket from one stripe are a *segment*. The counts give each segment's final
//!    range, and a [`BlockPermutation`] moves its blocks, in order, to the block-aligned slots in
//!    that range. A last block for which the range has no slot goes to an overflow buffer.
//! 3. Each segment is *assembled*: its blocks are shifted to its start, and its overflow block and
//!    its partial buffer are appended.
//!
//! From the first step to the last, some items exist only in the buffers. The key function may panic
//! in step 1, and the executor may unwind or be cancelled in any step. Each step therefore has a
//! guard that restores a valid slice, in an arbitrary order, by copying only the buffered items.
#![allow(unsafe_code)]

use std::mem::{self, DropGuard};
use std::ptr;

use super::block_permutation::{BlockPermutation, NO_SOURCE};
use crate::platform::prefetch::prefetch;
use crate::sort::erased::{
    BATCH_LEN, ErasedSlice, SharedPointer, prefetch_bytes, specialize_item_size, swap_bytes,
};
use crate::sort::executor::{COPY_TASK_BYTES, Executor};

/// The parameters of one distribution. Lengths are in items.
#[derive(Clone, Copy)]
pub(in crate::sort) struct BlockGeometry {
    pub(super) bucket_count: usize,
    pub(super) block_len: usize,
    /// A multiple of `block_len`.
    pub(super) stripe_len: usize,
    pub(super) thread_count: usize,
}

/// Orders `items` by bucket, and calls `visit(state, bucket, start_index, items)` on each bucket that
/// is not empty, in parallel and while it is still in the cache.
///
/// `create_classifier(start_index)` returns a function for the stripe at that index. That receives each
/// [`BATCH_LEN`] items of the stripe in turn, and stores their buckets.
///
/// After a cancellation it returns early, and leaves the items in an unspecified order.
pub(in crate::sort) fn distribute<
    'a,
    S: Default,
    C: FnMut(&ErasedSlice<'_>, &mut [u32; BATCH_LEN]),
>(
    mut items: ErasedSlice<'a>,
    create_classifier: impl Fn(usize) -> C + Sync,
    geometry: BlockGeometry,
    visit: impl Fn(&mut S, usize, usize, ErasedSlice<'a>) + Sync,
) {
    let BlockGeometry { block_len, stripe_len, thread_count, .. } = geometry;
    assert!(stripe_len.is_multiple_of(block_len));
    let executor = items.executor();
    let item_size = items.item_size();
    let len = items.len();
    let start = items.as_mut_ptr();

    let mut stripes: Vec<_> = (items.reborrow().into_chunks(stripe_len))
        .map(|items| Stripe::new(items, geometry))
        .collect();
    executor.for_each_with_state(
        thread_count,
        stripes.iter_mut().enumerate(),
        |(), (index, stripe)| {
            stripe.classify(&mut create_classifier(index * stripe_len), executor);
        },
    );
    if stripes.iter().any(|stripe| stripe.unread.len() > 0) {
        return;
    }

    let stripe_count = stripes.len();
    let mut overflow = Vec::new();
    let mut buffers = Vec::with_capacity(stripe_count);
    let (slots, segments, sources) = lay_out(&stripes, start, len, geometry, &mut overflow);
    let Some(permutation) = BlockPermutation::new(sources, executor) else { return };
    // The responsibility for the buffered items passes from the stripes to the segments. The guard
    // is declared after `overflow` and `buffers`, so it runs before they are freed.
    buffers.extend(stripes.iter_mut().map(Stripe::take_buffer));
    let mut segments = DropGuard::new(segments, |mut segments| {
        for segment in &mut segments {
            // SAFETY: `execute` leaves the segments' slots occupied even if it stops early.
            unsafe { segment.assemble(false) };
        }
    });
    // SAFETY: the permutation passes slots below `sources.len()`, and disjoint ones to each thread.
    let rotate = |indices: &[usize]| unsafe { slots.rotate(indices) };
    if !permutation.execute(executor, thread_count, &rotate) {
        return;
    }
    drop((stripes, permutation));

    let is_stable = items.number_encoding().is_none();
    // SAFETY: the permutation is complete.
    let assemble = |segment: &mut Segment| unsafe { segment.assemble(is_stable) };
    let buckets = segments.chunks_mut(stripe_count).enumerate().map(move |(bucket, segments)| {
        let byte_len: usize = segments.iter().map(|segment| segment.byte_len).sum();
        (bucket, len - items.len(), items.split_off_front(byte_len / item_size), segments)
    });
    executor.for_each_with_state(
        thread_count,
        buckets,
        |state, (bucket, index, items, segments)| {
            if items.len() * item_size > stripe_count * COPY_TASK_BYTES {
                executor.for_each(segments.iter_mut(), assemble);
            } else {
                segments.iter_mut().for_each(assemble);
            }
            if items.len() > 0 && segments.iter().all(|segment| segment.is_assembled) {
                visit(state, bucket, index, items);
            }
        },
    );
}

/// A contiguous part of the range during step 1. It consists of the written blocks, then a gap of
/// the total size of the buffered items, then the unread items.
struct Stripe<'a> {
    start: SharedPointer<u8>,
    unread: ErasedSlice<'a>,
    block_bytes: usize,
    /// One block for each bucket, in its spare capacity.
    buffer: Vec<u8>,
    cursors: Vec<BufferCursor>,
    /// The bucket of each written block.
    block_buckets: Vec<u16>,
}

/// The free part of one bucket's buffer, as byte offsets into [`Stripe::buffer`].
#[derive(Clone, Copy)]
struct BufferCursor {
    next: usize,
    end: usize,
}

impl<'a> Stripe<'a> {
    fn new(mut items: ErasedSlice<'a>, geometry: BlockGeometry) -> Self {
        assert!(geometry.bucket_count <= u16::MAX.into());
        let block_bytes = geometry.block_len * items.item_size();
        let new_cursor =
            |bucket| BufferCursor { next: bucket * block_bytes, end: (bucket + 1) * block_bytes };
        Self {
            start: SharedPointer(items.as_mut_ptr()),
            block_bytes,
            buffer: Vec::with_capacity(geometry.bucket_count.strict_mul(block_bytes)),
            cursors: (0..geometry.bucket_count).map(new_cursor).collect(),
            block_buckets: Vec::with_capacity(items.len() / geometry.block_len),
            unread: items,
        }
    }

    fn classify(
        &mut self,
        classify: &mut dyn FnMut(&ErasedSlice<'_>, &mut [u32; BATCH_LEN]),
        executor: &dyn Executor,
    ) {
        let mut buckets = [0; BATCH_LEN];
        let item_size = self.unread.item_size();
        while self.unread.len() > 0 && !executor.is_cancelled() {
            let mut items = self.unread.split_off_front(BATCH_LEN);
            classify(&items, &mut buckets);
            items.prefetch_ahead(2);
            let buckets = &buckets[..items.len()];
            let first = items.as_mut_ptr();
            // SAFETY: these are the items that follow the gap.
            specialize_item_size!(item_size => unsafe { self.scatter(first, buckets, item_size) });
        }
    }

    /// Moves one item for each of `buckets` to that bucket's buffer.
    ///
    /// # Safety
    ///
    /// That many items of `item_size` bytes must directly follow the gap, starting at `item`.
    #[inline(always)]
    unsafe fn scatter(&mut self, mut item: *const u8, buckets: &[u32], item_size: usize) {
        let buffer = self.buffer.as_mut_ptr();
        let cursors = &mut *self.cursors;
        for &bucket in buckets {
            let cursor = &mut cursors[bucket as usize];
            let BufferCursor { next, end } = *cursor;
            // Stores wait for their cache misses one after the other, whereas prefetches overlap.
            prefetch(buffer.wrapping_add(next));
            // SAFETY: a buffer is emptied as soon as it is full, so it has space for the item.
            unsafe {
                ptr::copy_nonoverlapping(item, buffer.add(next), item_size);
                item = item.add(item_size);
            }
            cursor.next = next + item_size;
            if next + item_size == end {
                std::hint::cold_path();
                cursor.next = end - self.block_bytes;
                // SAFETY: the gap is as large as all buffered items, which include this block.
                unsafe {
                    let gap = self.start.get().add(self.block_buckets.len() * self.block_bytes);
                    ptr::copy_nonoverlapping(buffer.add(cursor.next), gap, self.block_bytes);
                }
                // This is within the capacity, so it cannot fail.
                self.block_buckets.push(bucket as u16);
            }
        }
    }

    /// The address and the size in bytes of the buffered items of `bucket`.
    fn get_partial_block(&self, bucket: usize) -> (*const u8, usize) {
        let offset = bucket * self.block_bytes;
        (self.buffer.as_ptr().wrapping_add(offset), self.cursors[bucket].next - offset)
    }

    /// Makes the caller responsible for the buffered items.
    fn take_buffer(&mut self) -> Vec<u8> {
        self.cursors.clear();
        mem::take(&mut self.buffer)
    }
}

impl Drop for Stripe<'_> {
    /// Fills the gap with the buffered items.
    fn drop(&mut self) {
        let mut offset = self.block_buckets.len() * self.block_bytes;
        for bucket in 0..self.cursors.len() {
            let (partial_block, byte_len) = self.get_partial_block(bucket);
            // SAFETY: the gap is exactly as large as the buffered items.
            unsafe {
                self.start.get().add(offset).copy_from_nonoverlapping(partial_block, byte_len)
            };
            offset += byte_len;
        }
    }
}

/// The addresses of the block-aligned slots: first those in the range, then the overflow slots.
struct SlotTable {
    range_start: SharedPointer<u8>,
    range_slot_count: usize,
    overflow_start: SharedPointer<u8>,
    block_bytes: usize,
}

impl SlotTable {
    fn get_address(&self, slot: usize) -> *mut u8 {
        match slot.checked_sub(self.range_slot_count) {
            None => self.range_start.get().wrapping_add(slot * self.block_bytes),
            Some(index) => self.overflow_start.get().wrapping_add(index * self.block_bytes),
        }
    }

    /// Swaps each of `slots` with its successor in turn.
    ///
    /// # Safety
    ///
    /// The slots must exist and be distinct, and no other thread may access them.
    unsafe fn rotate(&self, slots: &[usize]) {
        for (index, &[slot, successor]) in slots.array_windows().enumerate() {
            if let Some(&upcoming) = slots.get(index + 2) {
                prefetch_bytes(self.get_address(upcoming), self.block_bytes);
            }
            // SAFETY: guaranteed by the caller. The swap is untyped, so a slot may be uninitialised.
            unsafe {
                let address = self.get_address(slot);
                swap_bytes(address, self.get_address(successor), self.block_bytes);
            }
        }
    }
}

/// The items of one bucket from one stripe.
struct Segment {
    /// The start of the final range.
    start: *mut u8,
    byte_len: usize,
    /// The distance from `start` to the first slot. It is zero if `slot_bytes` is.
    padding_bytes: usize,
    /// The size of the blocks that lie in slots of the final range.
    slot_bytes: usize,
    /// The address and size of the overflow block, and of the partial block. Each may be empty.
    buffered: [(*const u8, usize); 2],
    is_assembled: bool,
}

// SAFETY: a segment has exclusive access to its final range and its buffered items, which are `Send`.
unsafe impl Send for Segment {}

impl Segment {
    /// Moves the items to the final range, unless that has been done. Unless `is_stable`, it does not
    /// preserve their order, and copies fewer than three blocks.
    ///
    /// # Safety
    ///
    /// The segment's slots, and no others in its range, must be occupied.
    unsafe fn assemble(&mut self, is_stable: bool) {
        if mem::replace(&mut self.is_assembled, true) {
            return;
        }
        // SAFETY: the slots lie within the final range, whose size is `slot_bytes` plus the size of
        // the buffered items. The padding is smaller than a block, so the second copy's source is the
        // end of the last slot.
        unsafe {
            let mut end = self.start.add(self.slot_bytes);
            if is_stable {
                ptr::copy(self.start.add(self.padding_bytes), self.start, self.slot_bytes);
            } else {
                ptr::copy(end, self.start, self.padding_bytes);
            }
            for (address, byte_len) in self.buffered {
                ptr::copy_nonoverlapping(address, end, byte_len);
                end = end.add(byte_len);
            }
        }
    }
}

/// Computes the destination of everything that the `stripes` of the `len` items at `start` hold.
/// Allocates the overflow slots in `overflow`. Returns the slots, the segments in their final order,
/// and the source of each slot.
fn lay_out(
    stripes: &[Stripe<'_>],
    start: *mut u8,
    len: usize,
    geometry: BlockGeometry,
    overflow: &mut Vec<u8>,
) -> (SlotTable, Vec<Segment>, Vec<usize>) {
    let block_bytes = stripes[0].block_bytes;
    let segment_count = geometry.bucket_count * stripes.len();
    let get_segment_index =
        |bucket: u16, stripe: usize| usize::from(bucket) * stripes.len() + stripe;
    let mut block_counts = vec![0_usize; segment_count];
    for (stripe_index, stripe) in stripes.iter().enumerate() {
        for &bucket in &stripe.block_buckets {
            block_counts[get_segment_index(bucket, stripe_index)] += 1;
        }
    }

    let range_slot_count = len / geometry.block_len;
    overflow.reserve_exact(segment_count.min(range_slot_count) * block_bytes);
    let slots = SlotTable {
        range_start: SharedPointer(start),
        range_slot_count,
        overflow_start: SharedPointer(overflow.as_mut_ptr()),
        block_bytes,
    };
    let mut slot_count = range_slot_count;
    let mut segments = Vec::with_capacity(segment_count);
    // For each segment, its slots in the final range, and its overflow slot if it has one.
    let mut destinations = Vec::with_capacity(segment_count);
    let mut offset = 0_usize;
    for (index, block_count) in block_counts.into_iter().enumerate() {
        let partial_block = stripes[index % stripes.len()].get_partial_block(index / stripes.len());
        let byte_len = block_count * block_bytes + partial_block.1;
        let first_slot = offset.div_ceil(block_bytes);
        let available_slots = ((offset + byte_len) / block_bytes).saturating_sub(first_slot);
        let used_slots = block_count.min(available_slots);
        let overflow_count = block_count - used_slots;
        debug_assert!(overflow_count <= 1);
        destinations.push((first_slot..first_slot + used_slots, slot_count));
        let overflow_block = slots.get_address(slot_count).cast_const();
        segments.push(Segment {
            start: start.wrapping_add(offset),
            byte_len,
            padding_bytes: if used_slots > 0 { first_slot * block_bytes - offset } else { 0 },
            slot_bytes: used_slots * block_bytes,
            buffered: [(overflow_block, overflow_count * block_bytes), partial_block],
            is_assembled: false,
        });
        slot_count += overflow_count;
        offset += byte_len;
    }

    let mut sources = vec![NO_SOURCE; slot_count];
    for (stripe_index, stripe) in stripes.iter().enumerate() {
        let first_slot = stripe_index * (geometry.stripe_len / geometry.block_len);
        for (source, &bucket) in (first_slot..).zip(&stripe.block_buckets) {
            let (free_slots, overflow_slot) =
                &mut destinations[get_segment_index(bucket, stripe_index)];
            sources[free_slots.next().unwrap_or(*overflow_slot)] = source;
        }
    }
    (slots, segments, sources)
}
