//! Chains of adaptors with random inputs and parameters give what the sequential chain does.

use std::fmt::Debug;

use itertools::Itertools;
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config};
use crate::{generate_counts, generate_inputs};

/// Runs `parallel` forwards and backwards, through both kinds of consumer.
fn check<T, I>(parallel: I, expected: &[T])
where
    T: Debug + PartialEq + Send + Sync,
    I: ParallelIterator<Item = T> + Clone + Sync,
{
    at_each_thread_count(|| {
        assert_eq!(parallel.clone().collect::<Vec<_>>(), expected);
        assert_eq!(parallel.clone().find_last(|_| true).as_ref(), expected.last());
    });
}

/// Also checks the length, and access to the items by position.
fn check_indexed<T, I>(parallel: I, expected: &[T])
where
    T: Debug + PartialEq + Send + Sync,
    I: IndexedParallelIterator<Item = T> + Clone + Sync,
{
    assert_eq!(parallel.len(), expected.len());
    let reversed: Vec<_> = parallel.clone().rev().collect();
    assert!(reversed.iter().eq(expected.iter().rev()));
    check(parallel, expected);
}

/// Each chain starts from the iterators `a` and `b`, and has the counts `m` and `n`. A chain whose
/// sequential form differs is written twice.
macro_rules! chains {
    ($check:ident, |$a:ident, $b:ident, $m:ident, $n:ident| {
        $($name:ident: $parallel:expr $(=> $sequential:expr)?;)*
    }) => {
        proptest! {
            #![proptest_config(create_seeded_config(40))]
            $(
                #[test]
                #[allow(unused_variables)]
                fn $name(a in generate_inputs(), b in generate_inputs(), $m in generate_counts(), $n in generate_counts()) {
                    let expected = {
                        let ($a, $b) = (a.iter().copied(), b.iter().copied());
                        chains!(@first $($sequential,)? $parallel).collect_vec()
                    };
                    let ($a, $b) = (a.par_iter().copied(), b.clone().into_par_iter());
                    $check($parallel, &expected);
                }
            )*
        }
    };
    (@first $first:expr $(, $other:expr)?) => { $first };
}

fn is_odd(x: &u32) -> bool {
    x % 2 == 1
}

fn hash_item(hash: u32, x: u32) -> u32 {
    hash.wrapping_mul(31) ^ x
}

fn collect_chunks(items: impl Iterator<Item = u32>, size: usize) -> std::vec::IntoIter<Vec<u32>> {
    items.collect_vec().chunks(size).map(Vec::from).collect_vec().into_iter()
}

fn intersperse_sevens(items: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    Itertools::intersperse(items, 7)
}

fn push_item(mut run: Vec<u32>, x: u32) -> Vec<u32> {
    run.push(x);
    run
}

chains!(check_indexed, |a, b, m, n| {
    skip_take: a.skip(m).enumerate().take(n);
    take_skip: b.map(|x| x + 1).take(n).skip(m);
    chain_of_three: a.take(m).chain(b).chain(0..n as u32);
    chain_zip: a.chain(0..9).zip(b.rev().skip(m));
    chain_step_by: a.chain(b).step_by(m + 1).enumerate();
    step_by_twice: b.step_by(m % 5 + 1).skip(1).step_by(n % 3 + 1);
    interleave: a.interleave(b.take(n)).skip(m);
    interleave_shortest: a.take(m).interleave_shortest(b);
    intersperse: b.intersperse(7).take(n) => intersperse_sevens(b).take(n);
    chunks: b.skip(n % 7).chunks(m + 1) => collect_chunks(b.skip(n % 7), m + 1);
    fold_chunks: a.fold_chunks(m + 1, || 1, hash_item)
        => collect_chunks(a, m + 1).map(|chunk| chunk.into_iter().fold(1, hash_item));
    zip_eq: a.clone().zip_eq(a.rev());
    fold_chunks_with: a.interleave(b).fold_chunks_with(m + 1, 1, hash_item)
        => collect_chunks(a.interleave(b), m + 1).map(|chunk| chunk.into_iter().fold(1, hash_item));
    item_wise: b.update(|x| *x += 1).inspect(|x| assert!(*x > 0)).panic_fuse()
            .map_with(3, |k, x| *k * x).map_init(|| 2, |k, x| *k + x).with_min_len(m).with_max_len(n)
        => b.map(|x| 3 * (x + 1) + 2);
});

chains!(check, |a, b, m, n| {
    filter_skip_take: b.filter(is_odd).skip(m).take(n).enumerate();
    filter_enumerate_twice: a.filter(is_odd).enumerate().filter(|(i, _)| i % 3 > 0).enumerate();
    flat_map_take: a.flat_map(|x| 0..x % 4).take(n).chain(b.filter(is_odd).skip(m));
    long_inner_skip: b.take(3).flat_map(|x| (0..x % 3000).into_par_iter().rev()).skip(m)
        => b.take(3).flat_map(|x| (0..x % 3000).rev()).skip(m);
    filter_intersperse: a.filter(is_odd).chain(b).intersperse(7) => intersperse_sevens(a.filter(is_odd).chain(b));
    flatten: b.chunks(m + 1).flatten() => b;
    flat_map_iter: a.flat_map_iter(|x| [x, 1]).skip(n) => a.flat_map(|x| [x, 1]).skip(n);
    fold_chain: a.fold(Vec::new, push_item).chain(b.map(|x| vec![x])).flatten_iter() => a.chain(b);
    chain_of_folds: a.fold_with(vec![], push_item).chain(b.fold(Vec::new, push_item)).flatten_iter()
        => a.chain(b);
    flat_map_fold: a.take(9).flat_map(|x| 0..x % 1500).fold(Vec::new, push_item).flatten_iter()
        => a.take(9).flat_map(|x| 0..x % 1500);
    positions: a.positions(|x| x % 3 == 0);
    uniform_blocks: b.by_uniform_blocks(m + 1).filter(is_odd).take(n) => b.filter(is_odd).take(n);
    exponential_blocks: a.by_exponential_blocks().chain(b) => a.chain(b);
});
