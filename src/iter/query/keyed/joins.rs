//! The joins that yield only while the left input streams: inner, left and group.
//!
//! The right input is stored in a [`Lookup`] when the query is opened. The left input then probes
//! it, so it keeps its order and its positions, and is never stored.

use std::hash::Hash;
use std::marker::PhantomData;

use super::grouping::pair_with_keys;
use super::lookup::Lookup;
use super::probe::{Matcher, ProbeStage, find_matches, push_pairs};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Operator, Options, Pipeline, Sink, StageOp, Then, Yield};
use crate::iter::plumbing::macros::adaptor;

/// Declares the iterator of a join, whose operator is `$operator`.
macro_rules! join_adaptor {
    ($method:literal, $name:ident, $operator:ty, $indexing:ident) => {
        adaptor! {
            #[doc = concat!("The iterator of [`", $method, "`](crate::iter::ParallelQuery::", $method, ").")]
            pub struct $name<I, R, LF, RF, K>($operator): $indexing
            where [R: ParallelIterator];
        }

        impl<I, R: ParallelIterator, LF, RF, K> $name<I, R, LF, RF, K> {
            pub(in crate::iter::query) fn new(base: I, right: R, left_key: LF, right_key: RF) -> Self {
                Self { base, operator: <$operator>::new(Some((right, right_key)), left_key) }
            }
        }
    };
}

pub(super) use join_adaptor;

join_adaptor!("join", Join, JoinOp<R, LF, RF, K, R::Item, InnerKind>, unindexed);
join_adaptor!("left_join", LeftJoin, JoinOp<R, LF, RF, K, R::Item, LeftKind>, unindexed);
join_adaptor!("group_join", GroupJoin, JoinOp<R, LF, RF, K, R::Item, GroupKind>, indexed);

/// What a join yields for a left item of type `L` and its matches of type `M`.
pub trait JoinKind<L, M>: Sync + Send {
    type Out: Send;
    const YIELD: Yield;
    /// Whether a left item without a match has an output.
    const KEEPS_UNMATCHED: bool = true;

    fn push<S: Sink<Self::Out>>(left: L, matches: &[M], acc: S::Acc, sink: &mut S) -> S::Acc;
}

pub struct InnerKind;

impl<L: Clone + Send, M: Clone + Send + Sync> JoinKind<L, M> for InnerKind {
    type Out = (L, M);
    const YIELD: Yield = Yield::Many;
    const KEEPS_UNMATCHED: bool = false;

    #[inline(always)]
    fn push<S: Sink<Self::Out>>(left: L, matches: &[M], acc: S::Acc, sink: &mut S) -> S::Acc {
        push_pairs(
            left,
            matches.len(),
            move |left, index| (left, matches[index].clone()),
            acc,
            sink,
        )
    }
}

pub struct LeftKind;

impl<L: Clone + Send, M: Clone + Send + Sync> JoinKind<L, M> for LeftKind {
    type Out = (L, Option<M>);
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn push<S: Sink<Self::Out>>(left: L, matches: &[M], acc: S::Acc, sink: &mut S) -> S::Acc {
        let make_pair = move |left, index| (left, matches.get(index).cloned());
        push_pairs(left, matches.len().max(1), make_pair, acc, sink)
    }
}

pub struct GroupKind;

impl<L: Send, M: Clone + Send> JoinKind<L, M> for GroupKind {
    type Out = (L, Vec<M>);
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn push<S: Sink<Self::Out>>(left: L, matches: &[M], acc: S::Acc, sink: &mut S) -> S::Acc {
        sink.push(acc, (left, matches.to_vec()))
    }
}

/// The operator that builds a lookup of `right`, and appends the stage that probes it.
pub struct JoinOp<R, LF, RF, K, M, Kind> {
    /// The right input and its key function, until the operator is opened.
    right: Option<(R, RF)>,
    probe: ProbeStage<LF, OwnedMatcher<K, M, Kind>>,
}

impl<R, LF, RF, K, M, Kind> JoinOp<R, LF, RF, K, M, Kind> {
    fn new(right: Option<(R, RF)>, left_key: LF) -> Self {
        let matcher = OwnedMatcher { lookup: Lookup::default(), kind: PhantomData };
        Self { right, probe: ProbeStage { key: left_key, matcher } }
    }
}

impl<R: Clone, LF: Clone, RF: Clone, K, M, Kind> Clone for JoinOp<R, LF, RF, K, M, Kind> {
    fn clone(&self) -> Self {
        Self::new(self.right.clone(), self.probe.key.clone())
    }
}

impl<T, R, LF, RF, K, M, Kind> Operator<T> for JoinOp<R, LF, RF, K, M, Kind>
where
    R: ParallelIterator<Item = M>,
    LF: Fn(&T) -> K + Sync + Send,
    RF: Fn(&R::Item) -> K + Sync + Send,
    K: Hash + Eq + Send + Sync,
    M: Send + Sync,
    Kind: JoinKind<T, M>,
{
    type Out = Kind::Out;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = P::Source<'a>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = Then<'a, P::Stage<'a>, ProbeStage<LF, OwnedMatcher<K, M, Kind>>>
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
        // A cancelled query runs no left item, so its lookup may be empty.
        self.probe.matcher.lookup =
            Lookup::build(pair_with_keys(right, right_key), options).unwrap_or_default();
        (source, Then(stage, &self.probe))
    }
}

pub struct OwnedMatcher<K, M, Kind> {
    lookup: Lookup<K, M>,
    kind: PhantomData<Kind>,
}

impl<L, K: Hash + Eq + Sync, M: Sync, Kind: JoinKind<L, M>> Matcher<L>
    for OwnedMatcher<K, M, Kind>
{
    type Key = K;
    type Match = M;
    type Out = Kind::Out;
    const YIELD: Yield = Kind::YIELD;
    const KEEPS_UNMATCHED: bool = Kind::KEEPS_UNMATCHED;

    #[inline(always)]
    fn lookup(&self) -> &Lookup<K, M> {
        &self.lookup
    }

    #[inline(always)]
    fn push<S: Sink<Kind::Out>>(
        &self,
        left: L,
        key: Option<(K, u64)>,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        Kind::push(left, find_matches(&self.lookup, key), acc, sink)
    }
}

adaptor! {
    /// The iterator of [`join_lookup`](crate::iter::ParallelQuery::join_lookup). `L` is a reference
    /// to a [`Lookup`].
    pub struct JoinLookup<I, L, F>(StageOp<ProbeStage<F, L>>): unindexed;
}

impl<I, L, F> JoinLookup<I, L, F> {
    pub(in crate::iter::query) fn new(base: I, lookup: L, key: F) -> Self {
        Self { base, operator: StageOp(ProbeStage { key, matcher: lookup }) }
    }
}

impl<'a, L: Clone + Send, K: Hash + Eq + Sync, M: Sync> Matcher<L> for &'a Lookup<K, M> {
    type Key = K;
    type Match = M;
    type Out = (L, &'a M);
    const YIELD: Yield = Yield::Many;
    const KEEPS_UNMATCHED: bool = false;

    #[inline(always)]
    fn lookup(&self) -> &Lookup<K, M> {
        self
    }

    #[inline(always)]
    fn push<S: Sink<Self::Out>>(
        &self,
        left: L,
        key: Option<(K, u64)>,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let matches = find_matches(*self, key);
        push_pairs(left, matches.len(), move |left, index| (left, &matches[index]), acc, sink)
    }
}
