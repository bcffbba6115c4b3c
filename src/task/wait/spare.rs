//! Running the dependencies of a task on a spare thread of a stalled pool.

use std::mem::DropGuard;

use super::dependencies::run_dependencies;
use super::inline;
use crate::pool::{self, Context, EventCount, Registry};
use crate::sync::{Arc, AtomicBool, Ordering};
use crate::task::header::TaskRef;
use crate::task::subscription::EventSource;

fn run_queued_dependencies(task: &TaskRef, cx: &Context<'_>) {
    while run_dependencies(task, |dependency| inline::try_run_in_pool(dependency, cx)) {}
}

/// If `pool` is still stalled, runs the dependencies of `task` in it, and waits for the thread.
pub(super) fn run_on_spare_thread(task: &TaskRef, pool: &Arc<Registry>) {
    pool::spawn_spare_thread(pool, &|cx| run_queued_dependencies(task, cx));
}

/// The spare thread of one thread's timed waits, which may outlive such a wait.
///
/// Each waiting thread has at most one, so a series of waits that time out does not accumulate
/// threads.
#[derive(Default)]
pub(super) struct DetachedSpare {
    /// `Relaxed`, since it publishes no data and `event` orders it.
    is_running: AtomicBool,
    /// Notified when `is_running` is cleared.
    event: EventCount,
}

impl EventSource for DetachedSpare {
    fn event(&self) -> &EventCount {
        &self.event
    }
}

impl DetachedSpare {
    pub(super) fn for_current_thread() -> Arc<Self> {
        cfg_select! {
            all(test, parlin_loom) => {
                loom::thread_local!(static SPARE: Arc<DetachedSpare> = Arc::default());
            }
            _ => {
                thread_local!(static SPARE: Arc<DetachedSpare> = Arc::default());
            }
        }
        SPARE.try_with(Arc::clone).unwrap_or_default()
    }

    pub(super) fn is_running(&self) -> bool {
        self.is_running.load(Ordering::Relaxed)
    }

    /// Starts a thread that runs the dependencies of `task` in `pool`. Returns whether it started.
    pub(super) fn start(self: &Arc<Self>, task: &TaskRef, pool: &Arc<Registry>) -> bool {
        debug_assert!(!self.is_running());
        self.is_running.store(true, Ordering::Relaxed);
        let running_guard = DropGuard::new(Arc::clone(self), |spare| {
            spare.is_running.store(false, Ordering::Relaxed);
            spare.event.notify_all();
        });
        let task = Arc::clone(task);
        let job = move |cx: &Context<'_>| {
            run_queued_dependencies(&task, cx);
            drop(running_guard);
        };
        pool::spawn_detached_spare_thread(pool, Box::new(job))
    }
}
