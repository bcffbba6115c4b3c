//! Starting a task, with or without options.

use std::fmt;

use super::cancellation::token::CancellationToken;
use super::error::Error;
use super::handle::Task;
use super::header::Target;
use super::options::TaskOptions;
use super::scheduler::handle::SchedulerHandle;
use super::scheduler::traits::Scheduler;
use super::scoped;
use crate::pool::{Priority, Scope, ThreadPool};

/// Queues `f` on the current pool, and returns a handle on its result.
///
/// From a thread that is working in the pool it goes to that thread's local queue, which runs the
/// newest task first. From any other thread it goes to the global queue, which runs the oldest.
///
/// # Examples
///
/// ```
/// let task = parlin::task::spawn(|| 6 * 7);
/// assert_eq!(task.wait().unwrap(), 42);
/// ```
pub fn spawn<F, T>(f: F) -> Task<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().spawn(f)
}

/// Options for a task. Clone it to start several with the same ones.
///
/// # Examples
///
/// ```
/// let token = parlin::CancellationToken::new();
/// let task = parlin::task::Builder::new().prefer_fairness().cancellation(&token).spawn(|| 42);
/// assert_eq!(task.wait().unwrap(), 42);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Builder(TaskOptions);

impl Builder {
    /// The default options, which [`spawn`] uses.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::task::Builder::new().spawn(|| 42).wait().unwrap(), 42);
    /// ```
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends the task to the global FIFO queue, even from a thread that is working in the pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().build().unwrap();
    /// pool.install(|| parlin::task::Builder::new().prefer_fairness().spawn(|| ()));
    /// assert_eq!((pool.stats().global_pushes, pool.stats().local_pushes), (1, 0));
    /// ```
    pub fn prefer_fairness(mut self) -> Self {
        self.0.hints.prefers_fairness = true;
        self
    }

    /// Sets the task's priority, which its loops, joins and nested tasks inherit. By default it
    /// has the priority of the code that spawns it.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    /// use parlin::task::{Builder, Priority};
    ///
    /// let background = Builder::new().priority(Priority::Background);
    /// let checksum = background.spawn(|| (0..1000_u64).into_par_iter().sum::<u64>());
    /// assert_eq!(checksum.wait().unwrap(), 499_500);
    /// ```
    pub fn priority(mut self, priority: Priority) -> Self {
        self.0.priority = Some(priority);
        self
    }

    /// Runs the task on a dedicated thread, outside all queues and limits. That thread is in no
    /// pool, so its parallel calls use the global one.
    ///
    /// # Examples
    ///
    /// ```
    /// let task = parlin::task::Builder::new().long_running().spawn(parlin::current_thread_index);
    /// assert_eq!(task.wait().unwrap(), None);
    /// ```
    pub fn long_running(mut self) -> Self {
        self.0.hints.is_long_running = true;
        self
    }

    /// Makes this task a child of the running task, which then finishes only after the child, and
    /// includes the child's failure in its own [`Error`].
    ///
    /// The loops and scopes of a task are part of it, on whichever thread they run. Outside any
    /// task, this changes nothing.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::task;
    ///
    /// let parent = task::spawn(|| task::Builder::new().attached_to_parent().spawn(|| ()));
    /// let child = parent.wait().unwrap();
    /// assert!(child.is_finished());
    /// ```
    pub fn attached_to_parent(mut self) -> Self {
        self.0.hints.is_attached_to_parent = true;
        self
    }

    /// Skips the task, with an error for its waiter, if `token` is cancelled before it starts.
    /// Once it runs, the closure must check the token itself, which
    /// [`CancellationToken::current`] returns.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// token.cancel();
    /// let task = parlin::task::Builder::new().cancellation(&token).spawn(|| 42);
    /// assert!(task.wait().unwrap_err().is_cancelled());
    /// ```
    pub fn cancellation(mut self, token: &CancellationToken) -> Self {
        self.0.token = Some(token.clone());
        self
    }

    /// Runs the task on `scheduler` instead of a pool. The scheduler gets the other options as hints.
    ///
    /// # Examples
    ///
    /// ```
    /// let one_at_a_time = parlin::task::Builder::new().scheduler(parlin::scheduler::Limited::new(1));
    /// let (a, b) = (one_at_a_time.clone().spawn(|| 1), one_at_a_time.spawn(|| 2));
    /// assert_eq!((a.wait().unwrap(), b.wait().unwrap()), (1, 2));
    /// ```
    pub fn scheduler(mut self, scheduler: impl Scheduler) -> Self {
        self.0.target = SchedulerHandle::new(scheduler).into_target();
        self
    }

    /// Runs the task on `pool` instead of the current pool or a scheduler.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// let task = parlin::task::Builder::new().pool(&pool).spawn(parlin::current_num_threads);
    /// assert_eq!(task.wait().unwrap(), 3);
    /// ```
    pub fn pool(mut self, pool: &ThreadPool) -> Self {
        self.0.target = Target::Pool(Some(pool.registry().global_queue_id().clone()));
        self
    }

    /// Starts `f` with these options.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::task::Builder::new().spawn(|| 42).wait().unwrap(), 42);
    /// ```
    pub fn spawn<F, T>(self, f: F) -> Task<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Task::spawn(self.0, f)
    }

    /// [`Task::then`] with these options for the continuation.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::task;
    ///
    /// let fair = task::Builder::new().prefer_fairness();
    /// let task = fair.spawn_after(task::spawn(|| 6), |six| six.unwrap() * 7);
    /// assert_eq!(task.wait().unwrap(), 42);
    /// ```
    pub fn spawn_after<A, F, T>(self, antecedent: Task<A>, f: F) -> Task<T>
    where
        A: Send + 'static,
        F: FnOnce(Result<A, Error>) -> T + Send + 'static,
        T: Send + 'static,
    {
        antecedent.continue_with(self.0, f)
    }

    /// [`Scope::spawn`] with these options, for a task that borrows.
    ///
    /// The scope waits for the task as for its other jobs, so attaching it has no effect. If it
    /// is cancelled it is skipped. If it cannot be run, the scope panics with the cause.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut answer = 0;
    /// parlin::scope(|s| parlin::task::Builder::new().long_running().spawn_in(s, |_| answer = 42));
    /// assert_eq!(answer, 42);
    /// ```
    pub fn spawn_in<'scope, F>(self, scope: &Scope<'scope>, f: F)
    where
        F: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        scoped::spawn(self.0, scope, Box::new(f));
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("hints", &self.0.hints)
            .field("priority", &self.0.priority)
            .field("cancellation", &self.0.token)
            .finish_non_exhaustive()
    }
}
