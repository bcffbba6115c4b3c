//! A scheduler that runs tasks on one given thread, such as that of a user interface.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::mem::ManuallyDrop;

use super::handle::SchedulerHandle;
use super::runnable::Runnable;
use super::traits::Scheduler;
use crate::sync::{Arc, Mutex, MutexGuard, thread, thread_local};
use crate::task::current::EnterGuard;
use crate::task::error::Error;
use crate::task::handle::Task;
use crate::task::options::TaskOptions;

const DROPPED_REASON: &str = "its `Context` was dropped";

/// Closures by their context's ID and their sequence number.
type ClosureMap = BTreeMap<(usize, u64), Box<dyn Any>>;

thread_local! {
    /// The closures that are not `Send`. Their tasks, which move between threads, hold only the key.
    /// It has no destructor, so that those of other thread-locals can still use it. The last
    /// context to be dropped frees it.
    static LOCAL_CLOSURES: ManuallyDrop<RefCell<ClosureMap>> =
        const { ManuallyDrop::new(RefCell::new(BTreeMap::new())) };
}

/// A queue of tasks for the thread that created it, which runs them with
/// [`run_pending`](Self::run_pending).
///
/// That thread also runs a task of its context if it waits for it. Dropping the context fails the
/// tasks that it holds, and those that are submitted later.
///
/// # Examples
///
/// ```
/// use std::{cell::Cell, rc::Rc};
///
/// let context = parlin::scheduler::Context::new();
/// let (wake, woken) = std::sync::mpsc::channel();
/// context.on_pending(move || wake.send(()).unwrap());
///
/// let label = Rc::new(Cell::new(0));
/// let shown = Rc::clone(&label);
/// context.spawn_after(parlin::task::spawn(|| 6 * 7), move |answer| shown.set(answer.unwrap()));
///
/// woken.recv().unwrap();
/// context.run_pending();
/// assert_eq!(label.get(), 42);
/// ```
pub struct Context {
    scheduler: ContextScheduler,
    closure_count: Cell<u64>,
    /// Also makes the context `!Send` and `!Sync`.
    _entered: EnterGuard,
}

/// The [`Scheduler`] by which any thread sends tasks to a [`Context`].
#[derive(Clone)]
pub struct ContextScheduler(Arc<ContextInner>);

struct ContextInner {
    thread_id: thread::ThreadId,
    state: Mutex<ContextState>,
}

#[derive(Default)]
struct ContextState {
    queue: VecDeque<Runnable>,
    on_pending: Option<Arc<dyn Fn() + Send + Sync>>,
    /// Whether `on_pending` has been called since the last `run_pending`.
    is_notified: bool,
    is_dropped: bool,
}

impl Context {
    /// A context for this thread.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::scheduler::Context::new().run_pending(), 0);
    /// ```
    pub fn new() -> Self {
        let inner = ContextInner { thread_id: thread::current().id(), state: Mutex::default() };
        let scheduler = ContextScheduler(Arc::new(inner));
        Self { _entered: EnterGuard::new(scheduler.id()), scheduler, closure_count: Cell::new(0) }
    }

    /// The handle for other threads.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::thread;
    ///
    /// let context = parlin::scheduler::Context::new();
    /// let builder = parlin::task::Builder::new().scheduler(context.scheduler());
    /// let task = thread::spawn(|| builder.spawn(|| thread::current().id())).join().unwrap();
    /// assert_eq!(task.wait().unwrap(), thread::current().id());
    /// ```
    pub fn scheduler(&self) -> ContextScheduler {
        self.scheduler.clone()
    }

    /// Sets the callback that wakes the host's event loop, to call [`run_pending`](Self::run_pending).
    ///
    /// It is called, on any thread, for the first task that is queued after each `run_pending`,
    /// and at once if some are queued already.
    ///
    /// # Examples
    ///
    /// ```
    /// let context = parlin::scheduler::Context::new();
    /// let (wake, woken) = std::sync::mpsc::channel();
    /// context.on_pending(move || wake.send(()).unwrap());
    /// context.spawn(|| ());
    /// assert!(woken.try_recv().is_ok());
    /// ```
    pub fn on_pending(&self, wake: impl Fn() + Send + Sync + 'static) {
        let mut state = self.scheduler.0.state.lock();
        state.is_notified = false;
        let _replaced = state.on_pending.replace(Arc::new(wake));
        notify_event_loop(state);
    }

    /// Runs the tasks that are queued now, oldest first, and returns how many there were. Those
    /// that arrive meanwhile are left for the next call, so that they cannot starve the event loop.
    ///
    /// # Examples
    ///
    /// ```
    /// let context = parlin::scheduler::Context::new();
    /// let first = context.spawn(|| ());
    /// context.spawn_after(first, |_| ());
    /// assert_eq!([(); 3].map(|()| context.run_pending()), [1, 1, 0]);
    /// ```
    pub fn run_pending(&self) -> usize {
        let mut state = self.scheduler.0.state.lock();
        state.is_notified = false;
        let batch = std::mem::take(&mut state.queue);
        drop(state);
        batch.into_iter().filter(|task| !task.is_stale()).map(Runnable::run).count()
    }

    /// Queues `f`, which need not be `Send`.
    ///
    /// # Examples
    ///
    /// ```
    /// let not_send = std::rc::Rc::new(42);
    /// let context = parlin::scheduler::Context::new();
    /// assert_eq!(context.spawn(move || *not_send).wait().unwrap(), 42);
    /// ```
    pub fn spawn<F, T>(&self, f: F) -> Task<T>
    where
        F: FnOnce() -> T + 'static,
        T: Send + 'static,
    {
        let take_closure = self.store_closure(f);
        Task::spawn(self.create_options(), || take_closure()())
    }

    /// Queues `f`, which need not be `Send`, once `antecedent` has finished, and passes it the outcome.
    ///
    /// # Examples
    ///
    /// ```
    /// let not_send = std::rc::Rc::new(7);
    /// let context = parlin::scheduler::Context::new();
    /// let task = context.spawn_after(parlin::task::spawn(|| 6), move |six| six.unwrap() * *not_send);
    /// assert_eq!(task.wait().unwrap(), 42);
    /// ```
    pub fn spawn_after<A, F, T>(&self, antecedent: Task<A>, f: F) -> Task<T>
    where
        A: Send + 'static,
        F: FnOnce(Result<A, Error>) -> T + 'static,
        T: Send + 'static,
    {
        let take_closure = self.store_closure(f);
        antecedent.continue_with(self.create_options(), |outcome| take_closure()(outcome))
    }

    fn create_options(&self) -> TaskOptions {
        SchedulerHandle::new(self.scheduler()).into_target().into()
    }

    /// Stores `closure` on this thread. Calling the result on this thread returns it, as long as
    /// the context exists.
    fn store_closure<F: 'static>(&self, closure: F) -> impl FnOnce() -> F + Send + use<F> {
        let key = (self.scheduler.id(), self.closure_count.replace(self.closure_count.get() + 1));
        LOCAL_CLOSURES.with(|closures| closures.borrow_mut().insert(key, Box::new(closure)));
        move || {
            let closure = LOCAL_CLOSURES.with(|closures| closures.borrow_mut().remove(&key));
            *closure.and_then(|closure| closure.downcast().ok()).expect(DROPPED_REASON)
        }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let dropped = ContextState { is_dropped: true, ..ContextState::default() };
        let state = std::mem::replace(&mut *self.scheduler.0.state.lock(), dropped);
        for task in state.queue {
            task.reject(DROPPED_REASON);
        }
        let id = self.scheduler.id();
        // The binding drops the closures, which is user code, after the map is released.
        let _closures = LOCAL_CLOSURES.with(|closures| {
            let mut closures = closures.borrow_mut();
            let own = Vec::from_iter(closures.extract_if((id, 0)..=(id, u64::MAX), |_, _| true));
            if closures.is_empty() {
                *closures = BTreeMap::new();
            }
            own
        });
    }
}

/// Unlocks `state`, and calls `on_pending` if tasks are queued and it has not been called for them.
fn notify_event_loop(mut state: MutexGuard<'_, ContextState>) {
    if state.queue.is_empty() || std::mem::replace(&mut state.is_notified, true) {
        return;
    }
    let on_pending = state.on_pending.clone();
    drop(state);
    if let Some(on_pending) = on_pending {
        on_pending();
    }
}

impl Scheduler for ContextScheduler {
    fn schedule(&self, task: Runnable) {
        let mut state = self.0.state.lock();
        if state.is_dropped {
            drop(state);
            return task.reject(DROPPED_REASON);
        }
        let _inlined = state.queue.pop_back_if(|last| last.is_stale());
        state.queue.push_back(task);
        notify_event_loop(state);
    }

    fn max_concurrency(&self) -> usize {
        1
    }

    fn allows_inlining(&self) -> bool {
        true
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("thread", &self.scheduler.0.thread_id).finish()
    }
}

impl fmt::Debug for ContextScheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextScheduler").field("thread", &self.0.thread_id).finish()
    }
}
