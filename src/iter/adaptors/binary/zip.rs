//! `zip` and `zip_eq`.

use crate::iter::pipeline::{
    OPEN_ENDED, Options, Pipeline, Sink, Source, Stage, Yield, get_output,
    inherit_input_properties, split_exactly,
};
use crate::iter::plumbing::macros::{indexed_methods, newtype_iterator, positional_methods};
use crate::iter::plumbing::native::{BinaryOp, visit_pair};
use crate::iter::plumbing::origin::Origin;
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// The iterator of [`zip`](IndexedParallelIterator::zip).
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Zip<A, B>(A, B);

impl<A, B> Zip<A, B> {
    pub(crate) fn new(a: A, b: B) -> Self {
        Self(a, b)
    }
}

newtype_iterator! {
    /// The iterator of [`zip_eq`](IndexedParallelIterator::zip_eq).
    pub struct ZipEq[A, B](Zip<A, B>) -> (A::Item, B::Item): indexed
    where [A: IndexedParallelIterator, B: IndexedParallelIterator];
}

impl<A: IndexedParallelIterator, B: IndexedParallelIterator> ZipEq<A, B> {
    #[track_caller]
    pub(crate) fn new(a: A, b: B) -> Self {
        let a_len = a.len();
        let b_len = b.len();
        assert!(
            a_len == b_len,
            "iterators must have the same length, but have {a_len} and {b_len}"
        );
        Self(Zip(a, b))
    }
}

impl<A: Pipeline, B: Pipeline> Pipeline for Zip<A, B> {
    type Item = (A::Item, B::Item);
    type Source<'a>
        = ZipSource<A::Source<'a>, B::Source<'a>>
    where
        Self: 'a;
    type Stage<'a>
        = ZipSource<A::Stage<'a>, B::Stage<'a>>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        let (a, a_stage) = self.0.open(options);
        let (b, b_stage) = self.1.open(options);
        let sources = match a.len().min(b.len()) {
            OPEN_ENDED => ZipSource(a, b),
            len => ZipSource(a, b).split_at(len).0,
        };
        (sources, ZipSource(a_stage, b_stage))
    }
}

impl<A: IndexedParallelIterator, B: IndexedParallelIterator> ParallelIterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    positional_methods! {
        origin: A::origin().and(B::origin()),
        native_pipeline: |iter| Zip(iter.0.into_pipeline(), iter.1.into_pipeline()),
    }
}

impl<A: IndexedParallelIterator, B: IndexedParallelIterator> IndexedParallelIterator for Zip<A, B> {
    indexed_methods!(|iter| iter.0.indexed_len().min(iter.1.indexed_len()), |iter, visitor| {
        visit_pair::<ZipOp, _, _, _>(iter.0, iter.1, visitor)
    });
}

struct ZipOp;

impl<X: Send, Y: Send> BinaryOp<X, Y> for ZipOp {
    type Out = (X, Y);

    #[inline(always)]
    fn combine<A: Pipeline<Item = X>, B: Pipeline<Item = Y>>(
        first: A,
        second: B,
    ) -> impl Pipeline<Item = (X, Y)> {
        Zip(first, second)
    }
}

/// Two sources that advance together, or their two stages.
#[derive(Debug)]
pub struct ZipSource<A, B>(pub(crate) A, pub(crate) B);

impl<A: Source, B: Source> Source for ZipSource<A, B> {
    type Item = (A::Item, B::Item);

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len().min(self.1.len())
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (a, a_rest) = split_exactly(self.0, index);
        let (b, b_rest) = split_exactly(self.1, index);
        (Self(a, b), Self(a_rest, b_rest))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.0.into_items().zip(self.1.into_items())
    }
}

impl<X, Y, A: Stage<X>, B: Stage<Y>> Stage<(X, Y)> for ZipSource<A, B> {
    type Out = (A::Out, B::Out);
    type State = (A::State, B::State);
    inherit_input_properties!(A, B);
    const YIELD: Yield = Yield::One;
    const IS_MAP: bool = true;

    #[inline(always)]
    fn map_item(&self, (a, b): &mut Self::State, (x, y): (X, Y)) -> Self::Out {
        (get_output(&self.0, a, x), get_output(&self.1, b, y))
    }

    #[inline(always)]
    fn process_item<K: Sink<Self::Out>>(
        &self,
        state: &mut Self::State,
        item: (X, Y),
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push(acc, self.map_item(state, item))
    }
}
