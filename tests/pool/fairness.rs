//! Work from outside starts while loops or nested tasks fill the pool.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use parlin::prelude::*;
use parlin::task::{self, Builder};

use crate::common::{build_pool, in_new_processes, run_with_timeout, wait_until};
use crate::support::{EndlessLoop, build_participating_pool};

#[test]
fn a_helper_leaves_a_loop_for_outside_work_and_returns() {
    for build in [build_pool, build_participating_pool] {
        for num_threads in [2, 4] {
            run_with_timeout(move || {
                let pool = build(num_threads);
                let batch = EndlessLoop::default();
                thread::scope(|s| {
                    s.spawn(|| pool.install(|| batch.run()));
                    for round in 0..5 {
                        batch.wait_for_threads(num_threads);
                        let task = Builder::new().pool(&pool).spawn(move || round);
                        assert_eq!(task.wait().unwrap(), round);
                        assert_eq!(pool.install(|| (0..100).into_par_iter().sum::<u32>()), 4950);
                    }
                    batch.stop();
                });
            });
        }
    }
}

#[test]
fn a_helper_leaves_a_scope_for_outside_work() {
    fn respawn<'scope>(scope: &parlin::Scope<'scope>, batch: &'scope EndlessLoop) {
        if !batch.run_item() {
            scope.spawn(|scope| respawn(scope, batch));
        }
    }
    run_with_timeout(|| {
        let pool = build_pool(2);
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| pool.scope(|s| (0..4).for_each(|_| s.spawn(|s| respawn(s, &batch)))));
            for round in 0..5 {
                batch.wait_for_threads(2);
                assert_eq!(pool.install(|| round), round);
            }
            batch.stop();
        });
    });
}

#[test]
fn an_outside_task_starts_during_an_endless_chain_of_local_tasks() {
    fn respawn(run_count: Arc<AtomicUsize>, is_stopped: Arc<AtomicBool>) {
        run_count.fetch_add(1, Ordering::SeqCst);
        if !is_stopped.load(Ordering::SeqCst) {
            task::spawn(|| respawn(run_count, is_stopped));
        }
    }
    run_with_timeout(|| {
        let pool = build_pool(1);
        let run_count = Arc::<AtomicUsize>::default();
        let is_stopped = Arc::<AtomicBool>::default();
        pool.install(|| respawn(Arc::clone(&run_count), Arc::clone(&is_stopped)));
        wait_until(|| run_count.load(Ordering::SeqCst) > 100);

        let task_run_count = Arc::clone(&run_count);
        let task = Builder::new().pool(&pool).spawn(move || task_run_count.load(Ordering::SeqCst));
        let count_after_spawn = run_count.load(Ordering::SeqCst);
        let count_at_start = task.wait().unwrap();
        is_stopped.store(true, Ordering::SeqCst);
        assert!(count_at_start <= count_after_spawn + 2, "{count_at_start} {count_after_spawn}");
    });
}

#[test]
fn a_task_gets_one_extra_thread_at_once_when_owners_hold_every_slot() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "1")]], |_| {
        let batch = EndlessLoop::default();
        thread::scope(|s| {
            s.spawn(|| batch.run());
            batch.wait_for_threads(1);
            let tasks: Vec<_> = (0..3).map(|index| task::spawn(move || index)).collect();
            assert_eq!(parlin::current_pool_stats().injections, 1);
            assert_eq!(task::when_all(tasks).wait().unwrap(), [0, 1, 2]);
            batch.stop();
        });
    });
}
