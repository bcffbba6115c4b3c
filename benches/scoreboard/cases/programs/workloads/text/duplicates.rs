//! Finds the contacts with equal normalised addresses, by sorting.

use std::cmp::Reverse;

use fastrand::Rng;

use super::lib::prelude::*;

pub fn generate_input(rng: &mut Rng) -> Vec<String> {
    let name = |_| (0..rng.usize(5..14)).map(|_| rng.lowercase()).collect();
    let names: Vec<String> = (0..100_000).map(name).collect();
    let address = |_| {
        let name = &names[rng.usize(..names.len())];
        match rng.u32(..10) {
            0 => format!("{}@EXAMPLE.COM", name.to_uppercase()),
            1 => format!(" {name}@example.com "),
            _ => format!("{name}@example.com"),
        }
    };
    (0..60_000).map(address).collect()
}

/// The rows of each group of duplicates, with the largest group first.
pub fn run(addresses: &[String]) -> Vec<Vec<usize>> {
    let mut contacts: Vec<_> = addresses
        .par_iter()
        .enumerate()
        .map(|(row, address)| (address.trim().to_lowercase(), row))
        .collect();
    contacts.par_sort_by(|a, b| a.0.cmp(&b.0));
    let mut groups: Vec<Vec<usize>> = contacts
        .par_chunk_by(|a, b| a.0 == b.0)
        .filter(|group| group.len() > 1)
        .map(|group| group.iter().map(|&(_, row)| row).collect())
        .collect();
    groups.par_sort_by_key(|rows| Reverse(rows.len()));
    groups
}
