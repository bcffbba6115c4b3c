//! `skip_while`. Each batch is searched in parallel, until an item fails the predicate.

use super::operator::{Prefix, PrefixInput, PrefixOp};
use crate::iter::pipeline::{Identity, Sink, Source, Stage, Stop};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::slice::Borrowed;
use crate::iter::terminal::{Collector, collect_into};

adaptor! {
    /// The iterator of [`skip_while`](crate::iter::ParallelQuery::skip_while).
    pub struct SkipWhile<I, F>(Prefix<SkipWhileOp<F>>): unindexed;
}

impl<I, F> SkipWhile<I, F> {
    #[inline]
    pub(crate) fn new(base: I, predicate: F) -> Self {
        Self { base, operator: Prefix(SkipWhileOp(predicate)) }
    }
}

#[derive(Clone)]
pub struct SkipWhileOp<F>(F);

impl<T: Send, F: Fn(&T) -> bool + Send + Sync> PrefixOp<T> for SkipWhileOp<F> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let block_context = sink.block_context();
        let find_start = |outputs: &mut [T]| {
            let mut prefix = PassingPrefix::default();
            collect_into(
                self,
                &mut prefix,
                Borrowed(outputs),
                &Identity,
                &mut (),
                &block_context.nest(),
            );
            // A search that was stopped may have gaps.
            (prefix.has_ended && block_context.is_needed()).then_some(prefix.len)
        };
        input.push_suffix(usize::MAX, find_start, acc, sink)
    }
}

/// The items of a run before the first that fails the predicate.
#[derive(Default)]
pub struct PassingPrefix {
    len: usize,
    has_ended: bool,
}

impl<T: Send, F: Fn(&T) -> bool + Sync> Collector<&mut T> for SkipWhileOp<F> {
    type Acc = PassingPrefix;
    const STOP: Stop = Stop::Later;

    #[inline(always)]
    fn push(&self, prefix: &mut PassingPrefix, item: &mut T) {
        if !prefix.has_ended && (self.0)(item) {
            prefix.len += 1;
        } else {
            prefix.has_ended = true;
        }
    }

    fn append(&self, prefix: &mut PassingPrefix, later: PassingPrefix) {
        if !prefix.has_ended {
            *prefix = PassingPrefix { len: prefix.len + later.len, ..later };
        }
    }

    #[inline(always)]
    fn is_complete(&self, prefix: &PassingPrefix) -> bool {
        prefix.has_ended
    }
}
