//! The threads of a pool: its workers, the injected threads, and the monitor that injects them.

mod injected;
mod monitor;
pub(super) mod thread_builder;
mod throughput;
mod worker;

use super::primitives::config::Config;
use super::scheduler::registry::{Registry, ThreadMains};
use crate::sync::{Arc, asymmetric_fence};

/// Creates a pool that has no threads yet.
pub(super) fn create_registry(config: Config) -> Arc<Registry> {
    asymmetric_fence::prepare();
    Registry::new(
        config,
        ThreadMains { injected: injected::thread_main, monitor: monitor::thread_main },
    )
}
