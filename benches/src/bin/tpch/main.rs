//! Times TPC-H queries over vectors of structs, on ordered and on shuffled rows: parlin's operators,
//! a hand-written rayon plan, and the same plan as sequential loops. Prints a Markdown table.

mod manual_plans;
mod parlin_plans;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Parser;
use parlin_benches::timing::{self, TimingOptions, format_seconds};
use parlin_benches::{Benchmark, Selection, Suite};
use serde::Serialize;

use manual_plans::Executor;
use tables::Tables;

/// Times TPC-H queries against hand-written plans
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The TPC-H scale factor. 1 has six million line items
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The number of samples for each median
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Instead of timing, write the tables and parlin's answers to this directory as CSV files, for
    /// benches/tpch_peers.py
    #[arg(long, value_name = "DIRECTORY")]
    export: Option<PathBuf>,
}

/// Something to do with each query.
trait QueryVisitor {
    fn visit<R: PartialEq + Serialize + 'static>(
        &mut self,
        name: &str,
        manual_plan: fn(&Tables, Executor) -> Vec<R>,
        parlin_plan: fn(&Tables) -> Vec<R>,
    ) -> anyhow::Result<()>;
}

fn visit_queries(visitor: &mut impl QueryVisitor) -> anyhow::Result<()> {
    visitor.visit("q1", manual_plans::run_q1, parlin_plans::run_q1)?;
    visitor.visit("q3", manual_plans::run_q3, parlin_plans::run_q3)?;
    visitor.visit("q5", manual_plans::run_q5, parlin_plans::run_q5)?;
    visitor.visit("q9", manual_plans::run_q9, parlin_plans::run_q9)?;
    visitor.visit("q13", manual_plans::run_q13, parlin_plans::run_q13)?;
    visitor.visit("q18", manual_plans::run_q18, parlin_plans::run_q18)?;
    // The operators have not been tuned on these.
    visitor.visit("q4", manual_plans::run_q4, parlin_plans::run_q4)?;
    visitor.visit("q10", manual_plans::run_q10, parlin_plans::run_q10)?;
    visitor.visit("q12", manual_plans::run_q12, parlin_plans::run_q12)
}

struct QueryTimer<'a> {
    suite: &'a Suite<'a>,
    tables: &'a Tables,
    row_order: &'static str,
}

impl QueryVisitor for QueryTimer<'_> {
    fn visit<R: PartialEq + 'static>(
        &mut self,
        name: &str,
        manual_plan: fn(&Tables, Executor) -> Vec<R>,
        parlin_plan: fn(&Tables) -> Vec<R>,
    ) -> anyhow::Result<()> {
        (self.suite.case(format!("{name}/{}", self.row_order), |_| self.tables))
            .sequential(move |tables| manual_plan(tables, Executor::Sequential))
            .rayon(move |tables| manual_plan(tables, Executor::Rayon))
            .parlin(move |tables| parlin_plan(tables))
            .run();
        Ok(())
    }
}

struct CsvExporter<'a> {
    directory: &'a Path,
    tables: &'a Tables,
}

impl CsvExporter<'_> {
    fn write_rows(
        &self,
        name: &str,
        rows: &[impl Serialize],
        has_headers: bool,
    ) -> anyhow::Result<()> {
        let path = self.directory.join(name).with_extension("csv");
        let mut writer = (csv::WriterBuilder::new().has_headers(has_headers).from_path(&path))
            .with_context(|| format!("cannot create {}", path.display()))?;
        for row in rows {
            writer.serialize(row)?;
        }
        Ok(writer.flush()?)
    }

    fn write_tables(&self) -> anyhow::Result<()> {
        std::fs::create_dir_all(self.directory)
            .with_context(|| format!("cannot create {}", self.directory.display()))?;
        self.write_rows("line_items", &self.tables.line_items, true)?;
        self.write_rows("orders", &self.tables.orders, true)?;
        self.write_rows("customers", &self.tables.customers, true)?;
        self.write_rows("parts", &self.tables.parts, true)?;
        self.write_rows("part_suppliers", &self.tables.part_suppliers, true)?;
        self.write_rows("suppliers", &self.tables.suppliers, true)?;
        self.write_rows("nations", &self.tables.nations, true)
    }
}

impl QueryVisitor for CsvExporter<'_> {
    fn visit<R: Serialize>(
        &mut self,
        name: &str,
        _: fn(&Tables, Executor) -> Vec<R>,
        parlin_plan: fn(&Tables) -> Vec<R>,
    ) -> anyhow::Result<()> {
        self.write_rows(name, &parlin_plan(self.tables), false)
    }
}

fn main() -> anyhow::Result<()> {
    let Arguments { selection, scale, rounds, export } = Arguments::parse();
    // Below this the generator has too few suppliers for distinct (part, supplier) keys.
    anyhow::ensure!(scale >= 0.01, "--scale must be at least 0.01, but is {scale}");
    let mut tables = Tables::generate(scale);
    if let Some(directory) = &export {
        let mut exporter = CsvExporter { directory, tables: &tables };
        exporter.write_tables()?;
        return visit_queries(&mut exporter);
    }

    println!("| Query | Sequential | rayon | parlin | Ratio |");
    println!("| --- |{}", " ---: |".repeat(4));
    let handler = |benchmark: Benchmark<'_>| print_times(&benchmark, rounds.into());
    let suite = &Suite::new(&selection, &handler);
    visit_queries(&mut QueryTimer { suite, tables: &tables, row_order: "ordered" })?;
    tables.shuffle(&mut fastrand::Rng::with_seed(selection.seed));
    visit_queries(&mut QueryTimer { suite, tables: &tables, row_order: "shuffled" })
}

fn print_times(benchmark: &Benchmark<'_>, round_count: usize) {
    let timings = timing::time_variants(benchmark, TimingOptions::with_round_count(round_count));
    let wall_times @ [_, rayon, parlin] = [0, 1, 2].map(|variant| timings[variant].1.wall);
    let cells = wall_times.map(format_seconds);
    println!("| {} | {} | {:.2}x |", benchmark.name, cells.join(" | "), rayon / parlin);
}
