//! The code that each call of a sort instantiates.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::sync::OnceLock;
use std::{ptr, slice};

use super::classify_kernel::classify;
use super::leaf_kernel::{sort_by_insertion, sort_stable, sort_unstable};
use super::merge_kernel::merge_runs;
use super::partition_kernel::{partition_blocks, partition_short};
use super::slice::{ErasedSlice, Kernels, Pivot, Scratch, SortContext, SplitterTree};
use crate::platform::vector::dispatch;
use crate::sort::executor::Executor;
use crate::sort::key::column::ColumnVisitor;
use crate::sort::key::field::NumberEncoding;
use crate::sort::key::layout::KeyLayout;
use crate::sort::order::SortOrder;

/// The items of a run that are compared one by one first. Unsorted input rarely needs more.
const RUN_PROBE_LEN: usize = 4;

/// Calls `body` with the type-erased form of `items`, unless they are zero-sized.
///
/// The kernels of a partition exist only if `PARTITIONS`, and std's selection only if `SELECTS`.
#[inline]
pub(crate) fn with_erased_slice<T: Send, const PARTITIONS: bool, const SELECTS: bool>(
    items: &mut [T],
    order: &impl SortOrder<T>,
    executor: &dyn Executor,
    body: impl FnOnce(ErasedSlice<'_>),
) {
    if const { size_of::<T>() > 0 } {
        let kernels = &TypedKernels::<T, _, PARTITIONS, SELECTS> { order, item: PhantomData };
        let item_layout = Layout::new::<T>();
        let context = &SortContext { item_layout, kernels, executor, key: OnceLock::new() };
        let len = items.len();
        body(ErasedSlice { start: items.as_mut_ptr().cast(), len, context, borrow: PhantomData });
    }
}

/// It is not zero-sized, so its address identifies the sort.
struct TypedKernels<'a, T, O, const PARTITIONS: bool, const SELECTS: bool> {
    order: &'a O,
    item: PhantomData<fn(T)>,
}

impl<T, O, const PARTITIONS: bool, const SELECTS: bool>
    TypedKernels<'_, T, O, PARTITIONS, SELECTS>
{
    /// The address of the first item. Panics unless `items` belong to this sort.
    #[inline(always)]
    fn get_start<const IS_INITIALIZED: bool>(
        &self,
        items: &ErasedSlice<'_, IS_INITIALIZED>,
    ) -> *mut T {
        assert!(ptr::addr_eq(items.context.kernels, self));
        items.start.cast()
    }

    fn cast_ref<'s>(&self, items: &'s ErasedSlice<'_>) -> &'s [T] {
        // SAFETY: `get_start` checks the type. `ErasedSlice` is not `Sync`, so the borrow is local.
        unsafe { slice::from_raw_parts(self.get_start(items), items.len) }
    }

    fn cast_mut<'s>(&self, items: &'s mut ErasedSlice<'_>) -> &'s mut [T] {
        // SAFETY: `get_start` checks the type, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.get_start(items), items.len) }
    }

    fn cast_scratch<'s>(&self, scratch: &'s mut Scratch<'_>) -> &'s mut [MaybeUninit<T>] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.get_start(scratch).cast(), scratch.len) }
    }
}

/// Unless the constant `$condition` holds, the rest of the kernel is not instantiated.
macro_rules! require_kernel {
    ($condition:expr) => {
        if const { !$condition } {
            unreachable!("the entry point of this sort does not instantiate the kernel")
        }
    };
}

impl<T, O: SortOrder<T>, const PARTITIONS: bool, const SELECTS: bool> Kernels
    for TypedKernels<'_, T, O, PARTITIONS, SELECTS>
{
    fn describe_key(&self) -> (KeyLayout, Option<NumberEncoding>) {
        let layout = KeyLayout::new(O::describe_key);
        let encoding =
            if O::ITEMS_ARE_KEYS { layout.get_number_encoding(size_of::<T>()) } else { None };
        (layout, encoding)
    }

    fn visit_keys(&self, items: &ErasedSlice<'_>, criterion: usize, visitor: ColumnVisitor<'_>) {
        require_kernel!(!SELECTS);
        self.order.visit_keys(criterion, self.cast_ref(items), visitor);
    }

    fn is_less(&self, a: &ErasedSlice<'_>, b: &ErasedSlice<'_>, indices: [usize; 2]) -> bool {
        self.order.is_less(&self.cast_ref(a)[indices[0]], &self.cast_ref(b)[indices[1]])
    }

    fn count_run(&self, items: &ErasedSlice<'_>, is_descending: bool) -> usize {
        let items = self.cast_ref(items);
        // A constant direction removes two instructions from each iteration.
        if is_descending {
            count_run(items, true, self.order)
        } else {
            count_run(items, false, self.order)
        }
    }

    fn swap_reversed(&self, mut front: ErasedSlice<'_>, mut back: ErasedSlice<'_>) {
        swap_reversed(self.cast_mut(&mut front), self.cast_mut(&mut back));
    }

    fn sort_by_insertion(&self, mut items: ErasedSlice<'_>) {
        sort_by_insertion(self.cast_mut(&mut items), |a, b| self.order.is_less(a, b));
    }

    fn sort_leaf(&self, mut items: ErasedSlice<'_>, mut scratch: Scratch<'_>) {
        if const { PARTITIONS } {
            self.sort_unstable_leaf(items);
        } else {
            sort_stable(self.cast_mut(&mut items), self.cast_scratch(&mut scratch), self.order);
        }
    }

    fn sort_unstable_leaf(&self, mut items: ErasedSlice<'_>) {
        require_kernel!(PARTITIONS);
        sort_unstable(self.cast_mut(&mut items), self.order);
    }

    unsafe fn classify(&self, items: &ErasedSlice<'_>, tree: &SplitterTree, buckets: &mut [u8]) {
        require_kernel!(!PARTITIONS);
        // SAFETY: guaranteed by the caller.
        unsafe { classify(self.cast_ref(items), tree, buckets, self.order) };
    }

    fn merge(
        &self,
        mut left: ErasedSlice<'_>,
        mut right: ErasedSlice<'_>,
        mut output: Scratch<'_>,
    ) {
        let output = self.cast_scratch(&mut output);
        merge_runs(self.cast_mut(&mut left), self.cast_mut(&mut right), output, self.order);
    }

    fn partition_blocks(&self, stripes: &mut [ErasedSlice<'_>], pivot: &Pivot<'_>) -> usize {
        require_kernel!(PARTITIONS);
        let ties = pivot.ties;
        dispatch(
            stripes.iter_mut().flat_map(|stripe| self.cast_mut(stripe).as_chunks_mut().0),
            &self.cast_ref(&pivot.item)[0],
            self.order,
            #[inline(always)]
            move |blocks, pivot, order| partition_blocks(blocks, pivot, ties, order),
        )
    }

    fn partition_short(&self, mut items: ErasedSlice<'_>, pivot: &Pivot<'_>) -> usize {
        require_kernel!(PARTITIONS);
        let pivot_item = &self.cast_ref(&pivot.item)[0];
        partition_short(self.cast_mut(&mut items), pivot_item, pivot.ties, self.order)
    }

    fn select_with_std(&self, mut items: ErasedSlice<'_>, index: usize) {
        require_kernel!(SELECTS);
        self.cast_mut(&mut items).select_nth_unstable_by(index, |a, b| self.order.compare(a, b));
    }
}

#[inline(always)]
fn count_run<T>(items: &[T], is_descending: bool, order: &impl SortOrder<T>) -> usize {
    let mut len = 1;
    while len < items.len() && order.is_less(&items[len], &items[len - 1]) == is_descending {
        len += 1;
        if !cfg!(debug_assertions) && len == RUN_PROBE_LEN {
            len += skip_run_blocks(&items[len - 1..], is_descending, order);
        }
    }
    len
}

/// The number of items after the first that continue its run, in whole blocks.
#[inline(always)]
fn skip_run_blocks<T>(items: &[T], is_descending: bool, order: &impl SortOrder<T>) -> usize {
    // The keys of larger items are too far apart to vectorise.
    if const { size_of::<T>() > size_of::<u64>() } {
        return skip_blocks::<T, 9>(items, is_descending, order);
    }
    dispatch(
        items,
        is_descending,
        order,
        #[inline(always)]
        |items, is_descending, order| skip_blocks::<T, 33>(items, is_descending, order),
    )
}

/// Compares blocks of `LEN` items in an unrolled loop. Adjacent blocks share one item.
#[inline(always)]
fn skip_blocks<T, const LEN: usize>(
    items: &[T],
    is_descending: bool,
    order: &impl SortOrder<T>,
) -> usize {
    let mut rest = items;
    while let Some(block) = rest.first_chunk::<LEN>() {
        let mut is_end = false;
        for index in 1..LEN {
            is_end |= order.is_less(&block[index], &block[index - 1]) != is_descending;
            // Without vectors, a branch costs less than combining the results.
            if const { size_of::<T>() > size_of::<u64>() } && is_end {
                break;
            }
        }
        if is_end {
            break;
        }
        rest = &rest[LEN - 1..];
    }
    items.len() - rest.len()
}

#[inline(never)]
fn swap_reversed<T>(front: &mut [T], back: &mut [T]) {
    let len = front.len();
    assert!(len == back.len());
    for index in 0..len {
        mem::swap(&mut front[index], &mut back[len - 1 - index]);
    }
}
