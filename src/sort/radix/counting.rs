//! A counting sort for numbers with few distinct values: each thread counts its values in a hash
//! table, and the slice is then overwritten with the runs of equal values.
#![allow(unsafe_code)]

use super::words::{Word, count_bits};
use crate::sort::erased::{BATCH_LEN, ErasedSlice};
use crate::sort::executor::copy_task_len;
use crate::sort::indices::{FIBONACCI_MULTIPLIER, sample_indices};
use crate::sort::key::field::NumberEncoding;
use crate::sort::key::layout::KeyPosition;

/// The sample that estimates the range of the values. A larger one errs less often, and delays every
/// sort of numbers.
const SAMPLE_LEN: usize = 32;
/// The largest table for values from a narrow range. A larger one would not fit in the L2 cache.
const MAX_DIRECT_BITS: u32 = 16;
/// The largest table for other values. It also bounds the time lost if there are too many.
const MAX_HASHED_BITS: u32 = 14;
/// The number of slots for each hashed value. More cause fewer collisions, and admit fewer values.
const SLOTS_PER_HASHED_VALUE: usize = 4;
/// The longest probe sequence. It keeps the time linear if the values collide.
const MAX_PROBES: usize = 32;
/// The tables may take this fraction of the slice's size. Larger ones cost more to clear and merge
/// than counting saves.
const TABLE_FRACTION: usize = 4;
/// A smaller table holds too few values to be worth an attempt.
const MIN_TABLE_BITS: u32 = 4;

/// Sorts `items` if they are numbers with few distinct values, and returns whether it did.
pub(super) fn try_sort(items: &mut ErasedSlice<'_>, thread_count: usize) -> bool {
    let executor = items.executor();
    let Some(encoding) = items.number_encoding() else { return false };
    let Some(hasher) = choose_hasher(items, encoding, thread_count) else { return false };

    let chunk_len = items.len().div_ceil(thread_count);
    let chunks = items.reborrow().into_chunks(chunk_len);
    let mut tables: Vec<_> = (0..chunks.len()).map(|_| None).collect();
    executor.for_each(chunks.zip(&mut tables), |(chunk, table)| {
        *table = count_words(chunk, hasher);
    });
    let Some(Some(total)) = tables.into_iter().reduce(|a, b| a?.merge(&b?)) else { return false };

    let runs = total.into_runs(encoding);
    let task_len = copy_task_len(items.item_size());
    let tasks = items.reborrow().into_chunks(task_len).enumerate();
    executor.for_each_to_completion(tasks, |(index, chunk)| match chunk.item_size() {
        1 => write_runs::<u8>(chunk, index * task_len, &runs),
        2 => write_runs::<u16>(chunk, index * task_len, &runs),
        4 => write_runs::<u32>(chunk, index * task_len, &runs),
        _ => write_runs::<u64>(chunk, index * task_len, &runs),
    });
    true
}

/// Maps a word to the first slot of its probe sequence.
#[derive(Clone, Copy)]
struct SlotHasher {
    base: u64,
    multiplier: u64,
    table_bits: u32,
    max_distinct: usize,
}

impl SlotHasher {
    #[inline(always)]
    fn get_slot(self, word: u64) -> usize {
        let hash = word.wrapping_sub(self.base).wrapping_mul(self.multiplier);
        (hash >> (u64::BITS - self.table_bits)) as usize
    }
}

fn choose_hasher(
    items: &ErasedSlice<'_>,
    encoding: NumberEncoding,
    thread_count: usize,
) -> Option<SlotHasher> {
    let table_bytes = items.len() * items.item_size() / TABLE_FRACTION / thread_count;
    let max_bits = (table_bytes / size_of::<WordCount>()).checked_ilog2()?;
    if max_bits < MIN_TABLE_BITS {
        return None;
    }
    let mut min = u64::MAX;
    let mut max = 0;
    for index in sample_indices(items.len(), SAMPLE_LEN) {
        let word = items.read_word(index, KeyPosition::default());
        min = min.min(word);
        max = max.max(word);
    }
    // The sample underestimates the range, so add a margin.
    let margin = (max - min) / 8;
    let range_bits = count_bits((max - min).saturating_add(2 * margin)).min(encoding.bits);
    if range_bits <= max_bits.min(MAX_DIRECT_BITS) {
        // This multiplier selects the low bits, so the words of the range do not collide. The table
        // has spare slots for outliers, if it is small anyway.
        let table_bits = range_bits.max(max_bits.min(u8::BITS));
        let multiplier = 1 << (u64::BITS - table_bits);
        let base = min.saturating_sub(margin);
        return Some(SlotHasher { base, multiplier, table_bits, max_distinct: 1 << table_bits });
    }
    let table_bits = max_bits.min(MAX_HASHED_BITS);
    let max_distinct = (1 << table_bits) / SLOTS_PER_HASHED_VALUE;
    Some(SlotHasher { base: 0, multiplier: FIBONACCI_MULTIPLIER, table_bits, max_distinct })
}

/// A slot of a [`CountTable`]. It is free if `count` is zero.
#[derive(Clone, Copy, Default)]
struct WordCount {
    word: u64,
    count: usize,
}

/// A hash table of counters with linear probing.
struct CountTable {
    slots: Vec<WordCount>,
    distinct_count: usize,
    hasher: SlotHasher,
}

/// A run of equal numbers in the sorted slice.
struct NumberRun {
    raw_bits: u64,
    end_index: usize,
}

/// Returns `None` if there are too many distinct words.
fn count_words(items: ErasedSlice<'_>, hasher: SlotHasher) -> Option<CountTable> {
    let slots = vec![WordCount::default(); 1 << hasher.table_bits];
    let mut table = CountTable { slots, distinct_count: 0, hasher };
    let mut words = [0; BATCH_LEN];
    for batch in items.into_chunks(BATCH_LEN) {
        let words = &mut words[..batch.len()];
        batch.read_words(KeyPosition::default(), words);
        batch.prefetch_ahead(1);
        for &word in &*words {
            let slot = &mut table.slots[hasher.get_slot(word)];
            if slot.word == word && slot.count > 0 {
                slot.count += 1;
            } else {
                table.add(word, 1)?;
            }
        }
    }
    Some(table)
}

impl CountTable {
    /// The index of the slot that holds `word`, or of the free slot where it belongs.
    fn find_slot(&self, word: u64) -> Option<usize> {
        let first_index = self.hasher.get_slot(word);
        (first_index..first_index + MAX_PROBES)
            .map(|index| index & (self.slots.len() - 1))
            .find(|&index| self.slots[index].count == 0 || self.slots[index].word == word)
    }

    /// Returns `None` if the table is full.
    fn add(&mut self, word: u64, count: usize) -> Option<()> {
        let index = self.find_slot(word)?;
        let slot = &mut self.slots[index];
        self.distinct_count += usize::from(slot.count == 0);
        *slot = WordCount { word, count: slot.count + count };
        (self.distinct_count <= self.hasher.max_distinct).then_some(())
    }

    fn iter(&self) -> impl Iterator<Item = &WordCount> {
        self.slots.iter().filter(|slot| slot.count > 0)
    }

    fn merge(mut self, other: &Self) -> Option<Self> {
        for slot in other.iter() {
            self.add(slot.word, slot.count)?;
        }
        Some(self)
    }

    fn into_runs(self, encoding: NumberEncoding) -> Vec<NumberRun> {
        let mut words = Vec::with_capacity(self.distinct_count);
        words.extend(self.iter().map(|slot| slot.word));
        words.sort_unstable();
        let mut end_index = 0;
        let to_run = |&word: &u64| {
            end_index += self.slots[self.find_slot(word).expect("the word is in the table")].count;
            NumberRun { raw_bits: encoding.decode(word), end_index }
        };
        words.iter().map(to_run).collect()
    }
}

/// Overwrites `chunk`, which starts at `index` in the slice, with its part of `runs`.
fn write_runs<W: Word>(mut chunk: ErasedSlice<'_>, mut index: usize, runs: &[NumberRun]) {
    // SAFETY: each run holds the bits of an item that was counted.
    let mut numbers = unsafe { chunk.as_raw_numbers::<W>() }.expect("the items are numbers");
    for run in &runs[runs.partition_point(|run| run.end_index <= index)..] {
        let (front, rest) = numbers.split_at_mut(numbers.len().min(run.end_index - index));
        front.fill(W::truncate(run.raw_bits));
        if rest.is_empty() {
            break;
        }
        numbers = rest;
        index = run.end_index;
    }
}
