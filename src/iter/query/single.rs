//! `single`.

use std::{error, fmt};

use crate::iter::ParallelIterator;
use crate::iter::pipeline::Stop;
use crate::iter::reduce::associative::reduce_associative;
use crate::iter::reduce::reducer::Reducer;

/// Why [`single`](crate::iter::ParallelQuery::single) has no item to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SingleError {
    /// The iterator has no items.
    Empty,
    /// It has more than one.
    Several,
}

impl fmt::Display for SingleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "expected a single item, but found none",
            Self::Several => "expected a single item, but found several",
        })
    }
}

impl error::Error for SingleError {}

pub(super) fn single<I: ParallelIterator>(iter: I) -> Result<I::Item, SingleError> {
    reduce_associative(iter.map(Ok).into_pipeline(), &SingleReducer)
        .unwrap_or(Err(SingleError::Empty))
}

struct SingleReducer;

impl<T> Reducer<Result<T, SingleError>> for SingleReducer {
    const STOP: Stop = Stop::All;

    #[inline(always)]
    fn combine(
        &self,
        _: Result<T, SingleError>,
        _: Result<T, SingleError>,
    ) -> Result<T, SingleError> {
        Err(SingleError::Several)
    }

    #[inline(always)]
    fn is_final(&self, value: &Result<T, SingleError>) -> bool {
        value.is_err()
    }
}
