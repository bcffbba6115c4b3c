//! The index of a hash table: it maps fingerprints to the indices of entries stored elsewhere.
//!
//! It has two parts, and no type parameters:
//!
//! - The *window* is an array with one slot for each fingerprint in a range. It is used where most
//!   keys are integers in a narrow range, and needs neither hashing nor probing.
//! - The *hashed slots* use linear probing. They hold the keys outside the window, and those whose
//!   window slot holds a different key with the same fingerprint.
//!
//! A slot is zero if it is empty, and otherwise holds the entry's index plus one. In a hashed slot
//! the bits that the index does not need hold a tag from the hash.

use std::ops::Range;
use std::{hint, mem};

use super::fingerprint::KeyHasher;
use crate::iter::pipeline::Options;
use crate::platform::prefetch::prefetch;

/// The number of keys that are prefetched together. It must cover the memory latency, and their
/// cache lines must fit in the first-level cache.
pub const BATCH_LEN: usize = 128;
/// The most window slots for each key. A sparser window costs more cache than hashing costs time.
const MAX_WINDOW_SLOTS_PER_KEY: usize = 32;
/// The number of fingerprints from which the window is chosen: accuracy against rebuild time.
const SAMPLE_LEN: usize = 48;
/// The fingerprints at each end of a full sample that are ignored: outliers against accuracy.
const MAX_OUTLIERS: usize = 3;
/// A sample whose average gap is at most this has no outlier that is worth ignoring.
const MAX_TRUSTED_GAP: u64 = 4;
/// The least margin on each side of the sampled range. It lets the first key's window hold a whole
/// small domain, such as a byte.
const MIN_WINDOW_MARGIN: u64 = 256;
/// Below this number of hashed keys a rebuild quadruples the capacity, which saves rehashing.
/// Above it the capacity doubles, which saves memory.
const FAST_GROWTH_KEYS: usize = 1 << 18;
/// The least number of hashed slots: rebuilds against the cost of a tiny table.
const MIN_SLOTS: usize = 256;
/// The most slots that are cleared for reuse. Clearing more would delay a cancellation.
const MAX_REUSED_SLOTS: usize = 1 << 21;

/// Writes the fingerprints of the entries from the given index on, until the slice is full.
pub type ReadFingerprints<'a> = dyn Fn(usize, &mut [u64]) + 'a;

/// Calls `visit` with the first index and the fingerprints of each batch of `entries`, while it
/// returns true.
pub fn for_each_batch(
    entries: Range<usize>,
    read_fingerprints: &ReadFingerprints<'_>,
    mut visit: impl FnMut(usize, &[u64]) -> bool,
) {
    let mut buffer = [0; BATCH_LEN];
    for start in entries.clone().step_by(BATCH_LEN) {
        let fingerprints = &mut buffer[..BATCH_LEN.min(entries.end - start)];
        read_fingerprints(start, fingerprints);
        if !visit(start, fingerprints) {
            return;
        }
    }
}

/// The range of most fingerprints of a table, without the outliers.
pub struct FingerprintSample {
    pub low: u64,
    pub span: u64,
}

impl FingerprintSample {
    pub fn new(entry_count: usize, read_fingerprints: &ReadFingerprints<'_>) -> Self {
        debug_assert!(entry_count > 0);
        let mut buffer = [0; SAMPLE_LEN];
        let sample = &mut buffer[..entry_count.min(SAMPLE_LEN)];
        if entry_count <= SAMPLE_LEN {
            read_fingerprints(0, sample);
        } else {
            for (index, fingerprint) in sample.chunks_mut(1).enumerate() {
                let entry = index as u64 * entry_count as u64 / SAMPLE_LEN as u64;
                read_fingerprints(entry as usize, fingerprint);
            }
        }
        Self::from_values(sample)
    }

    /// Samples the first of `fingerprints`, which must not be empty.
    pub fn from_values(fingerprints: &[u64]) -> Self {
        let sample = &fingerprints[..fingerprints.len().min(SAMPLE_LEN)];
        // The search for outliers costs more than the rest of a short table's setup.
        let low = sample.iter().copied().fold(u64::MAX, u64::min);
        let span = sample.iter().copied().fold(0, u64::max) - low;
        if span <= sample.len() as u64 * MAX_TRUSTED_GAP {
            return Self { low, span };
        }
        // The extremes on each side, kept in order without a branch.
        let mut least = [u64::MAX; MAX_OUTLIERS + 1];
        let mut greatest = [0; MAX_OUTLIERS + 1];
        for fingerprint in sample {
            let mut low = *fingerprint;
            let mut high = *fingerprint;
            for (least, greatest) in least.iter_mut().zip(&mut greatest) {
                low = low.max(mem::replace(least, low.min(*least)));
                high = high.min(mem::replace(greatest, high.max(*greatest)));
            }
        }
        let outlier_count =
            if sample.len() < 4 { 0 } else { (sample.len() * MAX_OUTLIERS).div_ceil(SAMPLE_LEN) };
        let low = least[outlier_count];
        Self { low, span: greatest[outlier_count] - low }
    }

    /// Whether the range has at most `slots_per_key` values for each of `entry_count` keys.
    pub fn is_dense(&self, entry_count: usize, slots_per_key: usize) -> bool {
        // One key has no span. It is assumed to be an integer if its fingerprint is small.
        let is_hash = self.span == 0 && self.low > u32::MAX.into();
        !is_hash && self.span <= (entry_count as u64 * slots_per_key as u64).min(1 << 28)
    }
}

/// The mapping from fingerprints and hashes to slots.
#[derive(Clone, Copy, Default)]
pub struct IndexLayout {
    /// The fingerprint of the window's first slot.
    pub window_start: u64,
    /// The number of hashed slots minus one.
    slot_mask: usize,
    /// The bits of a hashed slot that hold the tag.
    tag_mask: u32,
}

impl IndexLayout {
    #[inline(always)]
    pub fn get_window_offset(&self, fingerprint: u64, window_len: usize) -> Option<usize> {
        let offset = fingerprint.wrapping_sub(self.window_start);
        (offset < window_len as u64).then_some(offset as usize)
    }

    /// Returns the first hashed slot to probe for `hash`, and the tag.
    #[inline(always)]
    pub fn locate(&self, hash: u64) -> (usize, u32) {
        (hash.rotate_right(32) as usize & self.slot_mask, hash as u32 & self.tag_mask)
    }

    /// Returns the entry of an occupied hashed slot, if the slot has `tag`.
    #[inline(always)]
    pub fn decode_slot(&self, value: u32, tag: u32) -> Option<usize> {
        (value & self.tag_mask == tag).then(|| (value ^ tag) as usize - 1)
    }
}

#[derive(Default)]
pub struct KeyIndex {
    pub(super) layout: IndexLayout,
    pub(super) window: Vec<u32>,
    /// Empty, or a power of two of slots of which at least one is empty.
    pub(super) slots: Vec<u32>,
    /// The number of hashed slots that can still be filled before a rebuild.
    remaining_capacity: usize,
}

/// The hashed slots of a [`KeyIndex`] without a window, in fields that can stay in registers.
pub struct HashedSlots<'a> {
    layout: IndexLayout,
    slots: &'a mut [u32],
    remaining_capacity: &'a mut usize,
}

impl HashedSlots<'_> {
    /// Returns the entry with `hash` for which `is_match` is true. If there is none, it inserts the
    /// next entry, for which there must be capacity. All `entry_count` entries must be indexed.
    #[inline(always)]
    pub fn find_or_insert(
        &mut self,
        hash: u64,
        entry_count: usize,
        is_match: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let (mut slot, tag) = self.layout.locate(hash);
        // An empty slot, or one with another tag, decodes to no entry.
        let try_match = |value: u32| {
            let entry = (value ^ tag).wrapping_sub(1) as usize;
            if entry < entry_count && is_match(entry) { Some(entry) } else { None }
        };
        // The first slot is tested apart, so that a hit takes no jump.
        if let Some(entry) = try_match(self.slots[slot]) {
            return Some(entry);
        }
        hint::cold_path();
        while self.slots[slot] != 0 {
            slot = (slot + 1) & self.layout.slot_mask;
            if let Some(entry) = try_match(self.slots[slot]) {
                return Some(entry);
            }
        }
        debug_assert_eq!(encode_entry(entry_count) & self.layout.tag_mask, 0);
        *self.remaining_capacity -= 1;
        self.slots[slot] = tag | encode_entry(entry_count);
        None
    }
}

/// Where a search has ended without a match, and where the key can be inserted.
#[derive(Clone, Copy)]
pub enum EmptySlot {
    Window { offset: usize },
    Hashed { slot: usize, tag: u32 },
}

/// Returns how many keys `slot_count` hashed slots may hold. A small table is kept nearly empty,
/// because a second probe is a mispredicted branch. In a large table cache misses cost more.
fn get_capacity(slot_count: usize) -> usize {
    match slot_count {
        ..=0x4000 => slot_count / 8,
        0x4001..=0x4_0000 => slot_count / 4,
        _ => slot_count / 2,
    }
}

/// Returns the least number of hashed slots that can hold `capacity` keys.
pub(super) fn get_slot_count(capacity: usize) -> usize {
    let mut slot_count = MIN_SLOTS;
    while get_capacity(slot_count) < capacity {
        slot_count *= 2;
    }
    slot_count
}

/// Returns the slot value of the entry with index `entry`, without a tag.
#[inline(always)]
pub(super) fn encode_entry(entry: usize) -> u32 {
    u32::try_from(entry + 1).expect("a query's hash table holds at most 4294967295 distinct keys")
}

impl KeyIndex {
    #[inline]
    pub fn has_window(&self) -> bool {
        !self.window.is_empty()
    }

    #[inline]
    pub fn remaining_capacity(&self) -> usize {
        self.remaining_capacity
    }

    #[inline(always)]
    pub fn get_hashed_slots(&mut self) -> HashedSlots<'_> {
        debug_assert!(!self.has_window());
        let Self { layout, slots, remaining_capacity, .. } = self;
        // With this length, the compiler removes the bounds checks.
        HashedSlots { layout: *layout, slots: &mut slots[..=layout.slot_mask], remaining_capacity }
    }

    /// Returns the entry that a lookup of `fingerprint` compares first, which may be out of bounds.
    /// Returns `None` if no entry has `fingerprint`.
    #[inline(always)]
    pub fn get_candidate(&self, hasher: &KeyHasher, fingerprint: u64) -> Option<usize> {
        if let Some(offset) = self.get_window_offset(fingerprint) {
            return (self.window[offset] as usize).checked_sub(1);
        }
        let (slot, tag) = self.layout.locate(hasher.hash(fingerprint));
        let value = self.slots.get(slot).filter(|value| **value != 0)?;
        Some(((value ^ tag) as usize).wrapping_sub(1))
    }

    /// Like [`get_candidate`](Self::get_candidate), without a branch that depends on a slot. It also
    /// finds a key that is up to three slots from its first one.
    #[inline]
    fn get_likely_entry(&self, hasher: &KeyHasher, fingerprint: u64) -> usize {
        if let Some(offset) = self.get_window_offset(fingerprint) {
            return self.window[offset].wrapping_sub(1) as usize;
        }
        let (slot, tag) = self.layout.locate(hasher.hash(fingerprint));
        let Some([a, b, c, d]) = self.slots.get(slot..slot + 4) else { return 0 };
        // A slot with this tag decodes to a lower value than any other.
        let decode = |value: &u32| (value ^ tag).wrapping_sub(1);
        decode(a).min(decode(b)).min(decode(c).min(decode(d))) as usize
    }

    /// Returns the first result of `try_match` that is `Some`, among the entries that may have
    /// `fingerprint`. Otherwise returns the slot in which the key belongs.
    #[inline(always)]
    pub fn search<R>(
        &self,
        hasher: &KeyHasher,
        fingerprint: u64,
        mut try_match: impl FnMut(usize) -> Option<R>,
    ) -> Result<R, EmptySlot> {
        if let Some(offset) = self.get_window_offset(fingerprint) {
            let entry = self.window[offset].checked_sub(1).ok_or(EmptySlot::Window { offset })?;
            if let Some(result) = try_match(entry as usize) {
                return Ok(result);
            }
        }
        let (mut slot, tag) = self.layout.locate(hasher.hash(fingerprint));
        while let Some(value @ 1..) = self.slots.get(slot).copied() {
            if let Some(entry) = self.layout.decode_slot(value, tag)
                && let Some(result) = try_match(entry)
            {
                return Ok(result);
            }
            slot = (slot + 1) & self.layout.slot_mask;
        }
        Err(EmptySlot::Hashed { slot, tag })
    }

    /// Stores `entry` in the slot that the last search has returned. Returns false if the index must
    /// be rebuilt instead.
    #[inline(always)]
    #[must_use]
    pub fn try_fill(&mut self, empty_slot: EmptySlot, entry: usize) -> bool {
        match empty_slot {
            EmptySlot::Window { offset } => self.window[offset] = encode_entry(entry),
            EmptySlot::Hashed { .. } if self.remaining_capacity == 0 => return false,
            // Entries that are not in the index can raise `entry` beyond the bits for it.
            EmptySlot::Hashed { .. } if encode_entry(entry) & self.layout.tag_mask != 0 => {
                return false;
            }
            EmptySlot::Hashed { slot, tag } => {
                self.remaining_capacity -= 1;
                self.slots[slot] = tag | encode_entry(entry);
            }
        }
        true
    }

    /// Adds an entry whose key is absent. Returns false if the index must be rebuilt instead.
    #[inline]
    fn try_insert(&mut self, hasher: &KeyHasher, fingerprint: u64, entry: usize) -> bool {
        let Err(empty_slot) = self.search(hasher, fingerprint, |_| None::<!>);
        self.try_fill(empty_slot, entry)
    }

    #[inline]
    fn try_insert_in_window(&mut self, fingerprint: u64, entry: usize) -> bool {
        match self.get_window_offset(fingerprint) {
            Some(offset) if self.window[offset] == 0 => {
                self.window[offset] = encode_entry(entry);
                true
            }
            _ => false,
        }
    }

    /// Starts to load the first slot of each of `fingerprints`.
    fn prefetch_slots(&self, hasher: &KeyHasher, fingerprints: &[u64]) {
        for fingerprint in fingerprints {
            prefetch(match self.get_window_offset(*fingerprint) {
                Some(offset) => self.window.as_ptr().wrapping_add(offset),
                None => self
                    .slots
                    .as_ptr()
                    .wrapping_add(self.layout.locate(hasher.hash(*fingerprint)).0),
            });
        }
    }

    /// Starts to load the first slot of each of `fingerprints`, and then the entry of that slot. The
    /// entries begin at `entries`, and have `entry_size` bytes each.
    ///
    /// It has no branch that depends on a slot, so the cache misses of a batch overlap.
    pub fn prefetch(
        &self,
        hasher: &KeyHasher,
        fingerprints: &[u64],
        entries: *const u8,
        entry_size: usize,
    ) {
        self.prefetch_slots(hasher, fingerprints);
        let max_entry = !self.layout.tag_mask as usize;
        for fingerprint in fingerprints {
            let candidate = self.get_likely_entry(hasher, *fingerprint);
            let entry = hint::select_unpredictable(candidate < max_entry, candidate, 0);
            let start = entries.wrapping_add(entry.wrapping_mul(entry_size));
            prefetch(start);
            prefetch(start.wrapping_add(entry_size).wrapping_sub(1));
        }
    }

    /// Removes all `entry_count` entries and keeps the window's range and the capacity. Returns false
    /// instead if clearing the slots is expensive in relation to `entry_count`.
    pub fn try_clear(&mut self, entry_count: usize) -> bool {
        let max_slot_count = entry_count * 8 * MAX_WINDOW_SLOTS_PER_KEY;
        if self.window.len() + self.slots.len() > max_slot_count.clamp(1 << 12, MAX_REUSED_SLOTS) {
            return false;
        }
        self.window.fill(0);
        self.slots.fill(0);
        self.remaining_capacity = get_capacity(self.slots.len());
        true
    }

    /// Indexes `entry_count` entries, with spare capacity for at least `min_capacity` hashed keys.
    /// If the query is cancelled meanwhile, the remaining entries are left out.
    pub fn build(
        hasher: &KeyHasher,
        options: &Options,
        entry_count: usize,
        min_capacity: usize,
        read_fingerprints: &ReadFingerprints<'_>,
    ) -> Self {
        let mut index = Self::default();
        let mut hashed_count = entry_count;
        if entry_count > 0
            && let sample = FingerprintSample::new(entry_count, read_fingerprints)
            && sample.is_dense(entry_count, MAX_WINDOW_SLOTS_PER_KEY)
        {
            index.allocate_window(&sample);
            for_each_batch(0..entry_count, read_fingerprints, |start, fingerprints| {
                for (entry, fingerprint) in (start..).zip(fingerprints) {
                    hashed_count -= usize::from(index.try_insert_in_window(*fingerprint, entry));
                }
                !options.is_cancelled()
            });
        }

        // The last entry is the one that exceeded the capacity. The lower bound in terms of
        // `entry_count` amortises the next rebuild if most entries are in the window.
        let growth_factor = if hashed_count < FAST_GROWTH_KEYS { 4 } else { 2 };
        let capacity = (growth_factor * hashed_count.saturating_sub(1)).max(entry_count / 16);
        index.allocate_slots(entry_count, get_slot_count(capacity.max(min_capacity)));
        if hashed_count > 0 {
            for_each_batch(0..entry_count, read_fingerprints, |start, fingerprints| {
                index.prefetch_slots(hasher, fingerprints);
                for (entry, fingerprint) in (start..).zip(fingerprints) {
                    // It fails only if a key's `Hash` is inconsistent. That key is then not found.
                    _ = index.is_in_window(*fingerprint, entry)
                        || index.try_insert(hasher, *fingerprint, entry);
                }
                !options.is_cancelled()
            });
        }
        index
    }

    /// Creates an empty window around `sample`.
    pub(super) fn allocate_window(&mut self, sample: &FingerprintSample) {
        let margin = sample.span / 4 + MIN_WINDOW_MARGIN;
        self.layout.window_start = sample.low.wrapping_sub(margin);
        self.window = vec![0; (sample.span + 2 * margin) as usize];
    }

    /// Creates `slot_count` empty hashed slots, for a table that has `entry_count` entries.
    pub(super) fn allocate_slots(&mut self, entry_count: usize, slot_count: usize) {
        debug_assert!(slot_count.is_power_of_two());
        self.slots = vec![0; slot_count];
        self.layout.slot_mask = slot_count - 1;
        self.remaining_capacity = get_capacity(slot_count);
        let max_entry_count = entry_count + self.window.len() + self.remaining_capacity;
        self.layout.tag_mask = u32::MAX.unbounded_shl(max_entry_count.ilog2() + 1);
    }

    #[inline]
    fn is_in_window(&self, fingerprint: u64, entry: usize) -> bool {
        self.get_window_offset(fingerprint)
            .is_some_and(|offset| self.window[offset] as usize == entry + 1)
    }

    #[inline(always)]
    fn get_window_offset(&self, fingerprint: u64) -> Option<usize> {
        self.layout.get_window_offset(fingerprint, self.window.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_index(hasher: &KeyHasher, keys: &[u64]) -> KeyIndex {
        let mut index = KeyIndex::default();
        let read = |start: usize, out: &mut [u64]| out.copy_from_slice(&keys[start..][..out.len()]);
        for (entry, key) in keys.iter().enumerate() {
            if !index.try_insert(hasher, *key, entry) {
                index = KeyIndex::build(hasher, &Options::DEFAULT, entry + 1, 0, &read);
            }
        }
        for (entry, key) in keys.iter().enumerate() {
            let found = index.search(hasher, *key, |other| (keys[other] == *key).then_some(other));
            assert_eq!(found.ok(), Some(entry));
        }
        index
    }

    #[test]
    fn outliers_do_not_prevent_or_enlarge_the_window() {
        let mut keys: Vec<u64> = (0..10_000).map(|row| (1 << 40) + row * 7919 % 10_000).collect();
        keys.insert(0, u64::MAX);
        keys.insert(5_000, 0);
        let index = build_index(&KeyHasher::default(), &keys);
        assert_eq!(index.window.iter().filter(|value| **value != 0).count(), 10_000);
        assert!(index.window.len() < 50_000, "{} slots", index.window.len());
    }

    #[test]
    fn sparse_keys_get_no_window() {
        let keys: Vec<u64> = (0..10_000).map(|row| row << 20).collect();
        assert_eq!(build_index(&KeyHasher::default(), &keys).window.len(), 0);
    }
}
