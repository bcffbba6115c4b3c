//! Scheduling a task, running or failing it, and notifying the tasks that depend on it.
//!
//! Stack depth does not grow with the length of a chain of continuations or of attached children.

use std::cell::{Cell, RefCell};
use std::task::Waker;

use super::current;
use super::error::{Cause, Error};
use super::header::{Header, Target, TaskRef};
use super::options::TaskOptions;
use crate::pool::{self, Context, EventCount, Job, Priority, QueueId, Registry, Route};
use crate::sync::{Arc, set_scoped, thread, thread_local};
use crate::unwind;

/// The event for a dependency that moves to where its waiter may not be subscribed.
///
/// A blocked waiter subscribes to the pools that own the dependencies that it can see. This event
/// covers the rest: a continuation that reaches a scheduler or first gets a pool, and a child that
/// runs outside its parent's pool. It is process-wide, since a task cannot find the waiters of its
/// transitive dependents in constant time.
pub(super) fn dependency_event() -> &'static Arc<EventCount> {
    cfg_select! {
        all(test, parlin_loom) => {
            // Leaked, because loom frees its statics while a detached thread may still run.
            loom::lazy_static!(static ref EVENT: &'static Arc<EventCount> = Box::leak(Box::default()););
            *EVENT
        }
        _ => {
            use crate::platform::fork::ProcessLocal;
            static EVENT: ProcessLocal<Arc<EventCount>> = ProcessLocal::new();
            EVENT.get()
        }
    }
}

/// Resolves the `options` that depend on the creating thread. Returns the parent to attach to.
pub(super) fn resolve_options(
    options: &mut TaskOptions,
    antecedents: &[TaskRef],
) -> Option<TaskRef> {
    options.hints.priority = options.priority.unwrap_or_else(Priority::current);
    if let Target::Pool(queue @ None) | Target::Inline(queue @ None) = &mut options.target {
        // A continuation stays in its antecedent's pool, whichever thread schedules it.
        *queue = antecedents.iter().find_map(|task| task.header().owner_queue());
        if queue.is_none() && options.hints.is_long_running {
            *queue = Context::with_current(|cx| Some(cx?.queue_id().clone()));
        }
    }
    let parent = if options.hints.is_attached_to_parent { current::get_task() } else { None };
    options.hints.is_attached_to_parent = parent.is_some();
    parent
}

/// Starts a new task, as a child of `parent` if there is one.
pub(super) fn start_task(
    task: TaskRef,
    target: Target,
    parent: Option<TaskRef>,
    antecedents: Vec<TaskRef>,
) {
    let Some(parent) = parent else { return schedule_after(task, &target, antecedents) };
    let has_antecedents = !antecedents.is_empty();
    Header::attach_child(&parent, &task);
    schedule_after(Arc::clone(&task), &target, antecedents);
    // No fence is needed. A waiter subscribes before it locks the two headers, so either it saw
    // these changes, or those locks order its subscription before this load.
    if dependency_event().has_waiters() && (has_antecedents || !is_same_pool(&task, &parent)) {
        dependency_event().notify_all();
    }
}

fn is_same_pool(first: &TaskRef, second: &TaskRef) -> bool {
    let pool = first.header().owner_queue().and_then(|queue| queue.pool());
    pool.zip(second.header().owner_queue()).is_some_and(|(pool, queue)| queue.is_in(&pool))
}

fn schedule_after(task: TaskRef, target: &Target, antecedents: Vec<TaskRef>) {
    if antecedents.is_empty() {
        return schedule_task(task, target);
    }
    let waker = task.into_waker();
    for antecedent in antecedents {
        if !antecedent.header().register_waker(&waker) {
            waker.wake_by_ref();
        }
    }
}

/// Records that one of the antecedents of `task` has finished, and schedules it if it is ready.
pub(super) fn complete_antecedent(task: TaskRef) {
    let Some(target) = task.header().complete_antecedent() else { return };
    schedule_task(task, &target);
    if let Target::Scheduler(_) | Target::Pool(None) = target {
        dependency_event().notify_all();
    }
}

fn schedule_task(task: TaskRef, target: &Target) {
    if fail_if_cancelled(&task) {
        return;
    }
    match target {
        Target::Inline(_) => run_task(&task),
        Target::Scheduler(scheduler) => scheduler.submit(&task),
        Target::Pool(_) if task.header().hints.is_long_running => run_on_dedicated_thread(&task),
        Target::Pool(queue) => match queue.as_ref().and_then(find_other_pool) {
            Some(pool) => push_task(task, &pool),
            None => pool::with_current_pool(|pool| push_task(task, pool)),
        },
    }
}

/// The pool of `queue`, unless it has been dropped or is this thread's current pool.
fn find_other_pool(queue: &QueueId) -> Option<Arc<Registry>> {
    let is_current = Context::with_current(|cx| cx.is_some_and(|cx| queue.is_in(cx.pool())));
    if is_current { None } else { queue.pool() }
}

fn push_task(task: TaskRef, pool: &Arc<Registry>) {
    let hints = task.header().hints;
    let route = if hints.prefers_fairness { Route::Global } else { Route::Nearest };
    hints.priority.in_scope(|| {
        pool::submit(pool, route, |queue| {
            task.header().transition_to_queued(Some(queue));
            Job::Task(task)
        });
    });
}

fn run_on_dedicated_thread(task: &TaskRef) {
    let thread_task = Arc::clone(task);
    let thread_main = move || run_task(&thread_task);
    let outcome = match task.header().find_pool() {
        Some(pool) => pool.spawn_dedicated_thread(thread_main),
        None => thread::Builder::new().spawn(thread_main).map(drop),
    };
    if let Err(error) = outcome {
        fail_task(task, Error::new(Cause::ThreadSpawn(error)));
    }
}

/// Runs `task` on this thread, unless another thread has claimed it. It does not unwind.
pub(super) fn run_task(task: &TaskRef) {
    if fail_if_cancelled(task) || !task.header().try_claim() {
        return;
    }
    let run_body = || current::with_task(task, || task.run_body());
    let outcome = unwind::catch(|| task.header().hints.priority.in_scope(run_body));
    complete_body(task, outcome.unwrap_or_else(|payload| Err(Error::from_panic(payload))));
}

/// Ends `task` with `error` instead of running it. Returns false if it was already claimed.
pub(super) fn fail_task(task: &TaskRef, error: Error) -> bool {
    if !task.header().try_claim() {
        return false;
    }
    unwind::discard(unwind::catch(|| task.drop_body()));
    complete_body(task, Err(error));
    true
}

#[inline]
pub(super) fn fail_if_cancelled(task: &TaskRef) -> bool {
    task.header().pending_token().is_some_and(|token| token.is_cancelled())
        && fail_task(task, Error::new(Cause::Cancelled))
}

/// Finishes `task` if it has no unfinished children, and then each ancestor that waited only for it.
fn complete_body(task: &TaskRef, outcome: Result<(), Error>) {
    let mut next = task.header().complete_body(outcome);
    while let Some(completion) = next {
        if let Some(waker) = completion.waker {
            wake_with_bounded_depth(waker);
        }
        let Some((parent, error)) = completion.parent else { return };
        next = parent.header().complete_child(error);
        // This may be the last reference, whose destructor drops the parent's result.
        unwind::discard(parent);
    }
}

/// A continuation that runs or fails while it is scheduled wakes the next one recursively. Wakes
/// below this depth are deferred. A larger value defers fewer, and uses more stack.
const MAX_WAKE_DEPTH: usize = 8;

thread_local! {
    static WAKE_DEPTH: Cell<usize> = const { Cell::new(0) };
    static DEFERRED_WAKERS: RefCell<Vec<Waker>> = const { RefCell::new(Vec::new()) };
}

fn wake_with_bounded_depth(waker: Waker) {
    let depth = WAKE_DEPTH.with(Cell::get);
    let _restore = set_scoped(&WAKE_DEPTH, depth + 1);
    let mut next = Some(waker);
    if depth >= MAX_WAKE_DEPTH {
        // If the thread-local has been destroyed, the waker stays in `next`.
        let _ = DEFERRED_WAKERS.try_with(|wakers| wakers.borrow_mut().extend(next.take()));
    }
    while let Some(waker) = next {
        unwind::discard(unwind::catch(|| waker.wake()));
        next = pop_deferred_waker();
    }
}

fn pop_deferred_waker() -> Option<Waker> {
    DEFERRED_WAKERS.try_with(|wakers| wakers.borrow_mut().pop()).ok()?
}

/// Wakes this thread's deferred wakers. Call it before waiting, since the wait may depend on them.
pub(super) fn wake_deferred() {
    if let Some(waker) = pop_deferred_waker() {
        let _restore = set_scoped(&WAKE_DEPTH, 0);
        wake_with_bounded_depth(waker);
    }
}
