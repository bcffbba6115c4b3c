use indexmap::{IndexMap, IndexSet};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::check;
use crate::common::{self, DropTracker};

/// A key whose equal copies can be told apart by their addresses.
type Key<'a> = &'a u8;

fn to_key_address<'a, V>((key, value): (&Key<'a>, V)) -> (*const u8, V) {
    (*key, value)
}

proptest! {
    #![proptest_config(common::create_seeded_config(24))]

    #[test]
    fn sources_follow_the_collections_order(entries: Vec<(u16, u32)>) {
        let map = IndexMap::<_, _>::from_iter(entries);
        let set = IndexSet::<_>::from_iter(map.keys().copied());
        let half = map.len() / 2;
        check(|| map.par_iter(), &map);
        check(|| map.par_keys(), map.keys());
        check(|| map.par_values(), map.values());
        check(|| map[half..].par_iter(), &map[half..]);
        check(|| map[half..].par_keys(), map[half..].keys());
        check(|| map.clone().into_par_iter(), map.clone());
        check(|| map.clone().into_boxed_slice().into_par_iter(), map.clone());
        check(|| set.par_iter(), &set);
        check(|| set[half..].par_iter(), &set[half..]);
        check(|| set.clone().into_par_iter(), set.clone());
        check(|| set.clone().into_boxed_slice().into_par_iter(), set.clone());
    }

    #[test]
    fn each_value_is_changed_in_place(len in 0..3000_usize) {
        common::at_each_thread_count(|| {
            let mut map: IndexMap<_, _> = (0..len).rev().map(|key| (key, 0)).collect();
            map.par_iter_mut().for_each(|(key, value)| *value += key);
            map.par_values_mut().enumerate().for_each(|(i, value)| *value += i);
            map[len / 2..].par_values_mut().for_each(|value| *value += 1);
            assert!(map.into_values().eq((0..len).map(|i| len - usize::from(i < len / 2))));
        });
    }

    #[test]
    fn duplicates_keep_the_first_key_and_the_last_value(keys in prop::collection::vec(0..60_u8, 0..3000)) {
        let entries = Vec::from_iter(keys.iter().zip(0..));
        let (old, new) = entries.split_at(entries.len() / 50);
        let expected = IndexMap::<Key, u32>::from_iter(entries.iter().copied());
        common::at_each_thread_count(|| {
            let collected: IndexMap<_, _> = entries.par_iter().copied().collect();
            let mut extended = IndexMap::<_, _>::from_iter(old.iter().copied());
            extended.par_extend(new.par_map(|(key, value)| (key, value)));
            for map in [collected, extended] {
                assert!(map.iter().map(to_key_address).eq(expected.iter().map(to_key_address)));
            }

            let collected: IndexSet<Key> = keys.par_iter().collect();
            let mut extended = IndexSet::<Key>::from_iter(&keys[..old.len()]);
            extended.par_extend(new.par_map(|(key, _)| key));
            for set in [collected, extended] {
                assert!(set.iter().zip(0..).map(to_key_address).eq(expected.keys().zip(0..).map(to_key_address)));
            }
        });
    }
}

#[test]
fn a_drain_removes_its_range_and_drops_what_is_not_taken() {
    let tracker = DropTracker::default();
    let mut map: IndexMap<_, _> = (0..1000).zip(tracker.items(1000)).collect();
    let found = map.par_drain(10..990).find_first(|(key, _)| key % 25 == 0);
    assert_eq!(found.map(|(_, item)| item.value), Some(25));
    assert!(map.keys().copied().eq((0..10).chain(990..1000)));
    assert_eq!(tracker.live_count(), 20);

    let mut set = IndexSet::from([3, 1, 2]);
    assert_eq!(set.par_drain(1..).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(set.as_slice(), &[3]);
}
