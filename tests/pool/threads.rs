//! How a pool's threads start and exit.

use std::cell::RefCell;
use std::error::Error;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::{io, thread};

use parlin::prelude::*;
use parlin::{ThreadPoolBuilder, Yield};

use crate::common::{
    DropTracker, Tracked, build_pool, catch_panic_message, get_panic_message, run_with_timeout,
};

#[test]
fn handlers_run_once_on_each_worker_and_their_panics_are_reported() {
    let events = run_with_timeout(|| {
        let (log, events) = mpsc::channel();
        let [started, exited, panicked] = [log.clone(), log.clone(), log];
        let pool = (ThreadPoolBuilder::new().num_threads(2))
            .start_handler(move |i| {
                assert_eq!(parlin::current_thread_index(), Some(i));
                started.send(format!("start {i}")).unwrap();
                assert!(i == 0, "handler");
            })
            .exit_handler(move |i| exited.send(format!("exit {i}")).unwrap())
            .panic_handler(move |payload| panicked.send(get_panic_message(&*payload)).unwrap());
        let pool = pool.build().unwrap();
        pool.spawn(|| panic!("task"));
        pool.shutdown();
        let mut events: Vec<_> = events.try_iter().collect();
        events.sort();
        events
    });
    assert_eq!(events, ["exit 0", "exit 1", "handler", "start 0", "start 1", "task"]);
}

#[test]
fn a_failing_spawn_handler_fails_the_build_and_frees_the_threads_that_started() {
    for allowed in [0, 1, 3] {
        run_with_timeout(move || {
            thread::scope(|s| {
                let builder = ThreadPoolBuilder::new().num_threads(4).spawn_handler(|worker| {
                    if worker.index() == allowed {
                        return Err(io::Error::other("no more"));
                    }
                    s.spawn(|| worker.run());
                    Ok(())
                });
                let error = builder.build().unwrap_err();
                assert_eq!(error.to_string(), "a pool thread could not start");
                assert_eq!(error.source().unwrap().to_string(), "no more");
            });
        });
    }
}

#[test]
fn a_pool_whose_workers_never_ran_still_does_its_work() {
    run_with_timeout(|| {
        let builder = ThreadPoolBuilder::new().num_threads(2).spawn_handler(|_| Ok(()));
        let pool = builder.build().unwrap();
        assert_eq!((pool.stats().threads, pool.stats().missing_threads), (0, 2));
        assert_eq!(pool.install(|| (0..100).into_par_iter().sum::<u32>()), 4950);
        assert_eq!(pool.broadcast(|_| parlin::current_thread_index()), [Some(0), Some(1)]);

        fn spawn_chain(remaining_count: u32, done: mpsc::Sender<()>) {
            if remaining_count == 0 {
                done.send(()).unwrap()
            } else {
                parlin::spawn(move || spawn_chain(remaining_count - 1, done))
            }
        }
        let (done, is_done) = mpsc::channel();
        pool.spawn(|| spawn_chain(100_000, done));
        assert_eq!(is_done.try_recv(), Ok(()));
    });
}

/// Runs `test` on a thread that never exits, so that the leak checker can reach what it keeps.
fn run_on_permanent_thread(test: impl FnOnce() + Send + 'static) {
    let (passed, has_passed) = mpsc::channel();
    thread::spawn(move || {
        test();
        passed.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    run_with_timeout(move || has_passed.recv().unwrap());
}

#[test]
fn the_current_thread_can_be_worker_0() {
    for threads in [1, 3] {
        run_on_permanent_thread(move || {
            let builder = || ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
            let pool = builder().build().unwrap();
            assert_eq!(
                (pool.current_thread_index(), parlin::current_num_threads()),
                (Some(0), threads)
            );
            assert_eq!(parlin::broadcast(|_| thread::current().id())[0], thread::current().id());
            let error = builder().build().unwrap_err();
            assert_eq!(error.to_string(), "the current thread already works in a pool");

            let (sender, receiver) = mpsc::channel();
            let late = sender.clone();
            parlin::spawn(move || sender.send(1).unwrap());
            while parlin::yield_now() == Some(Yield::Executed) {}
            assert_eq!(receiver.recv(), Ok(1));
            pool.shutdown();
            parlin::spawn(move || late.send(2).unwrap());
            assert_eq!(receiver.try_recv(), Ok(2));
        });
    }
}

#[test]
fn shutdown_runs_what_is_queued_and_ends_the_threads() {
    thread_local!(static KEPT: RefCell<Option<Tracked<()>>> = const { RefCell::new(None) });
    run_with_timeout(|| {
        let tracker = DropTracker::default();
        for round in 0..1000 {
            let builder = ThreadPoolBuilder::new().num_threads(2).max_threads(2 + round % 2);
            let pool = builder.build().unwrap();
            let (sender, receiver) = mpsc::channel();
            pool.broadcast(|_| KEPT.set(Some(tracker.item(()))));
            assert_eq!(tracker.live_count(), 2);
            pool.spawn(move || parlin::spawn(move || sender.send(round).unwrap()));
            pool.shutdown();
            assert_eq!((receiver.try_recv(), tracker.live_count()), (Ok(round), 0));
        }
    });
}

#[test]
fn a_pool_refuses_to_wait_for_itself() {
    let message = run_with_timeout(|| {
        let slot = Arc::new(Mutex::new(Some(build_pool(1))));
        let (sender, receiver) = mpsc::channel();
        let own = Arc::clone(&slot);
        slot.lock().unwrap().as_ref().unwrap().spawn(move || {
            let pool = own.lock().unwrap().take().unwrap();
            sender.send(catch_panic_message(|| pool.shutdown())).unwrap();
        });
        receiver.recv().unwrap()
    });
    assert_eq!(message, "a thread pool cannot be shut down from one of its own jobs");
}

#[test]
fn a_maximum_below_the_number_of_threads_is_rejected() {
    let error = ThreadPoolBuilder::new().num_threads(3).max_threads(2).build().unwrap_err();
    assert_eq!(error.to_string(), "max_threads is 2, but the pool starts with 3");
    assert!(ThreadPoolBuilder::new().max_threads(0).build().is_err());
    assert_eq!(ThreadPoolBuilder::new().max_threads(1).build().unwrap().current_num_threads(), 1);
}

#[test]
fn handlers_may_wait_for_each_other() {
    for num_threads in [2, 16] {
        run_with_timeout(move || {
            let barrier = Arc::new(Barrier::new(num_threads));
            let (sender, receiver) = mpsc::channel();
            let wait_and_send = move |index| {
                barrier.wait();
                sender.send(index).unwrap();
            };
            let builder = ThreadPoolBuilder::new().num_threads(num_threads);
            let builder = builder.start_handler(wait_and_send.clone()).exit_handler(wait_and_send);
            let pool = builder.build().unwrap();
            // Every worker waits for a queued task, which must not call the handlers once more.
            let all_waiting = Barrier::new(num_threads);
            let wait_for_task = |_| {
                all_waiting.wait();
                parlin::task::Builder::new().prefer_fairness().spawn(|| ()).wait().unwrap();
            };
            pool.install(|| parlin::parallel_for(0..num_threads, wait_for_task));
            drop(pool);
            let mut indices: Vec<_> = receiver.iter().collect();
            indices.sort();
            assert!(indices.into_iter().eq((0..num_threads).flat_map(|index| [index; 2])));
        });
    }
}

#[test]
fn an_exit_handler_may_wait_for_parallel_work() {
    let sums = run_with_timeout(|| {
        let (sender, receiver) = mpsc::channel();
        let exit_handler = move |_| {
            let (job_sender, job_receiver) = mpsc::channel();
            parlin::spawn(move || job_sender.send((0..100).into_par_iter().sum::<u32>()).unwrap());
            sender.send(job_receiver.recv().unwrap()).unwrap();
        };
        ThreadPoolBuilder::new()
            .num_threads(2)
            .exit_handler(exit_handler)
            .build()
            .unwrap()
            .shutdown();
        receiver.try_iter().collect::<Vec<_>>()
    });
    assert_eq!(sums, [4950; 2]);
}
