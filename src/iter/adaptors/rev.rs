//! `rev`.

use crate::iter::pipeline::{Operator, Options, Pipeline, Source};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`rev`](crate::iter::IndexedParallelIterator::rev).
    pub struct Rev<I>(RevOp): positional;
}

impl<I> Rev<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: RevOp }
    }
}

#[derive(Clone)]
pub struct RevOp;

impl<T: Send> Operator<T> for RevOp {
    type Out = T;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = RevSource<P::Source<'a>>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = P::Stage<'a>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = base.open(options);
        (RevSource(source), stage)
    }
}

#[derive(Debug)]
pub struct RevSource<S>(S);

impl<S: Source> Source for RevSource<S> {
    type Item = S::Item;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.0.split_back(index);
        (Self(back), Self(front))
    }

    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        let (front, back) = self.0.split_at(count);
        (Self(back), Self(front))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S::Item> {
        self.0.into_reversed_items()
    }
}
