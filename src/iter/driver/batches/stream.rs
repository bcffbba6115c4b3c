//! Running a stream into a consumer. No window applies, as the results of batches merge in any order.

use super::drain::{DrainFn, DrainingSource, process_and_discard};
use super::participant::{Participant, Role, share_queue};
use super::queue::{Batch, BatchQueue, QueueOptions, Remainder};
use super::window::Window;
use crate::iter::driver::dispatch;
use crate::iter::driver::erased_pipeline::{
    LocalPipeline, PipelineProperties, SharedPipeline, TypedLocalPipeline, TypedPipeline,
};
use crate::iter::driver::erased_source::{ErasedSource, with_source_type};
use crate::iter::driver::partial_results::{PartialResult, PartialResults};
use crate::iter::driver::runner::{Runner, TypedRunner};
use crate::iter::driver::team::get_team_size;
use crate::iter::pipeline::{
    BlockBounds, BlockContext, Consumer, OPEN_ENDED, Source, Stage, StopState,
};
use crate::pool::{self, Registry};
use crate::sync::Arc;
use crate::{task, unwind};

/// [`drive`](crate::iter::driver::drive) for an open-ended stream.
#[inline]
pub(in crate::iter::driver) fn drive_stream<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    source: S,
    stage: &G,
    state: &mut G::State,
    consumer: &C,
    stop_state: &StopState<'_>,
) -> C::Acc {
    let drain: DrainFn<'_, _> =
        &(&(|items: &mut dyn Iterator<Item = _>| process_and_discard(stage, items)) as _);
    with_source_type(|source_type| {
        let source = source_type.erase(DrainingSource::new(source, drain));
        let shared = &TypedPipeline { stage, consumer, source_type };
        let results = PartialResults::new(shared, stop_state);
        let operation = StreamOperation {
            shared,
            results: &results,
            stop_state,
            properties: shared.get_properties(),
        };
        operation.run(source, &mut TypedLocalPipeline { shared, state });
        results.finish(None)
    })
}

struct StreamOperation<'a, 's, A> {
    shared: &'a dyn SharedPipeline<'s, A>,
    results: &'a PartialResults<'a, A>,
    stop_state: &'a StopState<'a>,
    properties: PipelineProperties,
}

impl<'s, A: Send> StreamOperation<'_, 's, A> {
    #[inline(never)]
    fn run(&self, source: ErasedSource<'s>, caller: &mut dyn LocalPipeline<'s, A>) {
        // The outputs that the caller's stage state has buffered precede position 0.
        let open_run = Some(self.results.start_run(0));
        let mut runner = TypedRunner { pipeline: caller, results: self.results, open_run };
        let Some(scheduler) = self.stop_state.scheduler().filter(|it| !it.is_current()) else {
            return pool::with_current_pool(|pool| self.run_as_owner(pool, source, runner));
        };
        runner.submit_run();
        let mut source = Some(source);
        let outcome = task::call_on_scheduler(scheduler, self.stop_state.token(), &mut |cx| {
            self.shared.with_local(&mut |pipeline| {
                let source = source.take().expect("the scheduler calls the closure once");
                let runner = TypedRunner { pipeline, results: self.results, open_run: None };
                self.run_as_owner(cx.pool(), source, runner);
            });
        });
        if let Err(error) = outcome {
            panic!("the scheduler of a parallel loop failed: {error}");
        }
    }

    fn run_as_owner(
        &self,
        pool: &Arc<Registry>,
        source: ErasedSource<'s>,
        mut runner: TypedRunner<'_, 's, A>,
    ) {
        let team_size = get_team_size(pool, self.stop_state);
        if team_size == 1 {
            return self.run_alone(source, runner);
        }
        let window = Window::unbounded();
        let options = QueueOptions {
            is_splittable: self.stop_state.scheduler().is_none(),
            reads_for_owner: false,
            has_thread_state: self.properties.has_thread_state,
        };
        let queue = BatchQueue::new(source, &window, self.stop_state, team_size, options);
        let run_helper = &|batches: &mut Participant<'_, 's>| {
            let outcome = unwind::catch(|| {
                self.shared.with_local(&mut |pipeline| {
                    let mut runner =
                        TypedRunner { pipeline, results: self.results, open_run: None };
                    self.run_batches(batches, &mut runner);
                });
            });
            // Only creating or dropping the stage state is left to panic.
            outcome.unwrap_or_else(|payload| batches.record_panic(payload));
        };
        share_queue(pool, &queue, run_helper, &mut |team| {
            self.run_batches(&mut Participant::join(&queue, team, Role::Owner), &mut runner);
        });
        if let Remainder { start, source: Err(payload) } = queue.into_remainder() {
            self.results.record_panic(start, payload);
        }
    }

    /// A single thread cannot read ahead, and the queue would cost more than a cheap item.
    fn run_alone(&self, source: ErasedSource<'s>, mut runner: TypedRunner<'_, 's, A>) {
        if self.stop_state.may_start(0) {
            let context = &mut BlockContext::part(self.stop_state, 0, OPEN_ENDED);
            runner.consume(&mut Some(source), context, BlockBounds::WHOLE);
        }
        runner.submit_run();
    }

    fn run_batches(&self, batches: &mut Participant<'_, 's>, runner: &mut TypedRunner<'_, 's, A>) {
        let mut position = 0;
        let outcome = unwind::catch(|| {
            for batch in &mut *batches {
                if self.stop_state.is_needed(batch.start) {
                    if runner.open_run.as_ref().is_some_and(|run| run.positions.end != batch.start)
                    {
                        runner.submit_run();
                    }
                    position = batch.start;
                    self.run_batch(batch, runner);
                }
            }
            runner.submit_run();
        });
        if let Err(payload) = outcome {
            runner.discard_run();
            self.results.record_panic(position, payload);
            // Another thread may be reading ahead, and rely on this one if its stream blocks.
            batches.for_each(unwind::discard);
        }
    }

    fn run_batch(
        &self,
        Batch { start, len, source }: Batch<'s>,
        runner: &mut TypedRunner<'_, 's, A>,
    ) {
        // A nested team on a scheduler would exceed the scheduler's limit.
        if len == 1 || self.stop_state.scheduler().is_some() {
            let context = &mut BlockContext::part(self.stop_state, start, len);
            return runner.consume(&mut Some(source), context, BlockBounds::WHOLE);
        }
        runner.submit_run();
        let Self { shared, stop_state, properties, .. } = *self;
        let acc = dispatch::run(
            &mut Some(source),
            Some(start),
            shared,
            runner.pipeline,
            stop_state,
            properties,
        );
        self.results.apply_status(shared.get_status(&acc), start + len);
        self.results.submit(PartialResult { positions: start..start + len, acc });
    }
}
