//! Running one batch of an ordered pipeline. Only this file and the collector are compiled for each
//! pipeline.

use std::{mem, panic};

use super::buffer::ReorderBuffer;
use super::collector::{BatchCollector, fail_condition};
use super::coordinator;
use super::downstream::{
    BatchDownstream, Condition, Demand, Downstream, Interruption, Unconditional,
};
use super::feeder::feed;
use super::producers::{BatchOutput, ErasedStages, RunBatch};
use crate::iter::driver::batches::{DrainFn, DrainingSource, process_and_discard};
use crate::iter::driver::{BlockSizer, SourceType, drive_batch, with_source_type};
use crate::iter::pipeline::{
    Block, BlockContext, Sink, SinkContext, Source, Stage, StopState, process_all, yield_of,
};
use crate::pool::Registry;
use crate::sync::Arc;
use crate::unwind;

/// The most that a chunk grows over the previous one of its batch. A larger factor reaches full
/// speed sooner, and trusts fewer outputs to predict the cost of more.
const MAX_CHUNK_GROWTH: usize = 8;
/// A larger chunk needs fewer deliveries, but does not stay in the cache.
const MAX_CHUNK_BYTES: usize = 64 << 10;

/// Gives `downstream` the outputs of a pipeline in source order, on this thread, up to the first
/// that fails `condition`. `state` must hold no buffered output.
pub(super) fn run_ordered<S: Source, G: Stage<S::Item>>(
    source: S,
    stage: &G,
    state: &mut G::State,
    condition: &impl Condition<G::Out>,
    stop_state: &StopState<'_>,
    downstream: &mut dyn Downstream<G::Out>,
) -> Result<Option<S>, Interruption> {
    let restricted = stage.inner_options().map(|options| stop_state.restrict(options));
    let stop_state = restricted.as_ref().unwrap_or(stop_state);
    if const { S::IS_STREAM } {
        let drain: DrainFn<'_, _> =
            &(&(|items: &mut dyn Iterator<Item = _>| process_and_discard(stage, items)) as _);
        let source = DrainingSource::new(source, drain);
        return consume(source, stage, state, condition, stop_state, downstream).map(|_| None);
    }
    consume(source, stage, state, condition, stop_state, downstream)
}

/// Like [`run_ordered`], but another thread consumes the outputs from `buffer`.
pub(super) fn feed_ordered<S: Source, G: Stage<S::Item>>(
    pool: &Arc<Registry>,
    source: S,
    stage: &G,
    stop_state: &StopState<'_>,
    buffer: &ReorderBuffer<G::Out>,
) {
    if const { S::IS_STREAM } {
        let drain: DrainFn<'_, _> =
            &(&(|items: &mut dyn Iterator<Item = _>| process_and_discard(stage, items)) as _);
        let source = DrainingSource::new(source, drain);
        return feed_erased(pool, source, stage, stop_state, buffer);
    }
    feed_erased(pool, source, stage, stop_state, buffer);
}

fn feed_erased<S: Source, G: Stage<S::Item>>(
    pool: &Arc<Registry>,
    source: S,
    stage: &G,
    stop_state: &StopState<'_>,
    buffer: &ReorderBuffer<G::Out>,
) {
    with_erased_stages(stage, &Unconditional, stop_state, |source_type, stages| {
        feed(pool, source_type.erase(source), stages, buffer, Demand::UNLIMITED);
    });
}

#[inline]
fn consume<S: Source, G: Stage<S::Item>>(
    source: S,
    stage: &G,
    state: &mut G::State,
    condition: &impl Condition<G::Out>,
    stop_state: &StopState<'_>,
    downstream: &mut dyn Downstream<G::Out>,
) -> Result<Option<S>, Interruption> {
    with_erased_stages(stage, condition, stop_state, |source_type, stages| {
        let run: RunBatch<'_, '_, _> = &mut |source, block_context, downstream| {
            let block = Block { source: source_type.restore(source), stage, state, block_context };
            run_batch(block, condition, stop_state, downstream)
        };
        let remainder = coordinator::consume(source_type.erase(source), stages, run, downstream)?;
        Ok(remainder.map(|remainder| source_type.restore(remainder)))
    })
}

#[inline]
fn with_erased_stages<S: Source, G: Stage<S::Item>, R>(
    stage: &G,
    condition: &impl Condition<G::Out>,
    stop_state: &StopState<'_>,
    f: impl for<'s> FnOnce(&SourceType<'s, S>, &ErasedStages<'_, 's, G::Out>) -> R,
) -> R {
    with_source_type(|source_type| {
        let source_type = &source_type;
        let stages = &ErasedStages {
            with_runner: &|use_runner| {
                let state = &mut G::State::default();
                use_runner(&mut |source, block_context, downstream| {
                    let source = source_type.restore(source);
                    let block = Block { source, stage, state, block_context };
                    run_batch(block, condition, stop_state, downstream)
                });
            },
            yields_many: yield_of::<S, G>().is_many(),
            has_thread_state: G::HAS_THREAD_STATE,
            stop_state,
        };
        f(source_type, stages)
    })
}

#[inline(never)]
fn run_batch<S: Source, G: Stage<S::Item>, C: Condition<G::Out>>(
    Block { source, stage, state, block_context }: Block<'_, S, G>,
    condition: &C,
    stop_state: &StopState<'_>,
    downstream: &mut dyn Downstream<G::Out>,
) -> BatchOutput<G::Out> {
    let output_limit = downstream.get_demand().output_limit;
    if const { !yield_of::<S, G>().is_many() } {
        let consumer = &BatchCollector { condition, output_limit };
        let collect =
            || drive_batch(Some(0), source, stage, state, consumer, &block_context.nest());
        return unwind::catch(collect).unwrap_or_else(|payload| BatchOutput {
            outputs: Vec::new(),
            interruption: Some(Interruption::Panicked(payload)),
        });
    }
    let mut chunks = ChunkWriter::new(downstream, block_context, output_limit);
    let outcome = unwind::catch(|| {
        if block_context.is_needed() {
            let context = SinkContext::new(block_context);
            let sink = &mut ChunkSink { chunks: &mut chunks, condition, context };
            let is_open = process_all(source.into_items(), stage, state, true, sink);
            stage.flush(state, is_open, sink);
        }
    });
    if stage.is_closed() {
        stop_state.close();
    }
    let ChunkWriter { outputs, mut interruption, .. } = chunks;
    match outcome {
        Err(payload) if interruption.is_none() => {
            interruption = Some(Interruption::Panicked(payload));
        }
        outcome => unwind::discard(outcome),
    }
    BatchOutput { outputs, interruption }
}

/// Collects the outputs of a batch that may have any number, and delivers them in chunks.
struct ChunkWriter<'a, T> {
    outputs: Vec<T>,
    /// The length at which `outputs` is delivered.
    chunk_len: usize,
    sizer: BlockSizer,
    /// Its limit includes the outputs in `outputs`.
    downstream: BatchDownstream<'a, T>,
    block_context: &'a BlockContext<'a>,
    interruption: Option<Interruption>,
}

impl<'a, T> ChunkWriter<'a, T> {
    fn new(
        downstream: &'a mut dyn Downstream<T>,
        block_context: &'a BlockContext<'a>,
        output_limit: usize,
    ) -> Self {
        Self {
            outputs: Vec::new(),
            // The batch was sized by time, so one output for each position is not too many.
            chunk_len: block_context.len().min(output_limit),
            sizer: BlockSizer::start_shared(MAX_CHUNK_BYTES.div_ceil(size_of::<T>().max(1))),
            downstream: BatchDownstream { outer: downstream, output_limit },
            block_context,
            interruption: None,
        }
    }

    /// Delivers the outputs so far, and returns whether more are needed.
    #[cold]
    fn deliver(&mut self, is_urgent: bool) -> bool {
        let len = self.outputs.len();
        let is_needed = self.block_context.is_needed()
            && self.downstream.deliver(mem::take(&mut self.outputs), is_urgent);
        let demand = self.downstream.refresh_demand();
        if !is_needed || demand.output_limit == 0 {
            self.interruption = Some(Interruption::Stopped);
            return false;
        }
        self.sizer.record(len);
        self.chunk_len = (self.sizer.block_len().min(MAX_CHUNK_GROWTH.saturating_mul(len)))
            .min(demand.max_chunk_len)
            .min(demand.output_limit);
        true
    }
}

struct ChunkSink<'a, 'b, T, C> {
    chunks: &'a mut ChunkWriter<'b, T>,
    condition: &'a C,
    context: SinkContext<'a>,
}

impl<T: Send, C: Condition<T>> Sink<T> for ChunkSink<'_, '_, T, C> {
    /// Whether more outputs are needed.
    type Acc = bool;
    const HOLDS_OUTPUTS: bool = true;

    #[inline(always)]
    fn push(&mut self, is_open: bool, output: T) -> bool {
        if !is_open {
            return false;
        }
        let chunks = &mut *self.chunks;
        if !self.condition.is_met(&output) {
            chunks.interruption = Some(fail_condition::<T, C>(&mut chunks.outputs, output));
            return false;
        }
        chunks.outputs.push(output);
        chunks.outputs.len() < chunks.chunk_len || chunks.deliver(false)
    }

    /// Runs the inner pipeline as an ordered pipeline that delivers to the same downstream.
    fn push_all<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        is_open: bool,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> bool {
        if !stage.flush(state, is_open, self) {
            return false;
        }
        let chunks = &mut *self.chunks;
        // A stream may wait for the results of the earlier outputs.
        if (S::IS_STREAM || !chunks.outputs.is_empty()) && !chunks.deliver(S::IS_STREAM) {
            return false;
        }
        let stop_state = &chunks.block_context.nest();
        let downstream = &mut chunks.downstream;
        match run_ordered(source, stage, state, self.condition, stop_state, downstream) {
            Ok(_) => {
                chunks.chunk_len = chunks.chunk_len.min(downstream.refresh_demand().output_limit);
                true
            }
            Err(Interruption::Panicked(payload)) => panic::resume_unwind(payload),
            Err(interruption) => {
                chunks.interruption = Some(interruption);
                false
            }
        }
    }

    /// The producer of the batches may wait for the results of each, so each is urgent.
    fn push_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        mut is_open: bool,
        stage: &G,
        state: &mut G::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) -> bool {
        produce(&mut |batch| {
            is_open = self.push_all(is_open, batch, stage, state) && self.chunks.deliver(true);
            is_open && !stage.is_closed()
        });
        is_open
    }

    #[inline]
    fn release_outputs(&mut self, is_open: bool) -> bool {
        is_open && self.chunks.deliver(true)
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        &self.context
    }

    #[inline(always)]
    fn is_full(&self, is_open: &bool) -> bool {
        !is_open
    }

    fn get_output_limit(&self) -> usize {
        self.chunks.downstream.output_limit - self.chunks.outputs.len()
    }
}
