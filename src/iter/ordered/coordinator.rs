//! The roles in an ordered pipeline, with the types of its stages erased.
//!
//! *Producers* claim batches from the queue, run them, and submit their outputs to the reorder
//! buffer. The *consumer* takes those in source order. If the consumer's thread may run items, it
//! is also a producer whenever nothing is ready, and so can finish alone. Otherwise a dedicated
//! *feeder* thread guarantees progress, by entering the pool or the scheduler while there is work.
//!
//! No wait can form a cycle: a producer waits only for the consumer, which waits only for the batch
//! at the head. That batch is running, because batches are claimed in order, and it waits only while
//! it has a chunk that the consumer can take.

use super::buffer::ReorderBuffer;
use super::consumer::OrderedConsumer;
use super::downstream::{Downstream, InnerTeam, Interruption};
use super::feeder::{SPAWN_FAILURE, feed, run_feeder};
use super::producers::{BatchOutput, ErasedStages, Producers, RunBatch};
use crate::iter::driver::ErasedSource;
use crate::iter::driver::batches::{Participant, Remainder, Role, share_queue};
use crate::iter::pipeline::{BlockContext, StopState};
use crate::pool::{self, Context, Registry};
use crate::sync::{Arc, thread};
use crate::trace::TraceContext;
use crate::unwind;

/// The unstarted positions of a pipeline, or why it ended early.
pub(super) type Outcome<'s> = Result<Option<ErasedSource<'s>>, Interruption>;

/// Gives `downstream` the outputs of `source` in order. `run` has this thread's stage state.
pub(super) fn consume<'s, T: Send>(
    source: ErasedSource<'s>,
    stages: &ErasedStages<'_, 's, T>,
    run: RunBatch<'_, 's, T>,
    downstream: &mut dyn Downstream<T>,
) -> Outcome<'s> {
    pool::with_current_pool(|pool| {
        let is_on_scheduler = stages.stop_state.scheduler().is_none_or(|it| it.is_current());
        let is_admitted = Context::with_current(|cx| cx.is_some()) || pool.always_admits_callers();
        if !(is_on_scheduler && is_admitted) && pool.has_workers() {
            return consume_with_feeder(pool, source, stages, downstream);
        }
        let mut source = Some(source);
        let mut outcome = Ok(None);
        pool::try_enter(pool, &mut |_| {
            let source = source.take().expect("the pool calls the closure once");
            outcome = if stages.yields_many && source.len() <= 1 {
                consume_inline(source, stages.stop_state, run, downstream)
            } else {
                consume_as_producer(pool, source, stages, run, downstream)
            };
        });
        assert!(source.is_none(), "the pool did not admit the consumer of an ordered pipeline");
        outcome
    })
}

/// A single position needs no reordering. Its inner pipelines deliver straight to `downstream`.
fn consume_inline<'s, T>(
    source: ErasedSource<'s>,
    stop_state: &StopState<'_>,
    run: RunBatch<'_, 's, T>,
    downstream: &mut dyn Downstream<T>,
) -> Outcome<'s> {
    let block_context = BlockContext::whole(stop_state, source.len());
    let BatchOutput { outputs, interruption } = run(source, &block_context, downstream);
    if !outputs.is_empty() && !(block_context.is_needed() && downstream.deliver(outputs, false)) {
        unwind::discard(interruption);
        return Err(Interruption::Stopped);
    }
    interruption.map_or(Ok(None), Err)
}

fn consume_as_producer<'s, T: Send>(
    pool: &Arc<Registry>,
    source: ErasedSource<'s>,
    stages: &ErasedStages<'_, 's, T>,
    run: RunBatch<'_, 's, T>,
    downstream: &mut dyn Downstream<T>,
) -> Outcome<'s> {
    let buffer = &ReorderBuffer::new();
    let producers = Producers::new(pool, stages, buffer, source.len(), downstream.get_demand());
    let is_stream = source.is_stream();
    let queue = producers.create_queue(source, true);
    let mut consumer = OrderedConsumer::new(buffer, stages.stop_state, downstream, is_stream);
    share_queue(pool, &queue, &|batches| producers.run_batches(batches), &mut |team| {
        if stages.stop_state.scheduler().is_none() && team.size() > 1 {
            let may_block = stages.yields_many || is_stream;
            consumer
                .downstream
                .set_inner_team(InnerTeam { group: team.get_group().clone(), may_block });
        }
        let mut owner = Participant::join(&queue, team, Role::Owner);
        producers.run_with_consumer(&queue, &mut owner, team, run, &mut consumer);
        // A stream may be blocked until the items that were read from it have entered the pipeline.
        owner.for_each(unwind::discard);
    });
    match (consumer.interruption, queue.into_remainder()) {
        (Some(interruption), remainder) => {
            unwind::discard(remainder.source.err());
            Err(interruption)
        }
        (None, Remainder { source, .. }) => source.map_err(Interruption::Panicked),
    }
}

#[cold]
fn consume_with_feeder<'s, T: Send>(
    pool: &Arc<Registry>,
    source: ErasedSource<'s>,
    stages: &ErasedStages<'_, 's, T>,
    downstream: &mut dyn Downstream<T>,
) -> Outcome<'s> {
    let buffer = &ReorderBuffer::new();
    let demand = downstream.get_demand();
    let is_stream = source.is_stream();
    let trace_context = TraceContext::capture();
    thread::scope(|scope| {
        let feeder_main = move || {
            trace_context
                .resume(|| run_feeder(pool, buffer, || feed(pool, source, stages, buffer, demand)));
        };
        pool.dedicated_thread_builder().spawn_scoped(scope, feeder_main).expect(SPAWN_FAILURE);
        pool::mark_awaitable();
        let mut consumer = OrderedConsumer::new(buffer, stages.stop_state, downstream, is_stream);
        consumer.accepts_remainder = false;
        // Unlike the scope's own wait, this one suspends the slots that the feeder may need.
        loop {
            let version = buffer.window.get_version();
            let is_closed = buffer.is_closed();
            consumer.deliver_ready(&|| {});
            if is_closed {
                return consumer.interruption.map_or(Ok(None), Err);
            }
            buffer.window.wait(version);
        }
    })
}
