//! Counts the triangles of a graph with skewed degrees, by intersecting sorted adjacency lists.

use std::cmp::Ordering;

use fastrand::Rng;

use super::lib::prelude::*;

const NODE_COUNT: u32 = 10_000;
const EDGE_COUNT: usize = 80_000;

/// The edges. Nodes with low indices have most of them.
pub fn generate_input(rng: &mut Rng) -> Vec<(u32, u32)> {
    let mut choose_node = || (rng.f64().powi(3) * f64::from(NODE_COUNT)) as u32;
    (0..EDGE_COUNT).map(|_| (choose_node(), choose_node())).collect()
}

pub fn run(edges: &[(u32, u32)]) -> usize {
    let mut edges: Vec<_> =
        edges.par_iter().filter(|(a, b)| a != b).map(|&(a, b)| (a.min(b), a.max(b))).collect();
    edges.par_sort_unstable();
    edges.dedup();
    // For each node, its neighbours with higher indices.
    let get_successors = |node| {
        let rest = &edges[edges.partition_point(|edge| edge.0 < node)..];
        rest.iter().take_while(|edge| edge.0 == node).map(|edge| edge.1).collect()
    };
    let successors: Vec<Vec<u32>> = (0..NODE_COUNT).into_par_iter().map(get_successors).collect();
    let count_at_node = |neighbours: &Vec<u32>| {
        let counts =
            neighbours.par_iter().map(|next| count_common(neighbours, &successors[*next as usize]));
        counts.sum::<usize>()
    };
    successors.par_iter().map(count_at_node).sum()
}

/// Returns the number of values that are in both sorted lists.
fn count_common(mut left: &[u32], mut right: &[u32]) -> usize {
    let mut count = 0;
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        match a.cmp(b) {
            Ordering::Less => left = left_rest,
            Ordering::Greater => right = right_rest,
            Ordering::Equal => {
                count += 1;
                left = left_rest;
                right = right_rest;
            }
        }
    }
    count
}
