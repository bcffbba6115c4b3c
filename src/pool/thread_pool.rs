//! The user's handle on a pool.

use std::fmt;

use super::broadcast;
use super::current::{self, Yield};
use super::fork_join::broadcast_context::BroadcastContext;
use super::fork_join::scope::{self, QueueOrder, Scope};
use super::fork_join::scope_fifo::{self, ScopeFifo};
use super::fork_join::{entry, join};
use super::scheduler::context::Context;
use super::scheduler::find_job::JobFilter;
use super::scheduler::registry::Registry;
use super::spawn::{self, Route};
use super::stats::PoolStats;
use crate::sync::Arc;

/// A separate thread pool, created by a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder).
///
/// Dropping it does not wait: its queued tasks still run, and then its threads exit.
/// [`shutdown`](Self::shutdown) waits for that.
pub struct ThreadPool {
    registry: Arc<Registry>,
}

impl ThreadPool {
    pub(super) fn new(registry: Arc<Registry>) -> Self {
        Self { registry }
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Runs `op` in this pool, so that the parallel calls in it use this pool too.
    ///
    /// `op` runs on one of the pool's threads while the caller waits. With
    /// [`caller_participates`](crate::ThreadPoolBuilder::caller_participates), it runs on the calling
    /// thread if the pool has a free slot.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.install(|| (1..=4).par_map(|i| i * i).sum::<i32>()), 30);
    /// ```
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        entry::in_chosen_pool(Some(&self.registry), |_| op())
    }

    /// [`join`](crate::join) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().build().unwrap();
    /// assert_eq!(pool.join(|| 1, || "two"), (1, "two"));
    /// ```
    pub fn join<A, B, RA, RB>(&self, a: A, b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        self.install(|| join::join(a, b))
    }

    /// [`scope`](crate::scope) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().build().unwrap();
    /// let mut answer = 0;
    /// pool.scope(|s| s.spawn(|_| answer = 42));
    /// assert_eq!(answer, 42);
    /// ```
    pub fn scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| scope::scope(op))
    }

    /// [`scope_fifo`](crate::scope_fifo) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let mut answer = 0;
    /// pool.scope_fifo(|s| s.spawn_fifo(|_| answer = 42));
    /// assert_eq!(answer, 42);
    /// ```
    pub fn scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| scope_fifo::scope_fifo(op))
    }

    /// [`in_place_scope`](crate::in_place_scope) with its tasks in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let mut threads = 0;
    /// pool.in_place_scope(|s| s.spawn(|_| threads = parlin::current_num_threads()));
    /// assert_eq!(threads, 2);
    /// ```
    pub fn in_place_scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        scope::run_scope(&self.registry, QueueOrder::Lifo, op)
    }

    /// [`in_place_scope_fifo`](crate::in_place_scope_fifo) with its tasks in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let mut threads = 0;
    /// pool.in_place_scope_fifo(|s| s.spawn_fifo(|_| threads = parlin::current_num_threads()));
    /// assert_eq!(threads, 2);
    /// ```
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        scope_fifo::run_fifo_scope(&self.registry, op)
    }

    /// [`broadcast`](crate::broadcast) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.broadcast(|worker| worker.index()), [0, 1]);
    /// ```
    pub fn broadcast<OP, R>(&self, op: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        broadcast::broadcast_in(&self.registry, op)
    }

    /// [`spawn`](crate::spawn) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn(move || sender.send(parlin::current_num_threads()).unwrap());
    /// assert_eq!(receiver.recv(), Ok(3));
    /// ```
    pub fn spawn<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        spawn::spawn_in(&self.registry, Route::Nearest, op);
    }

    /// [`spawn_fifo`](crate::spawn_fifo) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn_fifo(move || sender.send(42).unwrap());
    /// assert_eq!(receiver.recv(), Ok(42));
    /// ```
    pub fn spawn_fifo<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        spawn::spawn_in(&self.registry, Route::Global, op);
    }

    /// [`spawn_broadcast`](crate::spawn_broadcast) in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn_broadcast(move |_| sender.send(()).unwrap());
    /// assert_eq!(receiver.iter().count(), 2);
    /// ```
    pub fn spawn_broadcast<OP>(&self, op: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        broadcast::spawn_broadcast_in(&self.registry, Arc::new(op));
    }

    /// [`yield_now`](crate::yield_now), if this thread is working in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.yield_now(), None);
    /// assert_eq!(pool.install(|| pool.yield_now()), Some(parlin::Yield::Idle));
    /// ```
    pub fn yield_now(&self) -> Option<Yield> {
        Context::with_current_in(&self.registry, |cx| {
            Some(current::run_one_job(cx?, JobFilter::Any))
        })
    }

    /// [`yield_local`](crate::yield_local), if this thread is working in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.yield_local(), None);
    /// assert_eq!(pool.install(|| pool.yield_local()), Some(parlin::Yield::Idle));
    /// ```
    pub fn yield_local(&self) -> Option<Yield> {
        Context::with_current_in(&self.registry, |cx| {
            Some(current::run_one_job(cx?, JobFilter::Local))
        })
    }

    /// [`current_thread_has_pending_tasks`](crate::current_thread_has_pending_tasks), if this
    /// thread is working in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// assert_eq!(pool.current_thread_has_pending_tasks(), None);
    /// assert_eq!(pool.install(|| pool.current_thread_has_pending_tasks()), Some(false));
    /// ```
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        Context::with_current_in(&self.registry, |cx| cx.map(Context::has_pending_job))
    }

    /// Returns this pool's counters.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// pool.spawn(|| ());
    /// assert_eq!((pool.stats().threads, pool.stats().global_pushes), (2, 1));
    /// ```
    pub fn stats(&self) -> PoolStats {
        PoolStats::read(&self.registry)
    }

    /// Runs what is queued, and waits until the pool's threads have ended.
    ///
    /// Long-running tasks are not waited for. Threads from a
    /// [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler) are waited for until they leave
    /// [`ThreadBuilder::run`](crate::ThreadBuilder::run).
    ///
    /// # Panics
    ///
    /// In a job of this pool, which would wait for itself. The pool is then only dropped.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn(move || sender.send(42).unwrap());
    /// pool.shutdown();
    /// assert_eq!(receiver.try_recv(), Ok(42));
    /// ```
    #[track_caller]
    pub fn shutdown(self) {
        let pool = Arc::clone(&self.registry);
        drop(self);
        assert!(
            !is_running_job_of(&pool),
            "a thread pool cannot be shut down from one of its own jobs"
        );
        pool.join_threads();
    }

    /// Limits this pool to running `limit` jobs at once, until the next call.
    ///
    /// A lower limit takes effect as running jobs end, and as the helpers of loops end their blocks.
    /// [`current_num_threads`](Self::current_num_threads) does not change. While `limit` is below
    /// that number, the pool injects no threads, and an external thread takes part in its own call
    /// only within the limit. A [`broadcast`](Self::broadcast) still runs on every worker.
    ///
    /// # Panics
    ///
    /// Unless `limit` is between 1 and [`current_num_threads`](Self::current_num_threads).
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    /// pool.set_concurrency_limit(2);
    /// assert_eq!(pool.current_num_threads(), 8);
    /// ```
    #[track_caller]
    pub fn set_concurrency_limit(&self, limit: usize) {
        self.registry.set_concurrency_limit(limit);
    }

    /// Returns the number of slots in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 3);
    /// ```
    pub fn current_num_threads(&self) -> usize {
        self.registry.num_threads()
    }

    /// [`current_thread_index`](crate::current_thread_index), if this thread is working in this pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    /// assert_eq!(pool.current_thread_index(), None);
    /// assert_eq!(pool.install(|| pool.current_thread_index()), Some(0));
    /// ```
    pub fn current_thread_index(&self) -> Option<usize> {
        Context::with_current_in(&self.registry, |cx| cx?.acquire_slot_index())
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.registry.close();
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool").field("num_threads", &self.current_num_threads()).finish()
    }
}

/// Returns whether `pool` cannot finish until this thread has ended its job.
fn is_running_job_of(pool: &Registry) -> bool {
    Context::with_current(|cx| {
        let Some(cx) = cx else { return false };
        let is_building_thread =
            pool.config.uses_current_thread && cx.find_slot_index(pool) == Some(0);
        !is_building_thread && cx.iter_stack().any(|cx| cx.is_in(pool))
    })
}
