//! A string's characters. The positions are bytes, and a character belongs to its first byte.

use std::marker::PhantomData;
use std::ops::Range;

use crate::iter::adaptors::ZipSource;
use crate::iter::pipeline::{Mapped, SegmentVisitor, Source, Yield};
use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::sources::range::RangeSource;
use crate::iter::sources::slice::Borrowed;
use crate::iter::sources::source_iter::{SourceIter, from_source};

newtype_iterator! {
    /// The iterator of [`par_chars`](crate::str::ParallelString::par_chars).
    pub struct Chars['ch](SourceIter<CharSource<'ch, char>>) -> char: unindexed;
    /// The iterator of [`par_char_indices`](crate::str::ParallelString::par_char_indices).
    pub struct CharIndices['ch](SourceIter<CharSource<'ch, (usize, char)>>)
        -> (usize, char): unindexed;
    /// The iterator of [`par_encode_utf16`](crate::str::ParallelString::par_encode_utf16).
    pub struct EncodeUtf16['ch](SourceIter<CharSource<'ch, u16>>) -> u16: unindexed;
}

/// An item that a string can be decoded into.
pub trait TextUnit: Send + Sized {
    const YIELD: Yield = Yield::AtMostOne;

    /// The units of `part`, which starts at `offset` in the whole string.
    fn decode(part: &str, offset: usize) -> impl Iterator<Item = Self>;

    /// The unit of an ASCII byte at `index`.
    fn from_ascii(index: usize, byte: u8) -> Self;
}

impl TextUnit for char {
    #[inline(always)]
    fn decode(part: &str, _: usize) -> impl Iterator<Item = Self> {
        part.chars()
    }

    #[inline(always)]
    fn from_ascii(_: usize, byte: u8) -> Self {
        byte.into()
    }
}

impl TextUnit for (usize, char) {
    #[inline(always)]
    fn decode(part: &str, offset: usize) -> impl Iterator<Item = Self> {
        part.char_indices().map(move |(index, c)| (offset + index, c))
    }

    #[inline(always)]
    fn from_ascii(index: usize, byte: u8) -> Self {
        (index, byte.into())
    }
}

impl TextUnit for u16 {
    /// A character may have two units.
    const YIELD: Yield = Yield::Many;

    #[inline(always)]
    fn decode(part: &str, _: usize) -> impl Iterator<Item = Self> {
        part.encode_utf16()
    }

    #[inline(always)]
    fn from_ascii(_: usize, byte: u8) -> Self {
        byte.into()
    }
}

/// The characters of `text` that start at `positions`, as units `U`.
#[derive(Clone, Debug)]
pub struct CharSource<'ch, U> {
    text: &'ch str,
    positions: Range<usize>,
    unit: PhantomData<U>,
}

impl<'ch, U> CharSource<'ch, U> {
    #[inline]
    pub(crate) fn new(text: &'ch str) -> Self {
        Self { text, positions: 0..text.len(), unit: PhantomData }
    }
}

#[inline]
pub(crate) fn decode<U: TextUnit>(text: &str) -> SourceIter<CharSource<'_, U>> {
    from_source(CharSource::new(text))
}

impl<U: TextUnit> Source for CharSource<'_, U> {
    type Item = U;
    const YIELD: Yield = U::YIELD;
    const HAS_SEGMENTS: bool = true;

    #[inline(always)]
    fn len(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let Range { start, end } = self.positions;
        let middle = start + index;
        (Self { positions: start..middle, ..self }, Self { positions: middle..end, ..self })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = U> {
        let start = self.text.ceil_char_boundary(self.positions.start);
        let end = self.text.ceil_char_boundary(self.positions.end);
        U::decode(&self.text[start..end], start)
    }

    /// A block of ASCII needs no decoding, and its loop can be vectorised.
    #[inline]
    fn visit_segments(self, visitor: &mut impl SegmentVisitor<U>) {
        let bytes = &self.text.as_bytes()[self.positions.clone()];
        if !bytes.is_ascii() {
            return visitor.take(self);
        }
        let inner = ZipSource(RangeSource::from(self.positions), Borrowed(bytes));
        visitor.take(Mapped { inner, wrap: |(index, byte): (_, &u8)| U::from_ascii(index, *byte) });
    }
}
