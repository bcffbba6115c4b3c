//! The protocol methods of this crate's own iterators, written once for all of them.

use std::marker::PhantomData;
use std::ops::Range;

use super::hints::{DriveHints, LeafOrder};
use super::origin::Origin;
use super::protocol::{Consumer, Reducer, UnindexedConsumer, split_unindexed};
use super::visit::{DriveConsumer, DriveUnindexedConsumer, PipelineVisitor};
use crate::iter::pipeline::{
    Applied, OPEN_ENDED, Operator, Pipeline, Source, Stage, StageOp, yield_of,
};
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// Passes the items of `par_iter` to `consumer`, through its
/// [`with_producer`](IndexedParallelIterator::with_producer). It is the usual body of an indexed
/// iterator's `drive` and `drive_unindexed`.
#[inline]
pub fn bridge<I, C>(par_iter: I, consumer: C) -> C::Result
where
    I: IndexedParallelIterator,
    C: Consumer<I::Item>,
{
    par_iter.visit_pipeline(DriveConsumer(consumer))
}

/// An operator whose output for an item depends only on the item and its index.
pub trait IndexOp<T>: Operator<T> + Clone + Sync {
    /// The indices of the items that have an output.
    fn index_range(&self) -> Range<usize>;

    fn make_output(index: usize, item: T) -> Self::Out;
}

/// How an adaptor drives a foreign base. `import` implements it for every iterator.
pub(super) trait ForeignBase: ParallelIterator {
    fn drive_through_stage<G, C>(self, stage: &G, consumer: C) -> C::Result
    where
        G: Stage<Self::Item>,
        C: UnindexedConsumer<G::Out>;

    fn drive_through_index_op<O, C>(self, operator: &O, consumer: C) -> C::Result
    where
        O: IndexOp<Self::Item>,
        C: UnindexedConsumer<O::Out>;
}

/// Whether the index of each item is its position, and is known before the item is produced. Such
/// a pipeline splits a consumer only by index.
pub(super) const fn is_indexed<P: Pipeline>() -> bool {
    yield_of::<P::Source<'_>, P::Stage<'_>>().is_one() && !<P::Source<'_> as Source>::IS_STREAM
}

/// [`is_indexed`] for the result of `into_pipeline`, whose type has no name.
pub(crate) fn has_indexed_pipeline<I, P: Pipeline>(_into_pipeline: fn(I) -> P) -> bool {
    is_indexed::<P>()
}

/// `len` as the result of `opt_len`.
#[inline]
pub(crate) fn to_opt_len(len: usize) -> Option<usize> {
    (len != OPEN_ENDED).then_some(len)
}

/// The `opt_len` of `base` followed by `operator`.
#[inline]
pub(crate) fn output_opt_len<I: ParallelIterator>(
    base: &I,
    operator: &impl Operator<I::Item>,
) -> Option<usize> {
    to_opt_len(operator.output_len(base.opt_len()?))
}

/// [`output_opt_len`] for [`drive_operator`], which does not pass on a foreign base's splits by index.
#[inline]
pub(crate) fn native_opt_len<I: ParallelIterator>(
    base: &I,
    operator: &impl Operator<I::Item>,
) -> Option<usize> {
    output_opt_len(base, operator).filter(|_| I::origin().is_native())
}

/// [`output_opt_len`] for [`drive_positional`], which needs no `opt_len` of `base`.
#[inline]
pub(crate) fn positional_opt_len<I: IndexedParallelIterator>(
    base: &I,
    operator: &impl Operator<I::Item>,
) -> Option<usize> {
    to_opt_len(operator.output_len(base.indexed_len()))
}

/// Passes the items of `base` through `operator` to `consumer`.
#[inline]
pub(crate) fn drive_operator<I, O, C>(base: I, operator: O, consumer: C) -> C::Result
where
    I: ParallelIterator,
    O: Operator<I::Item>,
    C: UnindexedConsumer<O::Out>,
{
    consumer.consume_pipeline(Applied { base: base.into_pipeline(), operator })
}

/// [`drive_operator`] for a stage, which lets a foreign `base` split `consumer` itself.
#[inline]
pub(crate) fn drive_stage<I, G, C>(base: I, operator: StageOp<G>, consumer: C) -> C::Result
where
    I: ParallelIterator,
    G: Stage<I::Item> + Send,
    C: UnindexedConsumer<G::Out>,
{
    I::origin().choose(
        (base, operator, consumer),
        |(base, operator, consumer)| drive_operator(base, operator, consumer),
        |(base, StageOp(stage), consumer)| base.drive_through_stage(&stage, consumer),
    )
}

/// [`drive_operator`] for `enumerate`, `take` and `skip`.
#[inline]
pub(crate) fn drive_index_op<I, O, C>(base: I, operator: O, consumer: C) -> C::Result
where
    I: ParallelIterator,
    O: IndexOp<I::Item>,
    C: UnindexedConsumer<O::Out>,
{
    I::origin().choose(
        (base, operator, consumer),
        |(base, operator, consumer)| drive_operator(base, operator, consumer),
        |(base, operator, consumer)| base.drive_through_index_op(&operator, consumer),
    )
}

/// [`drive_operator`] for an operator that needs the positions of `base`.
#[inline]
pub(crate) fn drive_positional<I, O, C>(base: I, operator: O, consumer: C) -> C::Result
where
    I: IndexedParallelIterator,
    O: Operator<I::Item>,
    C: UnindexedConsumer<O::Out>,
{
    visit_operator(base, operator, DriveUnindexedConsumer(consumer))
}

/// Passes the items of `first`, and then those of `second`, to `consumer`. It is for a chain with
/// a foreign side.
pub(crate) fn drive_chain<A, B, C>(first: A, second: B, consumer: C) -> C::Result
where
    A: ParallelIterator,
    B: ParallelIterator<Item = A::Item>,
    C: UnindexedConsumer<A::Item>,
{
    let hints = DriveHints::of(&consumer);
    let (left, right, reducer) = match first.opt_len() {
        Some(len) => consumer.split_at(len),
        None => split_unindexed(consumer, 0),
    };
    let drive_first = || first.drive_unindexed(left);
    let drive_second = || second.drive_unindexed(right);
    let (left, right) = if hints.order == LeafOrder::Any && hints.options.allows_whole_pool() {
        crate::join(drive_first, drive_second)
    } else {
        (drive_first(), drive_second())
    };
    reducer.reduce(left, right)
}

/// Passes the pipeline of `base`, followed by `operator`, to `visitor`.
#[inline]
pub(crate) fn visit_operator<I, O, V>(base: I, operator: O, visitor: V) -> V::Output
where
    I: IndexedParallelIterator,
    O: Operator<I::Item>,
    V: PipelineVisitor<O::Out>,
{
    struct Apply<O, V>(O, V);

    impl<T, O: Operator<T>, V: PipelineVisitor<O::Out>> PipelineVisitor<T> for Apply<O, V> {
        type Output = V::Output;

        #[inline]
        fn visit<P: Pipeline<Item = T>>(self, base: P) -> V::Output {
            self.1.visit(Applied { base, operator: self.0 })
        }
    }

    base.visit_pipeline(Apply(operator, visitor))
}

/// Makes one pipeline of two, whose items are of the types `X` and `Y`.
pub(crate) trait BinaryOp<X, Y> {
    type Out: Send;

    fn combine<A: Pipeline<Item = X>, B: Pipeline<Item = Y>>(
        first: A,
        second: B,
    ) -> impl Pipeline<Item = Self::Out>;
}

/// Passes the pipelines of `first` and `second`, combined by `O`, to `visitor`.
#[inline]
pub(crate) fn visit_pair<O, A, B, V>(first: A, second: B, visitor: V) -> V::Output
where
    O: BinaryOp<A::Item, B::Item>,
    A: IndexedParallelIterator,
    B: IndexedParallelIterator,
    V: PipelineVisitor<O::Out>,
{
    struct VisitFirst<O, B, V>(B, V, PhantomData<O>);
    struct VisitSecond<O, A, V>(A, V, PhantomData<O>);

    impl<X, O, B, V> PipelineVisitor<X> for VisitFirst<O, B, V>
    where
        O: BinaryOp<X, B::Item>,
        B: IndexedParallelIterator,
        V: PipelineVisitor<O::Out>,
    {
        type Output = V::Output;

        #[inline]
        fn visit<A: Pipeline<Item = X>>(self, first: A) -> V::Output {
            self.0.visit_pipeline(VisitSecond(first, self.1, self.2))
        }
    }

    impl<Y, O, A, V> PipelineVisitor<Y> for VisitSecond<O, A, V>
    where
        O: BinaryOp<A::Item, Y>,
        A: Pipeline,
        V: PipelineVisitor<O::Out>,
    {
        type Output = V::Output;

        #[inline]
        fn visit<B: Pipeline<Item = Y>>(self, second: B) -> V::Output {
            self.1.visit(O::combine(self.0, second))
        }
    }

    first.visit_pipeline(VisitFirst(second, visitor, PhantomData::<O>))
}
