//! Broadcasts reach every worker, whatever it is doing.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::task;

use crate::common::{
    DropTracker, build_pool, catch_panic_message, on_each_default_pool, on_each_pool,
    run_with_timeout,
};
use crate::support::build_participating_pool;

fn assert_all_workers_overlap(threads: usize) {
    let barrier = Barrier::new(threads);
    let seen = parlin::broadcast(|worker| {
        barrier.wait();
        assert_eq!(worker.num_threads(), threads);
        assert_eq!(parlin::current_thread_index(), Some(worker.index()));
        (worker.index(), thread::current().id())
    });
    assert!(seen.iter().map(|(index, _)| *index).eq(0..threads));
    assert_eq!(seen.iter().map(|(_, id)| id).collect::<HashSet<_>>().len(), threads);
}

#[test]
fn every_worker_runs_it_at_once_in_its_own_slot() {
    on_each_pool(|threads| (0..10).for_each(|_| assert_all_workers_overlap(threads)));
}

#[test]
fn broadcasts_from_several_threads_run_in_one_order() {
    on_each_default_pool(|threads| {
        thread::scope(|s| {
            for _ in 0..3 {
                s.spawn(|| (0..10).for_each(|_| assert_all_workers_overlap(threads)));
            }
        });
    });
}

#[test]
fn workers_that_wait_in_a_loop_or_another_broadcast_still_run_it() {
    on_each_pool(|threads| {
        let count =
            || parlin::broadcast(|_| (0..100).into_par_iter().count()).iter().sum::<usize>();
        assert_eq!((0..20).par_map(|_| count()).sum::<usize>(), 2000 * threads);
        assert_eq!(parlin::broadcast(|_| count()), vec![100 * threads; threads]);
    });
}

#[test]
fn a_worker_keeps_its_index() {
    run_with_timeout(|| {
        let pool = build_pool(3);
        let ids = || pool.broadcast(|_| thread::current().id());
        assert_eq!(ids(), pool.install(ids));
    });
}

#[test]
fn a_panic_arrives_after_all_have_run() {
    on_each_pool(|threads| {
        let ran = AtomicUsize::new(0);
        let tracker = DropTracker::default();
        let message = catch_panic_message(|| {
            parlin::broadcast(|worker| {
                ran.fetch_add(1, Ordering::SeqCst);
                assert!(worker.index() != 0, "worker 0");
                tracker.item(())
            })
        });
        assert_eq!(
            (message.as_str(), ran.into_inner(), tracker.live_count()),
            ("worker 0", threads, 0)
        );
    });
}

#[test]
fn a_scope_waits_for_its_broadcast_and_what_that_spawns() {
    on_each_pool(|threads| {
        let ran = AtomicUsize::new(0);
        let count = || _ = ran.fetch_add(1, Ordering::SeqCst);
        parlin::scope(|s| s.spawn_broadcast(|s, _| s.spawn(|_| count())));
        parlin::scope_fifo(|s| s.spawn_broadcast(|s, _| s.spawn_fifo(|_| count())));
        assert_eq!(ran.into_inner(), 2 * threads);
    });
}

#[test]
fn a_detached_broadcast_outlives_the_pools_handle() {
    let count = run_with_timeout(|| {
        let (sender, receiver) = mpsc::channel();
        build_pool(7).spawn_broadcast(move |_| sender.send(()).unwrap());
        receiver.iter().count()
    });
    assert_eq!(count, 7);
}

thread_local!(static COUNTER: Cell<Option<usize>> = const { Cell::new(None) });

/// Counts an item in the thread-local state that a broadcast has set up.
fn count_item() {
    COUNTER.set(Some(COUNTER.get().expect("the broadcast has not run on this thread") + 1));
    thread::sleep(Duration::from_micros(100));
}

#[test]
fn all_later_work_sees_the_thread_locals_that_it_sets() {
    on_each_default_pool(|_| {
        parlin::broadcast(|_| COUNTER.set(Some(0)));
        parlin::parallel_for(0..100, |_| count_item());
        parlin::join(count_item, count_item);
        parlin::in_place_scope(|s| (0..8).for_each(|_| s.spawn(|_| count_item())));
        let wait_for_fair_task = || {
            thread::sleep(Duration::from_millis(2));
            task::Builder::new().prefer_fairness().spawn(count_item).wait().unwrap();
        };
        task::when_all((0..40).map(|_| task::spawn(wait_for_fair_task))).wait().unwrap();
        assert_eq!(parlin::broadcast(|_| COUNTER.get().unwrap()).iter().sum::<usize>(), 150);
    });
}

#[test]
fn a_caller_stops_taking_part_after_its_own_broadcast() {
    run_with_timeout(|| {
        build_participating_pool(2).install(|| {
            parlin::broadcast(|_| COUNTER.set(Some(0)));
            parlin::parallel_for(0..100, |_| count_item());
            assert_eq!(parlin::broadcast(|_| COUNTER.get().unwrap()).iter().sum::<usize>(), 100);
        });
    });
}

#[test]
fn it_collects_all_that_a_built_pool_has_counted_before() {
    thread_local!(static ITEM_COUNT: Cell<usize> = const { Cell::new(0) });
    run_with_timeout(|| {
        let pool = build_pool(2);
        pool.install(|| parlin::parallel_for(0..200, |_| ITEM_COUNT.set(ITEM_COUNT.get() + 1)));
        assert_eq!(pool.broadcast(|_| ITEM_COUNT.get()).iter().sum::<usize>(), 200);
    });
}
