//! Builds the inverted index of a collection: for each term, the documents that contain it.

use fastrand::Rng;

use super::lib::prelude::*;

const DOCUMENT_COUNT: usize = 4_000;

/// Documents whose terms have skewed frequencies.
pub fn generate_input(rng: &mut Rng) -> Vec<String> {
    let terms: Vec<String> =
        (0..20_000).map(|_| (0..rng.u8(3..12)).map(|_| rng.lowercase()).collect()).collect();
    let mut generate_document = || {
        let term_count = rng.usize(10..150);
        let choose_term = |_| &terms[(rng.f64().powi(4) * terms.len() as f64) as usize][..];
        (0..term_count).map(choose_term).collect::<Vec<_>>().join(" ")
    };
    (0..DOCUMENT_COUNT).map(|_| generate_document()).collect()
}

pub fn run(documents: &[String]) -> Vec<(String, Vec<usize>)> {
    let numbered = documents.par_iter().enumerate();
    let mut postings: Vec<(&str, usize)> = numbered
        .flat_map_iter(|(index, text)| text.split(' ').map(move |term| (term, index)))
        .collect();
    postings.par_sort_unstable();
    postings.dedup();
    let create_entry = |group: &[(&str, usize)]| {
        (group[0].0.to_owned(), group.iter().map(|posting| posting.1).collect())
    };
    postings.par_chunk_by(|a, b| a.0 == b.0).map(create_entry).collect()
}
