//! Times the pipeline of the `station_summary` example beside two rayon versions, on a generated file.
//!
//! All variants share the example's parser and hash table, so only reading and scheduling differ.

#[path = "../../../examples/station_summary/summary.rs"]
mod summary;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use fastrand::Rng;
use parlin::io::LineBlocks;
use parlin_benches::timing::{self, TimingOptions, format_seconds};
use parlin_benches::{Benchmark, Selection, Suite};
use summary::Summary;

/// Times the minimum, mean and maximum for each station of a generated file
#[derive(Parser)]
struct Arguments {
    /// The file to write. It is kept, as an input for the example
    #[arg(long, default_value = "target/stations.txt")]
    file: PathBuf,
    /// The number of rows
    #[arg(long, default_value_t = 30_000_000)]
    rows: usize,
    /// The number of stations
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..))]
    stations: u32,
    /// The number of samples for each median
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The seed of the random rows
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<()> {
    let Arguments { file, rows, stations, rounds, seed } = Arguments::parse();
    write_rows(&file, rows, stations, &mut Rng::with_seed(seed))
        .with_context(|| format!("cannot write {}", file.display()))?;

    println!("| Variant | Time | CPU time |\n| --- | ---: | ---: |");
    let handler = |benchmark: Benchmark<'_>| {
        let options = TimingOptions::with_round_count(rounds.into());
        for (implementation, timing) in timing::time_variants(&benchmark, options) {
            let [wall, cpu] = [timing.wall, timing.cpu].map(format_seconds);
            println!("| {implementation:?} | {wall} | {cpu} |");
        }
    };
    let run = |summarize: fn(&Path) -> io::Result<Summary>| {
        move |path: &mut &Path| summarize(path).expect("the generated file is valid")
    };
    (Suite::new(&Selection::with_seed(seed), &handler).case("station summary", |_| file.as_path()))
        .sequential(run(summarize_sequentially))
        .rayon(run(summarize_whole_file_with_rayon))
        .peer("rayon, with parlin's block reader", run(summarize_blocks_with_rayon))
        .parlin(run(summarize_with_parlin))
        .run();
    Ok(())
}

fn write_rows(path: &Path, row_count: usize, station_count: u32, rng: &mut Rng) -> io::Result<()> {
    let generate_name = |_| (0..rng.usize(3..16)).map(|_| rng.alphabetic()).collect();
    let names: Vec<String> = (0..station_count).map(generate_name).collect();
    let mut writer = BufWriter::new(File::create(path)?);
    for _ in 0..row_count {
        let tenths = rng.i32(-150..350) + rng.i32(-150..350);
        let sign = if tenths < 0 { "-" } else { "" };
        let name = &names[rng.usize(..names.len())];
        writeln!(writer, "{name};{sign}{}.{}", tenths.abs() / 10, tenths.abs() % 10)?;
    }
    writer.flush()
}

fn summarize_sequentially(path: &Path) -> io::Result<Summary> {
    LineBlocks::new(File::open(path)?)
        .try_fold(Summary::default(), |summary, block| summary.add_block(&block?))
}

/// What rayon offers by itself. It needs the whole file in memory, and has no line numbers.
fn summarize_whole_file_with_rayon(path: &Path) -> io::Result<Summary> {
    use rayon::prelude::*;
    (fs::read_to_string(path)?.par_lines())
        .try_fold(Summary::default, |mut summary, row| {
            summary.add_row(row.as_bytes()).map(|()| summary)
        })
        .try_reduce(Summary::default, |left, right| Some(left.merge(right)))
        .ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// The fastest rayon version. It may report any bad row, as rayon's bridge does not keep the order.
fn summarize_blocks_with_rayon(path: &Path) -> io::Result<Summary> {
    use rayon::prelude::*;
    (LineBlocks::new(File::open(path)?).par_bridge())
        .try_fold(Summary::default, |summary, block| summary.add_block(&block?))
        .try_reduce(Summary::default, |left, right| Ok(left.merge(right)))
}

fn summarize_with_parlin(path: &Path) -> io::Result<Summary> {
    use parlin::prelude::*;
    parlin::io::par_line_blocks(File::open(path)?)
        .try_fold(Summary::default, |summary, block| summary.add_block(&block?))
        .try_reduce(Summary::default, |left, right| Ok(left.merge(right)))
}
