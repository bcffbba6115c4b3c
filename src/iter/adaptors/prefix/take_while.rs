//! `take_while`. The threads that produce the items also test them.

use super::operator::{Prefix, PrefixInput, PrefixOp};
use crate::iter::ordered::BatchFlow;
use crate::iter::pipeline::{Identity, Sink, Source, Stage};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::bridge::ItemRange;

adaptor! {
    /// The iterator of [`take_while`](crate::iter::ParallelQuery::take_while).
    pub struct TakeWhile<I, F>(Prefix<TakeWhileOp<F>>): unindexed;
}

impl<I, F> TakeWhile<I, F> {
    #[inline]
    pub(crate) fn new(base: I, predicate: F) -> Self {
        Self { base, operator: Prefix(TakeWhileOp(predicate)) }
    }
}

#[derive(Clone)]
pub struct TakeWhileOp<F>(F);

impl<T: Send, F: Fn(&T) -> bool + Send + Sync> PrefixOp<T> for TakeWhileOp<F> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let transform = |outputs| (ItemRange::from(outputs), BatchFlow::Continue);
        input.push_in_batches((&self.0, sink.get_output_limit()), transform, Identity, acc, sink).0
    }
}
