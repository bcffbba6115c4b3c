//! The distance of each node of a random graph from the first, a level at a time.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::lib::prelude::*;

const NODES: u32 = 200_000;
const UNVISITED: u32 = u32::MAX;

/// The neighbours of each node.
pub fn generate_input(rng: &mut Rng) -> Vec<Vec<u32>> {
    (0..NODES).map(|_| (0..rng.u32(2..12)).map(|_| rng.u32(..NODES)).collect()).collect()
}

pub fn run(graph: &[Vec<u32>]) -> Vec<u32> {
    let distances: Vec<_> = graph.par_iter().map(|_| AtomicU32::new(UNVISITED)).collect();
    distances[0].store(0, Relaxed);
    let mut frontier = vec![0_u32];
    let mut level = 0;
    while !frontier.is_empty() {
        level += 1;
        frontier = frontier
            .par_iter()
            .flat_map_iter(|&node| graph[node as usize].iter().copied())
            .filter(|&next| {
                let distance = &distances[next as usize];
                distance.load(Relaxed) == UNVISITED
                    && distance.compare_exchange(UNVISITED, level, Relaxed, Relaxed).is_ok()
            })
            .collect();
    }
    distances.into_par_iter().map(AtomicU32::into_inner).collect()
}
