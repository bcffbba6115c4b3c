//! A [`Reducer`] as a trait object, so that the code that merges runs is instantiated only once
//! for each value type.

use super::floats;
use super::reducer::{Reducer, combine_options};
use crate::iter::pipeline::Identity;
use crate::iter::sources::owned::OwnedSlice;

pub(super) trait DynReducer<T>: Sync {
    fn combine_options(&self, left: Option<T>, right: Option<T>) -> Option<T>;

    /// Drains `values` onto `start`, from left to right.
    fn fold(&self, start: Option<T>, values: &mut Vec<T>) -> Option<T>;

    /// Drains `values` in the order of [`floats::fold_in_trees`].
    fn fold_in_trees(&self, values: &mut Vec<T>) -> Option<T>;
}

impl<T: Send, R: Reducer<T>> DynReducer<T> for R {
    fn combine_options(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        combine_options(self, left, right)
    }

    fn fold(&self, start: Option<T>, values: &mut Vec<T>) -> Option<T> {
        let mut values = values.drain(..);
        let mut total = start.or_else(|| values.next())?;
        for value in values {
            total = self.combine(total, value);
        }
        Some(total)
    }

    fn fold_in_trees(&self, values: &mut Vec<T>) -> Option<T> {
        if const { R::MAY_USE_TREES } {
            let values = OwnedSlice::from_tail(values, 0);
            return floats::fold_in_trees(self, values, &Identity, &mut ());
        }
        unreachable!("`GroupOrder::Trees` requires `MAY_USE_TREES`")
    }
}
