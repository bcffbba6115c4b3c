//! The shapes that wait for other threads: tasks, schedulers, other pools and broadcasts.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parlin::prelude::*;
use parlin::scheduler::{Context, Limited};
use parlin::task::{self, Builder, Priority, Task};
use parlin::{CancellationToken, ThreadPool};

use crate::common::Gauge;
use crate::iterators::{digest_in_order, digest_prefix, sum_values};
use crate::step::{Item, Shape, Step, digest, digest_items, sum_wrapping};

pub const SHAPES: &[Shape] = &[
    Shape { name: "wait", max_len: 16, parallel: run_wait, oracle: digest_in_order },
    Shape { name: "when_all", max_len: 16, parallel: run_when_all, oracle: digest_in_order },
    Shape { name: "continuations", max_len: 32, parallel: run_continuations, oracle: sum_values },
    Shape { name: "children", max_len: 16, parallel: run_children, oracle: sum_values },
    Shape { name: "scoped tasks", max_len: 16, parallel: run_scoped, oracle: digest_in_order },
    Shape { name: "cancelled tasks", max_len: 16, parallel: run_cancelled, oracle: |_| 0 },
    Shape { name: "detached", max_len: 16, parallel: run_detached, oracle: |_| 0 },
    Shape { name: "install", max_len: 8, parallel: run_install, oracle: digest_in_order },
    Shape { name: "limited", max_len: 64, parallel: run_limited, oracle: sum_values },
    Shape { name: "context", max_len: 8, parallel: run_context, oracle: digest_in_order },
    Shape { name: "into_seq", max_len: 256, parallel: run_into_seq, oracle: digest_prefix },
    Shape { name: "thread indices", max_len: 64, parallel: run_thread_indices, oracle: sum_values },
    Shape { name: "broadcast", max_len: 2, parallel: run_broadcast, oracle: digest_in_order },
    Shape { name: "wait_timeout", max_len: 8, parallel: run_wait_timeout, oracle: digest_in_order },
    Shape { name: "priority", max_len: 256, parallel: run_priority, oracle: digest_in_order },
    Shape {
        name: "limit change",
        max_len: 64,
        parallel: run_limit_change,
        oracle: digest_in_order,
    },
];

/// The pools that get broadcasts. A broadcast confines a pool's work to its permanent workers, so
/// the others get none, and keep testing callers that take part and injected threads.
pub fn list_broadcast_pools(pools: &[Arc<ThreadPool>]) -> Vec<&ThreadPool> {
    pools.iter().step_by(2).map(|pool| &**pool).collect()
}

fn pick_priority(step: &Step, position: usize) -> Priority {
    [Priority::Background, Priority::Normal, Priority::High]
        [(step.hash_position(position) >> 24) as usize % 3]
}

fn pick_pool(step: &Step, position: usize) -> &ThreadPool {
    let pools = &step.round.pools;
    &pools[(step.hash_position(position) >> 8) as usize % pools.len()]
}

fn pick_options(step: &Step, position: usize) -> Builder {
    let builder = match (step.hash_position(position) >> 16) % 16 {
        0 => Builder::new().long_running(),
        1..4 => Builder::new().prefer_fairness(),
        4..7 => Builder::new().pool(pick_pool(step, position)),
        _ => Builder::new(),
    };
    let inherits_priority = (step.hash_position(position) >> 32).is_multiple_of(2);
    if inherits_priority { builder } else { builder.priority(pick_priority(step, position)) }
}

fn create_detached_item(step: &Step, position: usize) -> Item {
    step.round.detached_tracker.item(step.value(position))
}

fn spawn(builder: Builder, step: &Step, position: usize) -> Task<Item> {
    let step = step.clone();
    builder.spawn(move || create_detached_item(&step, position))
}

fn spawn_all(step: &Step) -> Vec<Task<Item>> {
    (0..step.len).map(|position| spawn(pick_options(step, position), step, position)).collect()
}

fn unwrap<T>(result: Result<T, task::Error>) -> T {
    result.unwrap_or_else(|error| error.resume_unwind())
}

/// A panic detaches the tasks that were not yet waited for.
fn run_wait(step: &Step) -> u64 {
    digest_items(spawn_all(step).into_iter().map(|task| unwrap(task.wait())))
}

/// Some waits time out while a spare thread runs their task.
fn run_wait_timeout(step: &Step) -> u64 {
    let timeout = Duration::from_micros(step.rng().u64(0..500));
    let wait = |task: Task<Item>| unwrap(task.wait_timeout(timeout).unwrap_or_else(Task::wait));
    digest_items(spawn_all(step).into_iter().map(wait))
}

/// A loop and each of its items run at random priorities.
fn run_priority(step: &Step) -> u64 {
    let item =
        |position| parlin::with_priority(pick_priority(step, position), || step.item(position));
    let collect = || (0..step.len).into_par_iter().map(item).collect::<Vec<_>>();
    digest_items(parlin::with_priority(pick_priority(step, step.len), collect))
}

/// Changes concurrency limits from inside a loop. They stay in effect for later steps.
fn run_limit_change(step: &Step) -> u64 {
    static GLOBAL_THREAD_COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::spawn(parlin::current_num_threads).join().unwrap());
    let item = |position| {
        let pick_limit =
            |thread_count| 1 + (step.hash_position(position) >> 40) as usize % thread_count;
        if position % 8 == 0 {
            let pool = pick_pool(step, position);
            pool.set_concurrency_limit(pick_limit(pool.current_num_threads()));
        } else if position == step.split_position() {
            parlin::set_concurrency_limit(pick_limit(*GLOBAL_THREAD_COUNT));
        }
        step.item(position)
    };
    digest_items((0..step.len).into_par_iter().map(item).collect::<Vec<_>>())
}

fn run_when_all(step: &Step) -> u64 {
    digest_items(unwrap(task::when_all(spawn_all(step)).wait()))
}

fn run_continuations(step: &Step) -> u64 {
    let extend = |chain: Task<u64>, position| {
        let task_step = step.clone();
        pick_options(step, position)
            .spawn_after(chain, move |sum| unwrap(sum).wrapping_add(task_step.value(position)))
    };
    unwrap((0..step.len).fold(task::spawn(|| 0), extend).wait())
}

fn run_children(step: &Step) -> u64 {
    let step = step.clone();
    let sum = Arc::new(AtomicU64::new(0));
    let shared = Arc::clone(&sum);
    let parent = task::spawn(move || {
        parlin::parallel_for(0..step.len, |position| {
            let builder = pick_options(&step, position);
            let step = step.clone();
            let sum = shared.clone();
            builder
                .attached_to_parent()
                .spawn(move || sum.fetch_add(step.value(position), Relaxed));
        });
    });
    unwrap(parent.wait());
    sum.load(Relaxed)
}

fn run_scoped(step: &Step) -> u64 {
    let mut slots: Vec<_> = (0..step.len).map(|_| None).collect();
    parlin::scope(|scope| {
        for (position, slot) in slots.iter_mut().enumerate() {
            pick_options(step, position)
                .spawn_in(scope, move |_| *slot = Some(step.item(position)));
        }
    });
    digest_items(slots.into_iter().flatten())
}

fn run_cancelled(step: &Step) -> u64 {
    let token = CancellationToken::new();
    let start = |at| spawn(pick_options(step, at).cancellation(&token), step, at);
    let tasks: Vec<_> = (0..step.len).map(start).collect();
    for (position, task) in tasks.into_iter().enumerate() {
        if position == step.split_position() {
            token.cancel();
        }
        if let Err(error) = task.wait() {
            assert!(
                error.is_panic() || (error.is_cancelled() && position >= step.split_position())
            );
        }
    }
    0
}

/// The round does not end until these have run.
fn run_detached(step: &Step) -> u64 {
    for position in 0..step.len {
        let task_step = step.clone();
        let body = move || _ = task_step.value_without_panic(position);
        if position % 2 == 0 { parlin::spawn(body) } else { pick_pool(step, position).spawn(body) }
    }
    0
}

fn run_install(step: &Step) -> u64 {
    let item_in_other_pool = |position| pick_pool(step, position).install(|| step.item(position));
    digest_items((0..step.len).into_par_iter().map(item_in_other_pool).collect::<Vec<_>>())
}

/// A query and some tasks share one limit.
fn run_limited(step: &Step) -> u64 {
    let limit = step.rng().usize(1..=3);
    let scheduler = Limited::new(limit);
    let gauge = Gauge::default();
    let sum = AtomicU64::new(0);
    let add = |position| _ = sum.fetch_add(gauge.during(|| step.value(position)), Relaxed);
    let first_item = step.split_position().min(4);
    parlin::scope(|scope| {
        for position in 0..first_item {
            Builder::new().scheduler(scheduler.clone()).spawn_in(scope, move |_| add(position));
        }
        (first_item..step.len).into_par_iter().with_scheduler(scheduler.clone()).for_each(add);
    });
    // An item that panics never leaves the gauge, but then this is not reached.
    assert!(gauge.peak() <= limit);
    sum.into_inner()
}

fn run_context(step: &Step) -> u64 {
    let context = Context::new();
    let continued: Vec<_> =
        spawn_all(step).into_iter().map(|task| context.spawn_after(task, |item| item)).collect();
    digest_items(continued.into_iter().map(|task| unwrap(unwrap(task.wait()))))
}

fn run_into_seq(step: &Step) -> u64 {
    let task_step = step.clone();
    let item = move |position| {
        task_step.round.detached_tracker.item(task_step.value_without_panic(position))
    };
    digest_items((0..step.len).into_par_iter().map(item).into_seq().take(step.split_position()))
}

/// No two running threads have the same index.
fn run_thread_indices(step: &Step) -> u64 {
    let is_taken: Vec<_> =
        (0..parlin::current_num_threads()).map(|_| AtomicBool::new(false)).collect();
    let visit = |position| {
        // A thread without a slot gets no index if every slot's holder stays blocked.
        if let Some(index) = parlin::current_thread_index() {
            assert!(!is_taken[index].swap(true, Relaxed), "two threads have the index {index}");
            std::thread::yield_now();
            is_taken[index].store(false, Relaxed);
        }
        step.value(position)
    };
    sum_wrapping((0..step.len).into_par_iter().map(visit).collect::<Vec<_>>())
}

/// Worker 0 runs the nested steps, inside the broadcast.
fn run_broadcast(step: &Step) -> u64 {
    let pools = list_broadcast_pools(&step.round.pools);
    let pool = pools[step.rng().usize(..pools.len())];
    // The round does not end until every worker has run this and dropped it.
    let detached_item = step.round.detached_tracker.item(());
    pool.spawn_broadcast(move |_| drop(detached_item.clone()));

    let results = pool.broadcast(|worker| {
        let checksum = if worker.index() == 0 { digest(step.values()) } else { 0 };
        step.tracker.item((worker.index(), checksum))
    });
    assert!(results.iter().map(|result| result.value.0).eq(0..pool.current_num_threads()));
    results[0].value.1
}
