//! The macros that compile a shape, and the closures that they share with the oracle.
//!
//! The macros use whichever prelude is in scope, rayon's or parlin's, and `lib` as the crate's alias.
//! Each closure is a named function or comes from one, so equal parts of shapes have equal types and
//! are compiled once.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::operators::Shape;
use super::oracle::Outcome;
use super::plan::{Parameters, Plan, Stage, mix};
use super::probe::{Item, Probe};

/// The ID of the item that `intersperse` and `default_if_empty` insert.
pub const SEPARATOR_ID: u64 = u64::MAX - 1;
/// The right side of a join is `0..JOIN_ROW_COUNT`, with two rows for each key.
pub const JOIN_ROW_COUNT: u64 = 7;

#[derive(Clone, Copy)]
pub struct CompiledShape {
    pub shape: Shape,
    pub run: fn(&Arc<Probe>) -> Outcome,
}

/// Expands rows of `Source [Adaptor..] => [Terminal..];` to a vector of [`CompiledShape`], with one for
/// each terminal. `$run!(probe, iter, |iter| terminal)` applies the plan's option.
macro_rules! shapes {
    ($run:ident; $($source:ident $adaptors:tt => [$($terminal:ident),*];)*) => {
        vec![$($(shapes!(@one $run $source $adaptors $terminal),)*)*]
    };
    (@one $run:ident $source:ident [$($adaptor:ident),*] $terminal:ident) => {{
        use $crate::generator::operators::{Adaptor, Shape, Source, Terminal};
        #[allow(unused_imports)]
        use $crate::generator::probe::Item;
        use $crate::generator::shapes::*;
        const ADAPTORS: &[Adaptor] = &[$(Adaptor::$adaptor),*];
        CompiledShape {
            shape: Shape { source: Source::$source, adaptors: ADAPTORS, terminal: Terminal::$terminal },
            #[allow(unused_mut, unused_variables)]
            run: |probe| {
                let mut all_parameters = probe.plan.parameters.iter().copied();
                create_source!($source, probe, iter);
                $(
                    let parameters = all_parameters.next().unwrap();
                    let iter = apply_adaptor!($adaptor, iter, parameters, probe);
                )*
                $run!(probe, iter.map(visit_exit), |iter| run_terminal!($terminal, iter, probe))
            },
        }
    }};
}

/// Binds `$iter` to the source, after any data that it borrows.
macro_rules! create_source {
    (@positions $probe:ident, $iter:ident, $positions:expr) => {
        let $iter = $positions.map($probe.get_entry_fn());
    };
    (Range, $probe:ident, $iter:ident) => {
        let len = usize::try_from($probe.plan.source_len).unwrap_or(usize::MAX).min(usize::MAX / 4);
        create_source!(@positions $probe, $iter, (0..len).into_par_iter().map(widen));
    };
    (WideRange, $probe:ident, $iter:ident) => {
        create_source!(@positions $probe, $iter, (0..$probe.plan.source_len).into_par_iter());
    };
    (Chained, $probe:ident, $iter:ident) => {
        let len = usize::try_from($probe.plan.source_len).unwrap_or(usize::MAX).min(usize::MAX / 4);
        let middle = (len / 3).min(500);
        create_source!(@positions $probe, $iter, (0..middle).into_par_iter().chain(middle..len).map(widen));
    };
    (Slice, $probe:ident, $iter:ident) => {
        let positions = Vec::from_iter(0..$probe.plan.source_len);
        create_source!(@positions $probe, $iter, positions.par_iter().copied());
    };
    (Deque, $probe:ident, $iter:ident) => {
        let len = $probe.plan.source_len;
        let mut positions = std::collections::VecDeque::from_iter(len / 3..len);
        for position in (0..len / 3).rev() {
            positions.push_front(position);
        }
        create_source!(@positions $probe, $iter, positions.into_par_iter());
    };
    (BTreeSet, $probe:ident, $iter:ident) => {
        let positions = std::collections::BTreeSet::from_iter(0..$probe.plan.source_len);
        create_source!(@positions $probe, $iter, positions.into_par_iter());
    };
    (Lines, $probe:ident, $iter:ident) => {
        let text: String = (0..$probe.plan.source_len).map(|position| format!("{position}\n")).collect();
        create_source!(@positions $probe, $iter, text.par_lines().map(parse_position));
    };
    (Tree, $probe:ident, $iter:ident) => {
        let subtrees = lib::iter::walk_tree_prefix(0..$probe.plan.source_len, get_subtrees);
        create_source!(@positions $probe, $iter, subtrees.filter_map(get_root));
    };
    (OwnedVec, $probe:ident, $iter:ident) => {
        let create_item = |position| $probe.create_item(position, position);
        let items = Vec::from_iter((0..$probe.plan.source_len).map(create_item));
        let $iter = items.into_par_iter().map(visit_entry);
    };
    (Bridge, $probe:ident, $iter:ident) => {
        let $iter = $probe.dequeue_items().par_bridge().map(visit_entry);
    };
}

#[rustfmt::skip]
macro_rules! apply_adaptor {
    (Filter, $iter:ident, $p:ident, $probe:ident) => { $iter.filter(get_filter_fn($p)) };
    (FilterMap, $iter:ident, $p:ident, $probe:ident) => { $iter.filter_map(get_filter_map_fn($p)) };
    (MapInit, $iter:ident, $p:ident, $probe:ident) => { $iter.map_init(Vec::new, log_item) };
    (FlatMap, $iter:ident, $p:ident, $probe:ident) => {
        $iter.flat_map(move |item: Item| (0..item.get_inner_len($p)).into_par_iter().map(get_inner_fn(item)))
    };
    (FlatMapIter, $iter:ident, $p:ident, $probe:ident) => { $iter.flat_map_iter(get_inner_iter_fn($p)) };
    (Chain, $iter:ident, $p:ident, $probe:ident) => {
        $iter.chain((0..$p.count).into_par_iter().map($probe.get_second_source_fn()))
    };
    (Interleave, $iter:ident, $p:ident, $probe:ident) => {
        $iter.interleave((0..$p.count).into_par_iter().map($probe.get_second_source_fn()))
    };
    (Enumerate, $iter:ident, $p:ident, $probe:ident) => { $iter.enumerate().map(mix_index) };
    (Zip, $iter:ident, $p:ident, $probe:ident) => { (0..$p.count).into_par_iter().zip($iter).map(mix_index) };
    (Take, $iter:ident, $p:ident, $probe:ident) => { $iter.take($p.count) };
    (Skip, $iter:ident, $p:ident, $probe:ident) => { $iter.skip($p.count) };
    (TakeAny, $iter:ident, $p:ident, $probe:ident) => { $iter.take_any($p.count) };
    (SkipAny, $iter:ident, $p:ident, $probe:ident) => { $iter.skip_any($p.count) };
    (TakeWhile, $iter:ident, $p:ident, $probe:ident) => { $iter.take_while(get_prefix_fn($p)) };
    (SkipWhile, $iter:ident, $p:ident, $probe:ident) => { $iter.skip_while(get_prefix_fn($p)) };
    (Intersperse, $iter:ident, $p:ident, $probe:ident) => { $iter.intersperse($probe.create_item(SEPARATOR_ID, 0)) };
    (DefaultIfEmpty, $iter:ident, $p:ident, $probe:ident) => { $iter.default_if_empty($probe.create_item(SEPARATOR_ID, 0)) };
    (Rev, $iter:ident, $p:ident, $probe:ident) => { $iter.rev() };
    (StepBy, $iter:ident, $p:ident, $probe:ident) => { $iter.step_by($p.divisor) };
    (Chunks, $iter:ident, $p:ident, $probe:ident) => { $iter.chunks($p.divisor).map(merge_items) };
    (MinLen, $iter:ident, $p:ident, $probe:ident) => { $iter.with_min_len($p.divisor) };
    (MaxLen, $iter:ident, $p:ident, $probe:ident) => { $iter.with_max_len($p.divisor) };
    (UniformBlocks, $iter:ident, $p:ident, $probe:ident) => { $iter.by_uniform_blocks($p.count + 1) };
    (Scan, $iter:ident, $p:ident, $probe:ident) => { $iter.inclusive_scan(add_items) };
    (Distinct, $iter:ident, $p:ident, $probe:ident) => { $iter.distinct_by(get_key_fn($p)) };
    (GroupBy, $iter:ident, $p:ident, $probe:ident) => { $iter.group_by(get_key_fn($p)).map(|(_, group)| merge_items(group)) };
    (OrderBy, $iter:ident, $p:ident, $probe:ident) => { $iter.order_by(get_key_fn($p)) };
    (Join, $iter:ident, $p:ident, $probe:ident) => {
        $iter.join(0..JOIN_ROW_COUNT, get_key_fn($p), |row| row / 2).map(|(item, row)| item.mix_in(row))
    };
}

#[rustfmt::skip]
macro_rules! run_terminal {
    (Collect, $iter:ident, $probe:ident) => { get_ids($iter.collect::<Vec<_>>()) };
    (Partition, $iter:ident, $probe:ident) => { get_partition_ids($iter.partition(has_even_id)) };
    (Count, $iter:ident, $probe:ident) => { vec![$iter.count() as u64] };
    (Sum, $iter:ident, $probe:ident) => { vec![$iter.map(get_summand).sum()] };
    (Reduce, $iter:ident, $probe:ident) => { get_digest($iter.map(Digest::new).reduce_with(Digest::concat)) };
    (FoldReduce, $iter:ident, $probe:ident) => {
        get_digest($iter.fold(Option::default, Digest::push).flatten_iter().reduce_with(Digest::concat))
    };
    (MinByKey, $iter:ident, $probe:ident) => { get_ids($iter.min_by_key(get_rank)) };
    (ForEach, $iter:ident, $probe:ident) => {{
        let sum = std::sync::Mutex::new(0);
        $iter.for_each(|item| *sum.lock().unwrap() += get_summand(item));
        vec![sum.into_inner().unwrap()]
    }};
    (TryCollect, $iter:ident, $probe:ident) => {
        $iter.map(Item::into_result).collect::<Result<Vec<_>, _>>().map_or_else(|id| vec![id], get_ids)
    };
    (TryForEach, $iter:ident, $probe:ident) => {
        Vec::from_iter($iter.try_for_each(|item| item.into_result().map(drop)).err())
    };
    (TryReduce, $iter:ident, $probe:ident) => {{
        let summands = $iter.map(|item| item.into_result().map(get_summand));
        vec![summands.try_reduce(|| 0, |a, b| Ok(a + b)).unwrap_or_else(|id| $crate::generator::plan::mix(id, 0))]
    }};
    (ProcessResults, $iter:ident, $probe:ident) => {{
        let sum = $iter.map(Item::into_result).process_results(|valid| valid.map(get_summand).sum());
        vec![sum.unwrap_or_else(|id| $crate::generator::plan::mix(id, 0))]
    }};
    (ProcessResultsTake, $iter:ident, $probe:ident) => {{
        let count = get_take_count(&$probe.plan);
        let sum = $iter.map(Item::into_result).process_results(|valid| valid.take(count).map(get_summand).sum());
        vec![sum.unwrap_or_else(|id| $crate::generator::plan::mix(id, 0))]
    }};
    (FindFirst, $iter:ident, $probe:ident) => { get_ids($iter.find_first(Item::is_match)) };
    (FindAny, $iter:ident, $probe:ident) => { get_ids($iter.find_any(Item::is_match)) };
    (FindLast, $iter:ident, $probe:ident) => { get_ids($iter.find_last(Item::is_match)) };
    (PositionFirst, $iter:ident, $probe:ident) => {
        Vec::from_iter($iter.position_first(|item| item.is_match()).map(widen))
    };
    (Nth, $iter:ident, $probe:ident) => { get_ids($iter.nth($probe.plan.nth_index)) };
    (ForEachOrdered, $iter:ident, $probe:ident) => {{
        let mut ids = Vec::new();
        let _ = $iter.try_for_each_ordered(|item| consume_item(&mut ids, item));
        ids
    }};
    (IntoSeq, $iter:ident, $probe:ident) => { consume_until_match($iter.into_seq()) };
}

/// The shapes that rayon can express too.
macro_rules! portable_shapes {
    ($run:ident) => {
        shapes! { $run;
            Range [] => [Collect, Reduce, ForEach, TryCollect, TryForEach, FindAny, FindLast, PositionFirst];
            WideRange [] => [Sum, FindFirst];
            Slice [Zip, Rev] => [Partition, FindFirst];
            Slice [Filter] => [Collect, MinByKey];
            OwnedVec [Skip, StepBy] => [TryCollect];
            OwnedVec [Chunks, MapInit] => [TryReduce];
            Deque [Interleave, MaxLen] => [Reduce];
            BTreeSet [FilterMap, Chain] => [FindLast];
            Lines [FlatMapIter] => [Collect];
            Tree [] => [TryForEach];
            Chained [Enumerate, Take] => [FoldReduce];
            Chained [MinLen, Intersperse] => [FindFirst];
            Range [UniformBlocks] => [FindFirst];
            Range [FlatMap] => [Collect, Reduce, FindFirst, FindAny, FindLast, TryCollect];
            Range [FlatMapIter] => [Sum, FindAny, TryReduce];
            Range [FlatMap, Filter, FlatMap] => [FoldReduce, TryForEach];
            Range [FlatMap, TakeAny] => [Count];
            Range [Filter, SkipAny] => [Count];
            Bridge [] => [ForEach, TryForEach];
            Bridge [FlatMap] => [FindAny];
        }
    };
}

pub fn widen(index: usize) -> u64 {
    index as u64
}

pub fn parse_position(line: &str) -> u64 {
    line.parse().unwrap()
}

/// The children of the tree whose root is `range.start`. A prefix walk visits `range` in order.
pub fn get_subtrees(range: &std::ops::Range<u64>) -> Vec<std::ops::Range<u64>> {
    let first = range.start + 1;
    let middle = first + range.end.saturating_sub(first) / 3;
    [first..middle, middle..range.end].into_iter().filter(|range| !range.is_empty()).collect()
}

pub fn get_root(mut range: std::ops::Range<u64>) -> Option<u64> {
    range.next()
}

pub fn visit_entry(item: Item) -> Item {
    item.visit(Stage::Entry)
}

pub fn visit_exit(item: Item) -> Item {
    item.visit(Stage::Exit)
}

pub fn get_key_fn(parameters: Parameters) -> impl Fn(&Item) -> u64 + Copy {
    move |item| item.get_key(parameters.divisor)
}

pub fn get_filter_fn(parameters: Parameters) -> impl Fn(&Item) -> bool {
    move |item| item.get_key(parameters.divisor) == 0
}

pub fn get_filter_map_fn(parameters: Parameters) -> impl Fn(Item) -> Option<Item> {
    move |item| Some(item).filter(get_filter_fn(parameters))
}

/// The predicate of `take_while` and `skip_while`, which fails for one item in `count + 1`.
pub fn get_prefix_fn(parameters: Parameters) -> impl Fn(&Item) -> bool {
    move |item| item.get_key(parameters.count + 1) != 0
}

pub fn get_inner_fn(outer: Item) -> impl Fn(u64) -> Item {
    move |index| outer.create_inner(index)
}

pub fn get_inner_iter_fn(
    parameters: Parameters,
) -> impl Fn(Item) -> Box<dyn Iterator<Item = Item>> {
    move |item| Box::new((0..item.get_inner_len(parameters)).map(get_inner_fn(item)))
}

/// Uses the state of `map_init`, and returns `item` unchanged.
pub fn log_item(log: &mut Vec<u64>, item: Item) -> Item {
    log.clear();
    log.push(item.id);
    item
}

pub fn mix_index((index, item): (usize, Item)) -> Item {
    item.mix_in(index as u64)
}

/// Merges a non-empty list into one item, whose ID depends on their order.
pub fn merge_items(items: Vec<Item>) -> Item {
    items.into_iter().reduce(|merged, item| merged.mix_in(item.id)).unwrap()
}

/// An associative operator for scans.
pub fn add_items(left: Item, mut right: Item) -> Item {
    right.id = right.id.wrapping_add(left.id);
    right
}

pub fn has_even_id(item: &Item) -> bool {
    item.id.is_multiple_of(2)
}

/// A key with many ties, so that the result shows which of the minima was chosen.
pub fn get_rank(item: &Item) -> u64 {
    item.get_key(5)
}

/// A value that is small enough for any sum not to overflow.
pub fn get_summand(item: Item) -> u64 {
    mix(item.id, 0) >> 40
}

/// The argument of a `take` that ends either just before the first error, or at it.
pub fn get_take_count(plan: &Plan) -> usize {
    plan.nth_index + plan.matches.len() % 2
}

pub fn get_ids(items: impl IntoIterator<Item = Item>) -> Vec<u64> {
    items.into_iter().map(|item| item.id).collect()
}

pub fn get_partition_ids((left, right): (Vec<Item>, Vec<Item>)) -> Vec<u64> {
    get_ids(left.into_iter().chain(right))
}

/// The consumer of the streaming terminals. It records each ID, and stops after a match.
pub fn consume_item(ids: &mut Vec<u64>, item: Item) -> ControlFlow<()> {
    let item = item.visit(Stage::Consumer);
    ids.push(item.id);
    if item.is_match() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub fn consume_until_match(mut items: impl Iterator<Item = Item>) -> Vec<u64> {
    let mut ids = Vec::new();
    let _ = items.try_for_each(|item| consume_item(&mut ids, item));
    ids
}

/// A polynomial hash of a sequence of items. Its concatenation is associative and not commutative.
pub struct Digest {
    hash: u64,
    multiplier: u64,
    /// Makes each partial result count as a live item.
    last_item: Item,
}

impl Digest {
    pub fn new(item: Item) -> Self {
        Self { hash: mix(item.id, 0), multiplier: 0x9E37_79B9_7F4A_7C15, last_item: item }
    }

    pub fn concat(self, right: Self) -> Self {
        Self {
            hash: self.hash.wrapping_mul(right.multiplier).wrapping_add(right.hash),
            multiplier: self.multiplier.wrapping_mul(right.multiplier),
            last_item: right.last_item,
        }
    }

    pub fn push(digest: Option<Self>, item: Item) -> Option<Self> {
        digest.into_iter().chain([Self::new(item)]).reduce(Self::concat)
    }
}

pub fn get_digest(digest: Option<Digest>) -> Vec<u64> {
    digest.map_or_else(Vec::new, |digest| vec![digest.hash, digest.last_item.id])
}
