//! `right_join` and `full_join`.
//!
//! The unmatched right items are known only once the left input has ended. The join's source
//! therefore has one position, which runs two inner pipelines in sequence: the left input, and then
//! the unmatched right items. Neither the left items nor the pairs are stored.

use std::hash::Hash;
use std::iter;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::grouping::pair_with_keys;
use super::joins::join_adaptor;
use super::lookup::Lookup;
use super::probe::{Matcher, ProbeStage, push_pairs};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Operator, Options, Pipeline, Sink, Source, Stage, Then, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::query::exec::{Interrupted, PhaseExecutor, store_items};
use crate::iter::sources::OptionSource;
use crate::iter::sources::range::RangeSource;

/// The number of right items in one task of the build: scheduling overhead against balance.
const TASK_LEN: usize = 1 << 14;

join_adaptor!("right_join", RightJoin, OuterJoinOp<R, LF, RF, K, RightKind>, unindexed);
join_adaptor!("full_join", FullJoin, OuterJoinOp<R, LF, RF, K, FullKind>, unindexed);

/// The right half of an outer join's pairs, for right items of type `M`.
pub trait OuterJoinKind<M> {
    type Right: Send;
    /// Whether a left item without a match is yielded.
    const KEEPS_LEFT: bool;

    /// `right` is `None` only if `KEEPS_LEFT`.
    fn wrap(right: Option<M>) -> Self::Right;
}

pub struct RightKind;

impl<M: Send> OuterJoinKind<M> for RightKind {
    type Right = M;
    const KEEPS_LEFT: bool = false;

    #[inline(always)]
    fn wrap(right: Option<M>) -> M {
        right.expect("each pair of a right join has a right item")
    }
}

pub struct FullKind;

impl<M: Send> OuterJoinKind<M> for FullKind {
    type Right = Option<M>;
    const KEEPS_LEFT: bool = true;

    #[inline(always)]
    fn wrap(right: Option<M>) -> Option<M> {
        right
    }
}

pub struct OuterJoinOp<R: ParallelIterator, LF, RF, K, Kind> {
    /// The right input and its key function, until the operator is opened.
    right: Option<(R, RF)>,
    probe: ProbeStage<LF, MarkingMatcher<K, R::Item, Kind>>,
}

impl<R: ParallelIterator, LF, RF, K, Kind> OuterJoinOp<R, LF, RF, K, Kind> {
    fn new(right: Option<(R, RF)>, key: LF) -> Self {
        let matcher = MarkingMatcher { side: RightSide::default(), kind: PhantomData };
        Self { right, probe: ProbeStage { key, matcher } }
    }
}

impl<R, LF: Clone, RF: Clone, K, Kind> Clone for OuterJoinOp<R, LF, RF, K, Kind>
where
    R: ParallelIterator + Clone,
{
    fn clone(&self) -> Self {
        Self::new(self.right.clone(), self.probe.key.clone())
    }
}

impl<T: Clone + Send, R, LF, RF, K, Kind> Operator<T> for OuterJoinOp<R, LF, RF, K, Kind>
where
    R: ParallelIterator<Item: Clone + Sync>,
    LF: Fn(&T) -> K + Sync + Send,
    RF: Fn(&R::Item) -> K + Sync + Send,
    K: Hash + Eq + Send + Sync,
    Kind: OuterJoinKind<R::Item>,
{
    type Out = (Option<T>, Kind::Right);
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = OptionSource<P::Source<'a>>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = OuterJoinStage<'a, P::Stage<'a>, LF, K, R::Item, Kind>
    where
        Self: 'a;

    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = base.open(options);
        let (right, right_key) = self.right.take().expect("an iterator is opened once");
        // A cancelled query runs no position, so its lookup may be empty.
        self.probe.matcher.side = RightSide::build(right, right_key, options).unwrap_or_default();
        (OptionSource(Some(source)), OuterJoinStage(Then(stage, &self.probe)))
    }
}

/// A right item and its position in the right input.
pub struct RightRow<M> {
    item: M,
    position: usize,
}

/// Where a right item is in the lookup.
#[derive(Default)]
struct RowLocation {
    key_index: AtomicUsize,
    index_in_group: AtomicUsize,
}

/// The stored right input. Each atomic is read after the operation that writes it has ended, which
/// orders the accesses. They are therefore `Relaxed`.
struct RightSide<K, M> {
    lookup: Lookup<K, RightRow<M>>,
    /// For each key, whether a left item has it.
    is_matched: Vec<AtomicBool>,
    /// The location for each position. It is empty if the keys are unique, and thus in that order.
    locations: Vec<RowLocation>,
}

impl<K, M> Default for RightSide<K, M> {
    fn default() -> Self {
        Self { lookup: Lookup::default(), is_matched: Vec::new(), locations: Vec::new() }
    }
}

impl<K: Hash + Eq + Send + Sync, M: Send + Sync> RightSide<K, M> {
    fn build(
        right: impl ParallelIterator<Item = M>,
        right_key: impl Fn(&M) -> K + Sync + Send,
        options: &mut Options,
    ) -> Result<Self, Interrupted> {
        let rows = right.map(|item| RightRow { item, position: 0 });
        let mut rows = store_items(pair_with_keys(rows, |row| right_key(&row.item)), options)?;
        let row_count = rows.len();
        let executor = PhaseExecutor::new(options)?;
        let mut tasks: Vec<_> = rows.chunks_mut(TASK_LEN).enumerate().collect();
        executor.for_each_mut(&mut tasks, &|(task, rows)| {
            for (offset, (_, row)) in rows.iter_mut().enumerate() {
                row.position = *task * TASK_LEN + offset;
            }
        })?;

        let lookup = Lookup::from_rows(rows, options)?;
        let key_count = lookup.len();
        let locations = if key_count < row_count {
            locate_rows(&lookup, row_count, &executor)?
        } else {
            Vec::new()
        };
        let is_matched = iter::repeat_with(AtomicBool::default).take(key_count).collect();
        Ok(Self { lookup, is_matched, locations })
    }
}

/// Returns the location of each of the `row_count` rows of `lookup`, by position.
fn locate_rows<K: Sync, M: Sync>(
    lookup: &Lookup<K, RightRow<M>>,
    row_count: usize,
    executor: &PhaseExecutor,
) -> Result<Vec<RowLocation>, Interrupted> {
    // The key and the index in its group at which each task starts. One group may fill many tasks.
    let mut task_starts = Vec::new();
    let mut group_start = 0;
    for key_index in 0..lookup.len() {
        let group_end = group_start + lookup.get_group(key_index).1.len();
        while task_starts.len() * TASK_LEN < group_end {
            task_starts.push((key_index, task_starts.len() * TASK_LEN - group_start));
        }
        group_start = group_end;
    }
    let locations: Vec<_> = iter::repeat_with(RowLocation::default).take(row_count).collect();
    executor.for_each_index(task_starts.len(), &|task| {
        let (first_key_index, first_index) = task_starts[task];
        let rows = (first_key_index..lookup.len()).flat_map(|key_index| {
            let start = if key_index == first_key_index { first_index } else { 0 };
            let rows = lookup.get_group(key_index).1[start..].iter().zip(start..);
            rows.map(move |(row, index)| (row.position, key_index, index))
        });
        for (position, key_index, index) in rows.take(TASK_LEN) {
            locations[position].key_index.store(key_index, Relaxed);
            locations[position].index_in_group.store(index, Relaxed);
        }
    });
    executor.check_cancellation()?;
    Ok(locations)
}

impl<K, M> RightSide<K, M> {
    fn count_rows(&self) -> usize {
        self.locations.len().max(self.lookup.len())
    }

    /// Returns the item at `position` of the right input, unless a left item has matched it.
    #[inline(always)]
    fn get_unmatched_item(&self, position: usize) -> Option<&M> {
        let (key_index, index) = self.locations.get(position).map_or((position, 0), |location| {
            (location.key_index.load(Relaxed), location.index_in_group.load(Relaxed))
        });
        let is_matched = self.is_matched[key_index].load(Relaxed);
        (!is_matched).then(|| &self.lookup.get_group(key_index).1[index].item)
    }
}

/// Yields the pairs of each left item, and marks the key that it matches.
pub struct MarkingMatcher<K, M, Kind> {
    side: RightSide<K, M>,
    kind: PhantomData<fn() -> Kind>,
}

impl<L: Clone + Send, K, M: Clone + Sync, Kind> Matcher<L> for MarkingMatcher<K, M, Kind>
where
    K: Hash + Eq + Sync,
    Kind: OuterJoinKind<M>,
{
    type Key = K;
    type Match = RightRow<M>;
    type Out = (Option<L>, Kind::Right);
    const YIELD: Yield = Yield::Many;
    const KEEPS_UNMATCHED: bool = Kind::KEEPS_LEFT;
    const NEEDS_ALL_INPUTS: bool = true;

    #[inline(always)]
    fn lookup(&self) -> &Lookup<K, RightRow<M>> {
        &self.side.lookup
    }

    #[inline(always)]
    fn push<S: Sink<Self::Out>>(
        &self,
        left: L,
        key: Option<(K, u64)>,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let RightSide { lookup, is_matched, .. } = &self.side;
        let mut rows: &[RightRow<M>] = &[];
        if let Some((key, fingerprint)) = key
            && let Some((key_index, matches)) = lookup.find_group(&key, fingerprint)
        {
            // The test keeps the cache line of a frequent match shared between the threads.
            if !is_matched[key_index].load(Relaxed) {
                is_matched[key_index].store(true, Relaxed);
            }
            rows = matches;
        }
        let make_pair = move |left, index: usize| {
            (Some(left), Kind::wrap(rows.get(index).map(|row| row.item.clone())))
        };
        push_pairs(left, rows.len().max(Kind::KEEPS_LEFT.into()), make_pair, acc, sink)
    }
}

/// Runs a whole left source through its stage `G` and the probe, and then yields the right items
/// that were not matched.
pub struct OuterJoinStage<'a, G, F, K, M, Kind>(
    Then<'a, G, ProbeStage<F, MarkingMatcher<K, M, Kind>>>,
);

impl<Left: Source, G, F, K, M, Kind> Stage<Left> for OuterJoinStage<'_, G, F, K, M, Kind>
where
    G: Stage<Left::Item, Out: Clone>,
    K: Hash + Eq + Sync,
    F: Fn(&G::Out) -> K + Sync,
    M: Clone + Sync,
    Kind: OuterJoinKind<M>,
{
    type Out = (Option<G::Out>, Kind::Right);
    type State = ();
    const YIELD: Yield = Yield::Many;

    fn process_item<S: Sink<Self::Out>>(
        &self,
        (): &mut (),
        left: Left,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let acc = sink.push_all(acc, left, &self.0, &mut Default::default());
        // After an early stop, an unmarked row may still have a match.
        if sink.is_full(&acc) || !sink.block_context().is_needed() {
            return acc;
        }
        let side = &self.0.1.matcher.side;
        let stage = UnmatchedStage::<G::Out, K, M, Kind> { side, output: PhantomData };
        sink.push_all(acc, RangeSource::from(0..side.count_rows()), &stage, &mut ())
    }
}

/// Maps the position of an unmatched right item to its pair.
struct UnmatchedStage<'a, L, K, M, Kind> {
    side: &'a RightSide<K, M>,
    output: PhantomData<fn() -> (L, Kind)>,
}

impl<L: Send, K: Sync, M: Clone + Sync, Kind> Stage<usize> for UnmatchedStage<'_, L, K, M, Kind>
where
    Kind: OuterJoinKind<M>,
{
    type Out = (Option<L>, Kind::Right);
    type State = ();
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<S: Sink<Self::Out>>(
        &self,
        (): &mut (),
        position: usize,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let Some(item) = self.side.get_unmatched_item(position) else { return acc };
        sink.push(acc, (None, Kind::wrap(Some(item.clone()))))
    }
}
