//! The user's handle on a task.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use super::cancellation::future::CancelledFuture;
use super::cell::{self, Antecedents, TypedTask};
use super::error::Error;
use super::header::TaskRef;
use super::lifecycle;
use super::options::TaskOptions;
use super::wait::{blocking, inline};
use crate::sync::Arc;
use crate::{trace, unwind};

/// A handle on a task's result: [`wait`](Self::wait) for it, `.await` it on any executor, or
/// continue with [`then`](Self::then).
///
/// Dropping the handle detaches the task. It still runs, and its panic goes to the pool's
/// [`panic_handler`](crate::ThreadPoolBuilder::panic_handler).
///
/// Polling it on a thread that is working in the task's pool may run the task inline, so that
/// `block_on` inside a task cannot deadlock the pool. On other threads, polling never runs it.
///
/// # Examples
///
/// ```
/// let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
/// let answer = runtime.block_on(async { parlin::task::spawn(|| 6 * 7).await });
/// assert_eq!(answer.unwrap(), 42);
/// ```
pub struct Task<T> {
    cell: Arc<dyn TypedTask<T>>,
    /// Wakes the executor if the task's token is cancelled while the task is queued.
    cancellation: Option<Box<CancelledFuture>>,
}

impl<T> Task<T> {
    /// Whether the task and its attached children have finished, so that a wait would not block.
    ///
    /// # Examples
    ///
    /// ```
    /// let context = parlin::scheduler::Context::new();
    /// let task = context.spawn(|| ());
    /// assert!(!task.is_finished());
    /// context.run_pending();
    /// assert!(task.is_finished());
    /// ```
    pub fn is_finished(&self) -> bool {
        self.cell.header().has_finished()
    }

    /// The task must have finished.
    pub(super) fn take_outcome(&self) -> Result<T, Error> {
        let result = self.cell.take_result();
        match self.cell.header().take_error() {
            None => Ok(result.expect("a `Task` was used after `.await` had returned its result")),
            Some(error) => {
                unwind::discard(result);
                Err(error)
            }
        }
    }
}

impl<T: Send + 'static> Task<T> {
    /// Starts a task that passes `antecedents` to `body` once they have finished.
    pub(super) fn start<A: Antecedents>(
        options: TaskOptions,
        antecedents: A,
        body: impl FnOnce(A) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self { cell: cell::spawn(options, antecedents, body), cancellation: None }
    }

    pub(super) fn spawn(options: TaskOptions, f: impl FnOnce() -> T + Send + 'static) -> Self {
        Self::start(options, (), trace::bind_context(|()| Ok(f())))
    }

    pub(super) fn continue_with<U: Send + 'static>(
        self,
        options: TaskOptions,
        f: impl FnOnce(Result<T, Error>) -> U + Send + 'static,
    ) -> Task<U> {
        Task::start(options, self, trace::bind_context(|task: Self| Ok(f(task.take_outcome()))))
    }

    pub(super) fn to_task_ref(&self) -> TaskRef {
        Arc::clone(&self.cell) as TaskRef
    }

    /// Blocks until the task and its attached children have finished.
    ///
    /// If the task is still in this thread's local queue, it runs inline, and so do its antecedents
    /// and attached children. The thread runs no other task meanwhile.
    ///
    /// # Errors
    ///
    /// If the task or an attached child panicked, was cancelled, or could not be run.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::task::spawn(|| 6 * 7).wait().unwrap(), 42);
    /// ```
    pub fn wait(self) -> Result<T, Error> {
        if !self.is_finished() {
            blocking::wait_for_task(&self.to_task_ref());
        }
        self.take_outcome()
    }

    /// Like [`wait`](Self::wait), but stops waiting after `timeout`.
    ///
    /// It never runs the task inline, which could take longer. If every thread of the task's pool
    /// is waiting, a spare thread runs the task, and continues after the timeout.
    ///
    /// # Errors
    ///
    /// Returns the handle if `timeout` expired first.
    ///
    /// # Examples
    ///
    /// ```
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let task = parlin::task::spawn(move || receiver.recv().unwrap());
    /// let task = task.wait_timeout(std::time::Duration::from_millis(1)).unwrap_err();
    /// sender.send(42).unwrap();
    /// assert_eq!(task.wait().unwrap(), 42);
    /// ```
    pub fn wait_timeout(self, timeout: Duration) -> Result<Result<T, Error>, Self> {
        if self.is_finished() || blocking::wait_with_timeout(&self.to_task_ref(), timeout) {
            Ok(self.take_outcome())
        } else {
            Err(self)
        }
    }

    /// Runs `f` on this task's outcome, as a new task in the same pool.
    ///
    /// It is queued as if the thread that finishes this task had spawned it, so it usually runs
    /// next on that thread. [`Builder::spawn_after`](super::Builder::spawn_after) takes options.
    ///
    /// # Examples
    ///
    /// ```
    /// let task = parlin::task::spawn(|| 6).then(|six| six.unwrap() * 7);
    /// assert_eq!(task.wait().unwrap(), 42);
    /// ```
    pub fn then<F, U>(self, f: F) -> Task<U>
    where
        F: FnOnce(Result<T, Error>) -> U + Send + 'static,
        U: Send + 'static,
    {
        self.continue_with(TaskOptions::default(), f)
    }
}

impl<T: Send + 'static> Antecedents for Task<T> {
    fn to_task_refs(&self) -> Vec<TaskRef> {
        vec![self.to_task_ref()]
    }
}

impl<T: Send + 'static> Antecedents for Vec<Task<T>> {
    fn to_task_refs(&self) -> Vec<TaskRef> {
        self.iter().map(Task::to_task_ref).collect()
    }
}

impl<T: Send + 'static> Future for Task<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        if self.is_finished() || poll_finished(&self.to_task_ref(), &mut self.cancellation, cx) {
            self.cancellation = None;
            return Poll::Ready(self.take_outcome());
        }
        Poll::Pending
    }
}

/// Returns whether `task` has finished. If it has not, the waker of `cx` is registered.
fn poll_finished(
    task: &TaskRef,
    cancellation: &mut Option<Box<CancelledFuture>>,
    cx: &mut task::Context<'_>,
) -> bool {
    inline::run_for_poll(task);
    if let Some(token) = task.header().pending_token() {
        let cancelled = cancellation.get_or_insert_with(|| Box::new(token.cancelled()));
        if Pin::new(cancelled).poll(cx).is_ready() {
            lifecycle::fail_if_cancelled(task);
        }
    }
    !task.header().register_waker(cx.waker())
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("is_finished", &self.is_finished()).finish()
    }
}
