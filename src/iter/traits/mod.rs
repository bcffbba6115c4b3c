//! The public traits. Each method is an example and a call: the logic lives elsewhere.

pub(crate) mod advice;
mod cancellable;
mod control;
mod convert;
pub(crate) mod extend;
pub(crate) mod fallible;
mod indexed;
mod parallel;
mod shareable;
pub(crate) mod slice;
pub(crate) mod slice_mut;
pub(crate) mod slice_order;
pub(crate) mod string;

pub use cancellable::Cancellable;
pub use control::ParallelControl;
pub use convert::*;
pub use extend::ParallelExtend;
pub use fallible::Try;
pub use indexed::IndexedParallelIterator;
pub use parallel::ParallelIterator;
pub use shareable::Shareable;
