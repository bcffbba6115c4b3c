//! `interleave` and `interleave_shortest`.

use either::Either::{self, Left, Right};

use super::chain::ChainStage;
use crate::iter::adaptors::prefix::Take;
use crate::iter::pipeline::{Options, Pipeline, Source, inlined, split_exactly};
use crate::iter::plumbing::macros::{indexed_methods, newtype_iterator, positional_methods};
use crate::iter::plumbing::native::{BinaryOp, visit_pair};
use crate::iter::plumbing::origin::Origin;
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// The iterator of [`interleave`](IndexedParallelIterator::interleave).
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Interleave<I, J>(I, J);

newtype_iterator! {
    /// The iterator of [`interleave_shortest`](IndexedParallelIterator::interleave_shortest).
    pub struct InterleaveShortest[I, J](Interleave<Take<I>, Take<J>>) -> I::Item: indexed
    where [I: IndexedParallelIterator];
}

impl<I: IndexedParallelIterator, J: IndexedParallelIterator> Interleave<I, J> {
    pub(crate) fn new(first: I, second: J) -> Self {
        Self(first, second)
    }
}

impl<I: IndexedParallelIterator, J: IndexedParallelIterator> InterleaveShortest<I, J> {
    pub(crate) fn new(first: I, second: J) -> Self {
        let first_len = first.indexed_len();
        let second_len = second.indexed_len();
        Self(Interleave(first.take(second_len.saturating_add(1)), second.take(first_len)))
    }
}

impl<I: Pipeline, J: Pipeline<Item = I::Item>> Pipeline for Interleave<I, J> {
    type Item = I::Item;
    type Source<'a>
        = InterleaveSource<I::Source<'a>, J::Source<'a>, false>
    where
        Self: 'a;
    type Stage<'a>
        = ChainStage<'a, I::Stage<'a>, J::Stage<'a>>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        let (a, a_stage) = self.0.open(options);
        let (b, b_stage) = self.1.open(options);
        (InterleaveSource::new(a, b, false), ChainStage::new(a_stage, b_stage))
    }
}

impl<I, J> ParallelIterator for Interleave<I, J>
where
    I: IndexedParallelIterator,
    J: IndexedParallelIterator<Item = I::Item>,
{
    type Item = I::Item;

    positional_methods! {
        origin: I::origin().and(J::origin()),
        native_pipeline: |iter| Interleave(iter.0.into_pipeline(), iter.1.into_pipeline()),
    }
}

impl<I, J> IndexedParallelIterator for Interleave<I, J>
where
    I: IndexedParallelIterator,
    J: IndexedParallelIterator<Item = I::Item>,
{
    indexed_methods!(
        |iter| iter.0.indexed_len().saturating_add(iter.1.indexed_len()),
        |iter, visitor| visit_pair::<InterleaveOp, _, _, _>(iter.0, iter.1, visitor)
    );
}

struct InterleaveOp;

impl<T: Send> BinaryOp<T, T> for InterleaveOp {
    type Out = T;

    #[inline(always)]
    fn combine<A: Pipeline<Item = T>, B: Pipeline<Item = T>>(
        first: A,
        second: B,
    ) -> impl Pipeline<Item = T> {
        Interleave(first, second)
    }
}

/// The items of two sources alternately, and then the rest of the longer one. With `IS_STRICT` there
/// must be no such rest, and a loop over the items can be vectorised.
pub struct InterleaveSource<A, B, const IS_STRICT: bool> {
    a: A,
    b: B,
    is_b_next: bool,
}

impl<A, B, const IS_STRICT: bool> InterleaveSource<A, B, IS_STRICT> {
    #[inline(always)]
    pub(crate) fn new(a: A, b: B, is_b_next: bool) -> Self {
        Self { a, b, is_b_next }
    }
}

impl<A: Source, B: Source, const IS_STRICT: bool> Source for InterleaveSource<A, B, IS_STRICT> {
    type Item = Either<A::Item, B::Item>;
    const ALTERNATES: bool = true;

    #[inline(always)]
    fn len(&self) -> usize {
        self.a.len().saturating_add(self.b.len())
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let Self { a, b, is_b_next } = self;
        let a_share = if is_b_next { index / 2 } else { index.div_ceil(2) };
        let a_index = a_share.max(index.saturating_sub(b.len())).min(a.len());
        let (a, a_rest) = split_exactly(a, a_index);
        let (b, b_rest) = split_exactly(b, index - a_index);
        (Self::new(a, b, is_b_next), Self::new(a_rest, b_rest, is_b_next != (index % 2 == 1)))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        let mut is_b_next = self.is_b_next;
        let mut a = self.a.into_items().fuse();
        let mut b = self.b.into_items().fuse();
        inlined::from_fn(
            #[inline(always)]
            move || {
                is_b_next = !is_b_next;
                let item = if is_b_next { a.next().map(Left) } else { b.next().map(Right) };
                if IS_STRICT || item.is_some() {
                    return item;
                }
                if is_b_next { b.next().map(Right) } else { a.next().map(Left) }
            },
        )
    }
}
