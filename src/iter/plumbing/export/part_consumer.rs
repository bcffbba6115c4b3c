//! The parts of an unindexed producer as the items of a consumer.

use crate::iter::plumbing::protocol::{
    Consumer, Folder, UnindexedConsumer, UnindexedProducer, split_unindexed,
};

/// Consumes parts of an unindexed producer by folding each into the consumer that it wraps.
pub(super) struct PartConsumer<C>(pub(super) C);

impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> Consumer<P> for PartConsumer<C> {
    type Folder = PartConsumer<C::Folder>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        let (left, right, reducer) = split_unindexed(self.0, index);
        (Self(left), Self(right), reducer)
    }

    fn into_folder(self) -> Self::Folder {
        PartConsumer(self.0.into_folder())
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<P: UnindexedProducer, C: UnindexedConsumer<P::Item>> UnindexedConsumer<P> for PartConsumer<C> {
    fn split_off_left(&self) -> Self {
        Self(self.0.split_off_left())
    }

    fn to_reducer(&self) -> C::Reducer {
        self.0.to_reducer()
    }
}

impl<P: UnindexedProducer, F: Folder<P::Item>> Folder<P> for PartConsumer<F> {
    type Result = F::Result;

    fn consume(self, part: P) -> Self {
        Self(part.fold_with(self.0))
    }

    fn complete(self) -> F::Result {
        self.0.complete()
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}
