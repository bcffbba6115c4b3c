//! Slice sorts and selection.
//!
//! Items need only be `Send`, so no two threads access the same item at once, not even a pivot. A
//! [`SortOrder`] runs user code, which may panic, mutate items through a `Cell`, or be inconsistent.
//! An [`Executor`] may unwind or be cancelled. In all these cases the slice keeps each item once.
//!
//! A sort whose [`key`] consists of numbers and strings is a [`radix`] sort. Every other sort, and
//! selection, works by [`comparison`]. Both operate on an [`erased`] slice, and share its
//! [`distribution`] into buckets.

mod comparison;
mod distribution;
mod erased;
mod executor;
mod float;
mod indices;
mod key;
mod order;
mod radix;
#[cfg(test)]
mod tests;

use std::ops::Range;

use comparison::{quicksort, runs, sample_sort, select};
pub(crate) use erased::permute;
use erased::{ErasedSlice, with_erased_slice};
use executor::PoolExecutor;
pub(crate) use executor::{Branch, Executor};
pub use float::{Float, TotalOrd};
pub(crate) use key::column::ColumnVisitor;
pub(crate) use key::layout::KeyLayout;
pub(crate) use order::{
    ByComparator, ByKey, ByStoredKey, FloatOrder, NaturalOrder, SortOrder, visit_computed_keys,
    visit_stored_keys,
};

/// An unstable sort may use this much extra memory, or an eighth of the slice if that is more.
const UNSTABLE_MEMORY_BYTES: usize = 64 << 20;

/// Sorts stably. The extra memory is at most the size of `items`.
#[inline]
pub(crate) fn sort_stable<T: Send>(items: &mut [T], order: &impl SortOrder<T>) {
    sort_stable_with(items, order, &PoolExecutor, 0..items.len(), size_of_val(items));
}

/// Sorts stably on `executor`. A radix sort takes at most `memory_limit` bytes of extra memory.
///
/// The indices in `needed` receive their items of the sorted order. The other items may be left in
/// any order that has them on the correct side, and equal ones in their original order.
#[inline]
pub(crate) fn sort_stable_with<T: Send>(
    items: &mut [T],
    order: &impl SortOrder<T>,
    executor: &dyn Executor,
    needed: Range<usize>,
    memory_limit: usize,
) {
    with_erased_slice::<T, false, false>(items, order, executor, |items| {
        sort_erased_stable(items, needed, memory_limit);
    });
}

fn sort_erased_stable(mut items: ErasedSlice<'_>, needed: Range<usize>, memory_limit: usize) {
    if !runs::sort_if_monotonic(&mut items)
        && !radix::driver::try_sort(items.reborrow(), needed, memory_limit, true)
    {
        sample_sort::sort(items);
    }
}

/// Sorts with little extra memory. The order of equal items does not depend on the thread count.
#[inline]
pub(crate) fn sort_unstable<T: Send>(items: &mut [T], order: &impl SortOrder<T>) {
    with_erased_slice::<T, true, false>(items, order, &PoolExecutor, sort_erased_unstable);
}

fn sort_erased_unstable(mut items: ErasedSlice<'_>) {
    let len = items.len();
    let memory_limit = UNSTABLE_MEMORY_BYTES.max(len * items.item_size() / 8);
    if !runs::sort_if_monotonic(&mut items)
        && !radix::driver::try_sort(items.reborrow(), 0..len, memory_limit, false)
    {
        quicksort::sort(items);
    }
}

/// Moves the item of rank `index` to `index`, with no greater item before it and no lesser item
/// after it. Returns those three parts.
#[track_caller]
pub(crate) fn select_nth<'a, T: Send>(
    items: &'a mut [T],
    index: usize,
    order: &impl SortOrder<T>,
) -> (&'a mut [T], &'a mut T, &'a mut [T]) {
    let len = items.len();
    assert!(index < len, "cannot select index {index} of a slice of length {len}");
    with_erased_slice::<T, true, true>(items, order, &PoolExecutor, |items| {
        select::select(items, index);
    });
    let (before, rest) = items.split_at_mut(index);
    let (nth, after) = rest.split_first_mut().expect("`index` is in bounds");
    (before, nth, after)
}
