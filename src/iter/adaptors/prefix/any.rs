//! `take_any` and `skip_any`. If each position has one item they choose the first items. Otherwise
//! they count with an atomic integer. Neither form stores an item.

use crossbeam_utils::CachePadded;

use super::operator::{PrefixInput, PrefixOp};
use super::positional::{Positional, PositionalOp};
use super::skip::SkipOp;
use super::take::TakeOp;
use crate::iter::pipeline::{Options, Pipeline, Sink, Source, Stage, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::sync::{AtomicUsize, Ordering};

adaptor! {
    /// The iterator of [`take_any`](crate::iter::ParallelIterator::take_any).
    pub struct TakeAny<I>(Positional<AnyOrder<TakeOp>>): indexed;
}

impl<I> TakeAny<I> {
    #[inline]
    pub(crate) fn new(base: I, count: usize) -> Self {
        Self { base, operator: Positional(AnyOrder(TakeOp(count))) }
    }
}

adaptor! {
    /// The iterator of [`skip_any`](crate::iter::ParallelIterator::skip_any).
    pub struct SkipAny<I>(Positional<AnyOrder<SkipOp>>): indexed;
}

impl<I> SkipAny<I> {
    #[inline]
    pub(crate) fn new(base: I, count: usize) -> Self {
        Self { base, operator: Positional(AnyOrder(SkipOp(count))) }
    }
}

/// An operator with the same direct form as `O`, which otherwise counts items in any order.
#[derive(Clone)]
pub struct AnyOrder<O>(O);

impl<T: Send> PrefixOp<T> for AnyOrder<TakeOp> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let Self(TakeOp(count)) = *self;
        if count == 0 {
            return acc;
        }
        input.push_through(&TakeAnyStage(Quota::new(count)), acc, sink)
    }
}

impl<T: Send> PrefixOp<T> for AnyOrder<SkipOp> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let Self(SkipOp(count)) = *self;
        input.push_through(&SkipAnyStage(Quota::new(count)), acc, sink)
    }
}

impl<T, O: PositionalOp<T>> PositionalOp<T> for AnyOrder<O>
where
    Self: PrefixOp<T, Out = O::Out>,
{
    type Source<S: Source> = O::Source<S>;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send>
        = O::Stage<'a, S, G>
    where
        Self: 'a;

    fn output_len(&self, input_len: usize) -> usize {
        self.0.output_len(input_len)
    }

    #[inline]
    fn open_base<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        self.0.open_base(base, options)
    }

    #[inline]
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        options: &Options,
    ) -> (Self::Source<S>, Self::Stage<'_, S, G>) {
        self.0.apply(source, stage, options)
    }
}

/// A number of items that threads claim one at a time. It guards no data, so `Relaxed`.
struct Quota {
    /// Each thread stops claiming after its first failure, so this cannot overflow.
    claimed_count: CachePadded<AtomicUsize>,
    count: usize,
}

impl Quota {
    fn new(count: usize) -> Self {
        Self { claimed_count: CachePadded::default(), count }
    }

    /// `is_exhausted` is this thread's record of an earlier failure.
    #[inline(always)]
    fn try_claim(&self, is_exhausted: &mut bool) -> bool {
        if *is_exhausted {
            return false;
        }
        let index = self.claimed_count.fetch_add(1, Ordering::Relaxed);
        *is_exhausted = index >= self.count.saturating_sub(1);
        index < self.count
    }
}

struct TakeAnyStage(Quota);

impl<T: Send> Stage<T> for TakeAnyStage {
    type Out = T;
    /// Whether this thread has seen the quota exhausted.
    type State = bool;
    /// Only a stage with this yield can close.
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        is_exhausted: &mut bool,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if self.0.try_claim(is_exhausted) { sink.push(acc, item) } else { acc }
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        self.0.claimed_count.load(Ordering::Relaxed) >= self.0.count
    }

    #[inline(always)]
    fn has_closed(&self, is_exhausted: &bool) -> bool {
        *is_exhausted
    }
}

struct SkipAnyStage(Quota);

impl<T: Send> Stage<T> for SkipAnyStage {
    type Out = T;
    /// Whether this thread has seen the quota exhausted. From then on it accesses no atomic.
    type State = bool;
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        is_exhausted: &mut bool,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if self.0.try_claim(is_exhausted) { acc } else { sink.push(acc, item) }
    }
}
