//! Prints Markdown tables of how pools of many threads behave, beside rayon's.
//!
//! Sleeping items simulate more cores than the machine has, so the first table is a simulation.

use std::hint;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use cpu_time::ProcessTime;
use parlin_benches::timing::{format_seconds, median};

/// Simulates 16 and 64 cores, and measures what short bursts of work cost a pool of 64 threads
#[derive(Parser)]
struct Arguments {
    /// Print only this table
    table: Option<Table>,
    /// The number of samples for each median
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The seed of the random item durations
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    Efficiency,
    Bursts,
}

/// The structure of a parallel call that runs one item for each index in `0..len`.
#[derive(Clone, Copy)]
enum Shape {
    Loop,
    /// A loop over rows of this length, each of which is a loop.
    Nested(usize),
    /// A tree of joins, with this many eighths of the items in each left subtree.
    Joins(usize),
    Scope,
    /// A scope whose tasks each spawn two more.
    RecursiveScope,
}

type ItemFn<'a> = &'a (dyn Fn(usize) + Sync);
type Pool = Box<dyn Fn(Shape, usize, ItemFn<'_>)>;

/// Defines a function that starts a pool of the crate `$lib`.
macro_rules! define_pool_constructor {
    ($name:ident, $lib:ident) => {
        fn $name(thread_count: usize) -> Pool {
            use $lib::prelude::*;

            fn join_recursively(start: usize, len: usize, eighths: usize, item: ItemFn<'_>) {
                if len == 1 {
                    return item(start);
                }
                let left = (len * eighths / 8).max(1);
                $lib::join(
                    || join_recursively(start, left, eighths, item),
                    || join_recursively(start + left, len - left, eighths, item),
                );
            }

            fn spawn_subtree<'s>(s: &$lib::Scope<'s>, i: usize, len: usize, item: ItemFn<'s>) {
                for child in 2 * i + 1..len.min(2 * i + 3) {
                    s.spawn(move |s| spawn_subtree(s, child, len, item));
                }
                item(i);
            }

            let pool = $lib::ThreadPoolBuilder::new().num_threads(thread_count).build();
            let pool = pool.expect("the threads can start");
            Box::new(move |shape, len, item| {
                pool.install(|| match shape {
                    Shape::Loop => (0..len).into_par_iter().for_each(item),
                    Shape::Nested(row) => (0..len / row)
                        .into_par_iter()
                        .for_each(|y| (y * row..(y + 1) * row).into_par_iter().for_each(item)),
                    Shape::Joins(eighths) => join_recursively(0, len, eighths, item),
                    Shape::Scope => {
                        $lib::scope(|s| (0..len).for_each(|i| s.spawn(move |_| item(i))))
                    }
                    Shape::RecursiveScope => $lib::scope(|s| spawn_subtree(s, 0, len, item)),
                })
            })
        }
    };
}

define_pool_constructor!(create_rayon_pool, rayon);
define_pool_constructor!(create_parlin_pool, parlin);

fn main() {
    let Arguments { table, rounds, seed } = Arguments::parse();
    fastrand::seed(seed);
    if table != Some(Table::Bursts) {
        print_efficiency(rounds);
    }
    if table.is_none() {
        println!();
    }
    if table != Some(Table::Efficiency) {
        print_bursts(rounds);
    }
}

/// The median of `measure` for each pool, over interleaved rounds.
fn measure_medians(pools: &[Pool; 2], rounds: u16, measure: impl Fn(&Pool) -> f64) -> [f64; 2] {
    let measure_after_pause = |pool| {
        thread::sleep(Duration::from_millis(5));
        measure(pool)
    };
    let samples: Vec<_> = (0..rounds).map(|_| pools.each_ref().map(measure_after_pause)).collect();
    [0, 1].map(|pool| median(samples.iter().map(|round| round[pool])))
}

/// With shorter sleeps, the wake-ups would saturate the real cores.
const MEAN_SLEEP_MICROS: u64 = 1000;

/// How many microseconds item `i` of `len` sleeps.
type CostFn = fn(usize, usize) -> u64;

fn print_efficiency(rounds: u16) {
    let even: CostFn = |_, _| MEAN_SLEEP_MICROS;
    let random: CostFn = |_, _| fastrand::u64(1..2 * MEAN_SLEEP_MICROS);
    let rising: CostFn = |i, len| 1 + 2 * MEAN_SLEEP_MICROS * i as u64 / len as u64;
    let clustered: CostFn = |i, len| if i * 4 / len == 2 { 2 * MEAN_SLEEP_MICROS } else { 0 };
    let long_shapes = [
        ("even loop", Shape::Loop, even),
        ("loop of random items", Shape::Loop, random),
        ("loop of rising items", Shape::Loop, rising),
        ("loop whose third quarter is slow", Shape::Loop, clustered),
        ("nested loops, rows of 4", Shape::Nested(4), even),
        ("nested loops, rows of 128", Shape::Nested(128), random),
        ("even join tree", Shape::Joins(4), even),
        ("join tree of random leaves", Shape::Joins(4), random),
        ("join tree, 1/8 on the left", Shape::Joins(1), even),
        ("join tree, 7/8 on the left", Shape::Joins(7), even),
        ("scope", Shape::Scope, random),
        ("recursive scope", Shape::RecursiveScope, random),
    ];
    // On 64 threads these have 256 items. A fifth item on any thread lowers the result to 80%.
    let long_sleep: CostFn = |_, _| 10 * MEAN_SLEEP_MICROS;
    let short_shapes = [
        ("loop, 4 items a thread", Shape::Loop, long_sleep),
        ("join tree, 4 leaves a thread", Shape::Joins(4), long_sleep),
    ];
    let rows: Vec<_> = (long_shapes.map(|row| (row, 32)).into_iter())
        .chain(short_shapes.map(|row| (row, 4)))
        .collect();
    let columns = [16, 64].map(|thread_count| {
        let pools = [create_rayon_pool(thread_count), create_parlin_pool(thread_count)];
        let cells = rows.iter().map(|&((_, shape, cost), items_per_thread)| {
            let len = thread_count * items_per_thread;
            let sleep_durations: Vec<_> =
                (0..len).map(|i| Duration::from_micros(cost(i, len))).collect();
            measure_medians(&pools, rounds, |pool| {
                measure_efficiency(pool, thread_count, shape, &sleep_durations)
            })
        });
        cells.collect::<Vec<_>>()
    });
    println!("| Share of the ideal speed | rayon, 16 | parlin, 16 | rayon, 64 | parlin, 64 |");
    println!("| --- |{}", " ---: |".repeat(4));
    for (row, ((name, ..), _)) in rows.iter().enumerate() {
        let efficiencies = columns.iter().flat_map(|column| column[row]);
        let cells: String =
            efficiencies.map(|efficiency| format!(" {:.0}% |", 100.0 * efficiency)).collect();
        println!("| {name} |{cells}");
    }
}

/// Returns the ideal time over the actual time. Sleeps overshoot, so the ideal time is the measured
/// total of all sleeps, divided by `thread_count`.
fn measure_efficiency(
    pool: &Pool,
    thread_count: usize,
    shape: Shape,
    sleep_durations: &[Duration],
) -> f64 {
    let sleep_nanos = AtomicU64::new(0);
    let start = Instant::now();
    pool(shape, sleep_durations.len(), &|i| {
        if !sleep_durations[i].is_zero() {
            let start = Instant::now();
            thread::sleep(sleep_durations[i]);
            sleep_nanos.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
    });
    sleep_nanos.into_inner() as f64 / thread_count as f64 / start.elapsed().as_nanos() as f64
}

const BURST_THREADS: usize = 64;
const BURST_ITEMS: usize = 64;
/// The approximate total duration of the bursts in one sample.
const SAMPLE_DURATION: Duration = Duration::from_millis(30);

fn print_bursts(rounds: u16) {
    let pools = [create_rayon_pool(BURST_THREADS), create_parlin_pool(BURST_THREADS)];
    let intervals = [100, 1000, 10_000].map(Duration::from_micros);
    print!("| CPU of a burst on {BURST_THREADS} threads: rayon, parlin |");
    for interval in intervals {
        print!(" {interval:?} apart |");
    }
    println!("\n| --- |{}", " ---: |".repeat(intervals.len()));
    for (name, shape) in
        [("loop", Shape::Loop), ("joins", Shape::Joins(4)), ("scope", Shape::Scope)]
    {
        for work in [10, 100, 1000].map(Duration::from_micros) {
            print!("| {name}, {work:?} of work |");
            for interval in intervals {
                let cpu = measure_medians(&pools, rounds, |pool| {
                    measure_burst_cpu(pool, shape, work, interval)
                });
                print!(" {} |", cpu.map(format_seconds).join(", "));
            }
            println!();
        }
    }
}

/// The process's CPU time per burst, including the time that its threads spin before they park.
fn measure_burst_cpu(pool: &Pool, shape: Shape, work: Duration, interval: Duration) -> f64 {
    let item = |_| {
        let start = Instant::now();
        while start.elapsed() < work / BURST_ITEMS as u32 {
            hint::spin_loop();
        }
    };
    let bursts = SAMPLE_DURATION.div_duration_f64(work + interval).ceil();
    let start = ProcessTime::now();
    for _ in 0..bursts as usize {
        pool(shape, BURST_ITEMS, &item);
        thread::sleep(interval);
    }
    thread::sleep(Duration::from_millis(2));
    start.elapsed().as_secs_f64() / bursts
}
