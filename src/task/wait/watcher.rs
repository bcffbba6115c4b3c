//! Detects, without polling, when a blocked waiter has something to do for its task.
//!
//! A scan visits the task's dependencies and subscribes to each event that could make one of them
//! actionable: the stall event of its pool, and the cancellation of its token. `dependency_event`
//! covers those that move elsewhere later. Every notification causes another scan.
//!
//! No wake-up is lost, since a scan that adds a subscription is repeated. The last scan therefore
//! reads all state after it has subscribed to the events for that state.

use std::task::{Wake, Waker};
use std::time::Instant;

use super::dependencies::{Dependency, visit_dependencies};
use crate::pool::Registry;
use crate::sync::{Arc, AtomicBool, Ordering};
use crate::task::header::{TaskLocation, TaskRef};
use crate::task::lifecycle;
use crate::task::subscription::{EventSource, Subscriptions};

/// What a scan has found.
#[derive(Default)]
pub(super) struct ScanResult {
    /// Whether a dependency that has not started has a cancelled token.
    pub(super) has_cancelled_task: bool,
    /// Whether a dependency is queued on a scheduler from which this thread may inline it.
    has_inlinable_task: bool,
    /// A stalled pool in which a dependency is queued.
    pub(super) stalled_pool: Option<Arc<Registry>>,
    /// The earliest deadline among the tokens of the dependencies that have not started.
    pub(super) next_deadline: Option<Instant>,
}

impl ScanResult {
    /// Whether the waiter or its spare thread could run a dependency.
    pub(super) fn has_runnable_task(&self) -> bool {
        self.has_inlinable_task || self.stalled_pool.is_some()
    }
}

/// A waker that records that it was woken, and then wakes the waiter.
struct ChangeFlag {
    /// The `Release` in `wake_by_ref` pairs with the `Acquire` in `take_change`, so the scan that
    /// follows sees the change.
    is_set: AtomicBool,
    waiter: Waker,
}

impl Wake for ChangeFlag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.is_set.swap(true, Ordering::Release);
        self.waiter.wake_by_ref();
    }
}

pub(super) struct DependencyWatcher {
    change_flag: Arc<ChangeFlag>,
    subscriptions: Subscriptions,
}

impl DependencyWatcher {
    /// A watcher that wakes `waiter` whenever another scan is due. The first is always due.
    pub(super) fn new(waiter: Waker) -> Self {
        let change_flag = Arc::new(ChangeFlag { is_set: AtomicBool::new(false), waiter });
        let subscriptions = Subscriptions::new(Waker::from(Arc::clone(&change_flag)));
        Self { change_flag, subscriptions }
    }

    /// Makes each notification of `source` count as a change.
    pub(super) fn subscribe(&mut self, source: &Arc<impl EventSource>) {
        self.subscriptions.insert(source);
    }

    /// The waker that makes a scan due.
    pub(super) fn waker(&self) -> &Waker {
        self.subscriptions.waker()
    }

    /// Returns whether a scan is due, and resets that.
    pub(super) fn take_change(&self) -> bool {
        self.change_flag.is_set.swap(false, Ordering::Acquire)
    }

    /// Scans only the token of `task`.
    pub(super) fn scan_token(&mut self, task: &TaskRef) -> ScanResult {
        let mut result = ScanResult::default();
        self.check_token(task, &mut result);
        result
    }

    /// Scans `task` and its dependencies. It runs none of them, so it may be called from the
    /// predicate of a wait, where this thread's suspended slots count towards a stall.
    pub(super) fn scan_dependencies(&mut self, task: &TaskRef) -> ScanResult {
        self.subscribe(lifecycle::dependency_event());
        loop {
            let subscription_count = self.subscriptions.len();
            let mut result = ScanResult::default();
            visit_dependencies(task, &mut |dependency| {
                self.check_token(dependency.task, &mut result);
                self.check_location(dependency, &mut result);
                false
            });
            if self.subscriptions.len() == subscription_count {
                return result;
            }
        }
    }

    fn check_token(&mut self, task: &TaskRef, result: &mut ScanResult) {
        if let Some(token) = task.header().pending_token() {
            token.add_subscriptions(&mut self.subscriptions);
            result.has_cancelled_task |= token.is_cancelled();
            result.next_deadline = result.next_deadline.into_iter().chain(token.deadline()).min();
        }
    }

    fn check_location(&mut self, dependency: Dependency<'_>, result: &mut ScanResult) {
        if let TaskLocation::InScheduler(scheduler) = dependency.location {
            result.has_inlinable_task |= scheduler.can_inline();
        }
        // Also for a task that is not queued: it, or a child of it, may be queued there later.
        let owner_queue = dependency.task.header().owner_queue();
        if let Some(pool) = owner_queue.and_then(|queue| queue.pool()) {
            self.subscribe(&pool);
            if matches!(dependency.location, TaskLocation::InPool(_)) && pool.is_stalled() {
                result.stalled_pool = Some(pool);
            }
        }
    }
}
