//! Panics in `Drop`, in handlers, and in a panic's own payload.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::{mem, panic, process, thread};

use parlin::ThreadPoolBuilder;
use parlin::prelude::*;
use parlin::scheduler::{Context, Limited};
use parlin::task::{self, Builder};

use crate::common::{DropTracker, on_each_pool, run_with_timeout};
use crate::{LEN, panics};

/// Its `Drop` panics if it is the fatal one. Two panics at once would abort in plain Rust too.
struct PanicOnDrop<'a> {
    number: usize,
    is_fatal: bool,
    is_dropped: &'a AtomicBool,
}

impl Drop for PanicOnDrop<'_> {
    fn drop(&mut self) {
        if self.is_dropped.swap(true, Relaxed) {
            eprintln!("an item was dropped twice");
            process::abort();
        }
        if self.is_fatal && !thread::panicking() {
            panic::resume_unwind(Box::new("fragile"));
        }
    }
}

/// Rust leaks the value that a function is returning if a local's `Drop` panics, hence the `drop`.
fn keep_first<T>(first: T, second: T) -> T {
    drop(second);
    first
}

#[test]
fn an_items_drop_that_panics_reaches_the_caller_and_drops_the_rest() {
    on_each_pool(|_| {
        let flags: Vec<_> = (0..LEN).map(|_| AtomicBool::new(false)).collect();
        for fatal in [1, LEN / 2 + 1, LEN - 1] {
            let item = |(number, is_dropped)| PanicOnDrop {
                number,
                is_fatal: number == fatal,
                is_dropped,
            };
            let all = || Vec::from_iter(flags.iter().enumerate().map(item));
            let items = || all().into_par_iter();
            let is_even = |item: &PanicOnDrop<'_>| item.number.is_multiple_of(2);
            let queries: [&dyn Fn(); 9] = [
                &|| items().for_each(drop),
                &|| drop(items().filter(is_even).collect::<Vec<_>>()),
                &|| drop(items().find_first(is_even)),
                &|| drop(items().reduce_with(keep_first)),
                &|| drop(items().map(|i| is_even(&i).then_some(i)).collect::<Option<Vec<_>>>()),
                &|| drop(items().distinct_by(|item| item.number / 2).collect::<Vec<_>>()),
                &|| drop(items().order_by(|item| item.number).take(1).collect::<Vec<_>>()),
                &|| _ = items().try_for_each_ordered(|_| None::<()>),
                &|| _ = all().into_iter().par_bridge().any(|item| is_even(&item)),
            ];
            // If a thread has started on the item, these return the answer that precedes its panic.
            let searches = [2, 4, 7, 8];
            for (index, query) in queries.iter().enumerate() {
                assert!(panics(query) || searches.contains(&index), "query {index}, item {fatal}");
                let leaked = flags.iter().filter(|flag| !flag.swap(false, Relaxed)).count();
                assert_eq!(leaked, 0, "query {index}, item {fatal}");
            }
        }
    });
}

/// A payload whose `Drop` panics with another payload of the same type. It is zero-sized, so it
/// cannot leak.
struct PanickingPayload;

impl Drop for PanickingPayload {
    fn drop(&mut self) {
        throw_payload()
    }
}

fn throw_payload() {
    panic::resume_unwind(Box::new(PanickingPayload))
}

fn assert_throws_payload<R>(f: impl FnOnce() -> R) {
    let payload = panic::catch_unwind(panic::AssertUnwindSafe(f)).err().unwrap();
    assert!(payload.is::<PanickingPayload>());
    mem::forget(payload);
}

#[test]
fn payloads_that_panic_when_dropped_leave_one_for_the_caller() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        let items = || tracker.items(100).into_par_iter();
        assert_throws_payload(|| parlin::join(throw_payload, throw_payload));
        assert_throws_payload(|| parlin::join(throw_payload, || PanickingPayload));
        assert_throws_payload(|| {
            parlin::invoke((|| PanickingPayload, throw_payload, throw_payload))
        });
        assert_throws_payload(|| parlin::broadcast(|_| throw_payload()));
        assert_throws_payload(|| items().for_each(|_| throw_payload()));
        assert_throws_payload(|| items().map(|_| throw_payload()).for_each_ordered(drop));
        assert_throws_payload(|| {
            items().with_scheduler(Limited::new(2)).for_each(|_| throw_payload())
        });
        assert_throws_payload(|| {
            parlin::scope(|s| {
                s.spawn(|_| throw_payload());
                Builder::new().long_running().spawn_in(s, |_| throw_payload());
                PanickingPayload
            })
        });
        assert_throws_payload(|| {
            let all = task::when_all([throw_payload; 3].map(task::spawn));
            all.wait().unwrap_err().resume_unwind()
        });
        assert_eq!((items().count(), tracker.live_count()), (100, 0));
    });
}

#[test]
fn an_error_that_holds_such_payloads_can_be_dropped() {
    run_with_timeout(|| {
        let both = task::when_all([task::spawn(throw_payload), task::spawn(throw_payload)]);
        assert!(both.wait().unwrap_err().is_panic());
    });
}

#[test]
fn such_payloads_from_handlers_and_detached_tasks_leave_the_pool_working() {
    run_with_timeout(|| {
        let (reported, reports) = mpsc::channel();
        let pool = ThreadPoolBuilder::new()
            .num_threads(1)
            .start_handler(|_| throw_payload())
            .exit_handler(|_| throw_payload())
            .panic_handler(move |_bomb| reported.send(()).unwrap())
            .build()
            .unwrap();
        pool.spawn(throw_payload);
        pool.spawn_broadcast(|_| throw_payload());
        assert_eq!(pool.install(|| (0..100).into_par_iter().count()), 100);
        pool.shutdown();
        assert_eq!(reports.try_iter().count(), 4);
    });
}

#[test]
fn a_contexts_callback_that_panics_fails_the_task() {
    run_with_timeout(|| {
        let context = Context::new();
        context.on_pending(|| panic::resume_unwind(Box::new("no event loop")));
        let error = context.spawn(|| ()).wait().unwrap_err();
        assert!(error.to_string().contains("no event loop"), "{error}");
    });
}
