//! The execution of operators that read all of their input before they yield.

mod buffered;
mod erased;
mod executor;
mod storage;

pub(super) use buffered::blocking_operator;
pub use buffered::{BlockingOperator, Buffered, collect_result};
pub(super) use erased::{ErasedSlice, ErasedVec, ItemType, with_constant_size};
pub use executor::{Interrupted, PhaseExecutor};
pub(super) use storage::{ErasedList, assemble, store_items};
