//! Spin waits, which precede parking.
//!
//! The awaited thread may be waiting for this very core, so a spin wait calls `yield_now` between
//! polls. But if other processes keep the cores busy, a yield gives one of them milliseconds,
//! whereas a parked thread would be scheduled as soon as it is woken. So after repeated slow yields
//! a thread spins without yielding for a while. Without that, the loops of the `short_loops`
//! benchmark take 1.6 times as long beside one busy process for each core.

use std::cell::Cell;

use crate::platform::clock::Nanos;
use crate::sync::{self, CoarseInstant, thread, thread_local};

/// How long a thread spins before it parks: about the delay that parking and waking would cause.
pub(crate) const SPIN_TIMEOUT: Nanos = 30_000;
/// The least time between two polls. Each takes cache lines away from the threads that work.
pub(crate) const POLL_INTERVAL: Nanos = 500;
/// How long a slot holder polls before its first yield, in a pool with a core for each. A yield can
/// take as long as the end of one short loop and the start of the next.
pub(crate) const YIELD_DELAY: Nanos = 5_000;

/// A yield that takes longer has given the core to a thread that uses a whole time slice.
const SLOW_YIELD: Nanos = 500_000;
/// One slow yield also occurs on an idle machine, so it counts only within this many of another.
const SLOW_YIELD_WINDOW: u8 = 32;
/// After a slow yield of duration `d`, the thread does not yield for `YIELD_BACKOFF_FACTOR * d`,
/// which bounds the share of time lost.
const YIELD_BACKOFF_FACTOR: Nanos = 32;
/// Bounds `d`, since a longer yield suggests that the process was suspended.
const MAX_YIELD_TIME: Nanos = 10_000_000;

thread_local! {
    /// The start and the duration of this thread's last period without yields.
    static BACKOFF: Cell<Option<(CoarseInstant, Nanos)>> = const { Cell::new(None) };
    /// The yields that remain of the `SLOW_YIELD_WINDOW` after the last slow one.
    static WINDOW_REMAINING: Cell<u8> = const { Cell::new(0) };
}

/// Polls `predicate` for up to [`SPIN_TIMEOUT`], and returns whether it returned true.
pub(crate) fn spin_until(predicate: impl FnMut() -> bool) -> bool {
    spin_with_timeout(SPIN_TIMEOUT, predicate)
}

/// Polls `predicate` at least once and for up to `timeout`, and returns whether it returned true.
pub(crate) fn spin_with_timeout(timeout: Nanos, predicate: impl FnMut() -> bool) -> bool {
    sync::poll_with_timeout(timeout, predicate, pause)
}

/// Waits between two polls.
pub(crate) fn pause() {
    let start = CoarseInstant::now();
    let backoff = BACKOFF.with(Cell::get);
    if backoff.is_none_or(|(backoff_start, duration)| backoff_start.elapsed() > duration) {
        thread::yield_now();
        let yield_time = start.elapsed();
        let window_remaining = WINDOW_REMAINING.with(Cell::get);
        if yield_time < SLOW_YIELD {
            WINDOW_REMAINING.with(|remaining| remaining.set(window_remaining.saturating_sub(1)));
        } else {
            WINDOW_REMAINING.with(|remaining| remaining.set(SLOW_YIELD_WINDOW));
            if window_remaining > 0 {
                let duration = YIELD_BACKOFF_FACTOR * yield_time.min(MAX_YIELD_TIME);
                BACKOFF.with(|backoff| backoff.set(Some((start, duration))));
            }
        }
    }
    sync::spin(POLL_INTERVAL.saturating_sub(start.elapsed()), || false);
}
