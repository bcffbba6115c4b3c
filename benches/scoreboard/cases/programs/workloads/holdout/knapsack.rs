//! Solves the 0/1 knapsack problem by dynamic programming, with one parallel loop for each item.

use fastrand::Rng;

use super::lib::prelude::*;

const ITEM_COUNT: usize = 400;
const CAPACITY: usize = 60_000;

/// The weight and the value of each item.
pub fn generate_input(rng: &mut Rng) -> Vec<(usize, u32)> {
    (0..ITEM_COUNT).map(|_| (rng.usize(1..1000), rng.u32(1..1000))).collect()
}

/// The greatest value that fits in each capacity.
pub fn run(items: &[(usize, u32)]) -> Vec<u32> {
    let mut best = vec![0; CAPACITY + 1];
    let mut next = best.clone();
    for &(weight, value) in items {
        next.par_iter_mut().enumerate().for_each(|(capacity, total)| {
            let with_item = capacity.checked_sub(weight).map_or(0, |rest| best[rest] + value);
            *total = best[capacity].max(with_item);
        });
        std::mem::swap(&mut best, &mut next);
    }
    best
}
