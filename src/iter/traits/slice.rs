//! The parallel methods of shared slices.

use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::sources::from_source;
use crate::iter::sources::spans::chunked::{
    ArrayWindowSource, ArrayWindows, Chunks, ChunksExact, RChunks, RChunksExact, WindowSource,
    Windows, chunks,
};
use crate::iter::sources::spans::select::{Between, Inclusive, Line};
use crate::iter::sources::spans::separated::Separated;
use crate::iter::sources::spans::slice_separators::{GroupEnd, LineFeed, MatchingItem};

newtype_iterator! {
    /// The iterator of [`par_split`](ParallelSlice::par_split).
    pub struct Split['data, T, P](Separated<&'data [T], MatchingItem<P>, Between<true>>)
        -> &'data [T]: unindexed;
    /// The iterator of [`par_split_inclusive`](ParallelSlice::par_split_inclusive).
    pub struct SplitInclusive['data, T, P](Separated<&'data [T], MatchingItem<P>, Inclusive>)
        -> &'data [T]: unindexed;
    /// The iterator of [`par_chunk_by`](ParallelSlice::par_chunk_by).
    pub struct ChunkBy['data, T, P](Separated<&'data [T], GroupEnd<P>, Inclusive>)
        -> &'data [T]: unindexed;
}

/// Parallel iterators over parts of a slice. Each yields what std's method without `par_` does,
/// in the same order.
///
/// A predicate may be called more than once for the same items.
pub trait ParallelSlice<T: Sync> {
    /// The slice that the other methods work on.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(vec![1, 2].as_parallel_slice(), [1, 2]);
    /// ```
    fn as_parallel_slice(&self) -> &[T];

    /// The parts between the items that satisfy `separator`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sums: Vec<i32> = [1, 2, 0, 5, 0].par_split(|n| *n == 0).map(|p| p.iter().sum()).collect();
    /// assert_eq!(sums, [3, 5, 0]);
    /// ```
    fn par_split<P>(&self, separator: P) -> Split<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        Split(Separated::new(self.as_parallel_slice(), MatchingItem(separator)))
    }

    /// The parts that end with an item that satisfies `separator`, and any items after the last.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lines: Vec<_> = b"ab\nc".par_split_inclusive(|byte| *byte == b'\n').collect();
    /// assert_eq!(lines, [&b"ab\n"[..], b"c"]);
    /// ```
    fn par_split_inclusive<P>(&self, separator: P) -> SplitInclusive<'_, T, P>
    where
        P: Fn(&T) -> bool + Sync + Send,
    {
        SplitInclusive(Separated::new(self.as_parallel_slice(), MatchingItem(separator)))
    }

    /// Every run of `window_size` adjacent items.
    ///
    /// # Panics
    ///
    /// If `window_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([1, 4, 9, 11].par_windows(2).map(|w| w[1] - w[0]).max(), Some(5));
    /// ```
    #[track_caller]
    fn par_windows(&self, window_size: usize) -> Windows<'_, T> {
        Windows(from_source(WindowSource::new(self.as_parallel_slice(), window_size)))
    }

    /// Every run of `N` adjacent items, as an array.
    ///
    /// # Panics
    ///
    /// If `N` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!([1, 4, 9].par_array_windows().all(|[a, b]| a < b));
    /// ```
    #[track_caller]
    fn par_array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        ArrayWindows(from_source(ArrayWindowSource(WindowSource::new(self.as_parallel_slice(), N))))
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
    /// let chunks: Vec<_> = [1, 2, 3, 4, 5].par_chunks(2).collect();
    /// assert_eq!(chunks, [&[1, 2][..], &[3, 4], &[5]]);
    /// ```
    #[track_caller]
    fn par_chunks(&self, chunk_size: usize) -> Chunks<'_, T> {
        Chunks(chunks(self.as_parallel_slice(), chunk_size))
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
    /// let chunks: Vec<_> = [1, 2, 3, 4, 5].par_chunks_exact(2).collect();
    /// assert_eq!(chunks, [[1, 2], [3, 4]]);
    /// ```
    #[track_caller]
    fn par_chunks_exact(&self, chunk_size: usize) -> ChunksExact<'_, T> {
        ChunksExact(chunks(self.as_parallel_slice(), chunk_size))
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
    /// let chunks: Vec<_> = [1, 2, 3, 4, 5].par_rchunks(2).collect();
    /// assert_eq!(chunks, [&[4, 5][..], &[2, 3], &[1]]);
    /// ```
    #[track_caller]
    fn par_rchunks(&self, chunk_size: usize) -> RChunks<'_, T> {
        RChunks(chunks(self.as_parallel_slice(), chunk_size))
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
    /// let chunks: Vec<_> = [1, 2, 3, 4, 5].par_rchunks_exact(2).collect();
    /// assert_eq!(chunks, [[4, 5], [2, 3]]);
    /// ```
    #[track_caller]
    fn par_rchunks_exact(&self, chunk_size: usize) -> RChunksExact<'_, T> {
        RChunksExact(chunks(self.as_parallel_slice(), chunk_size))
    }

    /// The longest runs in which each pair of adjacent items satisfies `pred`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let longest_rise = [3, 1, 2, 5, 4].par_chunk_by(|a, b| a < b).max_by_key(|run| run.len());
    /// assert_eq!(longest_rise.unwrap(), [1, 2, 5]);
    /// ```
    fn par_chunk_by<F>(&self, pred: F) -> ChunkBy<'_, T, F>
    where
        F: Fn(&T, &T) -> bool + Send + Sync,
    {
        ChunkBy(Separated::new(self.as_parallel_slice(), GroupEnd(pred)))
    }
}

impl<T: Sync> ParallelSlice<T> for [T] {
    #[inline]
    fn as_parallel_slice(&self) -> &[T] {
        self
    }
}

newtype_iterator! {
    /// The iterator of [`par_lines`](ParallelBytes::par_lines).
    pub struct Lines['data](Separated<&'data [u8], LineFeed, Line>) -> &'data [u8]: unindexed;
}

/// Parallel iterators over bytes that hold text, which need not be valid UTF-8.
pub trait ParallelBytes {
    /// The lines, without their `\n` or `\r\n`, as [`str::lines`] finds them.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lines: Vec<_> = b"caf\xE9\r\n\nend".par_lines().collect();
    /// assert_eq!(lines, [&b"caf\xE9"[..], b"", b"end"]);
    /// ```
    fn par_lines(&self) -> Lines<'_>;
}

impl ParallelBytes for [u8] {
    #[inline]
    fn par_lines(&self) -> Lines<'_> {
        Lines(Separated::new(self, LineFeed))
    }
}
