//! Deep recursion through parallel calls, on threads with the default stack size.

use parlin::prelude::*;

use crate::common::{on_each_default_pool, on_each_pool};

/// rayon reaches about this depth on its threads.
const DEPTH: usize = if cfg!(debug_assertions) { 400 } else { 2500 };

fn measure_depth(remaining_depth: usize) -> usize {
    if remaining_depth == 0 {
        return 0;
    }
    let visit_child = |index| if index == 0 { 1 + measure_depth(remaining_depth - 1) } else { 0 };
    (0..2).into_par_iter().map(visit_child).sum()
}

#[test]
fn a_deep_recursion_fits_on_the_workers_of_a_pool() {
    on_each_pool(|_| assert_eq!(measure_depth(DEPTH), DEPTH));
}

#[test]
fn a_deep_recursion_moves_off_the_stack_of_its_caller() {
    on_each_default_pool(|_| assert_eq!(measure_depth(DEPTH), DEPTH));
}
