//! Parallel iterators: their traits, adaptors and sources.
//!
//! | Trait | Gives |
//! | --- | --- |
//! | [`IntoParallelIterator`], [`IntoParallelRefIterator`], [`IntoParallelRefMutIterator`] | `into_par_iter`, `par_iter`, `par_iter_mut` |
//! | [`ParallelBridge`] | A sequential iterator as the source |
//! | [`ParallelIterator`] | `map`, `filter`, `sum`, `collect` and most other methods |
//! | [`IndexedParallelIterator`] | `zip`, `rev` and the others that need a length |
//! | [`ParallelQuery`] | Groups, joins, sets, orders and scans |
//! | [`ParallelControl`] | Limits, cancellation and ordered streaming |
//! | [`Source`] | A type of your own as the source |
//! | Those of [`plumbing`] | Adaptors and consumers of your own, as in rayon |
//!
//! The structs and aliases are what those methods return, and seldom need naming.

pub(crate) mod adaptors;
pub(crate) mod collect;
mod driver;
mod ordered;
pub(crate) mod paths;
pub(crate) mod pipeline;
pub mod plumbing;
pub(crate) mod query;
pub(crate) mod reduce;
pub(crate) mod sources;
mod terminal;
pub(crate) mod traits;

pub use either::Either;

pub use adaptors::*;
pub use ordered::IntoSeq;
pub use pipeline::{IndexedSource, OPEN_ENDED, Source, Yield};
pub use query::*;
pub use sources::*;
pub use traits::*;
