//! `HashMap` and `HashSet`.
//!
//! std's tables accept items on one thread only. The other threads produce the items and, where
//! keys repeat often, remove duplicates.
//!
//! How many duplicates they remove depends on the schedule, but a table's iteration order depends
//! on its capacity. So the capacity follows only from the number of items before deduplication and
//! the number of distinct keys. With a fixed hasher, the order is then the same on every run.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::{iter, mem};

use foldhash::fast::RandomState;

use crate::iter::collect::chunk_list::ChunkList;
use crate::iter::pipeline::{Block, Source, Stage, outputs, yield_of};
use crate::iter::terminal::{Collector, collect_with, push_block_scalar};
use crate::iter::traits::extend::{ParallelExtend, collect_by_extending};
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};

/// A run tests this many entries for duplicates. A larger sample detects rarer duplicates, and
/// wastes more hashing where there are none.
const SAMPLE_LEN: usize = 1024;
/// With fewer duplicates in the sample, hashing every key twice costs more than it saves.
const MIN_SAMPLE_DUPLICATES: usize = SAMPLE_LEN / 16;
/// The words of the bitmap that counts those duplicates. Fewer would count more collisions.
const SAMPLE_BITMAP_WORDS: usize = SAMPLE_LEN;
/// More slots would detect more duplicates, and take longer to initialise.
const CACHE_SLOT_COUNT: usize = 1 << 14;
/// A full table grows by up to this factor. A larger one rehashes less, and leaves more capacity
/// unused where keys repeat.
const TABLE_GROWTH: usize = 16;
/// A table gets at least this capacity, if there are as many items. Less would add rehashes.
const MIN_TABLE_CAPACITY: usize = 1024;

/// The entries of a run in source order, without some of those that repeat a key. As in std's
/// tables, the first key and the last value remain.
pub(crate) struct DedupBuffer<K, V> {
    /// The entries that arrived before deduplication was disabled.
    deduplicated: Vec<(K, V)>,
    mode: DedupMode,
    rest: ChunkList<(K, V)>,
    removed_count: usize,
}

enum DedupMode {
    Sampling,
    /// For each hash, the index of the latest entry with it. A collision only lets a duplicate
    /// through, so keys chosen to collide cost no more than others.
    Enabled(Box<[u32]>, RandomState),
    Disabled,
}

impl<K, V> Default for DedupBuffer<K, V> {
    fn default() -> Self {
        let rest = ChunkList::default();
        Self { deduplicated: Vec::new(), mode: DedupMode::Sampling, rest, removed_count: 0 }
    }
}

impl<K: Eq + Hash + Send, V: Send> DedupBuffer<K, V> {
    pub(crate) fn collect(entries: impl ParallelIterator<Item = (K, V)>) -> Self {
        collect_with(entries.into_pipeline(), &DedupCollector)
    }

    pub(crate) fn len(&self) -> usize {
        self.deduplicated.len() + self.rest.len()
    }

    pub(crate) fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        iter::once(self.deduplicated).chain(self.rest.into_chunks()).flatten()
    }

    /// Inserts the entries into `table`, whose methods the other parameters are.
    ///
    /// The table grows as soon as it is full. Otherwise `insert` would grow it even for a duplicate.
    #[inline]
    fn fill_table<M>(
        self,
        table: &mut M,
        len: impl Fn(&M) -> usize,
        capacity: impl Fn(&M) -> usize,
        reserve: impl Fn(&mut M, usize),
        insert: impl Fn(&mut M, (K, V)),
    ) {
        let max_len = len(table) + self.len() + self.removed_count;
        let grow_if_full = |table: &mut M| {
            if len(table) == capacity(table) {
                reserve(table, get_growth_step(len(table), max_len));
            }
        };
        grow_if_full(table);
        self.into_entries().for_each(|entry| {
            insert(table, entry);
            grow_if_full(table);
        });
    }

    #[inline]
    fn push(&mut self, (key, value): (K, V)) {
        match &mut self.mode {
            DedupMode::Disabled => self.rest.push((key, value)),
            DedupMode::Sampling => {
                self.deduplicated.push((key, value));
                if self.deduplicated.len() == SAMPLE_LEN {
                    self.evaluate_sample();
                }
            }
            DedupMode::Enabled(cache, hasher) => {
                let latest = &mut cache[hasher.hash_one(&key) as usize % CACHE_SLOT_COUNT];
                if let Some(entry) = self.deduplicated.get_mut(*latest as usize)
                    && entry.0 == key
                {
                    entry.1 = value;
                    self.removed_count += 1;
                    return;
                }
                match u32::try_from(self.deduplicated.len()) {
                    Ok(index) if index < u32::MAX => *latest = index,
                    _ => self.mode = DedupMode::Disabled,
                }
                self.deduplicated.push((key, value));
            }
        }
    }

    #[cold]
    fn evaluate_sample(&mut self) {
        let hasher = RandomState::default();
        let mut bitmap = vec![0_u64; SAMPLE_BITMAP_WORDS];
        let mut duplicate_count = 0;
        for (key, _) in &self.deduplicated {
            let hash = hasher.hash_one(key);
            let word = &mut bitmap[(hash >> 32) as usize % SAMPLE_BITMAP_WORDS];
            let bit = 1 << (hash % 64);
            duplicate_count += usize::from(*word & bit != 0);
            *word |= bit;
        }
        if duplicate_count < MIN_SAMPLE_DUPLICATES {
            self.mode = DedupMode::Disabled;
            return;
        }
        self.mode = DedupMode::Enabled(vec![u32::MAX; CACHE_SLOT_COUNT].into(), hasher);
        for entry in mem::replace(&mut self.deduplicated, Vec::with_capacity(SAMPLE_LEN)) {
            self.push(entry);
        }
    }
}

struct DedupCollector;

impl<K: Eq + Hash + Send, V: Send> Collector<(K, V)> for DedupCollector {
    type Acc = DedupBuffer<K, V>;

    #[inline(always)]
    fn push(&self, buffer: &mut Self::Acc, entry: (K, V)) {
        buffer.push(entry);
    }

    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = (K, V)>>(
        &self,
        buffer: &mut Self::Acc,
        block: Block<'_, S, G>,
    ) {
        if const { yield_of::<S, G>().is_one() } {
            let len = block.block_context.len();
            let chunk = match buffer.mode {
                DedupMode::Disabled => buffer.rest.reserve(len),
                DedupMode::Sampling if len < SAMPLE_LEN - buffer.deduplicated.len() => {
                    if buffer.deduplicated.is_empty() {
                        let remaining_len = block.block_context.remaining_len();
                        buffer.deduplicated.reserve(remaining_len.min(SAMPLE_LEN));
                    }
                    &mut buffer.deduplicated
                }
                _ => return push_block_scalar(self, buffer, block),
            };
            return chunk.extend(outputs(block.source.into_items(), block.stage, block.state));
        }
        push_block_scalar(self, buffer, block);
    }

    fn append(&self, buffer: &mut Self::Acc, later: Self::Acc) {
        buffer.mode = DedupMode::Disabled;
        buffer.rest.append(later.deduplicated.into());
        buffer.rest.append(later.rest);
        buffer.removed_count += later.removed_count;
    }
}

/// How many more entries to reserve in a full table of `len` entries, which may reach `max_len`.
///
/// The capacities are `max_len` divided by powers of [`TABLE_GROWTH`]. If all keys are distinct,
/// the last rehash therefore moves only a small part of them.
fn get_growth_step(len: usize, max_len: usize) -> usize {
    let mut capacity = max_len;
    while capacity / TABLE_GROWTH > len.max(MIN_TABLE_CAPACITY) {
        capacity /= TABLE_GROWTH;
    }
    capacity.saturating_sub(len)
}

impl<K: Eq + Hash + Send, V: Send, S: BuildHasher + Send> ParallelExtend<(K, V)>
    for HashMap<K, V, S>
{
    fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, par_iter: I) {
        let buffer = DedupBuffer::collect(par_iter.into_par_iter());
        let insert = |map: &mut Self, (key, value)| _ = map.insert(key, value);
        buffer.fill_table(self, Self::len, Self::capacity, Self::reserve, insert);
    }
}

impl<T: Eq + Hash + Send, S: BuildHasher + Send> ParallelExtend<T> for HashSet<T, S> {
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        let buffer = DedupBuffer::collect(par_iter.into_par_iter().map(|item| (item, ())));
        let insert = |set: &mut Self, (item, ())| _ = set.insert(item);
        buffer.fill_table(self, Self::len, Self::capacity, Self::reserve, insert);
    }
}

impl<K: Eq + Hash + Send, V: Send, S: BuildHasher + Default + Send> FromParallelIterator<(K, V)>
    for HashMap<K, V, S>
{
    fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(par_iter: I) -> Self {
        collect_by_extending(par_iter)
    }
}

impl<T: Eq + Hash + Send, S: BuildHasher + Default + Send> FromParallelIterator<T>
    for HashSet<T, S>
{
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        collect_by_extending(par_iter)
    }
}
