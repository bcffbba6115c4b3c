//! Permutes equal-sized blocks in place and in parallel.
//!
//! The blocks lie in numbered *slots*, some of which are empty. The moves form disjoint cycles, and
//! paths that begin at an empty slot. Swapping each slot of such a chain with its successor in turn
//! performs all its moves.

use std::mem::{self, DropGuard};
use std::ops::Range;

use crate::sort::executor::Executor;

/// The source of a slot that ends up empty.
pub(super) const NO_SOURCE: usize = usize::MAX;

/// The most slots in one task. Fewer balance the load better, and leave more swaps to one thread.
const MAX_TASK_LEN: usize = 256;

/// A schedule of swaps.
#[derive(Default)]
pub(super) struct BlockPermutation {
    /// The slots of all chains, each followed by the slot whose block it receives.
    slots: Vec<usize>,
    tasks: Vec<RotationTask>,
    /// For each chain of several tasks, the last slot of each task. A task leaves the content of its
    /// first slot there, which belongs in the last slot of the preceding task.
    task_ends: Vec<Vec<usize>>,
}

/// A part of a chain.
struct RotationTask {
    /// A range of [`BlockPermutation::slots`].
    range: Range<usize>,
    starts_with_empty_slot: bool,
}

impl BlockPermutation {
    /// Schedules the move of the block in `sources[slot]` to `slot`, for each slot that has a source.
    /// The sources must be distinct, and a slot that is not a source must be empty. Returns `None`
    /// after a cancellation.
    pub(super) fn new(mut sources: Vec<usize>, executor: &dyn Executor) -> Option<Self> {
        let mut is_empty = vec![true; sources.len()];
        for &source in sources.iter().filter(|source| **source != NO_SOURCE) {
            debug_assert!(is_empty[source]);
            is_empty[source] = false;
        }
        let mut permutation = Self { slots: Vec::with_capacity(sources.len()), ..Self::default() };
        // Once the paths are removed, only cycles remain.
        for is_path in [true, false] {
            for slot in 0..sources.len() {
                if is_empty[slot] == is_path && ![NO_SOURCE, slot].contains(&sources[slot]) {
                    permutation.push_chain(&mut sources, slot, is_path, executor)?;
                }
            }
        }
        Some(permutation)
    }

    /// Removes the chain that starts at `first_slot` from `sources`, and divides it into tasks.
    fn push_chain(
        &mut self,
        sources: &mut [usize],
        first_slot: usize,
        is_path: bool,
        executor: &dyn Executor,
    ) -> Option<()> {
        let chain_start = self.slots.len();
        let mut slot = first_slot;
        loop {
            if self.slots.len().is_multiple_of(MAX_TASK_LEN) && executor.is_cancelled() {
                return None;
            }
            self.slots.push(slot);
            slot = mem::replace(&mut sources[slot], NO_SOURCE);
            if slot == NO_SOURCE || slot == first_slot {
                break;
            }
        }
        let first_task = self.tasks.len();
        for start in (chain_start..self.slots.len()).step_by(MAX_TASK_LEN) {
            let range = start..self.slots.len().min(start + MAX_TASK_LEN);
            let starts_with_empty_slot = is_path && start == chain_start;
            self.tasks.push(RotationTask { range, starts_with_empty_slot });
        }
        if let tasks @ [_, _, ..] = &self.tasks[first_task..] {
            self.task_ends.push(tasks.iter().map(|task| self.slots[task.range.end - 1]).collect());
        }
        Some(())
    }

    /// Performs the moves, and returns whether it performed all of them. `rotate(slots)` must swap
    /// each of `slots` with its successor in turn, and not panic. Concurrent calls get disjoint slots.
    ///
    /// If this is cancelled or unwinds, blocks may be in the wrong slots, but exactly the slots that
    /// have a source are occupied.
    pub(super) fn execute(
        &self,
        executor: &dyn Executor,
        thread_count: usize,
        rotate: &(dyn Fn(&[usize]) + Sync),
    ) -> bool {
        let mut tasks = DropGuard::new(self.tasks.iter(), |unclaimed| {
            for task in unclaimed.filter(|task| task.starts_with_empty_slot) {
                rotate(&[self.slots[task.range.start], self.slots[task.range.end - 1]]);
            }
            for slots in &self.task_ends {
                rotate(slots);
            }
        });
        executor.for_each_with_state(thread_count, &mut *tasks, |(), task| {
            rotate(&self.slots[task.range.clone()]);
        });
        tasks.len() == 0
    }
}
