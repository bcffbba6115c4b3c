//! A panic or an early exit drops each owned item exactly once.

use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, at_each_thread_count, catch_panic_message};

const LEN: usize = 5000;

/// Runs `chain` on owned items, with a step that panics at the first, a middle and the last one.
fn check_drops_after_panic(
    chain: impl Fn(Vec<Tracked<usize>>, &(dyn Fn(&Tracked<usize>) -> bool + Sync)) + Sync,
) {
    at_each_thread_count(|| {
        for fatal in [0, LEN / 2, LEN - 1] {
            let tracker = DropTracker::default();
            let step = |item: &Tracked<usize>| {
                assert!(item.value != fatal, "the fatal item");
                !item.value.is_multiple_of(3)
            };
            assert_eq!(catch_panic_message(|| chain(tracker.items(LEN), &step)), "the fatal item");
            assert_eq!(tracker.live_count(), 0);
        }
    });
}

#[test]
fn a_panic_drops_what_was_not_started_and_what_was_stored() {
    check_drops_after_panic(|v, step| v.into_par_iter().for_each(|x| _ = step(&x)));
    check_drops_after_panic(|v, step| {
        drop(v.into_par_iter().map(|x| (step(&x), x)).collect::<Vec<_>>())
    });
    check_drops_after_panic(|v, step| drop(v.into_par_iter().filter(step).collect::<Vec<_>>()));
    check_drops_after_panic(|v, step| {
        drop(v.into_par_iter().rev().filter(step).enumerate().collect::<Vec<_>>())
    });
    check_drops_after_panic(|v, step| {
        drop(v.into_par_iter().flat_map(|x| [x.clone(), x]).filter(step).collect::<Vec<_>>())
    });
    check_drops_after_panic(|v, step| {
        drop([v].into_par_iter().flat_map(|v| v).filter(step).collect::<Vec<_>>())
    });
    check_drops_after_panic(|v, step| {
        drop(v.into_iter().par_bridge().filter(step).collect::<Vec<_>>())
    });
    check_drops_after_panic(|v, step| {
        drop(v.into_iter().filter(step).par_bridge().collect::<Vec<_>>())
    });
}

#[test]
fn a_panic_in_an_operator_drops_its_partial_results() {
    check_drops_after_panic(|v, step| {
        let merge = |mut a: Vec<_>, b: Vec<Tracked<usize>>| {
            [a.first(), b.first()].into_iter().flatten().for_each(|x| _ = step(x));
            a.extend(b);
            a
        };
        v.into_par_iter().map(|x| vec![x]).reduce(Vec::new, merge);
    });
}

#[test]
fn an_early_exit_drops_the_rest() {
    at_each_thread_count(|| {
        let tracker = DropTracker::default();
        let items = || tracker.items(LEN).into_par_iter();
        assert_eq!(items().find_first(|x| x.value % 1000 == 999).map(|x| x.value), Some(999));
        assert!(items().any(|x| x.value == 2500));
        assert_eq!(items().zip(0..10).count(), 10);
        drop(items().map(|x| x.value));
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn closing_a_stage_spares_the_inner_iterators_of_items_that_it_let_through() {
    let count = crate::common::run_with_timeout(|| {
        // The second item fails while the first one's inner iterator has only just begun.
        let (has_begun, is_closed) = (std::sync::Barrier::new(2), std::sync::Barrier::new(2));
        let admits = |i: &u32| *i == 0 || (has_begun.wait(), is_closed.wait(), false).2;
        let inner = |_| {
            (0..200_000).into_par_iter().inspect(|j| {
                if *j == 0 {
                    has_begun.wait();
                    is_closed.wait();
                }
            })
        };
        crate::common::build_pool(2)
            .install(|| (0..2).into_par_iter().take_any_while(admits).flat_map(inner).count())
    });
    assert_eq!(count, 200_000);
}

#[test]
fn a_nested_collection_ends_at_whichever_failure_comes_first() {
    at_each_thread_count(|| {
        for (none_at, error_at) in [(10, 4000), (4000, 10), (LEN, LEN)] {
            let item =
                |i: usize| if i == error_at { Err(i) } else { Ok((i != none_at).then_some(i)) };
            let expected: Result<Option<Vec<_>>, _> = (0..LEN).map(item).collect();
            assert_eq!((0..LEN).par_map(item).collect::<Result<Option<Vec<_>>, _>>(), expected);
        }
    });
}
