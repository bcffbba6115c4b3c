//! Finds the largest sets of words that have the same letters.

use std::cmp::Reverse;

use fastrand::Rng;

use super::lib::prelude::*;

const WORD_COUNT: usize = 150_000;
const MIN_SET_LEN: usize = 4;

/// One word on each line.
pub fn generate_input(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..WORD_COUNT {
        text.extend((0..rng.usize(3..9)).map(|_| rng.char('a'..='n')));
        text.push('\n');
    }
    text
}

/// Each set as a line of its words, with the largest set first.
pub fn run(text: &str) -> Vec<String> {
    let sort_letters = |word: &str| {
        let mut letters = [0; 8];
        letters[..word.len()].copy_from_slice(word.as_bytes());
        letters.sort_unstable();
        u64::from_be_bytes(letters)
    };
    let mut words: Vec<_> = text.par_lines().map(|word| (sort_letters(word), word)).collect();
    words.par_sort_by_key(|(letters, _)| *letters);
    let mut sets: Vec<_> =
        words.par_chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() >= MIN_SET_LEN).collect();
    sets.par_sort_by_key(|set| Reverse(set.len()));
    sets.par_iter().map(|set| Vec::from_iter(set.iter().map(|(_, word)| *word)).join(" ")).collect()
}
