//! Splits a multidimensional producer at any position.
//!
//! ndarray splits only along an axis, but a range of positions may begin and end within a row. Such
//! a range is always a short list of rectangular *tiles*: the end of one row, some whole rows, and
//! the start of another.

use std::collections::VecDeque;

use ndarray::{Axis, Dimension, NdProducer};

fn count_positions(tile: &impl NdProducer) -> usize {
    tile.raw_dim().size()
}

/// Splits `tile` into two non-empty tiles along its first axis that is longer than 1, as close to
/// `position` as possible. `position` must lie strictly inside the tile.
fn split_near<P: NdProducer>(tile: P, position: usize) -> (P, P) {
    let shape = tile.raw_dim();
    let axis = (0..shape.ndim()).find(|&axis| shape[axis] > 1);
    let axis = axis.expect("a tile with several positions has an axis longer than 1");
    let stride = shape.size() / shape[axis];
    // This method is hidden in ndarray's docs, but no other one splits lanes or chunks.
    tile.split_at(Axis(axis), (position / stride).max(1))
}

/// Consecutive positions in logical order, as non-empty tiles.
#[derive(Clone, Debug)]
pub struct Tiles<P> {
    tiles: VecDeque<P>,
    len: usize,
}

impl<P: NdProducer> Tiles<P> {
    pub(super) fn new(whole: P) -> Self {
        let len = count_positions(&whole);
        Self { tiles: (len > 0).then_some(whole).into_iter().collect(), len }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Removes the first `len` positions, and returns them.
    pub(super) fn take_front(&mut self, len: usize) -> Self {
        self.len = self.len.checked_sub(len).expect("the split index is at most the length");
        // The removed tiles are kept at the back until their number is known, because growing a new
        // list for each block causes contention in the allocator.
        let mut tile_count = 0;
        let mut remaining_len = len;
        while remaining_len > 0 {
            let mut tile = self.tiles.pop_front().expect("the tiles add up to the length");
            while count_positions(&tile) > remaining_len {
                let back;
                (tile, back) = split_near(tile, remaining_len);
                self.tiles.push_front(back);
            }
            remaining_len -= count_positions(&tile);
            tile_count += 1;
            self.tiles.push_back(tile);
        }
        Self { tiles: self.tiles.split_off(self.tiles.len() - tile_count), len }
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = <P as IntoIterator>::Item>
    where
        P: IntoIterator,
    {
        self.tiles.into_iter().flatten()
    }
}
