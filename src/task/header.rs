//! The type-independent state of a task, and its transitions.
//!
//! ```text
//! WAITING ──▶ READY ──▶ QUEUED ──▶ RUNNING ──▶ JOINING ──▶ SUCCEEDED or FAILED
//!    └──────────┴──────────┴─ claim ─▶┘
//! ```
//!
//! The thread that *claims* a task must end it, by running its body or by failing it. A worker, a
//! waiter and a spare thread may race to claim it. One wins, and the task's queue entry is then
//! stale. Each transition returns what the caller must do next, and none runs user code under the
//! lock.

use std::mem;
use std::task::Waker;

use super::cancellation::token::CancellationToken;
use super::error::Error;
use crate::pool::{self, Priority, QueueId, QueuedTask, Registry};
use crate::sync::{Arc, AtomicU8, Mutex, Ordering, Weak};

/// Antecedents have yet to finish.
const WAITING: u8 = 0;
const READY: u8 = 1;
/// In a pool's queue, or submitted to a scheduler.
const QUEUED: u8 = 2;
const RUNNING: u8 = 3;
/// The body has returned, and attached children have yet to finish.
const JOINING: u8 = 4;
const SUCCEEDED: u8 = 5;
const FAILED: u8 = 6;

pub(super) type TaskRef = Arc<dyn ErasedTask>;

/// A task without the types of its closure and its result.
pub(super) trait ErasedTask: QueuedTask {
    fn header(&self) -> &Header;
    /// Calls the closure and stores its result. The caller must have claimed the task.
    fn run_body(&self) -> Result<(), Error>;
    /// Drops the closure. The caller must have claimed the task.
    fn drop_body(&self);
    /// The tasks whose outcomes the closure will receive.
    fn list_antecedents(&self) -> Vec<TaskRef>;
    /// A waker that tells this task that one of its antecedents has finished.
    fn into_waker(self: Arc<Self>) -> Waker;
}

/// What the library needs from a [`Scheduler`](crate::scheduler::Scheduler).
pub(super) trait ErasedScheduler: Send + Sync {
    /// Passes `task` to the scheduler. It does not unwind.
    fn submit(&self, task: &TaskRef);
    fn max_concurrency(&self) -> usize;
    /// Whether this thread is running one of the scheduler's tasks, or owns that `Context`.
    fn is_current(&self) -> bool;
    /// Whether this thread may run a queued task of the scheduler for which it waits.
    fn can_inline(&self) -> bool;
    /// The pool tasks through which the scheduler runs its own.
    fn list_dispatchers(&self) -> Vec<TaskRef>;
}

/// The options of a task. A scheduler may ignore them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hints {
    /// See [`prefer_fairness`](crate::task::Builder::prefer_fairness).
    pub prefers_fairness: bool,
    /// See [`long_running`](crate::task::Builder::long_running).
    pub is_long_running: bool,
    /// See [`attached_to_parent`](crate::task::Builder::attached_to_parent).
    pub is_attached_to_parent: bool,
    /// See [`priority`](crate::task::Builder::priority).
    pub priority: Priority,
}

/// Where a task runs.
#[derive(Clone)]
pub(super) enum Target {
    /// In the pool of this queue, or with `None` in that of the thread that schedules the task.
    Pool(Option<QueueId>),
    Scheduler(Arc<dyn ErasedScheduler>),
    /// Synchronously, on the thread that schedules it. Its continuation inherits the pool.
    Inline(Option<QueueId>),
}

impl Default for Target {
    fn default() -> Self {
        Self::Pool(None)
    }
}

/// How many of its antecedents a task waits for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum WaitMode {
    #[default]
    All,
    Any,
}

/// Kept small, since page faults dominate the time to spawn many tasks.
pub(super) struct Header {
    pub(super) hints: Hints,
    pub(super) wait_mode: WaitMode,
    runs_inline: bool,
    /// It only increases, and beyond `RUNNING` only under the lock. The `Release` in `try_finish`
    /// pairs with the `Acquire` in `has_finished`. For the other transitions, locks order the data.
    phase: AtomicU8,
    token: Option<CancellationToken>,
    state: Mutex<TaskState>,
}

#[derive(Default)]
struct TaskState {
    /// The queue that holds the task. Before it is queued, any queue of the pool that owns it.
    queue: Option<QueueId>,
    /// Wakes the task's waiter, the executor that polls it, or its continuation.
    waker: Option<Waker>,
    parent: Option<TaskRef>,
    cold: Option<Box<ColdState>>,
}

/// The fields that most tasks never use.
#[derive(Default)]
struct ColdState {
    scheduler: Option<Arc<dyn ErasedScheduler>>,
    /// The number of unfinished antecedents, minus the one that makes the task ready.
    extra_antecedent_count: usize,
    unfinished_child_count: usize,
    /// Weak, since each child has a strong reference to its parent.
    children: Vec<Weak<dyn ErasedTask>>,
    error: Option<Error>,
}

impl TaskState {
    fn cold_mut(&mut self) -> &mut ColdState {
        self.cold.get_or_insert_default()
    }

    fn scheduler(&self) -> Option<Arc<dyn ErasedScheduler>> {
        self.cold.as_ref()?.scheduler.clone()
    }

    fn take_error(&mut self) -> Option<Error> {
        self.cold.as_mut()?.error.take()
    }
}

/// What a task is waiting for, as a waiter sees it.
pub(super) enum TaskLocation {
    AfterAntecedents,
    InPool(QueueId),
    InScheduler(Arc<dyn ErasedScheduler>),
    AfterChildren(Vec<TaskRef>),
    /// A thread is scheduling or running it, or it has finished.
    Running,
}

/// Whom the caller must notify that a task has finished.
#[must_use]
pub(super) struct Completion {
    pub(super) waker: Option<Waker>,
    /// With the error that the parent must record.
    pub(super) parent: Option<(TaskRef, Option<Error>)>,
}

impl Header {
    pub(super) fn new(
        hints: Hints,
        token: Option<CancellationToken>,
        target: &Target,
        wait_mode: WaitMode,
        antecedent_count: usize,
    ) -> Self {
        let mut state = TaskState::default();
        match target {
            Target::Pool(queue) | Target::Inline(queue) => state.queue.clone_from(queue),
            Target::Scheduler(scheduler) => {
                state.cold_mut().scheduler = Some(Arc::clone(scheduler))
            }
        }
        if wait_mode == WaitMode::All && antecedent_count > 1 {
            state.cold_mut().extra_antecedent_count = antecedent_count - 1;
        }
        Self {
            hints,
            wait_mode,
            runs_inline: matches!(target, Target::Inline(_)),
            phase: AtomicU8::new(if antecedent_count == 0 { READY } else { WAITING }),
            token,
            state: Mutex::new(state),
        }
    }

    /// Advances to `phase` and returns true, unless the task has already reached it.
    fn try_advance(&self, phase: u8) -> bool {
        self.phase.fetch_max(phase, Ordering::Relaxed) < phase
    }

    #[inline]
    pub(super) fn has_finished(&self) -> bool {
        self.phase.load(Ordering::Acquire) >= SUCCEEDED
    }

    pub(super) fn is_claimed(&self) -> bool {
        self.phase.load(Ordering::Relaxed) >= RUNNING
    }

    pub(super) fn token(&self) -> Option<&CancellationToken> {
        self.token.as_ref()
    }

    /// The task's token, as long as cancelling it would prevent the task from starting.
    #[inline]
    pub(super) fn pending_token(&self) -> Option<&CancellationToken> {
        self.token.as_ref().filter(|_| !self.is_claimed())
    }

    /// A queue of the pool that owns the task, if that is known.
    pub(super) fn owner_queue(&self) -> Option<QueueId> {
        self.state.lock().queue.clone()
    }

    /// The pool whose settings apply to the task: its owner, or else the global pool if started.
    pub(super) fn find_pool(&self) -> Option<Arc<Registry>> {
        self.owner_queue().and_then(|queue| queue.pool()).or_else(pool::global_if_started)
    }

    pub(super) fn locate(&self) -> TaskLocation {
        let state = self.state.lock();
        match (self.phase.load(Ordering::Relaxed), &state.queue, &state.cold) {
            (WAITING, ..) => TaskLocation::AfterAntecedents,
            (QUEUED, Some(queue), _) => TaskLocation::InPool(queue.clone()),
            (QUEUED, None, _) => {
                state.scheduler().map_or(TaskLocation::Running, TaskLocation::InScheduler)
            }
            (RUNNING | JOINING, _, Some(cold)) => TaskLocation::AfterChildren(
                cold.children.iter().filter_map(Weak::upgrade).collect(),
            ),
            _ => TaskLocation::Running,
        }
    }

    /// Keeps `parent`, which is running, from finishing before `child`, which is not scheduled yet.
    pub(super) fn attach_child(parent: &TaskRef, child: &TaskRef) {
        debug_assert!(parent.header().is_claimed() && !parent.header().has_finished());
        child.header().state.lock().parent = Some(Arc::clone(parent));
        let mut state = parent.header().state.lock();
        let ColdState { unfinished_child_count, children, .. } = state.cold_mut();
        *unfinished_child_count += 1;
        // Removing freed children only when the vector is full takes amortized constant time.
        if children.len() == children.capacity() {
            children.retain(|child| child.strong_count() > 0);
            children.reserve(children.len());
        }
        children.push(Arc::downgrade(child));
    }

    /// Records that an antecedent has finished. If the task is ready, returns where to schedule it.
    pub(super) fn complete_antecedent(&self) -> Option<Target> {
        let mut state = self.state.lock();
        if let Some(cold) = &mut state.cold
            && cold.extra_antecedent_count > 0
        {
            cold.extra_antecedent_count -= 1;
            return None;
        }
        if !self.try_advance(READY) {
            return None;
        }
        Some(match state.scheduler() {
            Some(scheduler) => Target::Scheduler(scheduler),
            None if self.runs_inline => Target::Inline(None),
            None => Target::Pool(state.queue.clone()),
        })
    }

    /// Call before pushing the task to `queue`, or with `None` before passing it to its scheduler.
    pub(super) fn transition_to_queued(&self, queue: Option<&QueueId>) {
        let mut state = self.state.lock();
        state.queue = queue.cloned();
        self.try_advance(QUEUED);
    }

    /// Returns whether the caller is the first to claim the task, and so must end it.
    pub(super) fn try_claim(&self) -> bool {
        self.try_advance(RUNNING)
    }

    /// Records the `outcome` of the body. The task finishes unless it has unfinished children.
    pub(super) fn complete_body(&self, outcome: Result<(), Error>) -> Option<Completion> {
        let mut state = self.state.lock();
        debug_assert_eq!(self.phase.load(Ordering::Relaxed), RUNNING);
        self.phase.store(JOINING, Ordering::Relaxed);
        if let Err(error) = outcome {
            Error::record_own(&mut state.cold_mut().error, error);
        }
        self.try_finish(&mut state)
    }

    /// Records that an attached child has finished, with `error` if it failed.
    pub(super) fn complete_child(&self, error: Option<Error>) -> Option<Completion> {
        let mut state = self.state.lock();
        let cold = state.cold_mut();
        cold.unfinished_child_count -= 1;
        if let Some(error) = error {
            Error::record_child(&mut cold.error, error);
        }
        if self.phase.load(Ordering::Relaxed) != JOINING {
            return None;
        }
        self.try_finish(&mut state)
    }

    fn try_finish(&self, state: &mut TaskState) -> Option<Completion> {
        let error = match &mut state.cold {
            Some(cold) if cold.unfinished_child_count > 0 => return None,
            Some(cold) => {
                cold.children = Vec::new();
                cold.error.as_ref()
            }
            None => None,
        };
        self.phase.store(if error.is_some() { FAILED } else { SUCCEEDED }, Ordering::Release);
        let parent = state.parent.take().map(|parent| (parent, error.cloned()));
        Some(Completion { waker: state.waker.take(), parent })
    }

    /// Replaces the waker that is woken when the task finishes. Returns false if it has finished.
    pub(super) fn register_waker(&self, waker: &Waker) -> bool {
        // Declared first, so that the replaced waker is dropped after the lock is released.
        let mut waker = Some(waker.clone());
        let mut state = self.state.lock();
        if self.has_finished() {
            return false;
        }
        mem::swap(&mut state.waker, &mut waker);
        true
    }

    #[inline]
    pub(super) fn take_error(&self) -> Option<Error> {
        debug_assert!(self.has_finished());
        if self.phase.load(Ordering::Relaxed) != FAILED {
            return None;
        }
        self.state.lock().take_error()
    }
}

impl Drop for Header {
    /// Passes each panic that neither a waiter nor a parent has received to the pool's handler.
    fn drop(&mut self) {
        if let Some(error) = self.state.get_mut().take_error()
            && !self.hints.is_attached_to_parent
            && let Some(pool) = self.find_pool()
        {
            for payload in error.into_payloads() {
                pool.report_panic(payload);
            }
        }
    }
}
