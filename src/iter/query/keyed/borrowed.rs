//! The grouping operators whose keys borrow from owned items.

use std::hash::Hash;

use super::aggregations::{Count, First, Fold, Reduce};
use super::grouping::finish_pair;
use super::sets::finish_item;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Options, Pipeline};
use crate::iter::query::exec::{BlockingOperator, Interrupted, blocking_operator};
use crate::iter::query::hashing::{Row, aggregate_rows, group_into_vecs};

/// An item with the function that borrows its key. The key is cloned only for a new table entry.
struct BorrowedRow<'a, T, F> {
    item: T,
    key: &'a F,
}

impl<T: Send, Q, F> Row for BorrowedRow<'_, T, F>
where
    Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
    F: Fn(&T) -> &Q + Sync,
{
    type Key = Q::Owned;
    type KeyRef = Q;
    type Value = T;

    #[inline(always)]
    fn key(&self) -> &Q {
        (self.key)(&self.item)
    }

    #[inline(always)]
    fn into_value(self) -> T {
        self.item
    }

    #[inline(always)]
    fn into_key_value(self) -> (Q::Owned, T) {
        (self.key().to_owned(), self.item)
    }
}

fn borrow_keys<I: ParallelIterator, F: Sync>(
    base: I,
    key: &F,
) -> impl Pipeline<Item = BorrowedRow<'_, I::Item, F>> {
    base.map(move |item| BorrowedRow { item, key }).into_pipeline()
}

blocking_operator! {
    /// The iterator of [`group_by_ref`](crate::iter::ParallelQuery::group_by_ref).
    pub struct GroupByRef<I, F> { key: F }
}

impl<I: ParallelIterator, Q, F> BlockingOperator for GroupByRef<I, F>
where
    Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
    F: Fn(&I::Item) -> &Q + Sync + Send,
{
    type Item = (Q::Owned, Vec<I::Item>);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        group_into_vecs(borrow_keys(self.base, &self.key), options)
    }
}

blocking_operator! {
    /// The iterator of [`count_by_ref`](crate::iter::ParallelQuery::count_by_ref).
    pub struct CountByRef<I, F> { key: F }
}

impl<I: ParallelIterator, Q, F> BlockingOperator for CountByRef<I, F>
where
    Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
    F: Fn(&I::Item) -> &Q + Sync + Send,
{
    type Item = (Q::Owned, usize);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        aggregate_rows(borrow_keys(self.base, &self.key), &Count, options, finish_pair)
    }
}

blocking_operator! {
    /// The iterator of [`aggregate_by_ref`](crate::iter::ParallelQuery::aggregate_by_ref).
    pub struct AggregateByRef<I, F, ID, FO, C> { key: F, init: ID, fold: FO, combine: C }
}

impl<I: ParallelIterator, Q, A, F, ID, FO, C> BlockingOperator for AggregateByRef<I, F, ID, FO, C>
where
    Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
    A: Send,
    F: Fn(&I::Item) -> &Q + Sync + Send,
    ID: Fn() -> A + Sync + Send,
    FO: Fn(A, I::Item) -> A + Sync + Send,
    C: Fn(A, A) -> A + Sync + Send,
{
    type Item = (Q::Owned, A);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        let Self { base, key, init, fold, combine } = self;
        aggregate_rows(borrow_keys(base, &key), &Fold { init, fold, combine }, options, finish_pair)
    }
}

blocking_operator! {
    /// The iterator of [`distinct_by_ref`](crate::iter::ParallelQuery::distinct_by_ref).
    pub struct DistinctByRef<I, F> { key: F }
}

impl<I: ParallelIterator, Q, F> BlockingOperator for DistinctByRef<I, F>
where
    Q: ToOwned<Owned: Hash + Eq + Send> + Hash + Eq + ?Sized,
    F: Fn(&I::Item) -> &Q + Sync + Send,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        aggregate_rows(borrow_keys(self.base, &self.key), &Reduce(First), options, finish_item)
    }
}
