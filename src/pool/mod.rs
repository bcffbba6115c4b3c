//! The work-stealing pool.
//!
//! A pool has a global FIFO queue and `num_threads` *slots*, each with a local LIFO queue. A thread
//! holds a slot while it runs jobs, whether it is one of the pool's workers or an external thread
//! that takes part in its own call.
//!
//! The queues hold tasks and *help requests*. The pending work of a `join`, a scope or a loop stays
//! in that operation's *work group*, and a help request only asks a thread to come and take some. So
//! an operation can always finish its own work, wherever its requests are, and a waiting thread can
//! find the work that it depends on without running anything else.
//!
//! Each module imports only from those listed after it:
//!
//! | Module | Contents |
//! | --- | --- |
//! | [`builder`], [`thread_pool`] | The user's handle on a pool |
//! | [`spawn`](mod@spawn), [`broadcast`](mod@broadcast), [`current`], [`stats`] | Calls on the current pool |
//! | [`fork_join`] | `join`, scopes and `install` |
//! | [`global`] | The global pool |
//! | [`threads`] | The job loops, and the starvation monitor |
//! | [`scheduler`] | The registry, a thread's context, work groups, and waiting. Its preamble shows why no wait deadlocks. |
//! | [`primitives`] | Slots, queues, and the sleep protocol of idle workers |

mod broadcast;
mod builder;
mod current;
mod fork_join;
mod global;
#[cfg(all(test, parlin_loom))]
pub(crate) mod models;
mod primitives;
mod scheduler;
mod spawn;
mod stats;
mod thread_pool;
mod threads;

pub use broadcast::{broadcast, spawn_broadcast};
pub use builder::{ThreadPoolBuildError, ThreadPoolBuilder};
pub use current::{
    Yield, current_num_threads, current_thread_has_pending_tasks, current_thread_index,
    set_concurrency_limit, with_priority, yield_local, yield_now,
};
pub use fork_join::broadcast_context::BroadcastContext;
pub use fork_join::join::{FnContext, join, join_context};
pub use fork_join::scope::{Scope, in_place_scope, scope};
pub use fork_join::scope_fifo::{ScopeFifo, in_place_scope_fifo, scope_fifo};
pub use primitives::config::max_num_threads;
pub use primitives::priority::Priority;
pub use scheduler::injection::blocking;
pub use spawn::{spawn, spawn_fifo};
pub use stats::{PoolStats, current_pool_stats};
pub use thread_pool::ThreadPool;
pub use threads::thread_builder::ThreadBuilder;

pub(crate) use fork_join::entry::{as_external_thread, in_pool, in_pool_with_items};
pub(crate) use fork_join::join::run_all;
pub(crate) use fork_join::scope::{PollCallback, ScopedTask};
pub(crate) use fork_join::stack_job::{ErasedJob, StackJob, resume_first_panic};
pub(crate) use global::{global_if_started, global_queue_id, with_current_pool};
pub(crate) use primitives::current_task;
pub(crate) use primitives::job_class::CostHint;
pub(crate) use primitives::spin::spin_until;
pub(crate) use primitives::split_flag::SplitFlag;
pub(crate) use primitives::wait_list::{Deadline, WaiterKey};
pub(crate) use scheduler::context::Context;
pub(crate) use scheduler::event::{EventCount, with_slots_suspended};
pub(crate) use scheduler::group_wait::{try_enter, try_help_descendants};
pub(crate) use scheduler::injection::blocking_on_task;
pub(crate) use scheduler::job::{Job, QueuedTask};
pub(crate) use scheduler::registry::{QueueId, Registry};
pub(crate) use scheduler::spare::{
    mark_awaitable, may_be_awaited, spawn_detached_spare_thread, spawn_spare_thread,
    try_run_as_spare,
};
pub(crate) use scheduler::work_group::{Work, WorkGroup};
pub(crate) use spawn::{Route, submit};
