//! Inner iterators that run inline still react to stops and to idle threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::task::CancellationToken;

use crate::common::{Gauge, build_pool, catch_panic_message, run_with_timeout};

const EXPECTED_OVERLAP: usize = 4;

/// Simulates a slow call. It returns early once enough calls have overlapped.
fn run_slow_call(gauge: &Gauge) {
    gauge.during(|| {
        for _ in 0..200 {
            if gauge.peak() >= EXPECTED_OVERLAP {
                return;
            }
            thread::sleep(Duration::from_millis(1));
        }
    });
}

/// The most slow calls that overlap while `scenario` runs on 16 threads.
fn measure_overlap(scenario: impl FnOnce(&Gauge) + Send + 'static) -> usize {
    run_with_timeout(|| {
        let gauge = Gauge::default();
        build_pool(16).install(|| scenario(&gauge));
        gauge.peak()
    })
}

#[test]
fn one_slow_inner_iterator_among_many_is_shared() {
    // The first length is polled after each item, and the second after each chunk.
    for len in [24, 600] {
        let overlap = measure_overlap(move |gauge| {
            let pairs = (0..5000).into_par_iter().flat_map(|outer| {
                (0..if outer == 2345 { len } else { 3 }).into_par_iter().map(move |i| (outer, i))
            });
            let collected: Vec<_> = pairs
                .inspect(|&(outer, i)| {
                    if outer == 2345 && i % (len / 24) == 0 {
                        run_slow_call(gauge);
                    }
                })
                .collect();
            assert!(collected.is_sorted());
            assert_eq!(collected.len(), 4999 * 3 + len);
        });
        assert!(overlap >= EXPECTED_OVERLAP, "overlap {overlap} for inner length {len}");
    }
}

#[test]
fn inner_iterators_share_the_degree_of_parallelism() {
    let overlap = measure_overlap(|gauge| {
        let items = (0..2).into_par_iter().flat_map(|_| 0..16);
        items.with_degree_of_parallelism(EXPECTED_OVERLAP).for_each(|_| run_slow_call(gauge));
    });
    assert_eq!(overlap, EXPECTED_OVERLAP);
}

#[test]
fn a_slow_operator_after_flat_map_runs_on_several_threads() {
    let overlap = measure_overlap(|gauge| {
        let add = |a: u32, b: u32| {
            run_slow_call(gauge);
            a + b
        };
        assert_eq!((0..2).into_par_iter().flat_map(|_| 0..16).reduce(|| 0, add), 240);
    });
    assert!(overlap >= EXPECTED_OVERLAP, "overlap {overlap}");
}

#[test]
fn splitting_an_inner_iterator_does_not_change_the_grouping() {
    // Neither operator is associative, so any change of grouping shows in the result.
    fn reduce_both(outer_len: u64) -> (u64, u64) {
        let items = (0..outer_len).into_par_iter().flat_map(|outer| {
            (0..[2, 20, 700][outer as usize % 3]).into_par_iter().map(move |i: u64| {
                if fastrand::u16(..4000) == 0 {
                    thread::sleep(Duration::from_micros(200));
                }
                outer * 1000 + i + 1
            })
        });
        let sum: f64 = items.clone().map(|n| 1.0 / n as f64).sum();
        (sum.to_bits(), items.reduce(|| 0, |a, b| a.rotate_left(7).wrapping_mul(31) ^ b))
    }

    for outer_len in [5, 300] {
        let expected = build_pool(1).install(|| reduce_both(outer_len));
        for pool in [2, 16].map(build_pool) {
            for _ in 0..5 {
                assert_eq!(pool.install(|| reduce_both(outer_len)), expected);
            }
        }
    }
}

/// Two inner iterators that never end. The second one starts before the first yields its item 100.
fn create_endless_pairs(
    has_second_started: &AtomicBool,
    has_exact_size: bool,
) -> impl ParallelIterator<Item = (u8, usize)> {
    (0..2).into_par_iter().flat_map_iter(move |outer| {
        let inner: Box<dyn Iterator<Item = usize>> =
            if has_exact_size { Box::new(0..usize::MAX) } else { Box::new(0..) };
        inner.map(move |i| {
            if outer == 1 {
                has_second_started.store(true, Ordering::Relaxed);
            }
            while i == 100 && !has_second_started.load(Ordering::Relaxed) {
                thread::yield_now();
            }
            (outer, i)
        })
    })
}

#[test]
fn every_kind_of_stop_reaches_an_endless_inner_iterator() {
    for (thread_count, has_exact_size) in [(2, false), (2, true), (16, false)] {
        run_with_timeout(move || {
            build_pool(thread_count).install(|| {
                let flags: [AtomicBool; 6] = Default::default();
                let pairs = |index: usize| create_endless_pairs(&flags[index], has_exact_size);
                assert_eq!(pairs(0).find_any(|pair| *pair == (1, 5000)), Some((1, 5000)));
                assert_eq!(pairs(1).find_first(|pair| *pair == (0, 5000)), Some((0, 5000)));

                let check = |pair| if pair == (0, 5000) { Err(pair) } else { Ok(()) };
                assert_eq!(pairs(2).try_for_each(check), Err((0, 5000)));
                assert_eq!(pairs(3).map(check).collect::<Result<Vec<_>, _>>(), Err((0, 5000)));

                let fail = |pair| assert!(pair != (0, 5000), "item failed");
                assert_eq!(catch_panic_message(|| pairs(4).for_each(fail)), "item failed");

                let token = CancellationToken::new();
                let cancel = |pair| {
                    if pair == (0, 5000) {
                        token.cancel();
                    }
                };
                assert!(pairs(5).with_cancellation(&token).for_each(cancel).is_err());
            });
        });
    }
}

#[test]
fn a_cancelled_inner_iterator_yields_few_more_items() {
    let token = CancellationToken::new();
    let call_count = AtomicUsize::new(0);
    let items = (0..1).into_par_iter().flat_map_iter(|_| 0..200).with_cancellation(&token);
    let result = items.for_each(|_| {
        call_count.fetch_add(1, Ordering::Relaxed);
        token.cancel();
    });
    assert!(result.is_err());
    assert!(call_count.into_inner() <= 16);
}
