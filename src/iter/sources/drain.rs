//! `par_drain`, which moves items out of a borrowed collection.

use std::collections::{BinaryHeap, VecDeque};
use std::ops::{Bound, Range, RangeBounds};

use super::owned::{Contiguous, DrainRange, OwnedSlice};
use super::spans::chars::CharSource;
use crate::iter::pipeline::{Identity, Options, Pipeline};
use crate::iter::plumbing::macros::{indexed_source_methods, source_methods};
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// Moves all items out of a collection, in the order of its `drain`. It keeps its capacity.
pub trait ParallelDrainFull {
    /// The iterator.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What it yields.
    type Item: Send;

    /// Removes all items, even those that the iterator does not yield. Leaking the iterator may
    /// leak them.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    /// use std::collections::HashSet;
    ///
    /// let mut pending = HashSet::from([3, 4]);
    /// assert_eq!(pending.par_drain().sum::<i32>(), 7);
    /// assert!(pending.is_empty());
    /// ```
    fn par_drain(self) -> Self::Iter;
}

/// Moves a range of items out of a collection, in the order of its `drain`. It keeps its capacity.
pub trait ParallelDrainRange<Idx = usize> {
    /// The iterator.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What it yields.
    type Item: Send;

    /// Removes the items in `range`, even those that the iterator does not yield. If the iterator
    /// is leaked, the collection stays as it is.
    ///
    /// # Panics
    ///
    /// If the range's start exceeds its end, its end exceeds the length, or it splits a character.
    /// The collection is then unchanged.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let mut queue = vec![1, 2, 3, 4];
    /// assert_eq!(queue.par_drain(1..3).sum::<i32>(), 5);
    /// assert_eq!(queue, [1, 4]);
    /// ```
    fn par_drain<R: RangeBounds<Idx>>(self, range: R) -> Self::Iter;
}

#[track_caller]
fn resolve_range(len: usize, start: Bound<&usize>, end: Bound<&usize>) -> Range<usize> {
    // `u128`, so that adding 1 to a bound of `usize::MAX` cannot overflow.
    let start = match start {
        Bound::Included(&index) => index as u128,
        Bound::Excluded(&index) => index as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(&index) => index as u128 + 1,
        Bound::Excluded(&index) => index as u128,
        Bound::Unbounded => len as u128,
    };
    assert!(
        start <= end && end <= len as u128,
        "cannot drain {start}..{end} from a collection of length {len}"
    );
    start as usize..end as usize
}

/// The parallel iterator that drains a collection whose items lie in one buffer.
#[derive(Debug)]
#[must_use = "parallel iterators are lazy; to just remove the items, use `drain`"]
pub struct Drain<'a, T, C: Contiguous<T>>(DrainRange<'a, T, C>);

impl<T: Send, C: Contiguous<T> + Send> Pipeline for Drain<'_, T, C> {
    type Item = T;
    type Source<'a>
        = OwnedSlice<'a, T>
    where
        Self: 'a;
    type Stage<'a>
        = Identity
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, _: &mut Options) -> (OwnedSlice<'_, T>, Identity) {
        (self.0.open().expect("a pipeline is opened once"), Identity)
    }
}

impl<T: Send, C: Contiguous<T> + Send> ParallelIterator for Drain<'_, T, C> {
    type Item = T;

    source_methods!(indexed);
}

impl<T: Send, C: Contiguous<T> + Send> IndexedParallelIterator for Drain<'_, T, C> {
    indexed_source_methods!(|iter| iter.0.len());
}

impl<T, C: Contiguous<T>> Drop for Drain<'_, T, C> {
    fn drop(&mut self) {
        drop(self.0.open());
    }
}

macro_rules! impl_drain_range {
    ($($Collection:ident)*) => {$(
        impl<'a, T: Send> ParallelDrainRange for &'a mut $Collection<T> {
            type Iter = Drain<'a, T, $Collection<T>>;
            type Item = T;

            #[track_caller]
            fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Self::Iter {
                let range = resolve_range(self.len(), range.start_bound(), range.end_bound());
                Drain(DrainRange::new(self, range))
            }
        }
    )*};
}

impl_drain_range!(Vec VecDeque);

impl<'a, T: Ord + Send> ParallelDrainFull for &'a mut BinaryHeap<T> {
    type Iter = Drain<'a, T, BinaryHeap<T>>;
    type Item = T;

    fn par_drain(self) -> Self::Iter {
        let all = 0..self.len();
        Drain(DrainRange::new(self, all))
    }
}

/// The parallel iterator that drains a string's characters.
#[derive(Debug)]
#[must_use = "parallel iterators are lazy; to just remove the characters, use `drain`"]
pub struct DrainChars<'a> {
    string: &'a mut String,
    range: Range<usize>,
}

impl<'a> ParallelDrainRange for &'a mut String {
    type Iter = DrainChars<'a>;
    type Item = char;

    #[track_caller]
    fn par_drain<R: RangeBounds<usize>>(self, range: R) -> DrainChars<'a> {
        let range = resolve_range(self.len(), range.start_bound(), range.end_bound());
        assert!(
            self.get(range.clone()).is_some(),
            "cannot drain {range:?}: a bound is not on a character boundary"
        );
        DrainChars { string: self, range }
    }
}

impl Pipeline for DrainChars<'_> {
    type Item = char;
    type Source<'a>
        = CharSource<'a, char>
    where
        Self: 'a;
    type Stage<'a>
        = Identity
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, _: &mut Options) -> (CharSource<'_, char>, Identity) {
        (CharSource::new(&self.string[self.range.clone()]), Identity)
    }
}

impl ParallelIterator for DrainChars<'_> {
    type Item = char;

    source_methods!();
}

impl Drop for DrainChars<'_> {
    fn drop(&mut self) {
        self.string.drain(self.range.clone());
    }
}
