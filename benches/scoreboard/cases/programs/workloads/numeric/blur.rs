//! A Gaussian blur of a grey image: one pass along the rows, and one down the columns.

use fastrand::Rng;

use super::lib::prelude::*;

const WIDTH: usize = 1920;
const HEIGHT: usize = 1080;
/// The weights add up to 16.
const KERNEL: [u16; 5] = [1, 4, 6, 4, 1];

pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    (0..WIDTH * HEIGHT).map(|_| rng.u8(..)).collect()
}

pub fn run(image: &[u8]) -> Vec<u8> {
    let horizontal =
        run_pass(|x, y, tap| image[y * WIDTH + (x + tap).saturating_sub(2).min(WIDTH - 1)]);
    run_pass(|x, y, tap| horizontal[(y + tap).saturating_sub(2).min(HEIGHT - 1) * WIDTH + x])
}

fn run_pass(sample: impl Fn(usize, usize, usize) -> u8 + Sync) -> Vec<u8> {
    let mut blurred = vec![0; WIDTH * HEIGHT];
    blurred.par_chunks_mut(WIDTH).enumerate().for_each(|(y, row)| {
        for (x, pixel) in row.iter_mut().enumerate() {
            let taps = KERNEL.iter().enumerate();
            let sum: u16 = taps.map(|(tap, weight)| weight * u16::from(sample(x, y, tap))).sum();
            *pixel = (sum / 16) as u8;
        }
    });
    blurred
}
