//! Line, word and byte statistics of a tree of files, computed sequentially and in parallel.
//!
//! `cargo run --release --example text_stats -- [PATH..]`
//!
//! A word is a run of bytes other than ASCII spaces and control characters. A last line counts
//! even if no newline ends it. Binary files are just bytes.

mod common;

use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parlin::prelude::*;

#[derive(Debug, PartialEq)]
struct Stats {
    bytes: usize,
    non_ascii_bytes: usize,
    lines: usize,
    words: usize,
    /// A histogram of files by line count: 0, 1 to 9, 10 to 99, and so on.
    files_by_lines: [usize; SIZE_CLASSES],
}

const SIZE_CLASSES: usize = 6;

fn get_size_class(lines: usize) -> usize {
    lines.checked_ilog10().map_or(0, |digits| (digits as usize + 1).min(SIZE_CLASSES - 1))
}

/// Removes a leading UTF-8 byte order mark.
fn strip_bom(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file)
}

fn is_in_word(byte: &u8) -> bool {
    *byte > b' '
}

fn starts_word((before, byte): (&u8, &u8)) -> bool {
    !is_in_word(before) & is_in_word(byte)
}

fn count_leading_word(text: &[u8]) -> usize {
    text.first().is_some_and(is_in_word).into()
}

fn count_unterminated_line(text: &[u8]) -> usize {
    text.last().is_some_and(|byte| *byte != b'\n').into()
}

fn skip_first_byte(text: &[u8]) -> &[u8] {
    text.get(1..).unwrap_or_default()
}

fn compute_sequentially(files: &[Vec<u8>]) -> Stats {
    let texts = || files.iter().map(|file| strip_bom(file));
    let count_words = |text: &[u8]| {
        count_leading_word(text)
            + text.iter().zip(skip_first_byte(text)).filter(|pair| starts_word(*pair)).count()
    };
    let mut lines = 0;
    let mut files_by_lines = [0; SIZE_CLASSES];
    for text in texts() {
        let count =
            text.iter().filter(|byte| **byte == b'\n').count() + count_unterminated_line(text);
        lines += count;
        files_by_lines[get_size_class(count)] += 1;
    }
    Stats {
        bytes: files.iter().map(Vec::len).filter(|len| *len > 0).sum(),
        non_ascii_bytes: texts()
            .map(|text| text.iter().filter(|byte| !byte.is_ascii()).count())
            .sum(),
        lines,
        words: texts().map(count_words).sum(),
        files_by_lines,
    }
}

/// Each statistic is a loop over the files with a loop over the bytes inside, so the threads are
/// balanced for one large file as well as for many small ones.
fn compute_in_parallel(files: &[Vec<u8>]) -> Stats {
    let texts = || files.par_map(|file| strip_bom(file));
    let count_words = |text: &[u8]| {
        count_leading_word(text)
            + text.par_iter().zip(skip_first_byte(text)).filter(|pair| starts_word(*pair)).count()
    };
    let count_lines_and_classes = || {
        let lines = AtomicUsize::new(0);
        let classes = [0; SIZE_CLASSES].map(AtomicUsize::new);
        parlin::parallel::for_range(0..files.len(), |index| {
            let text = strip_bom(&files[index]);
            let count = text.par_iter().filter(|byte| **byte == b'\n').count()
                + count_unterminated_line(text);
            lines.fetch_add(count, Ordering::Relaxed);
            classes[get_size_class(count)].fetch_add(1, Ordering::Relaxed);
        });
        (lines.into_inner(), classes.map(AtomicUsize::into_inner))
    };
    let (bytes, non_ascii_bytes, words, (lines, files_by_lines)) = parlin::invoke((
        || files.par_map(Vec::len).filter(|len| *len > 0).sum(),
        || texts().map(|text| text.par_iter().filter(|byte| !byte.is_ascii()).count()).sum(),
        || texts().map(count_words).sum(),
        count_lines_and_classes,
    ));
    Stats { bytes, non_ascii_bytes, lines, words, files_by_lines }
}

fn main() -> ExitCode {
    let common::Files { contents, is_complete } = common::read_arguments();
    let time_computation = |compute: fn(&[Vec<u8>]) -> Stats| {
        let start = Instant::now();
        (compute(&contents), start.elapsed())
    };
    let (expected, sequential_time) = time_computation(compute_sequentially);
    let (stats, parallel_time) = time_computation(compute_in_parallel);
    assert_eq!(stats, expected, "the parallel result differs from the sequential one");

    println!("files       {}", contents.len());
    println!("lines       {}", stats.lines);
    println!("words       {}", stats.words);
    println!("bytes       {} ({} not ASCII)", stats.bytes, stats.non_ascii_bytes);
    let labels = ["empty", "1+ lines", "10+", "100+", "1000+", "10000+"];
    let classes =
        labels.iter().zip(stats.files_by_lines).map(|(label, files)| format!("{label}: {files}"));
    println!("by length   {}", classes.collect::<Vec<_>>().join(", "));
    println!("sequential  {sequential_time:.2?}");
    println!(
        "parallel    {parallel_time:.2?} on {} threads, {:.1} times as fast, with the same result",
        parlin::current_num_threads(),
        sequential_time.div_duration_f64(parallel_time),
    );
    if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
