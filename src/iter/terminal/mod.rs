//! What all terminal methods share, between them and the driver.

pub(crate) mod buffer;
mod collector;
mod run;

pub(crate) use collector::{
    Collector, CollectorConsumer, collect_into, collect_with, push_block, push_block_scalar,
};
pub(crate) use run::{OpenPipeline, Terminal, run_pipeline};
