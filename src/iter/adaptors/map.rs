//! `map`.

use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`map`](crate::iter::ParallelIterator::map).
    pub struct Map<I, F>(StageOp<MapStage<F>>): indexed;
}

impl<I, F> Map<I, F> {
    #[inline]
    pub(crate) fn new(base: I, map_op: F) -> Self {
        Self { base, operator: StageOp(MapStage(map_op)) }
    }
}

#[derive(Clone, Debug)]
pub struct MapStage<F>(pub(crate) F);

impl<T, R: Send, F: Fn(T) -> R + Sync> Stage<T> for MapStage<F> {
    type Out = R;
    type State = ();
    const YIELD: Yield = Yield::One;
    const IS_MAP: bool = true;

    #[inline(always)]
    fn map_item(&self, (): &mut (), item: T) -> R {
        (self.0)(item)
    }

    #[inline(always)]
    fn process_item<K: Sink<R>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        sink.push(acc, self.map_item(&mut (), item))
    }
}
