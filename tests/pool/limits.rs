//! A pool's size bounds its running jobs, and causes no deadlock.

use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use parlin::prelude::*;
use parlin::{ThreadPool, ThreadPoolBuilder};

use crate::common::{Gauge, build_pool, on_each_default_pool, run_with_timeout};
use crate::support::build_participating_pool;

/// Has several threads run loops whose items each lock the scratch element of their slot.
fn measure_peak_concurrency(threads: usize, install: impl Fn(&(dyn Fn() + Sync)) + Sync) -> usize {
    let slots: Vec<_> = (0..threads).map(|_| Mutex::new(())).collect();
    let gauge = Gauge::default();
    let item = |_| {
        let _slot = slots[parlin::current_thread_index().unwrap()]
            .try_lock()
            .expect("two threads share a slot");
        gauge.during(thread::yield_now);
    };
    thread::scope(|s| {
        for _ in 0..5 {
            s.spawn(|| (0..20).for_each(|_| install(&|| parlin::parallel_for(0..50, item))));
        }
    });
    gauge.peak()
}

#[test]
fn a_limited_pool_runs_no_more_jobs_than_it_has_slots() {
    for threads in [1, 2, 3] {
        for pool in [build_pool(threads), build_participating_pool(threads)] {
            assert!(
                run_with_timeout(move || measure_peak_concurrency(threads, |op| pool.install(op)))
                    <= threads
            );
        }
    }
}

#[test]
fn callers_of_the_default_pool_never_share_an_index() {
    on_each_default_pool(|threads| {
        assert!(measure_peak_concurrency(threads, |op| op()) <= threads)
    });
}

fn build_pool_with_stack_size(threads: usize) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(threads).caller_participates(true);
    builder.stack_size(1 << 20).build().unwrap()
}

#[test]
fn pools_that_install_each_other_do_not_deadlock() {
    for build in [build_pool, build_participating_pool] {
        let sums = run_with_timeout(move || {
            let a = build(1);
            let b = build(1);
            let both_inside = Barrier::new(2);
            let cross = |outer: &ThreadPool, inner: &ThreadPool| {
                outer.install(|| {
                    both_inside.wait();
                    inner.install(|| (0..100).into_par_iter().sum::<u32>())
                })
            };
            thread::scope(|s| {
                let other = s.spawn(|| cross(&b, &a));
                [cross(&a, &b), other.join().unwrap()]
            })
        });
        assert_eq!(sums, [4950; 2]);
    }
}

#[test]
fn a_pool_can_be_entered_again_through_another() {
    fn install_alternately(here: &ThreadPool, there: &ThreadPool, depth: u32) -> u32 {
        here.install(|| {
            assert_eq!(
                (here.current_thread_index(), there.current_thread_index()),
                (Some(0), None)
            );
            if depth == 0 { 0 } else { 1 + install_alternately(there, here, depth - 1) }
        })
    }
    for (a, b) in [
        (build_participating_pool(1), build_participating_pool(1)),
        (build_participating_pool(1), build_pool(1)),
        (build_pool_with_stack_size(1), build_pool_with_stack_size(1)),
    ] {
        assert_eq!(run_with_timeout(move || install_alternately(&a, &b, 6)), 6);
    }
}

#[test]
fn a_caller_takes_part_in_a_built_pool_only_on_request() {
    let runs_on_caller =
        |pool: ThreadPool| pool.install(|| thread::current().id()) == thread::current().id();
    assert!(runs_on_caller(build_participating_pool(2)));
    assert!(!runs_on_caller(build_pool(2)));
    assert!(!runs_on_caller(ThreadPoolBuilder::new().build().unwrap()));
    assert!(!runs_on_caller(build_pool_with_stack_size(2)));
}

#[test]
fn async_code_may_install_a_closure_that_runs_its_own_runtime() {
    let create_runtime = || tokio::runtime::Builder::new_current_thread().build().unwrap();
    let pool = build_pool(2);
    let outer = async { pool.install(|| create_runtime().block_on(async { 42 })) };
    assert_eq!(create_runtime().block_on(outer), 42);
}

#[test]
fn a_caller_that_finds_a_limited_pool_full_queues_its_call() {
    run_with_timeout(|| {
        let pool = build_participating_pool(1);
        let (release, released) = mpsc::channel();
        let (started, has_started) = mpsc::channel();
        let log = std::sync::Arc::new(Mutex::new(Vec::new()));
        let task_log = log.clone();
        pool.spawn(move || {
            started.send(()).unwrap();
            released.recv().unwrap();
            task_log.lock().unwrap().push("task");
        });
        has_started.recv().unwrap();
        thread::scope(|s| {
            s.spawn(|| pool.install(|| log.lock().unwrap().push("call")));
            thread::yield_now();
            release.send(()).unwrap();
        });
        assert_eq!(*log.lock().unwrap(), ["task", "call"]);
    });
}

#[test]
fn a_thread_outside_the_pool_that_the_pool_waits_for_gets_a_spare() {
    crate::common::in_new_processes(&[&[]], |_| {
        ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
        let long = || parlin::task::Builder::new().long_running();
        let both =
            || (0..100).into_par_iter().sum::<u32>() + parlin::task::spawn(|| 1).wait().unwrap();
        assert_eq!(
            parlin::task::spawn(move || long().spawn(both).wait()).wait().unwrap().unwrap(),
            4951
        );
        parlin::scope(|s| long().spawn_in(s, move |_| assert_eq!(both(), 4951)));

        let mut items = (0..8).into_par_iter().flat_map_iter(|_| 0..100_000).into_seq();
        assert!(items.by_ref().step_by(50_000).all(|_| both() == 4951));
    });
}

#[test]
fn workers_that_share_a_slot_in_a_broadcast_can_still_wait_for_tasks() {
    run_with_timeout(|| {
        let fair = |_: parlin::BroadcastContext<'_>| {
            parlin::task::Builder::new().prefer_fairness().spawn(|| 1).wait().unwrap()
        };
        for _ in 0..20 {
            let pool = build_participating_pool(2);
            // This thread holds the first slot while a worker starts, so that one takes the second.
            let (started, has_started) = mpsc::channel();
            let task = pool.install(move || {
                let task =
                    parlin::task::spawn(move || (started.send(()), parlin::broadcast(fair)).1);
                has_started.recv().unwrap();
                task
            });
            assert_eq!(task.wait().unwrap(), [1, 1]);
        }
    });
}

#[test]
fn an_unused_result_may_panic_when_dropped() {
    struct PanicOnDrop;

    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    for is_fair in [false, true] {
        let child = parlin::task::Builder::new().attached_to_parent();
        let child = if is_fair { child.prefer_fairness() } else { child };
        let parent =
            || parlin::task::spawn(move || drop(child.spawn(|| PanicOnDrop))).wait().is_ok();
        assert!(run_with_timeout(|| build_pool(1).install(parent)));
    }
}
