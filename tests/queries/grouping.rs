//! Grouping, per-key reductions, `distinct` and the set operators.

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parlin::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, build_pool, create_seeded_config, wait_until};
use crate::keys::{Colliding, generate_integer_keys, generate_mixed_keys};
use crate::{compose, create_affine, group_sequentially, hash_row};

/// Checks every operator that works by key, on rows that are their own indices.
fn check_by_key<K: Hash + Eq + Send + Sync + Debug>(keys: &[K]) {
    let key = |row: &usize| &keys[*row];
    let groups = group_sequentially(0..keys.len(), key);
    let rows = || (0..keys.len()).into_par_iter();
    let counts = groups.iter().map(|(key, rows)| (*key, rows.len())).collect_vec();
    let sums = groups.iter().map(|(key, rows)| (*key, rows.iter().sum())).collect_vec();
    let composed = (groups.iter())
        .map(|(key, rows)| (*key, rows.iter().map(|row| create_affine(*row)).fold((1, 0), compose)))
        .collect_vec();
    at_each_thread_count(|| {
        assert!(rows().group_by(key).collect::<Vec<_>>() == groups);
        assert!(rows().count_by(key).collect::<Vec<_>>() == counts);
        assert!(rows().sum_by(key, |row| *row).collect::<Vec<_>>() == sums);
        let folded =
            rows().aggregate_by(key, || (1, 0), |f, row| compose(f, create_affine(row)), compose);
        assert!(folded.collect::<Vec<_>>() == composed);
        let firsts: Vec<_> = rows().distinct_by(key).collect();
        assert!(groups.iter().map(|(_, rows)| rows[0]).eq(firsts));
        let distinct: Vec<_> = keys.par_iter().distinct().collect();
        assert!(groups.iter().map(|(key, _)| *key).eq(distinct));
    });
}

fn check_sets<K: Hash + Eq + Sync>(left: &[K], right: &[K]) {
    let in_right: HashSet<_> = right.iter().collect();
    let union = left.iter().chain(right).unique().collect_vec();
    let (both, only_left): (Vec<_>, Vec<_>) =
        left.iter().unique().partition(|item| in_right.contains(item));
    at_each_thread_count(|| {
        assert!(left.par_iter().union(right).collect::<Vec<_>>() == union);
        assert!(left.par_iter().intersect(right).collect::<Vec<_>>() == both);
        assert!(left.par_iter().except(right).collect::<Vec<_>>() == only_left);
    });
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn integer_key_distributions(left in generate_integer_keys(0..3_000), right in generate_integer_keys(0..500)) {
        check_by_key(&left);
        check_sets(&left, &right);
    }

    #[test]
    fn string_keys(left in vec("[a-d]{0,4}", 0..400), right in vec("[a-d]{0,3}", 0..60)) {
        check_by_key(&left);
        check_sets(&left, &right);
    }

    #[test]
    fn colliding_hashes(left in vec(any::<u8>(), 0..400), right in vec(any::<u8>(), 0..200)) {
        let [left, right] = [left, right].map(|keys| keys.into_iter().map(Colliding).collect_vec());
        check_by_key(&left);
        check_sets(&left, &right);
    }

    #[test]
    fn reductions_and_means(keys in generate_integer_keys(0..3_000)) {
        let key = |row: &usize| keys[*row];
        let groups = group_sequentially(0..keys.len(), key);
        let means = (groups.iter())
            .map(|(key, rows)| (*key, rows.iter().sum::<usize>() as f64 / rows.len() as f64))
            .collect_vec();
        let (front, back) = (0..keys.len() / 2, keys.len() / 2..keys.len());
        let union = back.clone().chain(front.clone()).unique_by(key).collect_vec();
        at_each_thread_count(|| {
            let rows = || (0..keys.len()).into_par_iter();
            assert_eq!(rows().average_by(key, |row| *row).collect::<Vec<_>>(), means);
            let lists = rows().map(|row| vec![row]);
            let concatenated = lists.reduce_by(|list| key(&list[0]), |a, b| [a, b].concat());
            assert_eq!(concatenated.collect::<Vec<_>>(), groups);
            let firsts = back.clone().into_par_iter().union_by(front.clone(), key);
            assert_eq!(firsts.collect::<Vec<_>>(), union);
        });
    }

    #[test]
    fn keys_that_borrow_from_owned_items(words in vec("[a-d]{2,4}", 0..400)) {
        let groups = group_sequentially(words.clone(), |word| word[..2].to_owned());
        let counts = groups.iter().map(|(key, words)| (key.clone(), words.len())).collect_vec();
        let texts = groups.iter().map(|(key, words)| (key.clone(), words.concat())).collect_vec();
        let firsts = groups.iter().map(|(_, words)| words[0].clone()).collect_vec();
        at_each_thread_count(|| {
            let items = || words.clone().into_par_iter();
            assert_eq!(items().group_by_ref(|word| &word[..2]).collect::<Vec<_>>(), groups);
            assert_eq!(items().count_by_ref(|word| &word[..2]).collect::<Vec<_>>(), counts);
            assert_eq!(items().distinct_by_ref(|word| &word[..2]).collect::<Vec<_>>(), firsts);
            let append = |text: String, word: String| text + &word;
            let folded = items().aggregate_by_ref(|word| &word[..2], String::new, append, append);
            assert_eq!(folded.collect::<Vec<_>>(), texts);
        });
    }
}

#[test]
fn empty_inputs() {
    check_by_key::<u64>(&[]);
    for (left, right) in [(&[][..], &[][..]), (&[1, 1], &[]), (&[], &[2_u64, 2])] {
        check_sets(left, right);
    }
}

/// The tables must switch between direct indexing, hashing, prefetching and runs of equal keys.
#[test]
fn a_key_distribution_that_changes_along_the_input() {
    let keys = generate_mixed_keys(240_000);
    check_by_key(&keys);
    check_sets(&keys[..130_000], &keys[70_000..]);
}

/// Sparse keys that rarely repeat are appended without a lookup, until the table is replaced.
#[test]
fn many_sparse_keys_across_several_appending_tables() {
    let key = |row: &usize| (hash_row(*row, 400_000) as u64).wrapping_mul(0x2545_F491_4F6C_DD1D);
    let expected = (0..600_000).unique_by(key).collect_vec();
    for thread_count in [1, 3] {
        let firsts = (0..600_000).into_par_iter().distinct_by(key);
        assert!(build_pool(thread_count).install(|| firsts.collect::<Vec<_>>()) == expected);
    }
}

/// While the first row waits for the second, the other thread steals ever shorter ranges from the back.
/// The long ones fill tables, and the short ones store their rows.
#[test]
fn stolen_runs_of_any_length_keep_their_order() {
    fn check_stolen_runs<K: Hash + Eq + Clone + Send + Sync + Debug>(keys: &[K]) {
        let rows = || {
            let second_row_count = AtomicUsize::new(0);
            (0..keys.len()).into_par_iter().inspect(move |row| match row {
                0 => wait_until(|| second_row_count.load(Ordering::Relaxed) == 1),
                1 => _ = second_row_count.fetch_add(1, Ordering::Relaxed),
                _ => {}
            })
        };
        let key = |row: &usize| keys[*row].clone();
        let groups = group_sequentially(0..keys.len(), key);
        let counts = groups.iter().map(|(key, rows)| (key.clone(), rows.len())).collect_vec();
        let first_rows = groups.iter().map(|(_, rows)| rows[0]).collect_vec();
        build_pool(2).install(|| {
            assert_eq!(rows().group_by(key).collect::<Vec<_>>(), groups);
            assert_eq!(rows().count_by(key).collect::<Vec<_>>(), counts);
            assert_eq!(rows().distinct_by(key).collect::<Vec<_>>(), first_rows);
        });
    }
    // The key counts are on both sides of the capacities at which an index is rebuilt.
    for key_count in [1, 127, 128, 129, 2_048, 2_049, 30_000] {
        let numbers = (0..30_000).map(|row| hash_row(row, key_count) as u64).collect_vec();
        check_stolen_runs(&numbers);
        check_stolen_runs(&numbers.iter().map(|number| number << 30).collect_vec());
        check_stolen_runs(&numbers.iter().map(|number| [*number; 2]).collect_vec());
        check_stolen_runs(&numbers.iter().map(u64::to_string).collect_vec());
    }
}

#[test]
fn byte_keys_are_counted_in_order_of_first_appearance() {
    let key = |row: &usize| hash_row(*row, 1 + row / 100) as i8;
    let groups = group_sequentially(0..40_000, key);
    let expected = groups.iter().map(|(key, rows)| (*key, rows.len())).collect_vec();
    at_each_thread_count(|| {
        assert_eq!((0..40_000).into_par_iter().count_by(key).collect::<Vec<_>>(), expected);
        let rows = (0..80_000).into_par_iter().filter(|row| *row < 40_000);
        let counts = rows.count_by(|row| key(row) as u8).map(|(key, count)| (key as i8, count));
        assert_eq!(counts.collect::<Vec<_>>(), expected);
        assert_eq!((0..0).into_par_iter().count_by(key).count(), 0);
    });
}

#[test]
fn signed_keys_around_zero_and_at_the_limits() {
    let keys = (0..5_000).map(|row| hash_row(row, 600) as i64 - 300).chain([i64::MIN, i64::MAX]);
    let expected = group_sequentially(keys.clone(), |key| *key);
    let groups = keys.collect_vec().into_par_iter().group_by(|key| *key);
    assert!(groups.collect::<Vec<_>>() == expected);
}

/// The larger size takes minutes without optimisation.
const ROW_COUNT: usize = if cfg!(debug_assertions) { 400_000 } else { 10_000_000 };

#[test]
fn few_many_and_dominant_keys() {
    let key_functions: [fn(&usize) -> usize; 3] = [
        |row| hash_row(*row, 10),
        |row| hash_row(*row, ROW_COUNT / 10),
        |row| if hash_row(*row, 10) > 0 { 0 } else { *row },
    ];
    for key in key_functions {
        let expected = group_sequentially(0..ROW_COUNT, key);
        at_each_thread_count(|| {
            assert!((0..ROW_COUNT).into_par_iter().group_by(key).collect::<Vec<_>>() == expected);
        });
    }
}

#[test]
fn inner_pipelines_and_streams_keep_their_order() {
    let inner = |outer: usize| outer * 30_000..outer * 30_000 + [3, 25_000, 0, 1_500][outer % 4];
    let key = |row: &usize| hash_row(*row, 50_000);
    let expected = group_sequentially((0..12).flat_map(inner), key);
    at_each_thread_count(|| {
        let nested = (0..12).into_par_iter().flat_map(inner).group_by(key);
        assert!(nested.collect::<Vec<_>>() == expected);
        let bridged = (0..12).flat_map(inner).par_bridge().group_by(key);
        assert!(bridged.collect::<Vec<_>>() == expected);
        let bridged = (0..12).flat_map(inner).par_bridge().distinct_by(key);
        assert!(expected.iter().map(|(_, rows)| rows[0]).eq(bridged.collect::<Vec<_>>()));
    });
}

#[test]
fn the_first_of_equal_items_is_kept() {
    let items = (0..100_000).map(|row| hash_row(row, 1 << 17) as u64).collect_vec();
    let address = |item: &u64| std::ptr::from_ref(item).addr();
    let expected = items.iter().unique().map(address).collect_vec();
    at_each_thread_count(|| {
        assert!(items.par_iter().distinct().map(address).collect::<Vec<_>>() == expected);
    });
}

#[test]
fn unordered_gives_the_same_groups() {
    let key = |row: &usize| hash_row(*row, 1 << 19);
    let expected = group_sequentially(0..100_000, key).into_iter().sorted().collect_vec();
    at_each_thread_count(|| {
        let groups: Vec<_> = (0..100_000).into_par_iter().unordered().group_by(key).collect();
        assert!(groups.into_iter().sorted().collect_vec() == expected);
    });
}

#[test]
fn keys_and_items_need_not_be_sync() {
    #[derive(Hash, PartialEq, Eq)]
    struct NotSync(u8, std::marker::PhantomData<std::cell::Cell<()>>);
    let not_sync = |n| NotSync(n, std::marker::PhantomData);
    let groups = (0..9).into_par_iter().map(not_sync).distinct().group_by(|n| not_sync(n.0 % 2));
    assert_eq!(groups.map(|(_, group)| group.len()).collect::<Vec<_>>(), [5, 4]);
}

/// A key that passes its value to a closure whenever it is hashed, and hashes the result.
struct HookedKey<'a>(usize, &'a (dyn Fn(usize) -> usize + Sync));

impl Hash for HookedKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize((self.1)(self.0));
    }
}

impl PartialEq for HookedKey<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for HookedKey<'_> {}

#[test]
fn a_run_of_equal_keys_is_hashed_about_once() {
    let hash_count = AtomicUsize::new(0);
    let hook = |value| {
        hash_count.fetch_add(1, Ordering::Relaxed);
        value
    };
    let counts = (0..50_000).into_par_iter().count_by(|row| HookedKey(row / 500, &hook));
    assert_eq!(build_pool(1).install(|| counts.filter(|(_, count)| *count == 500).count()), 100);
    let hash_count = hash_count.into_inner();
    assert!(hash_count < 1_000, "{hash_count} hashes for 100 runs");
}

#[test]
fn an_inconsistent_hash_loses_no_item() {
    let hash_count = AtomicUsize::new(0);
    let hook = |_| hash_row(hash_count.fetch_add(1, Ordering::Relaxed), 3_000);
    at_each_thread_count(|| {
        let groups = (0..20_000).into_par_iter().group_by(|row| HookedKey(row % 900, &hook));
        let mut rows: Vec<usize> = groups.flat_map_iter(|(_, rows)| rows).collect();
        rows.sort_unstable();
        assert!(rows.into_iter().eq(0..20_000));
    });
}

/// Integer keys whose accumulators are in a dense array, which is replaced or left for some of them.
#[test]
fn dense_keys_with_outliers_drift_and_extreme_ranges() {
    let generators: [fn(usize) -> u64; 5] = [
        |row| if row % 50 == 7 { u64::MAX - row as u64 % 3 } else { hash_row(row, 900) as u64 },
        |row| (row / 2 + hash_row(row, 3_000)) as u64,
        |row| (hash_row(row, 700) + row / 9_000 * 1_000_000) as u64,
        |row| u64::MAX - hash_row(row, 5_000) as u64,
        |row| if row < 300 { 0 } else { hash_row(row, 20_000) as u64 },
    ];
    for generate_key in generators {
        check_by_key(&(0..36_000).map(generate_key).collect_vec());
    }
}

/// The array is too large for the cache, so its rows are batched, and short runs get none.
#[test]
fn many_dense_keys_are_counted_in_order_of_first_appearance() {
    let key = |row: &usize| {
        if row.is_multiple_of(999) { usize::MAX - row } else { hash_row(*row, 300_000) }
    };
    let groups = group_sequentially(0..500_000, key);
    let expected = groups.iter().map(|(key, rows)| (*key, rows.len())).collect_vec();
    for thread_count in [1, 2, 5] {
        let counts = (0..500_000).into_par_iter().count_by(key);
        assert!(build_pool(thread_count).install(|| counts.collect::<Vec<_>>()) == expected);
    }
}
