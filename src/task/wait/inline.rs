//! Running the dependencies of a task on the thread that waits for it.

use super::dependencies::{Dependency, run_dependencies};
use crate::pool::Context;
use crate::task::header::{TaskLocation, TaskRef};
use crate::task::lifecycle;

/// Runs the dependencies of `task` that are in this thread's local queue, or queued on a scheduler
/// that this thread is on. Returns whether it ran or failed any.
pub(super) fn run_for_wait(task: &TaskRef) -> bool {
    run_dependencies(task, |dependency| match dependency.location {
        // Even if it is not required, since no other thread may be able to run it.
        TaskLocation::InScheduler(scheduler) if scheduler.can_inline() => {
            lifecycle::run_task(dependency.task);
            true
        }
        _ => Context::with_current(|cx| cx.is_some_and(|cx| try_run_local(dependency, cx))),
    })
}

/// Runs the dependencies of `task` that a pool thread must run itself when it polls `task`.
///
/// The executor parks that thread without suspending its slot, so the pool never appears stalled,
/// and no spare thread starts. Besides its local queue, the thread therefore serves the pool's other
/// queues if no other thread is available.
pub(in crate::task) fn run_for_poll(task: &TaskRef) {
    Context::with_current(|cx| {
        let Some(cx) = cx else { return };
        lifecycle::wake_deferred();
        run_dependencies(task, |dependency| {
            try_run_local(dependency, cx)
                || (cx.pool().is_saturated() && try_run_in_pool(dependency, cx))
        });
    });
}

fn try_run_local(dependency: Dependency<'_>, cx: &Context<'_>) -> bool {
    let is_local = dependency.is_required
        && matches!(dependency.location, TaskLocation::InPool(queue) if queue == cx.queue_id());
    if is_local {
        cx.run_inline(|| lifecycle::run_task(dependency.task));
    }
    is_local
}

/// Runs `dependency` if it is in any queue of the pool of `cx`, and returns whether it was.
pub(super) fn try_run_in_pool(dependency: Dependency<'_>, cx: &Context<'_>) -> bool {
    let is_in_pool =
        matches!(dependency.location, TaskLocation::InPool(queue) if queue.is_in(cx.pool()));
    if is_in_pool {
        cx.run_detached(|| lifecycle::run_task(dependency.task));
        cx.drop_stale_jobs();
    }
    is_in_pool
}
