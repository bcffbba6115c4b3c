//! Adaptors that combine two iterators. Each struct is also the pipeline of two pipelines.

mod chain;
mod interleave;
mod zip;

pub use chain::Chain;
pub use interleave::{Interleave, InterleaveShortest};
pub use zip::{Zip, ZipEq};

pub(super) use chain::ChainStage;
pub(super) use interleave::InterleaveSource;
pub(crate) use zip::ZipSource;
