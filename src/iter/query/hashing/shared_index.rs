//! A read-only index over distinct keys, which threads build and probe concurrently.
#![allow(unsafe_code)]

use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::{ptr, slice};

use super::fingerprint::{FingerprintBounds, KeyHasher};
use super::index::{FingerprintSample, KeyIndex, encode_entry, for_each_batch, get_slot_count};
use crate::iter::query::exec::{Interrupted, PhaseExecutor};
use crate::platform::prefetch::prefetch;
use crate::sync::Mutex;

/// The most window slots for each key. For sparser keys, hashed slots take less memory.
const MAX_WINDOW_SLOTS_PER_KEY: usize = 8;
/// The most filter bits for each key with which the filter is indexed by fingerprint. It then has
/// no false positives within the keys' range, and ascending probes read it sequentially.
const MAX_DIRECT_BITS_PER_KEY: usize = 256;
/// The least number of bits for each key in a hashed filter: false positives against cache.
const HASHED_BITS_PER_KEY: usize = 16;
/// The least number of bits in a filter: false positives against the cost of a tiny join.
const MIN_FILTER_BITS: usize = 1 << 13;
/// A larger hashed filter misses the second-level cache, as the slots do that it would save.
const MAX_HASHED_FILTER_BITS: usize = 1 << 22;
/// The number of keys that one task inserts: scheduling overhead against balance.
const TASK_LEN: usize = 1 << 13;

/// Maps the fingerprints of a slice of keys to their indices.
#[derive(Default)]
pub struct SharedIndex {
    hasher: KeyHasher,
    index: KeyIndex,
    /// A power of two of words with one bit set for each key. It is empty where it would not help.
    filter: Vec<u32>,
    is_filter_hashed: bool,
    /// The bounds of the keys' fingerprints.
    bounds: FingerprintBounds,
    /// Whether `may_contain` has no false positives. `index` is then empty.
    is_filter_exact: bool,
}

/// Writes the fingerprints of the keys from the given index on, until the slice is full.
type ReadKeys<'a> = dyn Fn(&KeyHasher, usize, &mut [u64]) + Sync + 'a;

/// The atomics of a build publish no other data, and the join at the end of each phase orders them
/// before later reads. All accesses are therefore `Relaxed`.
struct IndexBuilder<'a> {
    hasher: KeyHasher,
    key_count: usize,
    read_keys: &'a ReadKeys<'a>,
    are_equal: &'a (dyn Fn(usize, usize) -> bool + Sync),
    executor: &'a PhaseExecutor,
    has_duplicates: AtomicBool,
    /// The bounds of the fingerprints that have been read.
    bounds: Mutex<FingerprintBounds>,
}

impl SharedIndex {
    /// Indexes `key_count` keys. Returns `None` if `are_equal` is true for the indices of two.
    ///
    /// With `is_exact_set`, the keys must be distinct and identified by their fingerprints, and the
    /// result may support only [`test_exact_filter`](Self::test_exact_filter).
    pub fn build(
        key_count: usize,
        is_exact_set: bool,
        read_keys: &ReadKeys<'_>,
        are_equal: &(dyn Fn(usize, usize) -> bool + Sync),
        executor: &PhaseExecutor,
    ) -> Result<Option<Self>, Interrupted> {
        let mut shared = Self::default();
        if key_count == 0 {
            return Ok(Some(shared));
        }
        let hasher = shared.hasher.clone();
        let read = &|start, fingerprints: &mut [u64]| read_keys(&hasher, start, fingerprints);
        let sample = executor.run_sequential(|| FingerprintSample::new(key_count, read))?;
        let builder = IndexBuilder {
            hasher,
            key_count,
            read_keys,
            are_equal,
            executor,
            has_duplicates: AtomicBool::new(false),
            bounds: Mutex::new(FingerprintBounds::default()),
        };

        shared.is_filter_hashed = !sample.is_dense(key_count, MAX_DIRECT_BITS_PER_KEY);
        let bit_count = if shared.is_filter_hashed {
            key_count * HASHED_BITS_PER_KEY
        } else {
            sample.span as usize / 4 * 5
        };
        if is_exact_set && !shared.is_filter_hashed {
            builder.build_filter(&mut shared, bit_count);
            let bounds = *builder.bounds.lock();
            executor.check_cancellation()?;
            if bounds.get_span() < 32 * shared.filter.len() as u64 {
                return Ok(Some(Self { bounds, is_filter_exact: true, ..shared }));
            }
        }
        let mut hashed_count = key_count;
        if sample.is_dense(key_count, MAX_WINDOW_SLOTS_PER_KEY) {
            shared.index.allocate_window(&sample);
            hashed_count = builder.fill_window(&mut shared.index);
        }
        if hashed_count > 0 && !builder.has_duplicates.load(Relaxed) {
            shared.index.allocate_slots(key_count, get_slot_count(hashed_count));
            builder.fill_slots(&mut shared.index);
        }
        let is_filter_useful = if shared.is_filter_hashed {
            bit_count <= MAX_HASHED_FILTER_BITS
        } else {
            !sample.is_dense(key_count, 1)
        };
        if is_filter_useful && shared.filter.is_empty() && !builder.has_duplicates.load(Relaxed) {
            builder.build_filter(&mut shared, bit_count);
        }
        executor.check_cancellation()?;
        shared.bounds = builder.bounds.into_inner();
        Ok((!builder.has_duplicates.into_inner()).then_some(shared))
    }

    #[inline(always)]
    pub fn fingerprint<K: Hash + ?Sized>(&self, key: &K) -> u64 {
        self.hasher.fingerprint(key)
    }

    /// Returns false only if no key has `fingerprint`. It has no branch that depends on the result.
    #[inline(always)]
    pub fn may_contain(&self, fingerprint: u64) -> bool {
        let input = if self.is_filter_hashed { self.hasher.hash(fingerprint) } else { fingerprint };
        let (word, bit) = locate_bit(input, self.filter.len());
        let passes_filter = word >= self.filter.len() || self.filter[word] & bit != 0;
        passes_filter & self.bounds.contains(fingerprint)
    }

    /// Returns whether a key has `fingerprint`, if the filter alone can tell. It has no branch that
    /// depends on the result.
    #[inline(always)]
    pub fn test_exact_filter(&self, fingerprint: u64) -> Option<bool> {
        if !self.is_filter_exact {
            return None;
        }
        let (word, bit) = locate_bit(fingerprint, self.filter.len());
        Some((self.filter[word] & bit != 0) & self.bounds.contains(fingerprint))
    }

    /// See [`KeyIndex::prefetch`].
    pub fn prefetch(&self, fingerprints: &[u64], entries: *const u8, entry_size: usize) {
        self.index.prefetch(&self.hasher, fingerprints, entries, entry_size);
    }

    /// See [`KeyIndex::get_candidate`].
    #[inline(always)]
    pub fn get_candidate(&self, fingerprint: u64) -> Option<usize> {
        self.index.get_candidate(&self.hasher, fingerprint)
    }

    /// Returns the index of the key with `fingerprint` for which `is_match` is true.
    pub fn search(&self, fingerprint: u64, is_match: &dyn Fn(usize) -> bool) -> Option<usize> {
        self.index.search(&self.hasher, fingerprint, |key| is_match(key).then_some(key)).ok()
    }
}

impl IndexBuilder<'_> {
    /// Calls `visit` with the first index and the fingerprints of each batch of keys, in parallel,
    /// until a duplicate is found or the query is cancelled.
    fn for_each_batch(&self, visit: &(dyn Fn(usize, &[u64]) + Sync)) {
        let read = |start, output: &mut [u64]| (self.read_keys)(&self.hasher, start, output);
        self.executor.for_each_index(self.key_count.div_ceil(TASK_LEN), &|task| {
            if !self.has_duplicates.load(Relaxed) {
                let keys = task * TASK_LEN..self.key_count.min((task + 1) * TASK_LEN);
                let mut own_bounds = FingerprintBounds::default();
                for_each_batch(keys, &read, |start, fingerprints| {
                    for fingerprint in fingerprints {
                        own_bounds.include(*fingerprint);
                    }
                    visit(start, fingerprints);
                    !self.has_duplicates.load(Relaxed) && !self.executor.options().is_cancelled()
                });
                let bounds = &mut *self.bounds.lock();
                *bounds = bounds.union(own_bounds);
            }
        });
    }

    fn check_duplicate(&self, first: usize, second: usize) -> bool {
        let is_duplicate = (self.are_equal)(first, second);
        if is_duplicate {
            self.has_duplicates.store(true, Relaxed);
        }
        is_duplicate
    }

    /// Returns the number of keys that are outside the window, or whose slot has another key.
    fn fill_window(&self, index: &mut KeyIndex) -> usize {
        let layout = index.layout;
        let window = as_atomic(&mut index.window);
        let rejected_count = AtomicUsize::new(0);
        self.for_each_batch(&|start, fingerprints| {
            for fingerprint in fingerprints {
                let offset = fingerprint.wrapping_sub(layout.window_start) as usize;
                prefetch(window.as_ptr().wrapping_add(offset));
            }
            for (key, fingerprint) in (start..).zip(fingerprints) {
                if let Some(offset) = layout.get_window_offset(*fingerprint, window.len()) {
                    match window[offset].compare_exchange(0, encode_entry(key), Relaxed, Relaxed) {
                        Ok(_) => continue,
                        Err(other) => self.check_duplicate(other as usize - 1, key),
                    };
                }
                rejected_count.fetch_add(1, Relaxed);
            }
        });
        rejected_count.into_inner()
    }

    /// Inserts the keys that are not in the window.
    fn fill_slots(&self, index: &mut KeyIndex) {
        let KeyIndex { layout, window, slots, .. } = index;
        let slots = as_atomic(slots);
        self.for_each_batch(&|start, fingerprints| {
            for fingerprint in fingerprints {
                let (slot, _) = layout.locate(self.hasher.hash(*fingerprint));
                prefetch(slots.as_ptr().wrapping_add(slot));
            }
            for (key, fingerprint) in (start..).zip(fingerprints) {
                let offset = layout.get_window_offset(*fingerprint, window.len());
                if offset.is_some_and(|offset| window[offset] == encode_entry(key)) {
                    continue;
                }
                let (first_slot, tag) = layout.locate(self.hasher.hash(*fingerprint));
                // The bound matters only if an inconsistent `Hash` has filled all slots.
                for slot in first_slot..first_slot + slots.len() {
                    let slot = &slots[slot & (slots.len() - 1)];
                    let claim = slot.compare_exchange(0, tag | encode_entry(key), Relaxed, Relaxed);
                    let Err(value) = claim else { break };
                    let other = layout.decode_slot(value, tag);
                    if other.is_some_and(|other| self.check_duplicate(other, key)) {
                        break;
                    }
                }
            }
        });
        assert!(index.slots.contains(&0), "a key's `Hash` returned inconsistent values");
    }

    /// Gives `shared` a filter of at least `bit_count` bits.
    fn build_filter(&self, shared: &mut SharedIndex, bit_count: usize) {
        shared.filter = vec![0; (bit_count.max(MIN_FILTER_BITS) / 32).next_power_of_two()];
        let is_hashed = shared.is_filter_hashed;
        let filter = as_atomic(&mut shared.filter);
        let locate = |fingerprint: u64| {
            let input = if is_hashed { self.hasher.hash(fingerprint) } else { fingerprint };
            locate_bit(input, filter.len())
        };
        self.for_each_batch(&|_, fingerprints| {
            for fingerprint in fingerprints {
                prefetch(&raw const filter[locate(*fingerprint).0]);
            }
            for fingerprint in fingerprints {
                let (word, bit) = locate(*fingerprint);
                filter[word].fetch_or(bit, Relaxed);
            }
        });
    }
}

/// Returns the word and the bit mask of `input` in a filter of `word_count` words.
#[inline(always)]
fn locate_bit(input: u64, word_count: usize) -> (usize, u32) {
    ((input / 32) as usize & word_count.wrapping_sub(1), 1 << (input % 32))
}

/// Unlike a vector of atomics, a vector of zeroed integers is allocated without touching its pages.
fn as_atomic(values: &mut [u32]) -> &[AtomicU32] {
    const { assert!(align_of::<AtomicU32>() == align_of::<u32>()) };
    // SAFETY: both types have the same size, alignment and valid values. The exclusive borrow
    // excludes non-atomic accesses while the result is in use.
    unsafe { slice::from_raw_parts(ptr::from_mut(values).cast(), values.len()) }
}
