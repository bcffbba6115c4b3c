//! FIFO and in-place scopes, yielding, and `join_context`.

use std::rc::Rc;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use parlin::{ThreadPoolBuilder, Yield};

use crate::common::{build_pool, catch_panic_message, on_each_default_pool, run_with_timeout};
use crate::support::block_global_workers;

#[test]
fn a_fifo_scope_runs_breadth_first() {
    let order = Mutex::new(String::new());
    let log = |name| order.lock().unwrap().push(name);
    build_pool(1).scope_fifo(|s| {
        s.spawn_fifo(|s| (log('a'), s.spawn_fifo(|_| log('c'))).1);
        s.spawn_fifo(|s| (log('b'), s.spawn_fifo(|_| log('d'))).1);
    });
    assert_eq!(*order.lock().unwrap(), "abcd");
}

#[test]
fn an_in_place_scope_stays_on_its_thread_and_may_wait_for_its_tasks() {
    for participates in [true, false] {
        run_with_timeout(move || {
            let builder = ThreadPoolBuilder::new().num_threads(1);
            let pool = builder.caller_participates(participates).build().unwrap();
            let (sender, receiver) = mpsc::channel();
            let mut late = None;
            let here = pool.in_place_scope(|s| {
                s.spawn(|_| sender.send(pool.current_thread_index()).unwrap());
                assert_eq!(receiver.recv(), Ok(Some(0)));
                s.spawn(|s| s.spawn(|_| late = Some(thread::current().id())));
                Rc::new(thread::current().id())
            });
            assert_eq!(*here, thread::current().id());
            assert!(participates || late.unwrap() != *here);
            let failing = || pool.in_place_scope_fifo(|s| s.spawn_fifo(|_| panic!("task")));
            assert_eq!(catch_panic_message(failing), "task");
        });
    }
}

#[test]
fn the_owner_of_an_in_place_scope_can_finish_alone() {
    on_each_default_pool(|_| {
        let _blockers = block_global_workers();
        let mut runner = None;
        parlin::in_place_scope(|s| s.spawn(|_| runner = Some(thread::current().id())));
        assert_eq!(runner, Some(thread::current().id()));
    });
}

#[test]
fn the_owner_of_an_in_place_scope_runs_a_task_that_is_spawned_while_it_waits() {
    on_each_default_pool(|threads| {
        let barrier = &Barrier::new(threads + 1);
        let mut runner = None;
        parlin::in_place_scope(|s| {
            for _ in 1..threads {
                s.spawn(|_| (0..2).for_each(|_| _ = barrier.wait()));
            }
            s.spawn(|s| {
                barrier.wait();
                // This gives the owner time to find no task, and to park.
                thread::sleep(Duration::from_millis(20));
                s.spawn(|_| {
                    runner = Some(thread::current().id());
                    barrier.wait();
                });
                barrier.wait();
            });
            barrier.wait();
        });
        assert_eq!(runner, Some(thread::current().id()));
    });
}

#[test]
fn yields_follow_the_search_order() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let (log, order) = mpsc::channel();
        let task = |name| {
            let log = log.clone();
            move || log.send(name).unwrap()
        };
        pool.install(|| {
            parlin::spawn_fifo(task('x'));
            parlin::spawn(task('a'));
            parlin::spawn(task('b'));
            assert_eq!(parlin::current_thread_has_pending_tasks(), Some(true));
            assert_eq!(parlin::yield_now(), Some(Yield::Executed));
            assert_eq!(parlin::yield_local(), Some(Yield::Executed));
            assert_eq!(parlin::current_thread_has_pending_tasks(), Some(false));
            assert_eq!(parlin::yield_local(), Some(Yield::Idle));
            assert_eq!(parlin::yield_now(), Some(Yield::Executed));
            assert_eq!(parlin::yield_now(), Some(Yield::Idle));
        });
        assert_eq!(order.try_iter().collect::<String>(), "bax");
    });
}

#[test]
fn join_context_reports_a_stolen_closure() {
    let moved = run_with_timeout(|| {
        let barrier = Barrier::new(2);
        let has_migrated = |cx: parlin::FnContext| (barrier.wait(), cx.migrated()).1;
        build_pool(2).install(|| parlin::join_context(has_migrated, has_migrated))
    });
    assert_eq!(moved, (false, true));
}

#[test]
fn the_handles_can_be_shared_and_printed() {
    fn assert_shareable<T: Send + Sync + std::fmt::Debug>() {}
    fn assert_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    assert_shareable::<(parlin::ThreadPool, parlin::Scope<'_>, parlin::ScopeFifo<'_>, Yield)>();
    assert_shareable::<(parlin::ThreadBuilder, parlin::ThreadPoolBuildError)>();
    assert_unwind_safe::<(parlin::FnContext, Yield)>();
    assert_eq!(format!("{:?}", build_pool(2)), "ThreadPool { num_threads: 2 }");
}
