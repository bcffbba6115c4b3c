//! The producers of an ordered pipeline: they run batches, and submit the outputs.

use super::buffer::{Chunk, ReorderBuffer};
use super::consumer::OrderedConsumer;
use super::downstream::{Demand, Downstream, InnerTeam, Interruption};
use crate::iter::driver::ErasedSource;
use crate::iter::driver::batches::{
    Backoff, Batch, BatchQueue, ClaimError, Participant, QueueOptions, ReadPolicy,
};
use crate::iter::driver::team::{Team, get_team_size};
use crate::iter::pipeline::{BlockContext, StopState};
use crate::pool::{self, Context, Registry};
use crate::unwind;

/// The last outputs of a batch, and why the pipeline ends after them, if it does.
pub(super) struct BatchOutput<T> {
    pub(super) outputs: Vec<T>,
    pub(super) interruption: Option<Interruption>,
}

/// Runs a batch with one thread's stage state. It delivers all but the last chunk, and does not
/// unwind.
pub(super) type RunBatch<'a, 's, T> = &'a mut dyn FnMut(
    ErasedSource<'s>,
    &BlockContext<'_>,
    &mut dyn Downstream<T>,
) -> BatchOutput<T>;

/// An opened pipeline without its source.
pub(super) struct ErasedStages<'a, 's, T> {
    /// Calls its argument with a [`RunBatch`] that has a new stage state.
    pub(super) with_runner: &'a (dyn Fn(&mut dyn FnMut(RunBatch<'_, 's, T>)) + Sync),
    /// Whether a position can have several outputs. Such a batch may pause, and is not split.
    pub(super) yields_many: bool,
    /// See [`Stage::HAS_THREAD_STATE`](crate::iter::pipeline::Stage::HAS_THREAD_STATE).
    pub(super) has_thread_state: bool,
    pub(super) stop_state: &'a StopState<'a>,
}

/// What the producers of one pipeline share, besides its queue.
pub(super) struct Producers<'a, 's, T> {
    stages: &'a ErasedStages<'a, 's, T>,
    buffer: &'a ReorderBuffer<T>,
    team_size: usize,
    source_len: usize,
}

impl<'a, 's, T: Send> Producers<'a, 's, T> {
    pub(super) fn new(
        pool: &Registry,
        stages: &'a ErasedStages<'a, 's, T>,
        buffer: &'a ReorderBuffer<T>,
        source_len: usize,
        demand: Demand,
    ) -> Self {
        let team_size = get_team_size(pool, stages.stop_state);
        buffer.open(team_size, stages.stop_state.window(), demand);
        Self { stages, buffer, team_size, source_len }
    }

    pub(super) fn create_queue(
        &self,
        source: ErasedSource<'s>,
        consumer_produces: bool,
    ) -> BatchQueue<'a, 's> {
        let ErasedStages { stop_state, yields_many, has_thread_state, .. } = *self.stages;
        let options = QueueOptions {
            is_splittable: !yields_many && stop_state.scheduler().is_none(),
            reads_for_owner: consumer_produces,
            has_thread_state,
        };
        BatchQueue::new(source, &self.buffer.window, stop_state, self.team_size, options)
    }

    /// The loop of a producer that is not the consumer.
    pub(super) fn run_batches(&self, batches: &mut Participant<'_, 's>) {
        // Dropping a stage state runs user code, but its panic follows all of that state's outputs.
        let outcome = unwind::catch(|| {
            (self.stages.with_runner)(&mut |run| {
                for batch in &mut *batches {
                    self.run_batch(batch, run, None);
                }
            });
        });
        if let Err(payload) = outcome {
            batches.record_panic(payload);
        }
    }

    /// The loop of the consumer, if it is also a producer.
    pub(super) fn run_with_consumer(
        &self,
        queue: &BatchQueue<'_, 's>,
        owner: &mut Participant<'_, 's>,
        team: &Team<'_>,
        run: RunBatch<'_, 's, T>,
        consumer: &mut OrderedConsumer<'_, T>,
    ) {
        let window = &self.buffer.window;
        let mut backoff = Backoff::default();
        loop {
            let version = window.get_version();
            let Some(head) = consumer.deliver_ready(&|| owner.request_helper()) else { return };
            match owner.try_claim(ReadPolicy::IfDelivered { delivered_end: head }) {
                Ok(batch) => {
                    let deliver = &mut || _ = consumer.deliver_ready(&|| owner.request_helper());
                    self.run_batch(batch, run, Some(deliver));
                    owner.finish_batch();
                }
                Err(ClaimError::Ended) if queue.get_claimed_end() == head => return,
                Err(_) => {
                    if pool::spin_until(|| window.get_version() != version) {
                        continue;
                    }
                    if self.stages.yields_many {
                        help_head(self.buffer, usize::MAX, true);
                    } else if Context::with_current(|cx| {
                        cx.is_some_and(|cx| pool::try_help_descendants(team.get_group(), cx))
                    }) {
                        continue;
                    }
                    window.wait_with_backoff(version, &mut backoff);
                }
            }
        }
    }

    /// `deliver_ready` is present on the consumer's thread.
    fn run_batch(
        &self,
        Batch { start, len, source }: Batch<'s>,
        run: RunBatch<'_, 's, T>,
        deliver_ready: Option<&mut dyn FnMut()>,
    ) {
        let stop_state = self.stages.stop_state;
        let block_context = match len == self.source_len {
            true => BlockContext::whole(stop_state, len),
            false => BlockContext::part(stop_state, start, len),
        };
        let block_context =
            &block_context.with_split_flag(self.buffer.window.get_split_flag(), self.team_size);
        let mut submitter = ChunkSubmitter { buffer: self.buffer, block_context, deliver_ready };
        let BatchOutput { outputs, interruption } = run(source, block_context, &mut submitter);
        // A batch that was stopped may have gaps.
        if !block_context.is_needed() {
            unwind::discard((outputs, interruption));
            return self.buffer.window.notify();
        }
        let end = start + len;
        if interruption.is_some() {
            stop_state.stop_from(end);
        }
        self.buffer.submit(Chunk { start, end, outputs, is_urgent: false, interruption });
    }
}

/// Helps with the inner pipeline of the batch at the head, if that precedes `position`. It cannot
/// wait for this thread's own batch, so blocking in it is safe, except for the consumer.
fn help_head<T>(buffer: &ReorderBuffer<T>, position: usize, is_consumer: bool) {
    if let Some(team) = buffer.get_head_team(position)
        && !(is_consumer && team.may_block)
    {
        Context::with_current(|cx| cx.map(|cx| team.group.run_as_helper(cx)));
    }
}

/// Submits the chunks of a running batch, and pauses the batch while the window is full.
struct ChunkSubmitter<'a, 'b, T> {
    buffer: &'a ReorderBuffer<T>,
    block_context: &'a BlockContext<'a>,
    deliver_ready: Option<&'b mut dyn FnMut()>,
}

impl<T> Downstream<T> for ChunkSubmitter<'_, '_, T> {
    fn deliver(&mut self, outputs: Vec<T>, is_urgent: bool) -> bool {
        let buffer = self.buffer;
        let start = self.block_context.start();
        let is_consumer = self.deliver_ready.is_some();
        buffer.submit(Chunk { start, end: start, outputs, is_urgent, interruption: None });
        let mut backoff = Backoff::default();
        loop {
            let version = buffer.window.get_version();
            if let Some(deliver_ready) = &mut self.deliver_ready {
                deliver_ready();
            }
            if !self.block_context.is_needed() {
                return false;
            }
            // The consumer's batch may block in a stream that waits for the urgent outputs.
            let may_continue = match is_consumer && is_urgent {
                true => buffer.is_delivered(start),
                false => buffer.has_capacity_for(start),
            };
            if may_continue {
                return true;
            }
            help_head(buffer, start, is_consumer);
            buffer.window.wait_with_backoff(version, &mut backoff);
        }
    }

    fn get_demand(&self) -> Demand {
        self.buffer.get_demand()
    }

    fn set_inner_team(&mut self, team: InnerTeam) {
        self.buffer.set_inner_team(self.block_context.start(), team);
    }
}
