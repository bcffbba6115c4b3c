//! Parallel iterators over [`IndexMap`] and [`IndexSet`], and both as targets of `collect`.
//!
//! Maps, sets and their slices have `par_iter` and `into_par_iter`, and maps `par_iter_mut`. All
//! are indexed, and in the collection's order. `collect` and `par_extend` treat duplicates as
//! insertion one by one does: a key keeps the index of its first occurrence, and the value of its
//! last.
//!
//! ```
//! use indexmap::IndexMap;
//! use parlin::prelude::*;
//!
//! let lens: IndexMap<_, _> = ["bb", "a", "bcd"].par_map(|word| (&word[..1], word.len())).collect();
//! assert_eq!(lens.into_par_iter().collect::<Vec<_>>(), [("b", 3), ("a", 1)]);
//! ```

use std::hash::{BuildHasher, Hash};
use std::ops::RangeBounds;

use indexmap::{IndexMap, IndexSet, map, set};

use crate::iter::collect::targets::hashed::DedupBuffer;
use crate::iter::sources::collections::gather_into_vec;
use crate::iter::traits::extend::collect_by_extending;
use crate::iter::{
    FromParallelIterator, IndexedParallelIterator, IndexedSource, IntoParallelIterator,
    ParallelDrainRange, ParallelExtend, ParallelIterator, Source, SourceIter, from_source,
};
use crate::vec;

/// The keys or the values of an [`IndexMap`], or of a slice of one.
pub trait ParallelIndexMap<K, V> {
    /// The keys, in the map's order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let ages = indexmap::indexmap! { "oak" => 300, "ash" => 80 };
    /// assert_eq!(ages.par_keys().copied().collect::<Vec<_>>(), ["oak", "ash"]);
    /// ```
    fn par_keys<'a>(&'a self) -> impl IndexedParallelIterator<Item = &'a K>
    where
        K: Sync + 'a,
        V: Sync + 'a;

    /// The values, in the map's order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let ages = indexmap::indexmap! { "oak" => 300, "ash" => 80 };
    /// assert_eq!(ages.par_values().position_first(|age| *age < 100), Some(1));
    /// ```
    fn par_values<'a>(&'a self) -> impl IndexedParallelIterator<Item = &'a V>
    where
        K: Sync + 'a,
        V: Sync + 'a;

    /// Mutable references to the values, in the map's order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut ranks = indexmap::indexmap! { "oak" => 0, "ash" => 0 };
    /// ranks.par_values_mut().enumerate().for_each(|(i, rank)| *rank = i + 1);
    /// assert_eq!((ranks["oak"], ranks["ash"]), (1, 2));
    /// ```
    fn par_values_mut<'a>(&'a mut self) -> impl IndexedParallelIterator<Item = &'a mut V>
    where
        K: Send + Sync + 'a,
        V: Send + 'a;
}

macro_rules! keys_and_values {
    ($([$($S:ident)?] $Map:ty;)*) => {$(
        impl<K, V $(, $S)?> ParallelIndexMap<K, V> for $Map {
            fn par_keys<'a>(&'a self) -> impl IndexedParallelIterator<Item = &'a K>
            where
                K: Sync + 'a,
                V: Sync + 'a,
            {
                self.into_par_iter().map(|(key, _)| key)
            }

            fn par_values<'a>(&'a self) -> impl IndexedParallelIterator<Item = &'a V>
            where
                K: Sync + 'a,
                V: Sync + 'a,
            {
                self.into_par_iter().map(|(_, value)| value)
            }

            fn par_values_mut<'a>(&'a mut self) -> impl IndexedParallelIterator<Item = &'a mut V>
            where
                K: Send + Sync + 'a,
                V: Send + 'a,
            {
                self.into_par_iter().map(|(_, value)| value)
            }
        }
    )*};
}

keys_and_values! {
    [S] IndexMap<K, V, S>;
    [] map::Slice<K, V>;
}

/// The source over a slice of a map or a set.
#[derive(Clone, Debug)]
pub struct Entries<Slice>(Slice);

macro_rules! borrowed {
    ($([$($generics:tt)*] $Whole:ty, $Slice:ty => $Item:ty, $as_slice:ident, $split_at:ident;)*) => {$(
        impl<'a, $($generics)*> Source for Entries<$Slice> {
            type Item = $Item;

            #[inline(always)]
            fn len(&self) -> usize {
                self.0.len()
            }

            #[inline(always)]
            fn split_at(self, index: usize) -> (Self, Self) {
                let (front, back) = self.0.$split_at(index);
                (Self(front), Self(back))
            }

            #[inline(always)]
            fn into_items(self) -> impl Iterator<Item = $Item> {
                self.0.into_iter()
            }
        }

        impl<'a, $($generics)*> IndexedSource for Entries<$Slice> {}

        impl<'a, $($generics)*> IntoParallelIterator for $Slice {
            type Iter = SourceIter<Entries<Self>>;
            type Item = $Item;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                from_source(Entries(self))
            }
        }

        impl<'a, $($generics)*, S> IntoParallelIterator for $Whole {
            type Iter = SourceIter<Entries<$Slice>>;
            type Item = $Item;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                self.$as_slice().into_par_iter()
            }
        }
    )*};
}

borrowed! {
    [K: Sync, V: Sync]
        &'a IndexMap<K, V, S>, &'a map::Slice<K, V> => (&'a K, &'a V), as_slice, split_at;
    [K: Send + Sync, V: Send]
        &'a mut IndexMap<K, V, S>, &'a mut map::Slice<K, V> => (&'a K, &'a mut V), as_mut_slice, split_at_mut;
    [T: Sync]
        &'a IndexSet<T, S>, &'a set::Slice<T> => &'a T, as_slice, split_at;
}

/// indexmap's public API cannot split owned entries, or insert from several threads. So both
/// directions go through a vector. `$item as ..` says what an item's key and value are.
macro_rules! owned {
    ($([$Key:ident $(, $Value:ident)?] $Whole:ty, $Slice:ty => $Item:ty, $item:tt as ($key:tt, $value:tt);)*) => {$(
        impl<$Key: Send, $($Value: Send,)? S> IntoParallelIterator for $Whole {
            type Iter = vec::IntoIter<$Item>;
            type Item = $Item;

            fn into_par_iter(self) -> Self::Iter {
                gather_into_vec(self.into_iter())
            }
        }

        impl<$Key: Send, $($Value: Send)?> IntoParallelIterator for Box<$Slice> {
            type Iter = vec::IntoIter<$Item>;
            type Item = $Item;

            fn into_par_iter(self) -> Self::Iter {
                gather_into_vec(self.into_iter())
            }
        }

        impl<$Key: Send, $($Value: Send,)? S> ParallelDrainRange for &mut $Whole {
            type Iter = vec::IntoIter<$Item>;
            type Item = $Item;

            #[track_caller]
            fn par_drain<R: RangeBounds<usize>>(self, range: R) -> Self::Iter {
                gather_into_vec(self.drain(range))
            }
        }

        impl<$Key: Eq + Hash + Send, $($Value: Send,)? S: BuildHasher + Default>
            FromParallelIterator<$Item> for $Whole
        {
            fn from_par_iter<I: IntoParallelIterator<Item = $Item>>(par_iter: I) -> Self {
                collect_by_extending(par_iter)
            }
        }

        impl<$Key: Eq + Hash + Send, $($Value: Send,)? S: BuildHasher> ParallelExtend<$Item> for $Whole {
            fn par_extend<I: IntoParallelIterator<Item = $Item>>(&mut self, par_iter: I) {
                let entries = DedupBuffer::collect(par_iter.into_par_iter().map(|$item| ($key, $value)));
                self.reserve(entries.len().saturating_sub(self.len()));
                entries.into_entries().for_each(|($key, $value)| self.extend([$item]));
            }
        }
    )*};
}

owned! {
    [K, V] IndexMap<K, V, S>, map::Slice<K, V> => (K, V), (key, value) as (key, value);
    [T] IndexSet<T, S>, set::Slice<T> => T, item as (item, ());
}

impl<'a, K, V, S> ParallelExtend<(&'a K, &'a V)> for IndexMap<K, V, S>
where
    K: Copy + Eq + Hash + Send + Sync,
    V: Copy + Send + Sync,
    S: BuildHasher,
{
    fn par_extend<I: IntoParallelIterator<Item = (&'a K, &'a V)>>(&mut self, par_iter: I) {
        self.par_extend(par_iter.into_par_iter().map(|(key, value)| (*key, *value)));
    }
}

impl<'a, T: Copy + Eq + Hash + Send + Sync, S: BuildHasher> ParallelExtend<&'a T>
    for IndexSet<T, S>
{
    fn par_extend<I: IntoParallelIterator<Item = &'a T>>(&mut self, par_iter: I) {
        self.par_extend(par_iter.into_par_iter().copied());
    }
}
