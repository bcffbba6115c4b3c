//! std's other collections.
//!
//! Maps, sets and lists cannot be split through their public API, so their items, or references to
//! them, are first moved to a vector.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

use super::drain::ParallelDrainFull;
use super::slice::{self, Borrowed};
use super::source_iter::{SourceIter, from_source};
use super::vec::IntoIter;
use crate::iter::IntoParallelIterator;
use crate::iter::pipeline::{IndexedSource, SegmentVisitor, Source};
use crate::iter::plumbing::macros::newtype_iterator;
use crate::platform::pages;

pub(crate) fn gather_into_vec<T: Send>(items: impl ExactSizeIterator<Item = T>) -> IntoIter<T> {
    let mut vec = Vec::new();
    pages::reserve(&mut vec, items.len());
    // Internal iteration is faster than `extend` for hash tables and B-trees.
    items.for_each(|item| vec.push(item));
    vec.into_par_iter()
}

macro_rules! impl_through_vec {
    ($([$($generics:tt)*] $Collection:ty => $Item:ty;)*) => {$(
        impl<$($generics)*> IntoParallelIterator for $Collection {
            type Iter = IntoIter<$Item>;
            type Item = $Item;

            fn into_par_iter(self) -> Self::Iter {
                gather_into_vec(self.into_iter())
            }
        }
    )*};
}

impl_through_vec! {
    [K: Send, V: Send, S] HashMap<K, V, S> => (K, V);
    ['a, K: Sync, V: Sync, S] &'a HashMap<K, V, S> => (&'a K, &'a V);
    ['a, K: Sync, V: Send, S] &'a mut HashMap<K, V, S> => (&'a K, &'a mut V);
    [K: Send, V: Send] BTreeMap<K, V> => (K, V);
    ['a, K: Sync, V: Sync] &'a BTreeMap<K, V> => (&'a K, &'a V);
    ['a, K: Sync, V: Send] &'a mut BTreeMap<K, V> => (&'a K, &'a mut V);
    [T: Send, S] HashSet<T, S> => T;
    ['a, T: Sync, S] &'a HashSet<T, S> => &'a T;
    [T: Send] BTreeSet<T> => T;
    ['a, T: Sync] &'a BTreeSet<T> => &'a T;
    [T: Send] LinkedList<T> => T;
    ['a, T: Sync] &'a LinkedList<T> => &'a T;
    ['a, T: Send] &'a mut LinkedList<T> => &'a mut T;
}

impl<K: Send, V: Send, S> ParallelDrainFull for &mut HashMap<K, V, S> {
    type Iter = IntoIter<(K, V)>;
    type Item = (K, V);

    fn par_drain(self) -> Self::Iter {
        gather_into_vec(self.drain())
    }
}

impl<T: Send, S> ParallelDrainFull for &mut HashSet<T, S> {
    type Iter = IntoIter<T>;
    type Item = T;

    fn par_drain(self) -> Self::Iter {
        gather_into_vec(self.drain())
    }
}

macro_rules! impl_from_vec {
    ($($Collection:ident)*) => {$(
        impl<T: Send> IntoParallelIterator for $Collection<T> {
            type Iter = IntoIter<T>;
            type Item = T;

            fn into_par_iter(self) -> IntoIter<T> {
                Vec::from(self).into_par_iter()
            }
        }
    )*};
}

impl_from_vec!(BinaryHeap VecDeque);

impl<'a, T: Sync> IntoParallelIterator for &'a BinaryHeap<T> {
    type Iter = slice::Iter<'a, T>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        self.as_slice().into_par_iter()
    }
}

newtype_iterator! {
    /// The parallel iterator over references to a deque's items.
    pub struct DequeIter['a, T](SourceIter<DequeSource<Borrowed<&'a [T]>>>) -> &'a T: indexed;
    /// The parallel iterator over mutable references to a deque's items.
    pub struct DequeIterMut['a, T](SourceIter<DequeSource<Borrowed<&'a mut [T]>>>)
        -> &'a mut T: indexed;
}

impl<'a, T: Sync> IntoParallelIterator for &'a VecDeque<T> {
    type Iter = DequeIter<'a, T>;
    type Item = &'a T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_slices();
        DequeIter(from_source(DequeSource(Borrowed(front), Borrowed(back))))
    }
}

impl<'a, T: Send> IntoParallelIterator for &'a mut VecDeque<T> {
    type Iter = DequeIterMut<'a, T>;
    type Item = &'a mut T;

    fn into_par_iter(self) -> Self::Iter {
        let (front, back) = self.as_mut_slices();
        DequeIterMut(from_source(DequeSource(Borrowed(front), Borrowed(back))))
    }
}

/// The two slices of a ring buffer.
#[derive(Clone, Debug)]
pub struct DequeSource<S>(S, S);

impl<S: IndexedSource> Source for DequeSource<S> {
    type Item = S::Item;
    const HAS_SEGMENTS: bool = true;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len() + self.1.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let first_index = index.min(self.0.len());
        let first = self.0.split_at(first_index);
        let second = self.1.split_at(index - first_index);
        (Self(first.0, second.0), Self(first.1, second.1))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S::Item> {
        self.0.into_items().chain(self.1.into_items())
    }

    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<S::Item>) {
        visitor.take(self.0);
        visitor.take(self.1);
    }
}

impl<S: IndexedSource> IndexedSource for DequeSource<S> {}
