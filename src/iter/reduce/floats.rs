//! The orders in which groups of floats are combined. Both shorten the dependency chain of a left
//! fold, and round less.
//!
//! Changing any constant in this file changes the bits of users' results.

use std::ops::AddAssign;
use std::{array, mem};

use castaway::cast;

use super::reducer::Reducer;
use crate::iter::pipeline::{Block, Source, Stage, apply, outputs};
use crate::platform::vector;

/// Enough independent sums to saturate the adders. More would not fit in registers.
const LANE_COUNT: usize = 32;
/// A stored group of this length stays in the first-level cache until it is summed. A shorter one
/// would add up its lanes more often.
pub(super) const LANE_GROUP_LEN: usize = 1024;

/// The values of one balanced tree.
const TREE_LEN: usize = 8;

/// Combines the outputs of `source`, of which each position has one, in order: the first, then
/// [`TREE_LEN`] at a time as a balanced tree, then the rest.
#[inline(always)]
pub(super) fn fold_in_trees<S: Source, G: Stage<S::Item>>(
    reducer: &impl Reducer<G::Out>,
    source: S,
    stage: &G,
    state: &mut G::State,
) -> Option<G::Out> {
    vector::dispatch(
        source,
        state,
        stage,
        #[inline(always)]
        move |source, state, stage| {
            let tree_count = source.len().checked_sub(1)? / TREE_LEN;
            let (first, mut source) = source.split_at(1);
            let mut total = apply(stage, state, first.into_items().next()?)?;
            for _ in 0..tree_count {
                // The length of each part is a constant, so its items need no checks.
                let (tree, rest) = source.split_at(TREE_LEN);
                source = rest;
                let values = &mut outputs(tree.into_items(), stage, state);
                let left = combine_four(reducer, values)?;
                let right = combine_four(reducer, values)?;
                total = reducer.combine(total, reducer.combine(left, right));
            }
            for value in outputs(source.into_items(), stage, state) {
                total = reducer.combine(total, value);
            }
            Some(total)
        },
    )
}

#[inline(always)]
fn combine_four<T>(reducer: &impl Reducer<T>, values: &mut impl Iterator<Item = T>) -> Option<T> {
    let left = reducer.combine(values.next()?, values.next()?);
    let right = reducer.combine(values.next()?, values.next()?);
    Some(reducer.combine(left, right))
}

/// Sums `values` in lanes, and stores the result in `values[0]`. `T` must be `f32` or `f64`.
#[inline]
pub(super) fn sum_into_first<T>(values: &mut [T]) {
    if let Ok(values) = cast!(&mut *values, &mut [f32]) {
        values[0] = sum_f32(values);
    } else if let Ok(values) = cast!(values, &mut [f64]) {
        values[0] = sum_f64(values);
    } else {
        unreachable!("`GroupOrder::Lanes` requires a float type");
    }
}

// These two are not generic, so they are compiled once, with the library.
fn sum_f32(values: &[f32]) -> f32 {
    sum_in_lanes(values, -0.0)
}

fn sum_f64(values: &[f64]) -> f64 {
    sum_in_lanes(values, -0.0)
}

/// Adds up the complete rows of [`LANE_COUNT`] values by column, then the columns by halves, and
/// then the remaining values in order.
///
/// It has no wider SIMD variants. The values are often those of slow items, and some processors lower
/// their clock for a while after a 256-bit addition: the "Monte Carlo" benchmark would take 15% longer.
#[inline(always)]
fn sum_in_lanes<F: Copy + AddAssign>(values: &[F], zero: F) -> F {
    let mut lanes = [zero; LANE_COUNT];
    let (rows, rest) = values.as_chunks::<LANE_COUNT>();
    for row in rows {
        add_lanes(&mut lanes, row);
    }
    let mut width = LANE_COUNT;
    while width > 1 {
        width /= 2;
        let (low, high) = lanes.split_at_mut(width);
        add_lanes(low, high);
    }
    let mut total = lanes[0];
    for value in rest {
        total += *value;
    }
    total
}

/// An index is several times as fast as `zip` in a debug build.
#[inline(always)]
fn add_lanes<F: Copy + AddAssign>(sums: &mut [F], values: &[F]) {
    let mut lane = 0;
    while lane < sums.len() {
        sums[lane] += values[lane];
        lane += 1;
    }
}

/// Sums a block of [`LANE_GROUP_LEN`] positions, with the same result as [`sum_into_first`] but
/// without storing the values. `reducer` must be float addition.
#[inline(always)]
pub(super) fn sum_group<S: Source, G: Stage<S::Item>>(
    reducer: &impl Reducer<G::Out>,
    Block { source, stage, state, .. }: Block<'_, S, G>,
) -> Option<G::Out> {
    let mut lanes: [G::Out; LANE_COUNT] = vector::dispatch(
        source,
        state,
        stage,
        #[inline(always)]
        |mut source, state, stage| {
            let zero = reducer.identity().expect("float addition has an identity");
            let mut lanes = array::from_fn(
                #[inline(always)]
                |_| zero(),
            );
            for _ in 0..LANE_GROUP_LEN / LANE_COUNT {
                // The compiler vectorises a row only if its length is a constant.
                let (row, rest) = source.split_at(LANE_COUNT);
                source = rest;
                for (lane, item) in lanes.iter_mut().zip(row.into_items()) {
                    let value = apply(stage, state, item).unwrap_or_else(zero);
                    *lane = reducer.combine(mem::replace(lane, zero()), value);
                }
            }
            lanes
        },
    );
    sum_into_first(&mut lanes);
    lanes.into_iter().next()
}
