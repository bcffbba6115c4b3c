//! Per-key reductions have one grouping, whatever the schedule and the thread count.

use std::sync::{Barrier, Mutex};

use itertools::Itertools;
use parlin::prelude::*;

use crate::common::{at_each_thread_count, build_pool, run_with_timeout};
use crate::hash_row;

/// An operator that is not associative, so that its result identifies the grouping.
fn mix(earlier: u64, later: u64) -> u64 {
    (earlier.rotate_left(17) ^ later).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(1)
}

/// Checks that `query` returns one result, twice at each thread count.
fn check_reproducible<R: PartialEq + Send>(query: impl Fn() -> R + Sync) {
    let results = Mutex::new(Vec::new());
    for _ in 0..2 {
        at_each_thread_count(|| {
            let result = query();
            results.lock().unwrap().push(result);
        });
    }
    assert!(results.into_inner().unwrap().iter().all_equal());
}

fn mix_by_key(rows: impl ParallelIterator<Item = usize>, key_count: usize) -> Vec<(usize, u64)> {
    let fold = |acc, row| mix(acc, row as u64);
    rows.aggregate_by(|row| hash_row(*row, key_count), || 0, fold, mix).collect()
}

#[test]
fn float_sums_and_means_have_one_bit_pattern() {
    let value = |row: &usize| 1.1_f64.powi(hash_row(row + 1, 200) as i32);
    let key = |row: &usize| hash_row(*row, 50);
    check_reproducible(|| {
        let rows = || (0..40_000).into_par_iter();
        let sums: Vec<_> = rows().sum_by(key, value).collect();
        let means: Vec<_> = rows().average_by(key, value).collect();
        (sums, means)
    });
}

#[test]
fn the_grouping_is_fixed_at_each_size_and_key_count() {
    // The last size has several subtrees of morsels.
    for (len, key_count) in [(9, 2), (1_000, 7), (70_000, 30_000), (1_200_000, 100)] {
        check_reproducible(|| {
            mix_by_key((0..len).into_par_iter().filter(|n| n % 5 > 0), key_count)
        });
    }
}

#[test]
fn the_grouping_is_fixed_for_inner_iterators_of_any_length() {
    let inner = |outer: usize| outer..outer + [3, 1_023, 0, 1_024, 1, 1_025, 9_000][outer % 7];
    for len in [1, 2, 45] {
        let outer = || (1..=len).into_par_iter();
        check_reproducible(|| mix_by_key(outer().flat_map(inner), 20));
        check_reproducible(|| mix_by_key(outer().flat_map_iter(inner).flat_map(|n| 0..n % 3), 20));
    }
}

#[test]
fn the_grouping_is_fixed_after_a_join_a_bridge_or_a_counting_adaptor() {
    check_reproducible(|| {
        let right_key = |row: &usize| if *row < 1_500 { 0 } else { row % 700 };
        let pairs = (0..9_000_usize).into_par_iter().join(0..3_000, |row| row % 900, right_key);
        mix_by_key(pairs.map(|(left, right)| left + right), 20)
    });
    check_reproducible(|| mix_by_key((0..70_000).par_bridge(), 20));
    check_reproducible(|| {
        mix_by_key((0..70_000).into_par_iter().filter(|row| row % 3 > 0).take(40_000), 20)
    });
}

#[test]
fn the_folds_of_a_short_input_overlap() {
    run_with_timeout(|| {
        let barrier = Barrier::new(4);
        let fold = |count: usize, _| {
            barrier.wait();
            count + 1
        };
        let counts = (0..4).into_par_iter().aggregate_by(|_| (), || 0, fold, |a, b| a + b);
        assert_eq!(build_pool(4).install(|| counts.collect::<Vec<_>>()), [((), 4)]);
    });
}
