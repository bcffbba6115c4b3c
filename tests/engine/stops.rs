//! Which of several answers, errors and panics an operation returns, and where it searches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parlin::CancellationToken;
use parlin::prelude::*;

use crate::common::{build_pool, catch_panic_message, on_each_pool, run_with_timeout};

#[test]
fn a_search_for_any_item_reaches_the_far_half_of_an_open_ended_range() {
    run_with_timeout(|| {
        for thread_count in [2, 16] {
            build_pool(thread_count).install(|| {
                let range = || (0..1_u128 << 90).into_par_iter();
                assert!(range().find_any(|k| *k > 1 << 89).is_some_and(|k| k > 1 << 89));
                assert!((0..=u64::MAX).into_par_iter().any(|k| k > 1 << 63));
                assert!((0..10_u64.pow(18)).into_par_iter().any(|k| k == 10_u64.pow(18) / 2 + 9));
                assert!((i128::MIN..i128::MAX).into_par_iter().any(|k| k == 1000));
                assert!(range().chain(u128::MAX - 5..u128::MAX).any(|k| k == u128::MAX - 3));
            });
        }
        build_pool(16).install(|| assert!((0..1_u128 << 90).into_par_iter().any(|k| k > 3 << 88)));
    });
}

#[test]
fn an_answer_takes_precedence_over_panics_at_later_positions() {
    on_each_pool(|thread_count| {
        for answer in [0, 1, 37, 4000] {
            let has_panicked = AtomicBool::new(false);
            // On several threads, the answer is returned only after a later item has panicked.
            let check = |i: usize| {
                if i > answer {
                    has_panicked.store(true, Ordering::Relaxed);
                    panic!("item {i} follows the answer");
                }
                while i == answer
                    && thread_count > 1
                    && !has_panicked.swap(false, Ordering::Relaxed)
                {
                    thread::yield_now();
                }
                i == answer
            };
            let items = || (0..10_000).into_par_iter();
            assert_eq!(items().find_first(|i| check(*i)), Some(answer));
            has_panicked.store(false, Ordering::Relaxed);
            assert_eq!(items().find_any(|i| check(*i)), Some(answer));
            has_panicked.store(false, Ordering::Relaxed);
            assert_eq!(
                items().try_for_each(|i| if check(i) { Err(i) } else { Ok(()) }),
                Err(answer)
            );
        }
    });
}

#[test]
fn the_earliest_panic_takes_precedence_over_later_errors_and_panics() {
    on_each_pool(|_| {
        let check = |i: usize| match i {
            ..700 => Ok(()),
            _ if i.is_multiple_of(2) => panic!("item {i}"),
            _ => Err(i),
        };
        assert_eq!(
            catch_panic_message(|| (0..10_000).into_par_iter().try_for_each(check)),
            "item 700"
        );
    });
}

#[test]
fn every_thread_of_a_query_sees_its_token() {
    on_each_pool(|_| {
        let token = CancellationToken::new().with_timeout(std::time::Duration::from_secs(3600));
        let sees_token = |_| {
            thread::yield_now();
            CancellationToken::current().and_then(|current| current.deadline()) == token.deadline()
        };
        assert_eq!((0..500).into_par_iter().with_cancellation(&token).all(sees_token), Ok(true));
        assert!(CancellationToken::current().is_none());
    });
}
