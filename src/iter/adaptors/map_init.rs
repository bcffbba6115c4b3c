//! `map_init` and `map_with`.

use super::init::{Init, InitFn, InitValue};
use crate::iter::pipeline::{Sink, Stage, StageOp, Yield};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`map_init`](crate::iter::ParallelIterator::map_init).
    pub struct MapInit<I, INIT, F>(StageOp<MapInitStage<InitFn<INIT>, F>>): indexed;
}

impl<I, INIT, F> MapInit<I, INIT, F> {
    #[inline]
    pub(crate) fn new(base: I, init: INIT, map_op: F) -> Self {
        Self { base, operator: StageOp(MapInitStage { init: InitFn(init), map_op }) }
    }
}

adaptor! {
    /// The iterator of [`map_with`](crate::iter::ParallelIterator::map_with).
    pub struct MapWith<I, T, F>(StageOp<MapInitStage<InitValue<T>, F>>): indexed;
}

impl<I, T, F> MapWith<I, T, F> {
    #[inline]
    pub(crate) fn new(base: I, init: T, map_op: F) -> Self {
        Self { base, operator: StageOp(MapInitStage { init: InitValue::new(init), map_op }) }
    }
}

#[derive(Clone, Debug)]
pub struct MapInitStage<D, F> {
    init: D,
    map_op: F,
}

impl<T, R: Send, D: Init, F: Fn(&mut D::Value, T) -> R + Sync> Stage<T> for MapInitStage<D, F> {
    type Out = R;
    /// Created when the thread processes its first item.
    type State = Option<D::Value>;
    const YIELD: Yield = Yield::One;
    const HAS_THREAD_STATE: bool = true;

    #[inline(always)]
    fn process_item<K: Sink<R>>(
        &self,
        state: &mut Self::State,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push(acc, (self.map_op)(state.get_or_insert_with(|| self.init.make()), item))
    }
}
