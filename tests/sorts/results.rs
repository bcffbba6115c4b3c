//! Each method gives the same result as std.

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, ptr};

use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, build_pool, catch_panic_message, create_seeded_config};
use crate::inputs::{
    Input, Pattern, SAMPLE_SORT_LEN, generate_each_pattern, generate_inputs, hash,
};

type Record = (u64, usize);

fn apply_to_copy<T: Clone>(items: &[T], change: impl FnOnce(&mut [T])) -> Vec<T> {
    let mut items = items.to_vec();
    change(&mut items);
    items
}

fn sort_by_comparator(records: &mut [Record]) {
    records.par_sort_by(|a, b| a.0.cmp(&b.0));
}

fn sort_unstable_by_comparator(records: &mut [Record]) {
    records.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
}

fn sort_by_key(records: &mut [Record]) {
    records.par_sort_by_key(|record| record.0);
}

fn check_stable(input: Input, sort: fn(&mut [Record])) {
    let records = input.records();
    // Only one permutation has ascending keys, and ascending indices among equal keys. Checking
    // that is much faster than std's sort in a debug build.
    at_each_thread_count(|| {
        let sorted = apply_to_copy(&records, sort);
        assert!(sorted.is_sorted(), "{input:?}");
        assert_is_permutation(&sorted, &records);
    });
}

/// Also checks that the thread count does not affect the order of equal items.
fn check_unstable(input: Input, sort: fn(&mut [Record])) {
    let records = input.records();
    let first_result = OnceLock::new();
    at_each_thread_count(|| {
        let sorted = apply_to_copy(&records, sort);
        assert!(sorted.is_sorted_by_key(|record| record.0), "{input:?}");
        assert_is_permutation(&sorted, &records);
        assert!(*first_result.get_or_init(|| sorted.clone()) == sorted, "{input:?}");
    });
}

fn assert_is_permutation(result: &[Record], records: &[Record]) {
    let mut restored = vec![(0, usize::MAX); records.len()];
    for record in result {
        restored[record.1] = *record;
    }
    assert!(restored == records, "items were lost or changed");
}

fn check_integers<T: Ord + Copy + Send + Sync>(input: Input, convert: fn(u64) -> T) {
    let items: Vec<_> = input.keys().into_iter().map(convert).collect();
    let expected = apply_to_copy(&items, <[T]>::sort_unstable);
    at_each_thread_count(|| {
        assert!(apply_to_copy(&items, <[T]>::par_sort) == expected, "{input:?}")
    });
    assert!(apply_to_copy(&items, <[T]>::par_sort_unstable) == expected, "{input:?}");
}

fn check_selection(input: Input, index: usize) {
    let records = input.records();
    let expected = *input.keys().select_nth_unstable(index).1;
    let first_result = OnceLock::new();
    at_each_thread_count(|| {
        let mut result = records.clone();
        let (before, nth, after) = result.par_select_nth_unstable_by_key(index, |record| record.0);
        assert_eq!((before.len(), nth.0), (index, expected), "{input:?}");
        assert!(before.iter().all(|record| record.0 <= expected), "{input:?}");
        assert!(after.iter().all(|record| record.0 >= expected), "{input:?}");
        assert_is_permutation(&result, &records);
        assert!(*first_result.get_or_init(|| result.clone()) == result);
    });
    assert_eq!(*input.keys().par_select_nth_unstable(index).1, expected);
    let from_end = input.len - 1 - index;
    assert_eq!(*input.keys().par_select_nth_unstable_by(from_end, |a, b| b.cmp(a)).1, expected);
}

/// Each stripe has its own splitters, which must keep the order of equal items in different stripes.
#[test]
fn a_sample_sort_is_stable() {
    let patterns = [Pattern::FewDistinct, Pattern::Narrow, Pattern::AroundZero, Pattern::Skewed];
    for pattern in patterns {
        check_stable(Input { pattern, len: SAMPLE_SORT_LEN, seed: 3 }, sort_by_comparator);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn stable_by_comparator(input in generate_inputs()) {
        check_stable(input, sort_by_comparator);
    }

    #[test]
    fn stable_by_key(input in generate_inputs()) {
        check_stable(input, sort_by_key);
    }

    #[test]
    fn stable_by_cached_key(input in generate_inputs()) {
        check_stable(input, |records| {
            let calls = AtomicUsize::new(0);
            records.par_sort_by_cached_key(|record| {
                calls.fetch_add(1, Ordering::Relaxed);
                record.0
            });
            assert!(calls.into_inner() <= records.len());
        });
    }

    #[test]
    fn unstable_by_comparator(input in generate_inputs()) {
        check_unstable(input, sort_unstable_by_comparator);
    }

    #[test]
    fn unstable_by_key(input in generate_inputs()) {
        check_unstable(input, |records| records.par_sort_unstable_by_key(|record| record.0));
    }

    #[test]
    fn integers_of_each_width(input in generate_inputs(), width in 0..6) {
        match width {
            0 => check_integers(input, |key| key as i8),
            1 => check_integers(input, |key| key as u16),
            2 => check_integers(input, |key| key as i32),
            3 => check_integers(input, |key| key as usize),
            4 => check_integers(input, |key| i128::from(key as i64)),
            _ => check_integers(input, |key| i128::from(key as i64) << 64 | i128::from(hash(key))),
        }
    }

    #[test]
    fn floats_in_total_order(input in generate_inputs()) {
        let specials = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY];
        let mut doubles: Vec<_> = input.keys().into_iter().map(f64::from_bits).collect();
        doubles.extend(specials);
        let mut singles: Vec<_> = input.keys().into_iter().map(|key| key as i64 as f32).collect();
        singles.extend(specials.map(|special| special as f32));
        let expected_doubles = apply_to_copy(&doubles, |floats| floats.sort_by(f64::total_cmp));
        let expected_singles = apply_to_copy(&singles, |floats| floats.sort_by(f32::total_cmp));
        doubles.par_sort_floats();
        singles.par_sort_floats();
        assert!(doubles.iter().zip(expected_doubles).all(|(a, b)| a.to_bits() == b.to_bits()));
        assert!(singles.iter().zip(expected_singles).all(|(a, b)| a.to_bits() == b.to_bits()));
    }

    #[test]
    fn selection(input in generate_inputs(), index: usize) {
        prop_assume!(input.len > 0);
        check_selection(input, index % input.len);
    }

    #[test]
    fn is_sorted(input in generate_inputs()) {
        let keys = input.keys();
        let expected = (keys.is_sorted(), keys.is_sorted_by(|a, b| a > b));
        let by_key = keys.is_sorted_by_key(|key| key / 4096);
        at_each_thread_count(|| {
            assert_eq!((keys.par_is_sorted(), keys.par_is_sorted_by(|a, b| a > b)), expected);
            assert_eq!(keys.par_is_sorted_by_key(|key| key / 4096), by_key);
        });
    }

    #[test]
    fn argsort(input in generate_inputs()) {
        let keys: Vec<_> = input.keys().into_iter().map(u64::cast_signed).collect();
        let mut expected: Vec<_> = (0..keys.len()).collect();
        expected.sort_by_key(|index| keys[*index]);
        at_each_thread_count(|| assert!(keys.par_argsort() == expected));
        assert!(keys.par_argsort_by(i64::cmp) == expected);
        assert!(keys.par_argsort_by_key(|key| Some(*key)) == expected);
    }
}

/// Long enough for each parallel path.
const PARALLEL_LEN: usize = 70_001;

#[test]
fn each_pattern_by_comparator() {
    for input in generate_each_pattern(PARALLEL_LEN) {
        check_stable(input, sort_by_comparator);
        check_unstable(input, sort_unstable_by_comparator);
    }
}

#[test]
fn each_pattern_at_each_short_length() {
    for input in (0..90).flat_map(generate_each_pattern) {
        let records = input.records();
        let expected = apply_to_copy(&records, <[_]>::sort_unstable);
        assert!(apply_to_copy(&records, sort_by_comparator) == expected, "{input:?}");
    }
}

/// A comparator may lock both of its arguments, and rely on their alignment.
#[test]
fn a_comparator_receives_two_distinct_aligned_items() {
    #[repr(align(128))]
    struct Aligned(u64);

    let compare = |a: &Aligned, b: &Aligned| {
        let addresses = [a, b].map(|item| black_box(ptr::from_ref(item).addr()));
        assert!(addresses[0] != addresses[1] && addresses.iter().all(|address| address % 128 == 0));
        a.0.cmp(&b.0)
    };
    let long_input = Input { pattern: Pattern::Random, len: SAMPLE_SORT_LEN, seed: 1 };
    for input in generate_each_pattern(2_500).chain([long_input]) {
        let mut items: Vec<_> = input.keys().into_iter().map(Aligned).collect();
        items.par_sort_by(compare);
        assert!(items.is_sorted_by_key(|item| item.0));
    }
}

#[test]
fn each_pattern_by_radix() {
    for input in generate_each_pattern(PARALLEL_LEN) {
        check_stable(input, sort_by_key);
        check_integers(input, u64::cast_signed);
    }
}

#[test]
fn each_pattern_selected_at_the_ends_and_the_middle() {
    for input in generate_each_pattern(20_000) {
        for index in [0, input.len / 2, input.len - 1] {
            check_selection(input, index);
        }
    }
}

/// Each key has neighbours that differ from it only in low bits, in groups of up to eight.
#[test]
fn long_leaves_of_32_bit_numbers() {
    for (len, group_len) in [(8_192, 1), (20_001, 3), (30_000, 8), (300_000, 2)] {
        let key = |index: u64| (hash(index / group_len) ^ (hash(index) % 64)) as i32;
        let items: Vec<_> = (0..len).map(key).collect();
        let expected = apply_to_copy(&items, <[i32]>::sort_unstable);
        at_each_thread_count(|| {
            assert!(apply_to_copy(&items, <[i32]>::par_sort_unstable) == expected, "{len}");
        });
    }
}

#[test]
fn buckets_that_are_distributed_again() {
    for pattern in [Pattern::Skewed, Pattern::Clustered] {
        let records = Input { pattern, len: 400_000, seed: 1 }.records();
        let sorted = build_pool(3).install(|| apply_to_copy(&records, sort_by_key));
        assert!(sorted.is_sorted());
        assert_is_permutation(&sorted, &records);
    }
}

#[test]
fn strings() {
    for input in generate_each_pattern(9_000) {
        let words: Vec<_> = input.keys().iter().map(u64::to_string).collect();
        let expected = apply_to_copy(&words, <[_]>::sort);
        assert!(apply_to_copy(&words, <[_]>::par_sort) == expected);
        assert!(apply_to_copy(&words, <[_]>::par_sort_unstable) == expected);
        let borrowed: Vec<_> = words.iter().map(String::as_str).collect();
        assert!(apply_to_copy(&borrowed, <[_]>::par_sort_unstable) == expected);
        assert!(words.par_argsort().into_iter().map(|index| &words[index]).eq(&expected));
    }
}

#[test]
fn byte_strings_with_zeros_and_long_shared_prefixes() {
    let new_string = |key: u64| {
        let suffix =
            (0..key % 12).map(|index| [0, 0, 1, 255][(key >> (8 + 2 * index)) as usize % 4]);
        iter::repeat_n(b'/', (key >> 62) as usize * 9).chain(suffix).collect::<Vec<u8>>()
    };
    let keys = Input { pattern: Pattern::Random, len: 140_000, seed: 1 }.keys();
    let strings: Vec<_> = keys.into_iter().map(new_string).collect();
    assert!(
        apply_to_copy(&strings, <[_]>::par_sort_unstable) == apply_to_copy(&strings, <[_]>::sort)
    );
}

#[test]
fn zero_sized_items() {
    let mut units = [(); PARALLEL_LEN];
    units.par_sort();
    units.par_sort_by_key(|()| 1_u32);
    units.par_sort_by_cached_key(|()| 1_u32);
    units.par_sort_unstable();
    assert_eq!(units.par_select_nth_unstable(5).2.len(), PARALLEL_LEN - 6);
    assert!(units.par_argsort().into_iter().eq(0..PARALLEL_LEN));
}

#[test]
fn very_large_items() {
    let keys = Input { pattern: Pattern::Narrow, len: 2_500, seed: 1 }.records();
    let items: Vec<_> = keys.iter().map(|record| (*record, [record.1 as u8; 10_000])).collect();
    let expected = apply_to_copy(&items, |items| items.sort_by_key(|item| item.0.0));
    build_pool(3).install(|| {
        assert!(apply_to_copy(&items, |items| items.par_sort_by_key(|item| item.0.0)) == expected);
        assert!(
            apply_to_copy(&items, |items| items.par_sort_by_cached_key(|item| item.0.0))
                == expected
        );
        assert!(apply_to_copy(&items, <[_]>::par_sort_unstable) == expected);
    });
}

#[test]
fn selecting_past_the_end_names_the_index() {
    let message = catch_panic_message(|| *[1, 2, 3].par_select_nth_unstable(3).1);
    assert_eq!(message, "cannot select index 3 of a slice of length 3");
}
