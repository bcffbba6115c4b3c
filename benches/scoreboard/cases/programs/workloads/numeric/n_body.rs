//! An all-pairs gravity simulation over a few time steps.

use std::array;

use fastrand::Rng;

use super::lib::prelude::*;

const STEPS: usize = 10;
const DT: f64 = 0.01;
/// Keeps the force between close bodies finite, and that of a body on itself zero.
const SOFTENING: f64 = 1e-3;

type Vector = [f64; 3];
/// Position, velocity and mass.
type Body = (Vector, Vector, f64);

pub fn generate_input(rng: &mut Rng) -> Vec<Body> {
    (0..600).map(|_| (array::from_fn(|_| rng.f64() * 10.0), [0.0; 3], rng.f64())).collect()
}

pub fn run(bodies: &[Body]) -> Vec<Body> {
    let mut bodies = bodies.to_vec();
    for _ in 0..STEPS {
        let accelerations: Vec<_> =
            bodies.par_iter().map(|body| compute_acceleration(body.0, &bodies)).collect();
        bodies.par_iter_mut().zip(accelerations.par_iter()).for_each(
            |((position, velocity, _), acceleration)| {
                for axis in 0..3 {
                    velocity[axis] += acceleration[axis] * DT;
                    position[axis] += velocity[axis] * DT;
                }
            },
        );
    }
    bodies
}

fn compute_acceleration(target: Vector, bodies: &[Body]) -> Vector {
    bodies.iter().fold([0.0; 3], |acceleration, (position, _, mass)| {
        let offset: Vector = array::from_fn(|axis| position[axis] - target[axis]);
        let square = offset.iter().map(|x| x * x).sum::<f64>() + SOFTENING;
        let strength = mass / (square * square.sqrt());
        array::from_fn(|axis| acceleration[axis] + offset[axis] * strength)
    })
}
