//! The hash table that one thread fills: dense entries in order of first appearance, and an index.
//!
//! A row either updates its state at once, by the table's [`Probe`], or is *pending* until a batch is
//! full. The table changes its keys and its probe only while no row is pending, so all rows of a key
//! take the same path between two batches, and keep their order.

use std::hint;

use super::dense::DenseStates;
use super::fingerprint::{FingerprintBounds, KeyHasher};
use super::index::{EmptySlot, KeyIndex};
use crate::iter::query::exec::{ErasedList, ErasedSlice, ErasedVec};

/// From this percentage of rows with the key of the previous row, a batch tests that key first.
const RUN_PERCENT: usize = 50;

/// What the tables of an operator keep, and how they may be merged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TableKind {
    /// Accumulators whose result is the same for every grouping of the values.
    Exact,
    /// Accumulators whose grouping must not depend on the schedule.
    Reproducible,
    /// Keys, with the values in a [`LazyLog`]. All tables are merged at once, at the end.
    Logged,
}

/// The values of a [`TableKind::Logged`] table in order, each with the index of its entry. It is
/// allocated for its first item, which keeps other kinds of table small.
pub type LazyLog = Option<Box<ErasedList>>;

/// The entries of a finished table.
#[derive(Default)]
pub struct Segment {
    pub entries: ErasedVec,
    pub log: LazyLog,
    pub bounds: FingerprintBounds,
    /// Whether a key may have several entries. `bounds` then covers all fingerprints.
    pub has_duplicates: bool,
    /// The current states of the keys in its range, which `bounds` covers. It is empty if
    /// `has_duplicates`.
    pub dense: DenseStates,
}

/// How a row looks for its state before it becomes pending.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Probe {
    #[default]
    None,
    /// In the dense states.
    Dense,
    /// In the entry of the last row of a batch.
    LastEntry,
    /// In the window of the index.
    Window,
    /// In the hashed slots, which also receive new keys, so that no row is pending. The table has
    /// capacity for `max_len` entries, which is more than it has.
    Hashed { max_len: usize },
}

#[derive(Default)]
pub struct Table {
    pub(super) segment: Segment,
    pub(super) index: KeyIndex,
    /// Whether `index` has all entries without a dense state. Otherwise it is empty, and is built
    /// when a lookup needs it. Ascending keys never do (`count_by` of clustered keys).
    pub(super) is_indexed: bool,
    /// Rows that have not been added to their entries. It has no capacity before the first row.
    pub(super) pending: ErasedVec,
    pub(super) probe: Probe,
    /// The index of the entry of the last row in a batch.
    pub(super) last_entry: usize,
    /// The percentage of rows in the last batch that had the key of the previous row.
    pub(super) repeat_percent: usize,
    /// The number of rows that have found their key since the table began to batch them.
    pub(super) hit_count: usize,
    /// The number of keys that the index may gain before a range for dense states is sought again.
    pub(super) keys_until_sample: usize,
    /// An estimate of the number of rows that the run has left.
    pub(super) remaining_len: usize,
}

impl From<Segment> for Table {
    fn from(segment: Segment) -> Self {
        Self { segment, ..Self::default() }
    }
}

impl Table {
    pub fn has_entries(&self) -> bool {
        !self.segment.entries.is_empty()
    }

    /// Whether a batch should compare each key with the previous one before it hashes it.
    #[inline]
    pub(super) fn has_runs(&self) -> bool {
        self.repeat_percent >= RUN_PERCENT
    }

    /// Whether the hashed slots have all keys.
    #[inline]
    pub(super) fn is_hashed(&self) -> bool {
        self.is_indexed && !self.index.has_window() && self.segment.dense.is_empty()
    }

    /// Returns the number of entries that the hashed slots can hold, if they have all keys.
    #[inline]
    pub(super) fn get_hashed_capacity(&self) -> usize {
        self.segment.entries.len() + self.index.remaining_capacity()
    }

    /// Returns the entry with `fingerprint` for which `is_match` is true. If there is none, the
    /// caller must push an entry with that fingerprint. `build_index` indexes the given entries.
    #[inline(always)]
    pub(super) fn find_entry(
        &mut self,
        hasher: &KeyHasher,
        fingerprint: u64,
        is_match: impl Fn(&ErasedSlice<'_>, usize) -> bool,
        build_index: impl Fn(&ErasedSlice<'_>) -> KeyIndex,
    ) -> Option<usize> {
        if !self.is_indexed && !self.segment.bounds.contains(fingerprint) {
            self.segment.bounds.include(fingerprint);
            return None;
        }
        if !self.is_indexed {
            hint::cold_path();
            self.index = build_index(&self.segment.entries);
            self.is_indexed = true;
        }
        let entries = &self.segment.entries;
        let try_match = |entry| is_match(entries, entry).then_some(entry);
        match self.index.search(hasher, fingerprint, try_match) {
            Ok(entry) => Some(entry),
            Err(slot) => {
                self.register_next_entry(slot, fingerprint);
                None
            }
        }
    }

    /// Records that the next entry has `fingerprint`, whose search has ended at `slot`.
    #[inline(always)]
    fn register_next_entry(&mut self, slot: EmptySlot, fingerprint: u64) {
        if !self.index.try_fill(slot, self.segment.entries.len()) {
            self.discard_index();
        }
        self.segment.bounds.include(fingerprint);
        self.keys_until_sample = self.keys_until_sample.saturating_sub(1);
    }

    #[cold]
    pub(super) fn discard_index(&mut self) {
        self.index = KeyIndex::default();
        self.is_indexed = false;
        self.probe = Probe::None;
    }
}
