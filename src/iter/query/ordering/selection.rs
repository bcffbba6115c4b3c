//! Selects the first rows of an order without storing the whole input.

use super::criterion::{Criterion, KeyedRow, RowOrder};
use super::sorter::QuerySorter;
use crate::iter::ParallelIterator;
use crate::iter::collect::vec::extend_from_opened;
use crate::iter::pipeline::{OPEN_ENDED, Options, Pipeline, Source, Stage, StopState, yield_of};
use crate::iter::terminal::{Collector, collect_into};
use crate::sort::SortOrder;

/// The least capacity beyond the selected rows. More amortises each compaction over more rows, and
/// updates the threshold less often.
const MIN_SLACK: usize = 8;

/// Returns rows that include the first `count` of the order, with equal ones in source order.
pub(super) fn select_candidates<I: ParallelIterator, C: Criterion<I::Item>>(
    input: I,
    criterion: &C,
    count: usize,
    options: &mut Options,
) -> Vec<KeyedRow<I::Item, C>> {
    let mut pipeline = input.map(|item| (criterion.compute_key(&item), item)).into_pipeline();
    let (source, stage) = pipeline.open(options);
    let count = count.max(1);
    let capacity = count.saturating_add(count.max(MIN_SLACK));
    let collector =
        TopKCollector { criterion, count, capacity, sorter: QuerySorter::nested(options) };
    collect_candidates(&collector, source, &stage, options)
}

fn collect_candidates<
    T: Send,
    C: Criterion<T>,
    S: Source,
    G: Stage<S::Item, Out = KeyedRow<T, C>>,
>(
    collector: &TopKCollector<'_, C>,
    source: S,
    stage: &G,
    options: &Options,
) -> Vec<KeyedRow<T, C>> {
    let mut buffer = TopKBuffer::default();
    // Runs that may each keep all their rows are better written to one vector at once.
    if const { yield_of::<S, G>().is_one() }
        && source.len() != OPEN_ENDED
        && source.len() / 2 <= collector.capacity
    {
        extend_from_opened(&mut buffer.rows, source, stage, options);
    } else {
        let stop_state = &StopState::new(options);
        collect_into(collector, &mut buffer, source, stage, &mut Default::default(), stop_state);
    }
    buffer.rows
}

/// Keeps at least the first `count` rows of each run of the input, and fewer than `capacity`.
struct TopKCollector<'a, C> {
    criterion: &'a C,
    count: usize,
    capacity: usize,
    sorter: QuerySorter,
}

/// The candidates of one run, with equal ones in source order.
struct TopKBuffer<Row> {
    rows: Vec<Row>,
    /// The index of the last row that the latest compaction kept. A new row must be less than it.
    threshold: Option<usize>,
}

impl<Row> Default for TopKBuffer<Row> {
    fn default() -> Self {
        Self { rows: Vec::new(), threshold: None }
    }
}

impl<T: Send, C: Criterion<T>> Collector<KeyedRow<T, C>> for TopKCollector<'_, C> {
    type Acc = TopKBuffer<KeyedRow<T, C>>;

    #[inline(always)]
    fn push(&self, buffer: &mut Self::Acc, row: KeyedRow<T, C>) {
        let order = RowOrder(self.criterion);
        if buffer.threshold.is_none_or(|index| order.is_less(&row, &buffer.rows[index])) {
            self.insert(buffer, row);
        }
    }

    fn append(&self, buffer: &mut Self::Acc, mut later: Self::Acc) {
        buffer.rows.append(&mut later.rows);
        self.compact_if_full(buffer);
    }
}

impl<C> TopKCollector<'_, C> {
    /// Cold, because most inputs have few rows that pass the threshold.
    #[cold]
    fn insert<T: Send>(&self, buffer: &mut TopKBuffer<KeyedRow<T, C>>, row: KeyedRow<T, C>)
    where
        C: Criterion<T>,
    {
        buffer.rows.push(row);
        self.compact_if_full(buffer);
    }

    fn compact_if_full<T: Send>(&self, buffer: &mut TopKBuffer<KeyedRow<T, C>>)
    where
        C: Criterion<T>,
    {
        if buffer.rows.len() >= self.capacity {
            let last_index = self.count - 1;
            self.sorter.sort(&mut buffer.rows, self.criterion, last_index..self.count);
            buffer.rows.truncate(self.count);
            buffer.threshold = Some(last_index);
        }
    }
}

/// A pipeline of which only the first output is used, so that an order in it can select.
pub(in crate::iter::query) struct FirstOutput<P>(pub(in crate::iter::query) P);

impl<P: Pipeline> Pipeline for FirstOutput<P> {
    type Item = P::Item;
    type Source<'a>
        = P::Source<'a>
    where
        Self: 'a;
    type Stage<'a>
        = P::Stage<'a>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        self.0.open_range(0..1, options)
    }
}
