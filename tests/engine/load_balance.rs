//! Slow items run concurrently wherever they are, and whatever their call site ran before.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parlin::prelude::*;

use crate::common::{Gauge, build_pool, run_with_timeout};

const THREAD_COUNT: usize = 16;
const SLOW_COUNT: usize = 16;
/// The first slow items may start before the rest is published, so not all of them need overlap.
const EXPECTED_OVERLAP: usize = 10;
/// Bounds an item that no other item joins. It is long enough for every thread to wake.
const ITEM_TIMEOUT: Duration = Duration::from_millis(300);

/// Items that are free until `is_enabled`, and then block until enough of them overlap.
#[derive(Default)]
struct SlowItems {
    is_enabled: AtomicBool,
    gauge: Gauge,
}

impl SlowItems {
    fn run_if(&self, is_slow: bool) {
        if is_slow && self.is_enabled.load(Ordering::Relaxed) {
            self.gauge.during(|| {
                let start = Instant::now();
                while self.gauge.peak() < EXPECTED_OVERLAP && start.elapsed() < ITEM_TIMEOUT {
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
    }
}

/// Calls `operation` 50 times with cheap items, and checks the overlap of a call with slow ones.
#[track_caller]
fn assert_overlap(operation: impl Fn(&SlowItems) + Send + Sync + 'static) {
    let peak = run_with_timeout(move || {
        let items = SlowItems::default();
        build_pool(THREAD_COUNT).install(|| {
            for _ in 0..50 {
                operation(&items);
            }
            items.is_enabled.store(true, Ordering::Relaxed);
            operation(&items);
        });
        items.gauge.peak()
    });
    assert!(peak >= EXPECTED_OVERLAP, "only {peak} slow items overlapped");
}

#[test]
fn slow_items_overlap_at_a_site_that_was_cheap() {
    for cheap_count in [0, 1, 100, 100_000] {
        assert_overlap(move |items| {
            (0..cheap_count + SLOW_COUNT)
                .into_par_iter()
                .for_each(|i| items.run_if(i >= cheap_count));
        });
    }
}

#[test]
fn slow_items_overlap_between_two_cheap_chained_sources() {
    assert_overlap(|items| {
        let cheap = || parlin::iter::repeat_n(false, 1000);
        let flags = cheap().chain(parlin::iter::repeat_n(true, SLOW_COUNT)).chain(cheap());
        flags.for_each(|is_slow| items.run_if(is_slow));
    });
    assert_overlap(|items| {
        let cheap = || parlin::iter::repeat_n(false, 1000);
        let flags = cheap().chain(parlin::iter::repeat_n(true, SLOW_COUNT)).chain(cheap());
        flags.take(1900).enumerate().for_each(|(_, is_slow)| items.run_if(is_slow));
    });
}

#[test]
fn slow_items_overlap_in_one_row_of_nested_loops() {
    for slow_row in [0, 77, 199] {
        assert_overlap(move |items| {
            (0..200).into_par_iter().for_each(|row| {
                (0..SLOW_COUNT).into_par_iter().for_each(|_| items.run_if(row == slow_row));
            });
        });
    }
}

#[test]
fn slow_nodes_overlap_after_cheap_ones_in_a_narrow_tree() {
    assert_overlap(|items| {
        let chain = parlin::iter::walk_tree(0, |&depth| (depth < 127).then_some(depth + 1));
        chain.for_each(|depth| items.run_if((70..70 + 2 * SLOW_COUNT).contains(&depth)));
    });
}

#[test]
fn slow_items_overlap_at_the_end_of_a_series_of_short_loops() {
    assert_overlap(|items| {
        (0..20_000_usize).into_par_iter().for_each(|i| items.run_if(i >= 20_000 - SLOW_COUNT));
    });
}

#[test]
fn slow_items_overlap_in_the_inner_iterators_of_a_limited_pipeline() {
    assert_overlap(|items| {
        let outer = (0..2).into_par_iter().with_degree_of_parallelism(THREAD_COUNT);
        outer.flat_map(|_| 0..SLOW_COUNT / 2).for_each(|_| items.run_if(true));
    });
}

#[test]
fn a_degree_of_parallelism_bounds_all_inner_iterators_together() {
    run_with_timeout(|| {
        let gauge = Gauge::default();
        let count = AtomicUsize::new(0);
        build_pool(THREAD_COUNT).install(|| {
            let outer = (0..3).into_par_iter().with_degree_of_parallelism(4);
            outer.flat_map(|_| 0..4).flat_map(|_| 0..8).for_each(|_| {
                gauge.during(|| thread::sleep(Duration::from_micros(200)));
                count.fetch_add(1, Ordering::Relaxed);
            });
        });
        assert_eq!(count.into_inner(), 96);
        assert!(gauge.peak() <= 4, "{} items ran at once", gauge.peak());
    });
}

#[test]
fn second_closures_overlap_although_they_were_forked_while_no_thread_was_idle() {
    assert_overlap(|items| {
        let all_busy = Barrier::new(THREAD_COUNT);
        let is_forked = AtomicBool::new(false);
        let fork_or_block = |index: usize| {
            all_busy.wait();
            if index == 0 {
                fork_then_signal(128, items, &is_forked);
            }
            while !is_forked.load(Ordering::Relaxed) {
                thread::yield_now();
            }
        };
        (0..THREAD_COUNT).into_par_iter().for_each(fork_or_block);
    });
    assert_overlap(|items| fork_then_signal(128, items, &AtomicBool::default()));
}

/// Recurses in the first closure, so that all second closures are pending before one starts.
fn fork_then_signal(depth: usize, items: &SlowItems, is_forked: &AtomicBool) {
    match depth {
        0 => is_forked.store(true, Ordering::Relaxed),
        _ => {
            _ = parlin::join(
                || fork_then_signal(depth - 1, items, is_forked),
                || items.run_if(true),
            )
        }
    }
}

#[test]
fn the_leaves_of_a_join_tree_overlap_inside_one_item_of_a_cheap_loop() {
    fn visit_leaves(leaf_count: usize, visit: &(impl Fn() + Sync)) {
        match leaf_count {
            1 => visit(),
            _ => {
                let half = || visit_leaves(leaf_count / 2, visit);
                parlin::join(half, half);
            }
        }
    }
    assert_overlap(|items| {
        (0..500).into_par_iter().for_each(|i| visit_leaves(SLOW_COUNT, &|| items.run_if(i == 3)));
    });
}

#[test]
fn an_owner_that_has_run_out_of_work_helps_with_a_span_that_a_helper_returns() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let has_helper_started = AtomicBool::new(false);
        for is_slow in [false, false, false, true] {
            let gauge = Gauge::default();
            has_helper_started.store(false, Ordering::Relaxed);
            // The helper takes about the back half, depending on the earlier calls' times, and finds
            // its first items cheap.
            let run_item = |index| {
                has_helper_started.fetch_or(index >= 32, Ordering::Relaxed);
                while index == 0 && is_slow && !has_helper_started.load(Ordering::Relaxed) {
                    thread::yield_now();
                }
                if is_slow && (36..62).contains(&index) {
                    wait_for_second_call(&gauge);
                }
            };
            pool.install(|| (0..64).into_par_iter().for_each(run_item));
            assert_eq!(gauge.peak(), if is_slow { 2 } else { 0 });
        }
    });
}

#[test]
fn slow_items_overlap_in_the_middle_of_a_span_that_was_expected_to_be_cheap() {
    assert_overlap(|items| {
        (0..64).into_par_iter().for_each(|i| items.run_if((2..2 + 2 * SLOW_COUNT).contains(&i)));
    });
}

/// Waits until two calls overlap, or for [`ITEM_TIMEOUT`].
fn wait_for_second_call(gauge: &Gauge) {
    gauge.during(|| {
        let start = Instant::now();
        while gauge.peak() < 2 && start.elapsed() < ITEM_TIMEOUT {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

#[test]
fn slow_items_overlap_in_a_tiny_inner_iterator() {
    run_with_timeout(|| {
        for inner_len in [3, 8] {
            let gauge = Gauge::default();
            build_pool(4).install(|| {
                let items =
                    (0..5000).into_par_iter().flat_map(|row| (0..inner_len).par_map(move |_| row));
                items.filter(|row| *row == 1000).for_each(|_| wait_for_second_call(&gauge));
            });
            assert!(gauge.peak() >= 2, "an inner iterator of {inner_len} items ran serially");
        }
    });
}

#[test]
fn the_first_item_may_wait_for_another_thread_at_a_site_that_was_short() {
    run_with_timeout(|| {
        let has_other_item_run = AtomicBool::new(false);
        build_pool(2).install(|| {
            for call_index in 0..=200 {
                has_other_item_run.store(false, Ordering::Relaxed);
                let run_item = |index: u32| {
                    if index > 0 {
                        has_other_item_run.store(true, Ordering::Relaxed);
                    }
                    while call_index == 200 && !has_other_item_run.load(Ordering::Relaxed) {
                        thread::yield_now();
                    }
                    index
                };
                assert_eq!((0..20).into_par_iter().map(run_item).sum::<u32>(), 190);
            }
        });
    });
}

#[test]
fn a_released_permit_goes_to_a_loop_that_was_refused_one() {
    run_with_timeout(|| {
        let gauge = Gauge::default();
        let has_inner_started = AtomicBool::new(false);
        let both_started = Barrier::new(2);
        // The helper holds the only permit until the owner's inner loop has requested a helper.
        let expand = |row: usize| {
            both_started.wait();
            while row == 1 && !has_inner_started.load(Ordering::Relaxed) {
                thread::yield_now();
            }
            if row == 1 {
                thread::sleep(Duration::from_millis(10));
            }
            0..if row == 0 { 2 } else { 0 }
        };
        build_pool(4).install(|| {
            (0..2).into_par_iter().with_degree_of_parallelism(2).flat_map(expand).for_each(|_| {
                has_inner_started.store(true, Ordering::Relaxed);
                gauge.during(|| {
                    while gauge.peak() < 2 {
                        thread::yield_now();
                    }
                });
            });
        });
        assert_eq!(gauge.peak(), 2);
    });
}
