//! The rows that the `station_summary` example accepts and rejects.

#[path = "../../examples/station_summary/summary.rs"]
mod summary;

use parlin::io::LineBlocks;
use parlin::prelude::*;
use summary::Summary;

/// Blocks of a few bytes make the rows cross block boundaries, and the threads merge summaries.
fn summarize(input: impl AsRef<[u8]>) -> Result<String, String> {
    let summary = (LineBlocks::with_capacity(16, input.as_ref()).par_bridge())
        .try_fold(Summary::default, |summary, block| summary.add_block(&block?))
        .try_reduce(Summary::default, |left, right| Ok(left.merge(right)));
    summary.map(|summary| summary.to_string()).map_err(|error| error.to_string())
}

#[test]
fn common_variants_of_a_file_have_the_same_summary() {
    let expected = "Abha;-0.5;5.875;12.25\nZürich;3;3;3\n";
    for input in [
        "Zürich;3.0\nAbha;12.25\nAbha;-0.5\n",
        "Zürich;3\r\nAbha;12.250\r\nAbha;-.5",
        "\u{FEFF}Zürich;+3.\n\nAbha ; 12.25 \n  \n\tAbha;-0.500000\n\n",
    ] {
        assert_eq!(summarize(input).as_deref(), Ok(expected), "{input:?}");
    }
    assert_eq!(summarize("").as_deref(), Ok(""));
}

#[test]
fn the_mean_is_rounded_to_six_decimals() {
    assert_eq!(
        summarize("a;0\na;0\na;2\nb;0\nb;0\nb;-2").unwrap(),
        "a;0;0.666667;2\nb;-2;-0.666667;0\n"
    );
}

#[test]
fn the_first_bad_row_is_reported_with_its_line_number() {
    let bad_rows =
        ["a", "a;", ";1", "a;-", "a;.", "a;1,5", "a;1.2.3", "a;1;2", "a;NaN", "a;1\rb;2"];
    for row in bad_rows.into_iter().chain(["a;0.1234567", "a;1234567890123"]) {
        let error = summarize(format!("{}{row}\nalso bad\n", "a;1\n".repeat(1000))).unwrap_err();
        assert!(
            error.starts_with("line 1001: ") && error.ends_with(&format!("{row:?}")),
            "{error}"
        );
    }
}
