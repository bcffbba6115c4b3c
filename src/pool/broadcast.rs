//! Running a closure once on each of a pool's workers.

use super::fork_join::broadcast_context::BroadcastContext;
use super::fork_join::scope::{self, QueueOrder};
use super::global;
use super::scheduler::broadcast_queue;
use super::scheduler::registry::Registry;
use crate::sync::{Arc, Mutex};
use crate::trace::TraceContext;

/// Runs `op` once on each worker of the current pool, and returns the results in the workers' order.
///
/// A worker runs it between two jobs, or while it waits in one. If a worker could not be started,
/// the caller runs its call.
///
/// `op` may set up thread-local state. So from its first broadcast on, a pool runs work only on its
/// workers: external threads wait instead of taking part, and the pool injects no threads.
///
/// # Panics
///
/// Every worker runs `op` even if it panics on one. The first panic is then raised again.
///
/// # Examples
///
/// ```
/// let indices = parlin::broadcast(|worker| worker.index());
/// assert!(indices.into_iter().eq(0..parlin::current_num_threads()));
/// ```
pub fn broadcast<OP, R>(op: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    global::with_current_pool(|pool| broadcast_in(pool, op))
}

pub(super) fn broadcast_in<R: Send>(
    pool: &Arc<Registry>,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = (0..pool.num_threads()).map(|_| Mutex::new(None)).collect();
    scope::run_scope(pool, QueueOrder::Lifo, |scope| {
        scope.spawn_broadcast(|_, worker| {
            let index = worker.index();
            let result = op(worker);
            *results[index].lock() = Some(result);
        });
    });
    results.into_iter().filter_map(Mutex::into_inner).collect()
}

/// Like [`broadcast`], but returns at once. A panic is treated as in [`spawn`](crate::spawn).
///
/// # Examples
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// parlin::spawn_broadcast(move |worker| sender.send(worker.index()).unwrap());
/// assert_eq!(receiver.iter().count(), parlin::current_num_threads());
/// ```
pub fn spawn_broadcast<OP>(op: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    global::with_current_pool(|pool| spawn_broadcast_in(pool, Arc::new(op)));
}

pub(super) fn spawn_broadcast_in(
    pool: &Arc<Registry>,
    op: Arc<dyn Fn(BroadcastContext<'_>) + Send + Sync>,
) {
    let num_threads = pool.num_threads();
    broadcast_queue::inject_broadcast(pool, &mut |index| {
        let op = Arc::clone(&op);
        let trace_context = TraceContext::capture();
        Box::new(move || trace_context.resume(|| op(BroadcastContext::new(index, num_threads))))
    });
}
