//! A slice and its order with the item type erased, and every `unsafe` move of a comparison sort.
//!
//! The algorithms work on an [`ErasedSlice`], so they are compiled once, with this library. A call
//! of a sort instantiates only the inner loops, which are the [`Kernels`](slice::Kernels).
//!
//! One rule keeps the moves sound. Of an item and its bitwise copy, exactly one is *live*, and user
//! code sees only that one. A step copies each item after the last call of user code on it, and the
//! copies become live only when the whole step has succeeded. A panic during the step therefore
//! leaves the originals live, with every change that was made to them through a `Cell`.
#![allow(unsafe_code)]

mod classify;
mod classify_kernel;
mod kernels;
mod leaf_kernel;
mod merge;
mod merge_kernel;
mod partition_kernel;
mod permute;
mod reference_merge;
mod slice;
mod strings;

pub(super) use classify::{SAMPLES_PER_SPLITTER, classify};
pub(super) use kernels::with_erased_slice;
pub(super) use leaf_kernel::MAX_LEAF_LEN;
pub(super) use merge::{find_merge_split, merge_four_runs};
pub(super) use permute::SharedPointer;
pub(crate) use permute::permute;
pub(super) use slice::{
    BATCH_LEN, BLOCK_LEN, ErasedSlice, MAX_TREE_BUCKETS, Pivot, Scratch, TieSide, prefetch_bytes,
    specialize_item_size, swap_bytes,
};
