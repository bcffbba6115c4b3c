//! From a builder's options to a running pool.

use std::io;
use std::mem::DropGuard;
use std::time::Duration;

use super::error::BuildErrorKind;
use crate::pool::primitives::config::{self, CallerParticipation, Config, Handlers};
use crate::pool::scheduler::broadcast_queue;
use crate::pool::scheduler::context::Context;
use crate::pool::scheduler::registry::Registry;
use crate::pool::threads::{self, thread_builder::ThreadBuilder};
use crate::sync::Arc;

/// What the user has set.
#[derive(Default)]
pub(super) struct BuilderOptions {
    /// Zero if it is not set.
    pub(super) num_threads: usize,
    pub(super) max_threads: Option<usize>,
    pub(super) idle_timeout: Option<Duration>,
    pub(super) stack_size: Option<usize>,
    pub(super) thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    pub(super) handlers: Handlers,
    pub(super) caller_participates: Option<bool>,
    pub(super) uses_current_thread: bool,
    pub(super) has_custom_spawn: bool,
    pub(super) is_global: bool,
}

impl BuilderOptions {
    /// Creates the pool, and passes each worker to `spawn`.
    pub(super) fn start_pool(
        mut self,
        spawn: &mut dyn FnMut(ThreadBuilder) -> io::Result<()>,
    ) -> Result<Arc<Registry>, BuildErrorKind> {
        let uses_current_thread = self.uses_current_thread;
        let mut thread_name = self.thread_name.take();
        let mut config = self.into_config()?;
        if uses_current_thread && Context::with_current(|cx| cx.is_some()) {
            return Err(BuildErrorKind::AlreadyInPool);
        }
        let indices = usize::from(uses_current_thread)..config.num_threads;
        let names: Vec<_> =
            indices.clone().map(|index| Some(thread_name.as_mut()?(index))).collect();
        config.name_prefix = names.first().cloned().flatten();
        let pool = threads::create_registry(config);

        let close_on_failure = DropGuard::new(&pool, Registry::close);
        let mut own_slot = None;
        if uses_current_thread {
            pool.register_worker(0);
            pool.end_worker_startup();
            own_slot = pool.slots.try_acquire(Some(0));
        }
        for (index, name) in indices.zip(names) {
            spawn(ThreadBuilder::new(&pool, index, name)).map_err(BuildErrorKind::Spawn)?;
        }
        DropGuard::dismiss(close_on_failure);
        if let Some(slot) = own_slot {
            broadcast_queue::attach_current_thread(&pool, 0);
            Context::enter_permanently(&pool, slot);
        }
        Ok(pool)
    }

    fn into_config(self) -> Result<Config, BuildErrorKind> {
        let is_limited = self.num_threads > 0;
        let defaults = Config::detect(is_limited.then_some(self.num_threads));
        let max_threads = self.max_threads.unwrap_or(usize::MAX);
        let num_threads = if is_limited {
            self.num_threads
        } else {
            defaults.num_threads.min(max_threads).max(1)
        };
        if num_threads > config::max_num_threads() {
            return Err(BuildErrorKind::TooManyThreads(num_threads));
        }
        if max_threads < num_threads {
            return Err(BuildErrorKind::MaximumTooLow { max_threads, num_threads });
        }

        // A caller would lack the stack size and the setup that the pool's threads have.
        let has_thread_setup =
            self.stack_size.is_some() || self.handlers.start.is_some() || self.has_custom_spawn;
        let caller_participation =
            if has_thread_setup || !self.caller_participates.unwrap_or(self.is_global) {
                CallerParticipation::Never
            } else if self.is_global && !is_limited {
                CallerParticipation::Always
            } else {
                CallerParticipation::WithSlot
            };
        let max_injected = match self.max_threads {
            _ if self.has_custom_spawn => 0,
            Some(max_threads) => max_threads - num_threads,
            // A handler that expects no further threads may index an array by the thread's index.
            None if is_limited || self.handlers.has_thread_handler() => 0,
            None => defaults.max_injected,
        };
        Ok(Config {
            num_threads,
            max_injected,
            idle_timeout: self.idle_timeout.unwrap_or(defaults.idle_timeout),
            caller_participation,
            stack_size: self.stack_size,
            uses_current_thread: self.uses_current_thread,
            handlers: self.handlers,
            ..defaults
        })
    }
}
