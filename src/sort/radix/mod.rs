//! A stable, in-place, most-significant-digit radix sort over the words of a [key](super::key).
//!
//! The [`driver`] samples a range to build a [`classifier`], and one parallel
//! [`distribution`](super::distribution) moves its items into buckets. A bucket that fits in the
//! cache is a [`leaf`], which one thread sorts; a larger one is distributed again. Numbers with few
//! distinct values are [`counting`]-sorted instead.

mod classifier;
mod counting;
pub(super) mod driver;
mod leaf;
mod words;
