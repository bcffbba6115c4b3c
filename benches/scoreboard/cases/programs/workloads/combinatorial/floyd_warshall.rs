//! All-pairs shortest paths: one short loop over the rows for each intermediate node.

use fastrand::Rng;

use super::lib::prelude::*;

const NODE_COUNT: usize = 320;
/// The sum of two such distances does not overflow.
const UNREACHABLE: u32 = u32::MAX / 2;

/// The adjacency matrix, in which one pair in 20 has an edge.
pub fn generate_input(rng: &mut Rng) -> Vec<u32> {
    let generate_weight = |index| match index % (NODE_COUNT + 1) {
        0 => 0,
        _ if rng.u8(..20) == 0 => rng.u32(1..100),
        _ => UNREACHABLE,
    };
    (0..NODE_COUNT * NODE_COUNT).map(generate_weight).collect()
}

pub fn run(weights: &[u32]) -> Vec<u32> {
    let mut distances = weights.to_vec();
    for via in 0..NODE_COUNT {
        let from_via = distances[via * NODE_COUNT..][..NODE_COUNT].to_vec();
        distances.par_chunks_mut(NODE_COUNT).for_each(|row| {
            let to_via = row[via];
            for (distance, remainder) in row.iter_mut().zip(&from_via) {
                *distance = (to_via + remainder).min(*distance);
            }
        });
    }
    distances
}
