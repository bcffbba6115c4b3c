//! The query operators, against itertools and plain loops.

#[path = "../common/mod.rs"]
mod common;

mod failure;
mod grouping;
mod joins;
mod keys;
mod memory;
mod options;
mod ordering;
mod reproducibility;
mod sequences;
mod terminals;

use std::collections::HashMap;
use std::hash::Hash;

/// A pseudo-random function of `row`, below `bound`.
fn hash_row(row: usize, bound: usize) -> usize {
    let mixed = (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as usize % bound
}

/// The groups in order of first appearance, by a plain loop.
fn group_sequentially<T, K: Hash + Eq + Clone>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups = Vec::new();
    let mut indices = HashMap::new();
    for item in items {
        let index = *indices.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[index].1.push(item);
    }
    groups
}

/// Functions `x -> a * x + b`, whose composition is associative and not commutative.
type Affine = (u32, u32);

fn create_affine(row: usize) -> Affine {
    (row as u32 * 2 + 3, row as u32 ^ 0x55)
}

fn compose(f: Affine, g: Affine) -> Affine {
    (f.0.wrapping_mul(g.0), f.1.wrapping_mul(g.0).wrapping_add(g.1))
}
