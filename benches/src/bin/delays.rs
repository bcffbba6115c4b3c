//! Prints a Markdown table of how long a task waits to start on a busy pool, beside rayon-core's.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{hint, thread};

use clap::Parser;
use parlin_benches::timing::format_seconds;

/// Times how long a task waits to start on a busy pool
#[derive(Parser)]
struct Arguments {
    /// The number of samples beside nested tasks. The slower scenarios take a tenth as many
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// The seed of the random spawn times
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy)]
struct Library {
    spawn: fn(Job),
    spawn_fairly: fn(Job),
    for_range: fn(usize, &(dyn Fn() + Sync)),
}

const RAYON: Library = Library {
    spawn: rayon_core::spawn,
    spawn_fairly: rayon_core::spawn_fifo,
    for_range: |len, item| {
        use rayon::prelude::*;
        (0..len).into_par_iter().for_each(|_| item());
    },
};

const PARLIN: Library = Library {
    spawn: |job| drop(parlin::task::spawn(job)),
    spawn_fairly: |job| drop(parlin::task::Builder::new().prefer_fairness().spawn(job)),
    for_range: |len, item| parlin::parallel_for(0..len, |_| item()),
};

/// The tree of nested tasks has this many leaves for each thread.
const LEAVES_PER_THREAD: usize = 2000;
const LEAF_TIME: Duration = Duration::from_micros(20);
/// A longer delay is reported as this timeout.
const TIMEOUT: Duration = Duration::from_millis(400);

fn main() {
    let Arguments { samples, seed } = Arguments::parse();
    let sample_count = usize::from(samples);
    let slow_sample_count = sample_count.div_ceil(10);
    fastrand::seed(seed);
    println!("| Start delay of | rayon, median | rayon, 99% | parlin, median | parlin, 99% |");
    println!("| --- |{}", " ---: |".repeat(4));
    print_row("an outside task, beside nested tasks", sample_count, measure_external_task);
    print_row("a fair task, beside nested tasks", sample_count, measure_fair_task);
    print_row(
        "an outside task, behind a loop of 1 ms items",
        slow_sample_count,
        measure_task_behind_loop,
    );
    print_row(
        "a task behind 8 blocked ones for each thread",
        slow_sample_count,
        measure_task_behind_blocked,
    );
}

fn print_row(name: &str, samples: usize, delay: fn(Library) -> Duration) {
    let mut delays = [Vec::new(), Vec::new()];
    for _ in 0..samples {
        for (library, delays) in [RAYON, PARLIN].into_iter().zip(&mut delays) {
            delays.push(delay(library));
            thread::sleep(Duration::from_millis(5));
        }
    }
    print!("| {name} |");
    for mut delays in delays {
        delays.sort();
        for percent in [50, 99] {
            let delay = delays[(samples * percent).div_ceil(100) - 1];
            let sign = if delay >= TIMEOUT { "over " } else { "" };
            print!(" {sign}{} |", format_seconds(delay.min(TIMEOUT).as_secs_f64()));
        }
    }
    println!();
}

/// Spawns a task that reports how long it took to start.
fn spawn_probe(spawn: fn(Job)) -> mpsc::Receiver<Duration> {
    let (sender, receiver) = mpsc::channel();
    let start = Instant::now();
    spawn(Box::new(move || _ = sender.send(start.elapsed())));
    receiver
}

fn wait_for_probe(receiver: mpsc::Receiver<Duration>) -> Duration {
    receiver.recv_timeout(TIMEOUT).unwrap_or(TIMEOUT)
}

fn compute_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        hint::spin_loop();
    }
}

/// Fills the pool with a tree of nested tasks, in which one early leaf calls `on_trigger`. Passes that
/// call's result to `measure_delay` on this thread, and returns when all tasks have finished.
fn run_nested_tasks<R: Send + 'static>(
    library: Library,
    on_trigger: impl Fn() -> R + Send + Sync + 'static,
    measure_delay: impl FnOnce(R) -> Duration,
) -> Duration {
    fn spawn_tree(library: Library, leaves: usize, leaf: Arc<dyn Fn() + Send + Sync>) {
        if leaves == 1 {
            return leaf();
        }
        for half in [leaves / 2, leaves - leaves / 2] {
            let leaf = Arc::clone(&leaf);
            (library.spawn)(Box::new(move || spawn_tree(library, half, leaf)));
        }
    }

    let leaves = LEAVES_PER_THREAD * parlin::current_num_threads();
    let trigger_index = fastrand::usize(leaves / 20..leaves / 2);
    let count = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    let leaf = Arc::new(move || {
        if count.fetch_add(1, Ordering::Relaxed) == trigger_index {
            sender.send(on_trigger()).expect("the receiver is waiting");
        }
        compute_for(LEAF_TIME);
    });
    (library.spawn)(Box::new(move || spawn_tree(library, leaves, leaf)));
    let delay = measure_delay(receiver.recv().expect("the chosen leaf runs"));
    receiver.iter().for_each(drop);
    delay
}

fn measure_external_task(library: Library) -> Duration {
    run_nested_tasks(library, || (), |()| wait_for_probe(spawn_probe(library.spawn)))
}

fn measure_fair_task(library: Library) -> Duration {
    run_nested_tasks(library, move || spawn_probe(library.spawn_fairly), wait_for_probe)
}

fn measure_task_behind_loop(library: Library) -> Duration {
    let is_finished = AtomicBool::new(false);
    let item = || {
        if !is_finished.load(Ordering::Relaxed) {
            compute_for(Duration::from_millis(1));
        }
    };
    thread::scope(|s| {
        s.spawn(|| (library.for_range)(5000 * parlin::current_num_threads(), &item));
        thread::sleep(Duration::from_micros(fastrand::u64(10_000..20_000)));
        let delay = wait_for_probe(spawn_probe(library.spawn));
        is_finished.store(true, Ordering::Relaxed);
        delay
    })
}

fn measure_task_behind_blocked(library: Library) -> Duration {
    let mutex = Arc::new(Mutex::new(()));
    let _guard = mutex.lock();
    for mutex in vec![Arc::clone(&mutex); 8 * parlin::current_num_threads()] {
        (library.spawn)(Box::new(move || drop(mutex.lock())));
    }
    wait_for_probe(spawn_probe(library.spawn))
}
