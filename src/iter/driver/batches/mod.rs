//! Running a source in batches that are claimed in source order.
//!
//! The driver's partitioner splits a source wherever a thread runs out of work. That is impossible
//! for a stream, and would defeat the window of an ordered pipeline. Both take batches from a
//! [`BatchQueue`] instead, and pass each batch to the driver, which splits it if it is slow.

mod drain;
#[cfg(all(test, parlin_loom))]
mod models;
mod participant;
mod queue;
mod stream;
mod window;

pub(crate) use drain::{DiscardSink, DrainFn, DrainingSource, process_and_discard};
pub(crate) use participant::{Participant, Role, share_queue};
pub(crate) use queue::{Batch, BatchQueue, ClaimError, QueueOptions, ReadPolicy, Remainder};
pub(super) use stream::drive_stream;
pub(crate) use window::{Backoff, Window};
