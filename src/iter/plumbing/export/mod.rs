//! Native pipelines and foreign producers, run into foreign consumers.

mod driver;
mod leaves;
mod part_consumer;
mod producer;
mod stage_consumer;
mod stream;

pub(super) use leaves::{MAX_ORDERED_LEAF_LEN, run_in_order};
pub(super) use stage_consumer::{StageConsumer, create_part_context, with_split_requests};
