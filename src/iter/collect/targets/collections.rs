//! Vectors, and the collections that are built from one.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, Hash};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use crate::iter::collect::vec::extend_vec;
use crate::iter::reduce::associative::run_to_completion;
use crate::iter::terminal::{Collector, collect_with};
use crate::iter::traits::extend::{ParallelExtend, collect_by_extending};
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::slice::ParallelSliceMut;

impl<T: Send> ParallelExtend<T> for Vec<T> {
    #[inline]
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        let mut iter = par_iter.into_par_iter();
        // Targets that wrap others, such as pairs, pass on a vector, whose buffer is reused.
        match iter.as_owned_vec() {
            Some(items) if self.capacity() == 0 => mem::swap(self, items),
            _ => extend_vec(self, iter.into_pipeline()),
        }
    }
}

impl<T: Send> FromParallelIterator<T> for Vec<T> {
    #[inline]
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        collect_by_extending(par_iter)
    }
}

/// `$convert` converts the vector of all items into the target.
macro_rules! from_vec {
    ($([$($generics:tt)*] $Item:ty => $Target:ty, $convert:path;)*) => {$(
        impl<$($generics)*> FromParallelIterator<$Item> for $Target {
            fn from_par_iter<I: IntoParallelIterator<Item = $Item>>(par_iter: I) -> Self {
                $convert(Vec::from_par_iter(par_iter))
            }
        }
    )*};
}

from_vec! {
    [T: Send] T => Box<[T]>, Self::from;
    [T: Send] T => Rc<[T]>, Self::from;
    [T: Send] T => Arc<[T]>, Self::from;
    [T: Send] T => VecDeque<T>, Self::from;
    [T: Ord + Send] T => BinaryHeap<T>, Self::from;
    [T: Ord + Send] T => BTreeSet<T>, build_sorted_set;
    [K: Ord + Send, V: Send] (K, V) => BTreeMap<K, V>, build_sorted_map;
    ['a] &'a OsStr => OsString, Self::from_iter;
    ['a] Cow<'a, OsStr> => OsString, Self::from_iter;
    [] OsString => OsString, Self::from_iter;
}

/// std builds a tree from sorted items in one pass. The sort is stable, so the same one of several
/// equal items remains as in a sequential `collect`.
fn build_sorted_set<T: Ord + Send>(mut items: Vec<T>) -> BTreeSet<T> {
    items.par_sort();
    BTreeSet::from_iter(items)
}

fn build_sorted_map<K: Ord + Send, V: Send>(mut entries: Vec<(K, V)>) -> BTreeMap<K, V> {
    entries.par_sort_by(|(a, _), (b, _)| a.cmp(b));
    BTreeMap::from_iter(entries)
}

macro_rules! extend_from_vec {
    ($([$($generics:tt)*] $Item:ty => $Target:ty;)*) => {$(
        impl<$($generics)*> ParallelExtend<$Item> for $Target {
            fn par_extend<I: IntoParallelIterator<Item = $Item>>(&mut self, par_iter: I) {
                self.extend(Vec::from_par_iter(par_iter));
            }
        }
    )*};
}

extend_from_vec! {
    [T: Send] T => VecDeque<T>;
    [T: Ord + Send] T => BinaryHeap<T>;
    [T: Ord + Send] T => BTreeSet<T>;
    [K: Ord + Send, V: Send] (K, V) => BTreeMap<K, V>;
    ['a] &'a OsStr => OsString;
    ['a] Cow<'a, OsStr> => OsString;
    [] OsString => OsString;
}

/// `$copy` converts a borrowed item into an owned one.
macro_rules! extend_by_copying {
    ($([$($generics:tt)*] $Item:ty => $Target:ty, $copy:expr;)*) => {$(
        impl<'a, $($generics)*> ParallelExtend<$Item> for $Target {
            fn par_extend<I: IntoParallelIterator<Item = $Item>>(&mut self, par_iter: I) {
                self.par_extend(par_iter.into_par_iter().map($copy));
            }
        }
    )*};
}

extend_by_copying! {
    [T: Copy + Send + Sync] &'a T => Vec<T>, |item| *item;
    [T: Copy + Send + Sync] &'a T => VecDeque<T>, |item| *item;
    [T: Copy + Send + Sync] &'a T => LinkedList<T>, |item| *item;
    [T: Copy + Ord + Send + Sync] &'a T => BinaryHeap<T>, |item| *item;
    [T: Copy + Ord + Send + Sync] &'a T => BTreeSet<T>, |item| *item;
    [T: Copy + Eq + Hash + Send + Sync, S: BuildHasher + Send]
        &'a T => HashSet<T, S>, |item| *item;
    [K: Copy + Ord + Send + Sync, V: Copy + Send + Sync]
        (&'a K, &'a V) => BTreeMap<K, V>, |(key, value)| (*key, *value);
    [K: Copy + Eq + Hash + Send + Sync, V: Copy + Send + Sync, S: BuildHasher + Send]
        (&'a K, &'a V) => HashMap<K, V, S>, |(key, value)| (*key, *value);
}

/// Lists are concatenated in constant time, so each run allocates its own nodes.
struct ListCollector;

impl<T: Send> Collector<T> for ListCollector {
    type Acc = LinkedList<T>;

    #[inline(always)]
    fn push(&self, list: &mut LinkedList<T>, item: T) {
        list.push_back(item);
    }

    fn append(&self, list: &mut LinkedList<T>, mut later: LinkedList<T>) {
        list.append(&mut later);
    }
}

impl<T: Send> FromParallelIterator<T> for LinkedList<T> {
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        collect_with(par_iter.into_par_iter().into_pipeline(), &ListCollector)
    }
}

impl<T: Send> ParallelExtend<T> for LinkedList<T> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        self.append(&mut Self::from_par_iter(par_iter));
    }
}

impl<C: ToOwned<Owned: FromParallelIterator<T>> + ?Sized, T: Send> FromParallelIterator<T>
    for Cow<'_, C>
{
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        Cow::Owned(C::Owned::from_par_iter(par_iter))
    }
}

/// Runs the iterator for its side effects, as in collecting into `Result<(), E>`.
impl FromParallelIterator<()> for () {
    fn from_par_iter<I: IntoParallelIterator<Item = ()>>(par_iter: I) {
        run_to_completion(par_iter.into_par_iter().into_pipeline());
    }
}

impl ParallelExtend<()> for () {
    fn par_extend<I: IntoParallelIterator<Item = ()>>(&mut self, par_iter: I) {
        Self::from_par_iter(par_iter);
    }
}
