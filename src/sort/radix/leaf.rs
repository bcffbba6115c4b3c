//! Sorts a range that fits in the cache, on one thread.
//!
//! Numbers of 32 and 64 bits are sorted directly. For any other item, one word of its key is cached
//! and packed with its index into an *entry*. The entries are sorted, and each item is then moved
//! once. Items with equal words are sorted in the same way by their next word.
#![allow(unsafe_code)]

use std::mem::DropGuard;
use std::ops::Range;
use std::ptr;

use super::words::{Word, count_bits, find_bounds, sort_words};
use crate::platform::vector::dispatch;
use crate::sort::comparison::{merge_sort, runs};
use crate::sort::distribution::DistributionPlan;
use crate::sort::erased::{ErasedSlice, specialize_item_size};
use crate::sort::key::field::NumberEncoding;
use crate::sort::key::layout::KeyPosition;

/// The longest leaf. Two digits of the word sort separate most of that many items.
const MAX_LEN: usize = 128 << 10;
/// The most memory that a leaf and its workspace occupy. A larger leaf saves a distribution pass,
/// and misses the L2 cache more often.
const MAX_BYTES: usize = 2 << 20;
/// The lower bound of [`get_max_leaf_len`], for any item size and memory limit.
const MIN_LEN_LIMIT: usize = 64;
/// Up to this length, comparisons cost less than caching words.
const MAX_INSERTION_LEN: usize = 4;

/// The buffers that a thread reuses from leaf to leaf.
#[derive(Default)]
pub(super) struct LeafWorkspace {
    words: Vec<u64>,
    entries: Vec<u64>,
    scratch_64: Vec<u64>,
    scratch_32: Vec<u32>,
    /// Only its spare capacity is used, as items may contain padding and pointers.
    item_bytes: Vec<u8>,
    /// The groups of items that remain to be sorted, each with the first word that may differ.
    pending_groups: Vec<(Range<usize>, KeyPosition)>,
}

/// The longest leaf of a sort of `items` by `plan`, within `memory_limit` bytes.
pub(super) fn get_max_leaf_len(
    items: &ErasedSlice<'_>,
    plan: &DistributionPlan,
    memory_limit: usize,
) -> usize {
    let workspace_size = get_workspace_bytes_per_item(items);
    let is_single_leaf = plan.thread_count == 1 && items.len() <= memory_limit / workspace_size;
    let workspace_limit = if is_single_leaf { memory_limit } else { plan.bytes_per_thread };
    (workspace_limit / workspace_size)
        .min(MAX_BYTES / (workspace_size + items.item_size()))
        .clamp(MIN_LEN_LIMIT, MAX_LEN)
}

/// Whether the items are numbers that a leaf sorts without entries.
pub(super) fn is_sorted_directly(items: &ErasedSlice<'_>) -> bool {
    // The size is tested first, because the encoding takes a search of the key types.
    matches!(items.item_size(), 4 | 8) && items.number_encoding().is_some()
}

/// An upper bound on the size of a [`LeafWorkspace`], for each item of its longest leaf.
pub(super) fn get_workspace_bytes_per_item(items: &ErasedSlice<'_>) -> usize {
    // A word, an entry, its scratch, and a share of `pending_groups`.
    let entry_size = if is_sorted_directly(items) { 0 } else { 4 * size_of::<u64>() };
    entry_size + items.item_size()
}

/// Sorts `items`, whose keys are equal before `position`.
pub(super) fn sort_leaf(
    mut items: ErasedSlice<'_>,
    position: KeyPosition,
    workspace: &mut LeafWorkspace,
) {
    if let Some(encoding) = items.number_encoding() {
        // SAFETY: `sort_numbers` leaves a permutation of the bit patterns.
        if let Some(numbers) = unsafe { items.as_raw_numbers::<u64>() } {
            return sort_numbers(numbers, encoding, &mut workspace.scratch_64);
        }
        // SAFETY: as above.
        if let Some(numbers) = unsafe { items.as_raw_numbers::<u32>() } {
            return sort_numbers(numbers, encoding, &mut workspace.scratch_32);
        }
    }
    let mut next_group = Some((0..items.len(), position));
    while let Some((range, position)) = next_group {
        workspace.sort_group(items.slice(range.clone()), range.start, position);
        next_group = workspace.pending_groups.pop();
    }
}

fn sort_numbers<W: Word>(numbers: &mut [W], encoding: NumberEncoding, scratch: &mut Vec<W>) {
    let scratch = get_buffer(scratch, numbers.len());
    if encoding.is_identity() {
        return sort_words(numbers, scratch, 0);
    }
    map_in_place(numbers, move |raw| encoding.encode(raw));
    let decode_all = |words| map_in_place(words, move |word| encoding.decode(word));
    sort_words(&mut DropGuard::new(numbers, decode_all), scratch, 0);
}

fn map_in_place<W: Word>(words: &mut [W], map: impl Fn(u64) -> u64) {
    dispatch(
        words,
        (),
        map,
        #[inline(always)]
        |words, (), map| {
            for word in words {
                *word = W::truncate(map((*word).into()));
            }
        },
    );
}

/// The first `len` elements of `buffer`, with arbitrary contents.
fn get_buffer<W: Word>(buffer: &mut Vec<W>, len: usize) -> &mut [W] {
    if buffer.len() < len {
        // Free the old buffer first, to stay within the memory limit.
        *buffer = Vec::new();
        *buffer = vec![W::default(); len];
    }
    &mut buffer[..len]
}

impl LeafWorkspace {
    /// Sorts `items` by the first word from `position` that differs among them, and queues the
    /// groups in which that word is equal. `offset` is the index of `items` in the leaf.
    fn sort_group(&mut self, mut items: ErasedSlice<'_>, offset: usize, mut position: KeyPosition) {
        let layout = items.layout();
        let len = items.len();
        if len <= MAX_INSERTION_LEN {
            return items.kernels().sort_by_insertion(items);
        }
        // One comparison for each item recognises duplicates of a long string.
        if layout.has_strings() && runs::sort_if_monotonic(&mut items) {
            return;
        }
        let words = get_buffer(&mut self.words, len);
        let (min, max) = loop {
            if layout.is_end(position) {
                if layout.is_truncated() {
                    merge_sort::sort(items);
                }
                return;
            }
            items.read_words(position, words);
            let (min, max) = find_bounds(words);
            if min < max {
                break (min, max);
            }
            position = layout.advance(position, min);
        };

        let entries = get_buffer(&mut self.entries, len);
        let scratch = get_buffer(&mut self.scratch_64, len);
        let index_mask = sort_entries(words, min, max, entries, scratch);
        let get_index = |entry: &u64| (entry & index_mask) as usize;
        // SAFETY: `sort_entries` stores each index below `len` in exactly one entry.
        unsafe { gather(&mut items, entries.iter().map(get_index), &mut self.item_bytes) };

        if !layout.may_continue_after(position) {
            return;
        }
        let mut start = 0;
        for group in entries.chunk_by(|a, b| words[get_index(a)] == words[get_index(b)]) {
            let range = start..start + group.len();
            start = range.end;
            if group.len() == 1 {
                continue;
            }
            let next_position = layout.advance(position, words[get_index(&group[0])]);
            if layout.is_end(next_position) && !layout.is_truncated() {
                continue;
            }
            if group.len() <= MAX_INSERTION_LEN {
                items.kernels().sort_by_insertion(items.slice(range));
            } else {
                self.pending_groups.push((offset + range.start..offset + range.end, next_position));
            }
        }
    }
}

/// Fills `entries` with the indices of `words`, which lie in `min..=max`, in the order of a stable
/// sort. Returns the mask that extracts the index from an entry.
fn sort_entries(
    words: &[u64],
    min: u64,
    max: u64,
    entries: &mut [u64],
    scratch: &mut [u64],
) -> u64 {
    let index_bits = count_bits(words.len() as u64 - 1);
    let index_mask = (1 << index_bits) - 1;
    // The low bits of a word that do not fit beside the index.
    let dropped_bits = (count_bits(max - min) + index_bits).saturating_sub(u64::BITS);
    for (index, (entry, word)) in entries.iter_mut().zip(words).enumerate() {
        *entry = (word - min) >> dropped_bits << index_bits | index as u64;
    }
    sort_words(entries, scratch, index_bits);
    if dropped_bits == 0 {
        return index_mask;
    }

    let is_tie = |a: &u64, b: &u64| a ^ b <= index_mask;
    let mut rest = entries;
    while let Some(start) = rest.array_windows().position(|[a, b]| is_tie(a, b)) {
        let len = rest[start..].iter().take_while(|entry| is_tie(entry, &rest[start])).count();
        let (group, after) = rest[start..].split_at_mut(len);
        for entry in &mut *group {
            let index = *entry & index_mask;
            let low_bits = (words[index as usize] - min) & ((1 << dropped_bits) - 1);
            *entry = low_bits << index_bits | index;
        }
        sort_words(group, scratch, index_bits);
        rest = after;
    }
    index_mask
}

/// Moves the item at the `i`-th of `sources` to index `i`.
///
/// # Safety
///
/// `sources` must yield each index of `items` exactly once.
unsafe fn gather(
    items: &mut ErasedSlice<'_>,
    sources: impl Iterator<Item = usize>,
    buffer: &mut Vec<u8>,
) {
    let item_size = items.item_size();
    let byte_len = items.len() * item_size;
    if buffer.capacity() < byte_len {
        *buffer = Vec::new();
        buffer.reserve_exact(byte_len);
    }
    let start = items.as_mut_ptr();
    let copies = buffer.as_mut_ptr();
    // SAFETY: both buffers hold `items.len()` items. The slice is overwritten only by the last
    // statement, when `copies` holds each item once.
    unsafe {
        specialize_item_size!(item_size => for (index, source) in sources.enumerate() {
            let item = start.add(source * item_size);
            ptr::copy_nonoverlapping(item, copies.add(index * item_size), item_size);
        });
        ptr::copy_nonoverlapping(copies, start, byte_len);
    }
}
