//! Counts the solutions of many Sudoku puzzles by backtracking. A few take most of the time.

use std::array;

use fastrand::Rng;

use super::lib::prelude::*;

const PUZZLE_COUNT: usize = 300;

/// The digit of each cell, or 0.
type Grid = [u8; 81];

/// One valid grid with its digits permuted, and more than half of its cells cleared.
pub fn generate_input(rng: &mut Rng) -> Vec<Grid> {
    let generate_puzzle = |_| {
        let mut digits = [1, 2, 3, 4, 5, 6, 7, 8, 9];
        rng.shuffle(&mut digits);
        array::from_fn(|cell| {
            let row = cell / 9;
            if rng.u8(..100) < 56 { 0 } else { digits[(row * 3 + row / 3 + cell) % 9] }
        })
    };
    (0..PUZZLE_COUNT).map(generate_puzzle).collect()
}

pub fn run(puzzles: &[Grid]) -> Vec<(usize, u32)> {
    let counts = puzzles.par_iter().map(|puzzle| count_solutions(&mut puzzle.clone()));
    counts.enumerate().filter(|(_, count)| *count > 1).collect()
}

fn count_solutions(grid: &mut Grid) -> u32 {
    let get_units = |cell: usize| [cell / 9, 9 + cell % 9, 18 + cell / 27 * 3 + cell % 9 / 3];
    let mut used_digits = [0_u16; 27];
    for (cell, digit) in grid.iter().enumerate() {
        for unit in get_units(cell) {
            used_digits[unit] |= 1 << digit;
        }
    }
    let get_excluded =
        |cell| get_units(cell).iter().fold(1, |mask, unit| mask | used_digits[*unit]);
    let empty_cells = (0..81).filter(|cell| grid[*cell] == 0);
    let Some(cell) = empty_cells.max_by_key(|cell| get_excluded(*cell).count_ones()) else {
        return 1;
    };
    let mut count = 0;
    for digit in (1..=9).filter(|digit| get_excluded(cell) & 1 << digit == 0) {
        grid[cell] = digit;
        count += count_solutions(grid);
    }
    grid[cell] = 0;
    count
}
