//! The keyed core, on which grouping, the set operators and the joins are built.
//!
//! 1. The [`collector`] passes each [`row`] to its [`run`] of the input, which [`fold`]s it into a
//!    [`table`] of its own. The table's [`index`] uses direct addressing or hashing, according to the
//!    keys' [`fingerprint`]s. Where keys rarely repeat, it appends rows without a lookup. The
//!    accumulators of integer keys in a narrow range are in a [`dense`] array instead.
//! 2. A finished table is a segment. Segments are combined by a parallel [`merge`] over hash
//!    partitions, in the order that their [`merge_tree`] defines.
//!
//! [`aggregate`] uses these steps to keep one accumulator for each key, and [`groups`] to keep all
//! items. [`shared_index`] is the read-only index that a join probes. [`byte_counts`] is a fast
//! path for keys of one byte.
//!
//! Only [`collector`], [`kernel`], [`aggregate`] and the entry points of [`groups`] know the types of
//! keys and values. The rest is compiled once, and calls the kernel for each batch.

mod aggregate;
mod byte_counts;
mod collector;
mod dense;
mod fingerprint;
mod fold;
mod groups;
mod index;
mod kernel;
mod merge;
mod merge_tree;
mod row;
mod run;
mod shared_index;
mod table;

pub(super) use aggregate::{Aggregation, aggregate_rows};
pub(super) use byte_counts::count_bytes;
pub(super) use fingerprint::has_exact_fingerprint;
pub(super) use groups::{group_into_ranges, group_into_vecs};
pub(super) use row::Row;
pub(super) use shared_index::SharedIndex;
