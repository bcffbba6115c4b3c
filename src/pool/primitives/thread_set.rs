//! The threads that a pool has spawned, and the state of its injected threads and its monitor.
//!
//! An *injected* thread is *active* from [`ThreadSet::activate`] until it finds no job. It is then
//! *idle* until it is activated again, or retires after a timeout. The *starvation monitor* is
//! awake while jobs that it watches are queued, and is otherwise parked without a timeout.

use std::io;
use std::time::Duration;

use super::wait_list::{Deadline, WaitList};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, Ordering, fence, thread};

#[derive(Default)]
pub(crate) struct ThreadSet {
    state: Mutex<ThreadSetState>,
    handles: Mutex<Vec<thread::JoinHandle<()>>>,
    /// Written under the `state` lock. `SeqCst`, since the check for termination reads it.
    active_count: AtomicUsize,
    idle_threads: WaitList,
    /// `SeqCst`: see [`ThreadSet::park_monitor`].
    is_monitor_awake: AtomicBool,
    monitor: WaitList,
}

#[derive(Default)]
struct ThreadSetState {
    /// Idle threads, less `pending_activations`.
    idle_count: usize,
    /// Activations that no idle thread has consumed yet.
    pending_activations: usize,
    /// The indices of retired threads, for new ones to reuse.
    free_indices: Vec<usize>,
    injection_count: usize,
    retirement_count: usize,
    has_monitor: bool,
    is_shut_down: bool,
}

impl ThreadSet {
    /// Spawns a thread that [`join_all`](Self::join_all) waits for.
    pub(crate) fn spawn(
        &self,
        builder: thread::Builder,
        thread_main: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let handle = builder.spawn(thread_main)?;
        let mut handles = self.handles.lock();
        // Finished threads are removed only when the vector would grow, which amortizes the scan.
        if handles.len() == handles.capacity() {
            handles.retain(|handle| !handle.is_finished());
        }
        handles.push(handle);
        Ok(())
    }

    pub(crate) fn join_all(&self) {
        let pop_handle = || self.handles.lock().pop();
        while let Some(handle) = pop_handle() {
            // Every job's panic is caught below the top of the thread.
            let _ = handle.join();
        }
    }

    /// Returns how many threads have been injected, and how many of those have retired.
    pub(crate) fn count_injections_and_retirements(&self) -> (usize, usize) {
        let state = self.state.lock();
        (state.injection_count, state.retirement_count)
    }

    pub(crate) fn active_count(&self) -> usize {
        self.active_count.load(Ordering::SeqCst)
    }

    /// Activates one injected thread unless `max_active` are active, and returns whether it did. If
    /// none is idle, it calls `spawn` with an index that no other injected thread has.
    pub(crate) fn activate(
        &self,
        max_active: usize,
        spawn: impl FnOnce(usize) -> io::Result<()>,
    ) -> bool {
        let mut state = self.state.lock();
        if state.is_shut_down || self.active_count() >= max_active {
            return false;
        }
        let reuses_thread = state.idle_count > 0;
        if reuses_thread {
            state.idle_count -= 1;
            state.pending_activations += 1;
        } else {
            let live_count = state.injection_count - state.retirement_count;
            if spawn(state.free_indices.last().copied().unwrap_or(live_count)).is_err() {
                return false;
            }
            state.free_indices.pop();
            state.injection_count += 1;
        }
        self.active_count.fetch_add(1, Ordering::SeqCst);
        drop(state);
        if reuses_thread {
            self.idle_threads.notify_one();
        }
        true
    }

    /// Call on an active thread that has found no job, before `wait_for_activation`.
    pub(crate) fn transition_to_idle(&self) {
        let mut state = self.state.lock();
        state.idle_count += 1;
        self.active_count.fetch_sub(1, Ordering::SeqCst);
    }

    /// Parks the idle thread `index`. Returns true if it is active again, and false if it retires.
    pub(crate) fn wait_for_activation(&self, index: usize, idle_timeout: Duration) -> bool {
        let deadline = Deadline::after(idle_timeout);
        loop {
            self.idle_threads.park_until(Some(&deadline), || {
                let state = self.state.lock();
                state.pending_activations > 0 || state.is_shut_down
            });
            let mut state = self.state.lock();
            if state.pending_activations > 0 {
                state.pending_activations -= 1;
                // This thread may have received the notification of a second activation too.
                if state.pending_activations > 0 {
                    self.idle_threads.notify_one();
                }
                return true;
            }
            if state.is_shut_down || deadline.has_expired() {
                state.idle_count -= 1;
                state.retirement_count += 1;
                state.free_indices.push(index);
                return false;
            }
        }
    }

    #[inline]
    pub(crate) fn is_monitor_awake(&self) -> bool {
        self.is_monitor_awake.load(Ordering::SeqCst)
    }

    /// Wakes the monitor, calling `spawn` if it has no thread yet.
    #[cold]
    pub(crate) fn wake_monitor(&self, spawn: impl FnOnce() -> io::Result<()>) {
        let mut state = self.state.lock();
        if state.is_shut_down || self.is_monitor_awake.swap(true, Ordering::SeqCst) {
            return;
        }
        if state.has_monitor {
            drop(state);
            self.monitor.notify_all();
        } else if spawn().is_ok() {
            state.has_monitor = true;
        } else {
            // The next job tries again.
            self.is_monitor_awake.store(false, Ordering::SeqCst);
        }
    }

    /// Parks the monitor until it is woken. Returns false if it must exit instead.
    ///
    /// The monitor clears its flag and then checks the queues. A thread that queues a job then
    /// checks the flag. Each passes a `SeqCst` fence in between, so at least one sees the other.
    pub(crate) fn park_monitor(&self, has_queued_job: impl FnOnce() -> bool) -> bool {
        self.is_monitor_awake.store(false, Ordering::SeqCst);
        fence(Ordering::SeqCst);
        if has_queued_job() {
            self.is_monitor_awake.store(true, Ordering::SeqCst);
        }
        self.monitor.park_until(None, || self.is_monitor_awake() || self.is_shut_down());
        !self.is_shut_down()
    }

    /// Parks the monitor for `duration`. Returns false as soon as it must exit.
    pub(crate) fn pause_monitor(&self, duration: Duration) -> bool {
        !self.monitor.park_until(Some(&Deadline::after(duration)), || self.is_shut_down())
    }

    fn is_shut_down(&self) -> bool {
        self.state.lock().is_shut_down
    }

    /// Makes the monitor and the injected threads exit.
    pub(crate) fn shut_down(&self) {
        self.state.lock().is_shut_down = true;
        self.idle_threads.notify_all();
        self.monitor.notify_all();
    }
}
