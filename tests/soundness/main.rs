//! Safe code cannot cause undefined behaviour, however badly it behaves.
//!
//! Many of these calls may panic or give a wrong result. They must not drop an item twice, hang, or
//! access invalid memory, which `.ci/asan` detects.

#[path = "../common/mod.rs"]
mod common;

mod contract_violations;
mod forgetting;
mod panics;
mod zero_sized;

use std::panic::{self, AssertUnwindSafe};

/// Long enough for several blocks, and for the parallel paths of sorts and queries.
const LEN: usize = 20_000;

/// Whether `f` panics.
fn panics<R>(f: impl FnOnce() -> R) -> bool {
    panic::catch_unwind(AssertUnwindSafe(|| drop(f()))).is_err()
}
