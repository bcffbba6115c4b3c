//! The vectorised loop of `any`, `all` and the `position_*` methods.

use std::cell::Cell;
use std::mem::DropGuard;
use std::panic;

use super::reducer::{Reducer, combine_options, holds_final};
use crate::iter::pipeline::{Block, Source, Stage, apply};
use crate::platform::vector;
use crate::unwind;

/// The growth of the interval between two tests of a branchless search, in a block whose length
/// does not follow from the cost of its items. A larger factor runs further past the answer, and a
/// smaller one tests more often.
const SEARCH_INTERVAL_GROWTH: usize = 16;

/// Runs a [branchless search](Reducer::IS_BRANCHLESS_SEARCH) over a block.
///
/// The loop also runs items after the answer, which the sequential search would not. If one of
/// those panics, the answer takes precedence and the panic is discarded.
#[inline(always)]
pub(super) fn search_block<S: Source, G: Stage<S::Item>>(
    reducer: &impl Reducer<G::Out>,
    acc: &mut Option<G::Out>,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) {
    let interval = Cell::new(if block_context.is_timed() { usize::MAX } else { 1 });
    let result = unwind::catch(|| {
        Block { source, stage, state, block_context }.for_each_part(
            acc,
            |_| interval.replace(interval.get().saturating_mul(SEARCH_INTERVAL_GROWTH)),
            |acc, part, _| {
                search_part(reducer, acc, part);
                !holds_final(reducer, acc)
            },
        );
    });
    if let Err(payload) = result {
        if !holds_final(reducer, acc) {
            panic::resume_unwind(payload);
        }
        unwind::discard(payload);
        // The panic may have left the state inconsistent, and this thread may run earlier blocks.
        *state = G::State::default();
    }
}

/// Combines all items of `part` into `acc`. After a panic, `acc` includes the items before it.
#[inline(always)]
fn search_part<S: Source, G: Stage<S::Item>>(
    reducer: &impl Reducer<G::Out>,
    acc: &mut Option<G::Out>,
    Block { source, stage, state, .. }: Block<'_, S, G>,
) {
    vector::dispatch(
        source,
        state,
        stage,
        #[inline(always)]
        |source, state, stage| {
            let identity = reducer.identity().map(|identity| identity());
            let mut found = DropGuard::new(identity, |found| {
                *acc = combine_options(reducer, acc.take(), found);
            });
            for item in source.into_items() {
                let value = apply(stage, state, item);
                *found = combine_options(reducer, found.take(), value);
            }
        },
    );
}
