//! Each core operator returns the same result as its counterpart in std.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config};

/// Random numbers, with many ties, in lengths around those at which the code path changes.
fn generate_numbers() -> impl Strategy<Value = Vec<u32>> {
    let len =
        prop_oneof![0..4_usize, 30..70_usize, 1020..1030_usize, 4090..4100_usize, 0..30_000_usize];
    (len, any::<u64>()).prop_map(|(len, seed)| {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..len).map(|_| rng.u32(..1000)).collect()
    })
}

/// Asserts that a chain gives the same result with `iter` as with `par_iter`.
macro_rules! assert_matches_std {
    ($data:expr, |$iter:ident| $chain:expr) => {
        let expected = {
            let $iter = || $data.iter();
            $chain
        };
        at_each_thread_count(|| {
            let $iter = || $data.par_iter();
            assert_eq!($chain, expected, "{}", stringify!($chain));
        });
    };
}

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn reductions(v in generate_numbers(), k in 1..1000_u32) {
        assert_matches_std!(v, |iter| iter().map(|x| u64::from(*x) * 3).filter(|x| x % 2 == 0).sum::<u64>());
        assert_matches_std!(v, |iter| iter().filter(|x| **x < k).map(|x| x ^ k).sum::<u32>());
        assert_matches_std!(v, |iter| iter().filter_map(|x| x.checked_sub(k)).count());
        assert_matches_std!(v, |iter| iter().map(|x| std::num::Wrapping(x | 1)).product::<std::num::Wrapping<u32>>());
        assert_matches_std!(v, |iter| iter().map(|x| std::time::Duration::from_millis((*x).into())).sum::<std::time::Duration>());
        // Small whole numbers add up exactly, in any grouping.
        assert_matches_std!(v, |iter| iter().map(|x| f64::from(*x)).filter(|x| *x > 9.0).sum::<f64>());
        assert_matches_std!(v, |iter| iter().map(|x| (x % 100) as f32).sum::<f32>());
    }

    #[test]
    fn extremes_break_ties_as_std_does(v in generate_numbers()) {
        let address = |x: Option<&u32>| x.map(|x| std::ptr::from_ref(x).addr());
        assert_matches_std!(v, |iter| [iter().min(), iter().max()].map(address));
        assert_matches_std!(v, |iter| [iter().min_by(|a, b| b.cmp(a)), iter().max_by(|a, b| b.cmp(a))].map(address));
        assert_matches_std!(v, |iter| [iter().min_by_key(|x| *x % 7), iter().max_by_key(|x| *x % 7)].map(address));
    }

    #[test]
    fn collections(v in generate_numbers(), k in 0..1000_u32) {
        assert_matches_std!(v, |iter| iter().map(|x| x + 1).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().copied().filter(|x| *x < k).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().cloned().filter(|x| *x == k).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().filter(|x| **x < k).map(|x| [*x; 20]).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().filter(|x| **x < k).map(|_| ()).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().map(u32::to_string).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().filter(|x| **x > k).map(|x| x ^ k).collect::<Vec<_>>());
    }

    #[test]
    fn tables_keep_the_first_key_and_the_last_value(v in generate_numbers(), spread in prop_oneof![1..4_usize, 1..200_usize]) {
        let keys = Vec::from_iter(v.iter().enumerate().map(|(i, x)| (*x, i % spread)));
        let get_address = |key: &(u32, usize)| std::ptr::from_ref(key).addr();
        assert_matches_std!(keys, |iter| {
            let map: HashMap<_, _> = iter().map(|key| (key, get_address(key))).collect();
            BTreeSet::from_iter(map.into_iter().map(|(key, last)| (get_address(key), last)))
        });
        assert_matches_std!(keys, |iter| BTreeSet::from_iter(iter().collect::<HashSet<_>>().into_iter().map(get_address)));
    }

    #[test]
    fn text(v in generate_numbers(), k in 0..1000_u32) {
        let letter = |x: &u32| if *x < k { char::from(*x as u8 % 128) } else { ['é', '€', '🦀'][*x as usize % 3] };
        assert_matches_std!(v, |iter| iter().map(letter).collect::<String>());
        assert_matches_std!(v, |iter| iter().flat_map(|x| [letter(x), ' ']).collect::<String>());
        assert_matches_std!(v, |iter| iter().map(|x| "é".repeat(if *x == k { 40_000 } else { *x as usize % 3 })).collect::<String>());
    }

    #[test]
    fn sources_of_several_parts(v in generate_numbers(), w in generate_numbers()) {
        assert_matches_std!(v, |iter| iter().chain(&w).chain(iter().rev()).enumerate().collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().filter(|x| *x % 2 == 0).chain(&w).map(|x| u64::from(*x)).sum::<u64>());
        let mut ring = VecDeque::from(v.clone());
        w.iter().for_each(|x| ring.push_front(*x));
        assert_matches_std!(ring, |iter| iter().enumerate().filter(|(i, x)| (i + **x as usize).is_multiple_of(2)).collect::<Vec<_>>());
    }

    #[test]
    fn positions(v in generate_numbers(), len in 0..5000_usize) {
        assert_matches_std!(v, |iter| iter().enumerate().rev().collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().rev().zip(0..len).rev().enumerate().collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().filter(|x| *x % 3 == 0).enumerate().collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().flat_map(|x| 0..x % 3).enumerate().filter(|(i, _)| i % 2 == 0).enumerate().collect::<Vec<_>>());
    }

    #[test]
    fn inner_iterators(v in generate_numbers()) {
        let len = |x: u32| if x == 7 { 3000 } else { x % 5 };
        assert_matches_std!(v, |iter| iter().flat_map(|x| 0..len(*x)).collect::<Vec<_>>());
        assert_matches_std!(v, |iter| iter().flat_map(|x| [*x, 1]).flat_map(|x| 0..len(x)).map(u64::from).sum::<u64>());
        assert_matches_std!(v, |iter| iter().flat_map(|x| vec![x.to_string(); *x as usize % 3]).collect::<Vec<_>>());
    }

    #[test]
    fn searches(v in generate_numbers(), k in 0..1200_u32) {
        assert_matches_std!(v, |iter| (iter().any(|x| *x == k), iter().all(|x| *x != k)));
        let first = v.iter().enumerate().find(|(_, x)| **x == k);
        let first_inner = v.iter().flat_map(|x| (0..*x % 4).map(move |i| (x, i))).find(|(x, i)| **x + i == k);
        at_each_thread_count(|| {
            assert_eq!(v.par_iter().enumerate().find_first(|(_, x)| **x == k), first);
            assert_eq!(v.par_iter().position_first(|x| *x == k), first.map(|(i, _)| i));
            assert_eq!(v.par_iter().position_any(|x| *x == k).map(|i| v[i]), first.map(|_| k));
            let inner = v.par_iter().flat_map(|x| (0..*x % 4).par_map(move |i| (x, i)));
            assert_eq!(inner.find_first(|(x, i)| **x + i == k), first_inner);
        });
    }

    #[test]
    fn operands_stay_in_order(v in generate_numbers()) {
        let concat = |mut a: Vec<u32>, b: Vec<u32>| { a.extend(b); a };
        at_each_thread_count(|| {
            assert_eq!(v.par_map(|x| vec![*x]).reduce(Vec::new, concat), v);
            assert_eq!(v.par_iter().flat_map(|x| [vec![*x], vec![]]).reduce(Vec::new, concat), v);
            let floats = v.par_map(|x| f64::from(*x));
            let ends = [floats.clone().reduce_with(|a, _| a), floats.reduce_with(|_, b| b)];
            assert_eq!(ends, [v.first(), v.last()].map(|x| x.map(|x| f64::from(*x))));
            let runs = v.par_iter().fold(Vec::new, |mut run, x| { run.push(*x); run });
            assert_eq!(runs.clone().reduce(Vec::new, concat), v);
            assert_eq!(runs.collect::<Vec<_>>().concat(), v);
        });
    }

    #[test]
    fn loops_visit_each_item_once(v in generate_numbers()) {
        at_each_thread_count(|| {
            let visits: Vec<_> = v.iter().map(|_| AtomicU8::new(0)).collect();
            parlin::parallel_for(0..v.len(), |i| _ = visits[i].fetch_add(1, Ordering::Relaxed));
            assert!(visits.into_iter().all(|count| count.into_inner() == 1));

            let mut doubled = v.clone();
            parlin::parallel::for_each(&mut doubled, |x| *x *= 2);
            assert_eq!(doubled.into_par_iter().map(|x| x / 2).collect::<Vec<_>>(), v);
        });
    }
}

#[test]
fn a_table_gets_all_keys_when_many_distinct_keys_follow_duplicates() {
    let keys = Vec::from_iter((0..2000).map(|i| i % 10).chain(0..150_000).chain(0..10));
    assert_matches_std!(keys, |iter| iter()
        .enumerate()
        .map(|(i, key)| (key, i))
        .collect::<HashMap<_, _>>());
}

#[test]
fn every_integer_range_reaches_both_ends_of_its_type() {
    macro_rules! check {
        ($($integer:ty)*) => {$(
            let (min, max) = (<$integer>::MIN, <$integer>::MAX);
            for (a, b) in [(min, min + 100), (max - 100, max), (max, max), (max, min), (5, 5)] {
                assert_eq!((a..b).into_par_iter().collect::<Vec<_>>(), Vec::from_iter(a..b));
                assert_eq!((a..=b).into_par_iter().rev().collect::<Vec<_>>(), Vec::from_iter((a..=b).rev()));
            }
        )*};
    }
    at_each_thread_count(|| {
        check!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
        assert_eq!((i8::MIN..=i8::MAX).into_par_iter().count(), 256);
        let chars = '\u{D7F0}'..='\u{E010}';
        assert_eq!(chars.par_iter().collect::<Vec<_>>(), Vec::from_iter(chars));
    });
}

#[test]
fn a_range_longer_than_usize_can_be_searched_from_both_ends() {
    at_each_thread_count(|| {
        let huge = || (0..=u128::MAX).into_par_iter();
        assert_eq!(huge().find_first(|i| *i > 50_000), Some(50_001));
        assert_eq!(huge().rev().find_first(|i| i % 1000 == 0), Some(u128::MAX / 1000 * 1000));
        assert!((0..3).into_par_iter().flat_map(|_| huge()).any(|i| i == 5000));
        assert_eq!(
            huge().filter(|i| i % 3 == 0).enumerate().find_first(|(n, _)| *n == 9000),
            Some((9000, 27_000))
        );
        assert_eq!(huge().zip(["a", "b"]).collect::<Vec<_>>(), [(0, "a"), (1, "b")]);
        assert!(
            crate::common::catch_panic_message(|| huge().len()).contains("does not fit in `usize`")
        );
    });
}

#[test]
fn fold_creates_an_accumulator_for_each_run_rather_than_each_block() {
    let accumulator_count = AtomicUsize::new(0);
    let identity = || _ = accumulator_count.fetch_add(1, Ordering::Relaxed);
    crate::common::build_pool(1)
        .install(|| (0..1_000_000).into_par_iter().fold(identity, |(), _| ()).count());
    assert_eq!(accumulator_count.into_inner(), 1);
}
