//! Reads the rows of a pipeline into the tables of its runs.
#![allow(unsafe_code)]

use std::{iter, mem, ptr};

use super::kernel::{TableContext, TypedKernel};
use super::row::{EntryUpdater, Row};
use super::run::{KeyedRun, Morsels};
use super::table::TableKind;
use crate::iter::pipeline::{Block, OPEN_ENDED, Source, Stage, StopState, apply, yield_of};
use crate::iter::terminal::{Collector, collect_into, push_block_scalar};

/// Runs a pipeline into tables. `context` must come from `kernel`.
pub(super) fn read_rows<S: Source, G: Stage<S::Item, Out = R>, R: Row>(
    kernel: &TypedKernel<R, impl EntryUpdater<R::Value>>,
    context: &TableContext<'_>,
    source: S,
    stage: &G,
    is_cheap: bool,
) -> KeyedRun {
    assert!(ptr::addr_eq(context.kernel, kernel), "`context` must come from `kernel`");
    let morsels = Morsels::new(context, is_expanding::<S, G>(), is_cheap);
    let collector = RowCollector { kernel, context, morsels };
    let mut run = KeyedRun::at_start();
    let stop_state = &StopState::new(context.options);
    collect_into(&collector, &mut run, source, stage, &mut Default::default(), stop_state);
    run
}

/// Whether a position of the pipeline may yield many rows.
const fn is_expanding<S: Source, G: Stage<S::Item>>() -> bool {
    yield_of::<S, G>().is_many()
}

/// Each of its runs is used only with `context`, which belongs to `kernel`.
struct RowCollector<'a, R, U> {
    kernel: &'a TypedKernel<R, U>,
    context: &'a TableContext<'a>,
    morsels: Morsels,
}

impl<R: Row, U: EntryUpdater<R::Value>> RowCollector<'_, R, U> {
    #[inline(always)]
    fn has_morsels() -> bool {
        matches!(U::get_kind(), TableKind::Reproducible)
    }

    #[inline(always)]
    fn add_rows(&self, run: &mut KeyedRun, mut rows: impl Iterator<Item = R>) {
        while self.add_some_rows(run, &mut rows) {}
    }

    /// Adds `rows` until the table or its pending rows are full. Returns false at their end.
    #[inline(always)]
    fn add_some_rows(&self, run: &mut KeyedRun, rows: &mut impl Iterator<Item = R>) -> bool {
        if run.table.pending.is_full() {
            run.reserve_pending_row(self.context);
        }
        // SAFETY: `read_rows` pairs the kernel with its context, and each run uses only that context.
        let is_full = unsafe { self.kernel.probe_rows(self.context, &mut run.table, rows) };
        if is_full && run.table.pending.is_empty() {
            run.table.adapt(self.context);
        }
        is_full
    }
}

impl<R: Row, U: EntryUpdater<R::Value>> Collector<R> for RowCollector<'_, R, U> {
    type Acc = KeyedRun;

    const NEEDS_FIXED_GROUPING: bool = true;

    #[inline(always)]
    fn push(&self, run: &mut KeyedRun, row: R) {
        if Self::has_morsels() {
            run.count_child(self.context);
        }
        self.add_some_rows(run, &mut iter::once(row));
    }

    fn create_standalone_acc(&self) -> KeyedRun {
        if Self::has_morsels() { KeyedRun::at_boundary() } else { KeyedRun::default() }
    }

    fn append(&self, run: &mut KeyedRun, later: KeyedRun) {
        run.append(self.context, later);
    }

    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = R>>(
        &self,
        run: &mut KeyedRun,
        block: Block<'_, S, G>,
    ) {
        let start = block.block_context.start();
        block.for_each_part(
            &mut (run, start),
            |(_, position)| self.morsels.get_remaining_len(*position),
            |(run, position), part, len| {
                if Self::has_morsels() {
                    run.start_part(self.context, self.morsels, *position);
                }
                run.table.remaining_len = part.block_context.remaining_len();
                *position += len;
                if const { G::YIELD.is_many() } {
                    push_block_scalar(self, run, part);
                } else {
                    // These rows are the children of a pipeline, so they need not be counted.
                    self.add_rows(run, list_outputs(part));
                }
                // A pending row may be large, or slow to fold on the thread that merges the runs.
                if Self::has_morsels() || mem::needs_drop::<R>() {
                    run.flush(self.context);
                }
                true
            },
        );
    }

    #[inline(always)]
    fn open_group(&self, run: &mut KeyedRun) {
        if Self::has_morsels() {
            run.open_group(self.context);
        }
    }

    #[inline(always)]
    fn close_group(&self, run: &mut KeyedRun) {
        if Self::has_morsels() {
            run.close_group();
        }
    }

    fn collect_inner<S: Source, G: Stage<S::Item, Out = R>>(
        &self,
        run: &mut KeyedRun,
        source: S,
        stage: &G,
        state: &mut G::State,
        stop_state: &StopState<'_>,
    ) {
        let len = source.len();
        let morsels = run.open_inner(self.context, self.morsels, len, is_expanding::<S, G>());
        collect_into(&Self { morsels, ..*self }, run, source, stage, state, stop_state);
        self.close_group(run);
    }

    fn collect_batches(&self, run: &mut KeyedRun, collect: impl FnOnce(&Self, &mut KeyedRun)) {
        let morsels = run.open_inner(self.context, self.morsels, OPEN_ENDED, true);
        collect(&Self { morsels, ..*self }, run);
        self.close_group(run);
    }
}

/// Returns the outputs of a block whose stage yields at most one for each item.
#[inline(always)]
fn list_outputs<S: Source, G: Stage<S::Item>>(
    block: Block<'_, S, G>,
) -> impl Iterator<Item = G::Out> {
    let Block { source, stage, state, .. } = block;
    let mut items = source.into_items();
    iter::from_fn(
        #[inline(always)]
        move || loop {
            if let Some(output) = apply(stage, state, items.next()?) {
                return Some(output);
            }
        },
    )
}
