//! The ordered pipeline: it gives one thread the outputs of a parallel pipeline in source order,
//! while the other threads run a bounded window ahead.
//!
//! `for_each_ordered`, `into_seq` and the operators that count after a filter all use it.
//!
//! | File | Job |
//! | --- | --- |
//! | `sink.rs` | Runs one batch, and cuts its outputs into chunks. An inner pipeline nests. |
//! | `collector.rs` | Collects a batch that has at most one output for each position |
//! | `coordinator.rs` | Assigns the roles in `producers.rs`, `consumer.rs` and `feeder.rs` to threads |
//! | `buffer.rs`, `window_sizer.rs` | The reorder buffer, and the size of its window |
//! | `downstream.rs` | The interface to the code that takes the outputs |
//! | `for_each.rs`, `seq.rs`, `batches.rs` | The three users |

mod batches;
mod buffer;
mod collector;
mod consumer;
mod coordinator;
mod downstream;
mod feeder;
mod for_each;
#[cfg(all(test, parlin_loom))]
mod models;
mod producers;
mod seq;
mod sink;
mod window_sizer;

pub(crate) use batches::{BatchFlow, for_each_batch};
pub(crate) use downstream::{Condition, Unconditional};
pub(crate) use for_each::for_each_chunk;
pub use seq::IntoSeq;
