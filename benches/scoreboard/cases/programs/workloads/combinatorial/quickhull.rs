//! The convex hull of points in a disc, by divide and conquer: loops inside a tree of joins.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::lib::{self, prelude::*};

type Point = (f64, f64);

pub fn generate_input(rng: &mut Rng) -> Vec<Point> {
    let point = |_| {
        let (radius, angle) = (rng.f64().sqrt(), rng.f64() * TAU);
        (radius * angle.cos(), radius * angle.sin())
    };
    (0..500_000).map(point).collect()
}

pub fn run(points: &[Point]) -> Vec<Point> {
    let leftmost = *points.par_iter().max_by(|a, b| b.0.total_cmp(&a.0)).expect("there are points");
    let rightmost =
        *points.par_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are points");
    let (upper, lower) = lib::join(
        || find_hull(points, leftmost, rightmost),
        || find_hull(points, rightmost, leftmost),
    );
    [upper, lower].concat()
}

/// The hull's vertices to the left of the line `from`-`to`, including `from` and excluding `to`.
fn find_hull(points: &[Point], from: Point, to: Point) -> Vec<Point> {
    let height = |p: &Point| (to.0 - from.0) * (p.1 - from.1) - (to.1 - from.1) * (p.0 - from.0);
    let outside: Vec<_> = points.par_iter().filter(|p| height(p) > 0.0).map(|p| *p).collect();
    let Some(&farthest) = outside.par_iter().max_by(|a, b| height(a).total_cmp(&height(b))) else {
        return vec![from];
    };
    let (before, after) =
        lib::join(|| find_hull(&outside, from, farthest), || find_hull(&outside, farthest, to));
    [before, after].concat()
}
