//! The protocol between parallel iterators and their consumers, with the same traits and functions
//! as rayon's `iter::plumbing`.
//!
//! Use it to write an adaptor or a consumer, or to keep code that was written for rayon. For a new
//! source of items, [`Source`](super::Source) is shorter.
//!
//! | To write | Implement | And call |
//! | --- | --- | --- |
//! | A source that splits at an index | [`Producer`] | [`bridge`] |
//! | A source that splits where it can | [`UnindexedProducer`] | [`bridge_unindexed`] |
//! | An adaptor | [`Consumer`] and [`Folder`], around another consumer | The base's [`drive_unindexed`] |
//! | A terminal | [`Consumer`], [`Folder`] and [`Reducer`] | [`drive_unindexed`] or [`drive`] |
//!
//! An implementation that breaks the rules of these traits may cause a panic or a wrong result, but
//! this crate never turns that into undefined behaviour.
//!
//! [`drive_unindexed`]: super::ParallelIterator::drive_unindexed
//! [`drive`]: super::IndexedParallelIterator::drive

// A *native* iterator has a `Pipeline`; a *foreign* one has only the methods of this protocol.
// Each row imports only from those below it. A lower row reaches the first two through traits that
// they implement: `DefaultDriver`, `ForeignBase` and `ForeignIter`.
//
// | Files | Job |
// | --- | --- |
// | `import` | Runs a foreign iterator into a native sink, and gives its items their indices |
// | `export` | Runs a native pipeline into a foreign consumer, or presents it as a `Producer` |
// | `forward` | Turns a foreign producer into a pipeline, for a native consumer |
// | `macros`, `native` | Implement the iterator traits for this crate's own types |
// | `origin`, `visit`, `opened` | The types in the hidden methods of the iterator traits |
// | `hints` | Passes a native consumer's requirements to the driver |
// | `protocol` | The public traits |
//
// The consumer traits have hidden methods that accept a whole pipeline or producer. This crate's
// consumers override them, so a foreign iterator that only delegates runs on the native driver. If
// a foreign consumer wraps one, `hints` carries the terminal's requirements past it.

// The types here are `pub` only because hidden items of public traits mention them.
#![allow(missing_debug_implementations)]

mod export;
mod forward;
mod hints;
mod import;
pub(crate) mod macros;
pub(crate) mod native;
mod opened;
pub(crate) mod origin;
mod protocol;
pub(crate) mod visit;

pub use native::bridge;
pub use protocol::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer, UnindexedProducer,
    bridge_producer_consumer, bridge_unindexed,
};

pub(crate) use native::IndexOp;
