//! Whole programs, as rayon's users write them. The source in `workloads` is compiled three times,
//! with `lib` as an alias of rayon, of parlin, and of a sequential implementation of their interface.

#![allow(clippy::duplicate_mod)]

use parlin_benches::Suite;

mod sequential_lib;

#[path = "."]
mod sequential {
    use super::sequential_lib as lib;
    pub mod workloads;
}

#[path = "."]
mod with_rayon {
    use rayon as lib;
    pub mod workloads;
}

#[path = "."]
mod with_parlin {
    use parlin as lib;
    pub mod workloads;
}

pub(super) fn run_cases(suite: &Suite<'_>) {
    macro_rules! program {
        ($name:literal, $group:ident::$module:ident) => {
            program!("program: ", $name, $group::$module)
        };
        ($family:literal, $name:literal, $group:ident::$module:ident) => {
            (suite.case(
                concat!($family, $name),
                sequential::workloads::$group::$module::generate_input,
            ))
            .sequential(|input| sequential::workloads::$group::$module::run(input))
            .rayon(|input| with_rayon::workloads::$group::$module::run(input))
            .parlin(|input| with_parlin::workloads::$group::$module::run(input))
        };
    }
    program!("blur", numeric::blur).run();
    program!("breadth-first search", combinatorial::breadth_first).run();
    program!("edit distances", text::edit_distances).run();
    program!("heat diffusion", numeric::heat).run();
    program!("k-means", numeric::k_means).compare_with(|a, b| are_close(a, b)).run();
    program!("log parsing", text::log_parsing).run();
    program!("matrix product", numeric::matrix_product).run();
    program!("Monte Carlo", numeric::monte_carlo)
        .compare_with(|a, b| are_close(&[*a], &[*b]))
        .run();
    program!("n-body", numeric::n_body).run();
    program!("n-queens", combinatorial::n_queens).run();
    program!("PageRank", combinatorial::page_rank).compare_with(|a, b| are_close(a, b)).run();
    program!("quickhull", combinatorial::quickhull).run();
    program!("ray tracer", numeric::ray_tracer).run();
    program!("sieve", combinatorial::sieve).run();
    program!("word count", text::word_count).run();
    program!("duplicate finder", text::duplicates).run();
    program!("genetic algorithm", combinatorial::genetic).run();
    program!("Mandelbrot", numeric::mandelbrot).run();
    program!("Merkle tree", text::merkle_tree).run();
    program!("nearest neighbours", numeric::nearest_neighbours).run();
    program!("FFT", numeric::fft).run();
    program!("Floyd-Warshall", combinatorial::floyd_warshall).run();
    program!("histogram equalisation", numeric::equalization).run();
    program!("suffix array", text::suffix_array).run();
    program!("triangle count", combinatorial::triangles).run();
    program!("block compression", text::compression).run();
    program!("conjugate gradient", numeric::conjugate_gradient)
        .compare_with(|a, b| are_close(&[*a], &[*b]))
        .run();
    program!("connected components", combinatorial::components).run();
    program!("Game of Life", combinatorial::life).run();
    program!("inverted index", text::inverted_index).run();
    program!("k-d tree", combinatorial::kd_tree).run();
    program!("logistic regression", numeric::logistic_regression)
        .compare_with(|a, b| are_close(a, b))
        .run();
    program!("shortest paths", combinatorial::shortest_paths).run();
    program!("Sudoku", combinatorial::sudoku).run();
    program!("visits", text::visits).run();

    program!("holdout program: ", "anagrams", holdout::anagrams).run();
    program!("holdout program: ", "collisions", holdout::collisions).run();
    program!("holdout program: ", "decision tree", holdout::decision_tree).run();
    program!("holdout program: ", "knapsack", holdout::knapsack).run();
    program!("holdout program: ", "option prices", holdout::option_prices).run();
}

/// A parallel sum of floats rounds differently.
fn are_close(a: &[f64], b: &[f64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= b.abs() * 1e-9)
}
