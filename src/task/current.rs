//! The task, the cancellation token and the schedulers that enclose the running code.
//!
//! The first two are stored in the pool's current-task value, which an operation passes to its
//! helpers. That value is a [`TaskRef`] inside a task, and a [`TokenScope`] inside a query with a
//! token. The schedulers belong to the thread.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use super::cancellation::token::CancellationToken;
use super::header::TaskRef;
use crate::pool::current_task;
use crate::sync::thread_local;

struct TokenScope {
    task: Option<TaskRef>,
    token: CancellationToken,
}

/// Calls `f` with `task` as the current task, and with its token or none as the current token.
#[inline]
pub(super) fn with_task<R>(task: &TaskRef, f: impl FnOnce() -> R) -> R {
    current_task::set(Some(task), f)
}

pub(super) fn get_task() -> Option<TaskRef> {
    current_task::with(|value| {
        let value: &dyn Any = value?;
        match value.downcast_ref::<TokenScope>() {
            Some(scope) => scope.task.clone(),
            None => value.downcast_ref().cloned(),
        }
    })
}

impl CancellationToken {
    /// The token of the innermost enclosing task, query or loop, on whichever thread its closure
    /// runs. Nested code can use it to share one deadline.
    ///
    /// A query or loop without a token has that of the code around it. A task without a token has
    /// none, since it may outlive the code that spawned it.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::CancellationToken;
    ///
    /// let token = CancellationToken::new().with_timeout(std::time::Duration::from_secs(60));
    /// let builder = parlin::task::Builder::new().cancellation(&token);
    /// let task = builder.spawn(|| CancellationToken::current()?.deadline());
    /// assert_eq!(task.wait().unwrap(), token.deadline());
    /// assert!(CancellationToken::current().is_none());
    /// ```
    pub fn current() -> Option<Self> {
        current_task::with(|value| {
            let value: &dyn Any = value?;
            match value.downcast_ref::<TokenScope>() {
                Some(scope) => Some(scope.token.clone()),
                None => value.downcast_ref::<TaskRef>()?.header().token().cloned(),
            }
        })
    }

    /// Calls `f` with this token as the [`current`](Self::current) one, on this thread and on the
    /// helpers of each operation that `f` starts.
    pub(crate) fn in_scope<R>(&self, f: impl FnOnce() -> R) -> R {
        current_task::set(Some(&TokenScope { task: get_task(), token: self.clone() }), f)
    }
}

thread_local! {
    /// The IDs of the schedulers that this thread is on. It has no destructor, so that those of
    /// other thread-locals can still use it. The last `EnterGuard` frees its buffer.
    static SCHEDULER_IDS: ManuallyDrop<RefCell<Vec<usize>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub(super) fn is_on_scheduler(id: usize) -> bool {
    SCHEDULER_IDS.with(|ids| ids.borrow().contains(&id))
}

pub(super) fn is_on_any_scheduler() -> bool {
    SCHEDULER_IDS.with(|ids| !ids.borrow().is_empty())
}

/// Marks this thread as being on a scheduler until it is dropped.
pub(super) struct EnterGuard {
    scheduler_id: usize,
    not_send: PhantomData<*const ()>,
}

impl EnterGuard {
    pub(super) fn new(scheduler_id: usize) -> Self {
        SCHEDULER_IDS.with(|ids| ids.borrow_mut().push(scheduler_id));
        Self { scheduler_id, not_send: PhantomData }
    }
}

impl Drop for EnterGuard {
    fn drop(&mut self) {
        SCHEDULER_IDS.with(|ids| {
            let mut ids = ids.borrow_mut();
            if let Some(index) = ids.iter().rposition(|id| *id == self.scheduler_id) {
                ids.remove(index);
            }
            if ids.is_empty() {
                *ids = Vec::new();
            }
        });
    }
}
