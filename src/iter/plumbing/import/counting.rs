//! `enumerate`, `take` and `skip` after a foreign iterator without an `opt_len`.
//!
//! Each part of the consumer buffers its items until the lengths of all earlier parts are known.
//! A part publishes its length before it passes its items on, so the later stages run in parallel.

use std::collections::VecDeque;
use std::iter;
use std::panic::resume_unwind;

use super::segment_consumer::{OrderedTarget, create_sequencer};
use super::sequencer::{BatchHandler, Segment, Sequencer};
use crate::iter::pipeline::{Applied, Options, Pipeline};
use crate::iter::plumbing::export::{MAX_ORDERED_LEAF_LEN, run_in_order};
use crate::iter::plumbing::hints::{self, DriveHints, LeafOrder};
use crate::iter::plumbing::native::IndexOp;
use crate::iter::plumbing::protocol::{Consumer, Reducer, UnindexedConsumer, complete_empty};
use crate::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::sync::Mutex;
use crate::unwind::{self, Payload};

/// Passes the items of `base` through `operator` to `consumer`.
pub(super) fn drive_counted<I, O, C>(base: I, operator: &O, consumer: C) -> C::Result
where
    I: ParallelIterator,
    O: IndexOp<I::Item>,
    C: UnindexedConsumer<O::Out>,
{
    let hints = DriveHints::of(&consumer);
    let counter = IndexCounter {
        sequencer: create_sequencer(),
        operator,
        cursor: Mutex::new(BatchCursor { consumer: Some(consumer), item_count: 0, batch_count: 0 }),
        outcomes: Mutex::new(BatchOutcomes {
            merged: None,
            merged_count: 0,
            later: VecDeque::new(),
        }),
        options: hints.options,
        supports_markers: hints.supports_markers,
    };
    if operator.index_range().end == 0 {
        counter.sequencer.stop();
    }
    let outcome = counter.run_iterator(base);

    let BatchCursor { consumer, item_count, .. } = counter.cursor.into_inner();
    let mut outcomes = counter.outcomes.into_inner();
    // A batch that panicked is the first one that has not been merged.
    if let Some(Some(Err((payload, marker)))) = outcomes.later.pop_front() {
        resume_unless_past_result(payload, marker.is_some_and(|marker: C| marker.full()));
    } else if let Err(payload) = outcome {
        let is_past_range = item_count >= operator.index_range().end;
        resume_unless_past_result(
            payload,
            consumer.as_ref().is_some_and(|rest| is_past_range || rest.full()),
        );
    }
    outcomes.merged.unwrap_or_else(|| {
        complete_empty(consumer.expect("a foreign iterator caught a panic of its consumer"))
    })
}

/// Resumes a panic, unless it lies past the items that decide the result.
fn resume_unless_past_result(payload: Payload, is_past_result: bool) {
    if !is_past_result {
        resume_unwind(payload);
    }
    unwind::discard(payload);
}

/// Unlike a closure in [`IndexCounter`], it has one type for all consumers, which share its pipeline.
#[inline(always)]
fn make_output<T, O: IndexOp<T>>((index, item): (usize, T)) -> O::Out {
    O::make_output(index, item)
}

/// What all parts of the consumer share.
struct IndexCounter<'a, T, O: IndexOp<T>, C: Consumer<O::Out>> {
    sequencer: Sequencer<T>,
    operator: &'a O,
    cursor: Mutex<BatchCursor<C>>,
    outcomes: Mutex<BatchOutcomes<C, C::Result>>,
    options: Options,
    supports_markers: bool,
}

struct BatchCursor<C> {
    /// The consumer of all later batches. `None` once a whole pipeline has taken it.
    consumer: Option<C>,
    item_count: usize,
    batch_count: usize,
}

struct ClaimedBatch<T, C> {
    items: Vec<T>,
    /// The index of the first item.
    offset: usize,
    batch_index: usize,
    consumer: C,
    /// An unused consumer from just before the batch. See `DriveHints::supports_markers`.
    marker: Option<C>,
}

/// The result of one batch. A panic comes with the batch's marker.
type BatchOutcome<C, R> = Result<R, (Payload, Option<C>)>;

struct BatchOutcomes<C, R> {
    /// The combined result of the first `merged_count` batches.
    merged: Option<R>,
    merged_count: usize,
    /// The outcomes of the following batches, or `None` for one that is running.
    later: VecDeque<Option<BatchOutcome<C, R>>>,
}

impl<T: Send, O: IndexOp<T>, C: UnindexedConsumer<O::Out>> IndexCounter<'_, T, O, C> {
    /// Takes the next batch in source order, if it is ready.
    fn claim_batch(&self) -> Option<ClaimedBatch<T, C>> {
        let mut cursor = self.cursor.lock();
        let rest = cursor.consumer.as_ref().filter(|_| !self.is_full())?;
        let items = self.sequencer.pop_batch()?;
        let marker = self.supports_markers.then(|| rest.split_off_left());
        let consumer = rest.split_off_left();
        let offset = cursor.item_count;
        let batch_index = cursor.batch_count;
        cursor.item_count += items.len();
        cursor.batch_count += 1;
        if cursor.item_count >= self.operator.index_range().end {
            self.sequencer.stop();
        }
        Some(ClaimedBatch { items, offset, batch_index, consumer, marker })
    }

    /// Passes the outputs of `batch` to its consumer.
    fn run_batch(&self, batch: ClaimedBatch<T, C>) {
        let ClaimedBatch { mut items, offset, batch_index, consumer, marker } = batch;
        let range = self.operator.index_range();
        let outcome = unwind::catch(|| {
            items.truncate(range.end - offset);
            items.drain(..range.start.saturating_sub(offset).min(items.len()));
            let first_index = offset.max(range.start);
            let indices = (first_index..first_index + items.len()).into_par_iter();
            let outputs = indices.zip(items).map(make_output::<T, O>);
            outputs.drive_unindexed(consumer)
        });
        if outcome.is_err() || self.is_consumer_full() {
            self.sequencer.stop();
        }
        self.merge(batch_index, outcome.map_err(|payload| (payload, marker)));
    }

    /// Merges results strictly from left to right, so that the grouping follows only the batches.
    fn merge(&self, batch_index: usize, outcome: BatchOutcome<C, C::Result>) {
        let BatchOutcomes { merged, merged_count, later } = &mut *self.outcomes.lock();
        let index = batch_index - *merged_count;
        later.resize_with(later.len().max(index + 1), || None);
        later[index] = Some(outcome);
        while let Some(Some(Ok(right))) =
            later.pop_front_if(|outcome| matches!(outcome, Some(Ok(_))))
        {
            let reducer = self.cursor.lock().consumer.as_ref().map(C::to_reducer);
            *merged = Some(match merged.take().zip(reducer) {
                Some((left, reducer)) => reducer.reduce(left, right),
                None => right,
            });
            *merged_count += 1;
        }
    }

    fn is_consumer_full(&self) -> bool {
        self.cursor.lock().consumer.as_ref().is_none_or(C::full)
    }
}

impl<T: Send, O: IndexOp<T>, C: UnindexedConsumer<O::Out>> BatchHandler
    for IndexCounter<'_, T, O, C>
{
    fn runs_on_current_thread(&self) -> bool {
        true
    }

    fn handle_ready_batches(&self) {
        let claims = iter::from_fn(|| self.claim_batch());
        let batches = Vec::from_iter(claims.map(|batch| Mutex::new(Some(batch))));
        let run_batch = |index: usize| {
            self.run_batch(batches[index].lock().take().expect("each batch runs once"));
            true
        };
        // The threads that buffered the later batches run other parts by now, so a loop shares those.
        if batches.len() > 1 && self.options.allows_whole_pool() {
            run_in_order(&Options::DEFAULT, batches.len(), &run_batch);
        } else {
            for index in 0..batches.len() {
                run_batch(index);
            }
        }
    }

    fn is_full(&self) -> bool {
        self.sequencer.is_stopped() || self.options.is_cancelled()
    }
}

impl<T: Send, O: IndexOp<T>, C: UnindexedConsumer<O::Out>> OrderedTarget<T>
    for IndexCounter<'_, T, O, C>
{
    fn get_sequencer(&self) -> &Sequencer<T> {
        &self.sequencer
    }

    /// A whole leaf must fit, or else the leaves after it would wait for its later stages.
    fn max_batch_len(&self) -> usize {
        (MAX_ORDERED_LEAF_LEN + 1).min(self.operator.index_range().end)
    }

    fn is_part_full(&self, segment: &Segment<'_, T>) -> bool {
        let is_consumer_full = self.is_consumer_full();
        hints::record(|hints| {
            hints.order = hints.order.max(LeafOrder::FrontFirst);
            hints.may_stop = true;
            // An unused part would block all items after it.
            hints.supports_markers = false;
            if segment.is_whole() {
                hints.item_limit = self.operator.index_range().end;
            }
        });
        is_consumer_full || self.is_full()
    }

    fn try_run_directly<P: Pipeline<Item = T>>(
        &self,
        segment: &Segment<'_, T>,
        pipeline: P,
    ) -> Result<(), P> {
        let whole_consumer = self.cursor.lock().consumer.take_if(|_| segment.is_whole());
        let Some(consumer) = whole_consumer else { return Err(pipeline) };
        let pipeline = Applied { base: pipeline, operator: self.operator.clone() };
        self.merge(0, Ok(consumer.consume_pipeline(pipeline)));
        Ok(())
    }
}
