//! A local queue, and what other threads may know about the thread that owns it.
//!
//! There is one [`ThreadData`] for each slot, and more for threads that work without a slot of
//! their own. The owner of its queue is the only writer of its [`Activity`]. Those are statistics or
//! scheduling hints, so every access is `Relaxed`.

use std::cell::{Cell, RefCell};
use std::sync::atomic;

use crossbeam_utils::CachePadded;

use super::job::Job;
use super::registry::{QueueId, Registry};
use super::work_group::WorkGroup;
use crate::platform::activity::ThreadProbe;
use crate::pool::primitives::job_class::{JobClass, PerClass, QueueCounters};
use crate::pool::primitives::local_queue::{LocalQueue, OwnerCounter};
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::private_list::PrivateList;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Mutex, OnceLock, Ordering, thread_local};

#[derive(Default)]
pub(crate) struct ThreadData {
    pub(crate) queue: LocalQueue<Job, OwnerData>,
    /// It belongs to the owner of `queue`.
    pub(super) private_list: CachePadded<PrivateList>,
    queue_id: OnceLock<QueueId>,
    /// Measures the thread that last owned the queue.
    pub(crate) probe: Mutex<Option<ThreadProbe>>,
    pub(crate) activity: CachePadded<Activity>,
}

/// Only the owner of the queue accesses this.
#[derive(Default)]
pub(crate) struct OwnerData {
    /// Closed work groups, whose allocations can be reused.
    pub(crate) free_groups: RefCell<Vec<WorkGroup>>,
    /// Identifies the thread that `ThreadData::probe` measures.
    probed_thread: Cell<usize>,
}

#[derive(Default)]
pub(crate) struct Activity {
    /// An encoded [`Occupant`].
    occupant: AtomicUsize,
    /// Whether the thread's current job has started a parallel call, which it cannot leave.
    is_operation_owner: AtomicBool,
    /// The forks that have entered the queue, up to the last one that would have a thread if all
    /// forks divided the threads evenly.
    wide_fork_end: AtomicUsize,
    pub(crate) push_count: OwnerCounter,
    pub(crate) inline_count: OwnerCounter,
    pub(crate) completion_counts: PerClass<OwnerCounter>,
}

/// The kind of thread that owns a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occupant {
    /// No thread, or one that does not count towards the pool's size.
    None,
    InjectedThread,
    SlotHolder(usize),
}

/// Returns a non-zero number that no other thread has had. Unlike `thread::current().id()`, it costs
/// one thread-local load.
#[inline]
pub(crate) fn get_thread_number() -> usize {
    static NEXT_NUMBER: atomic::AtomicUsize = atomic::AtomicUsize::new(1);
    thread_local! {
        static NUMBER: Cell<usize> = const { Cell::new(0) };
    }
    NUMBER.with(|number| {
        if number.get() == 0 {
            number.set(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        }
        number.get()
    })
}

impl ThreadData {
    pub(crate) fn queue_id(&self, pool: &Arc<Registry>) -> &QueueId {
        self.queue_id.get_or_init(|| QueueId::new(Arc::downgrade(pool)))
    }

    /// Points the probe at the current thread, which owns the queue.
    #[inline]
    pub(crate) fn attach_probe(&self, owner_data: &OwnerData) {
        let thread_number = get_thread_number();
        if owner_data.probed_thread.replace(thread_number) != thread_number {
            *self.probe.lock() = Some(ThreadProbe::for_current_thread());
        }
    }

    #[inline]
    pub(crate) fn set_occupant(&self, occupant: Occupant) {
        let encoded = match occupant {
            Occupant::None => 0,
            Occupant::InjectedThread => 1,
            Occupant::SlotHolder(index) => index + 2,
        };
        self.activity.occupant.store(encoded, Ordering::Relaxed);
    }

    pub(crate) fn occupant(&self) -> Occupant {
        match self.activity.occupant.load(Ordering::Relaxed) {
            0 => Occupant::None,
            1 => Occupant::InjectedThread,
            encoded => Occupant::SlotHolder(encoded - 2),
        }
    }

    #[inline]
    pub(crate) fn is_operation_owner(&self) -> bool {
        self.activity.is_operation_owner.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn set_operation_owner(&self, is_owner: bool) {
        if self.is_operation_owner() != is_owner {
            self.activity.is_operation_owner.store(is_owner, Ordering::Relaxed);
        }
    }

    pub(super) fn mark_next_fork_as_wide(&self, priority: Priority) {
        let end = self.queue.read_counters(priority, JobClass::Fork).entered.wrapping_add(1);
        self.activity.wide_fork_end.store(end, Ordering::Relaxed);
    }

    /// Returns whether the oldest fork of `priority` is probably one that deserves a thread.
    pub(super) fn has_wide_fork(&self, priority: Priority) -> bool {
        let counters = self.queue.read_counters(priority, JobClass::Fork);
        let entered = self.activity.wide_fork_end.load(Ordering::Relaxed);
        QueueCounters { entered, ..counters }.has_job()
    }

    #[inline]
    pub(crate) fn record_completion(&self, class: JobClass) {
        self.activity.completion_counts[class as usize].increment();
    }
}
