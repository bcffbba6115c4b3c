//! `cloned` and `copied`.

use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`cloned`](crate::iter::ParallelIterator::cloned).
    pub struct Cloned<I>(StageOp<CloneStage>): indexed;
}

impl<I> Cloned<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: StageOp(CloneStage) }
    }
}

adaptor! {
    /// The iterator of [`copied`](crate::iter::ParallelIterator::copied).
    pub struct Copied<I>(StageOp<CloneStage>): indexed;
}

impl<I> Copied<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: StageOp(CloneStage) }
    }
}

#[derive(Clone, Debug)]
pub struct CloneStage;

impl<T: Clone + Send> Stage<&T> for CloneStage {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;
    const IS_MAP: bool = true;

    #[inline(always)]
    fn map_item(&self, (): &mut (), item: &T) -> T {
        item.clone()
    }

    #[inline(always)]
    fn process_item<K: Sink<T>>(&self, (): &mut (), item: &T, acc: K::Acc, sink: &mut K) -> K::Acc {
        sink.push(acc, self.map_item(&mut (), item))
    }
}
