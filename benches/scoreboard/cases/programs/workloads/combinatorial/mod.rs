//! Graph, geometry and search algorithms.

use super::lib;

pub mod breadth_first;
pub mod components;
pub mod floyd_warshall;
pub mod genetic;
pub mod kd_tree;
pub mod life;
pub mod n_queens;
pub mod page_rank;
pub mod quickhull;
pub mod shortest_paths;
pub mod sieve;
pub mod sudoku;
pub mod triangles;
