//! The unstable comparison sort: a quicksort with parallel partitions, and std's sort for the leaves.
//!
//! Each decision depends only on the items, so equal items end up in the same order on every run and
//! at every thread count.

use super::merge::merge_overlap;
use super::partition::{count_chunks, draw_sample, partition};
use super::{merge_sort, runs};
use crate::sort::erased::{ErasedSlice, TieSide};
use crate::sort::executor::GRAIN_LEN;
use crate::sort::indices::find_partition_point;

/// Longer leaves exceed the cache, and shorter ones need more partitions.
const MAX_LEAF_LEN: usize = 2 * GRAIN_LEN;
/// The leaves of a short slice are shortened to give it this many. More use more threads.
const MIN_LEAF_COUNT: usize = 32;
/// The fraction of a range for which a merge may allocate scratch memory. A longer merge is rare,
/// and needs rotations.
const SCRATCH_FRACTION: usize = 32;

/// Sorts `items`, which the caller has found not to be monotonic.
pub(in crate::sort) fn sort(items: ErasedSlice<'_>) {
    let len = items.len();
    let leaf_len = (len / MIN_LEAF_COUNT).clamp(GRAIN_LEN, MAX_LEAF_LEN);
    let remaining_depth = 2 * (len / leaf_len + 1).ilog2() + 4;
    sort_range(
        items,
        RecursionLimits { leaf_len, chunk_count: count_chunks(len), remaining_depth },
    );
}

#[derive(Clone, Copy)]
struct RecursionLimits {
    leaf_len: usize,
    /// The number of chunks in the next partition.
    chunk_count: usize,
    /// At zero the pivots have been poor, and the merge sort guarantees O(n log n) time.
    remaining_depth: u32,
}

impl RecursionLimits {
    /// The limits for one side of a partition. The sides run concurrently, so they share the chunks.
    fn for_side(self, side_len: usize, len: usize) -> Self {
        let chunk_count = (self.chunk_count as f64 * side_len as f64 / len as f64).round() as usize;
        Self { chunk_count: chunk_count.max(1), remaining_depth: self.remaining_depth - 1, ..self }
    }
}

fn sort_range(mut items: ErasedSlice<'_>, limits: RecursionLimits) {
    let len = items.len();
    if len <= limits.leaf_len {
        return items.kernels().sort_unstable_leaf(items);
    }
    if limits.remaining_depth == 0 {
        return merge_sort::sort_with_scratch_len(items, len / SCRATCH_FRACTION);
    }
    let executor = items.executor();
    let mid = partition_at_median(items.reborrow(), limits);
    let (mut low, mut high) = items.reborrow().split_at(mid);
    let sort_side = |side: &mut ErasedSlice<'_>| {
        // This also ends the recursion on equal items.
        if !runs::sort_if_monotonic(side) {
            let limits = limits.for_side(side.len(), len);
            sort_range(side.reborrow(), limits);
        }
    };
    executor.join(&mut || sort_side(&mut low), &mut || sort_side(&mut high));
    // Several pivots leave a few items on the wrong side of `mid`.
    merge_overlap(items, mid, len / SCRATCH_FRACTION);
}

/// Partitions near the median, and returns the length of the low side.
fn partition_at_median(mut items: ErasedSlice<'_>, limits: RecursionLimits) -> usize {
    let RecursionLimits { chunk_count, remaining_depth, .. } = limits;
    let sample_len = draw_sample(&mut items, chunk_count);
    let median = sample_len / 2;
    let less_count = find_partition_point(0..median, |index| items.is_less(index, median));
    let greater_start =
        find_partition_point(median + 1..sample_len, |index| !items.is_less(median, index));
    let greater_count = sample_len - greater_start;
    // Items equal to the median go to the side that is smaller without them. If the sides are equal,
    // that alternates with the depth, so two levels separate these items from all others.
    // The pivots are on the median's side of the boundary, so they are equal if enough items are.
    let (ties, first_pivot) = if less_count < greater_count + remaining_depth as usize % 2 {
        (TieSide::Low, greater_start - chunk_count)
    } else {
        (TieSide::High, less_count)
    };
    partition(items, sample_len, first_pivot..first_pivot + chunk_count, ties)
}
