//! Pushes the items of a foreign iterator into a sink that exists on only one thread.

use std::mem::{self, DropGuard};
use std::panic::resume_unwind;

use super::segment_consumer::{OrderedTarget, create_sequencer};
use super::sequencer::{BatchHandler, Segment, Sequencer};
use super::thread_bound::ThreadBound;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{BlockContext, InnerEnd, Options, Pipeline, Sink, Source, Stage, Then};
use crate::iter::plumbing::hints::{self, LeafOrder};
use crate::iter::sources::OwnedSlice;
use crate::unwind;

/// The most items that are pushed together. A longer batch takes more memory and delays its first
/// item; a shorter one leaves threads less to share. It also fixes the grouping of a reduction.
const BATCH_LEN: usize = 1024;

/// Implements [`ForeignIter::push_in_order`](crate::iter::pipeline::ForeignIter::push_in_order).
pub(super) fn push<I: ParallelIterator, G: Stage<I::Item>, K: Sink<G::Out>>(
    iter: I,
    stage: &G,
    acc: K::Acc,
    sink: &mut K,
) -> K::Acc {
    let in_order = InOrderTarget {
        sequencer: create_sequencer(),
        stage,
        block_context: sink.block_context(),
        target: ThreadBound::new(SinkState { acc: Some(acc), sink, pending: Vec::new() }),
    };
    let outcome = in_order.run_iterator(iter);
    in_order.target.with(|target| in_order.push_pending(target));

    let SinkState { acc, sink, .. } = in_order.target.into_inner();
    match (outcome, acc) {
        (Ok(()), acc) => acc.expect("a foreign iterator caught a panic of its consumer"),
        (Err(payload), Some(acc)) if sink.is_full(&acc) => {
            unwind::discard(payload);
            acc
        }
        (Err(payload), _) => resume_unwind(payload),
    }
}

/// What all parts of the consumer share.
struct InOrderTarget<'a, T, G: Stage<T>, K: Sink<G::Out>> {
    sequencer: Sequencer<T>,
    stage: &'a G,
    block_context: &'a BlockContext<'a>,
    target: ThreadBound<SinkState<'a, T, K::Acc, K>>,
}

struct SinkState<'a, T, Acc, K> {
    /// `None` during a push, and after a push has panicked.
    acc: Option<Acc>,
    sink: &'a mut K,
    /// The next items, which do not yet fill a batch of a fixed grouping.
    pending: Vec<T>,
}

impl<T: Send, G: Stage<T>, K: Sink<G::Out>> InOrderTarget<'_, T, G, K> {
    fn push_pipeline<S: Source, H: Stage<S::Item, Out = G::Out>>(
        &self,
        target: &mut SinkState<'_, T, K::Acc, K>,
        source: S,
        stage: &H,
    ) {
        let Some(mut acc) = target.acc.take() else { return };
        let is_needed = |acc: &K::Acc, sink: &K| !sink.is_full(acc) && !self.is_interrupted();
        // The guard also stops the other parts if the push panics.
        let stop = DropGuard::new(&self.sequencer, Sequencer::stop);
        if is_needed(&acc, target.sink) {
            let state = &mut H::State::default();
            acc = target.sink.push_all(acc, source, stage, state);
            acc = stage.flush(state, acc, target.sink);
        }
        if is_needed(&acc, target.sink) {
            DropGuard::dismiss(stop);
        }
        target.acc = Some(acc);
    }

    fn is_interrupted(&self) -> bool {
        self.stage.is_closed() || !self.block_context.is_needed()
    }

    fn push_pending(&self, target: &mut SinkState<'_, T, K::Acc, K>) {
        let mut batch = mem::take(&mut target.pending);
        if !batch.is_empty() {
            self.push_pipeline(target, OwnedSlice::from_tail(&mut batch, 0), self.stage);
        }
    }
}

impl<T: Send, G: Stage<T>, K: Sink<G::Out>> BatchHandler for InOrderTarget<'_, T, G, K> {
    fn runs_on_current_thread(&self) -> bool {
        self.target.is_accessible()
    }

    fn handle_ready_batches(&self) {
        self.target.with(|target| {
            while let Some(batch) = self.sequencer.pop_batch() {
                if !target.sink.needs_fixed_grouping() {
                    target.pending = batch;
                    self.push_pending(target);
                    continue;
                }
                for item in batch {
                    target.pending.push(item);
                    if target.pending.len() == BATCH_LEN {
                        self.push_pending(target);
                    }
                }
            }
        });
    }

    fn is_full(&self) -> bool {
        self.sequencer.is_stopped() || self.is_interrupted()
    }
}

impl<T: Send, G: Stage<T>, K: Sink<G::Out>> OrderedTarget<T> for InOrderTarget<'_, T, G, K> {
    fn get_sequencer(&self) -> &Sequencer<T> {
        &self.sequencer
    }

    fn max_batch_len(&self) -> usize {
        BATCH_LEN
    }

    fn is_part_full(&self, _: &Segment<'_, T>) -> bool {
        hints::record(|hints| {
            hints.options.restrict(&self.block_context.nest().to_options());
            hints.order = LeafOrder::Sequential;
            hints.may_stop = true;
        });
        self.is_full()
    }

    fn try_run_directly<P: Pipeline<Item = T>>(
        &self,
        segment: &Segment<'_, T>,
        mut pipeline: P,
    ) -> Result<(), P> {
        self.handle_ready_batches();
        let is_pushed = self.target.with(|target| {
            if !segment.try_bypass() {
                return false;
            }
            self.push_pending(target);
            let mut options = Options::DEFAULT;
            let (source, stage) = pipeline.open(&mut options);
            let inner_end = InnerEnd(options);
            self.push_pipeline(target, source, &Then(Then(stage, &inner_end), self.stage));
            true
        });
        if is_pushed == Some(true) { Ok(()) } else { Err(pipeline) }
    }
}
