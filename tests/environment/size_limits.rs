//! The stated limits can be reached, and a value beyond them is rejected before any work is done.

use parlin::prelude::*;
use parlin::{ThreadPoolBuilder, max_num_threads};

use crate::common::{build_pool, catch_panic_message, run_with_timeout};

#[test]
fn the_largest_pool_works() {
    run_with_timeout(|| {
        let pool = build_pool(max_num_threads());
        assert_eq!(pool.install(|| (0..10_000).into_par_iter().sum::<u64>()), 49_995_000);
        assert!(pool.broadcast(|worker| worker.index()).into_iter().eq(0..max_num_threads()));
        pool.shutdown();
    });
}

#[test]
fn a_larger_one_is_rejected_before_a_thread_starts() {
    for threads in [max_num_threads() + 1, usize::MAX] {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let error = builder.spawn_handler(|_| unreachable!()).build().unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("a thread pool can have at most 1024 threads, not {threads}")
        );
    }
}

#[test]
fn the_longest_indexed_iterator_works_at_both_ends() {
    let longest = || (0..usize::MAX - 1).into_par_iter();
    assert_eq!(longest().len(), usize::MAX - 1);
    assert_eq!(longest().position_first(|n| n == 3), Some(3));
    assert_eq!(longest().rev().take(2).collect::<Vec<_>>(), [usize::MAX - 2, usize::MAX - 3]);
}

#[test]
fn a_longer_one_is_rejected_where_its_length_matters() {
    run_with_timeout(|| {
        let too_long = || (0..u128::MAX).into_par_iter().map(|_| -> u8 { unreachable!() });
        let messages = [
            catch_panic_message(|| too_long().len()),
            catch_panic_message(|| too_long().zip_eq(too_long()).count()),
            catch_panic_message(|| too_long().position_last(|_| true)),
        ];
        for message in messages {
            assert!(message.contains("does not fit in `usize`"), "{message}");
        }
    });
}

#[test]
fn a_result_too_large_for_a_vector_is_rejected_as_std_does() {
    run_with_timeout(|| {
        let items = (0..usize::MAX / 4).into_par_iter().map(|_| -> u64 { unreachable!() });
        assert_eq!(catch_panic_message(|| items.collect::<Vec<_>>()), "capacity overflow");
    });
}
