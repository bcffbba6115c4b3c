//! Lloyd's algorithm: move each centre to the mean of the points that lie nearest to it.

use fastrand::Rng;

use super::lib::prelude::*;

const CLUSTERS: usize = 12;
const ROUNDS: usize = 8;

type Point = [f64; 4];

pub fn generate_input(rng: &mut Rng) -> Vec<Point> {
    (0..50_000).map(|_| [(); 4].map(|()| rng.f64())).collect()
}

/// The coordinates of the centres.
pub fn run(points: &[Point]) -> Vec<f64> {
    let mut centres = points[..CLUSTERS].to_vec();
    let zero_totals = || vec![([0.0; 4], 0_u32); CLUSTERS];
    for _ in 0..ROUNDS {
        let totals = points
            .par_iter()
            .fold(zero_totals, |mut totals, point| {
                add_total(&mut totals[find_nearest(&centres, point)], (*point, 1));
                totals
            })
            .reduce(zero_totals, |mut totals, others| {
                totals.iter_mut().zip(others).for_each(|(total, other)| add_total(total, other));
                totals
            });
        for (centre, (sum, count)) in centres.iter_mut().zip(totals) {
            if count > 0 {
                *centre = sum.map(|x| x / f64::from(count));
            }
        }
    }
    centres.into_flattened()
}

fn find_nearest(centres: &[Point], point: &Point) -> usize {
    let distance = |centre: &Point| centre.iter().zip(point).map(|(a, b)| (a - b).powi(2)).sum();
    let distances = centres.iter().map(distance).enumerate();
    distances.min_by(|a, b| f64::total_cmp(&a.1, &b.1)).expect("there are centres").0
}

fn add_total((sum, count): &mut (Point, u32), (other_sum, other_count): (Point, u32)) {
    sum.iter_mut().zip(other_sum).for_each(|(a, b)| *a += b);
    *count += other_count;
}
