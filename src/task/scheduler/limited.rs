//! A scheduler that runs a bounded number of tasks at once.

use std::collections::VecDeque;
use std::fmt;

use super::runnable::Runnable;
use super::traits::{Dispatchers, Scheduler};
use crate::pool::{self, Context, QueueId};
use crate::sync::{Arc, Mutex, MutexGuard, Weak};
use crate::task::cell;
use crate::task::header::{ErasedTask, Target, TaskRef};
use crate::task::options::TaskOptions;

/// Runs at most a given number of tasks at once, and starts them in the order of their arrival.
///
/// It has no threads of its own: it uses the pool in which it was created, or else the global one.
/// Clones share the limit. One of its tasks that waits for another runs that one inline.
///
/// # Examples
///
/// ```
/// use parlin::{scheduler, task};
///
/// let two_at_once = task::Builder::new().scheduler(scheduler::Limited::new(2));
/// let tasks = (1..=4).map(|i| two_at_once.clone().spawn(move || i * 10));
/// assert_eq!(task::when_all(tasks).wait().unwrap(), [10, 20, 30, 40]);
/// ```
#[derive(Clone)]
pub struct Limited(Arc<LimitedInner>);

struct LimitedInner {
    limit: usize,
    /// The global queue of the pool in which the scheduler was created.
    pool_queue: Option<QueueId>,
    state: Mutex<LimitedState>,
}

/// A *dispatcher* is a task in the pool's global queue. It runs the oldest task of `queue`, and then
/// passes its permit to a new dispatcher, so the pool runs other work in between.
#[derive(Default)]
struct LimitedState {
    queue: VecDeque<Runnable>,
    used_permit_count: usize,
    /// Includes an unfinished dispatcher for each used permit, which waiters rely on.
    dispatchers: Vec<Weak<dyn ErasedTask>>,
}

impl Limited {
    /// A scheduler for `limit` tasks at once.
    ///
    /// # Panics
    ///
    /// If `limit` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::scheduler::{Limited, Scheduler};
    ///
    /// assert_eq!(Limited::new(3).max_concurrency(), 3);
    /// ```
    #[track_caller]
    pub fn new(limit: usize) -> Self {
        assert!(limit > 0, "`Limited::new` was given a limit of 0, but it must be at least 1");
        let pool_queue = Context::with_current(|cx| Some(cx?.pool().global_queue_id().clone()));
        Self(Arc::new(LimitedInner { limit, pool_queue, state: Mutex::default() }))
    }

    /// Spawns a dispatcher for a permit that is already counted, and unlocks `state`.
    fn spawn_dispatcher(&self, mut state: MutexGuard<'_, LimitedState>, pool_queue: QueueId) {
        let mut options = TaskOptions::from(Target::Pool(Some(pool_queue)));
        options.hints.prefers_fairness = true;
        options.priority = state.queue.front().map(|task| task.hints().priority);
        let scheduler = self.clone();
        // Not `Task::spawn`, which would pass this thread's tracing span to an unrelated task.
        let (dispatcher, start) = cell::create(options, (), move |()| {
            scheduler.dispatch_task();
            Ok(())
        });
        // Removing finished dispatchers only when they are half takes amortized constant time.
        if state.dispatchers.len() >= 2 * state.used_permit_count {
            let is_unfinished = |task: TaskRef| !task.header().has_finished();
            state.dispatchers.retain(|task| task.upgrade().is_some_and(is_unfinished));
        }
        state.dispatchers.push(Arc::downgrade(&(dispatcher as TaskRef)));
        drop(state);
        start();
    }

    /// It may start the global pool, so it must not be called under the lock.
    fn find_pool_queue(&self) -> QueueId {
        self.0.pool_queue.clone().unwrap_or_else(pool::global_queue_id)
    }

    fn dispatch_task(&self) {
        let oldest = self.0.state.lock().queue.pop_front();
        if let Some(task) = oldest {
            task.run();
        }
        let pool_queue = self.find_pool_queue();
        let mut state = self.0.state.lock();
        if state.queue.is_empty() {
            state.used_permit_count -= 1;
        } else {
            self.spawn_dispatcher(state, pool_queue);
        }
    }
}

impl Scheduler for Limited {
    fn schedule(&self, task: Runnable) {
        let pool_queue = self.find_pool_queue();
        // Declared first, so that it is dropped after the lock is released.
        let _inlined_task;
        let mut state = self.0.state.lock();
        _inlined_task = state.queue.pop_back_if(|last| last.is_stale());
        state.queue.push_back(task);
        if state.used_permit_count < self.0.limit {
            state.used_permit_count += 1;
            self.spawn_dispatcher(state, pool_queue);
        }
    }

    fn max_concurrency(&self) -> usize {
        self.0.limit
    }

    fn allows_inlining(&self) -> bool {
        true
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn dispatchers(&self) -> Dispatchers {
        Dispatchers(self.0.state.lock().dispatchers.iter().filter_map(Weak::upgrade).collect())
    }
}

impl fmt::Debug for Limited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limited").field("limit", &self.0.limit).finish_non_exhaustive()
    }
}
