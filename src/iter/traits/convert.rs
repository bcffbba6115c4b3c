//! Conversions into and out of parallel iterators.

use super::{ParallelIterator, Shareable, advice};
use crate::iter::Map;

/// Turns a value into a parallel iterator, as [`IntoIterator`] does into a sequential one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated in parallel",
    note = "std's collections, slices and ranges can, if their items are `Send` (or `Sync`, when borrowed)",
    note = "for a sequential iterator, call `par_bridge`, or use `flat_map_iter` in place of `flat_map`",
    note = "for a type of your own, implement `parlin::iter::Source`"
)]
pub trait IntoParallelIterator {
    /// The iterator.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What it yields.
    type Item: Send;

    /// Consumes `self`, to iterate over it in parallel. Source order is that of `into_iter`.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// assert_eq!((1..=4).into_par_iter().sum::<i32>(), 10);
    /// ```
    fn into_par_iter(self) -> Self::Iter;
}

impl<I: ParallelIterator> IntoParallelIterator for I {
    type Iter = I;
    type Item = I::Item;

    #[inline]
    fn into_par_iter(self) -> I {
        self
    }
}

/// `par_iter`, for every type whose `&` reference is [`IntoParallelIterator`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `par_iter`",
    note = "it needs `IntoParallelIterator` for `&{Self}`, as std's collections of `Sync` items have",
    note = "for a sequential iterator, call `par_bridge` and then `map`"
)]
pub trait IntoParallelRefIterator<'data> {
    /// The iterator.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What it yields: usually `&'data T`.
    type Item: Send + 'data;

    /// Iterates in parallel over references to the items. Source order is that of `iter`.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// assert_eq!([3, 9, 4].par_iter().max(), Some(&9));
    /// ```
    fn par_iter(&'data self) -> Self::Iter;
}

impl<'data, C: ?Sized + 'data + advice::Iterable<'data>> IntoParallelRefIterator<'data> for C {
    type Iter = <C::Reference as IntoParallelIterator>::Iter;
    type Item = <C::Reference as IntoParallelIterator>::Item;

    #[inline]
    fn par_iter(&'data self) -> Self::Iter {
        C::Reference::from(self).into_par_iter()
    }
}

/// `par_iter_mut`, for every type whose `&mut` reference is [`IntoParallelIterator`].
pub trait IntoParallelRefMutIterator<'data> {
    /// The iterator.
    type Iter: ParallelIterator<Item = Self::Item>;
    /// What it yields: usually `&'data mut T`.
    type Item: Send + 'data;

    /// Iterates in parallel over mutable references to the items. Source order is that of
    /// `iter_mut`.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let mut numbers = [1, 2, 3];
    /// numbers.par_iter_mut().for_each(|n| *n *= 2);
    /// assert_eq!(numbers, [2, 4, 6]);
    /// ```
    fn par_iter_mut(&'data mut self) -> Self::Iter;
}

impl<'data, C: ?Sized + advice::IterableMut<'data>> IntoParallelRefMutIterator<'data> for C {
    type Iter = <C::Reference as IntoParallelIterator>::Iter;
    type Item = <C::Reference as IntoParallelIterator>::Item;

    #[inline]
    fn par_iter_mut(&'data mut self) -> Self::Iter {
        C::Reference::from(self).into_par_iter()
    }
}

/// `par_map`, for everything that has [`par_iter`](IntoParallelRefIterator::par_iter).
pub trait ParallelMap<'data>: IntoParallelRefIterator<'data> {
    /// Short for `par_iter().map(map_op)`. It borrows a collection's items, and copies a range's.
    /// Results keep source order.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let words = ["one", "three", "seven"];
    /// assert_eq!(words.par_map(|word| word.len()).filter(|len| *len > 3).sum::<usize>(), 10);
    /// assert_eq!((0..4).par_map(|i| i * i).collect::<Vec<_>>(), [0, 1, 4, 9]);
    /// ```
    #[inline]
    fn par_map<F, R>(&'data self, map_op: F) -> Map<Self::Iter, F>
    where
        F: Fn(Self::Item) -> R + Shareable,
        R: Send,
    {
        self.par_iter().map(map_op)
    }
}

impl<'data, C: IntoParallelRefIterator<'data> + ?Sized> ParallelMap<'data> for C {}

/// A collection that [`collect`](ParallelIterator::collect) can build.
pub trait FromParallelIterator<T: Send> {
    /// Builds the collection from the items, as if they came one by one in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// assert_eq!(Vec::from_par_iter(0..3), [0, 1, 2]);
    /// ```
    fn from_par_iter<I>(par_iter: I) -> Self
    where
        I: IntoParallelIterator<Item = T>;

    /// Whether the collection looks no further than this item, as a `Result` does at an error.
    #[doc(hidden)]
    #[inline(always)]
    fn ends_at(_item: &T) -> bool {
        false
    }
}
