//! Blocking until a task has finished, with or without a timeout.

use std::task::Waker;
use std::time::{Duration, Instant};

use super::dependencies::run_dependencies;
use super::inline;
use super::spare::{self, DetachedSpare};
use super::watcher::{DependencyWatcher, ScanResult};
use crate::pool::{self, Deadline, EventCount};
use crate::sync::Arc;
use crate::task::header::TaskRef;
use crate::task::{current, lifecycle};

/// Returns when `task` has finished.
pub(in crate::task) fn wait_for_task(task: &TaskRef) {
    let can_deadlock = can_deadlock();
    lifecycle::wake_deferred();
    if can_deadlock {
        inline::run_for_wait(task);
    }
    // Most waits end here, before the allocations and subscriptions of a `BlockedWaiter`.
    if pool::spin_until(|| task.header().has_finished()) {
        return;
    }
    let mut waiter = BlockedWaiter::new(task, can_deadlock);
    while let Some(scan) = waiter.wait_for_action(None, ScanResult::has_runnable_task) {
        let has_progressed = inline::run_for_wait(task);
        if !has_progressed && let Some(pool) = scan.stalled_pool {
            spare::run_on_spare_thread(task, &pool);
        }
    }
}

/// Waits up to `timeout` for `task`, and returns whether it has finished. This thread runs none of
/// its dependencies, and does not wait for the spare thread that may.
pub(in crate::task) fn wait_with_timeout(task: &TaskRef, timeout: Duration) -> bool {
    let deadline = Deadline::after(timeout);
    lifecycle::wake_deferred();
    let mut waiter = BlockedWaiter::new(task, can_deadlock());
    let spare = DetachedSpare::for_current_thread();
    waiter.watcher.subscribe(&spare);
    let mut can_spawn = true;
    while let Some(scan) = waiter.wait_for_action(Some(&deadline), |scan| {
        can_spawn && scan.stalled_pool.is_some() && !spare.is_running()
    }) {
        if scan.has_cancelled_task {
            run_dependencies(task, |_| false);
        } else if let Some(pool) = scan.stalled_pool {
            can_spawn = spare.start(task, &pool);
        }
    }
    task.header().has_finished()
}

/// Whether a dependency could be waiting for this thread. Any other thread has no local queue, and
/// blocks nothing that the library schedules, so it ignores the dependencies.
fn can_deadlock() -> bool {
    pool::may_be_awaited() || current::is_on_any_scheduler()
}

struct BlockedWaiter<'a> {
    task: &'a TaskRef,
    /// Notified when `task` finishes, and by `watcher`.
    event: Arc<EventCount>,
    watcher: DependencyWatcher,
    scans_dependencies: bool,
}

impl<'a> BlockedWaiter<'a> {
    fn new(task: &'a TaskRef, scans_dependencies: bool) -> Self {
        let event = Arc::new(EventCount::default());
        let waker = Waker::from(Arc::clone(&event));
        task.header().register_waker(&waker);
        Self { task, event, watcher: DependencyWatcher::new(waker), scans_dependencies }
    }

    fn scan(&mut self) -> ScanResult {
        if self.scans_dependencies {
            self.watcher.scan_dependencies(self.task)
        } else {
            self.watcher.scan_token(self.task)
        }
    }

    /// Blocks until a scan finds a cancelled task or satisfies `is_actionable`, and returns it.
    /// Returns `None` once the task has finished or `deadline` has expired.
    fn wait_for_action(
        &mut self,
        deadline: Option<&Deadline>,
        is_actionable: impl Fn(&ScanResult) -> bool,
    ) -> Option<ScanResult> {
        let needs_action = |scan: &ScanResult| scan.has_cancelled_task || is_actionable(scan);
        let has_expired = || deadline.is_some_and(Deadline::has_expired);
        let header = self.task.header();
        let event = Arc::clone(&self.event);
        while !header.has_finished() {
            self.watcher.take_change();
            let mut scan = self.scan();
            if !needs_action(&scan) && !has_expired() {
                let token_deadline = scan.next_deadline;
                let earliest = find_earliest(deadline, token_deadline);
                pool::blocking_on_task(|| {
                    event.park_until(earliest.as_ref(), &mut || {
                        if self.watcher.take_change() {
                            scan = self.scan();
                        }
                        // A changed token deadline needs a wait with another timeout.
                        header.has_finished()
                            || needs_action(&scan)
                            || scan.next_deadline != token_deadline
                    })
                });
            }
            if needs_action(&scan) {
                return Some(scan);
            }
            if has_expired() {
                break;
            }
        }
        None
    }
}

fn find_earliest(deadline: Option<&Deadline>, token_deadline: Option<Instant>) -> Option<Deadline> {
    let token_timeout = token_deadline.map(|time| time.saturating_duration_since(Instant::now()));
    deadline.map(Deadline::remaining).into_iter().chain(token_timeout).min().map(Deadline::after)
}
