//! Parallel merges through a scratch buffer.

use std::marker::PhantomData;
use std::mem::DropGuard;
use std::ptr;

use super::slice::{ErasedSlice, Scratch};
use crate::sort::executor::GRAIN_LEN;
use crate::sort::indices::find_partition_point;

/// Merges the four runs that the three ascending `boundaries` delimit: pairwise into `scratch`, which
/// is as long as `items`, and from there back. A run may be empty.
///
/// After a cancellation it leaves the items in an unspecified order.
pub(crate) fn merge_four_runs(
    mut items: ErasedSlice<'_>,
    [low_mid, mid, high_mid]: [usize; 3],
    mut scratch: Scratch<'_>,
) {
    assert!(items.len == scratch.len);
    let (low, high) = items.reborrow().split_at(mid);
    let (low_output, high_output) = scratch.reborrow().split_at(mid);
    let low = MergeTask::new(low, low_mid, low_output);
    let high = MergeTask::new(high, high_mid - mid, high_output);
    if !MergeTask::run_both(low, high) {
        return;
    }

    // The copies are complete, and live from here on, so the two slices exchange their roles.
    let ErasedSlice { start, len, context, .. } = items;
    let copies = ErasedSlice { start: scratch.start, len, context, borrow: PhantomData };
    let output = Scratch { start, len, context, borrow: PhantomData };
    let guard = DropGuard::new((), |()| {
        // SAFETY: the last merge has stopped early, so the live copies replace its partial output.
        unsafe { ptr::copy_nonoverlapping(scratch.start, start, len * items.item_size()) }
    });
    if MergeTask::new(copies, mid, output).run() {
        DropGuard::dismiss(guard);
    }
}

/// How many of the first `count` merged items come from `left`. Even if the order is inconsistent,
/// both runs are long enough for the result.
pub(crate) fn find_merge_split(
    left: &ErasedSlice<'_>,
    right: &ErasedSlice<'_>,
    count: usize,
) -> usize {
    find_partition_point(count.saturating_sub(right.len)..count.min(left.len), |from_left| {
        !left.kernels().is_less(right, left, [count - from_left - 1, from_left])
    })
}

/// Two sorted runs, and an output of their total length.
struct MergeTask<'a> {
    left: ErasedSlice<'a>,
    right: ErasedSlice<'a>,
    output: Scratch<'a>,
}

impl<'a> MergeTask<'a> {
    fn new(runs: ErasedSlice<'a>, mid: usize, output: Scratch<'a>) -> Self {
        let (left, right) = runs.split_at(mid);
        Self { left, right, output }
    }

    /// Runs two tasks, and returns whether both filled their whole output.
    fn run_both(mut low: MergeTask<'_>, mut high: MergeTask<'_>) -> bool {
        let executor = low.left.executor();
        let should_fork = low.output.len.min(high.output.len) >= GRAIN_LEN;
        let mut is_low_complete = false;
        let mut is_high_complete = false;
        let mut run_low = || is_low_complete = low.run();
        let mut run_high = || is_high_complete = high.run();
        executor.join_if(should_fork, &mut run_low, &mut run_high);
        is_low_complete && is_high_complete
    }

    /// Returns whether it filled the whole output. A long merge is divided at the middle of that.
    fn run(&mut self) -> bool {
        if self.output.len < 2 * GRAIN_LEN {
            let kernels = self.left.kernels();
            kernels.merge(self.left.reborrow(), self.right.reborrow(), self.output.reborrow());
            return true;
        }
        let low_len = self.output.len / 2;
        let from_left = find_merge_split(&self.left, &self.right, low_len);
        let left = self.left.reborrow().split_at(from_left);
        let right = self.right.reborrow().split_at(low_len - from_left);
        let output = self.output.reborrow().split_at(low_len);
        let low = MergeTask { left: left.0, right: right.0, output: output.0 };
        let high = MergeTask { left: left.1, right: right.1, output: output.1 };
        MergeTask::run_both(low, high)
    }
}
