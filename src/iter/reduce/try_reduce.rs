//! The `try_*` terminals, which return the first failure in source order.

use std::ops::ControlFlow::{Break, Continue};

use super::deterministic::reduce_deterministic;
use super::reducer::Reducer;
use super::search::find_first;
use crate::iter::adaptors::FilterStage;
use crate::iter::pipeline::{Pipeline, Stop};
use crate::iter::traits::fallible::Try;

/// The first failure among `results`, or else a success.
#[inline]
pub(crate) fn find_failure<R: Try<Output = ()> + Send>(results: impl Pipeline<Item = R>) -> R {
    let failures = results.with_stage(FilterStage(R::is_failure));
    find_first(failures).unwrap_or_else(|| R::from_output(()))
}

/// Combines the successes among `results`, up to the first failure of an item or of `op`.
#[inline]
pub(crate) fn try_reduce<R: Try + Send>(
    results: impl Pipeline<Item = R>,
    op: impl Fn(R::Output, R::Output) -> R + Sync,
) -> Option<R> {
    reduce_deterministic(results, &TryReducer(op))
}

struct TryReducer<F>(F);

impl<R: Try, F: Fn(R::Output, R::Output) -> R + Sync> Reducer<R> for TryReducer<F> {
    const STOP: Stop = Stop::Later;

    #[inline(always)]
    fn combine(&self, left: R, right: R) -> R {
        match (left.branch(), right.branch()) {
            (Continue(left), Continue(right)) => (self.0)(left, right),
            (Break(failure), _) | (_, Break(failure)) => failure,
        }
    }

    #[inline(always)]
    fn is_final(&self, value: &R) -> bool {
        value.is_failure()
    }
}
