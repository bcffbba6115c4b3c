//! Running a loop or query on a scheduler.
//!
//! The scheduler receives only `'static` tasks. It therefore never holds a borrow, whatever it does
//! with them.

use super::handle::SchedulerHandle;
use crate::pool::{self, Context, Registry, WorkGroup, current_task};
use crate::sync::{Arc, Mutex};
use crate::task::cancellation::token::CancellationToken;
use crate::task::error::{Cause, Error};
use crate::task::handle::Task;
use crate::task::header::TaskRef;
use crate::task::options::TaskOptions;
use crate::task::{cell, lifecycle};

/// Calls `f` on `scheduler`, and returns when it has returned. A panic in `f` is resumed here.
///
/// `f` runs in the caller's pool, with the caller's task, priority and tracing span. It runs on this
/// thread if [`scheduler.is_current()`](SchedulerHandle::is_current). It is not called if `token`
/// is cancelled while it is queued.
///
/// # Errors
///
/// If the scheduler panics, or drops or rejects the task.
pub(crate) fn call_on_scheduler(
    scheduler: &SchedulerHandle,
    token: Option<&CancellationToken>,
    f: &mut (dyn FnMut(&Context<'_>) + Send),
) -> Result<(), Error> {
    pool::with_current_pool(|pool| {
        if scheduler.is_current() {
            pool::as_external_thread(pool, f);
            return Ok(());
        }
        let options =
            TaskOptions { token: token.cloned(), ..scheduler.clone().into_target().into() };
        let outcome = current_task::with(|caller_task| {
            // The scope only erases the lifetime of `f`, and propagates its panic.
            pool::in_place_scope(|scope| {
                let job = scope.create_heap_job(move |_, ()| {
                    current_task::set(caller_task, || pool::as_external_thread(pool, f));
                });
                Task::spawn(options, || job.run(())).wait()
            })
        });
        outcome.or_else(|error| if error.is_cancelled() { Ok(()) } else { Err(error) })
    })
}

/// Requests helpers for a work group from a scheduler. Dropping it cancels those that have not
/// started. The group's owner must not depend on them, since the scheduler's errors are ignored.
pub(crate) struct ScheduledHelpers {
    options: TaskOptions,
    pool: Arc<Registry>,
    group: WorkGroup,
    /// Includes every helper task that has not started.
    tasks: Mutex<Vec<TaskRef>>,
}

impl ScheduledHelpers {
    pub(crate) fn new(
        scheduler: &SchedulerHandle,
        pool: &Arc<Registry>,
        group: &WorkGroup,
    ) -> Self {
        Self {
            options: scheduler.clone().into_target().into(),
            pool: Arc::clone(pool),
            group: group.clone(),
            tasks: Mutex::default(),
        }
    }

    /// Submits helper tasks until `count` of them are waiting to start. The scheduler may run them
    /// before this returns, so the caller must hold no lock that a helper needs.
    pub(crate) fn request(&self, count: usize) {
        let mut tasks = self.tasks.lock();
        tasks.retain(|task| !task.header().is_claimed());
        let mut start_functions = Vec::new();
        while tasks.len() < count {
            let pool = Arc::clone(&self.pool);
            let group = self.group.clone();
            let (task, start) = cell::create(self.options.clone(), (), move |()| {
                pool::as_external_thread(&pool, |cx| group.run_as_helper(cx));
                Ok(())
            });
            tasks.push(task);
            start_functions.push(start);
        }
        drop(tasks);
        for start in start_functions {
            start();
        }
    }
}

impl Drop for ScheduledHelpers {
    fn drop(&mut self) {
        for task in self.tasks.get_mut() {
            lifecycle::fail_task(task, Error::new(Cause::Cancelled));
        }
    }
}
