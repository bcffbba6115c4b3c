//! The search for the last item, which runs from the back.
//!
//! The driver sees the source's positions in reverse, so a later run holds earlier items. Within a
//! block the items remain in source order, as stages expect.

use super::associative::Associative;
use super::fold::{FoldSink, Reduction, fold_block};
use super::reducer::Reducer;
use crate::iter::driver::drive;
use crate::iter::pipeline::{Block, BlockContext, Consumer, Pipeline, Source, Stage, Stop, Yield};
use crate::iter::terminal::{OpenPipeline, Terminal, run_pipeline};

/// The last item in source order.
#[inline]
pub(crate) fn find_last<P: Pipeline>(pipeline: P) -> Option<P::Item> {
    run_pipeline(pipeline, FindLastConsumer)
}

struct KeepRight;

impl<T> Reducer<T> for KeepRight {
    #[inline(always)]
    fn combine(&self, _left: T, right: T) -> T {
        right
    }
}

/// A source whose position 0 is the last position of `S`.
struct BackToFront<S>(S);

impl<S: Source> Source for BackToFront<S> {
    type Item = S::Item;
    const YIELD: Yield = S::YIELD;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.0.split_back(index);
        (Self(back), Self(front))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S::Item> {
        self.0.into_items()
    }
}

/// Stops at the first block of a [`BackToFront`] source that has an item.
struct FindLastConsumer;

impl<T: Send> Terminal<T> for FindLastConsumer {
    type Output = Option<T>;

    #[inline]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        // A stream has no back to start from.
        if const { S::IS_STREAM || G::NEEDS_ALL_INPUTS } {
            return Associative(&KeepRight).run(pipeline);
        }
        let OpenPipeline { source, stage, state, stop_state } = pipeline;
        // Outputs that are pending in `state` precede `source`, so they cannot join its last block.
        let block_context = &BlockContext::part(stop_state, 0, 1);
        let pending = stage.flush(state, None, &mut FoldSink::new::<T>(&self, block_context));
        drive(BackToFront(source), stage, state, &self, stop_state).or(pending)
    }
}

impl<T: Send> Reduction<T> for FindLastConsumer {
    type Reducer = KeepRight;

    #[inline(always)]
    fn reducer(&self) -> &KeepRight {
        &KeepRight
    }

    #[inline]
    fn reduce_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        prefix: Option<T>,
        _max_fold_len: usize,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        Self.run(pipeline).or(prefix)
    }
}

impl<T: Send> Consumer<T> for FindLastConsumer {
    type Acc = Option<T>;

    fn stop(&self) -> Stop {
        Stop::Later
    }

    fn start(&self, _position: usize) -> Option<T> {
        None
    }

    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Option<T>,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let last = fold_block(self, None, Block { source, stage, state, block_context });
        // The next block precedes this one in the source, so no output may stay pending.
        let last = stage.flush(state, last, &mut FoldSink::new::<T>(self, block_context));
        *acc = acc.take().or(last);
    }

    fn flush<In, G: Stage<In>>(
        &self,
        _: &mut Option<T>,
        _: &G,
        _: &mut G::State,
        _: &BlockContext<'_>,
    ) {
    }

    fn merge(&self, later_item: Option<T>, earlier_item: Option<T>) -> Option<T> {
        later_item.or(earlier_item)
    }

    fn is_complete(&self, acc: &Option<T>) -> bool {
        acc.is_some()
    }
}
