//! The outcomes of a shared operation's threads, and how they become one.
//!
//! Each thread has one accumulator, for the *run* of consecutive positions that it is working on.
//! The thread that ends a run merges it with the adjacent finished runs. Merges therefore run in
//! parallel, and only a few runs for each thread are ever stored.

use std::ops::Range;
use std::panic;

use super::erased_pipeline::{Merger, Status};
use crate::iter::pipeline::{Stop, StopState};
use crate::sync::Mutex;
use crate::unwind::{self, Payload};

/// The accumulator of a run.
pub(super) struct PartialResult<A> {
    pub(super) positions: Range<usize>,
    pub(super) acc: A,
}

pub(super) struct PartialResults<'a, A> {
    merger: &'a dyn Merger<A>,
    pub(super) stop_state: &'a StopState<'a>,
    /// Locked once or twice for each run, and never while user code runs.
    state: Mutex<Outcomes<A>>,
}

struct Outcomes<A> {
    /// In source order, and no two adjacent.
    finished_runs: Vec<PartialResult<A>>,
    /// The panic at the lowest position.
    panic: Option<(usize, Payload)>,
}

impl<'a, A> PartialResults<'a, A> {
    #[inline]
    pub(super) fn new(merger: &'a dyn Merger<A>, stop_state: &'a StopState<'a>) -> Self {
        let state = Mutex::new(Outcomes { finished_runs: Vec::new(), panic: None });
        Self { merger, stop_state, state }
    }

    /// Starts an empty run at `position`.
    #[inline]
    pub(super) fn start_run(&self, position: usize) -> PartialResult<A> {
        PartialResult { positions: position..position, acc: self.merger.start(position) }
    }

    /// Stores a finished run, merged with its neighbours.
    #[inline(never)]
    pub(super) fn submit(&self, mut run: PartialResult<A>) {
        loop {
            let mut state = self.state.lock();
            let runs = &mut state.finished_runs;
            let index = runs.partition_point(|other| other.positions.end <= run.positions.start);
            let previous_end = index.checked_sub(1).map(|index| runs[index].positions.end);
            let next_start = runs.get(index).map(|next| next.positions.start);
            let (left, right) = if previous_end == Some(run.positions.start) {
                (runs.remove(index - 1), run)
            } else if next_start == Some(run.positions.end) {
                (run, runs.remove(index))
            } else {
                return runs.insert(index, run);
            };
            drop(state);
            let positions = left.positions.start..right.positions.end;
            run = PartialResult { positions, acc: self.merger.merge(left.acc, right.acc) };
            self.apply_status(self.merger.get_status(&run.acc), run.positions.end);
        }
    }

    /// Stops the positions that the `status` of a run that ends at `run_end` makes needless.
    #[inline]
    pub(super) fn apply_status(&self, status: Status, run_end: usize) {
        if status.is_complete {
            self.stop_state.stop_from(if self.merger.stop() == Stop::Later { run_end } else { 0 });
        }
        if status.is_closed {
            self.stop_state.close();
        }
    }

    /// Records a panic in the block at `position`. A search goes on with the earlier positions, as
    /// an answer there takes precedence. Any other operation can only panic, so it stops.
    #[cold]
    pub(super) fn record_panic(&self, position: usize, payload: Payload) {
        self.stop_state.stop_from(if self.merger.stop() == Stop::Never { 0 } else { position });
        let mut state = self.state.lock();
        let later_panic = match state.panic {
            Some((earliest, _)) if earliest <= position => Some((position, payload)),
            _ => state.panic.replace((position, payload)),
        };
        drop(state);
        unwind::discard(later_panic);
    }

    /// Returns the operation's accumulator, or raises its panic if no answer precedes that.
    ///
    /// `only_run` is the accumulator of a run that covered every position and was not submitted.
    /// Several finished runs remain only after an early stop.
    #[inline(never)]
    pub(super) fn finish(self, only_run: Option<A>) -> A {
        let Outcomes { mut finished_runs, panic } = self.state.into_inner();
        if let Some((position, payload)) = panic {
            let earlier_count = finished_runs.partition_point(|run| run.positions.end <= position);
            unwind::discard(finished_runs.split_off(earlier_count));
            if !finished_runs.iter().any(|run| self.merger.get_status(&run.acc).is_complete) {
                unwind::discard((only_run, finished_runs));
                panic::resume_unwind(payload);
            }
            unwind::discard(payload);
        }
        let mut total = only_run;
        for run in finished_runs {
            total = Some(match total {
                Some(earlier) => self.merger.merge(earlier, run.acc),
                None => run.acc,
            });
        }
        total.unwrap_or_else(|| self.merger.start(0))
    }
}
