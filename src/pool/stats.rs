//! A pool's counters.

use super::global;
use super::primitives::priority::Priority;
use super::scheduler::registry::Registry;
use super::scheduler::thread_data::ThreadData;
use crate::sync::Ordering;

/// What a pool has done since it started. The counts are read one by one while it runs.
///
/// A *job* is a task, or a request for help with a `join`, a scope or a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The current number of workers and injected threads.
    pub threads: usize,
    /// Workers that are not running, for example because the system refused to start them.
    pub missing_threads: usize,
    /// Jobs put in a local queue.
    pub local_pushes: usize,
    /// Jobs put in the global queue. A call that enters the pool, such as `install`, is not a job.
    pub global_pushes: usize,
    /// Jobs taken from another thread's local queue.
    pub steals: usize,
    /// Tasks that their waiter took from its own local queue and ran.
    pub inlined: usize,
    /// Threads injected because queued jobs starved.
    pub injections: usize,
    /// Injected threads that have exited.
    pub retirements: usize,
    /// Times that a spare thread ran a dependency while the pool was stalled.
    pub spares: usize,
}

/// Returns the counters of the pool that this thread is working in, or else of the global one.
///
/// # Examples
///
/// ```
/// let stats = parlin::current_pool_stats();
/// assert_eq!(stats.threads + stats.missing_threads, parlin::current_num_threads());
/// ```
pub fn current_pool_stats() -> PoolStats {
    global::with_current_pool(|pool| PoolStats::read(pool))
}

impl PoolStats {
    pub(super) fn read(pool: &Registry) -> Self {
        let sum_local = |count: fn(&ThreadData) -> usize| {
            pool.iter_thread_data().map(count).fold(0, usize::wrapping_add)
        };
        let global_pushes = Priority::DESCENDING.map(|p| pool.global_queue(p).count_pushes());
        let global_pushes = global_pushes.into_iter().fold(0, usize::wrapping_add);
        let call_count = pool.injected_call_count.load(Ordering::Relaxed);
        let (injections, retirements) = pool.threads.count_injections_and_retirements();
        let worker_count = pool.worker_count();
        Self {
            threads: worker_count + (injections - retirements),
            missing_threads: pool.num_threads() - worker_count,
            local_pushes: sum_local(|data| data.activity.push_count.get()),
            global_pushes: global_pushes.saturating_sub(call_count),
            steals: sum_local(|data| data.queue.count_steals()),
            inlined: sum_local(|data| data.activity.inline_count.get()),
            injections,
            retirements,
            spares: pool.spare_count.load(Ordering::Relaxed),
        }
    }
}
