//! std's collections, drains, tuples, `Either` and the sources of single values.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::mem;
use std::ops::Bound;

use parlin::iter::{self, Either};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, catch_panic_message, create_seeded_config};
use crate::{check, check_indexed, generate_lengths, generate_numbers};

/// A queue of the items whose buffer wraps around.
fn create_wrapped_deque(items: &[u32]) -> VecDeque<u32> {
    let (front, back) = items.split_at(items.len() / 3);
    let mut queue = VecDeque::with_capacity(items.len());
    queue.extend(back);
    front.iter().rev().for_each(|item| queue.push_front(*item));
    queue
}

macro_rules! check_owned_and_borrowed {
    ($($collection:ident),*) => {$(
        check(|| $collection.par_iter(), $collection.iter());
        check(|| $collection.clone().into_par_iter(), $collection.clone());
    )*};
}

/// Checks `par_iter_mut`, whose items `$item` refer to the number `$value`.
macro_rules! check_mut {
    ($collection:ident, $item:pat => $value:ident) => {
        let mut expected = $collection.clone();
        expected.iter_mut().for_each(|$item| *$value += 1);
        at_each_thread_count(|| {
            let mut changed = $collection.clone();
            changed.par_iter_mut().for_each(|$item| *$value += 1);
            assert_eq!(changed, expected);
        });
    };
}

proptest! {
    #![proptest_config(create_seeded_config(16))]

    #[test]
    fn collections_match_std(v in generate_numbers()) {
        let hash_map: HashMap<u32, u32> = (0..).zip(v.clone()).collect();
        let tree_map = BTreeMap::from_iter(hash_map.clone());
        let hash_set: HashSet<u32> = hash_map.keys().copied().collect();
        let tree_set = BTreeSet::from_iter(hash_set.clone());
        let (list, heap) = (LinkedList::from_iter(v.clone()), BinaryHeap::from(v.clone()));
        let queue = create_wrapped_deque(&v);
        check_owned_and_borrowed!(hash_map, tree_map, hash_set, tree_set, list, heap);
        check_indexed(|| queue.par_iter(), &v);
        check_indexed(|| create_wrapped_deque(&v).into_par_iter(), v.clone());
        check_mut!(hash_map, (_, value) => value);
        check_mut!(tree_map, (_, value) => value);
        check_mut!(list, value => value);

        let mut queue = queue;
        queue.par_iter_mut().enumerate().for_each(|(index, item)| *item = index as u32);
        assert!(queue.into_iter().eq(0..v.len() as u32));
    }

    #[test]
    fn range_drains_match_std(v in generate_numbers(), a: prop::sample::Index, b: prop::sample::Index) {
        let (a, b) = (a.index(v.len() + 1), b.index(v.len() + 1));
        let range = a.min(b)..a.max(b);
        let mut kept = v.clone();
        let drained: Vec<_> = kept.drain(range.clone()).collect();
        let text = |numbers: &[u32]| -> String {
            numbers.iter().filter_map(|n| char::from_u32(0x100 + n)).collect()
        };
        at_each_thread_count(|| {
            let (mut vec, mut queue, mut string) = (v.clone(), create_wrapped_deque(&v), text(&v));
            assert_eq!(vec.par_drain(range.clone()).collect::<Vec<_>>(), drained);
            assert_eq!(queue.par_drain(range.clone()).collect::<Vec<_>>(), drained);
            let characters = string.par_drain(2 * range.start..2 * range.end);
            assert_eq!(characters.collect::<String>(), text(&drained));
            assert!(vec == kept && queue == kept && string == text(&kept));
            assert!(vec.capacity() >= v.len() && queue.capacity() >= v.len());
        });
    }

    #[test]
    fn full_drains_match_std(v in generate_numbers()) {
        at_each_thread_count(|| {
            let mut map: HashMap<u32, u32> = (0..).zip(v.clone()).collect();
            let (mut set, mut heap) = (HashSet::<_>::from_iter(v.clone()), BinaryHeap::from(v.clone()));
            let expected = (map.clone(), set.clone(), heap.clone().into_vec());
            let drained = (map.par_drain().collect(), set.par_drain().collect(), heap.par_drain().collect());
            assert_eq!(expected, drained);
            assert!(map.is_empty() && set.is_empty() && heap.is_empty());
            assert!(map.capacity() >= v.len() && heap.capacity() >= v.len());
        });
    }

    #[test]
    fn tuples_zip(v in generate_numbers(), len in generate_lengths()) {
        check_indexed(|| (&v,).into_par_iter(), v.iter().map(|n| (n,)));
        check_indexed(
            || (&v, (0..len).into_par_iter().map(|i| i * 2), 5..u128::MAX).into_par_iter(),
            itertools::izip!(&v, (0..len).map(|i| i * 2), 5..),
        );
        let mut columns = (v.clone(), vec![0; len]);
        columns.par_iter_mut().for_each(|(from, to)| *to = *from);
        assert!(columns.par_iter().all(|(from, to)| from == to));
    }

    #[test]
    fn either_side_runs(v in generate_numbers(), is_left: bool) {
        let evens = || v.iter().copied().filter(|n| n % 2 == 0);
        check(
            || match is_left {
                true => Either::Left(v.par_iter().copied().filter(|n| n % 2 == 0)),
                false => Either::Right(v.par_iter().flat_map(|n| [*n; 2])),
            },
            if is_left { evens().collect() } else { Vec::from_iter(v.iter().flat_map(|n| [*n; 2])) },
        );
        check_indexed(
            || match is_left {
                true => Either::Left(v.par_iter().copied()),
                false => Either::Right((0..9).into_par_iter()),
            },
            if is_left { v.clone() } else { (0..9).collect() },
        );
    }

    #[test]
    fn repeats_match_std(len in generate_lengths()) {
        let word = || String::from("word");
        check_indexed(|| iter::repeat_n(word(), len), vec![word(); len]);
        check_indexed(|| iter::repeat(word()).take(len), vec![word(); len]);
        check_indexed(|| iter::repeat('x').zip(0..len), std::iter::repeat('x').zip(0..len));
        at_each_thread_count(|| {
            let found = iter::repeat('x').enumerate().find_first(|(index, _)| *index == len);
            assert_eq!(found, Some((len, 'x')));
        });
    }
}

#[test]
fn single_values_match_std() {
    check_indexed(iter::empty::<u8>, []);
    check_indexed(|| iter::once(1_u8), [1]);
    for mut result in [Ok(1_u8), Err("no")] {
        let mut option = result.ok();
        check_indexed(|| option.into_par_iter(), option);
        check_indexed(|| result.into_par_iter(), result);
        check_indexed(|| option.par_iter(), &option);
        check_indexed(|| result.par_iter(), &result);
        let expected = option.map(|n| n + 1);
        option.par_iter_mut().for_each(|n| *n += 1);
        result.par_iter_mut().for_each(|n| *n += 1);
        assert_eq!((option, result.ok()), (expected, expected));
    }
}

#[test]
fn a_bad_range_panics_at_the_call_and_removes_nothing() {
    let (mut vec, mut queue, mut string) =
        (vec![1, 2, 3], create_wrapped_deque(&[1, 2, 3]), String::from("aé"));
    let past_the_end = (Bound::Unbounded, Bound::Excluded(4));
    let backwards = (Bound::Included(2), Bound::Excluded(1));
    let overflows = (Bound::Excluded(usize::MAX), Bound::Included(usize::MAX));
    for range in [past_the_end, backwards, overflows] {
        assert!(catch_panic_message(|| vec.par_drain(range).len()).contains("of length 3"));
        assert!(catch_panic_message(|| queue.par_drain(range).len()).contains("of length 3"));
        assert!(catch_panic_message(|| drop(string.par_drain(range))).contains("of length 3"));
    }
    assert!(catch_panic_message(|| drop(string.par_drain(..2))).contains("character boundary"));
    assert!(vec == [1, 2, 3] && queue == [1, 2, 3] && string == "aé");
}

#[test]
fn a_dropped_drain_removes_its_range_and_a_leaked_one_nothing() {
    let (mut vec, mut queue, mut string) =
        (vec![1, 2, 3], create_wrapped_deque(&[1, 2, 3]), String::from("abc"));
    mem::forget((vec.par_drain(1..2), queue.par_drain(1..2), string.par_drain(1..2)));
    assert!(vec == [1, 2, 3] && queue == [1, 2, 3] && string == "abc");
    drop((vec.par_drain(1..2), queue.par_drain(1..=1), string.par_drain(1..2)));
    assert!(vec == [1, 3] && queue == [1, 3] && string == "ac");
}

#[test]
fn copyable_ranges_match_the_legacy_ones() {
    for (start, end) in [(0, 0), (5, 2), (-3, 100), (i8::MIN, i8::MAX)] {
        let range = std::range::Range { start, end };
        check_indexed(|| range.into_par_iter(), start..end);
        let inclusive = std::range::RangeInclusive { start, last: end };
        check_indexed(|| inclusive.par_iter(), start..=end);
    }
}
