//! Heat diffusion on a grid with fixed boundary values: many short steps of a five-point stencil.

use fastrand::Rng;

use super::lib::prelude::*;

const SIDE: usize = 256;
const STEPS: usize = 200;
const DIFFUSIVITY: f64 = 0.2;

pub fn generate_input(rng: &mut Rng) -> Vec<f64> {
    (0..SIDE * SIDE).map(|_| rng.f64() * 100.0).collect()
}

pub fn run(grid: &[f64]) -> Vec<f64> {
    let mut current = grid.to_vec();
    let mut next = grid.to_vec();
    for _ in 0..STEPS {
        next[SIDE..SIDE * (SIDE - 1)].par_chunks_mut(SIDE).enumerate().for_each(|(y, row)| {
            let [above, middle, below] = [y, y + 1, y + 2].map(|y| &current[y * SIDE..][..SIDE]);
            for x in 1..SIDE - 1 {
                let neighbour_sum = above[x] + below[x] + middle[x - 1] + middle[x + 1];
                row[x] = middle[x] + DIFFUSIVITY * (neighbour_sum - 4.0 * middle[x]);
            }
        });
        std::mem::swap(&mut current, &mut next);
    }
    current
}
