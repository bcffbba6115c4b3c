//! The primes below a limit, by a sieve of Eratosthenes in segments that fit the cache.

use fastrand::Rng;

use super::lib::prelude::*;

const SEGMENT: usize = 32 * 1024;

pub fn generate_input(rng: &mut Rng) -> usize {
    rng.usize(8_000_000..8_100_000)
}

pub fn run(&limit: &usize) -> Vec<usize> {
    if limit <= 2 {
        return Vec::new();
    }
    let small_primes = run(&(limit.isqrt() + 1));
    let mut is_prime = vec![true; limit];
    is_prime[..2].fill(false);
    is_prime.par_chunks_mut(SEGMENT).enumerate().for_each(|(i, segment)| {
        let start = i * SEGMENT;
        for &prime in &small_primes {
            let first = start.next_multiple_of(prime).max(prime * prime);
            for multiple in (first - start..segment.len()).step_by(prime) {
                segment[multiple] = false;
            }
        }
    });
    (0..limit).into_par_iter().filter(|&n| is_prime[n]).collect()
}
