//! The consumer of an ordered pipeline.

use super::buffer::{Chunk, PopError, ReorderBuffer};
use super::downstream::{Downstream, Interruption};
use crate::iter::pipeline::StopState;
use crate::unwind;

/// A delivery is urgent each time the pipeline passes a multiple of this many positions. That bounds
/// the work that a rare output waits for, and fewer would shorten the batches of later stages.
const URGENCY_INTERVAL: usize = 1024;

/// Moves chunks from the reorder buffer to the downstream.
pub(super) struct OrderedConsumer<'a, T> {
    buffer: &'a ReorderBuffer<T>,
    stop_state: &'a StopState<'a>,
    pub(super) downstream: &'a mut dyn Downstream<T>,
    /// A stream may wait for the results of its earlier items.
    is_stream: bool,
    pub(super) accepts_remainder: bool,
    pub(super) interruption: Option<Interruption>,
}

impl<'a, T> OrderedConsumer<'a, T> {
    pub(super) fn new(
        buffer: &'a ReorderBuffer<T>,
        stop_state: &'a StopState<'a>,
        downstream: &'a mut dyn Downstream<T>,
        is_stream: bool,
    ) -> Self {
        let accepts_remainder = !is_stream;
        Self { buffer, stop_state, downstream, is_stream, accepts_remainder, interruption: None }
    }

    /// Delivers the chunks that are ready, and calls `before_chunk` before each. Returns the first
    /// position that has not been delivered, or `None` if the pipeline has ended. It does not unwind.
    pub(super) fn deliver_ready(&mut self, before_chunk: &dyn Fn()) -> Option<usize> {
        while self.interruption.is_none() {
            self.interruption = match self.buffer.pop() {
                Ok(chunk) => {
                    let deliver = || {
                        before_chunk();
                        self.deliver(chunk)
                    };
                    unwind::catch(deliver)
                        .unwrap_or_else(|payload| Some(Interruption::Panicked(payload)))
                }
                Err(_) if !self.stop_state.is_needed(0) => Some(Interruption::Stopped),
                Err(PopError::Pending { head }) => return Some(head),
                Err(PopError::Closed) => return None,
            };
            if self.interruption.is_some() {
                self.stop_state.stop_from(0);
                self.buffer.window.notify();
            }
        }
        None
    }

    fn deliver(&mut self, chunk: Chunk<T>) -> Option<Interruption> {
        let Chunk { start, end, outputs, is_urgent, interruption } = chunk;
        let is_urgent =
            is_urgent || self.is_stream || start / URGENCY_INTERVAL != end / URGENCY_INTERVAL;
        let is_needed = self.stop_state.is_needed(0)
            && ((outputs.is_empty() && !is_urgent) || self.downstream.deliver(outputs, is_urgent));
        if !is_needed {
            unwind::discard(interruption);
            return Some(Interruption::Stopped);
        }
        if interruption.is_none() {
            if self.accepts_remainder && self.downstream.accepts_remainder() {
                self.stop_state.close();
            }
            self.buffer.release(self.downstream.get_demand());
        }
        interruption
    }
}
