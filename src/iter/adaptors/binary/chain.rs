//! `chain`.

use std::marker::PhantomData;

use either::Either::{self, Left, Right};

use crate::iter::adaptors::any_while::Latch;
use crate::iter::pipeline::{
    Mapped, OPEN_ENDED, Options, Pipeline, ReadAhead, SegmentVisitor, Sink, Source, Stage, Yield,
    inherit_input_properties, yield_of,
};
use crate::iter::plumbing::macros::{indexed_methods, iterator_methods};
use crate::iter::plumbing::native::{BinaryOp, drive_chain, to_opt_len, visit_pair};
use crate::iter::plumbing::origin::Origin;
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// The iterator of [`chain`](ParallelIterator::chain).
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Chain<A, B> {
    a: A,
    b: B,
    /// Set by the stage, to tell the source that the rest of `a` is not needed.
    a_is_closed: Latch,
}

impl<A, B> Chain<A, B> {
    pub(crate) fn new(a: A, b: B) -> Self {
        Self { a, b, a_is_closed: Latch::default() }
    }
}

impl<A: Pipeline, B: Pipeline<Item = A::Item>> Pipeline for Chain<A, B> {
    type Item = A::Item;
    type Source<'a>
        = ChainSource<'a, A::Source<'a>, A::Stage<'a>, B::Source<'a>>
    where
        Self: 'a;
    type Stage<'a>
        = ChainStage<'a, A::Stage<'a>, B::Stage<'a>>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        let (a, a_stage) = self.a.open(options);
        let (b, b_stage) = self.b.open(options);
        let a_is_closed = &self.a_is_closed;
        let a = keep_non_empty(a);
        let b = keep_non_empty(b);
        let stage = ChainStage { a: a_stage, b: b_stage, a_is_closed: Some(a_is_closed) };
        (ChainSource { a, b, a_is_closed, a_stage: PhantomData }, stage)
    }
}

impl<A: ParallelIterator, B: ParallelIterator<Item = A::Item>> ParallelIterator for Chain<A, B> {
    type Item = A::Item;

    iterator_methods! {
        origin: A::origin().and(B::origin()),
        into_pipeline: |chain| Chain::new(chain.a.into_pipeline(), chain.b.into_pipeline()),
        drive_unindexed: |chain, consumer| Self::origin().choose(
            (chain, consumer),
            |(chain, consumer)| consumer.consume_pipeline(chain.into_pipeline()),
            |(chain, consumer)| drive_chain(chain.a, chain.b, consumer),
        ),
        opt_len: |chain| to_opt_len(chain.a.opt_len()?.saturating_add(chain.b.opt_len()?)),
    }
}

impl<A, B> IndexedParallelIterator for Chain<A, B>
where
    A: IndexedParallelIterator,
    B: IndexedParallelIterator<Item = A::Item>,
{
    indexed_methods!(
        |iter| iter.a.indexed_len().saturating_add(iter.b.indexed_len()),
        |iter, visitor| visit_pair::<ChainOp, _, _, _>(iter.a, iter.b, visitor)
    );
}

struct ChainOp;

impl<T: Send> BinaryOp<T, T> for ChainOp {
    type Out = T;

    #[inline(always)]
    fn combine<A: Pipeline<Item = T>, B: Pipeline<Item = T>>(
        first: A,
        second: B,
    ) -> impl Pipeline<Item = T> {
        Chain::new(first, second)
    }
}

/// One source after another. It is open-ended while the sum of their lengths overflows `usize`.
pub struct ChainSource<'a, A, G, B> {
    a: Option<A>,
    b: Option<B>,
    a_is_closed: &'a Latch,
    a_stage: PhantomData<fn(G)>,
}

#[inline(always)]
fn get_len(source: &Option<impl Source>) -> usize {
    source.as_ref().map_or(0, Source::len)
}

#[inline(always)]
fn keep_non_empty<S: Source>(source: S) -> Option<S> {
    (source.len() > 0).then_some(source)
}

impl<A: Source, G: Stage<A::Item>, B> ChainSource<'_, A, G, B> {
    /// Only a stage with `Yield::Many` can close.
    #[inline(always)]
    fn drop_a_if_closed(&mut self) {
        if const { G::YIELD.is_many() } && self.a_is_closed.is_set() {
            self.a = None;
        }
    }
}

impl<A: Source, G: Stage<A::Item>, B: Source> Source for ChainSource<'_, A, G, B> {
    type Item = Either<A::Item, B::Item>;
    const YIELD: Yield =
        if G::YIELD.is_many() { yield_of::<A, G>() } else { A::YIELD.then(B::YIELD) };
    const IS_STREAM: bool = A::IS_STREAM || B::IS_STREAM;
    /// Segments cannot skip `a` after its stage has closed.
    const HAS_SEGMENTS: bool = !G::YIELD.is_many();

    #[inline(always)]
    fn len(&self) -> usize {
        get_len(&self.a).saturating_add(get_len(&self.b))
    }

    #[inline(always)]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        if get_len(&self.a) == OPEN_ENDED {
            self.drop_a_if_closed();
        }
        let a_len = get_len(&self.a);
        let b_len = get_len(&self.b);
        let part = |a, b| Self { a, b, a_is_closed: self.a_is_closed, a_stage: PhantomData };
        match (self.a, self.b) {
            (Some(a), b) if index < a_len => {
                let (front, back) = a.split_at(index);
                (part(Some(front), None), part(keep_non_empty(back), b))
            }
            // The last items of `a` must not wait for a stream.
            (a @ Some(_), b) if B::IS_STREAM && b_len == OPEN_ENDED => {
                (part(a, None), part(None, b))
            }
            (a, Some(b)) if index > a_len => {
                let (front, back) = b.split_at((index - a_len).min(b_len));
                (part(a, Some(front)), part(None, keep_non_empty(back)))
            }
            (a, b) => (part(a, None), part(None, b)),
        }
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        match (&mut self.a, &mut self.b) {
            (Some(a), _) => a.start_read_ahead(max_len),
            (None, b) => b.as_mut()?.start_read_ahead(max_len),
        }
    }

    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        let b_len = get_len(&self.b);
        let part = |a, b| Self { a, b, a_is_closed: self.a_is_closed, a_stage: PhantomData };
        match (self.a, self.b) {
            (a, Some(b)) if count < b_len => {
                let (front, back) = b.split_back(count);
                (part(a, Some(front)), part(None, Some(back)))
            }
            (Some(a), b) if count > b_len => {
                let (front, back) = a.split_back(count - b_len);
                (part(keep_non_empty(front), None), part(Some(back), b))
            }
            (a, b) => (part(a, None), part(None, b)),
        }
    }

    #[inline(always)]
    fn into_items(mut self) -> impl Iterator<Item = Self::Item> {
        self.drop_a_if_closed();
        let a = self.a.map(A::into_items);
        let b = self.b.map(B::into_items);
        // The stage of `a` may also close during this block, which can be arbitrarily long.
        let a_is_closed = self.a_is_closed;
        let a = a.into_iter().flatten().take_while(
            #[inline(always)]
            move |_| !(const { G::YIELD.is_many() } && a_is_closed.is_set()),
        );
        a.map(Left).chain(b.into_iter().flatten().map(Right))
    }

    fn split_open_ended(self, consumed_len: usize) -> (Self, Option<Self>) {
        let part = |a, b| Self { a, b, a_is_closed: self.a_is_closed, a_stage: PhantomData };
        match (self.a, self.b) {
            (Some(a), None) => {
                let (front, back) = a.split_open_ended(consumed_len);
                (part(Some(front), None), back.map(|back| part(Some(back), None)))
            }
            (None, Some(b)) => {
                let (front, back) = b.split_open_ended(consumed_len);
                (part(None, Some(front)), back.map(|back| part(None, Some(back))))
            }
            (a, b) => (part(a, None), Some(part(None, b))),
        }
    }

    #[inline]
    fn first_segment_len(&self) -> usize {
        match (&self.a, &self.b) {
            (Some(a), _) if a.len() > 0 => a.first_segment_len(),
            (_, b) => b.as_ref().map_or(0, B::first_segment_len),
        }
    }

    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<Self::Item>) {
        if const { !Self::HAS_SEGMENTS } {
            return visitor.take(self);
        }
        if let Some(a) = self.a {
            a.visit_segments(&mut Mapped { inner: &mut *visitor, wrap: Left });
        }
        if let Some(b) = self.b {
            b.visit_segments(&mut Mapped { inner: visitor, wrap: Right });
        }
    }
}

/// Two stages, each for the items of its own source.
pub struct ChainStage<'a, A, B> {
    a: A,
    b: B,
    a_is_closed: Option<&'a Latch>,
}

impl<A, B> ChainStage<'_, A, B> {
    #[inline]
    pub(crate) fn new(a: A, b: B) -> Self {
        Self { a, b, a_is_closed: None }
    }
}

impl<X, Y, A: Stage<X>, B: Stage<Y, Out = A::Out>> Stage<Either<X, Y>> for ChainStage<'_, A, B> {
    type Out = A::Out;
    type State = (A::State, B::State);
    inherit_input_properties!(A, B);
    const YIELD: Yield = A::YIELD.then(B::YIELD);
    const IS_MAP: bool = A::IS_MAP && B::IS_MAP;

    #[inline(always)]
    fn map_item(&self, (a, b): &mut Self::State, item: Either<X, Y>) -> A::Out {
        match item {
            Left(item) => self.a.map_item(a, item),
            Right(item) => self.b.map_item(b, item),
        }
    }

    #[inline(always)]
    fn process_item<K: Sink<A::Out>>(
        &self,
        (a, b): &mut Self::State,
        item: Either<X, Y>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        match item {
            Left(_) if self.a.is_closed() => {
                if let Some(a_is_closed) = self.a_is_closed {
                    a_is_closed.set();
                }
                acc
            }
            Left(item) => self.a.process_item(a, item, acc, sink),
            Right(_) if self.b.is_closed() => acc,
            Right(item) => {
                // Outputs that are pending in `a`, such as a `fold` accumulator, precede those of
                // `b`.
                let acc = self.a.flush(a, acc, sink);
                self.b.process_item(b, item, acc, sink)
            }
        }
    }

    #[inline(always)]
    fn flush<K: Sink<A::Out>>(
        &self,
        (a, b): &mut Self::State,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let acc = self.a.flush(a, acc, sink);
        self.b.flush(b, acc, sink)
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        self.a.is_closed() && self.b.is_closed()
    }
}
