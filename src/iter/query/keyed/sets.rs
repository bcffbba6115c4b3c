//! `distinct`, `union`, `intersect`, `except` and their forms with a key.

use std::hash::Hash;

use super::aggregations::{Combiner, First, Reduce, keep_first};
use super::grouping::{finish_pair, pair_with_keys};
use crate::iter::pipeline::Options;
use crate::iter::query::exec::{BlockingOperator, Interrupted, blocking_operator, store_items};
use crate::iter::query::hashing::aggregate_rows;
use crate::iter::{IntoParallelIterator, ParallelIterator};

blocking_operator! {
    /// The iterator of [`distinct`](crate::iter::ParallelQuery::distinct).
    pub struct Distinct<I> {}
}

impl<I: ParallelIterator<Item: Hash + Eq>> BlockingOperator for Distinct<I> {
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        let rows = self.base.map(|item| (item, ())).into_pipeline();
        aggregate_rows(rows, &Reduce(First), options, keep_first)
    }
}

blocking_operator! {
    /// The iterator of [`distinct_by`](crate::iter::ParallelQuery::distinct_by).
    pub struct DistinctBy<I, F> { key: F }
}

impl<I: ParallelIterator, K, F> BlockingOperator for DistinctBy<I, F>
where
    K: Hash + Eq + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        aggregate_rows(pair_with_keys(self.base, self.key), &Reduce(First), options, finish_item)
    }
}

pub(super) fn finish_item<K, T>(key: K, item: T) -> T {
    keep_first(item, key)
}

blocking_operator! {
    /// The iterator of [`union`](crate::iter::ParallelQuery::union).
    pub struct Union<I, R> { other: R }
}

impl<I, R> BlockingOperator for Union<I, R>
where
    I: ParallelIterator<Item: Hash + Eq>,
    R: ParallelIterator<Item = I::Item>,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        Distinct::new(self.base.chain(self.other)).run(options)
    }
}

blocking_operator! {
    /// The iterator of [`union_by`](crate::iter::ParallelQuery::union_by).
    pub struct UnionBy<I, R, F> { other: R, key: F }
}

impl<I: ParallelIterator, R, K, F> BlockingOperator for UnionBy<I, R, F>
where
    R: ParallelIterator<Item = I::Item>,
    K: Hash + Eq + Send,
    F: Fn(&I::Item) -> K + Sync + Send,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        DistinctBy::new(self.base.chain(self.other), self.key).run(options)
    }
}

blocking_operator! {
    /// The iterator of [`intersect`](crate::iter::ParallelQuery::intersect).
    pub struct Intersect<I, R> { other: R }
}

impl<I, R> BlockingOperator for Intersect<I, R>
where
    I: ParallelIterator<Item: Hash + Eq>,
    R: ParallelIterator<Item = I::Item>,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        select_by_sides(self.base, self.other, Sides::Both, options)
    }
}

blocking_operator! {
    /// The iterator of [`except`](crate::iter::ParallelQuery::except).
    pub struct Except<I, R> { other: R }
}

impl<I, R> BlockingOperator for Except<I, R>
where
    I: ParallelIterator<Item: Hash + Eq>,
    R: ParallelIterator<Item = I::Item>,
{
    type Item = I::Item;

    fn run(self, options: &mut Options) -> Result<Vec<I::Item>, Interrupted> {
        select_by_sides(self.base, self.other, Sides::Left, options)
    }
}

/// The inputs in which an item occurs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sides {
    Left,
    Right,
    Both,
}

struct SidesUnion;

impl Combiner<Sides> for SidesUnion {
    #[inline(always)]
    fn combine(&self, earlier: Sides, later: Sides) -> Sides {
        if earlier == later { earlier } else { Sides::Both }
    }
}

/// Returns the distinct items that occur in exactly the `expected` inputs.
fn select_by_sides<T: Hash + Eq + Send>(
    left: impl ParallelIterator<Item = T>,
    right: impl ParallelIterator<Item = T>,
    expected: Sides,
    options: &mut Options,
) -> Result<Vec<T>, Interrupted> {
    let rows = left.map(|item| (item, Sides::Left)).chain(right.map(|item| (item, Sides::Right)));
    let items = aggregate_rows(rows.into_pipeline(), &Reduce(SidesUnion), options, finish_pair)?;
    let select = |(item, sides)| (sides == expected).then_some(item);
    store_items(items.into_par_iter().filter_map(select).into_pipeline(), options)
}
