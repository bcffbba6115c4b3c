//! Merging segments in parallel, in place.
//!
//! 1. Each chunk of entries is sorted by hash into partitions.
//! 2. Each partition visits its piece of every chunk in source order, with an index that fits in the
//!    cache, and moves each duplicate into the first entry of its key.
//! 3. The remaining entries of each chunk return to their order, which is that of first appearance.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicUsize};
use std::{mem, ptr};

use super::fingerprint::FingerprintBounds;
use super::index::BATCH_LEN;
use super::kernel::{MERGED, TableContext};
use super::table::{Segment, Table};
use crate::iter::query::exec::{
    ErasedSlice, ErasedVec, Interrupted, ItemType, PhaseExecutor, assemble,
};
use crate::platform::prefetch::prefetch;

/// The most entries in a chunk. A longer chunk gives each partition a longer piece, but must stay in
/// the second-level cache while it is sorted. An index within a chunk must be less than [`MERGED`].
pub const CHUNK_LEN: usize = 1 << 15;
/// The intended number of entries in a partition: cache misses against the overhead of each piece.
const PARTITION_LEN: usize = 1 << 12;
/// More partitions would keep larger merges in the cache, but make each piece shorter.
const MAX_PARTITIONS: usize = 1 << 8;
/// Fewer entries are one partition and are merged by one thread, which saves sorting them and
/// starting three parallel phases.
const MIN_PARALLEL_ENTRIES: usize = 1 << 15;
/// How much of a partition's next piece is prefetched. The processor's prefetcher loads the rest.
const PREFETCHED_BYTES: usize = 1 << 10;
/// A token with a deadline reads the clock, so a partition checks it after this many pieces.
const PIECES_PER_CHECK: usize = 16;

/// Moves all entries of its first argument to the second, one output for each.
pub type FinishEntries<'a> = dyn Fn(&mut ErasedSlice<'_>, &mut ErasedSlice<'_>) + Sync + 'a;

/// Consecutive entries of one segment. An entry's *ID* is its index among those of all segments.
///
/// One partition accesses each entry and its origin. The join at the end of each phase orders those
/// accesses before later ones, so all atomic accesses are `Relaxed`.
pub struct Chunk<'a> {
    entries: ErasedSlice<'a>,
    pub first_id: usize,
    /// An entry whose fingerprint is within neither has no duplicate. That is true of nearly all
    /// entries if the input is sorted by key.
    duplicate_bounds: [FingerprintBounds; 2],
    /// The start of each partition's entries, and then that of the entries without a duplicate.
    starts: Vec<u16>,
    /// For each entry, its original index and the flag [`MERGED`]. It is empty unless the chunk is sorted.
    origins: Vec<AtomicU16>,
    /// The number of entries that are not merged.
    key_count: AtomicUsize,
}

impl<'a> Chunk<'a> {
    pub fn get_key_count(&self) -> usize {
        self.key_count.load(Relaxed)
    }

    /// Sorts the entries stably into `partition_count` partitions, which is a power of two.
    fn sort(&mut self, context: &TableContext<'_>, partition_count: usize) {
        let len = self.entries.len();
        if partition_count == 1 {
            self.starts = vec![0, len as u16];
            self.origins = (0..len as u16).map(AtomicU16::new).collect();
            return;
        }
        let [first, second] = self.duplicate_bounds;
        let hasher = context.hasher.clone();
        let mut partitions = vec![0_u16; len];
        let mut counts = [0_u16; MAX_PARTITIONS + 1];
        let mut buffer = [0; BATCH_LEN];
        for (batch, partitions) in partitions.chunks_mut(BATCH_LEN).enumerate() {
            let fingerprints = &mut buffer[..partitions.len()];
            let start = self.entries.get_address(batch * BATCH_LEN);
            // SAFETY: the chunk owns these entries, which have the context's type.
            unsafe { context.kernel.hash_entries(&hasher, start, fingerprints) };
            for (partition, &mut fingerprint) in partitions.iter_mut().zip(fingerprints) {
                // `merge_partition` uses the highest bits of a hash, so these are lower.
                let hashed = (hasher.hash(fingerprint) >> 32) as usize & (partition_count - 1);
                let can_repeat = first.contains(fingerprint) | second.contains(fingerprint);
                *partition = if can_repeat { hashed } else { partition_count } as u16;
                counts[usize::from(*partition)] += 1;
            }
        }
        let mut start = 0;
        for count in &mut counts {
            start += mem::replace(count, start);
        }
        self.starts = counts[..=partition_count].to_vec();
        if self.starts[partition_count] == 0 {
            return;
        }
        let mut origins = vec![0; len];
        for (origin, partition) in partitions.into_iter().enumerate() {
            let position = &mut counts[usize::from(partition)];
            origins[usize::from(*position)] = origin as u16;
            *position += 1;
        }
        // SAFETY: the counting sort has written each index once.
        unsafe { self.entries.select(&origins) };
        self.origins = origins.into_iter().map(AtomicU16::new).collect();
    }

    /// Returns the entries that are not merged, in their original order.
    pub fn restore_order(&mut self) -> &mut ErasedSlice<'a> {
        let origins = mem::take(&mut self.origins);
        let len = origins.len();
        if len > 0 {
            // These loops have no branch that depends on an entry. Merged entries are written to
            // the extra slot.
            let mut positions = vec![MERGED; len + 1];
            for (position, origin) in origins.into_iter().enumerate() {
                positions[usize::from(origin.into_inner()).min(len)] = position as u16;
            }
            let mut key_count = 0;
            for origin in 0..len {
                let position = positions[origin];
                positions[key_count] = position;
                key_count += usize::from(position != MERGED);
            }
            // SAFETY: each position is listed at most once, and only if its entry is not merged.
            unsafe { self.entries.select(&positions[..key_count]) };
        }
        &mut self.entries
    }
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        if self.entries.item_type().needs_drop() {
            self.restore_order();
        }
    }
}

/// Merges `segments`, and returns the outputs that `finish` makes of the entries.
pub fn merge_into_vec(
    context: &TableContext<'_>,
    executor: &PhaseExecutor,
    segments: &mut [Segment],
    output_type: &'static ItemType,
    finish: &FinishEntries<'_>,
) -> Result<ErasedVec, Interrupted> {
    let is_small = count_entries(segments) < MIN_PARALLEL_ENTRIES;
    let executor = &executor.limit_to_one_thread_if(is_small);
    let has_duplicates = !matches!(segments, [Segment { has_duplicates: false, .. }]);
    if is_small && has_duplicates {
        let mut table = Table::default();
        executor.run_sequential(|| {
            for segment in segments {
                table.absorb(context, mem::take(segment));
            }
        })?;
        return finish_segment(context, executor, &mut table.segment, output_type, finish);
    }
    if is_small && !has_duplicates {
        return finish_segment(context, executor, &mut segments[0], output_type, finish);
    }
    for segment in &mut *segments {
        segment.remove_dense_states(context, executor);
    }
    let chunks = merge_segments(context, executor, segments, None)?;
    let parts = chunks.into_iter().map(|chunk| (chunk.get_key_count(), chunk)).collect();
    assemble(executor, output_type, parts, &|chunk, output| finish(chunk.restore_order(), output))
}

/// Returns the outputs that `finish` makes of the entries of a small `segment` without duplicates.
fn finish_segment(
    context: &TableContext<'_>,
    executor: &PhaseExecutor,
    segment: &mut Segment,
    output_type: &'static ItemType,
    finish: &FinishEntries<'_>,
) -> Result<ErasedVec, Interrupted> {
    segment.remove_dense_states(context, executor);
    let mut vec = ErasedVec::with_capacity(output_type, segment.entries.len());
    let mut output = vec.get_spare_slots();
    executor.run_sequential(|| finish(&mut segment.entries.drain(), &mut output))?;
    let len = output.len();
    output.forget_items();
    drop(output);
    // SAFETY: `finish` has pushed `len` items to the first slots, and `output` has given them up.
    unsafe { vec.set_len(len) };
    Ok(vec)
}

fn count_entries(segments: &[Segment]) -> usize {
    segments.iter().map(|segment| segment.entries.len()).sum()
}

/// Returns the executor that suits the number of entries in `segments`.
pub fn limit_threads(executor: &PhaseExecutor, segments: &[Segment]) -> PhaseExecutor {
    executor.limit_to_one_thread_if(count_entries(segments) < MIN_PARALLEL_ENTRIES)
}

/// Merges the entries of each key in the order of `segments`, and moves all to the result. It calls
/// `on_merge` with the IDs of the first and the later entry.
pub fn merge_segments<'a>(
    context: &TableContext<'_>,
    executor: &PhaseExecutor,
    segments: &'a mut [Segment],
    on_merge: Option<&(dyn Fn(usize, usize) + Sync)>,
) -> Result<Vec<Chunk<'a>>, Interrupted> {
    let partition_count = match count_entries(segments) {
        ..MIN_PARALLEL_ENTRIES => 1,
        entry_count => (entry_count / PARTITION_LEN).next_power_of_two().min(MAX_PARTITIONS),
    };
    let (mut chunks, may_have_duplicates) = split_chunks(segments);
    if may_have_duplicates {
        executor.for_each_mut(&mut chunks, &|chunk| chunk.sort(context, partition_count))?;
        executor.for_each_index(partition_count, &|partition| {
            merge_partition(context, &chunks, partition, on_merge);
        });
        executor.check_cancellation()?;
    }
    Ok(chunks)
}

/// Moves the entries to chunks. Also returns whether any key may have several entries.
fn split_chunks(segments: &mut [Segment]) -> (Vec<Chunk<'_>>, bool) {
    // For each segment, the bounds of the later segments' fingerprints.
    let mut later_bounds = vec![FingerprintBounds::default(); segments.len()];
    for index in (1..segments.len()).rev() {
        later_bounds[index - 1] = later_bounds[index].union(segments[index].bounds);
    }
    let mut chunks = Vec::with_capacity(segments.len());
    let mut earlier_bounds = FingerprintBounds::default();
    let mut next_id = 0;
    let mut may_have_duplicates = false;
    for (segment, later_bounds) in segments.iter_mut().zip(later_bounds) {
        let own_bounds = if segment.has_duplicates { segment.bounds } else { earlier_bounds };
        may_have_duplicates |= own_bounds.overlaps(segment.bounds);
        earlier_bounds = earlier_bounds.union(segment.bounds);
        let mut rest = segment.entries.drain();
        while !rest.is_empty() {
            let entries = rest.split_off_front(CHUNK_LEN);
            let first_id = next_id;
            next_id += entries.len();
            chunks.push(Chunk {
                key_count: entries.len().into(),
                entries,
                first_id,
                duplicate_bounds: [own_bounds, later_bounds],
                starts: Vec::new(),
                origins: Vec::new(),
            });
        }
    }
    (chunks, may_have_duplicates)
}

/// Merges the duplicates of one partition, until the query is cancelled.
fn merge_partition(
    context: &TableContext<'_>,
    chunks: &[Chunk<'_>],
    partition: usize,
    on_merge: Option<&(dyn Fn(usize, usize) + Sync)>,
) {
    let get_piece = |chunk: &Chunk<'_>| -> Range<usize> {
        chunk.starts[partition].into()..chunk.starts[partition + 1].into()
    };
    let len: usize = chunks.iter().map(|chunk| get_piece(chunk).len()).sum();
    let hasher = context.hasher.clone();
    // The first entry of each key, and its ID if that is needed. At most half of the slots are used.
    let slot_count = (2 * len).next_power_of_two().max(2);
    let mut firsts = vec![ptr::null_mut::<u8>(); slot_count];
    let mut first_ids = vec![0; if on_merge.is_some() { slot_count } else { 0 }];
    let shift = u64::BITS - slot_count.ilog2();
    let mut slots = Vec::new();
    for (chunk_index, chunk) in chunks.iter().enumerate() {
        if chunk_index % PIECES_PER_CHECK == PIECES_PER_CHECK - 1 && context.options.is_cancelled()
        {
            return;
        }
        if let Some(next) = chunks.get(chunk_index + 1) {
            let start = get_piece(next).start;
            prefetch(next.entries.get_address(start).cast::<[u8; PREFETCHED_BYTES]>());
            prefetch(next.origins.as_ptr().wrapping_add(start).cast::<[u16; BATCH_LEN]>());
        }
        let piece = get_piece(chunk);
        if piece.is_empty() {
            continue;
        }
        let entries = chunk.entries.get_address(piece.start);
        let origins = &chunk.origins[piece];
        slots.resize(origins.len(), 0);
        // SAFETY: only this partition accesses the piece, and none of its entries is merged yet.
        unsafe { context.kernel.hash_entries(&hasher, entries, &mut slots) };
        for slot in &mut slots {
            *slot = hasher.hash(*slot) >> shift;
            prefetch(firsts.as_ptr().wrapping_add(*slot as usize));
        }
        // SAFETY: as above. `firsts` has only entries of this partition that are not merged.
        let merged_count =
            unsafe { context.kernel.merge_entries(&mut firsts, entries, origins, &mut slots) };
        chunk.key_count.fetch_sub(merged_count, Relaxed);
        let Some(on_merge) = on_merge else { continue };
        for (slot, origin) in slots.iter().zip(origins) {
            let origin = origin.load(Relaxed);
            let id = chunk.first_id + usize::from(origin & !MERGED);
            let first_id = &mut first_ids[*slot as usize];
            if origin & MERGED == 0 { *first_id = id } else { on_merge(*first_id, id) }
        }
    }
}
