//! The earliest answer, error or panic in source order is the outcome, in every block loop.

use std::panic;

use parlin::prelude::*;

use crate::common::{DropTracker, at_each_thread_count, catch_panic_message};

const LEN: usize = 20_000;

/// Whether `index` is `answer`. It panics for every later index.
fn is_answer(index: usize, answer: usize) -> bool {
    if index > answer {
        // Unlike `panic!`, this prints nothing.
        panic::resume_unwind(Box::new("item failed"));
    }
    index == answer
}

#[test]
fn items_after_the_answer_may_panic() {
    for answer in [0, 5, 1500, LEN - 2] {
        let indices = || (0..LEN).into_par_iter();
        let is_match = move |index| is_answer(index, answer);
        let check = move |index| if is_match(index) { Err(index) } else { Ok(index) };
        at_each_thread_count(|| {
            assert!(indices().any(is_match));
            assert!(!indices().all(|index| !is_match(index)));
            assert!(indices().with_min_len(4000).any(is_match));
            assert_eq!(indices().position_first(is_match), Some(answer));
            assert_eq!(indices().position_any(is_match), Some(answer));
            assert_eq!(indices().find_first(|index| is_match(*index)), Some(answer));
            assert_eq!(indices().map(check).try_reduce(|| 0, |a, b| Ok(a + b)), Err(answer));
            assert_eq!(indices().map(check).collect::<Result<Vec<_>, _>>(), Err(answer));
            let nested = (0..LEN / 10).into_par_iter().flat_map(|i| i * 10..(i + 1) * 10);
            assert_eq!(nested.map(check).collect::<Result<Vec<_>, _>>(), Err(answer));
        });
    }
}

#[test]
fn a_panic_before_the_answer_is_resumed() {
    let is_match = |index| match index {
        1500 => panic::resume_unwind(Box::new("item failed")),
        _ => index > 1500,
    };
    at_each_thread_count(|| {
        let search = || (0..LEN).into_par_iter().position_first(is_match);
        assert_eq!(catch_panic_message(search), "item failed");
    });
}

#[test]
fn a_failed_collection_drops_each_item_once() {
    let tracker = DropTracker::default();
    at_each_thread_count(|| {
        for failing_index in [0, 1500, LEN - 1] {
            let indices = || (0..LEN).into_par_iter();
            let options = indices().map(|i| (i != failing_index).then(|| tracker.item(i)));
            assert!(options.collect::<Option<Vec<_>>>().is_none());
            let panicking = indices().map(|i| Some(tracker.item(is_answer(i + 1, failing_index))));
            assert_eq!(
                catch_panic_message(|| panicking.collect::<Option<Vec<_>>>()),
                "item failed"
            );
            assert_eq!(tracker.live_count(), 0);
        }
    });
}
