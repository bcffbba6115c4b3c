//! The entries of a pool's queues.

use super::context::Context;
use super::work_group::WorkGroup;
use crate::pool::primitives::current_task;
use crate::pool::primitives::job_class::{JobClass, QueueEntry};
use crate::sync::Arc;

pub(crate) enum Job {
    /// Asks for a helper for a work group. It is stale once the group has closed.
    HelpRequest(WorkGroup),
    /// A closure without a handle.
    Detached(Box<dyn FnOnce() + Send>),
    /// A task with a handle. It is stale once its waiter has run it.
    Task(Arc<dyn QueuedTask>),
}

pub(crate) trait QueuedTask: Send + Sync {
    /// Runs the task, unless it has already started.
    fn run(self: Arc<Self>);
    fn has_started(&self) -> bool;
}

impl Job {
    /// Runs the job. It does not unwind.
    pub(crate) fn run(self, cx: &Context<'_>) {
        match self {
            Job::HelpRequest(group) => group.run_as_helper(cx),
            Job::Detached(closure) => {
                cx.run_detached(|| current_task::set(None, closure));
                cx.thread_data().record_completion(JobClass::Spawned);
            }
            Job::Task(task) => {
                cx.run_detached(|| task.run());
                cx.thread_data().record_completion(JobClass::Task);
            }
        }
    }
}

impl QueueEntry for Job {
    #[inline]
    fn class(&self) -> JobClass {
        match self {
            Job::HelpRequest(group) => group.class(),
            Job::Detached(_) => JobClass::Spawned,
            Job::Task(_) => JobClass::Task,
        }
    }

    fn is_stale(&self) -> bool {
        match self {
            Job::HelpRequest(group) => group.is_closed(),
            Job::Detached(_) => false,
            Job::Task(task) => task.has_started(),
        }
    }
}
