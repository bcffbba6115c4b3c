//! The cost that each call site had on this thread, and the estimate for its next call.
//!
//! The estimate tunes block lengths and wake-ups. If it is wrong, work is still stealable: see
//! [`consume_span`](crate::iter::pipeline::consume_span) and [`SplitFlag`](crate::pool::SplitFlag).

use std::cell::Cell;

use super::block_sizer::{
    BLOCK_OVERHEAD, BLOCK_TIME, CostEstimate, MAX_BLOCK_TIME, MIN_REFUTING_TIME, WAKE_THRESHOLD,
    WorkSample,
};
use super::simd_tuner::SimdTuner;
use crate::platform::clock::{CoarseInstant, DEBUG_FACTOR, Nanos};
use crate::pool::CostHint;
use crate::sync::{set_scoped, thread_local};

/// A slow or unknown site runs in at least this many blocks, so that a cluster of slow items after
/// cheap ones does not fall into one block. More blocks cost a cheap call more.
const MIN_BLOCK_COUNT: usize = 1024 / DEBUG_FACTOR as usize;
/// At a known site, a block may also have this many times the items that take [`BLOCK_TIME`]. With
/// fewer, the driver takes a tenth of the time of a loop over a million cheap items.
const MAX_BLOCK_FACTOR: usize = 4;
/// The least work that a helper shortens, if it is already awake.
const SHARE_THRESHOLD: Nanos = 6_000 * DEBUG_FACTOR;
/// A nested call that takes less runs inline, untimed, until a split is requested. A higher limit
/// would delay stops. A lower one slows the "n-queens" benchmark.
const MAX_UNTIMED_TIME: Nanos = 5 * SHARE_THRESHOLD;
/// The driver's own time for the three spans that most short calls have at least.
const SHORT_CALL_OVERHEAD: Nanos = 3 * BLOCK_OVERHEAD;
/// An item is cheap if it takes less than the call of a block does.
const MAX_CHEAP_ITEM_TIME: Nanos = BLOCK_OVERHEAD;
/// No longer call counts as short, even at a site that has skipped its items at no cost.
const MAX_SHORT_LEN: usize = 1 << 16;
/// Calls this close together form one burst, whose total length decides whether to wake a helper.
/// Without bursts, the 16 µs loops of the `short_loops` benchmark run on one thread.
const MAX_BURST_GAP: Nanos = 20_000;
/// About how much later than its owner a spinning helper starts a loop, and must end it.
const HELPER_DELAY: Nanos = 2_250;
/// A higher factor forgets a preempted call sooner, but also slow items: with 8, more cases of
/// `random_pipelines` take over twice rayon's time.
const MAX_COST_DECAY: f32 = 2.0;
/// The size of each thread's table. Sites that collide replace each other.
const TABLE_LEN: usize = 64;
/// Deeper calls of one site share an entry, so that a recursion does not evict all other sites.
const MAX_DEPTH: usize = 16;

thread_local! {
    static TABLE: [Cell<CallSiteStats>; TABLE_LEN] =
        const { [const { Cell::new(CallSiteStats::NONE) }; TABLE_LEN] };
    /// The number of loops that this thread is inside.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// The start of this thread's current burst, and the end of its last call.
    static BURST: Cell<(CoarseInstant, CoarseInstant)> =
        const { Cell::new((CoarseInstant::LONG_AGO, CoarseInstant::LONG_AGO)) };
}

/// Identifies a call site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CallSite {
    /// The address of code that was compiled for this site.
    address: usize,
    /// The number of enclosing loops. In a recursion, the cost of an item falls with each.
    depth: usize,
}

#[derive(Clone, Copy)]
struct CallSiteStats {
    site: CallSite,
    /// Nanoseconds for each item.
    item_cost: f32,
    /// The positions that the last call ran, if it stopped early, and otherwise `usize::MAX`.
    stop_len: usize,
    tuner: SimdTuner,
}

impl CallSiteStats {
    const NONE: Self = Self {
        site: CallSite { address: 0, depth: 0 },
        item_cost: 0.0,
        stop_len: usize::MAX,
        tuner: SimdTuner::NEW,
    };

    /// Whether `len` positions are few, and expected to take less than `max_time`.
    #[inline(always)]
    fn is_shorter_than(&self, len: usize, max_time: Nanos) -> bool {
        len < MAX_SHORT_LEN && self.item_cost * (len as u32 as f32) < max_time as f32
    }

    #[inline]
    fn estimate(&self, len: usize, share_len: usize, cost_hint: CostHint) -> CostEstimate {
        let block_len = ((BLOCK_TIME as f32 / self.item_cost) as usize).max(1);
        let max_block_len =
            get_min_block_len(len).max(block_len.saturating_mul(MAX_BLOCK_FACTOR)).max(share_len);
        CostEstimate { block_len, max_block_len, share_len, cost_hint, tuner: self.tuner }
    }
}

/// The schedule that the owner of a [short call](crate::iter::driver::short_call) expects.
#[derive(Clone, Copy)]
pub(crate) struct ShortPlan {
    /// The number of positions after which the call should have ended.
    pub(crate) max_len: usize,
    stats: CallSiteStats,
}

impl ShortPlan {
    /// Whether a call that has run `run_len` positions in `elapsed` is still as expected.
    #[inline]
    pub(crate) fn may_continue(self, run_len: usize, elapsed: Nanos) -> bool {
        run_len < self.max_len
            && (elapsed < MIN_REFUTING_TIME
                || ((elapsed - MIN_REFUTING_TIME) as f32)
                    < 2.0 * self.stats.item_cost * run_len as f32)
    }

    /// The estimate for the `len` positions that are left when the call is promoted.
    pub(crate) fn estimate(self, len: usize) -> CostEstimate {
        self.stats.estimate(len, 0, CostHint::Short)
    }
}

impl CallSite {
    /// Returns the site of the code at `address`. The thread is inside it until the guard drops.
    #[inline]
    pub(crate) fn enter(address: usize) -> (Self, impl Sized) {
        let depth = DEPTH.with(Cell::get);
        let guard = set_scoped(&DEPTH, depth + 1);
        (Self { address, depth: depth.min(MAX_DEPTH) }, guard)
    }

    #[inline(always)]
    fn get_table_index(self) -> usize {
        // Functions are aligned, so the low bits of the address are constant.
        ((self.address >> 4 ^ self.address >> 10) + self.depth) % TABLE_LEN
    }

    /// Returns the site's history on this thread, if it has one.
    #[inline(always)]
    fn get_stats(self) -> Option<CallSiteStats> {
        let index = self.get_table_index();
        let stats = TABLE.with(|table| table[index].get());
        (stats.site == self).then_some(stats)
    }

    /// The stored cost rises at once, and falls by at most [`MAX_COST_DECAY`] for each call. Without
    /// a `tuner`, the stored one stays.
    #[inline(always)]
    fn update_stats(self, sample: WorkSample, has_stopped: bool, tuner: Option<SimdTuner>) {
        let previous = self.get_stats().unwrap_or(CallSiteStats::NONE);
        let item_count = sample.item_count.max(1);
        let item_cost = sample.time.max(1) as f32 / item_count as f32;
        let stats = CallSiteStats {
            site: self,
            item_cost: item_cost.max(previous.item_cost / MAX_COST_DECAY),
            stop_len: if has_stopped { item_count } else { usize::MAX },
            tuner: tuner.unwrap_or(previous.tuner),
        };
        let index = self.get_table_index();
        TABLE.with(|table| table[index].set(stats));
    }

    /// Whether the site is inside so many loops that it must be part of a recursion.
    #[inline]
    pub(crate) fn is_deep(self) -> bool {
        self.depth == MAX_DEPTH
    }

    /// Whether this thread is inside no other loop.
    #[inline]
    pub(crate) fn is_outermost(self) -> bool {
        self.depth == 0
    }

    /// Whether a call on `len` positions is expected to take less than [`MAX_UNTIMED_TIME`].
    #[inline(always)]
    pub(crate) fn needs_no_timing(self, len: usize) -> bool {
        self.get_stats().is_some_and(|stats| stats.is_shorter_than(len, MAX_UNTIMED_TIME))
    }

    /// Whether an item is expected to take less than [`MAX_CHEAP_ITEM_TIME`].
    #[inline]
    pub(crate) fn has_cheap_items(self) -> bool {
        self.get_stats().is_some_and(|stats| stats.item_cost < MAX_CHEAP_ITEM_TIME as f32)
    }

    /// Returns a plan if a call on `len` positions is expected to take less than [`SHARE_THRESHOLD`].
    #[inline]
    pub(crate) fn plan_short_call(self, len: usize) -> Option<ShortPlan> {
        let stats = self.get_stats()?;
        let max_len = len.min(stats.stop_len);
        stats.is_shorter_than(max_len, SHARE_THRESHOLD).then_some(ShortPlan { max_len, stats })
    }

    /// Records a short call that ran `item_count` positions in `elapsed`.
    #[inline]
    pub(crate) fn record_short(self, elapsed: Nanos, item_count: usize, has_stopped: bool) {
        let time = elapsed.saturating_sub(SHORT_CALL_OVERHEAD);
        self.update_stats(WorkSample { time, item_count }, has_stopped, None);
    }

    /// Records a call that ran from `start` to `end`.
    pub(crate) fn record(
        self,
        sample: WorkSample,
        has_stopped: bool,
        tuner: SimdTuner,
        start: CoarseInstant,
        end: CoarseInstant,
    ) {
        self.update_stats(sample, has_stopped, Some(tuner));
        BURST.with(|burst| {
            let (burst_start, previous_end) = burst.get();
            let continues_burst = start.since(previous_end) < MAX_BURST_GAP;
            burst.set((if continues_burst { burst_start } else { start }, end));
        });
    }

    /// Estimates a call on `len` positions that starts at `now`, and that `team_size` threads may divide
    /// evenly.
    pub(crate) fn estimate(self, len: usize, team_size: usize, now: CoarseInstant) -> CostEstimate {
        let Some(stats @ CallSiteStats { item_cost, .. }) = self.get_stats() else {
            return CostEstimate::unknown(get_min_block_len(len));
        };
        let time = (item_cost * len as f32) as Nanos;
        let (burst_start, previous_end) = BURST.with(Cell::get);
        let is_in_burst = time >= SHARE_THRESHOLD && now.since(previous_end) < MAX_BURST_GAP;
        let burst_time = if is_in_burst { previous_end.since(burst_start) } else { 0 };
        let is_long = time.saturating_add(burst_time) >= WAKE_THRESHOLD;
        let share_len = if is_long { get_share_len(time, item_cost, team_size) } else { 0 };
        let cost_hint = if is_long { CostHint::Long } else { CostHint::Short };
        stats.estimate(len, share_len, cost_hint)
    }
}

fn get_min_block_len(len: usize) -> usize {
    (len / MIN_BLOCK_COUNT).max(1)
}

/// The items that the owner of a loop of `time` runs if all threads finish together, or 0 if they
/// take longer than a block may.
fn get_share_len(time: Nanos, item_cost: f32, team_size: usize) -> usize {
    let total_delay = HELPER_DELAY * (team_size as Nanos - 1);
    let share_time = time.saturating_add(total_delay) as f32 / team_size as f32;
    if share_time < MAX_BLOCK_TIME as f32 { (share_time / item_cost) as usize } else { 0 }
}
