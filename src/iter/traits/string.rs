//! The parallel methods of strings.

use crate::iter::plumbing::macros::newtype_iterator;
use crate::iter::sources::slice;
use crate::iter::sources::spans::chars::{CharIndices, Chars, EncodeUtf16, decode};
use crate::iter::sources::spans::patterns::{Pattern, Whitespace};
use crate::iter::sources::spans::select::{Between, Inclusive, IndexedMatch, Line, Match, Word};
use crate::iter::sources::spans::separated::Separated;
use crate::iter::{Copied, IntoParallelIterator, ParallelIterator};

newtype_iterator! {
    /// The iterator of [`par_bytes`](ParallelString::par_bytes).
    pub struct Bytes['ch](Copied<slice::Iter<'ch, u8>>) -> u8: indexed;
    /// The iterator of [`par_split`](ParallelString::par_split).
    pub struct Split['ch, P](Separated<&'ch str, P, Between<true>>) -> &'ch str: unindexed;
    /// The iterator of [`par_split_inclusive`](ParallelString::par_split_inclusive).
    pub struct SplitInclusive['ch, P](Separated<&'ch str, P, Inclusive>) -> &'ch str: unindexed;
    /// The iterator of [`par_split_terminator`](ParallelString::par_split_terminator).
    pub struct SplitTerminator['ch, P](Separated<&'ch str, P, Between<false>>)
        -> &'ch str: unindexed;
    /// The iterator of [`par_lines`](ParallelString::par_lines).
    pub struct Lines['ch](Separated<&'ch str, char, Line>) -> &'ch str: unindexed;
    /// The iterator of [`par_split_whitespace`](ParallelString::par_split_whitespace).
    pub struct SplitWhitespace['ch](Separated<&'ch str, Whitespace<false>, Word>)
        -> &'ch str: unindexed;
    /// The iterator of [`par_split_ascii_whitespace`](ParallelString::par_split_ascii_whitespace).
    pub struct SplitAsciiWhitespace['ch](Separated<&'ch str, Whitespace<true>, Word>)
        -> &'ch str: unindexed;
    /// The iterator of [`par_matches`](ParallelString::par_matches).
    pub struct Matches['ch, P](Separated<&'ch str, P, Match>) -> &'ch str: unindexed;
    /// The iterator of [`par_match_indices`](ParallelString::par_match_indices).
    pub struct MatchIndices['ch, P](Separated<&'ch str, P, IndexedMatch>)
        -> (usize, &'ch str): unindexed;
}

/// Parallel iterators over a string. Each yields what std's method without `par_` does, in the
/// same order.
pub trait ParallelString {
    /// The string that the other methods work on.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(String::from("text").as_parallel_string(), "text");
    /// ```
    fn as_parallel_string(&self) -> &str;

    /// The characters.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!("Grüße".par_chars().filter(|c| !c.is_ascii()).count(), 2);
    /// ```
    fn par_chars(&self) -> Chars<'_> {
        Chars(decode(self.as_parallel_string()))
    }

    /// The characters, each after the index of its first byte.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "né!".par_char_indices().collect();
    /// assert_eq!(found, [(0, 'n'), (1, 'é'), (3, '!')]);
    /// ```
    fn par_char_indices(&self) -> CharIndices<'_> {
        CharIndices(decode(self.as_parallel_string()))
    }

    /// The bytes.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!("aé".par_bytes().max(), Some(0xC3));
    /// ```
    fn par_bytes(&self) -> Bytes<'_> {
        Bytes(self.as_parallel_string().as_bytes().into_par_iter().copied())
    }

    /// The code units of the string in UTF-16.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!("a🦀".par_encode_utf16().count(), 3);
    /// ```
    fn par_encode_utf16(&self) -> EncodeUtf16<'_> {
        EncodeUtf16(decode(self.as_parallel_string()))
    }

    /// The parts between the matches of `separator`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "a, b, ".par_split(", ").collect();
    /// assert_eq!(found, ["a", "b", ""]);
    /// ```
    fn par_split<P: Pattern>(&self, separator: P) -> Split<'_, P> {
        Split(Separated::new(self.as_parallel_string(), separator))
    }

    /// The parts that end with a match of `separator`, and any text after the last.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "Go! Now? Yes".par_split_inclusive(['!', '?']).collect();
    /// assert_eq!(found, ["Go!", " Now?", " Yes"]);
    /// ```
    fn par_split_inclusive<P: Pattern>(&self, separator: P) -> SplitInclusive<'_, P> {
        SplitInclusive(Separated::new(self.as_parallel_string(), separator))
    }

    /// Like [`par_split`](Self::par_split), without the last part if that is empty.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "a;;b;".par_split_terminator(';').collect();
    /// assert_eq!(found, ["a", "", "b"]);
    /// ```
    fn par_split_terminator<P: Pattern>(&self, terminator: P) -> SplitTerminator<'_, P> {
        SplitTerminator(Separated::new(self.as_parallel_string(), terminator))
    }

    /// The lines, without their `\n` or `\r\n`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "one\r\n\ntwo\n".par_lines().collect();
    /// assert_eq!(found, ["one", "", "two"]);
    /// ```
    fn par_lines(&self) -> Lines<'_> {
        Lines(Separated::new(self.as_parallel_string(), '\n'))
    }

    /// The words between runs of Unicode's white space.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(" 10\u{a0}km  away".par_split_whitespace().count(), 3);
    /// ```
    fn par_split_whitespace(&self) -> SplitWhitespace<'_> {
        SplitWhitespace(Separated::new(self.as_parallel_string(), Whitespace))
    }

    /// The words between runs of ASCII's white space.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(" 10\u{a0}km  away".par_split_ascii_whitespace().count(), 2);
    /// ```
    fn par_split_ascii_whitespace(&self) -> SplitAsciiWhitespace<'_> {
        SplitAsciiWhitespace(Separated::new(self.as_parallel_string(), Whitespace))
    }

    /// The matches of `pattern`. Of two that overlap, only the first counts.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!("banana".par_matches("ana").count(), 1);
    /// ```
    fn par_matches<P: Pattern>(&self, pattern: P) -> Matches<'_, P> {
        Matches(Separated::new(self.as_parallel_string(), pattern))
    }

    /// The [matches](Self::par_matches), each after the index of its first byte.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found: Vec<_> = "R2-D2".par_match_indices(char::is_uppercase).collect();
    /// assert_eq!(found, [(0, "R"), (3, "D")]);
    /// ```
    fn par_match_indices<P: Pattern>(&self, pattern: P) -> MatchIndices<'_, P> {
        MatchIndices(Separated::new(self.as_parallel_string(), pattern))
    }
}

impl ParallelString for str {
    #[inline]
    fn as_parallel_string(&self) -> &str {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::iter::pipeline::{Options, Pipeline, Source};

    /// Splits at every pair of positions, which a test through the public API cannot force.
    fn check_all_splits<I>(iter: I, expected: impl Iterator<Item = &'static str>)
    where
        I: Clone + 'static,
        for<'a> I: Pipeline<Source<'a>: Source<Item = &'static str>>,
    {
        let expected = Vec::from_iter(expected);
        let len = iter.clone().open(&mut { Options::DEFAULT }).0.len();
        for (inner, outer) in (0..=len).flat_map(|outer| (0..=outer).map(move |i| (i, outer))) {
            let mut iter = iter.clone();
            let (front, last) = iter.open(&mut { Options::DEFAULT }).0.split_at(outer);
            let (first, second) = front.split_at(inner);
            let items = [first, second, last].into_iter().flat_map(|part| {
                let len = part.len();
                let items = Vec::from_iter(part.into_items());
                assert!(items.len() <= len, "a position yields at most one item");
                items
            });
            assert_eq!(Vec::from_iter(items), expected, "split at {outer}, then at {inner}");
        }
    }

    #[test]
    fn items_do_not_depend_on_split_points() {
        for text in ["", "aaaaaaa", "ababa aabaaba", "é€\r\n🦀éé\n\r", " \u{3000}é\u{a0}"] {
            for needle in ["", "a", "aa", "aaa", "aba", "éé", "\r\n"] {
                check_all_splits(text.par_split(needle).0, text.split(needle));
            }
            check_all_splits(text.par_split('é').0, text.split('é'));
            check_all_splits(text.par_split(['a', '🦀']).0, text.split(['a', '🦀']));
            check_all_splits(text.par_lines().0, text.lines());
            check_all_splits(text.par_split_whitespace().0, text.split_whitespace());
        }
    }
}
