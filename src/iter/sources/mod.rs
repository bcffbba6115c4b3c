//! Sources: the data that iterators start from.

pub(crate) mod array;
pub(crate) mod bridge;
pub(crate) mod collections;
pub(crate) mod drain;
mod either;
mod optional;
pub(crate) mod owned;
pub(crate) mod range;
pub(crate) mod slice;
mod source_iter;
pub(crate) mod spans;
mod splitter;
mod tuples;
pub(crate) mod values;
pub(crate) mod vec;
mod walk;

pub use bridge::{IterBridge, ParallelBridge};
pub use drain::{ParallelDrainFull, ParallelDrainRange};
pub use source_iter::{SourceIter, from_source};
pub use splitter::{Split, split};
pub use tuples::MultiZip;
pub use values::{Empty, Once, Repeat, RepeatN, empty, once, repeat, repeat_n};
pub use walk::{
    WalkTree, WalkTreePostfix, WalkTreePrefix, walk_tree, walk_tree_postfix, walk_tree_prefix,
};

pub(crate) use optional::OptionSource;
pub(crate) use owned::OwnedSlice;
