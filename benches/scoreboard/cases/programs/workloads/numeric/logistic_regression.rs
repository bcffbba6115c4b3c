//! Fits a logistic regression by gradient descent over all samples.

use std::array;

use fastrand::Rng;

use super::lib::prelude::*;

const SAMPLE_COUNT: usize = 10_000;
const FEATURE_COUNT: usize = 16;
const EPOCH_COUNT: usize = 50;
const LEARNING_RATE: f64 = 0.5;

type Features = [f64; FEATURE_COUNT];

/// The features of each sample, and its class.
pub fn generate_input(rng: &mut Rng) -> Vec<(Features, bool)> {
    let true_weights: Features = array::from_fn(|_| 4.0 * rng.f64() - 2.0);
    let generate_sample = |_| {
        let features = array::from_fn(|_| rng.f64() - 0.5);
        (features, rng.f64() < predict(&true_weights, &features))
    };
    (0..SAMPLE_COUNT).map(generate_sample).collect()
}

pub fn run(samples: &[(Features, bool)]) -> Features {
    let mut weights = [0.0; FEATURE_COUNT];
    for _ in 0..EPOCH_COUNT {
        let add_sample = |sum: Features, (features, class): &(Features, bool)| {
            let error = predict(&weights, features) - f64::from(*class);
            array::from_fn(|i| sum[i] + error * features[i])
        };
        let gradient = (samples.par_iter().fold(|| [0.0; FEATURE_COUNT], add_sample))
            .reduce(|| [0.0; FEATURE_COUNT], |a, b| array::from_fn(|i| a[i] + b[i]));
        for (weight, slope) in weights.iter_mut().zip(gradient) {
            *weight -= LEARNING_RATE * slope / SAMPLE_COUNT as f64;
        }
    }
    weights
}

fn predict(weights: &Features, features: &Features) -> f64 {
    let score: f64 = weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum();
    1.0 / (1.0 + (-score).exp())
}
