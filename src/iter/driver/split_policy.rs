//! Where the ranges of one operation may be split.

use std::mem;

use super::invocation::Invocation;
use super::source_range::SourceRange;
use crate::iter::pipeline::{BlockBounds, OPEN_ENDED, Stop};

/// A range shorter than a span's target length divided by this takes about as long as a steal.
const SHORT_RANGE_DIVISOR: usize = 4;

/// A longer span could take all of an open-ended source, whose positions would overflow.
const MAX_SPAN_LEN: usize = OPEN_ENDED / 4;

/// Below this length, aligned vector loads save less than a second span costs.
const MIN_ALIGNED_LEN: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct SplitPolicy {
    pub(super) team_size: usize,
    /// A span of cells is one block, since no cell may be split.
    pub(super) block_bounds: BlockBounds,
    max_span_len: usize,
    /// See [`CostEstimate::share_len`](super::cost::block_sizer::CostEstimate::share_len).
    share_len: usize,
    /// If the source is divided among the threads: a range that ends here or later may hold one of
    /// the last `team_size` positions.
    tail_start: Option<usize>,
    is_deep: bool,
    is_unordered_search: bool,
    cells: Option<Cells>,
}

/// Under `with_min_len` the source consists of cells that differ in length by at most one position.
/// No cell is split.
#[derive(Clone, Copy)]
struct Cells {
    start: usize,
    total_len: usize,
    count: usize,
}

impl SplitPolicy {
    #[inline]
    pub(super) fn new(
        whole: &SourceRange<'_>,
        invocation: &Invocation<'_>,
        share_len: usize,
    ) -> Self {
        let Invocation { stop_state, site, stop, team_size, .. } = *invocation;
        let min_len = stop_state.min_run_len();
        let cells = (min_len > 1 && whole.len != OPEN_ENDED).then(|| Cells {
            start: whole.start,
            total_len: whole.len,
            count: (whole.len / min_len).max(1),
        });
        let is_divisible = share_len > 0
            && team_size > 1
            && cells.is_none()
            && stop == Stop::Never
            && whole.len != OPEN_ENDED
            // Within another loop, the other threads are probably busy.
            && site.is_outermost();
        let tail_start = whole.start.saturating_add(whole.len).saturating_sub(team_size - 1);
        Self {
            team_size,
            block_bounds: match cells {
                Some(_) => BlockBounds::WHOLE,
                None => {
                    invocation.get_shared_block_bounds().with_single_steps(site.has_cheap_items())
                }
            },
            max_span_len: stop_state.max_run_len(),
            share_len,
            tail_start: is_divisible.then_some(tail_start),
            is_deep: site.is_deep(),
            is_unordered_search: stop == Stop::All,
            cells,
        }
    }

    /// Whether each thread may start with its own part of the source.
    #[inline]
    pub(super) fn is_divisible(&self) -> bool {
        self.tail_start.is_some()
    }

    /// The positions at the end of `range` that are taken singly, and so stay stealable while an
    /// item blocks: one for each other thread. If the source is divided, the other threads have work
    /// of their own, so only its last positions need that many.
    #[inline]
    fn get_reserved_len(&self, range: &SourceRange<'_>) -> usize {
        match self.tail_start {
            Some(tail_start) if range.start + range.len < tail_start => 1,
            _ => self.team_size - 1,
        }
    }

    /// Whether idle threads can get too little work from `range`.
    #[inline]
    pub(super) fn needs_split(&self, range: &SourceRange<'_>) -> bool {
        range.is_empty()
            || range.len < get_min_published_len(self.get_reserved_len(range), self.is_deep)
    }

    /// Whether the owner of `len` unstarted positions will probably finish them before a thief could.
    #[inline]
    pub(super) fn is_too_short_to_steal(&self, len: usize, target_len: usize) -> bool {
        len < self.team_size && len < target_len / SHORT_RANGE_DIVISOR
    }

    /// The length for the next span of `range`, which `following_len` unstarted positions follow.
    #[inline]
    pub(super) fn get_span_len(
        &self,
        range: &SourceRange<'_>,
        following_len: usize,
        target_len: usize,
    ) -> usize {
        let remaining_len = range.len.saturating_add(following_len);
        let max_len = if self.team_size == 1 {
            remaining_len
        } else if self.block_bounds.is_whole() {
            BlockBounds::for_team(self.team_size).get_block_len(remaining_len)
        } else {
            // Half stays for thieves, unless the range is too short to repay a steal.
            let short_len = self.share_len.max(target_len / SHORT_RANGE_DIVISOR);
            let unreserved_len = remaining_len.saturating_sub(self.get_reserved_len(range));
            (remaining_len / 2).max(short_len).min(unreserved_len)
        };
        target_len.min(max_len).min(self.max_span_len).clamp(1, MAX_SPAN_LEN)
    }

    /// Moves at most `span_len` positions, or one cell, to `span`. They lie within one of several
    /// chained sources.
    #[inline]
    pub(super) fn split_span<'s>(
        &self,
        range: &mut SourceRange<'s>,
        span_len: usize,
        span: &mut SourceRange<'s>,
    ) {
        let len = self.round_front_len(range, if range.is_cost_unknown { 1 } else { span_len });
        if self.cells.is_some() { range.move_front(len, span) } else { range.move_span(len, span) }
    }

    /// Returns a length between 1 and `max_len`, or that of the nearest number of whole cells.
    #[inline]
    pub(super) fn round_front_len(&self, range: &SourceRange<'_>, max_len: usize) -> usize {
        if max_len >= range.len {
            return range.len;
        }
        let end = range.start.saturating_add(max_len);
        let end = match self.cells {
            Some(cells) => cells.round_end(range.start, end),
            None if max_len < MIN_ALIGNED_LEN || range.len - max_len < self.team_size => end,
            // A round end aligns vector loads, and seldom falls within a group of a reduction.
            None => end & !((1 << (max_len / 4).ilog2()) - 1),
        };
        end - range.start
    }

    /// Moves part of `range` to the empty range `stolen`. That is the back half if there is one, and
    /// otherwise up to `span_len` positions from the front.
    pub(super) fn split_for_thief<'s>(
        &self,
        range: &mut SourceRange<'s>,
        span_len: usize,
        stolen: &mut SourceRange<'s>,
    ) {
        // The owner has most of its span still to run, so an even division leaves it fewer positions.
        let running_len = range.running_len - range.running_len / 4;
        let half_len = (range.len.saturating_sub(running_len) / 2).max(1);
        *stolen = if self.is_unordered_search && self.cells.is_none() {
            range.bisect()
        } else {
            range.split_off(self.round_front_len(range, half_len))
        };
        if !stolen.is_empty() {
            stolen.restart();
        } else if range.len == OPEN_ENDED {
            range.move_front(self.round_front_len(range, span_len), stolen);
        } else {
            mem::swap(range, stolen);
        }
    }
}

/// The fewest unstarted positions that are enough for idle threads, if a range reserves
/// `reserved_len` for them. Deep in a recursion, the enclosing loops have work for those threads.
#[inline]
pub(super) fn get_min_published_len(reserved_len: usize, is_deep: bool) -> usize {
    if is_deep { 1 } else { reserved_len }
}

impl Cells {
    /// The last cell boundary in `start + 1..=end`, or else the first one after it.
    #[cold]
    fn round_end(self, start: usize, end: usize) -> usize {
        let total_len = self.total_len as u128;
        let count = self.count as u128;
        let find_cell = |position: usize| {
            let offset = (position - self.start) as u128;
            ((offset + 1) * count - 1) / total_len
        };
        let end_cell = find_cell(end).max(find_cell(start) + 1).min(count);
        self.start + (end_cell * total_len / count) as usize
    }
}
