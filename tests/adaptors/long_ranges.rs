//! Ranges whose length does not fit in `usize`.

use parlin::iter::Source;
use parlin::prelude::*;

use crate::common::{catch_panic_message, on_each_pool};

fn make_open_ended_range() -> parlin::range::Iter<u128> {
    (0..u128::MAX).into_par_iter()
}

fn collect_items<I: ParallelIterator>(iter: I) -> Vec<I::Item> {
    iter.collect()
}

#[test]
fn positional_adaptors_work_without_the_length() {
    on_each_pool(|_| {
        assert_eq!(collect_items(make_open_ended_range().skip(5).take(3).rev()), [7, 6, 5]);
        assert_eq!(
            collect_items(make_open_ended_range().skip(usize::MAX).take(1)),
            [usize::MAX as u128]
        );
        assert_eq!(
            collect_items(make_open_ended_range().skip(1).rev().take(2)),
            [u128::MAX - 1, u128::MAX - 2]
        );
        assert_eq!(
            collect_items(make_open_ended_range().step_by(10).zip(["a", "b"])),
            [(0, "a"), (10, "b")]
        );
        assert_eq!(collect_items(make_open_ended_range().enumerate().skip(2).take(1)), [(2, 2)]);
        assert_eq!(collect_items(make_open_ended_range().chunks(2).take(2)), [[0, 1], [2, 3]]);
        assert_eq!(collect_items(make_open_ended_range().intersperse(9).take(4)), [0, 9, 1, 9]);
        assert_eq!(collect_items(make_open_ended_range().interleave([7]).take(4)), [0, 7, 1, 2]);
        assert_eq!(collect_items(make_open_ended_range().interleave_shortest([7])), [0, 7, 1]);
        assert_eq!(
            collect_items(make_open_ended_range().filter(|i| i % 2 == 1).skip(2000).take(2)),
            [4001, 4003]
        );
        assert_eq!(
            collect_items(make_open_ended_range().flat_map(|_| 0..u128::MAX).take(2)),
            [0, 1]
        );
        assert!(make_open_ended_range().gt([0, 1]) && make_open_ended_range().ne([0, 1]));
    });
}

#[test]
fn a_long_step_reaches_the_end() {
    on_each_pool(|_| {
        let (all, step) = (0..=u64::MAX, 1 << 60);
        let expected: Vec<_> = all.clone().step_by(step).collect();
        assert_eq!(collect_items(all.par_iter().step_by(step)), expected);
        assert_eq!(collect_items(all.par_iter().step_by(step).take(100)), expected);
        assert_eq!(collect_items((0..u64::MAX).into_par_iter().skip(usize::MAX)), []);
    });
}

#[test]
fn a_chain_may_be_longer_than_usize_counts() {
    on_each_pool(|_| {
        let half = || (0..1_u64 << 63).into_par_iter();
        let both = || half().chain(half());
        assert_eq!(collect_items(both().step_by((1 << 63) + 5)), [0, 5]);
        assert_eq!(both().find_last(|i| i % 2 == 0), Some((1 << 63) - 2));
        assert_eq!(
            collect_items([7].into_par_iter().chain(make_open_ended_range()).take(3)),
            [7, 0, 1]
        );
        assert_eq!(
            collect_items(make_open_ended_range().chain([7]).rev().take(2)),
            [7, u128::MAX - 1]
        );
    });
}

#[test]
fn operators_that_need_the_length_panic_with_a_message() {
    let half = || (0..1_u64 << 63).into_par_iter();
    let messages = [
        catch_panic_message(|| half().chain(half()).len()),
        catch_panic_message(|| half().interleave(half()).len()),
        catch_panic_message(|| make_open_ended_range().zip_eq(make_open_ended_range())),
        catch_panic_message(|| make_open_ended_range().position_last(|_| true)),
        catch_panic_message(|| make_open_ended_range().step_by(2).rev().find_first(|_| true)),
        catch_panic_message(|| make_open_ended_range().step_by(1 << 60).zip(0..100).count()),
    ];
    assert!(messages.iter().all(|text| text.contains("does not fit in `usize`")), "{messages:?}");
}

/// An endless counter whose `split_at` returns at most three positions at a time.
enum ShortSplitSource {
    From(usize),
    Part(std::ops::Range<usize>),
}

impl Source for ShortSplitSource {
    type Item = usize;

    fn len(&self) -> usize {
        if let Self::Part(part) = self { part.len() } else { parlin::iter::OPEN_ENDED }
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        match self {
            Self::From(n) => (Self::Part(n..n + index.min(3)), Self::From(n + index.min(3))),
            Self::Part(p) => {
                (Self::Part(p.start..p.start + index), Self::Part(p.start + index..p.end))
            }
        }
    }

    fn into_items(self) -> impl Iterator<Item = usize> {
        match self {
            Self::From(n) => n..usize::MAX,
            Self::Part(part) => part,
        }
    }
}

#[test]
fn a_source_that_splits_short_is_still_counted_exactly() {
    on_each_pool(|_| {
        let numbers =
            parlin::iter::from_source(ShortSplitSource::From(0)).skip(10).take(500).enumerate();
        assert!(collect_items(numbers).into_iter().eq((10..510).enumerate()));
    });
}
