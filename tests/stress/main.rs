//! Randomly nested operations of every kind, checked against the sequential result.
//!
//! A run is a series of *epochs*, each generated from one seed. In an epoch, several external
//! threads run random [`step`]s on several pools. Afterwards no item, thread or memory may have leaked.
//!
//! `PARLIN_STRESS_SEED` is the first epoch's seed, and `PARLIN_STRESS_SECONDS` the run's duration.
//! A failure names its epoch's seed. The seed reproduces the operations, but not the schedule.

#[path = "../common/mod.rs"]
mod common;
mod iterators;
mod step;
mod tasks;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use parlin::{ThreadPool, ThreadPoolBuilder};
use peak_alloc::PeakAlloc;

use watchdog::Watchdog;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const CALLER_COUNT: usize = 4;
const ROUNDS_PER_CALLER: usize = 25;
/// The bytes that queues may retain after growing, and that crossbeam may defer freeing.
const HEAP_SLACK: usize = 4 << 20;

#[test]
fn nested_operations_match_the_sequential_result_and_leak_nothing() {
    let first_seed = read_setting("PARLIN_STRESS_SEED", 1);
    let duration = Duration::from_secs(read_setting("PARLIN_STRESS_SECONDS", 3));
    let start = Instant::now();
    let watchdog = Watchdog::start();
    // These last for the whole run, as the default pool does, so that memory that they retain is detected.
    let persistent_pools = [1, 2, 64].map(|threads| Arc::new(common::build_pool(threads)));
    // The default pool starts its starvation monitor with its first task.
    parlin::task::spawn(|| ()).wait().unwrap();
    let initial_thread_count = read_process_status("Threads:");
    let initial_heap = HEAP.current_usage();

    let mut peak_heap = 0;
    for (epoch, seed) in (1_u64..).zip(first_seed..) {
        watchdog.begin_epoch(seed);
        run_epoch(seed, &persistent_pools);

        // Threads exit asynchronously. If one never does, the watchdog fails the run.
        common::wait_until(|| {
            let stats = parlin::current_pool_stats();
            let injected_count = stats.injections - stats.retirements;
            read_process_status("Threads:") <= initial_thread_count + injected_count
        });
        flush_garbage(&persistent_pools);
        let heap = HEAP.current_usage();
        assert!(heap <= initial_heap + HEAP_SLACK, "the heap has grown to {heap} bytes");
        peak_heap = peak_heap.max(heap);

        let is_last = start.elapsed() >= duration;
        if is_last || epoch.is_power_of_two() {
            println!(
                "{:.0?}: {epoch} epochs, {}; heap {} KiB (at most {}), resident {} KiB, {} threads",
                start.elapsed(),
                step::TOTALS,
                heap >> 10,
                peak_heap >> 10,
                read_process_status("VmRSS:"),
                read_process_status("Threads:"),
            );
        }
        if is_last {
            break;
        }
    }
}

fn run_epoch(seed: u64, persistent_pools: &[Arc<ThreadPool>]) {
    let mut rng = Rng::with_seed(seed);
    let epoch_pools = [(); 3].map(|()| Arc::new(build_random_pool(&mut rng)));
    let pools = [persistent_pools, &epoch_pools].concat();
    thread::scope(|s| {
        for _ in 0..CALLER_COUNT {
            let mut rng = rng.fork();
            let pools = &pools;
            s.spawn(move || {
                (0..ROUNDS_PER_CALLER).for_each(|_| step::run_round(rng.u64(..), pools))
            });
        }
    });
    drop(pools);
    for pool in epoch_pools.map(|pool| Arc::into_inner(pool).expect("the rounds are over")) {
        if rng.bool() {
            pool.shutdown();
        }
    }
}

/// Each thread defers freeing up to 64 queue buffers, about 140 KiB. That is bounded, but on a large
/// pool it accumulates so slowly that it would resemble a leak, or hide one.
fn flush_garbage(pools: &[Arc<ThreadPool>]) {
    for pool in tasks::list_broadcast_pools(pools) {
        pool.broadcast(|_| crossbeam_epoch::pin().flush());
    }
}

fn build_random_pool(rng: &mut Rng) -> ThreadPool {
    let max_thread_count = 1 << rng.u32(0..=6);
    let threads = rng.usize(1..=max_thread_count);
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    let builder = builder.caller_participates(rng.bool());
    let builder = match rng.u8(0..3) {
        0 => builder.max_threads(threads + 3).idle_timeout(Duration::from_millis(1)),
        _ => builder,
    };
    builder.build().unwrap()
}

fn read_setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// A field of `/proc/self/status`, or 0 on other systems.
fn read_process_status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    value.map_or(0, |value| value.parse().unwrap())
}
