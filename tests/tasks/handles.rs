//! Waiting, awaiting, cancelling and detaching.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use parlin::task::{self, Builder};
use parlin::{CancellationToken, ThreadPoolBuilder};

use crate::common::{
    DropTracker, build_pool, get_panic_message, on_each_pool, run_with_timeout, wait_until,
};
use crate::occupy_thread;

#[test]
fn awaiting_a_task_leaves_a_single_threaded_runtime_free() {
    run_with_timeout(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            // The task ends only when the timer has ticked five times.
            let (tick, ticks) = mpsc::channel();
            tokio::spawn(async move {
                while tick.send(()).is_ok() {
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
            });
            assert_eq!(task::spawn(move || ticks.iter().take(5).count()).await.unwrap(), 5);
            let failed = tokio::spawn(task::spawn(|| panic!("awaited"))).await.unwrap();
            assert_eq!(failed.unwrap_err().to_string(), "the task panicked: awaited");
        });
    });
}

#[test]
fn a_cancelled_task_never_runs_and_releases_its_waiter_while_still_queued() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let tracker = DropTracker::default();
        let token = CancellationToken::new();
        let (_release, _) = occupy_thread(&pool);
        let builder = Builder::new().pool(&pool);
        let item = tracker.item(());
        let task = builder.clone().cancellation(&token).spawn(move || panic!("it ran: {item:?}"));
        let task = task.wait_timeout(Duration::ZERO).unwrap_err();
        token.cancel();
        let error = task.wait().unwrap_err();
        assert!(error.is_cancelled() && !error.is_panic());
        assert_eq!(
            (error.to_string().as_str(), tracker.live_count()),
            ("the task was cancelled", 0)
        );

        let expiring = CancellationToken::new().with_timeout(Duration::from_millis(5));
        assert!(builder.cancellation(&expiring).spawn(|| ()).wait().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_task_that_races_its_cancellation_runs_completely_or_not_at_all() {
    on_each_pool(|_| {
        let tracker = DropTracker::default();
        for round in 0..1000 {
            let token = CancellationToken::new();
            let item = tracker.item(round);
            let task = Builder::new().cancellation(&token).spawn(move || item);
            (0..round % 3).for_each(|_| thread::yield_now());
            token.cancel();
            match task.wait() {
                Ok(item) => assert_eq!(item.value, round),
                Err(error) => assert!(error.is_cancelled()),
            }
            assert_eq!(tracker.live_count(), 0);
        }
    });
}

#[test]
fn a_detached_task_runs_and_only_an_unobserved_panic_reaches_the_handler() {
    run_with_timeout(|| {
        let tracker = DropTracker::default();
        let (report, reports) = mpsc::channel();
        let builder = ThreadPoolBuilder::new().num_threads(2);
        let handler = move |payload: Box<_>| report.send(get_panic_message(&*payload)).unwrap();
        let pool = builder.panic_handler(handler).build().unwrap();
        let builder = Builder::new().pool(&pool);
        let task_tracker = tracker.clone();
        builder.clone().spawn(move || task_tracker.items(3));
        builder.clone().spawn(|| panic!("observed")).wait().unwrap_err();
        builder.spawn(|| {
            Builder::new().attached_to_parent().spawn(|| panic!("unobserved")).is_finished()
        });
        assert_eq!(reports.recv().unwrap(), "unobserved");
        pool.shutdown();
        assert_eq!((reports.try_iter().count(), tracker.live_count()), (0, 0));
    });
}

#[test]
fn a_result_that_panics_when_dropped_leaves_the_pool_working() {
    struct PanicOnDrop;
    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    run_with_timeout(|| {
        let pool = build_pool(1);
        let (release, _) = occupy_thread(&pool);
        Builder::new().pool(&pool).spawn(|| PanicOnDrop);
        drop(release);
        assert_eq!(crate::run_in_task(&pool, || 1), 1);
    });
}

#[test]
fn a_thread_that_cannot_start_is_an_error_for_the_waiter() {
    run_with_timeout(|| {
        let builder = ThreadPoolBuilder::new().num_threads(1).stack_size(usize::MAX / 4);
        let pool =
            builder.spawn_handler(|worker| thread::Builder::new().spawn(|| worker.run()).map(drop));
        let pool = pool.build().unwrap();
        let error = Builder::new().pool(&pool).long_running().spawn(|| ()).wait().unwrap_err();
        assert!(error.to_string().starts_with("the task's thread could not start: "));
        assert!(std::error::Error::source(&error).is_none(), "the message has the cause");

        // No spare thread can start either, so the waiter runs the task itself.
        assert_eq!(
            pool.install(|| Builder::new().prefer_fairness().spawn(|| 1).wait().unwrap()),
            1
        );
    });
}

#[test]
fn a_timed_wait_returns_the_result_or_the_task() {
    run_with_timeout(|| {
        let (proceed, may_proceed) = mpsc::channel();
        let task = task::spawn(move || may_proceed.recv().unwrap());
        let task = task.wait_timeout(Duration::from_millis(1)).unwrap_err();
        proceed.send(3).unwrap();
        assert_eq!(task.wait_timeout(Duration::MAX).unwrap().unwrap(), 3);

        let task = task::spawn(|| 4);
        wait_until(|| task.is_finished());
        assert_eq!(task.wait_timeout(Duration::ZERO).unwrap().unwrap(), 4);
    });
}

#[test]
fn handles_and_errors_are_send_and_sync() {
    fn assert_thread_safe<T: Send + Sync + Unpin + std::fmt::Debug>() {}
    assert_thread_safe::<(task::Task<std::cell::Cell<u8>>, task::Error, Builder)>();
    let boxed: Box<dyn std::error::Error + Send + Sync> =
        task::spawn(|| std::panic::panic_any(1)).wait().unwrap_err().into();
    assert_eq!(boxed.to_string(), "the task panicked: its payload is not text");
}
