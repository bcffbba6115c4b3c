//! The trait of the query operators. Its methods only document and construct them.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::Hash;
use std::iter::Sum;

use super::ordering::FirstOutput;
use super::scan::Prefixes;
use super::*;
use crate::iter::adaptors::{DefaultIfEmpty, SkipWhile, TakeWhile};
use crate::iter::reduce::associative::reduce_associative;
use crate::iter::reduce::reducer::FnReducer;
use crate::iter::reduce::search;
use crate::iter::{IntoParallelIterator, ParallelIterator, Shareable};

/// Grouping, joining, ordering and the other query operators, on every [`ParallelIterator`].
///
/// Each has the result of the sequential algorithm, in the same order. The adaptors are lazy, and run
/// under the whole query's degree of parallelism, scheduler and cancellation.
///
/// A key cannot borrow from an owned item, because the item moves. The compiler then reports that a
/// "lifetime may not live long enough". Use the method's `_ref` form, such as
/// [`group_by_ref`](Self::group_by_ref), or clone the key.
pub trait ParallelQuery: ParallelIterator {
    /// Groups the items by key. Groups are in order of their keys' first appearance, and each has
    /// its items in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let groups: Vec<_> = (1..6).into_par_iter().group_by(|n| n % 2).collect();
    /// assert_eq!(groups, [(1, vec![1, 3, 5]), (0, vec![2, 4])]);
    /// ```
    fn group_by<K, F>(self, key: F) -> GroupBy<Self, F>
    where
        K: Hash + Eq + Send,
        F: Fn(&Self::Item) -> K + Shareable, // If the key borrows, use `group_by_ref`.
    {
        GroupBy::new(self, key)
    }

    /// Counts the items of each key, in order of the keys' first appearance.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let counts: Vec<_> = ["to", "be", "not"].par_iter().count_by(|w| w.len()).collect();
    /// assert_eq!(counts, [(2, 2), (3, 1)]);
    /// ```
    fn count_by<K, F>(self, key: F) -> CountBy<Self, F>
    where
        K: Hash + Eq + Send,
        F: Fn(&Self::Item) -> K + Shareable, // If the key borrows, use `count_by_ref`.
    {
        CountBy::new(self, key)
    }

    /// Sums `value` over the items of each key, in order of the keys' first appearance.
    ///
    /// A float sum has the same bits on every run and at every thread count.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sales = [("tea", 3.0), ("jam", 5.0), ("tea", 4.5)];
    /// let totals: Vec<_> = sales.par_iter().sum_by(|sale| sale.0, |sale| sale.1).collect();
    /// assert_eq!(totals, [("tea", 7.5), ("jam", 5.0)]);
    /// ```
    fn sum_by<K, V, F, VF>(self, key: F, value: VF) -> SumBy<Self, F, VF>
    where
        K: Hash + Eq + Send,
        V: Sum + Send,
        F: Fn(&Self::Item) -> K + Shareable,
        VF: Fn(&Self::Item) -> V + Shareable,
    {
        SumBy::new(self, key, value)
    }

    /// Computes the mean of `value` over the items of each key, in order of the keys' first
    /// appearance.
    ///
    /// Integers are summed exactly, and do not overflow. Floats are summed as `f64`, with the same
    /// bits on every run and at every thread count.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sales = [("tea", 3), ("jam", 5), ("tea", 4)];
    /// let means: Vec<_> = sales.par_iter().average_by(|sale| sale.0, |sale| sale.1).collect();
    /// assert_eq!(means, [("tea", 3.5), ("jam", 5.0)]);
    /// ```
    fn average_by<K, V, F, VF>(self, key: F, value: VF) -> AverageBy<Self, F, VF>
    where
        K: Hash + Eq + Send,
        V: Number,
        F: Fn(&Self::Item) -> K + Shareable,
        VF: Fn(&Self::Item) -> V + Shareable,
    {
        AverageBy::new(self, key, value)
    }

    /// Reduces the items of each key with `op`, in order of the keys' first appearance.
    ///
    /// `op` gets the earlier operand first. It should be associative, and need not be commutative.
    /// Its grouping is the same on every run and at every thread count.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["to", "not", "be"].par_map(|w| w.to_string());
    /// let joined: Vec<_> = words.reduce_by(String::len, |a, b| a + &b).collect();
    /// assert_eq!(joined, [(2, "tobe".to_string()), (3, "not".to_string())]);
    /// ```
    fn reduce_by<K, F, OP>(self, key: F, op: OP) -> ReduceBy<Self, F, OP>
    where
        K: Hash + Eq + Send,
        F: Fn(&Self::Item) -> K + Shareable,
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Shareable,
    {
        ReduceBy::new(self, key, op)
    }

    /// Folds the items of each key without storing them, in order of the keys' first appearance.
    ///
    /// A key's items are cut into consecutive parts. `fold` accumulates each part in source order,
    /// starting from `init()`, and `combine` gets the results of adjacent parts, the earlier first.
    /// The parts and their grouping are the same on every run and at every thread count.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sales = [("tea", 3), ("jam", 5), ("tea", 4)].into_par_iter();
    /// let totals = sales.aggregate_by(|sale| sale.0, || 0, |sum, sale| sum + sale.1, |a, b| a + b);
    /// assert_eq!(totals.collect::<Vec<_>>(), [("tea", 7), ("jam", 5)]);
    /// ```
    fn aggregate_by<K, A, F, ID, FO, C>(
        self,
        key: F,
        init: ID,
        fold: FO,
        combine: C,
    ) -> AggregateBy<Self, F, ID, FO, C>
    where
        K: Hash + Eq + Send,
        A: Send,
        F: Fn(&Self::Item) -> K + Shareable, // If the key borrows, use `aggregate_by_ref`.
        ID: Fn() -> A + Shareable,
        FO: Fn(A, Self::Item) -> A + Shareable,
        C: Fn(A, A) -> A + Shareable,
    {
        AggregateBy::new(self, key, init, fold, combine)
    }

    /// Like [`group_by`](Self::group_by), with a key that borrows from the item. The key is cloned
    /// once for each group in each thread's table. `key` may be called several times for an item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let paths = ["src/a", "doc/b", "src/c"].par_map(|path| path.to_string());
    /// let groups: Vec<_> = paths.group_by_ref(|path| &path[..3]).collect();
    /// assert_eq!(groups[0].0, "src");
    /// assert_eq!(groups[0].1, ["src/a", "src/c"]);
    /// ```
    fn group_by_ref<Q, F>(self, key: F) -> GroupByRef<Self, F>
    where
        Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
        F: Fn(&Self::Item) -> &Q + Shareable,
    {
        GroupByRef::new(self, key)
    }

    /// Like [`count_by`](Self::count_by), with a key that borrows from the item, as in
    /// [`group_by_ref`](Self::group_by_ref).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let paths = ["src/a", "doc/b", "src/c"].par_map(|path| path.to_string());
    /// let counts: Vec<_> = paths.count_by_ref(|path| &path[..3]).collect();
    /// assert_eq!(counts, [("src".to_string(), 2), ("doc".to_string(), 1)]);
    /// ```
    fn count_by_ref<Q, F>(self, key: F) -> CountByRef<Self, F>
    where
        Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
        F: Fn(&Self::Item) -> &Q + Shareable,
    {
        CountByRef::new(self, key)
    }

    /// Like [`aggregate_by`](Self::aggregate_by), with a key that borrows from the item, as in
    /// [`group_by_ref`](Self::group_by_ref).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sales = vec![("tea".to_string(), 3), ("tea".to_string(), 4)].into_par_iter();
    /// let totals = sales.aggregate_by_ref(|sale| &sale.0, || 0, |sum, sale| sum + sale.1, |a, b| a + b);
    /// assert_eq!(totals.collect::<Vec<_>>(), [("tea".to_string(), 7)]);
    /// ```
    fn aggregate_by_ref<Q, A, F, ID, FO, C>(
        self,
        key: F,
        init: ID,
        fold: FO,
        combine: C,
    ) -> AggregateByRef<Self, F, ID, FO, C>
    where
        Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
        A: Send,
        F: Fn(&Self::Item) -> &Q + Shareable,
        ID: Fn() -> A + Shareable,
        FO: Fn(A, Self::Item) -> A + Shareable,
        C: Fn(A, A) -> A + Shareable,
    {
        AggregateByRef::new(self, key, init, fold, combine)
    }

    /// Runs the iterator, and returns a [`Lookup`] from each key to the slice of its items.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let by_len = ["to", "not", "be"].into_par_iter().to_lookup(|w| w.len());
    /// assert_eq!(by_len.get(&2), ["to", "be"]);
    /// ```
    fn to_lookup<K, F>(self, key: F) -> Lookup<K, Self::Item>
    where
        Self::Item: Sync,
        K: Hash + Eq + Send + Sync,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        keyed::collect_lookup(self, key)
    }

    /// Keeps the first of all equal items, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([3, 1, 3, 2, 1].into_par_iter().distinct().collect::<Vec<_>>(), [3, 1, 2]);
    /// ```
    fn distinct(self) -> Distinct<Self>
    where
        Self::Item: Hash + Eq,
    {
        Distinct::new(self)
    }

    /// Keeps the first item of each key, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["to", "be", "not"].into_par_iter().distinct_by(|w| w.len());
    /// assert_eq!(words.collect::<Vec<_>>(), ["to", "not"]);
    /// ```
    fn distinct_by<K, F>(self, key: F) -> DistinctBy<Self, F>
    where
        K: Hash + Eq + Send,
        F: Fn(&Self::Item) -> K + Shareable, // If the key borrows, use `distinct_by_ref`.
    {
        DistinctBy::new(self, key)
    }

    /// Like [`distinct_by`](Self::distinct_by), with a key that borrows from the item, as in
    /// [`group_by_ref`](Self::group_by_ref).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let paths = ["src/a", "doc/b", "src/c"].par_map(|path| path.to_string());
    /// assert_eq!(paths.distinct_by_ref(|path| &path[..3]).collect::<Vec<_>>(), ["src/a", "doc/b"]);
    /// ```
    fn distinct_by_ref<Q, F>(self, key: F) -> DistinctByRef<Self, F>
    where
        Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
        F: Fn(&Self::Item) -> &Q + Shareable,
    {
        DistinctByRef::new(self, key)
    }

    /// The distinct items of this iterator, and then those that only `other` has, in order of first
    /// appearance.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let items = [3, 1, 3, 2].into_par_iter().union(2..5);
    /// assert_eq!(items.collect::<Vec<_>>(), [3, 1, 2, 4]);
    /// ```
    fn union<R>(self, other: R) -> Union<Self, R::Iter>
    where
        Self::Item: Hash + Eq,
        R: IntoParallelIterator<Item = Self::Item>,
    {
        Union::new(self, other.into_par_iter())
    }

    /// The first item of each key in this iterator followed by `other`, in that order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["to", "be"].into_par_iter().union_by(["or", "not"], |w| w.len());
    /// assert_eq!(words.collect::<Vec<_>>(), ["to", "not"]);
    /// ```
    fn union_by<R, K, F>(self, other: R, key: F) -> UnionBy<Self, R::Iter, F>
    where
        R: IntoParallelIterator<Item = Self::Item>,
        K: Hash + Eq + Send,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        UnionBy::new(self, other.into_par_iter(), key)
    }

    /// The distinct items of this iterator that `other` has too, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let items = [3, 1, 3, 2].into_par_iter().intersect(2..5);
    /// assert_eq!(items.collect::<Vec<_>>(), [3, 2]);
    /// ```
    fn intersect<R>(self, other: R) -> Intersect<Self, R::Iter>
    where
        Self::Item: Hash + Eq,
        R: IntoParallelIterator<Item = Self::Item>,
    {
        Intersect::new(self, other.into_par_iter())
    }

    /// The distinct items of this iterator that `other` does not have, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let items = [3, 1, 3, 2].into_par_iter().except(2..5);
    /// assert_eq!(items.collect::<Vec<_>>(), [1]);
    /// ```
    fn except<R>(self, other: R) -> Except<Self, R::Iter>
    where
        Self::Item: Hash + Eq,
        R: IntoParallelIterator<Item = Self::Item>,
    {
        Except::new(self, other.into_par_iter())
    }

    /// Pairs each item with each item of `other` that has an equal key. Pairs are in this iterator's
    /// order, and an item's matches are in the order of `other`.
    ///
    /// Only `other` is stored, so it should be the smaller input. Join references where items are
    /// expensive to clone.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs = (1..3).into_par_iter().join(["to", "not", "be"], |n| *n, |w| w.len());
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(2, "to"), (2, "be")]);
    /// ```
    fn join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> Join<Self, R::Iter, LF, RF, K>
    where
        Self::Item: Clone,
        R: IntoParallelIterator<Item: Clone + Sync>,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        Join::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Like [`join`](Self::join), but an item without a match is yielded once, with `None`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs = (1..3).into_par_iter().left_join(["to", "not", "be"], |n| *n, |w| w.len());
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(1, None), (2, Some("to")), (2, Some("be"))]);
    /// ```
    fn left_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> LeftJoin<Self, R::Iter, LF, RF, K>
    where
        Self::Item: Clone,
        R: IntoParallelIterator<Item: Clone + Sync>,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        LeftJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Like [`join`](Self::join), followed by each item of `other` that has no match, with `None`,
    /// in the order of `other`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs = (1..3).into_par_iter().right_join(["not", "to"], |n| *n, |w| w.len());
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(Some(2), "to"), (None, "not")]);
    /// ```
    fn right_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> RightJoin<Self, R::Iter, LF, RF, K>
    where
        Self::Item: Clone,
        R: IntoParallelIterator<Item: Clone + Sync>,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        RightJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Like [`left_join`](Self::left_join), followed by each item of `other` that has no match, with
    /// `None`, in the order of `other`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs = (1..3).into_par_iter().full_join(["not", "to"], |n| *n, |w| w.len());
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(Some(1), None), (Some(2), Some("to")), (None, Some("not"))]);
    /// ```
    fn full_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> FullJoin<Self, R::Iter, LF, RF, K>
    where
        Self::Item: Clone,
        R: IntoParallelIterator<Item: Clone + Sync>,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        FullJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Pairs each item with all items of `other` that have an equal key, in the order of `other`.
    /// The pairs are in this iterator's order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs = (1..3).into_par_iter().group_join(["to", "not", "be"], |n| *n, |w| w.len());
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(1, vec![]), (2, vec!["to", "be"])]);
    /// ```
    fn group_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> GroupJoin<Self, R::Iter, LF, RF, K>
    where
        R: IntoParallelIterator<Item: Clone + Sync>,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        GroupJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Keeps the items for which `other` has an equal key, each once and in source order. Only the
    /// distinct keys of `other` are stored, and nothing is cloned.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lengths = (1..3).into_par_iter().semi_join(["to", "not", "be"], |n| *n, |w| w.len());
    /// assert_eq!(lengths.collect::<Vec<_>>(), [2]);
    /// ```
    fn semi_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> SemiJoin<Self, R::Iter, LF, RF, K>
    where
        R: IntoParallelIterator,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        SemiJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Keeps the items for which `other` has no equal key, in source order. Only the distinct keys of
    /// `other` are stored, and nothing is cloned.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lengths = (1..3).into_par_iter().anti_join(["to", "not", "be"], |n| *n, |w| w.len());
    /// assert_eq!(lengths.collect::<Vec<_>>(), [1]);
    /// ```
    fn anti_join<R, K, LF, RF>(
        self,
        other: R,
        left_key: LF,
        right_key: RF,
    ) -> AntiJoin<Self, R::Iter, LF, RF, K>
    where
        R: IntoParallelIterator,
        K: Hash + Eq + Send + Sync,
        LF: Fn(&Self::Item) -> K + Shareable,
        RF: Fn(&R::Item) -> K + Shareable,
    {
        AntiJoin::new(self, other.into_par_iter(), left_key, right_key)
    }

    /// Like [`join`](Self::join), with a [`Lookup`] that is already built. Any number of joins can
    /// share it, and its items are not cloned.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let by_len = ["to", "not", "be"].into_par_iter().to_lookup(|w| w.len());
    /// let pairs = (1..3).into_par_iter().join_lookup(&by_len, |n| *n);
    /// assert_eq!(pairs.collect::<Vec<_>>(), [(2, &"to"), (2, &"be")]);
    /// ```
    fn join_lookup<K, T, F>(
        self,
        lookup: &Lookup<K, T>,
        key: F,
    ) -> JoinLookup<Self, &Lookup<K, T>, F>
    where
        Self::Item: Clone,
        K: Hash + Eq + Sync,
        T: Sync,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        JoinLookup::new(self, lookup, key)
    }

    /// Sorts the items by `key`, from least to greatest. Equal items stay in source order, unless
    /// [`then_by`](OrderBy::then_by) follows. `key` is called once for each item. For a float key,
    /// return a [`TotalOrd`](crate::TotalOrd).
    ///
    /// Before `first`, `nth` or `take`, it [selects](OrderBy) those items instead of sorting all.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].into_par_iter().order_by(|w| w.len());
    /// assert_eq!(words.collect::<Vec<_>>(), ["fig", "pear", "date"]);
    /// ```
    fn order_by<K, F>(self, key: F) -> OrderBy<Self, Ascending<F>>
    where
        K: Ord + Send,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        OrderBy::new(self, Ascending(key))
    }

    /// Like [`order_by`](Self::order_by), from the greatest key to the least. Equal items still stay
    /// in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].into_par_iter().order_by_descending(|w| w.len());
    /// assert_eq!(words.collect::<Vec<_>>(), ["pear", "date", "fig"]);
    /// ```
    fn order_by_descending<K, F>(self, key: F) -> OrderBy<Self, Descending<F>>
    where
        K: Ord + Send,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        OrderBy::new(self, Reversed(Ascending(key)))
    }

    /// Like [`order_by`](Self::order_by), with the comparator `compare`. A key is usually faster,
    /// because it allows a radix sort.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let numbers = [2.5, -1.0, 0.0].into_par_iter().order_with(f64::total_cmp);
    /// assert_eq!(numbers.collect::<Vec<_>>(), [-1.0, 0.0, 2.5]);
    /// ```
    fn order_with<F>(self, compare: F) -> OrderBy<Self, Comparing<F>>
    where
        F: Fn(&Self::Item, &Self::Item) -> Ordering + Shareable,
    {
        OrderBy::new(self, Comparing(compare))
    }

    /// Like [`order_by`](Self::order_by), with a `key` that borrows from the item, so that an owned
    /// field need not be cloned. `key` is called several times for each item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].par_map(|w| w.to_string());
    /// let ordered = words.order_by_ref(String::as_str);
    /// assert_eq!(ordered.collect::<Vec<_>>(), ["date", "fig", "pear"]);
    /// ```
    fn order_by_ref<K, F>(self, key: F) -> OrderBy<Self, Borrowing<F>>
    where
        K: Ord + ?Sized,
        F: Fn(&Self::Item) -> &K + Shareable,
    {
        OrderBy::new(self, Borrowing(key))
    }

    /// Like [`order_by_ref`](Self::order_by_ref), from the greatest key to the least.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].par_map(|w| w.to_string());
    /// let ordered = words.order_by_ref_descending(String::as_str);
    /// assert_eq!(ordered.collect::<Vec<_>>(), ["pear", "fig", "date"]);
    /// ```
    fn order_by_ref_descending<K, F>(self, key: F) -> OrderBy<Self, Reversed<Borrowing<F>>>
    where
        K: Ord + ?Sized,
        F: Fn(&Self::Item) -> &K + Shareable,
    {
        OrderBy::new(self, Reversed(Borrowing(key)))
    }

    /// Sorts the items from least to greatest. Equal items stay in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([3, 1, 2].into_par_iter().order().collect::<Vec<_>>(), [1, 2, 3]);
    /// ```
    fn order(self) -> OrderBy<Self, ItemOrder>
    where
        Self::Item: Ord,
    {
        OrderBy::new(self, ItemOrder)
    }

    /// Sorts the items from greatest to least. Equal items stay in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([3, 1, 2].into_par_iter().order_descending().collect::<Vec<_>>(), [3, 2, 1]);
    /// ```
    fn order_descending(self) -> OrderBy<Self, Reversed<ItemOrder>>
    where
        Self::Item: Ord,
    {
        OrderBy::new(self, Reversed(ItemOrder))
    }

    /// Replaces each item with the combination of all items up to it in source order, itself
    /// included.
    ///
    /// `op` should be associative, but need not be commutative. Its grouping depends on the number of
    /// items alone, so floats have the same bits on every run. The whole input is stored first.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let sums = (1..5).into_par_iter().inclusive_scan(|a, b| a + b);
    /// assert_eq!(sums.collect::<Vec<_>>(), [1, 3, 6, 10]);
    /// ```
    fn inclusive_scan<F>(self, op: F) -> Scan<Self, F>
    where
        Self::Item: Clone,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Shareable,
    {
        Buffered::new(Prefixes { input: self, identity: None, op })
    }

    /// Replaces each item with the combination of `identity` and all items before it in source
    /// order. `op` is as for [`inclusive_scan`](Self::inclusive_scan).
    ///
    /// `identity` is used once, so it may be any starting value.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let offsets = ["one", "three", "six"].par_map(|w| w.len()).exclusive_scan(0, |a, b| a + b);
    /// assert_eq!(offsets.collect::<Vec<_>>(), [0, 3, 8]);
    /// ```
    fn exclusive_scan<F>(self, identity: Self::Item, op: F) -> Scan<Self, F>
    where
        Self::Item: Clone,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Shareable,
    {
        Buffered::new(Prefixes { input: self, identity: Some(identity), op })
    }

    /// Keeps the items before the first for which `predicate` returns false, in source order.
    ///
    /// It works from the front, so the source may be endless. Earlier stages and `predicate` may run
    /// a little past that item; later stages never see those.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let squares = (1..u64::MAX).par_map(|n| n * n).take_while(|square| *square < 20);
    /// assert_eq!(squares.collect::<Vec<_>>(), [1, 4, 9, 16]);
    /// ```
    fn take_while<P>(self, predicate: P) -> TakeWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        TakeWhile::new(self, predicate)
    }

    /// Drops the items before the first for which `predicate` returns false, and keeps the rest in
    /// source order. `predicate` may run a little past that item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let rest = [1, 2, 9, 1].into_par_iter().skip_while(|n| *n < 5);
    /// assert_eq!(rest.collect::<Vec<_>>(), [9, 1]);
    /// ```
    fn skip_while<P>(self, predicate: P) -> SkipWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        SkipWhile::new(self, predicate)
    }

    /// Yields the items in source order, or just `default` if there are none.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let large = (0..5).into_par_iter().filter(|n| *n > 9).default_if_empty(-1);
    /// assert_eq!(large.collect::<Vec<_>>(), [-1]);
    /// ```
    fn default_if_empty(self, default: Self::Item) -> DefaultIfEmpty<Self> {
        DefaultIfEmpty::new(self, default)
    }

    /// Declares that the next operator may yield in any order, as PLINQ's `AsUnordered` does. Every
    /// operator keeps the order at no extra cost, so the results and the speed are the same.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..1000).par_map(|n| n % 7).unordered().distinct().count(), 7);
    /// ```
    fn unordered(self) -> Unordered<Self> {
        Unordered::new(self)
    }

    /// The mean of the items, or `None` if there are none.
    ///
    /// Integers are summed exactly, and do not overflow. Floats are summed as `f64`, in the fixed
    /// grouping of [`sum`](ParallelIterator::sum).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([u8::MAX, 250].par_iter().average(), Some(252.5));
    /// ```
    fn average(self) -> Option<f64>
    where
        Self::Item: Number,
    {
        average::average(self)
    }

    /// The first item in source order. Threads work from the front, and stop soon after finding it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((1..u64::MAX).into_par_iter().filter(|n| n % 7 == 0).first(), Some(7));
    /// ```
    fn first(self) -> Option<Self::Item> {
        search::find_first(FirstOutput(self.into_pipeline()))
    }

    /// The last item in source order. Threads work from the back, and stop soon after finding it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((1..100).into_par_iter().filter(|n| n % 7 == 0).last(), Some(98));
    /// ```
    fn last(self) -> Option<Self::Item> {
        self.find_last(|_| true)
    }

    /// The item that has `n` items before it in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((1..100).into_par_iter().filter(|n| n % 7 == 0).nth(2), Some(21));
    /// ```
    fn nth(self, n: usize) -> Option<Self::Item> {
        self.skip(n).first()
    }

    /// The only item. It stops soon after finding a second.
    ///
    /// # Errors
    ///
    /// If there is no item, or more than one. The error says which.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use parlin::iter::SingleError;
    ///
    /// let multiples_of = |k| (1..10).into_par_iter().filter(move |n| n % k == 0);
    /// assert_eq!(multiples_of(7).single(), Ok(7));
    /// assert_eq!(multiples_of(3).single(), Err(SingleError::Several));
    /// assert_eq!(multiples_of(11).single(), Err(SingleError::Empty));
    /// ```
    fn single(self) -> Result<Self::Item, SingleError> {
        single::single(self)
    }

    /// Whether some item, borrowed as `Q`, equals `value`. It searches in no particular order, and
    /// stops soon after the first match.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!([3, 9, 4].par_iter().contains(&9));
    /// assert!(!(0..9).par_map(|n| n.to_string()).contains("9"));
    /// ```
    fn contains<Q>(self, value: &Q) -> bool
    where
        Self::Item: Borrow<Q>,
        Q: PartialEq + Sync + ?Sized,
    {
        self.any(|item| item.borrow() == value)
    }

    /// Folds each run of consecutive items that one thread processes, starting from `init()`, and
    /// combines the results of adjacent runs, the earlier first. The runs depend on the schedule.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["a", "b", "c"].into_par_iter();
    /// assert_eq!(words.aggregate(String::new, |text, word| text + word, |a, b| a + &b), "abc");
    /// ```
    fn aggregate<A, ID, FO, C>(self, init: ID, fold: FO, combine: C) -> A
    where
        A: Send,
        ID: Fn() -> A + Shareable,
        FO: Fn(A, Self::Item) -> A + Shareable,
        C: Fn(A, A) -> A + Shareable,
    {
        reduce_associative(self.fold(&init, fold).into_pipeline(), &FnReducer(combine))
            .unwrap_or_else(init)
    }
}

impl<I: ParallelIterator> ParallelQuery for I {}
