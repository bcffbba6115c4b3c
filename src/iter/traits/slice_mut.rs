//! The parallel methods of mutable slices.

use std::cmp::Ordering;

use super::slice_order::sort_by_cached_key;
use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::sources::spans::chunked::{
    ChunksExactMut, ChunksMut, RChunksExactMut, RChunksMut, chunks,
};
use crate::iter::sources::spans::select::{Between, Inclusive};
use crate::iter::sources::spans::separated::Separated;
use crate::iter::sources::spans::slice_separators::{GroupEnd, MatchingItem};
use crate::sort::{self, ByComparator, ByKey, FloatOrder, NaturalOrder};

pub use crate::sort::Float;

newtype_iterator! {
    /// The iterator of [`par_split_mut`](ParallelSliceMut::par_split_mut).
    pub struct SplitMut['data, T, P](Separated<&'data mut [T], MatchingItem<P>, Between<true>>)
        -> &'data mut [T]: unindexed;
    /// The iterator of [`par_split_inclusive_mut`](ParallelSliceMut::par_split_inclusive_mut).
    pub struct SplitInclusiveMut['data, T, P](Separated<&'data mut [T], MatchingItem<P>, Inclusive>)
        -> &'data mut [T]: unindexed;
    /// The iterator of [`par_chunk_by_mut`](ParallelSliceMut::par_chunk_by_mut).
    pub struct ChunkByMut['data, T, P](Separated<&'data mut [T], GroupEnd<P>, Inclusive>)
        -> &'data mut [T]: unindexed;
}

/// Parallel methods that change a slice. Each gives what std's method without `par_` does, in the
/// same order.
///
/// A predicate may be called more than once for the same items, but never after they are yielded.
///
/// If the order of a sort or a selection panics, or is not total, the slice still holds each item
/// once, in no particular order. As with std, an order that is not total may cause a panic.
pub trait ParallelSliceMut<T: Send> {
    /// The slice that the other methods work on.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(vec![1, 2].as_parallel_slice_mut(), [1, 2]);
    /// ```
    fn as_parallel_slice_mut(&mut self) -> &mut [T];

    /// The parts between the items that satisfy `separator`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut text = *b"ab cde";
    /// text.par_split_mut(|byte| *byte == b' ').for_each(|word| word.reverse());
    /// assert_eq!(&text, b"ba edc");
    /// ```
    fn par_split_mut<P>(&mut self, separator: P) -> SplitMut<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        SplitMut(Separated::new(self.as_parallel_slice_mut(), MatchingItem(separator)))
    }

    /// The parts that end with an item that satisfies `separator`, and any items after the last.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut text = *b"ab;cd";
    /// text.par_split_inclusive_mut(|byte| *byte == b';').for_each(|part| part.reverse());
    /// assert_eq!(&text, b";badc");
    /// ```
    fn par_split_inclusive_mut<P>(&mut self, separator: P) -> SplitInclusiveMut<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        SplitInclusiveMut(Separated::new(self.as_parallel_slice_mut(), MatchingItem(separator)))
    }

    /// Chunks of `chunk_size` items. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut numbers = [1, 2, 3, 4, 5];
    /// numbers.par_chunks_mut(2).for_each(|chunk| chunk.reverse());
    /// assert_eq!(numbers, [2, 1, 4, 3, 5]);
    /// ```
    #[track_caller]
    fn par_chunks_mut(&mut self, chunk_size: usize) -> ChunksMut<'_, T> {
        ChunksMut(chunks(self.as_parallel_slice_mut(), chunk_size))
    }

    /// Chunks of exactly `chunk_size` items. Those left at the end are the iterator's `remainder`.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut numbers = [1, 2, 3, 4, 5];
    /// numbers.par_chunks_exact_mut(2).for_each(|chunk| chunk.reverse());
    /// assert_eq!(numbers, [2, 1, 4, 3, 5]);
    /// ```
    #[track_caller]
    fn par_chunks_exact_mut(&mut self, chunk_size: usize) -> ChunksExactMut<'_, T> {
        ChunksExactMut(chunks(self.as_parallel_slice_mut(), chunk_size))
    }

    /// Chunks of `chunk_size` items, from the end. The last may be shorter.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut numbers = [1, 2, 3, 4, 5];
    /// numbers.par_rchunks_mut(2).for_each(|chunk| chunk.reverse());
    /// assert_eq!(numbers, [1, 3, 2, 5, 4]);
    /// ```
    #[track_caller]
    fn par_rchunks_mut(&mut self, chunk_size: usize) -> RChunksMut<'_, T> {
        RChunksMut(chunks(self.as_parallel_slice_mut(), chunk_size))
    }

    /// Chunks of exactly `chunk_size` items, from the end. Those left at the start are the
    /// iterator's `remainder`.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut numbers = [1, 2, 3, 4, 5];
    /// numbers.par_rchunks_exact_mut(2).for_each(|chunk| chunk.reverse());
    /// assert_eq!(numbers, [1, 3, 2, 5, 4]);
    /// ```
    #[track_caller]
    fn par_rchunks_exact_mut(&mut self, chunk_size: usize) -> RChunksExactMut<'_, T> {
        RChunksExactMut(chunks(self.as_parallel_slice_mut(), chunk_size))
    }

    /// The longest runs in which each pair of adjacent items satisfies `pred`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut numbers = [7, 7, 7, 2, 5, 5];
    /// numbers.par_chunk_by_mut(|a, b| a == b).for_each(|run| run[1..].fill(0));
    /// assert_eq!(numbers, [7, 0, 0, 2, 5, 0]);
    /// ```
    fn par_chunk_by_mut<F>(&mut self, pred: F) -> ChunkByMut<'_, T, F>
    where
        F: Fn(&T, &T) -> bool + Send + Sync,
    {
        ChunkByMut(Separated::new(self.as_parallel_slice_mut(), GroupEnd(pred)))
    }

    /// Sorts the slice. Equal items keep their order.
    ///
    /// Numbers, strings and tuples of them use a radix sort. The extra memory is at most the size
    /// of the slice.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut names = ["Mo", "Al", "Zoe"];
    /// names.par_sort();
    /// assert_eq!(names, ["Al", "Mo", "Zoe"]);
    /// ```
    fn par_sort(&mut self)
    where
        T: Ord,
    {
        sort::sort_stable(self.as_parallel_slice_mut(), &NaturalOrder);
    }

    /// Sorts by a comparator. Equal items keep their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut scores = [3, 9, 4];
    /// scores.par_sort_by(|a, b| b.cmp(a));
    /// assert_eq!(scores, [9, 4, 3]);
    /// ```
    fn par_sort_by<F>(&mut self, compare: F)
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        sort::sort_stable(self.as_parallel_slice_mut(), &ByComparator(compare));
    }

    /// Sorts by a key. Items with equal keys keep their order.
    ///
    /// Keys that are numbers, strings or tuples of them use a radix sort. `f` is called several
    /// times for each item: if it is slow, use
    /// [`par_sort_by_cached_key`](Self::par_sort_by_cached_key).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut words = ["pear", "fig", "plum"];
    /// words.par_sort_by_key(|word| word.len());
    /// assert_eq!(words, ["fig", "pear", "plum"]);
    /// ```
    fn par_sort_by_key<K, F>(&mut self, f: F)
    where
        K: Ord,
        F: Fn(&T) -> K + Sync,
    {
        sort::sort_stable(self.as_parallel_slice_mut(), &ByKey(f));
    }

    /// Sorts by a key that is computed once for each item. Items with equal keys keep their order.
    ///
    /// It stores each key with an index, besides the memory of a stable sort.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut words = ["pear", "Fig", "apple"];
    /// words.par_sort_by_cached_key(|word| word.to_lowercase());
    /// assert_eq!(words, ["apple", "Fig", "pear"]);
    /// ```
    fn par_sort_by_cached_key<K, F>(&mut self, f: F)
    where
        F: Fn(&T) -> K + Sync,
        K: Ord + Send,
    {
        sort_by_cached_key(self.as_parallel_slice_mut(), f);
    }

    /// Sorts the slice, with little extra memory. Equal items may be reordered, but in the same
    /// way on every run and at every thread count.
    ///
    /// Numbers, strings and tuples of them use a radix sort. The extra memory is at most an
    /// eighth of the slice or 64 MiB, whichever is more.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut offsets = [40, -2, 7];
    /// offsets.par_sort_unstable();
    /// assert_eq!(offsets, [-2, 7, 40]);
    /// ```
    fn par_sort_unstable(&mut self)
    where
        T: Ord,
    {
        sort::sort_unstable(self.as_parallel_slice_mut(), &NaturalOrder);
    }

    /// [`par_sort_unstable`](Self::par_sort_unstable) by a comparator.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut scores = [3, 9, 4];
    /// scores.par_sort_unstable_by(|a, b| b.cmp(a));
    /// assert_eq!(scores, [9, 4, 3]);
    /// ```
    fn par_sort_unstable_by<F>(&mut self, compare: F)
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        sort::sort_unstable(self.as_parallel_slice_mut(), &ByComparator(compare));
    }

    /// [`par_sort_unstable`](Self::par_sort_unstable) by a key. Keys that are numbers, strings or
    /// tuples of them use a radix sort.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut errors = [-8_i32, 1, 5];
    /// errors.par_sort_unstable_by_key(|error| error.abs());
    /// assert_eq!(errors, [1, 5, -8]);
    /// ```
    fn par_sort_unstable_by_key<K, F>(&mut self, f: F)
    where
        K: Ord,
        F: Fn(&T) -> K + Sync,
    {
        sort::sort_unstable(self.as_parallel_slice_mut(), &ByKey(f));
    }

    /// Sorts floats in the order of [`f64::total_cmp`], with a radix sort: `-0.0` comes before `0.0`,
    /// and a NaN goes to the end that its sign points to.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut readings = [2.5, f64::INFINITY, -1.0];
    /// readings.par_sort_floats();
    /// assert_eq!(readings, [-1.0, 2.5, f64::INFINITY]);
    /// ```
    fn par_sort_floats(&mut self)
    where
        T: Float,
    {
        sort::sort_unstable(self.as_parallel_slice_mut(), &FloatOrder);
    }

    /// Moves the item of rank `index` to `index`, with no greater item before it and no lesser one
    /// after it, in linear time. Returns the items before, that item, and the items after.
    ///
    /// # Panics
    ///
    /// If `index` is not below the length.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut latencies = [31, 7, 90, 12, 18];
    /// let (_, median, _) = latencies.par_select_nth_unstable(2);
    /// assert_eq!(*median, 18);
    /// ```
    #[track_caller]
    fn par_select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T])
    where
        T: Ord,
    {
        sort::select_nth(self.as_parallel_slice_mut(), index, &NaturalOrder)
    }

    /// [`par_select_nth_unstable`](Self::par_select_nth_unstable) by a comparator.
    ///
    /// # Panics
    ///
    /// If `index` is not below the length.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut scores = [3, 9, 4, 7];
    /// let (better, second, _) = scores.par_select_nth_unstable_by(1, |a, b| b.cmp(a));
    /// assert_eq!((better[0], *second), (9, 7));
    /// ```
    #[track_caller]
    fn par_select_nth_unstable_by<F>(
        &mut self,
        index: usize,
        compare: F,
    ) -> (&mut [T], &mut T, &mut [T])
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        sort::select_nth(self.as_parallel_slice_mut(), index, &ByComparator(compare))
    }

    /// [`par_select_nth_unstable`](Self::par_select_nth_unstable) by a key.
    ///
    /// # Panics
    ///
    /// If `index` is not below the length.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut words = ["pear", "fig", "banana"];
    /// let (_, shortest, _) = words.par_select_nth_unstable_by_key(0, |word| word.len());
    /// assert_eq!(*shortest, "fig");
    /// ```
    #[track_caller]
    fn par_select_nth_unstable_by_key<K, F>(
        &mut self,
        index: usize,
        f: F,
    ) -> (&mut [T], &mut T, &mut [T])
    where
        K: Ord,
        F: Fn(&T) -> K + Sync,
    {
        sort::select_nth(self.as_parallel_slice_mut(), index, &ByKey(f))
    }
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    #[inline]
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        self
    }
}
