//! The tables of a run of consecutive rows, with a grouping that does not depend on the schedule.
//!
//! A [reproducible](TableKind::Reproducible) aggregation cuts the input into *morsels*, folds each
//! morsel in a table of its own, and combines the tables in a [`MergeTree`]. A morsel begins:
//!
//! - at each multiple of the morsel length among the source's positions;
//! - at the start of each long inner pipeline, and at multiples among its positions;
//! - after [`LONG_INNER`] outputs of a sequential inner iterator;
//! - at the start of each leaf of a foreign iterator.
//!
//! A run that starts inside a morsel stores its rows until the next boundary, and the preceding run
//! folds them when the two are merged. The last three rules bound the number of those rows.
//!
//! Other operators have no morsels, and use one table for each run. A short run stores its rows
//! instead, because its table would cost more to fill and to merge than the rows do to fold.

use std::{mem, slice};

use super::fold::get_batch_len;
use super::kernel::TableContext;
use super::merge::{FinishEntries, merge_into_vec};
use super::merge_tree::{Level, MAX_LEVEL, MergeTree};
use super::table::{Segment, Table, TableKind};
use crate::iter::pipeline::LONG_INNER;
use crate::iter::query::exec::{ErasedList, ErasedVec, Interrupted, ItemType, PhaseExecutor};
use crate::pool;

/// The most rows that a run without morsels stores. More would delay the merge that folds them, and
/// with fewer, more steals build a table (`count_by` of 10,000 rows).
const MAX_STORED_ROWS: usize = 1 << 12;
/// A run stores at most half of a thread's share, so that slow lookups overlap, or this many rows if
/// lookups are known to be cheap (`count_by` of 1,000 rows with sparse keys).
const MIN_STORED_PLAIN_ROWS: usize = 1 << 10;
/// A new buffer holds the stored rows' number divided by this: unused memory against allocations.
const HEAD_GROWTH_DIVISOR: usize = 4;

// Changing any of the following constants changes the bits of users' results.

/// The most positions in a morsel. A longer morsel repeats fewer keys, but makes a run that starts
/// inside it store more rows.
const MAX_MORSEL_LEN: usize = 1 << 16;
/// The same where a position may yield many rows.
const MAX_EXPANDING_MORSEL_LEN: usize = 1 << 13;
/// The same where rows own memory. Their morsels also grow only with the square root of the length.
const MAX_OWNING_MORSEL_LEN: usize = 1 << 12;
/// A short source has more than half this many morsels, so that threads can share a slow `fold`.
/// Each morsel costs an allocation and a merge.
const SHORT_SOURCE_MORSELS: usize = 16;
/// The least positions in a morsel of a cheap aggregation, which needs no such sharing.
const MIN_CHEAP_MORSEL_LEN: usize = 1 << 12;
/// The same if the keys are integers, whose lookups cost little too.
const MIN_PLAIN_MORSEL_LEN: usize = 1 << 14;
/// A subtree has two to this power children. More children are merged less often, but a run that
/// starts inside the subtree stores more segments.
const FANOUT_BITS: u32 = 5;
/// The number of levels that each depth of nested pipelines uses.
const LEVELS_PER_DEPTH: Level = 16;

/// The morsels of one source.
#[derive(Clone, Copy)]
pub struct Morsels {
    /// A morsel has two to this power positions.
    len_bits: u32,
    /// The least level of a boundary between them.
    base_level: Level,
}

impl Morsels {
    /// The `len_bits` of a source without boundaries.
    const UNBOUNDED_BITS: u32 = usize::BITS - 1;

    /// The morsels of the outermost source. With `is_expanding`, a position may yield many rows.
    pub fn new(context: &TableContext<'_>, is_expanding: bool, is_cheap: bool) -> Self {
        let min_len = match (is_cheap, context.plain_state_type) {
            (false, _) => 1,
            (true, None) => MIN_CHEAP_MORSEL_LEN,
            (true, Some(_)) => MIN_PLAIN_MORSEL_LEN,
        };
        let len_bits = Self::choose_len_bits(context, context.source_len, is_expanding, min_len);
        Self { len_bits, base_level: MAX_LEVEL - LEVELS_PER_DEPTH }
    }

    fn choose_len_bits(
        context: &TableContext<'_>,
        source_len: usize,
        is_expanding: bool,
        min_len: usize,
    ) -> u32 {
        let max_len = if context.kind != TableKind::Reproducible {
            return Self::UNBOUNDED_BITS;
        } else if context.row_type.needs_drop() {
            (source_len.isqrt() / 2).min(MAX_OWNING_MORSEL_LEN)
        } else if is_expanding {
            MAX_EXPANDING_MORSEL_LEN
        } else {
            MAX_MORSEL_LEN
        };
        let even_len = source_len.div_ceil(SHORT_SOURCE_MORSELS).next_power_of_two();
        even_len.min(max_len).max(min_len).ilog2()
    }

    /// Returns the level of the boundary before `position`, if there is one.
    #[inline]
    fn get_level(self, position: usize) -> Option<Level> {
        let extra_zeros = position.trailing_zeros().checked_sub(self.len_bits)?;
        (position > 0).then(|| self.base_level + (extra_zeros / FANOUT_BITS) as Level)
    }

    /// Returns the number of positions from `position` to the next boundary.
    #[inline]
    pub fn get_remaining_len(self, position: usize) -> usize {
        let len = 1 << self.len_bits;
        len - position % len
    }
}

/// The rows of a run: those in `head`, then those in `tree`, then those in `table`.
///
/// It has no type parameters, so all keyed operators share one instantiation of the driver.
#[derive(Default)]
pub struct KeyedRun {
    /// The rows before the run's first boundary. Until that boundary the last are pending in `table`.
    head: ErasedList,
    tree: MergeTree,
    /// The level of the boundary at which `table` begins, or `None` before the first boundary.
    /// Without morsels, the start of a run becomes a boundary once the run has too many rows to store.
    level: Option<Level>,
    pub(super) table: Table,
    /// For each inner iterator that is being read, outermost first: how many rows and inner
    /// iterators it has yielded directly.
    child_counts: Vec<usize>,
}

impl KeyedRun {
    /// The run at the start of the input.
    pub fn at_start() -> Self {
        Self { level: Some(MAX_LEVEL), ..Self::default() }
    }

    /// A run that starts a morsel.
    pub fn at_boundary() -> Self {
        Self { level: Some(0), ..Self::default() }
    }

    /// Whether a run that has no boundary yet must, or should, go on storing its rows.
    fn should_store_rows(&self, context: &TableContext<'_>) -> bool {
        if context.kind == TableKind::Reproducible {
            return true;
        }
        let row_count = (self.head.len() + self.table.pending.len()).max(self.table.remaining_len);
        if row_count <= get_batch_len(context) {
            return true;
        }
        let min_len = if context.plain_state_type.is_some() { MIN_STORED_PLAIN_ROWS } else { 0 };
        let half_share = context.source_len / (2 * pool::current_num_threads());
        !context.row_type.needs_drop() && row_count <= half_share.clamp(min_len, MAX_STORED_ROWS)
    }

    /// Provides capacity for at least one pending row.
    pub fn reserve_pending_row(&mut self, context: &TableContext<'_>) {
        let filled_len = self.table.pending.len();
        if self.level.is_none() && self.should_store_rows(context) {
            self.head.push_vec(mem::take(&mut self.table.pending));
        } else {
            self.flush(context);
        }
        if self.table.pending.is_full() {
            let stored_len = if self.level.is_none() { self.head.len() } else { 0 };
            // An append retires a buffer before it is full, so only a full one justifies a larger one.
            let capacity =
                get_batch_len(context).max((stored_len / HEAD_GROWTH_DIVISOR).min(2 * filled_len));
            self.table.pending = ErasedVec::with_capacity(context.row_type, capacity);
        }
    }

    /// Folds the pending rows, unless they belong to a morsel that started before the run.
    pub fn flush(&mut self, context: &TableContext<'_>) {
        if self.level.is_none() {
            if context.kind == TableKind::Reproducible {
                return;
            }
            self.level = Some(MAX_LEVEL);
            let mut rows = mem::take(&mut self.head);
            rows.push_vec(mem::take(&mut self.table.pending));
            self.table.fold_stored_rows(context, rows);
        }
        self.table.flush(context);
        if self.table.is_full() {
            self.close_table(context);
            self.level = Some(0);
        }
    }

    /// Called before the positions of a block from `position` on, up to the next boundary at most.
    #[inline]
    pub fn start_part(&mut self, context: &TableContext<'_>, morsels: Morsels, position: usize) {
        if let Some(level) = morsels.get_level(position) {
            self.start_morsel(context, level);
        }
    }

    /// Ends the current morsel, and begins one at a boundary of `level`.
    fn start_morsel(&mut self, context: &TableContext<'_>, level: Level) {
        if let Some(previous_level) = self.level {
            self.table.flush(context);
            self.tree.push(context, previous_level, self.table.take_segment(context));
        } else {
            self.close_table(context);
        }
        self.level = Some(level);
    }

    /// Replaces the table, because no further row of the run will be added to it.
    fn close_table(&mut self, context: &TableContext<'_>) {
        let mut table = mem::take(&mut self.table);
        let Some(level) = self.level else { return self.head.push_vec(table.pending) };
        table.flush(context);
        self.tree.push(context, level, table.segment);
    }

    /// Counts a row or an inner iterator as a child of the innermost iterator that is being read.
    /// Only a sequential iterator reaches `LONG_INNER` children, so no other thread counts them too.
    #[inline]
    pub fn count_child(&mut self, context: &TableContext<'_>) {
        if let Some(child_count) = self.child_counts.last_mut() {
            *child_count += 1;
            if *child_count == LONG_INNER + 1 {
                self.start_morsel(context, 0);
            }
        }
    }

    #[inline]
    pub fn open_group(&mut self, context: &TableContext<'_>) {
        self.count_child(context);
        self.child_counts.push(0);
    }

    #[inline]
    pub fn close_group(&mut self) {
        self.child_counts.pop();
    }

    /// Opens the group of an inner pipeline of `len` positions, and returns its morsels.
    pub fn open_inner(
        &mut self,
        context: &TableContext<'_>,
        outer: Morsels,
        len: usize,
        is_expanding: bool,
    ) -> Morsels {
        if context.kind != TableKind::Reproducible {
            return outer;
        }
        if len < LONG_INNER {
            // A short inner pipeline may also run inline, so it must have no boundaries of its own.
            self.open_group(context);
            return Morsels { len_bits: Morsels::UNBOUNDED_BITS, ..outer };
        }
        self.count_child(context);
        // Several threads may read a long one, so its count starts past the threshold.
        self.child_counts.push(LONG_INNER + 1);
        let base_level = outer.base_level.saturating_sub(LEVELS_PER_DEPTH);
        self.start_morsel(context, base_level + LEVELS_PER_DEPTH - 1);
        let len_bits = Morsels::choose_len_bits(context, len, is_expanding, LONG_INNER);
        Morsels { len_bits, base_level }
    }

    /// Appends the following run.
    pub fn append(&mut self, context: &TableContext<'_>, mut later: Self) {
        if later.level.is_none() {
            later.close_table(context);
        }
        self.add_rows(context, mem::take(&mut later.head));
        let Some(later_level) = later.level else { return };
        if self.level.is_none() {
            self.close_table(context);
            self.tree = later.tree;
            self.level = later.level;
        } else if context.kind == TableKind::Exact {
            self.flush(context);
            for segment in later.tree.into_leaves() {
                self.append_table(context, Table::from(segment));
            }
            return self.append_table(context, later.table);
        } else {
            let fixed_level = (context.kind == TableKind::Logged).then_some(0);
            self.close_table(context);
            self.tree.append(context, later.tree, fixed_level);
            self.level = fixed_level.or(Some(later_level));
        }
        self.table = later.table;
    }

    /// Appends a table of an exact aggregation.
    fn append_table(&mut self, context: &TableContext<'_>, mut later: Table) {
        later.flush(context);
        if !self.table.has_entries() {
            self.table = later;
        } else if self.table.should_absorb(context, &later.segment) {
            self.table.absorb(context, later.segment);
        } else {
            self.close_table(context);
            self.level = Some(0);
            self.table = later;
        }
    }

    fn add_rows(&mut self, context: &TableContext<'_>, rows: ErasedList) {
        if rows.len() == 0 {
            return;
        }
        if self.level.is_some() {
            self.flush(context);
            self.table.remaining_len = rows.len();
            return self.table.fold_stored_rows(context, rows);
        }
        self.close_table(context);
        self.head.append(rows);
        if !self.should_store_rows(context) {
            self.flush(context);
        }
    }

    /// Returns the segments of a run that covers the whole input, which remain to be merged from left
    /// to right. Fails if the query is cancelled.
    pub fn into_segments(
        mut self,
        context: &TableContext<'_>,
    ) -> Result<Vec<Segment>, Interrupted> {
        let executor = &PhaseExecutor::new(context.options)?;
        executor.run_sequential(|| self.close_table(context))?;
        Ok(self.tree.into_segments(context, executor))
    }

    /// Returns the outputs that `finish` makes of the entries of the whole input.
    pub fn merge_into_vec(
        mut self,
        context: &TableContext<'_>,
        output_type: &'static ItemType,
        finish: &FinishEntries<'_>,
    ) -> Result<ErasedVec, Interrupted> {
        let executor = &PhaseExecutor::new(context.options)?;
        if !self.tree.is_empty() {
            let segments = &mut self.into_segments(context)?;
            return merge_into_vec(context, executor, segments, output_type, finish);
        }
        executor.run_sequential(|| self.table.flush(context))?;
        let segments = slice::from_mut(&mut self.table.segment);
        merge_into_vec(context, executor, segments, output_type, finish)
    }
}
