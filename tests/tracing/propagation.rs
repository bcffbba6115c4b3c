//! The caller's span and subscriber propagate with its work to other threads.

use std::sync::{Barrier, mpsc};
use std::thread;

use parlin::prelude::*;
use parlin::scheduler::Limited;
use parlin::task::{self, Builder};
use parlin::{ThreadPool, ThreadPoolBuilder};
use tracing::subscriber::{NoSubscriber, with_default};
use tracing::{dispatcher, info_span};
use tracing_subscriber::registry;

use crate::common::{build_pool, catch_panic_message, run_with_timeout};
use crate::get_span_name;

/// Runs `test` in the span "query" of a subscriber that only this thread has. Then checks that the
/// workers have no current span.
fn run_in_query_span(pool: ThreadPool, test: impl FnOnce(&ThreadPool) + Send + 'static) {
    run_with_timeout(move || {
        with_default(registry(), || {
            info_span!("query").in_scope(|| test(&pool));
            assert!(pool.broadcast(|_| get_span_name()).iter().all(|span| *span == "none"));
        });
    });
}

#[test]
fn both_threads_of_an_operation_are_in_the_span() {
    run_in_query_span(build_pool(2), |pool| {
        let barrier = Barrier::new(2);
        let check_span = || assert_eq!((barrier.wait(), get_span_name()).1, "query");
        pool.install(|| {
            (0..2).into_par_iter().for_each(|_| check_span());
            parlin::parallel_for(0..2, |_| check_span());
            (0..1).into_par_iter().flat_map(|_| 0..2).for_each(|_| check_span());
            (0..2).into_par_iter().with_scheduler(Limited::new(1)).for_each(|_| {
                assert_eq!(get_span_name(), "query");
            });
            parlin::join(check_span, check_span);
            parlin::invoke((check_span, check_span));
            parlin::scope(|s| (0..2).for_each(|_| s.spawn(|_| check_span())));
            parlin::scope_fifo(|s| (0..2).for_each(|_| s.spawn_fifo(|_| check_span())));
            parlin::broadcast(|_| check_span());
        });
    });
}

#[test]
fn injected_jobs_and_tasks_run_in_the_span() {
    let pool = ThreadPoolBuilder::new().num_threads(2).caller_participates(false);
    run_in_query_span(pool.build().unwrap(), |pool| {
        let (sender, receiver) = mpsc::channel();
        let report = move || sender.send(get_span_name()).unwrap();
        pool.install(report.clone());
        pool.spawn(report.clone());
        pool.spawn_fifo(report.clone());
        for builder in [Builder::new(), Builder::new().long_running()] {
            builder.pool(pool).spawn(report.clone());
        }
        Builder::new().scheduler(Limited::new(1)).spawn(report.clone());
        pool.spawn_broadcast(move |_| report());
        assert_eq!(Vec::from_iter(receiver), ["query"; 8]);
        assert!((0..3).par_map(|_| get_span_name()).into_seq().all(|span| span == "query"));
    });
}

#[test]
fn a_task_is_in_the_span_in_which_it_was_created() {
    run_in_query_span(build_pool(2), |pool| {
        let (release, released) = mpsc::channel();
        let first = Builder::new().pool(pool).spawn(move || (released.recv(), get_span_name()).1);
        let second = info_span!("later").in_scope(|| first.then(|first| (first, get_span_name())));
        release.send(()).unwrap();
        let (first, second) = second.wait().unwrap();
        assert_eq!((first.unwrap(), second), ("query", "later"));

        let mut span_names = [""; 3];
        let [plain, fair, long] = &mut span_names;
        pool.scope(|s| {
            let _inner = info_span!("inner").entered();
            s.spawn(|_| *plain = get_span_name());
            Builder::new().prefer_fairness().spawn_in(s, |_| *fair = get_span_name());
            Builder::new().long_running().spawn_in(s, |_| *long = get_span_name());
        });
        assert_eq!(span_names, ["inner"; 3]);
    });
}

#[test]
fn two_queries_at_once_each_keep_their_own_span() {
    run_in_query_span(build_pool(4), |pool| {
        let subscriber = dispatcher::get_default(Clone::clone);
        let barrier = Barrier::new(4);
        let runs_in_span = |span: &tracing::Span| {
            let item = |i: u32| {
                if i < 2 {
                    barrier.wait();
                }
                tracing::Span::current().id() == span.id()
            };
            (0..2).into_par_iter().all(item) && (2..20_000).into_par_iter().all(item)
        };
        let subscriber = &subscriber;
        let runs_in_span = &runs_in_span;
        thread::scope(|s| {
            for span in [info_span!("left"), info_span!("right")] {
                let query = move || assert!(span.in_scope(|| pool.install(|| runs_in_span(&span))));
                s.spawn(move || dispatcher::with_default(subscriber, query));
            }
        });
    });
}

#[test]
fn a_limited_scheduler_passes_no_span_from_one_task_to_the_next() {
    run_with_timeout(|| {
        let (release, released) = mpsc::channel();
        let builder = Builder::new().scheduler(Limited::new(1));
        with_default(registry(), || {
            info_span!("first").in_scope(|| builder.clone().spawn(move || released.recv()));
            let second = builder.spawn(get_span_name);
            release.send(()).unwrap();
            assert_eq!(second.wait().unwrap(), "none");
        });
    });
}

#[test]
fn a_worker_keeps_no_subscriber_even_after_a_panic() {
    run_with_timeout(|| {
        let (log, has_no_subscriber) = mpsc::channel();
        let report =
            move |_| log.send(dispatcher::get_default(|d| d.is::<NoSubscriber>())).unwrap();
        let pool = ThreadPoolBuilder::new().num_threads(2).exit_handler(report).build().unwrap();
        with_default(registry(), || {
            let _query = info_span!("query").entered();
            assert_eq!(catch_panic_message(|| pool.broadcast(|_| panic!("fails"))), "fails");
            assert!(pool.install(|| task::spawn(|| panic!("fails"))).wait().is_err());
        });
        pool.shutdown();
        assert_eq!(Vec::from_iter(has_no_subscriber.try_iter()), [true; 2]);
    });
}
