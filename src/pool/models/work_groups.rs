//! Joins and scopes: each closure is claimed once, and the owner returns after all and sees their
//! effects.

use super::{PoolShape, RaceDetector, Signal, check, check_with_timeouts, help_once};
use crate::pool::{Priority, SplitFlag, StackJob, ThreadPool, join, run_all, scope, with_priority};
use crate::sync::thread;

/// Runs `operation` in a pool whose other threads each try once to help, possibly too early or too late.
fn run_with_helpers(helpers: usize, operation: impl FnOnce() + Send) {
    PoolShape::new(helpers + 1, 0).run(|pool: &ThreadPool| {
        thread::scope(|s| {
            pool.install(|| {
                (0..helpers).for_each(|_| drop(s.spawn(|| help_once(pool))));
                operation();
            });
        });
    });
}

#[test]
fn a_join_ends_after_both_closures() {
    check(3, || {
        run_with_helpers(1, || {
            let [a, b] = <[RaceDetector; 2]>::default();
            join(a.create_job(), b.create_job());
            assert_eq!([a.get(), b.get()], [1, 1]);
        });
    });
}

/// The fork starts private, and `with_priority` publishes it while its first closure runs.
#[test]
fn a_private_fork_that_is_published_later_runs_once() {
    check(2, || {
        run_with_helpers(1, || {
            let run_count = RaceDetector::default();
            SplitFlag::NEVER.in_scope(|| {
                join(|| with_priority(Priority::High, || ()), run_count.create_job());
            });
            assert_eq!(run_count.get(), 1);
        });
    });
}

/// The visitor may come during a push, a pop, or a publication by the owner.
#[test]
fn a_private_fork_that_a_visitor_may_publish_runs_once() {
    check(2, || {
        PoolShape::new(2, 0).run(|pool| {
            let run_count = <[RaceDetector; 2]>::default();
            thread::scope(|s| {
                s.spawn(|| (pool.registry().visit_watched_lists(), help_once(pool)));
                let inner = || join(|| (), run_count[0].create_job());
                pool.install(|| {
                    SplitFlag::NEVER.in_scope(|| join(inner, run_count[1].create_job()));
                    assert_eq!(run_count.each_ref().map(RaceDetector::get), [1, 1]);
                });
            });
        });
    });
}

/// The flag is never set, as if the owner had missed the request.
fn block_on_private_fork() {
    let second = Signal::default();
    SplitFlag::NEVER.in_scope(|| join(|| second.wait(), second.create_job()));
}

#[test]
fn an_idle_worker_gets_the_private_fork_of_a_blocked_thread() {
    check_with_timeouts(2, || PoolShape::new(2, 1).run(|pool| pool.install(block_on_private_fork)));
}

#[test]
fn a_waiting_owner_gets_the_private_fork_of_its_blocked_helper() {
    check_with_timeouts(1, || {
        PoolShape::new(2, 1).run(|pool| {
            let stolen = Signal::default();
            pool.join(|| stolen.wait(), || (stolen.raise(), block_on_private_fork()));
        });
    });
}

#[test]
fn each_stack_job_is_claimed_once() {
    check(2, || {
        run_with_helpers(2, || {
            let run_count = <[RaceDetector; 3]>::default();
            let [a, b, c] = &mut run_count
                .each_ref()
                .map(|run_count| StackJob::Pending(run_count.create_job()));
            run_all(&mut [a, b, c]);
            assert_eq!(run_count.map(|run_count| run_count.get()), [1, 1, 1]);
        });
    });
}

/// Two jobs block until the middle one has run, which needs a request from the first helper.
#[test]
fn a_helper_that_leaves_work_requests_another() {
    check_with_timeouts(1, || {
        PoolShape::new(3, 2).run(|pool| {
            let [owner, helper] = <[Signal; 2]>::default();
            let mut first = StackJob::Pending(|| owner.wait());
            let mut middle = StackJob::Pending(|| (owner.raise(), helper.raise()));
            let mut last = StackJob::Pending(|| helper.wait());
            pool.install(|| run_all(&mut [&mut first, &mut middle, &mut last]));
        });
    });
}

#[test]
fn a_scope_ends_after_the_tasks_of_its_tasks() {
    check(2, || {
        run_with_helpers(1, || {
            let run_count = <[RaceDetector; 3]>::default();
            scope(|s| {
                s.spawn(|s| (run_count[0].increment(), s.spawn(|_| run_count[1].increment())).0);
                s.spawn(|_| run_count[2].increment());
            });
            assert_eq!(run_count.map(|run_count| run_count.get()), [1, 1, 1]);
        });
    });
}

/// The only worker takes the outer fork and blocks, so only the waiting owner can run the inner.
#[test]
fn a_waiting_owner_is_woken_for_nested_work() {
    check(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let [stolen, inner] = <[Signal; 2]>::default();
            pool.join(
                || stolen.wait(),
                || (stolen.raise(), join(|| inner.wait(), inner.create_job())),
            );
        });
    });
}

#[test]
fn a_caller_that_may_not_help_is_woken() {
    check(3, || {
        PoolShape { rejects_callers: true, ..PoolShape::new(1, 1) }.run(|pool| {
            let run_count = RaceDetector::default();
            pool.install(run_count.create_job());
            assert_eq!(run_count.get(), 1);
        });
    });
}

/// The second task makes no help request if the first is still queued.
#[test]
fn a_scope_whose_owner_may_not_help_is_finished_for_it() {
    check_with_timeouts(3, || {
        PoolShape { rejects_callers: true, ..PoolShape::new(1, 1) }.run(|pool| {
            let run_count = RaceDetector::default();
            pool.in_place_scope(|s| (0..2).for_each(|_| s.spawn(|_| run_count.increment())));
            assert_eq!(run_count.get(), 2);
        });
    });
}

/// The only worker blocks in the first task, so only the owner can run the second.
#[test]
fn an_owner_that_waits_outside_the_pool_enters_for_a_late_task() {
    check(2, || {
        PoolShape { always_admits_callers: true, ..PoolShape::new(1, 1) }.run(|pool| {
            let [started, late] = <[Signal; 2]>::default();
            pool.in_place_scope(|s| {
                s.spawn(|s| (started.raise(), s.spawn(|_| late.raise()), late.wait()).0);
                started.wait();
            });
        });
    });
}
