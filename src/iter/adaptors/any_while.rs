//! `take_any_while`, `skip_any_while` and `while_some`, where one item changes the behaviour of all
//! threads.

use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::sync::{AtomicBool, Ordering};

/// A flag that is set once and never cleared. It guards no data, and a thread that loads a stale
/// value behaves as one that ran slightly earlier, so `Relaxed`.
#[derive(Debug, Default)]
pub struct Latch(AtomicBool);

impl Latch {
    #[inline(always)]
    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(super) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Clone for Latch {
    fn clone(&self) -> Self {
        Self(AtomicBool::new(self.is_set()))
    }
}

adaptor! {
    /// The iterator of [`take_any_while`](crate::iter::ParallelIterator::take_any_while).
    pub struct TakeAnyWhile<I, P>(StageOp<WhileStage<P>>): unindexed;
}

impl<I, P> TakeAnyWhile<I, P> {
    #[inline]
    pub(crate) fn new(base: I, predicate: P) -> Self {
        Self { base, operator: StageOp(WhileStage { predicate, has_failed: Latch::default() }) }
    }
}

adaptor! {
    /// The iterator of [`while_some`](crate::iter::ParallelIterator::while_some).
    pub struct WhileSome<I>(StageOp<WhileStage<IsSome>>): unindexed;
}

impl<I> WhileSome<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self {
            base,
            operator: StageOp(WhileStage { predicate: IsSome, has_failed: Latch::default() }),
        }
    }
}

/// The test of a [`WhileStage`]: a predicate, or [`IsSome`].
pub trait WhilePredicate<T>: Sync {
    type Out: Send;

    fn check(&self, item: T) -> Option<Self::Out>;
}

impl<T: Send, P: Fn(&T) -> bool + Sync> WhilePredicate<T> for P {
    type Out = T;

    #[inline(always)]
    fn check(&self, item: T) -> Option<T> {
        self(&item).then_some(item)
    }
}

#[derive(Clone, Debug)]
pub struct IsSome;

impl<T: Send> WhilePredicate<Option<T>> for IsSome {
    type Out = T;

    #[inline(always)]
    fn check(&self, item: Option<T>) -> Option<T> {
        item
    }
}

#[derive(Clone, Debug)]
pub struct WhileStage<P> {
    predicate: P,
    has_failed: Latch,
}

impl<T, P: WhilePredicate<T>> Stage<T> for WhileStage<P> {
    type Out = P::Out;
    /// Whether an item has failed on this thread. Other threads load the latch between blocks.
    type State = bool;
    /// Only a stage with this yield can close.
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn process_item<K: Sink<P::Out>>(
        &self,
        has_seen_failure: &mut bool,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if *has_seen_failure {
            return acc;
        }
        let Some(item) = self.predicate.check(item) else {
            self.has_failed.set();
            *has_seen_failure = true;
            return acc;
        };
        sink.push(acc, item)
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        self.has_failed.is_set()
    }

    #[inline(always)]
    fn has_closed(&self, has_seen_failure: &bool) -> bool {
        *has_seen_failure
    }
}

adaptor! {
    /// The iterator of [`skip_any_while`](crate::iter::ParallelIterator::skip_any_while).
    pub struct SkipAnyWhile<I, P>(StageOp<SkipAnyWhileStage<P>>): unindexed;
}

impl<I, P> SkipAnyWhile<I, P> {
    #[inline]
    pub(crate) fn new(base: I, predicate: P) -> Self {
        Self {
            base,
            operator: StageOp(SkipAnyWhileStage { predicate, has_failed: Latch::default() }),
        }
    }
}

#[derive(Clone, Debug)]
pub struct SkipAnyWhileStage<P> {
    predicate: P,
    has_failed: Latch,
}

impl<T: Send, P: Fn(&T) -> bool + Sync> Stage<T> for SkipAnyWhileStage<P> {
    type Out = T;
    /// Whether this thread has seen the latch set. From then on its loop reads no atomic.
    type State = bool;
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        has_seen_failure: &mut bool,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if !*has_seen_failure {
            if !self.has_failed.is_set() && (self.predicate)(&item) {
                return acc;
            }
            self.has_failed.set();
            *has_seen_failure = true;
        }
        sink.push(acc, item)
    }
}
