//! Merges two adjacent runs, stably and in parallel, with a scratch buffer of any size.

use std::ops::Range;

use super::moves::rotate_left;
use crate::sort::erased::{ErasedSlice, Scratch, find_merge_split, merge_four_runs};
use crate::sort::indices::find_partition_point;

/// Merges the sorted runs `items[..mid]` and `items[mid..]`, of which few items are expected to move.
pub(super) fn merge_overlap(items: ErasedSlice<'_>, mid: usize, max_scratch_len: usize) {
    if let Some(overlap) = find_overlap(&items, mid) {
        let scratch_len = overlap.len().min(max_scratch_len);
        items.with_scratch(scratch_len, |items, scratch| merge(items, mid, scratch));
    }
}

/// Merges the sorted runs `items[..mid]` and `items[mid..]`.
///
/// A merge that does not fit in `scratch` is first divided, by a rotation, into two disjoint ones.
pub(super) fn merge(mut items: ErasedSlice<'_>, mid: usize, mut scratch: Scratch<'_>) {
    if items.executor().is_cancelled() {
        return;
    }
    let Some(overlap) = find_overlap(&items, mid) else { return };
    let mid = mid - overlap.start;
    let mut items = items.slice(overlap);
    let len = items.len();
    if items.is_less(len - 1, 0) || len == 2 {
        return rotate_left(items, mid);
    }
    if len <= scratch.len() {
        return merge_four_runs(items, [mid, len, len], scratch.slice(0..len));
    }
    // Splitting the output at `mid` makes the rotation a swap of two equal ranges.
    let low_len = if mid.max(len - mid) <= scratch.len() { mid } else { len / 2 };
    let (left, right) = items.reborrow().split_at(mid);
    let from_left = find_merge_split(&left, &right, low_len);
    rotate_left(items.slice(from_left..mid + low_len - from_left), mid - from_left);
    let (low, high) = items.split_at(low_len);
    merge(low, from_left, scratch.reborrow());
    merge(high, mid - from_left, scratch);
}

/// The indices of the items that a merge would move, if any. They include `mid - 1` and `mid`.
pub(super) fn find_overlap(items: &ErasedSlice<'_>, mid: usize) -> Option<Range<usize>> {
    if mid == 0 || mid == items.len() || !items.is_less(mid, mid - 1) {
        return None;
    }
    let start = find_partition_point(0..mid - 1, |index| !items.is_less(mid, index));
    let end = find_partition_point(mid + 1..items.len(), |index| items.is_less(index, mid - 1));
    Some(start..end)
}
