//! The recursion of the radix sort.

use std::ops::Range;

use super::classifier::{BucketKeys, Classifier};
use super::leaf::{
    LeafWorkspace, get_max_leaf_len, get_workspace_bytes_per_item, is_sorted_directly, sort_leaf,
};
use super::{counting, words};
use crate::sort::comparison::{runs, sample_sort};
use crate::sort::distribution::{DistributionPlan, distribute};
use crate::sort::erased::{BATCH_LEN, ErasedSlice};
use crate::sort::executor::Executor;
use crate::sort::indices::sample_indices;
use crate::sort::key::layout::KeyPosition;
use crate::sync::Mutex;

/// On a shorter slice, the probes and the plan of a radix sort cost more than they save.
const MIN_LEN: usize = 512;
/// With less memory, the blocks and leaves of a distribution are so small that a merge sort is faster
/// (`sort_grid`, "keyed, stable").
const MIN_DISTRIBUTION_BYTES: usize = 512 << 10;
/// The same for string keys, whose comparisons cost more (`sort_grid`, "strings, stable").
const MIN_STRING_DISTRIBUTION_BYTES: usize = 128 << 10;

/// With at most this many distinct keys, the few partitions of a comparison sort cost less than the
/// passes of a radix sort (`sort_grid`, "few distinct").
const FEW_KEYS: usize = 8;
/// The windows that are probed for few keys. In clustered input, each may show only one key.
const FEW_KEYS_WINDOWS: usize = FEW_KEYS + 1;
/// [`FEW_KEYS`] applies to a merge sort up to this length, beyond which its merge passes cost more.
const MAX_FEW_KEYS_LEN: usize = 8 << 10;

/// The windows that are probed for long runs. More classify the input more reliably, and take one
/// thread longer.
const RUN_PROBES: usize = 16;
/// The fraction of the slice in one window. Merging beats a radix sort only if the runs are few.
const RUN_WINDOW_FRACTION: usize = 256;
/// Bounds the time of the probes on a large slice.
const MAX_RUN_WINDOW_LEN: usize = 4096;

/// Sorts `items` by their key, unless a comparison sort is faster, and returns whether it did.
/// `merges_runs` says whether that sort takes advantage of sorted runs.
///
/// `needed` and `memory_limit` are as in [`sort_stable_with`](crate::sort::sort_stable_with).
pub(in crate::sort) fn try_sort(
    mut items: ErasedSlice<'_>,
    needed: Range<usize>,
    memory_limit: usize,
    merges_runs: bool,
) -> bool {
    if items.len() < MIN_LEN {
        let is_leaf = is_short_leaf(&items, memory_limit, merges_runs);
        if is_leaf {
            sort_leaf(items, KeyPosition::default(), &mut LeafWorkspace::default());
        }
        return is_leaf;
    }
    if items.layout().is_empty() {
        return false;
    }
    if (!merges_runs || items.len() <= MAX_FEW_KEYS_LEN) && has_few_keys(&mut items) {
        return false;
    }
    let plan = DistributionPlan::new(&items, memory_limit);
    if counting::try_sort(&mut items, plan.thread_count) {
        return true;
    }
    let has_strings = items.layout().has_strings();
    let min_bytes =
        if has_strings { MIN_STRING_DISTRIBUTION_BYTES } else { MIN_DISTRIBUTION_BYTES };
    let max_leaf_len = get_max_leaf_len(&items, &plan, memory_limit);
    let is_single_leaf = plan.thread_count == 1 && items.len() <= max_leaf_len;
    let lacks_memory = !is_single_leaf && memory_limit < min_bytes;
    if lacks_memory || merges_runs && has_long_runs(&mut items) {
        return false;
    }
    if is_single_leaf {
        sort_leaf(items, KeyPosition::default(), &mut LeafWorkspace::default());
    } else {
        let keys = BucketKeys::unbounded(KeyPosition::default());
        let executor = items.executor();
        let range = UnsortedRange { items, start_index: 0, keys, should_sample: true };
        RadixSort { plan, max_leaf_len, needed, executor }.sort_range(range);
    }
    true
}

/// Whether a leaf sorts fewer than [`MIN_LEN`] items faster than comparisons do. That holds for plain
/// numbers (`sort_grid`, "u32"), and if a merge would compare keys of several numbers, with a branch
/// for each (`order_by_descending.then_by`).
fn is_short_leaf(items: &ErasedSlice<'_>, memory_limit: usize, merges_runs: bool) -> bool {
    items.len() >= words::MIN_LEN
        && (is_sorted_directly(items)
            || merges_runs
                && items.layout().has_several_numbers()
                && items.len() * get_workspace_bytes_per_item(items) <= memory_limit)
}

/// Whether the key is a single word, of which a sample has at most [`FEW_KEYS`] distinct values.
fn has_few_keys(items: &mut ErasedSlice<'_>) -> bool {
    let position = KeyPosition::default();
    if items.layout().may_continue_after(position) {
        return false;
    }
    // A counting sort of numbers costs less than a radix sort.
    let max_count = if items.number_encoding().is_some() { FEW_KEYS / 2 } else { FEW_KEYS };
    // Reading a window costs little more than reading one word.
    let mut window = [0; FEW_KEYS];
    let mut distinct_words = Vec::with_capacity(2 * FEW_KEYS);
    sample_indices(items.len() - FEW_KEYS, FEW_KEYS_WINDOWS).all(|start| {
        items.slice(start..start + FEW_KEYS).read_words(position, &mut window);
        for word in window {
            if !distinct_words.contains(&word) {
                distinct_words.push(word);
            }
        }
        distinct_words.len() <= max_count
    })
}

/// Whether nearly all of a sample of windows are monotonic.
fn has_long_runs(items: &mut ErasedSlice<'_>) -> bool {
    let window_len = (items.len() / RUN_WINDOW_FRACTION).clamp(RUN_PROBES, MAX_RUN_WINDOW_LEN);
    let starts = sample_indices(items.len() - window_len, RUN_PROBES);
    let mut unsorted_windows = starts
        .filter(|&start| runs::find_run(items.slice(start..start + window_len)).len < window_len);
    unsorted_windows.nth(RUN_PROBES / 8).is_none()
}

/// A range that is too long for a leaf.
struct UnsortedRange<'a> {
    items: ErasedSlice<'a>,
    /// The index of its first item in the whole slice.
    start_index: usize,
    keys: BucketKeys,
    /// False if a sample has failed to split these items. Splitting `keys.words` instead bounds the
    /// number of passes on any input, even if the key function is inconsistent.
    should_sample: bool,
}

struct RadixSort<'a> {
    plan: DistributionPlan,
    max_leaf_len: usize,
    needed: Range<usize>,
    executor: &'a dyn Executor,
}

impl RadixSort<'_> {
    fn sort_range(&self, mut range: UnsortedRange<'_>) {
        // Looping on a bucket with most of the items keeps the recursion depth logarithmic.
        loop {
            let len = range.items.len();
            let mut buckets = self.distribute_range(range);
            let majority = buckets.iter().position(|bucket| bucket.items.len() > len / 2);
            let majority = majority.map(|index| buckets.swap_remove(index));
            let thread_count = self.plan.count_threads(len);
            self.executor.for_each_with_state(thread_count, buckets.into_iter(), |(), bucket| {
                self.sort_range(bucket)
            });
            match majority {
                Some(bucket) if !self.executor.is_cancelled() => range = bucket,
                _ => return,
            }
        }
    }

    /// Distributes `range`, sorts the buckets that are leaves, and returns the others.
    fn distribute_range<'a>(&self, range: UnsortedRange<'a>) -> Vec<UnsortedRange<'a>> {
        let UnsortedRange { mut items, start_index, keys, should_sample } = range;
        let layout = items.layout();
        let len = items.len();
        if layout.is_end(keys.position) {
            debug_assert!(layout.is_truncated());
            sample_sort::sort(items);
            return Vec::new();
        }
        // The caller of `sort_range` has already checked the whole slice.
        if len < self.plan.len && runs::sort_if_monotonic(&mut items) {
            return Vec::new();
        }
        let bucket_count = self.plan.count_buckets(len, self.max_leaf_len);
        let classifier = if should_sample {
            Classifier::from_sample(&items, keys.position, bucket_count)
        } else {
            Classifier::from_bounds(&keys, bucket_count)
        };
        let geometry = self.plan.get_geometry(len, classifier.bucket_count());

        let needed = &self.needed;
        let long_buckets = Mutex::new(Vec::new());
        let visit = |workspace: &mut LeafWorkspace, bucket, index, items: ErasedSlice<'a>| {
            let bucket_keys = classifier.describe_bucket(bucket, &items);
            let start_index = start_index + index;
            let is_needed = start_index < needed.end && needed.start < start_index + items.len();
            let is_sorted = layout.is_end(bucket_keys.position) && !layout.is_truncated();
            if is_sorted || !is_needed {
                return;
            }
            if items.len() <= self.max_leaf_len {
                return sort_leaf(items, bucket_keys.position, workspace);
            }
            let should_sample = items.len() <= len / 2 || bucket_keys.position != keys.position;
            let range = UnsortedRange { items, start_index, keys: bucket_keys, should_sample };
            long_buckets.lock().push(range);
        };
        let create_classifier = |_| {
            let mut words = [0; BATCH_LEN];
            let classifier = &classifier;
            move |batch: &ErasedSlice<'_>, buckets: &mut _| {
                classifier.classify(batch, &mut words, buckets)
            }
        };
        distribute(items, create_classifier, geometry, visit);
        long_buckets.into_inner()
    }
}
