//! `current_thread_index` is unique among running threads, and never deadlocks.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use parlin::prelude::*;
use parlin::{current_thread_index, parallel_for};

use crate::common::{in_new_processes, on_each_default_pool};
use crate::support::EndlessLoop;

#[test]
fn spawned_jobs_that_hold_a_mutex_all_get_an_index() {
    on_each_default_pool(|num_threads| {
        let (sender, receiver) = mpsc::channel();
        let log = Arc::new(Mutex::new(sender));
        for _ in 0..200 {
            let log = Arc::clone(&log);
            parlin::spawn(move || log.lock().unwrap().send(current_thread_index()).unwrap());
        }
        assert!(receiver.iter().take(200).all(|index| index.unwrap() < num_threads));
    });
}

#[test]
fn loops_of_more_callers_than_slots_may_read_it_under_a_mutex() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let log = Mutex::new(Vec::new());
        let all_started = Barrier::new(3);
        let log_index = |_| log.lock().unwrap().push(current_thread_index());
        thread::scope(|s| {
            for _ in 0..3 {
                s.spawn(|| {
                    parlin::scope(|_| {
                        all_started.wait();
                        parallel_for(0..1000, log_index);
                    });
                });
            }
        });
        let log = log.into_inner().unwrap();
        assert_eq!(log.len(), 3000);
        assert!(log.iter().flatten().all(|index| *index < 2));
    });
}

#[test]
fn it_is_none_while_every_worker_waits_for_the_caller() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let _blockers = crate::support::block_global_workers();
        for _ in 0..10 {
            assert!((0..100).into_par_iter().all(|_| current_thread_index().is_none()));
        }
    });
}

#[test]
fn a_caller_gets_a_slot_from_the_helper_of_another_loop() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| batch.run());
            batch.wait_for_threads(2);
            assert!((0..100).into_par_iter().all(|_| current_thread_index().is_some()));
            batch.wait_for_threads(2);
            batch.stop();
        });
    });
}
