//! Hashes the blocks of a file, and then pairs of hashes, until one is left.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use fastrand::Rng;

use super::lib::prelude::*;

const BLOCK: usize = 1024;

pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    let mut file = vec![0; 20_000_000];
    rng.fill(&mut file);
    file
}

/// The levels of the tree, from the leaves to the root.
pub fn run(file: &[u8]) -> Vec<Vec<u64>> {
    let mut levels: Vec<Vec<u64>> = vec![file.par_chunks(BLOCK).map(compute_digest).collect()];
    while let Some(level) = levels.last().filter(|level| level.len() > 1) {
        let parents = level.par_chunks(2).map(compute_digest).collect();
        levels.push(parents);
    }
    levels
}

fn compute_digest(content: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(content)
}
