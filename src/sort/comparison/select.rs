//! Selection, after Floyd and Rivest: a sample estimates the item of the given rank, and a parallel
//! partition just beside that estimate discards the larger side.

use super::moves::rotate_left;
use super::partition::{count_chunks, draw_sample, partition};
use super::runs;
use crate::sort::erased::{ErasedSlice, TieSide};
use crate::sort::executor::GRAIN_LEN;
use crate::sort::indices::find_partition_point;

/// Selection takes fewer passes than sorting, so it needs more items to gain from parallelism.
const MAX_SEQUENTIAL_LEN: usize = 8 * GRAIN_LEN;
/// More chunks enlarge the sample of a short slice, which improves the estimate.
const MIN_CHUNKS: usize = 4;

/// Moves the item of rank `index` to `index`, and partitions the other items around it.
pub(in crate::sort) fn select(mut items: ErasedSlice<'_>, index: usize) {
    let len = items.len();
    let kernels = items.kernels();
    if len <= MAX_SEQUENTIAL_LEN {
        return kernels.select_with_std(items, index);
    }
    if runs::sort_if_monotonic(&mut items) {
        return;
    }
    let (bound, discards_low) = partition_beside(items.reborrow(), index);
    let candidates = if discards_low { bound + 1..len } else { 0..bound };
    if candidates.contains(&index) {
        let relative_index = index - candidates.start;
        // Recursing only after discarding a constant fraction keeps the total time linear.
        if candidates.len() <= len - len / 8 {
            select(items.slice(candidates), relative_index);
        } else {
            kernels.select_with_std(items.slice(candidates), relative_index);
        }
        if !items.is_less(index.max(bound), index.min(bound)) {
            return;
        }
    }
    // The sample was unrepresentative, which is rare.
    kernels.select_with_std(items, index);
}

/// Partitions so that one side very probably does not contain the item of rank `index`. Returns the
/// index of an item that bounds that side and is adjacent to it, and whether it is the low side.
fn partition_beside(mut items: ErasedSlice<'_>, index: usize) -> (usize, bool) {
    let len = items.len();
    let chunk_count = count_chunks(len).max(MIN_CHUNKS);
    let sample_len = draw_sample(&mut items, chunk_count);
    let expected_rank = (index as f64 / len as f64 * sample_len as f64) as usize;
    // Three standard deviations of the item's rank in the sample.
    let margin = 3 * sample_len.isqrt() / 2;
    let low_bound = expected_rank.saturating_sub(margin).max(chunk_count);
    let high_bound = (expected_rank + margin).min(sample_len - 1 - chunk_count);

    let less_count = find_partition_point(0..low_bound, |index| items.is_less(index, low_bound));
    let greater_start =
        find_partition_point(high_bound + 1..sample_len, |index| !items.is_less(high_bound, index));
    let discards_low = less_count > sample_len - greater_start;
    // The bound is kept at index 0 meanwhile. The pivots are its neighbours on the discarded side.
    let (bound, pivots, ties) = if discards_low {
        (low_bound, low_bound - chunk_count..low_bound, TieSide::High)
    } else {
        (high_bound, high_bound..high_bound + chunk_count, TieSide::Low)
    };
    rotate_left(items.slice(0..bound + 1), bound);
    let low_len = partition(items.slice(1..len), sample_len - 1, pivots, ties);
    items.swap(0, low_len);
    (low_len, discards_low)
}
