//! Scheduling priorities, the priority of the running code, and aging.

use std::cell::Cell;

use super::split_flag::SplitFlag;
use crate::platform::clock::Nanos;
use crate::sync::{CoarseInstant, set_scoped, thread_local};

/// The scheduling priority of a task, or of the parallel calls inside
/// [`with_priority`](crate::with_priority).
///
/// Nested loops, joins and tasks inherit it. A worker moves to work of a higher priority between
/// two jobs, and between two blocks of a loop that it helps with. Lower priorities keep a small
/// share of each worker's time, so they never starve.
///
/// Priorities are ordered: `Background < Normal < High`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// For batch work. On a pool of two or more threads, it leaves one thread that other work can
    /// get by the end of a block.
    Background,
    /// The default.
    #[default]
    Normal,
    /// For latency-sensitive work.
    High,
}

thread_local! {
    static CURRENT: Cell<Priority> = const { Cell::new(Priority::Normal) };
}

/// An array with an element for each [`Priority`].
pub(crate) type PerPriority<T> = [T; Priority::DESCENDING.len()];

impl Priority {
    pub(crate) const DESCENDING: [Self; 3] = [Self::High, Self::Normal, Self::Background];

    /// Returns the priority of the running code, at which it queues jobs.
    #[inline]
    pub(crate) fn current() -> Self {
        CURRENT.with(Cell::get)
    }

    /// Returns the address at which this thread keeps its current priority.
    pub(crate) fn get_current_address() -> *const Self {
        CURRENT.with(Cell::as_ptr)
    }

    /// Runs `f` with `self` as the current priority.
    #[inline]
    pub(crate) fn in_scope<R>(self, f: impl FnOnce() -> R) -> R {
        if self == Self::current() {
            return f();
        }
        SplitFlag::INITIAL.in_scope(|| {
            let _restore = set_scoped(&CURRENT, self);
            f()
        })
    }
}

/// How long a worker prefers a priority that it has bypassed. Higher-priority work waits this long
/// at most for a helper, and joining a loop takes a larger share of a shorter time slice.
const TIME_SLICE: Nanos = 1_000_000;
/// A worker bypasses lower priorities for this many times the duration of their last time slice.
const BYPASS_FACTOR: Nanos = 16;
/// Bounds that period after a long job, which overruns its time slice.
const MAX_BYPASS_TIME: Nanos = 1_000_000_000;

/// One worker's state for giving lower priorities their share while higher ones have work.
#[derive(Clone, Copy)]
pub(crate) struct Aging {
    phase: AgingPhase,
    /// The priority that had the last time slice, so that two bypassed ones alternate.
    last_boosted: Priority,
}

#[derive(Clone, Copy)]
enum AgingPhase {
    /// At most one priority has work.
    Uncontended,
    Bypassing {
        start: CoarseInstant,
        duration: Nanos,
    },
    Boosting {
        start: CoarseInstant,
    },
}

impl Aging {
    pub(crate) const fn new() -> Self {
        Self { phase: AgingPhase::Uncontended, last_boosted: Priority::Background }
    }

    /// Returns the priority to serve: the highest that has work, except during a time slice.
    pub(crate) fn select_priority(&mut self, has_work: PerPriority<bool>) -> Option<Priority> {
        let mut pending = Priority::DESCENDING.into_iter().filter(|p| has_work[*p as usize]);
        let highest = pending.next();
        let Some(second) = pending.next() else {
            self.phase = AgingPhase::Uncontended;
            return highest;
        };
        let now = CoarseInstant::now();
        let bypass_after = |time_slice: Nanos| AgingPhase::Bypassing {
            start: now,
            duration: (BYPASS_FACTOR * time_slice.max(TIME_SLICE)).min(MAX_BYPASS_TIME),
        };
        match self.phase {
            AgingPhase::Uncontended => self.phase = bypass_after(TIME_SLICE),
            AgingPhase::Bypassing { start, duration } if start.elapsed() >= duration => {
                let third = pending.next().filter(|_| self.last_boosted == second);
                self.last_boosted = third.unwrap_or(second);
                self.phase = AgingPhase::Boosting { start: now };
                return Some(self.last_boosted);
            }
            AgingPhase::Bypassing { .. } => {}
            AgingPhase::Boosting { start } => {
                if start.elapsed() < TIME_SLICE && has_work[self.last_boosted as usize] {
                    return Some(self.last_boosted);
                }
                self.phase = bypass_after(start.elapsed());
            }
        }
        highest
    }
}
