//! Draws a part of the Mandelbrot set, in which a pixel takes anything from 1 to 255 steps.

use fastrand::Rng;

use super::lib::prelude::*;

const WIDTH: u32 = 400;
const HEIGHT: u32 = 300;
const PIXEL: f64 = 3.0 / WIDTH as f64;

/// The top left corner of the view.
pub fn generate_input(rng: &mut Rng) -> (f64, f64) {
    (-2.2 + rng.f64() * 0.1, 1.1 + rng.f64() * 0.1)
}

/// The grey levels, row by row.
pub fn run(&(left, top): &(f64, f64)) -> Vec<u8> {
    (0..HEIGHT)
        .into_par_iter()
        .flat_map(|row| {
            (0..WIDTH).into_par_iter().map(move |column| {
                escape_time(left + f64::from(column) * PIXEL, top - f64::from(row) * PIXEL)
            })
        })
        .collect()
}

fn escape_time(re: f64, im: f64) -> u8 {
    let (mut x, mut y, mut steps) = (0.0, 0.0, 0);
    while steps < u8::MAX && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        steps += 1;
    }
    steps
}
