//! The guarantees of native pipelines, behind a foreign wrapper.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use parlin::prelude::*;
use parlin::{CancellationToken, Cancelled};

use crate::common::{Gauge, build_pool, catch_panic_message, on_each_pool, run_with_timeout};
use crate::erased::Erased;
use crate::fixtures::{Newtype, UnindexedRange};
use crate::random_pipelines::make_source;

/// Wraps `0..len`, and calls `inspect` on each item before the wrapper sees it.
fn inspect_range(len: u64, inspect: impl Fn(u64) + Send + Sync + 'static) -> Erased {
    let inspect: Box<dyn Fn(u64) + Send + Sync> = Box::new(inspect);
    wrap_inspected(len, inspect)
}

fn wrap_inspected(len: u64, inspect: Box<dyn Fn(u64) + Send + Sync>) -> Erased {
    Erased::indexed((0..len).into_par_iter().inspect(move |item| inspect(*item)))
}

/// Wraps `0..len`, and counts the items that pass, as a progress bar does.
fn count_range(len: u64) -> (Erased, Arc<AtomicU64>) {
    let count = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&count);
    let iter = inspect_range(len, move |_| {
        counter.fetch_add(1, SeqCst);
    });
    (iter, count)
}

fn make_endless_sources() -> [Erased; 4] {
    [
        Erased::new((0..=u64::MAX).into_par_iter()),
        Erased::new((0_u64..).par_bridge()),
        Erased::new(UnindexedRange(0..u64::MAX)),
        Erased::new((0..4_u64).into_par_iter().flat_map_iter(|first| first..)),
    ]
}

#[test]
fn float_sums_have_the_same_bits_at_any_thread_count() {
    let term = |item: u64| 1.0 / (item as f32 + 0.3);
    let sum_all = || {
        let mut sums = Vec::new();
        for kind in 0..5 {
            sums.push(make_source(kind, 6000).map(term).sum::<f32>());
            let numbered = make_source(kind, 6000).without_opt_len().enumerate();
            sums.push(numbered.map(|(_, item)| term(item)).sum());
        }
        sums.push(UnindexedRange(0..6000).map(term).sum());
        sums.into_iter().map(f32::to_bits).collect::<Vec<_>>()
    };
    let expected = build_pool(1).install(sum_all);
    for thread_count in [2, 3, 16] {
        assert_eq!(build_pool(thread_count).install(sum_all), expected, "{thread_count} threads");
    }
}

#[test]
fn endless_sources_stop() {
    on_each_pool(|_| {
        for iter in make_endless_sources() {
            assert_eq!(iter.find_first(|item| *item >= 5000), Some(5000));
        }
        for iter in make_endless_sources() {
            assert!(iter.any(|item| item >= 5000));
        }
        for iter in make_endless_sources() {
            assert_eq!(iter.take(3).collect::<Vec<_>>(), [0, 1, 2]);
        }
        for iter in make_endless_sources() {
            let check = |item| if item < 5000 { Ok(()) } else { Err(item) };
            assert_eq!(iter.try_for_each_ordered(check), Err(5000));
        }
        for iter in make_endless_sources() {
            let token = CancellationToken::new();
            let result = iter.with_cancellation(&token).for_each(|_| token.cancel());
            assert_eq!(result, Err(Cancelled));
        }
    });
}

#[test]
fn a_token_inside_a_wrapper_stops_the_pipeline() {
    on_each_pool(|_| {
        let run = |consume: fn(parlin::iter::Configured<_>, &CancellationToken)| {
            let token = CancellationToken::new();
            let iter = (0..u64::MAX / 2).into_par_iter().with_cancellation(&token);
            assert_eq!(iter.run(|iter| consume(iter, &token)), Err(Cancelled));
        };
        run(|iter, token| Newtype(iter).for_each(|_| token.cancel()));
        run(|iter, token| Erased::new(iter).for_each(|_| token.cancel()));
    });
}

#[test]
fn the_first_error_wins_over_later_errors_and_panics() {
    on_each_pool(|_| {
        let make_iter = || inspect_range(10_000, |item| assert!(item <= 700, "past the error"));
        let check = |item| if item < 700 { Ok(()) } else { Err(item) };
        assert_eq!(make_iter().try_for_each(check), Err(700));
        assert_eq!(make_iter().try_for_each_ordered(check), Err(700));
        let numbered = make_iter().without_opt_len().enumerate();
        assert_eq!(numbered.try_for_each(|(_, item)| check(item)), Err(700));
        assert_eq!(make_iter().without_opt_len().take(701).count(), 701);

        let make_iter = || inspect_range(10_000, |item| assert!(item < 300, "item {item}"));
        assert_eq!(catch_panic_message(|| make_iter().try_for_each(check)), "item 300");
        assert_eq!(
            catch_panic_message(|| make_iter().without_opt_len().take(701).count()),
            "item 300"
        );
    });
}

#[test]
fn a_counting_wrapper_follows_the_work() {
    const LEN: u64 = 4096;
    on_each_pool(|thread_count| {
        let processed_count = AtomicU64::new(0);
        let check_lead = |wrapper_count: &AtomicU64, max_lead: u64| {
            let passed_count = wrapper_count.load(SeqCst);
            let lead = passed_count.saturating_sub(processed_count.fetch_add(1, SeqCst));
            assert!(lead <= max_lead, "the wrapper is {lead} items ahead");
        };
        let (iter, count) = count_range(LEN);
        iter.enumerate().for_each(|_| check_lead(&count, thread_count as u64));

        processed_count.store(0, SeqCst);
        let (iter, count) = count_range(LEN);
        iter.zip(0..LEN).for_each(|_| check_lead(&count, thread_count as u64));

        // Without an `opt_len`, each thread buffers a leaf. A preempted thread adds to the lead.
        if thread_count == 1 {
            processed_count.store(0, SeqCst);
            let (iter, count) = count_range(LEN);
            iter.without_opt_len().enumerate().for_each(|_| check_lead(&count, LEN.isqrt()));
        }

        for has_opt_len in [true, false] {
            let (iter, count) = count_range(LEN);
            let iter = if has_opt_len { iter } else { iter.without_opt_len() };
            assert_eq!(iter.take(100).count(), 100);
            assert_eq!(count.load(SeqCst), 100);
        }
    });
}

#[test]
fn stages_before_and_after_a_wrapper_run_in_parallel() {
    run_with_timeout(|| {
        build_pool(4).install(|| {
            let barrier = Arc::new(Barrier::new(4));
            let wait = move |_| {
                barrier.wait();
            };
            inspect_range(4, wait.clone()).for_each(&wait);
            inspect_range(4, wait.clone()).for_each_ordered(drop);
            let numbered = inspect_range(4, wait.clone()).without_opt_len().enumerate();
            numbered.for_each(|(_, item)| wait(item));
            make_source(0, 1).flat_map(|_| 0..4_u64).for_each(&wait);
        });
    });
}

#[test]
fn a_degree_of_parallelism_crosses_a_wrapper() {
    on_each_pool(|_| {
        let threads = Arc::new(Mutex::new(HashSet::new()));
        let recorded_threads = Arc::clone(&threads);
        let record_thread = move |_| {
            recorded_threads.lock().unwrap().insert(thread::current().id());
            thread::yield_now();
        };
        inspect_range(500, record_thread.clone()).with_degree_of_parallelism(1).for_each(drop);
        let limited = || Erased::indexed((0..500).into_par_iter().with_degree_of_parallelism(1));
        limited().for_each(&record_thread);
        limited().rev().for_each(&record_thread);
        assert_eq!(threads.lock().unwrap().len(), 1);

        let gauge = Gauge::default();
        make_source(0, 500)
            .with_degree_of_parallelism(2)
            .for_each(|_| gauge.during(thread::yield_now));
        assert!(gauge.peak() <= 2, "{} threads ran at once", gauge.peak());
    });
}
