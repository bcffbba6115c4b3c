//! A pipeline's outputs as ordered batches, each of which the later stages process in parallel.

use std::{mem, panic};

use super::downstream::{Condition, Demand, Downstream, Interruption};
use super::sink::run_ordered;
use crate::iter::driver::team::get_team_size;
use crate::iter::pipeline::{BlockContext, Source, Stage};
use crate::{pool, unwind};

/// The first window for outputs that own no memory. A short input needs fewer batches with a larger
/// one, and an early answer wastes less work with a smaller one.
const INITIAL_WINDOW_LEN: usize = 256;

/// What the caller of [`for_each_batch`] needs after a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BatchFlow {
    Continue,
    /// The outputs of the positions that have started, and then the other positions themselves.
    ReturnRemainder,
    Stop,
}

/// Calls `process` with consecutive batches of the outputs of a pipeline, in source order. It ends
/// after `output_limit` outputs, and at the first that fails `condition`. The boundaries of the
/// batches depend on timing.
///
/// Returns unstarted positions only after [`BatchFlow::ReturnRemainder`].
pub(crate) fn for_each_batch<S: Source, G: Stage<S::Item>>(
    source: S,
    stage: &G,
    state: &mut G::State,
    condition: &impl Condition<G::Out>,
    output_limit: usize,
    block_context: &BlockContext<'_>,
    process: &mut dyn FnMut(Vec<G::Out>) -> BatchFlow,
) -> Option<S> {
    if output_limit == 0 {
        return None;
    }
    let stop_state = &block_context.nest();
    let min_len = match stop_state.window() {
        Some(_) => 1,
        None => pool::with_current_pool(|pool| get_team_size(pool, stop_state)),
    };
    let mut batcher =
        Batcher { pending: Vec::new(), min_len, output_limit, flow: BatchFlow::Continue, process };
    let outcome = run_ordered(source, stage, state, condition, stop_state, &mut batcher);
    if block_context.is_needed() && !batcher.pending.is_empty() {
        batcher.deliver(Vec::new(), true);
    }
    // A stop in the last outputs precedes a panic after them.
    if batcher.flow == BatchFlow::Stop {
        unwind::discard(outcome);
        return None;
    }
    match outcome {
        Ok(remainder) => remainder.filter(|_| !stage.is_closed()),
        Err(Interruption::Panicked(payload)) => panic::resume_unwind(payload),
        Err(Interruption::Stopped | Interruption::ConditionFailed) => None,
    }
}

/// Concatenates chunks until each thread can have one output of a batch.
struct Batcher<'a, T> {
    pending: Vec<T>,
    min_len: usize,
    /// The outputs that are needed after `pending`.
    output_limit: usize,
    flow: BatchFlow,
    process: &'a mut dyn FnMut(Vec<T>) -> BatchFlow,
}

impl<T> Downstream<T> for Batcher<'_, T> {
    fn deliver(&mut self, mut outputs: Vec<T>, is_urgent: bool) -> bool {
        outputs.truncate(self.output_limit);
        if self.output_limit != usize::MAX {
            self.output_limit -= outputs.len();
        }
        if self.pending.is_empty() {
            self.pending = outputs;
        } else {
            self.pending.append(&mut outputs);
        }
        let is_due = is_urgent || self.output_limit == 0 || self.pending.len() >= self.min_len;
        if is_due && !self.pending.is_empty() && self.flow != BatchFlow::Stop {
            self.flow = (self.process)(mem::take(&mut self.pending));
        }
        if self.output_limit == 0 {
            self.flow = BatchFlow::Stop;
        }
        self.flow != BatchFlow::Stop
    }

    fn get_demand(&self) -> Demand {
        let initial_window_len = if mem::needs_drop::<T>() { 0 } else { INITIAL_WINDOW_LEN };
        Demand { output_limit: self.output_limit, initial_window_len, ..Demand::UNLIMITED }
    }

    fn accepts_remainder(&self) -> bool {
        self.flow == BatchFlow::ReturnRemainder
    }
}
