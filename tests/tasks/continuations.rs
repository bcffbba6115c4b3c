//! Attached children, continuations, `when_all` and `when_any`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parlin::scheduler::Context;
use parlin::task::{self, Builder, Task};
use parlin::{ThreadPool, ThreadPoolBuilder};

use crate::common::{
    DropTracker, build_pool, catch_panic_message, get_panic_message, on_each_pool,
    run_with_timeout, wait_until,
};
use crate::{occupy_thread, run_in_task};

const MAX_CHAIN_LEN: usize = 1_000_000;
/// Shorter, to save time. Recursion this deep would still overflow a small stack.
const SHORTER_CHAIN_LEN: usize = 50_000;

fn attach_child() -> Builder {
    Builder::new().attached_to_parent()
}

fn build_small_stack_pool() -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(1).stack_size(256 << 10).build().unwrap()
}

#[test]
fn a_parent_ends_after_its_children_and_carries_their_panics() {
    for threads in [1, 2, 16] {
        run_with_timeout(move || {
            let pool = build_pool(threads);
            let tracker = DropTracker::default();
            let (proceed, may_proceed) = mpsc::channel();
            let result = tracker.item(());
            let (ended, has_ended) = mpsc::channel();
            let parent = Builder::new().pool(&pool).spawn(move || {
                attach_child().spawn(move || ended.send(may_proceed.recv()).unwrap());
                attach_child().spawn(|| attach_child().spawn(|| panic!("grandchild")));
                task::spawn(|| panic!("not attached"));
                result
            });
            let parent = parent.wait_timeout(Duration::from_millis(20)).unwrap_err();
            proceed.send(()).unwrap();
            let error = parent.wait().unwrap_err();
            assert_eq!((has_ended.try_recv(), tracker.live_count()), (Ok(Ok(())), 0));
            assert!(error.is_panic() && !error.is_cancelled());
            assert_eq!(error.to_string(), "a child task failed (the task panicked: grandchild)");
            assert_eq!(get_panic_message(&*error.into_payloads()[0]), "grandchild");
        });
    }
}

#[test]
fn a_parent_keeps_its_own_panic_and_those_of_its_children() {
    on_each_pool(|_| {
        let parent = task::spawn(|| {
            let waited = attach_child().spawn(|| panic!("child")).wait().unwrap_err();
            assert!(waited.is_panic());
            panic!("parent");
        });
        let payloads = parent.wait().unwrap_err().into_payloads();
        assert_eq!(
            Vec::from_iter(payloads.iter().map(|p| get_panic_message(&**p))),
            ["parent", "child"]
        );
    });
}

#[test]
fn children_attach_from_a_tasks_loops_on_any_thread() {
    for threads in [1, 2, 16] {
        // The waiter stays outside the pool, as the barrier needs every slot.
        run_with_timeout(move || {
            let pool = build_pool(threads);
            let barrier = std::sync::Barrier::new(threads);
            let parent = Builder::new().pool(&pool).spawn(move || {
                parlin::parallel_for(0..threads, |_| {
                    barrier.wait();
                    attach_child().spawn(|| panic!("child"));
                });
            });
            assert_eq!(parent.wait().unwrap_err().children().len(), threads);
        });
    }
}

fn build_chain(first: Task<usize>, len: usize, builder: &Builder) -> Task<usize> {
    (0..len).fold(first, |task, _| builder.clone().spawn_after(task, |n| n.unwrap() + 1))
}

#[test]
fn a_long_chain_of_continuations_takes_constant_stack() {
    run_with_timeout(|| {
        let pool = build_small_stack_pool();
        let (release, blocker) = occupy_thread(&pool);
        let chain = build_chain(blocker.then(|_| 0), MAX_CHAIN_LEN, &Builder::new());
        drop(release);
        assert_eq!(chain.wait().unwrap(), MAX_CHAIN_LEN);
        let inlined =
            || build_chain(task::spawn(|| 0), SHORTER_CHAIN_LEN, &Builder::new()).wait().unwrap();
        assert_eq!(run_in_task(&pool, inlined), SHORTER_CHAIN_LEN);
    });
}

#[test]
fn a_long_chain_that_is_rejected_takes_constant_stack() {
    let error = run_with_timeout(|| {
        run_in_task(&build_small_stack_pool(), || {
            let context = Context::new();
            let on_context = Builder::new().scheduler(context.scheduler());
            let chain = build_chain(context.spawn(|| 0), SHORTER_CHAIN_LEN, &on_context);
            drop(context);
            chain.wait().unwrap_err()
        })
    });
    assert!(error.to_string().ends_with("its `Context` was dropped"));
}

#[test]
fn deeply_nested_children_take_constant_stack() {
    fn spawn_nested(remaining_depth: usize, run_count: Arc<AtomicUsize>) {
        run_count.fetch_add(1, Ordering::Relaxed);
        assert!(remaining_depth > 0, "innermost");
        attach_child().spawn(move || spawn_nested(remaining_depth - 1, run_count));
    }
    run_with_timeout(|| {
        let pool = build_small_stack_pool();
        let run_count = Arc::new(AtomicUsize::new(0));
        let task_run_count = run_count.clone();
        let error = run_in_task(&pool, || {
            task::spawn(|| spawn_nested(MAX_CHAIN_LEN, task_run_count)).wait().unwrap_err()
        });
        assert_eq!(
            (error.children().len(), run_count.load(Ordering::Relaxed)),
            (1, MAX_CHAIN_LEN + 1)
        );
    });
}

#[test]
fn a_continuation_gets_the_failure_and_stays_in_its_pool() {
    run_with_timeout(|| {
        let pool = build_pool(5);
        for builder in [Builder::new(), Builder::new().long_running()] {
            let failed = builder.pool(&pool).spawn(|| panic!("first"));
            wait_until(|| failed.is_finished());
            let next = failed.then(|r| (r.unwrap_err().is_panic(), parlin::current_num_threads()));
            assert_eq!(next.wait().unwrap(), (true, 5));
        }
    });
}

#[test]
fn a_continuation_runs_though_its_pool_has_been_shut_down() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let (proceed, may_proceed) = mpsc::channel();
        let slow =
            Builder::new().pool(&pool).long_running().spawn(move || may_proceed.recv().unwrap());
        let next = slow.then(|n| n.unwrap() + 1);
        pool.shutdown();
        proceed.send(1).unwrap();
        assert_eq!(next.wait().unwrap(), 2);
    });
}

#[test]
fn when_all_keeps_the_order_of_results_and_of_failures() {
    on_each_pool(|_| {
        let all = |n: u32, failure_period: u32| {
            task::when_all(
                (1..=n)
                    .map(|i| task::spawn(move || (assert!(i % failure_period != 0, "{i}"), i).1)),
            )
        };
        assert_eq!(all(0, 1).wait().unwrap(), []);
        assert_eq!(all(100, 101).wait().unwrap(), Vec::from_iter(1..=100));
        let payloads = all(10, 4).wait().unwrap_err().into_payloads();
        assert_eq!(Vec::from_iter(payloads.iter().map(|p| get_panic_message(&**p))), ["4", "8"]);
    });
}

#[test]
fn when_any_ends_with_the_first_and_returns_the_rest() {
    on_each_pool(|_| {
        let (proceed, may_proceed) = mpsc::channel();
        let slow = Builder::new().long_running().spawn(move || may_proceed.recv().unwrap());
        let first = task::when_any([slow, task::spawn(|| 1)]).wait().unwrap();
        assert_eq!((first.index, first.outcome.unwrap()), (1, 1));
        proceed.send(2).unwrap();
        assert_eq!(task::when_all(first.rest).wait().unwrap(), [2]);
    });
    let message = catch_panic_message(|| task::when_any(Vec::<Task<()>>::new()));
    assert_eq!(message, "`when_any` needs at least one task");
}
