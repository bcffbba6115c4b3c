//! Slices in chunks and windows of a fixed size.

use std::mem;

use super::span::Span;
use crate::iter::pipeline::{IndexedSource, Source, inlined};
use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::sources::source_iter::{SourceIter, from_source};

newtype_iterator! {
    /// The iterator of [`par_chunks`](crate::slice::ParallelSlice::par_chunks).
    pub struct Chunks['data, T](SourceIter<ChunkSource<&'data [T], false, false>>)
        -> &'data [T]: indexed;
    /// The iterator of [`par_chunks_exact`](crate::slice::ParallelSlice::par_chunks_exact).
    pub struct ChunksExact['data, T](SourceIter<ChunkSource<&'data [T], true, false>>)
        -> &'data [T]: indexed;
    /// The iterator of [`par_rchunks`](crate::slice::ParallelSlice::par_rchunks).
    pub struct RChunks['data, T](SourceIter<ChunkSource<&'data [T], false, true>>)
        -> &'data [T]: indexed;
    /// The iterator of [`par_rchunks_exact`](crate::slice::ParallelSlice::par_rchunks_exact).
    pub struct RChunksExact['data, T](SourceIter<ChunkSource<&'data [T], true, true>>)
        -> &'data [T]: indexed;
    /// The iterator of [`par_chunks_mut`](crate::slice::ParallelSliceMut::par_chunks_mut).
    pub struct ChunksMut['data, T](SourceIter<ChunkSource<&'data mut [T], false, false>>)
        -> &'data mut [T]: indexed;
    /// The iterator of [`par_chunks_exact_mut`](crate::slice::ParallelSliceMut::par_chunks_exact_mut).
    pub struct ChunksExactMut['data, T](SourceIter<ChunkSource<&'data mut [T], true, false>>)
        -> &'data mut [T]: indexed;
    /// The iterator of [`par_rchunks_mut`](crate::slice::ParallelSliceMut::par_rchunks_mut).
    pub struct RChunksMut['data, T](SourceIter<ChunkSource<&'data mut [T], false, true>>)
        -> &'data mut [T]: indexed;
    /// The iterator of [`par_rchunks_exact_mut`](crate::slice::ParallelSliceMut::par_rchunks_exact_mut).
    pub struct RChunksExactMut['data, T](SourceIter<ChunkSource<&'data mut [T], true, true>>)
        -> &'data mut [T]: indexed;
    /// The iterator of [`par_windows`](crate::slice::ParallelSlice::par_windows).
    pub struct Windows['data, T](SourceIter<WindowSource<&'data [T]>>) -> &'data [T]: indexed;
    /// The iterator of [`par_array_windows`](crate::slice::ParallelSlice::par_array_windows).
    pub struct ArrayWindows['data, T] const N(SourceIter<ArrayWindowSource<&'data [T], N>>)
        -> &'data [T; N]: indexed;
}

/// A source with one position for each chunk.
#[derive(Clone, Debug)]
pub struct ChunkSource<S, const EXACT: bool, const FROM_BACK: bool> {
    slice: S,
    size: usize,
    /// The items that do not fill a whole chunk. It is empty unless `EXACT`.
    remainder: S,
}

#[inline]
#[track_caller]
pub(crate) fn chunks<S: Span, const EXACT: bool, const FROM_BACK: bool>(
    mut slice: S,
    size: usize,
) -> SourceIter<ChunkSource<S, EXACT, FROM_BACK>> {
    assert!(size != 0, "the chunk size must not be zero");
    let remainder_len = if EXACT { slice.size() % size } else { 0 };
    let remainder =
        if FROM_BACK { slice.take_front(remainder_len) } else { slice.take_back(remainder_len) };
    from_source(ChunkSource { slice, size, remainder })
}

impl<S: Span, const EXACT: bool, const FROM_BACK: bool> ChunkSource<S, EXACT, FROM_BACK> {
    /// Removes the next `len` items, or all of them if there are fewer.
    #[inline(always)]
    fn take_items(&mut self, len: usize) -> S {
        let len = len.min(self.slice.size());
        if FROM_BACK { self.slice.take_back(len) } else { self.slice.take_front(len) }
    }
}

impl<S: Span, const EXACT: bool, const FROM_BACK: bool> Source
    for ChunkSource<S, EXACT, FROM_BACK>
{
    type Item = S;

    #[inline(always)]
    fn len(&self) -> usize {
        self.slice.size().div_ceil(self.size)
    }

    #[inline(always)]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        let slice = self.take_items(index.saturating_mul(self.size));
        (Self { slice, size: self.size, remainder: S::default() }, self)
    }

    #[inline(always)]
    fn into_items(mut self) -> impl Iterator<Item = S> {
        inlined::from_fn(
            #[inline(always)]
            move || {
                if self.slice.size() >= self.size {
                    return Some(self.take_items(self.size));
                }
                // A branch for the last chunk avoids a data dependency between the others.
                (!EXACT && self.slice.size() > 0).then(|| mem::take(&mut self.slice))
            },
        )
    }
}

impl<S: Span, const EXACT: bool, const FROM_BACK: bool> IndexedSource
    for ChunkSource<S, EXACT, FROM_BACK>
{
}

macro_rules! impl_remainder {
    ($($Shared:ident $Mutable:ident;)*) => {$(
        impl<'data, T> $Shared<'data, T> {
            /// The items that do not fill a whole chunk.
            ///
            /// # Examples
            ///
            /// ```
            /// # use parlin::prelude::*;
            /// assert_eq!([1, 2, 3, 4, 5].par_chunks_exact(3).remainder(), [4, 5]);
            /// assert_eq!([1, 2, 3, 4, 5].par_rchunks_exact(3).remainder(), [1, 2]);
            /// ```
            pub fn remainder(&self) -> &'data [T] {
                self.0.0.as_ref().map_or(&[], |source| source.remainder)
            }
        }

        impl<'data, T> $Mutable<'data, T> {
            /// The items that do not fill a whole chunk.
            ///
            /// # Examples
            ///
            /// ```
            /// # use parlin::prelude::*;
            /// assert_eq!([1, 2, 3].par_chunks_exact_mut(2).remainder(), [3]);
            /// ```
            pub fn remainder(&mut self) -> &mut [T] {
                self.0.0.as_mut().map_or(&mut [], |source| source.remainder)
            }

            /// Takes the remainder, so that it can be used while the iterator runs. A second call
            /// returns an empty slice.
            ///
            /// # Examples
            ///
            /// ```
            /// # use parlin::prelude::*;
            /// let mut numbers = [1, 2, 3, 4, 5];
            /// let mut pairs = numbers.par_chunks_exact_mut(2);
            /// let remainder = pairs.take_remainder();
            /// pairs.for_each(|pair| pair.swap(0, 1));
            /// remainder.fill(0);
            /// assert_eq!(numbers, [2, 1, 4, 3, 0]);
            /// ```
            pub fn take_remainder(&mut self) -> &'data mut [T] {
                self.0.0.as_mut().map_or(&mut [], |source| mem::take(&mut source.remainder))
            }

            /// Drops the iterator, and returns the remainder.
            ///
            /// # Examples
            ///
            /// ```
            /// # use parlin::prelude::*;
            /// assert_eq!([1, 2, 3].par_rchunks_exact_mut(2).into_remainder(), [1]);
            /// ```
            pub fn into_remainder(mut self) -> &'data mut [T] {
                self.take_remainder()
            }
        }
    )*};
}

impl_remainder! {
    ChunksExact ChunksExactMut;
    RChunksExact RChunksExactMut;
}

/// A source with one position for each window. The slices of adjacent parts overlap.
#[derive(Clone, Debug)]
pub struct WindowSource<S> {
    slice: S,
    size: usize,
}

impl<S> WindowSource<S> {
    #[inline]
    #[track_caller]
    pub(crate) fn new(slice: S, size: usize) -> Self {
        assert!(size != 0, "the window size must not be zero");
        Self { slice, size }
    }
}

impl<'data, T: Sync> Source for WindowSource<&'data [T]> {
    type Item = &'data [T];

    #[inline(always)]
    fn len(&self) -> usize {
        self.slice.len().saturating_sub(self.size - 1)
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let end = self.slice.len().min(index + (self.size - 1));
        (Self { slice: &self.slice[..end], ..self }, Self { slice: &self.slice[index..], ..self })
    }

    /// `take` makes it a counted loop, which the compiler can vectorise.
    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = &'data [T]> {
        let windows = self.slice.windows(self.size);
        let len = windows.len();
        windows.take(len)
    }
}

impl<T: Sync> IndexedSource for WindowSource<&[T]> {}

/// The same, for windows of the type `[T; N]`.
#[derive(Clone, Debug)]
pub struct ArrayWindowSource<S, const N: usize>(pub(crate) WindowSource<S>);

impl<'data, T: Sync, const N: usize> Source for ArrayWindowSource<&'data [T], N> {
    type Item = &'data [T; N];

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.0.split_at(index);
        (Self(front), Self(back))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = &'data [T; N]> {
        self.0.slice.array_windows()
    }
}

impl<T: Sync, const N: usize> IndexedSource for ArrayWindowSource<&[T], N> {}
