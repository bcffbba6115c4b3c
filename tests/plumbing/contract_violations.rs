//! Foreign code that reports wrong lengths or panics. No item may be leaked or dropped twice.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parlin::iter::plumbing::*;
use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, catch_panic_message, on_each_pool};
use crate::fixtures::{AppendReducer, ProducerIter, UnindexedRange};

#[test]
fn a_producer_with_a_wrong_length_gives_a_panic_or_valid_items() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        for (item_count, len) in [(0, 5), (5, 0), (100, 3000), (3000, 100), (3000, 2999)] {
            let make_iter = || ProducerIter { items: tracker.items(item_count), len };
            let collects: [&dyn Fn() -> Vec<Tracked<usize>>; 2] =
                [&|| make_iter().collect(), &|| {
                    make_iter().rev().zip(tracker.items(len)).map(|pair| pair.0).collect()
                }];
            for collect in collects {
                if let Ok(items) = catch_unwind(AssertUnwindSafe(collect)) {
                    assert!(items.iter().all(|item| item.value < item_count));
                    assert_eq!(tracker.live_count(), items.len());
                }
                assert_eq!(tracker.live_count(), 0);
            }
        }
    });
}

/// Panics in the call that exhausts its count, whichever method that is.
struct PanickingConsumer<'a, T> {
    remaining_calls: &'a AtomicUsize,
    items: Vec<T>,
}

impl<T> PanickingConsumer<'_, T> {
    fn count_call(&self) -> Self {
        assert!(self.remaining_calls.fetch_sub(1, SeqCst) != 0, "the consumer panics");
        Self { remaining_calls: self.remaining_calls, items: Vec::new() }
    }
}

impl<T: Send> Consumer<T> for PanickingConsumer<'_, T> {
    type Folder = Self;
    type Reducer = AppendReducer;
    type Result = Vec<T>;

    fn split_at(self, _: usize) -> (Self, Self, AppendReducer) {
        (self.count_call(), self, AppendReducer)
    }

    fn into_folder(self) -> Self {
        self.count_call()
    }

    fn full(&self) -> bool {
        self.count_call();
        false
    }
}

impl<T> Folder<T> for PanickingConsumer<'_, T> {
    type Result = Vec<T>;

    fn consume(mut self, item: T) -> Self {
        self.items.push(item);
        self.count_call();
        self
    }

    fn complete(self) -> Vec<T> {
        self.count_call();
        self.items
    }

    fn full(&self) -> bool {
        false
    }
}

#[test]
fn a_panicking_consumer_drops_every_item_once() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        for degree in [2, usize::MAX] {
            for call_count in (0..10).chain((10..200).step_by(13)) {
                let remaining_calls = &AtomicUsize::new(call_count);
                let consumer = PanickingConsumer { remaining_calls, items: Vec::new() };
                let iter = tracker.items(200).into_par_iter().with_degree_of_parallelism(degree);
                assert_eq!(catch_panic_message(|| iter.drive(consumer)), "the consumer panics");
                assert_eq!(tracker.live_count(), 0);
            }
        }
    });
}

#[test]
fn a_split_past_the_end_of_a_native_producer_panics() {
    struct SplitPastEnd;

    impl<T> ProducerCallback<T> for SplitPastEnd {
        type Output = ();

        fn callback<P: Producer<Item = T>>(self, producer: P) {
            producer.split_at(4);
        }
    }

    let tracker = DropTracker::default();
    let message =
        catch_panic_message(|| tracker.items(3).into_par_iter().with_producer(SplitPastEnd));
    assert_eq!(message, "`Producer::split_at(4)` was called on 3 items");
    assert_eq!(tracker.live_count(), 0);
}

#[test]
fn a_false_opt_len_is_reported() {
    struct FalseOptLen;

    impl ParallelIterator for FalseOptLen {
        type Item = u64;

        fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
            UnindexedRange(0..9).drive_unindexed(consumer.split_off_left())
        }

        fn opt_len(&self) -> Option<usize> {
            Some(9)
        }
    }

    assert!(catch_panic_message(|| FalseOptLen.skip(1).count()).contains("`opt_len` is `Some`"));
}
