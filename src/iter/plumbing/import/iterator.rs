//! The traits through which pipelines and adaptors run a foreign iterator.

use super::indexing::OffsetConsumer;
use super::{counting, in_order, terminal};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{self, BlockContext, ForeignIter, Sink, Stage};
use crate::iter::plumbing::export::StageConsumer;
use crate::iter::plumbing::native::{ForeignBase, IndexOp};
use crate::iter::plumbing::protocol::UnindexedConsumer;

#[doc(hidden)]
impl<T: Send, I: ParallelIterator<Item = T>> ForeignIter for I {
    type Item = T;

    #[inline]
    fn drive<G: Stage<T>, C: pipeline::Consumer<G::Out>>(
        self,
        stage: &G,
        consumer: &C,
        parent: &BlockContext<'_>,
        needs_fixed_grouping: bool,
    ) -> C::Acc {
        terminal::drive(self, stage, consumer, parent, needs_fixed_grouping)
    }

    #[inline]
    fn push_in_order<G: Stage<T>, K: Sink<G::Out>>(
        self,
        stage: &G,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        in_order::push(self, stage, acc, sink)
    }
}

impl<I: ParallelIterator> ForeignBase for I {
    #[inline]
    fn drive_through_stage<G, C>(self, stage: &G, consumer: C) -> C::Result
    where
        G: Stage<I::Item>,
        C: UnindexedConsumer<G::Out>,
    {
        self.drive_unindexed(StageConsumer { stage, base: consumer })
    }

    #[inline]
    fn drive_through_index_op<O, C>(self, operator: &O, consumer: C) -> C::Result
    where
        O: IndexOp<I::Item>,
        C: UnindexedConsumer<O::Out>,
    {
        match self.opt_len() {
            Some(_) => {
                self.drive_unindexed(OffsetConsumer { operator, offset: None, base: consumer })
            }
            None => counting::drive_counted(self, operator, consumer),
        }
    }
}
