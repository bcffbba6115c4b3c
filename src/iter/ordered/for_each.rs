//! The terminal that passes a pipeline's outputs to a closure on the calling thread.

use std::panic;

use super::downstream::{Downstream, Interruption, Unconditional};
use super::sink::run_ordered;
use crate::iter::pipeline::{Options, Pipeline, StopState};
use crate::pool;

/// Calls `deliver` with consecutive outputs of `pipeline`, until it returns false.
pub(crate) fn for_each_chunk<P: Pipeline>(
    mut pipeline: P,
    deliver: &mut dyn FnMut(Vec<P::Item>) -> bool,
) {
    let mut options = Options::DEFAULT;
    let borrowed_pipeline = &mut pipeline;
    let borrowed_options = &mut options;
    let (source, stage) = pool::in_pool(move |_| P::open(borrowed_pipeline, borrowed_options));
    let state = &mut Default::default();
    let stop_state = &StopState::new(&options);
    let downstream = &mut ChunkCallback(deliver);
    let outcome = run_ordered(source, &stage, state, &Unconditional, stop_state, downstream);
    if let Err(Interruption::Panicked(payload)) = outcome {
        panic::resume_unwind(payload);
    }
}

struct ChunkCallback<'a, T>(&'a mut dyn FnMut(Vec<T>) -> bool);

impl<T> Downstream<T> for ChunkCallback<'_, T> {
    fn deliver(&mut self, outputs: Vec<T>, _: bool) -> bool {
        outputs.is_empty() || (self.0)(outputs)
    }
}
