//! Spawning a pool's workers, through std or through the user's spawn handler.

use std::{fmt, io};

use super::worker;
use crate::pool::scheduler::registry::Registry;
use crate::sync::{Arc, thread};

/// A worker that needs a thread. See [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler).
///
/// If it is dropped rather than run, the pool goes on without that worker.
pub struct ThreadBuilder {
    pool: Arc<Registry>,
    index: usize,
    name: Option<String>,
    has_started: bool,
}

impl ThreadBuilder {
    pub(crate) fn new(pool: &Arc<Registry>, index: usize, name: Option<String>) -> Self {
        pool.register_worker(index);
        Self { pool: Arc::clone(pool), index, name, has_started: false }
    }

    /// Returns the worker's index, from 0.
    ///
    /// # Examples
    ///
    /// ```
    /// parlin::ThreadPoolBuilder::new().num_threads(2).build_scoped(
    ///     |worker| {
    ///         assert!(worker.index() < 2);
    ///         worker.run();
    ///     },
    ///     |_| (),
    /// )?;
    /// # Ok::<(), parlin::ThreadPoolBuildError>(())
    /// ```
    pub fn index(&self) -> usize {
        self.index
    }

    /// Returns the name that [`thread_name`](crate::ThreadPoolBuilder::thread_name) gave the worker.
    ///
    /// # Examples
    ///
    /// ```
    /// parlin::ThreadPoolBuilder::new().thread_name(|_| "mixer".into()).build_scoped(
    ///     |worker| {
    ///         assert_eq!(worker.name(), Some("mixer"));
    ///         worker.run();
    ///     },
    ///     |_| (),
    /// )?;
    /// # Ok::<(), parlin::ThreadPoolBuildError>(())
    /// ```
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Returns the size that [`stack_size`](crate::ThreadPoolBuilder::stack_size) has set.
    ///
    /// # Examples
    ///
    /// ```
    /// parlin::ThreadPoolBuilder::new().stack_size(1 << 20).build_scoped(
    ///     |worker| {
    ///         assert_eq!(worker.stack_size(), Some(1 << 20));
    ///         worker.run();
    ///     },
    ///     |_| (),
    /// )?;
    /// # Ok::<(), parlin::ThreadPoolBuildError>(())
    /// ```
    pub fn stack_size(&self) -> Option<usize> {
        self.pool.config.stack_size
    }

    /// Runs the worker on this thread until the pool has been dropped and has nothing left to run.
    ///
    /// # Examples
    ///
    /// ```
    /// let builder = parlin::ThreadPoolBuilder::new();
    /// let answer = builder.build_scoped(|worker| worker.run(), |pool| pool.install(|| 42));
    /// assert_eq!(answer.unwrap(), 42);
    /// ```
    pub fn run(mut self) {
        self.has_started = true;
        worker::thread_main(&self.pool, self.index);
    }

    pub(crate) fn std_builder(&self) -> thread::Builder {
        self.pool.config.thread_builder(self.name.clone())
    }
}

impl Drop for ThreadBuilder {
    fn drop(&mut self) {
        if !self.has_started {
            self.pool.end_worker_startup();
        }
        self.pool.unregister_worker(self.index);
    }
}

impl fmt::Debug for ThreadBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ThreadBuilder").field("index", &self.index).field("name", &self.name))
            .field("stack_size", &self.stack_size())
            .finish()
    }
}

/// A way to give workers threads. Users cannot name it.
pub trait ThreadSpawn {
    /// Whether threads come from the user, so that the pool cannot start more like them.
    const IS_CUSTOM: bool;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()>;
}

#[derive(Debug, Default)]
pub struct DefaultSpawn;

impl ThreadSpawn for DefaultSpawn {
    const IS_CUSTOM: bool = false;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()> {
        let pool = Arc::clone(&worker.pool);
        pool.threads.spawn(worker.std_builder(), || worker.run())
    }
}

#[derive(Debug)]
pub struct CustomSpawn<F>(pub(crate) F);

impl<F: FnMut(ThreadBuilder) -> io::Result<()>> ThreadSpawn for CustomSpawn<F> {
    const IS_CUSTOM: bool = true;

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()> {
        (self.0)(worker)
    }
}
