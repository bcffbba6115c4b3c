//! Merges the sorted runs of references that a leaf consists of.
//!
//! The items stay in place while user code runs. A merge may therefore compare an item whose
//! reference it has already output, and needs no bounds check in its loop.
//!
//! A comparison must wait for two dependent loads after the previous one. To overlap those, each
//! merge proceeds from both ends, and two merges are interleaved.

use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;

use crate::sort::order::SortOrder;

/// Merges the runs of `references` bottom-up, alternating with `buffer`, which is as long. `bounds`
/// holds zero and the end of each run, and is overwritten.
///
/// The result is a permutation even if `order` is inconsistent.
pub(super) fn merge_references<'a, T>(
    references: &mut [&'a T],
    buffer: &mut [&'a T],
    mut bounds: &mut [u16],
    order: &impl SortOrder<T>,
) {
    let mut input = references;
    let mut output = buffer;
    let mut is_in_buffer = false;
    while let run_count @ 2.. = bounds.len() - 1 {
        // The first pass leaves a power of two, so that later merges have runs of similar lengths.
        let merged_run_count = run_count.next_power_of_two() / 2;
        let merge_count = run_count - merged_run_count;
        let mut pass = MergePass { input, output, order };
        pass.merge_pairs(&bounds[..=2 * merge_count]);
        if merge_count < merged_run_count {
            let rest = usize::from(bounds[2 * merge_count]);
            output[rest..].copy_from_slice(&input[rest..]);
        }
        for index in 1..=merged_run_count {
            bounds[index] = bounds[index + index.min(merge_count)];
        }
        bounds = &mut bounds[..=merged_run_count];
        mem::swap(&mut input, &mut output);
        is_in_buffer = !is_in_buffer;
    }
    if is_in_buffer {
        output.copy_from_slice(input);
    }
}

struct MergePass<'p, 'a, T, O> {
    input: &'p [&'a T],
    output: &'p mut [&'a T],
    order: &'p O,
}

/// The state of one merge. Each end stores its index in the left run, and the sum of its indices in
/// both runs. Only the first depends on a comparison, and the second also locates the output.
#[derive(Clone, Copy)]
struct ReferenceCursors {
    left: usize,
    front_sum: usize,
    left_end: usize,
    back_sum: usize,
    /// The bound between the two whole runs.
    mid: usize,
}

impl ReferenceCursors {
    /// The references of each run that are not yet output. A range is inverted if both ends have
    /// taken the same reference.
    #[inline(always)]
    fn get_rest(self) -> [Range<usize>; 2] {
        [self.left..self.left_end, self.front_sum - self.left..self.back_sum - self.left_end]
    }

    /// The number of steps that stay within both runs, whatever the order returns.
    #[inline(always)]
    fn count_safe_steps(self) -> usize {
        let [left, right] = self.get_rest();
        left.len().min(right.len())
    }
}

impl<'a, T, O: SortOrder<T>> MergePass<'_, 'a, T, O> {
    /// Merges each two runs between `bounds`.
    #[inline(always)]
    fn merge_pairs(&mut self, mut bounds: &[u16]) {
        assert!(self.input.len() == self.output.len());
        while let Some(&[a, b, c, d, e]) = bounds.first_chunk() {
            let mut low = self.begin([a, b, c]);
            let mut high = self.begin([c, d, e]);
            for _ in 0..low.count_safe_steps().min(high.count_safe_steps()) {
                // SAFETY: that many steps are safe in both merges.
                unsafe {
                    self.step(&mut low);
                    self.step(&mut high);
                }
            }
            self.finish(low, a, c);
            self.finish(high, c, e);
            bounds = &bounds[4..];
        }
        if let &[start, mid, end] = bounds {
            self.finish(self.begin([start, mid, end]), start, end);
        }
    }

    #[inline(always)]
    fn begin(&self, [start, mid, end]: [u16; 3]) -> ReferenceCursors {
        let mid = usize::from(mid);
        let left = usize::from(start);
        let right_end = usize::from(end);
        assert!(left <= mid && mid <= right_end && right_end <= self.input.len());
        ReferenceCursors {
            left,
            front_sum: left + mid,
            left_end: mid,
            back_sum: mid + right_end,
            mid,
        }
    }

    /// Outputs the least and the greatest remaining reference.
    ///
    /// # Safety
    ///
    /// `cursors` must come from [`begin`](Self::begin), and allow another step by their last count.
    #[inline(always)]
    unsafe fn step(&mut self, cursors: &mut ReferenceCursors) {
        let ReferenceCursors { left, front_sum, left_end, back_sum, mid } = *cursors;
        let input = self.input.as_ptr();
        let output = self.output.as_mut_ptr().wrapping_sub(mid);
        // SAFETY: since the count, each end has taken fewer references than either run had left.
        unsafe {
            let left_first = *input.add(left);
            let right_first = *input.add(front_sum - left);
            let takes_right = self.order.is_less(right_first, left_first);
            *output.wrapping_add(front_sum) =
                select_unpredictable(takes_right, right_first, left_first);
            cursors.left += !takes_right as usize;
            cursors.front_sum += 1;

            let left_last = *input.add(left_end - 1);
            let right_last = *input.add(back_sum - left_end - 1);
            let takes_left = self.order.is_less(right_last, left_last);
            *output.wrapping_add(back_sum - 1) =
                select_unpredictable(takes_left, left_last, right_last);
            cursors.left_end -= takes_left as usize;
            cursors.back_sum -= 1;
        }
    }

    #[inline(always)]
    fn finish(&mut self, cursors: ReferenceCursors, start: u16, end: u16) {
        if cursors.left != cursors.left_end || cursors.front_sum != cursors.back_sum {
            Self::merge_rest(self.input, self.output, self.order, cursors, start, end);
        }
    }

    /// Completes the merge of `start..end`.
    #[inline(never)]
    fn merge_rest(
        input: &[&'a T],
        output: &mut [&'a T],
        order: &O,
        mut cursors: ReferenceCursors,
        start: u16,
        end: u16,
    ) {
        let mut pass = MergePass { input, output, order };
        while let [left, right] = cursors.get_rest()
            && left.start <= left.end
            && right.start <= right.end
        {
            if left.is_empty() || right.is_empty() {
                let rest = if left.is_empty() { right } else { left };
                return pass.output[cursors.front_sum - cursors.mid..][..rest.len()]
                    .copy_from_slice(&input[rest]);
            }
            for _ in 0..cursors.count_safe_steps() {
                // SAFETY: that many steps are safe.
                unsafe { pass.step(&mut cursors) };
            }
        }
        // Both ends took the same reference, so the order is inconsistent.
        let range = usize::from(start)..usize::from(end);
        pass.output[range.clone()].copy_from_slice(&pass.input[range]);
    }
}
