//! Prints a Markdown table of the fraction of CPU time that only one thread can run, for the query
//! operators, collection and the sorts.
//!
//! The figures are simulated. A pool of many more threads than cores keeps every core busy except in
//! serial phases, so the cores' idle time measures those phases. It is most accurate on two cores.

use std::collections::HashMap;
use std::{mem, thread};

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use parlin::prelude::*;
use parlin_benches::queries::QueryCases;
use parlin_benches::timing::{self, TimingOptions};
use parlin_benches::{Benchmark, Implementation, Selection, Suite, format_case_name};

/// Measures the serial fraction of queries, collection and sorts
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The input lengths
    #[arg(long, value_delimiter = ',', default_value = "4000000")]
    sizes: Vec<usize>,
    /// The number of threads in the pool, which must exceed the number of cores
    #[arg(long, default_value_t = 16)]
    threads: usize,
    /// The number of samples for each median
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

fn main() -> Result<()> {
    let Arguments { mut selection, sizes, threads, rounds } = Arguments::parse();
    let core_count = thread::available_parallelism()?.get();
    ensure!(
        (2..threads).contains(&core_count),
        "the simulation needs at least 2 cores and fewer than --threads ({threads}), but found {core_count}"
    );
    parlin::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    // The caller drops the result, which is serial with any library.
    selection.untimed_drops = true;

    println!("| Case | Serial fraction |\n| --- | ---: |");
    let handler = |mut benchmark: Benchmark<'_>| {
        benchmark.variants.retain(|variant| variant.implementation == Implementation::Parlin);
        let options = TimingOptions::with_round_count(rounds.into());
        for (_, timing) in timing::time_variants(&benchmark, options) {
            let idle_seconds = (core_count as f64 * timing.wall - timing.cpu).max(0.0);
            let serial_seconds = idle_seconds / (core_count - 1) as f64;
            println!("| {} | {:.1}% |", benchmark.name, 100.0 * serial_seconds / timing.cpu);
        }
    };
    let suite = &Suite::new(&selection, &handler);
    for len in sizes {
        QueryCases::run_grid(suite, len, &[1_000, 1_000_000]);
        run_collection_cases(suite, len);
        run_sort_cases(suite, len);
    }
    Ok(())
}

fn run_collection_cases(suite: &Suite<'_>, len: usize) {
    let generate_integers = |rng: &mut Rng| Vec::from_iter((0..len).map(|_| rng.u64(..)));
    let is_even = |n: &u64| n.is_multiple_of(2);
    (suite.case(format_case_name("filter.collect, half kept", len), generate_integers))
        .sequential(|v| v.iter().copied().filter(is_even).collect::<Vec<_>>())
        .parlin(|v| v.par_iter().copied().filter(is_even).collect())
        .run();
    (suite.case(format_case_name("collect, HashMap", len), generate_integers))
        .sequential(|v| v.iter().map(|n| (*n, *n)).collect::<HashMap<_, _>>())
        .parlin(|v| v.par_map(|n| (*n, *n)).collect())
        .run();
    let select_word = |n: &u64| ["to ", "be ", "or ", "not to "][*n as usize % 4];
    (suite.case(format_case_name("collect, String", len), generate_integers))
        .sequential(|v| v.iter().map(select_word).collect::<String>())
        .parlin(|v| v.par_map(select_word).collect())
        .run();
}

fn run_sort_cases(suite: &Suite<'_>, len: usize) {
    type SortFn<T> = fn(&mut [T]);

    fn run_sort<T: Clone + Ord + Send>(
        suite: &Suite<'_>,
        name: String,
        generate_items: impl FnOnce(&mut Rng) -> Vec<T>,
        parallel_sort: SortFn<T>,
    ) {
        let apply = |sort: SortFn<T>| {
            move |items: &mut Vec<T>| {
                sort(items);
                mem::take(items)
            }
        };
        suite
            .case(name, generate_items)
            .sequential(apply(<[T]>::sort))
            .parlin(apply(parallel_sort))
            .run();
    }

    let integer_sorts: [(_, SortFn<u64>); _] =
        [("sort, u64", |v| v.par_sort()), ("sort_unstable, u64", |v| v.par_sort_unstable())];
    for (name, sort) in integer_sorts {
        let generate_items = |rng: &mut Rng| (0..len).map(|_| rng.u64(..)).collect();
        run_sort(suite, format_case_name(name, len), generate_items, sort);
    }
    let record_sorts: [(_, SortFn<(u64, u64)>); _] = [
        ("sort_by, records", |v| v.par_sort_by(|a, b| a.0.cmp(&b.0))),
        ("sort_unstable_by, records", |v| v.par_sort_unstable_by(|a, b| a.0.cmp(&b.0))),
        ("sort_by_key, records", |v| v.par_sort_by_key(|record| record.0)),
    ];
    for (name, sort) in record_sorts {
        // All payloads are equal, so a sort by key gives the same result as a sort of whole records.
        let generate_items = |rng: &mut Rng| (0..len).map(|_| (rng.u64(..), 0)).collect();
        run_sort(suite, format_case_name(name, len), generate_items, sort);
    }
}
