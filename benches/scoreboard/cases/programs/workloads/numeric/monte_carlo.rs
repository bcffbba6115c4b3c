//! Prices an option on the average of a share's price, by simulating many paths.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::lib::prelude::*;

const PATHS: u32 = 20_000;
const MONTHS: u32 = 12;
const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.25;

pub fn generate_input(rng: &mut Rng) -> u64 {
    rng.u64(..)
}

pub fn run(seed: &u64) -> f64 {
    let total: f64 = (0..PATHS)
        .into_par_iter()
        .map(|path| simulate_payoff(&mut Rng::with_seed(seed ^ u64::from(path))))
        .sum();
    (-RATE).exp() * total / f64::from(PATHS)
}

fn simulate_payoff(rng: &mut Rng) -> f64 {
    let step = 1.0 / f64::from(MONTHS);
    let drift = (RATE - VOLATILITY * VOLATILITY / 2.0) * step;
    let (mut price, mut sum) = (SPOT, 0.0);
    for _ in 0..MONTHS {
        let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
        price *= (drift + VOLATILITY * step.sqrt() * normal).exp();
        sum += price;
    }
    (sum * step - STRIKE).max(0.0)
}
