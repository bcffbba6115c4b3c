//! A job that the `Background` limit or the concurrency limit holds back runs when that allows it.

use super::{PoolShape, RaceDetector, Signal, check, check_with_timeouts};
use crate::pool::scheduler::find_job::Permit;
use crate::pool::{Priority, with_priority};
use crate::sync::thread;

#[test]
fn the_first_job_of_another_priority_wakes_a_worker() {
    check(3, || {
        PoolShape::new(1, 1).run(|pool| {
            let done = Signal::default();
            with_priority(Priority::High, || pool.spawn(done.create_job()));
            done.wait();
        });
    });
}

#[test]
fn a_released_background_permit_wakes_a_worker() {
    check(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let done = Signal::default();
            let permit = Permit::try_acquire_background(pool.registry()).unwrap();
            thread::scope(|s| {
                s.spawn(|| with_priority(Priority::Background, || pool.spawn(done.create_job())));
                drop(permit);
            });
            done.wait();
        });
    });
}

/// The two jobs would race on the counter if both ran at once.
#[test]
fn two_workers_run_background_jobs_one_at_a_time() {
    check_with_timeouts(1, || {
        PoolShape::new(2, 2).run(|pool| {
            let run_count = RaceDetector::default();
            let done = <[Signal; 2]>::default();
            for signal in &done {
                let increment = run_count.create_job();
                let notify = signal.create_job();
                with_priority(Priority::Background, || pool.spawn(|| (increment(), notify()).1));
            }
            done.iter().for_each(Signal::wait);
            assert_eq!(run_count.get(), 2);
        });
    });
}

#[test]
fn raising_the_concurrency_limit_wakes_a_worker() {
    check(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let done = Signal::default();
            pool.set_concurrency_limit(1);
            pool.install(|| {
                thread::scope(|s| {
                    s.spawn(|| pool.spawn(done.create_job()));
                    pool.set_concurrency_limit(2);
                });
                done.wait();
            });
        });
    });
}

#[test]
fn a_slot_released_under_a_limit_wakes_a_worker() {
    check(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let done = Signal::default();
            pool.set_concurrency_limit(1);
            pool.install(|| pool.spawn(done.create_job()));
            done.wait();
        });
    });
}
