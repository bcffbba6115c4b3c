//! When the default pool injects threads, and when it does not.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use parlin::{current_pool_stats, task};

use crate::common::{Gauge, in_new_processes, wait_until};

fn on_default_pool_of_two(test: impl FnOnce() + Send + 'static) {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| test());
}

#[test]
fn the_pools_size_bounds_spawned_jobs_that_block() {
    on_default_pool_of_two(|| {
        let gauge = Arc::new(Gauge::default());
        let (sender, receiver) = mpsc::sync_channel(2);
        for index in 0..60 {
            let gauge = Arc::clone(&gauge);
            let sender = sender.clone();
            parlin::spawn(move || gauge.during(|| sender.send(index).unwrap()));
        }
        drop(sender);
        let slow_receiver = receiver.iter().inspect(|_| thread::sleep(Duration::from_millis(3)));
        assert_eq!(slow_receiver.sum::<u32>(), 59 * 30);
        assert!(gauge.peak() <= 2, "{}", gauge.peak());
    });
}

#[test]
fn one_thread_breaks_a_stall_of_spawned_jobs() {
    on_default_pool_of_two(|| {
        let barrier = Arc::new(Barrier::new(4));
        for _ in 0..3 {
            let barrier = Arc::clone(&barrier);
            parlin::spawn(move || _ = barrier.wait());
        }
        barrier.wait();
        assert_eq!(current_pool_stats().injections, 1);
    });
}

#[test]
fn one_thread_breaks_a_stall_of_scope_tasks() {
    on_default_pool_of_two(|| {
        let barrier = Barrier::new(3);
        parlin::scope(|s| (0..3).for_each(|_| s.spawn(|_| _ = barrier.wait())));
        assert_eq!(current_pool_stats().injections, 1);
    });
}

#[test]
fn tasks_that_contend_for_a_mutex_get_few_threads() {
    on_default_pool_of_two(|| {
        let mutex = Arc::new(Mutex::new(()));
        let spawn_task = |_| {
            let mutex = Arc::clone(&mutex);
            task::spawn(move || {
                let _guard = mutex.lock().unwrap();
                thread::sleep(Duration::from_millis(1));
            })
        };
        task::when_all((0..500).map(spawn_task)).wait().unwrap();
        // A loaded machine can add a stall, for which the pool injects three threads.
        assert!(current_pool_stats().injections <= 12, "{:?}", current_pool_stats());
    });
}

#[test]
fn sleeping_tasks_get_more_threads() {
    on_default_pool_of_two(|| {
        let gauge = Arc::new(Gauge::default());
        let spawn_task = |_| {
            let gauge = Arc::clone(&gauge);
            let sleep = move || gauge.during(|| thread::sleep(Duration::from_millis(10)));
            task::spawn(sleep)
        };
        let tasks: Vec<_> = (0..5000).map(spawn_task).collect();
        wait_until(|| gauge.peak() >= 8 || tasks[4999].is_finished());
        assert!(gauge.peak() >= 8, "{}", gauge.peak());
    });
}
