//! The driver, which decides which thread runs which block of a pipeline.
//!
//! It sees the source as an [`ErasedSource`], and the stage and the consumer as trait objects. So it
//! is compiled once, with the library, and a user's build compiles little more than the block loop.

pub(crate) mod batches;
mod cost;
mod dispatch;
mod entry;
mod erased_pipeline;
mod erased_source;
mod invocation;
#[cfg(all(test, parlin_loom))]
mod models;
mod operation;
mod partial_results;
mod partitioner;
mod promotable_range;
mod runner;
mod short_call;
mod source_range;
mod split_policy;
pub(crate) mod team;

pub(crate) use cost::block_sizer::BlockSizer;
pub(crate) use dispatch::drive_batch;
pub(crate) use entry::{drive, drive_consecutive};
pub(crate) use erased_source::{ErasedSource, SourceType, with_source_type};
