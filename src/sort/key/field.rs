//! The description of one primitive field of a key.

/// The location, type and direction of a number or string within a key.
#[derive(Clone, Copy)]
pub(in crate::sort) struct Field {
    /// The number of references to follow from the key, before `offset` applies.
    pub(super) indirections: u8,
    /// The field's offset in bytes.
    pub(super) offset: u8,
    pub(super) is_descending: bool,
    pub(super) kind: FieldKind,
}

#[derive(Clone, Copy)]
pub(super) enum FieldKind {
    /// A number of 1, 2, 4 or 8 bytes.
    Number {
        size: u8,
        format: NumberFormat,
    },
    Bytes(ByteContainer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberFormat {
    Unsigned,
    Signed,
    Float,
}

/// The types whose order is the lexicographic order of their bytes.
#[derive(Clone, Copy)]
pub(super) enum ByteContainer {
    String,
    Str,
    BoxedStr,
    Vec,
    Slice,
    BoxedSlice,
}

/// The bytes of a string in one word. The word's low byte holds the number of bytes that remain from
/// the word's offset, capped at `STRING_WORD_BYTES + 1`. It orders a string before its extensions by
/// zero bytes, and shows whether the string continues in another word.
pub(super) const STRING_WORD_BYTES: usize = 7;

impl Field {
    /// The encoding of a numeric field, or `None` for a string.
    pub(super) fn get_encoding(self) -> Option<NumberEncoding> {
        let FieldKind::Number { size, format } = self.kind else { return None };
        let bits = 8 * u32::from(size);
        let all_bits = u64::MAX >> (u64::BITS - bits);
        let sign_bit = 1 << (bits - 1);
        let sign_mask = if format == NumberFormat::Unsigned { 0 } else { sign_bit };
        Some(NumberEncoding {
            bits,
            mask: if self.is_descending { sign_mask ^ all_bits } else { sign_mask },
            negative_mask: if format == NumberFormat::Float { all_bits ^ sign_bit } else { 0 },
        })
    }
}

/// An order-preserving bijection from the bits of a number to an unsigned integer of the same width.
#[derive(Clone, Copy)]
pub(in crate::sort) struct NumberEncoding {
    pub(in crate::sort) bits: u32,
    /// The bits to invert in every number.
    pub(super) mask: u64,
    /// The bits to invert if the sign bit is set: the magnitude of a float.
    pub(super) negative_mask: u64,
}

impl NumberEncoding {
    pub(in crate::sort) fn is_identity(self) -> bool {
        self.mask == 0 && self.negative_mask == 0
    }

    #[inline(always)]
    pub(in crate::sort) fn encode(self, raw: u64) -> u64 {
        self.invert_if_negative(raw) ^ self.mask
    }

    #[inline(always)]
    pub(in crate::sort) fn decode(self, word: u64) -> u64 {
        self.invert_if_negative(word ^ self.mask)
    }

    #[inline(always)]
    fn invert_if_negative(self, raw: u64) -> u64 {
        let sign = raw >> (self.bits - 1);
        raw ^ (sign.wrapping_neg() & self.negative_mask)
    }
}
