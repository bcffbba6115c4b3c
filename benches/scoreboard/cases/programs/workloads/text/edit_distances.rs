//! A spelling checker: the words of a dictionary with the least edit distance to each query.

use fastrand::Rng;

use super::lib::prelude::*;

const MAX_DISTANCE: usize = 4;

/// The dictionary, and the queries.
pub fn generate_input(rng: &mut Rng) -> (Vec<String>, Vec<String>) {
    let mut word = |_| (0..rng.usize(3..14)).map(|_| rng.char('a'..='p')).collect();
    ((0..20_000).map(&mut word).collect(), (0..8).map(&mut word).collect())
}

pub fn run((dictionary, queries): &(Vec<String>, Vec<String>)) -> Vec<Vec<(usize, String)>> {
    let suggest = |query: &String| {
        let mut candidates: Vec<_> = dictionary
            .par_iter()
            .map(|word| (levenshtein(query.as_bytes(), word.as_bytes()), word))
            .filter(|(distance, _)| *distance <= MAX_DISTANCE)
            .collect();
        candidates.par_sort_unstable();
        candidates.into_iter().take(10).map(|(distance, word)| (distance, word.clone())).collect()
    };
    queries.iter().map(suggest).collect()
}

fn levenshtein(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<_> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let distance = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], distance);
        }
    }
    row[b.len()]
}
