//! The event count loses no notification, and a stalled pool notifies its waiters.

use std::task::Waker;

use super::{PoolShape, RaceDetector, Signal, check};
use crate::pool::EventCount;
use crate::sync::{Arc, AtomicBool, Ordering, thread};

#[test]
fn every_waiter_sees_a_relaxed_condition() {
    check(2, || {
        let event = EventCount::default();
        let is_set = AtomicBool::new(false);
        let wait = || assert!(event.wait_until(None, || is_set.load(Ordering::Relaxed)));
        thread::scope(|s| {
            s.spawn(wait);
            s.spawn(wait);
            is_set.store(true, Ordering::Relaxed);
            event.notify_all();
        });
    });
}

#[test]
fn a_subscriber_is_woken_through_its_own_event() {
    check(3, || {
        let source = EventCount::default();
        let is_set = AtomicBool::new(false);
        thread::scope(|s| {
            s.spawn(|| {
                is_set.store(true, Ordering::Relaxed);
                source.notify_all();
            });
            let own_event = Arc::new(EventCount::default());
            let key = source.subscribe(&Waker::from(Arc::clone(&own_event)));
            own_event.wait_until(None, || is_set.load(Ordering::Relaxed));
            source.unsubscribe(key);
        });
    });
}

/// The holder of the only slot waits for a thread that must run a job in that pool.
#[test]
fn a_stall_gets_an_injected_call_a_spare() {
    check(2, || {
        PoolShape::new(1, 0).run(|pool| {
            let event = EventCount::default();
            let has_run = AtomicBool::new(false);
            let scratch = RaceDetector::default();
            thread::scope(|s| {
                pool.install(|| {
                    s.spawn(|| {
                        crate::pool::mark_awaitable();
                        pool.install(scratch.create_job());
                        has_run.store(true, Ordering::Relaxed);
                        event.notify_all();
                    });
                    scratch.increment();
                    event.wait_until(None, || has_run.load(Ordering::Relaxed));
                    scratch.increment();
                });
            });
            assert_eq!(scratch.get(), 3);
        });
    });
}

#[test]
fn a_waiting_worker_runs_its_broadcast() {
    check(2, || {
        PoolShape::new(1, 1).run(|pool| {
            let shared = Arc::new((EventCount::default(), AtomicBool::new(false)));
            let started = Signal::default();
            let notify_started = started.create_job();
            let waiter_state = Arc::clone(&shared);
            pool.spawn(move || {
                notify_started();
                waiter_state.0.wait_until(None, || waiter_state.1.load(Ordering::Relaxed));
            });
            started.wait();
            let done = Signal::default();
            let worker_done = done.clone();
            pool.spawn_broadcast(move |_| worker_done.raise());
            done.wait();
            loom::skip_branch();
            shared.1.store(true, Ordering::Relaxed);
            shared.0.notify_all();
        });
    });
}
