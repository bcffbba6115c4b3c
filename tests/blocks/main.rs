//! The block loops of the core operators, against their sequential results.

#[path = "../common/mod.rs"]
mod common;

mod chains;
mod determinism;
mod inner_iterators;
mod memory;
mod pinned_bits;
mod short_calls;
mod stops;

/// In a release build the block loops have a copy for each instruction set. A process uses only one.
#[cfg(not(debug_assertions))]
#[test]
fn every_vector_path_gives_the_same_results() {
    for path in ["portable", "avx2"] {
        common::run_tests(
            &["chains::", "determinism::", "pinned_bits::", "stops::"],
            &[("PARLIN_VECTOR", path)],
        );
    }
}
