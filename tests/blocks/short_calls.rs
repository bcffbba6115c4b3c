//! A call at a site that was short gives the sequential result, wherever it stops being short.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;

use crate::common::{DropTracker, build_pool, catch_panic_message, run_with_timeout, wait_until};

/// Enough cheap calls for a call site's cost to decay after a slow one.
const CHEAP_CALL_COUNT: usize = 16;
/// Long enough for a helper to arrive, on an idle machine.
const DELAY: Duration = Duration::from_millis(2);

/// Stands for a delay at no position.
const NO_INDEX: usize = usize::MAX;

fn delay_if(is_delayed: bool) {
    if is_delayed {
        thread::sleep(DELAY);
    }
}

/// Calls `check(len, delayed_index, other_index)` with seeded arguments, each time after calls
/// without a delay. Both indices are below `len`, or `NO_INDEX`.
fn check_after_cheap_calls(check: impl Fn(usize, usize, usize) + Send + Sync + 'static) {
    run_with_timeout(move || {
        let mut rng = fastrand::Rng::with_seed(17);
        for thread_count in [2, 3, 8] {
            build_pool(thread_count).install(|| {
                for len in [2, 3, 9, 40, 100] {
                    for delayed_index in [0, 1, rng.usize(..len), len - 1] {
                        for _ in 0..CHEAP_CALL_COUNT {
                            check(len, NO_INDEX, NO_INDEX);
                        }
                        check(len, delayed_index, rng.usize(..len));
                    }
                }
            });
        }
    });
}

#[test]
fn a_delay_keeps_every_item_and_their_order() {
    check_after_cheap_calls(|len, delayed_index, _| {
        let indices = (0..len).into_par_iter().inspect(|i| delay_if(*i == delayed_index));
        assert!(indices.collect::<Vec<_>>().into_iter().eq(0..len));
    });
}

#[test]
fn a_delay_keeps_the_first_answer() {
    check_after_cheap_calls(|len, delayed_index, first_match| {
        let found = (0..len).into_par_iter().find_first(|i| {
            delay_if(*i == delayed_index);
            *i >= first_match
        });
        assert_eq!(found, (0..len).find(|i| *i >= first_match));
    });
}

#[test]
fn a_panic_drops_each_item_once() {
    check_after_cheap_calls(|len, delayed_index, panic_index| {
        let tracker = DropTracker::default();
        let collect = || {
            let items = tracker.items(len).into_par_iter().enumerate().map(|(i, item)| {
                delay_if(i == delayed_index);
                assert!(i != panic_index, "item {i} failed");
                item
            });
            items.collect::<Vec<_>>().len()
        };
        if panic_index == NO_INDEX {
            assert_eq!(collect(), len);
        } else {
            assert_eq!(catch_panic_message(collect), format!("item {panic_index} failed"));
        }
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn a_delay_creates_at_most_one_state_for_each_thread() {
    check_after_cheap_calls(|len, delayed_index, _| {
        let state_count = AtomicUsize::new(0);
        let create_state = || state_count.fetch_add(1, Ordering::Relaxed);
        (0..len).into_par_iter().for_each_init(create_state, |_, i| delay_if(i == delayed_index));
        assert!((1..=parlin::current_num_threads()).contains(&state_count.into_inner()));
    });
}

#[test]
fn a_search_that_used_to_end_early_gets_a_helper() {
    const LEN: usize = 1_000_000;
    const BLOCKED_INDEX: usize = 10_000;
    run_with_timeout(|| {
        build_pool(2).install(|| {
            for first_match in [3; CHEAP_CALL_COUNT].into_iter().chain([LEN]) {
                let owner = thread::current().id();
                let has_helper = AtomicBool::new(false);
                let is_found = (0..LEN).into_par_iter().any(|i| {
                    if thread::current().id() != owner {
                        has_helper.store(true, Ordering::Relaxed);
                    } else if i == BLOCKED_INDEX && first_match == LEN {
                        wait_until(|| has_helper.load(Ordering::Relaxed));
                    }
                    i >= first_match
                });
                assert_eq!(is_found, first_match < LEN);
            }
        });
    });
}
