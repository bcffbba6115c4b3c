//! The driver: load balance, stops, panics, options, loops and streaming.

#[path = "../common/mod.rs"]
mod common;

mod bridge;
mod failure;
mod load_balance;
mod loops;
mod options;
mod stack;
mod stops;
mod streaming;
