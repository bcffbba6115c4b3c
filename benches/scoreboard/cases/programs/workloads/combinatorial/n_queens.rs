//! Counts the solutions of the n-queens problem by backtracking, with a parallel loop for every row.

use fastrand::Rng;

use super::lib::prelude::*;

const SIDE: u32 = 12;

/// For each row, a bit for a square that must stay empty.
pub fn generate_input(rng: &mut Rng) -> Vec<u32> {
    (0..SIDE).map(|_| 1 << rng.u32(..SIDE)).collect()
}

pub fn run(blocked_masks: &[u32]) -> u64 {
    count_solutions(blocked_masks, 0, 0, 0)
}

/// The masks hold the squares of the next row that are attacked from above, and along each diagonal.
fn count_solutions(blocked_masks: &[u32], columns: u32, left: u32, right: u32) -> u64 {
    let Some((blocked, remaining_masks)) = blocked_masks.split_first() else { return 1 };
    (0..SIDE)
        .into_par_iter()
        .map(|column| 1 << column)
        .filter(|queen| queen & (blocked | columns | left | right) == 0)
        .map(|queen| {
            count_solutions(
                remaining_masks,
                columns | queen,
                (left | queen) << 1,
                (right | queen) >> 1,
            )
        })
        .sum()
}
