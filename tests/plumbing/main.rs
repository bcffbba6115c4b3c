//! Iterators, producers and consumers from outside the crate, against the sequential result.

#[path = "../common/mod.rs"]
mod common;

mod contract_violations;
mod erased;
mod fixtures;
mod promises;
mod random_pipelines;
mod self_scheduled;
