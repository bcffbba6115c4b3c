//! Prints a Markdown table of back-to-back short loops, beside forkunion and rayon.
//!
//! forkunion's threads spin between loops and take fixed slices, so its time is that of a bare spin
//! barrier: the lowest that a pool can reach on even work. Its threads never park, so each of its
//! samples runs on a new pool.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{mem, thread};

use clap::Parser;
use forkunion::Topology;
use parlin_benches::timing::{format_seconds, median};

/// Times back-to-back loops of a few microseconds, and the steps of a stencil
#[derive(Parser)]
struct Arguments {
    /// The number of samples for each median
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

const SAMPLE_DURATION: Duration = Duration::from_millis(20);
/// The number of steps between reads of the clock. A sample starts with as many untimed steps.
const STEPS_PER_BATCH: u32 = 50;
/// Lets one variant's threads park before the next variant starts.
const PAUSE: Duration = Duration::from_millis(5);
const LOOP_LEN: usize = 256;
const ROW_LEN: usize = 256;

type Row = [f32; ROW_LEN];

enum Pool {
    Sequential,
    Rayon,
    ForkUnion(forkunion::ThreadPool),
    Parlin,
}

impl Pool {
    /// In the order of the table's columns.
    const CONSTRUCTORS: [fn() -> Self; 4] =
        [|| Self::Sequential, || Self::Rayon, Self::start_forkunion, || Self::Parlin];

    fn start_forkunion() -> Self {
        let topology = Topology::new().expect("forkunion can read the CPU topology");
        Self::ForkUnion(forkunion::spawn(&topology, parlin::current_num_threads()))
    }

    /// Calls `update(index, item)` for each of `items`.
    fn update_items<T: Send + Sync>(
        &mut self,
        items: &mut [T],
        update: impl Fn(usize, &mut T) + Send + Sync,
    ) {
        match self {
            Self::Sequential => {
                items.iter_mut().enumerate().for_each(|(index, item)| update(index, item))
            }
            Self::Rayon => {
                use rayon::prelude::*;
                items.par_iter_mut().enumerate().for_each(|(index, item)| update(index, item));
            }
            Self::ForkUnion(pool) => {
                forkunion::for_each_prong_mut(pool, items, |item, prong| {
                    update(prong.task_index, item)
                });
            }
            Self::Parlin => {
                use parlin::prelude::*;
                items.par_iter_mut().enumerate().for_each(|(index, item)| update(index, item));
            }
        }
    }
}

fn main() {
    let round_count = Arguments::parse().rounds.into();
    println!(
        "| Step | Sequential | rayon | forkunion | parlin | Of forkunion's speed | Ratio to rayon |"
    );
    println!("| --- |{}", " ---: |".repeat(6));

    let iterations_per_microsecond = measure_iterations_per_microsecond();
    for microseconds in [4, 16, 80] {
        let iteration_count =
            f64::from(microseconds) * iterations_per_microsecond / LOOP_LEN as f64;
        let iteration_count = iteration_count.ceil() as u32;
        let states = Vec::from_iter(0..LOOP_LEN as u64);
        print_row(&format!("loop of {microseconds} µs"), round_count, &states, |pool, states| {
            pool.update_items(states, |_, state| *state = iterate_hash(*state, iteration_count));
        });
    }

    for kibibytes in [256, 768] {
        // The size is that of both grids together.
        let row_count = kibibytes * 1024 / size_of::<Row>() / 2;
        let grid: Vec<Row> =
            (0..row_count).map(|y| std::array::from_fn(|x| ((x ^ y) % 7 + 1) as f32)).collect();
        let name = format!("stencil over {kibibytes} KiB");
        print_row(&name, round_count, &(grid.clone(), grid), |pool, (current, next)| {
            pool.update_items(&mut next[1..row_count - 1], |y, row| {
                let [above, middle, below] = [y, y + 1, y + 2].map(|y| &current[y]);
                for x in 1..ROW_LEN - 1 {
                    row[x] = 0.25 * (above[x] + below[x] + middle[x - 1] + middle[x + 1]);
                }
            });
            mem::swap(current, next);
        });
    }
}

fn iterate_hash(seed: u64, iteration_count: u32) -> u64 {
    (0..iteration_count).fold(seed, |x, _| (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
}

/// The processor overlaps the iterations of adjacent items, so this times a whole loop.
fn measure_iterations_per_microsecond() -> f64 {
    const ITERATION_COUNT: u32 = 32;
    let mut states = vec![1; LOOP_LEN];
    let iteration_count = black_box(ITERATION_COUNT);
    let seconds = time_steps(&mut || {
        for state in black_box(&mut states) {
            *state = iterate_hash(*state, iteration_count);
        }
    });
    f64::from(ITERATION_COUNT) * LOOP_LEN as f64 / (seconds * 1e6)
}

fn print_row<S: Clone + PartialEq>(
    name: &str,
    round_count: usize,
    initial: &S,
    step: impl Fn(&mut Pool, &mut S),
) {
    let [expected, results @ ..] = Pool::CONSTRUCTORS.map(|create_pool| {
        let mut pool = create_pool();
        let mut state = initial.clone();
        for _ in 0..STEPS_PER_BATCH {
            step(&mut pool, &mut state);
        }
        state
    });
    assert!(
        results.iter().all(|result| *result == expected),
        "{name}: a result differs from the sequential one"
    );

    let take_sample = |create_pool: fn() -> Pool| {
        thread::sleep(PAUSE);
        let mut pool = create_pool();
        let mut state = initial.clone();
        time_steps(&mut || step(&mut pool, black_box(&mut state)))
    };
    let rounds: Vec<_> = (0..round_count).map(|_| Pool::CONSTRUCTORS.map(take_sample)).collect();
    let times @ [_, rayon, forkunion, parlin] =
        std::array::from_fn(|variant| median(rounds.iter().map(|round| round[variant])));
    let cells = times.map(format_seconds).join(" | ");
    println!("| {name} | {cells} | {:.2} | {:.2}x |", forkunion / parlin, rayon / parlin);
}

/// Returns the seconds per call of `step`.
fn time_steps(step: &mut dyn FnMut()) -> f64 {
    let mut run_batch = || {
        for _ in 0..STEPS_PER_BATCH {
            step();
        }
    };
    run_batch();
    let start = Instant::now();
    let mut step_count = 0;
    while start.elapsed() < SAMPLE_DURATION {
        run_batch();
        step_count += STEPS_PER_BATCH;
    }
    start.elapsed().as_secs_f64() / f64::from(step_count)
}
