//! Classifies each test sample by its k nearest training samples, and counts the correct labels.

use fastrand::Rng;

use super::lib::prelude::*;

const CLASSES: usize = 4;
const NEIGHBOURS: usize = 7;
const TRAINING: usize = 3_000;
const TESTS: usize = 400;

type Features = [f32; 16];

pub fn generate_input(rng: &mut Rng) -> Vec<(Features, usize)> {
    let centres = [(); CLASSES].map(|()| [(); 16].map(|()| rng.f32()));
    let sample = |_| {
        let class = rng.usize(..CLASSES);
        (centres[class].map(|x| x + rng.f32() * 2.0), class)
    };
    (0..TRAINING + TESTS).map(sample).collect()
}

/// The labels, and the number that are correct.
pub fn run(samples: &[(Features, usize)]) -> (Vec<usize>, usize) {
    let (training, tests) = samples.split_at(TRAINING);
    let labels: Vec<usize> = tests
        .par_iter()
        .map_init(Vec::new, |distances: &mut Vec<(f32, usize)>, (test, _)| {
            distances.clear();
            distances.extend(
                training.iter().map(|(known, class)| (squared_distance(known, test), *class)),
            );
            distances.select_nth_unstable_by(NEIGHBOURS, |a, b| a.0.total_cmp(&b.0));
            let votes = |class| distances[..NEIGHBOURS].iter().filter(|n| n.1 == class).count();
            (0..CLASSES).max_by_key(|&class| votes(class)).expect("there are classes")
        })
        .collect();
    let answers = labels.par_iter().zip_eq(tests.par_iter());
    let correct_count = answers.filter(|(label, (_, class))| *label == class).count();
    (labels, correct_count)
}

fn squared_distance(a: &Features, b: &Features) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}
