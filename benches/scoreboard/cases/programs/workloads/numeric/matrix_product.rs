//! The product of two square matrices, a row at a time, with the loops in cache order.

use fastrand::Rng;

use super::lib::prelude::*;

pub fn generate_input(rng: &mut Rng) -> [Vec<f64>; 2] {
    [(); 2].map(|()| (0..400 * 400).map(|_| rng.f64() - 0.5).collect())
}

pub fn run([a, b]: &[Vec<f64>; 2]) -> Vec<f64> {
    let n = a.len().isqrt();
    let mut product = vec![0.0; n * n];
    product.par_chunks_mut(n).enumerate().for_each(|(i, row)| {
        for (a, b_row) in a[i * n..][..n].iter().zip(b.chunks(n)) {
            for (sum, b) in row.iter_mut().zip(b_row) {
                *sum += a * b;
            }
        }
    });
    product
}
