//! `join`, `scope`, `spawn` and `invoke`: overlap, order and panics.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::task::{Builder, Priority};

use crate::common::{
    DropTracker, build_pool, catch_panic_message, on_each_default_pool, on_each_pool,
    run_with_timeout,
};

/// Calls `leaf` this many times, from a tree of joins that puts `left(n)` of `n` on the left.
fn run_join_tree(leaves: usize, left: fn(usize) -> usize, leaf: &(impl Fn() + Sync)) {
    if leaves == 1 {
        return leaf();
    }
    let n = left(leaves);
    parlin::join(|| run_join_tree(n, left, leaf), || run_join_tree(leaves - n, left, leaf));
}

/// Runs `threads` items that wait at one barrier, through each kind of operation.
fn assert_overlap_in_every_operation(threads: usize) {
    let barrier = Barrier::new(threads);
    let overlap = AtomicUsize::new(0);
    let wait_at_barrier =
        || _ = overlap.fetch_add(barrier.wait().is_leader().into(), Ordering::SeqCst);
    parlin::parallel_for(0..threads, |_| wait_at_barrier());
    (0..1).into_par_iter().flat_map(|_| 0..threads).for_each(|_| wait_at_barrier());
    assert_eq!((0..threads).into_par_iter().find_first(|_| (wait_at_barrier(), false).1), None);
    parlin::scope(|s| (0..threads).for_each(|_| s.spawn(|_| wait_at_barrier())));
    match threads {
        1 => wait_at_barrier(),
        2 => _ = parlin::invoke((wait_at_barrier, wait_at_barrier)),
        _ => {
            let eight = || {
                parlin::invoke((
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                    wait_at_barrier,
                ))
            };
            parlin::invoke((eight, eight));
        }
    }
    assert_eq!(overlap.into_inner(), 5);
}

#[test]
fn as_many_slow_items_as_threads_all_run_at_once() {
    on_each_pool(|threads| (0..20).for_each(|_| assert_overlap_in_every_operation(threads)));
}

#[test]
fn slow_items_overlap_at_a_call_site_that_was_always_short() {
    on_each_default_pool(|threads| {
        let barrier = Barrier::new(threads);
        let leaders = |is_slow: bool| {
            (0..threads).into_par_iter().filter(|_| is_slow && barrier.wait().is_leader()).count()
        };
        for _ in 0..5 {
            assert!((0..1000).all(|_| leaders(false) == 0));
            assert_eq!(leaders(true), 1);
        }
    });
}

#[test]
fn a_thread_that_becomes_idle_joins_a_loop_that_began_while_all_were_busy() {
    let leaders = run_with_timeout(|| {
        let started = Barrier::new(2);
        let released = Barrier::new(2);
        let overlap = Barrier::new(2);
        let wait_at_barrier = |item| {
            if item == 0 {
                released.wait();
            }
            overlap.wait().is_leader()
        };
        let leaders = |is_slow| {
            (0..2).into_par_iter().filter(|item| is_slow && wait_at_barrier(*item)).count()
        };
        build_pool(2).scope(|s| {
            s.spawn(|_| _ = (started.wait(), released.wait()));
            started.wait();
            assert!((0..1000).all(|_| leaders(false) == 0));
            leaders(true)
        })
    });
    assert_eq!(leaders, 1);
}

#[test]
fn a_join_tree_spreads_over_an_idle_pool() {
    for left in [|n| n / 2, |_| 1, |n| n - 1] {
        let leaders = run_with_timeout(move || {
            let barrier = Barrier::new(16);
            let leaders = AtomicUsize::new(0);
            let wait_at_barrier =
                || _ = leaders.fetch_add(barrier.wait().is_leader().into(), Ordering::SeqCst);
            build_pool(16).install(|| run_join_tree(16, left, &wait_at_barrier));
            leaders.into_inner()
        });
        assert_eq!(leaders, 1);
    }
}

/// Calls `innermost` in the first closure of `depth` nested joins.
fn run_in_nested_joins(depth: usize, innermost: &(dyn Fn() + Sync)) {
    if depth == 0 {
        return innermost();
    }
    parlin::join(|| run_in_nested_joins(depth - 1, innermost), || ());
}

/// Runs `operation` in a pool of `threads`: on the root's owner, on a helper whose owner waits for
/// it, in a loop, in a task, and on a producer of an ordered stream.
fn run_in_every_position(threads: usize, operation: &(dyn Fn() + Sync)) {
    let pool = build_pool(threads);
    pool.install(operation);
    let stolen = Barrier::new(2);
    pool.join(|| stolen.wait(), || (stolen.wait(), operation()));
    pool.install(|| (0..100).into_par_iter().filter(|item| *item == 0).for_each(|_| operation()));
    pool.scope(|s| s.spawn(|_| operation()));
    pool.install(|| {
        let produce = |item| (stolen.wait(), (item == 1).then(operation)).1;
        (0..2).into_par_iter().map(produce).for_each_ordered(|_| {});
    });
}

#[test]
fn a_first_closure_may_block_on_the_second_at_any_depth() {
    run_with_timeout(|| {
        for threads in [2, 3, 8] {
            for depth in [0, 1, 8, 9, 100] {
                // Every thread blocks, so each needs a closure that a blocked thread has kept.
                let barrier = Barrier::new(threads);
                let leader_count = AtomicUsize::new(0);
                let wait_at_barrier = || {
                    leader_count.fetch_add(barrier.wait().is_leader().into(), Ordering::SeqCst);
                };
                let run_tree = || run_join_tree(threads, |n| n - 1, &wait_at_barrier);
                run_in_every_position(threads, &|| run_in_nested_joins(depth, &run_tree));
                assert_eq!(leader_count.into_inner(), 5, "{threads} threads, depth {depth}");
            }
        }
    });
}

/// The sleeps let idle threads publish forks just as their owners resume and pop them.
#[test]
fn each_closure_of_a_tree_with_blocking_leaves_runs_once() {
    fn list_leaves(leaves: Range<u64>, seed: u64) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        if leaves.end - leaves.start == 1 {
            if rng.u32(..500) == 0 {
                thread::sleep(Duration::from_micros(rng.u64(..1500)));
            }
            return vec![leaves.start];
        }
        let middle = rng.u64(leaves.start + 1..leaves.end);
        let seeds = [rng.u64(..), rng.u64(..)];
        let (left, right) = parlin::join(
            || list_leaves(leaves.start..middle, seeds[0]),
            || list_leaves(middle..leaves.end, seeds[1]),
        );
        [left, right].concat()
    }
    on_each_pool(|_| {
        for seed in 0..40 {
            assert!(list_leaves(0..1000, seed).into_iter().eq(0..1000), "seed {seed}");
        }
    });
}

#[test]
fn a_closure_that_is_taken_from_a_blocked_thread_keeps_its_task_and_its_panic() {
    let error = run_with_timeout(|| {
        let pool = build_pool(2);
        let parent = Builder::new().pool(&pool).priority(Priority::High).spawn(|| {
            let both = Barrier::new(2);
            let spawn_child = || Builder::new().attached_to_parent().spawn(|| panic!("child"));
            let second = || {
                both.wait();
                drop(spawn_child());
                panic!("second");
            };
            let join = || _ = parlin::join(|| both.wait(), second);
            assert_eq!(catch_panic_message(|| run_in_nested_joins(100, &join)), "second");
        });
        parent.wait().unwrap_err()
    });
    assert_eq!(error.children()[0].to_string(), "the task panicked: child");
}

/// The helpers of the loop still hold their slots when the tree starts.
#[test]
fn a_join_tree_spreads_right_after_a_loop() {
    run_with_timeout(|| {
        let barrier = Barrier::new(4);
        let leader_count = AtomicUsize::new(0);
        let wait_at_barrier =
            || _ = leader_count.fetch_add(barrier.wait().is_leader().into(), Ordering::SeqCst);
        build_pool(4).install(|| {
            for _ in 0..50 {
                (0..4).into_par_iter().for_each(|_| wait_at_barrier());
                run_join_tree(4, |n| n - 1, &wait_at_barrier);
            }
        });
        assert_eq!(leader_count.into_inner(), 100);
    });
}

#[test]
fn a_thread_without_published_work_publishes_its_join_after_any_short_ones() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let both = Barrier::new(2);
        let overlap_after_short_joins = || {
            (0..100).for_each(|_| run_join_tree(8, |n| n / 2, &|| ()));
            parlin::join(|| both.wait(), || both.wait());
        };
        pool.install(overlap_after_short_joins);
        // Neither an empty scope nor a loop in its last item has published work.
        pool.scope(|_| overlap_after_short_joins());
        for _ in 0..20 {
            let last = |item| (item == 1).then(overlap_after_short_joins);
            assert_eq!(pool.install(|| (0..2).into_par_iter().filter_map(last).count()), 1);
        }
    });
}

#[test]
fn a_long_item_shares_its_joins_after_many_short_ones() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let both = Barrier::new(2);
        let long_item = || {
            both.wait();
            (0..50_000).for_each(|_| _ = parlin::join(|| (), || ()));
            (0..3).for_each(|_| _ = parlin::join(|| both.wait(), || both.wait()));
        };
        pool.scope(|s| {
            // The other thread is busy until the first of the three items has started.
            s.spawn(|_| (0..2).for_each(|_| _ = both.wait()));
            both.wait();
            (0..3).into_par_iter().filter(|item| *item == 0).for_each(|_| long_item());
        });
    });
}

#[test]
fn join_runs_both_closures_and_raises_the_first_panic_at_any_depth() {
    fn nested(depth: u32, f: &(impl Fn() + Sync)) {
        if depth == 0 { f() } else { parlin::join(|| nested(depth - 1, f), || ()).0 }
    }
    on_each_pool(|_| {
        for depth in [0, 40] {
            let ran = AtomicUsize::new(0);
            let tracker = DropTracker::default();
            let second = || (ran.fetch_add(1, Ordering::SeqCst), tracker.item(()));
            let fails = |f: &(dyn Fn() + Sync)| catch_panic_message(|| nested(depth, &f));
            assert_eq!(fails(&|| _ = parlin::join(|| panic!("a"), second)), "a");
            assert_eq!(fails(&|| _ = parlin::join(second, || panic!("b"))), "b");
            assert_eq!(fails(&|| _ = parlin::join(|| panic!("a"), || panic!("b"))), "a");
            assert_eq!(fails(&|| _ = parlin::invoke((second, || panic!("b"), second))), "b");
            assert_eq!((ran.into_inner(), tracker.live_count()), (4, 0));
        }
    });
}

#[test]
fn a_scope_runs_every_task_despite_a_panic() {
    on_each_pool(|_| {
        let ran = AtomicUsize::new(0);
        let message = catch_panic_message(|| {
            parlin::scope(|s| {
                for i in 0..100 {
                    s.spawn(|s| s.spawn(|_| _ = ran.fetch_add(1, Ordering::SeqCst)));
                    s.spawn(move |_| assert!(i != 50, "task 50"));
                }
            });
        });
        assert_eq!((message.as_str(), ran.into_inner()), ("task 50", 100));
    });
}

#[test]
fn a_scope_takes_tasks_from_a_thread_outside_the_pool() {
    on_each_pool(|_| {
        let mut ran = false;
        parlin::scope(|s| {
            std::thread::scope(|outside| _ = outside.spawn(|| s.spawn(|_| ran = true)))
        });
        assert!(ran);
    });
}

#[test]
fn a_thread_runs_its_own_scoped_tasks_newest_first() {
    let order = &Mutex::new(Vec::new());
    build_pool(1).scope(|s| (0..3).for_each(|i| s.spawn(move |_| order.lock().unwrap().push(i))));
    assert_eq!(*order.lock().unwrap(), [2, 1, 0]);
}

#[test]
fn the_local_queue_is_lifo_and_comes_before_the_fifo_global_queue() {
    let order = run_with_timeout(|| {
        let pool = build_pool(1);
        let (log, order) = mpsc::channel();
        let (queued, are_queued) = mpsc::channel();
        let task = move |name| {
            let log = log.clone();
            move || log.send(name).unwrap()
        };
        let local = ["a", "b", "c"].map(&task);
        let global = ["x", "y"].map(task);
        pool.spawn(move || {
            are_queued.recv().unwrap();
            local.into_iter().for_each(parlin::spawn);
        });
        global.into_iter().for_each(|task| pool.spawn(task));
        queued.send(()).unwrap();
        order.iter().collect::<String>()
    });
    assert_eq!(order, "cbaxy");
}

#[test]
fn queued_tasks_outlive_their_pools_handle_a_panic_and_the_caller_that_spawned_them() {
    for threads in [1, 2, 16] {
        let total = run_with_timeout(move || {
            let pool = build_pool(threads);
            let (sender, receiver) = mpsc::channel();
            pool.spawn(|| panic!("a detached task fails"));
            pool.install(move || {
                for i in 0..100 {
                    let sender = sender.clone();
                    parlin::spawn(move || parlin::spawn(move || sender.send(i).unwrap()));
                }
            });
            drop(pool);
            receiver.iter().sum::<u32>()
        });
        assert_eq!(total, 4950);
    }
}

#[test]
fn a_panic_stops_a_long_loop_and_the_pool_stays_usable() {
    on_each_pool(|_| {
        // Each item is slow enough that the loop would exceed the timeout.
        let body = |i: u64| if i == 10 { panic!("item 10") } else { std::thread::yield_now() };
        assert_eq!(catch_panic_message(|| parlin::parallel_for(0..1_u64 << 32, body)), "item 10");
        assert_eq!((0..1000).into_par_iter().sum::<u32>(), 499_500);
    });
}
