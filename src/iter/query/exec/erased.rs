//! Vectors and slices whose item type is known only at run time.
//!
//! Code that only stores, moves or drops items uses them, and is compiled once instead of once for
//! each query. Only the methods with a type parameter access an item, and those are `unsafe`.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::{ptr, slice};

use typeid::ConstTypeId;

use crate::platform::pages;

/// The layout and the destructor of a type that is `Send`.
pub struct ItemType {
    id: ConstTypeId,
    layout: Layout,
    drop_items: Option<unsafe fn(*mut u8, usize)>,
    grow: unsafe fn(&mut Allocation, usize, usize),
}

impl ItemType {
    /// # Safety
    ///
    /// No container of this item type may hold an item for longer than `T`'s lifetimes allow, or be
    /// appended to one whose item type differs only in lifetimes.
    pub const unsafe fn of<T: Send>() -> &'static Self {
        unsafe fn drop_items<T>(start: *mut u8, len: usize) {
            // SAFETY: the caller owns `len` items at `start`, and gives them up.
            unsafe { ptr::slice_from_raw_parts_mut(start.cast::<T>(), len).drop_in_place() };
        }

        unsafe fn grow<T>(allocation: &mut Allocation, len: usize, additional: usize) {
            // SAFETY: the caller passes an allocation for `T` with `len` items. It remains the owner
            // if `reserve` panics, because the vector is never dropped.
            let mut vec = ManuallyDrop::new(unsafe { allocation.to_vec::<T>(len) });
            pages::reserve(&mut vec, additional);
            allocation.start = vec.as_mut_ptr().cast();
            allocation.capacity = vec.capacity();
        }

        const {
            &Self {
                id: ConstTypeId::of::<T>(),
                layout: Layout::new::<T>(),
                drop_items: if mem::needs_drop::<T>() { Some(drop_items::<T>) } else { None },
                grow: grow::<T>,
            }
        }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn needs_drop(&self) -> bool {
        self.drop_items.is_some()
    }
}

/// Calls `body` with `size`, which is a constant in the common cases. A copy of one item then
/// compiles to a few moves instead of a call.
#[inline(always)]
pub fn with_constant_size(size: usize, mut body: impl FnMut(usize)) {
    match size {
        4 => body(4),
        8 => body(8),
        16 => body(16),
        24 => body(24),
        32 => body(32),
        size => body(size),
    }
}

/// Owns `len` items at the start of `capacity` borrowed slots.
pub struct ErasedSlice<'a> {
    start: *mut u8,
    len: usize,
    capacity: usize,
    item_type: &'static ItemType,
    slots: PhantomData<&'a mut ()>,
}

// SAFETY: every item type is `Send`.
unsafe impl Send for ErasedSlice<'_> {}
// SAFETY: a shared reference gives only the items' addresses, not access to them.
unsafe impl Sync for ErasedSlice<'_> {}

impl ErasedSlice<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline(always)]
    pub fn item_type(&self) -> &'static ItemType {
        self.item_type
    }

    /// Returns the address of the slot at `index`, which is not checked.
    #[inline]
    pub fn get_address(&self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index.wrapping_mul(self.item_type.size()))
    }

    /// # Safety
    ///
    /// `T` must be the item type, and no other thread may access the items.
    #[inline(always)]
    pub unsafe fn as_slice<T>(&self) -> &[T] {
        if self.len == 0 {
            // `start` may be misaligned.
            &[]
        } else {
            // SAFETY: the first `len` slots are initialised.
            unsafe { slice::from_raw_parts(self.start.cast(), self.len) }
        }
    }

    /// # Safety
    ///
    /// `T` must be the item type.
    #[inline(always)]
    pub unsafe fn pop_front<T>(&mut self) -> Option<T> {
        if self.len == 0 {
            return None;
        }
        let first = self.start.cast::<T>();
        self.start = first.wrapping_add(1).cast();
        self.len -= 1;
        self.capacity -= 1;
        // SAFETY: `first` held an item, and is outside the slice from here on.
        Some(unsafe { first.read() })
    }

    /// # Safety
    ///
    /// `T` must be the item type.
    #[inline(always)]
    pub unsafe fn push<T>(&mut self, item: T) {
        assert!(!self.is_full(), "`ErasedSlice::push` needs a free slot");
        // SAFETY: the slot at `len` is within the capacity.
        unsafe { self.start.cast::<T>().add(self.len).write(item) };
        self.len += 1;
    }

    /// Moves all items of `other` to the end. Panics if their type differs.
    pub fn append(&mut self, other: &mut ErasedSlice<'_>) {
        assert!(other.is_empty() || self.item_type.id == other.item_type.id, "item types differ");
        assert!(other.len <= self.capacity - self.len, "no slots for {} items", other.len);
        let byte_count = other.len * self.item_type.size();
        // SAFETY: the destination is within the capacity, and `other` gives up its items.
        unsafe { self.get_address(self.len).copy_from_nonoverlapping(other.start, byte_count) };
        self.len += mem::take(&mut other.len);
    }

    /// Removes the first `slot_count` slots, or all if there are fewer, with their items.
    #[inline]
    pub fn split_off_front(&mut self, slot_count: usize) -> Self {
        let capacity = slot_count.min(self.capacity);
        let front = Self { len: capacity.min(self.len), capacity, ..*self };
        self.start = self.get_address(capacity);
        self.len -= front.len;
        self.capacity -= capacity;
        front
    }

    /// Gives up the items without dropping them.
    pub fn forget_items(&mut self) {
        self.len = 0;
    }

    /// Replaces the items with those at `indices`, in that order. The others are forgotten.
    ///
    /// # Safety
    ///
    /// `indices` must be distinct and less than `len`, and their slots must still hold items.
    pub unsafe fn select(&mut self, indices: &[u16]) {
        let byte_count = indices.len() * self.item_type.size();
        let mut scratch = Vec::<u8>::with_capacity(byte_count);
        let copies = scratch.as_mut_ptr();
        let start = self.start;
        with_constant_size(
            self.item_type.size(),
            #[inline(always)]
            |size| {
                for (position, index) in indices.iter().enumerate() {
                    let item = start.wrapping_add(usize::from(*index) * size);
                    // SAFETY: `item` is within the slice, and `scratch` has a slot for each index.
                    unsafe { copies.add(position * size).copy_from_nonoverlapping(item, size) };
                }
            },
        );
        // SAFETY: distinct indices are at most `len`, so their copies fit in the slice.
        unsafe { start.copy_from_nonoverlapping(copies, byte_count) };
        self.len = indices.len();
    }
}

impl Drop for ErasedSlice<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop_items) = self.item_type.drop_items.filter(|_| self.len > 0) {
            // SAFETY: the slice owns these items.
            unsafe { drop_items(self.start, self.len) };
        }
    }
}

/// The buffer of a `Vec` of `item_type`. There is none if `capacity` is zero.
struct Allocation {
    start: *mut u8,
    capacity: usize,
    item_type: &'static ItemType,
}

// SAFETY: it gives no access to the buffer's contents.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// # Safety
    ///
    /// `T` must be the item type, `len` items must be initialised, and the caller must not drop both
    /// `self` and the result.
    unsafe fn to_vec<T>(&self, len: usize) -> Vec<T> {
        if self.capacity == 0 {
            return Vec::new();
        }
        // SAFETY: `start` and `capacity` come from a `Vec<T>`.
        unsafe { Vec::from_raw_parts(self.start.cast(), len, self.capacity) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let layout = self.item_type.layout;
        let size = layout.size() * self.capacity;
        if size > 0 {
            // SAFETY: a `Vec` has allocated `start` with this layout.
            unsafe {
                alloc::dealloc(self.start, Layout::from_size_align_unchecked(size, layout.align()));
            }
        }
    }
}

/// A vector. The default one has no capacity, and its item type is `()`.
pub struct ErasedVec {
    /// It starts at `allocation`, and is dropped first.
    items: ErasedSlice<'static>,
    allocation: Allocation,
}

impl Default for ErasedVec {
    fn default() -> Self {
        // SAFETY: `()` has no lifetime.
        Self::with_capacity(unsafe { ItemType::of::<()>() }, 0)
    }
}

impl Deref for ErasedVec {
    type Target = ErasedSlice<'static>;

    #[inline(always)]
    fn deref(&self) -> &ErasedSlice<'static> {
        &self.items
    }
}

impl ErasedVec {
    /// Creates a vector that [is full](ErasedSlice::is_full) at exactly `capacity` items.
    pub fn with_capacity(item_type: &'static ItemType, capacity: usize) -> Self {
        let start = ptr::dangling_mut();
        let mut vec = Self {
            items: ErasedSlice { start, len: 0, capacity: 0, item_type, slots: PhantomData },
            allocation: Allocation { start, capacity: 0, item_type },
        };
        vec.reserve(capacity);
        vec.items.capacity = capacity;
        vec
    }

    /// # Safety
    ///
    /// As for [`ItemType::of`].
    pub unsafe fn from_vec<T: Send>(vec: Vec<T>) -> Self {
        // SAFETY: the caller guarantees the lifetime.
        let item_type = unsafe { ItemType::of::<T>() };
        let (start, len, capacity) = vec.into_raw_parts();
        let start = start.cast();
        let items = ErasedSlice { start, len, capacity, item_type, slots: PhantomData };
        Self { items, allocation: Allocation { start, capacity, item_type } }
    }

    pub fn reserve(&mut self, additional: usize) {
        if self.items.capacity - self.len() < additional {
            // SAFETY: `grow` belongs to the item type, and the allocation holds `len` items.
            unsafe {
                (self.items.item_type.grow)(&mut self.allocation, self.items.len, additional)
            };
            self.items.start = self.allocation.start;
            self.items.capacity = self.allocation.capacity;
        }
    }

    /// Moves the items to a slice, and keeps the allocation.
    pub fn drain(&mut self) -> ErasedSlice<'_> {
        let len = mem::take(&mut self.items.len);
        ErasedSlice { len, capacity: len, slots: PhantomData, ..self.items }
    }

    /// Returns an empty slice over the free slots.
    pub fn get_spare_slots(&mut self) -> ErasedSlice<'_> {
        let start = self.get_address(self.len());
        let capacity = self.items.capacity - self.len();
        ErasedSlice { start, len: 0, capacity, slots: PhantomData, ..self.items }
    }

    /// # Safety
    ///
    /// The first `len` slots must hold items that have no other owner.
    pub unsafe fn set_len(&mut self, len: usize) {
        debug_assert!(len <= self.items.capacity);
        self.items.len = len;
    }

    /// Panics if the vector is full.
    ///
    /// # Safety
    ///
    /// `T` must be the item type.
    #[inline(always)]
    pub unsafe fn push<T>(&mut self, item: T) {
        // SAFETY: the caller guarantees the item type.
        unsafe { self.items.push(item) };
    }

    /// # Safety
    ///
    /// `T` must be the item type, unless the vector is empty.
    #[inline(always)]
    pub unsafe fn as_mut_slice<T>(&mut self) -> &mut [T] {
        let ErasedSlice { start, len, .. } = self.items;
        // SAFETY: the first `len` slots are initialised. Without items, `start` may be misaligned.
        if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(start.cast(), len) } }
    }

    /// # Safety
    ///
    /// `T` must be the item type, unless the vector has never had capacity.
    pub unsafe fn into_vec<T>(self) -> Vec<T> {
        let vec = ManuallyDrop::new(self);
        // SAFETY: the caller guarantees the item type, and `vec` is not dropped.
        unsafe { vec.allocation.to_vec(vec.len()) }
    }
}
