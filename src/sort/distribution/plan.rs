//! Chooses the sizes of buckets and blocks within the sort's memory limit.

use super::distribute::BlockGeometry;
use crate::sort::erased::ErasedSlice;

/// The fewest items for each thread. Fewer use more threads, but one thread sorts that many
/// numbers in about the time that it takes to wake another and distribute them.
const MIN_LEN_PER_THREAD: usize = 16 << 10;
/// The same for other items, which cost several times as much.
const MIN_KEYED_LEN_PER_THREAD: usize = 4 << 10;
/// The least memory for each thread. With less, its blocks and leaves are too small to be efficient.
const MIN_BYTES_PER_THREAD: usize = 32 << 10;

/// The ratio of the maximum leaf length to the average bucket length. A higher one tolerates more
/// sampling error, and needs more buckets.
const LEAF_HEADROOM: usize = 4;

/// More buckets balance the load better, and make the leaves less efficient.
const MIN_BUCKETS_PER_THREAD: usize = 8;
/// More buckets save a pass over a large slice, and make the buffers overflow the L2 cache.
const MAX_BUCKETS: usize = 1024;
/// The total size of a stripe's buffers. Smaller ones stay in the cache, and larger ones mean fewer
/// blocks, whose moves one thread schedules.
const BUFFER_BYTES: usize = 512 << 10;
/// Below this block size, the bookkeeping for a block costs more than additional buckets save.
const MIN_BLOCK_BYTES: usize = 256;
/// Larger blocks move no faster, and leave more items in partial blocks.
const MAX_BLOCK_BYTES: usize = 2048;
/// Bounds the longest uninterruptible copy, and thus the latency of a cancellation.
const MAX_STRIPE_BYTES: usize = 32 << 20;

/// The resources of one sort.
pub(in crate::sort) struct DistributionPlan {
    pub(in crate::sort) len: usize,
    item_size: usize,
    pub(in crate::sort) thread_count: usize,
    has_all_threads: bool,
    /// The memory for one thread's leaf workspace, and the same again for its block buffers.
    pub(in crate::sort) bytes_per_thread: usize,
}

impl DistributionPlan {
    pub(in crate::sort) fn new(items: &ErasedSlice<'_>, memory_limit: usize) -> Self {
        let len = items.len();
        let item_size = items.item_size();
        let is_number = items.number_encoding().is_some();
        let min_len = if is_number { MIN_LEN_PER_THREAD } else { MIN_KEYED_LEN_PER_THREAD };
        let useful_threads = (len / min_len).min(memory_limit / (2 * MIN_BYTES_PER_THREAD));
        // `thread_count` may start the pool, so it is called only for a slice that needs it.
        let available_threads = (useful_threads > 1).then(|| items.executor().thread_count());
        let thread_count = available_threads.map_or(1, |count| count.min(useful_threads));
        let has_all_threads = available_threads == Some(thread_count);
        // `count_threads` rounds up, so ranges that run concurrently may use twice `thread_count`.
        let bytes_per_thread = memory_limit / thread_count / 4;
        Self { len, item_size, thread_count, has_all_threads, bytes_per_thread }
    }

    /// The proportional share of the threads for a range of `len` items.
    pub(in crate::sort) fn count_threads(&self, len: usize) -> usize {
        len.div_ceil(self.len.div_ceil(self.thread_count))
    }

    /// The number of buckets for a range of `len` items: a power of two, and at least four.
    pub(in crate::sort) fn count_buckets(&self, len: usize, max_leaf_len: usize) -> usize {
        let preferred = (len.div_ceil(max_leaf_len) * LEAF_HEADROOM)
            .max(MIN_BUCKETS_PER_THREAD * self.count_threads(len))
            .next_power_of_two();
        self.limit_buckets(len, preferred)
    }

    /// The greatest power of two up to `preferred` for whose buffers a range of `len` items has the
    /// memory, and at least four.
    pub(in crate::sort) fn limit_buckets(&self, len: usize, preferred: usize) -> usize {
        let affordable = self.get_buffer_limit(len) / MIN_BLOCK_BYTES.max(self.item_size);
        1 << preferred.min(affordable).clamp(4, MAX_BUCKETS).ilog2()
    }

    pub(in crate::sort) fn get_geometry(&self, len: usize, bucket_count: usize) -> BlockGeometry {
        let block_bytes = (BUFFER_BYTES / bucket_count)
            .clamp(MAX_BLOCK_BYTES / 2, MAX_BLOCK_BYTES)
            .min(self.get_buffer_limit(len) / bucket_count);
        let block_len = (block_bytes / self.item_size).max(1);
        BlockGeometry {
            bucket_count,
            block_len,
            stripe_len: len.div_ceil(self.count_stripes(len)).next_multiple_of(block_len),
            thread_count: self.count_threads_with_helpers(len),
        }
    }

    /// Threads that have finished their ranges help with the leaves of the others (`sort_unstable,
    /// URLs`). That needs no more workspaces than planned if the plan has all of the executor's threads.
    fn count_threads_with_helpers(&self, len: usize) -> usize {
        let share = self.count_threads(len);
        if self.has_all_threads { self.thread_count.min(2 * share) } else { share }
    }

    /// Two stripes for each thread let the others absorb the share of one that starts late.
    fn count_stripes(&self, len: usize) -> usize {
        let thread_count = self.count_threads(len);
        let for_balance = if thread_count > 1 { 2 * thread_count } else { 1 };
        for_balance.max((len * self.item_size).div_ceil(MAX_STRIPE_BYTES))
    }

    /// The memory for one stripe's buffers. The overflow blocks may need the same amount.
    fn get_buffer_limit(&self, len: usize) -> usize {
        // No other range runs concurrently with the whole slice.
        let share_count =
            if len == self.len { 2 * self.thread_count } else { self.count_threads(len) };
        self.bytes_per_thread * share_count / self.count_stripes(len) / 2
    }
}
