//! Terminals that stop at the first match.

use super::associative::reduce_associative;
use super::reducer::Reducer;
use crate::iter::adaptors::MapStage;
use crate::iter::pipeline::{Pipeline, Stop};

/// The position that stands for no match.
const NOT_FOUND: usize = usize::MAX;

/// The first item in source order.
#[inline]
pub(crate) fn find_first<P: Pipeline>(pipeline: P) -> Option<P::Item> {
    reduce_associative(pipeline, &KeepLeft::<true>)
}

/// An item that some thread reaches first.
#[inline]
pub(crate) fn find_any<P: Pipeline>(pipeline: P) -> Option<P::Item> {
    reduce_associative(pipeline, &KeepLeft::<false>)
}

/// The position of an item that `predicate` accepts, and if `IS_ORDERED`, of the first such item.
/// `enumerated` yields each item with its position.
#[inline]
pub(crate) fn find_position<const IS_ORDERED: bool, T>(
    enumerated: impl Pipeline<Item = (usize, T)>,
    predicate: impl Fn(T) -> bool + Sync + Send,
) -> Option<usize> {
    let positions = enumerated.with_stage(MapStage(
        #[inline(always)]
        move |(position, item)| if predicate(item) { position } else { NOT_FOUND },
    ));
    reduce_associative(positions, &MinPosition::<IS_ORDERED>)
        .filter(|position| *position != NOT_FOUND)
}

/// A search expressed as a minimum, which the compiler can vectorise.
struct MinPosition<const IS_ORDERED: bool>;

impl<const IS_ORDERED: bool> Reducer<usize> for MinPosition<IS_ORDERED> {
    const STOP: Stop = if IS_ORDERED { Stop::Later } else { Stop::All };
    const IS_BRANCHLESS_SEARCH: bool = true;

    #[inline(always)]
    fn combine(&self, left: usize, right: usize) -> usize {
        if right < left { right } else { left }
    }

    #[inline(always)]
    fn identity(&self) -> Option<fn() -> usize> {
        Some(|| NOT_FOUND)
    }

    #[inline(always)]
    fn is_final(&self, position: &usize) -> bool {
        *position != NOT_FOUND
    }
}

struct KeepLeft<const IS_ORDERED: bool>;

impl<T, const IS_ORDERED: bool> Reducer<T> for KeepLeft<IS_ORDERED> {
    const STOP: Stop = if IS_ORDERED { Stop::Later } else { Stop::All };
    const NEEDS_ONE_ITEM: bool = true;
    /// For `any` and `all` the item has no size, so the reduction is a logical or.
    const IS_BRANCHLESS_SEARCH: bool = !IS_ORDERED && size_of::<T>() == 0;

    #[inline(always)]
    fn combine(&self, left: T, _right: T) -> T {
        left
    }

    #[inline(always)]
    fn is_final(&self, _value: &T) -> bool {
        true
    }
}
