//! `Limited`, `Context`, and user-defined schedulers.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use parlin::scheduler::{Context, Limited, Runnable, Scheduler};
use parlin::task::{self, Builder};

use crate::EventLog;
use crate::common::{
    DropTracker, Gauge, build_pool, catch_panic_message, on_each_pool, run_with_timeout,
};

struct FnScheduler<F>(F);

impl<F: Fn(Runnable) + Send + Sync + 'static> Scheduler for FnScheduler<F> {
    fn schedule(&self, task: Runnable) {
        (self.0)(task);
    }
}

fn schedule_with(schedule: impl Fn(Runnable) + Send + Sync + 'static) -> Builder {
    Builder::new().scheduler(FnScheduler(schedule))
}

#[test]
fn limited_keeps_its_limit_and_starts_tasks_in_order() {
    on_each_pool(|_| {
        for limit in [1, 3] {
            let gauge = Arc::new(Gauge::default());
            let order = Arc::new(Mutex::new(Vec::new()));
            let limited = Limited::new(limit);
            let tasks = (0..1000).map(|i| {
                let gauge = gauge.clone();
                let order = order.clone();
                let body = move || (order.lock().unwrap().push(i), thread::yield_now());
                Builder::new().scheduler(limited.clone()).spawn(move || gauge.during(body))
            });
            task::when_all(tasks).wait().unwrap();
            assert!(gauge.peak() <= limit);
            // Only a task that has a permit can be overtaken.
            let order = order.lock().unwrap();
            assert!(order.iter().enumerate().all(|(position, i)| *i < position + limit));
            assert_eq!(order.len(), 1000);
        }
    });
}

#[test]
fn limited_uses_its_whole_limit() {
    run_with_timeout(|| {
        let pool = build_pool(4);
        let barrier = Arc::new(Barrier::new(3));
        let builder = Builder::new().scheduler(pool.install(|| Limited::new(3)));
        let tasks = vec![barrier; 30]
            .into_iter()
            .map(|barrier| builder.clone().spawn(move || usize::from(barrier.wait().is_leader())));
        assert_eq!(task::when_all(tasks).wait().unwrap().iter().sum::<usize>(), 10);
    });
    assert_eq!(
        catch_panic_message(|| Limited::new(0)),
        "`Limited::new` was given a limit of 0, but it must be at least 1"
    );
}

#[test]
fn a_task_on_limited_may_wait_for_another() {
    on_each_pool(|_| {
        let limited = Limited::new(1);
        let outer = Builder::new().scheduler(limited.clone());
        let task = outer.spawn(|| Builder::new().scheduler(limited).spawn(|| 1).wait().unwrap());
        assert_eq!(task.wait().unwrap(), 1);
    });
}

#[test]
fn a_context_continues_on_its_thread_with_state_that_is_not_send() {
    run_with_timeout(|| {
        let context = Context::new();
        let (wake, woken) = mpsc::channel();
        context.on_pending(move || wake.send(()).unwrap());
        let results = Rc::new(RefCell::new(Vec::new()));
        for _ in 0..10 {
            let results = results.clone();
            context.spawn_after(task::spawn(|| thread::current().id()), move |pool_thread| {
                results.borrow_mut().push(pool_thread.unwrap() != thread::current().id());
            });
        }
        while results.borrow().len() < 10 {
            woken.recv().unwrap();
            context.run_pending();
        }
        assert_eq!(*results.borrow(), [true; 10]);
    });
}

#[test]
fn a_contexts_thread_runs_the_task_that_it_waits_for_and_no_other() {
    run_with_timeout(|| {
        let context = Context::new();
        let log = EventLog::default();
        let on_context = Builder::new().scheduler(context.scheduler());
        on_context.clone().spawn(log.entry('x'));
        on_context.clone().spawn(log.entry('a')).wait().unwrap();

        // These reach the context only while its thread is already waiting.
        let next = log.entry('b');
        let child = log.entry('c');
        on_context.clone().spawn_after(task::spawn(thread::yield_now), |_| next()).wait().unwrap();
        task::spawn(|| drop(on_context.attached_to_parent().spawn(child))).wait().unwrap();
        assert_eq!((context.run_pending(), log.read().as_str()), (1, "abcx"));
    });
}

#[test]
fn dropping_a_context_fails_its_tasks_and_frees_their_closures() {
    run_with_timeout(|| {
        let context = Context::new();
        let tracker = DropTracker::default();
        let (proceed, may_proceed) = mpsc::channel();
        let first = Rc::new(tracker.item(()));
        let second = Rc::new(tracker.item(()));
        let slow = Builder::new().long_running().spawn(move || may_proceed.recv().unwrap());
        let queued = context.spawn(move || drop(first));
        let waiting = context.spawn_after(slow, move |_| drop(second));
        let late = Builder::new().scheduler(context.scheduler());
        drop(context);
        assert_eq!(tracker.live_count(), 0);
        proceed.send(()).unwrap();
        for task in [queued, waiting, late.spawn(|| ())] {
            let message = task.wait().unwrap_err().to_string();
            assert_eq!(message, "the scheduler did not run the task: its `Context` was dropped");
        }
    });
}

#[test]
fn a_faulty_scheduler_gives_the_waiter_an_error() {
    let dropped = "the scheduler did not run the task: it was dropped";
    for (builder, message) in [
        (schedule_with(|_| panic!("broken")), "the scheduler panicked: broken"),
        (schedule_with(drop), dropped),
        (schedule_with(|task| drop(thread::spawn(|| drop(task)))), dropped),
        (schedule_with(|task| task.reject("full")), "the scheduler did not run the task: full"),
    ] {
        run_with_timeout(move || {
            let tracker = DropTracker::default();
            let item = tracker.item(());
            let error = builder.clone().spawn(move || item).wait().unwrap_err();
            assert_eq!((error.to_string().as_str(), tracker.live_count()), (message, 0));
            assert!(!error.is_panic() && !error.is_cancelled());
            let continuation = builder.spawn_after(task::spawn(|| ()), |_| ());
            assert_eq!(continuation.wait().unwrap_err().to_string(), message);
        });
    }
}

#[test]
fn a_scheduler_sees_the_options_as_hints() {
    let (sender, hints) = mpsc::channel();
    let builder = schedule_with(move |task| {
        sender.send((task.hints().prefers_fairness, task.hints().is_long_running)).unwrap();
        task.run();
    });
    let threads = [builder.clone(), builder.clone().prefer_fairness(), builder.long_running()]
        .map(|builder| builder.spawn(|| thread::current().id()).wait().unwrap());
    assert_eq!(threads, [thread::current().id(); 3]);
    assert!(hints.try_iter().eq([(false, false), (true, false), (false, true)]));
}
