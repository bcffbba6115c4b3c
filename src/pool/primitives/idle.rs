//! The sleep protocol: when idle workers park, and who wakes them.
//!
//! An idle worker is either *searching*, which means polling the queues, or *parked*. Waking a
//! thread costs the waker microseconds, which is more than a short loop takes. So one parked worker
//! may be the *timed sleeper*, which wakes by itself. While there is one, a job with
//! [`CostHint::Short`] wakes no thread: if the job proves long, the timed sleeper finds it. A worker
//! becomes the timed sleeper only if a job was queued since a worker last parked, so an idle pool
//! has no periodic wake-ups. A [watched list](crate::pool::scheduler::private_work) of private work
//! counts as a short job that is queued again whenever a worker parks.
//!
//! # Why no job is left queued
//!
//! The invariant: if a job is queued and a slot is free, then some worker is searching, is the timed
//! sleeper, or is running a job and will search afterwards.
//!
//! Four events could break it. Each makes its change, passes a `SeqCst` fence, and then reads the
//! other conditions. Of two events that race, at least one therefore sees the other, and acts:
//!
//! | Event | What follows its fence |
//! | --- | --- |
//! | A job is queued | [`notify_parked`] wakes a worker, unless the invariant already holds |
//! | A slot becomes free | The registry calls [`notify_parked`] if a job is queued |
//! | A searcher takes a job | [`transition_from_searching`] wakes a worker if another job is queued |
//! | A searcher parks | [`park`] returns at once if a job is queued and there is no timed sleeper |
//!
//! [`notify_parked`]: IdleWorkers::notify_parked
//! [`transition_from_searching`]: IdleWorkers::transition_from_searching
//! [`park`]: IdleWorkers::park

use std::mem;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::config::max_num_threads;
use super::job_class::CostHint;
use super::slots::Slots;
use crate::sync::{AtomicUsize, Mutex, Ordering, fence, thread};
use crate::trace;

/// The timed sleeper's timeout bounds how long a job that was wrongly expected to be short runs
/// without help. Each expiry costs CPU time, so the timeout doubles while they find no work.
pub(crate) const MIN_PARK_TIMEOUT: Duration = Duration::from_millis(1);
pub(crate) const MAX_PARK_TIMEOUT: Duration = Duration::from_millis(8);

// The state word has two 12-bit counts and three flags.
const ONE_SEARCHER: usize = 1;
const ONE_SLEEPER: usize = 1 << 12;
const COUNT_MASK: usize = ONE_SLEEPER - 1;
const HAS_TIMED_SLEEPER: usize = 1 << 24;
/// A job was queued since a worker last parked.
const JOB_QUEUED: usize = 1 << 25;
/// A job that is not known to be short was queued since a worker last began a search.
const LONG_JOB_QUEUED: usize = 1 << 26;

fn count_searchers(state: usize) -> usize {
    state & COUNT_MASK
}

fn count_sleepers(state: usize) -> usize {
    (state / ONE_SLEEPER) & COUNT_MASK
}

pub(crate) struct IdleWorkers {
    /// Always accessed with `SeqCst`. While all workers are busy it is only read, so it stays in
    /// every cache.
    state: CachePadded<AtomicUsize>,
    /// The parked workers, most recent last. Their count in `state`, and `HAS_TIMED_SLEEPER`,
    /// change only under this lock.
    sleepers: Mutex<Vec<Sleeper>>,
    /// More searchers than this only take CPU time from the threads that have work.
    max_searchers: usize,
}

struct Sleeper {
    thread: thread::Thread,
    is_timed: bool,
}

impl Sleeper {
    /// Adding this to the state word turns a searcher into this sleeper.
    fn state_delta(&self) -> usize {
        ONE_SLEEPER - ONE_SEARCHER + if self.is_timed { HAS_TIMED_SLEEPER } else { 0 }
    }
}

/// Why [`IdleWorkers::park`] returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WakeReason {
    /// A job that may be long was queued, so the worker should spin for it.
    LongJob,
    /// A timeout, a broadcast or shutdown, for which one pass over the queues is enough.
    Other,
}

impl IdleWorkers {
    /// `parallelism` is the number of workers that can run at the same time.
    pub(crate) fn new(parallelism: usize) -> Self {
        debug_assert!(max_num_threads() <= COUNT_MASK);
        Self {
            state: CachePadded::default(),
            sleepers: Mutex::default(),
            max_searchers: parallelism.div_ceil(2),
        }
    }

    pub(crate) fn max_searchers(&self) -> usize {
        self.max_searchers
    }

    /// Makes sure that a worker will see a queued job. The caller has passed a `SeqCst` fence.
    #[inline]
    pub(crate) fn notify_parked(&self, cost_hint: CostHint, slots: &Slots) {
        let is_short = cost_hint == CostHint::Short;
        let flags = if is_short { JOB_QUEUED } else { JOB_QUEUED | LONG_JOB_QUEUED };
        let mut state = self.state.load(Ordering::SeqCst);
        if state & flags != flags {
            state = self.state.fetch_or(flags, Ordering::SeqCst);
        }
        let will_be_seen =
            count_searchers(state) > 0 || (is_short && state & HAS_TIMED_SLEEPER != 0);
        if !will_be_seen && count_sleepers(state) > 0 && slots.has_slot_for_worker() {
            self.wake_searchers(1);
        }
    }

    #[inline]
    pub(crate) fn has_idle_worker(&self) -> bool {
        let state = self.state.load(Ordering::SeqCst);
        count_searchers(state) + count_sleepers(state) > 0
    }

    pub(crate) fn count_searching(&self) -> usize {
        count_searchers(self.state.load(Ordering::SeqCst))
    }

    /// Counts this worker as a searcher, and returns the number of other searchers.
    pub(crate) fn transition_to_searching(&self) -> usize {
        count_searchers(self.state.fetch_add(ONE_SEARCHER, Ordering::SeqCst))
    }

    /// Call before a search, which will see every job that has been queued so far.
    pub(crate) fn clear_long_job_flag(&self) {
        if self.state.load(Ordering::SeqCst) & LONG_JOB_QUEUED != 0 {
            self.state.fetch_and(!LONG_JOB_QUEUED, Ordering::SeqCst);
        }
    }

    /// Call when a searcher has taken a job. Other jobs may have been queued without a wake-up
    /// because it was searching.
    pub(crate) fn transition_from_searching(
        &self,
        slots: &Slots,
        has_queued_job: impl FnOnce() -> bool,
    ) {
        let previous_state = self.state.fetch_sub(ONE_SEARCHER, Ordering::SeqCst);
        debug_assert!(count_searchers(previous_state) > 0);
        let state = previous_state - ONE_SEARCHER;
        fence(Ordering::SeqCst);
        // Each worker that finds work wakes two, so a large pool starts in logarithmic time.
        let available_slots = slots.limit().saturating_sub(slots.count_held());
        let target_count = (count_searchers(state) + 2).min(available_slots);
        let needs_searcher = count_searchers(state) < target_count.min(self.max_searchers);
        if needs_searcher && count_sleepers(state) > 0 && has_queued_job() {
            self.wake_searchers(target_count);
        }
    }

    /// Parks a searcher, which is a searcher again on return. It parks for at most `timeout` if it
    /// becomes the timed sleeper. Whoever makes `must_wake` true calls [`wake_all`](Self::wake_all).
    pub(crate) fn park(
        &self,
        timeout: Duration,
        slots: &Slots,
        has_queued_job: impl FnOnce() -> bool,
        must_wake: impl FnOnce() -> bool,
    ) -> WakeReason {
        let (state, is_timed) = self.transition_to_parked();
        fence(Ordering::SeqCst);
        // While long jobs keep arriving, the last searcher stays, which saves their wake-ups.
        let expects_job = state & LONG_JOB_QUEUED != 0 && count_searchers(state) == 0;
        let must_search = expects_job || (state & HAS_TIMED_SLEEPER == 0 && has_queued_job());
        if !(must_search && slots.has_slot_for_worker() || must_wake()) {
            let _span = trace::open_sleep_span();
            while find_current_thread(&self.sleepers.lock()).is_some() {
                if is_timed {
                    thread::park_timeout(timeout);
                    break;
                }
                thread::park();
            }
        }
        self.transition_from_parked()
    }

    /// Returns the new state, and whether this worker is the timed sleeper.
    fn transition_to_parked(&self) -> (usize, bool) {
        let mut sleepers = self.sleepers.lock();
        let flags = self.state.fetch_and(!JOB_QUEUED, Ordering::SeqCst);
        let is_timed = flags & (JOB_QUEUED | HAS_TIMED_SLEEPER) == JOB_QUEUED;
        let sleeper = Sleeper { thread: thread::current(), is_timed };
        let delta = sleeper.state_delta();
        sleepers.push(sleeper);
        (self.state.fetch_add(delta, Ordering::SeqCst) + delta, is_timed)
    }

    fn transition_from_parked(&self) -> WakeReason {
        let mut sleepers = self.sleepers.lock();
        if let Some(index) = find_current_thread(&sleepers) {
            self.state.fetch_sub(sleepers.remove(index).state_delta(), Ordering::SeqCst);
        }
        match self.state.load(Ordering::SeqCst) & LONG_JOB_QUEUED {
            0 => WakeReason::Other,
            _ => WakeReason::LongJob,
        }
    }

    pub(crate) fn wake_all(&self) {
        let mut sleepers = self.sleepers.lock();
        self.state.fetch_sub(sleepers.iter().map(Sleeper::state_delta).sum(), Ordering::SeqCst);
        let woken = mem::take(&mut *sleepers);
        drop(sleepers);
        for sleeper in woken {
            sleeper.thread.unpark();
        }
    }

    /// Wakes workers until `target_count` are searching. The most recently parked is woken first,
    /// since its cache is the warmest.
    #[cold]
    fn wake_searchers(&self, target_count: usize) {
        loop {
            let mut sleepers = self.sleepers.lock();
            let searcher_count = count_searchers(self.state.load(Ordering::SeqCst));
            let Some(sleeper) = sleepers.pop_if(|_| searcher_count < target_count) else { return };
            // It counts as searching from here, so that no other is woken for the same job.
            self.state.fetch_sub(sleeper.state_delta(), Ordering::SeqCst);
            drop(sleepers);
            sleeper.thread.unpark();
            if searcher_count + 1 == target_count {
                return;
            }
        }
    }
}

fn find_current_thread(sleepers: &[Sleeper]) -> Option<usize> {
    let thread_id = thread::current().id();
    sleepers.iter().rposition(|sleeper| sleeper.thread.id() == thread_id)
}
