//! Prints a Markdown table of the latency of 2 ms requests beside a batch that fills the pool, and
//! of the CPU time that the batch keeps.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{hint, thread};

use clap::Parser;
use parlin::task::{Builder, Priority};
use parlin_benches::timing::format_seconds;
use rayon::prelude::*;

/// Times requests beside a batch that fills the pool
#[derive(Parser)]
struct Arguments {
    /// The number of requests for each row
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// The seed of the random intervals between requests
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Runs only the rows whose names contain this text
    #[arg(default_value = "")]
    filter: String,
}

const REQUEST_TIME: Duration = Duration::from_millis(2);
const ITEM_TIME: Duration = Duration::from_micros(10);
/// A batch is a series of loops with this many items for each thread: one second each.
const ITEMS_PER_THREAD: usize = 100_000;
/// A row ends early once its requests have taken this long for each sample that was asked for.
const TIME_LIMIT_PER_SAMPLE: Duration = Duration::from_millis(10);

type Job = Box<dyn FnOnce() + Send>;

/// Starts a batch on a pool, and returns the function that submits a request to that pool.
type Scenario = fn(Arc<Batch>) -> Box<dyn Fn(Job)>;

#[derive(Default)]
struct Batch {
    is_stopped: AtomicBool,
    item_count: AtomicUsize,
}

impl Batch {
    fn run_item(&self) {
        if !self.is_stopped.load(Ordering::Relaxed) {
            compute_for(ITEM_TIME);
            self.item_count.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Calls `run_loop` with a number of items until the batch is stopped.
    fn repeat(&self, run_loop: impl Fn(usize)) {
        while !self.is_stopped.load(Ordering::Relaxed) {
            run_loop(ITEMS_PER_THREAD * count_threads());
        }
    }
}

fn count_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn compute_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {
        hint::spin_loop();
    }
}

/// Runs the batch as `task_count` tasks with the options of `builder` and with `priority`.
fn start_parlin(
    builder: Builder,
    priority: Priority,
    task_count: usize,
    batch: Arc<Batch>,
) -> Box<dyn Fn(Job)> {
    for batch in vec![batch; task_count] {
        let run_batch =
            move || batch.repeat(|len| parlin::parallel_for(0..len, |_| batch.run_item()));
        builder.clone().priority(priority).spawn(run_batch);
    }
    Box::new(move |job| drop(builder.clone().spawn(job)))
}

fn start_limited_parlin(batch: Arc<Batch>) -> Box<dyn Fn(Job)> {
    let builder = parlin::ThreadPoolBuilder::new().num_threads(count_threads());
    let pool = builder.build().expect("the pool's threads can start");
    let submit = start_parlin(Builder::new().pool(&pool), Priority::Normal, 1, batch);
    Box::new(move |job| {
        let _keep_alive = &pool;
        submit(job);
    })
}

fn start_rayon(batch: Arc<Batch>) -> Box<dyn Fn(Job)> {
    rayon::spawn(move || {
        batch.repeat(|len| (0..len).into_par_iter().for_each(|_| batch.run_item()))
    });
    Box::new(rayon::spawn)
}

/// One task for each worker, which yields after every item.
fn start_tokio(batch: Arc<Batch>) -> Box<dyn Fn(Job)> {
    let runtime = tokio::runtime::Builder::new_multi_thread().build();
    let runtime = runtime.expect("tokio's threads can start");
    for batch in vec![batch; count_threads()] {
        runtime.spawn(async move {
            while !batch.is_stopped.load(Ordering::Relaxed) {
                batch.run_item();
                tokio::task::yield_now().await;
            }
        });
    }
    Box::new(move |job| drop(runtime.spawn(async move { job() })))
}

const SCENARIOS: [(&str, Scenario); 7] = [
    ("parlin, default pool", |batch| start_parlin(Builder::new(), Priority::Normal, 1, batch)),
    ("parlin, limited pool", start_limited_parlin),
    ("parlin, `Background` batch", |batch| {
        start_parlin(Builder::new(), Priority::Background, 1, batch)
    }),
    ("parlin, more `Background` loops than threads", |batch| {
        start_parlin(Builder::new(), Priority::Background, count_threads() + 1, batch)
    }),
    ("parlin, one `Normal` loop for each thread", |batch| {
        start_parlin(Builder::new(), Priority::Normal, count_threads(), batch)
    }),
    ("tokio, yielding after each item", start_tokio),
    ("rayon", start_rayon),
];

fn main() {
    let Arguments { samples, seed, filter } = Arguments::parse();
    fastrand::seed(seed);
    println!("| Pool | Samples | Start delay, median | 99% | Batch's share of the CPU left |");
    println!("| --- |{}", " ---: |".repeat(4));
    for (name, scenario) in SCENARIOS {
        if name.contains(&filter) {
            print_row(name, scenario, samples);
        }
    }
}

fn print_row(name: &str, scenario: Scenario, sample_count: u32) {
    let batch = Arc::new(Batch::default());
    let submit = scenario(Arc::clone(&batch));
    thread::sleep(Duration::from_millis(50));

    // The batch's rate without requests defines its share of 100%.
    let count_items = || batch.item_count.load(Ordering::Relaxed) as f64;
    let warm_item_count = count_items();
    let calibration_start = Instant::now();
    thread::sleep(Duration::from_millis(500));
    let initial_item_count = count_items();
    let full_rate =
        (initial_item_count - warm_item_count) / calibration_start.elapsed().as_secs_f64();

    let time_limit = TIME_LIMIT_PER_SAMPLE * sample_count;
    let start = Instant::now();
    let mut delays = Vec::new();
    let mut is_truncated = false;
    while delays.len() < sample_count as usize && start.elapsed() < time_limit {
        thread::sleep(Duration::from_micros(fastrand::u64(500..1500)));
        let (sender, receiver) = mpsc::channel();
        let submit_time = Instant::now();
        submit(Box::new(move || {
            let delay = submit_time.elapsed();
            compute_for(REQUEST_TIME);
            let _ = sender.send(delay);
        }));
        let delay = receiver.recv_timeout(time_limit);
        is_truncated |= delay.is_err();
        delays.push(delay.unwrap_or(time_limit));
    }
    let item_count = count_items() - initial_item_count;
    let request_time = REQUEST_TIME * delays.len() as u32 / count_threads() as u32;
    let share = item_count / (full_rate * (start.elapsed() - request_time).as_secs_f64());
    batch.is_stopped.store(true, Ordering::Relaxed);

    delays.sort();
    print!("| {name} | {} |", delays.len());
    for percent in [50, 99] {
        let delay = delays[(delays.len() * percent).div_ceil(100) - 1];
        let prefix = if is_truncated && delay == time_limit { "over " } else { "" };
        print!(" {prefix}{} |", format_seconds(delay.as_secs_f64()));
    }
    println!(" {:.0}% |", share * 100.0);
}
