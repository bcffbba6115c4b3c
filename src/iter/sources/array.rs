//! Owned arrays. They are not moved to the heap, because `flat_map` may create one for every item.

use crate::iter::pipeline::{Identity, Options, Pipeline, Source};
use crate::iter::plumbing::macros::{indexed_source_methods, source_methods};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

/// The parallel iterator that moves the items out of an array.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct IntoIter<T, const N: usize>([Option<T>; N]);

impl<T: Send, const N: usize> IntoParallelIterator for [T; N] {
    type Iter = IntoIter<T, N>;
    type Item = T;

    #[inline(always)]
    fn into_par_iter(self) -> IntoIter<T, N> {
        IntoIter(self.map(Some))
    }
}

impl<T: Send, const N: usize> Pipeline for IntoIter<T, N> {
    type Item = T;
    type Source<'a>
        = ArraySource<'a, T>
    where
        T: 'a;
    type Stage<'a>
        = Identity
    where
        T: 'a;

    #[inline(always)]
    fn open(&mut self, _: &mut Options) -> (ArraySource<'_, T>, Identity) {
        (ArraySource(&mut self.0), Identity)
    }
}

impl<T: Send, const N: usize> ParallelIterator for IntoIter<T, N> {
    type Item = T;

    source_methods!(indexed);
}

impl<T: Send, const N: usize> IndexedParallelIterator for IntoIter<T, N> {
    indexed_source_methods!(|_iter| N);
}

/// Takes the items out of their slots. The remaining items are dropped with the array.
#[derive(Debug)]
pub struct ArraySource<'a, T>(&'a mut [Option<T>]);

impl<T: Send> Source for ArraySource<'_, T> {
    type Item = T;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.0.split_at_mut(index);
        (Self(front), Self(back))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = T> {
        self.0.iter_mut().map(|slot| slot.take().expect("each slot is visited once"))
    }
}
