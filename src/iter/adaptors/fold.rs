//! `fold`, `try_fold` and their `*_with` forms.

use std::marker::PhantomData;
use std::mem;
use std::ops::ControlFlow::{Break, Continue};

use super::init::{Init, InitFn, InitValue};
use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::traits::fallible::Try;

adaptor! {
    /// The iterator of [`fold`](crate::iter::ParallelIterator::fold).
    pub struct Fold<I, ID, F>(StageOp<FoldStage<InitFn<ID>, F>>): unindexed;
}

impl<I, ID, F> Fold<I, ID, F> {
    #[inline]
    pub(crate) fn new(base: I, identity: ID, fold_op: F) -> Self {
        Self { base, operator: StageOp(FoldStage { init: InitFn(identity), fold_op }) }
    }
}

adaptor! {
    /// The iterator of [`fold_with`](crate::iter::ParallelIterator::fold_with).
    pub struct FoldWith<I, U, F>(StageOp<FoldStage<InitValue<U>, F>>): unindexed;
}

impl<I, U, F> FoldWith<I, U, F> {
    #[inline]
    pub(crate) fn new(base: I, init: U, fold_op: F) -> Self {
        Self { base, operator: StageOp(FoldStage { init: InitValue::new(init), fold_op }) }
    }
}

#[derive(Clone, Debug)]
pub struct FoldStage<D, F> {
    init: D,
    fold_op: F,
}

impl<T, D: Init<Value = T>, F> FoldStage<D, F> {
    /// Calls `fold_op` with `folded`, or with a new accumulator for the first item of a run.
    #[inline(always)]
    fn fold_onto<In, R>(&self, folded: Option<T>, item: In) -> R
    where
        F: Fn(T, In) -> R,
    {
        let folded = match folded {
            Some(folded) => folded,
            None => self.init.make(),
        };
        (self.fold_op)(folded, item)
    }
}

impl<In, T: Send, D: Init<Value = T>, F: Fn(T, In) -> T + Sync> Stage<In> for FoldStage<D, F> {
    type Out = T;
    /// The accumulator of the current run.
    type State = Option<T>;
    const YIELD: Yield = Yield::Many;
    const IS_NONDETERMINISTIC: bool = true;
    const FOLDS: bool = true;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        run: &mut Option<T>,
        item: In,
        acc: K::Acc,
        _: &mut K,
    ) -> K::Acc {
        *run = Some(self.fold_onto(run.take(), item));
        acc
    }

    #[inline(always)]
    fn process_run<X, K: Sink<T>>(
        &self,
        run: &mut Option<T>,
        mut items: impl Iterator<Item = X>,
        mut make: impl FnMut(X) -> Option<In>,
        acc: K::Acc,
        _: &mut K,
    ) -> K::Acc {
        // A run without items has no accumulator.
        let first = loop {
            let Some(item) = items.next() else { return acc };
            if let Some(first) = make(item) {
                break first;
            }
        };
        // Storing this in `run` again before the loop makes the compiler copy a `Vec` through
        // memory for each item, which stalls store forwarding.
        let mut folded = self.fold_onto(run.take(), first);
        for item in items {
            if let Some(item) = make(item) {
                folded = (self.fold_op)(folded, item);
            }
        }
        *run = Some(folded);
        acc
    }

    #[inline(always)]
    fn flush<K: Sink<T>>(&self, run: &mut Option<T>, acc: K::Acc, sink: &mut K) -> K::Acc {
        match run.take() {
            Some(folded) => sink.push(acc, folded),
            None => acc,
        }
    }
}

adaptor! {
    /// The iterator of [`try_fold`](crate::iter::ParallelIterator::try_fold).
    pub struct TryFold<I, U, ID, F>(StageOp<TryFoldStage<U, InitFn<ID>, F>>): unindexed;
}

impl<I, U, ID, F> TryFold<I, U, ID, F> {
    #[inline]
    pub(crate) fn new(base: I, identity: ID, fold_op: F) -> Self {
        Self { base, operator: StageOp(TryFoldStage::new(InitFn(identity), fold_op)) }
    }
}

adaptor! {
    /// The iterator of [`try_fold_with`](crate::iter::ParallelIterator::try_fold_with).
    pub struct TryFoldWith<I, U, F>(StageOp<TryFoldStage<U, InitValue<U::Output>, F>>): unindexed where [U: Try];
}

impl<I, U, F> TryFoldWith<I, U, F>
where
    U: Try,
{
    #[inline]
    pub(crate) fn new(base: I, init: U::Output, fold_op: F) -> Self {
        Self { base, operator: StageOp(TryFoldStage::new(InitValue::new(init), fold_op)) }
    }
}

pub struct TryFoldStage<R, D, F>(FoldStage<D, F>, PhantomData<fn() -> R>);

impl<R, D, F> TryFoldStage<R, D, F> {
    fn new(init: D, fold_op: F) -> Self {
        Self(FoldStage { init, fold_op }, PhantomData)
    }
}

impl<R, D: Clone, F: Clone> Clone for TryFoldStage<R, D, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<In, R, D, F> Stage<In> for TryFoldStage<R, D, F>
where
    R: Try + Send,
    D: Init<Value = R::Output>,
    F: Fn(R::Output, In) -> R + Sync,
{
    type Out = R;
    /// The accumulator of the current run, and whether that run has failed.
    type State = (Option<R::Output>, bool);
    const YIELD: Yield = Yield::Many;
    const IS_NONDETERMINISTIC: bool = true;

    #[inline(always)]
    fn process_item<K: Sink<R>>(
        &self,
        (run, has_failed): &mut Self::State,
        item: In,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if *has_failed {
            return acc;
        }
        match self.0.fold_onto(run.take(), item).branch() {
            Continue(folded) => *run = Some(folded),
            Break(failure) => {
                // A failure is pushed at once, so that the terminal can stop.
                *has_failed = true;
                return sink.push(acc, failure);
            }
        }
        acc
    }

    #[inline(always)]
    fn flush<K: Sink<R>>(&self, run: &mut Self::State, acc: K::Acc, sink: &mut K) -> K::Acc {
        match mem::take(run).0 {
            Some(folded) => sink.push(acc, R::from_output(folded)),
            None => acc,
        }
    }

    #[inline(always)]
    fn has_closed(&self, (_, has_failed): &Self::State) -> bool {
        *has_failed
    }
}
