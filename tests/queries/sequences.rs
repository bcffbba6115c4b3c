//! The scans, `take_while`, `skip_while` and `default_if_empty`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parlin::prelude::*;
use parlin::{CancellationToken, Cancelled};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{
    DropTracker, at_each_thread_count, build_pool, catch_panic_message, create_seeded_config,
    on_each_pool,
};
use crate::{compose, create_affine, hash_row};

/// The start, and then the prefix after each item.
fn collect_prefixes<T: Clone>(
    start: T,
    items: impl Iterator<Item = T>,
    op: impl Fn(T, T) -> T,
) -> Vec<T> {
    let mut prefixes = vec![start];
    items.for_each(|item| prefixes.push(op(prefixes[prefixes.len() - 1].clone(), item)));
    prefixes
}

#[test]
fn scans_keep_the_order_of_their_operands() {
    let longest = if cfg!(debug_assertions) { 300_000 } else { 10_000_000 };
    for len in [0, 1, 2, 8_191, 8_192, 8_193, 8_194, 12_000, 12_001, 12_002, longest] {
        let inclusive = collect_prefixes((1, 0), (0..len).map(create_affine), compose);
        let exclusive = collect_prefixes((5, 9), (0..len).map(create_affine), compose);
        at_each_thread_count(|| {
            let items = || (0..len).par_map(create_affine);
            assert!(items().inclusive_scan(compose).collect::<Vec<_>>() == inclusive[1..]);
            assert!(
                items().exclusive_scan((5, 9), compose).collect::<Vec<_>>() == exclusive[..len]
            );
        });
    }
}

/// After a filter, the input is stored and scanned in two passes.
#[test]
fn a_scan_of_floats_has_the_same_bits_in_one_pass_and_in_two() {
    let terms = || (0..300_000).par_map(|row| 1.1_f64.powi(hash_row(row, 200) as i32));
    let whole: Vec<_> = terms().filter(|_| true).exclusive_scan(0.5, |a, b| a + b).collect();
    at_each_thread_count(|| {
        assert!(terms().exclusive_scan(0.5, |a, b| a + b).collect::<Vec<_>>() == whole);
    });
}

#[test]
fn a_scan_of_floats_has_one_bit_pattern() {
    let results = Mutex::new(Vec::new());
    at_each_thread_count(|| {
        let terms = (0..50_000).par_map(|row| 1.1_f64.powi(hash_row(row, 200) as i32));
        let sums = terms.filter(|term| *term > 2.0).inclusive_scan(|a, b| a + b);
        let bits: Vec<_> = sums.map(f64::to_bits).collect();
        results.lock().unwrap().push(bits);
    });
    assert!(results.into_inner().unwrap().iter().all_equal());
}

/// With items of 16 bytes, a scan of this length runs its earlier stages in segments of 8,000 items.
const SINGLE_PASS_LEN: usize = 140_000;

fn add(left: u128, right: u128) -> u128 {
    left + right
}

#[test]
fn a_scan_is_correct_if_later_segments_finish_first() {
    on_each_pool(|_| {
        let items = (0..SINGLE_PASS_LEN).par_map(|index| {
            if index == 20_000 {
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
            index as u128
        });
        let sums: Vec<_> = items.inclusive_scan(add).collect();
        assert!(sums.into_iter().eq((0..SINGLE_PASS_LEN as u128).map(|n| n * (n + 1) / 2)));
    });
}

#[test]
fn the_earliest_panic_before_a_scan_wins() {
    on_each_pool(|_| {
        let items = (0..SINGLE_PASS_LEN).par_map(|index| match index {
            23_999.. => std::panic::resume_unwind(Box::new(index.to_string())),
            _ => 1,
        });
        assert_eq!(catch_panic_message(|| items.exclusive_scan(0, add).count()), "23999");
    });
}

#[test]
fn a_cancellation_in_any_part_of_the_input_stops_the_scan() {
    on_each_pool(|_| {
        for cancel_index in [0, 1, SINGLE_PASS_LEN / 2, SINGLE_PASS_LEN - 1] {
            let token = CancellationToken::new();
            let items = (0..SINGLE_PASS_LEN).into_par_iter().inspect(|index| {
                if *index == cancel_index {
                    token.cancel();
                }
            });
            let scan = items.map(|_| 1).inclusive_scan(add);
            assert_eq!(scan.with_cancellation(&token).count(), Err(Cancelled));
        }
    });
}

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn a_scan_can_be_cut_anywhere(words in vec("[a-z]{0,2}", 0..150), skipped in 0..150_usize) {
        let concatenate = |a: String, b: String| a + &b;
        let mut expected = collect_prefixes(">".to_owned(), words.iter().cloned(), concatenate);
        expected.pop();
        at_each_thread_count(|| {
            let scan = words.par_iter().cloned().exclusive_scan(">".to_owned(), concatenate);
            let backwards: Vec<_> = scan.skip(skipped).rev().collect();
            assert!(expected.iter().skip(skipped).rev().eq(&backwards));
        });
    }

    #[test]
    fn prefixes_and_their_rests(len in 0..12_000_usize, rarity in 1..9_000_usize) {
        let holds = |n: &usize| hash_row(*n + len, rarity) > 0;
        let inner = |n: usize| n * 3..n * 3 + n % 3;
        let taken = (0..len).flat_map(inner).take_while(holds).collect_vec();
        let rest = (0..len).flat_map(inner).skip_while(holds).collect_vec();
        at_each_thread_count(|| {
            let items = || (0..len).into_par_iter().flat_map(inner);
            assert_eq!(items().take_while(holds).collect::<Vec<_>>(), taken);
            assert_eq!(items().skip_while(holds).collect::<Vec<_>>(), rest);
            let or_default: Vec<_> = items().skip_while(holds).default_if_empty(1).collect();
            assert_eq!(or_default, if rest.is_empty() { &[1][..] } else { &rest });
        });
    }
}

#[test]
fn take_while_ends_an_endless_source_and_hides_later_items() {
    on_each_pool(|_| {
        let is_kept = |n: &u128| *n != 200_000;
        let seen = AtomicUsize::new(0);
        (0..u128::MAX).into_par_iter().take_while(is_kept).for_each(|n| {
            assert!(n < 200_000);
            seen.fetch_add(1, Ordering::Relaxed);
        });
        assert_eq!(seen.into_inner(), 200_000);
        assert_eq!((0..).par_bridge().take_while(is_kept).count(), 200_000);
        let nested = (0..3).into_par_iter().flat_map(|_| 0..u128::MAX);
        assert_eq!(nested.take_while(is_kept).count(), 200_000);
    });
}

#[test]
fn skip_while_stores_few_of_the_items_that_it_keeps() {
    build_pool(2).install(|| {
        let (tracker, peak) = (DropTracker::default(), AtomicUsize::new(0));
        let kept = (0..100_000).par_map(|n| tracker.item(n)).skip_while(|item| item.value < 2_000);
        assert_eq!(
            kept.map(|_| peak.fetch_max(tracker.live_count(), Ordering::Relaxed)).count(),
            98_000
        );
        assert!(peak.into_inner() < 5_000);
    });
}

#[test]
fn a_later_stage_can_end_them() {
    on_each_pool(|_| {
        let endless = || (0..u128::MAX).into_par_iter();
        assert_eq!(endless().take_while(|_| true).take_while(|n| *n < 9).count(), 9);
        assert_eq!(endless().skip_while(|n| *n < 5_000).first(), Some(5_000));
        assert_eq!(endless().default_if_empty(7).take(2).collect::<Vec<_>>(), [0, 1]);
    });
}

#[test]
fn alone_take_while_pulls_nothing_from_a_stream_past_the_answer() {
    build_pool(1).install(|| {
        let stream = (0..).inspect(|n| assert!(*n <= 5, "it would block here"));
        assert_eq!(stream.par_bridge().take_while(|n| *n < 5).count(), 5);
    });
}
