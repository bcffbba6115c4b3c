//! Builds a k-d tree in place, and counts the points within a radius of each query.

use fastrand::Rng;

use super::lib;
use super::lib::prelude::*;

const POINT_COUNT: usize = 100_000;
const QUERY_COUNT: usize = 5_000;
const RADIUS: f32 = 0.03;

type Point = [f32; 3];

pub fn generate_input(rng: &mut Rng) -> Vec<Point> {
    (0..POINT_COUNT).map(|_| [rng.f32(), rng.f32(), rng.f32().powi(2)]).collect()
}

pub fn run(points: &[Point]) -> Vec<usize> {
    let mut tree = points.to_vec();
    build_tree(&mut tree, 0);
    points[..QUERY_COUNT].par_iter().map(|query| count_neighbours(&tree, 0, query)).collect()
}

/// Moves the median on `axis` to the middle of `points`, and makes each half a subtree.
fn build_tree(points: &mut [Point], axis: usize) {
    if points.len() > 1 {
        let (left, _, right) =
            points.select_nth_unstable_by(points.len() / 2, |a, b| a[axis].total_cmp(&b[axis]));
        lib::join(|| build_tree(left, (axis + 1) % 3), || build_tree(right, (axis + 1) % 3));
    }
}

fn count_neighbours(tree: &[Point], axis: usize, query: &Point) -> usize {
    let (left, rest) = tree.split_at(tree.len() / 2);
    let Some((root, right)) = rest.split_first() else { return 0 };
    let squared_distance: f32 = root.iter().zip(query).map(|(a, b)| (a - b).powi(2)).sum();
    let mut count = usize::from(squared_distance <= RADIUS * RADIUS);
    if query[axis] - RADIUS <= root[axis] {
        count += count_neighbours(left, (axis + 1) % 3, query);
    }
    if query[axis] + RADIUS >= root[axis] {
        count += count_neighbours(right, (axis + 1) % 3, query);
    }
    count
}
