//! Methods that examine the order of a shared slice, and the cached-key sort, which is an argsort
//! followed by a permutation.

use std::cmp::Ordering;

use super::slice::ParallelSlice;
use crate::iter::{
    IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator,
    IntoParallelRefMutIterator, ParallelIterator,
};
use crate::sort::{self, ByComparator, ByKey, ByStoredKey, SortOrder};

/// Parallel methods that examine the order of a slice's items.
pub trait ParallelSliceOrder<T: Sync>: ParallelSlice<T> {
    /// Whether no item is greater than the next, or incomparable with it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!([1, 4, 4].par_is_sorted());
    /// assert!(![1.0, f64::NAN].par_is_sorted());
    /// ```
    fn par_is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        self.par_is_sorted_by(|a, b| a <= b)
    }

    /// Whether `in_order` returns `true` for each pair of adjacent items.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!(![1, 4, 4].par_is_sorted_by(|a, b| a < b));
    /// ```
    fn par_is_sorted_by<F>(&self, in_order: F) -> bool
    where
        F: Fn(&T, &T) -> bool + Sync,
    {
        test_adjacent_pairs(self.as_parallel_slice(), in_order)
    }

    /// Whether the keys are sorted. `f` may be called twice for an item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!(["fig", "pear", "apple"].par_is_sorted_by_key(|word| word.len()));
    /// ```
    fn par_is_sorted_by_key<K, F>(&self, f: F) -> bool
    where
        K: PartialOrd,
        F: Fn(&T) -> K + Sync,
    {
        self.par_is_sorted_by(|a, b| f(a) <= f(b))
    }

    /// The indices of the items, in the order that a stable sort would put them in.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([30, 10, 30, 20].par_argsort(), [1, 3, 0, 2]);
    /// ```
    fn par_argsort(&self) -> Vec<usize>
    where
        T: Ord,
    {
        let items = self.as_parallel_slice();
        sort_indices(items.len(), &ByKey(|index: &usize| &items[*index]))
    }

    /// [`par_argsort`](Self::par_argsort) by a comparator.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([0.5, 2.0, 1.0].par_argsort_by(|a: &f64, b| b.total_cmp(a)), [1, 2, 0]);
    /// ```
    fn par_argsort_by<F>(&self, compare: F) -> Vec<usize>
    where
        F: Fn(&T, &T) -> Ordering + Sync,
    {
        let items = self.as_parallel_slice();
        let compare_indices = |a: &usize, b: &usize| compare(&items[*a], &items[*b]);
        sort_indices(items.len(), &ByComparator(compare_indices))
    }

    /// [`par_argsort`](Self::par_argsort) by a key, which is computed once for each item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(["pear", "fig", "plum"].par_argsort_by_key(|word| word.len()), [1, 0, 2]);
    /// ```
    fn par_argsort_by_key<K, F>(&self, f: F) -> Vec<usize>
    where
        K: Ord + Send,
        F: Fn(&T) -> K + Sync,
    {
        argsort_keys(self.as_parallel_slice().par_iter().map(&f))
    }
}

impl<T: Sync, S: ParallelSlice<T> + ?Sized> ParallelSliceOrder<T> for S {}

fn test_adjacent_pairs<T: Sync>(items: &[T], predicate: impl Fn(&T, &T) -> bool + Sync) -> bool {
    let Some(successors) = items.get(1..) else { return true };
    items.par_iter().zip(successors).all(|(a, b)| predicate(a, b))
}

/// The indices below `len`, sorted stably by `order`.
fn sort_indices(len: usize, order: &impl SortOrder<usize>) -> Vec<usize> {
    let mut indices: Vec<_> = (0..len).into_par_iter().collect();
    sort::sort_stable(&mut indices, order);
    indices
}

pub(super) fn sort_by_cached_key<T: Send, K: Ord + Send>(
    items: &mut [T],
    key: impl Fn(&T) -> K + Sync,
) {
    if items.len() < 2 {
        return;
    }
    let sources = argsort_keys(items.par_iter_mut().map(|item| key(item)));
    sort::permute(items, &sources);
}

/// The indices of `keys`, in the order of a stable sort.
fn argsort_keys<K: Ord + Send>(keys: impl IndexedParallelIterator<Item = K>) -> Vec<usize> {
    let mut pairs: Vec<_> = keys.enumerate().map(|(index, key)| (key, index)).collect();
    sort::sort_stable(&mut pairs, &ByStoredKey);
    pairs.into_par_iter().map(|(_, index)| index).collect()
}
