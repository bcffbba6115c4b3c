//! `empty`, `once`, `repeat`, and the iterators of `Option` and `Result`.

use std::iter;
use std::marker::PhantomData;

use super::optional::OptionSource;
use super::source_iter::{SourceIter, from_source};
use crate::iter::pipeline::{IndexedSource, OPEN_ENDED, Source};
use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, Zip};

newtype_iterator! {
    /// The iterator of [`empty`].
    pub struct Empty[T](SourceIter<EmptySource<T>>) -> T: indexed;
    /// The iterator of [`once`].
    pub struct Once[T](SourceIter<OptionSource<T>>) -> T: indexed;
    /// The iterator of [`repeat`].
    pub struct Repeat[T](SourceIter<RepeatSource<T, true>>) -> T: custom;
    /// The iterator of [`repeat_n`].
    pub struct RepeatN[T](SourceIter<RepeatSource<T, false>>) -> T: indexed;
}

/// A parallel iterator without items.
///
/// # Examples
///
/// ```
/// # use parlin::prelude::*;
/// assert_eq!(parlin::iter::empty::<u8>().max(), None);
/// ```
pub fn empty<T: Send>() -> Empty<T> {
    Empty(from_source(EmptySource(PhantomData)))
}

/// A parallel iterator with one item.
///
/// # Examples
///
/// ```
/// # use parlin::prelude::*;
/// assert_eq!(parlin::iter::once(7).collect::<Vec<_>>(), [7]);
/// ```
#[inline]
pub fn once<T: Send>(item: T) -> Once<T> {
    Once(from_source(OptionSource(Some(item))))
}

/// A parallel iterator that yields clones of `element` without end.
///
/// # Examples
///
/// ```
/// # use parlin::prelude::*;
/// assert!(parlin::iter::repeat(7).any(|n| n == 7));
/// ```
pub fn repeat<T: Clone + Send>(element: T) -> Repeat<T> {
    Repeat(from_source(RepeatSource { element, len: OPEN_ENDED }))
}

/// A parallel iterator that yields `element` `n` times.
///
/// # Examples
///
/// ```
/// # use parlin::prelude::*;
/// assert_eq!(parlin::iter::repeat_n("ab", 3).collect::<String>(), "ababab");
/// ```
#[inline]
pub fn repeat_n<T: Clone + Send>(element: T, n: usize) -> RepeatN<T> {
    RepeatN(from_source(RepeatSource { element, len: n }))
}

impl<T: Clone + Send> Repeat<T> {
    /// The first `n` items, as an indexed iterator.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(parlin::iter::repeat('-').take(4).len(), 4);
    /// ```
    pub fn take(self, n: usize) -> RepeatN<T> {
        RepeatN(SourceIter(self.0.0.map(|source| RepeatSource { element: source.element, len: n })))
    }

    /// Pairs a clone with each item of an indexed iterator.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs: Vec<_> = parlin::iter::repeat('a').zip(1..3).collect();
    /// assert_eq!(pairs, [('a', 1), ('a', 2)]);
    /// ```
    pub fn zip<Z>(self, zip_op: Z) -> Zip<RepeatN<T>, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        let other = zip_op.into_par_iter();
        self.take(other.indexed_len()).zip(other)
    }
}

#[derive(Debug)]
pub struct EmptySource<T>(PhantomData<T>);

impl<T> Clone for EmptySource<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: Send> Source for EmptySource<T> {
    type Item = T;

    fn len(&self) -> usize {
        0
    }

    fn split_at(self, _: usize) -> (Self, Self) {
        (self.clone(), self)
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        iter::empty()
    }
}

impl<T: Send> IndexedSource for EmptySource<T> {}

macro_rules! impl_at_most_one {
    ($([$($generics:tt)*] $Container:ty => $Item:ty;)*) => {$(
        impl<$($generics)*> IntoParallelIterator for $Container {
            type Iter = Once<$Item>;
            type Item = $Item;

            #[inline(always)]
            fn into_par_iter(self) -> Self::Iter {
                Once(from_source(OptionSource(self.into_iter().next())))
            }
        }
    )*};
}

impl_at_most_one! {
    [T: Send] Option<T> => T;
    ['a, T: Sync] &'a Option<T> => &'a T;
    ['a, T: Send] &'a mut Option<T> => &'a mut T;
    [T: Send, E] Result<T, E> => T;
    ['a, T: Sync, E] &'a Result<T, E> => &'a T;
    ['a, T: Send, E] &'a mut Result<T, E> => &'a mut T;
}

/// `len` clones of `element`. With `IS_ENDLESS`, splitting does not reduce a `len` of `OPEN_ENDED`.
#[derive(Clone, Debug)]
pub struct RepeatSource<T, const IS_ENDLESS: bool> {
    element: T,
    len: usize,
}

impl<T: Clone + Send, const IS_ENDLESS: bool> Source for RepeatSource<T, IS_ENDLESS> {
    type Item = T;

    #[inline(always)]
    fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let len = if IS_ENDLESS && self.len == OPEN_ENDED { OPEN_ENDED } else { self.len - index };
        (Self { element: self.element.clone(), len: index }, Self { len, ..self })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = T> {
        iter::repeat_n(self.element, self.len)
    }
}

impl<T: Clone + Send> IndexedSource for RepeatSource<T, false> {}
