//! A smoke test of all that must work anywhere, with or without threads and a clock.
//!
//! It uses nothing but the library and never panics on purpose, so `standalone.rs` can run it too.

use std::sync::Mutex;
use std::time::Duration;

use parlin::prelude::*;
use parlin::scheduler::{Context, Limited};
use parlin::task::{self, Builder};
use parlin::{CancellationToken, Cancelled};

const LEN: u64 = 5_000;
const SUM: u64 = LEN * (LEN - 1) / 2;

pub fn run_all() {
    run_operations();
    run_tasks();
    run_schedulers();
}

/// Runs the operations that a caller can finish alone.
pub fn run_operations() {
    let scrambled = |n: u64| n * 1237 % LEN;
    let mut numbers: Vec<_> = (0..LEN).par_map(scrambled).collect();
    assert!(numbers.iter().copied().eq((0..LEN).map(scrambled)));
    numbers.par_sort();
    assert!(numbers.iter().copied().eq(0..LEN));
    let remainders: Vec<_> = (0..LEN).into_par_iter().count_by(|n| n % 2).collect();
    assert_eq!(remainders, [(0, 2_500), (1, 2_500)]);
    assert_eq!((0..).par_bridge().find_first(|n| n * n > LEN), Some(71));

    let mut streamed = Vec::new();
    (0..LEN).into_par_iter().with_window(100).for_each_ordered(|n| streamed.push(n));
    assert_eq!(streamed, numbers);

    let token = CancellationToken::new();
    let endless = (0..u64::MAX).into_par_iter().with_cancellation(&token);
    assert_eq!(endless.for_each(|_| token.cancel()), Err(Cancelled));

    assert_eq!(parlin::join(sum, sum), (SUM, SUM));
    let sums = Mutex::new(Vec::new());
    parlin::scope(|s| (0..3).for_each(|_| s.spawn(|_| sums.lock().unwrap().push(sum()))));
    assert_eq!(sums.into_inner().unwrap(), [SUM; 3]);
}

fn sum() -> u64 {
    (0..LEN).into_par_iter().sum()
}

fn run_tasks() {
    let sums = task::when_all([task::spawn(sum), Builder::new().prefer_fairness().spawn(sum)]);
    assert_eq!(sums.then(|sums| sums.unwrap().len()).wait().unwrap(), 2);
    let timed = task::spawn(sum).wait_timeout(Duration::from_millis(1));
    assert_eq!(timed.unwrap_or_else(task::Task::wait).unwrap(), SUM);
    assert_eq!(run_nested_tasks(40, Builder::new), 40);

    let threads = parlin::current_num_threads();
    assert!(parlin::broadcast(|worker| worker.index()).into_iter().eq(0..threads));
    let has_index = |_| parlin::current_thread_index().is_some_and(|index| index < threads);
    assert!((0..100).into_par_iter().all(has_index));
}

/// Tasks that each wait for the next, deeper than a pool without threads runs them inline.
fn run_nested_tasks(depth: u32, builder: fn() -> Builder) -> u32 {
    if depth == 0 {
        0
    } else {
        builder().spawn(move || run_nested_tasks(depth - 1, builder)).wait().unwrap() + 1
    }
}

fn run_schedulers() {
    assert_eq!(run_nested_tasks(20, || Builder::new().scheduler(Limited::new(1))), 20);
    assert_eq!((0..LEN).into_par_iter().with_scheduler(Limited::new(2)).sum::<u64>(), SUM);

    let context = Context::new();
    let pending = context.spawn_after(task::spawn(sum), Result::unwrap);
    let pending = pending.wait_timeout(Duration::from_millis(1)).unwrap_err();
    assert_eq!(pending.wait().unwrap(), SUM);
}
