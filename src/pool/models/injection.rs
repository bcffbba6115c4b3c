//! No job is lost on an injected thread that retires, or on a monitor that parks.

use super::{PoolShape, Signal, check, check_with_timeouts, retry};
use crate::pool::primitives::job_class::JobClass;
use crate::pool::{Job, Priority, QueuedTask, Route, ThreadPool, submit};
use crate::sync::{Arc, Mutex, thread};

/// A task that runs a closure.
struct ClosureTask(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl QueuedTask for ClosureTask {
    fn run(self: Arc<Self>) {
        let closure = self.0.lock().take();
        closure.expect("a queued task runs once")();
    }

    fn has_started(&self) -> bool {
        false
    }
}

pub(super) fn create_task(closure: impl FnOnce() + Send + 'static) -> Job {
    Job::Task(Arc::new(ClosureTask(Mutex::new(Some(Box::new(closure))))))
}

/// Returns a pool whose tasks only an injected thread can run.
fn create_blocked_pool() -> PoolShape {
    PoolShape { max_injected: 1, ..PoolShape::new(1, 0) }
}

/// Acts as the monitor for two tasks, one after the other.
fn inject_twice(pool: &ThreadPool) {
    let pool = pool.registry();
    let done = Signal::default();
    for _ in 0..2 {
        pool.global_queue(Priority::Normal).push(create_task(done.create_job()));
        retry(|| pool.inject_thread(JobClass::Task).then_some(()));
        done.wait();
    }
}

#[test]
fn an_idle_thread_is_woken_when_it_is_activated() {
    check(2, || create_blocked_pool().run(inject_twice));
}

#[test]
fn an_idle_thread_is_either_activated_or_retired() {
    check_with_timeouts(2, || create_blocked_pool().run(inject_twice));
}

/// The model acts as the monitor, which must not stay parked while the job is queued.
#[test]
fn a_job_wakes_a_monitor_that_is_parking() {
    check(3, || {
        create_blocked_pool().run(|pool| {
            let registry = pool.registry();
            registry.threads.wake_monitor(|| Ok(()));
            thread::scope(|s| {
                s.spawn(|| pool.spawn(|| ()));
                let has_job = || registry.has_job_of(JobClass::is_monitored);
                assert!(registry.threads.park_monitor(has_job));
            });
        });
    });
}

#[test]
fn the_monitor_gets_a_starving_task_run() {
    check_with_timeouts(1, || {
        create_blocked_pool().run(|pool| {
            let done = Signal::default();
            submit(pool.registry(), Route::Global, |_| create_task(done.create_job()));
            done.wait();
        });
    });
}

/// No timeout expires, so the monitor never acts.
#[test]
fn a_task_behind_operation_owners_gets_a_thread_at_once() {
    check(1, || {
        create_blocked_pool().run(|pool| {
            let done = Signal::default();
            pool.install(|| {
                submit(pool.registry(), Route::Global, |_| create_task(done.create_job()));
                done.wait();
            });
        });
    });
}
