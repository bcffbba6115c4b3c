//! The entry point of every terminal method.

use crate::iter::driver::drive;
use crate::iter::pipeline::{Consumer, Options, Pipeline, Source, Stage, StopState};
use crate::pool;

/// A function of an opened pipeline with items of type `T`. It is a trait because a closure cannot
/// be generic over the source and the stage.
pub(crate) trait Terminal<T>: Send {
    type Output: Send;

    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Self::Output;
}

/// An opened pipeline, with the calling thread's state.
pub(crate) struct OpenPipeline<'a, S: Source, G: Stage<S::Item>> {
    pub(crate) source: S,
    pub(crate) stage: &'a G,
    pub(crate) state: &'a mut G::State,
    pub(crate) stop_state: &'a StopState<'a>,
}

impl<S: Source, G: Stage<S::Item>> OpenPipeline<'_, S, G> {
    #[inline(always)]
    pub(crate) fn drive<C: Consumer<G::Out>>(self, consumer: &C) -> C::Acc {
        drive(self.source, self.stage, self.state, consumer, self.stop_state)
    }
}

/// Enters the current pool, or else the global one, opens `pipeline` and passes it to `terminal`.
#[inline]
pub(crate) fn run_pipeline<P: Pipeline, R: Terminal<P::Item>>(
    mut pipeline: P,
    terminal: R,
) -> R::Output {
    let item_size = size_of::<P::Item>().max(size_of::<<P::Source<'_> as Source>::Item>());
    pool::in_pool_with_items(item_size, |_| {
        let mut options = Options::DEFAULT;
        let (source, stage) = pipeline.open(&mut options);
        let state = &mut Default::default();
        let stop_state = &StopState::new(&options);
        terminal.run(OpenPipeline { source, stage: &stage, state, stop_state })
    })
}
