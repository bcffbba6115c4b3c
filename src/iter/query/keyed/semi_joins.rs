//! `semi_join` and `anti_join`: filters of the left input by the set of the right input's keys.

use std::hash::Hash;

use super::grouping::extract_keys;
use super::joins::join_adaptor;
use super::lookup::Lookup;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Operator, Options, Pipeline, Sink, Stage, Then, Yield};
use crate::iter::plumbing::macros::adaptor;

join_adaptor!("semi_join", SemiJoin, SemiJoinOp<R, LF, RF, K, true>, unindexed);
join_adaptor!("anti_join", AntiJoin, SemiJoinOp<R, LF, RF, K, false>, unindexed);

pub struct SemiJoinOp<R, LF, RF, K, const KEEPS_MATCHED: bool> {
    /// The right input and its key function, until the operator is opened.
    right: Option<(R, RF)>,
    filter: KeyFilter<LF, K, KEEPS_MATCHED>,
}

impl<R, LF, RF, K, const KEEPS_MATCHED: bool> SemiJoinOp<R, LF, RF, K, KEEPS_MATCHED> {
    fn new(right: Option<(R, RF)>, key: LF) -> Self {
        Self { right, filter: KeyFilter { key, right_keys: Lookup::default() } }
    }
}

impl<R: Clone, LF: Clone, RF: Clone, K, const KEEPS_MATCHED: bool> Clone
    for SemiJoinOp<R, LF, RF, K, KEEPS_MATCHED>
{
    fn clone(&self) -> Self {
        Self::new(self.right.clone(), self.filter.key.clone())
    }
}

impl<T: Send, R, LF, RF, K, const KEEPS_MATCHED: bool> Operator<T>
    for SemiJoinOp<R, LF, RF, K, KEEPS_MATCHED>
where
    R: ParallelIterator,
    LF: Fn(&T) -> K + Sync + Send,
    RF: Fn(&R::Item) -> K + Sync + Send,
    K: Hash + Eq + Send + Sync,
{
    type Out = T;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = P::Source<'a>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = Then<'a, P::Stage<'a>, KeyFilter<LF, K, KEEPS_MATCHED>>
    where
        Self: 'a;

    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        // The left input is opened first, because its options apply to the right one too.
        let (source, stage) = base.open(options);
        let (right, right_key) = self.right.take().expect("an iterator is opened once");
        // A cancelled query runs no left item, so its set may be empty.
        self.filter.right_keys =
            Lookup::build_key_set(extract_keys(right, right_key), options).unwrap_or_default();
        (source, Then(stage, &self.filter))
    }
}

/// Keeps the items whose key is among `right_keys`, or those whose key is not.
pub struct KeyFilter<F, K, const KEEPS_MATCHED: bool> {
    key: F,
    right_keys: Lookup<K, ()>,
}

impl<T: Send, F, K, const KEEPS_MATCHED: bool> Stage<T> for KeyFilter<F, K, KEEPS_MATCHED>
where
    F: Fn(&T) -> K + Sync,
    K: Hash + Eq + Sync,
{
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<S: Sink<T>>(&self, (): &mut (), item: T, acc: S::Acc, sink: &mut S) -> S::Acc {
        let is_matched = self.right_keys.has_key(&(self.key)(&item));
        if is_matched == KEEPS_MATCHED { sink.push(acc, item) } else { acc }
    }
}
