//! Joins a thread's pipeline to the operation's results, and hides the accumulator's type.

use super::erased_pipeline::{LocalPipeline, SharedPipeline};
use super::erased_source::ErasedSource;
use super::partial_results::{PartialResult, PartialResults};
use crate::iter::pipeline::{BlockBounds, BlockContext};
use crate::unwind::{self, Payload};

/// One thread's stage state and open run.
pub(super) trait Runner<'s> {
    /// Appends a span to the open run, and starts a run if there is none. See
    /// [`LocalPipeline::consume`].
    fn consume(
        &mut self,
        source: &mut Option<ErasedSource<'s>>,
        context: &mut BlockContext<'_>,
        block_bounds: BlockBounds,
    );
    /// Appends the outputs that the stages have buffered to the open run, if there is one.
    fn flush(&mut self);
    /// Flushes and ends the open run, if there is one.
    fn submit_run(&mut self);
    /// Drops the open run, whose accumulator a panic has left in an unknown state.
    fn discard_run(&mut self);
}

pub(super) trait RunnerFactory<'s>: Sync {
    /// Calls `f` with a runner for a helper.
    fn with_runner(&self, f: &mut dyn FnMut(&mut dyn Runner<'s>));
    /// See [`PartialResults::record_panic`].
    fn record_panic(&self, position: usize, payload: Payload);
}

pub(super) struct TypedRunner<'a, 's, A> {
    pub(super) pipeline: &'a mut dyn LocalPipeline<'s, A>,
    pub(super) results: &'a PartialResults<'a, A>,
    pub(super) open_run: Option<PartialResult<A>>,
}

impl<'s, A> Runner<'s> for TypedRunner<'_, 's, A> {
    fn consume(
        &mut self,
        source: &mut Option<ErasedSource<'s>>,
        context: &mut BlockContext<'_>,
        block_bounds: BlockBounds,
    ) {
        let run = match &mut self.open_run {
            Some(run) => run,
            none => none.insert(self.results.start_run(context.start())),
        };
        assert!(run.positions.end == context.start(), "a run's blocks are consecutive");
        let status = self.pipeline.consume(&mut run.acc, source, context, block_bounds);
        run.positions.end = context.end();
        self.results.apply_status(status, run.positions.end);
    }

    fn flush(&mut self) {
        if let Some(PartialResult { positions, acc }) = &mut self.open_run {
            let status = self.pipeline.flush(acc, self.results.stop_state, positions.start);
            self.results.apply_status(status, positions.end);
        }
    }

    fn submit_run(&mut self) {
        self.flush();
        if let Some(run) = self.open_run.take() {
            self.results.submit(run);
        }
    }

    fn discard_run(&mut self) {
        unwind::discard(self.open_run.take());
    }
}

pub(super) struct TypedRunnerFactory<'a, 's, A> {
    pub(super) pipeline: &'a dyn SharedPipeline<'s, A>,
    pub(super) results: &'a PartialResults<'a, A>,
}

impl<'s, A: Send> RunnerFactory<'s> for TypedRunnerFactory<'_, 's, A> {
    fn with_runner(&self, f: &mut dyn FnMut(&mut dyn Runner<'s>)) {
        self.pipeline.with_local(&mut |pipeline| {
            f(&mut TypedRunner { pipeline, results: self.results, open_run: None });
        });
    }

    fn record_panic(&self, position: usize, payload: Payload) {
        self.results.record_panic(position, payload);
    }
}
