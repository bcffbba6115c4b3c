//! Work isolation: a waiting thread runs only jobs that it depends on. A caller can finish alone.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use parlin::prelude::*;

use crate::common::{on_each_default_pool, on_each_pool, run_with_timeout};

fn sum_below(n: u64) -> u64 {
    (0..n).into_par_iter().sum()
}

#[test]
fn a_lock_may_be_held_across_a_parallel_call() {
    on_each_pool(|_| {
        let sums = Mutex::new(Vec::new());
        parlin::parallel_for(0..200, |_| sums.lock().unwrap().push(sum_below(100_000)));
        assert_eq!(sums.into_inner().unwrap(), [4_999_950_000; 200]);
    });
}

#[test]
fn a_thread_local_may_be_borrowed_across_a_parallel_call() {
    thread_local!(static SCRATCH: RefCell<u64> = const { RefCell::new(0) });
    on_each_pool(|_| {
        let total: u64 = (0..200)
            .par_map(|_| {
                SCRATCH.with_borrow_mut(|scratch| {
                    *scratch = parlin::join(|| sum_below(10_000), thread::yield_now).0;
                    *scratch
                })
            })
            .sum();
        assert_eq!(total, 200 * 49_995_000);
    });
}

#[test]
fn the_caller_finishes_alone_while_every_worker_is_blocked() {
    on_each_default_pool(|threads| {
        let lock = Arc::new(Mutex::new(()));
        let guard = lock.lock().unwrap();
        let (events, received) = mpsc::channel();
        for _ in 0..threads {
            let lock = lock.clone();
            let events = events.clone();
            parlin::spawn(move || {
                events.send("started").unwrap();
                drop(lock.lock());
                events.send("ended").unwrap();
            });
        }
        assert!(received.iter().take(threads).all(|event| event == "started"));

        assert_eq!(sum_below(100_000), 4_999_950_000);
        assert_eq!(parlin::join(|| 1, || parlin::invoke((|| 2, || 3))), (1, (2, 3)));
        let mut ran = false;
        parlin::scope(|s| s.spawn(|_| ran = true));
        assert!(ran);

        drop(guard);
        assert!(received.iter().take(threads).all(|event| event == "ended"));
    });
}

#[test]
fn stacks_do_not_grow_with_the_number_of_tasks() {
    for threads in [1, 2, 16] {
        let builder = parlin::ThreadPoolBuilder::new().num_threads(threads).stack_size(256 << 10);
        let pool = builder.build().unwrap();
        let total = run_with_timeout(move || {
            let total = AtomicUsize::new(0);
            pool.scope(|s| {
                for _ in 0..100_000 {
                    s.spawn(|_| _ = total.fetch_add(sum_below(8) as usize, Ordering::Relaxed));
                }
            });
            total.into_inner()
        });
        assert_eq!(total, 100_000 * 28);
    }
}

#[test]
fn a_loop_never_runs_an_unrelated_task() {
    on_each_default_pool(|_| {
        // These tasks outlast every loop, so a loop that ran one would never end.
        let gate = Arc::new(Mutex::new(()));
        let _closed = gate.lock().unwrap();
        let spawn_unrelated = || {
            let gate = gate.clone();
            parlin::spawn(move || drop(gate.lock()));
        };
        for _ in 0..40 {
            spawn_unrelated();
            let items = (0..100).par_map(|i| {
                if i == 50 {
                    spawn_unrelated();
                }
                thread::yield_now();
            });
            assert_eq!(items.count(), 100);
        }
    });
}

#[test]
fn join_does_not_run_a_detached_task_of_its_own() {
    on_each_pool(|_| {
        let lock = Arc::new(Mutex::new(()));
        let has_run = Arc::new(AtomicBool::new(false));
        let _guard = lock.lock().unwrap();
        let task_lock = lock.clone();
        let task_has_run = has_run.clone();
        let task = move || {
            let _guard = task_lock.lock();
            task_has_run.store(true, Ordering::SeqCst);
        };
        assert_eq!(parlin::join(|| parlin::spawn(task), || 2), ((), 2));
        assert!(!has_run.load(Ordering::SeqCst));
    });
}

#[test]
fn a_waiter_helps_with_the_work_that_it_waits_for() {
    run_with_timeout(|| {
        // Of two threads, one takes the second closure, and only the waiter can reach the inner barrier.
        let taken = Barrier::new(2);
        let inner = Barrier::new(2);
        let second = || {
            taken.wait();
            (0..2).par_map(|_| inner.wait().is_leader()).filter(|is_leader| *is_leader).count()
        };
        let pool = crate::common::build_pool(2);
        assert_eq!(pool.install(|| parlin::invoke((|| taken.wait(), second))).1, 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_pool_has_no_wake_ups() {
    use std::{fs, time::Duration};

    /// Returns how often this process's other threads have been switched out.
    fn count_context_switches() -> u64 {
        let own_task = fs::read_link("/proc/thread-self").unwrap();
        let tasks = fs::read_dir("/proc/self/task").unwrap().map(|entry| entry.unwrap().path());
        let others = tasks.filter(|task| task.file_name() != own_task.file_name());
        let status: String =
            others.filter_map(|task| fs::read_to_string(task.join("status")).ok()).collect();
        let counts = status.lines().filter_map(|line| line.split_once("ctxt_switches:"));
        counts.map(|(_, count)| count.trim().parse::<u64>().unwrap()).sum()
    }

    on_each_default_pool(|_| {
        for _ in 0..10 {
            assert_eq!(sum_below(5_000), 12_497_500);
            assert_eq!(parlin::task::spawn(|| 1).wait().unwrap(), 1);
            thread::sleep(Duration::from_millis(10));
        }
        // A pool that kept waking would never be without a context switch for this long.
        let is_idle = || {
            let before = count_context_switches();
            thread::sleep(Duration::from_millis(300));
            count_context_switches() == before
        };
        assert!((0..100).any(|_| is_idle()));
    });
}
