//! A native pipeline as a producer.

use crate::iter::pipeline::{Options, Source, Stage, apply, known_len, outputs};
use crate::iter::plumbing::hints;
use crate::iter::plumbing::protocol::{Folder, Producer};

pub(super) struct PipelineProducer<'a, S, G> {
    pub(super) source: S,
    pub(super) stage: &'a G,
    pub(super) options: &'a Options,
}

impl<'a, S: Source, G: Stage<S::Item>> Producer for PipelineProducer<'a, S, G> {
    type Item = G::Out;
    type IntoIter = PipelineItems<'a, S, G>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        let len = known_len(self.source.len());
        PipelineItems { rest: Some(self.source), len, stage: self.stage, state: Default::default() }
    }

    fn min_len(&self) -> usize {
        hints::record(|hints| hints.options.restrict(self.options));
        self.options.min_len
    }

    fn max_len(&self) -> usize {
        self.options.max_len
    }

    #[inline]
    fn split_at(self, index: usize) -> (Self, Self) {
        let len = self.source.len();
        assert!(index <= len, "`Producer::split_at({index})` was called on {len} items");
        let (front, back) = self.source.split_at(index);
        (Self { source: front, ..self }, Self { source: back, ..self })
    }

    #[inline]
    fn fold_with<F: Folder<G::Out>>(self, folder: F) -> F {
        folder.consume_iter(outputs(self.source.into_items(), self.stage, &mut Default::default()))
    }
}

/// The type of `Source::into_items` has no name and only one end, so this iterator splits off one
/// position at a time.
pub(super) struct PipelineItems<'a, S: Source, G: Stage<S::Item>> {
    rest: Option<S>,
    len: usize,
    stage: &'a G,
    state: G::State,
}

impl<S: Source, G: Stage<S::Item>> Iterator for PipelineItems<'_, S, G> {
    type Item = G::Out;

    #[inline(always)]
    fn next(&mut self) -> Option<G::Out> {
        self.len = self.len.checked_sub(1)?;
        let (first, rest) = self.rest.take()?.split_at(1);
        self.rest = Some(rest);
        apply(self.stage, &mut self.state, first.into_items().next()?)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl<S: Source, G: Stage<S::Item>> DoubleEndedIterator for PipelineItems<'_, S, G> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<G::Out> {
        self.len = self.len.checked_sub(1)?;
        let (rest, last) = self.rest.take()?.split_at(self.len);
        self.rest = Some(rest);
        apply(self.stage, &mut self.state, last.into_items().next()?)
    }
}

impl<S: Source, G: Stage<S::Item>> ExactSizeIterator for PipelineItems<'_, S, G> {}
