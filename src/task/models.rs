//! loom models of a task's state and of its waiters. See [`pool::models`](crate::pool::models).

use std::panic;
use std::time::Duration;

use super::wait::blocking::wait_for_task;
use super::{Builder, CancellationToken, Task, spawn, when_all};
use crate::pool::ThreadPool;
use crate::pool::models::{PoolShape, RaceDetector, check, help_once};
use crate::scheduler::{Context, Limited};
use crate::sync::thread;

fn spawn_on<T: Send + 'static>(
    pool: &ThreadPool,
    f: impl FnOnce() -> T + Send + 'static,
) -> Task<T> {
    Builder::new().pool(pool).spawn(f)
}

/// Runs `waiter`, while another thread tries once to run a job.
fn with_helper(pool: &ThreadPool, waiter: impl FnOnce()) {
    thread::scope(|s| {
        s.spawn(|| help_once(pool));
        waiter();
    });
}

#[test]
fn a_finished_task_wakes_its_waiter_and_shows_its_effects() {
    check(4, || {
        PoolShape::new(1, 0).run(|pool| {
            let runs = RaceDetector::default();
            let task = spawn_on(pool, runs.create_job());
            with_helper(pool, || {
                wait_for_task(&task.to_task_ref());
                // Before the result is taken, as its lock would order this too.
                assert_eq!(runs.get(), 1);
            });
        });
    });
}

#[test]
fn a_task_is_either_inlined_or_stolen() {
    check(3, || {
        PoolShape::new(2, 0).run(|pool| {
            pool.install(|| {
                let runs = RaceDetector::default();
                let task = spawn(runs.create_job());
                with_helper(pool, || task.wait().unwrap());
                assert_eq!(runs.get(), 1);
            });
        });
    });
}

#[test]
fn a_task_either_runs_or_is_cancelled() {
    check(4, || {
        PoolShape::new(1, 0).run(|pool| {
            let runs = RaceDetector::default();
            let token = CancellationToken::new();
            let task = Builder::new().pool(pool).cancellation(&token).spawn(runs.create_job());
            with_helper(pool, || {
                token.cancel();
                match task.wait() {
                    Ok(()) => assert_eq!(runs.get(), 1),
                    Err(error) => assert!(error.is_cancelled() && runs.get() == 0),
                }
            });
        });
    });
}

/// The child runs on a dedicated thread, or fails if the cancellation comes first.
#[test]
fn a_parent_ends_after_its_child_and_carries_its_failure() {
    check(4, || {
        PoolShape::new(1, 0).run(|pool| {
            let runs = RaceDetector::default();
            let token = CancellationToken::new();
            let child = Builder::new().attached_to_parent().long_running().cancellation(&token);
            let body = runs.create_job();
            let parent = spawn_on(pool, || drop(child.spawn(body)));
            with_helper(pool, || {
                token.cancel();
                match parent.wait() {
                    Ok(()) => assert_eq!(runs.get(), 1),
                    Err(error) => assert_eq!((error.children().len(), runs.get()), (1, 0)),
                }
            });
        });
    });
}

#[test]
fn a_parent_ends_after_the_last_of_its_children() {
    check(4, || {
        PoolShape::new(1, 0).run(|pool| {
            let runs = RaceDetector::default();
            let child = Builder::new().attached_to_parent().long_running();
            let body = runs.create_job();
            let parent = spawn_on(pool, || {
                child.clone().spawn(body);
                child.spawn(|| panic::resume_unwind(Box::new(())));
            });
            help_once(pool);
            assert!(parent.wait().unwrap_err().is_panic());
            assert_eq!(runs.get(), 1);
        });
    });
}

#[test]
fn a_continuation_starts_once_after_all_its_antecedents() {
    check(3, || {
        PoolShape::new(1, 0).run(|pool| {
            let dedicated = Builder::new().pool(pool).long_running();
            let both = when_all([dedicated.clone().spawn(|| 1), dedicated.spawn(|| 2)]);
            assert_eq!(both.wait().unwrap(), [1, 2]);
        });
    });
}

/// The waiter holds the only slot, and may not inline from the global queue.
#[test]
fn a_spare_runs_the_task_that_a_stalled_pool_waits_for() {
    check(2, || {
        PoolShape::new(1, 1).run(|pool| {
            let slot_data = RaceDetector::default();
            pool.install(|| {
                let task = Builder::new().prefer_fairness().spawn(slot_data.create_job());
                slot_data.increment();
                task.wait().unwrap();
                assert_eq!(slot_data.get(), 2);
            });
        });
    });
}

/// No timeout expires in a model, so the wait ends only if the task runs.
#[test]
fn a_timed_wait_in_a_stalled_pool_starts_a_spare() {
    check(2, || {
        PoolShape::new(1, 0).run(|pool| {
            let wait = || spawn(|| 1).wait_timeout(Duration::from_secs(1)).unwrap().unwrap();
            assert_eq!(pool.install(wait), 1);
        });
    });
}

/// No thread serves the pool, so only the cancellation can end the wait.
#[test]
fn cancelling_a_parent_token_wakes_a_blocked_waiter() {
    check(3, || {
        PoolShape::new(1, 0).run(|pool| {
            let parent = CancellationToken::new();
            let task = Builder::new().pool(pool).cancellation(&parent.child_token()).spawn(|| ());
            thread::scope(|s| {
                s.spawn(|| parent.cancel());
                assert!(task.wait().unwrap_err().is_cancelled());
            });
        });
    });
}

/// With more preemptions, the detached thread reaches loom's statics after loom has freed them.
#[test]
fn a_continuation_wakes_the_waiting_thread_of_its_context() {
    check(1, || {
        let context = Context::new();
        let antecedent = Builder::new().long_running().spawn(|| 1);
        assert_eq!(context.spawn_after(antecedent, Result::unwrap).wait().unwrap(), 1);
    });
}

#[test]
fn a_child_that_is_attached_later_wakes_the_waiting_thread_of_its_context() {
    check(3, || {
        let context = Context::new();
        let child = Builder::new().scheduler(context.scheduler()).attached_to_parent();
        let parent = Builder::new().long_running().spawn(|| child.spawn(|| ()));
        assert!(parent.wait().unwrap().is_finished());
    });
}

/// The waiter holds the only slot, so the dispatcher needs a spare thread.
#[test]
fn a_spare_runs_the_dispatcher_of_a_limited_scheduler() {
    check(2, || {
        PoolShape::new(1, 0).run(|pool| {
            let wait = || Builder::new().scheduler(Limited::new(1)).spawn(|| 1).wait().unwrap();
            assert_eq!(pool.install(wait), 1);
        });
    });
}
