//! `Lookup`: the result of `to_lookup`, and the build side of every join.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Range;
use std::{fmt, slice};

use super::aggregations::{First, Reduce};
use super::grouping::{finish_pair, pair_with_keys};
use crate::iter::pipeline::{IndexedSource, Options, Pipeline, Source};
use crate::iter::query::exec::{Interrupted, PhaseExecutor, store_items};
use crate::iter::query::hashing::{
    SharedIndex, aggregate_rows, group_into_ranges, has_exact_fingerprint,
};
use crate::iter::sources::{SourceIter, from_source};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::pool;

/// From this size of the keys' storage on, probes are assumed to miss the second-level cache, so that
/// prefetching gains more than it costs (`unique join` of 1M keys).
const PREFETCH_BYTES: usize = 256 << 10;

/// An immutable map from each key to the slice of its items, as returned by
/// [`to_lookup`](crate::iter::ParallelQuery::to_lookup).
///
/// Keys are in order of first appearance, and each key's items are in source order.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let by_len = ["to", "not", "be"].into_par_iter().to_lookup(|word| word.len());
/// assert_eq!(by_len.get(&2), ["to", "be"]);
/// assert!(by_len.get(&4).is_empty());
///
/// let sizes: Vec<_> = by_len.par_iter().map(|(len, words)| (*len, words.len())).collect();
/// assert_eq!(sizes, [(2, 2), (3, 1)]);
/// ```
pub struct Lookup<K, T> {
    storage: LookupStorage<K, T>,
    /// Maps a key to its index in `storage`.
    pub(super) index: SharedIndex,
}

enum LookupStorage<K, T> {
    /// Each key has one item. A probe finds it in the cache line of the key.
    Unique(Vec<(K, T)>),
    /// Each key has a range of `items`.
    Grouped { groups: Vec<(K, Range<usize>)>, items: Vec<T> },
}

impl<K, T> Lookup<K, T> {
    /// Returns the number of distinct keys.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..9).into_par_iter().to_lookup(|n| n % 2).len(), 2);
    /// ```
    pub fn len(&self) -> usize {
        match &self.storage {
            LookupStorage::Unique(rows) => rows.len(),
            LookupStorage::Grouped { groups, .. } => groups.len(),
        }
    }

    /// Returns whether there are no keys.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((0..0).into_par_iter().to_lookup(|n| n % 2).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the items of `key`. The slice is empty if the key is absent.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..5).into_par_iter().to_lookup(|n| n % 2).get(&1), [1, 3]);
    /// ```
    #[inline]
    pub fn get<Q>(&self, key: &Q) -> &[T]
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        let fingerprint = self.index.fingerprint(key);
        if self.index.may_contain(fingerprint) { self.find(key, fingerprint) } else { &[] }
    }

    /// Like [`get`](Self::get), for a `key` that has `fingerprint`.
    #[inline(always)]
    pub(super) fn find<Q: Eq + ?Sized>(&self, key: &Q, fingerprint: u64) -> &[T]
    where
        K: Borrow<Q>,
    {
        self.find_group(key, fingerprint).map_or(&[], |(_, items)| items)
    }

    /// Like [`find`](Self::find), and also returns the index of the key.
    #[inline(always)]
    pub(super) fn find_group<Q: Eq + ?Sized>(
        &self,
        key: &Q,
        fingerprint: u64,
    ) -> Option<(usize, &[T])>
    where
        K: Borrow<Q>,
    {
        let candidate = self.index.get_candidate(fingerprint)?;
        if candidate < self.len() {
            let (candidate_key, items) = self.get_group(candidate);
            if candidate_key.borrow() == key {
                return Some((candidate, items));
            }
        }
        self.search(key, fingerprint)
    }

    #[inline(never)]
    fn search<Q: Eq + ?Sized>(&self, key: &Q, fingerprint: u64) -> Option<(usize, &[T])>
    where
        K: Borrow<Q>,
    {
        let is_match = |index| self.get_group(index).0.borrow() == key;
        self.index.search(fingerprint, &is_match).map(|index| (index, self.get_group(index).1))
    }

    /// Starts to load the keys that have `fingerprints`, if they are unlikely to be in the cache.
    pub(super) fn prefetch(&self, fingerprints: &[u64]) {
        let (entries, entry_size) = match &self.storage {
            LookupStorage::Unique(rows) => (rows.as_ptr().cast(), size_of::<(K, T)>()),
            LookupStorage::Grouped { groups, .. } => {
                (groups.as_ptr().cast(), size_of::<(K, Range<usize>)>())
            }
        };
        if self.len() * entry_size >= PREFETCH_BYTES {
            self.index.prefetch(fingerprints, entries, entry_size);
        }
    }

    /// Returns whether any item has `key`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((0..5).into_par_iter().to_lookup(|n| n.to_string()).contains_key("3"));
    /// ```
    #[inline]
    pub fn contains_key<Q>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        !self.get(key).is_empty()
    }

    /// Returns a sequential iterator over the keys and their items. `par_iter` is the parallel one.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lookup = (1..4).into_par_iter().to_lookup(|n| n % 2);
    /// assert_eq!(lookup.iter().next(), Some((&1, &[1, 3][..])));
    /// ```
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &[T])> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get_group(index))
    }

    #[inline(always)]
    pub(super) fn get_group(&self, index: usize) -> (&K, &[T]) {
        match &self.storage {
            LookupStorage::Unique(rows) => (&rows[index].0, slice::from_ref(&rows[index].1)),
            LookupStorage::Grouped { groups, items } => {
                let (key, range) = &groups[index];
                (key, &items[range.clone()])
            }
        }
    }
}

impl<K: Hash + Eq + Send + Sync, T: Send + Sync> Lookup<K, T> {
    /// Stores the rows of `pipeline`, whose options are added to `options`.
    pub(super) fn build(
        pipeline: impl Pipeline<Item = (K, T)>,
        options: &mut Options,
    ) -> Result<Self, Interrupted> {
        Self::from_rows(store_items(pipeline, options)?, options)
    }

    pub(super) fn from_rows(rows: Vec<(K, T)>, options: &Options) -> Result<Self, Interrupted> {
        // Most joins are on a unique key. Otherwise this attempt ends at the first duplicate.
        let executor = &PhaseExecutor::new(options)?;
        let are_equal = |first: usize, second: usize| rows[first].0 == rows[second].0;
        if let Some(index) = index_keys(&rows, false, &are_equal, executor)? {
            return Ok(Self { storage: LookupStorage::Unique(rows), index });
        }
        let (groups, items) = group_into_ranges(rows, options)?;
        let index = index_distinct_keys(&groups, false, executor)?;
        Ok(Self { storage: LookupStorage::Grouped { groups, items }, index })
    }
}

impl<K: Hash + Eq + Send + Sync> Lookup<K, ()> {
    /// Stores each distinct key of `pipeline` once. Its options are added to `options`. The result
    /// supports only [`has_key`](Self::has_key).
    pub(super) fn build_key_set(
        pipeline: impl Pipeline<Item = (K, ())>,
        options: &mut Options,
    ) -> Result<Self, Interrupted> {
        let rows = aggregate_rows(pipeline, &Reduce(First), options, finish_pair)?;
        let executor = &PhaseExecutor::new(options)?;
        let index = index_distinct_keys(&rows, has_exact_fingerprint::<K>(), executor)?;
        Ok(Self { storage: LookupStorage::Unique(rows), index })
    }
}

impl<K: Hash + Eq> Lookup<K, ()> {
    /// Whether the lookup has `key`.
    /// For integers in a narrow range it has no branch that depends on the result.
    #[inline(always)]
    pub(super) fn has_key(&self, key: &K) -> bool {
        let fingerprint = self.index.fingerprint(key);
        if let Some(is_present) = self.index.test_exact_filter(fingerprint) {
            return is_present;
        }
        self.index.may_contain(fingerprint) && !self.find(key, fingerprint).is_empty()
    }
}

pub fn collect_lookup<I: ParallelIterator<Item: Sync>, K: Hash + Eq + Send + Sync>(
    iter: I,
    key: impl Fn(&I::Item) -> K + Sync + Send,
) -> Lookup<K, I::Item> {
    // The result of a cancelled query is discarded by the caller that has the token.
    pool::in_pool(|_| {
        let mut options = Options::DEFAULT;
        Lookup::build(pair_with_keys(iter, key), &mut options).unwrap_or_default()
    })
}

/// Indexes the keys of `rows`. Returns `None` if `are_equal` is true for the indices of two.
fn index_keys<K: Hash + Sync, V: Sync>(
    rows: &[(K, V)],
    is_exact_set: bool,
    are_equal: &(dyn Fn(usize, usize) -> bool + Sync),
    executor: &PhaseExecutor,
) -> Result<Option<SharedIndex>, Interrupted> {
    SharedIndex::build(
        rows.len(),
        is_exact_set,
        &|hasher, start, fingerprints| {
            for offset in 0..fingerprints.len() {
                fingerprints[offset] = hasher.fingerprint(&rows[start + offset].0);
            }
        },
        are_equal,
        executor,
    )
}

fn index_distinct_keys<K: Hash + Sync, V: Sync>(
    rows: &[(K, V)],
    is_exact_set: bool,
    executor: &PhaseExecutor,
) -> Result<SharedIndex, Interrupted> {
    let index = index_keys(rows, is_exact_set, &|_, _| false, executor)?;
    Ok(index.expect("no two keys compare as equal"))
}

impl<K, T> Default for Lookup<K, T> {
    fn default() -> Self {
        Self { storage: LookupStorage::Unique(Vec::new()), index: SharedIndex::default() }
    }
}

impl<K: fmt::Debug, T: fmt::Debug> fmt::Debug for Lookup<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'a, K: Sync, T: Sync> IntoParallelIterator for &'a Lookup<K, T> {
    type Iter = SourceIter<LookupSource<'a, K, T>>;
    type Item = (&'a K, &'a [T]);

    fn into_par_iter(self) -> Self::Iter {
        from_source(LookupSource { lookup: self, indices: 0..self.len() })
    }
}

/// The source of a [`Lookup`]'s parallel iterator.
#[derive(Debug)]
pub struct LookupSource<'a, K, T> {
    lookup: &'a Lookup<K, T>,
    indices: Range<usize>,
}

impl<K, T> Clone for LookupSource<'_, K, T> {
    fn clone(&self) -> Self {
        Self { lookup: self.lookup, indices: self.indices.clone() }
    }
}

impl<'a, K: Sync, T: Sync> Source for LookupSource<'a, K, T> {
    type Item = (&'a K, &'a [T]);

    fn len(&self) -> usize {
        self.indices.len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let Range { start, end } = self.indices;
        let middle = start + index;
        (Self { indices: start..middle, ..self }, Self { indices: middle..end, ..self })
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.indices.map(|index| self.lookup.get_group(index))
    }
}

impl<K: Sync, T: Sync> IndexedSource for LookupSource<'_, K, T> {}
