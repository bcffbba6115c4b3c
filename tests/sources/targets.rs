//! `collect` and `par_extend` build the same collections as in std.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{OsStr, OsString};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use itertools::Itertools;
use parlin::iter::Either;
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config, on_each_pool};
use crate::generate_numbers;

/// Collects `$item` of each of `$source`'s items into each target.
macro_rules! check_targets {
    ($source:ident, $item:expr => $($Target:ty),*) => {{
        let item = $item;
        $(at_each_thread_count(|| {
            let expected: $Target = $source.iter().map(item).collect();
            assert_eq!($source.par_iter().map(item).collect::<$Target>(), expected);
        });)*
    }};
}

/// Extends each target, empty and then not, by `$item` of each of `$source`'s items.
macro_rules! check_extend {
    ($source:ident, $item:expr => $($Target:ty),*) => {{
        let item = $item;
        $(at_each_thread_count(|| {
            let (mut target, mut expected) = (<$Target>::default(), <$Target>::default());
            for part in [&$source[..], &$source[$source.len() / 2..]] {
                target.par_extend(part.par_iter().map(item));
                expected.extend(part.iter().map(item));
                assert_eq!(target, expected);
            }
        });)*
    }};
}

fn split_by_parity(n: u32) -> Either<u32, u64> {
    if n.is_multiple_of(2) { Either::Left(n) } else { Either::Right(n.into()) }
}

proptest! {
    #![proptest_config(create_seeded_config(16))]

    #[test]
    fn collections_match_std(v in generate_numbers()) {
        check_targets!(v, u32::clone => Box<[u32]>, Rc<[u32]>, Arc<[u32]>, Cow<'_, [u32]>);
        check_targets!(v, u32::clone => VecDeque<u32>, LinkedList<u32>, HashSet<u32>, BTreeSet<u32>);
        check_extend!(v, u32::clone => Vec<u32>, VecDeque<u32>, LinkedList<u32>);
        check_extend!(v, |n| n => Vec<u32>, VecDeque<u32>, LinkedList<u32>, HashSet<u32>, BTreeSet<u32>);

        let mut heap: BinaryHeap<u32> = v.par_iter().copied().collect();
        heap.par_extend(&v);
        assert_eq!(heap.into_sorted_vec(), v.iter().chain(&v).copied().sorted().collect_vec());
    }

    #[test]
    fn the_last_duplicate_key_wins(v in generate_numbers()) {
        let entries = v.into_iter().zip(0..).collect_vec();
        check_targets!(entries, <(u32, u32)>::clone => HashMap<u32, u32>, BTreeMap<u32, u32>);
        let entries = entries.iter().map(|(key, value)| (key, value)).collect_vec();
        check_extend!(entries, <(&u32, &u32)>::clone => HashMap<u32, u32>, BTreeMap<u32, u32>);
    }

    #[test]
    fn texts_match_std(v in generate_numbers()) {
        let chars = v.iter().filter_map(|n| char::from_u32(n * 97)).collect_vec();
        let words = chars.iter().map(|c| c.to_string().repeat(*c as usize % 3)).collect_vec();
        check_targets!(chars, char::clone => String, Box<str>, Cow<'_, str>);
        check_extend!(chars, |c| c => String);
        check_extend!(words, String::as_str => String);
        check_targets!(words, String::clone => String, Box<str>);
        check_targets!(words, |word: &String| Box::<str>::from(&**word) => String);
        check_targets!(words, Cow::<str>::from => String);
        check_extend!(words, OsStr::new => OsString);
        check_targets!(words, OsString::from => OsString);
        check_targets!(words, |word| Cow::from(OsStr::new(word)) => OsString);
        at_each_thread_count(|| {
            let lines = [&chars[..], &chars[..chars.len() / 2], &chars];
            let text: String = lines.par_iter().flat_map(|line| *line).collect();
            assert_eq!(text, String::from_iter(lines.concat()));
        });
    }

    #[test]
    fn pairs_match_std(v in generate_numbers()) {
        let pair = |n: &u32| (*n, n.to_string());
        check_targets!(v, pair => (Vec<u32>, Vec<String>), (BTreeSet<u32>, String));
        check_extend!(v, pair => (Vec<u32>, Vec<String>));
        check_targets!(v, |n: &u32| (*n, (*n, ())) => (Vec<u32>, (VecDeque<u32>, ())));
        at_each_thread_count(|| {
            let odd = |n: &u32| (n % 2 == 1).then_some((*n, *n as u8));
            let expected: (Vec<_>, Vec<_>) = v.iter().filter_map(odd).collect();
            assert_eq!(expected, v.par_iter().filter_map(odd).collect());
        });
    }

    #[test]
    fn eithers_are_partitioned(v in generate_numbers()) {
        at_each_thread_count(|| {
            let mut expected: (Vec<_>, Vec<_>) = v.iter().copied().partition_map(split_by_parity);
            let mut sides: (Vec<_>, Vec<_>) = v.par_iter().copied().map(split_by_parity).collect();
            assert_eq!(sides, expected);

            sides.par_extend([&v, &v].into_par_iter().flat_map(|v| v).copied().map(split_by_parity));
            expected = (expected.0.repeat(3), expected.1.repeat(3));
            assert_eq!(sides, expected);

            let mut either = Either::<Vec<u32>, VecDeque<u32>>::Right(VecDeque::new());
            either.par_extend(&v);
            assert_eq!(either.unwrap_right(), v);
        });
    }

    #[test]
    fn the_first_failure_is_the_result(v in generate_numbers(), failing_value in 0..60_u32, min_index in 0..9000_usize) {
        let items = v.into_iter().enumerate().collect_vec();
        let result = |&(i, n): &(usize, u32)| if n == failing_value && i >= min_index { Err(i) } else { Ok(n) };
        check_targets!(items, result => Result<Vec<u32>, usize>, Result<HashSet<u32>, usize>);
        check_targets!(items, |item| result(item).ok() => Option<Vec<u32>>);
        check_targets!(items, |item: &(usize, u32)| result(item).map(|n| (n != 1).then_some(n)) => Result<Option<Vec<u32>>, usize>);
        check_targets!(items, |item| result(item).map(drop) => Result<(), usize>);
        at_each_thread_count(|| {
            let nested = items.par_chunks(1500).flat_map(|chunk| chunk).map(result);
            assert_eq!(nested.collect::<Result<Vec<_>, _>>(), items.iter().map(result).collect());
        });
    }
}

/// The early failure waits until the later one has happened.
#[test]
fn an_earlier_failure_takes_precedence_over_one_that_happens_sooner() {
    on_each_pool(|threads| {
        let (both_failing, call_count) = (Barrier::new(threads.min(2)), AtomicUsize::new(0));
        let result: Result<Vec<_>, _> = (0..u64::MAX / 2)
            .into_par_iter()
            .map(|i| {
                call_count.fetch_add(1, Ordering::Relaxed);
                if i != 5 && i != 7_000 {
                    return Ok(i);
                }
                both_failing.wait();
                Err(i)
            })
            .collect();
        assert_eq!(result, Err(5));
        assert!(threads > 1 || call_count.into_inner() == 6);
    });
}

#[test]
fn collecting_units_runs_every_item() {
    let call_count = AtomicUsize::new(0);
    let items = || (0..100).into_par_iter().map(|_| _ = call_count.fetch_add(1, Ordering::Relaxed));
    items().collect::<()>();
    ().par_extend(items());
    assert_eq!(call_count.into_inner(), 200);
}

#[test]
fn a_vector_keeps_its_buffer_when_collected_without_adaptors() {
    let words = vec!["a", "b"];
    let buffer = words.as_ptr();
    let words: Vec<_> = words.into_par_iter().collect();
    assert_eq!((words.as_ptr(), &words[..]), (buffer, &["a", "b"][..]));
}
