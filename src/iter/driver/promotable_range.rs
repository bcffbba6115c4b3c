//! The unstarted positions of a [short call](super::short_call).
//!
//! Only the owner takes spans from the range. Any thread may *promote* it: move all that is left into
//! a `T`, which the threads share from then on. One lock orders the two, so each position is either
//! in a span or in the `T`.

use super::source_range::SourceRange;
use crate::pool::SplitFlag;
use crate::sync::{AtomicUsize, Mutex, OnceLock, Ordering};

/// The next position once the owner has taken all of them. No position this high is ever needed.
const NO_POSITION: usize = usize::MAX;

pub(super) struct PromotableRange<'a, 's, T> {
    /// Empty after the promotion.
    range: Mutex<&'a mut SourceRange<'s>>,
    /// The position after those that the owner has taken. Only the owner writes it, and a stale value
    /// only admits a helper that finds nothing, so `Relaxed`.
    next_position: AtomicUsize,
    split_flag: SplitFlag,
    /// With fewer positions than this, idle threads can get too little work.
    min_len: usize,
    promoted: OnceLock<Box<T>>,
}

impl<'a, 's, T> PromotableRange<'a, 's, T> {
    #[inline]
    pub(super) fn new(range: &'a mut SourceRange<'s>, min_len: usize) -> Self {
        Self {
            next_position: AtomicUsize::new(get_next_position(range)),
            split_flag: SplitFlag::new(range.len < min_len),
            range: Mutex::new(range),
            min_len,
            promoted: OnceLock::new(),
        }
    }

    /// Set by the promotion, and once the range is shorter than its `min_len`.
    #[inline]
    pub(super) fn split_flag(&self) -> &SplitFlag {
        &self.split_flag
    }

    #[inline]
    pub(super) fn get_promoted(&self) -> Option<&T> {
        self.promoted.get().map(Box::as_ref)
    }

    /// The first position that the owner has not taken, or `usize::MAX` if it has taken all.
    #[inline]
    pub(super) fn get_next_position(&self) -> usize {
        self.next_position.load(Ordering::Relaxed)
    }

    /// Moves at most `max_len` positions to the empty `span`. Returns false if none is left.
    #[inline]
    pub(super) fn take_span(&self, max_len: usize, span: &mut SourceRange<'s>) -> bool {
        let mut range = self.range.lock();
        if range.is_empty() {
            return false;
        }
        range.move_span(max_len, span);
        self.next_position.store(get_next_position(&range), Ordering::Relaxed);
        self.split_flag.set(range.len < self.min_len);
        true
    }

    /// Returns the result of the first call's `take_all`, which must empty the range, and must not
    /// run user code.
    pub(super) fn promote(&self, take_all: impl FnOnce(&mut SourceRange<'s>) -> Box<T>) -> &T {
        self.promoted.get_or_init(|| {
            let mut range = self.range.lock();
            self.split_flag.set(true);
            let promoted = take_all(&mut range);
            debug_assert!(range.is_empty(), "a promotion has left positions behind");
            promoted
        })
    }

    /// Drops the positions that no thread has started.
    #[inline]
    pub(super) fn clear(self) {
        self.range.into_inner().source = None;
    }
}

#[inline]
fn get_next_position(range: &SourceRange<'_>) -> usize {
    if range.is_empty() { NO_POSITION } else { range.start }
}
