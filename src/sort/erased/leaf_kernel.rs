//! The sorts of a leaf. They sort references to the items, and then move each item once.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::reference_merge::merge_references;
use crate::sort::order::SortOrder;

/// The longest leaf. A longer one saves merge passes over the items, but its two arrays of references
/// take more of the stack, and its items overflow the L1 cache.
pub(crate) const MAX_LEAF_LEN: usize = 1024;
/// The length of the runs that a sorting network creates.
const GROUP_LEN: usize = 4;
/// Existing runs of this average length save a merge pass, which repays the search for their ends
/// (`sort_grid`, "sawtooth").
const MIN_RUN_LEN: usize = 2 * GROUP_LEN;
/// The sample in which a tie indicates few distinct keys. A larger one finds rarer keys, at a
/// quadratic cost.
const TIE_SAMPLE_LEN: usize = 8;
/// On fewer items, the search for a tie costs more than a partition can save.
const MIN_PARTITION_LEN: usize = 40;
/// Bounds the passes that unrepresentative samples can waste.
const MAX_PARTITION_DEPTH: u32 = 8;
/// An unstable sort orders larger items in place, to bound the scratch memory of each thread.
const MAX_BY_REFERENCE_SIZE: usize = 128;

pub(super) fn sort_stable<T>(
    items: &mut [T],
    scratch: &mut [MaybeUninit<T>],
    order: &impl SortOrder<T>,
) {
    let len = items.len();
    assert!(len <= MAX_LEAF_LEN && len == scratch.len());
    let mut storage = [const { MaybeUninit::<&T>::uninit() }; 2 * MAX_LEAF_LEN];
    for (slot, item) in storage.iter_mut().zip(&*items) {
        slot.write(item);
    }
    storage.copy_within(..len, len);
    // SAFETY: the first `2 * len` elements have just been written.
    let storage = unsafe { slice::from_raw_parts_mut(storage.as_mut_ptr().cast(), 2 * len) };
    let (references, buffer) = storage.split_at_mut(len);
    let run_ends = &mut RunEnds { bounds: [0; _], count: 0 };
    if find_long_runs(references, run_ends, order) {
        merge_references(references, buffer, run_ends.as_bounds(), order);
    } else {
        sort_references(references, buffer, run_ends, MAX_PARTITION_DEPTH, order);
    }
    let copies = gather(references, scratch);
    // SAFETY: whatever `order` returned, `references` held each item exactly once.
    unsafe { ptr::copy_nonoverlapping(copies, items.as_mut_ptr(), len) };
}

pub(super) fn sort_unstable<T>(items: &mut [T], order: &impl SortOrder<T>) {
    // std's sort is fastest on items of one word.
    if const { size_of::<T>() <= size_of::<usize>() || size_of::<T>() > MAX_BY_REFERENCE_SIZE } {
        items.sort_unstable_by(|a, b| order.compare(a, b));
    } else {
        let mut scratch = Box::new_uninit_slice(items.len());
        let mut references: Vec<_> = items.iter().collect();
        references.sort_unstable_by(|a, b| order.compare(a, b));
        let copies = gather(&references, &mut scratch);
        // SAFETY: whatever `order` returned, std's sort kept each reference exactly once.
        unsafe { ptr::copy_nonoverlapping(copies, items.as_mut_ptr(), items.len()) };
    }
}

/// Copies the item of each of `references` to `scratch`, and returns the address of the copies.
fn gather<T>(references: &[&T], scratch: &mut [MaybeUninit<T>]) -> *const T {
    assert!(references.len() == scratch.len());
    for (copy, item) in scratch.iter_mut().zip(references) {
        // SAFETY: both pointers come from references, and a `MaybeUninit` drops nothing.
        unsafe { ptr::copy_nonoverlapping(*item, copy.as_mut_ptr(), 1) };
    }
    scratch.as_ptr().cast()
}

pub(super) fn sort_by_insertion<T>(items: &mut [T], is_less: impl Fn(&T, &T) -> bool) {
    for mut index in 1..items.len() {
        while index > 0 && is_less(&items[index], &items[index - 1]) {
            items.swap(index, index - 1);
            index -= 1;
        }
    }
}

/// Partitions around frequent keys while there are any, and merge-sorts the rest. `buffer` is as long
/// as `references`, and `run_ends` is scratch memory.
fn sort_references<'a, T>(
    references: &mut [&'a T],
    buffer: &mut [&'a T],
    run_ends: &mut RunEnds,
    remaining_depth: u32,
    order: &impl SortOrder<T>,
) {
    let len = references.len();
    let should_partition = len >= MIN_PARTITION_LEN && remaining_depth > 0;
    let Some(pivot) = (if should_partition { find_tie(references, order) } else { None }) else {
        sort_groups(references, run_ends, order);
        return merge_references(references, buffer, run_ends.as_bounds(), order);
    };
    // The low items stay in `references`. The equal ones fill `buffer` from its front, and the high
    // ones from its back. Each item is written to all three, and one cursor advances.
    let buffer = &mut buffer[..len];
    let mut low_len = 0;
    let mut equal_len = 0;
    let mut high_start = len;
    for index in 0..len {
        let item = references[index];
        // A comparator that locks both items must not receive the same one twice.
        let ordering =
            if ptr::eq(item, pivot) { Ordering::Equal } else { order.compare(item, pivot) };
        // SAFETY: the three parts have `index` items in total, and `index < len`.
        unsafe {
            *references.as_mut_ptr().add(low_len) = item;
            *buffer.as_mut_ptr().add(equal_len) = item;
            *buffer.as_mut_ptr().add(high_start - 1) = item;
        }
        low_len += usize::from(ordering.is_lt());
        equal_len += usize::from(ordering.is_eq());
        high_start -= usize::from(ordering.is_gt());
    }
    references[low_len..][..equal_len].copy_from_slice(&buffer[..equal_len]);
    references[high_start..].copy_from_slice(&buffer[high_start..]);
    references[high_start..].reverse();
    for side in [0..low_len, high_start..len] {
        if side.len() > 1 {
            let buffer = &mut buffer[side.clone()];
            sort_references(&mut references[side], buffer, run_ends, remaining_depth - 1, order);
        }
    }
}

/// An item of a sample that equals another one.
fn find_tie<'a, T>(references: &[&'a T], order: &impl SortOrder<T>) -> Option<&'a T> {
    let stride = references.len() / TIE_SAMPLE_LEN;
    for later in 1..TIE_SAMPLE_LEN {
        for earlier in 0..later {
            if order.compare(references[earlier * stride], references[later * stride]).is_eq() {
                return Some(references[later * stride]);
            }
        }
    }
    None
}

/// The ends of the sorted runs of a leaf.
struct RunEnds {
    /// Zero, and then `count` ends.
    bounds: [u16; MAX_LEAF_LEN / GROUP_LEN + 1],
    count: usize,
}

impl RunEnds {
    #[inline(always)]
    fn push(&mut self, end: usize) {
        self.count += 1;
        self.bounds[self.count] = end as u16;
    }

    fn as_bounds(&mut self) -> &mut [u16] {
        &mut self.bounds[..=self.count]
    }
}

/// Appends the ascending runs. Returns false as soon as their average length is below [`MIN_RUN_LEN`].
fn find_long_runs<T>(references: &[&T], run_ends: &mut RunEnds, order: &impl SortOrder<T>) -> bool {
    for index in 1..references.len() {
        if order.is_less(references[index], references[index - 1]) {
            // The first run may be short, as the leaf may begin within it.
            if index < MIN_RUN_LEN * run_ends.count {
                return false;
            }
            run_ends.push(index);
        }
    }
    run_ends.push(references.len());
    true
}

/// Sorts each [`GROUP_LEN`] references, and lists them as runs.
fn sort_groups<T>(references: &mut [&T], run_ends: &mut RunEnds, order: &impl SortOrder<T>) {
    let len = references.len();
    let (groups, tail) = references.as_chunks_mut::<GROUP_LEN>();
    // This network exchanges only adjacent items, so it is stable.
    for [a, b, c, d] in groups {
        for _ in 0..2 {
            sort_pair(a, b, order);
            sort_pair(c, d, order);
            sort_pair(b, c, order);
        }
    }
    sort_by_insertion(tail, |a, b| order.is_less(a, b));
    run_ends.count = 0;
    for start in (0..len).step_by(GROUP_LEN) {
        run_ends.push(len.min(start + GROUP_LEN));
    }
}

#[inline(always)]
fn sort_pair<'a, T>(a: &mut &'a T, b: &mut &'a T, order: &impl SortOrder<T>) {
    let is_inverted = order.is_less(b, a);
    (*a, *b) =
        (select_unpredictable(is_inverted, *b, *a), select_unpredictable(is_inverted, *a, *b));
}
