//! The most frequent words of a text: a hash map for each split, and then a merge.

use std::cmp::Reverse;
use std::collections::HashMap;

use fastrand::Rng;

use super::lib::prelude::*;

const VOCABULARY: usize = 20_000;

/// As in prose, a word's frequency falls in inverse proportion to its rank.
pub fn generate_input(rng: &mut Rng) -> String {
    let word = |_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect();
    let words: Vec<String> = (0..VOCABULARY).map(word).collect();
    let mut text = String::new();
    for _ in 0..400_000 {
        text += &words[(VOCABULARY as f64).powf(rng.f64()) as usize - 1];
        text.push(if rng.u32(..12) == 0 { '\n' } else { ' ' });
    }
    text
}

pub fn run(text: &str) -> Vec<(String, usize)> {
    let counts = text
        .par_lines()
        .flat_map_iter(str::split_whitespace)
        .fold(HashMap::new, |mut counts, word| {
            *counts.entry(word).or_insert(0) += 1;
            counts
        })
        .reduce(HashMap::new, |mut counts, others| {
            for (word, count) in others {
                *counts.entry(word).or_insert(0) += count;
            }
            counts
        });
    let mut ranking: Vec<_> = counts.into_iter().map(|(word, n)| (Reverse(n), word)).collect();
    ranking.par_sort_unstable();
    ranking.iter().take(100).map(|&(Reverse(count), word)| (word.to_owned(), count)).collect()
}
