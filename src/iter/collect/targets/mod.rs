//! `FromParallelIterator` and `ParallelExtend` for std's types.
//!
//! The items are collected in parallel and in source order, usually into a vector, from which the
//! target is built. Each target therefore behaves as if it received the items one by one.

mod collections;
mod fallible;
pub(crate) mod hashed;
mod pairs;
mod text;
