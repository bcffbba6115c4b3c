//! Access to the pipeline of an indexed iterator, which a foreign one has only inside its
//! `with_producer`.

use super::opened::Opened;
use super::protocol::{Consumer, Producer, ProducerCallback, UnindexedConsumer};
use crate::iter::pipeline::Pipeline;

/// A closure that is generic over the type of an indexed iterator's pipeline. That pipeline has one
/// item at each position, even if the iterator is foreign.
pub trait PipelineVisitor<T>: Sized {
    type Output;

    fn visit<P: Pipeline<Item = T>>(self, pipeline: P) -> Self::Output;
}

/// Passes the pipeline to a consumer, which it splits only by index.
pub(super) struct DriveConsumer<C>(pub(super) C);

impl<T, C: Consumer<T>> PipelineVisitor<T> for DriveConsumer<C> {
    type Output = C::Result;

    #[inline]
    fn visit<P: Pipeline<Item = T>>(self, pipeline: P) -> C::Result {
        self.0.consume_indexed_pipeline(pipeline)
    }
}

/// Passes the pipeline to an unindexed consumer.
pub(super) struct DriveUnindexedConsumer<C>(pub(super) C);

impl<T, C: UnindexedConsumer<T>> PipelineVisitor<T> for DriveUnindexedConsumer<C> {
    type Output = C::Result;

    #[inline]
    fn visit<P: Pipeline<Item = T>>(self, pipeline: P) -> C::Result {
        self.0.consume_pipeline(pipeline)
    }
}

/// Passes the pipeline to a producer callback.
pub(crate) struct InvokeCallback<CB>(pub(crate) CB);

impl<T, CB: ProducerCallback<T>> PipelineVisitor<T> for InvokeCallback<CB> {
    type Output = CB::Output;

    #[inline]
    fn visit<P: Pipeline<Item = T>>(self, pipeline: P) -> CB::Output {
        self.0.accept_pipeline(pipeline)
    }
}

/// Passes the producer of a foreign iterator with `len` items to `visitor`.
pub(crate) struct VisitProducer<V> {
    pub(crate) len: usize,
    pub(crate) visitor: V,
}

impl<T: Send, V: PipelineVisitor<T>> ProducerCallback<T> for VisitProducer<V> {
    type Output = V::Output;

    #[inline]
    fn callback<P: Producer<Item = T>>(self, producer: P) -> V::Output {
        self.visitor.visit(Opened::from_producer(self.len, producer))
    }

    #[inline]
    fn accept_pipeline<P: Pipeline<Item = T>>(self, pipeline: P) -> V::Output {
        self.visitor.visit(pipeline)
    }
}
