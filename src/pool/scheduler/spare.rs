//! Spare threads, which break the deadlocks that a limit on threads could cause.
//!
//! Every slot of a pool may be held by a thread that is parked in one of the library's waits, while
//! what they wait for is in that pool's queues. A *spare* then borrows a suspended slot, runs that
//! one dependency, and returns the slot. So the limit on running jobs still holds.

use std::cell::Cell;
use std::mem::DropGuard;

use super::broadcast_queue;
use super::context::{Context, ThreadRole};
use super::event::{self, EventCount};
use super::registry::Registry;
use crate::pool::primitives::current_task;
use crate::pool::primitives::job_class::{ClassSet, JobClass};
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::slots::Slot;
use crate::sync::{Arc, AtomicBool, Ordering, thread, thread_local};

thread_local! {
    static IS_AWAITABLE: Cell<bool> = const { Cell::new(false) };
}

/// Records that a pool's threads may wait for this thread, although it is in no pool.
pub(crate) fn mark_awaitable() {
    IS_AWAITABLE.with(|is_awaitable| is_awaitable.set(true));
}

/// Returns whether this thread can be part of a deadlock that a spare must break.
///
/// That includes a task on any thread. Any other external thread gets no spare: no slot holder waits
/// for it, and its job might need a lock that a suspended thread holds.
pub(crate) fn may_be_awaited() -> bool {
    Context::with_current(|cx| cx.is_some())
        || current_task::with(|task| task.is_some())
        || IS_AWAITABLE.with(Cell::get)
}

impl Registry {
    /// Returns whether queued jobs may never start unless a spare runs them.
    pub(crate) fn is_stalled(&self) -> bool {
        self.may_borrow_slot() || self.lacks_worker()
    }

    /// Returns whether the holders of all slots that a queued job could get are parked.
    fn may_borrow_slot(&self) -> bool {
        if self.slots.is_stalled() {
            return true;
        }
        let limit = self.background_limit();
        let needs_permit = ClassSet::from_predicate(|class| class != JobClass::Loop);
        self.background_owner_count.load(Ordering::SeqCst) >= limit
            && self.slots.count_suspended() >= limit
            && self.has_job(Priority::Background, needs_permit)
    }

    /// Returns whether a slot is free but no worker can take it: one could not start, or two share a
    /// slot during a broadcast.
    fn lacks_worker(&self) -> bool {
        !self.has_starting_worker()
            && self.slots.has_slot_for_worker()
            && !self.idle.has_idle_worker()
    }

    fn try_acquire_spare_slot(&self) -> Option<Slot> {
        if self.lacks_worker() {
            self.slots.try_acquire(None)
        } else if self.may_borrow_slot() {
            self.slots.try_borrow(self.slots.find_suspended()?)
        } else {
            None
        }
    }
}

/// If `pool` is stalled, runs `job` on this thread in a slot, whose index it gets. Returns whether
/// it did.
pub(crate) fn try_run_as_spare(
    pool: &Arc<Registry>,
    job: impl FnOnce(&Context<'_>, usize),
) -> bool {
    let Some(slot) = pool.try_acquire_spare_slot() else { return false };
    pool.spare_count.fetch_add(1, Ordering::Relaxed);
    let index = slot.index();
    Context::enter(pool, Some(slot), ThreadRole::Dedicated, |cx| job(cx, index));
    true
}

/// If `pool` is stalled while this thread waits, has a spare thread run `job`, and waits for that.
/// Returns whether `job` ran.
///
/// A new thread would lack the thread-local state of a broadcast, and would call the start and exit
/// handlers once more. So a worker of such a pool runs `job` itself.
pub(crate) fn spawn_spare_thread(
    pool: &Arc<Registry>,
    job: &(dyn Fn(&Context<'_>) + Sync),
) -> bool {
    event::with_slots_suspended(|| {
        let run_here = || try_run_as_spare(pool, |cx, _| job(cx));
        let has_thread_state =
            pool.is_restricted_to_workers() || pool.config.handlers.has_thread_handler();
        if has_thread_state && broadcast_queue::is_worker_of(pool) {
            return run_here();
        }
        if !pool.is_stalled() {
            return false;
        }
        // `Relaxed`, since the join orders everything that the spare did.
        let has_finished = AtomicBool::new(false);
        let finished = EventCount::default();
        let thread_main = || {
            let _notify = DropGuard::new((), |()| {
                has_finished.store(true, Ordering::Relaxed);
                finished.notify_all();
            });
            try_run_as_spare(pool, |cx, index| pool.config.run_auxiliary_thread(index, || job(cx)))
        };
        let builder = pool.config.auxiliary_thread_builder("spare");
        thread::scope(|scope| match builder.spawn_scoped(scope, thread_main) {
            Ok(spare) => {
                // Unlike the join alone, this wait runs broadcast jobs.
                finished.park_until(None, &mut || has_finished.load(Ordering::Relaxed));
                spare.join().unwrap_or(true)
            }
            Err(_) => run_here(),
        })
    })
}

/// Runs `job` on a new thread, which borrows the slot of `cx` meanwhile. It does nothing if the
/// thread cannot start. The current thread must not be a worker, since it runs no broadcast jobs.
pub(crate) fn run_on_new_stack(cx: &Context<'_>, job: &(dyn Fn(&Context<'_>) + Sync)) {
    let pool = cx.pool();
    let slot_index = cx.own_slot().map(Slot::index);
    let thread_main = || {
        let slot = slot_index.and_then(|index| pool.slots.try_borrow(index));
        Context::enter(pool, slot, ThreadRole::Dedicated, |cx| job(cx));
    };
    let builder = pool.config.auxiliary_thread_builder("stack");
    event::with_slots_suspended(|| {
        thread::scope(|scope| drop(builder.spawn_scoped(scope, thread_main)));
    });
}

/// Starts a spare thread that runs `job` without a slot, and returns at once whether it started.
///
/// This is for a waiter that has found `pool` stalled, and must be able to resume its slot before
/// `job` ends.
pub(crate) fn spawn_detached_spare_thread(
    pool: &Arc<Registry>,
    job: Box<dyn FnOnce(&Context<'_>) + Send>,
) -> bool {
    let builder = pool.config.auxiliary_thread_builder("spare");
    let index = pool.slots.find_suspended().unwrap_or(0);
    let spare_pool = Arc::clone(pool);
    let thread_main = move || {
        let pool = &spare_pool;
        pool.spare_count.fetch_add(1, Ordering::Relaxed);
        let run_job = || Context::enter(pool, None, ThreadRole::Dedicated, |cx| job(cx));
        pool.config.run_auxiliary_thread(index, run_job);
    };
    pool.threads.spawn(builder, thread_main).is_ok()
}
