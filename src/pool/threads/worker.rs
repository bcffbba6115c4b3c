//! The job loop of a worker: search without a slot, run jobs in a slot, park.

use std::time::Duration;

use crate::platform::clock::Nanos;
use crate::pool::primitives::idle::{MAX_PARK_TIMEOUT, MIN_PARK_TIMEOUT, WakeReason};
use crate::pool::primitives::job_class::{JobClass, QueueEntry};
use crate::pool::primitives::spin::{self, SPIN_TIMEOUT, YIELD_DELAY};
use crate::pool::scheduler::context::{Context, ThreadRole};
use crate::pool::scheduler::find_job::{self, FoundJob, JobFilter, JobSource};
use crate::pool::scheduler::registry::Registry;
use crate::pool::scheduler::{broadcast_queue, event};
use crate::sync::{self, Arc};

/// Runs worker `index` of `pool`, until the pool terminates.
pub(super) fn thread_main(pool: &Arc<Registry>, index: usize) {
    let handlers = &pool.config.handlers;
    // A spawn handler may call this on a thread that is working in another pool.
    event::with_slots_suspended(|| {
        broadcast_queue::attach_current_thread(pool, index);
        find_job::seed_victim_choice(index + 1);
        // The handlers run in the worker's own slot, so that `current_thread_index` agrees with them.
        if let Some(start_handler) = &handlers.start {
            broadcast_queue::run_in_slot(pool, index, || {
                pool.end_worker_startup();
                start_handler(index);
            });
            pool.idle.transition_to_searching();
        } else {
            pool.idle.transition_to_searching();
            pool.end_worker_startup();
        }
        run_job_loop(pool, index);
        broadcast_queue::close(pool, index);
        if let Some(exit_handler) = &handlers.exit {
            broadcast_queue::run_in_slot(pool, index, || exit_handler(index));
        }
        broadcast_queue::detach_current_thread();
    });
}

/// The worker counts as a searcher on entry, and at the start of each iteration.
fn run_job_loop(pool: &Arc<Registry>, index: usize) {
    let broadcasts = &pool.broadcast_queues[index];
    let has_queued_job = || pool.has_job_for(JobFilter::Worker);
    let mut should_spin = false;
    let mut park_timeout = MIN_PARK_TIMEOUT;
    while broadcasts.has_job() || !pool.try_terminate() {
        should_spin = if broadcasts.has_job() {
            pool.idle.transition_from_searching(&pool.slots, has_queued_job);
            pool.notify_if_watching();
            broadcast_queue::run_own_job();
            // Broadcasts often come in series, and each needs every worker.
            pool.idle.transition_to_searching() < pool.config.cpu_count
        } else if let Some(source) = search(pool, index, if should_spin { SPIN_TIMEOUT } else { 0 })
        {
            run_jobs(pool, index, source)
        } else if broadcasts.has_job() {
            continue;
        } else {
            park(pool, index, park_timeout) == WakeReason::LongJob
        };
        park_timeout =
            if should_spin { MIN_PARK_TIMEOUT } else { MAX_PARK_TIMEOUT.min(2 * park_timeout) };
    }
    pool.idle.transition_from_searching(&pool.slots, has_queued_job);
    pool.idle.wake_all();
}

/// Parks worker `index`. A watched list counts as a short job, which it runs by visiting the list.
fn park(pool: &Registry, index: usize, timeout: Duration) -> WakeReason {
    let has_queued_job = || pool.has_job_for(JobFilter::Worker);
    let has_work = || has_queued_job() || pool.has_watched_list();
    let must_wake = || pool.broadcast_queues[index].has_job() || pool.is_finished();
    if pool.slots.has_slot_for_worker() && pool.is_visit_due() {
        // The first visit in a process may take milliseconds, in which jobs must wake another worker.
        pool.idle.transition_from_searching(&pool.slots, has_queued_job);
        pool.visit_watched_lists();
        pool.idle.transition_to_searching();
    }
    pool.notify_if_watching();
    pool.idle.park(timeout, &pool.slots, has_work, must_wake)
}

/// Polls the queues at least once and for up to `timeout`. Returns where a job is, if there is
/// one and a slot is free.
fn search(pool: &Registry, index: usize, timeout: Nanos) -> Option<JobSource<'_>> {
    pool.idle.clear_long_job_flag();
    let mut found = None;
    spin::spin_with_timeout(timeout, || match find_job::search_queues(pool) {
        Some(source) => {
            found = pool.slots.has_slot_for_worker().then_some(source);
            true
        }
        None => pool.broadcast_queues[index].has_job(),
    });
    found
}

/// Keeps the slot of worker `index` for a moment, and polls the queues. In a series of short loops
/// the worker then only has to watch the cache line with the length of their owner's queue.
fn wait_for_next_loop<'a>(cx: &Context<'a>, index: usize) -> Option<FoundJob<'a>> {
    let pool = cx.pool();
    let mut found = None;
    sync::spin(YIELD_DELAY, || {
        // If the loop's owner has left too, it has woken an external caller that needs a core.
        let is_series_over = pool.rejects_callers() && pool.slots.count_held() == 1;
        if is_series_over || cx.should_release_slot() || pool.broadcast_queues[index].has_job() {
            return true;
        }
        if pool.has_job_for(JobFilter::Worker) {
            found = find_job::find_job(cx, JobFilter::Worker, None);
        }
        found.is_some()
    });
    found
}

/// Acquires a slot and runs jobs until there is none, or another thread needs the slot. Returns
/// whether to spin for the next job: not if enough other workers are searching.
fn run_jobs<'a>(pool: &'a Arc<Registry>, index: usize, source: JobSource<'a>) -> bool {
    let run_in_slot = |cx: &Context<'a>| {
        let mut next = Some(find_job::find_job(cx, JobFilter::Worker, source.get_victim())?);
        pool.idle.transition_from_searching(&pool.slots, || pool.has_job_for(JobFilter::Worker));
        pool.notify_if_watching();
        while let Some(found) = next {
            let is_loop = found.job.class() == JobClass::Loop;
            found.run(cx);
            cx.thread_data().set_operation_owner(false);
            if cx.should_release_slot() || pool.broadcast_queues[index].has_job() {
                break;
            }
            next = find_job::find_job(cx, JobFilter::Worker, None);
            if next.is_none() && is_loop && !pool.is_oversubscribed() {
                next = wait_for_next_loop(cx, index);
            }
        }
        // In a series of `install` calls the caller parks, so every core is free for a searcher.
        let max_searchers =
            if pool.rejects_callers() { pool.config.cpu_count } else { pool.idle.max_searchers() };
        Some(pool.idle.transition_to_searching() < max_searchers)
    };
    let slot = pool.slots.try_acquire(Some(index));
    let should_spin =
        slot.and_then(|slot| Context::enter(pool, Some(slot), ThreadRole::Worker, run_in_slot));
    should_spin.unwrap_or_else(|| {
        // The thread that took the job may not have counted it yet, and may need this core for that.
        spin::pause();
        true
    })
}
