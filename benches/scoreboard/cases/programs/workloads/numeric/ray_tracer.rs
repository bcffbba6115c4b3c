//! Traces a ray for each pixel through reflective spheres, with shadows. Rays that miss are cheap.

use std::array;

use fastrand::Rng;

use super::lib::prelude::*;

const WIDTH: usize = 400;
const HEIGHT: usize = 300;
const BOUNCES: u32 = 4;
const TO_SUN: Vector = [0.48, 0.8, -0.36];

type Vector = [f32; 3];
/// Centre, radius and colour.
type Sphere = (Vector, f32, Vector);

pub fn generate_input(rng: &mut Rng) -> Vec<Sphere> {
    let ground = ([0.0, -102.0, 10.0], 100.0, [0.5; 3]);
    let ball = |_| {
        let centre = [rng.f32() * 12.0 - 6.0, rng.f32() * 2.0 - 1.5, rng.f32() * 10.0 + 6.0];
        (centre, 0.3 + rng.f32() * 0.6, array::from_fn(|_| rng.f32()))
    };
    (0..24).map(ball).chain([ground]).collect()
}

pub fn run(scene: &[Sphere]) -> Vec<[u8; 3]> {
    let pixel = |i: usize| {
        let (x, y) = ((i % WIDTH) as f32 / WIDTH as f32, (i / WIDTH) as f32 / HEIGHT as f32);
        let toward = [x - 0.5, (0.5 - y) * 0.75, 1.0];
        let direction = toward.map(|x| x / dot(toward, toward).sqrt());
        trace_ray(scene, [0.0; 3], direction, BOUNCES).map(|light| (light.sqrt() * 255.0) as u8)
    };
    (0..WIDTH * HEIGHT).into_par_iter().map(pixel).collect()
}

fn trace_ray(scene: &[Sphere], origin: Vector, direction: Vector, bounces: u32) -> Vector {
    let hits =
        scene.iter().filter_map(|sphere| Some((intersect(sphere, origin, direction)?, sphere)));
    let Some((distance, &(centre, radius, colour))) = hits.min_by(|a, b| a.0.total_cmp(&b.0))
    else {
        return [0.5, 0.7, 1.0];
    };
    let point = add_scaled(origin, direction, distance);
    let normal = add_scaled(point, centre, -1.0).map(|x| x / radius);
    let is_shaded = scene.iter().any(|sphere| intersect(sphere, point, TO_SUN).is_some());
    let light = if is_shaded { 0.1 } else { 0.1 + 0.6 * dot(normal, TO_SUN).max(0.0) };
    let matte = colour.map(|x| x * light);
    if bounces == 0 {
        return matte;
    }
    let mirrored = add_scaled(direction, normal, -2.0 * dot(direction, normal));
    add_scaled(matte, trace_ray(scene, point, mirrored, bounces - 1), 0.3)
}

fn intersect(&(centre, radius, _): &Sphere, origin: Vector, direction: Vector) -> Option<f32> {
    let to_centre = add_scaled(centre, origin, -1.0);
    let closest = dot(to_centre, direction);
    let depth = radius * radius - dot(to_centre, to_centre) + closest * closest;
    (depth >= 0.0).then(|| closest - depth.sqrt()).filter(|distance| *distance > 1e-3)
}

fn add_scaled(from: Vector, direction: Vector, distance: f32) -> Vector {
    array::from_fn(|axis| from[axis] + direction[axis] * distance)
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
