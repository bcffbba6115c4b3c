//! A cheap, coarse clock for scheduling heuristics, on which results never depend, and an exact one
//! for timeouts.
#![allow(unsafe_code)]

use std::time::{self, Duration};

/// Whether std has a clock. On `wasm32-unknown-unknown`, `Instant::now` panics.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// A duration in nanoseconds, accurate to a factor of two.
pub(crate) type Nanos = u64;

/// Unoptimised, scheduling takes about this many times as long, and so may the work that it is for.
pub(crate) const DEBUG_FACTOR: Nanos = if cfg!(debug_assertions) { 16 } else { 1 };

#[derive(Clone, Copy)]
pub(crate) struct CoarseInstant(Nanos);

impl CoarseInstant {
    pub(crate) const LONG_AGO: Self = Self(0);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(read_counter())
    }

    /// The counters of two cores may differ, so this is the absolute difference. A backward step
    /// therefore cannot prolong a wait.
    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Nanos {
        self.0.abs_diff(earlier.0)
    }

    #[inline]
    pub(crate) fn elapsed(self) -> Nanos {
        Self::now().since(self)
    }
}

/// std's `Instant`, except that it does not panic on a target without a clock.
#[cfg_attr(all(test, parlin_loom), allow(dead_code, reason = "the models have their own clock"))]
pub(crate) struct Instant(Option<time::Instant>);

#[cfg_attr(all(test, parlin_loom), allow(dead_code))]
impl Instant {
    pub(crate) fn now() -> Self {
        Self(HAS_CLOCK.then(time::Instant::now))
    }

    /// Without a clock every timeout has expired, since there is no other thread to wait for.
    pub(crate) fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::MAX, |start| start.elapsed())
    }
}

cfg_select! {
    all(target_arch = "x86_64", not(any(miri, parlin_portable))) => {
        /// Reads the time-stamp counter, which runs at 1.5 to 5 GHz. The system clock costs three
        /// times as much, which would be a third of a short parallel call.
        #[inline]
        fn read_counter() -> Nanos {
            // SAFETY: every x86-64 processor has this instruction, and it accesses no memory.
            let ticks = unsafe { std::arch::x86_64::_rdtsc() };
            ticks / 8 * 3
        }
    }
    all(target_family = "wasm", target_os = "unknown") => {
        /// Simulates a clock with a counter that each read advances.
        fn read_counter() -> Nanos {
            /// Small enough that blocks grow to their maximum size. Not 0, so that spin loops end.
            const STEP: Nanos = 20;
            thread_local!(static NOW: std::cell::Cell<Nanos> = const { std::cell::Cell::new(0) });
            NOW.replace(NOW.get() + STEP)
        }
    }
    _ => {
        fn read_counter() -> Nanos {
            static EPOCH: std::sync::LazyLock<time::Instant> =
                std::sync::LazyLock::new(time::Instant::now);
            EPOCH.elapsed().as_nanos() as Nanos
        }
    }
}
