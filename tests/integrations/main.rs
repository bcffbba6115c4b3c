//! The optional integrations, against the real crates and their sequential iterators.

#[path = "../common/mod.rs"]
mod common;

mod indexmap;
mod indicatif;
mod ndarray;

use std::fmt::Debug;

use parlin::prelude::*;

/// Checks a source's length, and its items when it is collected, split finely, reversed and
/// numbered.
#[track_caller]
fn check<I>(source: impl Fn() -> I + Sync, expected: impl IntoIterator<Item = I::Item>)
where
    I: IndexedParallelIterator<Item: Debug + PartialEq + Sync>,
{
    let expected = Vec::from_iter(expected);
    assert_eq!(source().len(), expected.len());
    common::at_each_thread_count(|| {
        assert_eq!(source().collect::<Vec<_>>(), expected);
        let chunks: Vec<_> = source().chunks(5).collect();
        assert!(chunks.iter().eq(expected.chunks(5)));
        let pairs: Vec<_> = source().enumerate().rev().collect();
        assert!(pairs.iter().map(|(i, item)| (*i, item)).eq(expected.iter().enumerate().rev()));
    });
}
