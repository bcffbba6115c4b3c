//! The type-erased slice, and the interface of the loops that need the item type.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

use crate::platform::pages;
use crate::platform::prefetch::prefetch;
use crate::sort::executor::Executor;
use crate::sort::key::column::ColumnVisitor;
use crate::sort::key::field::NumberEncoding;
use crate::sort::key::layout::{KeyLayout, KeyPosition};

/// The items whose keys are computed in one call. More amortise the dynamic dispatch, and fewer
/// keep the batch in the L1 cache.
pub(crate) const BATCH_LEN: usize = 256;
/// The items that a partition tests before it moves any: one for each bit of a mask.
pub(crate) const BLOCK_LEN: usize = u64::BITS as usize;

/// The side of a partition that receives the items that equal the pivot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TieSide {
    Low,
    High,
}

/// The item that a partition compares with.
pub(crate) struct Pivot<'a> {
    /// A slice of one item.
    pub(crate) item: ErasedSlice<'a>,
    pub(crate) ties: TieSide,
}

/// The most buckets of a [`SplitterTree`]. The number of a bucket fits in a byte.
pub(crate) const MAX_TREE_BUCKETS: usize = 1 << u8::BITS;

/// A complete binary search tree of items in Eytzinger layout, in `nodes[1..1 << depth]`. The
/// second child is the lesser, so that a search adds the result of `is_less` to its index.
pub(crate) struct SplitterTree {
    pub(super) nodes: [*const u8; MAX_TREE_BUCKETS],
    pub(super) depth: u32,
}

/// The loops that need the item type or the order. Each panics on a slice of another sort.
pub(crate) trait Kernels: Sync {
    /// The key's layout, and its encoding if each item is a number and its own key.
    fn describe_key(&self) -> (KeyLayout, Option<NumberEncoding>);

    /// Passes the keys of `items` for the criterion with the given index to `visitor`.
    fn visit_keys(&self, items: &ErasedSlice<'_>, criterion: usize, visitor: ColumnVisitor<'_>);

    /// Whether the item of `a` at the first index is less than the item of `b` at the second.
    fn is_less(&self, a: &ErasedSlice<'_>, b: &ErasedSlice<'_>, indices: [usize; 2]) -> bool;

    /// The length of the longest ascending, or strictly descending, prefix. It is at least 1.
    fn count_run(&self, items: &ErasedSlice<'_>, is_descending: bool) -> usize;

    /// Swaps `front` with the reverse of `back`, which is as long.
    fn swap_reversed(&self, front: ErasedSlice<'_>, back: ErasedSlice<'_>);

    /// A stable sort for a few items.
    fn sort_by_insertion(&self, items: ErasedSlice<'_>);

    /// Sorts at most [`MAX_LEAF_LEN`](super::MAX_LEAF_LEN) items, stably if the sort has no
    /// partitions. `scratch` is as long.
    fn sort_leaf(&self, items: ErasedSlice<'_>, scratch: Scratch<'_>);

    /// Sorts items that fit in the cache, with std's `sort_unstable`.
    fn sort_unstable_leaf(&self, items: ErasedSlice<'_>);

    /// Stores the number of splitters that are not greater than each item in `buckets`.
    ///
    /// # Safety
    ///
    /// The splitters must be items of this sort that no other thread accesses.
    unsafe fn classify(&self, items: &ErasedSlice<'_>, tree: &SplitterTree, buckets: &mut [u8]);

    /// Copies two sorted runs to `output`, of their total length, in the order of a stable merge.
    fn merge(&self, left: ErasedSlice<'_>, right: ErasedSlice<'_>, output: Scratch<'_>);

    /// Partitions the concatenation of `stripes`, which consist of whole blocks, around `pivot`.
    /// Returns the length of the low side.
    fn partition_blocks(&self, stripes: &mut [ErasedSlice<'_>], pivot: &Pivot<'_>) -> usize;

    /// Partitions at most one block around `pivot`, and returns the length of the low side.
    fn partition_short(&self, items: ErasedSlice<'_>, pivot: &Pivot<'_>) -> usize;

    /// std's `select_nth_unstable`.
    fn select_with_std(&self, items: ErasedSlice<'_>, index: usize);
}

/// What all slices of one sort have in common.
pub(super) struct SortContext<'a> {
    pub(super) item_layout: Layout,
    pub(super) kernels: &'a dyn Kernels,
    pub(super) executor: &'a dyn Executor,
    /// Looked up on first use, because a short or sorted slice does not need it.
    pub(super) key: OnceLock<(KeyLayout, Option<NumberEncoding>)>,
}

/// The equivalent of `&'a mut [T]` for some `T: Send` that is not zero-sized.
pub(crate) struct ErasedSlice<'a, const IS_INITIALIZED: bool = true> {
    pub(super) start: *mut u8,
    pub(super) len: usize,
    pub(super) context: &'a SortContext<'a>,
    pub(super) borrow: PhantomData<&'a mut ()>,
}

/// The equivalent of `&'a mut [MaybeUninit<T>]`.
pub(crate) type Scratch<'a> = ErasedSlice<'a, false>;

// SAFETY: it is an exclusive borrow of `Send` items, and `SortContext` is `Sync`.
unsafe impl<const IS_INITIALIZED: bool> Send for ErasedSlice<'_, IS_INITIALIZED> {}

impl<'a, const IS_INITIALIZED: bool> ErasedSlice<'a, IS_INITIALIZED> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn item_size(&self) -> usize {
        self.context.item_layout.size()
    }

    /// A second handle to `self[range]`. The caller must keep the two from accessing an item together.
    pub(super) fn alias(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        let start = self.start.wrapping_add(range.start * self.item_size());
        Self { start, len: range.end - range.start, ..*self }
    }

    /// The equivalent of `&mut self[range]`.
    pub(crate) fn slice(&mut self, range: Range<usize>) -> ErasedSlice<'_, IS_INITIALIZED> {
        self.alias(range)
    }

    /// The equivalent of `&mut self[..]`.
    pub(crate) fn reborrow(&mut self) -> ErasedSlice<'_, IS_INITIALIZED> {
        Self { ..*self }
    }

    pub(crate) fn split_at(self, mid: usize) -> (Self, Self) {
        (self.alias(0..mid), self.alias(mid..self.len))
    }

    /// Removes and returns the first `max_len` items, or all of them if there are fewer.
    pub(crate) fn split_off_front(&mut self, max_len: usize) -> Self {
        let front = self.alias(0..max_len.min(self.len));
        *self = self.alias(front.len..self.len);
        front
    }

    /// The equivalent of `chunks_mut`.
    pub(crate) fn into_chunks(
        self,
        chunk_len: usize,
    ) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        (0..self.len.div_ceil(chunk_len))
            .map(move |index| self.alias(index * chunk_len..self.len.min((index + 1) * chunk_len)))
    }
}

impl<'a> ErasedSlice<'a> {
    pub(crate) fn kernels(&self) -> &'a dyn Kernels {
        self.context.kernels
    }

    pub(crate) fn executor(&self) -> &'a dyn Executor {
        self.context.executor
    }

    fn get_key(&self) -> &'a (KeyLayout, Option<NumberEncoding>) {
        self.context.key.get_or_init(|| self.kernels().describe_key())
    }

    pub(crate) fn layout(&self) -> &'a KeyLayout {
        &self.get_key().0
    }

    /// The encoding of the items, if each is a number and its own key.
    pub(crate) fn number_encoding(&self) -> Option<NumberEncoding> {
        self.get_key().1
    }

    /// A pointer to the first item. Borrowing parts of the slice does not invalidate it.
    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.start
    }

    /// Whether `self[a] < self[b]`.
    pub(crate) fn is_less(&self, a: usize, b: usize) -> bool {
        self.kernels().is_less(self, self, [a, b])
    }

    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        if a != b {
            self.alias(a..a + 1).swap_with_slice(self.alias(b..b + 1));
        }
    }

    pub(crate) fn swap_with_slice(self, other: ErasedSlice<'_>) {
        assert!(self.len == other.len && ptr::addr_eq(self.context, other.context));
        // SAFETY: both are exclusive borrows of that many items of the same type.
        unsafe { swap_bytes(self.start, other.start, self.len * self.item_size()) }
    }

    /// Calls `body` with the items, and with uninitialised memory for `len` items.
    pub(crate) fn with_scratch(self, len: usize, body: impl FnOnce(ErasedSlice<'_>, Scratch<'_>)) {
        let alignment = self.context.item_layout.align();
        let mut buffer = Vec::<u8>::new();
        pages::reserve(&mut buffer, len.strict_mul(self.item_size()) + alignment - 1);
        let start = buffer.as_mut_ptr();
        let start = start.wrapping_add(start.addr().wrapping_neg() & (alignment - 1));
        let scratch = Scratch { start, len, context: self.context, borrow: PhantomData };
        body(self, scratch);
    }

    /// Stores the word at `position` of each item's key in `words`.
    pub(crate) fn read_words(&self, position: KeyPosition, words: &mut [u64]) {
        assert_eq!(words.len(), self.len);
        let batches = self.alias(0..self.len).into_chunks(BATCH_LEN);
        for (batch, words) in batches.zip(words.chunks_mut(BATCH_LEN)) {
            self.layout().read_words(position, words, |criterion, visitor| {
                self.kernels().visit_keys(&batch, criterion, visitor);
            });
        }
    }

    /// The word at `position` of the key of the item at `index`.
    pub(crate) fn read_word(&self, index: usize, position: KeyPosition) -> u64 {
        let mut words = [0];
        self.alias(index..index + 1).read_words(position, &mut words);
        words[0]
    }

    /// Prefetches as many items as the slice has, from `distance` times that many after its start.
    pub(crate) fn prefetch_ahead(&self, distance: usize) {
        let byte_len = self.len * self.item_size();
        prefetch_bytes(self.start.wrapping_add(distance * byte_len), byte_len);
    }

    /// The items' bits, if they are numbers of the size of `N`.
    ///
    /// # Safety
    ///
    /// `N` must be an unsigned integer. When the borrow ends, each element must be a bit pattern
    /// that one of the items had, because `char` and `bool` have invalid ones.
    pub(crate) unsafe fn as_raw_numbers<N>(&mut self) -> Option<&mut [N]> {
        let start = self.start.cast::<N>();
        let is_match = self.number_encoding().is_some() && self.item_size() == size_of::<N>();
        // SAFETY: a number has no padding, and the size and alignment match.
        (is_match && start.is_aligned())
            .then(|| unsafe { slice::from_raw_parts_mut(start, self.len) })
    }
}

/// An untyped swap. Unlike `ptr::swap_nonoverlapping` it calls `memcpy`, which uses the widest
/// vectors, also in a debug build.
///
/// # Safety
///
/// `a` and `b` must be valid for reads and writes of `byte_len` bytes, and must not overlap.
pub(crate) unsafe fn swap_bytes(a: *mut u8, b: *mut u8, byte_len: usize) {
    const BUFFER_BYTES: usize = 2048;
    let mut buffer = MaybeUninit::<[u8; BUFFER_BYTES]>::uninit();
    let buffer = buffer.as_mut_ptr().cast::<u8>();
    let mut offset = 0;
    while offset < byte_len {
        let count = BUFFER_BYTES.min(byte_len - offset);
        // SAFETY: `count` bytes remain in both ranges, and fit in the buffer.
        unsafe {
            ptr::copy_nonoverlapping(a.add(offset), buffer, count);
            ptr::copy_nonoverlapping(b.add(offset), a.add(offset), count);
            ptr::copy_nonoverlapping(buffer, b.add(offset), count);
        }
        offset += count;
    }
}

/// Prefetches each cache line of the `byte_len` bytes at `address`, which need not be valid.
pub(crate) fn prefetch_bytes(address: *const u8, byte_len: usize) {
    const CACHE_LINE_BYTES: usize = 64;
    for line in 0..byte_len.div_ceil(CACHE_LINE_BYTES) {
        prefetch(address.wrapping_add(line * CACHE_LINE_BYTES));
    }
}

/// Evaluates `$body` with `$size` as a compile-time constant for the common item sizes, so that
/// copying an item compiles to a few moves instead of a call to `memcpy`.
macro_rules! specialize_item_size {
    ($size:ident => $body:expr) => {
        specialize_item_size!($size => $body; 4 8 12 16 24 32 40 48)
    };
    ($size:ident => $body:expr; $($constant:literal)*) => {
        match $size {
            $($constant => {
                let $size: usize = $constant;
                $body
            })*
            _ => $body,
        }
    };
}

pub(crate) use specialize_item_size;
