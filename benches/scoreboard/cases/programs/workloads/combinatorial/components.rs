//! Labels the connected components of a graph. Each node takes the least label among its
//! neighbours, until none changes.

use fastrand::Rng;

use super::lib::prelude::*;

const NODE_COUNT: usize = 100_000;
const EDGE_COUNT: usize = 130_000;

/// The neighbours of each node.
pub fn generate_input(rng: &mut Rng) -> Vec<Vec<u32>> {
    let mut graph = vec![Vec::new(); NODE_COUNT];
    for _ in 0..EDGE_COUNT {
        let [from, to] = [(); 2].map(|()| rng.usize(..NODE_COUNT));
        graph[from].push(to as u32);
        graph[to].push(from as u32);
    }
    graph
}

pub fn run(graph: &[Vec<u32>]) -> Vec<u32> {
    let mut labels: Vec<u32> = (0..NODE_COUNT as u32).into_par_iter().collect();
    loop {
        let find_least_label = |(neighbours, own_label): (&Vec<u32>, &u32)| {
            let least =
                neighbours.iter().map(|node| labels[*node as usize]).fold(*own_label, u32::min);
            labels[least as usize]
        };
        let next: Vec<u32> =
            graph.par_iter().zip(labels.par_iter()).map(find_least_label).collect();
        if next.par_iter().zip(labels.par_iter()).filter(|(a, b)| a != b).count() == 0 {
            return labels;
        }
        labels = next;
    }
}
