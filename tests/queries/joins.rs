//! The joins and `Lookup`.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parlin::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{
    at_each_thread_count, build_pool, create_seeded_config, on_each_pool, run_with_timeout,
};
use crate::keys::{Colliding, generate_integer_keys, generate_mixed_keys};
use crate::{group_sequentially, hash_row};

/// Joins the row indices of two columns of keys in every way.
fn check_joins<K: Hash + Eq + Sync>(left: &[K], right: &[K]) {
    let by_key: HashMap<_, Vec<_>> = right.iter().zip(0_usize..).into_group_map();
    let groups = (left.iter().enumerate())
        .map(|(row, key)| (row, by_key.get(key).cloned().unwrap_or_default()))
        .collect_vec();
    let mut outer = Vec::new();
    for (row, matches) in &groups {
        outer.extend(matches.iter().map(|other| (*row, Some(*other))));
        outer.extend(matches.is_empty().then_some((*row, None)));
    }
    let inner = outer.iter().filter_map(|(row, other)| Some((*row, (*other)?))).collect_vec();
    let left_keys: HashSet<_> = left.iter().collect();
    let unmatched = (0..right.len()).filter(|other| !left_keys.contains(&right[*other]));
    let mut full = outer.iter().map(|(row, other)| (Some(*row), *other)).collect_vec();
    full.extend(unmatched.map(|other| (None, Some(other))));
    let right_outer = full.iter().filter_map(|(row, other)| Some((*row, (*other)?))).collect_vec();
    let (semi, anti): (Vec<_>, Vec<_>) =
        (0..left.len()).partition(|row| !groups[*row].1.is_empty());

    let rows = || (0..left.len()).into_par_iter();
    let others = || 0..right.len();
    let left_key = |row: &usize| &left[*row];
    let right_key = |row: &usize| &right[*row];
    let right_groups = group_sequentially(others(), right_key);
    at_each_thread_count(|| {
        assert!(rows().join(others(), left_key, right_key).collect::<Vec<_>>() == inner);
        assert!(rows().left_join(others(), left_key, right_key).collect::<Vec<_>>() == outer);
        assert!(
            rows().right_join(others(), left_key, right_key).collect::<Vec<_>>() == right_outer
        );
        assert!(rows().full_join(others(), left_key, right_key).collect::<Vec<_>>() == full);
        assert!(rows().group_join(others(), left_key, right_key).collect::<Vec<_>>() == groups);
        assert!(rows().semi_join(others(), left_key, right_key).collect::<Vec<_>>() == semi);
        assert!(rows().anti_join(others(), left_key, right_key).collect::<Vec<_>>() == anti);

        let lookup = others().into_par_iter().to_lookup(right_key);
        let stored = lookup.par_iter().map(|(key, rows)| (*key, rows.to_vec()));
        assert!(stored.collect::<Vec<_>>() == right_groups);
        let pairs = rows().join_lookup(&lookup, left_key).map(|(row, other)| (row, *other));
        assert!(pairs.collect::<Vec<_>>() == inner);
    });
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn integer_key_distributions(left in generate_integer_keys(0..300), right in generate_integer_keys(0..400)) {
        check_joins(&left, &right);
    }

    #[test]
    fn string_keys(left in vec("[a-d]{0,3}", 0..200), right in vec("[a-d]{0,3}", 0..200)) {
        check_joins(&left, &right);
    }

    #[test]
    fn colliding_hashes(left in vec(any::<u8>(), 0..200), right in vec(any::<u8>(), 0..300)) {
        let [left, right] = [left, right].map(|keys| keys.into_iter().map(Colliding).collect_vec());
        check_joins(&left, &right);
        check_joins(&left, &right.into_iter().unique().collect_vec());
    }
}

#[test]
fn eight_matches_for_each_key() {
    let left = (0..10_000).map(|row| hash_row(row, 25_000) as u64).collect_vec();
    check_joins(&left, &(0..160_000).map(|row| row % 20_000).collect_vec());
}

#[test]
fn a_large_right_side_with_unique_keys_or_one_duplicate() {
    let mut right = generate_mixed_keys(60_000).into_iter().unique().collect_vec();
    let left = right.iter().step_by(7).flat_map(|key| [*key, key ^ 1]).collect_vec();
    check_joins(&left, &right);
    right.push(right[0]);
    check_joins(&left, &right);
}

#[test]
fn an_empty_side() {
    for (left, right) in [(&[][..], &[1_u64][..]), (&[1], &[]), (&[], &[])] {
        check_joins(left, right);
    }
}

#[test]
fn equal_keys_give_the_full_product() {
    check_joins(&[0_u64; 300], &[0; 200]);
    check_joins(&[0_u64; 3], &[0; 50_000]);
}

#[test]
fn threads_share_the_matches_of_a_dominant_key() {
    run_with_timeout(|| {
        let barrier = Barrier::new(2);
        let pairs = [()].into_par_iter().join(0..5_000, |()| (), |_| ());
        let pairs = pairs.inspect(|((), row)| _ = [0, 4_999].contains(row).then(|| barrier.wait()));
        assert_eq!(build_pool(2).install(|| pairs.count()), 5_000);
    });
}

#[test]
fn the_left_side_streams() {
    on_each_pool(|_| {
        let endless = || (0..u64::MAX).into_par_iter();
        let right = [(5, 'a'), (5, 'b'), (9, 'c')];
        let pairs = endless().join(right, |n| n % 8, |r| r.0);
        let pairs: Vec<_> = pairs.map(|(n, (_, letter))| (n, letter)).take(3).collect();
        assert_eq!(pairs, [(5, 'a'), (5, 'b'), (13, 'a')]);
        let pairs = endless().right_join(right, |n| n % 8, |r| r.0);
        assert_eq!(pairs.first(), Some((Some(5), (5, 'a'))));
    });
}

/// A probe reads ahead, but must not wait for a full batch of matches.
#[test]
fn a_rare_match_of_an_endless_inner_iterator_is_yielded() {
    run_with_timeout(|| {
        let left = [()].into_par_iter().flat_map_iter(|()| 0..u64::MAX);
        let pairs = left.join([7, 5_000], |n| *n, |n| *n).take(2);
        assert_eq!(pairs.collect::<Vec<_>>(), [(7, 7), (5_000, 5_000)]);
    });
}

/// Such an iterator may wait for the effects of its earlier items.
#[test]
fn a_probe_does_not_read_ahead_in_a_sequential_inner_iterator() {
    let pair_count = AtomicUsize::new(0);
    let check_row = |row: &usize| assert_eq!(pair_count.load(Ordering::Relaxed), *row);
    let left = [()].into_par_iter().flat_map_iter(|()| (0..100).inspect(check_row));
    let pairs = left.join(0..100, |row| *row, |row| *row);
    build_pool(1).install(|| pairs.for_each(|_| _ = pair_count.fetch_add(1, Ordering::Relaxed)));
    assert_eq!(pair_count.into_inner(), 100);
}

#[test]
fn a_search_from_the_back_sees_only_truly_unmatched_items() {
    at_each_thread_count(|| {
        let pairs = || (0..9_000).into_par_iter().right_join([-1, 0, 8_999], |n| *n, |n| *n);
        assert_eq!(pairs().last(), Some((None, -1)));
        assert_eq!(pairs().find_last(|(left, _)| left.is_some()), Some((Some(8_999), 8_999)));
    });
}

#[test]
fn semi_and_anti_joins_need_no_clone() {
    struct NotClone(u8);
    let items = |len| (0..len).par_map(NotClone);
    let matched = items(9).semi_join(items(4), |item| item.0, |item| item.0);
    let unmatched = matched.anti_join(items(2), |item| item.0, |item| item.0);
    assert_eq!(unmatched.map(|item| item.0).collect::<Vec<_>>(), [2, 3]);
}

/// The filter of a narrow set of integers is indexed by their low bits, which other keys share.
#[test]
fn keys_that_equal_a_right_key_modulo_a_power_of_two_do_not_match() {
    let left = (10..40).flat_map(|shift| (90..120).map(move |key| key + (1_u64 << shift)));
    let left = left.chain(0..200).collect_vec();
    check_joins(&left, &(100..110).collect_vec());
    check_joins(&left, &(100..110).chain([105 + (1 << 13)]).collect_vec());
}

#[test]
fn a_search_from_the_back_sees_every_match_of_a_chained_outer_join() {
    at_each_thread_count(|| {
        let pairs = (0..9_000).into_par_iter().right_join([0, 8_999], |n| *n, |n| *n);
        let last = pairs.chain(None).find_last(|_| true);
        assert_eq!(last, Some((Some(8_999), 8_999)));
    });
}

#[test]
fn a_right_join_keeps_the_order_of_unmatched_items_in_large_groups() {
    let right = (0..100_000_u32).into_par_iter();
    let pairs = [1].into_par_iter().right_join(right, |left| *left, |right| right % 3);
    let unmatched: Vec<_> = pairs.filter(|(left, _)| left.is_none()).map(|pair| pair.1).collect();
    assert!(unmatched.into_iter().eq((0..100_000).filter(|right| right % 3 != 1)));
}
