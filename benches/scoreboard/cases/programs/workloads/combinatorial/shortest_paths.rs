//! The total distance from each node of a graph to all others, by Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;

use super::lib::prelude::*;

const NODE_COUNT: usize = 600;

/// For each node, the target and the length of each of its edges.
type Graph = Vec<Vec<(usize, u32)>>;

pub fn generate_input(rng: &mut Rng) -> Graph {
    let generate_edges =
        |_| (0..rng.usize(..10)).map(|_| (rng.usize(..NODE_COUNT), rng.u32(1..100))).collect();
    (0..NODE_COUNT).map(generate_edges).collect()
}

pub fn run(graph: &Graph) -> Vec<u64> {
    let create_buffers = || (vec![0; NODE_COUNT], BinaryHeap::new());
    let totals = (0..NODE_COUNT).into_par_iter().map_init(create_buffers, |buffers, source| {
        let (distances, frontier) = buffers;
        distances.fill(u32::MAX);
        distances[source] = 0;
        frontier.push(Reverse((0, source)));
        let mut total = 0;
        while let Some(Reverse((distance, node))) = frontier.pop() {
            if distance > distances[node] {
                continue;
            }
            total += u64::from(distance);
            for &(target, length) in &graph[node] {
                if distance + length < distances[target] {
                    distances[target] = distance + length;
                    frontier.push(Reverse((distance + length, target)));
                }
            }
        }
        total
    });
    totals.collect()
}
