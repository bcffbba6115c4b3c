//! The driver's entry points.

use super::batches::drive_stream;
use super::dispatch::drive_batch;
use crate::iter::pipeline::{BlockContext, Consumer, OPEN_ENDED, Source, Stage, StopState};

/// Runs `source` through `stage` into `consumer`. This thread must be working in a pool, and
/// `state` is its own stage state.
#[inline]
pub fn drive<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    source: S,
    stage: &G,
    state: &mut G::State,
    consumer: &C,
    stop_state: &StopState<'_>,
) -> C::Acc {
    let restricted = stage.inner_options().map(|options| stop_state.restrict(options));
    let stop_state = restricted.as_ref().unwrap_or(stop_state);
    if const { S::IS_STREAM } && source.len() == OPEN_ENDED {
        return drive_stream(source, stage, state, consumer, stop_state);
    }
    drive_batch(None, source, stage, state, consumer, stop_state)
}

/// Runs the batches of [`Sink::push_batches`](crate::iter::pipeline::Sink::push_batches) as
/// consecutive positions of one inner pipeline of `block_context`.
pub(crate) fn drive_consecutive<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    stage: &G,
    state: &mut G::State,
    consumer: &C,
    block_context: &BlockContext<'_>,
) -> C::Acc {
    let nested = block_context.nest();
    let restricted = stage.inner_options().map(|options| nested.restrict(options));
    let stop_state = restricted.as_ref().unwrap_or(&nested);
    let mut total = None;
    let mut position = 0;
    produce(&mut |batch| {
        let start = position;
        position += batch.len();
        let mut acc = drive_batch(Some(start), batch, stage, state, consumer, stop_state);
        if let Some(earlier) = total.take() {
            acc = consumer.merge(earlier, acc);
        }
        !consumer.is_complete(total.insert(acc)) && !stage.is_closed()
    });
    total.unwrap_or_else(|| consumer.start(0))
}
