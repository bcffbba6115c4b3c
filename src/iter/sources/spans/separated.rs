//! Splits slices and strings at separators.
//!
//! A *record* runs up to the end of a separator. The positions are the data's indices, and a record
//! belongs to the index at which its separator starts. `split_at` therefore searches backwards from
//! the split point, and never past the source's first position. So the cost of splitting does not
//! grow with the length of a record.

use std::marker::PhantomData;
use std::ops::Range;
use std::{fmt, mem};

use super::select::Select;
use super::span::Span;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Identity, Options, Pipeline, Source, Yield, known_len};
use crate::iter::plumbing::macros::source_methods;

/// The [`Separator::MAX_SKIP_LEN`] of a vectorised search. Searching more bytes on one thread would
/// take longer than it takes a helper to start.
pub(super) const MAX_FAST_SKIP_LEN: usize = 1 << 14;

/// Finds separators in a slice or a string. The data begins after a separator, or at the start.
pub trait Separator<D: ?Sized>: Send + Sync {
    /// Data up to this length is searched before the loop starts, and becomes a single position if it
    /// has no separator. Without that, "one long line" takes ten times as long. It is 0 for a user's
    /// predicate, which may be slow.
    const MAX_SKIP_LEN: usize = 0;

    /// Returns a function that finds the first separator at or after an index, which is at most the
    /// data's length. Each call must pass the data that follows the previous call's separator.
    fn create_searcher(&self) -> impl FnMut(&D, usize) -> Option<Range<usize>>;

    /// The end of the last separator that starts within `starts`. No separator starts before that.
    fn find_last_end(&self, data: &D, starts: Range<usize>) -> Option<usize>;
}

/// The parallel iterator over the items that `M` selects from the records of `data`.
#[derive(Clone)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Separated<D, P, M> {
    data: D,
    layout: RecordLayout<P>,
    select: PhantomData<M>,
}

/// What all parts of a [`RecordSource`] share. With these behind one reference, a part is small
/// enough that the driver need not box it.
#[derive(Clone, Debug)]
struct RecordLayout<P> {
    separator: P,
    /// The last position, to which the tail belongs.
    tail_position: usize,
}

impl<D: Span, P, M> Separated<D, P, M> {
    #[inline]
    pub(crate) fn new(data: D, separator: P) -> Self {
        // The position before it is for an empty separator at the end.
        let tail_position = data.size().saturating_add(1);
        Self { data, layout: RecordLayout { separator, tail_position }, select: PhantomData }
    }
}

impl<D: fmt::Debug, P, M> fmt::Debug for Separated<D, P, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Separated").field("data", &self.data).finish_non_exhaustive()
    }
}

impl<D: Span, P: Separator<D::Target>, M: Select<D>> Pipeline for Separated<D, P, M> {
    type Item = M::Item;
    type Source<'a>
        = RecordSource<'a, D, P, M>
    where
        Self: 'a;
    type Stage<'a>
        = Identity
    where
        Self: 'a;

    #[inline]
    fn open(&mut self, _: &mut Options) -> (Self::Source<'_>, Identity) {
        let data = mem::take(&mut self.data);
        let layout = &self.layout;
        let mut positions = 0..known_len(layout.tail_position.saturating_add(1));
        if data.size() <= P::MAX_SKIP_LEN
            && layout.separator.find_last_end(&data, 0..layout.tail_position).is_none()
        {
            positions.start = layout.tail_position;
        }
        (RecordSource { data, offset: 0, positions, layout, select: PhantomData }, Identity)
    }
}

impl<D: Span, P: Separator<D::Target>, M: Select<D>> ParallelIterator for Separated<D, P, M> {
    type Item = M::Item;

    source_methods!();
}

/// The records whose separators start at `positions`.
#[derive(Debug)]
pub struct RecordSource<'a, D, P, M> {
    /// Only those records, and the tail. It starts at `offset` in the whole data.
    data: D,
    offset: usize,
    positions: Range<usize>,
    layout: &'a RecordLayout<P>,
    select: PhantomData<M>,
}

impl<D: Span, P, M> RecordSource<'_, D, P, M> {
    /// The indices of the data at which a separator before position `end` may start.
    #[inline(always)]
    fn get_starts_before(&self, end: usize) -> Range<usize> {
        let index = |position: usize| position.saturating_sub(self.offset);
        index(self.positions.start)..index(end).min(self.data.size() + 1)
    }
}

impl<D: Span, P: Separator<D::Target>, M: Select<D>> Source for RecordSource<'_, D, P, M> {
    type Item = M::Item;
    const YIELD: Yield = Yield::AtMostOne;

    #[inline(always)]
    fn len(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    fn split_at(mut self, index: usize) -> (Self, Self) {
        let middle = self.positions.start + index;
        let starts = self.get_starts_before(middle);
        let size = if middle > self.layout.tail_position {
            self.data.size()
        } else if starts.is_empty() {
            0
        } else {
            self.layout.separator.find_last_end(&self.data, starts).unwrap_or(0)
        };
        let data = self.data.take_front(size);
        let front = Self { data, positions: self.positions.start..middle, ..self };
        (front, Self { offset: self.offset + size, positions: middle..self.positions.end, ..self })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = M::Item> {
        let from = self.get_starts_before(self.positions.end).next().unwrap_or(usize::MAX);
        let Self { data, offset, positions, layout, select } = self;
        let has_tail = positions.contains(&layout.tail_position);
        let search = layout.separator.create_searcher();
        RecordIter { data, offset, from, has_tail, search, select }
    }
}

/// The items of a [`RecordSource`]. The `next` of `iter::from_fn` would be too large to be inlined
/// into a block's SIMD variant.
struct RecordIter<D, F, M> {
    data: D,
    offset: usize,
    /// The index of `data` at which the next search starts, or `usize::MAX` after the last one.
    from: usize,
    has_tail: bool,
    search: F,
    select: PhantomData<M>,
}

impl<D: Span, F, M: Select<D>> Iterator for RecordIter<D, F, M>
where
    F: FnMut(&D::Target, usize) -> Option<Range<usize>>,
{
    type Item = M::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<M::Item> {
        while self.from <= self.data.size()
            && let Some(Range { start, end }) = (self.search)(&self.data, self.from)
        {
            let item = M::select_record(self.data.take_front(end), start, self.offset);
            // An empty separator must not be found again.
            self.from = usize::from(start == end);
            self.offset += end;
            if let Some(item) = item {
                return Some(item);
            }
        }
        self.from = usize::MAX;
        if mem::take(&mut self.has_tail) { M::select_tail(mem::take(&mut self.data)) } else { None }
    }
}

/// The range of a separator that is one item or byte long.
#[inline(always)]
pub(super) fn to_unit_range(index: usize) -> Range<usize> {
    index..index + 1
}
