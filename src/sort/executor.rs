//! Fork-join parallelism and cancellation for the sorts.

use std::mem::DropGuard;

use crate::pool;
use crate::sync::Mutex;

/// One of the two closures of a [`join`](Executor::join).
pub(crate) type Branch<'a> = &'a mut (dyn FnMut() + Send);

/// Supplies a sort with threads, and tells it when to stop.
///
/// A cancelled sort returns early, and leaves each item in the slice once, in unspecified order.
pub(crate) trait Executor: Sync {
    /// The maximum number of threads that run at once.
    fn thread_count(&self) -> usize;

    /// Runs both closures, possibly in parallel. It may skip either one after a cancellation, and
    /// may unwind at any point, so `unsafe` code must not assume that the closures have run.
    fn join(&self, left: Branch<'_>, right: Branch<'_>);

    /// Whether [`is_cancelled`](Self::is_cancelled) can ever return `true`.
    fn is_cancellable(&self) -> bool {
        false
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Runs a sort on all threads of the current pool, without cancellation.
pub(super) struct PoolExecutor;

impl Executor for PoolExecutor {
    fn thread_count(&self) -> usize {
        pool::current_num_threads()
    }

    fn join(&self, left: Branch<'_>, right: Branch<'_>) {
        pool::join(left, right);
    }
}

impl dyn Executor + '_ {
    /// Runs both closures unless cancelled: by [`join`](Executor::join) if `should_fork`, and on this
    /// thread otherwise.
    pub(super) fn join_if(&self, should_fork: bool, left: Branch<'_>, right: Branch<'_>) {
        if self.is_cancelled() {
            return;
        }
        if should_fork {
            return self.join(left, right);
        }
        left();
        right();
    }

    /// Calls `body` on each task until cancelled. Threads claim one task at a time, so tasks may
    /// differ in cost.
    pub(super) fn for_each<P>(
        &self,
        tasks: impl ExactSizeIterator<Item = P> + Send,
        body: impl Fn(P) + Sync,
    ) {
        self.for_each_with_state(usize::MAX, tasks, |(), task| body(task));
    }

    /// Like `for_each`, on at most `max_threads`, each with its own state `S`.
    pub(super) fn for_each_with_state<P, S: Default>(
        &self,
        max_threads: usize,
        tasks: impl ExactSizeIterator<Item = P> + Send,
        body: impl Fn(&mut S, P) + Sync,
    ) {
        let max_threads = max_threads.min(tasks.len());
        let tasks = Mutex::new(tasks);
        let claim_task = || if self.is_cancelled() { None } else { tasks.lock().next() };
        self.run_on_threads(max_threads, &|| {
            let mut state = S::default();
            while let Some(task) = claim_task() {
                body(&mut state, task);
            }
        });
    }

    /// Calls `body`, which must not panic, exactly once on every task. After a cancellation, or if
    /// [`join`](Executor::join) unwinds, the calling thread runs the unclaimed tasks.
    pub(super) fn for_each_to_completion<P>(
        &self,
        tasks: impl ExactSizeIterator<Item = P> + Send,
        body: impl Fn(P) + Sync,
    ) {
        let mut tasks = DropGuard::new(tasks, |unclaimed| unclaimed.for_each(&body));
        self.for_each(&mut *tasks, &body);
    }

    /// Calls `body` once for each of up to `max_threads` threads. One call does not enter the pool.
    fn run_on_threads(&self, max_threads: usize, body: &(dyn Fn() + Sync)) {
        match max_threads {
            0 => {}
            1 => body(),
            _ => self.fork_calls(max_threads.min(self.thread_count()), body),
        }
    }

    fn fork_calls(&self, call_count: usize, body: &(dyn Fn() + Sync)) {
        if call_count == 1 {
            return body();
        }
        let left_count = call_count / 2;
        let mut left = || self.fork_calls(left_count, body);
        let mut right = || self.fork_calls(call_count - left_count, body);
        self.join(&mut left, &mut right);
    }
}

/// The bytes that one task copies or swaps. Fewer balance the load better, and more amortise the
/// cost of claiming the task.
pub(super) const COPY_TASK_BYTES: usize = 128 << 10;

/// The number of items in [`COPY_TASK_BYTES`], and at least one.
pub(super) fn copy_task_len(item_size: usize) -> usize {
    (COPY_TASK_BYTES / item_size.max(1)).max(1)
}

/// The most items that one thread sorts by comparisons without forking. Fewer would let a slow
/// comparator use more threads, and make a cheap one spend more on scheduling than it gains.
pub(super) const GRAIN_LEN: usize = 2048;
