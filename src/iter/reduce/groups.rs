//! The accumulator of a [deterministic](super::deterministic) reduction, and how two of them merge.
//!
//! A run that starts inside a group cannot combine that group's values, as the first ones are
//! missing. It stores them until it is merged with the preceding run:
//!
//! ```text
//! groups   |        |        |        |        |
//! run           [head|      tree       |stored or folded)
//! ```

use std::mem;

use super::erased::DynReducer;
use super::floats;
use super::reducer::{GroupOrder, Reducer};
use super::tree::ReductionTree;

/// The accumulator of a run.
pub(super) struct GroupedRun<T> {
    /// The position after the run's last one.
    pub(super) end: usize,
    /// Whether the run has reached the start of a group.
    pub(super) is_aligned: bool,
    /// The values before the first group that starts in the run.
    head: Vec<T>,
    /// The complete groups after `head`.
    tree: ReductionTree<T>,
    /// The values of the current group, unless they are combined into `folded` as they arrive.
    stored: Vec<T>,
    pub(super) folded: Option<T>,
}

impl<T> GroupedRun<T> {
    /// Where the values of the current group are stored.
    #[inline(always)]
    pub(super) fn get_values_mut(&mut self) -> &mut Vec<T> {
        if self.is_aligned { &mut self.stored } else { &mut self.head }
    }

    /// The values that may be final. Nothing is appended to `head` after a final value.
    pub(super) fn candidates_for_final(&self) -> impl Iterator<Item = &T> {
        self.head.last().into_iter().chain(self.tree.values()).chain(&self.folded)
    }
}

/// The boundaries of the groups, and the order within each.
pub(super) struct GroupLayout<'a, T> {
    reducer: &'a dyn DynReducer<T>,
    pub(super) order: GroupOrder,
    group_len_log2: u32,
    /// What is added to the driver's positions.
    offset: usize,
}

impl<'a, T: Send> GroupLayout<'a, T> {
    /// Groups of `group_len` positions, rounded down to a power of two.
    #[inline]
    pub(super) fn new(reducer: &'a impl Reducer<T>, order: GroupOrder, group_len: usize) -> Self {
        Self { reducer, order, group_len_log2: group_len.ilog2(), offset: 0 }
    }

    /// One group, folded from left to right. If `has_prefix`, its first value is the `prefix` of
    /// [`finish`](Self::finish), so every run starts inside the group.
    #[inline]
    pub(super) fn single_fold(reducer: &'a impl Reducer<T>, has_prefix: bool) -> Self {
        Self { offset: has_prefix.into(), ..Self::new(reducer, GroupOrder::LeftFold, usize::MAX) }
    }

    #[inline]
    pub(super) fn limit_group_len(&mut self, max_len: usize) {
        self.group_len_log2 = self.group_len_log2.min(max_len.max(1).ilog2());
    }

    #[inline]
    pub(super) fn get_group_len(&self) -> usize {
        1 << self.group_len_log2
    }

    /// The number of positions from `position` to the end of its group.
    #[inline]
    pub(super) fn remaining_in_group(&self, position: usize) -> usize {
        (!position & (self.get_group_len() - 1)) + 1
    }

    #[inline]
    fn is_group_start(&self, position: usize) -> bool {
        position.trailing_zeros() >= self.group_len_log2
    }

    pub(super) fn start_run(&self, position: usize) -> GroupedRun<T> {
        let position = position + self.offset;
        GroupedRun {
            end: position,
            is_aligned: self.is_group_start(position),
            head: Vec::new(),
            tree: ReductionTree::new(),
            stored: Vec::new(),
            folded: None,
        }
    }

    /// Records that the values of `len` more positions were added to `run`.
    #[inline]
    pub(super) fn advance(&self, run: &mut GroupedRun<T>, len: usize) {
        debug_assert!(len <= self.remaining_in_group(run.end));
        run.end += len;
        if self.is_group_start(run.end) {
            self.end_group(run);
        }
    }

    /// Adds `values` to the current group.
    #[inline(never)]
    pub(super) fn extend(&self, run: &mut GroupedRun<T>, mut values: Vec<T>) {
        match (run.is_aligned, self.order) {
            (false, _) => run.head.append(&mut values),
            (true, GroupOrder::LeftFold) => {
                run.folded = self.reducer.fold(run.folded.take(), &mut values);
            }
            (true, _) => run.stored.append(&mut values),
        }
    }

    #[inline(never)]
    pub(super) fn merge(&self, mut left: GroupedRun<T>, right: GroupedRun<T>) -> GroupedRun<T> {
        self.extend(&mut left, right.head);
        if !right.is_aligned {
            return GroupedRun { end: right.end, ..left };
        }
        // A flush may have added a value to a group that has no position yet.
        if !self.is_group_start(left.end) || left.folded.is_some() || !left.stored.is_empty() {
            self.end_group(&mut left);
        }
        left.tree.append(right.tree, self.reducer);
        GroupedRun { head: left.head, tree: left.tree, ..right }
    }

    /// The result for `prefix` followed by `run`.
    #[inline(never)]
    pub(super) fn finish(&self, prefix: Option<T>, mut run: GroupedRun<T>) -> Option<T> {
        let last = self.take_group(&mut run);
        let groups = run.tree.finish(last, self.reducer);
        // Without a prefix, there is a head only if an early stop has skipped the first run.
        if prefix.is_none() && run.head.is_empty() {
            return groups;
        }
        self.reducer.combine_options(self.reducer.fold(prefix, &mut run.head), groups)
    }

    /// Removes the current group from `run`, and returns its value.
    fn take_group(&self, run: &mut GroupedRun<T>) -> Option<T> {
        match self.order {
            GroupOrder::Lanes if !run.stored.is_empty() => {
                floats::sum_into_first(&mut run.stored);
                run.stored.truncate(1);
                run.stored.pop()
            }
            GroupOrder::Trees if !run.stored.is_empty() => {
                self.reducer.fold_in_trees(&mut run.stored)
            }
            _ => run.folded.take(),
        }
    }

    #[inline(never)]
    fn end_group(&self, run: &mut GroupedRun<T>) {
        if mem::replace(&mut run.is_aligned, true) {
            let index = run.end.saturating_sub(1) >> self.group_len_log2;
            let value = self.take_group(run);
            run.tree.push_leaf(index, value, self.reducer);
        }
    }
}
