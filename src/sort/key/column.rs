//! Reads one field from each key of a batch.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::slice;

use super::field::{ByteContainer, Field, FieldKind, NumberEncoding, STRING_WORD_BYTES};
use crate::platform::prefetch::prefetch;
use crate::platform::vector::dispatch;

/// A borrowed slice of keys, or of references to keys, with the type erased.
#[derive(Clone, Copy)]
pub struct KeyColumn<'a> {
    start: *const u8,
    len: usize,
    stride: usize,
    /// The number of references to follow from an element of the slice.
    indirections: u8,
    key_type: TypeId,
    borrow: PhantomData<&'a ()>,
}

/// Receives the keys of a batch of items.
pub type ColumnVisitor<'a> = &'a mut dyn FnMut(KeyColumn<'_>);

impl<'a> KeyColumn<'a> {
    #[inline]
    pub(crate) fn from_values<K>(keys: &'a [K]) -> Self {
        Self {
            start: keys.as_ptr().cast(),
            len: keys.len(),
            stride: size_of::<K>(),
            indirections: 0,
            key_type: typeid::of::<K>(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn from_references<K>(keys: &'a [&'a K]) -> Self {
        Self { indirections: 1, key_type: typeid::of::<K>(), ..Self::from_values(keys) }
    }

    pub(super) fn key_type(self) -> TypeId {
        self.key_type
    }

    /// Shifts a numeric `field` of each key into the low bits of its word. For a string, overwrites
    /// the word with the bytes from `byte_offset`.
    ///
    /// # Safety
    ///
    /// `field` must describe a field of [`key_type`](Self::key_type).
    pub(super) unsafe fn read_field(self, field: Field, byte_offset: usize, words: &mut [u64]) {
        assert_eq!(words.len(), self.len);
        // SAFETY: each arm passes the type that `field` describes, or a number of the same size.
        unsafe {
            match field.kind {
                FieldKind::Number { size: 1, .. } => self.read_numbers::<u8>(field, words),
                FieldKind::Number { size: 2, .. } => self.read_numbers::<u16>(field, words),
                FieldKind::Number { size: 4, .. } => self.read_numbers::<u32>(field, words),
                FieldKind::Number { .. } => self.read_numbers::<u64>(field, words),
                FieldKind::Bytes(container) => {
                    self.read_strings(field, container, byte_offset, words);
                }
            }
        }
    }

    /// # Safety
    ///
    /// `index < self.len`, and `field` must describe a field of the key type.
    #[inline(always)]
    unsafe fn get_address(self, index: usize, field: Field) -> *const u8 {
        // SAFETY: the element is in bounds. It is a chain of that many thin references to a value
        // that contains the field at `field.offset`.
        unsafe {
            let mut address = self.start.add(index * self.stride);
            for _ in 0..self.indirections + field.indirections {
                address = address.cast::<*const u8>().read();
            }
            address.add(field.offset.into())
        }
    }

    /// # Safety
    ///
    /// `words.len() == self.len`, and `field` must describe a number of the size of `N`.
    unsafe fn read_numbers<N: Copy + Into<u64>>(self, field: Field, words: &mut [u64]) {
        let encoding = field.get_encoding().expect("the field is a number");
        let indirections = self.indirections + field.indirections;
        if indirections == 0 && self.stride == size_of::<N>() && self.start.cast::<N>().is_aligned()
        {
            // SAFETY: the field fills the whole key, so the column is a slice of numbers.
            let numbers = unsafe { slice::from_raw_parts(self.start.cast::<N>(), self.len) };
            return dispatch(
                numbers,
                words,
                encoding,
                #[inline(always)]
                |numbers, words, encoding| append_numbers(numbers.iter().copied(), words, encoding),
            );
        }
        let mut read_all = |column: Self, field: Field| {
            // SAFETY: guaranteed by the caller.
            let read =
                |index| unsafe { column.get_address(index, field).cast::<N>().read_unaligned() };
            append_numbers((0..column.len).map(read), words, encoding);
        };
        // The constants remove the inner loop of `get_address` in the common cases.
        let direct_field = Field { indirections: 0, ..field };
        match indirections {
            0 => read_all(Self { indirections: 0, ..self }, direct_field),
            1 => read_all(Self { indirections: 1, ..self }, direct_field),
            _ => read_all(self, field),
        }
    }

    /// # Safety
    ///
    /// `words.len() == self.len`, and `field` must describe a `container`.
    unsafe fn read_strings(
        self,
        field: Field,
        container: ByteContainer,
        byte_offset: usize,
        words: &mut [u64],
    ) {
        // SAFETY: guaranteed by the caller, as both loops stay below `self.len`.
        let get_string = |index| unsafe { get_bytes(self.get_address(index, field), container) };
        // A separate loop has no unpredictable branch, so its cache misses overlap.
        for index in 0..self.len {
            let start = get_string(index).as_ptr().wrapping_add(byte_offset);
            prefetch(start);
            // The last byte of the next word, which ties need, may be in another cache line.
            prefetch(start.wrapping_add(2 * STRING_WORD_BYTES));
        }
        let mask = if field.is_descending { u64::MAX } else { 0 };
        for (index, word) in words.iter_mut().enumerate() {
            *word = encode_string(get_string(index), byte_offset) ^ mask;
        }
    }
}

/// Shifts each encoded number into the low bits of its word.
#[inline(always)]
fn append_numbers<N: Into<u64>>(
    numbers: impl Iterator<Item = N>,
    words: &mut [u64],
    encoding: NumberEncoding,
) {
    // This is the same width, as a constant.
    let encoding = NumberEncoding { bits: 8 * size_of::<N>() as u32, ..encoding };
    for (word, raw) in words.iter_mut().zip(numbers) {
        *word = word.unbounded_shl(encoding.bits) | encoding.encode(raw.into());
    }
}

/// # Safety
///
/// `address` must point to a `container` that is borrowed for `'a`.
#[inline(always)]
unsafe fn get_bytes<'a>(address: *const u8, container: ByteContainer) -> &'a [u8] {
    // SAFETY: guaranteed by the caller.
    unsafe {
        match container {
            ByteContainer::String => (*address.cast::<String>()).as_bytes(),
            ByteContainer::Str => (*address.cast::<&str>()).as_bytes(),
            ByteContainer::BoxedStr => (*address.cast::<Box<str>>()).as_bytes(),
            ByteContainer::Vec => &*address.cast::<Vec<u8>>(),
            ByteContainer::Slice => *address.cast::<&[u8]>(),
            ByteContainer::BoxedSlice => &*address.cast::<Box<[u8]>>(),
        }
    }
}

/// The word of `string` at `byte_offset`, in the format described at [`STRING_WORD_BYTES`].
#[inline(always)]
fn encode_string(string: &[u8], byte_offset: usize) -> u64 {
    let rest = string.get(byte_offset..).unwrap_or_default();
    let len = rest.len().min(STRING_WORD_BYTES + 1);
    // Overlapping loads assemble a short string without a loop.
    let padded = if let Some(bytes) = rest.first_chunk() {
        u64::from_be_bytes(*bytes) & !0xFF
    } else if let (Some(head), Some(tail)) = (rest.first_chunk(), rest.last_chunk()) {
        let head = u64::from(u32::from_be_bytes(*head));
        let tail = u64::from(u32::from_be_bytes(*tail));
        head << 32 | tail << (64 - 8 * len)
    } else if len > 0 {
        let shift_byte = |index: usize| u64::from(rest[index]) << (56 - 8 * index);
        shift_byte(0) | shift_byte(len / 2) | shift_byte(len - 1)
    } else {
        0
    };
    padded | len as u64
}
