//! Random pipelines with a foreign wrapper between every two native adaptors.

use itertools::Itertools;
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config};
use crate::erased::Erased;
use crate::fixtures::{CollectConsumer, JoinedRange, Newtype, ProducerIter, UnindexedRange};

const SOURCE_COUNT: u8 = 5;
const STEP_COUNT: u8 = 14;

/// A foreign iterator over `0..len`.
pub fn make_source(kind: u8, len: u64) -> Erased {
    match kind {
        0 => Erased::indexed((0..len).into_par_iter()),
        1 => Erased::indexed(ProducerIter::new(0..len)),
        2 => Erased::new(UnindexedRange(0..len)),
        3 => Erased::new(JoinedRange(0..len)),
        _ => Erased::new((0..len).par_bridge()),
    }
}

fn combine((a, b): (u64, u64)) -> u64 {
    a.wrapping_mul(31).wrapping_add(b)
}

fn combine_indexed((index, item): (usize, u64)) -> u64 {
    combine((index as u64, item))
}

/// Applies the step `kind` to `iter`, and its sequential equivalent to `expected`.
fn apply_step(iter: Erased, expected: Vec<u64>, kind: u8, n: usize) -> (Erased, Vec<u64>) {
    let is_indexed = iter.is_indexed();
    // These adaptors are indexed only if their base is, and only then is `len` callable.
    macro_rules! erase {
        ($iter:expr) => {
            if is_indexed { Erased::indexed($iter) } else { Erased::new($iter) }
        };
    }
    let items = expected.into_iter();
    let other = 0..n as u64;
    let keep = |item: &u64| !item.is_multiple_of(3);
    let expand = |item: u64| 0..item % 3;
    match kind {
        0 => (erase!(iter.map(|item| item ^ 5)), items.map(|item| item ^ 5).collect()),
        1 => (Erased::new(iter.filter(keep)), items.filter(keep).collect()),
        2 => (Erased::new(iter.flat_map(expand)), items.flat_map(expand).collect()),
        3 => {
            let iter = iter.flat_map(move |item| make_source((n % 4) as u8, item % 3));
            (Erased::new(iter), items.flat_map(expand).collect())
        }
        4 => {
            let expected = items.enumerate().map(combine_indexed).collect();
            (erase!(iter.enumerate().map(combine_indexed)), expected)
        }
        5 => (erase!(iter.take(n)), items.take(n).collect()),
        6 => (erase!(iter.skip(n)), items.skip(n).collect()),
        7 => (erase!(iter.chain(make_source(0, n as u64))), items.chain(other).collect()),
        8 => {
            let keep = move |item: &u64| *item != n as u64;
            (Erased::new(iter.take_while(keep)), items.take_while(keep).collect())
        }
        9 => (erase!(iter.with_degree_of_parallelism(n % 3 + 1)), items.collect()),
        10 if is_indexed => (Erased::indexed(iter.rev()), items.rev().collect()),
        11 if is_indexed => {
            let expected = items.zip(other.clone()).map(combine).collect();
            (Erased::indexed((iter, other).into_par_iter().map(combine)), expected)
        }
        12 if is_indexed => {
            let expected = items.interleave(other.clone()).step_by(2).collect();
            (Erased::indexed(iter.interleave(other).step_by(2)), expected)
        }
        _ => (iter.without_opt_len().with_indexing(n.is_multiple_of(2)), items.collect()),
    }
}

fn generate_counts() -> impl Strategy<Value = usize> {
    prop_oneof![0..4_usize, 0..70_usize, 0..400_usize]
}

proptest! {
    #![proptest_config(create_seeded_config(150))]

    #[test]
    fn results_equal_the_sequential_ones(
        source in 0..SOURCE_COUNT,
        len in prop_oneof![15 => generate_counts(), 1 => 4000..5000_usize],
        steps in prop::collection::vec((0..STEP_COUNT, generate_counts()), 0..5),
    ) {
        let build = || {
            let start = (make_source(source, len as u64), Vec::from_iter(0..len as u64));
            steps.iter().fold(start, |(iter, expected), &(kind, n)| apply_step(iter, expected, kind, n))
        };
        let expected = build().1;
        let is_match = |item: &u64| item % 7 == 6;
        at_each_thread_count(|| {
            let iter = || build().0;
            assert_eq!(iter().collect::<Vec<_>>(), expected);
            assert_eq!(iter().find_first(is_match), expected.iter().copied().find(is_match));
            assert_eq!(iter().find_last(is_match), expected.iter().copied().rfind(is_match));

            let mut streamed = Vec::new();
            iter().for_each_ordered(|item| streamed.push(item));
            assert_eq!(streamed, expected);

            let consumer = CollectConsumer::new(iter().opt_len());
            assert_eq!(iter().drive_unindexed(consumer), expected);
            if iter().is_indexed() {
                assert_eq!(iter().drive(CollectConsumer::new(Some(expected.len()))), expected);
            }
        });
    }

    /// Without a wrapper in between, these reach the native driver.
    #[test]
    fn delegating_iterators_match_the_sequential_ones(len in 0..3000_u64, n in generate_counts()) {
        at_each_thread_count(|| {
            let expected = Vec::from_iter((0..len).enumerate().skip(n));
            let newtype = Newtype((0..len).into_par_iter());
            assert_eq!(newtype.enumerate().skip(n).collect::<Vec<_>>(), expected);
            assert_eq!(UnindexedRange(0..len).enumerate().skip(n).collect::<Vec<_>>(), expected);

            let mut streamed = Vec::new();
            ProducerIter::new(0..len).for_each_ordered(|item| streamed.push(item));
            assert_eq!(streamed, Vec::from_iter(0..len));

            let zipped = ProducerIter::new(0..len).rev().zip(Newtype((0..n).into_par_iter()));
            assert_eq!(zipped.collect::<Vec<_>>(), Vec::from_iter((0..len).rev().zip(0..n)));
        });
    }

    #[test]
    fn queries_accept_foreign_inputs(source in 0..SOURCE_COUNT, len in 0..3000_u64) {
        at_each_thread_count(|| {
            let groups: Vec<_> = make_source(source, len).group_by(|item| item % 5).collect();
            let expected = (0..len.min(5)).map(|key| (key, Vec::from_iter((key..len).step_by(5))));
            assert_eq!(groups, Vec::from_iter(expected));

            let sorted: Vec<_> = make_source(source, len).order_by(|item| item % 5).collect();
            assert_eq!(sorted, Vec::from_iter((0..len).sorted_by_key(|item| item % 5)));
        });
    }
}
