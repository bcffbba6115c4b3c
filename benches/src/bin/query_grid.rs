//! Prints a Markdown table of the query operators' times for each size, number of keys and key type.
//! The scoreboard has a few of these rows.

use clap::Parser;
use parlin_benches::queries::QueryCases;
use parlin_benches::timing::{self, TimingOptions, format_seconds};
use parlin_benches::{Benchmark, Implementation, Selection, Suite};

/// Times the query operators on a grid of sizes and keys
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The row counts
    #[arg(long, value_delimiter = ',', default_value = "1000,4000000,40000000")]
    rows: Vec<usize>,
    /// The key counts. Those above the row count are skipped
    #[arg(long, value_delimiter = ',', default_value = "1000,1000000")]
    keys: Vec<usize>,
    /// The number of samples for each median
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

fn main() {
    let Arguments { selection, rows, keys, rounds } = Arguments::parse();
    println!("| Case | Sequential | rayon | parlin | Ratio |");
    println!("| --- |{}", " ---: |".repeat(4));
    let handler = |benchmark: Benchmark<'_>| print_times(&benchmark, rounds.into());
    let suite = &Suite::new(&selection, &handler);
    for row_count in rows {
        QueryCases::run_grid(suite, row_count, &keys);
    }
}

fn print_times(benchmark: &Benchmark<'_>, round_count: usize) {
    let timings = timing::time_variants(benchmark, TimingOptions::with_round_count(round_count));
    let find_wall_time = |implementation| {
        timings.iter().find(|entry| entry.0 == implementation).map(|(_, timing)| timing.wall)
    };
    let wall_times @ [_, rayon, parlin] =
        [Implementation::Sequential, Implementation::Rayon, Implementation::Parlin]
            .map(find_wall_time);
    let ratio = rayon.zip(parlin).map_or(f64::NAN, |(rayon, parlin)| rayon / parlin);
    let cells = wall_times.map(|seconds| seconds.map_or_else(String::new, format_seconds));
    println!("| {} | {} | {ratio:.2}x |", benchmark.name, cells.join(" | "));
}
