//! The reorder buffer: threads submit outputs in any order, and one thread takes them in source
//! order. The buffer moves the pipeline's [`Window`] as it fills and drains.

use std::collections::VecDeque;
use std::mem;

use super::downstream::{Demand, InnerTeam, Interruption};
use super::window_sizer::WindowSizer;
use crate::iter::driver::batches::Window;
use crate::sync::{CoarseInstant, Mutex, MutexGuard};
use crate::unwind;

/// Adjacent chunks are concatenated up to this length. It trades a copy against a delivery.
const MAX_CONCATENATED_LEN: usize = 256;

/// Consecutive outputs of one batch, or of several after a concatenation.
pub(super) struct Chunk<T> {
    /// The first position of the batch.
    pub(super) start: usize,
    /// The end of the batch, or `start` if more chunks of the batch follow.
    pub(super) end: usize,
    pub(super) outputs: Vec<T>,
    /// See [`Downstream::deliver`](super::downstream::Downstream::deliver).
    pub(super) is_urgent: bool,
    /// Why the pipeline ends after these outputs, if it does.
    pub(super) interruption: Option<Interruption>,
}

impl<T> Chunk<T> {
    /// The outputs that it counts as in the window. Empty chunks of one batch must not accumulate.
    fn get_weight(&self) -> usize {
        self.outputs.len().max(usize::from(self.start == self.end))
    }
}

pub(super) struct ReorderBuffer<T> {
    pub(super) window: Window,
    state: Mutex<BufferState<T>>,
}

struct BufferState<T> {
    /// Sorted by `start`, and within one batch in order of submission.
    chunks: VecDeque<Chunk<T>>,
    /// The `start` of the next chunk to deliver.
    head: usize,
    /// The chunk that the consumer is working on. It still counts against the window.
    in_use: Option<ChunkInUse>,
    /// The total weight of `chunks`, and the number of those that have any.
    queued_weight: usize,
    queued_count: usize,
    /// The outputs that the consumer still needs.
    output_limit: usize,
    sizer: WindowSizer,
    /// The inner pipelines that running batches have started, by the batch's `start`.
    inner_teams: Vec<(usize, InnerTeam)>,
    is_closed: bool,
}

struct ChunkInUse {
    start: usize,
    output_count: usize,
    taken_at: CoarseInstant,
}

/// The result of [`ReorderBuffer::pop`] if no chunk is ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PopError {
    /// All positions before `head` have been delivered.
    Pending {
        head: usize,
    },
    Closed,
}

impl<T> ReorderBuffer<T> {
    /// A buffer whose window admits nothing until it is [opened](Self::open).
    pub(super) fn new() -> Self {
        let state = Mutex::new(BufferState {
            chunks: VecDeque::new(),
            head: 0,
            in_use: None,
            queued_weight: 0,
            queued_count: 0,
            output_limit: usize::MAX,
            sizer: WindowSizer::new::<T>(1, None, 0),
            inner_teams: Vec::new(),
            is_closed: false,
        });
        Self { window: Window::new(), state }
    }

    pub(super) fn open(&self, team_size: usize, fixed_window_len: Option<usize>, demand: Demand) {
        let mut state = self.state.lock();
        state.sizer = WindowSizer::new::<T>(team_size, fixed_window_len, demand.initial_window_len);
        state.output_limit = demand.output_limit;
        self.publish(state);
    }

    /// Declares that nothing more will be submitted. The consumer receives `interruption`, if
    /// any, after the outputs that have no gap before them.
    pub(super) fn close(&self, interruption: Option<Interruption>) {
        let mut state = self.state.lock();
        let mut end = state.head;
        let mut index = 0;
        while let Some(chunk) = state.chunks.get(index).filter(|chunk| chunk.start == end) {
            end = chunk.end;
            index += 1;
        }
        if interruption.is_some() {
            let chunk =
                Chunk { start: end, end, outputs: Vec::new(), is_urgent: true, interruption };
            state.insert(index, chunk);
        }
        state.is_closed = true;
        self.publish(state);
    }

    /// Drops the outputs that were not delivered.
    pub(super) fn clear(&self) {
        let chunks = mem::take(&mut self.state.lock().chunks);
        unwind::discard(chunks);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// What a batch that starts now must produce.
    pub(super) fn get_demand(&self) -> Demand {
        let state = self.state.lock();
        let window_len = state.sizer.get_output_len();
        Demand {
            output_limit: state.output_limit,
            window_len: Some(window_len),
            initial_window_len: window_len,
            max_chunk_len: state.sizer.get_batch_len(window_len),
        }
    }

    pub(super) fn submit(&self, chunk: Chunk<T>) {
        let mut state = self.state.lock();
        if chunk.end > chunk.start {
            state.inner_teams.retain(|(start, _)| *start != chunk.start);
        }
        let index = state.chunks.partition_point(|other| other.start <= chunk.start);
        state.insert(index, chunk);
        self.publish(state);
    }

    /// Takes the next outputs. They count against the window until the next [`release`](Self::release).
    pub(super) fn pop(&self) -> Result<Chunk<T>, PopError> {
        let mut state = self.state.lock();
        debug_assert!(state.in_use.is_none(), "the previous chunk was not released");
        let Some(mut chunk) = state.pop_head(usize::MAX) else {
            return Err(match state.is_closed {
                true => PopError::Closed,
                false => PopError::Pending { head: state.head },
            });
        };
        // The other half of the window is refilled while the consumer works on this one.
        let max_len = MAX_CONCATENATED_LEN.min(state.sizer.get_output_len() / 2);
        while chunk.interruption.is_none()
            && let Some(mut next) = state.pop_head(max_len.saturating_sub(chunk.outputs.len()))
        {
            chunk.outputs.append(&mut next.outputs);
            chunk.end = next.end;
            chunk.is_urgent |= next.is_urgent;
            chunk.interruption = next.interruption;
        }
        let output_count = chunk.outputs.len();
        let taken_at = CoarseInstant::now();
        state.in_use = Some(ChunkInUse { start: chunk.start, output_count, taken_at });
        if state.is_full() {
            // The batch at the head may be waiting for this chunk to be taken.
            self.publish(state);
        }
        Ok(chunk)
    }

    /// Removes the last popped chunk from the window. `demand` is the consumer's after that chunk.
    pub(super) fn release(&self, demand: Demand) {
        let mut state = self.state.lock();
        let Some(ChunkInUse { start, output_count, taken_at }) = state.in_use.take() else {
            // The first call tells a feeder that the consumer is about to wait.
            return self.publish(state);
        };
        let position_count = state.head - start;
        state.sizer.record(output_count, position_count, taken_at.elapsed(), demand.window_len);
        state.output_limit = demand.output_limit;
        self.publish(state);
    }

    /// Whether the running batch at `start` may produce another chunk. It always may once its earlier
    /// ones have been taken, as later batches could otherwise keep the window full for ever.
    pub(super) fn has_capacity_for(&self, start: usize) -> bool {
        let state = self.state.lock();
        !state.is_full() || state.is_delivered(start)
    }

    /// Whether all that the running batch at `start` has submitted has been taken.
    pub(super) fn is_delivered(&self, start: usize) -> bool {
        self.state.lock().is_delivered(start)
    }

    /// Lets threads that wait for capacity help with an inner pipeline of the batch at `start`.
    pub(super) fn set_inner_team(&self, start: usize, team: InnerTeam) {
        let mut state = self.state.lock();
        state.inner_teams.retain(|(other_start, _)| *other_start != start);
        state.inner_teams.push((start, team));
        self.publish(state);
    }

    /// The latest inner pipeline of the batch at the head, if that batch precedes `position`.
    pub(super) fn get_head_team(&self, position: usize) -> Option<InnerTeam> {
        let state = self.state.lock();
        let is_earlier_head = |start: usize| start == state.head && start < position;
        let (_, team) = state.inner_teams.iter().find(|(start, _)| is_earlier_head(*start))?;
        Some(team.clone())
    }

    /// Moves the window after a change, and wakes the waiters.
    fn publish(&self, state: MutexGuard<'_, BufferState<T>>) {
        let position_len = state.sizer.get_position_len(state.output_limit);
        let start = state.in_use.as_ref().map_or(state.head, |chunk| chunk.start);
        let end = if state.is_full() { 0 } else { start.saturating_add(position_len) };
        self.window.set_bounds(end, state.sizer.get_batch_len(position_len));
        let lookahead_len = state.sizer.get_lookahead_len(state.output_limit);
        self.window.set_lookahead_limit(start.saturating_add(lookahead_len));
        drop(state);
        self.window.notify();
    }
}

impl<T> BufferState<T> {
    fn is_full(&self) -> bool {
        let in_use_count = self.in_use.as_ref().map_or(0, |chunk| chunk.output_count);
        self.sizer.is_full(self.queued_weight + in_use_count, self.queued_count)
    }

    fn is_delivered(&self, start: usize) -> bool {
        self.head == start && self.chunks.front().is_none_or(|chunk| chunk.start != start)
    }

    fn insert(&mut self, index: usize, chunk: Chunk<T>) {
        self.queued_weight += chunk.get_weight();
        self.queued_count += usize::from(chunk.get_weight() > 0);
        self.chunks.insert(index, chunk);
    }

    /// Takes the next chunk in source order, if it is ready and has at most `max_len` outputs.
    fn pop_head(&mut self, max_len: usize) -> Option<Chunk<T>> {
        let head = self.head;
        let is_next = |chunk: &mut Chunk<T>| chunk.start == head && chunk.outputs.len() <= max_len;
        let chunk = self.chunks.pop_front_if(is_next)?;
        self.head = chunk.end;
        self.queued_weight -= chunk.get_weight();
        self.queued_count -= usize::from(chunk.get_weight() > 0);
        Some(chunk)
    }
}
