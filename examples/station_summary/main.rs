//! The minimum, mean and maximum for each station, from a file of `name;value` lines.
//!
//! `cargo run --release --example station_summary -- FILE`
//!
//! The file may be larger than memory: only a few blocks and one table for each thread are live at
//! once. The first bad row is reported with its line number. The `station_summary` benchmark
//! generates such a file, and times this program beside rayon's.

mod summary;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parlin::prelude::*;
use summary::Summary;

fn summarize_file(path: &Path) -> io::Result<Summary> {
    let file = File::open(path)?;
    let style =
        ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}");
    let progress_bar = ProgressBar::new(file.metadata()?.len())
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);

    parlin::io::par_line_blocks(progress_bar.wrap_read(file))
        .try_fold(Summary::default, |summary, block| summary.add_block(&block?))
        .try_reduce(Summary::default, |left, right| Ok(left.merge(right)))
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path] = &arguments[..] else {
        eprintln!("usage: station_summary FILE");
        return ExitCode::FAILURE;
    };
    match summarize_file(path.as_ref()).and_then(|summary| write!(io::stdout(), "{summary}")) {
        // A broken pipe means that the output's reader has exited, as `head` does.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("{}: {error}", path.display());
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
