//! Early termination: operators stop promptly, and their results stay complete.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread;

use itertools::Itertools;
use parlin::prelude::*;

use crate::common::{DropTracker, build_pool, on_each_pool, run_with_timeout};

#[test]
fn take_after_a_filter_stops_early_and_later_stages_see_no_more() {
    on_each_pool(|_| {
        let (earlier, later) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let multiples = (0..10_000)
            .into_par_iter()
            .inspect(|_| _ = earlier.fetch_add(1, SeqCst))
            .filter(|i| i % 3 == 0)
            .take(30)
            .inspect(|_| _ = later.fetch_add(1, SeqCst));
        let numbered: Vec<_> = multiples.enumerate().collect();
        assert_eq!(numbered, (0..30).map(|k| (k, 3 * k)).collect_vec());
        assert!(earlier.into_inner() < 2000);
        assert_eq!(later.into_inner(), 30);
    });
}

#[test]
fn a_slow_early_failure_precedes_a_fast_later_one() {
    on_each_pool(|threads| {
        let has_failed_later = AtomicBool::new(false);
        let outcome = (0..u64::MAX).into_par_iter().try_for_each(|i| match i {
            0 => {
                while threads > 1 && !has_failed_later.load(SeqCst) {
                    thread::yield_now();
                }
                Err(i)
            }
            7000 => {
                has_failed_later.store(true, SeqCst);
                Err(i)
            }
            _ => Ok(()),
        });
        assert_eq!(outcome, Err(0));
    });
}

#[test]
fn a_failed_fold_stops_an_endless_reduction() {
    on_each_pool(|_| {
        let runs = (0..u128::MAX).into_par_iter();
        let runs = runs.try_fold(|| 0, |n, i| if i < 5000 { Ok(n + 1) } else { Err(i) });
        assert_eq!(runs.try_reduce(|| 0, |a, b| Ok(a + b)), Err(5000));
    });
}

#[test]
fn the_last_item_is_found_from_the_back_of_inner_iterators_too() {
    on_each_pool(|_| {
        let pairs = (0..u64::MAX).into_par_iter().filter(|i| i % 2 == 1);
        let pairs = pairs.flat_map(|i| (0..u64::MAX).into_par_iter().map(move |j| (i, j)));
        assert_eq!(pairs.find_last(|(_, j)| j % 10 == 0), Some((u64::MAX - 2, u64::MAX - 5)));
        assert_eq!((0..1_u64 << 60).into_par_iter().position_last(|_| true), Some((1 << 60) - 1));
    });
}

#[test]
fn a_none_stops_the_earlier_stages() {
    on_each_pool(|threads| {
        let calls = AtomicUsize::new(0);
        let numbers = (0..60_000).into_par_iter().map(|i| {
            calls.fetch_add(1, SeqCst);
            (i < 0).then_some(i)
        });
        assert_eq!(numbers.clone().while_some().max(), None);
        assert_eq!(numbers.clone().while_some().map(f64::from).sum::<f64>(), 0.0);
        assert_eq!(numbers.while_some().collect::<Vec<_>>(), []);
        assert!(calls.into_inner() <= 3 * threads);
    });
}

#[test]
fn a_chain_continues_after_its_first_half_has_stopped() {
    on_each_pool(|_| {
        for end in [5000, 1 << 60, u128::MAX] {
            let first = (0..end).into_par_iter().take_any_while(|i| *i < 100);
            let items: Vec<_> = first.chain(200..3000).filter(|i| *i >= 100).collect();
            assert_eq!(items, (200..3000).collect_vec());
        }
    });
}

#[test]
fn one_thread_closes_the_endless_inner_iterator_of_another() {
    let count = run_with_timeout(|| {
        let barrier = Barrier::new(2);
        let inner = |i| (barrier.wait(), std::iter::repeat(i)).1;
        let items = (0..2).into_par_iter().flat_map_iter(inner);
        build_pool(2).install(|| items.take_any_while(|i| *i != 0).filter(|i| *i == 0).count())
    });
    assert_eq!(count, 0);
}

#[test]
fn enough_items_without_a_size_end_an_endless_inner_iterator() {
    on_each_pool(|_| {
        let endless = (0..2).into_par_iter().flat_map_iter(|_| std::iter::repeat(()));
        assert_eq!(endless.take(5).count(), 5);
    });
}

#[test]
fn a_search_stops_soon_within_a_long_run() {
    on_each_pool(|_| {
        let calls = AtomicUsize::new(0);
        let is_three = |i| (calls.fetch_add(1, SeqCst), i == 3).1;
        let numbers = (0..1_000_000).into_par_iter().with_min_len(1_000_000);
        assert_eq!(numbers.clone().position_first(is_three), Some(3));
        assert!(numbers.any(is_three));
        assert!(calls.into_inner() < 100);
    });
}

#[test]
fn skipped_items_pass_the_earlier_stages_only() {
    on_each_pool(|_| {
        let seen = AtomicUsize::new(0);
        let numbers = (0..3000).into_par_iter().inspect(|_| _ = seen.fetch_add(1, SeqCst));
        assert_eq!(numbers.skip(2000).min(), Some(2000));
        assert_eq!(seen.into_inner(), 3000);
    });
}

#[test]
fn a_block_ends_before_the_next_starts() {
    on_each_pool(|_| {
        let blocks = Mutex::new(Vec::new());
        let numbers = (0..5000).into_par_iter().by_uniform_blocks(700);
        numbers.for_each(|i| blocks.lock().unwrap().push(i / 700));
        assert_eq!(blocks.into_inner().unwrap(), (0..5000).map(|i| i / 700).collect_vec());
    });
}

#[test]
fn counting_after_long_inner_iterators_runs_few_items() {
    on_each_pool(|threads| {
        let call_count = AtomicUsize::new(0);
        let items = || {
            let inner_items = (0..1000).into_par_iter().flat_map(|_| 0..1_000_000);
            inner_items.inspect(|_| _ = call_count.fetch_add(1, SeqCst))
        };
        assert_eq!(items().nth(5), Some(5));
        assert_eq!(items().enumerate().take(2).collect::<Vec<_>>(), [(0, 0), (1, 1)]);
        assert_eq!(items().skip(10).take(10).sum::<i32>(), 145);
        assert_eq!(items().skip_while(|i| *i < 7).first(), Some(7));
        assert!(call_count.into_inner() < 2000 * threads);
    });
}

#[test]
fn a_later_take_limits_an_earlier_filter() {
    on_each_pool(|threads| {
        let call_count = AtomicUsize::new(0);
        let is_kept = |_: &u32| call_count.fetch_add(1, SeqCst) < usize::MAX;
        let items = (0..100_000).into_par_iter().filter(is_kept).skip(5).take(5);
        assert_eq!(items.collect::<Vec<_>>(), [5, 6, 7, 8, 9]);
        assert!(call_count.into_inner() <= 10 + threads);
    });
}

#[test]
fn take_any_and_skip_any_store_no_item() {
    on_each_pool(|threads| {
        let tracker = DropTracker::default();
        let items = || (0..9000).into_par_iter().filter(|i| i % 3 > 0).map(|i| tracker.item(i));
        let check = |_| assert!(tracker.live_count() <= threads);
        assert_eq!(items().take_any(5000).map(check).count(), 5000);
        assert_eq!(items().skip_any(5000).map(check).count(), 1000);
    });
}

#[test]
fn slow_items_after_a_count_run_on_every_thread() {
    on_each_pool(|threads| {
        let barrier = Barrier::new(threads);
        let items = (0..2 * threads).into_par_iter().filter(|i| i % 2 == 0).enumerate();
        assert_eq!(items.filter(|_| barrier.wait().is_leader()).count(), 1);
    });
}

#[test]
fn a_rare_item_reaches_a_search_after_a_count() {
    on_each_pool(|_| {
        let items = (0..u128::MAX).into_par_iter().filter(|i| *i == 5000).enumerate();
        assert_eq!(items.find_first(|(_, i)| *i > 0), Some((0, 5000)));
    });
}

#[test]
fn a_panic_after_the_needed_items_is_discarded() {
    on_each_pool(|_| {
        let items = || (0..9000).into_par_iter().filter(|i| (assert!(*i <= 3000), true).1);
        assert_eq!(items().take(3001).count(), 3001);
        assert_eq!(items().take_while(|i| *i < 3000).count(), 3000);
    });
}
