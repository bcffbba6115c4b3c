//! The sequential loops of a scan.
//!
//! The *carry* of a block is the combination of all items before it.
//!
//! A *part* is `LANES` adjacent blocks of equal length. Each step of a scan depends on the previous
//! one, so the loops interleave the blocks of a part to hide the operator's latency.

use std::array;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use crate::platform::vector;

pub(super) struct ScanKernel<F> {
    pub(super) op: F,
    pub(super) is_exclusive: bool,
}

impl<F: Sync> ScanKernel<F> {
    /// Returns the total of each block of `part`. The blocks must not be empty.
    pub(super) fn reduce_part<T: Clone, const LANES: usize>(&self, part: &[T]) -> [T; LANES]
    where
        F: Fn(T, T) -> T,
    {
        vector::dispatch(
            part,
            (),
            &self.op,
            #[inline(always)]
            |part, (), op| {
                let block_len = part.len() / LANES;
                let blocks: [_; LANES] =
                    array::from_fn(|lane| &part[lane * block_len..][..block_len]);
                let first_items = blocks.map(|block| block[0].clone());
                fold_lanes(first_items, 1..block_len, |total, lane, index| {
                    op(total, blocks[lane][index].clone())
                })
            },
        )
    }

    /// Replaces each of `totals` with the combination of `carry` and the earlier totals, and advances
    /// `carry` past all of them.
    pub(super) fn replace_totals_with_carries<T: Clone>(&self, totals: &mut [T], carry: &mut T)
    where
        F: Fn(T, T) -> T,
    {
        for value in totals {
            let total = mem::replace(value, carry.clone());
            *carry = (self.op)(carry.clone(), total);
        }
    }

    /// Scans each block of `part` in place from its carry, and returns the prefix after each block.
    pub(super) fn scan_part<T: Clone, const LANES: usize>(
        &self,
        part: &mut [T],
        carries: [T; LANES],
    ) -> [T; LANES]
    where
        F: Fn(T, T) -> T,
    {
        let block_len = part.len() / LANES;
        let blocks = split_blocks_mut::<_, LANES>(part, block_len);
        fold_lanes(carries, 0..block_len, |prefix, lane, index| {
            self.scan_item(prefix, &mut blocks[lane][index])
        })
    }

    /// Like [`scan_part`](Self::scan_part), but initialises every one of `slots` with the outputs. The
    /// cache misses of those stores overlap with the operator.
    pub(super) fn scan_part_into<T: Clone, const LANES: usize>(
        &self,
        part: &[T],
        slots: &mut [MaybeUninit<T>],
        carries: [T; LANES],
    ) where
        F: Fn(T, T) -> T,
    {
        let block_len = part.len() / LANES;
        assert_eq!(slots.len(), block_len * LANES, "`slots` must have one slot for each output");
        let blocks: [_; LANES] = array::from_fn(|lane| &part[lane * block_len..][..block_len]);
        let slots = split_blocks_mut::<_, LANES>(slots, block_len);
        fold_lanes(carries, 0..block_len, |prefix, lane, index| {
            let item = slots[lane][index].write(blocks[lane][index].clone());
            self.scan_item(prefix, item)
        });
    }

    /// Scans the last items of the input. An exclusive scan does not apply the operator to the last
    /// item, so a total that is not yielded cannot overflow.
    pub(super) fn scan_tail<T: Clone>(&self, items: &mut [T], carry: T)
    where
        F: Fn(T, T) -> T,
    {
        let (items, excluded) = items.split_at_mut(items.len() - usize::from(self.is_exclusive));
        let [prefix] = self.scan_part(items, [carry]);
        if let [last] = excluded {
            *last = prefix;
        }
    }

    /// Replaces `item` with its output, and returns the prefix that includes it.
    #[inline(always)]
    fn scan_item<T: Clone>(&self, prefix: T, item: &mut T) -> T
    where
        F: Fn(T, T) -> T,
    {
        if self.is_exclusive {
            let input = mem::replace(item, prefix.clone());
            return (self.op)(prefix, input);
        }
        let prefix = (self.op)(prefix, item.clone());
        item.clone_from(&prefix);
        prefix
    }
}

#[inline(always)]
fn split_blocks_mut<T, const LANES: usize>(
    mut part: &mut [T],
    block_len: usize,
) -> [&mut [T]; LANES] {
    array::from_fn(|_| part.split_off_mut(..block_len).expect("`part` has `LANES` blocks"))
}

/// For each of `indices`, replaces each lane's value with `step(value, lane, index)`.
#[inline(always)]
fn fold_lanes<T, const LANES: usize>(
    values: [T; LANES],
    indices: Range<usize>,
    mut step: impl FnMut(T, usize, usize) -> T,
) -> [T; LANES] {
    // `array::map` inside the loop would be simpler, but the compiler does not inline it.
    let mut values = values.map(Some);
    for index in indices {
        for (lane, value) in values.iter_mut().enumerate() {
            *value = value.take().map(|value| step(value, lane, index));
        }
    }
    values.map(|value| value.expect("each step stores a value"))
}
