//! Support for other crates, each behind the Cargo feature of its name.
//!
//! The traits here are in the [`prelude`](crate::prelude).

#[cfg(feature = "indexmap")]
pub mod indexmap;
#[cfg(feature = "indicatif")]
pub mod indicatif;
#[cfg(feature = "ndarray")]
pub mod ndarray;
