//! The consumer that passes a foreign iterator's items through a [`Sequencer`].

use super::sequencer::{BatchHandler, Segment, Sequencer};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::Pipeline;
use crate::iter::plumbing::export::MAX_ORDERED_LEAF_LEN;
use crate::iter::plumbing::forward::forward_to_consume_pipeline;
use crate::iter::plumbing::protocol::{
    Consumer, DefaultDriver, ExportDriver, Folder, Reducer, UnindexedConsumer, split_unindexed,
};
use crate::pool::current_num_threads;
use crate::unwind::Payload;

/// What all parts of a [`SequencedConsumer`] share.
pub(super) trait OrderedTarget<T: Send>: BatchHandler + Sized {
    fn get_sequencer(&self) -> &Sequencer<T>;

    /// The length at which an unfinished part submits a batch.
    fn max_batch_len(&self) -> usize;

    /// [`Consumer::full`] for the part that owns `segment`. It also records the hints of a probe.
    fn is_part_full(&self, segment: &Segment<'_, T>) -> bool;

    /// Runs the items of `segment` without buffering them, or else returns `pipeline`.
    fn try_run_directly<P: Pipeline<Item = T>>(
        &self,
        segment: &Segment<'_, T>,
        pipeline: P,
    ) -> Result<(), P>;

    /// Passes all items of `iter` to this target. Returns a panic of `iter`.
    fn run_iterator(&self, iter: impl ParallelIterator<Item = T>) -> Result<(), Payload> {
        let drive = |segment| iter.drive_unindexed(SequencedConsumer { target: self, segment });
        self.get_sequencer().run(self, drive)
    }
}

/// A sequencer that holds a leaf for each thread.
pub(super) fn create_sequencer<T>() -> Sequencer<T> {
    Sequencer::new(MAX_ORDERED_LEAF_LEN * current_num_threads())
}

/// One part of the consumer, and also its folder.
struct SequencedConsumer<'a, T, H> {
    target: &'a H,
    segment: Segment<'a, T>,
}

impl<T: Send, H: OrderedTarget<T>> Consumer<T> for SequencedConsumer<'_, T, H> {
    type Folder = Self;
    type Reducer = SequencedReducer;
    type Result = ();

    fn split_at(self, index: usize) -> (Self, Self, SequencedReducer) {
        split_unindexed(self, index)
    }

    fn into_folder(mut self) -> Self {
        self.segment.submit_and_wait(self.target);
        self
    }

    fn full(&self) -> bool {
        self.target.is_part_full(&self.segment)
    }

    forward_to_consume_pipeline!(Consumer<T>);
}

impl<T: Send, H: OrderedTarget<T>> UnindexedConsumer<T> for SequencedConsumer<'_, T, H> {
    fn split_off_left(&self) -> Self {
        Self { target: self.target, segment: self.segment.split_off_left() }
    }

    fn to_reducer(&self) -> SequencedReducer {
        SequencedReducer
    }

    fn consume_pipeline<P: Pipeline<Item = T>>(self, pipeline: P) {
        match self.target.try_run_directly(&self.segment, pipeline) {
            Ok(()) => self.complete(),
            Err(pipeline) => ExportDriver::drive_unindexed(pipeline, self),
        }
    }

    forward_to_consume_pipeline!(UnindexedConsumer<T>);
}

impl<T: Send, H: OrderedTarget<T>> Folder<T> for SequencedConsumer<'_, T, H> {
    type Result = ();

    #[inline]
    fn consume(mut self, item: T) -> Self {
        self.segment.items.push(item);
        if self.segment.items.len() >= self.target.max_batch_len() {
            self.segment.submit_and_wait(self.target);
        }
        self
    }

    fn complete(self) {
        self.segment.complete(self.target);
    }

    #[inline]
    fn full(&self) -> bool {
        self.target.is_full()
    }
}

/// The reducer of parts whose items have left through a [`Sequencer`].
struct SequencedReducer;

impl Reducer<()> for SequencedReducer {
    fn reduce(self, (): (), (): ()) {}
}
