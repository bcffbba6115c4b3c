//! Quicksort as nested child tasks. No task waits: each splits its part and ends, and the root
//! finishes when all its descendants have.
//!
//! `cargo run --release --example quicksort_tasks`

use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, Sender};

use parlin::task;

/// Parts up to this length are sorted sequentially, since a task would cost more than it saves.
const SEQUENTIAL_LEN: usize = 10_000;

/// Sends `items` to `output` in sorted pieces, each with its position in the whole.
fn sort(mut items: Vec<u64>, position: usize, output: Sender<(usize, Vec<u64>)>) {
    if items.len() <= SEQUENTIAL_LEN {
        items.sort_unstable();
        return output.send((position, items)).expect("the receiver outlives the tasks");
    }
    let pivot = items[items.len() / 2];
    let (less, rest): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| *item < pivot);
    let (equal, greater): (Vec<_>, Vec<_>) = rest.into_iter().partition(|item| *item == pivot);
    let middle = position + less.len();
    let end = position + less.len() + equal.len();
    output.send((middle, equal)).expect("the receiver outlives the tasks");

    // Children go to this thread's local queue. It takes the newest, whose data is still in its
    // cache, and idle threads steal the oldest, which are the largest.
    for (part, position) in [(less, position), (greater, end)] {
        let output = output.clone();
        task::Builder::new().attached_to_parent().spawn(move || sort(part, position, output));
    }
}

fn main() -> Result<(), task::Error> {
    let random = RandomState::new();
    let items: Vec<u64> = (0..2_000_000).map(|i| random.hash_one(i)).collect();
    let mut sorted = vec![0; items.len()];

    let (output, pieces) = mpsc::channel();
    task::spawn(|| sort(items, 0, output)).wait()?;
    for (position, piece) in pieces.try_iter() {
        sorted[position..][..piece.len()].copy_from_slice(&piece);
    }

    assert!(sorted.is_sorted());
    let stats = parlin::current_pool_stats();
    println!(
        "Sorted {} items with {} top-level task and {} children, of which {} were stolen.",
        sorted.len(),
        stats.global_pushes,
        stats.local_pushes,
        stats.steals,
    );
    Ok(())
}
