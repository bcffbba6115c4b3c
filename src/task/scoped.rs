//! Applying task options to a closure that borrows from a scope.

use super::error::Error;
use super::handle::Task;
use super::header::Target;
use super::options::TaskOptions;
use super::wait::scope_owner;
use crate::pool::{Scope, ScopedTask};

pub(super) fn spawn<'scope>(options: TaskOptions, scope: &Scope<'scope>, body: ScopedTask<'scope>) {
    let is_in_scope_pool = match &options.target {
        Target::Pool(queue) => queue.as_ref().is_none_or(|queue| queue.is_in(scope.pool())),
        Target::Scheduler(_) | Target::Inline(_) => false,
    };
    // A scope's own queues have a single pool and a single priority.
    if !is_in_scope_pool || options.hints.is_long_running || options.priority.is_some() {
        return spawn_as_task(options, scope, body);
    }
    let job = move |scope: &Scope<'scope>| match &options.token {
        Some(token) if token.is_cancelled() => {}
        Some(token) => token.in_scope(|| body(scope)),
        None => body(scope),
    };
    if options.hints.prefers_fairness {
        scope.push_fair(job);
    } else {
        scope.spawn(job);
    }
}

/// Wraps `body` in a `'static` task. A continuation passes the task's error to the scope.
fn spawn_as_task<'scope>(
    mut options: TaskOptions,
    scope: &Scope<'scope>,
    body: ScopedTask<'scope>,
) {
    let has_own_thread = options.hints.is_long_running && matches!(options.target, Target::Pool(_));
    options.hints.is_attached_to_parent = false;
    if let Target::Pool(queue @ None) = &mut options.target {
        *queue = Some(scope.pool().global_queue_id().clone());
    }
    let body_job = scope.create_heap_job(|scope, ()| body(scope));
    let report_job = scope.create_heap_job(|_, outcome: Result<(), Error>| match outcome {
        Err(error) if !error.is_cancelled() => error.resume_unwind(),
        _ => {}
    });
    let task = Task::spawn(options, || body_job.run(()))
        .continue_with(Target::Inline(None).into(), |outcome| report_job.run(outcome));
    if !has_own_thread {
        scope_owner::register_task(scope, task.to_task_ref());
    }
}
