//! Partitioning on one thread, as in BlockQuicksort. A block at each end is compared with the pivot
//! to give a bit mask, which needs no branch and may vectorise. Only the misplaced items are swapped.

use std::{mem, ptr};

use super::slice::{BLOCK_LEN, TieSide};
use super::strings::prefetch_strings;
use crate::platform::prefetch::prefetch;
use crate::sort::order::SortOrder;

/// How many blocks ahead to prefetch. It must cover the memory latency.
const PREFETCH_DISTANCE: isize = 3;

/// Moves the items that are on the low side of `pivot` to the front of `blocks`, and returns their
/// number.
#[inline(always)]
pub(super) fn partition_blocks<'a, T: 'a>(
    mut blocks: impl DoubleEndedIterator<Item = &'a mut [T; BLOCK_LEN]>,
    pivot: &T,
    ties: TieSide,
    order: &impl SortOrder<T>,
) -> usize {
    let Some(mut front) = blocks.next() else { return 0 };
    let mut back: Option<&mut [T; BLOCK_LEN]> = None;
    let mut misplaced_high = 0;
    let mut misplaced_low = 0;
    let mut low_block_count = 0;
    // The end whose block is new. Both ends share one copy of the comparison loops.
    let mut is_front = true;
    let last_block = loop {
        let block: &[T; BLOCK_LEN] =
            if is_front { front } else { back.as_deref().unwrap_or(front) };
        prefetch_strings(block);
        // Vector code reads a block out of order, which defeats the hardware prefetcher.
        if const { get_group_len::<T>() > 1 && !cfg!(debug_assertions) } {
            let distance = if is_front { PREFETCH_DISTANCE } else { -PREFETCH_DISTANCE };
            prefetch(ptr::from_ref(block).wrapping_offset(distance));
        }
        let low_mask = match ties {
            TieSide::Low => !compute_mask(block, |item| order.is_less(pivot, item)),
            TieSide::High => compute_mask(block, |item| order.is_less(item, pivot)),
        };
        if is_front {
            misplaced_high = !low_mask;
        } else {
            misplaced_low = low_mask;
        }
        if let Some(back) = &mut back {
            for _ in 0..misplaced_high.count_ones().min(misplaced_low.count_ones()) {
                let front_index = pop_lowest_bit(&mut misplaced_high);
                mem::swap(&mut front[front_index], &mut back[pop_lowest_bit(&mut misplaced_low)]);
            }
        }
        is_front = misplaced_high == 0;
        if is_front {
            low_block_count += 1;
            let Some(next) = blocks.next() else { break back };
            front = next;
        } else {
            let Some(next) = blocks.next_back() else { break Some(front) };
            back = Some(next);
        }
    };
    let last_block = last_block.map_or(&mut [][..], |block| block);
    low_block_count * BLOCK_LEN + partition_short(last_block, pivot, ties, order)
}

/// A branchless Lomuto partition, for at most one block.
#[inline(never)]
pub(super) fn partition_short<T>(
    items: &mut [T],
    pivot: &T,
    ties: TieSide,
    order: &impl SortOrder<T>,
) -> usize {
    let mut low_len = 0;
    for index in 0..items.len() {
        let is_low = match ties {
            TieSide::Low => !order.is_less(pivot, &items[index]),
            TieSide::High => order.is_less(&items[index], pivot),
        };
        items.swap(low_len, index);
        low_len += usize::from(is_low);
    }
    low_len
}

/// Clears the lowest set bit, and returns its index.
#[inline(always)]
fn pop_lowest_bit(mask: &mut u64) -> usize {
    let index = mask.trailing_zeros() as usize % BLOCK_LEN;
    *mask &= mask.wrapping_sub(1);
    index
}

/// The number of items to compare in one vector. The keys of large items are too far apart.
const fn get_group_len<T>() -> usize {
    match size_of::<T>() {
        ..=8 => 16,
        9..=24 => 8,
        _ => 1,
    }
}

/// Sets bit `i` if `predicate` holds for `block[i]`. It needs no branch, and may vectorise.
#[inline(always)]
fn compute_mask<T>(block: &[T; BLOCK_LEN], predicate: impl Fn(&T) -> bool) -> u64 {
    let group_len = const { get_group_len::<T>() };
    let mut mask = 0;
    // Iterators would take most of the time of a debug build.
    let mut start = BLOCK_LEN;
    while start > 0 {
        start -= group_len;
        let mut bits = 0_u16;
        let mut bit = 0;
        while bit < group_len {
            bits |= (predicate(&block[start + bit]) as u16) << bit;
            bit += 1;
        }
        mask = (mask << group_len) + bits as u64;
    }
    mask
}
