//! Each program has a seeded `generate_input` function, and a `run` function, which is timed.
#![allow(dead_code, reason = "only the sequential copy of each `generate_input` is called")]

use super::lib;

pub mod combinatorial;
pub mod holdout;
pub mod numeric;
pub mod text;
