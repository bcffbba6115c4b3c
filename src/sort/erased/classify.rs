//! Assigns items to the buckets of a sample sort, by searching a tree of splitters.
//!
//! A merge or a partition must finish a comparison before it can start the next one. The searches of
//! different items are independent, so the processor overlaps them. No item moves while user code runs.
//!
//! Threads cannot share a splitter, because items need not be `Sync`. Each *stripe* of the slice
//! therefore has its own tree, and the splitters of one boundary are adjacent in a sorted sample. The
//! few items between them may be on the wrong side of that boundary. An earlier stripe has the
//! greater splitter, so the buckets never reverse the order of equal items.

use std::ptr;

use super::slice::{ErasedSlice, MAX_TREE_BUCKETS, SplitterTree};
use crate::sort::executor::GRAIN_LEN;
use crate::sort::indices::sample_indices;

/// About one item in this many lies between the splitters of a boundary, and needs a merge. More
/// samples take one thread longer to sort.
pub(crate) const SAMPLES_PER_SPLITTER: usize = 8;

/// Returns the bucket of each item, which is below `bucket_count`, a power of two. It uses up to
/// `stripe_count` threads. After a cancellation, the buckets are arbitrary.
pub(crate) fn classify(
    items: &mut ErasedSlice<'_>,
    bucket_count: usize,
    stripe_count: usize,
) -> Vec<u8> {
    assert!(bucket_count.is_power_of_two() && (2..=MAX_TREE_BUCKETS).contains(&bucket_count));
    let executor = items.executor();
    let by_rank = choose_splitters(items, bucket_count, stripe_count);
    let mut by_index = by_rank.clone();
    by_index.sort_unstable();
    let mut buckets = vec![0; items.len];
    let stripe_len = items.len.div_ceil(stripe_count);
    let get_splitters = |stripe: usize| {
        let count_before = |stripe| by_index.partition_point(|&index| index < stripe * stripe_len);
        &by_index[count_before(stripe)..count_before(stripe + 1)]
    };
    let build_tree = |items: &ErasedSlice<'_>, stripe: usize| {
        let groups = by_rank.chunks_exact(stripe_count);
        build_tree(items, groups.map(|group| group[stripe_count - 1 - stripe]))
    };

    // A stripe may contain the splitters of any other, so one thread classifies those first.
    for stripe in 0..stripe_count {
        let tree = build_tree(items, stripe);
        for &index in get_splitters(stripe) {
            let splitter = items.alias(index..index + 1);
            // SAFETY: `tree` points into `items`, which this thread borrows exclusively.
            unsafe { items.kernels().classify(&splitter, &tree, &mut buckets[index..=index]) };
        }
    }

    let items = items.reborrow();
    let stripes = buckets.chunks_mut(stripe_len).enumerate();
    // Each task has a handle to all items, from which it may take only addresses, and its own items.
    let tasks = stripes.map(move |stripe| (items.alias(0..items.len), stripe));
    executor.for_each(tasks, |(items, (stripe, buckets))| {
        let tree = build_tree(&items, stripe);
        let offset = stripe * stripe_len;
        let mut start = offset;
        for &end in get_splitters(stripe).iter().chain([&(offset + buckets.len())]) {
            for buckets in buckets[start - offset..end - offset].chunks_mut(GRAIN_LEN) {
                if executor.is_cancelled() {
                    return;
                }
                let chunk = items.alias(start..start + buckets.len());
                // SAFETY: a task accesses only its own splitters, which are distinct from all others,
                // and the items of its stripe that are not splitters.
                unsafe { items.kernels().classify(&chunk, &tree, buckets) };
                start += chunk.len;
            }
            start = end + 1;
        }
    });
    buckets
}

/// The distinct indices of the splitters, in the order of their items: `stripe_count` for each
/// boundary between two buckets.
fn choose_splitters(
    items: &ErasedSlice<'_>,
    bucket_count: usize,
    stripe_count: usize,
) -> Vec<usize> {
    let samples_per_bucket = stripe_count * SAMPLES_PER_SPLITTER;
    let sample_len = bucket_count * samples_per_bucket;
    assert!(sample_len <= items.len);
    let mut sample: Vec<_> = sample_indices(items.len, sample_len).collect();
    // Ties are ordered by index, which makes one comparison sufficient.
    sample.sort_unstable_by(|&a, &b| {
        let is_inverted = items.is_less(a.max(b), a.min(b));
        if is_inverted { b.cmp(&a) } else { a.cmp(&b) }
    });
    let mut splitters = Vec::with_capacity(bucket_count * stripe_count);
    for samples in sample.chunks_exact(samples_per_bucket).skip(1) {
        let group = &samples[..stripe_count];
        // Omitting repeated splitters makes the tree shallower for few distinct keys.
        if splitters.is_empty()
            || items.is_less(splitters[splitters.len() - stripe_count], group[stripe_count - 1])
        {
            splitters.extend_from_slice(group);
        }
    }
    splitters
}

/// The tree of the items at the indices `splitters`, the last of which is repeated to complete it.
fn build_tree(
    items: &ErasedSlice<'_>,
    mut splitters: impl ExactSizeIterator<Item = usize>,
) -> SplitterTree {
    let bucket_count = (splitters.len() + 1).next_power_of_two();
    let mut tree = SplitterTree { nodes: [ptr::null(); _], depth: bucket_count.ilog2() };
    let mut index = 0;
    for rank in (1..bucket_count).rev() {
        index = splitters.next().unwrap_or(index);
        // The height of an in-order node is the number of trailing zeros of its rank.
        let node = (bucket_count + rank) >> (rank.trailing_zeros() + 1);
        tree.nodes[node] = items.alias(index..index + 1).start;
    }
    tree
}
