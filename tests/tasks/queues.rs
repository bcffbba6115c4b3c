//! Where each kind of task is queued, which thread takes it, and in what order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use parlin::ThreadPoolBuilder;
use parlin::task::{self, Builder};

use crate::common::{Gauge, build_pool, on_each_pool, run_with_timeout, wait_until};
use crate::{EventLog, occupy_thread, run_in_task};

#[test]
fn nested_tasks_run_newest_first_unless_they_prefer_fairness() {
    for (builder, order, pushes) in
        [(Builder::new(), "cbax", (3, 2)), (Builder::new().prefer_fairness(), "xabc", (0, 5))]
    {
        run_with_timeout(move || {
            let pool = build_pool(1);
            let log = EventLog::default();
            let (proceed, may_proceed) = mpsc::channel();
            let nested = ['a', 'b', 'c'].map(|name| log.entry(name));
            let parent = Builder::new().pool(&pool).spawn(move || {
                may_proceed.recv().unwrap();
                nested.map(|entry| builder.clone().spawn(entry))
            });
            let outside = Builder::new().pool(&pool).spawn(log.entry('x'));
            proceed.send(()).unwrap();
            task::when_all(parent.wait().unwrap().into_iter().chain([outside])).wait().unwrap();
            assert_eq!(log.read(), order);
            assert_eq!((pool.stats().local_pushes, pool.stats().global_pushes), pushes);
        });
    }
}

#[test]
fn a_thief_serves_the_global_queue_first_and_then_steals_the_oldest() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let log = EventLog::default();
        let (release_thief, _) = occupy_thread(&pool);
        pool.install(|| {
            ['a', 'b', 'c'].into_iter().for_each(|name| drop(task::spawn(log.entry(name))));
            Builder::new().prefer_fairness().spawn(log.entry('x'));
            drop(release_thief);
            wait_until(|| log.read().len() == 4);
        });
        assert_eq!((log.read().as_str(), pool.stats().steals), ("xabc", 3));
    });
}

#[test]
fn a_continuation_is_queued_as_if_the_finishing_thread_had_spawned_it() {
    for (builder, order) in [(Builder::new(), "acx"), (Builder::new().prefer_fairness(), "axc")] {
        run_with_timeout(move || {
            let pool = build_pool(1);
            let log = EventLog::default();
            let (release, _) = occupy_thread(&pool);
            let first = Builder::new().pool(&pool).spawn(log.entry('a'));
            let next = log.entry('c');
            builder.spawn_after(first, |_| next());
            pool.spawn(log.entry('x'));
            drop(release);
            pool.shutdown();
            assert_eq!(log.read(), order);
        });
    }
}

#[test]
fn a_task_that_respawns_itself_fairly_lets_outside_tasks_run_in_order() {
    fn respawn(stop: Arc<AtomicBool>) {
        if !stop.load(Ordering::SeqCst) {
            Builder::new().prefer_fairness().spawn(|| respawn(stop));
        }
    }
    run_with_timeout(|| {
        let pool = build_pool(1);
        let log = EventLog::default();
        let stop = Arc::new(AtomicBool::new(false));
        pool.install(|| respawn(stop.clone()));
        let outside = ('a'..='j').map(|name| Builder::new().pool(&pool).spawn(log.entry(name)));
        task::when_all(outside).wait().unwrap();
        stop.store(true, Ordering::SeqCst);
        assert_eq!(log.read(), "abcdefghij");
    });
}

#[test]
fn long_running_tasks_take_no_slot_and_no_queue() {
    for threads in [1, 2, 16] {
        run_with_timeout(move || {
            let pool = build_pool(threads);
            let (sender, receiver) = mpsc::channel();
            let receiver = Arc::new(Mutex::new(receiver));
            let long = Builder::new().pool(&pool).long_running();
            let waiters = task::when_all(vec![receiver; threads].into_iter().map(|receiver| {
                long.clone().spawn(move || receiver.lock().unwrap().recv().unwrap())
            }));
            assert_eq!((pool.stats().local_pushes, pool.stats().global_pushes), (0, 0));
            run_in_task(&pool, move || (0..threads).for_each(|_| sender.send(1).unwrap()));
            assert_eq!(waiters.wait().unwrap(), vec![1; threads]);
        });
    }
}

#[test]
fn a_waiter_inlines_only_from_its_own_queue() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let runs_inline = |builder: Builder| {
            move || {
                builder.spawn(|| thread::current().id()).wait().unwrap() == thread::current().id()
            }
        };
        assert!(run_in_task(&pool, runs_inline(Builder::new())));
        assert_eq!((pool.stats().inlined, pool.stats().spares), (1, 0));
        assert!(!run_in_task(&pool, runs_inline(Builder::new().prefer_fairness())));
        assert_eq!((pool.stats().inlined, pool.stats().spares), (1, 1));
    });
}

#[test]
fn a_waiter_and_its_spare_run_nothing_but_what_is_awaited() {
    for builder in [Builder::new(), Builder::new().prefer_fairness()] {
        run_with_timeout(move || {
            let log = EventLog::default();
            build_pool(1).install(|| {
                builder.clone().spawn(log.entry('x'));
                let first = builder.clone().spawn(log.entry('a'));
                let next = log.entry('b');
                builder.clone().spawn(log.entry('y'));
                builder.spawn_after(first, |_| next()).wait().unwrap();
                assert_eq!(log.read(), "ab");
            });
        });
    }
}

#[test]
fn a_tree_of_waiting_tasks_ends_within_the_limit() {
    fn fib(n: u32, gauge: &Arc<Gauge>) -> u32 {
        if n < 2 {
            return gauge.during(|| (thread::yield_now(), n).1);
        }
        let spawn = |builder: Builder, n| {
            let gauge = Arc::clone(gauge);
            builder.spawn(move || fib(n, &gauge))
        };
        let a = spawn(Builder::new().prefer_fairness(), n - 1);
        let b = spawn(Builder::new(), n - 2);
        a.wait().unwrap() + b.wait().unwrap()
    }
    on_each_pool(|threads| {
        let gauge = Arc::default();
        assert_eq!(fib(11, &gauge), 89);
        assert!(gauge.peak() <= threads);
    });
}

#[test]
fn pools_that_wait_for_each_others_tasks_do_not_deadlock() {
    run_with_timeout(|| {
        let a = build_pool(1);
        let b = build_pool(1);
        let barrier = Arc::new(Barrier::new(2));
        let spawn_cross_wait = |own_pool, other_pool| {
            let other_pool = Builder::new().pool(other_pool);
            let barrier = barrier.clone();
            Builder::new().pool(own_pool).spawn(move || {
                barrier.wait();
                other_pool.spawn(|| 1).wait().unwrap()
            })
        };
        assert_eq!(
            task::when_all([spawn_cross_wait(&a, &b), spawn_cross_wait(&b, &a)]).wait().unwrap(),
            [1, 1]
        );
    });
}

#[test]
fn a_long_running_task_may_use_the_pool_that_waits_for_it() {
    run_with_timeout(|| {
        let pool = Arc::new(build_pool(1));
        let task_pool = Arc::clone(&pool);
        let use_pool = move || {
            task_pool.install(|| 1) + Builder::new().pool(&task_pool).spawn(|| 2).wait().unwrap()
        };
        assert_eq!(
            pool.install(|| Builder::new().long_running().spawn(use_pool).wait()).unwrap(),
            3
        );
    });
}

#[test]
fn a_spare_may_wait_for_the_task_whose_slot_it_has() {
    run_with_timeout(|| {
        let other = build_pool(1);
        let pool = build_pool(1);
        let (proceed, may_proceed) = mpsc::channel();
        let slow = Builder::new().long_running().spawn(move || may_proceed.recv().unwrap());
        let slot_holder = Builder::new().pool(&pool).spawn(|| slow.wait().unwrap());
        let blocked = Builder::new().pool(&pool).spawn(move || {
            proceed.send(7).unwrap();
            slot_holder.wait().unwrap()
        });
        assert_eq!(other.install(|| blocked.wait().unwrap()), 7);
    });
}

#[test]
fn a_spare_is_set_up_like_the_pools_own_threads() {
    thread_local!(static IS_READY: std::cell::Cell<bool> = false.into());
    run_with_timeout(|| {
        let builder = ThreadPoolBuilder::new().num_threads(1).start_handler(|_| IS_READY.set(true));
        let fair = || Builder::new().prefer_fairness().spawn(|| IS_READY.get()).wait().unwrap();
        assert!(builder.build().unwrap().install(fair));
    });
}

#[test]
fn a_worker_that_waits_for_a_task_runs_its_broadcast() {
    on_each_pool(|threads| {
        let inner = || Builder::new().prefer_fairness().spawn(|| parlin::broadcast(|_| ()).len());
        let tasks: Vec<_> = (0..4).map(|_| task::spawn(move || inner().wait().unwrap())).collect();
        assert_eq!(task::when_all(tasks).wait().unwrap(), [threads; 4]);
    });
}
