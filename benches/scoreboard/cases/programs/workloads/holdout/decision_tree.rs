//! Trains a decision tree, with the split that misclassifies the fewest samples at each node.

use fastrand::Rng;

use super::lib;
use super::lib::prelude::*;

const SAMPLE_COUNT: usize = 20_000;
const FEATURE_COUNT: usize = 8;
const MAX_DEPTH: usize = 7;

type Sample = ([u16; FEATURE_COUNT], bool);

pub fn generate_input(rng: &mut Rng) -> Vec<Sample> {
    let generate_sample = |_| {
        let features: [u16; FEATURE_COUNT] = std::array::from_fn(|_| rng.u16(..1000));
        (features, (features[0] + features[3] > features[5] + 500) != (rng.u8(..20) == 0))
    };
    (0..SAMPLE_COUNT).map(generate_sample).collect()
}

/// The feature and the threshold of each inner node, in preorder.
pub fn run(samples: &[Sample]) -> Vec<(usize, u16)> {
    train_subtree(samples, 0)
}

fn train_subtree(samples: &[Sample], depth: usize) -> Vec<(usize, u16)> {
    if depth == MAX_DEPTH || samples.len() < 2 {
        return Vec::new();
    }
    let (_, feature, threshold) = (0..FEATURE_COUNT)
        .into_par_iter()
        .map(|feature| find_best_split(samples, feature))
        .max_by_key(|split| *split)
        .expect("there are features");
    let train_side = |is_low: bool| {
        let side = samples.par_iter().filter(|sample| (sample.0[feature] <= threshold) == is_low);
        train_subtree(&side.map(Sample::clone).collect::<Vec<_>>(), depth + 1)
    };
    let (low, high) = lib::join(|| train_side(true), || train_side(false));
    [vec![(feature, threshold)], low, high].concat()
}

/// Returns the score of the best split on `feature`, the feature, and the split's threshold.
fn find_best_split(samples: &[Sample], feature: usize) -> (i64, usize, u16) {
    let mut values: Vec<_> =
        samples.iter().map(|(features, label)| (features[feature], *label)).collect();
    values.par_sort_unstable();
    let get_sign = |label: bool| if label { 1_i64 } else { -1 };
    let total: i64 = values.iter().map(|(_, label)| get_sign(*label)).sum();
    let mut balance = 0;
    let scores = values.iter().map(|&(value, label)| {
        balance += get_sign(label);
        ((2 * balance - total).abs(), feature, value)
    });
    scores.max().expect("a node has samples")
}
