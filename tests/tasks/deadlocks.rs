//! Waits that need another thread when every thread of a limited pool is waiting.

use std::sync::{Arc, Barrier, RwLock, mpsc};
use std::thread;
use std::time::Duration;

use parlin::task::{self, Builder, Task};

use crate::common::{Gauge, build_pool, run_with_timeout, wait_until};
use crate::{block_on, occupy_thread, run_in_task};

/// Tasks that yield 1 and reach a pool's queues in different ways.
const SPAWNERS: [fn() -> Task<usize>; 5] = [
    || task::spawn(|| 1),
    || Builder::new().prefer_fairness().spawn(|| 1),
    || task::spawn(|| 0).then(|zero| zero.unwrap() + 1),
    || task::spawn(|| Builder::new().attached_to_parent().spawn(|| ())).then(|_| 1),
    || task::when_any([task::spawn(|| ()), task::spawn(|| ())]).then(|_| 1),
];

/// Makes every thread of a limited pool spawn a task and pass it to `wait`. A barrier first ensures
/// that no thread is idle.
fn wait_on_every_thread(wait: fn(Task<usize>) -> usize) {
    for thread_count in [1, 2, 16] {
        run_with_timeout(move || {
            let pool = build_pool(thread_count);
            for spawn in SPAWNERS {
                let barrier = Arc::new(Barrier::new(thread_count));
                let waiters = vec![barrier; thread_count].into_iter().map(|barrier| {
                    Builder::new().pool(&pool).spawn(move || {
                        barrier.wait();
                        wait(spawn())
                    })
                });
                assert_eq!(task::when_all(waiters).wait().unwrap(), vec![1; thread_count]);
            }
        });
    }
}

#[test]
fn every_thread_may_wait_with_a_timeout() {
    wait_on_every_thread(|task| task.wait_timeout(Duration::from_hours(1)).unwrap().unwrap());
}

#[test]
fn every_thread_may_block_on_a_future() {
    wait_on_every_thread(|task| block_on(task).unwrap());
}

#[test]
fn timed_waits_expire_while_their_single_spare_thread_is_busy() {
    run_with_timeout(|| {
        run_in_task(&build_pool(1), || {
            let gate = Arc::new(RwLock::new(()));
            let gauge = Arc::new(Gauge::default());
            let closed_gate = gate.write().unwrap();
            let mut tasks = Vec::new();
            for _ in 0..10 {
                let gate = Arc::clone(&gate);
                let gauge = Arc::clone(&gauge);
                let task = task::spawn(move || gauge.during(|| drop(gate.read())));
                tasks.push(task.wait_timeout(Duration::from_millis(2)).unwrap_err());
            }
            wait_until(|| gauge.peak() > 0);
            assert_eq!((gauge.peak(), parlin::current_pool_stats().spares), (1, 1));
            drop(closed_gate);
            task::when_all(tasks).wait().unwrap();
        });
    });
}

#[test]
fn polling_outside_the_pool_never_runs_the_task() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let (release, _) = occupy_thread(&pool);
        let mut task = Builder::new().pool(&pool).spawn(|| thread::current().id());
        let mut cx = std::task::Context::from_waker(std::task::Waker::noop());
        assert!(std::pin::Pin::new(&mut task).poll(&mut cx).is_pending());
        drop(release);
        assert_ne!(block_on(task).unwrap(), thread::current().id());
    });
}

#[test]
fn a_waiter_finds_a_child_that_is_attached_later_in_its_own_stalled_pool() {
    run_with_timeout(|| {
        let waiter_pool = build_pool(1);
        let parent_pool = build_pool(1);
        let (sender, receiver) = mpsc::channel();
        let child = Builder::new().pool(&waiter_pool).attached_to_parent();
        let parent = Builder::new().pool(&parent_pool).spawn(move || {
            receiver.recv().unwrap();
            // Makes it likely that the waiter has parked. The test must pass either way.
            thread::sleep(Duration::from_millis(10));
            child.spawn(|| 1)
        });
        let child = run_in_task(&waiter_pool, move || {
            sender.send(()).unwrap();
            parent.wait().unwrap()
        });
        assert_eq!(child.wait().unwrap(), 1);
    });
}
