//! Prices a book of American put options on binomial trees, whose depth follows the time to expiry.

use fastrand::Rng;

use super::lib::prelude::*;

const OPTION_COUNT: usize = 1_000;
const INTEREST_RATE: f64 = 0.03;
const YEARS_PER_STEP: f64 = 1.0 / 250.0;

/// The strike as a multiple of the spot price, the volatility, and the trading days to expiry.
type Put = (f64, f64, usize);

pub fn generate_input(rng: &mut Rng) -> Vec<Put> {
    let generate_put = |_| (0.7 + 0.6 * rng.f64(), 0.1 + 0.4 * rng.f64(), rng.usize(1..500));
    (0..OPTION_COUNT).map(generate_put).collect()
}

pub fn run(book: &[Put]) -> Vec<f64> {
    book.par_iter().map_init(Vec::new, compute_price).collect()
}

fn compute_price(nodes: &mut Vec<(f64, f64)>, &(strike, volatility, step_count): &Put) -> f64 {
    let up = (volatility * YEARS_PER_STEP.sqrt()).exp();
    let growth = (INTEREST_RATE * YEARS_PER_STEP).exp();
    let up_probability = (growth - 1.0 / up) / (up - 1.0 / up);
    let weights = [(1.0 - up_probability) / growth, up_probability / growth];
    let spots =
        (0..=step_count).map(|rise_count| up.powf(2.0 * rise_count as f64 - step_count as f64));
    nodes.clear();
    nodes.extend(spots.map(|spot| (spot, (strike - spot).max(0.0))));
    for node_count in (1..=step_count).rev() {
        for index in 0..node_count {
            let spot = nodes[index].0 * up;
            let held_value = weights[0] * nodes[index].1 + weights[1] * nodes[index + 1].1;
            nodes[index] = (spot, held_value.max(strike - spot));
        }
    }
    nodes[0].1
}
