//! Every phase of a query obeys its degree of parallelism, scheduler and cancellation.

use std::cmp;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};

use parlin::CancellationToken;
use parlin::prelude::*;
use parlin::scheduler::{Runnable, Scheduler};

use crate::common::{DropTracker, Tracked, build_pool};
use crate::hash_row;

/// Enough distinct keys for prefetching and for a parallel merge.
const LEN: usize = 40_000;

type Observer<'a> = &'a (dyn Fn() + Sync);

/// An item that calls an observer whenever it is hashed, compared or added.
#[derive(Clone)]
struct Observed<'a>(Tracked<usize>, Observer<'a>);

impl Observed<'_> {
    fn value(&self) -> usize {
        (self.1)();
        self.0.value
    }
}

impl Hash for Observed<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().hash(state);
    }
}

impl PartialEq for Observed<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.0.value
    }
}

impl Eq for Observed<'_> {}

fn create_items<'a>(
    tracker: &'a DropTracker,
    observer: Observer<'a>,
) -> impl ParallelIterator<Item = Observed<'a>> {
    (0..LEN)
        .into_par_iter()
        .map(move |row| Observed(tracker.item(hash_row(row, 8 * LEN)), observer))
}

/// One operator of each kind.
fn run_query<'a>(
    left: impl ParallelIterator<Item = Observed<'a>>,
    right: impl ParallelIterator<Item = Observed<'a>>,
) -> impl ParallelIterator<Item = Observed<'a>> {
    (left.distinct())
        .join(right, Observed::clone, Observed::clone)
        .map(|(left, _)| left)
        .order_with(|a, b| a.value().cmp(&b.0.value))
        .inclusive_scan(|a, b| cmp::max_by_key(a, b, Observed::value))
        .take_while(|item| item.value() < 7 * LEN)
}

fn compute_expected() -> Vec<usize> {
    let mut values: Vec<_> = (0..LEN).map(|row| hash_row(row, 8 * LEN)).collect();
    values.retain(|value| *value < 7 * LEN);
    values.sort();
    values
}

/// The threads that `run` calls its observer on, and the one that it runs on, in a pool of 4.
fn record_threads(
    run: impl FnOnce(Observer<'_>) -> Vec<usize> + Send,
) -> (HashSet<ThreadId>, ThreadId) {
    let threads = Mutex::new(HashSet::new());
    let observer = || _ = threads.lock().unwrap().insert(thread::current().id());
    let (values, caller) = build_pool(4).install(|| (run(&observer), thread::current().id()));
    assert!(values == compute_expected());
    (threads.into_inner().unwrap(), caller)
}

#[test]
fn a_degree_of_one_keeps_every_phase_on_the_caller() {
    let tracker = &DropTracker::default();
    let (threads, caller) = record_threads(|observer| {
        let query = run_query(create_items(tracker, observer), create_items(tracker, observer));
        query.with_degree_of_parallelism(1).map(|item| item.0.value).collect()
    });
    assert_eq!(threads, HashSet::from([caller]));
    let (threads, caller) = record_threads(|observer| {
        let left = create_items(tracker, observer).with_degree_of_parallelism(1);
        run_query(left, create_items(tracker, observer)).map(|item| item.0.value).collect()
    });
    assert_eq!(threads, HashSet::from([caller]));
}

#[test]
fn every_phase_runs_on_the_scheduler() {
    #[derive(Clone)]
    struct DedicatedThreads;

    impl Scheduler for DedicatedThreads {
        fn schedule(&self, runnable: Runnable) {
            thread::Builder::new().name("own".into()).spawn(|| runnable.run()).unwrap();
        }
    }

    let observer = || assert_eq!(thread::current().name(), Some("own"));
    let tracker = &DropTracker::default();
    let query = run_query(create_items(tracker, &observer), create_items(tracker, &observer))
        .with_scheduler(DedicatedThreads);
    assert!(query.map(|item| item.0.value).collect::<Vec<_>>() == compute_expected());
}

#[test]
fn a_cancellation_in_any_phase_stops_the_query_and_drops_its_items() {
    let count_calls = |cancelling_call: usize| {
        let (tracker, token) = (&DropTracker::default(), CancellationToken::new());
        let calls = AtomicUsize::new(0);
        let observer = || {
            if calls.fetch_add(1, Ordering::Relaxed) == cancelling_call {
                token.cancel();
            }
        };
        let query = run_query(create_items(tracker, &observer), create_items(tracker, &observer));
        let count = query.with_cancellation(&token).count();
        assert_eq!(count.ok(), (!token.is_cancelled()).then(|| compute_expected().len()));
        assert_eq!(tracker.live_count(), 0);
        calls.into_inner()
    };
    build_pool(3).install(|| {
        let total = count_calls(usize::MAX);
        for percent in [0, 3, 8, 15, 20, 25, 30, 50, 80, 90] {
            let calls = count_calls(total * percent / 100);
            assert!(percent > 30 || calls < total * 3 / 4, "{percent}%: {calls} of {total} calls");
        }
    });
}

/// Each phase checks for a cancellation after a bounded number of keys, however many there are.
#[test]
fn a_cancellation_stops_each_keyed_phase_within_a_bounded_number_of_calls() {
    const ROW_COUNT: usize = 300_000;
    let count_calls = |cancelling_call: usize| {
        let tracker = &DropTracker::default();
        let token = CancellationToken::new();
        let calls = AtomicUsize::new(0);
        let observer = || {
            if calls.fetch_add(1, Ordering::Relaxed) == cancelling_call {
                token.cancel();
            }
        };
        let key = |row: &usize| Observed(tracker.item(hash_row(*row, ROW_COUNT) << 8), &observer);
        let lookup = (0..ROW_COUNT).into_par_iter().with_cancellation(&token);
        let lookup = lookup.run(|rows| rows.to_lookup(key));
        assert_eq!(lookup.is_err(), token.is_cancelled());
        drop(lookup);
        assert_eq!(tracker.live_count(), 0);
        calls.into_inner()
    };
    build_pool(2).install(|| {
        let total = count_calls(usize::MAX);
        for percent in [10, 35, 60, 75, 85] {
            let cancelling_call = total * percent / 100;
            let late_calls = count_calls(cancelling_call).saturating_sub(cancelling_call);
            assert!(late_calls < ROW_COUNT / 3, "{late_calls} calls after {percent}%");
        }
    });
}

/// A dense array leaves stale copies of accumulators without a destructor, which no closure may get.
#[test]
fn a_cancellation_passes_no_accumulator_on_twice() {
    struct Serial(usize);

    let count_calls = |cancelling_call: usize| {
        let token = CancellationToken::new();
        let live_serials = Mutex::new((HashSet::new(), 0));
        let replace = |inputs: &[Serial]| {
            let (live, next) = &mut *live_serials.lock().unwrap();
            for input in inputs {
                assert!(live.remove(&input.0), "accumulator {} was passed on twice", input.0);
            }
            if *next == cancelling_call {
                token.cancel();
            }
            live.insert(*next);
            *next += 1;
            Serial(*next - 1)
        };
        let groups = (0..20_000).into_par_iter().aggregate_by(
            |row| row / 4 + hash_row(*row, 500),
            || replace(&[]),
            |acc, _| replace(&[acc]),
            |a, b| replace(&[a, b]),
        );
        let count = groups.map(|(_, acc)| replace(&[acc])).with_cancellation(&token).count();
        assert!(count.is_ok() || token.is_cancelled());
        live_serials.into_inner().unwrap().1
    };
    build_pool(3).install(|| {
        let total = count_calls(usize::MAX);
        for percent in [1, 30, 60, 70, 80, 95] {
            assert!(count_calls(total * percent / 100) < total, "{percent}%");
        }
    });
}
