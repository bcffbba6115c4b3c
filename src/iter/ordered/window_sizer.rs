//! How far an ordered pipeline may run ahead of its consumer.
//!
//! The memory that an output owns is unknown, so the window is bounded in time as well as in
//! outputs. It starts at a few outputs for each thread, grows with each output that is consumed,
//! and never holds more than the consumer takes in [`WINDOW_TIME`].

use std::mem;

use crate::platform::clock::Nanos;

/// The smallest window, for each thread. Fewer outputs would leave threads idle behind one slow
/// item, and more would use more memory if outputs are large.
const MIN_LEN_PER_THREAD: usize = 4;
/// The largest window, for each thread, in outputs and in their inline size. A smaller one shortens
/// the batches of cheap items, and a larger one leaves the cache.
const MAX_LEN_PER_THREAD: usize = 32_768;
const MAX_BYTES_PER_THREAD: usize = 256 << 10;
/// The largest window for each thread if outputs may own memory: four of their longest batches.
const MAX_OWNING_LEN_PER_THREAD: usize = 4 * MAX_OWNING_BATCH_LEN;
/// The window grows by this many outputs for each one consumed. A larger factor reaches full speed
/// sooner, and trusts fewer outputs to predict the consumer's speed.
const GROWTH: usize = 8;
/// The consumer's time for a full window. It must cover the wake-up of the threads that refill it.
const WINDOW_TIME: Nanos = 1_000_000;
/// The buffered chunks for each thread, if outputs may own memory. A chunk is one output, or takes
/// some tens of microseconds to produce, so this bounds the memory behind one slow item.
const MAX_CHUNKS_PER_THREAD: usize = 16;
/// A batch cannot pause, so these bound its outputs if a filter starts to pass every item. The
/// first applies if outputs may own memory. Shorter batches take the queue's lock more often.
const MAX_OWNING_BATCH_LEN: usize = 256;
const MAX_BATCH_BYTES: usize = 64 << 10;
/// The selectivity is estimated from about this many of the latest outputs. With more, it follows
/// a change more slowly.
const SELECTIVITY_SAMPLE_LEN: f32 = 16.0;

/// The size of a window, in outputs and in source positions.
pub(super) struct WindowSizer {
    team_size: usize,
    /// Set by `with_window`.
    is_fixed: bool,
    output_len: usize,
    position_len: usize,
    max_output_len: usize,
    max_chunk_count: usize,
    max_batch_len: usize,
    sampled_positions: f32,
    sampled_outputs: f32,
}

impl WindowSizer {
    /// A sizer for outputs of type `T`. Without a `fixed_len` it starts at `initial_len`, within its bounds.
    pub(super) fn new<T>(team_size: usize, fixed_len: Option<usize>, initial_len: usize) -> Self {
        let output_size = size_of::<T>().max(size_of::<usize>());
        let mut max_per_thread =
            (MAX_BYTES_PER_THREAD / output_size).clamp(MIN_LEN_PER_THREAD, MAX_LEN_PER_THREAD);
        let mut max_batch_len = MAX_BATCH_BYTES.div_ceil(output_size);
        let mut max_chunk_count = usize::MAX;
        if mem::needs_drop::<T>() {
            max_per_thread = max_per_thread.min(MAX_OWNING_LEN_PER_THREAD);
            max_batch_len = max_batch_len.min(MAX_OWNING_BATCH_LEN);
            if fixed_len.is_none() {
                max_chunk_count = MAX_CHUNKS_PER_THREAD * team_size;
            }
        }
        let max_output_len = max_per_thread * team_size;
        let len =
            fixed_len.unwrap_or(initial_len.clamp(MIN_LEN_PER_THREAD * team_size, max_output_len));
        Self {
            team_size,
            is_fixed: fixed_len.is_some(),
            output_len: len,
            position_len: len,
            max_output_len,
            max_chunk_count,
            max_batch_len,
            sampled_positions: 0.0,
            sampled_outputs: 0.0,
        }
    }

    /// Records that the consumer took `elapsed` for the `output_count` outputs of `position_count`
    /// positions. `outer_len` is the window of an enclosing pipeline.
    pub(super) fn record(
        &mut self,
        output_count: usize,
        position_count: usize,
        elapsed: Nanos,
        outer_len: Option<usize>,
    ) {
        if self.is_fixed {
            return;
        }
        if output_count > 0 {
            let len_by_time = output_count as f32 * (WINDOW_TIME as f32 / elapsed.max(1) as f32);
            self.output_len = (self.output_len.saturating_add(GROWTH.saturating_mul(output_count)))
                .min(len_by_time as usize)
                .min(outer_len.unwrap_or(usize::MAX))
                .clamp(MIN_LEN_PER_THREAD * self.team_size, self.max_output_len);
        }
        self.position_len =
            (self.position_len.saturating_add(GROWTH.saturating_mul(position_count)))
                .min(MAX_LEN_PER_THREAD * self.team_size);
        self.sampled_positions += position_count as f32;
        self.sampled_outputs += output_count as f32;
        if self.sampled_outputs > SELECTIVITY_SAMPLE_LEN {
            self.sampled_positions *= SELECTIVITY_SAMPLE_LEN / self.sampled_outputs;
            self.sampled_outputs = SELECTIVITY_SAMPLE_LEN;
        }
    }

    /// The window in outputs.
    pub(super) fn get_output_len(&self) -> usize {
        self.output_len
    }

    /// The window in positions: as many as are expected to fill it, or to yield the `output_limit`
    /// outputs that are still needed. Each thread gets at least one.
    pub(super) fn get_position_len(&self, output_limit: usize) -> usize {
        if self.is_fixed {
            return self.position_len;
        }
        self.estimate_position_count(self.output_len.min(output_limit))
            .min(self.position_len)
            .max(self.team_size)
    }

    /// How far past the window's start threads may run while the consumer cannot move the window.
    pub(super) fn get_lookahead_len(&self, output_limit: usize) -> usize {
        if self.is_fixed { 0 } else { self.estimate_position_count(output_limit) }
    }

    fn estimate_position_count(&self, output_count: usize) -> usize {
        let positions_per_output = (self.sampled_positions + 1.0) / (self.sampled_outputs + 1.0);
        (output_count as f32 * positions_per_output).ceil() as usize
    }

    /// The most positions or outputs in a batch or chunk, such that each thread can have two in a
    /// window of `window_len`.
    pub(super) fn get_batch_len(&self, window_len: usize) -> usize {
        (window_len / (2 * self.team_size)).clamp(1, self.max_batch_len)
    }

    pub(super) fn is_full(&self, output_count: usize, chunk_count: usize) -> bool {
        output_count >= self.output_len || chunk_count >= self.max_chunk_count
    }
}
