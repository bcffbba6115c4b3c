//! Which part of the data around a separator is an item.

use super::span::Span;

/// Turns the *records* of separated data into items. A record runs up to the end of a separator.
pub trait Select<D>: Send {
    type Item: Send;

    /// The item of `record`, whose separator starts at `separator_index`. The record starts at
    /// `offset` in the whole data.
    fn select_record(record: D, separator_index: usize, offset: usize) -> Option<Self::Item>;

    /// The item of `tail`, which is what follows the last separator.
    fn select_tail(tail: D) -> Option<Self::Item>;
}

#[inline(always)]
fn keep_non_empty<D: Span>(data: D) -> Option<D> {
    (data.size() > 0).then_some(data)
}

/// What lies between separators. An empty tail is an item only with `KEEPS_EMPTY_TAIL`.
#[derive(Clone, Debug)]
pub struct Between<const KEEPS_EMPTY_TAIL: bool>;

impl<D: Span, const KEEPS_EMPTY_TAIL: bool> Select<D> for Between<KEEPS_EMPTY_TAIL> {
    type Item = D;

    #[inline(always)]
    fn select_record(record: D, separator_index: usize, _: usize) -> Option<D> {
        Some(record.split_span(separator_index).0)
    }

    fn select_tail(tail: D) -> Option<D> {
        if KEEPS_EMPTY_TAIL { Some(tail) } else { keep_non_empty(tail) }
    }
}

/// Each whole record, with its separator.
#[derive(Clone, Debug)]
pub struct Inclusive;

impl<D: Span> Select<D> for Inclusive {
    type Item = D;

    #[inline(always)]
    fn select_record(record: D, _: usize, _: usize) -> Option<D> {
        Some(record)
    }

    fn select_tail(tail: D) -> Option<D> {
        keep_non_empty(tail)
    }
}

/// What lies between line feeds, without a carriage return just before one.
#[derive(Clone, Debug)]
pub struct Line;

impl<D: Span + AsRef<[u8]>> Select<D> for Line {
    type Item = D;

    #[inline(always)]
    fn select_record(record: D, separator_index: usize, _: usize) -> Option<D> {
        let has_carriage_return =
            separator_index > 0 && record.as_ref()[separator_index - 1] == b'\r';
        Some(record.split_span(separator_index - usize::from(has_carriage_return)).0)
    }

    fn select_tail(tail: D) -> Option<D> {
        keep_non_empty(tail)
    }
}

/// What lies between separators, unless it is empty.
#[derive(Clone, Debug)]
pub struct Word;

impl<'ch> Select<&'ch str> for Word {
    type Item = &'ch str;

    #[inline(always)]
    fn select_record(record: &'ch str, separator_index: usize, _: usize) -> Option<&'ch str> {
        (separator_index > 0).then(|| &record[..separator_index])
    }

    fn select_tail(tail: &'ch str) -> Option<&'ch str> {
        keep_non_empty(tail)
    }
}

/// The separators themselves.
#[derive(Clone, Debug)]
pub struct Match;

impl<'ch> Select<&'ch str> for Match {
    type Item = &'ch str;

    #[inline(always)]
    fn select_record(record: &'ch str, separator_index: usize, _: usize) -> Option<&'ch str> {
        Some(&record[separator_index..])
    }

    fn select_tail(_: &'ch str) -> Option<&'ch str> {
        None
    }
}

/// The separators, each after its index in the whole data.
#[derive(Clone, Debug)]
pub struct IndexedMatch;

impl<'ch> Select<&'ch str> for IndexedMatch {
    type Item = (usize, &'ch str);

    #[inline(always)]
    fn select_record(
        record: &'ch str,
        separator_index: usize,
        offset: usize,
    ) -> Option<Self::Item> {
        Some((offset + separator_index, &record[separator_index..]))
    }

    fn select_tail(_: &'ch str) -> Option<Self::Item> {
        None
    }
}
