//! The guarantees of the pool.

#[path = "../common/mod.rs"]
mod common;

mod broadcasts;
mod builder;
mod fairness;
mod fork_join;
mod injection;
mod isolation;
mod limits;
mod priorities;
mod scopes;
mod support;
mod thread_index;
mod threads;
