//! Scopes: any number of tasks that borrow from the caller.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::task::Waker;
use std::{fmt, mem, ptr};

use super::broadcast_context::BroadcastContext;
use super::entry;
use super::inline_closure::InlineClosure;
pub(crate) use super::scope_queue::QueueOrder;
use super::scope_queue::{ScopeQueue, ScopeQueues};
use crate::pool::global;
use crate::pool::primitives::job_class::{CostHint, JobClass};
use crate::pool::scheduler::context::Context;
use crate::pool::scheduler::group_guard::WorkGroupGuard;
use crate::pool::scheduler::registry::Registry;
use crate::pool::scheduler::work_group::{PendingGuard, Work, WorkGroup};
use crate::pool::scheduler::{broadcast_queue, group_wait};
use crate::sync::{Arc, Mutex};
use crate::trace::TraceContext;
use crate::unwind::FirstPanic;

/// Runs `op`, and returns when it and every task spawned in its scope have ended.
///
/// A thread runs the tasks that it spawned newest first, and others take the oldest.
///
/// # Panics
///
/// Every task runs even if `op` or another task panics. The first panic is then raised again.
///
/// # Examples
///
/// ```
/// let mut rows = [[0; 4]; 3];
/// parlin::scope(|s| {
///     for (i, row) in rows.iter_mut().enumerate() {
///         s.spawn(move |_| row.fill(i));
///     }
/// });
/// assert_eq!(rows[2], [2; 4]);
/// ```
pub fn scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    entry::in_pool(|cx| run_scope(cx.pool(), QueueOrder::Lifo, op))
}

/// Like [`scope`], but `op` always runs on the calling thread, so it need not be `Send`.
///
/// An external thread holds no slot while `op` runs, so `op` may wait for the tasks
/// that it spawns.
///
/// # Examples
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let answer = parlin::in_place_scope(|s| {
///     s.spawn(|_| sender.send(42).unwrap());
///     receiver.recv()
/// });
/// assert_eq!(answer, Ok(42));
/// ```
pub fn in_place_scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R,
{
    global::with_current_pool(|pool| run_scope(pool, QueueOrder::Lifo, op))
}

/// Runs `op` on this thread, with a scope whose tasks go to `pool`.
pub(crate) fn run_scope<'scope, R>(
    pool: &Arc<Registry>,
    order: QueueOrder,
    op: impl FnOnce(&Scope<'scope>) -> R,
) -> R {
    // SAFETY: only the lifetime changes. The scope is dropped before this call returns, and lends
    // the pool for no longer than it is borrowed itself. A clone of the `Arc` would make all threads
    // write one reference count.
    let scope = Scope::new(unsafe { &*ptr::from_ref(pool) }, order);
    let mut op = Some(op);
    let mut result = None;
    scope.run_as_owner(&mut || result = op.take().map(|op| op(&scope)));
    scope.panic.resume_or(result).expect("`op` has either returned or panicked")
}

/// The handle for spawning tasks that may borrow anything that outlives `'scope`. See [`scope`].
pub struct Scope<'scope> {
    /// Valid only while the scope exists, which is less than `'scope`.
    pool: &'scope Arc<Registry>,
    group: WorkGroup,
    order: QueueOrder,
    queues: ScopeQueues<QueuedClosure<'scope>>,
    /// The tasks that prefer fairness. Each has a help request in the global queue.
    fair_queue: ScopeQueue<QueuedClosure<'scope>>,
    poll_callbacks: Mutex<Vec<Box<dyn PollCallback>>>,
    panic: FirstPanic,
    invariant: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

pub(crate) type ScopedTask<'scope> = Box<dyn FnOnce(&Scope<'scope>) + Send + 'scope>;

/// Every queued closure is called, since the group cannot close before that.
type QueuedClosure<'scope> = InlineClosure<'scope, Scope<'scope>>;

fn create_task<'scope>(body: impl FnOnce(&Scope<'scope>) + Send + 'scope) -> QueuedClosure<'scope> {
    let trace_context = TraceContext::capture();
    InlineClosure::new(move |scope: &Scope<'scope>| trace_context.resume(|| body(scope)))
}

/// Something that a scope's owner may have to do while it waits.
pub(crate) trait PollCallback: Send {
    /// Returns whether to call `run`, and otherwise arranges for `waker` to be woken when that may
    /// have changed. It is part of a wait's predicate, so it must not run jobs.
    fn is_ready(&mut self, waker: &Waker) -> bool;

    /// Returns whether the callback is finished.
    fn run(&mut self) -> bool;
}

/// A scope's task in a `'static` wrapper, for a queue other than the scope's own. The scope stays
/// open until it has been run or dropped.
pub(crate) struct HeapJob<A> {
    // Dropped before the guard, since it may borrow what the guard keeps alive.
    task: Box<dyn FnOnce(A) + Send>,
    _pending_guard: PendingGuard,
}

impl<A> HeapJob<A> {
    /// Runs the task. Its panic goes to the scope.
    pub(crate) fn run(self, argument: A) {
        (self.task)(argument);
    }
}

impl<'scope> Scope<'scope> {
    /// Adds a task to the scope. It gets the scope, to spawn more.
    ///
    /// # Examples
    ///
    /// ```
    /// let (mut outer, mut inner) = (0, 0);
    /// parlin::scope(|s| {
    ///     s.spawn(|s| {
    ///         outer = 1;
    ///         s.spawn(|_| inner = 2);
    ///     });
    /// });
    /// assert_eq!((outer, inner), (1, 2));
    /// ```
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        self.push(create_task(body));
    }

    /// Adds a task that runs once on each worker, as in [`broadcast`](crate::broadcast).
    ///
    /// # Examples
    ///
    /// ```
    /// let workers = std::sync::Mutex::new(0);
    /// parlin::scope(|s| s.spawn_broadcast(|_, _| *workers.lock().unwrap() += 1));
    /// assert_eq!(workers.into_inner().unwrap(), parlin::current_num_threads());
    /// ```
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        let body = Arc::new(body);
        let num_threads = self.pool.num_threads();
        broadcast_queue::inject_broadcast(self.pool, &mut |index| {
            let body = Arc::clone(&body);
            let trace_context = TraceContext::capture();
            let job = self.create_heap_job(move |scope, ()| {
                trace_context.resume(|| body(scope, BroadcastContext::new(index, num_threads)));
            });
            Box::new(move || job.run(()))
        });
    }

    pub(crate) fn create_heap_job<A: 'static>(
        &self,
        body: impl FnOnce(&Scope<'scope>, A) + Send + 'scope,
    ) -> HeapJob<A> {
        let pending_guard = self.group.add_pending();
        let task: Box<dyn FnOnce(A) + Send + '_> =
            Box::new(move |argument| self.panic.catch(|| body(self, argument)));
        // SAFETY: only the lifetime changes. A scope is reachable only while its group is open, and
        // neither it nor anything that outlives `'scope` is dropped before the group closes. The
        // guard prevents that until the task has returned or been dropped, and forever if it leaks.
        let task = unsafe {
            mem::transmute::<Box<dyn FnOnce(A) + Send + '_>, Box<dyn FnOnce(A) + Send>>(task)
        };
        HeapJob { task, _pending_guard: pending_guard }
    }

    /// Adds a task that helpers reach through the global queue, and that the owner runs last.
    pub(crate) fn push_fair(&self, task: impl FnOnce(&Self) + Send + 'scope) {
        self.fair_queue.push(create_task(task));
        self.group.request_helper_fairly(self.pool);
    }

    pub(crate) fn add_poll_callback(&self, callback: Box<dyn PollCallback>) {
        self.poll_callbacks.lock().push(callback);
        self.group.event().notify_all();
    }

    pub(crate) fn pool(&self) -> &Arc<Registry> {
        self.pool
    }

    fn new(pool: &'scope Arc<Registry>, order: QueueOrder) -> Self {
        let owner_slot = Context::with_current(|cx| cx?.find_slot_index(pool));
        Self {
            pool,
            group: WorkGroup::default(),
            order,
            queues: ScopeQueues::new(pool.num_threads(), owner_slot),
            fair_queue: ScopeQueue::default(),
            poll_callbacks: Mutex::default(),
            panic: FirstPanic::default(),
            invariant: PhantomData,
        }
    }

    fn run_as_owner(&self, op: &mut dyn FnMut()) {
        Context::with_current_in(self.pool, |cx| {
            self.group.run_and_wait(self.pool, cx, self, None, &mut |guard| {
                self.panic.catch(&mut *op);
                // An external thread enters the pool only if there is a task for it to run.
                let may_help = cx.is_some() || self.has_work();
                let help = &mut |cx: &Context<'_>| {
                    self.run_tasks(cx, false);
                    self.wait_for_tasks(guard, Some(cx));
                };
                if !(may_help && group_wait::try_enter(self.pool, help)) {
                    self.wait_for_tasks(guard, None);
                }
            });
        });
    }

    /// Returns when the group is done, and runs the poll callbacks until then.
    fn wait_for_tasks(&self, guard: &WorkGroupGuard<'_>, cx: Option<&Context<'_>>) {
        let mut callbacks = Vec::new();
        while !guard.try_reclaim_if_empty() && !self.group.is_done() {
            let mut ready_callbacks = Vec::new();
            group_wait::wait_for_group(&self.group, self.pool, cx, &mut || {
                callbacks.append(&mut self.poll_callbacks.lock());
                let waker = self.group.create_waker();
                ready_callbacks
                    .extend(callbacks.extract_if(.., |callback| callback.is_ready(&waker)));
                !ready_callbacks.is_empty()
            });
            ready_callbacks.retain_mut(|callback| !callback.run());
            callbacks.append(&mut ready_callbacks);
        }
    }

    fn push(&self, task: QueuedClosure<'scope>) {
        let slot = Context::with_current(|cx| cx?.find_slot_index(self.pool));
        // A queue that already has tasks also has a help request, or a helper about to make one.
        if self.queues.get(self.queues.select_index(slot)).push(task) {
            self.group.request_helpers(self.pool, 1, CostHint::Unknown);
        }
    }

    fn run_task(&self, cx: &Context<'_>, task: QueuedClosure<'scope>) {
        self.panic.catch(|| task.call(self));
        cx.thread_data().record_completion(JobClass::Spawned);
    }

    /// Runs tasks until none is left, or until a helper should yield. Returns whether none is left.
    fn run_tasks(&self, cx: &Context<'_>, is_helper: bool) -> bool {
        let index = self.queues.select_index(cx.find_slot_index(self.pool));
        let queue = self.queues.get(index);
        // A helper has consumed a request, and a steal moves tasks to a queue that has none.
        let mut must_request = is_helper;
        loop {
            let own_task = queue.pop(self.order);
            must_request |= own_task.is_none();
            let Some(task) = own_task.or_else(|| self.queues.steal_into(index)) else {
                return true;
            };
            if mem::take(&mut must_request) && self.queues.has_tasks() {
                self.group.request_helpers(self.pool, 1, CostHint::Unknown);
            }
            self.run_task(cx, task);
            if is_helper && cx.should_yield() {
                return false;
            }
        }
    }
}

impl Work for Scope<'_> {
    fn class(&self) -> JobClass {
        JobClass::Spawned
    }

    fn has_work(&self) -> bool {
        self.queues.has_tasks() || self.fair_queue.has_tasks()
    }

    fn help(&self, _: &WorkGroup, cx: &Context<'_>) {
        // One fair task for each request, so that the helper serves the global queue in between.
        if self.run_tasks(cx, true)
            && let Some(task) = self.fair_queue.pop(QueueOrder::Fifo)
        {
            self.run_task(cx, task);
            self.run_tasks(cx, true);
        }
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
