//! A task as its scheduler sees it.

use std::fmt;

use crate::sync::Arc;
use crate::task::current::EnterGuard;
use crate::task::error::{Cause, Error};
use crate::task::header::{Hints, TaskRef};
use crate::task::lifecycle;
use crate::unwind;

/// A task for a [`Scheduler`](super::Scheduler) to run. Dropping it gives its waiter an error.
pub struct Runnable(Arc<RunnableInner>);

struct RunnableInner {
    task: TaskRef,
    scheduler_id: usize,
}

impl Runnable {
    pub(super) fn new(task: &TaskRef, scheduler_id: usize) -> Self {
        Self(Arc::new(RunnableInner { task: Arc::clone(task), scheduler_id }))
    }

    /// Returns a second reference. The task fails as dropped only when both have been dropped.
    pub(super) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    pub(super) fn is_stale(&self) -> bool {
        self.0.task.header().is_claimed()
    }

    /// Runs the task on this thread, unless it has been cancelled or inlined. Its panic goes to
    /// its waiter, so this does not unwind.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::scheduler::{Runnable, Scheduler};
    /// struct Synchronous;
    /// impl Scheduler for Synchronous {
    ///     fn schedule(&self, task: Runnable) {
    ///         task.run();
    ///     }
    /// }
    /// assert!(parlin::task::Builder::new().scheduler(Synchronous).spawn(|| ()).is_finished());
    /// ```
    pub fn run(self) {
        let _entered = EnterGuard::new(self.0.scheduler_id);
        lifecycle::run_task(&self.0.task);
        // This may be the last reference, whose destructor drops the result.
        unwind::discard(self);
    }

    /// Fails the task without running it, with a `reason` for its waiter's error.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::scheduler::{Runnable, Scheduler};
    /// struct Full;
    /// impl Scheduler for Full {
    ///     fn schedule(&self, task: Runnable) {
    ///         task.reject("the queue is full");
    ///     }
    /// }
    /// let error = parlin::task::Builder::new().scheduler(Full).spawn(|| ()).wait().unwrap_err();
    /// assert!(error.to_string().ends_with("the queue is full"));
    /// ```
    pub fn reject(self, reason: impl Into<String>) {
        self.0.reject(reason.into());
    }

    /// The task's options.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::scheduler::{Runnable, Scheduler};
    /// struct HintAware;
    /// impl Scheduler for HintAware {
    ///     fn schedule(&self, task: Runnable) {
    ///         if task.hints().is_long_running {
    ///             std::thread::spawn(|| task.run());
    ///         } else {
    ///             parlin::spawn(|| task.run());
    ///         }
    ///     }
    /// }
    /// let builder = parlin::task::Builder::new().long_running().scheduler(HintAware);
    /// assert_eq!(builder.spawn(parlin::current_thread_index).wait().unwrap(), None);
    /// ```
    pub fn hints(&self) -> Hints {
        self.0.task.header().hints
    }
}

impl RunnableInner {
    fn reject(&self, reason: String) {
        lifecycle::fail_task(&self.task, Error::new(Cause::Rejected { reason }));
    }
}

impl Drop for RunnableInner {
    fn drop(&mut self) {
        if !self.task.header().is_claimed() {
            self.reject("it was dropped".into());
        }
    }
}

impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runnable").field("hints", &self.hints()).finish_non_exhaustive()
    }
}
