//! A pipeline from parts that are already separate, such as a foreign producer.

use super::hints;
use super::protocol::Producer;
use crate::iter::pipeline::{Identity, Options, Pipeline, Source, Stage};

/// A source, a stage and their options, as a [`Pipeline`].
pub struct Opened<S, G> {
    source: Option<S>,
    stage: G,
    options: Options,
}

impl<S, G> Opened<S, G> {
    #[inline]
    pub(super) fn new(source: S, stage: G, options: Options) -> Self {
        Self { source: Some(source), stage, options }
    }
}

impl<S: Source, G: Stage<S::Item> + Copy + Send> Pipeline for Opened<S, G> {
    type Item = G::Out;
    type Source<'a>
        = S
    where
        Self: 'a;
    type Stage<'a>
        = G
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, options: &mut Options) -> (S, G) {
        options.restrict(&self.options);
        options.min_len = options.min_len.max(self.options.min_len);
        options.max_len = options.max_len.min(self.options.max_len);
        (self.source.take().expect("a pipeline is opened once"), self.stage)
    }
}

impl<P: Producer> Opened<ProducerSource<P>, Identity> {
    #[inline]
    pub(super) fn from_producer(len: usize, producer: P) -> Self {
        let options = probe_options(&producer);
        Self::new(ProducerSource { producer, len }, Identity, options)
    }
}

/// The run lengths of `producer`, and the options of any pipeline that it wraps.
pub(super) fn probe_options(producer: &impl Producer) -> Options {
    let mut min_len = 1;
    let mut options = hints::probe(&mut || min_len = producer.min_len()).options;
    options.min_len = min_len;
    options.max_len = producer.max_len().max(1);
    options
}

/// A foreign producer with its length.
pub struct ProducerSource<P> {
    pub(super) producer: P,
    pub(super) len: usize,
}

impl<P: Producer> Source for ProducerSource<P> {
    type Item = P::Item;

    #[inline(always)]
    fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.producer.split_at(index);
        (Self { producer: front, len: index }, Self { producer: back, len: self.len - index })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = P::Item> {
        self.producer.into_iter()
    }

    #[inline(always)]
    fn into_reversed_items(self) -> impl Iterator<Item = P::Item> {
        self.producer.into_iter().rev()
    }
}
