//! A closed pool runs all that it has accepted, and then all its threads exit.

use super::injection::create_task;
use super::{PoolShape, RaceDetector, Signal, check, check_with_timeouts};
use crate::pool::Priority;
use crate::pool::primitives::job_class::{ClassSet, JobClass};
use crate::pool::scheduler::context::{Context, ThreadRole};
use crate::pool::spawn::{Route, spawn, spawn_fifo, spawn_in};
use crate::sync::{Arc, thread};

#[test]
fn shutdown_waits_for_the_tasks_of_tasks() {
    check(3, || {
        let pool = PoolShape::new(1, 1).start();
        let run_count = RaceDetector::default();
        let nested = run_count.create_job();
        pool.spawn(|| spawn(nested));
        pool.shutdown();
        assert_eq!(run_count.get(), 1);
    });
}

#[test]
fn the_last_job_wakes_the_other_workers_to_exit() {
    check(2, || {
        let pool = PoolShape::new(2, 2).start();
        let run_count = RaceDetector::default();
        pool.spawn(run_count.create_job());
        pool.shutdown();
        assert_eq!(run_count.get(), 1);
    });
}

/// A continuation can arrive that late.
#[test]
fn a_task_that_arrives_as_the_last_worker_exits_is_run() {
    check(3, || {
        let pool = PoolShape::new(1, 1).start();
        let run_count = RaceDetector::default();
        let registry = Arc::clone(pool.registry());
        drop(pool);
        spawn_in(&registry, Route::Global, run_count.create_job());
        registry.join_threads();
        assert_eq!(run_count.get(), 1);
    });
}

#[test]
fn a_caller_that_leaves_last_wakes_the_workers_to_exit() {
    check(3, || {
        let pool = PoolShape::new(1, 1).start();
        let registry = Arc::clone(pool.registry());
        let slot = registry.slots.try_acquire(None).expect("the worker has had no job");
        thread::scope(|s| {
            s.spawn(|| registry.release_slot(slot));
            pool.shutdown();
        });
    });
}

#[test]
fn shutdown_waits_for_an_injected_thread() {
    check(2, || {
        let pool = PoolShape { max_injected: 1, ..PoolShape::new(1, 1) }.start();
        let run_count = RaceDetector::default();
        pool.registry().global_queue(Priority::Normal).push(create_task(run_count.create_job()));
        assert!(pool.registry().inject_thread(JobClass::Task));
        pool.shutdown();
        assert_eq!(run_count.get(), 1);
    });
}

#[test]
fn shutdown_ends_the_monitor() {
    check(2, || {
        let pool = PoolShape { max_injected: 1, ..PoolShape::new(1, 1) }.start();
        let run_count = RaceDetector::default();
        pool.spawn(run_count.create_job());
        pool.shutdown();
        assert_eq!(run_count.get(), 1);
    });
}

/// A worker that exited then might be the one that the job later waits for.
#[test]
fn a_pool_never_appears_finished_while_a_job_moves_between_threads() {
    check(3, || {
        let pool = PoolShape::new(1, 0).start();
        let registry = Arc::clone(pool.registry());
        thread::scope(|s| {
            let observer = Context::enter(
                &registry,
                registry.slots.try_acquire(None),
                ThreadRole::Caller,
                |_| {
                    let observer = s.spawn(|| assert!(!registry.is_finished()));
                    s.spawn(|| drop(pool));
                    spawn_fifo(|| ());
                    observer
                },
            );
            Context::enter(&registry, registry.slots.try_acquire(None), ThreadRole::Caller, |_| {
                assert!(registry.global_queue(Priority::Normal).pop(ClassSet::ALL).is_some());
                observer.join().unwrap();
            });
        });
    });
}

#[test]
fn the_workers_stay_for_a_broadcast_that_needs_them() {
    check_with_timeouts(1, || {
        let pool = PoolShape::new(2, 2).start();
        pool.spawn_broadcast(|worker| {
            if worker.index() == 1 {
                let done = Signal::default();
                spawn(done.create_job());
                done.wait();
            }
        });
        pool.shutdown();
    });
}

/// This happens when a spawn handler drops a `ThreadBuilder` that it has kept.
#[test]
fn the_workers_stay_for_the_broadcast_of_one_that_never_starts() {
    check_with_timeouts(2, || {
        let pool = PoolShape::new(2, 1).start();
        let registry = Arc::clone(pool.registry());
        pool.spawn_broadcast(|worker| {
            if worker.index() == 1 {
                let done = Signal::default();
                spawn(done.create_job());
                done.wait();
            }
        });
        drop(pool);
        registry.unregister_worker(1);
        registry.join_threads();
    });
}

#[test]
fn exit_handlers_may_wait_for_each_other() {
    check(2, || {
        let arrivals = <[Signal; 2]>::default();
        let exit_handler = move |index: usize| {
            arrivals[index].raise();
            arrivals[1 - index].wait();
        };
        let shape = PoolShape::new(2, 2);
        shape.start_with(|config| config.handlers.exit = Some(Box::new(exit_handler))).shutdown();
    });
}
