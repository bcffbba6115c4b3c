//! Priorities and the concurrency limit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::task::{self, Builder, Priority};
use parlin::with_priority;

use crate::common::{
    Gauge, build_pool, catch_panic_message, in_new_processes, run_with_timeout, wait_until,
};
use crate::support::{EndlessLoop, block_worker, build_participating_pool};

/// Aging lets a lower priority go first after some milliseconds, so a test of the exact order can
/// fail if its worker loses the core. It is repeated until one attempt succeeds.
fn assert_order(expected: &'static str, run: fn(mpsc::Sender<char>)) {
    run_with_timeout(move || {
        let record_order = |_| {
            let (sender, receiver) = mpsc::channel();
            run(sender);
            receiver.iter().collect::<String>()
        };
        assert!((0..20).map(record_order).any(|order| order == expected));
    });
}

fn create_job(log: &mpsc::Sender<char>, name: char) -> impl FnOnce() + Send + use<> {
    let log = log.clone();
    move || log.send(name).unwrap()
}

#[test]
fn queued_jobs_start_in_order_of_priority() {
    assert_order("hHnNbB", |log| {
        let pool = build_pool(1);
        let _blocker = block_worker(&pool);
        for names in [['b', 'n', 'h'], ['B', 'N', 'H']] {
            let priorities = [Priority::Background, Priority::Normal, Priority::High];
            for (priority, name) in priorities.into_iter().zip(names) {
                with_priority(priority, || pool.spawn(create_job(&log, name)));
            }
        }
    });
}

#[test]
fn a_helper_inherits_the_priority_and_passes_it_to_its_tasks() {
    assert_order("hhn", |log| {
        let pool = Arc::new(build_pool(1));
        let _blocker = block_worker(&pool);
        pool.spawn(create_job(&log, 'n'));
        let both_started = Barrier::new(2);
        let spawn_from_item = |_| {
            both_started.wait();
            pool.spawn(create_job(&log, 'h'));
        };
        let loop_pool = crate::common::build_pool(2);
        with_priority(Priority::High, || {
            loop_pool.install(|| parlin::parallel_for(0..2, spawn_from_item))
        });
    });
}

#[test]
fn background_work_leaves_a_slot_that_other_work_gets() {
    for num_threads in [2, 3] {
        run_with_timeout(move || {
            let pool = build_participating_pool(num_threads);
            let batch = Arc::new(EndlessLoop::default());
            thread::scope(|s| {
                for _ in 0..num_threads {
                    let task_batch = Arc::clone(&batch);
                    with_priority(Priority::Background, || pool.spawn(move || task_batch.run()));
                    s.spawn(|| {
                        with_priority(Priority::Background, || pool.install(|| batch.run()))
                    });
                }
                for round in 0..5 {
                    batch.wait_for_threads(num_threads);
                    let task = Builder::new().pool(&pool).spawn(move || round);
                    assert_eq!(task.wait().unwrap(), round);
                }
                batch.stop();
            });
            pool.shutdown();
        });
    }
}

#[test]
fn a_helper_moves_to_a_loop_of_higher_priority() {
    run_with_timeout(|| {
        let pool = build_pool(3);
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| pool.install(|| batch.run()));
            batch.wait_for_threads(3);
            let both_started = Barrier::new(2);
            let leaders = (0..2).into_par_iter().filter(|_| both_started.wait().is_leader());
            assert_eq!(with_priority(Priority::High, || pool.install(|| leaders.count())), 1);
            batch.stop();
        });
    });
}

#[test]
fn lower_priorities_do_not_starve() {
    fn respawn(is_stopped: Arc<AtomicBool>) {
        if !is_stopped.load(Ordering::SeqCst) {
            parlin::spawn(|| respawn(is_stopped));
        }
    }
    run_with_timeout(|| {
        let pool = build_pool(1);
        let is_stopped = Arc::<AtomicBool>::default();
        for priority in [Priority::High, Priority::Normal, Priority::Background] {
            with_priority(priority, || pool.install(|| respawn(Arc::clone(&is_stopped))));
        }
        assert_eq!(pool.install(|| 1), 1);
        is_stopped.store(true, Ordering::SeqCst);
    });
    run_with_timeout(|| {
        let pool = build_pool(2);
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| with_priority(Priority::High, || pool.install(|| batch.run())));
            batch.wait_for_threads(2);
            assert_eq!(with_priority(Priority::Background, || pool.install(|| 1)), 1);
            batch.stop();
        });
    });
}

/// Each task is in the global queue, so its waiter cannot inline it.
fn count_nested_fair_tasks(depth: u32) -> u32 {
    if depth == 0 {
        return 0;
    }
    let task = Builder::new().prefer_fairness().spawn(move || count_nested_fair_tasks(depth - 1));
    task.wait().unwrap() + 1
}

#[test]
fn tasks_that_wait_for_tasks_end_in_the_background_and_under_a_limit() {
    run_with_timeout(|| {
        let pool = build_pool(3);
        let run = || pool.install(|| count_nested_fair_tasks(6));
        assert_eq!(with_priority(Priority::Background, run), 6);
        pool.set_concurrency_limit(1);
        assert_eq!(run(), 6);
    });
}

#[test]
fn a_running_loop_follows_the_concurrency_limit() {
    run_with_timeout(|| {
        let pool = build_pool(4);
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| pool.install(|| batch.run()));
            batch.wait_for_threads(4);
            pool.set_concurrency_limit(1);
            wait_until(|| batch.count_threads_during(50) == 1);
            assert_eq!(batch.count_threads_during(200), 1);
            pool.set_concurrency_limit(4);
            batch.wait_for_threads(4);
            batch.stop();
        });
        assert_eq!(pool.current_num_threads(), 4);
    });
}

#[test]
fn the_global_limit_holds_for_callers_and_blocked_tasks() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "4")]], |_| {
        parlin::set_concurrency_limit(2);
        let gauge = Arc::new(Gauge::default());
        let sleep = |gauge: &Gauge| gauge.during(|| thread::sleep(Duration::from_millis(5)));
        let spawn_task = |_| {
            let gauge = Arc::clone(&gauge);
            task::spawn(move || sleep(&gauge))
        };
        let tasks = task::when_all((0..20).map(spawn_task));
        thread::scope(|s| {
            for _ in 0..3 {
                s.spawn(|| parlin::parallel_for(0..10, |_| sleep(&gauge)));
            }
        });
        tasks.wait().unwrap();
        assert!(gauge.peak() <= 2, "{}", gauge.peak());
        assert_eq!(parlin::current_num_threads(), 4);
    });
}

#[test]
fn an_invalid_limit_is_named_with_the_allowed_range() {
    let pool = build_pool(3);
    for limit in [0, 4] {
        assert_eq!(
            catch_panic_message(|| pool.set_concurrency_limit(limit)),
            format!("the concurrency limit must be in 1..=3, but is {limit}")
        );
    }
}
