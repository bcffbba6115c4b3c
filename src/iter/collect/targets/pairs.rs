//! Two collections at once, from pairs or from `Either`s, in one pass over the source.

use either::Either;

use crate::iter::collect::chunk_list::ChunkList;
use crate::iter::collect::exact::unzip_exact;
use crate::iter::collect::vec::is_branchless;
use crate::iter::pipeline::{Block, OPEN_ENDED, Source, Stage, apply, yield_of};
use crate::iter::terminal::{
    Collector, CollectorConsumer, OpenPipeline, Terminal, buffer, push_block, run_pipeline,
};
use crate::iter::traits::extend::ParallelExtend;
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::pool;

/// Most collections are built sequentially, so the two are built in parallel with each other. With
/// fewer items on a side, the `join` costs more than it can save.
const MIN_JOIN_LEN: usize = 256;

/// An item that goes to one of two collections, or to both.
trait TwoSided: Send {
    type Left: Send;
    type Right: Send;

    fn into_sides(self) -> (Option<Self::Left>, Option<Self::Right>);
}

impl<L: Send, R: Send> TwoSided for (L, R) {
    type Left = L;
    type Right = R;

    #[inline(always)]
    fn into_sides(self) -> (Option<L>, Option<R>) {
        (Some(self.0), Some(self.1))
    }
}

impl<L: Send, R: Send> TwoSided for Either<L, R> {
    type Left = L;
    type Right = R;

    #[inline(always)]
    fn into_sides(self) -> (Option<L>, Option<R>) {
        match self {
            Self::Left(left) => (Some(left), None),
            Self::Right(right) => (None, Some(right)),
        }
    }
}

/// Collects each side into a vector.
struct Unzip;

impl<L: Send, R: Send> Terminal<(L, R)> for Unzip {
    type Output = (Vec<L>, Vec<R>);

    fn run<S: Source, G: Stage<S::Item, Out = (L, R)>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Self::Output {
        if const { yield_of::<S, G>().is_one() } && pipeline.source.len() != OPEN_ENDED {
            return unzip_exact(pipeline);
        }
        unzip_chunked(pipeline)
    }
}

impl<L: Send, R: Send> Terminal<Either<L, R>> for Unzip {
    type Output = (Vec<L>, Vec<R>);

    fn run<S: Source, G: Stage<S::Item, Out = Either<L, R>>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Self::Output {
        unzip_chunked(pipeline)
    }
}

fn unzip_chunked<S: Source, G: Stage<S::Item, Out = T>, T: TwoSided>(
    pipeline: OpenPipeline<'_, S, G>,
) -> (Vec<T::Left>, Vec<T::Right>) {
    let (left, right) = pipeline.drive(&CollectorConsumer::new(&PairCollector));
    (left.into_vec(), right.into_vec())
}

struct PairCollector;

impl<T: TwoSided> Collector<T> for PairCollector {
    type Acc = (ChunkList<T::Left>, ChunkList<T::Right>);

    #[inline(always)]
    fn push(&self, sides: &mut Self::Acc, item: T) {
        let (left, right) = item.into_sides();
        if let Some(left) = left {
            sides.0.push(left);
        }
        if let Some(right) = right {
            sides.1.push(right);
        }
    }

    fn append(&self, sides: &mut Self::Acc, later: Self::Acc) {
        sides.0.append(later.0);
        sides.1.append(later.1);
    }

    fn consume_block<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        sides: &mut Self::Acc,
        block: Block<'_, S, G>,
    ) {
        if const { !is_branchless::<S, G>() } {
            return push_block(self, sides, block);
        }
        block.for_each_part(
            sides,
            |(left, right)| left.reserve_batch().min(right.reserve_batch()),
            |(left, right), Block { source, stage, state, .. }, len| {
                buffer::append_output_pairs(
                    (left.reserve(len), right.reserve(len)),
                    source,
                    stage,
                    #[inline(always)]
                    move |stage, item| match apply(stage, state, item) {
                        Some(item) => item.into_sides(),
                        None => (None, None),
                    },
                );
                true
            },
        );
    }
}

fn build_both<L: Send, R: Send, A: Send, B: Send>(
    (left, right): (Vec<L>, Vec<R>),
    build_left: impl FnOnce(Vec<L>) -> A + Send,
    build_right: impl FnOnce(Vec<R>) -> B + Send,
) -> (A, B) {
    if left.len().min(right.len()) < MIN_JOIN_LEN {
        return (build_left(left), build_right(right));
    }
    pool::join(|| build_left(left), || build_right(right))
}

macro_rules! pair_targets {
    ($($item:ty),*) => {$(
        impl<L: Send, R: Send, A, B> FromParallelIterator<$item> for (A, B)
        where
            A: Send + FromParallelIterator<L>,
            B: Send + FromParallelIterator<R>,
        {
            fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                let sides = run_pipeline(par_iter.into_par_iter().into_pipeline(), Unzip);
                build_both(sides, A::from_par_iter, B::from_par_iter)
            }
        }

        impl<L: Send, R: Send, A, B> ParallelExtend<$item> for (A, B)
        where
            A: Send + ParallelExtend<L>,
            B: Send + ParallelExtend<R>,
        {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                let sides = run_pipeline(par_iter.into_par_iter().into_pipeline(), Unzip);
                let (a, b) = self;
                build_both(sides, |left| a.par_extend(left), |right| b.par_extend(right));
            }
        }
    )*};
}

pair_targets!((L, R), Either<L, R>);

impl<L: ParallelExtend<T>, R: ParallelExtend<T>, T: Send> ParallelExtend<T> for Either<L, R> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        either::for_both!(self, side => side.par_extend(par_iter));
    }
}
