//! Cancellation, the degree of parallelism, and schedulers.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::scheduler::{Context, Limited, Runnable, Scheduler};
use parlin::{CancellationToken, Cancelled};

use crate::common::{
    DropTracker, Gauge, build_pool, catch_panic_message, on_each_pool, run_with_timeout,
};

#[test]
fn cancelling_stops_a_query_that_would_never_end() {
    on_each_pool(|_| {
        let token = CancellationToken::new().with_timeout(Duration::from_millis(20));
        let slow = |i: u64| (thread::sleep(Duration::from_millis(1)), i).1;
        assert_eq!((0..1 << 40).par_map(slow).with_cancellation(&token).max(), Err(Cancelled));

        let cancelled_at =
            |token: &CancellationToken, i: u128| (i == 9000).then(|| token.cancel()).is_none();
        let tokens = [(); 4].map(|()| CancellationToken::new());
        let endless = |n: usize| {
            let token = &tokens[n];
            (0..u128::MAX).into_par_iter().filter(move |i| cancelled_at(token, *i))
        };
        assert_eq!(endless(0).with_cancellation(&tokens[0]).count(), Err(Cancelled));
        assert_eq!(endless(1).enumerate().with_cancellation(&tokens[1]).count(), Err(Cancelled));
        assert_eq!(endless(2).with_cancellation(&tokens[2]).for_each_ordered(drop), Err(Cancelled));
        let nested = (0..2).into_par_iter().flat_map(|_| endless(3));
        assert_eq!(nested.with_cancellation(&tokens[3]).collect::<Vec<_>>(), Err(Cancelled));
    });
}

#[test]
fn any_of_several_tokens_stops_a_query() {
    on_each_pool(|_| {
        for fatal in 0..3 {
            let tokens = [(); 3].map(|()| CancellationToken::new());
            let endless = (0..u64::MAX).par_map(|i| (i == 9000).then(|| tokens[fatal].cancel()));
            let count = endless.with_cancellation(&tokens[0]).run(|items| {
                let keys = items.distinct().with_cancellation(&tokens[1]);
                keys.run(|keys| keys.with_cancellation(&tokens[2]).count())
            });
            assert_eq!(count.flatten().flatten(), Err(Cancelled));
        }
        for fatal in 0..2 {
            let tokens = [(); 2].map(|()| CancellationToken::new());
            let endless = std::iter::repeat_with(|| tokens[fatal].cancel()).par_bridge();
            let rest = endless.skip(usize::MAX / 2).with_cancellation(&tokens[0]);
            let count = rest.run(|rest| rest.with_cancellation(&tokens[1]).count());
            assert_eq!(count.flatten(), Err(Cancelled));
        }
    });
}

#[test]
fn a_race_with_the_end_gives_the_whole_result_or_none() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        for delay in 0..1000 {
            let token = CancellationToken::new();
            let items = tracker.items(200).into_par_iter().with_cancellation(&token);
            let cancel = || ((0..delay % 10).for_each(|_| thread::yield_now()), token.cancel());
            if let (Ok(items), _) = parlin::invoke((|| items.collect::<Vec<_>>(), cancel)) {
                assert!(items.iter().map(|item| item.value).eq(0..200));
            }
        }
        assert_eq!(tracker.live_count(), 0);
    });
}

#[test]
fn a_degree_of_parallelism_limits_the_items_but_not_their_own_loops() {
    run_with_timeout(|| {
        build_pool(8).install(|| {
            let (gauge, three, six) = (Gauge::default(), Barrier::new(3), Barrier::new(6));
            let item = |_| {
                gauge.during(|| (three.wait(), parlin::parallel_for(0..2, |_| _ = six.wait())).1)
            };
            (0..3).into_par_iter().with_degree_of_parallelism(3).for_each(item);

            let item = |_| gauge.during(|| parlin::parallel_for(0..4, |_| thread::yield_now()));
            let limited = || (0..500).into_par_iter().with_degree_of_parallelism(3);
            limited().for_each(item);
            limited().map(item).for_each_ordered(drop);
            limited().filter(|i| i % 2 == 0).enumerate().for_each(|(_, i)| item(i));
            limited().flat_map(|i| 0..if i < 3 { 2000 } else { 1 }).for_each(item);
            assert_eq!(gauge.peak(), 3);
        });
    });
}

#[test]
fn an_inner_iterator_keeps_its_own_degree() {
    on_each_pool(|_| {
        let gauge = Gauge::default();
        let inner = |_| {
            (0..2000).par_map(|_| gauge.during(thread::yield_now)).with_degree_of_parallelism(1)
        };
        assert_eq!((0..1).into_par_iter().flat_map(inner).count(), 2000);
        assert_eq!(gauge.peak(), 1);
        assert!(
            catch_panic_message(|| (0..1).into_par_iter().with_degree_of_parallelism(0))
                .contains("degree")
        );
    });
}

#[test]
fn a_query_and_tasks_share_a_limited_scheduler() {
    on_each_pool(|_| {
        let (three, gauge) = (Limited::new(3), std::sync::Arc::new(Gauge::default()));
        let task = |_| {
            let gauge = gauge.clone();
            parlin::task::Builder::new()
                .scheduler(three.clone())
                .spawn(move || gauge.during(thread::yield_now))
        };
        let tasks: Vec<_> = (0..1000).map(task).collect();
        let items = || {
            (0..500)
                .par_map(|i| gauge.during(|| (thread::yield_now(), i).1))
                .with_scheduler(three.clone())
        };
        assert_eq!(items().collect::<Vec<_>>(), Vec::from_iter(0..500));
        assert_eq!(items().filter(|i| i % 2 == 0).skip(1).find_first(|_| true), Some(2));
        assert_eq!(items().count_by(|i| i % 2).collect::<Vec<_>>(), [(0, 250), (1, 250)]);
        tasks.into_iter().for_each(|task| task.wait().unwrap());
        assert!(gauge.peak() <= 3);
    });
}

/// Runs each task on a new thread of a known name.
pub struct OnNamedThreads;

impl Scheduler for OnNamedThreads {
    fn schedule(&self, task: Runnable) {
        thread::Builder::new().name("scheduled".into()).spawn(|| task.run()).unwrap();
    }
}

#[test]
fn every_item_runs_on_the_users_scheduler() {
    on_each_pool(|_| {
        let checked = |i: u32| (assert_eq!(thread::current().name(), Some("scheduled")), i).1;
        for len in [0, 1, 3000] {
            let items = || (0..len).par_map(checked).with_scheduler(OnNamedThreads);
            let sum = (0..len).map(f64::from).sum::<f64>();
            assert_eq!(items().map(f64::from).sum::<f64>(), sum);
            assert_eq!((0..2).into_par_iter().flat_map(|_| items()).count(), 2 * len as usize);
            assert_eq!(
                items().filter(|_| true).enumerate().map(|(_, i)| checked(i)).count(),
                len as usize
            );
            let mut streamed = Vec::new();
            items().with_window(1000).for_each_ordered(|i| streamed.push(i));
            assert_eq!(streamed, Vec::from_iter(0..len));
        }
        let options = parlin::parallel::Options::new().scheduler(OnNamedThreads);
        assert_eq!(options.invoke((|| checked(1), || checked(2))), Ok((1, 2)));
    });
}

#[test]
fn a_contexts_own_thread_runs_its_query_and_a_dropped_one_is_named() {
    on_each_pool(|_| {
        let (context, me) = (Context::new(), thread::current().id());
        let on_context = (0..100).into_par_iter().with_scheduler(context.scheduler());
        assert!(on_context.clone().all(|_| thread::current().id() == me));
        drop(context);
        let message = catch_panic_message(|| on_context.count());
        assert!(message.contains("scheduler") && message.contains("dropped"), "{message}");
    });
}
