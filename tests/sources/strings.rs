//! The string methods give exactly what std's do.

use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config};
use crate::{check, collect_by_reduction, generate_lengths};

const FRAGMENTS: [&str; 20] = [
    "a", "a", "b", "ab", "\n", "\r\n", "\r", " ", "\t", "\u{b}", "é", "è", "€", "🦀", "\u{feff}",
    "\u{a0}", "\u{85}", "\u{3000}", "\u{2028}", "\0",
];

/// Texts of the first few fragments only are full of overlapping matches.
fn generate_texts() -> impl Strategy<Value = String> {
    let fragments = |(len, variety): (usize, usize)| {
        prop::collection::vec(prop::sample::select(&FRAGMENTS[..variety]), len / 8 + len % 8)
    };
    let variety = prop_oneof![1..8_usize, Just(FRAGMENTS.len())];
    (generate_lengths(), variety).prop_flat_map(fragments).prop_map(|fragments| fragments.concat())
}

fn check_lines_and_words(text: &str) {
    check(|| text.as_bytes().par_lines(), text.lines().map(str::as_bytes));
    check(|| text.par_lines(), text.lines());
    check(|| text.par_split_whitespace(), text.split_whitespace());
    check(|| text.par_split_ascii_whitespace(), text.split_ascii_whitespace());
}

macro_rules! check_pattern {
    ($text:ident, $pattern:expr) => {
        check(|| $text.par_split($pattern), $text.split($pattern));
        check(|| $text.par_split_inclusive($pattern), $text.split_inclusive($pattern));
        check(|| $text.par_split_terminator($pattern), $text.split_terminator($pattern));
        check(|| $text.par_matches($pattern), $text.matches($pattern));
        check(|| $text.par_match_indices($pattern), $text.match_indices($pattern));
    };
}

proptest! {
    #![proptest_config(create_seeded_config(40))]

    #[test]
    fn characters_match_std(text in generate_texts()) {
        check(|| text.par_chars(), text.chars());
        check(|| text.par_char_indices(), text.char_indices());
        check(|| text.par_bytes(), text.bytes());
        check(|| text.par_encode_utf16(), text.encode_utf16());
        at_each_thread_count(|| assert_eq!(text.par_chars().collect::<String>(), text));
    }

    #[test]
    fn lines_and_words_match_std(text in generate_texts()) {
        check_lines_and_words(&text);
    }

    #[test]
    fn character_patterns_match_std(text in generate_texts()) {
        for c in ['a', 'é', '🦀'] {
            check_pattern!(text, c);
        }
        check(|| text.par_split(['b', '€']), text.split(['b', '€']));
        check(|| text.par_match_indices(|c| c > 'a'), text.match_indices(|c| c > 'a'));
    }

    #[test]
    fn string_patterns_match_std(text in generate_texts()) {
        for needle in ["", "a", "aa", "aba", "aaaaa", "\r\n", "é"] {
            check_pattern!(text, needle);
        }
    }
}

#[test]
fn awkward_line_ends_match_std() {
    for text in ["", "\n", "\r", "a\r", "\r\n", "a\r\r\n\r", "\u{feff}a\r\nb", "\n\n", "é\n€\r\n🦀"]
    {
        check_lines_and_words(text);
    }
}

#[test]
fn every_space_separates_words() {
    let text: String = ('\0'..='\u{4000}').flat_map(|c| ['x', c]).collect();
    check_lines_and_words(&text);
}

/// Text without ASCII is decoded at every byte, so this covers characters of each length.
#[test]
fn a_predicate_receives_only_the_characters_of_the_text() {
    const STEP: u32 = 61;
    let text: String =
        (0..=char::MAX.into()).step_by(STEP as usize).filter_map(char::from_u32).collect();
    let is_separator = |c: char| {
        assert_eq!(u32::from(c) % STEP, 0, "{c:?} is not in the text");
        u32::from(c) % 5 == 0
    };
    check(|| text.par_match_indices(is_separator), text.match_indices(is_separator));
}

/// Searching the whole line at each split would take hours.
#[test]
fn one_huge_line_is_one_item() {
    let line = "é".repeat(4_000_000);
    at_each_thread_count(|| {
        assert!(collect_by_reduction(line.par_lines()) == [&line]);
        assert!(collect_by_reduction(line.par_split("\r\n")) == [&line]);
    });
}
