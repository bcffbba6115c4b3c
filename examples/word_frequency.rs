//! The most common words of a tree of files, in one query.
//!
//! `cargo run --release --example word_frequency -- [PATH..]`
//!
//! Words follow Unicode's word boundaries (UAX #29), so combining marks and inner apostrophes stay
//! in their word. Case is significant. Bytes that are not UTF-8 separate words.

mod common;

use std::process::ExitCode;
use std::time::Instant;

use parlin::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

const OUTPUT_WORD_COUNT: usize = 20;

fn main() -> ExitCode {
    let common::Files { contents, is_complete } = common::read_arguments();
    let start = Instant::now();
    let texts: Vec<_> = contents.par_map(|file| String::from_utf8_lossy(file)).collect();

    let most_common: Vec<(&str, usize)> = (texts.par_iter())
        .flat_map(|text| text.par_lines())
        .flat_map_iter(str::unicode_words)
        .count_by(|word| *word)
        .order_by_descending(|(_, count)| *count)
        .then_by(|(word, _)| *word)
        .take(OUTPUT_WORD_COUNT)
        .collect();

    eprintln!("{} files in {:.2?}", texts.len(), start.elapsed());
    for (word, count) in most_common {
        println!("{count:>10} {word}");
    }
    if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
