//! Foreign iterators, run into native sinks and operators.

mod counting;
mod degree;
mod in_order;
mod indexing;
mod iterator;
#[cfg(all(test, parlin_loom))]
mod models;
mod segment_consumer;
mod sequencer;
mod sink_task;
mod terminal;
mod thread_bound;
