//! Parallel iterators over ndarray's elements, axes, lanes and chunks, and parallel [`Zip`](ndarray::Zip).
//!
//! Arrays and views have `par_iter` and `par_iter_mut`. Views have `into_par_iter`, and so has what
//! `axis_iter`, `outer_iter`, `axis_chunks_iter`, `rows`, `columns`, `lanes`, `exact_chunks`, their
//! `_mut` forms and `windows` return. All are indexed, and yield what the sequential iterator does,
//! in the same order, whatever the layout in memory.
//!
//! ```
//! use ndarray::array;
//! use parlin::prelude::*;
//!
//! let grid = array![[1, 2, 3], [4, 5, 6]];
//! assert_eq!(grid.t().par_iter().copied().collect::<Vec<_>>(), [1, 4, 2, 5, 3, 6]);
//! assert_eq!(grid.rows().into_par_iter().map(|row| row.sum()).collect::<Vec<_>>(), [6, 15]);
//! ```

mod elements;
mod in_place;
mod subviews;
mod tiles;

pub use elements::Elements;
pub use in_place::{ParallelArray, ParallelZip, ParallelZipAssign};
pub use subviews::{AlongAxis, Subviews};
