//! The public traits and functions of the protocol.

use crate::iter::pipeline::Pipeline;

/// A sequence of a known length that can be split at any index.
///
/// A producer does not report its length. Whoever splits it keeps track of that.
pub trait Producer: Send + Sized {
    /// What the producer yields.
    type Item;

    /// The sequential iterator over one part.
    type IntoIter: Iterator<Item = Self::Item> + DoubleEndedIterator + ExactSizeIterator;

    /// Iterates over the items on the current thread.
    fn into_iter(self) -> Self::IntoIter;

    /// The length of the shortest part that is worth splitting off.
    fn min_len(&self) -> usize {
        1
    }

    /// The length above which a part should be split, even if no thread is idle.
    fn max_len(&self) -> usize {
        usize::MAX
    }

    /// Returns the items before `index`, and the rest. `index` is at most the length.
    fn split_at(self, index: usize) -> (Self, Self);

    /// Passes the items to `folder` in order, until it is full.
    #[inline]
    fn fold_with<F: Folder<Self::Item>>(self, folder: F) -> F {
        folder.consume_iter(self.into_iter())
    }
}

/// A closure that is generic over the type of [`Producer`] that it receives, for
/// [`with_producer`](crate::iter::IndexedParallelIterator::with_producer).
pub trait ProducerCallback<T> {
    /// What the closure returns.
    type Output;

    /// Calls the closure.
    fn callback<P: Producer<Item = T>>(self, producer: P) -> Self::Output;

    /// Receives a native pipeline with one item at each position.
    #[doc(hidden)]
    fn accept_pipeline<P: Pipeline<Item = T>>(self, pipeline: P) -> Self::Output
    where
        Self: Sized,
    {
        ExportDriver::call_with_producer(pipeline, self)
    }
}

/// A sequence that chooses its own split points, as a hash table or a tree does.
pub trait UnindexedProducer: Send + Sized {
    /// What the producer yields.
    type Item;

    /// Returns the earlier and the later part, or `self` and `None` if it cannot be split.
    fn split(self) -> (Self, Option<Self>);

    /// Passes the items to `folder` in order, until it is full.
    fn fold_with<F: Folder<Self::Item>>(self, folder: F) -> F;
}

/// The receiver of a parallel iterator's items.
///
/// It is split together with the items. Each part becomes a [`Folder`] on some thread, and the
/// [`Reducer`] of each split combines the results of its two sides.
pub trait Consumer<Item>: Send + Sized {
    /// The sequential form of one part.
    type Folder: Folder<Item, Result = Self::Result>;

    /// Combines the results of two adjacent parts.
    type Reducer: Reducer<Self::Result>;

    /// What the consumer computes.
    type Result: Send;

    /// Returns the consumer of the items before `index`, the consumer of the rest, and the reducer
    /// of their results.
    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer);

    /// Begins to consume this part on the current thread.
    fn into_folder(self) -> Self::Folder;

    /// Whether the result no longer depends on this part's items. An adaptor's consumer must
    /// forward this call to the consumer that it wraps.
    fn full(&self) -> bool;

    /// Consumes a native pipeline with one item at each position.
    #[doc(hidden)]
    fn consume_indexed_pipeline<P: Pipeline<Item = Item>>(self, pipeline: P) -> Self::Result {
        ExportDriver::drive_indexed(pipeline, self)
    }

    /// Consumes the `len` items of `producer`.
    #[doc(hidden)]
    fn consume_producer<P: Producer<Item = Item>>(self, len: usize, producer: P) -> Self::Result {
        ExportDriver::drive_producer(len, producer, self)
    }
}

/// A [`Consumer`] that can be split without an index, for iterators of unknown length.
pub trait UnindexedConsumer<I>: Consumer<I> {
    /// Returns a consumer for items that come before those of `self`.
    fn split_off_left(&self) -> Self;

    /// Returns a reducer for the results of parts that were split off this consumer.
    fn to_reducer(&self) -> Self::Reducer;

    /// Consumes any native pipeline.
    #[doc(hidden)]
    fn consume_pipeline<P: Pipeline<Item = I>>(self, pipeline: P) -> Self::Result {
        ExportDriver::drive_unindexed(pipeline, self)
    }

    /// Consumes the items of `producer`.
    #[doc(hidden)]
    fn consume_unindexed_producer<P: UnindexedProducer<Item = I>>(
        self,
        producer: P,
    ) -> Self::Result {
        ExportDriver::drive_unindexed_producer(producer, self)
    }
}

/// One part of a [`Consumer`], which receives consecutive items on one thread.
pub trait Folder<Item>: Sized {
    /// What the part computes.
    type Result;

    /// Adds the next item.
    fn consume(self, item: Item) -> Self;

    /// Adds the items of `iter` in order, until the folder is [`full`](Self::full).
    #[inline(always)]
    fn consume_iter<I: IntoIterator<Item = Item>>(mut self, iter: I) -> Self {
        for item in iter {
            self = self.consume(item);
            if self.full() {
                break;
            }
        }
        self
    }

    /// Ends the part, and returns its result.
    fn complete(self) -> Self::Result;

    /// Whether further items would not change the result.
    fn full(&self) -> bool;
}

/// Combines the results of the two sides of a split [`Consumer`].
pub trait Reducer<Result> {
    /// `left` is the result of the earlier items, and `right` that of the later ones.
    fn reduce(self, left: Result, right: Result) -> Result;
}

/// Passes the `len` items of `producer` to `consumer`, in parallel.
#[inline]
pub fn bridge_producer_consumer<P, C>(len: usize, producer: P, consumer: C) -> C::Result
where
    P: Producer,
    C: Consumer<P::Item>,
{
    consumer.consume_producer(len, producer)
}

/// Passes the items of `producer` to `consumer`, in parallel.
#[inline]
pub fn bridge_unindexed<P, C>(producer: P, consumer: C) -> C::Result
where
    P: UnindexedProducer,
    C: UnindexedConsumer<P::Item>,
{
    consumer.consume_unindexed_producer(producer)
}

/// The default bodies of the hidden methods. They use only the public methods of their arguments.
pub(super) trait DefaultDriver {
    /// Runs `pipeline`, which has one item at each position. It splits `consumer` only by index.
    fn drive_indexed<P: Pipeline, C: Consumer<P::Item>>(pipeline: P, consumer: C) -> C::Result;

    fn drive_unindexed<P: Pipeline, C: UnindexedConsumer<P::Item>>(
        pipeline: P,
        consumer: C,
    ) -> C::Result;

    /// Unlike those of a pipeline, the items of a producer need not be `Send`.
    fn drive_producer<P: Producer, C: Consumer<P::Item>>(
        len: usize,
        producer: P,
        consumer: C,
    ) -> C::Result;

    fn drive_unindexed_producer<P: UnindexedProducer, C: UnindexedConsumer<P::Item>>(
        producer: P,
        consumer: C,
    ) -> C::Result;

    /// Opens `pipeline`, which has one item at each position, and passes it to `callback`.
    fn call_with_producer<P: Pipeline, CB: ProducerCallback<P::Item>>(
        pipeline: P,
        callback: CB,
    ) -> CB::Output;
}

/// The one [`DefaultDriver`], which `export` implements.
pub(super) struct ExportDriver;

/// `Consumer::split_at` for items whose indices are unknown.
pub(super) fn split_unindexed<T, C: UnindexedConsumer<T>>(
    consumer: C,
    _index: usize,
) -> (C, C, C::Reducer) {
    let left = consumer.split_off_left();
    let reducer = consumer.to_reducer();
    (left, consumer, reducer)
}

/// The result of a part that receives no items.
pub(super) fn complete_empty<T, C: Consumer<T>>(consumer: C) -> C::Result {
    consumer.into_folder().complete()
}
