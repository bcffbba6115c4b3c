//! Owned vectors and boxed slices.

use super::owned::OwnedSlice;
use crate::iter::pipeline::{Identity, Options, Pipeline};
use crate::iter::plumbing::macros::{indexed_source_methods, source_methods};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

/// The parallel iterator that moves the items out of a vector.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct IntoIter<T>(Vec<T>);

impl<T: Send> Pipeline for IntoIter<T> {
    type Item = T;
    type Source<'a>
        = OwnedSlice<'a, T>
    where
        T: 'a;
    type Stage<'a>
        = Identity
    where
        T: 'a;

    #[inline]
    fn open(&mut self, _: &mut Options) -> (OwnedSlice<'_, T>, Identity) {
        (OwnedSlice::from_tail(&mut self.0, 0), Identity)
    }
}

impl<T: Send> ParallelIterator for IntoIter<T> {
    type Item = T;

    source_methods!(indexed);

    #[inline]
    fn as_owned_vec(&mut self) -> Option<&mut Vec<T>> {
        Some(&mut self.0)
    }
}

impl<T: Send> IndexedParallelIterator for IntoIter<T> {
    indexed_source_methods!(|iter| iter.0.len());
}

impl<T: Send> IntoParallelIterator for Vec<T> {
    type Iter = IntoIter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

impl<T: Send> IntoParallelIterator for Box<[T]> {
    type Iter = IntoIter<T>;
    type Item = T;

    #[inline]
    fn into_par_iter(self) -> IntoIter<T> {
        IntoIter(self.into_vec())
    }
}
