//! Configuring a pool.

mod error;
mod options;

use std::any::Any;
use std::time::Duration;
use std::{fmt, io};

use error::BuildErrorKind;
pub use error::ThreadPoolBuildError;
use options::BuilderOptions;

use super::global;
use super::scheduler::registry::Registry;
use super::thread_pool::ThreadPool;
use super::threads::thread_builder::{CustomSpawn, DefaultSpawn, ThreadBuilder, ThreadSpawn};
use crate::sync::{Arc, thread};

/// Configures a [`ThreadPool`], or the global pool.
///
/// # Examples
///
/// ```
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(3).build()?;
/// assert_eq!(pool.install(parlin::current_num_threads), 3);
/// # Ok::<(), parlin::ThreadPoolBuildError>(())
/// ```
#[must_use]
pub struct ThreadPoolBuilder<S = DefaultSpawn> {
    options: BuilderOptions,
    spawn: S,
}

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self { options: BuilderOptions::default(), spawn: DefaultSpawn }
    }
}

impl ThreadPoolBuilder {
    /// Returns a builder with the default settings.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().build().unwrap();
    /// assert!(pool.current_num_threads() >= 1);
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `with_pool` on a pool whose threads may borrow, and joins them before it returns.
    ///
    /// Each thread calls `wrapper`, which must call [`ThreadBuilder::run`].
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    ///
    /// # Examples
    ///
    /// ```
    /// let started = std::sync::Mutex::new(0);
    /// let wrapper = |worker: parlin::ThreadBuilder| {
    ///     *started.lock().unwrap() += 1;
    ///     worker.run();
    /// };
    /// let builder = parlin::ThreadPoolBuilder::new().num_threads(2);
    /// assert_eq!(builder.build_scoped(wrapper, |pool| pool.install(|| 42)).unwrap(), 42);
    /// assert_eq!(started.into_inner().unwrap(), 2);
    /// ```
    pub fn build_scoped<W, F, R>(self, wrapper: W, with_pool: F) -> Result<R, ThreadPoolBuildError>
    where
        W: Fn(ThreadBuilder) + Sync,
        F: FnOnce(&ThreadPool) -> R,
    {
        thread::scope(|scope| {
            let wrapper = &wrapper;
            let spawn = |worker: ThreadBuilder| {
                worker.std_builder().spawn_scoped(scope, move || wrapper(worker)).map(drop)
            };
            Ok(with_pool(&self.spawn_handler(spawn).build()?))
        })
    }
}

impl<S> ThreadPoolBuilder<S> {
    /// Limits the pool to running `num_threads` jobs at once, callers that take part included.
    ///
    /// With 0, the default, the number comes from `PARLIN_NUM_THREADS`, then `RAYON_NUM_THREADS`,
    /// then [`available_parallelism`](std::thread::available_parallelism). A number above
    /// [`max_num_threads`](crate::max_num_threads) makes the build fail.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    /// assert_eq!(pool.current_num_threads(), 5);
    /// ```
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.options.num_threads = num_threads;
        self
    }

    /// Gives each thread a stack of this many bytes.
    ///
    /// A caller's stack may be smaller, so such a pool runs everything on its own threads.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    /// assert_eq!(pool.install(|| std::hint::black_box([1_u8; 8 << 20])[0]), 1);
    /// ```
    pub fn stack_size(mut self, stack_size: usize) -> Self {
        self.options.stack_size = Some(stack_size);
        self
    }

    /// Names each of the pool's threads, given its index.
    ///
    /// # Examples
    ///
    /// ```
    /// let builder = parlin::ThreadPoolBuilder::new().thread_name(|i| format!("render-{i}"));
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// builder.build().unwrap().spawn(move || sender.send(std::thread::current()).unwrap());
    /// assert!(receiver.recv().unwrap().name().unwrap().starts_with("render-"));
    /// ```
    pub fn thread_name<F>(mut self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        self.options.thread_name = Some(Box::new(closure));
        self
    }

    /// Lets the pool grow to this many threads while queued tasks starve.
    ///
    /// Without it, a pool that was given [`num_threads`](Self::num_threads) or a start or exit
    /// handler does not grow, and any other may add 512 threads. One with a
    /// [`spawn_handler`](Self::spawn_handler) never grows. A number below `num_threads` makes the
    /// build fail.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).max_threads(2).build().unwrap();
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.spawn(move || receiver.recv().unwrap());
    /// pool.spawn(move || sender.send(()).unwrap());
    /// pool.shutdown();
    /// ```
    pub fn max_threads(mut self, max_threads: usize) -> Self {
        self.options.max_threads = Some(max_threads);
        self
    }

    /// Sets how long an injected thread may be idle before it exits. The default is two seconds.
    ///
    /// # Examples
    ///
    /// ```
    /// let builder = parlin::ThreadPoolBuilder::new().num_threads(1).max_threads(8);
    /// assert!(builder.idle_timeout(std::time::Duration::from_millis(100)).build().is_ok());
    /// ```
    pub fn idle_timeout(mut self, idle_timeout: Duration) -> Self {
        self.options.idle_timeout = Some(idle_timeout);
        self
    }

    /// Sets whether an external thread works on its own calls, or waits for the pool's threads.
    ///
    /// The default is `false` for [`build`](Self::build), and `true` for
    /// [`build_global`](Self::build_global). Taking part saves a short call two thread wake-ups, but
    /// its closures may then see the caller's stack and thread-locals.
    ///
    /// Callers never take part in a pool with a [`stack_size`](Self::stack_size), a
    /// [`start_handler`](Self::start_handler) or a [`spawn_handler`](Self::spawn_handler), or after a
    /// pool's first [`broadcast`](crate::broadcast).
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().caller_participates(true).build().unwrap();
    /// assert_eq!(pool.install(|| std::thread::current().id()), std::thread::current().id());
    /// ```
    pub fn caller_participates(mut self, caller_participates: bool) -> Self {
        self.options.caller_participates = Some(caller_participates);
        self
    }

    /// Makes the thread that builds the pool its worker 0, for the rest of that thread's life.
    ///
    /// That thread runs queued tasks only when it [yields](crate::yield_now) or waits for them. The
    /// handlers are not called for it, and the pool's memory is never freed. The build fails if the
    /// thread already works in a pool.
    ///
    /// # Examples
    ///
    /// ```
    /// let _pool = parlin::ThreadPoolBuilder::new().num_threads(3).use_current_thread().build().unwrap();
    /// assert_eq!((parlin::current_thread_index(), parlin::current_num_threads()), (Some(0), 3));
    /// ```
    pub fn use_current_thread(mut self) -> Self {
        self.options.uses_current_thread = true;
        self
    }

    /// Receives the panics that have no waiter: those of detached tasks and of the other handlers.
    ///
    /// With or without it, the pool goes on, and the panic hook has printed the message.
    ///
    /// # Examples
    ///
    /// ```
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let builder = parlin::ThreadPoolBuilder::new();
    /// let pool = builder.panic_handler(move |payload| sender.send(payload).unwrap()).build().unwrap();
    /// pool.spawn(|| panic!("lost"));
    /// assert_eq!(receiver.recv().unwrap().downcast_ref(), Some(&"lost"));
    /// ```
    pub fn panic_handler<H>(mut self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.options.handlers.panic = Some(Box::new(panic_handler));
        self
    }

    /// Is called on each of the pool's threads before its first job, with the thread's index.
    ///
    /// Such a pool runs everything on its own threads. Handlers may block, or wait for each
    /// other. Injected threads have indices from `num_threads` up, and a spare thread has the index
    /// of the slot that it borrows.
    ///
    /// # Examples
    ///
    /// ```
    /// thread_local!(static IS_READY: std::cell::Cell<bool> = false.into());
    /// let pool = parlin::ThreadPoolBuilder::new().start_handler(|_| IS_READY.set(true)).build().unwrap();
    /// assert!(pool.install(|| IS_READY.get()));
    /// ```
    pub fn start_handler<H>(mut self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.options.handlers.start = Some(Box::new(start_handler));
        self
    }

    /// Is called on each of the pool's threads after its last job, with the thread's index.
    ///
    /// # Examples
    ///
    /// ```
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let builder = parlin::ThreadPoolBuilder::new().num_threads(1);
    /// builder.exit_handler(move |i| sender.send(i).unwrap()).build().unwrap().shutdown();
    /// assert_eq!(receiver.try_recv(), Ok(0));
    /// ```
    pub fn exit_handler<H>(mut self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.options.handlers.exit = Some(Box::new(exit_handler));
        self
    }

    /// Has `spawn` provide the threads: it must get each [`ThreadBuilder`] run on one of its own.
    ///
    /// Such a pool runs everything on those threads, and does not grow.
    ///
    /// # Examples
    ///
    /// ```
    /// let builder = parlin::ThreadPoolBuilder::new().spawn_handler(|worker| {
    ///     std::thread::Builder::new().name("mine".into()).spawn(|| worker.run()).map(drop)
    /// });
    /// assert_eq!(builder.build().unwrap().install(std::thread::current).name(), Some("mine"));
    /// ```
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<CustomSpawn<F>>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder { options: self.options, spawn: CustomSpawn(spawn) }
    }
}

impl<S: ThreadSpawn> ThreadPoolBuilder<S> {
    /// Starts the pool.
    ///
    /// # Errors
    ///
    /// If a thread cannot start, there would be too many, or the settings contradict each other.
    ///
    /// # Examples
    ///
    /// ```
    /// assert!(parlin::ThreadPoolBuilder::new().num_threads(2).build().is_ok());
    /// assert!(parlin::ThreadPoolBuilder::new().num_threads(usize::MAX).build().is_err());
    /// ```
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.start_pool().map(ThreadPool::new).map_err(ThreadPoolBuildError)
    }

    /// Starts the global pool, which serves every call made outside [`ThreadPool::install`].
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and if the global pool has already started.
    ///
    /// # Examples
    ///
    /// ```
    /// parlin::ThreadPoolBuilder::new().num_threads(3).build_global().unwrap();
    /// assert_eq!(parlin::current_num_threads(), 3);
    /// assert!(parlin::ThreadPoolBuilder::new().build_global().is_err());
    /// ```
    pub fn build_global(mut self) -> Result<(), ThreadPoolBuildError> {
        self.options.is_global = true;
        let outcome = global::try_set(|| self.start_pool());
        outcome.unwrap_or(Err(BuildErrorKind::GlobalPoolStarted)).map_err(ThreadPoolBuildError)
    }

    fn start_pool(mut self) -> Result<Arc<Registry>, BuildErrorKind> {
        self.options.has_custom_spawn = S::IS_CUSTOM;
        self.options.start_pool(&mut |worker| self.spawn.spawn(worker))
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.options.num_threads)
            .field("max_threads", &self.options.max_threads)
            .field("stack_size", &self.options.stack_size)
            .finish_non_exhaustive()
    }
}
