//! Implementations of `len`, `size_hint`, `Ord` and `Hash` that violate their contracts.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};
use std::hash::{Hash, Hasher};

use parlin::iter::{self, IndexedSource, Source, from_source};
use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, on_each_pool};
use crate::{LEN, panics};

/// Runs each query, which may panic, and checks that it has dropped every item once.
fn check_drops(tracker: &DropTracker, queries: &[&dyn Fn()]) {
    for (index, query) in queries.iter().enumerate() {
        panics(query);
        assert_eq!(tracker.live_count(), 0, "in query {index}");
    }
}

/// Its length changes from one call to the next, and so does the number of its items.
struct UnstableLen<'a> {
    len: usize,
    tracker: &'a DropTracker,
}

impl UnstableLen<'_> {
    fn get_perturbed_len(&self) -> usize {
        if fastrand::u8(..4) > 0 {
            self.len
        } else {
            (self.len + fastrand::usize(..5)).saturating_sub(2)
        }
    }
}

impl Source for UnstableLen<'_> {
    type Item = Tracked<usize>;

    fn len(&self) -> usize {
        self.get_perturbed_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        (Self { len: index, ..self }, Self { len: self.len.saturating_sub(index), ..self })
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        (0..self.get_perturbed_len()).map(|value| self.tracker.item(value))
    }
}

impl IndexedSource for UnstableLen<'_> {}

#[test]
fn a_changing_length_drops_each_item_once() {
    on_each_pool(|_| {
        let tracker = &DropTracker::default();
        for len in [0, 1, 17, 300, 5_000].repeat(3) {
            let items = || from_source(UnstableLen { len, tracker });
            check_drops(
                tracker,
                &[
                    &|| drop(items().collect::<Vec<_>>()),
                    &|| drop(items().rev().zip(tracker.items(len)).collect::<Vec<_>>()),
                    &|| drop(items().filter(|item| item.value % 2 == 0).collect::<Vec<_>>()),
                    &|| drop(items().group_by(|item| item.value).collect::<Vec<_>>()),
                    &|| drop(items().inclusive_scan(|_, item| item).collect::<Vec<_>>()),
                    &|| _ = items().map(|item| item.value as f64).sum::<f64>(),
                    &|| items().for_each_ordered(drop),
                ],
            );
        }
    });
}

/// A split at or after position `first_wrong_split` returns a back part that is much too long.
struct GrowingRest<'a> {
    start: usize,
    len: usize,
    first_wrong_split: usize,
    tracker: &'a DropTracker,
}

impl Source for GrowingRest<'_> {
    type Item = Tracked<usize>;

    fn len(&self) -> usize {
        self.len
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let start = self.start + index;
        let excess_len = if start >= self.first_wrong_split { 5_000 } else { 0 };
        (Self { len: index, ..self }, Self { start, len: self.len - index + excess_len, ..self })
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        (0..self.len).map(|value| self.tracker.item(value))
    }
}

impl IndexedSource for GrowingRest<'_> {}

#[test]
fn a_split_with_a_wrong_length_leaves_nothing_to_steal() {
    on_each_pool(|_| {
        let tracker = &DropTracker::default();
        for first_wrong_split in (0..2_000).step_by(50) {
            let source = || GrowingRest { start: 0, len: 2_000, first_wrong_split, tracker };
            check_drops(tracker, &[&|| drop(from_source(source()).collect::<Vec<_>>())]);
        }
    });
}

/// An iterator with an arbitrary `size_hint`.
struct WrongSizeHint<I>(I, (usize, Option<usize>));

impl<I: Iterator> Iterator for WrongSizeHint<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.1
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for WrongSizeHint<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back()
    }
}

#[test]
fn a_false_size_hint_changes_no_result() {
    on_each_pool(|_| {
        let tracker = &DropTracker::default();
        for hint in [(0, Some(0)), (1, Some(1)), (1000, Some(1000)), (7, Some(2))] {
            let items = |len| WrongSizeHint(tracker.items(len).into_iter(), hint);
            let is_sequence =
                |all: Vec<Tracked<usize>>, len| all.iter().map(|i| i.value).eq(0..len);
            assert!(is_sequence(items(500).par_bridge().collect(), 500));
            assert!(is_sequence(iter::once(500).flat_map_iter(items).collect(), 500));
            assert!(is_sequence(
                parlin::parallel::invoke_all(WrongSizeHint(items(9).map(|i| || i), hint)),
                9
            ));
            let tree = iter::walk_tree(tracker.item(5), |node| items(node.value));
            assert_eq!(tree.count(), 32);
            assert_eq!(tracker.live_count(), 0);
        }
    });
}

/// Its hash, equality and order are all random.
#[derive(Clone)]
struct RandomKey(#[expect(dead_code, reason = "only its drop counts")] Tracked<usize>);

impl Hash for RandomKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u16(fastrand::u16(..));
    }
}

impl PartialEq for RandomKey {
    fn eq(&self, _: &Self) -> bool {
        fastrand::bool()
    }
}

impl Eq for RandomKey {}

impl PartialOrd for RandomKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for RandomKey {
    fn cmp(&self, _: &Self) -> Ordering {
        fastrand::i8(-1..=1).cmp(&0)
    }
}

#[test]
fn a_random_hash_or_order_drops_each_item_once() {
    on_each_pool(|_| {
        let tracker = &DropTracker::default();
        let items = || tracker.items(2 * LEN).into_par_iter().map(RandomKey);
        check_drops(
            tracker,
            &[
                &|| drop(items().group_by(RandomKey::clone).collect::<Vec<_>>()),
                &|| drop(items().distinct().collect::<Vec<_>>()),
                &|| _ = items().intersect(items()).count(),
                &|| _ = items().join(items(), RandomKey::clone, RandomKey::clone).count(),
                &|| drop(items().collect::<HashSet<_>>()),
                &|| drop(items().order_by(RandomKey::clone).collect::<Vec<_>>()),
                &|| drop(items().order_by(RandomKey::clone).take(100).collect::<Vec<_>>()),
                &|| drop(items().collect::<BTreeSet<_>>()),
            ],
        );
    });
}
