//! One foreign source of each kind, a delegating newtype, and a foreign terminal.

use std::ops::Range;
use std::vec;

use parlin::iter::plumbing::*;
use parlin::prelude::*;

/// An indexed iterator that is its own `Producer`. It may report a wrong length.
pub struct ProducerIter<T> {
    pub items: Vec<T>,
    pub len: usize,
}

impl<T> ProducerIter<T> {
    pub fn new(items: impl IntoIterator<Item = T>) -> Self {
        let items = Vec::from_iter(items);
        Self { len: items.len(), items }
    }
}

impl<T: Send> ParallelIterator for ProducerIter<T> {
    type Item = T;

    fn drive_unindexed<C: UnindexedConsumer<T>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.len)
    }
}

impl<T: Send> IndexedParallelIterator for ProducerIter<T> {
    fn len(&self) -> usize {
        self.len
    }

    fn drive<C: Consumer<T>>(self, consumer: C) -> C::Result {
        bridge_producer_consumer(self.len, VecProducer(self.items), consumer)
    }

    fn with_producer<CB: ProducerCallback<T>>(self, callback: CB) -> CB::Output {
        callback.callback(VecProducer(self.items))
    }
}

struct VecProducer<T>(Vec<T>);

impl<T: Send> Producer for VecProducer<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> vec::IntoIter<T> {
        self.0.into_iter()
    }

    fn split_at(mut self, index: usize) -> (Self, Self) {
        let back = self.0.split_off(index.min(self.0.len()));
        (self, Self(back))
    }
}

/// A range that is its own `UnindexedProducer`, and splits unevenly.
pub struct UnindexedRange(pub Range<u64>);

impl ParallelIterator for UnindexedRange {
    type Item = u64;

    fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
        bridge_unindexed(self, consumer)
    }
}

impl UnindexedProducer for UnindexedRange {
    type Item = u64;

    fn split(self) -> (Self, Option<Self>) {
        let Range { start, end } = self.0;
        match (end - start) / 3 {
            0 => (self, None),
            third => (Self(start..start + third), Some(Self(start + third..end))),
        }
    }

    fn fold_with<F: Folder<u64>>(self, folder: F) -> F {
        folder.consume_iter(self.0)
    }
}

/// A range that calls no bridge function, and schedules itself with `join`.
pub struct JoinedRange(pub Range<u64>);

impl ParallelIterator for JoinedRange {
    type Item = u64;

    fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
        let Range { start, end } = self.0;
        if consumer.full() {
            return consumer.into_folder().complete();
        }
        if end - start <= 50 {
            return consumer.into_folder().consume_iter(self.0).complete();
        }
        let middle = start.midpoint(end);
        let left = consumer.split_off_left();
        let reducer = consumer.to_reducer();
        let (left, right) = parlin::join(
            || Self(start..middle).drive_unindexed(left),
            || Self(middle..end).drive_unindexed(consumer),
        );
        reducer.reduce(left, right)
    }
}

/// Delegates each method to the iterator that it wraps.
pub struct Newtype<I>(pub I);

impl<I: ParallelIterator> ParallelIterator for Newtype<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive_unindexed(consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        self.0.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Newtype<I> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.0.drive(consumer)
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.0.with_producer(callback)
    }
}

/// Collects into a vector. Given a length, it asserts that it is split only at true indices.
pub struct CollectConsumer<T> {
    expected_len: Option<usize>,
    items: Vec<T>,
}

impl<T> CollectConsumer<T> {
    pub fn new(expected_len: Option<usize>) -> Self {
        Self { expected_len, items: Vec::new() }
    }
}

impl<T: Send> Consumer<T> for CollectConsumer<T> {
    type Folder = Self;
    type Reducer = AppendReducer;
    type Result = Vec<T>;

    fn split_at(self, index: usize) -> (Self, Self, AppendReducer) {
        let left = Self::new(self.expected_len.and(Some(index)));
        let right = Self::new(self.expected_len.map(|len| len - index));
        (left, right, AppendReducer)
    }

    fn into_folder(self) -> Self {
        self
    }

    fn full(&self) -> bool {
        false
    }
}

impl<T: Send> UnindexedConsumer<T> for CollectConsumer<T> {
    fn split_off_left(&self) -> Self {
        assert_eq!(self.expected_len, None, "`opt_len` promised splits by index");
        Self::new(None)
    }

    fn to_reducer(&self) -> AppendReducer {
        AppendReducer
    }
}

impl<T> Folder<T> for CollectConsumer<T> {
    type Result = Vec<T>;

    fn consume(mut self, item: T) -> Self {
        self.items.push(item);
        self
    }

    fn complete(self) -> Vec<T> {
        assert_eq!(self.items.len(), self.expected_len.unwrap_or(self.items.len()));
        self.items
    }

    fn full(&self) -> bool {
        false
    }
}

pub struct AppendReducer;

impl<T> Reducer<Vec<T>> for AppendReducer {
    fn reduce(self, mut left: Vec<T>, mut right: Vec<T>) -> Vec<T> {
        left.append(&mut right);
        left
    }
}
