//! One of two iterators, chosen at run time.

use ::either::{Either, Left, Right, for_both};

use crate::iter::pipeline::{
    Options, Pipeline, ReadAhead, Sink, Source, Stage, Yield, inherit_input_properties,
};
use crate::iter::plumbing::macros::{indexed_methods, iterator_methods};
use crate::iter::plumbing::native::has_indexed_pipeline;
use crate::iter::plumbing::origin::Origin;
use crate::iter::{IndexedParallelIterator, ParallelIterator};

impl<L: Pipeline, R: Pipeline<Item = L::Item>> Pipeline for Either<L, R> {
    type Item = L::Item;
    type Source<'a>
        = EitherSide<L::Source<'a>, R::Source<'a>>
    where
        Self: 'a;
    type Stage<'a>
        = EitherSide<L::Stage<'a>, R::Stage<'a>>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        EitherSide::unzip(match self {
            Left(left) => Left(left.open(options)),
            Right(right) => Right(right.open(options)),
        })
    }
}

impl<L: ParallelIterator, R: ParallelIterator<Item = L::Item>> ParallelIterator for Either<L, R> {
    type Item = L::Item;

    iterator_methods! {
        origin: L::origin().and(R::origin()),
        into_pipeline: |iter| iter.map_either(L::into_pipeline, R::into_pipeline),
        drive_unindexed: |iter, consumer| for_both!(iter, side => side.drive_unindexed(consumer)),
        opt_len: |iter| {
            // A native adaptor after this one drives the pipeline, whose type covers both sides.
            let is_split_by_index =
                !Self::origin().is_native() || has_indexed_pipeline(Self::into_pipeline);
            for_both!(iter, side => side.opt_len()).filter(|_| is_split_by_index)
        },
    }
}

impl<L, R> IndexedParallelIterator for Either<L, R>
where
    L: IndexedParallelIterator,
    R: IndexedParallelIterator<Item = L::Item>,
{
    indexed_methods!(
        |iter| for_both!(iter, side => side.indexed_len()),
        |iter, visitor| for_both!(iter, side => side.visit_pipeline(visitor))
    );
}

/// The source or the stage of whichever side is present.
#[derive(Debug)]
pub struct EitherSide<L, R>(Either<L, R>);

impl<L, R> EitherSide<L, R> {
    #[inline(always)]
    fn unzip<L2, R2>(pair: Either<(L, L2), (R, R2)>) -> (Self, EitherSide<L2, R2>) {
        match pair {
            Left((first, second)) => (Self(Left(first)), EitherSide(Left(second))),
            Right((first, second)) => (Self(Right(first)), EitherSide(Right(second))),
        }
    }
}

impl<L: Source, R: Source> Source for EitherSide<L, R> {
    type Item = Either<L::Item, R::Item>;
    const YIELD: Yield = L::YIELD.then(R::YIELD);
    const IS_STREAM: bool = L::IS_STREAM || R::IS_STREAM;

    #[inline(always)]
    fn len(&self) -> usize {
        for_both!(&self.0, side => side.len())
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        Self::unzip(self.0.map_either(|left| left.split_at(index), |right| right.split_at(index)))
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        for_both!(&mut self.0, side => side.start_read_ahead(max_len))
    }

    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        Self::unzip(
            self.0.map_either(|left| left.split_back(count), |right| right.split_back(count)),
        )
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.0.map_either(L::into_items, R::into_items).factor_into_iter()
    }
}

impl<X, Y, L: Stage<X>, R: Stage<Y, Out = L::Out>> Stage<Either<X, Y>> for EitherSide<L, R> {
    type Out = L::Out;
    type State = (L::State, R::State);
    inherit_input_properties!(L, R);
    const YIELD: Yield = L::YIELD.then(R::YIELD);

    #[inline(always)]
    fn process_item<K: Sink<L::Out>>(
        &self,
        state: &mut Self::State,
        item: Either<X, Y>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        match (&self.0, item) {
            (Left(stage), Left(item)) => stage.process_item(&mut state.0, item, acc, sink),
            (Right(stage), Right(item)) => stage.process_item(&mut state.1, item, acc, sink),
            _ => unreachable!("the source and the stage are of the same side"),
        }
    }

    #[inline(always)]
    fn flush<K: Sink<L::Out>>(&self, state: &mut Self::State, acc: K::Acc, sink: &mut K) -> K::Acc {
        match &self.0 {
            Left(stage) => stage.flush(&mut state.0, acc, sink),
            Right(stage) => stage.flush(&mut state.1, acc, sink),
        }
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        for_both!(&self.0, stage => stage.is_closed())
    }
}
