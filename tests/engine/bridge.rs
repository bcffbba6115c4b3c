//! `par_bridge`.

use std::io::BufRead;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{iter, thread};

use parlin::prelude::*;

use crate::common::{DropTracker, catch_panic_message, on_each_default_pool, on_each_pool};

#[test]
fn lines_of_a_reader_keep_their_order() {
    on_each_pool(|_| {
        let text: String = (0..5000).map(|i| format!("line {i}\n")).collect();
        let lines = || text.as_bytes().lines().map(Result::unwrap);
        let delayed = |line: String| {
            if fastrand::u8(..) == 0 {
                thread::sleep(Duration::from_micros(200));
            }
            line
        };
        assert_eq!(lines().par_bridge().map(delayed).collect::<Vec<_>>(), Vec::from_iter(lines()));
        let has_7 = |line: &String| line.contains('7');
        let numbered: Vec<_> = lines().par_bridge().filter(has_7).enumerate().collect();
        assert_eq!(numbered, Vec::from_iter(lines().filter(has_7).enumerate()));
    });
}

#[test]
fn short_iterators_lose_no_item() {
    on_each_pool(|_| {
        for len in 0..70 {
            assert_eq!(
                (0..len).par_bridge().enumerate().collect::<Vec<_>>(),
                Vec::from_iter((0..len).enumerate())
            );
        }
    });
}

#[test]
fn the_first_none_ends_an_iterator_that_is_not_fused() {
    on_each_pool(|_| {
        let mut calls = 0;
        let unfused = iter::from_fn(|| {
            calls += 1;
            (calls % 10_000 != 0).then_some(calls)
        });
        assert_eq!(unfused.par_bridge().count(), 9999);
    });
}

#[test]
fn a_source_may_wait_for_its_own_results() {
    on_each_pool(|_| {
        // The first items let batches grow. Each later item is enqueued by the previous one.
        let (sender, receiver) = mpsc::channel();
        let source = (0..50_000).chain(receiver.into_iter().take(2000));
        let enqueue_next = |i: u64| {
            if i >= 49_999 {
                _ = sender.send(i + 1);
            }
            i
        };
        assert_eq!(source.par_bridge().map(enqueue_next).sum::<u64>(), (0..52_000).sum());
    });
}

#[test]
fn slow_items_are_read_singly_and_all_run_at_once() {
    on_each_pool(|threads| {
        let (tracker, barrier, peak) =
            (DropTracker::default(), Barrier::new(threads), AtomicUsize::new(0));
        (0..threads * 10).map(|i| tracker.item(i)).par_bridge().for_each(|_item| {
            thread::sleep(Duration::from_millis(1));
            barrier.wait();
            peak.fetch_max(tracker.live_count(), Ordering::Relaxed);
        });
        assert_eq!(peak.into_inner(), threads);
    });
}

#[test]
fn a_search_ends_on_an_endless_source() {
    on_each_pool(|_| {
        assert_eq!((0_u64..).par_bridge().find_first(|i| i * i > 1 << 30), Some(32_769))
    });
}

#[test]
fn operators_that_count_delay_no_item_of_a_source_that_waits_for_them() {
    /// Returns a source of 300 items, each enqueued by the callback for the previous one.
    fn create_feedback_source()
    -> (impl ParallelIterator<Item = u32>, impl Fn(u32) -> u32 + Sync + Send) {
        let (sender, receiver) = mpsc::channel();
        sender.send(0).unwrap();
        (receiver.into_iter().take(300).par_bridge(), move |i| (sender.send(i + 1), i).1)
    }
    on_each_pool(|_| {
        let (items, enqueue_next) = create_feedback_source();
        assert_eq!(
            items.filter(|_| true).enumerate().map(|(_, i)| enqueue_next(i)).max(),
            Some(299)
        );
        let (items, enqueue_next) = create_feedback_source();
        assert_eq!(items.take_while(|_| true).skip_while(|_| false).map(enqueue_next).count(), 300);
    });
}

#[test]
fn a_source_may_wait_for_work_of_the_same_pool() {
    on_each_pool(|_| {
        let fair = |i: u32| parlin::task::Builder::new().prefer_fairness().spawn(move || i);
        assert_eq!((0..50).map(|i| fair(i).wait().unwrap()).par_bridge().sum::<u32>(), 1225);
        assert_eq!((0..20_000).into_par_iter().into_seq().par_bridge().count(), 20_000);
    });
}

#[test]
fn an_answer_interrupts_a_read_ahead() {
    on_each_pool(|_| {
        // Cheap items are read in batches of thousands. After the answer, each read is slow.
        let (is_found, late_read_count) = (AtomicBool::new(false), AtomicUsize::new(0));
        let source = (0_u32..).inspect(|_| {
            if is_found.load(Ordering::SeqCst) {
                late_read_count.fetch_add(1, Ordering::SeqCst);
                thread::sleep(Duration::from_millis(200));
            }
        });
        let is_answer = |i: u32| i == 50_000 && !is_found.swap(true, Ordering::SeqCst);
        assert!(source.par_bridge().any(is_answer));
        assert!(late_read_count.into_inner() < 50);
    });
}

#[test]
fn every_dequeued_item_enters_the_pipeline() {
    on_each_pool(|_| {
        let entered_count = AtomicUsize::new(0);
        let check = |i: usize| {
            entered_count.fetch_add(1, Ordering::Relaxed);
            if i == 50_000 { Err(i) } else { Ok(()) }
        };
        let mut queue = 0..;
        assert_eq!(queue.by_ref().par_bridge().try_for_each(check), Err(50_000));
        assert_eq!(entered_count.swap(0, Ordering::Relaxed), queue.start);

        let mut queue = 0..;
        let results = queue.by_ref().par_bridge().map(check);
        assert_eq!(results.try_for_each_ordered(|result| result), Err(50_000));
        assert_eq!(entered_count.swap(0, Ordering::Relaxed), queue.start);

        let mut queue = 0..;
        let errors = queue.by_ref().par_bridge().filter_map(|i| check(i).err());
        assert_eq!(errors.take(1).count(), 1);
        assert_eq!(entered_count.into_inner(), queue.start);
    });
}

#[test]
fn a_channel_that_the_loop_refills_can_be_stopped() {
    on_each_pool(|_| {
        for stop_index in [3000, usize::MAX] {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..8 {
                sender.send(()).unwrap();
            }
            let result = (0..20_000).zip(receiver).par_bridge().try_for_each(|(i, permit)| {
                _ = sender.send(permit);
                if i == stop_index { Err(i) } else { Ok(()) }
            });
            assert_eq!(result.err(), Some(stop_index).filter(|index| *index < 20_000));
        }
    });
}

#[test]
fn the_slow_tail_of_cheap_items_runs_on_every_thread() {
    on_each_pool(|threads| {
        let barrier = Barrier::new(threads);
        let is_leader = |i: &usize| *i >= 100_000 && barrier.wait().is_leader();
        assert_eq!((0..100_000 + threads).par_bridge().filter(is_leader).count(), 1);
    });
}

#[test]
fn large_items_do_not_overflow_the_stack() {
    fn sum_arrays(_thread_count: usize) {
        let arrays = (0..40_u8).map(|i| [i; 256 << 10]);
        assert_eq!(arrays.par_bridge().map(|array| u32::from(array[9])).sum::<u32>(), 780);
    }
    on_each_pool(sum_arrays);
    on_each_default_pool(sum_arrays);
}

#[test]
fn a_panic_of_the_iterator_follows_its_earlier_items() {
    on_each_pool(|_| {
        let items = || (0..).inspect(|i| assert!(*i <= 9000, "in the iterator")).par_bridge();
        assert_eq!(items().find_first(|i| *i == 9000), Some(9000));
        let mut delivered_count = 0;
        let message = catch_panic_message(|| items().for_each_ordered(|_| delivered_count += 1));
        assert_eq!((message.as_str(), delivered_count), ("in the iterator", 9001));
    });
}

#[test]
fn a_float_sum_after_a_count_may_feed_its_own_source() {
    on_each_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        sender.send(0_u32).unwrap();
        let items = receiver.into_iter().take(300).par_bridge().filter(|_| true).enumerate();
        let values = items.map(|(_, i)| {
            _ = sender.send(i + 1);
            f64::from(i)
        });
        assert_eq!(values.sum::<f64>(), 44_850.0);
    });
}

#[test]
fn the_source_after_a_bridge_is_not_lost() {
    on_each_pool(|_| {
        for len in [0, 3, 5000] {
            let items = (0..len).par_bridge().chain(7..9).chain((0..len).par_bridge());
            assert_eq!(items.sum::<u32>(), 15 + 2 * (0..len).sum::<u32>());
        }
    });
}
