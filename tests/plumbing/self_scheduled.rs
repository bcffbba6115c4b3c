//! Foreign iterators that split their consumer and schedule its parts themselves.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use parlin::iter::plumbing::*;
use parlin::prelude::*;

use crate::common::{Gauge, build_pool, catch_panic_message, on_each_pool, run_with_timeout};
use crate::erased::Erased;
use crate::random_pipelines::make_source;

/// Far more items than backpressure lets a part produce ahead of the terminal.
const LONG_LEN: u64 = 50_000_000;

/// How [`TwoParts`] runs the part with item 0, and the part with all other items.
#[derive(Clone, Copy)]
enum Schedule {
    /// With `join`. The first part lasts until another thread has stolen the second.
    Stolen,
    /// The second part first, on one thread.
    Reversed,
    /// On two new threads, so that the calling thread can deliver nothing meanwhile.
    Threads,
}

/// `0..len`, which counts the items that it has produced.
struct TwoParts {
    len: u64,
    schedule: Schedule,
    produced_count: Arc<AtomicU64>,
}

impl ParallelIterator for TwoParts {
    type Item = u64;

    fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
        let left = consumer.split_off_left();
        let reducer = consumer.to_reducer();
        let run_left = || left.into_folder().consume(0).complete();
        let run_right = || {
            let items = (1..self.len).inspect(|item| self.produced_count.store(item + 1, SeqCst));
            consumer.into_folder().consume_iter(items).complete()
        };
        let (left, right) = match self.schedule {
            Schedule::Stolen => {
                let barrier = Barrier::new(2);
                let (left, right) =
                    parlin::join(|| (run_left(), barrier.wait()), || (barrier.wait(), run_right()));
                (left.0, right.1)
            }
            Schedule::Reversed => {
                let right = run_right();
                (run_left(), right)
            }
            Schedule::Threads => thread::scope(|scope| {
                let right = scope.spawn(run_right);
                (scope.spawn(run_left).join().unwrap(), right.join().unwrap())
            }),
        };
        reducer.reduce(left, right)
    }
}

fn make_two_parts(len: u64, schedule: Schedule) -> (Erased, Arc<AtomicU64>) {
    let produced_count = Arc::new(AtomicU64::new(0));
    let iter = TwoParts { len, schedule, produced_count: Arc::clone(&produced_count) };
    (Erased::new(iter), produced_count)
}

/// Streams a long stolen part to `deliver`, which ends the stream by returning false or panicking.
fn stream_stolen_part(thread_count: usize, deliver: fn(u64) -> bool) {
    let (iter, produced_count) = make_two_parts(LONG_LEN, Schedule::Stolen);
    let mut expected = 0..;
    let stream = || {
        let result = iter.try_for_each_ordered(|item| {
            assert_eq!(Some(item), expected.next());
            if deliver(item) { Ok(()) } else { Err(item) }
        });
        panic!("stopped at {}", result.unwrap_err());
    };
    let message = build_pool(thread_count).install(|| catch_panic_message(stream));
    assert_eq!(message, "stopped at 100000");
    let produced_count = produced_count.load(SeqCst);
    assert!(produced_count < LONG_LEN / 10, "{produced_count} items were produced");
}

#[test]
fn an_ordered_terminal_receives_items_while_its_thread_waits_in_a_join() {
    run_with_timeout(|| {
        for thread_count in [2, 3, 16] {
            stream_stolen_part(thread_count, |item| item < 100_000);
            stream_stolen_part(thread_count, |item| item < 100_000 || panic!("stopped at {item}"));
        }
    });
}

#[test]
fn parts_that_cannot_be_delivered_in_time_are_buffered() {
    const LEN: u64 = 20_000;
    on_each_pool(|_| {
        for schedule in [Schedule::Reversed, Schedule::Threads] {
            let mut streamed = Vec::new();
            make_two_parts(LEN, schedule).0.for_each_ordered(|item| streamed.push(item));
            assert!(streamed.into_iter().eq(0..LEN));

            let numbered = make_two_parts(LEN, schedule).0.enumerate();
            assert_eq!(numbered.filter(|(index, item)| *index as u64 == *item).count() as u64, LEN);
        }
    });
}

#[test]
fn inner_pipelines_run_from_threads_outside_any_pool() {
    on_each_pool(|_| {
        let iter = make_two_parts(4, Schedule::Threads).0.flat_map(|item| 0..item * 2000);
        assert_eq!(iter.count(), 12_000);
    });
}

#[test]
fn a_degree_of_parallelism_limits_the_parts() {
    const JOINED_RANGE: u8 = 3;
    on_each_pool(|_| {
        for degree in 1..=3 {
            let gauge = Gauge::default();
            let run_item = |_| gauge.during(thread::yield_now);
            let make_iter = || make_source(JOINED_RANGE, 1000);
            make_iter().with_degree_of_parallelism(degree).for_each(run_item);
            let nested = make_source(0, 4).flat_map(|_| make_iter());
            nested.with_degree_of_parallelism(degree).for_each(run_item);
            assert!(gauge.peak() <= degree, "{} of {degree} threads ran at once", gauge.peak());
        }
    });
}

#[test]
fn a_degree_of_parallelism_admits_that_many_parts() {
    run_with_timeout(|| {
        let barrier = Barrier::new(2);
        let (iter, _) = make_two_parts(2, Schedule::Threads);
        build_pool(2)
            .install(|| iter.with_degree_of_parallelism(2).for_each(|_| _ = barrier.wait()));
    });
}
