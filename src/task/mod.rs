//! Tasks: closures that run on a pool, with handles on their results.
//!
//! ```
//! use parlin::task;
//!
//! let parts = (1..=3).map(|i| task::spawn(move || i * i));
//! let total = task::when_all(parts).then(|parts| parts.unwrap().iter().sum::<i32>());
//! assert_eq!(total.wait().unwrap(), 14);
//! ```
//!
//! [`spawn`] starts a task, and [`Builder`] starts one with options. A [`Task`] can be waited for,
//! awaited or continued. Every task runs, or its waiter gets an [`Error`] that names the cause.

mod builder;
mod cancellation;
mod cell;
mod combine;
mod current;
mod error;
mod handle;
mod header;
mod lifecycle;
#[cfg(all(test, parlin_loom))]
mod models;
mod options;
pub(crate) mod scheduler;
mod scoped;
mod subscription;
mod wait;

pub use builder::{Builder, spawn};
pub use cancellation::future::CancelledFuture;
pub use cancellation::token::{CancelOnDrop, CancellationToken, Cancelled};
pub use combine::{First, when_all, when_any};
pub use error::Error;
pub use handle::Task;

pub use crate::pool::Priority;

pub(crate) use scheduler::handle::SchedulerHandle;
pub(crate) use scheduler::work::{ScheduledHelpers, call_on_scheduler};

/// The items that the crate root re-exports.
pub(crate) mod at_root {
    pub use super::{CancellationToken, Cancelled};

    /// Schedulers: deciding where and when chosen tasks, loops and queries run.
    ///
    /// [`Limited`](scheduler::Limited) bounds how many run at once, [`Context`](scheduler::Context)
    /// runs them on one given thread, and [`Scheduler`](scheduler::Scheduler) is the trait for
    /// writing another.
    pub mod scheduler {
        pub use crate::task::header::Hints;
        pub use crate::task::scheduler::context::{Context, ContextScheduler};
        pub use crate::task::scheduler::limited::Limited;
        pub use crate::task::scheduler::runnable::Runnable;
        pub use crate::task::scheduler::traits::Scheduler;
    }
}
