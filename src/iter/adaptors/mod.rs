//! Adaptors.
//!
//! Each is a struct that `adaptor!` declares from an [`Operator`](super::pipeline::Operator). Most
//! operators append a [`Stage`](super::pipeline::Stage), as in `map.rs`. Those that move items to
//! other positions wrap the source, as in `rev.rs`.

// The sources and stages here are `pub` only because hidden items of public traits mention them.
#![allow(missing_debug_implementations)]

mod any_while;
mod binary;
mod chunks;
mod cloned;
mod configured;
mod filter;
mod flatten;
mod fold;
mod init;
mod inner;
mod inspect;
mod map;
mod map_init;
mod prefix;
mod rev;
mod staged;

pub use any_while::{SkipAnyWhile, TakeAnyWhile, WhileSome};
pub use binary::{Chain, Interleave, InterleaveShortest, Zip, ZipEq};
pub use chunks::{Chunks, FoldChunks, FoldChunksWith, StepBy};
pub use cloned::{Cloned, Copied};
pub use configured::{Configured, MaxLen, MinLen};
pub use filter::{Filter, FilterMap, Positions};
pub use flatten::{FlatMap, FlatMapIter, Flatten, FlattenIter};
pub use fold::{Fold, FoldWith, TryFold, TryFoldWith};
pub use inspect::{Inspect, PanicFuse, Update};
pub use map::Map;
pub use map_init::{MapInit, MapWith};
pub use prefix::{
    DefaultIfEmpty, Enumerate, ExponentialBlocks, Intersperse, ProcessResults, Skip, SkipAny,
    SkipWhile, Take, TakeAny, TakeWhile, UniformBlocks,
};
pub use rev::Rev;

pub(crate) use binary::ZipSource;
pub(crate) use configured::{SettingOp, apply_options};
pub(crate) use filter::FilterStage;
pub(crate) use map::MapStage;
pub(crate) use staged::Staged;
