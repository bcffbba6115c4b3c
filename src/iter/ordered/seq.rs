//! A pipeline as a sequential iterator. A feeder thread owns the pipeline, and the iterator is the
//! consumer of its reorder buffer.

use std::iter::FusedIterator;
use std::{fmt, iter, panic, vec};

use super::buffer::{Chunk, PopError, ReorderBuffer};
use super::downstream::{Demand, Interruption};
use super::feeder::{SPAWN_FAILURE, run_feeder};
use super::sink::feed_ordered;
use crate::iter::pipeline::{Options, Pipeline, StopState};
use crate::pool::{self, Registry};
use crate::sync::Arc;
use crate::task::CancellationToken;
use crate::trace::TraceContext;

/// The iterator of [`into_seq`](crate::iter::ParallelControl::into_seq).
///
/// Dropping it stops the pipeline. Items that have started finish in the background.
#[must_use = "dropping the iterator stops its pipeline"]
pub struct IntoSeq<T> {
    outputs: vec::IntoIter<T>,
    receiver: ChunkReceiver<T>,
}

impl<T: Send + 'static> IntoSeq<T> {
    #[track_caller]
    pub(crate) fn start(pipeline: impl Pipeline<Item = T> + 'static) -> Self {
        let buffer = Arc::new(ReorderBuffer::new());
        let token = CancellationToken::new();
        let options = Options::DEFAULT.with_cancellation(&token);
        let receiver = ChunkReceiver {
            buffer: Arc::clone(&buffer),
            token,
            interruption: None,
            has_ended: false,
        };
        let pool = pool::with_current_pool(Arc::clone);
        let builder = pool.dedicated_thread_builder();
        let trace_context = TraceContext::capture();
        let feeder_main = move || {
            let body = || open_and_feed(&pool, pipeline, options, &buffer);
            trace_context.resume(|| run_feeder(&pool, &buffer, body));
        };
        builder.spawn(feeder_main).expect(SPAWN_FAILURE);
        Self { outputs: vec::IntoIter::default(), receiver }
    }
}

fn open_and_feed<P: Pipeline>(
    pool: &Arc<Registry>,
    mut pipeline: P,
    mut options: Options,
    buffer: &ReorderBuffer<P::Item>,
) {
    let borrowed_pipeline = &mut pipeline;
    let borrowed_options = &mut options;
    // The consumer may hold the pool's only slot, and the pipeline must start without it.
    let (source, stage) =
        pool::as_external_thread(pool, move |_| P::open(borrowed_pipeline, borrowed_options));
    feed_ordered(pool, source, &stage, &StopState::new(&options), buffer);
}

/// The consumer's end of the buffer. Dropping it cancels the pipeline.
struct ChunkReceiver<T> {
    buffer: Arc<ReorderBuffer<T>>,
    token: CancellationToken,
    /// Follows the outputs that were received last.
    interruption: Option<Interruption>,
    has_ended: bool,
}

impl<T> ChunkReceiver<T> {
    /// Releases the previous chunk, and waits for the next. It raises the pipeline's panic.
    #[cold]
    fn receive(&mut self) -> Option<Vec<T>> {
        // A producer that pauses within an inner iterator keeps its thread until this one consumes.
        pool::mark_awaitable();
        while !self.has_ended {
            if let Some(interruption) = self.interruption.take() {
                self.stop();
                if let Interruption::Panicked(payload) = interruption {
                    self.wait_until_closed();
                    panic::resume_unwind(payload);
                }
                break;
            }
            self.buffer.release(Demand::UNLIMITED);
            let version = self.buffer.window.get_version();
            match self.buffer.pop() {
                Ok(Chunk { outputs, interruption, .. }) => {
                    self.interruption = interruption;
                    if !outputs.is_empty() {
                        return Some(outputs);
                    }
                }
                Err(PopError::Pending { .. }) => self.buffer.window.wait(version),
                Err(PopError::Closed) => self.has_ended = true,
            }
        }
        None
    }

    fn stop(&mut self) {
        self.has_ended = true;
        self.token.cancel();
        self.buffer.window.notify();
    }

    /// Waits until the pipeline has been dropped, and drops its buffered outputs.
    fn wait_until_closed(&self) {
        loop {
            let version = self.buffer.window.get_version();
            if self.buffer.is_closed() {
                return self.buffer.clear();
            }
            self.buffer.window.wait(version);
        }
    }
}

impl<T> Drop for ChunkReceiver<T> {
    fn drop(&mut self) {
        self.stop();
        crate::unwind::discard(self.interruption.take());
    }
}

impl<T> Iterator for IntoSeq<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.outputs.next().or_else(|| {
            self.outputs = self.receiver.receive()?.into_iter();
            self.outputs.next()
        })
    }

    /// One loop for each chunk, which keeps its index in a register.
    fn fold<B, F: FnMut(B, T) -> B>(self, acc: B, f: F) -> B {
        let Self { outputs, mut receiver } = self;
        outputs.chain(iter::from_fn(|| receiver.receive()).flatten()).fold(acc, f)
    }
}

impl<T> FusedIterator for IntoSeq<T> {}

impl<T> fmt::Debug for IntoSeq<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IntoSeq").finish_non_exhaustive()
    }
}
