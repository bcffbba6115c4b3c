//! Sources that consist of several segments, as a chain does.
//!
//! One loop over all segments would test for each item which segment it is in, and would not be
//! vectorised. So the driver passes each segment to the consumer as a block of its own.

use super::source::{SegmentVisitor, Source, Yield};

/// Maps items through `wrap`: those of a source, or those of the segments that a visitor receives.
pub struct Mapped<Inner, F> {
    pub inner: Inner,
    pub wrap: F,
}

impl<T, U, V: SegmentVisitor<U>, F: Fn(T) -> U + Copy + Send> SegmentVisitor<T>
    for Mapped<&mut V, F>
{
    #[inline]
    fn take<S: Source<Item = T>>(&mut self, segment: S) {
        self.inner.take(Mapped { inner: segment, wrap: self.wrap });
    }
}

impl<U, S: Source, F: Fn(S::Item) -> U + Copy + Send> Source for Mapped<S, F> {
    type Item = U;
    const YIELD: Yield = S::YIELD;

    #[inline(always)]
    fn len(&self) -> usize {
        self.inner.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.inner.split_at(index);
        let wrap = self.wrap;
        (Self { inner: front, wrap }, Self { inner: back, wrap })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = U> {
        self.inner.into_items().map(self.wrap)
    }
}
