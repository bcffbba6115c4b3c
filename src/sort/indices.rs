//! Deterministic sampling, and binary search on indices.

use std::ops::Range;

/// 2^64 divided by the golden ratio: the multiplier of Fibonacci hashing.
pub(super) const FIBONACCI_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// A stratified sample: one index from each of `count` equal intervals of `0..len`, in ascending
/// order. The offset in each interval is hashed, so that periodic input does not bias the sample.
pub(super) fn sample_indices(len: usize, count: usize) -> impl Iterator<Item = usize> + Clone {
    debug_assert!((1..=len).contains(&count));
    let stride = len / count;
    (0..count).map(move |interval| {
        let hash = ((interval ^ len) as u64).wrapping_mul(FIBONACCI_MULTIPLIER);
        let hash = (hash ^ (hash >> 32)).wrapping_mul(FIBONACCI_MULTIPLIER);
        interval * stride + ((u128::from(hash) * stride as u128) >> 64) as usize
    })
}

/// The first index of `range` for which `predicate` is false, or its end. The result lies within
/// those bounds even if `predicate` is not monotonic.
pub(super) fn find_partition_point(
    mut range: Range<usize>,
    predicate: impl Fn(usize) -> bool,
) -> usize {
    while range.start < range.end {
        let mid = range.start.midpoint(range.end);
        range = if predicate(mid) { mid + 1..range.end } else { range.start..mid };
    }
    range.start
}
