//! The part of rayon's interface that the programs use, implemented with std's sequential iterators.

use std::cmp::Ordering;
use std::iter::{self, Sum};

pub fn join<A, B>(a: impl FnOnce() -> A, b: impl FnOnce() -> B) -> (A, B) {
    (a(), b())
}

pub mod prelude {
    use std::cmp::Ordering;
    use std::slice::{ChunkBy, Chunks, ChunksMut, Iter, IterMut};
    use std::str::Lines;

    use super::Sequential;

    pub trait IntoSequential: IntoIterator + Sized {
        fn into_par_iter(self) -> Sequential<Self::IntoIter> {
            Sequential(self.into_iter())
        }
    }

    impl<I: IntoIterator> IntoSequential for I {}

    pub trait SequentialSlice<T>: AsRef<[T]> + AsMut<[T]> {
        fn par_iter(&self) -> Sequential<Iter<'_, T>> {
            Sequential(self.as_ref().iter())
        }

        fn par_iter_mut(&mut self) -> Sequential<IterMut<'_, T>> {
            Sequential(self.as_mut().iter_mut())
        }

        fn par_chunks(&self, len: usize) -> Sequential<Chunks<'_, T>> {
            Sequential(self.as_ref().chunks(len))
        }

        fn par_chunk_by<F: Fn(&T, &T) -> bool>(
            &self,
            is_same_chunk: F,
        ) -> Sequential<ChunkBy<'_, T, F>> {
            Sequential(self.as_ref().chunk_by(is_same_chunk))
        }

        fn par_chunks_mut(&mut self, len: usize) -> Sequential<ChunksMut<'_, T>> {
            Sequential(self.as_mut().chunks_mut(len))
        }

        fn par_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
            self.as_mut().sort_by(compare);
        }

        fn par_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
            self.as_mut().sort_by_key(key);
        }

        fn par_sort_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
            self.as_mut().sort_by_cached_key(key);
        }

        fn par_sort_unstable(&mut self)
        where
            T: Ord,
        {
            self.as_mut().sort_unstable();
        }
    }

    impl<T> SequentialSlice<T> for [T] {}

    pub trait SequentialExtend<T>: Extend<T> {
        fn par_extend(&mut self, items: Sequential<impl Iterator<Item = T>>) {
            self.extend(items.0);
        }
    }

    impl<T> SequentialExtend<T> for Vec<T> {}

    pub trait SequentialString: AsRef<str> {
        fn par_lines(&self) -> Sequential<Lines<'_>> {
            Sequential(self.as_ref().lines())
        }
    }

    impl SequentialString for str {}
}

/// A wrapper, because std's `fold` and `reduce` take other arguments than rayon's.
pub struct Sequential<I>(I);

impl<T, I: Iterator<Item = T>> Sequential<I> {
    pub fn map<U>(self, f: impl Fn(T) -> U) -> Sequential<impl Iterator<Item = U>> {
        Sequential(self.0.map(f))
    }

    pub fn map_init<S, U>(
        self,
        init: impl Fn() -> S,
        f: impl Fn(&mut S, T) -> U,
    ) -> Sequential<impl Iterator<Item = U>> {
        let mut state = init();
        Sequential(self.0.map(move |item| f(&mut state, item)))
    }

    pub fn filter(self, f: impl Fn(&T) -> bool) -> Sequential<impl Iterator<Item = T>> {
        Sequential(self.0.filter(f))
    }

    pub fn filter_map<U>(self, f: impl Fn(T) -> Option<U>) -> Sequential<impl Iterator<Item = U>> {
        Sequential(self.0.filter_map(f))
    }

    pub fn flat_map<J: Iterator>(
        self,
        f: impl Fn(T) -> Sequential<J>,
    ) -> Sequential<impl Iterator<Item = J::Item>> {
        Sequential(self.0.flat_map(move |item| f(item).0))
    }

    pub fn flat_map_iter<U: IntoIterator>(
        self,
        f: impl Fn(T) -> U,
    ) -> Sequential<impl Iterator<Item = U::Item>> {
        Sequential(self.0.flat_map(f))
    }

    pub fn enumerate(self) -> Sequential<iter::Enumerate<I>> {
        Sequential(self.0.enumerate())
    }

    pub fn zip<J: Iterator>(self, other: Sequential<J>) -> Sequential<iter::Zip<I, J>> {
        Sequential(self.0.zip(other.0))
    }

    pub fn zip_eq<J: Iterator>(self, other: Sequential<J>) -> Sequential<itertools::ZipEq<I, J>> {
        Sequential(itertools::zip_eq(self.0, other.0))
    }

    pub fn fold<A>(
        self,
        start: impl Fn() -> A,
        f: impl Fn(A, T) -> A,
    ) -> Sequential<iter::Once<A>> {
        Sequential(iter::once(self.0.fold(start(), f)))
    }

    pub fn reduce(self, identity: impl Fn() -> T, f: impl Fn(T, T) -> T) -> T {
        self.0.reduce(f).unwrap_or_else(identity)
    }

    pub fn for_each(self, f: impl Fn(T)) {
        self.0.for_each(f);
    }

    pub fn count(self) -> usize {
        self.0.count()
    }

    pub fn sum<S: Sum<T>>(self) -> S {
        self.0.sum()
    }

    pub fn max_by(self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> {
        self.0.max_by(compare)
    }

    pub fn max_by_key<K: Ord>(self, key: impl Fn(&T) -> K) -> Option<T> {
        self.0.max_by_key(key)
    }

    pub fn collect<C: FromIterator<T>>(self) -> C {
        self.0.collect()
    }
}
