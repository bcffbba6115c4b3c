//! How a pool's workers are counted, and how the pool terminates.
//!
//! Dropping the handle *closes* a pool. It is *finished* when, after that, no job is queued or
//! running. The first worker to see this *terminates* it, and all workers then exit. Termination is
//! final, so exit handlers that hold their slots do not keep other workers from exiting.
//!
//! A task can still arrive later, as a continuation does. Whoever queues one then checks for
//! workers, and the last worker to exit checks for jobs. Each passes a `SeqCst` fence in between, so
//! one of them runs the task.

use super::broadcast_queue;
use super::context::{Context, ThreadRole};
use super::event;
use super::find_job::{self, JobFilter};
use super::registry::Registry;
use crate::pool::primitives::job_class::ClassSet;
use crate::pool::primitives::wait_list::WaitList;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Ordering, fence};

/// Every access is `SeqCst`.
#[derive(Default)]
pub(crate) struct Lifecycle {
    /// Workers that are running or about to start.
    worker_count: AtomicUsize,
    /// Those of them that have not yet reached their job loop.
    starting_count: AtomicUsize,
    is_closed: AtomicBool,
    is_terminated: AtomicBool,
    /// How often a thread has left a context since the pool closed.
    departure_count: AtomicUsize,
    /// Notified when the last worker has exited.
    exit_waiters: WaitList,
}

impl Registry {
    /// Counts worker `index` from now on, although its thread may not have started.
    pub(crate) fn register_worker(&self, index: usize) {
        self.broadcast_queues[index].open();
        self.lifecycle.worker_count.fetch_add(1, Ordering::SeqCst);
        self.lifecycle.starting_count.fetch_add(1, Ordering::SeqCst);
    }

    /// Call once for each registered worker, when it is searching or will never search.
    pub(crate) fn end_worker_startup(&self) {
        self.lifecycle.starting_count.fetch_sub(1, Ordering::SeqCst);
        self.notify_if_stalled();
    }

    /// Call when worker `index` has exited, or will never start.
    pub(crate) fn unregister_worker(self: &Arc<Self>, index: usize) {
        broadcast_queue::close(self, index);
        if self.lifecycle.worker_count.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.threads.shut_down();
            fence(Ordering::SeqCst);
            self.drain_queues();
            self.lifecycle.exit_waiters.notify_all();
        }
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.lifecycle.worker_count.load(Ordering::SeqCst)
    }

    pub(super) fn has_starting_worker(&self) -> bool {
        self.lifecycle.starting_count.load(Ordering::SeqCst) > 0
    }

    /// Returns whether a worker will run a job that is queued now.
    #[inline]
    pub(crate) fn has_workers(&self) -> bool {
        self.worker_count() > 0 && !self.lifecycle.is_terminated.load(Ordering::SeqCst)
    }

    /// Runs every queued job on this thread, for lack of workers.
    #[cold]
    pub(crate) fn drain_queues(self: &Arc<Self>) {
        if self.has_any_job() {
            Context::enter(self, self.slots.try_acquire(None), ThreadRole::Dedicated, |cx| {
                while let Some(found) = find_job::find_job(cx, JobFilter::Any, None) {
                    found.run(cx);
                }
            });
        }
    }

    /// Lets the workers exit once no job is left.
    pub(crate) fn close(self: &Arc<Self>) {
        // This comes first, since the other workers would not stay for worker 0's broadcast jobs.
        if self.config.uses_current_thread {
            self.unregister_worker(0);
        }
        self.lifecycle.is_closed.store(true, Ordering::SeqCst);
        self.idle.wake_all();
    }

    /// Call when a thread has stopped running jobs, which may have finished the pool.
    #[inline]
    pub(crate) fn wake_workers_if_finished(&self) {
        if self.is_finished() {
            self.idle.wake_all();
        }
    }

    /// Call when a thread leaves a context, before it releases its slot.
    #[inline]
    pub(super) fn record_departure(&self) {
        if self.lifecycle.is_closed.load(Ordering::SeqCst) {
            self.lifecycle.departure_count.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Terminates the pool if it is finished, and returns whether the workers must exit.
    pub(crate) fn try_terminate(&self) -> bool {
        let is_finished = self.is_finished();
        if is_finished {
            self.lifecycle.is_terminated.store(true, Ordering::SeqCst);
        }
        is_finished
    }

    /// A job may queue another and wait for it, so all workers stay until none is queued or running.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.lifecycle.is_closed.load(Ordering::SeqCst)
            && (self.is_quiescent() || self.lifecycle.is_terminated.load(Ordering::SeqCst))
    }

    /// Unlike `has_job_for`, this does not rely on the marks, which are briefly cleared by scans.
    fn has_any_job(&self) -> bool {
        self.priorities().iter().any(|&priority| {
            self.global_queue(priority).has_job(ClassSet::ALL)
                || self.iter_thread_data().any(|data| data.queue.has_job(priority, ClassSet::ALL))
        })
    }

    /// Jobs move during this check. A thread takes a job only while it holds a slot or is active, so
    /// the queues are read first. A job that is queued after that read comes from a thread that is
    /// still seen to be running, or that has incremented `departure_count`.
    #[cold]
    fn is_quiescent(&self) -> bool {
        let departure_count = &self.lifecycle.departure_count;
        loop {
            let initial_departures = departure_count.load(Ordering::SeqCst);
            // Pairs with the fence that follows the push of any job.
            fence(Ordering::SeqCst);
            if self.has_any_job() || self.broadcast_queues.iter().any(|queue| queue.has_job()) {
                return false;
            }
            // Orders the reads below after the pop of any job that was not seen.
            fence(Ordering::SeqCst);
            let permanently_held = usize::from(self.config.uses_current_thread);
            if self.slots.count_held() > permanently_held || self.threads.active_count() > 0 {
                return false;
            }
            if departure_count.load(Ordering::SeqCst) == initial_departures {
                return true;
            }
        }
    }

    /// Waits for the threads of a closed pool to exit.
    pub(crate) fn join_threads(&self) {
        event::with_slots_suspended(|| {
            // A spawn handler keeps its threads' handles, so only the count shows when those exit.
            let mut have_exited = || self.worker_count() == 0;
            event::park_and_run_broadcasts(&self.lifecycle.exit_waiters, None, &mut have_exited);
            self.threads.join_all();
        });
    }
}
