//! A sequential iterator as a [`Source`] that is a stream.

use super::buffer::{BufferReader, BufferWriter, ItemRange, create_buffer};
use crate::iter::pipeline::{OPEN_ENDED, ReadAhead, SegmentVisitor, Source};
use crate::iter::sources::OptionSource;
use crate::sync::{Arc, Mutex, Ordering};

/// The size of the buffer for one read-ahead. A larger one needs fewer of those, but
/// does not stay in the first-level cache.
const MAX_BUFFER_BYTES: usize = 24 << 10;
/// How many items that are read singly share one allocation. More would save little time, and keep
/// more memory allocated.
const SINGLE_READS_PER_BUFFER: usize = 64;
/// A larger item is buffered even if it is read singly, or it would enlarge the loop's stack frame.
const MAX_INLINE_ITEM_BYTES: usize = 128;

/// Part of a bridged iterator. Items are never stored inline, so that large ones do not enlarge the
/// stack frames that hold a source.
pub enum BridgeSource<'a, I: Iterator> {
    Empty,
    Items(ItemRange<I::Item>),
    /// All items that have not been split off.
    Rest(Box<IterStream<'a, I>>),
}

/// A borrowed iterator, and the items that have been read from it and not yet taken.
pub struct IterStream<'a, I: Iterator> {
    /// `None` during a read-ahead, and after the iterator has ended or panicked.
    iter: Option<&'a mut I>,
    read_ahead: Option<(BufferReader<I::Item>, Arc<ReturnSlot<'a, I>>)>,
    single_reads: Option<(BufferWriter<I::Item>, BufferReader<I::Item>)>,
}

/// `None` while a read-ahead exists. Afterwards, the next value of [`IterStream::iter`].
type ReturnSlot<'a, I> = Mutex<Option<Option<&'a mut I>>>;

/// The iterator during a read-ahead. Dropping the guard returns it to its stream.
struct IterGuard<'a, I> {
    iter: Option<&'a mut I>,
    return_slot: Arc<ReturnSlot<'a, I>>,
}

impl<I> Drop for IterGuard<'_, I> {
    fn drop(&mut self) {
        *self.return_slot.lock() = Some(self.iter.take());
    }
}

impl<'a, I: Iterator<Item: Send> + Send> IterStream<'a, I> {
    pub(super) fn new(iter: &'a mut I) -> Self {
        Self { iter: Some(iter), read_ahead: None, single_reads: None }
    }

    fn create_buffer(max_len: usize) -> (BufferWriter<I::Item>, BufferReader<I::Item>) {
        create_buffer(max_len.min(MAX_BUFFER_BYTES.div_ceil(size_of::<I::Item>().max(1))))
    }

    /// Takes at most `max_len` items of the read-ahead, without blocking. If the read-ahead has
    /// been dropped and all of its items have been taken, reclaims the iterator and returns `None`.
    fn take_buffered(&mut self, max_len: usize) -> Option<ItemRange<I::Item>> {
        let (reader, return_slot) = self.read_ahead.as_mut()?;
        // The lock keeps the read-ahead from ending between the two checks.
        let mut returned = return_slot.lock();
        let items = reader.take(max_len);
        if items.len() > 0 || returned.is_none() {
            return Some(items);
        }
        self.iter = returned.take().flatten();
        drop(returned);
        self.read_ahead = None;
        None
    }

    /// Takes at most `max_len` buffered items, or else reads one. Returns `None` at the end.
    #[inline]
    fn take(&mut self, max_len: usize) -> Option<ItemRange<I::Item>> {
        if self.read_ahead.is_some()
            && let Some(items) = self.take_buffered(max_len)
        {
            return Some(items);
        }
        let iter = self.iter.take()?;
        self.single_reads.take_if(|(writer, _)| writer.is_full());
        let (writer, reader) =
            self.single_reads.get_or_insert_with(|| Self::create_buffer(SINGLE_READS_PER_BUFFER));
        if !writer.fill(iter, || true) {
            return None;
        }
        self.iter = Some(iter);
        Some(reader.take(1))
    }

    fn start_read_ahead(&mut self, max_len: usize) -> Option<ReadAhead<'a>> {
        let unread = self.take_buffered(1);
        assert!(unread.is_none(), "a read-ahead started before the previous one was consumed");
        let return_slot = Arc::new(Mutex::new(None));
        let mut guard = IterGuard { iter: Some(self.iter.take()?), return_slot };
        let (mut writer, reader) = Self::create_buffer(max_len);
        self.read_ahead = Some((reader, Arc::clone(&guard.return_slot)));
        Some(Box::new(move |is_interrupted| {
            let guard = &mut guard;
            if let Some(iter) = guard.iter.take()
                && writer.fill(iter, || is_interrupted.load(Ordering::Relaxed))
            {
                guard.iter = Some(iter);
            }
        }))
    }
}

impl<I: Iterator<Item: Send> + Send> Source for BridgeSource<'_, I> {
    type Item = I::Item;
    const IS_STREAM: bool = true;

    #[inline(always)]
    fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Items(items) => items.len(),
            Self::Rest(_) => OPEN_ENDED,
        }
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        match self {
            Self::Items(items) => {
                let (front, back) = items.split_at(index);
                (Self::Items(front), Self::Items(back))
            }
            Self::Rest(mut stream) if index > 0 => match stream.take(index) {
                Some(items) => (Self::Items(items), Self::Rest(stream)),
                None => (Self::Empty, Self::Empty),
            },
            unsplit => (Self::Empty, unsplit),
        }
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = I::Item> {
        match self {
            Self::Empty => BridgeIter::Unread(None),
            Self::Items(items) => BridgeIter::Read(items.into_items()),
            Self::Rest(mut stream) => BridgeIter::Unread(stream.iter.take()),
        }
    }

    #[inline(always)]
    fn try_visit_next(&mut self, visitor: &mut impl SegmentVisitor<I::Item>) -> bool {
        if const { size_of::<I::Item>() <= MAX_INLINE_ITEM_BYTES }
            && let Self::Rest(stream) = self
            && stream.read_ahead.is_none()
            && let Some(iter) = stream.iter.take()
            && let Some(item) = iter.next()
        {
            stream.iter = Some(iter);
            visitor.take(OptionSource(Some(item)));
            return true;
        }
        false
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        match self {
            Self::Rest(stream) => stream.start_read_ahead(max_len),
            _ => None,
        }
    }
}

/// Unlike `Either` of two iterators, it makes no copy of a large item in a debug build.
enum BridgeIter<'a, Read, I> {
    Read(Read),
    Unread(Option<&'a mut I>),
}

impl<Read: Iterator, I: Iterator<Item = Read::Item>> Iterator for BridgeIter<'_, Read, I> {
    type Item = Read::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<Read::Item> {
        match self {
            Self::Read(items) => items.next(),
            Self::Unread(Some(iter)) => iter.next(),
            Self::Unread(None) => None,
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Read(items) => items.size_hint(),
            Self::Unread(_) => (0, None),
        }
    }
}
