//! Copies the lines of standard input that contain a string to standard output, in order.
//!
//! `cargo run --release --example line_filter -- TEXT < input > output`
//!
//! Only a bounded window of blocks is in memory, so the input may be endless. Lines are bytes, and
//! keep their line endings.

use std::env;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use memchr::memmem::Finder;
use parlin::io::LineBlock;
use parlin::prelude::*;

fn select_matching_lines(block: &LineBlock, finder: &Finder<'_>) -> Vec<u8> {
    let lines = block.as_bytes().split_inclusive(|byte| *byte == b'\n');
    lines.filter(|line| finder.find(line).is_some()).collect::<Vec<_>>().concat()
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [text] = &arguments[..] else {
        eprintln!("usage: line_filter TEXT < input > output");
        return ExitCode::FAILURE;
    };
    let finder = Finder::new(text.as_encoded_bytes());
    let mut output = io::stdout().lock();

    let result = parlin::io::par_line_blocks(io::stdin())
        .map(|block| block.map(|block| select_matching_lines(&block, &finder)))
        .try_for_each_ordered(|lines| output.write_all(&lines?).and_then(|()| output.flush()));
    match result {
        // A broken pipe means that the output's reader has exited, as `head` does.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("line_filter: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
