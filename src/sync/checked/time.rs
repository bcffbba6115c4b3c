//! Clocks that read the same in every run, since loom replays executions.

use std::cell::Cell;
use std::time::Duration;

use crate::platform::clock::Nanos;

std::thread_local! {
    /// Whether timed parks expire. One operating system thread runs a whole model.
    pub(crate) static TIMEOUTS_EXPIRE: Cell<bool> = const { Cell::new(false) };
}

loom::thread_local! {
    static PARKED_TIME: Cell<Duration> = Cell::default();
}

/// A thread's time passes only when a timed park of its own expires.
pub(crate) struct Instant(Duration);

impl Instant {
    pub(crate) fn now() -> Self {
        Self(PARKED_TIME.with(Cell::get))
    }

    pub(crate) fn elapsed(&self) -> Duration {
        Self::now().0 - self.0
    }
}

/// Advances this thread's clock by slightly more than `duration`, as a real timed park does.
pub(super) fn advance_clock(duration: Duration) {
    PARKED_TIME.with(|parked_time| {
        parked_time.set(parked_time.get() + duration + Duration::from_nanos(1))
    });
}

#[derive(Clone, Copy)]
pub(crate) struct CoarseInstant;

impl CoarseInstant {
    pub(crate) fn now() -> Self {
        Self
    }

    /// Longer than any spin wait, so that each polls once, and long enough for a visit to be due.
    pub(crate) fn elapsed(&self) -> Nanos {
        400_000
    }
}
