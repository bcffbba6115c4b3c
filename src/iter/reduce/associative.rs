//! Reductions with an exactly associative operator, for which every grouping gives one result.

use super::fold::{FoldConsumer, Reduction};
use super::reducer::{Reducer, combine_options};
use crate::iter::pipeline::{Pipeline, Source, Stage};
use crate::iter::terminal::{OpenPipeline, Terminal, run_pipeline};

/// Combines the items of `pipeline` in any grouping. Returns `None` if there are no items.
#[inline]
pub(crate) fn reduce_associative<P: Pipeline>(
    pipeline: P,
    reducer: &impl Reducer<P::Item>,
) -> Option<P::Item> {
    run_pipeline(pipeline, Associative(reducer))
}

/// Runs `pipeline` for its side effects.
#[inline]
pub(crate) fn run_to_completion(pipeline: impl Pipeline<Item = ()>) {
    reduce_associative(pipeline, &UnitReducer);
}

struct UnitReducer;

impl Reducer<()> for UnitReducer {
    #[inline(always)]
    fn combine(&self, (): (), (): ()) {}
}

/// The reduction that lets the schedule choose the grouping.
pub(super) struct Associative<'a, R>(pub(super) &'a R);

impl<T: Send, R: Reducer<T>> Terminal<T> for Associative<'_, R> {
    type Output = Option<T>;

    #[inline(always)]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        pipeline.drive(&FoldConsumer(&self))
    }
}

impl<T: Send, R: Reducer<T>> Reduction<T> for Associative<'_, R> {
    type Reducer = R;

    #[inline(always)]
    fn reducer(&self) -> &R {
        self.0
    }

    #[inline]
    fn reduce_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        prefix: Option<T>,
        _max_fold_len: usize,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        combine_options(self.0, prefix, pipeline.drive(&FoldConsumer(self)))
    }
}
