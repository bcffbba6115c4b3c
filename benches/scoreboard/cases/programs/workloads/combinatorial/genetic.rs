//! Solves a knapsack problem with a genetic algorithm: truncation selection, crossover and mutation.

use std::cmp::Reverse;

use fastrand::Rng;

use super::lib::prelude::*;

const ITEMS: usize = 128;
const CAPACITY: u32 = 3_000;
const POPULATION: usize = 1_000;
const SURVIVORS: usize = 200;
const GENERATIONS: usize = 20;

/// A seed, and the weight and value of each item.
pub fn generate_input(rng: &mut Rng) -> (u64, Vec<(u32, u32)>) {
    (rng.u64(..), (0..ITEMS).map(|_| (rng.u32(1..100), rng.u32(1..100))).collect())
}

/// For each item, whether the best solution includes it.
pub fn run((seed, items): &(u64, Vec<(u32, u32)>)) -> Option<Vec<bool>> {
    // Each individual has its own seeded generator, so the result is deterministic.
    let rng_for = |generation, i| Rng::with_seed(seed ^ (generation * POPULATION + i) as u64);
    let mut population: Vec<Vec<bool>> = (0..POPULATION)
        .into_par_iter()
        .map(|i| rng_for(0, i))
        .map(|mut rng| (0..ITEMS).map(|_| rng.bool()).collect())
        .collect();
    for generation in 1..=GENERATIONS {
        population.par_sort_by_cached_key(|genes| Reverse(compute_fitness(items, genes)));
        let parents: Vec<_> = population.drain(..).take(SURVIVORS).collect();
        let indices = (SURVIVORS..POPULATION).into_par_iter();
        population.par_extend(indices.map(|i| cross_over(&parents, &mut rng_for(generation, i))));
        population.extend(parents);
    }
    population.into_par_iter().max_by_key(|genes| compute_fitness(items, genes))
}

fn compute_fitness(items: &[(u32, u32)], genes: &[bool]) -> u32 {
    let selected = items.iter().zip(genes).filter(|(_, selected)| **selected);
    let (weight, value) = selected.fold((0, 0), |sum, (item, _)| (sum.0 + item.0, sum.1 + item.1));
    if weight <= CAPACITY { value } else { 0 }
}

fn cross_over(parents: &[Vec<bool>], rng: &mut Rng) -> Vec<bool> {
    let [first_parent, second_parent] = [(); 2].map(|()| &parents[rng.usize(..parents.len())]);
    let crossover_index = rng.usize(..ITEMS);
    let genes = first_parent[..crossover_index].iter().chain(&second_parent[crossover_index..]);
    genes.map(|gene| gene ^ (rng.usize(..ITEMS) == 0)).collect()
}
