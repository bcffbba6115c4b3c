//! Every source and `collect` target, against std.

#[path = "../common/mod.rs"]
mod common;

mod collections;
mod custom;
mod drops;
mod slices;
mod strings;
mod surface;
mod targets;
mod trees;

use std::fmt::Debug;

use parlin::prelude::*;
use proptest::prelude::*;

/// Lengths near 0, the SIMD width, the length of a long inner pipeline and that of a storage chunk.
fn generate_lengths() -> impl Strategy<Value = usize> {
    prop_oneof![0..4_usize, 0..70_usize, 1022..1027_usize, 4094..4099_usize, 9000..20_000_usize]
}

/// Small numbers, so that many are equal.
fn generate_numbers() -> impl Strategy<Value = Vec<u32>> {
    (generate_lengths(), any::<u32>(), 1..40_u32).prop_map(|(len, seed, range)| {
        let mix = |i: u32| (i ^ seed).wrapping_mul(0x9E37_79B9).rotate_left(9).wrapping_mul(i | 1);
        (0..len as u32).map(|i| (mix(i) >> 8) % range).collect()
    })
}

/// The items, by a reduction. It splits the source every few positions, whatever the schedule.
fn collect_by_reduction<I: ParallelIterator>(iter: I) -> Vec<I::Item> {
    iter.map(|item| vec![item]).reduce(Vec::new, |mut left, right| {
        left.extend(right);
        left
    })
}

/// Checks a source's items when it is collected, split finely, and searched.
#[track_caller]
fn check<I>(source: impl Fn() -> I + Sync, expected: impl IntoIterator<Item = I::Item>)
where
    I: ParallelIterator<Item: Debug + PartialEq + Sync>,
{
    let expected = Vec::from_iter(expected);
    common::at_each_thread_count(|| {
        assert_eq!(source().collect::<Vec<_>>(), expected);
        assert_eq!(collect_by_reduction(source()), expected);
        let middle = expected.get(expected.len() / 2);
        assert_eq!(source().find_first(|item| Some(item) == middle).as_ref(), middle);
    });
}

/// Also checks its length, and its items when it is reversed and zipped with something shorter.
#[track_caller]
fn check_indexed<I>(source: impl Fn() -> I + Sync, expected: impl IntoIterator<Item = I::Item>)
where
    I: IndexedParallelIterator<Item: Debug + PartialEq + Sync>,
{
    let expected = Vec::from_iter(expected);
    let most = 0..expected.len() * 3 / 4;
    assert_eq!(source().len(), expected.len());
    common::at_each_thread_count(|| {
        let pairs: Vec<_> = source().rev().zip(most.clone()).collect();
        let expected = expected.iter().rev().zip(most.clone());
        assert!(pairs.iter().map(|(item, i)| (item, *i)).eq(expected));
    });
    check(source, expected);
}
