//! Parallel partitioning without a shared pivot.
//!
//! Items need not be `Sync`, so each chunk has its own pivot. The pivots are adjacent in a sorted
//! sample, so only the few items between the least and the greatest pivot can end up on the wrong
//! side. The caller handles those.

use std::iter;
use std::ops::Range;

use super::moves::swap_slices;
use crate::sort::erased::{BLOCK_LEN, ErasedSlice, Pivot, TieSide};
use crate::sort::indices::sample_indices;

/// The fewest items that justify a chunk, with its pivot and its part of the sample.
const MIN_CHUNK_LEN: usize = 16 << 10;
/// More chunks use more threads, but need a larger sample, which one thread sorts.
const MAX_CHUNKS: usize = 64;
/// About one item in this many lies between the pivots. More samples take longer to sort.
const SAMPLES_PER_CHUNK: usize = 64;
/// More stripes leave fewer items to move twice, and make the reads less sequential.
const STRIPES_PER_CHUNK: usize = 16;

/// The number of chunks for `len` items. It is independent of the thread count, so that the order
/// of equal items is too.
pub(super) fn count_chunks(len: usize) -> usize {
    (len / MIN_CHUNK_LEN).isqrt().clamp(1, MAX_CHUNKS)
}

/// Moves a sample for `chunk_count` chunks to the front, sorts it, and returns its length.
pub(super) fn draw_sample(items: &mut ErasedSlice<'_>, chunk_count: usize) -> usize {
    let sample_len = chunk_count * SAMPLES_PER_CHUNK;
    for (destination, source) in sample_indices(items.len(), sample_len).enumerate() {
        items.swap(destination, source);
    }
    items.kernels().sort_unstable_leaf(items.slice(0..sample_len));
    sample_len
}

/// Partitions `items`, which start with a sorted sample, around the items at the indices `pivots`
/// of that sample. Returns the length of the low side. No low item is greater than the last pivot,
/// and no high item is less than the first.
pub(super) fn partition(
    mut items: ErasedSlice<'_>,
    sample_len: usize,
    pivots: Range<usize>,
    ties: TieSide,
) -> usize {
    let executor = items.executor();
    let mut sample = items.split_off_front(sample_len);
    let sample_low_len = if ties == TieSide::Low { pivots.end } else { pivots.start };
    let block_count = items.len() / BLOCK_LEN;
    let (mut blocks, mut tail) = items.split_at(block_count * BLOCK_LEN);
    let chunk_count = pivots.len();
    let mut pivots = sample.slice(pivots);
    let first_pivot = Pivot { item: pivots.slice(0..1), ties };
    let tail_low_len = tail.kernels().partition_short(tail.reborrow(), &first_pivot);

    // The chunks' stripes are interleaved. Every chunk then has its boundary between low and high
    // items at about the same index, and few items must move a second time.
    let stripe_count = if chunk_count == 1 { 1 } else { chunk_count * STRIPES_PER_CHUNK };
    let stripe_len = block_count.div_ceil(stripe_count) * BLOCK_LEN;
    let mut chunks: Vec<_> = iter::repeat_with(Vec::new).take(chunk_count).collect();
    for (index, stripe) in blocks.reborrow().into_chunks(stripe_len).enumerate() {
        chunks[index % chunk_count].push(stripe);
    }
    let mut low_lens = vec![0; chunk_count];
    let tasks = iter::zip(chunks, &mut low_lens).zip(pivots.into_chunks(1));
    executor.for_each(tasks, |((mut stripes, low_len), item)| {
        *low_len = item.kernels().partition_blocks(&mut stripes, &Pivot { item, ties });
    });

    let mut parts = vec![(sample, sample_low_len)];
    for (index, stripe) in blocks.into_chunks(stripe_len).enumerate() {
        let remaining_low_len = &mut low_lens[index % chunk_count];
        let low_len = stripe.len().min(*remaining_low_len);
        *remaining_low_len -= low_len;
        parts.push((stripe, low_len));
    }
    parts.push((tail, tail_low_len));
    combine_partitions(parts, chunk_count)
}

/// Turns consecutive `parts`, each with the given number of low items at its front, into one low
/// side and one high side, on at most `max_threads`. Returns the length of the low side.
fn combine_partitions(parts: Vec<(ErasedSlice<'_>, usize)>, max_threads: usize) -> usize {
    let executor = parts[0].0.executor();
    let mid: usize = parts.iter().map(|(_, low_len)| low_len).sum();
    let mut misplaced_low = Vec::new();
    let mut misplaced_high = Vec::new();
    let mut start = 0;
    for (part, low_len) in parts {
        let len_before_mid = mid.saturating_sub(start).min(part.len());
        start += part.len();
        if len_before_mid < low_len {
            misplaced_low.push(part.split_at(low_len).0.split_at(len_before_mid).1);
        } else if low_len < len_before_mid {
            misplaced_high.push(part.split_at(len_before_mid).0.split_at(low_len).1);
        }
    }
    swap_slices(misplaced_low, misplaced_high, executor, max_threads);
    mid
}
