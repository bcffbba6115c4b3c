//! Finds runs: ranges that are already ascending, or strictly descending.

use super::moves::reverse;
use crate::platform::clock::{CoarseInstant, Nanos};
use crate::sort::erased::ErasedSlice;
use crate::sort::executor::GRAIN_LEN;
use crate::sync::{AtomicUsize, Ordering};

/// The items that are timed to estimate the cost of a comparison. More give a better estimate, and
/// delay the other threads.
const TIMED_LEN: usize = 1024;
/// The duration of one task. A shorter scan ends before another thread could wake up.
const TASK_DURATION: Nanos = 80_000;

/// The longest monotonic prefix of a slice.
pub(in crate::sort) struct Run {
    pub(in crate::sort) len: usize,
    is_descending: bool,
}

impl Run {
    /// Sorts the run, which is a prefix of `items`, stably.
    pub(super) fn sort(&self, mut items: ErasedSlice<'_>) {
        if self.is_descending {
            reverse(items.slice(0..self.len));
        }
    }
}

/// Sorts `items` stably if they are monotonic, and returns whether they were.
pub(in crate::sort) fn sort_if_monotonic(items: &mut ErasedSlice<'_>) -> bool {
    let run = find_run(items.reborrow());
    if run.len < items.len() {
        return false;
    }
    run.sort(items.reborrow());
    true
}

/// The run at the start of `items`. After a cancellation it may be too long.
pub(in crate::sort) fn find_run(mut items: ErasedSlice<'_>) -> Run {
    let len = items.len();
    if len < 2 {
        return Run { len, is_descending: false };
    }
    let kernels = items.kernels();
    let is_descending = items.is_less(1, 0);
    // Extends a run of `run_len` items to at most `max_len`.
    let mut extend = |run_len: usize, max_len: usize| {
        run_len - 1 + kernels.count_run(&items.slice(run_len - 1..max_len.min(len)), is_descending)
    };
    if len <= GRAIN_LEN {
        return Run { len: extend(2, len), is_descending };
    }
    let start_time = CoarseInstant::now();
    let run_len = extend(2, TIMED_LEN);
    if run_len < TIMED_LEN {
        return Run { len: run_len, is_descending };
    }
    let task_len = (TASK_DURATION * TIMED_LEN as Nanos / start_time.elapsed().max(1)) as usize + 2;
    // A part of a task runs first, so that a short run does not wake other threads.
    let probe_end = TIMED_LEN + task_len / 4;
    let run_len = extend(TIMED_LEN, probe_end);
    if run_len < probe_end {
        return Run { len: run_len, is_descending };
    }
    let search = RunEndSearch { is_descending, task_len, run_end: len.into() };
    search.scan(items.slice(run_len - 1..len), run_len - 1);
    Run { len: search.run_end.into_inner(), is_descending }
}

/// A parallel search for the first item that does not continue a run.
struct RunEndSearch {
    is_descending: bool,
    task_len: usize,
    /// The least such index found so far. Relaxed: it guards no data, and its final value is read
    /// after the last `join` has returned.
    run_end: AtomicUsize,
}

impl RunEndSearch {
    /// `offset` is the index of `items` in the whole slice.
    fn scan(&self, items: ErasedSlice<'_>, offset: usize) {
        if offset >= self.run_end.load(Ordering::Relaxed) {
            return;
        }
        if items.len() <= self.task_len {
            let run_len = items.kernels().count_run(&items, self.is_descending);
            if run_len < items.len() {
                self.run_end.fetch_min(offset + run_len, Ordering::Relaxed);
            }
            return;
        }
        let mid = items.len() / 2;
        if items.is_less(mid, mid - 1) != self.is_descending {
            self.run_end.fetch_min(offset + mid, Ordering::Relaxed);
        }
        let executor = items.executor();
        let (mut left, mut right) = items.split_at(mid);
        let mut scan_left = || self.scan(left.reborrow(), offset);
        let mut scan_right = || self.scan(right.reborrow(), offset + mid);
        executor.join_if(true, &mut scan_left, &mut scan_right);
    }
}
