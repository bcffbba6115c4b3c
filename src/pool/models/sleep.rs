//! No job stays queued: a model for each event in the table of [`idle`](crate::pool::primitives::idle).
//!
//! Where a job may be left to the timed sleeper, timeouts must expire. That does not hide a lost
//! wake-up, since a worker that has seen no new job parks again without a timeout.

use super::{PoolShape, RaceDetector, Signal, check, check_with_timeouts};
use crate::pool::Priority;
use crate::pool::primitives::job_class::JobClass;
use crate::pool::scheduler::context::{Context, ThreadRole};
use crate::pool::scheduler::find_job::JobFilter;
use crate::pool::{CostHint, Job, as_external_thread, current_thread_index, in_pool};
use crate::sync::thread;

#[test]
fn a_queued_job_wakes_a_worker_that_is_parking() {
    check(4, || {
        PoolShape::new(1, 1).run(|pool| {
            let done = Signal::default();
            pool.spawn(done.create_job());
            done.wait();
        });
    });
}

/// The second job may find the worker running, searching, or as the timed sleeper.
#[test]
fn a_worker_that_has_run_one_job_finds_the_next() {
    check_with_timeouts(3, || {
        PoolShape::new(1, 1).run(|pool| {
            let done = Signal::default();
            for _ in 0..2 {
                pool.spawn(done.create_job());
                done.wait();
            }
        });
    });
}

#[test]
fn a_released_slot_wakes_a_worker() {
    check(3, || {
        PoolShape::new(1, 1).run(|pool| {
            let done = Signal::default();
            pool.install(|| pool.spawn(done.create_job()));
            done.wait();
        });
    });
}

#[test]
fn a_job_that_is_queued_as_a_slot_is_released_is_run() {
    check(2, || {
        PoolShape::new(1, 1).run(|pool| {
            let done = Signal::default();
            let registry = pool.registry();
            let slot = registry.slots.try_acquire(None).expect("the worker has had no job");
            thread::scope(|s| {
                s.spawn(|| pool.spawn(done.create_job()));
                registry.release_slot(slot);
            });
            done.wait();
        });
    });
}

#[test]
fn a_searcher_that_finds_work_wakes_another() {
    check_with_timeouts(2, || {
        PoolShape::new(2, 2).run(|pool| {
            let second = Signal::default();
            let done = Signal::default();
            let awaited = second.clone();
            let report = done.create_job();
            pool.spawn(move || (awaited.wait(), report()).1);
            pool.spawn(second.create_job());
            done.wait();
        });
    });
}

#[test]
fn the_timed_sleeper_finds_a_short_job() {
    check_with_timeouts(3, || {
        PoolShape::new(2, 1).run(|pool| {
            let done = Signal::default();
            pool.install(|| {
                for _ in 0..2 {
                    in_pool(|cx| {
                        cx.push(Job::Detached(Box::new(done.create_job())), CostHint::Short)
                    });
                    done.wait();
                }
            });
        });
    });
}

#[test]
fn a_broadcast_wakes_a_worker() {
    check(3, || {
        PoolShape::new(1, 1).run(|pool| {
            let run_count = RaceDetector::default();
            pool.broadcast(|_| run_count.increment());
            assert_eq!(run_count.get(), 1);
        });
    });
}

/// Workers leave a free slot alone while a thread without one waits for it.
#[test]
fn a_slot_waiter_delays_a_job_only_until_it_has_a_slot() {
    check_with_timeouts(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let done = Signal::default();
            let registry = pool.registry();
            let slots = [0, 1].map(|index| registry.slots.try_acquire(Some(index)).unwrap());
            thread::scope(|s| {
                s.spawn(|| {
                    pool.spawn(done.create_job());
                    slots.into_iter().for_each(|slot| registry.release_slot(slot));
                });
                as_external_thread(registry, |_| (current_thread_index(), done.wait()));
            });
        });
    });
}

/// A scan clears the marks of all empty queues beyond the first few, while one of them gets a job.
#[test]
fn a_queue_with_a_job_stays_marked() {
    check(3, || {
        PoolShape::new(5, 0).run(|pool| {
            let registry = pool.registry();
            for index in 0..5 {
                registry.notify_pushed(
                    Some(index),
                    Priority::Normal,
                    JobClass::Loop,
                    CostHint::Short,
                );
            }
            let slot = registry.slots.try_acquire(Some(4));
            thread::scope(|s| {
                s.spawn(|| registry.has_job_for(JobFilter::Worker));
                Context::enter(registry, slot, ThreadRole::Caller, |_| pool.spawn(|| ()));
            });
            assert!(registry.has_job_for(JobFilter::Worker));
        });
    });
}
