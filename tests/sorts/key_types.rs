//! Each kind of key that the radix sort supports gives the order of `Ord`, and is recognised.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parlin::TotalOrd;
use parlin::prelude::*;

use crate::common::{at_each_thread_count, build_pool};
use crate::inputs::{Input, Pattern, generate_each_pattern, hash};

/// Long enough for a parallel distribution.
const LEN: usize = 33_000;

/// Checks that `par_sort_by_key` is stable, and calls `key` less often than a comparison sort.
fn check_key<K: Ord>(key: impl Fn(u64) -> K + Sync) {
    let type_name = std::any::type_name::<K>();
    for pattern in [Pattern::Random, Pattern::Skewed] {
        let mut records = Input { pattern, len: LEN, seed: 1 }.records();
        let call_count = AtomicUsize::new(0);
        let counted_key = |record: &(u64, usize)| {
            call_count.fetch_add(1, Relaxed);
            key(record.0)
        };
        build_pool(2).install(|| records.par_sort_by_key(counted_key));
        assert!(records.is_sorted_by_key(|record| (key(record.0), record.1)), "{type_name}");
        assert!(call_count.into_inner() < 12 * LEN, "{type_name} was sorted by comparisons");
    }
}

fn to_char(bits: u64) -> char {
    char::from_u32(bits as u32 % 0x11_0000).unwrap_or('?')
}

#[test]
fn scalar_keys() {
    check_key(|bits| Reverse(bits as i16));
    check_key(to_char);
    check_key(|bits| TotalOrd(f32::from_bits(bits as u32)));
    check_key(|bits| Reverse(TotalOrd(f64::from_bits(bits))));
    check_key(|bits| i128::from(bits as i8) << 64 | i128::from(hash(bits)));
}

#[test]
fn tuple_keys() {
    check_key(|bits| (bits % 2 == 0, bits as i64));
    check_key(|bits| (bits as i8, Reverse((bits >> 8) as i32)));
    check_key(|bits| Reverse((bits as u32 % 5, bits as i64 % 7, (bits >> 32) as i32)));
    check_key(|bits| ((bits % 100).to_string(), Reverse(bits)));
}

#[test]
fn references_as_keys() {
    let strings: Vec<_> =
        (0..5_000).map(|index| format!("{:x}", hash(index) >> (index % 60))).collect();
    let numbers: Vec<_> = (0..5_000).map(|index| hash(index) as i32).collect();
    check_key(|bits| Reverse(&strings[bits as usize % strings.len()]));
    check_key(|bits| strings[bits as usize % strings.len()].as_bytes());
    check_key(|bits| &numbers[bits as usize % numbers.len()]);
}

#[test]
fn numbers_as_their_own_keys() {
    fn check_items<T: Ord + Copy + Send + Sync>(input: Input, convert: fn(u64) -> T) {
        let mut items: Vec<_> = input.keys().into_iter().map(convert).collect();
        let mut expected = items.clone();
        expected.sort_unstable();
        items.par_sort_unstable();
        assert!(items == expected, "{input:?}");
    }
    for input in generate_each_pattern(LEN) {
        check_items(input, |bits| Reverse(to_char(bits)));
        check_items(input, |bits| bits % 3 == 0);
    }
}

/// Most strings share a prefix of many words, and a few diverge from it at each offset.
#[test]
fn strings_with_a_common_prefix_and_outliers_sort_stably() {
    let prefix = "https://www.example.com/".repeat(12);
    let new_string = |index: u64| match hash(index) % 1_000 {
        0 => format!(
            "{}{}",
            &prefix[..index as usize % prefix.len()],
            ["", "!", "~"][index as usize % 3]
        ),
        1..600 => format!("{prefix}duplicate"),
        _ => format!("{prefix}{}", hash(index) % 3_000),
    };
    let strings: Vec<_> = (0..12_000).map(new_string).collect();
    let mut expected: Vec<_> = strings.iter().map(String::as_str).collect();
    expected.sort();
    at_each_thread_count(|| {
        let mut slices: Vec<_> = strings.iter().map(String::as_str).collect();
        slices.par_sort();
        assert!(slices.iter().zip(&expected).all(|(a, b)| std::ptr::eq(*a, *b)));
    });
}
