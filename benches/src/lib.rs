//! The harness that parlin's benchmark programs share.
//!
//! A program defines each case on a [`Suite`]: an input generator, and one variant for each library.
//! The suite checks every variant's result against the sequential one, and passes the case as a
//! [`Benchmark`] to the program's handler, which measures its time ([`timing`]) or its memory.
//!
//! The scoreboard's cases are not in this library, so the other programs build without them.

mod benchmark;
pub mod interfaces;
pub mod queries;
mod selection;
mod suite;
pub mod timing;

pub use benchmark::{Benchmark, Implementation, Metric, Variant};
pub use selection::Selection;
pub use suite::{CaseBuilder, Suite, format_case_name, format_count};
