//! `group_by`, `count_by`, `sum_by`, `average_by`, `reduce_by` and `aggregate_by`.

use std::hash::Hash;
use std::iter::Sum;

use super::aggregations::{Addition, Count, CountedAddition, Fold, Reduce, keep_first};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Options, Pipeline};
use crate::iter::query::average::{Number, compute_mean};
use crate::iter::query::exec::{BlockingOperator, Interrupted, blocking_operator};
use crate::iter::query::hashing::{aggregate_rows, count_bytes, group_into_vecs};
use crate::primitive::is_integer;

/// Returns the pipeline that pairs each item of `base` with its key.
pub(super) fn pair_with_keys<I: ParallelIterator, K: Send>(
    base: I,
    key: impl Fn(&I::Item) -> K + Sync + Send,
) -> impl Pipeline<Item = (K, I::Item)> {
    base.map(move |item| (key(&item), item)).into_pipeline()
}

/// Returns the pipeline of the keys of `base`'s items, as rows without a value.
pub(super) fn extract_keys<I: ParallelIterator, K: Send>(
    base: I,
    key: impl Fn(&I::Item) -> K + Sync + Send,
) -> impl Pipeline<Item = (K, ())> {
    base.map(move |item| keep_first((key(&item), ()), item)).into_pipeline()
}

blocking_operator! {
    /// The iterator of [`group_by`](crate::iter::ParallelQuery::group_by).
    pub struct GroupBy<I, F> { key: F }
}

impl<I: ParallelIterator, K, F> BlockingOperator for GroupBy<I, F>
where
    K: Hash + Eq + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
{
    type Item = (K, Vec<I::Item>);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        group_into_vecs(pair_with_keys(self.base, self.key), options)
    }
}

blocking_operator! {
    /// The iterator of [`count_by`](crate::iter::ParallelQuery::count_by).
    pub struct CountBy<I, F> { key: F }
}

impl<I: ParallelIterator, K, F> BlockingOperator for CountBy<I, F>
where
    K: Hash + Eq + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
{
    type Item = (K, usize);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        let rows = extract_keys(self.base, self.key);
        if const { size_of::<K>() == 1 } && is_integer::<K>() {
            return Ok(count_bytes(rows, options));
        }
        aggregate_rows(rows, &Count, options, finish_pair)
    }
}

/// Unlike a closure, this has one type for all queries with the same key and accumulator types, so
/// they share the code that builds their results.
pub(super) fn finish_pair<K, A>(key: K, acc: A) -> (K, A) {
    (key, acc)
}

blocking_operator! {
    /// The iterator of [`sum_by`](crate::iter::ParallelQuery::sum_by).
    pub struct SumBy<I, F, VF> { key: F, value: VF }
}

impl<I: ParallelIterator, K, V, F, VF> BlockingOperator for SumBy<I, F, VF>
where
    K: Hash + Eq + Send,
    V: Sum + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
    VF: Fn(&I::Item) -> V + Sync + Send,
{
    type Item = (K, V);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        let Self { base, key, value } = self;
        let rows =
            base.map(move |item| keep_first((key(&item), value(&item)), item)).into_pipeline();
        aggregate_rows(rows, &Reduce(Addition), options, finish_pair)
    }
}

blocking_operator! {
    /// The iterator of [`average_by`](crate::iter::ParallelQuery::average_by).
    pub struct AverageBy<I, F, VF> { key: F, value: VF }
}

impl<I: ParallelIterator, K, V, F, VF> BlockingOperator for AverageBy<I, F, VF>
where
    K: Hash + Eq + Send,
    V: Number,
    F: Fn(&I::Item) -> K + Sync + Send,
    VF: Fn(&I::Item) -> V + Sync + Send,
{
    type Item = (K, f64);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        let Self { base, key, value } = self;
        let rows = base.map(move |item| keep_first((key(&item), (value(&item).widen(), 1)), item));
        aggregate_rows(rows.into_pipeline(), &Reduce(CountedAddition), options, |key, acc| {
            (key, compute_mean(acc.0, acc.1))
        })
    }
}

blocking_operator! {
    /// The iterator of [`reduce_by`](crate::iter::ParallelQuery::reduce_by).
    pub struct ReduceBy<I, F, OP> { key: F, op: OP }
}

impl<I: ParallelIterator, K, F, OP> BlockingOperator for ReduceBy<I, F, OP>
where
    K: Hash + Eq + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
    OP: Fn(I::Item, I::Item) -> I::Item + Sync + Send,
{
    type Item = (K, I::Item);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        aggregate_rows(pair_with_keys(self.base, self.key), &Reduce(self.op), options, finish_pair)
    }
}

blocking_operator! {
    /// The iterator of [`aggregate_by`](crate::iter::ParallelQuery::aggregate_by).
    pub struct AggregateBy<I, F, ID, FO, C> { key: F, init: ID, fold: FO, combine: C }
}

impl<I: ParallelIterator, K, A, F, ID, FO, C> BlockingOperator for AggregateBy<I, F, ID, FO, C>
where
    K: Hash + Eq + Send,
    A: Send,
    F: Fn(&I::Item) -> K + Sync + Send,
    ID: Fn() -> A + Sync + Send,
    FO: Fn(A, I::Item) -> A + Sync + Send,
    C: Fn(A, A) -> A + Sync + Send,
{
    type Item = (K, A);

    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted> {
        let Self { base, key, init, fold, combine } = self;
        let aggregation = Fold { init, fold, combine };
        aggregate_rows(pair_with_keys(base, key), &aggregation, options, finish_pair)
    }
}
