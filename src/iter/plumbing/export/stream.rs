//! Runs a stream, such as `par_bridge`, into a foreign consumer.
//!
//! A stream cannot be split in advance. So the native driver runs it as a source whose items are
//! leaves: a batch of the stream with the matching part of the consumer.

use std::iter;
use std::marker::PhantomData;

use crate::iter::adaptors::apply_options;
use crate::iter::pipeline::{OPEN_ENDED, ReadAhead, Source, Yield, take_prefix};
use crate::iter::plumbing::hints::DriveHints;
use crate::iter::plumbing::protocol::{Reducer, UnindexedConsumer, complete_empty};
use crate::iter::{ParallelIterator, from_source};
use crate::sync::Mutex;

pub(super) fn drive_stream<S: Source, T, C: UnindexedConsumer<T>>(
    stream: S,
    consumer: C,
    hints: &DriveHints,
    fold_leaf: &(dyn Fn(S, C) -> C::Result + Sync),
) -> C::Result {
    let last_consumer = Mutex::new(consumer);
    let leaves = StreamLeaves {
        stream: Some(stream),
        consumer: None,
        last_consumer: &last_consumer,
        // The lengths of the batches depend on the schedule.
        max_leaf_len: if hints.needs_fixed_grouping { 1 } else { usize::MAX },
        item: PhantomData,
    };
    let results = from_source(leaves).map(|(leaf, consumer)| fold_leaf(leaf, consumer));
    let result = apply_options(&hints.options, results).reduce_with(|left, right| {
        let reducer = last_consumer.lock().to_reducer();
        reducer.reduce(left, right)
    });
    result.unwrap_or_else(|| complete_empty(last_consumer.into_inner()))
}

/// A part of a stream. Each leaf is the item of its first position.
struct StreamLeaves<'a, S, T, C> {
    /// `None` once the consumer is full.
    stream: Option<S>,
    /// `None` for the last part, which uses `last_consumer`, and for an empty part.
    consumer: Option<C>,
    last_consumer: &'a Mutex<C>,
    max_leaf_len: usize,
    item: PhantomData<fn(T)>,
}

impl<S, T, C: UnindexedConsumer<T>> StreamLeaves<'_, S, T, C> {
    fn split_off_consumer(&self) -> C {
        match &self.consumer {
            Some(consumer) => consumer.split_off_left(),
            None => self.last_consumer.lock().split_off_left(),
        }
    }
}

impl<S: Source, T, C: UnindexedConsumer<T>> Source for StreamLeaves<'_, S, T, C> {
    type Item = (S, C);
    const YIELD: Yield = Yield::AtMostOne;
    const IS_STREAM: bool = true;

    fn len(&self) -> usize {
        self.stream.as_ref().map_or(0, S::len)
    }

    fn split_at(mut self, index: usize) -> (Self, Self) {
        let (front, back) = self.stream.take().map(|stream| stream.split_at(index)).unzip();
        let mut front = Self { stream: front, consumer: None, ..self };
        if front.len() > 0 {
            front.consumer = Some(self.split_off_consumer());
        }
        self.stream = back;
        if self.len() == OPEN_ENDED && self.last_consumer.lock().full() {
            self.stream = None;
        }
        (front, self)
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        self.stream.as_mut()?.start_read_ahead(max_len)
    }

    fn into_items(mut self) -> impl Iterator<Item = (S, C)> {
        iter::from_fn(move || {
            let leaf =
                take_prefix(&mut self.stream, self.max_leaf_len).filter(|leaf| leaf.len() > 0)?;
            let own_consumer = self.consumer.take_if(|_| self.stream.is_none());
            Some((leaf, own_consumer.unwrap_or_else(|| self.split_off_consumer())))
        })
    }
}
