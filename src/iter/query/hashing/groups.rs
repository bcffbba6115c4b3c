//! Grouping all items by key, as a parallel counting sort.
//!
//! 1. Each run stores its items in order, each with the index of its key's entry in the run's table.
//!    The entry counts them.
//! 2. Merging the tables gives each group's length, and each entry's offset within its group.
//! 3. Each run copies its items to their groups. All runs write to a dominant key's group at once.
//!
//! The runs own the items until all have been copied, so a cancellation drops each item once.
#![allow(unsafe_code)]

use std::hash::Hash;
use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use super::collector::read_rows;
use super::index::encode_entry;
use super::kernel::{TableContext, TypedKernel};
use super::merge::{CHUNK_LEN, Chunk, limit_threads, merge_segments};
use super::row::{EntryUpdater, Row};
use super::table::{LazyLog, Segment, Table, TableKind};
use crate::iter::pipeline::{Options, Pipeline, Source};
use crate::iter::query::exec::{
    ErasedList, ErasedSlice, ErasedVec, Interrupted, ItemType, PhaseExecutor, assemble,
    with_constant_size,
};
use crate::platform::pages;
use crate::platform::prefetch::prefetch;
use crate::pool;

/// How many items ahead a destination is prefetched: memory latency against line fill buffers.
const PREFETCH_DISTANCE: usize = 16;
/// Up to this many destinations, two cache lines of each stay in the second-level cache, so each
/// item prefetches its group's next line instead.
const MAX_CACHED_CURSORS: usize = 1 << 12;
const CACHE_LINE_BYTES: usize = 64;
/// The number of items or groups between two checks for a cancellation, where each may fault on a
/// huge page, which takes up to a millisecond. A token with a deadline reads the clock, which costs as
/// much as copying a few items.
const FAULTS_PER_CHECK: usize = 8;
/// The least number of items for each thread, because starting a parallel phase takes longer.
const MIN_PARALLEL_ITEMS: usize = 1 << 13;

/// Returns each key of `rows` with a vector of its values, in order of first appearance.
pub fn group_into_vecs<R: Row<Value: Send>>(
    mut rows: impl Pipeline<Item = R>,
    options: &mut Options,
) -> Result<Vec<(R::Key, Vec<R::Value>)>, Interrupted> {
    let (source, stage) = rows.open(options);
    let kernel = TypedKernel::new(ItemLogger);
    let context = &kernel.create_context(options, source.len());
    create_vecs(context, read_rows(&kernel, context, source, &stage, false).into_segments(context)?)
}

/// `context` must have entries with keys of type `K`, and logs of `T`.
fn create_vecs<K: Send, T: Send>(
    context: &TableContext<'_>,
    segments: Vec<Segment>,
) -> Result<Vec<(K, Vec<T>)>, Interrupted> {
    // SAFETY: the entries and the groups have these types, and each group is a vector of its own with
    // capacity for `range`. `distribute_items` initialises that many items before it succeeds.
    unsafe {
        let group_type = ItemType::of::<(K, Vec<T>)>();
        let (groups, links) = distribute_items(
            context,
            segments,
            mem::offset_of!((K, usize), 1),
            group_type,
            &|keys, range, output| {
                let (key, _) = keys.pop_front::<(K, usize)>()?;
                let mut items = Vec::<T>::new();
                pages::reserve(&mut items, range.len());
                let destination = items.as_mut_ptr().cast();
                output.push((key, items));
                Some(destination)
            },
        )?;
        let mut groups = groups.into_vec::<(K, Vec<T>)>();
        for (index, link) in list_first_links(&links).enumerate() {
            // Items with a destructor are dropped by their groups, so those need their lengths.
            if !mem::needs_drop::<T>()
                && index.is_multiple_of(CHUNK_LEN)
                && context.options.is_cancelled()
            {
                return Err(Interrupted);
            }
            groups[index].1.set_len(link.count.load(Relaxed));
        }
        Ok(groups)
    }
}

/// Returns each key of `rows` with the range of its values, in order of first appearance, and all
/// values in one vector.
pub fn group_into_ranges<K: Hash + Eq + Send, T: Send>(
    rows: Vec<(K, T)>,
    options: &Options,
) -> Result<(Vec<(K, Range<usize>)>, Vec<T>), Interrupted> {
    let item_count = rows.len();
    let kernel = TypedKernel::<(K, T), _>::new(ItemLogger);
    let context = &kernel.create_context(options, item_count);
    // SAFETY: the rows, the entries and the groups have these types. The groups' ranges are disjoint
    // and cover `item_count` slots, which `distribute_items` initialises before it succeeds.
    unsafe {
        let segments = fold_stored_rows(context, ErasedVec::from_vec(rows))?;
        let mut items = ErasedVec::with_capacity(ItemType::of::<T>(), item_count);
        let group_type = ItemType::of::<(K, Range<usize>)>();
        let (groups, _) = distribute_items(
            context,
            segments,
            mem::offset_of!((K, usize), 1),
            group_type,
            &|keys, range, output| {
                let (key, _) = keys.pop_front::<(K, usize)>()?;
                assert!(range.end <= item_count, "the groups must have {item_count} items");
                let destination = items.get_address(range.start);
                output.push((key, range));
                Some(destination)
            },
        )?;
        items.set_len(item_count);
        Ok((groups.into_vec(), items.into_vec()))
    }
}

/// Adds `rows` to one table for each thread.
fn fold_stored_rows(
    context: &TableContext<'_>,
    mut rows: ErasedVec,
) -> Result<Vec<Segment>, Interrupted> {
    let part_len = rows.len().div_ceil(pool::current_num_threads()).max(MIN_PARALLEL_ITEMS);
    let mut rest = rows.drain();
    let mut parts = Vec::new();
    while !rest.is_empty() {
        parts.push(rest.split_off_front(part_len));
    }
    let executor = PhaseExecutor::new(context.options)?;
    let segments = executor.map(parts, |rows| {
        let mut table = Table::default();
        table.fold_rows(context, rows);
        table.segment
    })?;
    executor.check_cancellation()?;
    Ok(segments)
}

/// A value and the index of its entry, without padding.
#[repr(C, packed)]
struct LoggedItem<T> {
    item: T,
    entry_index: u32,
}

/// Appends each value to its table's log. The state of an entry is the number of its values.
struct ItemLogger;

impl<T: Send> EntryUpdater<T> for ItemLogger {
    type State = usize;

    const IS_LOGGED: bool = true;

    #[inline(always)]
    fn get_kind() -> TableKind {
        TableKind::Logged
    }

    #[inline(always)]
    fn create(&self, item: T, index: usize, log: &mut LazyLog) -> usize {
        // It checks that the index fits in `u32`.
        encode_entry(index);
        let mut item_count = 0;
        self.update(&mut item_count, item, index, log);
        item_count
    }

    #[inline(always)]
    fn update(&self, item_count: &mut usize, item: T, index: usize, log: &mut LazyLog) {
        let log = log.get_or_insert_default();
        *item_count += 1;
        // SAFETY: a log belongs to one kernel, which has one value type, and ends with its operator.
        unsafe { log.push(LoggedItem { item, entry_index: index as u32 }) };
    }

    /// The links of the entries receive their counts before the merge.
    fn merge(&self, _: &mut usize, _: usize) {}
}

/// What is known about one entry, at the index of the entry's ID.
///
/// One task writes each field in each phase. The join at the end of a phase orders those accesses
/// before later ones, so all are `Relaxed`.
struct EntryLink {
    /// The number of the entry's items. After the merge it is the length of the group in a key's
    /// first entry, and the offset within the group in the others.
    count: AtomicUsize,
    /// The ID of the key's first entry plus one, or zero in that entry.
    first: AtomicUsize,
    /// In a first entry, the start of the group's memory.
    destination: AtomicPtr<u8>,
}

fn list_first_links(links: &[EntryLink]) -> impl Iterator<Item = &EntryLink> {
    links.iter().filter(|link| link.first.load(Relaxed) == 0)
}

/// Moves the first entry of a slice to the output, as a group whose items have the given range among
/// all items. Returns the address for those items, or `None` if there is no entry.
type CreateGroup<'a> =
    dyn Fn(&mut ErasedSlice<'_>, Range<usize>, &mut ErasedSlice<'_>) -> Option<*mut u8> + Sync + 'a;

/// Creates the groups, and moves the items of the segments' logs to them. After a failure the
/// destinations own no items.
///
/// # Safety
///
/// Each entry must have its number of items at the byte offset `count_offset`. Each address from
/// `create_group` must be valid for writes of the group's items, and overlap no other. Each
/// log must hold the [`LoggedItem`]s of the groups' item type.
unsafe fn distribute_items(
    context: &TableContext<'_>,
    mut segments: Vec<Segment>,
    count_offset: usize,
    group_type: &'static ItemType,
    create_group: &CreateGroup<'_>,
) -> Result<(ErasedVec, Box<[EntryLink]>), Interrupted> {
    let mut logs = Vec::with_capacity(segments.len());
    let mut entry_count = 0;
    let mut item_count = 0;
    for segment in &mut segments {
        let first_id = entry_count;
        entry_count += segment.entries.len();
        let log = segment.log.take().unwrap_or_default();
        item_count += log.len();
        logs.push((first_id..entry_count, *log));
    }
    // SAFETY: zero is a valid value of each of a link's atomics.
    let links: Box<[EntryLink]> = unsafe { Box::new_zeroed_slice(entry_count).assume_init() };
    let options = context.options;
    let executor = PhaseExecutor::new(options)?;
    let item_executor = executor.limit_to_one_thread_if(item_count < MIN_PARALLEL_ITEMS);
    let executor = &limit_threads(&executor, &segments);
    executor.for_each_index(segments.len(), &|segment_index| {
        let entries = &segments[segment_index].entries;
        for (index, link) in links[logs[segment_index].0.clone()].iter().enumerate() {
            if index.is_multiple_of(CHUNK_LEN) && options.is_cancelled() {
                return;
            }
            // SAFETY: the segment has an entry for each of these links, and the caller guarantees
            // the offset.
            let count =
                unsafe { entries.get_address(index).add(count_offset).cast::<usize>().read() };
            link.count.store(count, Relaxed);
        }
    });
    executor.check_cancellation()?;

    let link_entries = |first_id: usize, later_id: usize| {
        let first = &links[first_id];
        let later = &links[later_id];
        let offset = first.count.load(Relaxed);
        first.count.store(offset + later.count.load(Relaxed), Relaxed);
        later.count.store(offset, Relaxed);
        later.first.store(first_id + 1, Relaxed);
    };
    let chunks = merge_segments(context, executor, &mut segments, Some(&link_entries))?;
    let groups = create_groups(executor, chunks, &links, group_type, create_group)?;
    drop(segments);

    // SAFETY: the merge has given each entry a range of its group, with the length of its count.
    item_executor.for_each_mut(&mut logs, &|(ids, log)| unsafe {
        copy_items(log, ids.clone(), &links, options);
    })?;
    for (_, log) in &mut logs {
        for items in log.iter_mut() {
            items.drain().forget_items();
        }
    }
    // The groups own the items, so a cancellation must not fail this parallel release of the memory.
    _ = item_executor.for_each_mut(&mut logs, &|(_, log)| *log = ErasedList::default());
    Ok((groups, links))
}

/// Calls `create_group` for each remaining entry of `chunks`, and stores its result in the link.
fn create_groups(
    executor: &PhaseExecutor,
    chunks: Vec<Chunk<'_>>,
    links: &[EntryLink],
    group_type: &'static ItemType,
    create_group: &CreateGroup<'_>,
) -> Result<ErasedVec, Interrupted> {
    let list_links =
        |chunk: &Chunk<'_>| list_first_links(&links[chunk.first_id..]).take(chunk.get_key_count());
    let item_counts = executor.map(&chunks, |chunk| {
        list_links(chunk).map(|link| link.count.load(Relaxed)).sum::<usize>()
    })?;
    let mut parts = Vec::with_capacity(chunks.len());
    let mut start = 0;
    for (chunk, item_count) in chunks.into_iter().zip(item_counts) {
        parts.push((chunk.get_key_count(), (chunk, start)));
        start += item_count;
    }
    assemble(executor, group_type, parts, &|(chunk, end), output| {
        let links = list_links(chunk);
        let keys = chunk.restore_order();
        for (index, link) in links.enumerate() {
            if index.is_multiple_of(FAULTS_PER_CHECK) && executor.options().is_cancelled() {
                return;
            }
            let start = *end;
            *end += link.count.load(Relaxed);
            let destination = create_group(keys, start..*end, output);
            link.destination.store(destination.expect("each first link has an entry"), Relaxed);
        }
    })
}

/// Copies each item of `log`, whose entries have `ids`, to its group, until the query is cancelled.
///
/// # Safety
///
/// Each entry's destination and offset must be valid for writes of its items, and `log` must hold
/// their [`LoggedItem`]s.
unsafe fn copy_items(
    log: &mut ErasedList,
    ids: Range<usize>,
    links: &[EntryLink],
    options: &Options,
) {
    let Some(logged_type) = log.iter_mut().next().map(|items| items.item_type()) else { return };
    let item_size = logged_type.size() - size_of::<u32>();
    let mut cursors = Vec::with_capacity(ids.len());
    for own_links in links[ids].chunks(CHUNK_LEN) {
        if options.is_cancelled() {
            return;
        }
        cursors.extend(own_links.iter().map(|link| {
            match link.first.load(Relaxed) {
                0 => link.destination.load(Relaxed),
                first => (links[first - 1].destination.load(Relaxed))
                    .wrapping_add(link.count.load(Relaxed) * item_size),
            }
        }));
    }
    let has_many_cursors = cursors.len() > MAX_CACHED_CURSORS;
    for items in log.iter_mut() {
        let first_item = items.get_address(0);
        let len = items.len();
        let part_len = if options.token().is_some() { FAULTS_PER_CHECK } else { len };
        for start in (0..len).step_by(part_len) {
            if options.is_cancelled() {
                return;
            }
            let cursors = &mut cursors[..];
            with_constant_size(
                item_size,
                #[inline(always)]
                move |size| {
                    let get_item = |position: usize| {
                        first_item.wrapping_add(position * (size + size_of::<u32>()))
                    };
                    // SAFETY: each position is below `len`, so it has a `LoggedItem`.
                    let get_entry_index = |position| unsafe {
                        get_item(position).add(size).cast::<u32>().read_unaligned() as usize
                    };
                    let end = len.min(start + part_len);
                    let copy_item = |cursors: &mut [*mut u8], position| {
                        let cursor = &mut cursors[get_entry_index(position)];
                        let destination = mem::replace(cursor, cursor.wrapping_add(size));
                        // SAFETY: the caller guarantees that the cursor has a slot for this item.
                        unsafe { destination.copy_from_nonoverlapping(get_item(position), size) };
                        destination
                    };
                    if !has_many_cursors {
                        for position in start..end {
                            prefetch(copy_item(cursors, position).wrapping_add(CACHE_LINE_BYTES));
                        }
                        return;
                    }
                    for position in start..end {
                        if position + 2 * PREFETCH_DISTANCE < len {
                            let upcoming = get_entry_index(position + 2 * PREFETCH_DISTANCE);
                            prefetch(cursors.as_ptr().wrapping_add(upcoming));
                            prefetch(cursors[get_entry_index(position + PREFETCH_DISTANCE)]);
                        }
                        copy_item(cursors, position);
                    }
                },
            );
        }
    }
}
