//! The traits that hide a pipeline's stage and consumer types from the rest of the driver.
//!
//! Only this file is compiled for each pipeline.

use super::erased_source::{ErasedSource, SourceType};
use crate::iter::pipeline::{
    BlockBounds, BlockContext, Consumer, Source, Stage, Stop, StopState, consume_span,
};

/// What the driver must know of a pipeline's types.
#[derive(Clone, Copy)]
pub(super) struct PipelineProperties {
    /// The address of code that is compiled for the pipeline, which identifies its call site.
    pub(super) address: usize,
    pub(super) stop: Stop,
    /// See [`Stage::HAS_THREAD_STATE`].
    pub(super) has_thread_state: bool,
}

/// What any thread may do with a pipeline's accumulators.
pub(super) trait Merger<A>: Sync {
    fn stop(&self) -> Stop;
    fn start(&self, position: usize) -> A;
    fn merge(&self, left: A, right: A) -> A;
    fn get_status(&self, acc: &A) -> Status;
}

/// The part of a pipeline that all threads share.
pub(super) trait SharedPipeline<'s, A>: Merger<A> {
    /// Calls `f` with the pipeline and a new stage state.
    fn with_local(&self, f: &mut dyn FnMut(&mut dyn LocalPipeline<'s, A>));
}

/// A pipeline with the stage state of one thread.
pub(super) trait LocalPipeline<'s, A> {
    /// Appends the span in `source` to `acc`, and leaves its unstarted rest there: see [`consume_span`].
    fn consume(
        &mut self,
        acc: &mut A,
        source: &mut Option<ErasedSource<'s>>,
        context: &mut BlockContext<'_>,
        block_bounds: BlockBounds,
    ) -> Status;
    /// Appends the outputs that the stages have buffered to the run that starts at `run_start`.
    fn flush(&mut self, acc: &mut A, stop_state: &StopState<'_>, run_start: usize) -> Status;
}

/// Whether the pipeline needs more input.
#[derive(Clone, Copy)]
pub(super) struct Status {
    /// The accumulator holds an answer: see [`Consumer::is_complete`].
    pub(super) is_complete: bool,
    /// See [`Stage::is_closed`].
    pub(super) is_closed: bool,
}

impl Status {
    #[inline]
    pub(super) fn needs_input(self) -> bool {
        !self.is_complete && !self.is_closed
    }
}

pub(super) struct TypedPipeline<'a, 's, S, G, C> {
    pub(super) stage: &'a G,
    pub(super) consumer: &'a C,
    pub(super) source_type: SourceType<'s, S>,
}

impl<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>> TypedPipeline<'_, '_, S, G, C> {
    #[inline(always)]
    pub(super) fn get_properties(&self) -> PipelineProperties {
        PipelineProperties {
            address: (TypedLocalPipeline::<S, G, C>::consume as *const ()).addr(),
            stop: self.consumer.stop(),
            has_thread_state: G::HAS_THREAD_STATE,
        }
    }
}

pub(super) struct TypedLocalPipeline<'a, 's, S: Source, G: Stage<S::Item>, C> {
    pub(super) shared: &'a TypedPipeline<'a, 's, S, G, C>,
    pub(super) state: &'a mut G::State,
}

impl<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>> Merger<C::Acc>
    for TypedPipeline<'_, '_, S, G, C>
{
    fn stop(&self) -> Stop {
        self.consumer.stop()
    }

    fn start(&self, position: usize) -> C::Acc {
        self.consumer.start(position)
    }

    fn merge(&self, left: C::Acc, right: C::Acc) -> C::Acc {
        self.consumer.merge(left, right)
    }

    fn get_status(&self, acc: &C::Acc) -> Status {
        Status { is_complete: self.consumer.is_complete(acc), is_closed: self.stage.is_closed() }
    }
}

impl<'s, S: Source, G: Stage<S::Item>, C: Consumer<G::Out>> SharedPipeline<'s, C::Acc>
    for TypedPipeline<'_, 's, S, G, C>
{
    fn with_local(&self, f: &mut dyn FnMut(&mut dyn LocalPipeline<'s, C::Acc>)) {
        f(&mut TypedLocalPipeline { shared: self, state: &mut G::State::default() });
    }
}

impl<'s, S: Source, G: Stage<S::Item>, C: Consumer<G::Out>> LocalPipeline<'s, C::Acc>
    for TypedLocalPipeline<'_, 's, S, G, C>
{
    fn consume(
        &mut self,
        acc: &mut C::Acc,
        source: &mut Option<ErasedSource<'s>>,
        context: &mut BlockContext<'_>,
        block_bounds: BlockBounds,
    ) -> Status {
        let TypedPipeline { stage, consumer, ref source_type } = *self.shared;
        let Some(span) = source.take() else { unreachable!("`consume` was called without a span") };
        let span = source_type.restore(span);
        let rest = consume_span((consumer, acc), span, (stage, self.state), context, block_bounds);
        if let Some(rest) = rest {
            *source = Some(source_type.erase(rest));
        }
        self.shared.get_status(acc)
    }

    fn flush(&mut self, acc: &mut C::Acc, stop_state: &StopState<'_>, run_start: usize) -> Status {
        if const { size_of::<G::State>() > 0 } {
            let context = &BlockContext::part(stop_state, run_start, 1);
            self.shared.consumer.flush(acc, self.shared.stage, self.state, context);
        }
        self.shared.get_status(acc)
    }
}
