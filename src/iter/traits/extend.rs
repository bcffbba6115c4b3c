//! Adding the items of a parallel iterator to a collection.

use super::convert::IntoParallelIterator;

/// A collection that can be extended with the items of a parallel iterator.
pub trait ParallelExtend<T: Send> {
    /// Adds the items, as if they came one by one in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let mut squares = vec![0];
    /// squares.par_extend((1..4).into_par_iter().map(|i| i * i));
    /// assert_eq!(squares, [0, 1, 4, 9]);
    /// ```
    fn par_extend<I>(&mut self, par_iter: I)
    where
        I: IntoParallelIterator<Item = T>;
}

/// Builds a collection by extending its default value.
#[inline]
pub(crate) fn collect_by_extending<
    C: Default + ParallelExtend<I::Item>,
    I: IntoParallelIterator,
>(
    items: I,
) -> C {
    let mut collection = C::default();
    collection.par_extend(items);
    collection
}
