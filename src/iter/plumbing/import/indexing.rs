//! `enumerate`, `take` and `skip` after a foreign iterator that has an `opt_len`.
//!
//! Such an iterator splits its consumer only by index, which gives each part the index of its first
//! item.

use std::marker::PhantomData;
use std::ops::Range;

use crate::iter::pipeline::{Applied, Pipeline};
use crate::iter::plumbing::forward::forward_to_consume_pipeline;
use crate::iter::plumbing::hints;
use crate::iter::plumbing::native::IndexOp;
use crate::iter::plumbing::protocol::{
    Consumer, DefaultDriver, ExportDriver, Folder, UnindexedConsumer,
};

/// The consumer of an iterator that splits it only by index.
pub(super) struct OffsetConsumer<'a, O, C> {
    pub(super) operator: &'a O,
    /// The index of the part's first item, or `None` if the consumer has not been split.
    pub(super) offset: Option<usize>,
    pub(super) base: C,
}

impl<T: Send, O: IndexOp<T>, C: UnindexedConsumer<O::Out>> Consumer<T>
    for OffsetConsumer<'_, O, C>
{
    type Folder = OffsetFolder<O, C::Folder>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        let Self { operator, offset, base } = self;
        let start = offset.unwrap_or(0);
        let middle = start.saturating_add(index);
        let range = operator.index_range();
        let output_count = middle.min(range.end).saturating_sub(start.max(range.start));
        let (left, right, reducer) = base.split_at(output_count);
        let left = Self { operator, offset: Some(start), base: left };
        (left, Self { operator, offset: Some(middle), base: right }, reducer)
    }

    fn into_folder(self) -> Self::Folder {
        OffsetFolder {
            index: self.offset.unwrap_or(0),
            range: self.operator.index_range(),
            base: self.base.into_folder(),
            operator: PhantomData,
        }
    }

    fn full(&self) -> bool {
        let is_base_full = self.base.full();
        let end = self.operator.index_range().end;
        let offset = self.offset.unwrap_or(0);
        if end != usize::MAX {
            hints::record(|hints| hints.item_limit = end.saturating_sub(offset));
        }
        is_base_full || offset >= end
    }

    forward_to_consume_pipeline!(Consumer<T>);
}

impl<T: Send, O: IndexOp<T>, C: UnindexedConsumer<O::Out>> UnindexedConsumer<T>
    for OffsetConsumer<'_, O, C>
{
    fn split_off_left(&self) -> Self {
        panic!("an iterator whose `opt_len` is `Some` called `split_off_left`, not `split_at`")
    }

    fn to_reducer(&self) -> C::Reducer {
        self.base.to_reducer()
    }

    fn consume_pipeline<P: Pipeline<Item = T>>(self, pipeline: P) -> C::Result {
        if self.offset.is_some() {
            return ExportDriver::drive_unindexed(pipeline, self);
        }
        self.base.consume_pipeline(Applied { base: pipeline, operator: self.operator.clone() })
    }

    forward_to_consume_pipeline!(UnindexedConsumer<T>);
}

pub(super) struct OffsetFolder<O, F> {
    /// The index of the next item.
    index: usize,
    range: Range<usize>,
    base: F,
    operator: PhantomData<O>,
}

impl<T, O: IndexOp<T>, F: Folder<O::Out>> Folder<T> for OffsetFolder<O, F> {
    type Result = F::Result;

    #[inline(always)]
    fn consume(mut self, item: T) -> Self {
        if self.range.contains(&self.index) {
            self.base = self.base.consume(O::make_output(self.index, item));
        }
        self.index += 1;
        self
    }

    #[inline(always)]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let mut items = items.into_iter();
        while self.index < self.range.start && !self.base.full() && items.next().is_some() {
            self.index += 1;
        }
        if self.index >= self.range.start {
            let indexed_items = (self.index..self.range.end).zip(items);
            self.base = self.base.consume_iter(indexed_items.map(|(index, item)| {
                self.index = index + 1;
                O::make_output(index, item)
            }));
        }
        self
    }

    fn complete(self) -> F::Result {
        self.base.complete()
    }

    #[inline(always)]
    fn full(&self) -> bool {
        self.index >= self.range.end || self.base.full()
    }
}
