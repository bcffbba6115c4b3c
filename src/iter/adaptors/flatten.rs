//! `flat_map`, `flatten` and their `*_iter` forms.
//!
//! A short inner pipeline runs inline, in the loop of the outer block, until another thread requests
//! work. A long one, or the remainder of a short one, becomes a nested operation of the same
//! terminal. Inner items therefore need no positions in the outer source.

use super::inner::{process_until_split, push_until_stopped};
use crate::iter::pipeline::{
    InnerEnd, LONG_INNER, Options, Pipeline, Sink, Source, Stage, StageOp, Then, Yield, grouped,
};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::{IntoParallelIterator, ParallelIterator};

adaptor! {
    /// The iterator of [`flat_map`](ParallelIterator::flat_map).
    pub struct FlatMap<I, F>(StageOp<FlatMapStage<F>>): unindexed;
}

impl<I, F> FlatMap<I, F> {
    #[inline]
    pub(crate) fn new(base: I, map_op: F) -> Self {
        Self { base, operator: StageOp(FlatMapStage(map_op)) }
    }
}

adaptor! {
    /// The iterator of [`flatten`](ParallelIterator::flatten).
    pub struct Flatten<I>(StageOp<FlatMapStage<IdentityFn>>): unindexed;
}

impl<I> Flatten<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: StageOp(FlatMapStage(IdentityFn)) }
    }
}

adaptor! {
    /// The iterator of [`flat_map_iter`](ParallelIterator::flat_map_iter).
    pub struct FlatMapIter<I, F>(StageOp<FlatMapIterStage<F>>): unindexed;
}

impl<I, F> FlatMapIter<I, F> {
    #[inline]
    pub(crate) fn new(base: I, map_op: F) -> Self {
        Self { base, operator: StageOp(FlatMapIterStage(map_op)) }
    }
}

adaptor! {
    /// The iterator of [`flatten_iter`](ParallelIterator::flatten_iter).
    pub struct FlattenIter<I>(StageOp<FlatMapIterStage<IdentityFn>>): unindexed;
}

impl<I> FlattenIter<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: StageOp(FlatMapIterStage(IdentityFn)) }
    }
}

/// Converts an item into an inner iterator: a closure, or [`IdentityFn`].
pub trait Expand<T>: Sync {
    type Inner;

    fn expand(&self, item: T) -> Self::Inner;
}

impl<T, I, F: Fn(T) -> I + Sync> Expand<T> for F {
    type Inner = I;

    #[inline(always)]
    fn expand(&self, item: T) -> I {
        self(item)
    }
}

/// The closure `|item| item`, as a nameable type.
#[derive(Clone, Debug)]
pub struct IdentityFn;

impl<T> Expand<T> for IdentityFn {
    type Inner = T;

    #[inline(always)]
    fn expand(&self, item: T) -> T {
        item
    }
}

#[derive(Clone, Debug)]
pub struct FlatMapStage<F>(F);

impl<T, F: Expand<T, Inner: IntoParallelIterator>> Stage<T> for FlatMapStage<F> {
    type Out = <F::Inner as IntoParallelIterator>::Item;
    type State = ();
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn process_item<K: Sink<Self::Out>>(
        &self,
        (): &mut (),
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let mut inner = self.0.expand(item).into_par_iter().into_pipeline();
        let mut options = Options::DEFAULT;
        // The only item of a block may be slow, so even a short inner pipeline is shared at once.
        // This branch moves `inner`, so that in the other one its address need not escape.
        if sink.take_is_sole_item() {
            return share_whole({ inner }.open(&mut options), options, acc, sink);
        }
        let (source, stage) = inner.open(&mut options);
        let len = source.len();
        if len > sink.max_inline_len() || len >= options.max_len || options.scheduler().is_some() {
            return share_whole((source, stage), options, acc, sink);
        }
        grouped(
            acc,
            sink,
            #[inline(always)]
            |acc, sink| {
                let mut state = Default::default();
                match process_until_split(source, &stage, &mut state, acc, sink) {
                    (acc, None) => stage.flush(&mut state, acc, sink),
                    (acc, Some(rest)) => {
                        let stage = &Then(stage, &InnerEnd(options));
                        sink.push_remainder(acc, rest, stage, &mut (state, ()))
                    }
                }
            },
        )
    }
}

/// Runs a whole inner pipeline as a nested operation, which other threads may help with.
#[inline(always)]
fn share_whole<S: Source, G: Stage<S::Item>, K: Sink<G::Out>>(
    (source, stage): (S, G),
    options: Options,
    acc: K::Acc,
    sink: &mut K,
) -> K::Acc {
    let stage = &Then(stage, &InnerEnd(options));
    let state = &mut Default::default();
    if source.len() >= LONG_INNER {
        return sink.push_all(acc, source, stage, state);
    }
    grouped(
        acc,
        sink,
        #[inline(always)]
        |acc, sink| sink.push_remainder(acc, source, stage, state),
    )
}

#[derive(Clone, Debug)]
pub struct FlatMapIterStage<F>(F);

impl<T, F: Expand<T, Inner: IntoIterator<Item: Send>>> Stage<T> for FlatMapIterStage<F> {
    type Out = <F::Inner as IntoIterator>::Item;
    type State = ();
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn process_item<K: Sink<Self::Out>>(
        &self,
        (): &mut (),
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let items = self.0.expand(item).into_iter();
        grouped(
            acc,
            sink,
            #[inline(always)]
            |acc, sink| push_until_stopped(items, acc, sink),
        )
    }
}
