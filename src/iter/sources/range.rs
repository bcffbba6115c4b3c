//! Ranges of integers and of characters.

use std::ops::{Range, RangeInclusive};

use super::source_iter::{SourceIter, from_source};
use crate::iter::IntoParallelIterator;
use crate::iter::pipeline::{IndexedSource, OPEN_ENDED, Source, inlined};
use crate::iter::plumbing::macros::newtype_iterator;

newtype_iterator! {
    /// The parallel iterator over a range.
    ///
    /// A range of `usize::MAX` items or more works with everything that does not need its length.
    pub struct Iter[T](SourceIter<RangeSource<T>>) -> T: indexed;
}

/// The item types of parallel ranges: every primitive integer, and `char`.
pub trait Countable: Copy + Ord + Send + Sync + sealed::Step {}

mod sealed {
    pub trait Step: Sized {
        /// The number of steps from `self` to `later`, saturating at `usize::MAX`.
        fn count_steps_to(self, later: Self) -> usize;
        /// This and `backward` wrap around, so that an empty range can start past the maximum.
        fn forward(self, steps: usize) -> Self;
        fn backward(self, steps: usize) -> Self;
        /// The value half way to `later`, rounded down.
        fn get_midpoint(self, later: Self) -> Self;
    }
}

macro_rules! countable_integers {
    ($($integer:ty)*) => {$(
        impl Countable for $integer {}

        impl sealed::Step for $integer {
            #[inline(always)]
            fn count_steps_to(self, later: Self) -> usize {
                later.abs_diff(self).try_into().unwrap_or(usize::MAX)
            }

            #[inline(always)]
            fn forward(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }

            #[inline(always)]
            fn backward(self, steps: usize) -> Self {
                self.wrapping_sub(steps as Self)
            }

            fn get_midpoint(self, later: Self) -> Self {
                self.wrapping_add((later.abs_diff(self) / 2) as Self)
            }
        }
    )*};
}

countable_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl Countable for char {}

/// Code points that are not characters.
const SURROGATES: Range<usize> = 0xD800..0xE000;

fn char_to_index(c: char) -> usize {
    let code = c as usize;
    if code < SURROGATES.start { code } else { code - SURROGATES.len() }
}

fn index_to_char(index: usize) -> char {
    let code = if index < SURROGATES.start { index } else { index.wrapping_add(SURROGATES.len()) };
    char::from_u32(code as u32).unwrap_or(char::MAX)
}

impl sealed::Step for char {
    fn count_steps_to(self, later: Self) -> usize {
        char_to_index(later) - char_to_index(self)
    }

    fn forward(self, steps: usize) -> Self {
        index_to_char(char_to_index(self) + steps)
    }

    fn backward(self, steps: usize) -> Self {
        index_to_char(char_to_index(self).wrapping_sub(steps))
    }

    fn get_midpoint(self, later: Self) -> Self {
        self.forward(self.count_steps_to(later) / 2)
    }
}

/// `len` consecutive values from `first`. `last` is used only while `len` is `OPEN_ENDED`.
#[derive(Clone, Debug)]
pub struct RangeSource<T> {
    first: T,
    last: T,
    len: usize,
}

impl<T: Countable> RangeSource<T> {
    #[inline(always)]
    fn from_bounds(first: T, last: T) -> Self {
        Self { first, last, len: first.count_steps_to(last).saturating_add(1) }
    }

    /// Whether a range of `T` can be open-ended at all, so that other types skip the test.
    #[inline(always)]
    fn is_open_ended(&self) -> bool {
        size_of::<T>() >= size_of::<usize>() && self.len == OPEN_ENDED
    }
}

impl<T: Countable> From<Range<T>> for RangeSource<T> {
    #[inline(always)]
    fn from(Range { start, end }: Range<T>) -> Self {
        let len = if start < end { start.count_steps_to(end) } else { 0 };
        Self { first: start, last: end.backward(1), len }
    }
}

impl<T: Countable> Source for RangeSource<T> {
    type Item = T;

    #[inline(always)]
    fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let first = self.first.forward(index);
        let back = if self.is_open_ended() {
            Self::from_bounds(first, self.last)
        } else {
            Self { first, len: self.len - index, ..self }
        };
        (Self { len: index, ..self }, back)
    }

    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        if !self.is_open_ended() {
            let index = self.len - count;
            return self.split_at(index);
        }
        let last = self.last.backward(count);
        (Self::from_bounds(self.first, last), Self { first: last.forward(1), len: count, ..self })
    }

    fn split_open_ended(self, consumed_len: usize) -> (Self, Option<Self>) {
        if !self.is_open_ended() {
            return (self, None);
        }
        let middle = self.first.get_midpoint(self.last).backward(consumed_len.div_ceil(2));
        (
            Self::from_bounds(self.first, middle),
            Some(Self::from_bounds(middle.forward(1), self.last)),
        )
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = T> {
        inlined::map(
            0..self.len,
            #[inline(always)]
            move |steps| self.first.forward(steps),
        )
    }
}

impl<T: Countable> IndexedSource for RangeSource<T> {}

impl<T: Countable> IntoParallelIterator for &Range<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline(always)]
    fn into_par_iter(self) -> Iter<T> {
        Iter(from_source(RangeSource::from(self.clone())))
    }
}

impl<T: Countable> IntoParallelIterator for &RangeInclusive<T> {
    type Iter = Iter<T>;
    type Item = T;

    #[inline(always)]
    fn into_par_iter(self) -> Iter<T> {
        let first = *self.start();
        let last = *self.end();
        Iter(from_source(if self.is_empty() {
            RangeSource { first, last, len: 0 }
        } else {
            RangeSource::from_bounds(first, last)
        }))
    }
}

/// Implements `IntoParallelIterator` by converting to one of the two references above.
macro_rules! impl_by_conversion {
    ($($Range:ty => |$range:ident| $converted:expr;)*) => {$(
        impl<T: Countable> IntoParallelIterator for $Range {
            type Iter = Iter<T>;
            type Item = T;

            #[inline(always)]
            fn into_par_iter(self) -> Iter<T> {
                let $range = self;
                (&$converted).into_par_iter()
            }
        }
    )*};
}

impl_by_conversion! {
    Range<T> => |range| range;
    RangeInclusive<T> => |range| range;
    std::range::Range<T> => |range| (range.start..range.end);
    &std::range::Range<T> => |range| (range.start..range.end);
    std::range::RangeInclusive<T> => |range| (range.start..=range.last);
    &std::range::RangeInclusive<T> => |range| (range.start..=range.last);
}
