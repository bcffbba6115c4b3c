//! Sorting and selection by comparisons: a stable [`sample_sort`] and [`merge_sort`], an unstable
//! [`quicksort`], and a quickselect in [`select`].

mod merge;
pub(super) mod merge_sort;
mod moves;
mod partition;
pub(super) mod quicksort;
pub(super) mod runs;
pub(super) mod sample_sort;
pub(super) mod select;
