//! States for each thread, and accumulators for each run.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config, on_each_pool};
use crate::generate_counts;

#[test]
fn each_thread_builds_at_most_one_state() {
    on_each_pool(|threads| {
        let inits = AtomicUsize::new(0);
        // An `Rc`, since the state need not be `Send`.
        let init = || Rc::new((inits.fetch_add(1, SeqCst), thread::current().id()));
        let uneven = (0..4000).into_par_iter().map_init(init, |state, i| {
            assert_eq!(state.1, thread::current().id());
            (0..i % 97 / 90).for_each(|_| thread::yield_now());
            i
        });
        assert!(uneven.collect::<Vec<_>>().into_iter().eq(0..4000));
        assert!((1..=threads).contains(&inits.swap(0, SeqCst)));
        let zipped = (0..4000).into_par_iter().map_init(init, |_, i| i).zip(0..4000);
        zipped.for_each(|(i, _)| (0..i % 97 / 90).for_each(|_| thread::yield_now()));
        assert!((1..=threads).contains(&inits.swap(0, SeqCst)));
        (0..0).into_par_iter().for_each_init(init, |_, _: i32| {});
        assert_eq!(inits.into_inner(), 0);
    });
}

#[test]
fn a_cloned_state_need_not_be_sync_and_is_gone_afterwards() {
    on_each_pool(|threads| {
        let (shared, (outbox, receiver)) = (Arc::new(()), mpsc::channel());
        let init = (Cell::new(0), Arc::clone(&shared), outbox);
        (0..4000).into_par_iter().for_each_with(init, |(seen, _, outbox), _| {
            outbox.send(seen.replace(1)).unwrap();
        });
        assert!((1..=threads).contains(&receiver.iter().filter(|seen| *seen == 0).count()));
        assert_eq!(Arc::strong_count(&shared), 1);
    });
}

fn collect_run_lens(items: impl ParallelIterator<Item = usize>) -> Vec<usize> {
    items.fold(|| 0, |len, weight| len + weight).collect()
}

/// [`collect_run_lens`] through an ordered pipeline.
fn collect_ordered_run_lens(items: impl ParallelIterator<Item = usize>) -> Vec<usize> {
    items.fold(|| 0, |len, weight| len + weight).skip(0).collect()
}

proptest! {
    #![proptest_config(create_seeded_config(60))]

    #[test]
    fn run_lengths_stay_within_their_bounds(len in generate_counts(), bound in generate_counts(), size in 1..9_usize) {
        let ones = || (0..len).into_par_iter().map(|_| 1);
        at_each_thread_count(|| {
            let long = collect_run_lens(ones().with_min_len(bound).with_min_len(1));
            assert!(long.iter().all(|run| *run >= bound.min(len)));
            let short = collect_run_lens(ones().zip(ones().with_max_len(bound)).map(|(one, _)| one));
            assert!(short.iter().all(|run| *run <= bound.max(1)));
            let chunked = collect_run_lens(ones().with_max_len(bound).chunks(size).map(|chunk| chunk.len()));
            assert!(chunked.iter().all(|run| *run <= bound.max(size)));
            let in_turn = collect_run_lens(ones().with_max_len(bound).by_uniform_blocks(size * 100));
            assert!(in_turn.iter().all(|run| *run <= bound.max(1)));
            let inner = collect_run_lens((0..3).into_par_iter().flat_map(|_| {
                ones().with_max_len(bound).fold(|| 0, |len, one| len + one).map(|len| usize::from(len > bound.max(1)))
            }));
            assert_eq!(inner.iter().sum::<usize>(), 0, "some inner runs were too long");
            assert!(collect_ordered_run_lens(ones().with_min_len(bound)).iter().all(|run| *run >= bound.min(len)));
            assert!(collect_ordered_run_lens(ones().with_max_len(bound)).iter().all(|run| *run <= bound.max(1)));
            assert_eq!([long, short, chunked, in_turn].map(|runs| runs.iter().sum::<usize>()), [len; 4]);
        });
    }
}
