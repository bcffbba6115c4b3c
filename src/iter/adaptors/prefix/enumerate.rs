//! `enumerate`.

use std::ops::Range;

use super::operator::{PrefixInput, PrefixOp};
use super::positional::{Positional, PositionalOp};
use crate::iter::adaptors::binary::ZipSource;
use crate::iter::ordered::{BatchFlow, Unconditional};
use crate::iter::pipeline::{
    Identity, Options, Pipeline, ReadAhead, SegmentVisitor, Sink, Source, Stage, inlined,
};
use crate::iter::plumbing::IndexOp;
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::bridge::ItemRange;

adaptor! {
    /// The iterator of [`enumerate`](crate::iter::ParallelIterator::enumerate).
    pub struct Enumerate<I>(Positional<EnumerateOp>): counting;
}

impl<I> Enumerate<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: Positional(EnumerateOp) }
    }
}

#[derive(Clone)]
pub struct EnumerateOp;

impl<T: Send> PrefixOp<T> for EnumerateOp {
    type Out = (usize, T);

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<(usize, T)>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let mut next_index = 0;
        let transform = |outputs: Vec<T>| {
            let first_index = next_index;
            next_index += outputs.len();
            (EnumerateSource { first_index, source: ItemRange::from(outputs) }, BatchFlow::Continue)
        };
        let bounds = (&Unconditional, sink.get_output_limit());
        input.push_in_batches(bounds, transform, Identity, acc, sink).0
    }
}

impl<T: Send> IndexOp<T> for Positional<EnumerateOp> {
    fn index_range(&self) -> Range<usize> {
        0..usize::MAX
    }

    #[inline(always)]
    fn make_output(index: usize, item: T) -> (usize, T) {
        (index, item)
    }
}

impl<T: Send> PositionalOp<T> for EnumerateOp {
    type Source<S: Source> = EnumerateSource<S>;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send> = ZipSource<Identity, G>;

    fn output_len(&self, input_len: usize) -> usize {
        input_len
    }

    #[inline]
    fn open_base_range<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        // An item before `needed` is still paired with its index, so it must be in order too.
        base.open_range(0..needed.end, options)
    }

    #[inline]
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        _: &Options,
    ) -> (EnumerateSource<S>, ZipSource<Identity, G>) {
        (EnumerateSource { first_index: 0, source }, ZipSource(Identity, stage))
    }
}

/// A source whose items are paired with consecutive indices from `first_index`.
pub struct EnumerateSource<S> {
    first_index: usize,
    source: S,
}

impl<S: Source> Source for EnumerateSource<S> {
    type Item = (usize, S::Item);
    const IS_STREAM: bool = S::IS_STREAM;
    const HAS_SEGMENTS: bool = S::HAS_SEGMENTS;

    #[inline(always)]
    fn len(&self) -> usize {
        self.source.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.source.split_at(index);
        let first_index = self
            .first_index
            .checked_add(front.len())
            .expect("the index of an item in `enumerate` exceeds `usize::MAX`");
        (Self { first_index: self.first_index, source: front }, Self { first_index, source: back })
    }

    #[inline(always)]
    #[expect(clippy::question_mark, reason = "`?` is a call in a debug build")]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        let mut next_index = self.first_index;
        let mut items = self.source.into_items();
        inlined::from_fn(
            #[inline(always)]
            move || {
                let Some(item) = items.next() else { return None };
                next_index += 1;
                Some((next_index - 1, item))
            },
        )
    }

    #[inline]
    fn first_segment_len(&self) -> usize {
        self.source.first_segment_len()
    }

    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<Self::Item>) {
        self.source
            .visit_segments(&mut EnumerateVisitor { first_index: self.first_index, visitor });
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        self.source.start_read_ahead(max_len)
    }
}

struct EnumerateVisitor<'a, V> {
    first_index: usize,
    visitor: &'a mut V,
}

impl<T, V: SegmentVisitor<(usize, T)>> SegmentVisitor<T> for EnumerateVisitor<'_, V> {
    #[inline]
    fn take<S: Source<Item = T>>(&mut self, source: S) {
        let len = source.len();
        self.visitor.take(EnumerateSource { first_index: self.first_index, source });
        self.first_index += len;
    }
}
