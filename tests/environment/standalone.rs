//! The smoke test as a separate program, for the builds that the test harness cannot make: with
//! `panic = "abort"`, and for wasm. `.ci/portable` builds and runs it.

mod smoke;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parlin::prelude::*;

fn main() {
    // This comes first, since the smoke test's broadcast disables injection.
    if parlin::current_pool_stats().threads > 0 {
        assert_blocked_threads_are_replaced();
        assert_computing_tasks_get_one_thread();
    }
    smoke::run_all();

    // Large enough for huge pages, and for the partition that prefetches.
    let mut large: Vec<_> = (0..600_000_u64).par_map(|n| n * 7919 % 600_000).collect();
    large.par_select_nth_unstable_by(1234, Ord::cmp);
    assert_eq!(large[1234], 1234);

    if std::env::args().any(|argument| argument == "panic") {
        parlin::parallel_for(0..u64::MAX, |n| assert!(n != 10, "item {n} is fatal"));
    }
}

/// This must hold even where the system does not report which threads are runnable.
fn assert_blocked_threads_are_replaced() {
    let block = |_| {
        let (release, released) = mpsc::channel::<()>();
        parlin::spawn(move || _ = released.recv());
        release
    };
    let releases: Vec<_> = (0..parlin::current_num_threads()).map(block).collect();
    parlin::task::spawn(|| drop(releases)).wait().unwrap();
}

/// The tasks last long enough for a pool that took them for blocked ones to grow several times.
fn assert_computing_tasks_get_one_thread() {
    static STARTED_COUNT: AtomicUsize = AtomicUsize::new(0);
    let num_threads = parlin::current_num_threads();
    let end_time = Instant::now() + Duration::from_millis(600);
    let compute = move || {
        STARTED_COUNT.fetch_add(usize::from(Instant::now() < end_time), Ordering::Relaxed);
        while Instant::now() < end_time {}
    };
    let tasks = (0..num_threads + 20).map(|_| parlin::task::spawn(compute));
    parlin::task::when_all(tasks).wait().unwrap();
    assert!(STARTED_COUNT.load(Ordering::Relaxed) <= num_threads + 1);
}
