//! The [`Separator`]s of strings.
//!
//! A search starts at a byte index, which may lie inside a character.

use std::ops::Range;

use memchr::memmem;

use super::scan::{Scanner, WINDOW, compute_byte_mask, compute_mask};
use super::separated::{MAX_FAST_SKIP_LEN, Separator, to_unit_range};

/// What a string can be searched for: a `char`, a slice or array of them, a `Fn(char) -> bool`, or
/// a string.
///
/// A closure may be called more than once for the same character.
pub trait Pattern: Separator<str> {}

impl<P: Separator<str>> Pattern for P {}

/// A searcher for single characters. For the window at the front of some bytes, `compute_masks`
/// returns the ASCII matches, and the first bytes of other characters for `is_match` to test.
#[inline(always)]
fn create_char_searcher(
    compute_masks: impl Fn(&[u8]) -> (u64, u64),
    is_match: impl Fn(char) -> bool,
) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
    let mut scanner = Scanner::NEW;
    #[inline(always)]
    move |text, from| {
        let bytes = text.as_bytes();
        let start = scanner.find_next(
            from..bytes.len(),
            #[inline(always)]
            |window_start| {
                let (mut matches, mut candidates) = compute_masks(&bytes[window_start..]);
                while candidates != 0 {
                    let offset = candidates.trailing_zeros();
                    let candidate = text[window_start + offset as usize..].chars().next();
                    matches |= u64::from(candidate.is_some_and(&is_match)) << offset;
                    candidates &= candidates - 1;
                }
                matches
            },
        )?;
        if bytes[start].is_ascii() {
            return Some(to_unit_range(start));
        }
        std::hint::cold_path();
        Some(start..start + bytes[start].leading_ones() as usize)
    }
}

/// A searcher for a set of characters. `may_start` tests the first byte of a non-ASCII character.
#[inline(always)]
fn create_set_searcher(
    is_match: impl Fn(char) -> bool + Copy,
    may_start: impl Fn(u8) -> bool,
) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
    create_char_searcher(
        #[inline(always)]
        move |bytes| {
            let matches = compute_mask(
                bytes.len(),
                #[inline(always)]
                |index| bytes[index].is_ascii() && is_match(bytes[index] as char),
            );
            let candidates = compute_mask(
                bytes.len(),
                #[inline(always)]
                |index| may_start(bytes[index]),
            );
            if candidates.count_ones() >= MIN_DENSE_COUNT
                && let Some(window) = bytes.first_chunk::<{ WINDOW + 3 }>()
            {
                let multibyte_matches = compute_mask(
                    WINDOW,
                    #[inline(always)]
                    |index| decode_multibyte(window, index).is_some_and(is_match),
                );
                return (matches | multibyte_matches, 0);
            }
            (matches, candidates)
        },
        is_match,
    )
}

/// A window with this many candidates is decoded at every index, in a loop that can be vectorised.
/// With fewer, it is cheaper to decode each. "split Greek by a closure" is a third slower without it.
const MIN_DENSE_COUNT: u32 = 12;

/// The non-ASCII character that starts at `index`, if one does. Three more bytes must follow `index`.
#[inline(always)]
fn decode_multibyte(bytes: &[u8], index: usize) -> Option<char> {
    let first = bytes[index];
    let two = u32::from(first & 0x1F) << 6 | u32::from(bytes[index + 1] & 0x3F);
    let three = two << 6 | u32::from(bytes[index + 2] & 0x3F);
    let four = (three << 6 | u32::from(bytes[index + 3] & 0x3F)) & 0x1F_FFFF;
    let code = if first < 0xE0 {
        two
    } else if first < 0xF0 {
        three
    } else {
        four
    };
    if first >= MULTIBYTE_START { char::from_u32(code) } else { None }
}

/// The smallest first byte of a non-ASCII character.
const MULTIBYTE_START: u8 = 0xC2;

fn find_last_char_end(
    text: &str,
    starts: Range<usize>,
    is_match: impl Fn(char) -> bool,
) -> Option<usize> {
    let from = text.ceil_char_boundary(starts.start);
    let to = text.ceil_char_boundary(starts.end);
    let (index, found) = text[from..to].char_indices().rfind(|(_, c)| is_match(*c))?;
    Some(from + index + found.len_utf8())
}

impl Separator<str> for char {
    const MAX_SKIP_LEN: usize = MAX_FAST_SKIP_LEN;

    #[inline(always)]
    fn create_searcher(&self) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
        let needle = *self;
        let first_byte = get_first_byte(needle);
        create_char_searcher(
            #[inline(always)]
            move |bytes| {
                let mask = compute_byte_mask(bytes, first_byte);
                if first_byte.is_ascii() { (mask, 0) } else { (0, mask) }
            },
            move |c| c == needle,
        )
    }

    fn find_last_end(&self, text: &str, starts: Range<usize>) -> Option<usize> {
        let first_byte = get_first_byte(*self);
        let from = starts.start;
        memchr::memrchr_iter(first_byte, &text.as_bytes()[from..starts.end.min(text.len())])
            .find(|index| text[from + index..].starts_with(*self))
            .map(|index| from + index + self.len_utf8())
    }
}

#[inline(always)]
fn get_first_byte(c: char) -> u8 {
    c.encode_utf8(&mut [0; 4]).as_bytes()[0]
}

macro_rules! impl_char_sets {
    ($([$($generics:tt)*] $Set:ty, |$set:ident, $c:ident| $contains:expr;)*) => {$(
        impl<$($generics)*> Separator<str> for $Set {
            #[inline(always)]
            fn create_searcher(&self) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
                let $set = self;
                create_set_searcher(move |$c| $contains, |byte| byte >= MULTIBYTE_START)
            }

            fn find_last_end(&self, text: &str, starts: Range<usize>) -> Option<usize> {
                let $set = self;
                find_last_char_end(text, starts, |$c| $contains)
            }
        }
    )*};
}

impl_char_sets! {
    [] &[char], |set, c| set.contains(&c);
    [const N: usize] [char; N], |set, c| set.contains(&c);
    [const N: usize] &[char; N], |set, c| set.contains(&c);
    [F: Fn(char) -> bool + Send + Sync] F, |is_match, c| is_match(c);
}

/// White space, by ASCII's definition or by Unicode's.
#[derive(Clone, Debug)]
pub struct Whitespace<const ASCII: bool>;

impl<const ASCII: bool> Whitespace<ASCII> {
    #[inline(always)]
    fn is_match(c: char) -> bool {
        if ASCII { c.is_ascii_whitespace() } else { c.is_whitespace() }
    }
}

impl<const ASCII: bool> Separator<str> for Whitespace<ASCII> {
    #[inline(always)]
    fn create_searcher(&self) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
        // Unicode's other spaces lie below U+00C0, and from U+1000 to U+3FFF.
        let may_start = |byte| !ASCII && matches!(byte, 0xC2 | 0xE1..=0xE3);
        create_set_searcher(Self::is_match, may_start)
    }

    fn find_last_end(&self, text: &str, starts: Range<usize>) -> Option<usize> {
        find_last_char_end(text, starts, Self::is_match)
    }
}

macro_rules! impl_substrings {
    ($($Needle:ty),*) => {$(
        impl Separator<str> for $Needle {
            const MAX_SKIP_LEN: usize = MAX_FAST_SKIP_LEN;

            #[inline]
            fn create_searcher(&self) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
                create_substring_searcher(self)
            }

            fn find_last_end(&self, text: &str, starts: Range<usize>) -> Option<usize> {
                find_last_substring_end(self, text, starts)
            }
        }
    )*};
}

impl_substrings!(&str, &&str, &String);

/// The empty string matches at every boundary between characters, and at both ends.
#[inline]
fn create_substring_searcher(needle: &str) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
    let finder = memmem::Finder::new(needle);
    move |text, from| {
        let from = text.ceil_char_boundary(from);
        let start = from + finder.find(&text.as_bytes()[from..])?;
        Some(start..start + needle.len())
    }
}

/// When occurrences overlap, as those of `aa` in `aaa` do, the earliest decides which are matches.
/// So this searches backwards for an occurrence that no earlier one overlaps, and then forwards.
fn find_last_substring_end(needle: &str, text: &str, starts: Range<usize>) -> Option<usize> {
    let Some(overlap) = needle.len().checked_sub(1) else {
        return Some(text.floor_char_boundary(starts.end - 1)).filter(|end| *end >= starts.start);
    };
    let bytes = &text.as_bytes()[starts.start..text.len().min(starts.end + overlap)];
    let last = memmem::rfind(bytes, needle.as_bytes())?;
    let mut first = last;
    loop {
        let from = first.saturating_sub(overlap);
        match memmem::find(&bytes[from..first + overlap], needle.as_bytes()) {
            Some(index) => first = from + index,
            None if first == last => return Some(starts.start + last + needle.len()),
            None => break,
        }
    }
    let matched = first + memmem::find_iter(&bytes[first..], needle).last()?;
    Some(starts.start + matched + needle.len())
}
