//! Sizes blocks by time: as many items as take [`BLOCK_TIME`] at the last measured rate.

use std::mem;

use super::simd_tuner::SimdTuner;
use crate::platform::clock::{CoarseInstant, DEBUG_FACTOR, Nanos};
use crate::pool::CostHint;

/// Longer blocks spend less on locks and the clock. Shorter ones balance better and stop sooner.
pub(crate) const BLOCK_TIME: Nanos = 5_000 * DEBUG_FACTOR;
/// The same trade-off for a thread that has already run for long, or whose blocks come from a
/// queue that all threads share.
pub(super) const MAX_BLOCK_TIME: Nanos = BLOCK_TIME + 45_000;
/// A block may take the thread's time so far, divided by this, within the two bounds above.
const ELAPSED_DIVISOR: Nanos = 8;
/// The driver's own time for each block, which is subtracted from the items' cost.
pub(super) const BLOCK_OVERHEAD: Nanos = 50 * DEBUG_FACTOR;
/// A shorter interval shows only that its items are cheap.
const MIN_MEASURABLE_TIME: Nanos = 100 * DEBUG_FACTOR;
/// A shorter interval is mostly overhead, so it cannot refute an estimate.
pub(super) const MIN_REFUTING_TIME: Nanos = BLOCK_TIME / 4;
/// The growth factor after an interval that is not measurable. A search grows more slowly, as it may
/// run to the end of the block that holds its answer.
const MAX_GROWTH: usize = 1024;
const MAX_SEARCH_GROWTH: usize = 32;
/// The least work that outlasts the wake-up of a parked helper.
pub(crate) const WAKE_THRESHOLD: Nanos = 60_000;

/// A number of items, and the time that they took.
#[derive(Clone, Copy, Default)]
pub(crate) struct WorkSample {
    pub(crate) time: Nanos,
    pub(crate) item_count: usize,
}

impl WorkSample {
    /// Raises the time for each item to that of `item_count` items in `time`, if that is longer.
    pub(crate) fn raise_to(&mut self, time: Nanos, item_count: usize) {
        self.time = self.time.max(self.scale_time(time, item_count));
    }

    /// Lowers the time for each item to that of `item_count` items in `time`, if that is shorter.
    pub(crate) fn lower_to(&mut self, time: Nanos, item_count: usize) {
        self.time = self.time.min(self.scale_time(time, item_count));
    }

    /// The time of this sample's items, if `item_count` items take `time`.
    fn scale_time(&self, time: Nanos, item_count: usize) -> Nanos {
        (time as f32 * (self.item_count.max(1) as f32 / item_count as f32)) as Nanos
    }

    fn add(&mut self, other: Self) {
        self.time += other.time;
        self.item_count = self.item_count.saturating_add(other.item_count);
    }
}

/// What to expect of a call, from the history of its call site.
#[derive(Clone, Copy)]
pub(crate) struct CostEstimate {
    /// The number of items that take [`BLOCK_TIME`], and at least 1.
    pub(crate) block_len: usize,
    pub(crate) max_block_len: usize,
    /// In a series of short loops, the owner's share of the items, and otherwise 0. A thread takes
    /// that many as one span, without which the 16 µs loops of `short_loops` are 12% slower.
    pub(crate) share_len: usize,
    pub(crate) cost_hint: CostHint,
    pub(crate) tuner: SimdTuner,
}

impl CostEstimate {
    pub(crate) fn unknown(max_block_len: usize) -> Self {
        Self {
            block_len: 1,
            max_block_len,
            share_len: 0,
            cost_hint: CostHint::Unknown,
            tuner: SimdTuner::NEW,
        }
    }
}

/// The block length of one thread in one operation.
pub(crate) struct BlockSizer {
    block_len: usize,
    max_block_len: usize,
    /// The block length that the call site's history suggests.
    estimated_len: usize,
    min_block_time: Nanos,
    max_growth: usize,
    /// The blocks since `last_reading`, and their items.
    untimed_block_count: Nanos,
    untimed_item_count: usize,
    pub(crate) last_reading: CoarseInstant,
    pub(crate) tuner: SimdTuner,
    pub(crate) total: WorkSample,
}

impl BlockSizer {
    #[inline]
    pub(crate) fn new(estimate: &CostEstimate, is_search: bool, now: CoarseInstant) -> Self {
        Self {
            block_len: 1,
            max_block_len: estimate.max_block_len,
            estimated_len: if is_search { 1 } else { estimate.block_len.max(estimate.share_len) },
            min_block_time: if estimate.share_len > 0 && !is_search {
                MAX_BLOCK_TIME
            } else {
                BLOCK_TIME
            },
            max_growth: Self::get_max_growth(is_search),
            untimed_block_count: 0,
            untimed_item_count: 0,
            last_reading: now,
            tuner: estimate.tuner,
            total: WorkSample::default(),
        }
    }

    /// The largest factor between the lengths of two consecutive blocks.
    #[inline]
    pub(crate) fn get_max_growth(is_search: bool) -> usize {
        if is_search { MAX_SEARCH_GROWTH } else { MAX_GROWTH }
    }

    /// For blocks that all threads take from one queue.
    pub(crate) fn start_shared(max_block_len: usize) -> Self {
        let estimate = CostEstimate::unknown(max_block_len);
        Self { min_block_time: MAX_BLOCK_TIME, ..Self::new(&estimate, false, CoarseInstant::now()) }
    }

    #[inline]
    pub(crate) fn block_len(&self) -> usize {
        self.block_len
    }

    /// Excludes the time since the last reading from the next measurement.
    #[inline]
    pub(crate) fn resume(&mut self) {
        self.last_reading = CoarseInstant::now();
    }

    /// Counts a block, and returns whether a measurement is due. Blocks that were shortened for
    /// load balance are measured together, as reading the clock would cost more than they do.
    #[inline]
    pub(crate) fn count_block(&mut self, item_count: usize) -> bool {
        self.untimed_block_count += 1;
        self.untimed_item_count += item_count;
        self.untimed_item_count >= self.block_len - self.block_len / 4
    }

    /// Counts a block and measures it.
    pub(crate) fn record(&mut self, item_count: usize) {
        self.count_block(item_count);
        self.measure();
    }

    /// Adds the blocks since the last reading to the total.
    pub(crate) fn finish(&mut self) {
        self.take_sample();
    }

    /// Reads the clock, unless no item has run since the last reading.
    #[inline]
    fn take_sample(&mut self) -> Option<WorkSample> {
        let block_count = mem::take(&mut self.untimed_block_count);
        let item_count = mem::take(&mut self.untimed_item_count);
        if item_count == 0 {
            return None;
        }
        let now = CoarseInstant::now();
        let elapsed = now.since(mem::replace(&mut self.last_reading, now));
        let time = elapsed.saturating_sub(block_count * BLOCK_OVERHEAD);
        // A thread's first block finds the caches cold.
        self.tuner.record(time, item_count, block_count == 1 && self.total.item_count > 0);
        let sample = WorkSample { time, item_count };
        self.total.add(sample);
        Some(sample)
    }

    /// Derives the next block length from the blocks since the last reading.
    pub(crate) fn measure(&mut self) {
        let Some(WorkSample { time, item_count }) = self.take_sample() else { return };
        let block_time =
            (self.total.time / ELAPSED_DIVISOR).clamp(self.min_block_time, MAX_BLOCK_TIME);
        let max_grown_len = item_count.saturating_mul(self.max_growth);
        // Growth stays bounded, since an earlier call may have skipped its items at no cost.
        let min_len =
            if time < MIN_REFUTING_TIME { self.estimated_len.min(max_grown_len) } else { 0 };
        let block_len = if time < MIN_MEASURABLE_TIME || min_len == max_grown_len {
            max_grown_len
        } else {
            min_len.max((item_count as f32 * (block_time as f32 / time as f32)) as usize)
        };
        self.block_len = block_len.clamp(1, self.max_block_len);
    }

    /// Whether `remaining_len` more items justify waking a helper. The first microseconds are not
    /// trusted, as they include cache misses.
    #[inline]
    pub(crate) fn is_worth_waking(&self, remaining_len: usize) -> bool {
        let WorkSample { time, item_count } = self.total;
        time >= 2 * BLOCK_TIME
            && time as f32 * remaining_len as f32 >= WAKE_THRESHOLD as f32 * item_count as f32
    }
}
