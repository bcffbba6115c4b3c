//! What the owner of a scope does for a scoped task that runs outside the scope's own queues.

use std::task::Waker;

use super::watcher::{DependencyWatcher, ScanResult};
use super::{inline, spare};
use crate::pool::{PollCallback, Scope};
use crate::task::cancellation::timer::Timer;
use crate::task::header::TaskRef;

/// Makes the owner of `scope` treat `task` as a waiter would. The owner may be the only thread that
/// can run the task, or may hold the slot that the task needs.
pub(in crate::task) fn register_task(scope: &Scope<'_>, task: TaskRef) {
    let callback = TaskCallback { task, watcher: None, timer: None, scan: ScanResult::default() };
    scope.add_poll_callback(Box::new(callback));
}

struct TaskCallback {
    task: TaskRef,
    watcher: Option<DependencyWatcher>,
    /// For `scan.next_deadline`, since the owner's wait has no timeout.
    timer: Option<Timer>,
    scan: ScanResult,
}

impl PollCallback for TaskCallback {
    fn is_ready(&mut self, waker: &Waker) -> bool {
        if self.watcher.as_ref().is_some_and(|watcher| !watcher.take_change()) {
            return false;
        }
        if !self.task.header().has_finished() {
            let watcher = self.watcher.get_or_insert_with(|| DependencyWatcher::new(waker.clone()));
            self.scan = watcher.scan_dependencies(&self.task);
            if !self.scan.has_cancelled_task && !self.scan.has_runnable_task() {
                let deadline = self.scan.next_deadline;
                self.timer = deadline.and_then(|time| Timer::start(time, watcher.waker()));
                return false;
            }
        }
        // Many callbacks of a scope can be ready at once, and running one causes notifications.
        // Unsubscribing keeps their total number linear.
        self.watcher = None;
        true
    }

    fn run(&mut self) -> bool {
        let has_progressed = self.task.header().has_finished() || inline::run_for_wait(&self.task);
        if !has_progressed && let Some(pool) = self.scan.stalled_pool.take() {
            spare::run_on_spare_thread(&self.task, &pool);
        }
        self.task.header().has_finished()
    }
}
