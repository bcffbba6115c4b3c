//! Each owned item is dropped exactly once, after an early exit or a panic.

use std::collections::{BinaryHeap, LinkedList, VecDeque};

use parlin::iter::{self, Either};
use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, at_each_thread_count, catch_panic_message};

type Item = Tracked<usize>;

const LEN: usize = 5_000;
const PANIC_VALUE: usize = 1_700;

fn panic_on_value(item: Item) -> Item {
    assert!(item.value != PANIC_VALUE, "fatal");
    item
}

/// Stops a source that holds the item `PANIC_VALUE` in each way.
fn check_source<I: ParallelIterator<Item = Item>>(source: impl Fn(&DropTracker) -> I + Sync) {
    at_each_thread_count(|| {
        let tracker = DropTracker::default();
        drop(source(&tracker));
        assert!(source(&tracker).any(|item| item.value == PANIC_VALUE));
        assert_eq!(catch_panic_message(|| source(&tracker).map(panic_on_value).count()), "fatal");
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn sources_drop_what_they_do_not_yield() {
    check_source(|tracker| tracker.items(LEN).into_par_iter());
    check_source(|tracker| LinkedList::from_iter(tracker.items(LEN)).into_par_iter());
    check_source(|tracker| iter::once(tracker.item(PANIC_VALUE)));
    check_source(|tracker| iter::repeat_n(tracker.item(PANIC_VALUE), LEN));
    check_source(|tracker| iter::repeat(tracker.item(PANIC_VALUE)));
    check_source(|tracker| {
        (tracker.items(LEN), tracker.items(2 * LEN)).into_par_iter().map(|row| row.1)
    });
    check_source(|tracker| Either::<iter::Empty<_>, _>::Right(tracker.items(LEN).into_par_iter()));
    let children_of = |tracker: &DropTracker| {
        let tracker = tracker.clone();
        move |node: &Item| {
            let children = (2 * node.value..2 * node.value + 2).filter(|child| *child < LEN);
            children.map(|child| tracker.item(child)).collect::<Vec<_>>()
        }
    };
    check_source(|tracker| iter::walk_tree_prefix(tracker.item(1), children_of(tracker)));
    check_source(|tracker| iter::walk_tree_postfix(tracker.item(1), children_of(tracker)));
}

#[test]
fn an_interrupted_drain_removes_just_its_range() {
    at_each_thread_count(|| {
        let tracker = DropTracker::default();
        let (mut vec, mut queue) = (tracker.items(LEN), VecDeque::from(tracker.items(LEN)));
        assert!(vec.par_drain(10..LEN - 10).any(|item| item.value == PANIC_VALUE));
        catch_panic_message(|| queue.par_drain(10..LEN - 10).map(panic_on_value).count());
        let kept = || (0..10).chain(LEN - 10..LEN);
        assert!(vec.iter().map(|item| item.value).eq(kept()));
        assert!(queue.iter().map(|item| item.value).eq(kept()));
        assert_eq!(tracker.live_count(), 40);

        let mut heap = BinaryHeap::from_iter(0..LEN);
        assert!(heap.par_drain().any(|item| item == PANIC_VALUE) && heap.is_empty());
    });
}

#[test]
fn a_drain_closes_its_gap_when_an_items_drop_panics() {
    struct PanicOnDrop(Item);

    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            assert!(self.0.value != 2, "fatal");
        }
    }

    let tracker = DropTracker::default();
    let mut vec: Vec<_> = tracker.items(6).into_iter().map(PanicOnDrop).collect();
    assert_eq!(catch_panic_message(|| drop(vec.par_drain(1..4))), "fatal");
    assert!(vec.iter().map(|item| item.0.value).eq([0, 4, 5]));
    assert_eq!(tracker.live_count(), 3);
}

#[test]
fn targets_drop_the_collected_items() {
    at_each_thread_count(|| {
        let tracker = DropTracker::default();
        let items = || tracker.items(LEN).into_par_iter();
        let pairs = || items().map(panic_on_value).map(|item| (item.clone(), item));
        let side =
            |item: Item| if item.value % 3 == 1 { Either::Left(item) } else { Either::Right(item) };
        catch_panic_message(|| pairs().collect::<(Vec<_>, Vec<_>)>());
        catch_panic_message(|| pairs().filter(|_| true).collect::<(Vec<_>, Vec<_>)>());
        catch_panic_message(|| items().map(panic_on_value).map(side).collect::<(Vec<_>, Vec<_>)>());
        catch_panic_message(|| items().map(panic_on_value).collect::<LinkedList<_>>());

        let results =
            items().map(|item| if item.value < PANIC_VALUE { Ok(item) } else { Err(item) });
        assert_eq!(results.collect::<Result<Vec<_>, _>>().unwrap_err().value, PANIC_VALUE);

        let mut vec = tracker.items(3);
        catch_panic_message(|| vec.par_extend(items().map(panic_on_value)));
        assert_eq!((vec.len(), tracker.live_count()), (3, 3));
    });
}
