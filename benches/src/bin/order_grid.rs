//! Prints Markdown tables of the cost of `order_by`: for each kind of key, option and selection, and
//! the latency of a cancellation.

use std::cmp::Reverse;
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use fastrand::Rng;
use parlin::prelude::*;
use parlin::{CancellationToken, TotalOrd};
use parlin_benches::timing::{format_seconds, median};

/// Times `order_by` with each kind of key, option and selection
#[derive(Parser)]
struct Arguments {
    /// The lengths of the inputs
    #[arg(long, value_delimiter = ',', default_value = "100,10000,4000000")]
    sizes: Vec<usize>,
    /// How many times each form runs
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Short inputs are ordered in batches of about this many rows. All inputs of a batch differ.
const BATCH_LEN: usize = 100_000;
/// The instants, evenly spread over a query, at which it is cancelled.
const CANCELLATION_COUNT: u32 = 12;

/// A query, which returns the rows that it selects.
type Form = fn(&[u64]) -> Vec<u64>;

fn split_key(row: &u64) -> (u32, Reverse<u32>) {
    (*row as u32, Reverse((row >> 32) as u32))
}

/// The first two are the baselines.
const FORMS: [(&str, Form); 12] = [
    ("rayon: copy, `par_sort_by_key`", |rows| {
        let mut rows = rows.to_vec();
        rayon::slice::ParallelSliceMut::par_sort_by_key(&mut *rows, split_key);
        rows
    }),
    ("`u64` key", |rows| order_rows(rows).collect()),
    ("tuple key", |rows| rows.par_iter().copied().order_by(split_key).collect()),
    ("`then_by`", |rows| {
        let ordered = rows.par_iter().copied().order_by_descending(|row| *row as u8);
        ordered.then_by(|row| (row >> 32) as u32).collect()
    }),
    ("`Reverse` key", |rows| rows.par_iter().copied().order_by(|row| Reverse(*row)).collect()),
    ("float key", |rows| rows.par_iter().copied().order_by(|row| TotalOrd(*row as f64)).collect()),
    ("token", |rows| {
        let ordered = order_rows(rows).with_cancellation(&CancellationToken::new());
        ordered.collect().expect("nothing cancels the token")
    }),
    ("degree", |rows| {
        order_rows(rows).with_degree_of_parallelism(parlin::current_num_threads()).collect()
    }),
    ("`take(10)`", |rows| order_rows(rows).take(10).collect()),
    ("`first`", |rows| Vec::from_iter(order_rows(rows).first())),
    ("`nth(9)`", |rows| Vec::from_iter(order_rows(rows).nth(9))),
    ("`skip(5).take(5)`", |rows| order_rows(rows).skip(5).take(5).collect()),
];

fn order_rows(rows: &[u64]) -> impl IndexedParallelIterator<Item = u64> {
    rows.par_iter().copied().order_by(|row| *row)
}

fn main() {
    let arguments = Arguments::parse();
    let mut rng = Rng::with_seed(arguments.seed);
    for &len in &arguments.sizes {
        let batch: Vec<_> = (0..BATCH_LEN.next_multiple_of(len)).map(|_| rng.u64(..)).collect();
        print_forms(&batch, len, arguments.rounds);
        if len >= BATCH_LEN {
            print_latency("key", &|token| {
                order_rows(&batch).with_cancellation(token).count().is_ok()
            });
            print_latency("comparator", &|token| {
                let ordered = batch.par_iter().copied().order_with(u64::cmp);
                ordered.with_cancellation(token).count().is_ok()
            });
        }
    }
}

fn print_forms(batch: &[u64], len: usize, rounds: usize) {
    let mut samples = FORMS.map(|_| Vec::new());
    for _ in 0..rounds {
        for ((_, form), samples) in FORMS.iter().zip(&mut samples) {
            thread::sleep(Duration::from_millis(1));
            let start = Instant::now();
            for rows in batch.chunks(len) {
                black_box(form(rows));
            }
            samples.push(start.elapsed().as_secs_f64() / (batch.len() / len) as f64);
        }
    }
    let times = samples.map(|samples| median(samples.into_iter()));
    println!("\n| {len} rows | Time | Speed / rayon's | Time / `u64` key's |");
    println!("| --- | ---: | ---: | ---: |");
    for ((name, _), time) in FORMS.iter().zip(times) {
        let [speedup, cost] = [times[0] / time, time / times[1]];
        println!("| {name} | {} | {speedup:.2} | {cost:.2} |", format_seconds(time));
    }
}

/// Prints the longest time from a cancellation to the return of `query`, which reports success.
fn print_latency(name: &str, query: &dyn Fn(&CancellationToken) -> bool) {
    let start = Instant::now();
    assert!(query(&CancellationToken::new()));
    let step = start.elapsed() / CANCELLATION_COUNT;
    let mut max_latency = Duration::ZERO;
    for index in 0..CANCELLATION_COUNT {
        let token = CancellationToken::new();
        thread::scope(|scope| {
            let canceller = scope.spawn(|| {
                thread::sleep(step * index);
                let cancellation_time = Instant::now();
                token.cancel();
                cancellation_time
            });
            query(&token);
            let end = Instant::now();
            max_latency = max_latency.max(end - canceller.join().expect("it does not panic"));
        });
    }
    println!("\nCancellation by {name}: at most {}", format_seconds(max_latency.as_secs_f64()));
}
