//! The merge loop. It is branchless, and proceeds from both ends at once, because each comparison
//! depends on the previous one at the same end.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use super::strings::prefetch_strings;
use crate::sort::order::SortOrder;

/// The items that one comparison can copy in bulk from one run. Fewer exploit shorter sequences of
/// equal or presorted items, and cost random input more comparisons.
const GALLOP_LEN: usize = 24;

/// Merges two sorted runs into `output`. Each item is copied exactly once, after its last comparison.
pub(super) fn merge_runs<T>(
    left: &mut [T],
    right: &mut [T],
    output: &mut [MaybeUninit<T>],
    order: &impl SortOrder<T>,
) {
    assert!(size_of::<T>() > 0 && left.len() + right.len() == output.len());
    let output = output.as_mut_ptr_range();
    let mut cursors = MergeCursors {
        left: left.as_mut_ptr_range(),
        right: right.as_mut_ptr_range(),
        output: output.start.cast()..output.end.cast(),
        borrow: PhantomData,
    };
    while let step_count @ 1.. = cursors.begin_round(order) {
        for _ in 0..step_count {
            // SAFETY: it takes no more steps than `begin_round` allowed.
            unsafe { cursors.step(order) };
        }
    }
    cursors.finish(order);
}

/// A merge that proceeds from both ends. `left` and `right` bound the items that are not yet copied,
/// and `output` bounds exactly as many unwritten slots.
struct MergeCursors<'a, T> {
    left: Range<*mut T>,
    right: Range<*mut T>,
    output: Range<*mut T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> MergeCursors<'a, T> {
    /// The remaining items of the two runs.
    #[inline(always)]
    fn get_runs(&self) -> [&'a [T]; 2] {
        // SAFETY: each range bounds a part of a borrowed slice, and `T` is not zero-sized.
        let as_slice = |run: &Range<*mut T>| unsafe {
            slice::from_raw_parts(run.start, run.end.offset_from_unsigned(run.start))
        };
        [as_slice(&self.left), as_slice(&self.right)]
    }

    /// Copies in bulk while the next [`GALLOP_LEN`] outputs come from one run. Returns a number of
    /// steps that cannot exhaust a run, even if `order` is inconsistent.
    #[inline(always)]
    fn begin_round(&mut self, order: &impl SortOrder<T>) -> usize {
        loop {
            let [left, right] = self.get_runs();
            let min_len = left.len().min(right.len());
            let source = if min_len < GALLOP_LEN {
                return min_len / 2;
            } else if !order.is_less(&right[0], &left[GALLOP_LEN - 1]) {
                &mut self.left.start
            } else if order.is_less(&right[GALLOP_LEN - 1], &left[0]) {
                &mut self.right.start
            } else {
                // The steps depend on each other, so their cache misses would not overlap.
                if min_len >= 2 * GALLOP_LEN {
                    for run in [left, right] {
                        prefetch_strings(&run[GALLOP_LEN..2 * GALLOP_LEN]);
                        prefetch_strings(&run[run.len() - 2 * GALLOP_LEN..][..GALLOP_LEN]);
                    }
                }
                return GALLOP_LEN.min(min_len / 2);
            };
            // SAFETY: the run has that many items left, and so the output has that many slots.
            unsafe {
                self.output.start.copy_from_nonoverlapping(*source, GALLOP_LEN);
                self.output.start = self.output.start.add(GALLOP_LEN);
                *source = source.add(GALLOP_LEN);
            }
        }
    }

    /// Copies the least and the greatest remaining item.
    ///
    /// # Safety
    ///
    /// Each run must have at least two items left.
    #[inline(always)]
    unsafe fn step(&mut self, order: &impl SortOrder<T>) {
        let Self { left, right, output, .. } = self;
        // SAFETY: each end takes one item, so both find an uncopied item in each run, and a slot.
        unsafe {
            let takes_right = order.is_less(&*right.start, &*left.start);
            let least = select_unpredictable(takes_right, right.start, left.start);
            output.start.copy_from_nonoverlapping(least, 1);
            output.start = output.start.add(1);
            left.start = select_unpredictable(takes_right, left.start, left.start.add(1));
            right.start = select_unpredictable(takes_right, right.start.add(1), right.start);

            let left_last = left.end.sub(1);
            let right_last = right.end.sub(1);
            let takes_left = order.is_less(&*right_last, &*left_last);
            let greatest = select_unpredictable(takes_left, left_last, right_last);
            output.end = output.end.sub(1);
            output.end.copy_from_nonoverlapping(greatest, 1);
            left.end = select_unpredictable(takes_left, left_last, left.end);
            right.end = select_unpredictable(takes_left, right.end, right_last);
        }
    }

    /// Copies the rest, when one run has at most one item. That is inserted into the other run.
    #[inline(always)]
    fn finish(mut self, order: &impl SortOrder<T>) {
        let (inserted, other, index) = match self.get_runs() {
            [left @ [single], right] => {
                (left, right, right.partition_point(|item| order.is_less(item, single)))
            }
            [left, right @ [single]] => {
                (right, left, left.partition_point(|item| !order.is_less(single, item)))
            }
            [left, right] => (left, right, 0),
        };
        for part in [&other[..index], inserted, &other[index..]] {
            // SAFETY: the parts are the remaining items, for which exactly enough slots remain.
            unsafe {
                ptr::copy_nonoverlapping(part.as_ptr(), self.output.start, part.len());
                self.output.start = self.output.start.add(part.len());
            }
        }
    }
}
