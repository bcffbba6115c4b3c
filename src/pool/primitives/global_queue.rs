//! The FIFO queue that all threads share. A pool has one for each priority.
//!
//! A thread may accept only some classes of job, but crossbeam's queues cannot be peeked at. So a
//! job that a thread has taken and may not run is *deferred*: it moves to a list for its class,
//! which every later pop examines first. This keeps the order for threads that accept all classes.

use std::collections::VecDeque;
use std::iter;

use crossbeam_utils::CachePadded;

use super::job_class::{ClassSet, JobClass, PerClass, QueueCounters, QueueEntry};
use crate::sync::deque::{Injector, Steal};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, Ordering};
use crate::unwind;

pub(crate) struct GlobalQueue<J> {
    injector: Injector<J>,
    /// These two count deferred jobs as queued. `Release` after the push pairs with `Acquire` in
    /// `read_counters`, so a thread that sees the count also finds the job.
    entered: CachePadded<PerClass<AtomicUsize>>,
    left: CachePadded<PerClass<AtomicUsize>>,
    deferred: Mutex<DeferredJobs<J>>,
    /// Written under the lock. The fence that follows each push publishes it to idle workers.
    has_deferred: AtomicBool,
}

struct DeferredJobs<J> {
    /// Each job has a sequence number, which orders it among the other classes.
    lists: PerClass<VecDeque<(u64, J)>>,
    /// How many jobs have been deferred, which is also the next sequence number.
    total_count: u64,
}

/// Repeats `steal` until it returns a job or finds the queue empty.
pub(super) fn retry_steal<J>(steal: impl Fn() -> Steal<J>) -> Option<J> {
    iter::repeat_with(steal).find(|attempt| !attempt.is_retry())?.success()
}

impl<J> Default for GlobalQueue<J> {
    fn default() -> Self {
        let deferred = DeferredJobs { lists: PerClass::default(), total_count: 0 };
        Self {
            injector: Injector::new(),
            entered: CachePadded::default(),
            left: CachePadded::default(),
            deferred: Mutex::new(deferred),
            has_deferred: AtomicBool::new(false),
        }
    }
}

impl<J: QueueEntry> GlobalQueue<J> {
    pub(crate) fn push(&self, job: J) {
        let class = job.class();
        self.injector.push(job);
        self.entered[class as usize].fetch_add(1, Ordering::Release);
    }

    /// Adds a job that a thread took from any queue and may not run.
    #[cold]
    pub(crate) fn defer(&self, job: J) {
        let mut deferred = self.deferred.lock();
        let sequence_number = deferred.total_count;
        deferred.total_count += 1;
        let class = job.class();
        let list = &mut deferred.lists[class as usize];
        // Stale jobs would accumulate while no thread accepts their class. They are removed
        // whenever the list would grow, and dropped outside the lock since they own user values.
        let mut stale_jobs = VecDeque::new();
        if list.len() == list.capacity() {
            (stale_jobs, *list) = list.drain(..).partition(|(_, job)| job.is_stale());
            list.reserve(list.len());
        }
        list.push_back((sequence_number, job));
        self.has_deferred.store(true, Ordering::Relaxed);
        drop(deferred);
        self.entered[class as usize].fetch_add(1, Ordering::Release);
        self.left[class as usize].fetch_add(stale_jobs.len(), Ordering::Relaxed);
        for stale_job in stale_jobs {
            unwind::discard(stale_job);
        }
    }

    /// If a job of one of `classes` is queued, takes the oldest, or else an undeferred job of
    /// another class that is ahead of it.
    #[inline]
    pub(crate) fn pop(&self, classes: ClassSet) -> Option<J> {
        // A steal costs a fence even if the queue is empty.
        if !self.has_job(classes) {
            return None;
        }
        let job = self.pop_deferred(classes).or_else(|| retry_steal(|| self.injector.steal()))?;
        self.left[job.class() as usize].fetch_add(1, Ordering::Relaxed);
        Some(job)
    }

    fn pop_deferred(&self, classes: ClassSet) -> Option<J> {
        if !self.has_deferred.load(Ordering::Relaxed) {
            return None;
        }
        let lists = &mut self.deferred.lock().lists;
        let oldest_of = |class: JobClass| Some((lists[class as usize].front()?.0, class as usize));
        let (_, list_index) = classes.iter().filter_map(oldest_of).min()?;
        let (_, job) = lists[list_index].pop_front()?;
        self.has_deferred.store(lists.iter().any(|list| !list.is_empty()), Ordering::Relaxed);
        Some(job)
    }

    #[inline]
    pub(crate) fn has_job(&self, classes: ClassSet) -> bool {
        if classes == ClassSet::ALL {
            return !self.injector.is_empty() || self.has_deferred.load(Ordering::Relaxed);
        }
        classes.iter().any(|class| self.read_counters(class).has_job())
    }

    #[inline]
    pub(crate) fn read_counters(&self, class: JobClass) -> QueueCounters {
        let left = self.left[class as usize].load(Ordering::Relaxed);
        let entered = self.entered[class as usize].load(Ordering::Acquire);
        QueueCounters { entered, left }
    }

    /// Returns how often [`push`](Self::push) has been called.
    pub(crate) fn count_pushes(&self) -> usize {
        let entered = JobClass::ALL.map(|class| self.read_counters(class).entered);
        let entered_count = entered.into_iter().fold(0, usize::wrapping_add);
        entered_count.saturating_sub(self.deferred.lock().total_count as usize)
    }
}
