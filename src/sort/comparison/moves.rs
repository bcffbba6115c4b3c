//! Parallel rearrangements that need no comparisons. They only swap items, so the slice is valid
//! whenever they stop.

use std::iter;

use crate::sort::erased::ErasedSlice;
use crate::sort::executor::{Executor, copy_task_len};

/// One thread reverses this much in about the time that it takes to wake another.
const MAX_SEQUENTIAL_BYTES: usize = 1 << 20;

pub(super) fn reverse(mut items: ErasedSlice<'_>) {
    let len = items.len();
    let kernels = items.kernels();
    let front = items.split_off_front(len / 2);
    let (_, mut back) = items.split_at(len % 2);
    if len * front.item_size() <= MAX_SEQUENTIAL_BYTES {
        return kernels.swap_reversed(front, back);
    }
    let task_len = copy_task_len(front.item_size());
    let executor = front.executor();
    let tasks = front.into_chunks(task_len).rev();
    let tasks = tasks.map(move |front| (back.split_off_front(front.len()), front));
    executor.for_each(tasks, |(back, front)| kernels.swap_reversed(front, back));
}

/// The parallel form of `items.rotate_left(mid)`.
pub(super) fn rotate_left(mut items: ErasedSlice<'_>, mid: usize) {
    if mid == 0 || mid == items.len() {
        return;
    }
    let executor = items.executor();
    let (front, back) = items.reborrow().split_at(mid);
    if front.len() == back.len() {
        let task_len = copy_task_len(front.item_size());
        let tasks = iter::zip(front.into_chunks(task_len), back.into_chunks(task_len));
        return executor.for_each(tasks, |(front, back)| front.swap_with_slice(back));
    }
    reverse(front);
    reverse(back);
    reverse(items);
}

/// Swaps the concatenation of `lefts` with the concatenation of `rights`, which is as long.
pub(super) fn swap_slices(
    lefts: Vec<ErasedSlice<'_>>,
    mut rights: Vec<ErasedSlice<'_>>,
    executor: &dyn Executor,
    max_threads: usize,
) {
    let mut tasks = Vec::new();
    for mut left in lefts {
        while left.len() > 0 {
            let right = rights.last_mut().expect("`lefts` and `rights` have the same total length");
            let len = left.len().min(right.len());
            tasks.push((left.split_off_front(len), right.split_off_front(len)));
            rights.pop_if(|right| right.len() == 0);
        }
    }
    executor.for_each_with_state(max_threads, tasks.into_iter(), |(), (left, right)| {
        left.swap_with_slice(right);
    });
}
