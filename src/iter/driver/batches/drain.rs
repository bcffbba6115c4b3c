//! Passing the items that were read from a stream to the pipeline, even after it has stopped.
//!
//! Reading an item removes it from its queue or channel, so dropping it unseen would lose it.

use std::thread;

use crate::iter::pipeline::{
    BlockContext, Options, ReadAhead, SegmentVisitor, Sink, SinkContext, Source, Stage, StopState,
    Yield,
};
use crate::unwind;

/// [`process_and_discard`] with the stage of a pipeline. The outer reference is one word, so that a
/// [`DrainingSource`] is erased without an allocation.
pub(crate) type DrainFn<'a, T> = &'a &'a (dyn Fn(&mut dyn Iterator<Item = T>) + Sync);

/// Runs `items` through `stage`, and drops the outputs. Inner iterators stop at their first item.
/// The items follow the answer in source order, so the answer takes precedence over their panics.
pub(crate) fn process_and_discard<T, G: Stage<T>>(stage: &G, items: &mut dyn Iterator<Item = T>) {
    let options = Options::DEFAULT;
    let stop_state = StopState::new(&options);
    stop_state.stop_from(0);
    let block_context = BlockContext::part(&stop_state, 0, 1);
    unwind::discard(unwind::catch(|| {
        let state = &mut G::State::default();
        for item in items {
            stage.process_item(state, item, (), &mut DiscardSink::new(&block_context));
        }
    }));
}

/// A sink that is always full.
pub(crate) struct DiscardSink<'a>(SinkContext<'a>);

impl<'a> DiscardSink<'a> {
    pub(crate) fn new(block_context: &'a BlockContext<'a>) -> Self {
        Self(SinkContext::new(block_context))
    }
}

impl<T> Sink<T> for DiscardSink<'_> {
    type Acc = ();

    fn push(&mut self, (): (), _: T) {}

    fn push_all<S: Source, G: Stage<S::Item>>(&mut self, (): (), _: S, _: &G, _: &mut G::State) {}

    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        &self.0
    }

    fn is_full(&self, (): &()) -> bool {
        true
    }
}

/// A stream whose parts, once they are split off, pass their remaining items to a [`DrainFn`] when
/// they are dropped, except during a panic.
pub(crate) struct DrainingSource<'a, S: Source> {
    /// `None` only while `self` is being consumed.
    source: Option<S>,
    drain: DrainFn<'a, S::Item>,
    is_split_off: bool,
}

impl<'a, S: Source> DrainingSource<'a, S> {
    pub(crate) fn new(stream: S, drain: DrainFn<'a, S::Item>) -> Self {
        Self { source: Some(stream), drain, is_split_off: false }
    }

    #[inline(always)]
    fn take_source(&mut self) -> S {
        self.source.take().expect("a source is consumed once")
    }
}

impl<S: Source> Source for DrainingSource<'_, S> {
    type Item = S::Item;
    const YIELD: Yield = S::YIELD;
    const IS_STREAM: bool = S::IS_STREAM;

    #[inline(always)]
    fn len(&self) -> usize {
        self.source.as_ref().map_or(0, S::len)
    }

    #[inline(always)]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        let (front, back) = self.take_source().split_at(index);
        self.source = Some(back);
        (Self { source: Some(front), drain: self.drain, is_split_off: true }, self)
    }

    #[inline(always)]
    fn into_items(mut self) -> impl Iterator<Item = S::Item> {
        DrainingIter { items: Some(self.take_source().into_items()), drain: self.drain }
    }

    #[inline(always)]
    fn try_visit_next(&mut self, visitor: &mut impl SegmentVisitor<S::Item>) -> bool {
        let visitor = &mut DrainingVisitor { visitor, drain: self.drain };
        self.source.as_mut().is_some_and(|source| source.try_visit_next(visitor))
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        self.source.as_mut()?.start_read_ahead(max_len)
    }
}

impl<S: Source> Drop for DrainingSource<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_split_off
            && let Some(source) = self.source.take()
        {
            drain_remaining(source.into_items(), self.drain);
        }
    }
}

/// Passes each segment on as a part that was split off a [`DrainingSource`].
struct DrainingVisitor<'a, 'v, T, V> {
    visitor: &'v mut V,
    drain: DrainFn<'a, T>,
}

impl<T, V: SegmentVisitor<T>> SegmentVisitor<T> for DrainingVisitor<'_, '_, T, V> {
    #[inline(always)]
    fn take<S: Source<Item = T>>(&mut self, segment: S) {
        let Self { drain, .. } = *self;
        self.visitor.take(DrainingSource { source: Some(segment), drain, is_split_off: true });
    }
}

struct DrainingIter<'a, I: Iterator> {
    /// `None` only during `drop`.
    items: Option<I>,
    drain: DrainFn<'a, I::Item>,
}

impl<I: Iterator> Iterator for DrainingIter<'_, I> {
    type Item = I::Item;

    // No combinator is used, as each would copy a large item on the stack in a debug build.
    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        match &mut self.items {
            Some(items) => items.next(),
            None => None,
        }
    }
}

impl<I: Iterator> Drop for DrainingIter<'_, I> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(items) = self.items.take_if(|items| items.size_hint().1 != Some(0)) {
            drain_remaining(items, self.drain);
        }
    }
}

/// It takes `items` by value, so that the loop that owned them can keep them in registers.
#[inline(never)]
fn drain_remaining<I: Iterator>(mut items: I, drain: DrainFn<'_, I::Item>) {
    if !thread::panicking() {
        drain(&mut items);
    }
}
