//! The scoreboard's cases, in one module for each family.

use std::hint::black_box;

use fastrand::Rng;
use parlin_benches::Suite;

/// Adds the same closure to a case twice, compiled against rayon and against parlin. Inside the
/// closure, `lib` is an alias of the crate.
macro_rules! add_rayon_and_parlin {
    ($case:expr, $function:expr) => {{
        #[allow(unused_imports)]
        let case = $case.rayon({
            use rayon::{self as lib, prelude::*};
            $function
        });
        #[allow(unused_imports)]
        let case = case.parlin({
            use parlin::{self as lib, prelude::*};
            $function
        });
        case
    }};
}

mod collections;
mod grid;
mod loops;
mod plumbing;
mod pool;
mod programs;
mod queries;
mod reductions;
mod sorts;
mod streams;
mod tasks;
mod trees;

pub fn run_cases(suite: &Suite<'_>) {
    let any_caller = &suite.allow_in_pool_calls();
    reductions::run_cases(any_caller);
    loops::run_cases(any_caller);
    collections::run_cases(any_caller);
    grid::run_cases(suite);
    queries::run_cases(any_caller);
    for len in [100, 10_000, MILLION, 16 * MILLION] {
        parlin_benches::interfaces::run_cases(any_caller, len);
    }
    plumbing::run_cases(any_caller);
    sorts::run_cases(suite);
    trees::run_cases(suite);
    streams::run_cases(suite);
    tasks::run_cases(suite);
    programs::run_cases(suite);
    // Last, because after a `broadcast` the default pool runs no call on the calling thread.
    pool::run_cases(suite);
}

const MILLION: usize = 1_000_000;

/// Returns the generator of an input of `len` random items.
fn generate_vec<T>(len: usize, item: impl Fn(&mut Rng) -> T) -> impl FnOnce(&mut Rng) -> Vec<T> {
    move |rng| (0..len).map(|_| item(rng)).collect()
}

/// Computes a chain of `steps` dependent multiplications, which the compiler cannot eliminate.
fn iterate_hash(seed: u64, steps: u32) -> u64 {
    (0..black_box(steps)).fold(seed, |x, _| (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
}
