//! Wakes wakers at deadlines, for futures, which cannot assume that their executor has a timer.
//!
//! One thread serves all timers of the process. It starts with the first and exits when idle. A
//! blocking wait needs none of this, since it passes the deadline to its own wait.

use std::collections::BTreeMap;
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use crate::platform::affinity::CpuSet;
use crate::platform::fork::ProcessLocal;
use crate::pool::{Deadline, EventCount};
use crate::sync::Mutex;
use crate::unwind;

/// A longer timeout restarts the thread less often, and keeps an unused thread alive longer.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

static TIMERS: ProcessLocal<TimerQueue> = ProcessLocal::new();

/// A deadline, and a sequence number that makes it unique.
type TimerKey = (Instant, u64);

#[derive(Default)]
struct TimerQueue {
    state: Mutex<TimerState>,
    /// Notified when `wake_time` becomes earlier.
    event: EventCount,
}

#[derive(Default)]
struct TimerState {
    wakers: BTreeMap<TimerKey, Waker>,
    timer_count: u64,
    /// When the thread next checks `wakers`, or `None` if there is no thread.
    wake_time: Option<Instant>,
}

/// A registered wake-up. Dropping it cancels the wake-up.
pub(in crate::task) struct Timer(TimerKey);

impl Timer {
    /// Wakes `waker` at `deadline`. If no thread can start, wakes it at once and returns `None`, so
    /// that the caller polls instead.
    pub(in crate::task) fn start(deadline: Instant, waker: &Waker) -> Option<Self> {
        let timers = TIMERS.get();
        let own_waker = waker.clone();
        let mut state = timers.state.lock();
        if state.wake_time.is_none()
            && thread::Builder::new().name("parlin-timer".into()).spawn(|| timers.run()).is_err()
        {
            drop(state);
            own_waker.wake();
            return None;
        }
        let key = (deadline, state.timer_count);
        state.timer_count += 1;
        state.wakers.insert(key, own_waker);
        if state.wake_time.is_none_or(|wake_time| deadline < wake_time) {
            state.wake_time = Some(deadline);
            drop(state);
            timers.event.notify_all();
        }
        Some(Self(key))
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // The binding drops the waker, which is user code, after the lock is released.
        let _waker = TIMERS.get().state.lock().wakers.remove(&self.0);
    }
}

impl TimerQueue {
    fn run(&self) {
        CpuSet::for_process().apply_to_current_thread();
        let mut previous_timer_count = 0;
        loop {
            let now = Instant::now();
            let mut state = self.state.lock();
            if state.wakers.is_empty() && state.timer_count == previous_timer_count {
                state.wake_time = None;
                return;
            }
            previous_timer_count = state.timer_count;
            let expired: Vec<_> =
                state.wakers.extract_if(..=(now, u64::MAX), |_, _| true).collect();
            // Bounded, so that the thread also exits if a distant timer is dropped.
            let idle_time = now + IDLE_TIMEOUT;
            let wake_time =
                state.wakers.keys().next().map_or(idle_time, |key| key.0.min(idle_time));
            state.wake_time = Some(wake_time);
            drop(state);

            for (_, waker) in expired {
                unwind::discard(unwind::catch(|| waker.wake()));
            }
            let deadline = Deadline::after(wake_time.saturating_duration_since(Instant::now()));
            self.event
                .wait_until(Some(&deadline), || self.state.lock().wake_time != Some(wake_time));
        }
    }
}
