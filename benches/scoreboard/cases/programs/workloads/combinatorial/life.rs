//! Conway's Game of Life on a torus, with the population of each generation.

use fastrand::Rng;

use super::lib::prelude::*;

const SIDE: usize = 256;
const GENERATION_COUNT: usize = 100;

/// One byte for each cell.
pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    (0..SIDE * SIDE).map(|_| u8::from(rng.u8(..3) == 0)).collect()
}

pub fn run(initial: &[u8]) -> Vec<usize> {
    let mut cells = initial.to_vec();
    let mut next = vec![0; cells.len()];
    let mut populations = Vec::new();
    for _ in 0..GENERATION_COUNT {
        next.par_chunks_mut(SIDE).enumerate().for_each(|(y, next_row)| {
            let rows = [y + SIDE - 1, y, y + 1].map(|y| &cells[y % SIDE * SIDE..][..SIDE]);
            for (x, next_cell) in next_row.iter_mut().enumerate() {
                let sum_column = |x: usize| rows.iter().map(|row| row[x % SIDE]).sum::<u8>();
                let block_sum = sum_column(x + SIDE - 1) + sum_column(x) + sum_column(x + 1);
                *next_cell = u8::from(block_sum == 3 || (block_sum == 4 && rows[1][x] == 1));
            }
        });
        std::mem::swap(&mut cells, &mut next);
        populations.push(cells.par_iter().filter(|cell| **cell == 1).count());
    }
    populations
}
