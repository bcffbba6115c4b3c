//! The consumer whose grouping depends on source positions alone, so that an operator that rounds
//! gives the same bits under every schedule.
//!
//! The positions form [groups](super::groups) of a fixed length. Each group is reduced in its
//! reducer's [`GroupOrder`], and the groups then in a fixed [tree](super::tree). The outputs of one
//! position are combined with each other first, so an inner pipeline is one operand.
//!
//! Changing any constant in this file changes the bits of users' results.

use std::mem;

use super::associative::Associative;
use super::floats::{self, LANE_GROUP_LEN};
use super::fold::{FoldSink, Reduction, fold_block};
use super::groups::{GroupLayout, GroupedRun};
use super::reducer::{GroupOrder, Reducer, combine_options};
use crate::iter::driver::drive_consecutive;
use crate::iter::pipeline::{
    Block, BlockContext, Consumer, LONG_INNER, Pipeline, Source, Stage, Stop, apply,
    apply_to_single, yield_of,
};
use crate::iter::terminal::{OpenPipeline, Terminal, buffer, run_pipeline};
use crate::primitive::is_float;

/// A longer group has less overhead for each item, but a run may store all values of one.
const MAX_GROUP_LEN: usize = 4096;
/// The same for values that own memory or exceed [`MAX_SMALL_VALUE_BYTES`]. With it, a run holds
/// O(log n) values.
const MAX_LARGE_VALUE_GROUP_LEN: usize = 16;
const MAX_SMALL_VALUE_BYTES: usize = 256;
/// A group is sequential, so this many threads can share the calls of a slow operator. More groups
/// would shorten the loops of a fast one.
const TARGET_GROUP_COUNT: usize = 64;
/// Up to this length a left fold is no deeper than a tree.
const MAX_SHALLOW_FOLD_LEN: usize = 3;

/// Combines the items of `pipeline` in a fixed grouping. Returns `None` if there are no items.
#[inline]
pub(crate) fn reduce_deterministic<P: Pipeline>(
    pipeline: P,
    reducer: &impl Reducer<P::Item>,
) -> Option<P::Item> {
    run_pipeline(pipeline, Deterministic(reducer))
}

pub(super) struct Deterministic<'a, R>(pub(super) &'a R);

impl<T: Send, R: Reducer<T>> Terminal<T> for Deterministic<'_, R> {
    type Output = Option<T>;

    #[inline]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        if const { G::IS_NONDETERMINISTIC } {
            return Associative(self.0).run(pipeline);
        }
        let consumer = DeterministicConsumer::new(self.0, pipeline.source.len(), 1);
        consumer.layout.finish(None, pipeline.drive(&consumer))
    }
}

const fn is_large_value<T>() -> bool {
    mem::needs_drop::<T>() || size_of::<T>() > MAX_SMALL_VALUE_BYTES
}

struct DeterministicConsumer<'a, T, R> {
    reducer: &'a R,
    layout: GroupLayout<'a, T>,
    /// The product of the lengths of this pipeline and of those that enclose it, which estimates
    /// the parallelism that is available without splitting inner pipelines.
    total_len: usize,
}

impl<'a, T: Send, R: Reducer<T>> DeterministicConsumer<'a, T, R> {
    /// The consumer for `len` positions, within pipelines whose `total_len` is `outer_len`.
    #[inline]
    fn new(reducer: &'a R, len: usize, outer_len: usize) -> Self {
        let order = reducer.group_order();
        let balanced_len = len.isqrt().max(len / TARGET_GROUP_COUNT).max(1);
        let group_len = match order {
            GroupOrder::Lanes => LANE_GROUP_LEN,
            GroupOrder::Trees => balanced_len.min(LANE_GROUP_LEN),
            GroupOrder::LeftFold if is_large_value::<T>() => {
                len.isqrt().clamp(1, MAX_LARGE_VALUE_GROUP_LEN)
            }
            GroupOrder::LeftFold => balanced_len.min(MAX_GROUP_LEN),
        };
        let layout = GroupLayout::new(reducer, order, group_len);
        Self { reducer, layout, total_len: outer_len.saturating_mul(len) }
    }

    /// The consumer for an inner pipeline. See [`Reduction::reduce_inner`] for the parameters.
    #[inline]
    fn nest(&self, len: usize, max_fold_len: usize, has_prefix: bool) -> Self {
        if len <= max_fold_len {
            return Self { layout: GroupLayout::single_fold(self.reducer, has_prefix), ..*self };
        }
        let mut inner = Self::new(self.reducer, len, self.total_len);
        if len < LONG_INNER {
            inner.layout.limit_group_len(inner.total_len / TARGET_GROUP_COUNT);
        }
        inner
    }
}

impl<T: Send, R: Reducer<T>> Reduction<T> for DeterministicConsumer<'_, T, R> {
    type Reducer = R;
    const NEEDS_FIXED_GROUPING: bool = true;

    #[inline(always)]
    fn reducer(&self) -> &R {
        self.reducer
    }

    /// An inline inner pipeline is a left fold. That is the fastest order, but it is sequential,
    /// and splitting it means storing the values of the remainder.
    #[inline(always)]
    fn max_inline_len(&self) -> usize {
        if self.total_len < TARGET_GROUP_COUNT && !is_float::<T>() {
            MAX_SHALLOW_FOLD_LEN
        } else if const { is_large_value::<T>() } {
            MAX_LARGE_VALUE_GROUP_LEN
        } else {
            LONG_INNER - 1
        }
    }

    #[inline]
    fn reduce_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        prefix: Option<T>,
        max_fold_len: usize,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        if const { G::IS_NONDETERMINISTIC } {
            return Associative(self.reducer).reduce_inner(prefix, max_fold_len, pipeline);
        }
        let consumer = self.nest(pipeline.source.len(), max_fold_len, prefix.is_some());
        consumer.layout.finish(prefix, pipeline.drive(&consumer))
    }

    fn reduce_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) -> Option<T> {
        if const { G::IS_NONDETERMINISTIC } {
            return Associative(self.reducer).reduce_batches(produce, stage, state, block_context);
        }
        // The length is unknown. With `LONG_INNER`, most batches contain several groups.
        let consumer = Self::new(self.reducer, LONG_INNER, self.total_len);
        let run = drive_consecutive(produce, stage, state, &consumer, block_context);
        consumer.layout.finish(None, run)
    }
}

impl<T: Send, R: Reducer<T>> DeterministicConsumer<'_, T, R> {
    /// Runs `len` positions that lie within one group.
    #[inline(always)]
    fn consume_part<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut GroupedRun<T>,
        part: Block<'_, S, G>,
        len: usize,
    ) {
        if run.is_aligned && matches!(self.layout.order, GroupOrder::LeftFold) {
            run.folded = fold_block(self, run.folded.take(), part);
            return;
        }
        if const { R::MAY_USE_TREES && S::HAS_CHEAP_SPLIT && yield_of::<S, G>().is_one() }
            // This test is a constant too.
            && matches!(self.reducer.group_order(), GroupOrder::Trees)
            && matches!(self.layout.order, GroupOrder::Trees)
            && run.is_aligned
            && len == self.layout.get_group_len()
        {
            run.folded = floats::fold_in_trees(self.reducer, part.source, part.stage, part.state);
            return;
        }
        // Unoptimised, it is faster to store the values first.
        if const {
            size_of::<T>() <= size_of::<f64>()
                && S::YIELD.is_one()
                && !G::YIELD.is_many()
                && !cfg!(debug_assertions)
        } && matches!(self.reducer.group_order(), GroupOrder::Lanes)
            && matches!(self.layout.order, GroupOrder::Lanes)
            && run.is_aligned
            && len == LANE_GROUP_LEN
        {
            run.folded = floats::sum_group(self.reducer, part);
            return;
        }
        let remaining_len = self.layout.remaining_in_group(run.end);
        let values = run.get_values_mut();
        if values.capacity() == 0 {
            // One allocation serves all the short blocks of a group.
            values
                .reserve(remaining_len.min(part.block_context.remaining_len()).min(LANE_GROUP_LEN));
        }
        self.store_values(values, matches!(self.layout.order, GroupOrder::Lanes), part);
    }

    /// Appends the value of each position to `values`. If `is_padded`, a position without outputs
    /// has the identity as its value, so that the index of a value determines its lane.
    #[inline(always)]
    fn store_values<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        values: &mut Vec<T>,
        is_padded: bool,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let reducer = self.reducer;
        let mut sink = FoldSink::new(self, block_context);
        if const { !matches!(R::STOP, Stop::Never) } {
            for item in source.into_items() {
                values.extend(stage.process_item(state, item, None, &mut sink));
                if values.last().is_some_and(|value| reducer.is_final(value)) || stage.is_closed() {
                    break;
                }
            }
            return;
        }
        // Each type test costs tens of nanoseconds in a debug build, so there it is made once. An
        // optimised loop needs the test in its body, to inline the identity.
        let known_identity = if cfg!(debug_assertions) { reducer.identity() } else { None };
        buffer::append_outputs(
            values,
            source,
            stage,
            #[inline(always)]
            move |stage, item| {
                if const { G::YIELD.is_one() } {
                    return apply(stage, state, item);
                }
                if stage.is_closed() {
                    return None;
                }
                let value = stage.process_item(state, item, None, &mut sink);
                let identity =
                    if cfg!(debug_assertions) { known_identity } else { reducer.identity() };
                match (value, identity) {
                    (None, Some(identity)) if is_padded => Some(identity()),
                    (value, _) => value,
                }
            },
        );
    }
}

impl<T: Send, R: Reducer<T>> Consumer<T> for DeterministicConsumer<'_, T, R> {
    type Acc = GroupedRun<T>;
    const HAS_SINGLE_STEP: bool = matches!(R::STOP, Stop::Never) && !is_large_value::<T>();

    fn stop(&self) -> Stop {
        R::STOP
    }

    fn start(&self, position: usize) -> GroupedRun<T> {
        self.layout.start_run(position)
    }

    #[inline(always)]
    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut GroupedRun<T>,
        block: Block<'_, S, G>,
    ) {
        block.for_each_part(
            run,
            #[inline(always)]
            |run| self.layout.remaining_in_group(run.end),
            #[inline(always)]
            |run, part, len| {
                self.consume_part(run, part, len);
                self.layout.advance(run, len);
                !self.is_complete(run)
            },
        );
    }

    #[inline(always)]
    fn consume_single<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut GroupedRun<T>,
        block: Block<'_, S, G>,
    ) {
        let value = apply_to_single(block);
        if run.is_aligned && matches!(self.layout.order, GroupOrder::LeftFold) {
            run.folded = combine_options(self.reducer, run.folded.take(), value);
        } else {
            let identity = self.reducer.identity();
            let padding = identity.filter(|_| matches!(self.layout.order, GroupOrder::Lanes));
            if let Some(value) = value.or_else(|| padding.map(|identity| identity())) {
                run.get_values_mut().push(value);
            }
        }
        self.layout.advance(run, 1);
    }

    fn flush<In, G: Stage<In, Out = T>>(
        &self,
        run: &mut GroupedRun<T>,
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) {
        if let Some(value) = stage.flush(state, None, &mut FoldSink::new(self, block_context)) {
            self.layout.extend(run, vec![value]);
        }
    }

    /// The operator never sees the values after a final one.
    fn merge(&self, left: GroupedRun<T>, right: GroupedRun<T>) -> GroupedRun<T> {
        if self.is_complete(&left) { left } else { self.layout.merge(left, right) }
    }

    fn is_complete(&self, run: &GroupedRun<T>) -> bool {
        (const { !matches!(R::STOP, Stop::Never) })
            && run.candidates_for_final().any(|value| self.reducer.is_final(value))
    }
}
