//! An unopened pipeline, and the operators that extend one.

use std::ops::Range;

use super::compose::Then;
use super::options::Options;
use super::source::Source;
use super::traits::Stage;

/// The form of a parallel iterator that terminals run, as returned by its `into_pipeline`.
pub trait Pipeline: Sized + Send {
    type Item: Send;
    type Source<'a>: Source
    where
        Self: 'a;
    type Stage<'a>: Stage<<Self::Source<'a> as Source>::Item, Out = Self::Item> + Send
    where
        Self: 'a;

    /// Separates the data from the code, and adds the pipeline's own settings to `options`. It is
    /// called at most once.
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>);

    /// Like [`open`](Self::open), for a caller that uses only the outputs at the indices in `needed`.
    /// The earlier outputs may then come in any order, and the later ones may be omitted, which lets
    /// `order_by` select instead of sort.
    #[inline]
    fn open_range(
        &mut self,
        _needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'_>, Self::Stage<'_>) {
        self.open(options)
    }

    /// This pipeline followed by `stage`.
    #[inline(always)]
    fn with_stage<G: Stage<Self::Item> + Send>(self, stage: G) -> Applied<Self, StageOp<G>> {
        Applied { base: self, operator: StageOp(stage) }
    }
}

/// The part of an adaptor that does not depend on its base: a transformation of any pipeline with
/// items of type `T`.
pub trait Operator<T>: Sized + Send {
    type Out: Send;
    type Source<'a, P: Pipeline<Item = T> + 'a>: Source
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>: Stage<<Self::Source<'a, P> as Source>::Item, Out = Self::Out>
        + Send
    where
        Self: 'a;

    /// [`Pipeline::open`] for `base` followed by this operator.
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>);

    /// [`Pipeline::open_range`] for `base` followed by this operator.
    #[inline]
    fn open_range<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        _needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        self.open(base, options)
    }

    /// The number of outputs for `input_len` inputs. Either may be `OPEN_ENDED`. Only indexed
    /// adaptors call it.
    #[inline]
    fn output_len(&self, input_len: usize) -> usize {
        input_len
    }
}

/// The pipeline `base` followed by `operator`.
pub struct Applied<P, O> {
    pub base: P,
    pub operator: O,
}

impl<P: Pipeline, O: Operator<P::Item>> Pipeline for Applied<P, O> {
    type Item = O::Out;
    type Source<'a>
        = O::Source<'a, P>
    where
        Self: 'a;
    type Stage<'a>
        = O::Stage<'a, P>
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        self.operator.open(&mut self.base, options)
    }

    #[inline]
    fn open_range(
        &mut self,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'_>, Self::Stage<'_>) {
        self.operator.open_range(&mut self.base, needed, options)
    }
}

/// The operator that appends a stage, and leaves the source as it is.
#[derive(Clone)]
pub struct StageOp<G>(pub G);

impl<T, G: Stage<T> + Send> Operator<T> for StageOp<G> {
    type Out = G::Out;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = P::Source<'a>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = Then<'a, P::Stage<'a>, G>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = base.open(options);
        (source, Then(stage, &self.0))
    }

    #[inline]
    fn open_range<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        if const { !G::YIELD.is_one() } {
            return self.open(base, options);
        }
        let (source, stage) = base.open_range(needed, options);
        (source, Then(stage, &self.0))
    }
}
