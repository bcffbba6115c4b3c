//! `order_by` and the related operators.

mod criterion;
mod order_by;
mod selection;
mod sorter;

pub use criterion::{Ascending, Borrowing, Comparing, Descending, ItemOrder, Reversed};
pub use order_by::{OrderBy, Top};
pub(super) use selection::FirstOutput;
