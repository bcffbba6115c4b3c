//! Jobs for one particular worker, of which a broadcast consists.
//!
//! Worker `i` runs them in slot `i`, between its other jobs and in each of the library's waits. It
//! reserves that slot, and takes it as soon as it is free or suspended.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::context::{Context, ThreadRole};
use super::event;
use super::registry::Registry;
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::{current_task, spin};
use crate::sync::{Arc, AtomicBool, Mutex, Ordering, fence, thread, thread_local};

pub(crate) type BroadcastJob = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The pool whose worker this thread is, and its index there.
    static WORKER: RefCell<Option<(Arc<Registry>, usize)>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(crate) struct BroadcastQueue {
    state: Mutex<BroadcastQueueState>,
    /// Written under the lock. The fence in `inject_broadcast` pairs with that in
    /// `IdleWorkers::park`. A worker in any other wait is unparked, which orders the write.
    has_job: AtomicBool,
}

#[derive(Default)]
struct BroadcastQueueState {
    /// Whether the worker is running or about to start.
    is_open: bool,
    jobs: VecDeque<(Priority, BroadcastJob)>,
    worker: Option<thread::Thread>,
}

impl BroadcastQueue {
    pub(super) fn open(&self) {
        self.state.lock().is_open = true;
    }

    #[inline]
    pub(crate) fn has_job(&self) -> bool {
        self.has_job.load(Ordering::Relaxed)
    }

    /// Returns `job` as the error if there is no worker.
    fn push(&self, job: BroadcastJob) -> Result<(), BroadcastJob> {
        let mut state = self.state.lock();
        if !state.is_open {
            return Err(job);
        }
        state.jobs.push_back((Priority::current(), job));
        self.has_job.store(true, Ordering::Relaxed);
        if let Some(worker) = &state.worker {
            worker.unpark();
        }
        Ok(())
    }

    fn pop(&self) -> Option<(Priority, BroadcastJob)> {
        let mut state = self.state.lock();
        self.has_job.store(state.jobs.len() > 1, Ordering::Relaxed);
        state.jobs.pop_front()
    }
}

/// Makes this thread the one that runs the jobs of queue `index`.
pub(crate) fn attach_current_thread(pool: &Arc<Registry>, index: usize) {
    pool.broadcast_queues[index].state.lock().worker = Some(thread::current());
    WORKER.with(|worker| worker.replace(Some((Arc::clone(pool), index))));
}

pub(crate) fn detach_current_thread() {
    WORKER.with(RefCell::take);
}

/// Makes queue `index` refuse new jobs, and runs the remaining ones on this thread.
pub(crate) fn close(pool: &Arc<Registry>, index: usize) {
    pool.broadcast_queues[index].state.lock().is_open = false;
    while pool.broadcast_queues[index].has_job() {
        event::with_slots_suspended(|| run_next_job(pool, index));
    }
}

/// Queues `create_job(i)` for each worker `i`. This thread runs the jobs of missing workers.
pub(crate) fn inject_broadcast(
    pool: &Arc<Registry>,
    create_job: &mut dyn FnMut(usize) -> BroadcastJob,
) {
    pool.has_broadcast.store(true, Ordering::Relaxed);
    let mut rejected_jobs = Vec::new();
    // Two broadcasts that each wait at a barrier would deadlock if workers got them in different
    // orders.
    let order_guard = pool.broadcast_lock.lock();
    for (index, queue) in pool.broadcast_queues.iter().enumerate() {
        if let Err(job) = queue.push(create_job(index)) {
            rejected_jobs.push((index, job));
        }
    }
    drop(order_guard);
    fence(Ordering::SeqCst);
    pool.idle.wake_all();
    for (index, job) in rejected_jobs {
        event::with_slots_suspended(|| run_in_slot(pool, index, job));
    }
}

/// Calls `f` with the pool and the index of this worker. Returns `None` on any other thread.
fn with_worker<R>(f: impl FnOnce(&Arc<Registry>, usize) -> Option<R>) -> Option<R> {
    let call = |worker: &RefCell<Option<(Arc<Registry>, usize)>>| {
        worker.borrow().as_ref().and_then(|(pool, index)| f(pool, *index))
    };
    WORKER.try_with(call).ok()?
}

pub(super) fn is_worker_of(pool: &Arc<Registry>) -> bool {
    with_worker(|own_pool, _| Some(Arc::ptr_eq(own_pool, pool))) == Some(true)
}

pub(crate) fn has_own_job() -> bool {
    with_worker(|pool, index| Some(pool.broadcast_queues[index].has_job())) == Some(true)
}

/// Runs this worker's oldest broadcast job, if it has one. This thread must hold no running slot.
pub(crate) fn run_own_job() {
    if has_own_job()
        && let Some((pool, index)) = with_worker(|pool, index| Some((Arc::clone(pool), index)))
    {
        run_next_job(&pool, index);
    }
}

fn run_next_job(pool: &Arc<Registry>, index: usize) {
    // The job stays queued until this thread has the slot, so that the pool never appears finished.
    run_in_slot(pool, index, || {
        if let Some((priority, job)) = pool.broadcast_queues[index].pop() {
            priority.in_scope(job);
        }
    });
}

/// Waits for slot `index`, and runs `f` in it. This thread must hold no running slot.
pub(crate) fn run_in_slot(pool: &Arc<Registry>, index: usize, f: impl FnOnce()) {
    let mut slot = None;
    let mut try_acquire = || {
        slot = pool.slots.try_acquire_exact(index);
        slot.is_some()
    };
    if !spin::spin_until(&mut try_acquire) {
        pool.slots.waiters.park_until(None, try_acquire);
    }
    // Workers may have left jobs queued while the slot was reserved.
    pool.notify_if_job_queued();
    Context::enter(pool, slot, ThreadRole::Dedicated, |cx| {
        cx.run_detached(|| current_task::set(None, f));
    });
}
