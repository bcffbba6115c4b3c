//! The limit on how far a [`BatchQueue`](super::queue::BatchQueue) runs ahead, and the event on
//! which all of its threads wait.

use std::time::Duration;

use crate::pool::SplitFlag;
use crate::pool::{Deadline, EventCount};
use crate::sync::{AtomicUsize, Ordering};

/// The first timeout of a [`Backoff`]. It is twice the time of a batch, so an ordinary batch ends
/// before it expires.
pub(super) const FIRST_TIMEOUT: Duration = Duration::from_micros(100);

/// A sliding window over source positions. The consumer of a pipeline moves it.
pub(crate) struct Window {
    /// Positions from here on may not be claimed yet. `version` publishes it, so `Relaxed`.
    end: AtomicUsize,
    /// No lookahead passes this position. Only the consumer changes and reads it, so `Relaxed`.
    lookahead_limit: AtomicUsize,
    /// The most positions in one batch. A hint, so `Relaxed`.
    max_batch_len: AtomicUsize,
    /// Counts the changes to the window, its queue and its reorder buffer. The `Release` increment
    /// pairs with the `Acquire` load, so a thread that sees a version also sees its change.
    version: AtomicUsize,
    event: EventCount,
    /// Set while a participant can claim nothing. Running batches then share their inner iterators.
    pub(super) split_flag: SplitFlag,
}

impl Window {
    /// A window that admits no position.
    pub(crate) fn new() -> Self {
        Self {
            end: AtomicUsize::new(0),
            lookahead_limit: AtomicUsize::new(0),
            max_batch_len: AtomicUsize::new(0),
            version: AtomicUsize::new(0),
            event: EventCount::default(),
            split_flag: SplitFlag::new(false),
        }
    }

    pub(crate) fn get_split_flag(&self) -> &SplitFlag {
        &self.split_flag
    }

    /// A window that admits every position.
    pub(super) fn unbounded() -> Self {
        let window = Self::new();
        window.set_bounds(usize::MAX, usize::MAX);
        window
    }

    /// The caller must [`notify`](Self::notify) afterwards.
    pub(crate) fn set_bounds(&self, end: usize, max_batch_len: usize) {
        self.end.store(end, Ordering::Relaxed);
        self.max_batch_len.store(max_batch_len, Ordering::Relaxed);
    }

    pub(crate) fn set_lookahead_limit(&self, position: usize) {
        self.lookahead_limit.store(position, Ordering::Relaxed);
    }

    pub(super) fn get_lookahead_limit(&self) -> usize {
        self.lookahead_limit.load(Ordering::Relaxed)
    }

    /// The positions from `start` on that it admits.
    pub(super) fn get_remaining_len(&self, start: usize) -> usize {
        self.end.load(Ordering::Relaxed).saturating_sub(start)
    }

    /// The most positions that a batch at `start` may have.
    pub(super) fn get_capacity(&self, start: usize) -> usize {
        self.get_remaining_len(start).min(self.max_batch_len.load(Ordering::Relaxed))
    }

    /// Call this before checking a condition, and pass the result to a wait if the check fails.
    pub(crate) fn get_version(&self) -> usize {
        self.version.load(Ordering::Acquire)
    }

    /// Wakes all waiters. Call it after each change that a thread may be waiting for.
    pub(crate) fn notify(&self) {
        self.version.fetch_add(1, Ordering::Release);
        self.event.notify_all();
    }

    /// Waits for a change after `version`.
    pub(crate) fn wait(&self, version: usize) {
        self.event.wait_until(None, || self.get_version() != version);
    }

    /// Waits for a change after `version`, or for the next timeout of `backoff`.
    pub(crate) fn wait_with_backoff(&self, version: usize, backoff: &mut Backoff) {
        let deadline = Deadline::after(backoff.0);
        let has_changed = self.event.wait_until(Some(&deadline), || self.get_version() != version);
        backoff.0 = if has_changed { FIRST_TIMEOUT } else { backoff.0.saturating_mul(2) };
    }
}

/// Exponentially growing timeouts, for a condition that can become true without a notification. A
/// wait of any length wakes up a logarithmic number of times.
pub(crate) struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(FIRST_TIMEOUT)
    }
}
