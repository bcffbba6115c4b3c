//! `inspect`, `update` and `panic_fuse`, which pass each item on.

use crate::iter::pipeline::{Identity, Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`inspect`](crate::iter::ParallelIterator::inspect).
    pub struct Inspect<I, F>(StageOp<InspectStage<F>>): indexed;
}

impl<I, F> Inspect<I, F> {
    #[inline]
    pub(crate) fn new(base: I, inspect_op: F) -> Self {
        Self { base, operator: StageOp(InspectStage(inspect_op)) }
    }
}

#[derive(Clone, Debug)]
pub struct InspectStage<F>(F);

impl<T: Send, F: Fn(&T) + Sync> Stage<T> for InspectStage<F> {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        (self.0)(&item);
        sink.push(acc, item)
    }
}

adaptor! {
    /// The iterator of [`update`](crate::iter::ParallelIterator::update).
    pub struct Update<I, F>(StageOp<UpdateStage<F>>): indexed;
}

impl<I, F> Update<I, F> {
    #[inline]
    pub(crate) fn new(base: I, update_op: F) -> Self {
        Self { base, operator: StageOp(UpdateStage(update_op)) }
    }
}

#[derive(Clone, Debug)]
pub struct UpdateStage<F>(F);

impl<T: Send, F: Fn(&mut T) + Sync> Stage<T> for UpdateStage<F> {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        (): &mut (),
        mut item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        (self.0)(&mut item);
        sink.push(acc, item)
    }
}

adaptor! {
    /// The iterator of [`panic_fuse`](crate::iter::ParallelIterator::panic_fuse).
    pub struct PanicFuse<I>(StageOp<Identity>): indexed;
}

impl<I> PanicFuse<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: StageOp(Identity) }
    }
}
