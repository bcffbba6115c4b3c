//! `filter`, `filter_map` and `positions`.

use super::staged::Staged;
use crate::iter::Enumerate;
use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::{adaptor, newtype_iterator};

adaptor! {
    /// The iterator of [`filter`](crate::iter::ParallelIterator::filter).
    pub struct Filter<I, P>(StageOp<FilterStage<P>>): unindexed;
}

impl<I, P> Filter<I, P> {
    #[inline]
    pub(crate) fn new(base: I, predicate: P) -> Self {
        Self { base, operator: StageOp(FilterStage(predicate)) }
    }
}

#[derive(Clone, Debug)]
pub struct FilterStage<P>(pub(crate) P);

impl<T: Send, P: Fn(&T) -> bool + Sync> Stage<T> for FilterStage<P> {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<K: Sink<T>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        if (self.0)(&item) { sink.push(acc, item) } else { acc }
    }
}

adaptor! {
    /// The iterator of [`filter_map`](crate::iter::ParallelIterator::filter_map).
    pub struct FilterMap<I, P>(StageOp<FilterMapStage<P>>): unindexed;
}

impl<I, P> FilterMap<I, P> {
    #[inline]
    pub(crate) fn new(base: I, filter_op: P) -> Self {
        Self { base, operator: StageOp(FilterMapStage(filter_op)) }
    }
}

#[derive(Clone, Debug)]
pub struct FilterMapStage<P>(P);

impl<T, R: Send, P: Fn(T) -> Option<R> + Sync> Stage<T> for FilterMapStage<P> {
    type Out = R;
    type State = ();
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<K: Sink<R>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        match (self.0)(item) {
            Some(kept) => sink.push(acc, kept),
            None => acc,
        }
    }
}

newtype_iterator! {
    /// The iterator of [`positions`](crate::iter::IndexedParallelIterator::positions).
    pub struct Positions[I, P](Staged<Enumerate<I>, PositionsStage<P>>) -> usize: unindexed;
}

impl<I, P> Positions<I, P> {
    #[inline]
    pub(crate) fn new(base: I, predicate: P) -> Self {
        Self(Staged::new(Enumerate::new(base), PositionsStage(predicate)))
    }
}

#[derive(Clone, Debug)]
pub struct PositionsStage<P>(P);

impl<T, P: Fn(T) -> bool + Sync> Stage<(usize, T)> for PositionsStage<P> {
    type Out = usize;
    type State = ();
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<K: Sink<usize>>(
        &self,
        (): &mut (),
        (index, item): (usize, T),
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if (self.0)(item) { sink.push(acc, index) } else { acc }
    }
}
