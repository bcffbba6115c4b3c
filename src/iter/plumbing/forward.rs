//! How a native consumer accepts a foreign producer: as a pipeline, which the native driver runs.

use super::hints::DriveHints;
use super::protocol::{Folder, UnindexedConsumer, UnindexedProducer};
use crate::iter::pipeline::{BlockContext, Pipeline, Sink, Stage, Yield, grouped};
use crate::iter::split;

/// For a native consumer: routes the other hidden methods of a trait to `consume_pipeline`.
macro_rules! forward_to_consume_pipeline {
    (Consumer<$item:ty>) => {
        #[inline]
        fn consume_indexed_pipeline<P: Pipeline<Item = $item>>(self, pipeline: P) -> Self::Result {
            self.consume_pipeline(pipeline)
        }

        #[inline]
        fn consume_producer<P>(self, len: usize, producer: P) -> Self::Result
        where
            P: $crate::iter::plumbing::Producer<Item = $item>,
        {
            self.consume_pipeline($crate::iter::plumbing::opened::Opened::from_producer(
                len, producer,
            ))
        }
    };
    (UnindexedConsumer<$item:ty>) => {
        #[inline]
        fn consume_unindexed_producer<P>(self, producer: P) -> Self::Result
        where
            P: $crate::iter::plumbing::UnindexedProducer<Item = $item>,
        {
            $crate::iter::plumbing::forward::drive_as_pipeline(producer, self)
        }
    };
}

pub(super) use forward_to_consume_pipeline;

/// Runs an unindexed producer into a native consumer.
#[inline]
pub(super) fn drive_as_pipeline<P: UnindexedProducer<Item: Send>, C: UnindexedConsumer<P::Item>>(
    producer: P,
    consumer: C,
) -> C::Result {
    let stage = FoldPartStage { may_stop: DriveHints::of(&consumer).may_stop };
    consumer.consume_pipeline(split(producer, P::split).with_stage(stage))
}

/// Pushes the items of one part of an unindexed producer.
struct FoldPartStage {
    /// Whether to poll for a stop after each item, which keeps the loop from being vectorised.
    may_stop: bool,
}

impl<P: UnindexedProducer<Item: Send>> Stage<P> for FoldPartStage {
    type Out = P::Item;
    type State = ();
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn process_item<K: Sink<P::Item>>(
        &self,
        (): &mut (),
        part: P,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        grouped(
            acc,
            sink,
            #[inline(always)]
            |acc, sink| {
                let polled_block = self.may_stop.then(|| sink.block_context());
                part.fold_with(SinkFolder { acc, sink, polled_block }).acc
            },
        )
    }
}

struct SinkFolder<'a, 'b, A, K> {
    acc: A,
    sink: &'a mut K,
    polled_block: Option<&'b BlockContext<'b>>,
}

impl<T, K: Sink<T>> Folder<T> for SinkFolder<'_, '_, K::Acc, K> {
    type Result = K::Acc;

    #[inline(always)]
    fn consume(mut self, item: T) -> Self {
        self.acc = self.sink.push(self.acc, item);
        self
    }

    #[inline(always)]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let items = items.into_iter();
        self.acc = match self.polled_block {
            Some(block) => self.sink.push_each(self.acc, items.take_while(|_| block.is_needed())),
            None => self.sink.push_each(self.acc, items),
        };
        self
    }

    fn complete(self) -> K::Acc {
        self.acc
    }

    #[inline(always)]
    fn full(&self) -> bool {
        self.sink.is_full(&self.acc) || self.polled_block.is_some_and(|block| !block.is_needed())
    }
}
