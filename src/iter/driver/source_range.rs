//! A part of a source with its positions.
//!
//! Ranges are split in place: moving one by value would cost as much as a short span does.

use std::mem;

use super::erased_source::ErasedSource;
use crate::iter::pipeline::OPEN_ENDED;

/// The fewest position numbers that half of an open-ended range gets: more than any run reads.
const MIN_POSITION_SPACE: u64 = 1 << 44;

/// Consecutive positions of a source. The default has none.
#[derive(Default)]
pub(super) struct SourceRange<'s> {
    /// `None` if the range is empty.
    pub(super) source: Option<ErasedSource<'s>>,
    pub(super) start: usize,
    /// The number of positions, or [`OPEN_ENDED`].
    pub(super) len: usize,
    /// Where the range started when its thread acquired it.
    origin: usize,
    /// The position numbers from here on belong to other ranges.
    position_bound: usize,
    /// The length of the span that its thread took just before these positions.
    pub(super) running_len: usize,
    /// Whether the cost of the previous span says nothing about these items. The next span is
    /// then a single position, and is timed.
    pub(super) is_cost_unknown: bool,
}

impl<'s> SourceRange<'s> {
    #[inline]
    pub(super) fn new(source: ErasedSource<'s>, start: usize) -> Self {
        Self::within(source, start, usize::MAX)
    }

    /// A range counts as open-ended while its positions would not fit below `position_bound`.
    #[inline]
    fn within(source: ErasedSource<'s>, start: usize, position_bound: usize) -> Self {
        let fits = source.len() <= position_bound - start;
        Self {
            len: if fits { source.len() } else { OPEN_ENDED },
            source: Some(source),
            start,
            origin: start,
            position_bound,
            running_len: 0,
            is_cost_unknown: false,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.source.is_none()
    }

    /// The length, or for an open-ended range the number of position numbers that it may use.
    #[inline]
    pub(super) fn len_bound(&self) -> usize {
        if self.is_empty() { 0 } else { self.len.min(self.position_bound - self.start) }
    }

    /// Records that the positions before `rest_start` have been consumed from the source of a span.
    #[inline]
    pub(super) fn advance_to(&mut self, rest_start: usize) {
        self.len -= rest_start - self.start;
        self.start = rest_start;
        self.is_cost_unknown = false;
        self.assert_len(self.len);
    }

    /// A wrong length would make the unstarted rest of a source overlap another thread's range.
    #[inline]
    pub(super) fn assert_len(&self, expected_len: usize) {
        let len = self.source.as_ref().map_or(expected_len, ErasedSource::len);
        assert!(
            len == expected_len,
            "a source that was split to {expected_len} positions has length {len}"
        );
    }

    /// Marks the range as one that a thread has just acquired.
    pub(super) fn restart(&mut self) {
        self.origin = self.start;
        self.running_len = 0;
        self.is_cost_unknown = true;
    }

    /// Moves at most `max_len` positions from the front to the empty range `front`. An open-ended
    /// source may give fewer, or none.
    #[inline]
    pub(super) fn move_front(&mut self, max_len: usize, front: &mut Self) {
        debug_assert!(front.is_empty() && !self.is_empty());
        ErasedSource::move_prefix(&mut self.source, max_len, &mut front.source);
        front.start = self.start;
        front.len = front.source.as_ref().map_or(0, ErasedSource::len);
        front.origin = self.origin;
        front.position_bound = self.position_bound;
        front.running_len = self.running_len;
        front.is_cost_unknown = mem::take(&mut self.is_cost_unknown);
        self.start += front.len;
        self.running_len = front.len;
        self.len = match &self.source {
            None => 0,
            Some(source) if source.len() <= self.position_bound - self.start => source.len(),
            Some(_) => OPEN_ENDED,
        };
    }

    /// Like [`move_front`](Self::move_front), but the span lies within one of several chained sources,
    /// and has one position if its cost is unknown.
    #[inline]
    pub(super) fn move_span(&mut self, max_len: usize, span: &mut Self) {
        let max_len = if self.is_cost_unknown { 1 } else { max_len };
        let segment_len = self.source.as_ref().map_or(0, ErasedSource::first_segment_len);
        let ends_segment = (1..=max_len).contains(&segment_len) && segment_len < self.len;
        self.move_front(if ends_segment { segment_len } else { max_len }, span);
        self.is_cost_unknown = ends_segment;
    }

    /// Keeps `front_len` positions, and returns the others.
    pub(super) fn split_off(&mut self, front_len: usize) -> Self {
        let mut front = Self::default();
        self.move_front(front_len, &mut front);
        mem::replace(self, front)
    }

    /// Splits the range at the middle that it had at its `origin`, so that the positions at which a
    /// search starts do not depend on timing. Returns the back half, which is empty if an open-ended
    /// range has no middle.
    #[cold]
    pub(super) fn bisect(&mut self) -> Self {
        let consumed_len = self.start - self.origin;
        // With `len` positions left, the original middle is this far from the current start.
        let find_middle = |len: usize| (len / 2).saturating_sub(consumed_len.div_ceil(2));
        if self.len != OPEN_ENDED {
            // Once that middle is near or past, the owner keeps a quarter.
            return self.split_off(find_middle(self.len).max(self.len / 4).max(1));
        }
        // Each half gets half of the position numbers.
        let half_space = (self.position_bound - self.start) / 2;
        let Some(source) = self.source.take_if(|_| half_space as u64 >= MIN_POSITION_SPACE) else {
            return Self::default();
        };
        let halves = match source.len() {
            OPEN_ENDED => source.split_open_ended(consumed_len),
            len => {
                let mut halves = (None, Some(source));
                ErasedSource::move_prefix(&mut halves.1, find_middle(len), &mut halves.0);
                halves
            }
        };
        match halves {
            (Some(front), Some(back)) => {
                let middle = self.start + half_space;
                let back = Self::within(back, middle, self.position_bound);
                *self = Self { origin: self.origin, ..Self::within(front, self.start, middle) };
                back
            }
            (front, back) => {
                self.source = front.or(back);
                Self::default()
            }
        }
    }
}
