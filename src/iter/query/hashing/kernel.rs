//! The loops over rows and entries that depend on an operator's types.
#![allow(unsafe_code)]

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::{iter, mem, ptr, slice};

use super::dense::{DenseSlot, DenseStates, VacantSlot};
use super::fingerprint::KeyHasher;
use super::index::KeyIndex;
use super::row::{EntryUpdater, Row, StateMerger};
use super::table::{LazyLog, Probe, Segment, Table, TableKind};
use crate::iter::pipeline::Options;
use crate::iter::query::exec::{ErasedSlice, ErasedVec, ItemType};

/// The most capacity that a new index gets: rebuilds against the cost of a table with few keys.
const MAX_INITIAL_CAPACITY: usize = 128;
/// The same for an index that has outgrown that capacity, which saves one rebuild
/// (`count_by` of 10,000 rows with 1,000 sparse keys).
const MAX_SECOND_CAPACITY: usize = 1 << 11;
/// A larger state stays in its entry, because a dense array has vacant slots.
const MAX_DENSE_STATE_BYTES: usize = 128;

/// The loops of one operator that depend on its types.
///
/// Each method requires rows and entries of the types in the [`TableContext`] that has this kernel,
/// and exclusive access to them.
pub trait Kernel: Sync {
    /// Writes the fingerprints of the first `fingerprints.len()` rows at `rows`.
    unsafe fn hash_rows(&self, hasher: &KeyHasher, rows: *const u8, fingerprints: &mut [u64]);

    /// The same for entries.
    unsafe fn hash_entries(&self, hasher: &KeyHasher, entries: *const u8, fingerprints: &mut [u64]);

    /// Adds `rows` to `table`, which has capacity for them. `fingerprints` is empty, or has those of
    /// the rows. Returns the number of rows that have the key of the previous row.
    unsafe fn fold_rows(
        &self,
        context: &TableContext<'_>,
        table: &mut Table,
        rows: ErasedSlice<'_>,
        fingerprints: &[u64],
    ) -> usize;

    /// Moves states from `dense` to the `len` entries at `entries`. It requires plain entries.
    unsafe fn store_states(
        &self,
        hasher: &KeyHasher,
        dense: &DenseStates,
        entries: *mut u8,
        len: usize,
    );

    /// Moves `entries`, whose table has the states `later_dense`, into `table`, which has capacity for
    /// them. It leaves each state for which both have a dense slot to
    /// [`merge_states`](Self::merge_states).
    unsafe fn absorb_entries(
        &self,
        context: &TableContext<'_>,
        table: &mut Table,
        entries: ErasedSlice<'_>,
        later_dense: &DenseStates,
    );

    /// See [`DenseStates::merge_words`]. It requires plain entries.
    unsafe fn merge_states(
        &self,
        dense: &mut DenseStates,
        later: &DenseStates,
        words: Range<usize>,
    );

    /// Looks up each entry at `entries` in `firsts`, a table of entries' addresses with linear probing
    /// and at least one null slot. If its key is there, sets [`MERGED`] in its origin and moves it into
    /// that entry. Otherwise inserts it. `slots` has the slot at which each search starts, and
    /// receives the slot at which it ends. Returns the number of merged entries.
    unsafe fn merge_entries(
        &self,
        firsts: &mut [*mut u8],
        entries: *mut u8,
        origins: &[AtomicU16],
        slots: &mut [u64],
    ) -> usize;
}

/// The flag of an entry that has been moved into an earlier one.
pub const MERGED: u16 = 1 << 15;

/// What all tables of one operator share. A table or a segment is used with only one context, so
/// its rows and entries have these types.
pub struct TableContext<'a> {
    pub kernel: &'a dyn Kernel,
    pub row_type: &'static ItemType,
    pub entry_type: &'static ItemType,
    /// The type of the states, if the entries are *plain*: accumulators without a destructor, whose
    /// keys are identified by their fingerprints.
    pub plain_state_type: Option<&'static ItemType>,
    pub kind: TableKind,
    pub hasher: KeyHasher,
    pub options: &'a Options,
    pub source_len: usize,
}

impl TableContext<'_> {
    /// Returns the [`ReadFingerprints`](super::index::ReadFingerprints) of a table's `entries`.
    pub(super) fn read_fingerprints(
        &self,
        entries: &ErasedSlice<'_>,
    ) -> impl Fn(usize, &mut [u64]) {
        |start, fingerprints| {
            assert!(start + fingerprints.len() <= entries.len());
            let first = entries.get_address(start);
            // SAFETY: the range is within the entries, which have this context's type.
            unsafe { self.kernel.hash_entries(&self.hasher, first, fingerprints) };
        }
    }

    /// Returns an index of a table's `entries`.
    #[cold]
    pub(super) fn build_index(&self, entries: &ErasedSlice<'_>) -> KeyIndex {
        let is_small = entries.len() < MAX_INITIAL_CAPACITY || self.kind == TableKind::Reproducible;
        let max_capacity = if is_small { MAX_INITIAL_CAPACITY } else { MAX_SECOND_CAPACITY };
        let capacity = (self.source_len / 4).clamp(1, max_capacity);
        let read = &self.read_fingerprints(entries);
        KeyIndex::build(&self.hasher, self.options, entries.len(), capacity, read)
    }
}

/// The [`Kernel`] for rows of type `R`.
pub struct TypedKernel<R, U> {
    updater: U,
    row: PhantomData<fn(R)>,
}

type Entry<R, U> = (<R as Row>::Key, <U as EntryUpdater<<R as Row>::Value>>::State);

impl<R: Row, U: EntryUpdater<R::Value>> TypedKernel<R, U> {
    /// False for most types whose entries are not plain, so that they instantiate no code for that.
    const MAY_BE_PLAIN: bool = !U::IS_LOGGED
        && !mem::needs_drop::<Entry<R, U>>()
        && size_of::<R::Key>() <= size_of::<u64>()
        && size_of::<U::State>() <= MAX_DENSE_STATE_BYTES;

    /// See [`TableContext::plain_state_type`].
    #[inline(always)]
    fn is_plain() -> bool {
        Self::MAY_BE_PLAIN && R::has_exact_key()
    }

    pub fn new(updater: U) -> Self {
        Self { updater, row: PhantomData }
    }

    pub fn create_context<'a>(&'a self, options: &'a Options, len: usize) -> TableContext<'a> {
        // SAFETY: tables and segments end within the operator that owns this kernel.
        let [row_type, entry_type, state_type] = unsafe {
            [ItemType::of::<R>(), ItemType::of::<Entry<R, U>>(), ItemType::of::<U::State>()]
        };
        TableContext {
            kernel: self,
            row_type,
            entry_type,
            plain_state_type: Self::is_plain().then_some(state_type),
            kind: U::get_kind(),
            hasher: KeyHasher::default(),
            options,
            source_len: len,
        }
    }

    #[inline(always)]
    fn create_entry(&self, row: R, index: usize, log: &mut LazyLog) -> Entry<R, U> {
        let (key, value) = row.into_key_value();
        (key, self.updater.create(value, index, log))
    }

    /// Gives the key of `entry`, which has no entry yet, its dense `slot`.
    ///
    /// # Safety
    ///
    /// `entries` must have this kernel's type, which must be plain.
    #[inline(always)]
    unsafe fn push_dense_entry(
        entries: &mut ErasedVec,
        slot: VacantSlot<'_, U::State>,
        entry: Entry<R, U>,
    ) {
        let entry = MaybeUninit::new(entry);
        // SAFETY: the caller guarantees the type. The entry's copy of the state has no destructor,
        // and moves only as `MaybeUninit` until it is overwritten, since it may be a stale reference.
        unsafe {
            slot.insert((&raw const (*entry.as_ptr()).1).read());
            entries.push(entry);
        }
    }

    /// Whether `entries` has `key` at `index`, which may be out of bounds.
    ///
    /// # Safety
    ///
    /// `entries` must have this kernel's type, and no other thread may access them.
    #[inline(always)]
    unsafe fn has_key_at(entries: &ErasedSlice<'_>, index: usize, key: &R::KeyRef) -> bool {
        // SAFETY: the caller guarantees the type, and exclusive access.
        index < entries.len()
            && unsafe { entries.as_slice::<Entry<R, U>>()[index].0.borrow() == key }
    }

    /// See [`Table::find_entry`].
    ///
    /// # Safety
    ///
    /// `context` must be that of `table`, and must come from a kernel of this type.
    #[inline(always)]
    unsafe fn find_entry(
        context: &TableContext<'_>,
        table: &mut Table,
        key: &R::KeyRef,
        fingerprint: u64,
    ) -> Option<usize> {
        table.find_entry(
            &context.hasher,
            fingerprint,
            // SAFETY: the caller guarantees the type, and `table` is borrowed exclusively.
            |entries, index| unsafe { Self::has_key_at(entries, index, key) },
            |entries| context.build_index(entries),
        )
    }

    /// Adds `rows` to `table`, which must be [hashed](Table::is_hashed), until it has `max_len` entries.
    /// It must have capacity for each entry that is added. Returns false at the end of `rows`.
    ///
    /// # Safety
    ///
    /// The entries of `table` must have this kernel's type.
    #[inline(always)]
    unsafe fn fold_hashed_rows(
        &self,
        hasher: &KeyHasher,
        table: &mut Table,
        max_len: usize,
        rows: &mut impl Iterator<Item = R>,
    ) -> bool {
        let Table { segment: Segment { entries, log, bounds, .. }, index, .. } = table;
        // These copies stay in registers, which halves the instructions for each row.
        let hasher = hasher.clone();
        let mut slots = index.get_hashed_slots();
        let first = entries.get_address(0).cast::<Entry<R, U>>();
        let mut len = entries.len();
        if len >= max_len {
            return true;
        }
        for row in rows {
            let fingerprint = hasher.fingerprint(row.key());
            // SAFETY: the caller guarantees the entries' type. `find_or_insert` passes and returns only
            // indices below `len`, and `push` does not move the entries.
            unsafe {
                let is_match = |index: usize| (*first.add(index)).0.borrow() == row.key();
                if let Some(index) = slots.find_or_insert(hasher.hash(fingerprint), len, is_match) {
                    self.updater.update(&mut (*first.add(index)).1, row.into_value(), index, log);
                    continue;
                }
                entries.push(self.create_entry(row, len, log));
            }
            bounds.include(fingerprint);
            table.keys_until_sample = table.keys_until_sample.saturating_sub(1);
            len += 1;
            if len == max_len {
                return true;
            }
        }
        false
    }

    /// Adds `rows` to their states, or else to the pending rows, of which one must have capacity.
    /// Returns false at the end of `rows`, and true once those or the [`Probe::Hashed`] table are full.
    ///
    /// # Safety
    ///
    /// `context` must be that of `table`, and must come from this kernel.
    #[inline(always)]
    pub(super) unsafe fn probe_rows(
        &self,
        context: &TableContext<'_>,
        table: &mut Table,
        rows: &mut impl Iterator<Item = R>,
    ) -> bool {
        if let Probe::Hashed { max_len } = table.probe {
            debug_assert!(table.pending.is_empty() && table.segment.entries.len() < max_len);
            // SAFETY: the table has the context's types.
            return unsafe { self.fold_hashed_rows(&context.hasher, table, max_len, rows) };
        }
        // These copies stay in registers, as in `fold_hashed_rows`.
        let probes_dense_states =
            Self::MAY_BE_PLAIN && table.probe == Probe::Dense && Self::is_plain();
        let probes_window = table.probe == Probe::Window;
        let last_entry =
            if table.probe == Probe::LastEntry { table.last_entry } else { usize::MAX };
        let layout = table.index.layout;
        let window = &table.index.window[..];
        let hasher = context.hasher.clone();
        let Table { segment: Segment { entries, log, dense, .. }, pending, .. } = table;
        // SAFETY: the table has the context's types. The loop pushes entries only within the
        // capacity, so these stay where they are.
        let probed = unsafe { &mut *ptr::from_mut(entries.as_mut_slice::<Entry<R, U>>()) };
        // SAFETY: the table has the context's types.
        let mut dense = unsafe { dense.as_typed::<U::State>() };
        for row in rows {
            let mut index = last_entry;
            let state = if Self::MAY_BE_PLAIN && probes_dense_states {
                match dense.find(hasher.fingerprint(row.key())) {
                    Some(DenseSlot::Occupied(state)) => Some(state),
                    // A pending row may have a new key, which must be listed first.
                    Some(DenseSlot::Vacant(slot)) if pending.is_empty() && !entries.is_full() => {
                        let entry = self.create_entry(row, 0, log);
                        // SAFETY: only plain entries have dense states.
                        unsafe { Self::push_dense_entry(entries, slot, entry) };
                        continue;
                    }
                    _ => None,
                }
            } else {
                if probes_window
                    && let Some(offset) =
                        layout.get_window_offset(hasher.fingerprint(row.key()), window.len())
                {
                    index = window[offset].wrapping_sub(1) as usize;
                }
                let is_hit = index < probed.len() && probed[index].0.borrow() == row.key();
                if is_hit { Some(&mut probed[index].1) } else { None }
            };
            if let Some(state) = state {
                self.updater.update(state, row.into_value(), index, log);
                continue;
            }
            // SAFETY: the table has the context's types.
            unsafe { pending.push(row) };
            if pending.is_full() {
                return true;
            }
        }
        false
    }
}

/// Unless the entries may be plain, the rest of the method is not instantiated.
macro_rules! require_plain_entries {
    () => {
        if const { !Self::MAY_BE_PLAIN } {
            unreachable!("this method of the kernel requires plain entries")
        }
    };
}

impl<R: Row, U: EntryUpdater<R::Value>> Kernel for TypedKernel<R, U> {
    unsafe fn hash_rows(&self, hasher: &KeyHasher, rows: *const u8, fingerprints: &mut [u64]) {
        // SAFETY: the caller guarantees the type and the number of the rows.
        let rows = unsafe { slice::from_raw_parts(rows.cast::<R>(), fingerprints.len()) };
        for index in 0..rows.len() {
            fingerprints[index] = hasher.fingerprint(rows[index].key());
        }
    }

    unsafe fn hash_entries(&self, hasher: &KeyHasher, start: *const u8, fingerprints: &mut [u64]) {
        // SAFETY: the caller guarantees the type and the number of the entries.
        let entries: &[Entry<R, U>] =
            unsafe { slice::from_raw_parts(start.cast(), fingerprints.len()) };
        for index in 0..entries.len() {
            fingerprints[index] = hasher.fingerprint::<R::KeyRef>(entries[index].0.borrow());
        }
    }

    unsafe fn fold_rows(
        &self,
        context: &TableContext<'_>,
        table: &mut Table,
        mut rows: ErasedSlice<'_>,
        mut fingerprints: &[u64],
    ) -> usize {
        // As a local, its fields can stay in registers.
        let mut rows = rows.split_off_front(usize::MAX);
        if table.segment.has_duplicates {
            let Segment { entries, log, .. } = &mut table.segment;
            // SAFETY: the caller guarantees the types of the rows and the entries.
            unsafe {
                while let Some(row) = rows.pop_front::<R>() {
                    entries.push(self.create_entry(row, entries.len(), log));
                }
            }
            return 0;
        }
        let has_runs = table.has_runs();
        if table.is_hashed() && !has_runs && (fingerprints.is_empty() || R::has_exact_key()) {
            let max_len = table.get_hashed_capacity();
            // SAFETY: the caller guarantees the types of the rows and the entries.
            unsafe {
                let rows = &mut iter::from_fn(|| rows.pop_front::<R>());
                self.fold_hashed_rows(&context.hasher, table, max_len, rows);
            }
        }
        let mut last_entry = table.last_entry;
        let mut repeat_count = 0;
        let has_dense_states = !table.segment.dense.is_empty() && Self::is_plain();
        // SAFETY: the caller guarantees the types of the rows, the entries and the states, and only
        // plain entries have dense states.
        unsafe {
            let mut dense = table.segment.dense.as_typed::<U::State>();
            while let Some(row) = rows.pop_front::<R>() {
                let known_fingerprint = fingerprints.split_off_first();
                if Self::MAY_BE_PLAIN
                    && has_dense_states
                    && let Some(slot) = dense.find(context.hasher.fingerprint(row.key()))
                {
                    let log = &mut table.segment.log;
                    match slot {
                        DenseSlot::Occupied(state) => {
                            self.updater.update(state, row.into_value(), 0, log);
                        }
                        DenseSlot::Vacant(slot) => {
                            let entry = self.create_entry(row, 0, log);
                            Self::push_dense_entry(&mut table.segment.entries, slot, entry);
                        }
                    }
                    continue;
                }
                let mut found = Some(last_entry);
                let expects_runs = has_runs || !table.is_indexed;
                if !expects_runs || !Self::has_key_at(&table.segment.entries, last_entry, row.key())
                {
                    let fingerprint = match known_fingerprint {
                        Some(fingerprint) if !R::has_exact_key() => *fingerprint,
                        _ => context.hasher.fingerprint(row.key()),
                    };
                    found = Self::find_entry(context, table, row.key(), fingerprint);
                }
                repeat_count += usize::from(found == Some(last_entry));
                let Segment { entries, log, .. } = &mut table.segment;
                last_entry = found.unwrap_or(entries.len());
                if found.is_some() {
                    let (_, state) = &mut entries.as_mut_slice::<Entry<R, U>>()[last_entry];
                    self.updater.update(state, row.into_value(), last_entry, log);
                } else {
                    entries.push(self.create_entry(row, last_entry, log));
                }
                dense = table.segment.dense.as_typed();
            }
        }
        table.last_entry = last_entry;
        repeat_count
    }

    unsafe fn store_states(
        &self,
        hasher: &KeyHasher,
        dense: &DenseStates,
        entries: *mut u8,
        len: usize,
    ) {
        require_plain_entries!();
        // SAFETY: the caller guarantees the type and the number of the entries.
        let entries: &mut [Entry<R, U>] = unsafe { slice::from_raw_parts_mut(entries.cast(), len) };
        let dense = dense.as_shared::<U::State>();
        for (key, state) in entries {
            if let Some(current) = dense.get_address(hasher.fingerprint(key)) {
                // SAFETY: the caller guarantees the states' type, and gives up the dense ones.
                *state = unsafe { current.read() };
            }
        }
    }

    unsafe fn absorb_entries(
        &self,
        context: &TableContext<'_>,
        table: &mut Table,
        mut entries: ErasedSlice<'_>,
        later_dense: &DenseStates,
    ) {
        if const { U::IS_LOGGED } {
            unreachable!("the tables of a log are merged by `merge_entries`")
        }
        // As a local, its fields can stay in registers.
        let mut later_entries = entries.split_off_front(usize::MAX);
        if table.is_hashed() && later_dense.is_empty() {
            let kernel = TypedKernel::new(StateMerger::new(&self.updater));
            let max_len = table.get_hashed_capacity();
            // SAFETY: the caller guarantees the entries' type, which `kernel` has too.
            unsafe {
                let rows = &mut iter::from_fn(|| later_entries.pop_front::<Entry<R, U>>());
                kernel.fold_hashed_rows(&context.hasher, table, max_len, rows);
            }
        }
        let later_dense = later_dense.as_shared::<U::State>();
        // SAFETY: the caller guarantees the types of all entries and states, and gives up the later
        // ones. Each current state is read once, here or in `merge_states`.
        unsafe {
            let mut dense = table.segment.dense.as_typed();
            // The state of an entry that has a dense one is stale: see `push_dense_entry`.
            while let Some(mut entry) = later_entries.pop_front::<MaybeUninit<Entry<R, U>>>() {
                if Self::MAY_BE_PLAIN && Self::is_plain() {
                    let key: &R::KeyRef = (*entry.as_ptr()).0.borrow();
                    let fingerprint = context.hasher.fingerprint(key);
                    let dense_state = later_dense.get_address(fingerprint);
                    if let Some(slot) = dense.find(fingerprint) {
                        let entries = &mut table.segment.entries;
                        match (slot, dense_state) {
                            (DenseSlot::Occupied(_), Some(_)) => {}
                            (DenseSlot::Vacant(_), Some(_)) => entries.push(entry),
                            (DenseSlot::Occupied(own), None) => {
                                self.updater.merge(own, entry.assume_init().1)
                            }
                            (DenseSlot::Vacant(slot), None) => {
                                Self::push_dense_entry(entries, slot, entry.assume_init());
                            }
                        }
                        continue;
                    }
                    if let Some(dense_state) = dense_state {
                        (&raw mut (*entry.as_mut_ptr()).1).write(dense_state.read());
                    }
                }
                let (key, state) = entry.assume_init();
                let fingerprint = context.hasher.fingerprint::<R::KeyRef>(key.borrow());
                let found = Self::find_entry(context, table, key.borrow(), fingerprint);
                let entries = &mut table.segment.entries;
                if let Some(index) = found {
                    let (_, own) = &mut entries.as_mut_slice::<Entry<R, U>>()[index];
                    self.updater.merge(own, state);
                } else {
                    entries.push((key, state));
                }
                dense = table.segment.dense.as_typed();
            }
        }
    }

    unsafe fn merge_states(
        &self,
        dense: &mut DenseStates,
        later: &DenseStates,
        words: Range<usize>,
    ) {
        require_plain_entries!();
        // SAFETY: the caller guarantees the states' type, and gives up those of `later`.
        unsafe { dense.merge_words(later, words, |own, state| self.updater.merge(own, state)) };
    }

    unsafe fn merge_entries(
        &self,
        firsts: &mut [*mut u8],
        entries: *mut u8,
        origins: &[AtomicU16],
        slots: &mut [u64],
    ) -> usize {
        let mut merged_count = 0;
        for index in 0..slots.len() {
            let later = entries.cast::<Entry<R, U>>().wrapping_add(index);
            let mut slot = slots[index] as usize;
            loop {
                let earlier = firsts[slot].cast::<Entry<R, U>>();
                if earlier.is_null() {
                    firsts[slot] = later.cast();
                    break;
                }
                // SAFETY: the caller guarantees distinct entries of this type, and exclusive access.
                // Their owner neither uses nor drops a `MERGED` one.
                unsafe {
                    if (*earlier).0 == (*later).0 {
                        // The end of the merge's phase orders this store before the owner's load.
                        origins[index].store(origins[index].load(Relaxed) | MERGED, Relaxed);
                        let (_key, state) = later.read();
                        self.updater.merge(&mut (*earlier).1, state);
                        merged_count += 1;
                        break;
                    }
                }
                slot = (slot + 1) & (firsts.len() - 1);
            }
            slots[index] = slot as u64;
        }
        merged_count
    }
}
