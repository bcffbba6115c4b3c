//! The `min` and `max` family. As in std, the first minimum and the last maximum win a tie.

use std::cmp::{self, Ordering};
use std::hint;

use super::associative::reduce_associative;
use super::reducer::FnReducer;
use crate::iter::adaptors::MapStage;
use crate::iter::pipeline::Pipeline;
use crate::primitive::is_integer;

#[inline]
pub(crate) fn min<P: Pipeline<Item: Ord>>(pipeline: P) -> Option<P::Item> {
    let keep_min = |a, b| {
        if is_vectorisable::<P::Item>() { cmp::min(a, b) } else { select_unlikely(b < a, a, b) }
    };
    reduce_associative(pipeline, &FnReducer(keep_min))
}

#[inline]
pub(crate) fn max<P: Pipeline<Item: Ord>>(pipeline: P) -> Option<P::Item> {
    let keep_max = |a, b| {
        if is_vectorisable::<P::Item>() { cmp::max(a, b) } else { select_unlikely(b >= a, a, b) }
    };
    reduce_associative(pipeline, &FnReducer(keep_max))
}

#[inline]
pub(crate) fn min_by<P: Pipeline>(
    pipeline: P,
    compare: impl Fn(&P::Item, &P::Item) -> Ordering + Sync,
) -> Option<P::Item> {
    reduce_associative(pipeline, &FnReducer(|a, b| select_unlikely(compare(&a, &b).is_gt(), a, b)))
}

#[inline]
pub(crate) fn max_by<P: Pipeline>(
    pipeline: P,
    compare: impl Fn(&P::Item, &P::Item) -> Ordering + Sync,
) -> Option<P::Item> {
    reduce_associative(pipeline, &FnReducer(|a, b| select_unlikely(compare(&a, &b).is_le(), a, b)))
}

#[inline]
pub(crate) fn min_by_key<P: Pipeline, K: Ord + Send>(
    pipeline: P,
    key: impl Fn(&P::Item) -> K + Sync + Send,
) -> Option<P::Item> {
    let keyed = pipeline.with_stage(MapStage(|item| (key(&item), item)));
    min_by(keyed, |a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
}

#[inline]
pub(crate) fn max_by_key<P: Pipeline, K: Ord + Send>(
    pipeline: P,
    key: impl Fn(&P::Item) -> K + Sync + Send,
) -> Option<P::Item> {
    let keyed = pipeline.with_stage(MapStage(|item| (key(&item), item)));
    max_by(keyed, |a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
}

/// Whether a branchless minimum of `T` is likely to compile to SIMD instructions.
#[inline(always)]
fn is_vectorisable<T>() -> bool {
    !cfg!(debug_assertions) && (size_of::<T>() <= size_of::<u32>() || is_integer::<T>())
}

/// A new extreme is rare. With that hint the compiler emits a branch rather than a conditional
/// move, so that no comparison depends on the previous one.
#[inline(always)]
fn select_unlikely<T>(selects_later: bool, earlier: T, later: T) -> T {
    if selects_later {
        hint::cold_path();
        return later;
    }
    earlier
}
