//! The stable comparison sort of a long slice. One parallel distribution replaces the merge passes
//! that would not fit in the cache, and needs no scratch buffer of the slice's size.

use super::merge::merge_overlap;
use super::merge_sort;
use crate::sort::distribution::{DistributionPlan, distribute};
use crate::sort::erased::{
    BATCH_LEN, ErasedSlice, MAX_TREE_BUCKETS, SAMPLES_PER_SPLITTER, classify,
};
use crate::sort::indices::sample_indices;
use crate::sync::Mutex;

/// A shorter range needs too few merge passes to repay a distribution.
const MIN_LEN: usize = 256 << 10;
/// With smaller items, the bucket numbers would take too much of the memory limit.
const MIN_ITEM_SIZE: usize = 4;
/// The fewest items for each splitter. Fewer allow more buckets, and increase the share of the work
/// that is sequential.
const MIN_LEN_PER_SPLITTER: usize = 128 * SAMPLES_PER_SPLITTER;
/// Fewer buckets save too few merge passes, so the number of stripes is reduced instead.
const MIN_BUCKETS: usize = 16;
/// The sample that detects presorted input. A larger one recognises more runs, and costs more.
const ORDER_SAMPLE_LEN: usize = 256;
/// Input is presorted if at most one sampled pair in this many ascends, or descends (`sort_grid`,
/// "sawtooth").
const PRESORTED_RATIO: usize = 8;

/// Sorts stably. The extra memory is at most the size of `items`.
pub(in crate::sort) fn sort(items: ErasedSlice<'_>) {
    if items.len() < MIN_LEN || items.item_size() < MIN_ITEM_SIZE || is_presorted(&items) {
        return merge_sort::sort(items);
    }
    sort_by_distribution(items);
}

/// Requires at least `MIN_BUCKETS * MIN_LEN_PER_SPLITTER` items.
pub(in crate::sort) fn sort_by_distribution(mut items: ErasedSlice<'_>) {
    let len = items.len();
    let bounds = distribute_by_splitters(items.reborrow());
    sort_buckets(items, &bounds, &|bucket| {
        // Each distribution must shrink a range severalfold, to guarantee O(n log n) time.
        if bucket.len() <= len / 4 { sort(bucket) } else { merge_sort::sort(bucket) }
    });
}

/// Whether a sample consists of a few runs, of which the merge sort takes advantage.
fn is_presorted(items: &ErasedSlice<'_>) -> bool {
    let indices = sample_indices(items.len(), ORDER_SAMPLE_LEN);
    let pairs = indices.clone().zip(indices.skip(1));
    let descent_count = pairs.filter(|&(earlier, later)| items.is_less(later, earlier)).count();
    descent_count.min(ORDER_SAMPLE_LEN - descent_count) <= ORDER_SAMPLE_LEN / PRESORTED_RATIO
}

/// Moves the items into buckets. Returns the index at which each starts, and then the length.
fn distribute_by_splitters(mut items: ErasedSlice<'_>) -> Vec<usize> {
    let len = items.len();
    let plan = DistributionPlan::new(&items, len * items.item_size());
    let max_splitters = len / MIN_LEN_PER_SPLITTER;
    let stripe_count = plan.thread_count.min(max_splitters / MIN_BUCKETS);
    let bucket_count =
        plan.limit_buckets(len, (max_splitters / stripe_count).min(MAX_TREE_BUCKETS));
    let buckets = classify(&mut items, bucket_count, stripe_count);

    let create_classifier = |start: usize| {
        let mut batches = buckets[start..].chunks(BATCH_LEN);
        move |_: &ErasedSlice<'_>, output: &mut [u32; BATCH_LEN]| {
            let batch = batches.next().expect("each item has a bucket");
            for (slot, &bucket) in output.iter_mut().zip(batch) {
                *slot = bucket.into();
            }
        }
    };
    let bounds = Mutex::new(vec![0, len]);
    let geometry = plan.get_geometry(len, bucket_count);
    distribute(items, create_classifier, geometry, |(), _, start, _| {
        if start > 0 {
            bounds.lock().push(start);
        }
    });
    let mut bounds = bounds.into_inner();
    bounds.sort_unstable();
    bounds
}

/// Calls `sort` on each bucket between the `bounds`, and merges the items that the splitters of
/// different stripes have left on the wrong side of a bound.
fn sort_buckets(
    mut items: ErasedSlice<'_>,
    bounds: &[usize],
    sort: &(dyn Fn(ErasedSlice<'_>) + Sync),
) {
    if bounds.len() == 2 {
        return sort(items);
    }
    let executor = items.executor();
    let mid_bucket = bounds.len() / 2;
    let mid = bounds[mid_bucket] - bounds[0];
    let (mut low, mut high) = items.reborrow().split_at(mid);
    let mut sort_low = || sort_buckets(low.reborrow(), &bounds[..=mid_bucket], sort);
    let mut sort_high = || sort_buckets(high.reborrow(), &bounds[mid_bucket..], sort);
    executor.join_if(true, &mut sort_low, &mut sort_high);
    let max_scratch_len = merge_sort::get_max_scratch_len(&items);
    merge_overlap(items, mid, max_scratch_len);
}
