//! The slice sorts: their results against std's, their resource bounds, and their panic safety.

#[path = "../common/mod.rs"]
mod common;

mod faults;
mod inputs;
mod key_types;
mod limits;
mod results;
