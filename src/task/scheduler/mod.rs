//! The trait for schedulers, the built-in schedulers, and how tasks and loops are submitted to them.

pub(super) mod context;
pub(super) mod handle;
pub(super) mod limited;
pub(super) mod runnable;
pub(super) mod traits;
pub(super) mod work;

pub use traits::Scheduler;
