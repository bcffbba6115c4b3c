//! The stable comparison sort: a four-way merge sort that takes advantage of existing runs.

use super::merge::{find_overlap, merge};
use super::runs::find_run;
use crate::sort::erased::{ErasedSlice, MAX_LEAF_LEN, Scratch, merge_four_runs};
use crate::sort::executor::GRAIN_LEN;

/// Up to this length, an insertion sort costs less than allocating the scratch buffer and using it.
const MAX_INSERTION_LEN: usize = 8;
/// Runs that are shorter on average cost more to merge than to sort in a leaf.
const MIN_RUN_LEN: usize = 32;
/// A cancelled merge restores its items on one thread, so its size bounds the latency of a
/// cancellation. Less scratch memory requires more rotations.
const MAX_CANCELLABLE_SCRATCH_BYTES: usize = 16 << 20;

/// Sorts stably. The extra memory is at most the size of `items`.
pub(in crate::sort) fn sort(items: ErasedSlice<'_>) {
    let scratch_len = get_max_scratch_len(&items);
    sort_with_scratch_len(items, scratch_len);
}

/// The most scratch memory, in items, that a stable sort of `items` may use.
pub(super) fn get_max_scratch_len(items: &ErasedSlice<'_>) -> usize {
    if items.executor().is_cancellable() {
        return items.len().min(MAX_CANCELLABLE_SCRATCH_BYTES / items.item_size());
    }
    items.len()
}

/// Sorts with extra memory for `scratch_len` items. It is stable if the leaves are sorted stably.
pub(super) fn sort_with_scratch_len(items: ErasedSlice<'_>, scratch_len: usize) {
    if items.len() <= MAX_INSERTION_LEN {
        return items.kernels().sort_by_insertion(items);
    }
    items.with_scratch(scratch_len, sort_range);
}

fn sort_range(mut items: ErasedSlice<'_>, mut scratch: Scratch<'_>) {
    let len = items.len();
    if len <= MAX_INSERTION_LEN {
        return items.kernels().sort_by_insertion(items);
    }
    if items.executor().is_cancelled() {
        return;
    }
    let (run_ends, are_runs_long) = sort_leading_runs(&mut items);
    let boundaries = if run_ends[2] > len / 2 {
        sort_range(items.slice(run_ends[2]..len), scratch.reborrow());
        run_ends
    } else if len <= MAX_LEAF_LEN.min(scratch.len()) && !are_runs_long {
        return items.kernels().sort_leaf(items, scratch.slice(0..len));
    } else if len <= scratch.len() {
        sort_quarters(items.reborrow(), scratch.slice(0..len))
    } else {
        sort_range(items.slice(0..len / 2), scratch.reborrow());
        sort_range(items.slice(len / 2..len), scratch.reborrow());
        [len / 2; 3]
    };
    merge_parts(items, boundaries, scratch);
}

/// Sorts up to three runs at the start of `items`, for as long as they may cover half of them.
/// Returns their ends, the last of which is repeated if there are fewer, and whether they are long.
fn sort_leading_runs(items: &mut ErasedSlice<'_>) -> ([usize; 3], bool) {
    let len = items.len();
    let mut run_ends = [0; 3];
    let mut end = 0;
    for index in 0..run_ends.len() {
        // The first run may be short, as the range may begin within it.
        if index == 2 && end < len / 4 {
            break;
        }
        let run = find_run(items.slice(end..len));
        run.sort(items.slice(end..len));
        end += run.len;
        run_ends[index..].fill(end);
    }
    (run_ends, run_ends[1] >= 2 * MIN_RUN_LEN)
}

/// Sorts each quarter of `items`, and returns the boundaries between them. `scratch` is as long.
fn sort_quarters(items: ErasedSlice<'_>, scratch: Scratch<'_>) -> [usize; 3] {
    let executor = items.executor();
    let max_threads = if items.len() > GRAIN_LEN { usize::MAX } else { 1 };
    let quarter_len = items.len().div_ceil(4);
    let tasks = items.into_chunks(quarter_len).zip(scratch.into_chunks(quarter_len));
    executor.for_each_with_state(max_threads, tasks, |(), (quarter, scratch)| {
        sort_range(quarter, scratch);
    });
    [quarter_len, 2 * quarter_len, 3 * quarter_len]
}

/// Merges the four runs that `boundaries` delimit.
fn merge_parts(mut items: ErasedSlice<'_>, boundaries: [usize; 3], mut scratch: Scratch<'_>) {
    let len = items.len();
    let [low_mid, mid, high_mid] = boundaries;
    let halves = [(0..mid, low_mid), (mid..len, high_mid - mid)];
    let mut moved_count = 0;
    for (range, mid) in halves.clone() {
        moved_count += find_overlap(&items.slice(range), mid).map_or(0, |overlap| overlap.len());
    }
    if len <= scratch.len() && moved_count > len / 2 {
        return merge_four_runs(items, boundaries, scratch.slice(0..len));
    }
    // On presorted input, `merge` skips the items that are already in their final position.
    for (range, mid) in halves {
        merge(items.slice(range), mid, scratch.reborrow());
    }
    merge(items, mid, scratch);
}
