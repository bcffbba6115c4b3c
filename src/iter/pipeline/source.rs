//! The one trait that data implements to be iterated in parallel.

use crate::sync::AtomicBool;

/// Fills the buffer of a stream when it is called. It does not borrow the stream, so other threads
/// can split that meanwhile. It returns early if the flag is set after an item.
pub type ReadAhead<'a> = Box<dyn FnMut(&AtomicBool) + 'a>;

/// The [`len`](Source::len) of a source whose end is unknown, or further away than `usize` counts.
pub const OPEN_ENDED: usize = usize::MAX;

/// Returns `len`, and panics if it is [`OPEN_ENDED`].
#[track_caller]
pub fn known_len(len: usize) -> usize {
    assert!(len != OPEN_ENDED, "the iterator's length is needed, but it does not fit in `usize`");
    len
}

/// Splits `source` at exactly `index`, and panics if it is open-ended and cannot do that.
#[inline(always)]
pub(crate) fn split_exactly<S: Source>(source: S, index: usize) -> (S, S) {
    let len = source.len();
    let (front, back) = source.split_at(index);
    if len == OPEN_ENDED && front.len() != index {
        known_len(len);
    }
    (front, back)
}

/// Splits a source of the known length `len`, and checks the lengths of the parts.
#[inline(always)]
pub(crate) fn split_checked<S: Source>(source: S, len: usize, front_len: usize) -> (S, S) {
    let (front, back) = source.split_at(front_len);
    if front.len() != front_len || back.len() != len - front_len {
        panic_on_wrong_lengths(front_len, len, front.len(), back.len());
    }
    (front, back)
}

#[cold]
pub(crate) fn panic_on_wrong_lengths(
    index: usize,
    len: usize,
    left_len: usize,
    right_len: usize,
) -> ! {
    let len = if len == OPEN_ENDED { "OPEN_ENDED".to_owned() } else { len.to_string() };
    panic!(
        "`Source::split_at({index})` on a source of length {len} returned parts of the wrong \
         lengths, {left_len} and {right_len}"
    )
}

/// How many items one position yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Yield {
    /// Exactly one, as of a slice.
    One,
    /// None or one, as of a text whose positions are bytes and whose items are lines.
    AtMostOne,
    /// Any number.
    Many,
}

impl Yield {
    /// The yield of two stages in sequence.
    #[inline(always)]
    pub(crate) const fn then(self, next: Self) -> Self {
        if self as u8 > next as u8 { self } else { next }
    }

    #[inline(always)]
    pub(crate) const fn is_one(self) -> bool {
        matches!(self, Self::One)
    }

    #[inline(always)]
    pub(crate) const fn is_many(self) -> bool {
        matches!(self, Self::Many)
    }
}

/// Data that can be split in two at any position, and iterated sequentially.
///
/// [`from_source`](crate::iter::from_source) turns one into a parallel iterator with every
/// operator. A source that breaks these rules may cause a panic or a wrong result, but never
/// undefined behaviour.
///
/// # Examples
///
/// ```
/// use parlin::iter::{IndexedSource, Source, from_source};
/// use parlin::prelude::*;
///
/// struct Rows<'a> {
///     cells: &'a [f32],
///     width: usize,
/// }
///
/// impl<'a> Source for Rows<'a> {
///     type Item = &'a [f32];
///
///     fn len(&self) -> usize {
///         self.cells.len() / self.width
///     }
///
///     fn split_at(self, row: usize) -> (Self, Self) {
///         let (top, bottom) = self.cells.split_at(row * self.width);
///         (Rows { cells: top, ..self }, Rows { cells: bottom, ..self })
///     }
///
///     fn into_items(self) -> impl Iterator<Item = Self::Item> {
///         self.cells.chunks_exact(self.width)
///     }
/// }
///
/// impl IndexedSource for Rows<'_> {}
///
/// let rows = from_source(Rows { cells: &[1.0, 2.0, 3.0, 4.0], width: 2 });
/// assert_eq!(rows.rev().map(|row| row[0]).collect::<Vec<_>>(), [3.0, 1.0]);
/// ```
#[allow(clippy::len_without_is_empty)]
pub trait Source: Send + Sized {
    /// What the source yields.
    type Item;

    /// How many items one position yields.
    const YIELD: Yield = Yield::One;

    /// Whether the source reads its items on demand. While it is open-ended, `split_at` may then
    /// block, and may return fewer positions than requested.
    #[doc(hidden)]
    const IS_STREAM: bool = false;

    /// Whether [`visit_segments`](Self::visit_segments) may visit more than one.
    #[doc(hidden)]
    const HAS_SEGMENTS: bool = false;

    /// Whether the items come from two sources in turn. A loop that takes two at a time then needs no
    /// branch to choose between them.
    #[doc(hidden)]
    const ALTERNATES: bool = false;

    /// Whether a split costs no more than a cheap item does.
    #[doc(hidden)]
    const HAS_CHEAP_SPLIT: bool = Self::YIELD.is_one() && !Self::IS_STREAM;

    /// The number of positions, or [`OPEN_ENDED`].
    fn len(&self) -> usize;

    /// The first `index` positions, and the rest. `index` is at most [`len`](Self::len).
    ///
    /// It is called once for each block, so it should take constant time. An open-ended source ends by
    /// returning a rest of a known length, and only then may put fewer positions in the first part.
    fn split_at(self, index: usize) -> (Self, Self);

    /// The items, in order.
    fn into_items(self) -> impl Iterator<Item = Self::Item>;

    /// All but the last `count` positions, and those. Only a source that is open-ended because it
    /// is very long needs its own version.
    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        let len = known_len(self.len());
        self.split_at(len - count)
    }

    /// The items of an indexed source, last first. The default splits off one position at a time.
    #[doc(hidden)]
    #[inline(always)]
    fn into_reversed_items(self) -> impl Iterator<Item = Self::Item> {
        let mut remaining_len = self.len();
        let mut rest = Some(self);
        super::inlined::from_fn(
            #[inline(always)]
            move || {
                remaining_len = remaining_len.checked_sub(1)?;
                let (front, last) = rest.take()?.split_at(remaining_len);
                rest = Some(front);
                last.into_items().next()
            },
        )
    }

    /// Splits an open-ended source at the middle that it had `consumed_len` positions ago, so that a
    /// search for any item can start there too. The second half is `None` if it has no middle.
    #[doc(hidden)]
    fn split_open_ended(self, _consumed_len: usize) -> (Self, Option<Self>) {
        (self, None)
    }

    /// The number of positions before the first boundary between two chained sources.
    #[doc(hidden)]
    #[inline]
    fn first_segment_len(&self) -> usize {
        self.len()
    }

    /// Passes each segment that is best iterated in a loop of its own to `visitor`, in order.
    #[doc(hidden)]
    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<Self::Item>) {
        visitor.take(self);
    }

    /// Passes the next position of a stream to `visitor` and returns true, if it can do so for less
    /// than [`split_at`](Self::split_at) costs.
    #[doc(hidden)]
    #[inline(always)]
    fn try_visit_next(&mut self, _visitor: &mut impl SegmentVisitor<Self::Item>) -> bool {
        false
    }

    /// Prepares to read at most `max_len` positions of a stream into a buffer. Until the result is
    /// dropped, `split_at` does not block, and returns only the positions that have been read. All of
    /// those must be split off before the next call.
    #[doc(hidden)]
    fn start_read_ahead<'a>(&mut self, _max_len: usize) -> Option<ReadAhead<'a>>
    where
        Self: 'a,
    {
        None
    }
}

/// Receives a source's [segments](Source::visit_segments) in order. Each may have a different type.
pub trait SegmentVisitor<T> {
    fn take<S: Source<Item = T>>(&mut self, segment: S);
}

/// A [`Source`] that yields exactly one item for each position, and knows how many it has. Its
/// iterator is an [`IndexedParallelIterator`](crate::iter::IndexedParallelIterator).
pub trait IndexedSource: Source {}
