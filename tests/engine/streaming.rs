//! `for_each_ordered` and `into_seq`.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;
use std::{iter, thread};

use parlin::prelude::*;
use parlin::scheduler::{Context, Limited};
use parlin::{CancellationToken, ThreadPoolBuilder};
use proptest::prelude::*;

use crate::common::{
    DropTracker, Gauge, at_each_thread_count, build_pool, catch_panic_message,
    create_seeded_config, in_new_processes, on_each_default_pool, on_each_pool, run_with_timeout,
};

use crate::options::OnNamedThreads;

fn collect_ordered<T>(iter: impl ParallelIterator<Item = T>) -> Vec<T> {
    let caller = thread::current().id();
    let mut items = Vec::new();
    iter.for_each_ordered(|item| {
        assert_eq!(thread::current().id(), caller);
        items.push(item);
    });
    items
}

proptest! {
    #![proptest_config(create_seeded_config(12))]

    #[test]
    fn both_terminals_give_the_sequential_items(len in prop_oneof![0..4_u32, 0..2500_u32], window in prop_oneof![1..5_usize, 1..20_000_usize]) {
        macro_rules! assert_same {
            ($parallel:expr, $sequential:expr) => {
                let expected = Vec::from_iter($sequential);
                at_each_thread_count(|| {
                    assert_eq!(collect_ordered($parallel.with_window(window)), expected);
                    assert_eq!(Vec::from_iter($parallel.with_window(window).into_seq()), expected);
                });
            };
        }
        let inner = |i: u32| 0..if i % 1000 == 1 { 3000 } else { i % 3 };
        assert_same!((0..len).into_par_iter(), 0..len);
        assert_same!((0..len).par_bridge().filter(|i| i % 3 == 0), (0..len).filter(|i| i % 3 == 0));
        assert_same!((0..len).into_par_iter().flat_map(inner), (0..len).flat_map(inner));
        assert_same!((0..len).into_par_iter().filter(|i| i % 2 == 0).enumerate(), (0..len).step_by(2).enumerate());
    }
}

#[test]
fn an_endless_source_stays_within_the_window_and_then_stops() {
    fn check(_threads: usize) {
        const WINDOW: usize = 50;
        let read_count = Arc::new(AtomicUsize::new(0));
        let pipeline = || {
            read_count.store(0, Ordering::SeqCst);
            let read_count = read_count.clone();
            let source = std::iter::repeat_with(move || read_count.fetch_add(1, Ordering::SeqCst));
            let slow_at_100 =
                |i| (thread::sleep(Duration::from_millis(if i == 100 { 30 } else { 0 })), i).1;
            source.par_bridge().map(slow_at_100).with_window(WINDOW)
        };
        let consume = |consumed: &mut usize, item| {
            assert_eq!(item, *consumed);
            assert!(read_count.load(Ordering::SeqCst) - *consumed <= WINDOW);
            if item % 64 == 0 {
                thread::sleep(Duration::from_millis(1));
            }
            *consumed += 1;
            if *consumed == 1000 { ControlFlow::Break(item) } else { ControlFlow::Continue(()) }
        };
        let consumed = &mut 0;
        assert_eq!(
            pipeline().try_for_each_ordered(|item| consume(consumed, item)),
            ControlFlow::Break(999)
        );
        let consumed = &mut 0;
        assert_eq!(
            pipeline().into_seq().try_for_each(|item| consume(consumed, item)),
            ControlFlow::Break(999)
        );
        // The pipeline owns the other reference until it has stopped. That can take a job on the
        // pool, and this thread may be its only worker.
        while Arc::strong_count(&read_count) > 1 {
            parlin::yield_now();
            thread::yield_now();
        }
    }
    on_each_pool(check);
    on_each_default_pool(check);
}

#[test]
fn endless_inner_iterators_are_streamed_too() {
    on_each_pool(|_| {
        for outer in [1, 3] {
            let endless = (0..outer).into_par_iter().flat_map(|_| 0..u128::MAX);
            assert!(endless.with_window(100).into_seq().take(5000).eq(0..5000));
        }
    });
}

#[test]
fn the_source_may_wait_for_the_consumer() {
    on_each_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        let (source, mut total) = ((0..20_000).chain(receiver.into_iter().take(500)), 0);
        source.par_bridge().for_each_ordered(|i: u64| {
            total += i;
            if i >= 19_999 {
                _ = sender.send(i + 1);
            }
        });
        assert_eq!(total, (0..20_500).sum());
    });
}

#[test]
fn slow_items_run_on_every_thread_at_once() {
    on_each_pool(|threads| {
        let barrier = Barrier::new(threads);
        let leaders = collect_ordered((0..threads).par_map(|_| barrier.wait().is_leader()));
        assert_eq!(leaders.iter().filter(|is_leader| **is_leader).count(), 1);
    });
}

#[test]
fn a_paused_iterator_occupies_no_thread_and_respects_the_pool_size() {
    run_with_timeout(|| {
        let (pool, gauge) = (build_pool(2), Arc::new(Gauge::default()));
        let item_gauge = gauge.clone();
        let item = move |i| item_gauge.during(|| (thread::yield_now(), i).1);
        let mut items = pool.install(|| (0..u64::MAX).par_map(item).with_window(64).into_seq());
        assert!(items.by_ref().take(3000).eq(0..3000));
        let barrier = Barrier::new(2);
        pool.install(|| parlin::invoke((|| barrier.wait(), || barrier.wait())));
        assert_eq!(items.next(), Some(3000));
        assert!(gauge.peak() <= 2);
    });
}

#[test]
fn a_pool_without_callers_runs_the_items_and_the_caller_consumes_them() {
    in_new_processes(&[&[]], |_| {
        ThreadPoolBuilder::new().num_threads(1).stack_size(1 << 20).build_global().unwrap();
        let caller = thread::current().id();
        let threads = collect_ordered((0..1000).par_bridge().map(|_| thread::current().id()));
        assert!(threads.len() == 1000 && !threads.contains(&caller));
    });
}

#[test]
fn a_panic_on_either_side_reaches_the_caller_and_drops_every_item() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        let items = || tracker.items(3000).into_par_iter();
        let checked =
            || items().map(|item| (assert!(item.value != 2000, "in the pipeline"), item).1);
        assert_eq!(catch_panic_message(|| checked().for_each_ordered(drop)), "in the pipeline");
        assert_eq!(catch_panic_message(|| checked().into_seq().count()), "in the pipeline");
        let consume =
            |item: crate::common::Tracked<usize>| assert!(item.value != 9, "in the consumer");
        assert_eq!(catch_panic_message(|| items().for_each_ordered(consume)), "in the consumer");
        assert_eq!(tracker.live_count(), 0);
        assert!(catch_panic_message(|| (0..1).into_par_iter().with_window(0)).contains("window"));
    });
}

#[test]
fn an_iterators_source_may_wait_for_its_consumer_on_a_full_pool() {
    on_each_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        (0..20_000).for_each(|i| sender.send(i).unwrap());
        let mut items = receiver.into_iter().par_bridge().into_seq();
        assert!(items.by_ref().take(20_000).eq(0..20_000));
        drop(sender);
        assert_eq!(items.next(), None);
    });
}

#[test]
fn every_stage_of_a_stream_runs_after_the_pools_start_handler() {
    thread_local!(static IS_SET_UP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    in_new_processes(&[&[]], |_| {
        let builder =
            ThreadPoolBuilder::new().num_threads(1).start_handler(|_| IS_SET_UP.set(true));
        builder.build_global().unwrap();
        let items = || {
            (0..1)
                .into_par_iter()
                .flat_map(|_| [IS_SET_UP.get(); 9])
                .map(|was| was && IS_SET_UP.get())
        };
        assert_eq!(collect_ordered(items()), [true; 9]);
        assert_eq!(parlin::scope(|_| Vec::from_iter(items().into_seq())), [true; 9]);
    });
}

#[test]
fn a_wrong_split_panics_with_the_method_name() {
    struct OversizedSplit(usize);

    impl parlin::iter::Source for OversizedSplit {
        type Item = usize;

        fn len(&self) -> usize {
            self.0
        }

        fn split_at(self, _: usize) -> (Self, Self) {
            (Self(self.0), self)
        }

        fn into_items(self) -> impl Iterator<Item = usize> {
            0..self.0
        }
    }
    let items = parlin::iter::from_source(OversizedSplit(100)).with_window(4);
    assert!(
        catch_panic_message(|| items.for_each_ordered(drop))
            .contains("`Source::split_at(1)` on a source of length 100")
    );
}

/// Returns a source with 5,000 items ready, and a callback that enqueues each of 200 more when it
/// receives the previous one.
fn create_feedback_source() -> (impl ParallelIterator<Item = u32>, impl FnMut(u32) + Send) {
    let (sender, receiver) = mpsc::channel();
    let mut expected = 0..;
    let report = move |item| {
        assert_eq!(Some(item), expected.next());
        if item >= 4999 {
            _ = sender.send(item + 1);
        }
    };
    ((0..5000).chain(receiver.into_iter().take(200)).par_bridge(), report)
}

#[test]
fn on_a_scheduler_too_the_source_may_wait_for_the_consumer() {
    fn check(_threads: usize) {
        let (items, report) = create_feedback_source();
        items.with_scheduler(Limited::new(2)).for_each_ordered(report);

        let (items, report) = create_feedback_source();
        assert_eq!(items.with_scheduler(Limited::new(2)).into_seq().map(report).count(), 5200);

        let (items, report) = create_feedback_source();
        let context = Context::new();
        items.take_while(|_| true).with_scheduler(context.scheduler()).for_each_ordered(report);

        // An operator that counts streams its input.
        let (sender, receiver) = mpsc::channel();
        sender.send(0).unwrap();
        let counted = receiver.into_iter().take(200).par_bridge().filter(|_| true).enumerate();
        let sent = counted.map(|(_, i)| sender.send(i + 1));
        assert_eq!(sent.with_scheduler(Limited::new(2)).count(), 200);
    }
    on_each_pool(check);
    on_each_default_pool(check);
}

#[test]
fn a_bridged_source_on_a_scheduler_runs_there_and_can_be_stopped() {
    on_each_pool(|_| {
        let checked = |i: u32| (assert_eq!(thread::current().name(), Some("scheduled")), i).1;
        let endless = || (0..).par_bridge().map(checked).with_scheduler(OnNamedThreads);
        assert!(endless().with_window(64).into_seq().take(300).eq(0..300));
        let until_50 = endless().map(|i| (i < 50).then_some(i)).while_some();
        assert!(collect_ordered(until_50).iter().all(|i| *i < 50));
    });
}

#[test]
fn an_inner_source_may_wait_for_the_consumer() {
    on_each_pool(|_| {
        let (items, report) = create_feedback_source();
        vec![None, Some(items), None].into_par_iter().flatten().flatten().for_each_ordered(report);
    });
}

#[test]
fn a_sequential_inner_iterator_may_wait_for_the_consumer() {
    on_each_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        let receiver = Mutex::new(receiver);
        let receive = || receiver.lock().unwrap().recv().ok().filter(|number| *number < 500);
        let numbers = (0..4)
            .into_par_iter()
            .flat_map_iter(|row| iter::from_fn(move || (row == 2).then(receive)?));
        let mut delivered = Vec::new();
        sender.send(0).unwrap();
        numbers.for_each_ordered(|number| {
            delivered.push(number);
            sender.send(number + 1).unwrap();
        });
        assert_eq!(delivered, Vec::from_iter(0..500));
    });
}

#[test]
fn dropping_the_iterator_stops_a_running_phase() {
    fn check<T: Send + 'static, I: ParallelIterator<Item = T> + 'static>(
        query: impl Fn(Box<dyn Fn(u64) -> u64 + Send + Sync>) -> I,
    ) {
        let (sender, receiver) = mpsc::sync_channel(1);
        let endless = query(Box::new(move |i| (sender.try_send(()), i % 3).1)).into_seq();
        receiver.recv().unwrap();
        drop(endless);
        // The sender is dropped with the pipeline.
        receiver.into_iter().for_each(drop);
    }
    on_each_pool(|_| {
        check(|key| (0..u64::MAX).par_map(key).distinct());
        check(|key| (0..u64::MAX).par_map(key).order_by(|key| *key).take(1));
        check(|key| (0..u64::MAX).par_map(key).skip(usize::MAX / 2));
        let token = CancellationToken::new();
        check(|key| {
            (0..u64::MAX).par_map(key).distinct().with_cancellation(&token).run(|it| it).unwrap()
        });
    });
}

#[test]
fn a_slow_consumer_keeps_few_items_alive() {
    on_each_pool(|threads| {
        let tracker = DropTracker::default();
        let create_item = {
            let tracker = tracker.clone();
            move |i: u64| tracker.item(i)
        };
        let consume = |_| {
            thread::sleep(Duration::from_millis(1));
            tracker.live_count()
        };
        let flat = (0..u64::MAX).par_map(create_item.clone());
        let peak = flat.into_seq().take(100).map(consume).max().unwrap();
        assert!(peak <= 4 * threads, "{peak} items on {threads} threads");

        let nested = (0..1000).into_par_iter().flat_map_iter(|_| 0..u64::MAX).map(create_item);
        let peak = nested.into_seq().take(100).map(consume).max().unwrap();
        assert!(peak <= 12 * threads, "{peak} items on {threads} threads");
    });
}

#[test]
fn the_slow_tail_of_cheap_items_runs_on_every_thread() {
    on_each_pool(|threads| {
        let barrier = Barrier::new(threads);
        let wait_in_tail = |i: usize| i < 100_000 || barrier.wait().is_leader();
        let items = (0..100_000 + threads).par_map(wait_in_tail);
        assert_eq!(collect_ordered(items.filter(|is_kept| *is_kept)).len(), 100_001);
    });
}

/// The first window has four positions for each thread, so some of these pairs span its end.
#[test]
fn an_item_may_wait_for_the_next_one_at_any_offset_in_the_window() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        for first_index in (0..40).cycle().take(400) {
            let barrier = Barrier::new(2);
            let items = (0..first_index + 2).par_map(|index| {
                if index >= first_index {
                    barrier.wait();
                }
                index
            });
            assert!(pool.install(|| collect_ordered(items)).into_iter().eq(0..first_index + 2));
        }
    });
}

#[test]
fn the_inner_items_of_two_outer_items_run_on_every_thread() {
    run_with_timeout(|| {
        let barrier = Barrier::new(16);
        let items = (0..2).into_par_iter().flat_map(|i| 8 * i..8 * i + 8);
        let items = items.inspect(|_| _ = barrier.wait());
        assert_eq!(build_pool(16).install(|| collect_ordered(items)), Vec::from_iter(0..16));
    });
}

#[test]
fn paused_producers_help_the_first_inner_iterator() {
    run_with_timeout(|| {
        let gauge = Gauge::default();
        let inner = |outer: u32| {
            let gauge = &gauge;
            (0..u64::MAX).par_map(move |i| {
                if outer == 0 && i >= 100 {
                    gauge.during(|| thread::sleep(Duration::from_millis(1)));
                }
            })
        };
        let items = (0..100).into_par_iter().flat_map(inner).with_window(64);
        build_pool(4).install(|| items.try_for_each_ordered(|()| (gauge.peak() < 4).then_some(())));
        assert_eq!(gauge.peak(), 4);
    });
}

#[test]
fn endless_pipelines_stream_on_a_scheduler() {
    fn check(items: impl ParallelIterator<Item = u64> + Clone + 'static) {
        let items = items.with_scheduler(Limited::new(2));
        assert!(items.clone().into_seq().take(300).eq(0..300));
        let mut expected = 0..300;
        items.try_for_each_ordered(|i| expected.next().map(|next| assert_eq!(i, next)));
        assert!(expected.is_empty());
    }
    on_each_pool(|_| {
        let endless = || (0_u64..).par_bridge();
        check(endless().take_while(|_| true));
        check(endless().flat_map(|i| i..u64::MAX));
        check(endless().filter(|i| i % 2 == 0).enumerate().map(|(index, _)| index as u64));
    });
}

#[test]
fn an_error_of_the_consumer_precedes_a_later_panic() {
    on_each_pool(|_| {
        let items =
            (0..u64::MAX).into_par_iter().inspect(|i| assert!(*i <= 5000, "after the error"));
        let result = items.try_for_each_ordered(|i| if i < 5000 { Ok(()) } else { Err(i) });
        assert_eq!(result, Err(5000));
    });
}

#[test]
fn a_blocked_first_item_bounds_how_far_a_stream_is_read() {
    run_with_timeout(|| {
        let read_count = AtomicUsize::new(0);
        let count_while_blocked = AtomicUsize::new(0);
        let stream = (0..100_000).inspect(|_| _ = read_count.fetch_add(1, Ordering::SeqCst));
        let items = stream.par_bridge().inspect(|index| {
            if *index == 5 {
                thread::sleep(Duration::from_millis(100));
                count_while_blocked.store(read_count.load(Ordering::SeqCst), Ordering::SeqCst);
            }
        });
        build_pool(4).install(|| items.try_for_each_ordered(|index| (index < 10).then_some(())));
        let count = count_while_blocked.into_inner();
        assert!((6..100).contains(&count), "{count} items were read");
    });
}
