//! Each owned item is dropped exactly once, however a pipeline ends.

use parlin::prelude::*;
use parlin::vec::IntoIter;

use crate::common::{DropTracker, Tracked, at_each_thread_count, catch_panic_message};

type Items = IntoIter<Tracked<usize>>;

const LEN: usize = 3000;

/// Runs the pipeline to its end, to an answer from either side, and into a panic.
fn check<I: ParallelIterator>(build: impl Fn(Items, Items) -> I + Sync) {
    let tracker = DropTracker::default();
    let pipeline = || build(tracker.items(LEN).into_par_iter(), tracker.items(LEN).into_par_iter());
    at_each_thread_count(|| {
        drop(pipeline());
        assert!(!pipeline().collect::<Vec<_>>().is_empty());
        assert!(pipeline().find_first(|_| true).is_some());
        assert!(pipeline().find_last(|_| true).is_some());
        assert_eq!(catch_panic_message(|| pipeline().for_each(|_| panic!("late"))), "late");
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn positional_adaptors_drop_each_item_once() {
    check(|a, b| a.skip(70).chain(b.take(900)).step_by(3));
    check(|a, b| a.interleave_shortest(b.take(1000)).chunks(7));
    check(|a, b| a.intersperse(b.find_any(|_| true).unwrap()).by_uniform_blocks(500));
}

#[test]
fn buffers_and_accumulators_drop_each_item_once() {
    check(|a, _| a.filter(|item| item.value % 2 == 0).skip(600).take(700));
    check(|a, b| a.zip(b).fold(Vec::new, |_, pair| vec![pair]).flatten_iter());
}

#[test]
fn a_panic_in_an_earlier_stage_drops_each_item_once() {
    let tracker = DropTracker::default();
    let failing = || tracker.items(LEN).into_par_iter().inspect(|item| assert!(item.value != 1500));
    at_each_thread_count(|| {
        catch_panic_message(|| failing().skip(2000).count());
        catch_panic_message(|| failing().chunks(400).count());
        catch_panic_message(|| failing().filter(|_| true).enumerate().count());
        catch_panic_message(|| failing().map_with(tracker.item(0), |_, item| item).count());
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn an_error_drops_each_item_once() {
    let tracker = DropTracker::default();
    at_each_thread_count(|| {
        let items = tracker.items(LEN).into_par_iter();
        let results = items.map(|item| if item.value < 1500 { Ok(item) } else { Err(item) });
        let outcome = results.clone().try_reduce_with(|a, _| Ok(a));
        assert_eq!(outcome.unwrap().unwrap_err().value, 1500);
        assert!(results.map(Result::ok).while_some().count() <= 1500);
        assert_eq!(tracker.live_count(), 0);
    });
}
