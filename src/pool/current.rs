//! Queries and settings of the pool that the calling thread is working in.

use super::global;
use super::primitives::job_class::QueueEntry;
use super::primitives::priority::Priority;
use super::scheduler::context::Context;
use super::scheduler::find_job::{self, JobFilter, Permit};
use super::scheduler::{broadcast_queue, event};
use crate::unwind;

/// Returns the number of slots in the current pool: how many threads run its jobs at once.
///
/// # Examples
///
/// ```
/// assert!(parlin::current_num_threads() >= 1);
/// ```
pub fn current_num_threads() -> usize {
    global::with_current_pool(|pool| pool.num_threads())
}

/// Returns the index of this thread's slot in the current pool, or `None` outside any parallel call.
///
/// The index is below [`current_num_threads`], and no other running thread of the pool has it, so it
/// can select an element of a scratch array. A thread may get another slot for its next job.
///
/// A caller of the default pool that found no free slot works without one, as does an injected
/// thread. Such a thread waits here for a slot. If all slot holders stay blocked for a second, for
/// example on a lock that this thread holds, it gets `None` for the rest of its job.
///
/// # Examples
///
/// ```
/// assert_eq!(parlin::current_thread_index(), None);
/// parlin::parallel_for(0..100, |_| {
///     assert!(parlin::current_thread_index().unwrap() < parlin::current_num_threads());
/// });
/// ```
pub fn current_thread_index() -> Option<usize> {
    Context::with_current(|cx| cx?.acquire_slot_index())
}

/// Runs `f` on this thread, and gives `priority` to the parallel calls and the tasks that it starts.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
/// use parlin::task::Priority;
///
/// let rows = [1, 2, 3];
/// assert_eq!(parlin::with_priority(Priority::High, || rows.par_iter().sum::<u64>()), 6);
/// ```
pub fn with_priority<R>(priority: Priority, f: impl FnOnce() -> R) -> R {
    let enters_background = priority == Priority::Background && Priority::current() != priority;
    Context::with_current(|cx| {
        // The slot that this thread already holds counts towards the limit on `Background` work.
        let slot_holder = cx.filter(|cx| enters_background && cx.own_slot().is_some());
        let _permit = slot_holder.map(|cx| Permit::force_background(cx.pool()));
        priority.in_scope(f)
    })
}

/// Limits the global pool to running `limit` jobs at once, as
/// [`ThreadPool::set_concurrency_limit`](crate::ThreadPool::set_concurrency_limit) does.
///
/// # Panics
///
/// Unless `limit` is between 1 and the number of threads of the global pool.
///
/// # Examples
///
/// ```
/// let num_threads = parlin::current_num_threads();
/// parlin::set_concurrency_limit(1);
/// assert_eq!(parlin::current_num_threads(), num_threads);
/// parlin::set_concurrency_limit(num_threads);
/// ```
#[track_caller]
pub fn set_concurrency_limit(limit: usize) {
    global::get_or_start().set_concurrency_limit(limit);
}

/// The result of [`yield_now`] or [`yield_local`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// A job was run.
    Executed,
    /// No job was queued.
    Idle,
}

/// Runs one job of the current pool, found in the usual search order. Returns `None` outside a pool.
///
/// Unlike the library's waits it runs any job, so hold no lock that another job may need.
///
/// # Examples
///
/// ```
/// assert_eq!(parlin::yield_now(), None);
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// pool.install(|| {
///     parlin::spawn_fifo(|| ());
///     assert_eq!(parlin::yield_now(), Some(parlin::Yield::Executed));
/// });
/// ```
pub fn yield_now() -> Option<Yield> {
    Context::with_current(|cx| Some(run_one_job(cx?, JobFilter::Any)))
}

/// Like [`yield_now`], but searches only this thread's local queue.
///
/// # Examples
///
/// ```
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// pool.install(|| {
///     parlin::spawn(|| ());
///     assert_eq!(parlin::yield_local(), Some(parlin::Yield::Executed));
///     assert_eq!(parlin::yield_local(), Some(parlin::Yield::Idle));
/// });
/// ```
pub fn yield_local() -> Option<Yield> {
    Context::with_current(|cx| Some(run_one_job(cx?, JobFilter::Local)))
}

/// Returns whether this thread's local queue holds a job, or `None` outside a pool.
///
/// # Examples
///
/// ```
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// pool.install(|| {
///     assert_eq!(parlin::current_thread_has_pending_tasks(), Some(false));
///     parlin::spawn(|| ());
///     assert_eq!(parlin::current_thread_has_pending_tasks(), Some(true));
/// });
/// ```
pub fn current_thread_has_pending_tasks() -> Option<bool> {
    Context::with_current(|cx| cx.map(Context::has_pending_job))
}

pub(super) fn run_one_job(cx: &Context<'_>, filter: JobFilter) -> Yield {
    if broadcast_queue::has_own_job() {
        event::with_slots_suspended(broadcast_queue::run_own_job);
        return Yield::Executed;
    }
    while let Some(found) = find_job::find_job(cx, filter, None) {
        if !found.job.is_stale() {
            found.run(cx);
            return Yield::Executed;
        }
        unwind::discard(found);
    }
    Yield::Idle
}
