//! The iterator of an order.

use std::cmp::Ordering;
use std::ops::Range;
use std::{fmt, mem};

use super::criterion::{
    Ascending, Borrowing, Comparing, Criterion, Descending, KeyedRow, Reversed,
};
use super::selection::select_candidates;
use super::sorter::QuerySorter;
use crate::iter::adaptors::{Take, apply_options};
use crate::iter::collect::vec::extend_from_opened;
use crate::iter::pipeline::{Options, Pipeline, Sink, Stage, Yield};
use crate::iter::plumbing::macros::{indexed_source_methods, source_methods};
use crate::iter::query::exec::{PhaseExecutor, collect_result};
use crate::iter::sources::OwnedSlice;
use crate::iter::{
    FromParallelIterator, IndexedParallelIterator, IntoParallelIterator, ParallelIterator,
    Shareable,
};
use crate::pool;

/// One thread moves this many items in about the time that it takes another to start on them.
const MAX_SEQUENTIAL_LEN: usize = 1 << 12;
/// Larger rows move only in a pipeline, which provides a stack for them.
const MAX_SEQUENTIAL_ROW_BYTES: usize = 1 << 10;

/// The iterator of [`order_by`](crate::iter::ParallelQuery::order_by) and the related methods.
///
/// If only its first items are used, as by `first`, `nth`, `take` or `skip.take`, it selects them
/// instead of sorting the whole input, and each thread stores about twice as many. One-to-one
/// adaptors such as `map` may come in between.
///
/// # Examples
///
/// ```
/// # use parlin::prelude::*;
/// let ordered = (0..1000).into_par_iter().order_by_descending(|n| n % 100);
/// assert_eq!(ordered.skip(1).take(3).collect::<Vec<_>>(), [199, 299, 399]);
/// ```
#[derive(Clone)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct OrderBy<I: ParallelIterator, C: Criterion<I::Item>> {
    /// `None` once the pipeline has been opened.
    input: Option<I>,
    criterion: C,
    rows: Vec<(C::Key, I::Item)>,
}

/// The iterator of [`take`](ParallelIterator::take) after an order.
pub type Top<I, C> = Take<OrderBy<I, C>>;

impl<I: ParallelIterator, C: Criterion<I::Item>> OrderBy<I, C> {
    pub(in crate::iter::query) fn new(input: I, criterion: C) -> Self {
        Self { input: Some(input), criterion, rows: Vec::new() }
    }

    fn push_criterion<N: Criterion<I::Item>>(self, next: N) -> OrderBy<I, (C, N)> {
        OrderBy { input: self.input, criterion: (self.criterion, next), rows: Vec::new() }
    }

    /// Breaks the ties of the preceding criteria by `key`, from least to greatest.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].into_par_iter().order_by(|w| w.len()).then_by(|w| *w);
    /// assert_eq!(words.collect::<Vec<_>>(), ["fig", "date", "pear"]);
    /// ```
    pub fn then_by<K, F>(self, key: F) -> OrderBy<I, (C, Ascending<F>)>
    where
        K: Ord + Send,
        F: Fn(&I::Item) -> K + Shareable,
    {
        self.push_criterion(Ascending(key))
    }

    /// Breaks the ties of the preceding criteria by `key`, from greatest to least.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let numbers = (1..6).into_par_iter().order_by(|n| n % 2).then_by_descending(|n| *n);
    /// assert_eq!(numbers.collect::<Vec<_>>(), [4, 2, 5, 3, 1]);
    /// ```
    pub fn then_by_descending<K, F>(self, key: F) -> OrderBy<I, (C, Descending<F>)>
    where
        K: Ord + Send,
        F: Fn(&I::Item) -> K + Shareable,
    {
        self.push_criterion(Reversed(Ascending(key)))
    }

    /// Like [`then_by`](Self::then_by), with a `key` that borrows from the item. `key` is called
    /// several times for each item.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].par_map(|w| w.to_string());
    /// let ordered = words.order_by(String::len).then_by_ref(String::as_str);
    /// assert_eq!(ordered.collect::<Vec<_>>(), ["fig", "date", "pear"]);
    /// ```
    pub fn then_by_ref<K, F>(self, key: F) -> OrderBy<I, (C, Borrowing<F>)>
    where
        K: Ord + ?Sized,
        F: Fn(&I::Item) -> &K + Shareable,
    {
        self.push_criterion(Borrowing(key))
    }

    /// Like [`then_by_ref`](Self::then_by_ref), from the greatest key to the least.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["date", "fig", "pear"].par_map(|w| w.to_string());
    /// let ordered = words.order_by(String::len).then_by_ref_descending(String::as_str);
    /// assert_eq!(ordered.collect::<Vec<_>>(), ["fig", "pear", "date"]);
    /// ```
    pub fn then_by_ref_descending<K, F>(self, key: F) -> OrderBy<I, (C, Reversed<Borrowing<F>>)>
    where
        K: Ord + ?Sized,
        F: Fn(&I::Item) -> &K + Shareable,
    {
        self.push_criterion(Reversed(Borrowing(key)))
    }

    /// Breaks the ties of the preceding criteria with the comparator `compare`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let words = ["pear", "fig", "date"].into_par_iter().order_by(|w| w.len());
    /// let ordered = words.then_with(|a, b| a.chars().rev().cmp(b.chars().rev()));
    /// assert_eq!(ordered.collect::<Vec<_>>(), ["fig", "date", "pear"]);
    /// ```
    pub fn then_with<F>(self, compare: F) -> OrderBy<I, (C, Comparing<F>)>
    where
        F: Fn(&I::Item, &I::Item) -> Ordering + Shareable,
    {
        self.push_criterion(Comparing(compare))
    }

    fn take_input(&mut self) -> I {
        self.input.take().expect("a pipeline is opened at most once")
    }

    /// Stores the whole input in `rows`, and sorts it.
    fn sort_all(&mut self, options: &mut Options) {
        let input = self.take_input();
        let criterion = &self.criterion;
        let mut rows = input.map(|item| (criterion.compute_key(&item), item)).into_pipeline();
        let (source, stage) = rows.open(options);
        extend_from_opened(&mut self.rows, source, &stage, options);
        sort_rows(&mut self.rows, criterion, 0..usize::MAX, options);
    }
}

/// Sorts `rows` as far as the indices in `needed` require, and removes the rows after those.
/// Removes all rows if the query is cancelled, as its terminal then discards the result.
fn sort_rows<T: Send, C: Criterion<T>>(
    rows: &mut Vec<KeyedRow<T, C>>,
    criterion: &C,
    needed: Range<usize>,
    options: &Options,
) {
    let result = PhaseExecutor::new(options).and_then(|phases| {
        let sorter = QuerySorter::new(phases);
        sorter.enter(&mut || sorter.sort(rows, criterion, needed.clone()))
    });
    rows.truncate(if result.is_ok() { needed.end } else { 0 });
}

impl<I: ParallelIterator, C: Criterion<I::Item>> Pipeline for OrderBy<I, C> {
    type Item = I::Item;
    type Source<'a>
        = OwnedSlice<'a, KeyedRow<I::Item, C>>
    where
        Self: 'a;
    type Stage<'a>
        = DropKeyStage
    where
        Self: 'a;

    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, DropKeyStage) {
        self.sort_all(options);
        (OwnedSlice::from_tail(&mut self.rows, 0), DropKeyStage)
    }

    fn open_range(
        &mut self,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'_>, DropKeyStage) {
        self.rows = select_candidates(self.take_input(), &self.criterion, needed.end, options);
        sort_rows(&mut self.rows, &self.criterion, needed, options);
        (OwnedSlice::from_tail(&mut self.rows, 0), DropKeyStage)
    }
}

impl<I: ParallelIterator, C: Criterion<I::Item>> ParallelIterator for OrderBy<I, C> {
    type Item = I::Item;

    source_methods!();

    /// Passes the sorted items on as a vector, if that takes no parallel pass.
    fn collect<Target: FromParallelIterator<I::Item>>(mut self) -> Target {
        let mut options = Options::DEFAULT;
        pool::in_pool_with_items(size_of::<KeyedRow<I::Item, C>>(), |_| {
            self.sort_all(&mut options)
        });
        let Self { rows, .. } = self;
        // Without keys, a vector of rows becomes one of items in place.
        let is_cheap = size_of::<C::Key>() == 0 || rows.len() <= MAX_SEQUENTIAL_LEN;
        let is_small = size_of::<KeyedRow<I::Item, C>>() <= MAX_SEQUENTIAL_ROW_BYTES;
        if is_cheap && is_small && !mem::needs_drop::<C::Key>() {
            return collect_result(rows.into_iter().map(|(_, item)| item).collect(), &options);
        }
        Target::from_par_iter(apply_options(&options, rows.into_par_iter()).map(|(_, item)| item))
    }
}

impl<I: IndexedParallelIterator, C: Criterion<I::Item>> IndexedParallelIterator for OrderBy<I, C> {
    indexed_source_methods!(|iter| iter.input.as_ref().map_or(0, I::indexed_len));
}

impl<I: ParallelIterator + fmt::Debug, C: Criterion<I::Item>> fmt::Debug for OrderBy<I, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderBy").field("input", &self.input).finish_non_exhaustive()
    }
}

/// Turns a row into its item.
pub struct DropKeyStage;

impl<Key, T: Send> Stage<(Key, T)> for DropKeyStage {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        (): &mut (),
        (_, item): (Key, T),
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push(acc, item)
    }
}
