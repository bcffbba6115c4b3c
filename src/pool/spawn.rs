//! Detached closures, and how they and tasks get into a queue.

use std::cell::Cell;

use super::global;
use super::primitives::job_class::CostHint;
use super::scheduler::context::{Context, ThreadRole};
use super::scheduler::find_job::{self, JobFilter};
use super::scheduler::job::Job;
use super::scheduler::registry::{QueueId, Registry};
use crate::sync::{Arc, set_scoped, thread_local};
use crate::trace::TraceContext;

/// Queues `func` on the current pool and returns at once.
///
/// From a thread that is working in the pool it goes to that thread's local queue, which runs the
/// newest task first. From any other thread it goes to the global queue, which runs the oldest.
///
/// At most [`current_num_threads`](crate::current_num_threads) of these tasks run at once. A pool that
/// may grow adds a thread for them only after a second in which none has finished, or for one that
/// calls [`blocking`](crate::blocking).
///
/// If the task panics, the message is printed as a thread's is, the payload goes to the pool's
/// [`panic_handler`](crate::ThreadPoolBuilder::panic_handler) if it has one, and the pool goes on.
///
/// # Examples
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// parlin::spawn(move || sender.send(6 * 7).unwrap());
/// assert_eq!(receiver.recv(), Ok(42));
/// ```
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    global::with_current_pool(|pool| spawn_in(pool, Route::Nearest, func));
}

/// Like [`spawn`], but the task goes to the global queue from any thread, so tasks start in the
/// order of spawning.
///
/// # Examples
///
/// ```
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// let (sender, receiver) = std::sync::mpsc::channel();
/// pool.install(move || {
///     for (i, sender) in vec![sender; 3].into_iter().enumerate() {
///         parlin::spawn_fifo(move || sender.send(i).unwrap());
///     }
/// });
/// assert!(receiver.iter().eq([0, 1, 2]));
/// ```
pub fn spawn_fifo<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    global::with_current_pool(|pool| spawn_in(pool, Route::Global, func));
}

pub(super) fn spawn_in(pool: &Arc<Registry>, route: Route, func: impl FnOnce() + Send + 'static) {
    // Not generic, so that it is compiled once.
    fn submit_boxed(pool: &Arc<Registry>, route: Route, func: Box<dyn FnOnce() + Send>) {
        submit(pool, route, |_| Job::Detached(func));
    }
    let trace_context = TraceContext::capture();
    submit_boxed(pool, route, Box::new(move || trace_context.resume(func)));
}

/// Which queue a job goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// This thread's local queue if it is working in the pool, and otherwise the global queue.
    Nearest,
    Global,
}

/// Queues the job that `create_job` returns for its queue, at the current priority, and makes sure
/// that it will run.
#[inline]
pub(crate) fn submit(pool: &Arc<Registry>, route: Route, create_job: impl FnOnce(&QueueId) -> Job) {
    Context::with_current_in(pool, |cx| {
        if !pool.has_workers() {
            return match cx.filter(|_| INLINE_DEPTH.with(Cell::get) >= MAX_INLINE_DEPTH) {
                Some(cx) => cx.push(create_job(cx.queue_id()), CostHint::Long),
                None => run_without_workers(pool, create_job(pool.global_queue_id())),
            };
        }
        match cx.filter(|_| route == Route::Nearest) {
            Some(cx) => cx.push(create_job(cx.queue_id()), CostHint::Long),
            None => pool.push_global(create_job(pool.global_queue_id())),
        }
        // The last worker may have exited meanwhile: see `scheduler::lifecycle`.
        if !pool.has_workers() {
            pool.drain_queues();
        }
    });
}

/// In a pool without workers, jobs that spawn jobs nest this deep. Deeper ones are queued until their
/// spawner returns or waits for them, so that a long chain does not overflow the stack.
const MAX_INLINE_DEPTH: usize = 16;

thread_local! {
    static INLINE_DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[cold]
fn run_without_workers(pool: &Arc<Registry>, job: Job) {
    let outer_depth = INLINE_DEPTH.with(Cell::get);
    let _restore = set_scoped(&INLINE_DEPTH, outer_depth + 1);
    let has_slot = Context::with_current(|cx| cx?.find_slot_index(pool)).is_some();
    let slot = if has_slot { None } else { pool.slots.try_acquire(None) };
    Context::enter(pool, slot, ThreadRole::Dedicated, |cx| {
        job.run(cx);
        while let Some(found) = find_job::find_job(cx, JobFilter::Local, None) {
            found.run(cx);
        }
    });
}
