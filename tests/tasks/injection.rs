//! Threads are injected when tasks starve, and retired when they are idle.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, RwLock};
use std::time::Duration;
use std::{env, hint, thread};

use parlin::prelude::*;
use parlin::task::{self, Builder};
use parlin::{ThreadPoolBuilder, current_pool_stats};

use crate::common::{
    build_pool, in_new_processes, on_each_default_pool, run_tests, run_with_timeout, wait_until,
};
use crate::occupy_thread;

/// Many times the delay after which a pool that can grow would inject a thread.
const INJECTION_MARGIN: Duration = Duration::from_millis(100);

#[test]
fn a_loop_that_fills_the_default_pool_blocks_neither_a_task_nor_another_loop() {
    on_each_default_pool(|threads| {
        let running_count = AtomicUsize::new(0);
        let stop = AtomicBool::new(false);
        let item = |_| {
            running_count.fetch_add(1, Ordering::SeqCst);
            while !stop.load(Ordering::SeqCst) {
                thread::yield_now();
            }
        };
        thread::scope(|s| {
            s.spawn(|| parlin::parallel_for(0..1000, item));
            wait_until(|| running_count.load(Ordering::SeqCst) >= threads);
            assert!((0..3).all(|i| task::spawn(move || i).wait().unwrap() == i));
            assert_eq!((0..100).into_par_iter().sum::<u32>(), 4950);
            stop.store(true, Ordering::SeqCst);
        });
    });
}

#[test]
fn blocked_threads_are_replaced_and_the_injected_ones_retire() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let barrier = Arc::new(Barrier::new(17));
        let create_barrier_job = || {
            let barrier = barrier.clone();
            move || barrier.wait().is_leader()
        };
        // Half are in the global queue, and half in the local queue of a blocked thread.
        let (outer, nested) = (
            [(); 8].map(|()| task::spawn(create_barrier_job())),
            [(); 8].map(|()| create_barrier_job()),
        );
        let last = create_barrier_job();
        let parent = task::spawn(move || {
            for create_barrier_job in nested {
                Builder::new().attached_to_parent().spawn(create_barrier_job);
            }
            last()
        });
        task::when_all(outer.into_iter().chain([parent])).wait().unwrap();
        assert!(current_pool_stats().injections >= 15);
        wait_until(|| current_pool_stats().threads == 2);
        assert_eq!(current_pool_stats().retirements, current_pool_stats().injections);
    });
}

#[test]
fn computing_tasks_grow_the_default_pool_by_one_thread_at_most() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let compute = || (0..1_000_000_u64).fold(0, |sum, i| hint::black_box(sum ^ i));
        task::when_all((0..100).map(|_| task::spawn(compute))).wait().unwrap();
        assert!(current_pool_stats().injections <= 1, "{:?}", current_pool_stats());
    });
}

#[test]
fn a_limited_pool_grows_only_up_to_its_maximum() {
    run_with_timeout(|| {
        let builder = ThreadPoolBuilder::new().num_threads(2).max_threads(5);
        let pool = builder.idle_timeout(Duration::from_millis(10)).build().unwrap();
        let gate = Arc::new(RwLock::new(()));
        let started = Arc::new(AtomicUsize::new(0));
        for round in 1..=2 {
            let closed = gate.write().unwrap();
            started.store(0, Ordering::SeqCst);
            let tasks = task::when_all((0..10).map(|_| {
                let gate = gate.clone();
                let started = started.clone();
                Builder::new().pool(&pool).spawn(move || {
                    started.fetch_add(1, Ordering::SeqCst);
                    drop(gate.read());
                })
            }));
            wait_until(|| started.load(Ordering::SeqCst) == 5);
            thread::sleep(INJECTION_MARGIN);
            assert_eq!((started.load(Ordering::SeqCst), pool.stats().threads), (5, 5));
            drop(closed);
            tasks.wait().unwrap();
            wait_until(|| pool.stats().threads == 2);
            assert!(pool.stats().retirements >= 3 * round);
        }
        pool.shutdown();
    });
}

#[test]
fn a_limited_pool_without_a_maximum_never_grows() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let (release, _) = occupy_thread(&pool);
        let queued = Builder::new().pool(&pool).spawn(|| parlin::blocking(|| 1));
        let queued = queued.wait_timeout(INJECTION_MARGIN).unwrap_err();
        drop(release);
        assert_eq!((queued.wait().unwrap(), pool.stats().injections), (1, 0));
    });
}

#[test]
fn a_thread_that_declares_that_it_blocks_is_replaced_before_it_does() {
    run_with_timeout(|| {
        let pool = ThreadPoolBuilder::new().num_threads(1).max_threads(2).build().unwrap();
        pool.install(|| {
            let queued = task::spawn(|| ());
            parlin::blocking(|| {
                assert_eq!(pool.stats().injections, 1);
                wait_until(|| queued.is_finished());
            });
        });
    });
}

#[test]
fn injected_threads_leave_help_requests_to_the_workers() {
    run_with_timeout(|| {
        let pool = ThreadPoolBuilder::new().num_threads(2).max_threads(4).build().unwrap();
        let barrier = Barrier::new(2);
        let (release, _) = occupy_thread(&pool);
        // A task is queued behind the help request. It waits for another task, which needs a second
        // injected thread, and which releases the worker that takes the request.
        let first = || {
            task::spawn(|| Builder::new().prefer_fairness().spawn(|| drop(release)).wait());
            barrier.wait();
        };
        let second = || (barrier.wait(), thread::current().name().is_none()).1;
        assert!(pool.install(|| parlin::invoke((first, second))).1);
    });
}

#[test]
fn a_pool_that_lacks_some_workers_does_not_wait_for_them() {
    for started in [1, 3] {
        run_with_timeout(move || {
            let builder = ThreadPoolBuilder::new().num_threads(4).spawn_handler(|worker| {
                (worker.index() < started).then(|| thread::spawn(|| worker.run()));
                Ok(())
            });
            let pool = builder.build().unwrap();
            assert_eq!(
                (pool.stats().threads, pool.stats().missing_threads),
                (started, 4 - started)
            );
            let barrier = Arc::new(Barrier::new(started));
            let waiters = vec![barrier; started].into_iter().map(|barrier| {
                Builder::new().pool(&pool).spawn(move || {
                    barrier.wait();
                    Builder::new().prefer_fairness().spawn(|| 1).wait().unwrap()
                })
            });
            assert_eq!(task::when_all(waiters).wait().unwrap(), vec![1; started]);
            assert_eq!(pool.broadcast(|worker| worker.index()), [0, 1, 2, 3]);
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_pool_works_when_no_thread_can_start() {
    const STACK: &str = "RUST_MIN_STACK";
    const TOO_LARGE: &str = "1152921504606846976";
    if env::var(STACK).as_deref() != Ok(TOO_LARGE) {
        let name = "the_default_pool_works_when_no_thread_can_start";
        run_tests(&[name, "--test-threads=1"], &[(STACK, TOO_LARGE), ("PARLIN_NUM_THREADS", "3")]);
        return;
    }
    assert_eq!((0..1000).into_par_iter().sum::<u32>(), 499_500);
    assert_eq!((current_pool_stats().threads, current_pool_stats().missing_threads), (0, 3));
    assert!(task::spawn(|| ()).is_finished());
    let limited = Builder::new().scheduler(parlin::scheduler::Limited::new(2));
    assert_eq!(limited.spawn(|| 1).then(|n| n.unwrap() + 1).wait().unwrap(), 2);
    assert!(Builder::new().long_running().spawn(|| ()).wait().is_err());
    assert!(ThreadPoolBuilder::new().build().is_err());
}
