//! Moves discs horizontally, and finds those that overlap in each frame by sweep and prune.

use fastrand::Rng;

use super::lib::prelude::*;

const DISC_COUNT: usize = 20_000;
const FRAME_COUNT: usize = 20;
const DIAMETER: f32 = 0.001;

struct Disc {
    x: f32,
    y: f32,
    speed: f32,
}

/// The position and the horizontal speed of each disc.
pub fn generate_input(rng: &mut Rng) -> Vec<[f32; 3]> {
    (0..DISC_COUNT).map(|_| [rng.f32(), rng.f32(), (rng.f32() - 0.5) * DIAMETER]).collect()
}

/// The number of overlapping pairs in each frame.
pub fn run(initial: &[[f32; 3]]) -> Vec<usize> {
    let mut discs: Vec<_> = initial.par_iter().map(|&[x, y, speed]| Disc { x, y, speed }).collect();
    let mut pair_counts = Vec::new();
    for _ in 0..FRAME_COUNT {
        discs.par_iter_mut().for_each(|disc| disc.x += disc.speed);
        discs.par_sort_by(|a, b| a.x.total_cmp(&b.x));
        let count_overlaps = |(index, disc): (usize, &Disc)| {
            (discs[index + 1..].iter())
                .take_while(|other| other.x - disc.x < DIAMETER)
                .filter(|other| {
                    (other.x - disc.x).powi(2) + (other.y - disc.y).powi(2) < DIAMETER.powi(2)
                })
                .count()
        };
        pair_counts.push(discs.par_iter().enumerate().map(count_overlaps).sum());
    }
    pair_counts
}
