//! Options for tasks that borrow.

use std::sync::{Barrier, Mutex};
use std::thread;

use parlin::scheduler::{Context, Limited};
use parlin::task::Builder;
use parlin::{CancellationToken, ThreadPoolBuilder};

use crate::common::{DropTracker, Gauge, catch_panic_message, on_each_pool, run_with_timeout};

#[test]
fn fair_scoped_tasks_go_through_the_global_queue_and_run_in_order() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let order = &Mutex::new(String::new());
    pool.scope(|s| {
        for name in ['a', 'b', 'c'] {
            Builder::new().prefer_fairness().spawn_in(s, move |_| order.lock().unwrap().push(name));
        }
        Builder::new().spawn_in(s, |_| order.lock().unwrap().push('x'));
    });
    assert_eq!((order.lock().unwrap().as_str(), pool.stats().global_pushes), ("xabc", 3));
}

#[test]
fn long_running_scoped_tasks_borrow_and_take_no_slot() {
    on_each_pool(|threads| {
        let (barrier, mut has_run) = (&Barrier::new(threads + 1), vec![false; threads]);
        parlin::scope(|s| {
            for has_run in &mut has_run {
                Builder::new().long_running().spawn_in(s, move |s| {
                    barrier.wait();
                    s.spawn(|_| *has_run = true);
                });
            }
            s.spawn(|_| _ = barrier.wait());
        });
        assert_eq!(has_run, vec![true; threads]);
    });
}

#[test]
fn scoped_tasks_keep_a_schedulers_limit() {
    on_each_pool(|_| {
        let (gauge, mut has_run) = (&Gauge::default(), [false; 50]);
        let builder = Builder::new().scheduler(Limited::new(2));
        parlin::scope(|s| {
            for has_run in &mut has_run {
                builder.clone().spawn_in(s, move |_| {
                    *has_run = gauge.during(|| (thread::yield_now(), true).1)
                });
            }
        });
        assert!(has_run == [true; 50] && gauge.peak() <= 2);
    });
}

#[test]
fn a_scope_on_a_contexts_thread_runs_its_tasks_for_that_context() {
    run_with_timeout(|| {
        let context = Context::new();
        let mut thread_id = None;
        let on_context = Builder::new().scheduler(context.scheduler());
        let thread_id_mut = &mut thread_id;
        parlin::scope(|s| {
            let return_to_context =
                |s: &_| on_context.spawn_in(s, |_| *thread_id_mut = Some(thread::current().id()));
            Builder::new().long_running().spawn_in(s, return_to_context);
        });
        assert_eq!(thread_id, Some(thread::current().id()));
    });
}

#[test]
fn a_scope_skips_cancelled_tasks_and_raises_other_failures() {
    on_each_pool(|_| {
        let token = CancellationToken::new();
        let tracker = DropTracker::default();
        token.cancel();
        for builder in
            [Builder::new(), Builder::new().prefer_fairness(), Builder::new().long_running()]
        {
            let skipped = builder.clone().cancellation(&token);
            let item = tracker.item(());
            parlin::scope(|s| skipped.spawn_in(s, move |_| panic!("it ran: {item:?}")));
            assert_eq!(tracker.live_count(), 0);
            let failing = || parlin::scope(|s| builder.spawn_in(s, |_| panic!("scoped")));
            assert_eq!(catch_panic_message(failing), "scoped");
        }
        let dropped = Builder::new().scheduler(Context::new().scheduler());
        let message = catch_panic_message(|| parlin::scope(|s| dropped.spawn_in(s, |_| ())));
        assert!(message.ends_with("its `Context` was dropped"));
    });
}
