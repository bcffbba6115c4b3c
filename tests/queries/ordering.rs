//! `order_by`, `then_by` and selection.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parlin::prelude::*;
use parlin::scheduler::Limited;
use parlin::{CancellationToken, Cancelled, TotalOrd};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{DropTracker, Gauge, at_each_thread_count, build_pool, create_seeded_config};
use crate::hash_row;

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn several_criteria(rows in vec((0..4_u8, "[a-c]{0,2}", any::<u8>()), 0..600), n in 0..80_usize) {
        let expected = rows.iter().sorted_by_key(|row| (Reverse(row.0), &row.1)).collect_vec();
        let reversed = rows.iter().sorted_by_key(|row| (&row.1, Reverse(row.0))).collect_vec();
        at_each_thread_count(|| {
            let ordered = rows.par_iter().order_by_descending(|row| row.0).then_by(|row| &row.1);
            assert_eq!(ordered.clone().collect::<Vec<_>>(), expected);
            assert_eq!(ordered.take(n).collect::<Vec<_>>(), expected[..n.min(rows.len())]);
            let ordered = rows.par_iter().order_with(|a, b| a.1.cmp(&b.1));
            assert_eq!(ordered.then_by_descending(|row| row.0).collect::<Vec<_>>(), reversed);
        });
    }
}

#[test]
fn long_inputs_are_ordered_and_selected_stably() {
    const LEN: usize = 60_000;
    let patterns: [fn(&usize) -> usize; 4] =
        [|row| hash_row(*row, 500), |row| row / 3, |row| (LEN - row) / 3, |_| 0];
    for key in patterns {
        let ascending = (0..LEN).sorted_by_key(key).collect_vec();
        let descending = (0..LEN).sorted_by_key(|row| Reverse(key(row))).collect_vec();
        at_each_thread_count(|| {
            let rows = || (0..LEN).into_par_iter();
            assert!(rows().order_by(key).collect::<Vec<_>>() == ascending);
            assert!(rows().order_by_descending(key).collect::<Vec<_>>() == descending);
            for n in [0, 1, 10, 9_000, usize::MAX] {
                assert!(
                    rows().order_by(key).take(n).collect::<Vec<_>>() == ascending[..n.min(LEN)]
                );
            }
        });
    }
}

#[test]
fn integer_keys_of_any_width_combine_in_either_direction() {
    for len in [95, 96, 511, 20_000] {
        check_combined_integer_keys(len);
    }
}

fn check_combined_integer_keys(len: usize) {
    let rows = (0..len).map(|row| (hash_row(row, 7) as i8 - 3, hash_row(row, 3000), row));
    let rows = rows.map(|(a, b, row)| (a, (b as i64 - 1500) << 50, row)).collect_vec();
    let expected = rows.iter().sorted_by_key(|row| (Reverse(row.0), row.1)).collect_vec();
    let reversed = rows.iter().sorted_by_key(|row| (row.1, Reverse(row.0))).collect_vec();
    let widest = rows.iter().sorted_by_key(|row| Reverse(row.1)).collect_vec();
    at_each_thread_count(|| {
        let ordered = rows.par_iter().order_by_descending(|row| row.0).then_by(|row| row.1);
        assert!(ordered.collect::<Vec<_>>() == expected);
        let ordered = rows.par_iter().order_by(|row| row.1).then_by_descending(|row| row.0);
        assert!(ordered.clone().collect::<Vec<_>>() == reversed);
        // The three keys span more than two words.
        assert!(ordered.then_by(|row| row.2).collect::<Vec<_>>() == reversed);
        let ordered = rows.par_iter().order_by_descending(|row| i128::from(row.1) << 64);
        assert!(ordered.collect::<Vec<_>>() == widest);
    });
}

#[test]
fn numbers_are_ordered_by_themselves_in_either_direction() {
    fn check_order<T: Ord + Copy + Send + Sync>(items: &[T]) {
        let ascending = items.iter().copied().sorted().collect_vec();
        let descending = ascending.iter().copied().rev().collect_vec();
        let middle = items.len() / 2;
        at_each_thread_count(|| {
            let items = || items.par_iter().copied();
            assert!(items().order().collect::<Vec<_>>() == ascending);
            let ordered = items().with_degree_of_parallelism(2).order_descending();
            assert!(ordered.clone().collect::<Vec<_>>() == descending);
            assert!(ordered.take(middle).collect::<Vec<_>>() == descending[..middle]);
            assert!(items().order_descending().nth(middle) == Some(descending[middle]));
        });
    }

    for (len, key_count) in [(100, 1 << 30), (40_000, 300), (40_000, 1 << 30)] {
        let keys = (0..len).map(|row| hash_row(row, key_count) as i32 - key_count as i32 / 2);
        check_order(&keys.clone().collect_vec());
        check_order(&keys.map(|key| TotalOrd(f64::from(key))).collect_vec());
    }
}

#[test]
fn an_order_under_options_is_stable_too() {
    let key = |row: &usize| hash_row(*row, 500);
    let token = CancellationToken::new();
    for len in [0, 4_097, 12_289, 50_000] {
        let expected = (0..len).sorted_by_key(|row| Reverse(key(row))).collect_vec();
        at_each_thread_count(|| {
            let ordered = || (0..len).into_par_iter().order_by_descending(key);
            assert!(ordered().with_cancellation(&token).collect() == Ok(expected.clone()));
            assert!(ordered().with_degree_of_parallelism(2).collect::<Vec<_>>() == expected);
            assert!(ordered().with_scheduler(Limited::new(2)).collect::<Vec<_>>() == expected);
            let by_comparator = (0..len).into_par_iter().order_with(|a, b| key(b).cmp(&key(a)));
            assert!(by_comparator.with_cancellation(&token).collect() == Ok(expected.clone()));
            let top = ordered().take(len / 4).with_degree_of_parallelism(2);
            assert!(top.collect::<Vec<_>>() == expected[..len / 4]);
        });
    }
}

#[test]
fn an_order_stays_indexed() {
    let top = (0..100).into_par_iter().order_by(|n| n % 10).take(3);
    assert_eq!(top.len(), 3);
    assert_eq!(top.rev().zip(['a', 'b']).collect::<Vec<_>>(), [(20, 'a'), (10, 'b')]);
}

#[test]
fn keys_are_computed_once_and_selection_compares_each_item_about_once() {
    const LEN: usize = 100_000;
    at_each_thread_count(|| {
        let calls = AtomicUsize::new(0);
        let count = || calls.fetch_add(1, Ordering::Relaxed);
        let numbers = || (0..LEN).par_map(|row| hash_row(row, LEN));
        assert_eq!(numbers().order_by(|n| (count(), *n).1).count(), LEN);
        assert_eq!(calls.swap(0, Ordering::Relaxed), LEN);
        assert_eq!(numbers().order_with(|a, b| (count(), a.cmp(b)).1).take(10).count(), 10);
        assert!(calls.into_inner() < 2 * LEN);
    });
}

#[test]
fn items_floats_and_borrowed_keys_combine() {
    let floats = [f64::NAN, 1.5, -0.0, 0.0, f64::NEG_INFINITY, -2.0];
    let new_row = |row| (hash_row(row, 900).to_string(), floats[hash_row(row + 1, 6)], row);
    let rows = (0..6_000).map(new_row).collect_vec();
    let expected = rows.iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let expected = expected.map(|row| row.2).collect_vec();
    let names = rows.iter().map(|row| &row.0).sorted().collect_vec();
    at_each_thread_count(|| {
        let by_float = || rows.clone().into_par_iter().order_by_descending(|row| TotalOrd(row.1));
        let by_ref = by_float().then_by_ref(|row| row.0.as_str());
        assert!(by_ref.map(|row| row.2).collect::<Vec<_>>() == expected);
        let by_comparator = by_float().then_with(|a, b| a.0.cmp(&b.0));
        assert!(by_comparator.map(|row| row.2).collect::<Vec<_>>() == expected);

        let unsorted_names = || rows.par_iter().map(|row| &row.0);
        assert!(unsorted_names().order().collect::<Vec<_>>() == names);
        assert!(unsorted_names().order_descending().rev().collect::<Vec<_>>() == names);
    });
}

#[test]
fn a_prefix_of_an_order_is_selected() {
    const LEN: usize = 50_000;
    let expected = (0..LEN).sorted_by_key(|row| hash_row(*row, 9_000)).collect_vec();
    let token = CancellationToken::new();
    at_each_thread_count(|| {
        let call_count = AtomicUsize::new(0);
        let ordered = || {
            (0..LEN).into_par_iter().order_with(|a, b| {
                call_count.fetch_add(1, Ordering::Relaxed);
                hash_row(*a, 9_000).cmp(&hash_row(*b, 9_000))
            })
        };
        let check = |actual: Vec<usize>, expected: &[usize]| {
            assert_eq!(actual, expected);
            assert!(call_count.swap(0, Ordering::Relaxed) < 3 * LEN, "the whole input was sorted");
        };
        check(Vec::from_iter(ordered().first()), &expected[..1]);
        check(Vec::from_iter(ordered().nth(7)), &expected[7..8]);
        check(ordered().skip(5).take(3).collect(), &expected[5..8]);
        check(ordered().map(|row| row).take(4).collect(), &expected[..4]);
        check(Vec::from_iter(ordered().with_cancellation(&token).first().unwrap()), &expected[..1]);

        let by_key = || (0..LEN).into_par_iter().order_by(|row| hash_row(*row, 9_000));
        for index in [3_000, LEN / 2, LEN - 1, LEN] {
            assert_eq!(by_key().nth(index).as_ref(), expected.get(index));
        }
        assert!(by_key().skip(9_000).take(5_000).collect::<Vec<_>>() == expected[9_000..14_000]);
        let odd_row = expected.iter().filter(|row| *row % 2 == 1).nth(20);
        assert_eq!(by_key().filter(|row| row % 2 == 1).nth(20).as_ref(), odd_row);
    });
}

/// The bound is a number of key calls, so it does not depend on the machine's speed.
#[test]
fn a_cancellation_stops_each_phase_of_the_sort() {
    const LEN: usize = 150_000;
    let run = |cancel_at_call: usize| {
        let token = CancellationToken::new();
        let tracker = DropTracker::default();
        let call_count = AtomicUsize::new(0);
        let rows = (0..LEN).par_map(|row| tracker.item(hash_row(row, usize::MAX)));
        let ordered = rows.order_by_ref(|row| {
            if call_count.fetch_add(1, Ordering::Relaxed) == cancel_at_call {
                token.cancel();
            }
            &row.value
        });
        let result = build_pool(1).install(|| ordered.with_cancellation(&token).count());
        assert_eq!(tracker.live_count(), 0);
        (result, call_count.into_inner())
    };
    let (result, total_calls) = run(usize::MAX);
    assert_eq!(result, Ok(LEN));
    for cancel_at_call in [0, total_calls / 4, total_calls * 3 / 4] {
        let (result, call_count) = run(cancel_at_call);
        assert_eq!(result, Err(Cancelled));
        assert!(call_count - cancel_at_call < LEN / 8, "{call_count} calls for {cancel_at_call}");
    }
}

#[test]
fn a_degree_of_parallelism_bounds_the_threads_of_the_sort() {
    let gauge = Gauge::default();
    let compare = |a: &usize, b: &usize| gauge.during(|| a.cmp(b));
    let ordered = (0..20_000).par_map(|row| hash_row(row, 20_000)).order_with(compare);
    let sorted: Vec<_> = build_pool(8).install(|| ordered.with_degree_of_parallelism(2).collect());
    assert!(sorted.is_sorted());
    assert!(gauge.peak() <= 2, "{} threads compared at once", gauge.peak());
}

#[test]
fn any_range_of_an_order_of_integers_is_selected() {
    let numbers = (0..50_000).map(|row| crate::hash_row(row, 20_000) as i32 - 99).collect_vec();
    let expected = numbers.iter().copied().sorted_by_key(|number| Reverse(*number)).collect_vec();
    let ranges =
        [0..0, 0..1, 1..2, 7..7, 9..900, 25_000..25_001, 49_999..50_000, 3..50_002, 50_000..50_001];
    for range in ranges {
        let ordered = numbers.par_iter().copied().order_descending();
        let selected: Vec<_> = ordered.skip(range.start).take(range.len()).collect();
        assert!(
            selected.iter().eq(expected.iter().skip(range.start).take(range.len())),
            "{range:?}"
        );
    }
}

#[test]
fn collecting_large_ordered_items_does_not_overflow_the_stack() {
    let arrays = (0..40_u8).into_par_iter().rev().map(|i| [i; 256 << 10]);
    let sorted: Vec<_> = arrays.order_by(|array| array[0]).collect();
    assert!(sorted.iter().map(|array| array[9]).eq(0..40));
}
