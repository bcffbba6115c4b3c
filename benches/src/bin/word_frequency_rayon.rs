//! The `word_frequency` example, written for rayon with the same hasher. It prints the same words.

#[path = "../../../examples/common/mod.rs"]
mod common;

use std::cmp::Reverse;
use std::process::ExitCode;
use std::time::Instant;

use foldhash::HashMap;
use rayon::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

const OUTPUT_WORD_COUNT: usize = 20;

fn main() -> ExitCode {
    let common::Files { contents, is_complete } = common::read_arguments();
    let start = Instant::now();
    let texts: Vec<_> = contents.par_iter().map(|file| String::from_utf8_lossy(file)).collect();

    let counts = (texts.par_iter())
        .fold(HashMap::<&str, usize>::default, |mut counts, text| {
            for word in text.lines().flat_map(str::unicode_words) {
                *counts.entry(word).or_default() += 1;
            }
            counts
        })
        .reduce_with(|mut counts, other| {
            for (word, count) in other {
                *counts.entry(word).or_default() += count;
            }
            counts
        });
    let mut most_common: Vec<_> = counts.into_iter().flatten().collect();
    most_common.par_sort_unstable_by_key(|(word, count)| (Reverse(*count), *word));
    most_common.truncate(OUTPUT_WORD_COUNT);

    eprintln!("{} files in {:.2?}", texts.len(), start.elapsed());
    for (word, count) in most_common {
        println!("{count:>10} {word}");
    }
    if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
