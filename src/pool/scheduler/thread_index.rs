//! Giving a slot to a thread that works without one and asks for its index.
//!
//! The thread may hold a lock for which every slot holder waits. So it waits only while some holder
//! uses CPU time, and otherwise gets no index.

use std::time::Duration;

use super::context::Context;
use super::event;
use super::registry::Registry;
use super::thread_data::{Occupant, ThreadData};
use crate::pool::primitives::slots::Slot;
use crate::pool::primitives::wait_list::Deadline;
use crate::sync::Ordering;

/// The wait ends when every slot holder has been blocked for this long. A shorter timeout would
/// mistake more holders that sleep or read input for a deadlock.
const BLOCKED_TIMEOUT: Duration = Duration::from_secs(1);
/// How often the holders are sampled. It is also the timeout in a pool where a wait has timed out
/// before, since such a program is likely to repeat the deadlock in each parallel call. On Windows
/// it spans two steps of the CPU clock, or a holder that computes could appear blocked.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(if cfg!(windows) { 40 } else { 10 });

impl Context<'_> {
    /// Returns whether this thread, which entered without a slot, has asked for one.
    pub(crate) fn has_requested_slot(&self) -> bool {
        self.own_slot().is_some() || self.has_index_timeout.get()
    }

    /// Returns the index of this thread's slot, waiting for one if necessary.
    pub(crate) fn acquire_slot_index(&self) -> Option<usize> {
        if let Some(index) = self.find_slot_index(self.pool()) {
            return Some(index);
        }
        if self.has_index_timeout.get() {
            return None;
        }
        let Some(slot) = acquire_slot_blocking(self.pool()) else {
            self.has_index_timeout.set(true);
            return None;
        };
        let index = slot.index();
        self.set_slot(slot);
        Some(index)
    }
}

#[cold]
fn acquire_slot_blocking(pool: &Registry) -> Option<Slot> {
    let slots = &pool.slots;
    let try_acquire = || {
        let try_borrow =
            || slots.try_borrow(slots.find_suspended().filter(|_| slots.is_stalled())?);
        slots.try_acquire(None).or_else(try_borrow)
    };
    let mut slot = try_acquire();
    if slot.is_some() {
        return slot;
    }

    slots.add_waiter();
    let has_timed_out = pool.has_index_timeout.load(Ordering::Relaxed);
    let timeout = if has_timed_out { SAMPLE_INTERVAL } else { BLOCKED_TIMEOUT };
    let mut previous_sample = sample_holders(pool);
    let mut blocked_time = Duration::ZERO;
    while slot.is_none() && blocked_time < timeout {
        let mut is_available = || slots.has_available_slot() || slots.is_stalled();
        let deadline = Deadline::after(SAMPLE_INTERVAL);
        let was_available = event::with_slots_suspended(|| {
            event::park_and_run_broadcasts(&slots.waiters, Some(&deadline), &mut is_available)
        });
        slot = try_acquire();
        if !was_available {
            let sample = sample_holders(pool);
            let is_blocked = sample.is_some() && sample == previous_sample;
            blocked_time = if is_blocked { blocked_time + SAMPLE_INTERVAL } else { Duration::ZERO };
            previous_sample = sample;
        }
    }
    slots.remove_waiter();
    if slot.is_none() {
        pool.has_index_timeout.store(true, Ordering::Relaxed);
    }
    // Workers have left free slots alone meanwhile.
    pool.notify_if_job_queued();
    slot
}

/// Returns the total CPU time of the running slot holders, or `None` if one waits for a core.
fn sample_holders(pool: &Registry) -> Option<Duration> {
    let is_running = |data: &&ThreadData| matches!(data.occupant(), Occupant::SlotHolder(index) if !pool.slots.is_suspended(index));
    let mut total_time = Duration::ZERO;
    for data in pool.iter_thread_data().filter(is_running) {
        if let Some(probe) = &*data.probe.lock() {
            if probe.is_runnable() {
                return None;
            }
            total_time += probe.cpu_time().unwrap_or_default();
        }
    }
    Some(total_time)
}
