//! The prefix adaptors that need only the number of earlier items.
//!
//! If each position of the base has exactly one item, that number is the position, and the adaptor
//! wraps the source. Otherwise it runs as any other [`PrefixOp`]. The types decide which.

use std::marker::PhantomData;
use std::ops::Range;

use either::Either::{self, Left, Right};

use super::operator::{PrefixOp, PrefixStage};
use crate::iter::pipeline::{
    Mapped, Operator, Options, Pipeline, ReadAhead, SegmentVisitor, Sink, Source, Stage, Yield,
    inherit_input_properties, inlined, yield_of,
};
use crate::iter::sources::OptionSource;

/// A [`PrefixOp`] that has a direct form for a pipeline with one item at each position.
pub trait PositionalOp<T>: PrefixOp<T> {
    type Source<S: Source>: Source;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send>: Stage<<Self::Source<S> as Source>::Item, Out = Self::Out>
        + Send
    where
        Self: 'a;

    /// Whether the direct form works without knowing if another item follows.
    const SUPPORTS_STREAMS: bool = true;

    /// See [`Operator::output_len`].
    fn output_len(&self, input_len: usize) -> usize;

    /// Opens `base`, with [`Pipeline::open_range`] if only some of its outputs are used.
    #[inline]
    fn open_base<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        base.open(options)
    }

    /// Opens `base`, given that only the outputs of this operator in `needed` are used.
    #[inline]
    fn open_base_range<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        _needed: Range<usize>,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        self.open_base(base, options)
    }

    /// The direct form.
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        options: &Options,
    ) -> (Self::Source<S>, Self::Stage<'_, S, G>);
}

/// The operator for a [`PositionalOp`].
#[derive(Clone)]
pub struct Positional<O>(pub(super) O);

const fn is_direct<S: Source, G: Stage<S::Item>, O: PositionalOp<G::Out>>() -> bool {
    yield_of::<S, G>().is_one() && (O::SUPPORTS_STREAMS || !S::IS_STREAM)
}

impl<O> Positional<O> {
    /// Applies the operator to an opened pipeline.
    #[inline]
    fn wrap<S: Source, G: Stage<S::Item> + Send>(
        &self,
        source: S,
        stage: G,
        options: &Options,
    ) -> (PositionalSource<S, G, O>, PositionalStage<'_, S, G, O>)
    where
        O: PositionalOp<G::Out>,
    {
        if const { is_direct::<S, G, O>() } {
            let (source, stage) = self.0.apply(source, stage, options);
            return (PositionalSource::Direct(source), PositionalStage::Direct(stage));
        }
        let source = PositionalSource::Whole(OptionSource(Some(source)), PhantomData);
        (source, PositionalStage::Whole(PrefixStage::new(stage, &self.0, options)))
    }
}

impl<T: Send, O: PositionalOp<T>> Operator<T> for Positional<O> {
    type Out = O::Out;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = PositionalSource<P::Source<'a>, P::Stage<'a>, O>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = PositionalStage<'a, P::Source<'a>, P::Stage<'a>, O>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = self.0.open_base(base, options);
        self.wrap(source, stage, options)
    }

    #[inline]
    fn open_range<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = self.0.open_base_range(base, needed, options);
        self.wrap(source, stage, options)
    }

    #[inline]
    fn output_len(&self, input_len: usize) -> usize {
        self.0.output_len(input_len)
    }
}

/// [`is_direct`] determines the variant, here and in [`PositionalStage`]. Repeating it in the guard
/// of each `match` arm keeps the other variant's code out of the user's build.
pub enum PositionalSource<S: Source, G: Stage<S::Item>, O: PositionalOp<G::Out>> {
    Direct(O::Source<S>),
    Whole(OptionSource<S>, PhantomData<fn(G)>),
}

/// Forwards a method that splits to the source in either variant.
macro_rules! forward_split {
    ($($split:ident)*) => {$(
        #[inline(always)]
        fn $split(self, count: usize) -> (Self, Self) {
            match self {
                Self::Direct(source) if const { is_direct::<S, G, O>() } => {
                    let (front, back) = source.$split(count);
                    (Self::Direct(front), Self::Direct(back))
                }
                Self::Whole(whole, stage) if const { !is_direct::<S, G, O>() } => {
                    let (front, back) = whole.$split(count);
                    (Self::Whole(front, stage), Self::Whole(back, stage))
                }
                _ => unreachable!(),
            }
        }
    )*};
}

impl<S: Source, G: Stage<S::Item>, O: PositionalOp<G::Out>> Source for PositionalSource<S, G, O> {
    type Item = Either<<O::Source<S> as Source>::Item, S>;
    const IS_STREAM: bool = S::IS_STREAM && is_direct::<S, G, O>();
    const ALTERNATES: bool = <O::Source<S>>::ALTERNATES && is_direct::<S, G, O>();
    const HAS_SEGMENTS: bool = <O::Source<S>>::HAS_SEGMENTS && is_direct::<S, G, O>();

    #[inline(always)]
    fn len(&self) -> usize {
        match self {
            Self::Direct(source) if const { is_direct::<S, G, O>() } => source.len(),
            Self::Whole(whole, _) if const { !is_direct::<S, G, O>() } => whole.len(),
            _ => unreachable!(),
        }
    }

    forward_split!(split_at split_back);

    fn split_open_ended(self, consumed_len: usize) -> (Self, Option<Self>) {
        match self {
            Self::Direct(source) if const { is_direct::<S, G, O>() } => {
                let (front, back) = source.split_open_ended(consumed_len);
                (Self::Direct(front), back.map(Self::Direct))
            }
            whole => (whole, None),
        }
    }

    #[inline]
    fn first_segment_len(&self) -> usize {
        match self {
            Self::Direct(source) if const { Self::HAS_SEGMENTS } => source.first_segment_len(),
            _ => self.len(),
        }
    }

    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<Self::Item>) {
        match self {
            Self::Direct(source) if const { Self::HAS_SEGMENTS } => {
                source.visit_segments(&mut Mapped { inner: visitor, wrap: Left });
            }
            whole if const { !Self::HAS_SEGMENTS } => visitor.take(whole),
            _ => unreachable!(),
        }
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        let (mut items, mut whole) = match self {
            Self::Direct(source) if const { is_direct::<S, G, O>() } => {
                (Some(source.into_items()), None)
            }
            Self::Whole(whole, _) if const { !is_direct::<S, G, O>() } => {
                (None, Some(whole.into_items()))
            }
            _ => unreachable!(),
        };
        inlined::from_fn(
            #[inline(always)]
            move || {
                if const { is_direct::<S, G, O>() } {
                    if let Some(items) = &mut items
                        && let Some(item) = items.next()
                    {
                        return Some(Left(item));
                    }
                    return None;
                }
                whole.as_mut()?.next().map(Right)
            },
        )
    }

    #[inline(always)]
    fn into_reversed_items(self) -> impl Iterator<Item = Self::Item> {
        match self {
            Self::Direct(source) => source.into_reversed_items().map(Left),
            Self::Whole(..) => unreachable!("only an indexed source is reversed"),
        }
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        match self {
            Self::Direct(source) if const { Self::IS_STREAM } => source.start_read_ahead(max_len),
            _ => None,
        }
    }
}

pub enum PositionalStage<'a, S: Source, G: Stage<S::Item> + Send, O: PositionalOp<G::Out>> {
    Direct(O::Stage<'a, S, G>),
    Whole(PrefixStage<'a, G, O>),
}

impl<'a, In, S, G, O> Stage<Either<In, S>> for PositionalStage<'a, S, G, O>
where
    S: Source,
    G: Stage<S::Item> + Send,
    O: PositionalOp<G::Out, Source<S>: Source<Item = In>>,
{
    type Out = O::Out;
    type State = <O::Stage<'a, S, G> as Stage<In>>::State;
    inherit_input_properties!(G);
    const YIELD: Yield = if is_direct::<S, G, O>() { Yield::One } else { Yield::Many };
    const IS_MAP: bool = is_direct::<S, G, O>() && <O::Stage<'a, S, G> as Stage<In>>::IS_MAP;

    #[inline(always)]
    fn map_item(&self, state: &mut Self::State, item: Either<In, S>) -> O::Out {
        let Self::Direct(stage) = self else { unreachable!() };
        let Left(item) = item else { unreachable!() };
        stage.map_item(state, item)
    }

    #[inline(always)]
    fn process_item<K: Sink<O::Out>>(
        &self,
        state: &mut Self::State,
        item: Either<In, S>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        match (self, item) {
            (Self::Direct(stage), Left(item)) if const { is_direct::<S, G, O>() } => {
                stage.process_item(state, item, acc, sink)
            }
            (Self::Whole(stage), Right(source)) if const { !is_direct::<S, G, O>() } => {
                stage.process_item(&mut (), source, acc, sink)
            }
            _ => unreachable!(),
        }
    }
}
