//! Conjugate gradient iterations on a sparse system: matrix-vector products, dot products and
//! vector updates.

use fastrand::Rng;

use super::lib::prelude::*;

const UNKNOWN_COUNT: usize = 40_000;
const STEP_COUNT: usize = 40;
/// Each unknown is coupled to those at these distances, in both directions.
const OFFSETS: [usize; 3] = [1, 200, 4_000];

/// The right-hand side.
pub fn generate_input(rng: &mut Rng) -> Vec<f64> {
    (0..UNKNOWN_COUNT).map(|_| rng.f64()).collect()
}

/// Returns the squared norm of the solution.
pub fn run(right_side: &[f64]) -> f64 {
    let mut solution = vec![0.0; UNKNOWN_COUNT];
    let mut residual = right_side.to_vec();
    let mut direction = right_side.to_vec();
    let mut residual_norm = compute_dot_product(&residual, &residual);
    for _ in 0..STEP_COUNT {
        let product: Vec<f64> =
            (0..UNKNOWN_COUNT).into_par_iter().map(|row| multiply_row(row, &direction)).collect();
        let step = residual_norm / compute_dot_product(&direction, &product);
        solution.par_iter_mut().zip(direction.par_iter()).for_each(|(x, p)| *x += step * p);
        residual.par_iter_mut().zip(product.par_iter()).for_each(|(r, q)| *r -= step * q);
        let next_norm = compute_dot_product(&residual, &residual);
        let ratio = next_norm / residual_norm;
        direction.par_iter_mut().zip(residual.par_iter()).for_each(|(p, r)| *p = r + ratio * *p);
        residual_norm = next_norm;
    }
    compute_dot_product(&solution, &solution)
}

fn multiply_row(row: usize, vector: &[f64]) -> f64 {
    let get = |column: usize| vector.get(column).copied().unwrap_or(0.0);
    let neighbours =
        OFFSETS.iter().map(|offset| get(row.wrapping_sub(*offset)) + get(row + offset));
    6.5 * vector[row] - neighbours.sum::<f64>()
}

fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.par_iter().zip(right.par_iter()).map(|(a, b)| a * b).sum()
}
