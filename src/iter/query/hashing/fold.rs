//! Folding batches of rows into a table, and choosing its representation from what they show.
#![allow(unsafe_code)]

use std::mem;
use std::ops::Range;

use super::dense::DenseStates;
use super::fingerprint::FingerprintBounds;
use super::index::{BATCH_LEN, FingerprintSample};
use super::kernel::TableContext;
use super::table::{Probe, Segment, Table, TableKind};
use crate::iter::query::exec::{ErasedList, ErasedSlice, ErasedVec, ItemType, PhaseExecutor};

/// Rows that own memory may be large, so their batches are shorter. It is also the least number of
/// rows from which a table estimates how often keys repeat.
const SHORT_BATCH_LEN: usize = 16;
/// From this number of entries on, the table is assumed to miss the second-level cache, so that
/// prefetching gains more than it costs.
const PREFETCH_ENTRIES: usize = 1 << 15;
/// From this number of entries on, rows are batched, so that their hits can be counted.
const BATCHED_ENTRIES: usize = 1 << 14;
/// Larger dense states miss the second-level cache, so their rows are batched and prefetched.
const PREFETCH_DENSE_BYTES: usize = 2 << 20;
/// A table starts to append if it reaches this many entries, and if fewer than one in
/// [`MAX_ROWS_PER_HIT`] of its batched rows have hit. That predicts over 200,000 keys, for which
/// a merge over partitions in the cache is faster than lookups outside it (`count_by` of 1M sparse keys).
const TRIAL_ENTRIES: usize = BATCHED_ENTRIES + (1 << 12);
const MAX_ROWS_PER_HIT: usize = 12;
/// The most entries of a table that appends. The next table then tests the keys again, which costs
/// `TRIAL_ENTRIES` lookups.
const MAX_APPENDED_ENTRIES: usize = 1 << 19;
/// The most entries of two tables that one thread merges, which saves the phases of a parallel merge.
const MAX_ABSORBED_ENTRIES: usize = 1 << 14;
/// From this percentage of rows with the key of the previous row, testing that key is faster than
/// hashing.
const LONG_RUN_PERCENT: usize = 90;
/// The span of keys that always gets dense states, whose vacant slots cost only a bit to initialise.
const MIN_DENSE_SPAN: usize = 1 << 12;
/// A span of this many slots for each key gets dense states: vacant slots against hashing.
const DENSE_SLOTS_PER_KEY: usize = 8;
/// The same if the run has a row left for every two slots, so that it may fill them
/// (`count_by` of 1M dense keys).
const MAX_DENSE_SLOTS_PER_KEY: usize = 64;
/// The number of entries whose states one task stores: scheduling overhead against balance.
const STORE_TASK_LEN: usize = 1 << 13;

pub(super) fn get_batch_len(context: &TableContext<'_>) -> usize {
    if context.row_type.needs_drop() { SHORT_BATCH_LEN } else { BATCH_LEN }
}

impl Segment {
    /// There must be an entry.
    fn sample_keys(&self, context: &TableContext<'_>) -> FingerprintSample {
        FingerprintSample::new(self.entries.len(), &context.read_fingerprints(&self.entries))
    }

    fn has_dense_slots_for(&self, sample: &FingerprintSample) -> bool {
        let bounds = self.dense.get_bounds();
        bounds.contains(sample.low) && bounds.contains(sample.low + sample.span)
    }

    /// Copies the dense states to the entries at `indices`.
    ///
    /// # Safety
    ///
    /// No other thread may access those entries, and their dense states must not be used again.
    unsafe fn store_states(&self, context: &TableContext<'_>, indices: Range<usize>) {
        assert!(indices.end <= self.entries.len());
        if !indices.is_empty() {
            let entries = self.entries.get_address(indices.start);
            // SAFETY: the entries exist and have the context's type. The caller guarantees the rest.
            unsafe {
                context.kernel.store_states(&context.hasher, &self.dense, entries, indices.len());
            }
        }
    }

    /// Moves the dense states to their entries. If the query is cancelled, it drops the entries.
    pub fn remove_dense_states(&mut self, context: &TableContext<'_>, executor: &PhaseExecutor) {
        if self.dense.is_empty() {
            return;
        }
        let len = self.entries.len();
        executor.for_each_index(len.div_ceil(STORE_TASK_LEN), &|task| {
            let indices = task * STORE_TASK_LEN..len.min((task + 1) * STORE_TASK_LEN);
            // SAFETY: the tasks' ranges are disjoint, and the dense states are dropped next.
            unsafe { self.store_states(context, indices) };
        });
        self.dense = DenseStates::default();
        if context.options.is_cancelled() {
            *self = Self::default();
        }
    }
}

impl Table {
    /// Whether the table has appended so many rows that it should be replaced.
    pub fn is_full(&self) -> bool {
        self.segment.has_duplicates && self.segment.entries.len() >= MAX_APPENDED_ENTRIES
    }

    /// Adds the pending rows to their entries.
    pub fn flush(&mut self, context: &TableContext<'_>) {
        if !self.pending.is_empty() {
            let mut rows = mem::take(&mut self.pending);
            self.fold_rows(context, rows.drain());
            self.pending = rows;
        }
    }

    /// Like [`fold_rows`](Self::fold_rows), for a list.
    pub fn fold_stored_rows(&mut self, context: &TableContext<'_>, mut rows: ErasedList) {
        for rows in rows.iter_mut().take_while(|_| !context.options.is_cancelled()) {
            self.fold_rows(context, rows.drain());
        }
    }

    /// Adds `rows` to their entries, until the query is cancelled. No row may be pending.
    pub fn fold_rows(&mut self, context: &TableContext<'_>, mut rows: ErasedSlice<'_>) {
        debug_assert!(self.pending.is_empty());
        while !rows.is_empty() {
            self.fold_batch(context, rows.split_off_front(BATCH_LEN));
            if !rows.is_empty() && context.options.is_cancelled() {
                return;
            }
        }
    }

    fn fold_batch(&mut self, context: &TableContext<'_>, rows: ErasedSlice<'_>) {
        let row_count = rows.len();
        let old_len = self.segment.entries.len();
        let has_no_range = old_len == 0 && !self.is_indexed && self.segment.dense.is_empty();
        let should_sample = has_no_range && context.plain_state_type.is_some();
        let should_prefetch_states = self.has_large_dense_states(context);
        let should_prefetch_entries = self.has_large_index() && !self.has_runs();
        let mut buffer;
        let mut fingerprints = &mut [][..];
        if should_sample || should_prefetch_states || should_prefetch_entries {
            buffer = [0; BATCH_LEN];
            fingerprints = &mut buffer[..row_count];
            // SAFETY: `rows` owns `row_count` rows of the context's type.
            unsafe { context.kernel.hash_rows(&context.hasher, rows.get_address(0), fingerprints) };
        }
        // Ascending keys need no lookup, and would leave any range.
        if should_sample && (row_count < SHORT_BATCH_LEN || !fingerprints.is_sorted()) {
            let sample = FingerprintSample::from_values(fingerprints);
            self.try_make_dense(context, &sample, row_count, row_count);
            if self.segment.dense.is_empty() && !fingerprints.is_sorted() {
                self.build_index(context);
            }
        }
        if should_prefetch_states {
            self.segment.dense.prefetch(fingerprints);
        }
        if should_prefetch_entries {
            self.prefetch_entries(context, fingerprints);
        }
        self.reserve_entries(context, row_count);
        // SAFETY: the rows and the entries have the context's types, and there is capacity.
        let repeat_count = unsafe { context.kernel.fold_rows(context, self, rows, fingerprints) };

        let new_len = self.segment.entries.len();
        if row_count >= SHORT_BATCH_LEN {
            self.repeat_percent = 100 * repeat_count / row_count;
        }
        if old_len >= BATCHED_ENTRIES {
            self.hit_count += row_count - (new_len - old_len);
        }
        let is_trial_over = old_len < TRIAL_ENTRIES && new_len >= TRIAL_ENTRIES;
        let has_few_hits = self.hit_count < (TRIAL_ENTRIES - BATCHED_ENTRIES) / MAX_ROWS_PER_HIT;
        let has_many_keys = is_trial_over && has_few_hits && context.kind == TableKind::Exact;
        if has_many_keys && context.plain_state_type.is_some() && self.is_indexed {
            let sample = self.segment.sample_keys(context);
            self.try_make_dense(context, &sample, new_len, new_len * MAX_ROWS_PER_HIT);
        }
        // Without hashed keys at this size, the keys are ascending or few, and lookups are cheap.
        let has_hashed_keys =
            self.is_indexed && !self.index.has_window() && !self.is_mostly_dense();
        if has_many_keys && has_hashed_keys {
            self.discard_index();
            let executor = PhaseExecutor::nested(context.options).limit_to_one_thread_if(true);
            self.segment.remove_dense_states(context, &executor);
            self.segment.bounds = FingerprintBounds::FULL;
            self.segment.has_duplicates = true;
            self.reserve_entries(context, self.remaining_len.min(MAX_APPENDED_ENTRIES));
        }
        self.adapt(context);
    }

    /// Chooses the representation and the probe for the next rows. No row may be pending.
    pub fn adapt(&mut self, context: &TableContext<'_>) {
        let len = self.segment.entries.len();
        let is_plain = context.plain_state_type.is_some();
        if is_plain && self.is_indexed && self.keys_until_sample == 0 && len > 0 {
            self.try_make_dense(context, &self.segment.sample_keys(context), len, len);
        }
        if self.is_hashed() && self.index.remaining_capacity() == 0 {
            self.build_index(context);
        }
        self.probe = if self.segment.has_duplicates || self.has_large_dense_states(context) {
            Probe::None
        } else if !self.segment.dense.is_empty() {
            Probe::Dense
        } else if self.repeat_percent >= LONG_RUN_PERCENT {
            Probe::LastEntry
        } else if !self.is_indexed || len >= BATCHED_ENTRIES {
            Probe::None
        } else if self.index.has_window() {
            Probe::Window
        } else {
            self.reserve_entries(context, 1);
            let mut max_len = (self.get_hashed_capacity().min(BATCHED_ENTRIES))
                .min(self.segment.entries.capacity());
            if is_plain {
                max_len = max_len.min(len + self.keys_until_sample.max(1));
            }
            debug_assert!(len < max_len);
            Probe::Hashed { max_len }
        };
    }

    fn build_index(&mut self, context: &TableContext<'_>) {
        self.discard_index();
        self.index = context.build_index(&self.segment.entries);
        self.is_indexed = true;
    }

    fn has_large_index(&self) -> bool {
        self.is_indexed && self.segment.entries.len() >= PREFETCH_ENTRIES && !self.is_mostly_dense()
    }

    fn prefetch_entries(&self, context: &TableContext<'_>, fingerprints: &[u64]) {
        let entries = self.segment.entries.get_address(0);
        self.index.prefetch(&context.hasher, fingerprints, entries, context.entry_type.size());
    }

    fn reserve_entries(&mut self, context: &TableContext<'_>, additional: usize) {
        if !self.has_entries() && self.segment.entries.is_full() {
            self.segment.entries = ErasedVec::with_capacity(context.entry_type, 0);
        }
        self.segment.entries.reserve(additional);
    }

    /// Whether there are enough dense slots for all entries.
    fn is_mostly_dense(&self) -> bool {
        self.segment.dense.len() > self.segment.entries.len()
    }

    fn has_large_dense_states(&self, context: &TableContext<'_>) -> bool {
        let state_size = context.plain_state_type.map_or(0, ItemType::size);
        self.segment.dense.len() * state_size > PREFETCH_DENSE_BYTES
    }

    /// Moves the states around `sample` to a dense array, if its span is narrow enough for a table
    /// that has `key_count` keys and is expected to get `expected_key_count`.
    fn try_make_dense(
        &mut self,
        context: &TableContext<'_>,
        sample: &FingerprintSample,
        key_count: usize,
        expected_key_count: usize,
    ) {
        let Some(state_type) = context.plain_state_type else { return };
        // Sampling after a constant fraction of the keys amortises it, and the move.
        self.keys_until_sample = key_count.max(SHORT_BATCH_LEN);
        let mut max_span = (DENSE_SLOTS_PER_KEY * key_count).max(MIN_DENSE_SPAN);
        if context.kind == TableKind::Exact {
            let fillable_span = self.remaining_len.saturating_mul(2);
            max_span =
                max_span.max(fillable_span.min(MAX_DENSE_SLOTS_PER_KEY * expected_key_count));
        }
        let size_factor = state_type.size().div_ceil(size_of::<u128>()).max(1);
        if !sample.is_dense(max_span / size_factor, 1) || self.segment.has_dense_slots_for(sample) {
            return;
        }
        // Keys that have left one range probably drift, so the next has a wider margin.
        let margin_divisor = if self.segment.dense.is_empty() { 4 } else { 1 };
        let margin = (sample.span / margin_divisor).max((MIN_DENSE_SPAN / 4 / size_factor) as u64);
        let first = sample.low.saturating_sub(margin);
        let last = (sample.low + sample.span).saturating_add(margin);
        let dense = DenseStates::new(state_type, first, last);
        let segment = Segment { bounds: dense.get_bounds(), dense, ..Segment::default() };
        let old_segment = mem::replace(&mut self.segment, segment);
        self.discard_index();
        // A vector that grows touches twice the pages, and does not start on huge ones.
        let capacity = (sample.span as usize / 4 * 5).min(self.remaining_len);
        self.reserve_entries(
            context,
            capacity.min(MAX_DENSE_SLOTS_PER_KEY * key_count) + BATCH_LEN,
        );
        self.move_entries(context, old_segment);
        self.keys_until_sample = (key_count / 8).max(SHORT_BATCH_LEN);
    }

    /// Whether [`absorb`](Self::absorb) of `later` costs less than a parallel merge.
    pub fn should_absorb(&self, context: &TableContext<'_>, later: &Segment) -> bool {
        let entry_count = self.segment.entries.len() + later.entries.len();
        later.entries.is_empty()
            || (entry_count <= MAX_ABSORBED_ENTRIES && !self.segment.has_duplicates)
            || (!self.segment.dense.is_empty()
                && self.segment.has_dense_slots_for(&later.sample_keys(context)))
    }

    /// Moves the entries of `later` into this table, which must have no duplicates and no
    /// pending rows.
    pub fn absorb(&mut self, context: &TableContext<'_>, later: Segment) {
        let later_len = later.entries.len();
        let may_be_dense = !self.has_entries() || !later.dense.is_empty();
        let is_plain = context.plain_state_type.is_some();
        if later_len > 0 && is_plain && may_be_dense && self.segment.dense.is_empty() {
            self.try_make_dense(context, &later.sample_keys(context), later_len, later_len);
        }
        self.move_entries(context, later);
        self.adapt(context);
    }

    /// Like [`absorb`](Self::absorb), and keeps the dense range. If the query is cancelled, it drops
    /// the entries of both, whose states may be stale.
    fn move_entries(&mut self, context: &TableContext<'_>, mut later: Segment) {
        let is_running = |_: &usize| !context.options.is_cancelled();
        let mut later_entries = later.entries.drain();
        while !later_entries.is_empty() && !context.options.is_cancelled() {
            let entries = later_entries.split_off_front(BATCH_LEN);
            self.reserve_entries(context, entries.len());
            let has_large_states = self.has_large_dense_states(context);
            if later.dense.is_empty() && (has_large_states || self.has_large_index()) {
                let fingerprints = &mut [0; BATCH_LEN][..entries.len()];
                context.read_fingerprints(&entries)(0, fingerprints);
                if has_large_states {
                    self.segment.dense.prefetch(fingerprints);
                } else {
                    self.prefetch_entries(context, fingerprints);
                }
            }
            // SAFETY: both have the context's types, there is capacity, and `later` is dropped.
            unsafe { context.kernel.absorb_entries(context, self, entries, &later.dense) };
        }
        // In ascending order, both arrays are read sequentially.
        let word_count = later.dense.word_count();
        for start in (0..word_count).step_by(BATCH_LEN).take_while(is_running) {
            let words = start..word_count.min(start + BATCH_LEN);
            // SAFETY: as above. `absorb_entries` has left these states.
            unsafe { context.kernel.merge_states(&mut self.segment.dense, &later.dense, words) };
        }
        if context.options.is_cancelled() {
            self.segment = Segment::default();
            self.discard_index();
        }
    }

    /// Removes the entries, and keeps the index's memory for the next rows. No row may be pending.
    pub fn take_segment(&mut self, context: &TableContext<'_>) -> Segment {
        debug_assert!(self.pending.is_empty());
        let mut segment = mem::take(&mut self.segment);
        let entry_count = segment.entries.len();
        if !segment.dense.is_empty() {
            // SAFETY: this function owns `segment`, and clears its dense states next.
            unsafe { segment.store_states(context, 0..entry_count) };
            let mut dense = mem::take(&mut segment.dense);
            // Keys that have left the range would only widen the bounds of later segments.
            if dense.clear() {
                self.segment.bounds = dense.get_bounds();
                self.segment.dense = dense;
            }
        }
        if self.is_indexed && !self.index.try_clear(entry_count) {
            self.discard_index();
        }
        if self.is_indexed || !self.segment.dense.is_empty() {
            let capacity = entry_count + entry_count.min(get_batch_len(context));
            self.segment.entries = ErasedVec::with_capacity(context.entry_type, capacity);
        }
        self.adapt(context);
        segment
    }
}
