//! Work-stealing deques. One thread at a time owns a [`LocalQueue`], and pushes and pops its newest
//! job. Any thread steals the oldest. There is a deque for each priority.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

use super::global_queue::retry_steal;
use super::job_class::{ClassSet, CostHint, JobClass, PerClass, QueueCounters, QueueEntry};
use super::priority::{PerPriority, Priority};
use crate::sync::deque::{Stealer, Worker};
use crate::sync::{self, AtomicBool, AtomicUsize, Ordering};

/// A queue outlives its owners, so the jobs that one leaves behind can still be stolen.
pub(crate) struct LocalQueue<J, T> {
    deques: PerPriority<Deque<J>>,
    is_owned: CachePadded<AtomicBool>,
    /// Only the owner accesses this.
    owner_data: CachePadded<T>,
}

// SAFETY: only `owner_data` and each `Deque::worker` may lack `Sync`. They are `Send`, and are
// accessed only through a `QueueOwner`. `is_owned` admits one of those at a time, and it is neither
// `Send` nor `Sync`.
unsafe impl<J: Send, T: Send> Sync for LocalQueue<J, T> {}

/// The counters are `Relaxed`, and grouped by their writer so that a push and a steal share no cache
/// line on their account. The fence after each push publishes them to idle workers.
struct Deque<J> {
    /// Only the owner accesses this.
    worker: Worker<J>,
    stealer: Stealer<J>,
    /// Incremented whenever the deque stops being empty, with a `CostHint` in its low bits. It tells
    /// a thief about the oldest job, which it cannot peek at. A hint, so `Relaxed`.
    stamp: CachePadded<AtomicUsize>,
    pushed: CachePadded<PerClass<OwnerCounter>>,
    popped: CachePadded<PerClass<OwnerCounter>>,
    stolen: CachePadded<PerClass<AtomicUsize>>,
}

const COST_HINT_MASK: usize = 0b11;

/// A wrapping counter that only the queue's owner writes, so it needs no locked instruction.
#[derive(Default)]
pub(crate) struct OwnerCounter(AtomicUsize);

impl OwnerCounter {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn increment(&self) {
        self.0.store(self.get().wrapping_add(1), Ordering::Relaxed);
    }
}

impl<J> Default for Deque<J> {
    fn default() -> Self {
        let worker = Worker::new_lifo();
        Self {
            stealer: worker.stealer(),
            worker,
            stamp: CachePadded::default(),
            pushed: CachePadded::default(),
            popped: CachePadded::default(),
            stolen: CachePadded::default(),
        }
    }
}

impl<J, T: Default> Default for LocalQueue<J, T> {
    fn default() -> Self {
        Self {
            deques: PerPriority::default(),
            is_owned: CachePadded::default(),
            owner_data: CachePadded::default(),
        }
    }
}

impl<J: QueueEntry, T> LocalQueue<J, T> {
    #[inline]
    pub(crate) fn try_own(&self) -> Option<QueueOwner<'_, J, T>> {
        // `Acquire` pairs with the `Release` in the previous owner's `drop`.
        if self.is_owned.load(Ordering::Relaxed) || self.is_owned.swap(true, Ordering::Acquire) {
            return None;
        }
        Some(QueueOwner { queue: self, not_send: PhantomData })
    }

    #[inline]
    pub(crate) fn has_job(&self, priority: Priority, classes: ClassSet) -> bool {
        let has_class = |class| self.read_counters(priority, class).has_job();
        !self.deques[priority as usize].stealer.is_empty()
            && (classes == ClassSet::ALL || classes.iter().any(has_class))
    }

    /// Waits for the steal delay of the oldest job, and returns whether that is still queued.
    pub(crate) fn should_steal(&self, priority: Priority) -> bool {
        let Deque { stamp, stealer, .. } = &self.deques[priority as usize];
        let initial_stamp = stamp.load(Ordering::Relaxed);
        sync::spin(CostHint::ALL[initial_stamp & COST_HINT_MASK].steal_delay(), || false);
        let was_emptied = (stamp.load(Ordering::Relaxed) ^ initial_stamp) & !COST_HINT_MASK != 0;
        !was_emptied && !stealer.is_empty()
    }

    pub(crate) fn steal(&self, priority: Priority) -> Option<J> {
        let deque = &self.deques[priority as usize];
        let job = retry_steal(|| deque.stealer.steal())?;
        deque.stolen[job.class() as usize].fetch_add(1, Ordering::Relaxed);
        Some(job)
    }

    pub(crate) fn read_counters(&self, priority: Priority, class: JobClass) -> QueueCounters {
        let deque = &self.deques[priority as usize];
        let stolen = deque.stolen[class as usize].load(Ordering::Relaxed);
        let left = deque.popped[class as usize].get().wrapping_add(stolen);
        QueueCounters { entered: deque.pushed[class as usize].get(), left }
    }

    pub(crate) fn count_steals(&self) -> usize {
        let counters = self.deques.iter().flat_map(|deque| &*deque.stolen);
        counters.map(|counter| counter.load(Ordering::Relaxed)).fold(0, usize::wrapping_add)
    }
}

/// The owner's end of a [`LocalQueue`].
pub(crate) struct QueueOwner<'a, J, T> {
    queue: &'a LocalQueue<J, T>,
    not_send: PhantomData<*const ()>,
}

impl<J: QueueEntry, T> QueueOwner<'_, J, T> {
    #[inline(always)]
    pub(crate) fn push(&self, priority: Priority, job: J, cost_hint: CostHint) {
        let Deque { worker, stamp, .. } = &self.queue.deques[priority as usize];
        let old_stamp = stamp.load(Ordering::Relaxed);
        if worker.is_empty() {
            let new_stamp = (old_stamp | COST_HINT_MASK).wrapping_add(1);
            stamp.store(new_stamp | cost_hint as usize, Ordering::Relaxed);
        } else if cost_hint as usize > old_stamp & COST_HINT_MASK {
            stamp.store(old_stamp & !COST_HINT_MASK | cost_hint as usize, Ordering::Relaxed);
        }
        self.undo_pop(priority, job);
    }

    /// Pushes `job` without changing the stamp, so that a thief does not restart its steal delay.
    #[inline(always)]
    pub(crate) fn undo_pop(&self, priority: Priority, job: J) {
        let deque = &self.queue.deques[priority as usize];
        deque.pushed[job.class() as usize].increment();
        deque.worker.push(job);
    }

    #[inline]
    pub(crate) fn pop(&self, priority: Priority) -> Option<J> {
        let deque = &self.queue.deques[priority as usize];
        let job = deque.worker.pop()?;
        deque.popped[job.class() as usize].increment();
        Some(job)
    }

    pub(crate) fn len(&self, priority: Priority) -> usize {
        self.queue.deques[priority as usize].worker.len()
    }

    #[inline]
    pub(crate) fn data(&self) -> &T {
        &self.queue.owner_data
    }
}

impl<J, T> Drop for QueueOwner<'_, J, T> {
    #[inline]
    fn drop(&mut self) {
        self.queue.is_owned.store(false, Ordering::Release);
    }
}
