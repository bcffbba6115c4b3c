//! A set of small integers that threads share.

use std::iter;

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicUsize, Ordering};

const WORD_BITS: usize = usize::BITS as usize;

/// Every access is `SeqCst`, since the sleep protocol reads these sets. An operation on the whole
/// set is atomic only for each word.
pub(crate) struct AtomicBitmap(Box<[CachePadded<AtomicUsize>]>);

/// Returns the word index and the mask of `index`.
#[inline]
fn locate_bit(index: usize) -> (usize, usize) {
    (index / WORD_BITS, 1 << (index % WORD_BITS))
}

impl AtomicBitmap {
    pub(crate) fn empty(len: usize) -> Self {
        Self((0..len.div_ceil(WORD_BITS)).map(|_| AtomicUsize::new(0).into()).collect())
    }

    pub(crate) fn full(len: usize) -> Self {
        let full_word = |first: usize| usize::MAX >> (first + WORD_BITS).saturating_sub(len);
        let words = (0..len).step_by(WORD_BITS).map(full_word);
        Self(words.map(|word| AtomicUsize::new(word).into()).collect())
    }

    #[inline]
    fn load_word(&self, word_index: usize) -> usize {
        self.0[word_index].load(Ordering::SeqCst)
    }

    #[inline]
    pub(crate) fn contains(&self, index: usize) -> bool {
        let (word_index, mask) = locate_bit(index);
        self.load_word(word_index) & mask != 0
    }

    pub(crate) fn count(&self) -> usize {
        (0..self.0.len()).map(|word_index| self.load_word(word_index).count_ones() as usize).sum()
    }

    pub(crate) fn insert(&self, index: usize) {
        let (word_index, mask) = locate_bit(index);
        self.0[word_index].fetch_or(mask, Ordering::SeqCst);
    }

    /// Inserts `index`. Returns true if no index outside `excluded` was in its word before, and so
    /// always if there was none in the whole set.
    #[inline]
    pub(crate) fn insert_first(&self, index: usize, excluded: &Self) -> bool {
        let (word_index, mask) = locate_bit(index);
        let previous = self.0[word_index].fetch_or(mask, Ordering::SeqCst);
        previous & !excluded.load_word(word_index) == 0
    }

    /// Returns whether `index` was in the set.
    pub(crate) fn remove(&self, index: usize) -> bool {
        let (word_index, mask) = locate_bit(index);
        self.0[word_index].fetch_and(!mask, Ordering::SeqCst) & mask != 0
    }

    /// Returns whether the set has an index that is not in `excluded`.
    #[inline]
    pub(crate) fn has_any(&self, excluded: &Self) -> bool {
        (0..self.0.len()).any(|index| self.load_word(index) & !excluded.load_word(index) != 0)
    }

    /// Removes and returns the lowest index that is not in `excluded`.
    #[inline]
    pub(crate) fn remove_lowest(&self, excluded: &Self) -> Option<usize> {
        self.0.iter().enumerate().find_map(|(word_index, word)| {
            let mut position = 0;
            let clear_lowest = |bits: usize| {
                position = (bits & !excluded.load_word(word_index)).trailing_zeros();
                Some(bits & !1_usize.checked_shl(position)?)
            };
            word.try_update(Ordering::SeqCst, Ordering::SeqCst, clear_lowest).ok()?;
            Some(word_index * WORD_BITS + position as usize)
        })
    }

    /// Iterates over the set, from the word of `start` and within each word from its bit.
    pub(crate) fn iter_from(&self, start: usize) -> impl Iterator<Item = usize> {
        let rotation = start % WORD_BITS;
        (0..self.0.len()).flat_map(move |offset| {
            let word_index = (start / WORD_BITS + offset) % self.0.len();
            let mut bits = self.load_word(word_index).rotate_right(rotation as u32);
            iter::from_fn(move || {
                let position = bits.trailing_zeros() as usize;
                bits &= bits.checked_sub(1)?;
                Some(word_index * WORD_BITS + (position + rotation) % WORD_BITS)
            })
        })
    }
}

#[cfg(all(test, not(parlin_loom)))]
mod tests {
    use super::AtomicBitmap;

    #[test]
    fn iteration_visits_each_index_once_from_any_start() {
        let bitmap = AtomicBitmap::empty(200);
        let expected = [0, 5, 63, 64, 130, 199];
        for index in expected {
            bitmap.insert(index);
        }
        for start in 0..200 {
            let mut indices: Vec<_> = bitmap.iter_from(start).collect();
            assert!(!expected.contains(&start) || indices[0] == start);
            indices.sort();
            assert_eq!(indices, expected);
        }
    }
}
