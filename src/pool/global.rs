//! The global pool, and the choice between it and the current one.

use std::sync::OnceLock;

use super::primitives::config::Config;
use super::scheduler::context::Context;
use super::scheduler::registry::{QueueId, Registry};
use super::threads;
use super::threads::thread_builder::{DefaultSpawn, ThreadBuilder, ThreadSpawn};
use crate::platform::fork::ProcessLocal;
use crate::sync::{Arc, Mutex};

#[derive(Default)]
struct GlobalPool {
    registry: OnceLock<Arc<Registry>>,
    /// Held while the pool is built.
    build_lock: Mutex<()>,
}

/// A forked child starts with a new one.
static GLOBAL: ProcessLocal<GlobalPool> = ProcessLocal::new();

/// Returns the global pool. Unless a builder came first, this starts the default one.
#[inline]
pub(super) fn get_or_start() -> &'static Arc<Registry> {
    GLOBAL.get().registry.get().unwrap_or_else(start_default_pool)
}

pub(crate) fn global_if_started() -> Option<Arc<Registry>> {
    GLOBAL.get().registry.get().cloned()
}

pub(crate) fn global_queue_id() -> QueueId {
    get_or_start().global_queue_id().clone()
}

/// Calls `f` with the pool that this thread is working in, or else with the global one.
pub(crate) fn with_current_pool<R>(f: impl FnOnce(&Arc<Registry>) -> R) -> R {
    Context::with_current(|cx| f(cx.map_or_else(|| get_or_start(), Context::pool)))
}

#[cold]
fn start_default_pool() -> &'static Arc<Registry> {
    let global = GLOBAL.get();
    let _build_guard = global.build_lock.lock();
    global.registry.get_or_init(|| {
        let pool = threads::create_registry(Config::detect(None));
        // Callers can finish their own work, so the pool goes on with the workers that start.
        for index in 0..pool.num_threads() {
            if DefaultSpawn.spawn(ThreadBuilder::new(&pool, index, None)).is_err() {
                break;
            }
        }
        pool
    })
}

/// Makes the result of `build` the global pool. Returns `None` if there already is one.
pub(super) fn try_set<E>(
    build: impl FnOnce() -> Result<Arc<Registry>, E>,
) -> Option<Result<(), E>> {
    let global = GLOBAL.get();
    let _build_guard = global.build_lock.lock();
    if global.registry.get().is_some() {
        return None;
    }
    Some(build().map(|pool| drop(global.registry.set(pool))))
}
