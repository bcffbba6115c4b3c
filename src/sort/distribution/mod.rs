//! Moves the items of a range into buckets: stably, in place and in parallel. The radix sort and the
//! sample sort differ only in how they choose each item's bucket.
//!
//! The result of a stable sort is unique, so block and bucket sizes may depend on the thread count.

mod block_permutation;
mod distribute;
mod plan;

pub(super) use distribute::distribute;
pub(super) use plan::DistributionPlan;
