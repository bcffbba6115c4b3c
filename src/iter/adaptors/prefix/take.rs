//! `take`.

use std::ops::Range;

use super::operator::{PrefixInput, PrefixOp};
use super::positional::{Positional, PositionalOp};
use crate::iter::ordered::{BatchFlow, Unconditional};
use crate::iter::pipeline::{
    Identity, OPEN_ENDED, Options, Pipeline, ReadAhead, SegmentVisitor, Sink, Source, Stage,
};
use crate::iter::plumbing::IndexOp;
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::bridge::ItemRange;

adaptor! {
    /// The iterator of [`take`](crate::iter::ParallelIterator::take).
    pub struct Take<I>(Positional<TakeOp>): counting;
}

impl<I> Take<I> {
    #[inline]
    pub(crate) fn new(base: I, count: usize) -> Self {
        Self { base, operator: Positional(TakeOp(count)) }
    }
}

#[derive(Clone)]
pub struct TakeOp(pub(super) usize);

impl<T: Send> PrefixOp<T> for TakeOp {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let bounds = (&Unconditional, self.0.min(sink.get_output_limit()));
        let transform = |outputs| (ItemRange::from(outputs), BatchFlow::Continue);
        input.push_in_batches(bounds, transform, Identity, acc, sink).0
    }
}

impl<T: Send> IndexOp<T> for Positional<TakeOp> {
    fn index_range(&self) -> Range<usize> {
        0..self.0.0
    }

    #[inline(always)]
    fn make_output(_: usize, item: T) -> T {
        item
    }
}

impl<T: Send> PositionalOp<T> for TakeOp {
    type Source<S: Source> = TakeSource<S>;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send> = G;

    fn output_len(&self, input_len: usize) -> usize {
        input_len.min(self.0)
    }

    #[inline]
    fn open_base<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        base.open_range(0..self.0, options)
    }

    #[inline]
    fn open_base_range<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        base.open_range(needed.start.min(self.0)..needed.end.min(self.0), options)
    }

    #[inline]
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        _: &Options,
    ) -> (TakeSource<S>, G) {
        (TakeSource::new(source, self.0), stage)
    }
}

/// The first positions of a source. An open-ended source may return fewer positions than a split
/// requests, so this one stays open-ended until a split has reached its end.
pub struct TakeSource<S> {
    source: S,
    /// The number of positions to take, while this source is open-ended.
    remaining: Option<usize>,
    /// The positions after `source`, if the first split returned too few.
    later: Option<S>,
}

impl<S: Source> TakeSource<S> {
    #[inline(always)]
    pub(super) fn new(source: S, count: usize) -> Self {
        // Splitting a stream would block.
        if S::IS_STREAM || source.len() != OPEN_ENDED || count == OPEN_ENDED {
            return Self::unsplit(source, count);
        }
        match source.split_at(count) {
            (source, _) if source.len() == count => Self::from_whole(source),
            (source, later) => Self { source, remaining: Some(count), later: Some(later) },
        }
    }

    #[inline(always)]
    fn unsplit(source: S, count: usize) -> Self {
        match source.len() {
            OPEN_ENDED if count > 0 => Self { source, remaining: Some(count), later: None },
            len if len <= count => Self::from_whole(source),
            _ => Self::from_whole(source.split_at(count).0),
        }
    }

    #[inline(always)]
    fn from_whole(source: S) -> Self {
        Self { source, remaining: None, later: None }
    }

    fn split_open_ended(
        source: S,
        remaining: usize,
        later: Option<S>,
        index: usize,
    ) -> (Self, Self) {
        let index = index.min(remaining).min(source.len());
        let (front, back) = source.split_at(index);
        let remaining = remaining - front.len();
        let back = match later {
            Some(later) if back.len() == 0 => Self::unsplit(later, remaining),
            Some(_) => Self { source: back, remaining: Some(remaining), later },
            None => Self::unsplit(back, remaining),
        };
        (Self::from_whole(front), back)
    }
}

impl<S: Source> Source for TakeSource<S> {
    type Item = S::Item;
    const IS_STREAM: bool = S::IS_STREAM;
    const HAS_SEGMENTS: bool = S::HAS_SEGMENTS;

    #[inline(always)]
    fn len(&self) -> usize {
        if self.remaining.is_some() { OPEN_ENDED } else { self.source.len() }
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        if let Some(remaining) = self.remaining {
            return Self::split_open_ended(self.source, remaining, self.later, index);
        }
        let (front, back) = self.source.split_at(index);
        (Self::from_whole(front), Self::from_whole(back))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S::Item> {
        assert!(self.remaining.is_none(), "an open-ended source is split before it is iterated");
        self.source.into_items()
    }

    #[inline(always)]
    fn into_reversed_items(self) -> impl Iterator<Item = S::Item> {
        self.source.into_reversed_items()
    }

    #[inline]
    fn first_segment_len(&self) -> usize {
        self.source.first_segment_len()
    }

    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<S::Item>) {
        self.source.visit_segments(visitor);
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        self.source.start_read_ahead(max_len.min(self.remaining?))
    }
}
