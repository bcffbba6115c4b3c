//! The binary operation of a reduction.

use crate::iter::pipeline::Stop;
use crate::primitive::{is_float, primitive_size};

/// Combines two adjacent values. `left` precedes `right` in source order.
pub(crate) trait Reducer<T>: Sync {
    /// Which positions a [final](Self::is_final) value makes unnecessary.
    const STOP: Stop = Stop::Never;

    /// Whether a loop may run past a final value, and test for one only at its end. An early exit
    /// would prevent vectorisation.
    const IS_BRANCHLESS_SEARCH: bool = false;

    /// Whether every value is final, so that one item is enough.
    const NEEDS_ONE_ITEM: bool = false;

    /// Whether [`group_order`](Self::group_order) may be [`GroupOrder::Trees`], whose loop is
    /// compiled only then.
    const MAY_USE_TREES: bool = false;

    fn combine(&self, left: T, right: T) -> T;

    /// The constructor of an identity element, if one is free to build. It replaces each item that
    /// a filter drops, so that the loop has no branch.
    #[inline(always)]
    fn identity(&self) -> Option<fn() -> T> {
        None
    }

    /// Whether no later item can change the result.
    #[inline(always)]
    fn is_final(&self, _value: &T) -> bool {
        false
    }

    /// Only the deterministic consumer calls this.
    #[inline(always)]
    fn group_order(&self) -> GroupOrder {
        GroupOrder::LeftFold
    }
}

/// The order in which a deterministic reduction combines the values of one group.
#[derive(Clone, Copy)]
pub(crate) enum GroupOrder {
    /// From left to right.
    LeftFold,
    /// As a left fold over small balanced trees, of which several are computed at once.
    Trees,
    /// In SIMD lanes. This reorders operands, so it is only for float addition.
    Lanes,
}

/// A closure as a reducer.
pub(crate) struct FnReducer<F>(pub(crate) F);

impl<T, F: Fn(T, T) -> T + Sync> Reducer<T> for FnReducer<F> {
    const MAY_USE_TREES: bool = primitive_size::<T>() > 0;

    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        (self.0)(left, right)
    }

    /// The compiler reassociates integer operations itself, but must keep float operations in one
    /// dependency chain.
    #[inline(always)]
    fn group_order(&self) -> GroupOrder {
        if is_float::<T>() { GroupOrder::Trees } else { GroupOrder::LeftFold }
    }
}

/// Combines two partial results, where `None` is the result of no items.
#[inline(always)]
pub(super) fn combine_options<T>(
    reducer: &impl Reducer<T>,
    left: Option<T>,
    right: Option<T>,
) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(reducer.combine(left, right)),
        (left, None) => left,
        (None, right) => right,
    }
}

/// Whether a partial result is [final](Reducer::is_final).
#[inline(always)]
pub(super) fn holds_final<T>(reducer: &impl Reducer<T>, acc: &Option<T>) -> bool {
    matches!(acc, Some(value) if reducer.is_final(value))
}
