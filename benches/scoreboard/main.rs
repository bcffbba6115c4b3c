//! Times parlin beside the sequential loop, rayon and other peers. Prints a Markdown table and a
//! summary, and writes all results to a CSV file.

mod cases;
mod chart;
mod results_file;
mod score;
mod summary;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use parlin_benches::timing::TimingOptions;
use parlin_benches::{Benchmark, Selection, Suite};
use results_file::{ResultsFile, read_scores};
use score::Score;

/// Times parlin beside the sequential loop, rayon and other peers
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Take 5 samples of 3 ms, or 3 of a slow case, instead of 7 of 20 ms
    #[arg(long)]
    quick: bool,
    /// The number of samples of each variant
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// The duration of a sample, in milliseconds
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(1..))]
    sample_ms: Option<u64>,
    /// Print the table at the end, with the lowest ratio first
    #[arg(long)]
    sort: bool,
    /// The results file. It has one row for each case, and keeps the rows of cases that are not run
    #[arg(long, value_name = "FILE.csv", default_value = "target/scoreboard.csv")]
    save: PathBuf,
    /// Time only the cases that are not in the results file
    #[arg(long)]
    resume: bool,
    /// Report the results in this file, and time nothing
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = ["save", "resume"])]
    load: Option<PathBuf>,
    /// Also list the cases whose ratio to rayon is lower than in this results file
    #[arg(long, value_name = "FILE.csv")]
    baseline: Option<PathBuf>,
    /// Plot every case's ratio in this file
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
}

impl Arguments {
    fn timing_options(&self) -> TimingOptions {
        let defaults = if self.quick { TimingOptions::QUICK } else { TimingOptions::DEFAULT };
        TimingOptions {
            round_count: self.rounds.map_or(defaults.round_count, usize::from),
            sample_duration: self.sample_ms.map_or(defaults.sample_duration, Duration::from_millis),
            ..defaults
        }
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let options = arguments.timing_options();
    let Arguments { mut selection, sort, save, resume, load, baseline, chart, .. } = arguments;
    let baseline = baseline.as_deref().map(read_scores).transpose()?;

    println!("{}", score::TABLE_HEADER);
    let scores = RefCell::new(Vec::new());
    let report_score = |score: Score| {
        if !sort {
            println!("{score}");
        }
        scores.borrow_mut().push(score);
    };
    let report_saved_scores = |saved_scores: &[Score], selection: &Selection| {
        for score in saved_scores.iter().filter(|score| selection.includes(&score.case)) {
            report_score(score.clone());
        }
    };
    if let Some(path) = load {
        report_saved_scores(&read_scores(&path)?, &selection);
    } else {
        let results_file = ResultsFile::open(save)?;
        if resume {
            report_saved_scores(results_file.scores(), &selection);
            let exclusions = results_file.scores().iter().map(|score| format!("!={}", score.case));
            selection.filters.extend(exclusions);
        }
        let results_file = RefCell::new(results_file);
        let handler = |benchmark: Benchmark<'_>| {
            let score = Score::measure(&benchmark, options);
            if let Err(error) = results_file.borrow_mut().insert(score.clone()) {
                panic!("{error:#}");
            }
            report_score(score);
        };
        cases::run_cases(&Suite::new(&selection, &handler));
    }

    let mut scores = scores.into_inner();
    ensure!(!scores.is_empty(), "no case matches the filters {:?}", selection.filters);
    scores.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    if sort {
        for score in &scores {
            println!("{score}");
        }
    }
    summary::print_summary(&scores);
    if let Some(baseline) = baseline {
        summary::print_regressions(&scores, &baseline);
    }
    if let Some(path) = chart {
        chart::draw_chart(&scores, &path)
            .with_context(|| format!("cannot write the chart to {}", path.display()))?;
    }
    Ok(())
}
