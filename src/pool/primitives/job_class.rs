//! What the queues know about a job: its class and its expected cost.

use crate::platform::clock::Nanos;

/// Decides which threads may run a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JobClass {
    /// A task with a handle. The pool injects threads when these starve.
    Task,
    /// A detached closure, or a help request of a scope or an `install`. The pool's size bounds how
    /// many run at once, unless none finishes.
    Spawned,
    /// A help request of a `join`. Only threads with a slot take it.
    Fork,
    /// A help request of a loop. Only threads with a slot take it, and they can yield after a block.
    Loop,
}

impl JobClass {
    pub(crate) const ALL: [Self; 4] = [Self::Task, Self::Spawned, Self::Fork, Self::Loop];

    /// Returns whether the starvation monitor watches jobs of this class.
    #[inline]
    pub(crate) fn is_monitored(self) -> bool {
        matches!(self, Self::Task | Self::Spawned)
    }
}

/// An array with an element for each [`JobClass`].
pub(crate) type PerClass<T> = [T; JobClass::ALL.len()];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ClassSet(u8);

impl ClassSet {
    pub(crate) const ALL: Self = Self((1 << JobClass::ALL.len()) - 1);

    pub(crate) fn from_predicate(predicate: impl Fn(JobClass) -> bool) -> Self {
        let classes = JobClass::ALL.into_iter().filter(|class| predicate(*class));
        Self(classes.map(|class| 1 << class as u8).sum())
    }

    #[inline]
    pub(crate) fn contains(self, class: JobClass) -> bool {
        self.0 & 1 << class as u8 != 0
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = JobClass> {
        JobClass::ALL.into_iter().filter(move |class| self.contains(*class))
    }
}

pub(crate) trait QueueEntry: Send {
    /// The result must not change while the entry is queued.
    fn class(&self) -> JobClass;

    /// Returns whether running the entry would do nothing.
    fn is_stale(&self) -> bool;
}

/// How many jobs of one class have entered a queue, and how many have left it. Both counts wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct QueueCounters {
    pub(crate) entered: usize,
    pub(crate) left: usize,
}

impl QueueCounters {
    /// Returns how many more jobs must leave to equal those that had entered at `earlier`.
    #[inline]
    pub(crate) fn count_waiting_since(self, earlier: Self) -> usize {
        // A job can be counted as leaving before it is counted as entering.
        earlier.entered.wrapping_sub(self.left).cast_signed().max(0).cast_unsigned()
    }

    #[inline]
    pub(crate) fn has_job(self) -> bool {
        self.count_waiting_since(self) > 0
    }
}

/// The expected duration of a job, relative to the cost of moving it to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CostHint {
    /// Its owner expects to finish before a parked worker could start, so none is woken.
    Short,
    Unknown,
    /// It is known to be long, or its owner will not run it.
    Long,
}

impl CostHint {
    pub(crate) const ALL: [Self; 3] = [Self::Short, Self::Unknown, Self::Long];

    /// How long a thief leaves the job to its owner. A steal costs both threads several cache
    /// misses, which is more than a short job takes. Without the delay, the benchmark "join, tree
    /// sum" of 1,000 nodes takes twice as long. A longer one postpones parallel speed-up.
    pub(crate) fn steal_delay(self) -> Nanos {
        match self {
            Self::Short => 7_000,
            Self::Unknown => 2_000,
            Self::Long => 0,
        }
    }
}
