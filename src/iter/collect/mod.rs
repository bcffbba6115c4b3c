//! Storing the items of a pipeline in source order.
//!
//! | Modules | Role |
//! | --- | --- |
//! | [`targets`] | `FromParallelIterator` and `ParallelExtend` for std's types. Most build a vector first. |
//! | [`vec`] | Collects a vector, by one of the two methods below |
//! | [`exact`] | With one item for each position, every item is written directly to its final slot. |
//! | [`chunk_list`] | Otherwise each run fills a list of chunks, which are concatenated at the end. |
//!
//! # Panic safety
//!
//! At every instant each item has exactly one owner, and that owner's `Drop` drops it. Unwinding
//! therefore needs no cleanup code. A chunk is an ordinary `Vec`. Exact collection writes into the
//! spare capacity of the destination, which the destination does not own yet, so there ownership
//! moves in four steps:
//!
//! 1. An item that has not been processed belongs to the source, or to the part of it that a thread
//!    has taken.
//! 2. While a block is written, a local [`InitializedSlice`] counts its items. If a closure panics,
//!    that drops exactly the slots written so far.
//! 3. At the end of the block they pass to the `InitializedSlice` of the run. Runs are merged only
//!    if they are adjacent, so no slice covers an unwritten slot.
//! 4. `set_len` passes the run that starts at position 0 to the vector. This is the only step that
//!    changes the vector's length, and it follows the driver's return.
//!
//! After a panic the driver waits for all threads, drops every run and the unprocessed parts of the
//! source, and then resumes the panic on the calling thread. Step 4 never happens, so the vector
//! keeps its original items. After a cancellation the vector receives only the gap-free prefix.
//!
//! [`InitializedSlice`]: crate::iter::terminal::buffer::InitializedSlice

pub(crate) mod chunk_list;
mod exact;
pub(crate) mod targets;
pub(crate) mod vec;
