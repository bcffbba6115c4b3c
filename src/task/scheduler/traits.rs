//! The trait that a scheduler implements.

use std::ptr;
use std::sync::Arc;

use super::runnable::Runnable;
use crate::task::header::TaskRef;

/// The pool tasks through which a built-in scheduler runs its own. Users cannot name the type.
#[derive(Default)]
#[allow(missing_debug_implementations)]
pub struct Dispatchers(pub(super) Vec<TaskRef>);

/// Decides where and when tasks run.
///
/// A loop or query on a scheduler is submitted as a few tasks, each of which processes items
/// until none is left.
///
/// If a scheduler panics or drops a task, the task's waiter gets an error. To share a scheduler,
/// wrap it in an `Arc`, which also implements this trait.
///
/// # Examples
///
/// ```
/// use parlin::scheduler::{Runnable, Scheduler};
///
/// struct ThreadPerTask;
///
/// impl Scheduler for ThreadPerTask {
///     fn schedule(&self, task: Runnable) {
///         std::thread::spawn(|| task.run());
///     }
/// }
///
/// let task = parlin::task::Builder::new().scheduler(ThreadPerTask).spawn(|| 42);
/// assert_eq!(task.wait().unwrap(), 42);
/// ```
pub trait Scheduler: Send + Sync + 'static {
    /// Arranges for `task` to be [`run`](Runnable::run), now or later, on any thread.
    fn schedule(&self, task: Runnable);

    /// The maximum number of tasks that it runs at once. A loop or query submits no more than that.
    fn max_concurrency(&self) -> usize {
        usize::MAX
    }

    /// Whether one of its tasks that waits for another may run that one inline, ahead of the queue.
    /// Otherwise such a wait needs a second thread.
    fn allows_inlining(&self) -> bool {
        false
    }

    /// Identifies the scheduler, so that the library can tell when a thread is already on it.
    ///
    /// The default is the scheduler's address, which suits one that is shared as an `Arc`. One whose
    /// clones share their state should return the address of that state.
    fn id(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[doc(hidden)]
    fn dispatchers(&self) -> Dispatchers {
        Dispatchers::default()
    }
}

impl<S: Scheduler + ?Sized> Scheduler for Arc<S> {
    fn schedule(&self, task: Runnable) {
        S::schedule(self, task);
    }

    fn max_concurrency(&self) -> usize {
        S::max_concurrency(self)
    }

    fn allows_inlining(&self) -> bool {
        S::allows_inlining(self)
    }

    fn id(&self) -> usize {
        S::id(self)
    }

    fn dispatchers(&self) -> Dispatchers {
        S::dispatchers(self)
    }
}
