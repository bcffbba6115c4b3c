//! A scheduler with its type erased.

use std::fmt;

use super::runnable::Runnable;
use super::traits::Scheduler;
use crate::sync::Arc;
use crate::task::error::Error;
use crate::task::header::{ErasedScheduler, Target, TaskRef};
use crate::task::{current, lifecycle};
use crate::unwind;

/// Any scheduler. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct SchedulerHandle {
    scheduler: Arc<dyn ErasedScheduler>,
    /// Read once, because an operation sizes its tables by it.
    max_concurrency: usize,
}

impl SchedulerHandle {
    pub(crate) fn new(scheduler: impl Scheduler) -> Self {
        let scheduler: Arc<dyn ErasedScheduler> = Arc::new(scheduler);
        Self { max_concurrency: scheduler.max_concurrency().max(1), scheduler }
    }

    /// The most threads that it uses at once: at least 1, and `usize::MAX` if it has no limit.
    pub(crate) fn max_concurrency(&self) -> usize {
        self.max_concurrency
    }

    /// Whether this thread is running one of the scheduler's tasks, or owns that `Context`.
    pub(crate) fn is_current(&self) -> bool {
        self.scheduler.is_current()
    }

    pub(in crate::task) fn into_target(self) -> Target {
        Target::Scheduler(self.scheduler)
    }
}

impl fmt::Debug for SchedulerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("max_concurrency", &self.max_concurrency()).finish()
    }
}

impl<S: Scheduler> ErasedScheduler for S {
    fn submit(&self, task: &TaskRef) {
        submit_task(self, task);
    }

    fn max_concurrency(&self) -> usize {
        Scheduler::max_concurrency(self)
    }

    fn is_current(&self) -> bool {
        current::is_on_scheduler(self.id())
    }

    fn can_inline(&self) -> bool {
        self.is_current() && self.allows_inlining()
    }

    fn list_dispatchers(&self) -> Vec<TaskRef> {
        self.dispatchers().0
    }
}

fn submit_task(scheduler: &dyn Scheduler, task: &TaskRef) {
    task.header().transition_to_queued(None);
    // A panic in `schedule` drops its argument. This second reference outlives that, so the error
    // reports the panic rather than a dropped task.
    let mut runnable = None;
    let outcome = unwind::catch(|| {
        let runnable = runnable.insert(Runnable::new(task, scheduler.id()));
        scheduler.schedule(runnable.share());
    });
    if let Err(payload) = outcome {
        lifecycle::fail_task(task, Error::from_scheduler_panic(payload));
    }
}
