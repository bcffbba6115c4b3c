//! What a stage or a sink knows of the block that it runs in.

use std::cell::Cell;

use super::stop_state::StopState;
use crate::platform::clock::{CoarseInstant, DEBUG_FACTOR, Nanos};
use crate::pool::SplitFlag;

/// A timed span that has run for less ignores a split request. It is on schedule, and ends before a
/// helper could take part of it.
const MIN_SPLIT_AGE: Nanos = 10_000 * DEBUG_FACTOR;

/// The positions of one block, and the signals that its loop may poll.
///
/// It is passed by reference: copying the fields just after they are written stalls store
/// forwarding for longer than a short block takes.
#[derive(Clone, Copy)]
pub struct BlockContext<'a> {
    stop_state: &'a StopState<'a>,
    start: usize,
    len: usize,
    remaining_len: usize,
    is_whole: bool,
    split_flag: &'a SplitFlag,
    max_concurrency: usize,
    /// When the block's span started, at the latest.
    span_start: CoarseInstant,
}

impl<'a> BlockContext<'a> {
    /// The only block of an operation.
    #[inline]
    pub(crate) fn whole(stop_state: &'a StopState<'a>, len: usize) -> Self {
        Self { is_whole: true, ..Self::part(stop_state, 0, len) }
    }

    /// One block of several. No other thread requests a split of it.
    #[inline]
    pub(crate) fn part(stop_state: &'a StopState<'a>, start: usize, len: usize) -> Self {
        Self {
            stop_state,
            start,
            len,
            remaining_len: len,
            is_whole: false,
            split_flag: SplitFlag::NEVER,
            max_concurrency: 1,
            span_start: CoarseInstant::LONG_AGO,
        }
    }

    /// Lets up to `max_concurrency - 1` other threads request a split through `split_flag`.
    #[inline]
    pub(crate) fn with_split_flag(self, split_flag: &'a SplitFlag, max_concurrency: usize) -> Self {
        Self { split_flag, max_concurrency, ..self }
    }

    /// Records that the block is a span that starts after `span_start`, and that this thread's range
    /// holds `unstarted_len` more positions.
    #[inline]
    pub(crate) fn in_range(self, unstarted_len: usize, span_start: CoarseInstant) -> Self {
        Self { remaining_len: self.len.saturating_add(unstarted_len), span_start, ..self }
    }

    /// Shortens the block to its first `len` positions.
    #[inline(always)]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = len;
        self.is_whole = false;
    }

    /// Sets the length of a block that was split from a stream, to 0 or 1.
    #[inline(always)]
    pub(super) fn set_single_block(&mut self, len: usize) {
        assert!(len <= 1, "`Source::split_at(1)` returned a first part of length {len}");
        self.truncate(len);
        self.remaining_len = len + 1;
    }

    /// Moves on to the `len` positions that follow the block.
    #[inline(always)]
    pub(crate) fn advance(&mut self, len: usize) {
        self.start += self.len;
        self.remaining_len -= self.len;
        self.len = len;
    }

    /// Whether the block that follows this one may start.
    #[inline(always)]
    pub(crate) fn may_continue(&self) -> bool {
        self.stop_state.may_start(self.end())
    }

    /// Whether the rest of the block's span must be published.
    #[inline(always)]
    pub(super) fn must_split_span(&self) -> bool {
        #[cold]
        #[inline(never)]
        fn is_overdue(span_start: CoarseInstant) -> bool {
            span_start.elapsed() >= MIN_SPLIT_AGE
        }
        self.is_split_requested() && is_overdue(self.span_start)
    }

    /// Whether [`has_stopped`](Self::has_stopped) sees every stop, and no split is requested yet.
    #[inline(always)]
    pub(super) fn may_poll_each_item(&self) -> bool {
        !self.stop_state.is_interruptible() && !self.is_split_requested()
    }

    /// Whether an item of this operation has stopped any of its positions. It is a single load.
    #[inline(always)]
    pub(super) fn has_stopped(&self) -> bool {
        self.stop_state.has_limit()
    }

    /// The `len` positions after the first `offset`.
    #[inline(always)]
    pub(crate) fn narrow(&self, offset: usize, len: usize) -> Self {
        assert!(
            len <= self.len - offset,
            "a source of length {} has a segment of length {len} at offset {offset}",
            self.len
        );
        Self {
            start: self.start + offset,
            len,
            remaining_len: self.remaining_len - offset,
            is_whole: self.is_whole && len == self.len,
            ..*self
        }
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    #[inline]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The position after the block.
    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.start + self.len
    }

    /// The positions from the block's start to the end of this thread's range. It is a capacity
    /// hint: a thief may shorten the range, and the next range may continue the run.
    #[inline]
    pub fn remaining_len(&self) -> usize {
        self.remaining_len
    }

    /// Whether the operation has no other block.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Whether the block's length follows from the cost of its items, and not from `with_min_len`.
    #[inline]
    pub fn is_timed(&self) -> bool {
        self.stop_state.min_run_len() <= 1
    }

    /// False once an answer, an error, a panic or a cancellation makes the block's result needless.
    #[inline]
    pub fn is_needed(&self) -> bool {
        self.stop_state.is_needed(self.start)
    }

    /// Whether the operation has a cancellation token.
    #[inline]
    pub fn is_cancellable(&self) -> bool {
        self.stop_state.token().is_some()
    }

    /// Whether this thread has too little published work for idle threads. An inner iterator then
    /// publishes its unstarted items.
    #[inline]
    pub fn is_split_requested(&self) -> bool {
        self.split_flag.is_set()
    }

    /// The most threads that may run this block's inner iterators.
    #[inline]
    pub fn max_concurrency(&self) -> usize {
        self.max_concurrency
    }

    /// The state for an inner pipeline, which stops when this block is no longer needed.
    #[inline]
    pub fn nest(&'a self) -> StopState<'a> {
        self.stop_state.nest(self.start, self.is_whole)
    }
}

/// What a sink knows of the block that it takes items from.
pub struct SinkContext<'a> {
    pub block_context: &'a BlockContext<'a>,
    /// Whether an inner pipeline that starts now may be all the work of the block.
    pub is_sole_item: Cell<bool>,
}

impl<'a> SinkContext<'a> {
    #[inline(always)]
    pub fn new(block_context: &'a BlockContext<'a>) -> Self {
        Self { block_context, is_sole_item: Cell::new(block_context.len == 1) }
    }
}
