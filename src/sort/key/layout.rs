//! Divides a key into words.
#![allow(unsafe_code)]

use std::any::TypeId;

use super::column::ColumnVisitor;
use super::field::{Field, FieldKind, NumberEncoding, STRING_WORD_BYTES};
use super::registry::find_fields;

/// The fields of an order's criteria, most significant first. A slice sort has one criterion, and
/// each `then_by` adds another.
///
/// The layout ends before the first criterion that the radix sort does not support.
#[derive(Default)]
pub struct KeyLayout {
    fields: Vec<CriterionField>,
    criterion_count: usize,
    is_truncated: bool,
}

struct CriterionField {
    field: Field,
    criterion: usize,
    /// The type that `field` belongs to.
    key_type: TypeId,
}

/// Identifies one word of a key. The default is the first word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::sort) struct KeyPosition {
    field_index: usize,
    /// The offset within a string field.
    byte_offset: usize,
}

impl KeyLayout {
    /// The layout of the criteria that `describe` appends.
    pub(in crate::sort) fn new(describe: fn(&mut Self)) -> Self {
        let mut layout = Self::default();
        describe(&mut layout);
        layout
    }

    /// Appends a criterion whose keys have type `K`.
    #[inline]
    pub(crate) fn push_key<K>(&mut self, is_descending: bool) {
        self.push_key_type(typeid::of::<K>(), is_descending);
    }

    /// Appends a criterion that only comparisons can evaluate.
    pub(crate) fn push_comparator(&mut self) {
        self.is_truncated = true;
    }

    fn push_key_type(&mut self, key_type: TypeId, is_descending: bool) {
        let Some(fields) = find_fields(key_type).filter(|_| !self.is_truncated) else {
            return self.push_comparator();
        };
        for mut field in fields.iter() {
            field.is_descending ^= is_descending;
            self.fields.push(CriterionField { field, criterion: self.criterion_count, key_type });
        }
        self.criterion_count += 1;
    }

    pub(in crate::sort) fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// Whether items whose words are all equal must still be ordered by comparisons.
    pub(in crate::sort) fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    pub(in crate::sort) fn has_strings(&self) -> bool {
        self.fields.iter().any(|entry| matches!(entry.field.kind, FieldKind::Bytes(_)))
    }

    pub(in crate::sort) fn has_several_numbers(&self) -> bool {
        self.fields.len() > 1 && !self.has_strings()
    }

    /// The key's encoding, if the key is a single number of `item_size` bytes.
    pub(in crate::sort) fn get_number_encoding(&self, item_size: usize) -> Option<NumberEncoding> {
        let [CriterionField { field, .. }] = &*self.fields else { return None };
        let is_number = field.indirections == 0 && !self.is_truncated;
        field.get_encoding().filter(|encoding| is_number && encoding.bits as usize / 8 == item_size)
    }

    /// Whether `position` is past the last word.
    pub(in crate::sort) fn is_end(&self, position: KeyPosition) -> bool {
        position.field_index == self.fields.len()
    }

    /// Whether a word or a comparison can follow the word at `position`.
    pub(in crate::sort) fn may_continue_after(&self, position: KeyPosition) -> bool {
        let fields = self.get_word_fields(position);
        self.is_truncated
            || position.field_index + fields.len() < self.fields.len()
            || matches!(fields[0].field.kind, FieldKind::Bytes(_))
    }

    /// The next position in the keys whose word at `position` is `word`.
    pub(in crate::sort) fn advance(&self, position: KeyPosition, word: u64) -> KeyPosition {
        let fields = self.get_word_fields(position);
        let first = fields[0].field;
        let remaining_len = if first.is_descending { !word as u8 } else { word as u8 };
        if matches!(first.kind, FieldKind::Bytes(_)) && remaining_len > STRING_WORD_BYTES as u8 {
            KeyPosition { byte_offset: position.byte_offset + STRING_WORD_BYTES, ..position }
        } else {
            KeyPosition { field_index: position.field_index + fields.len(), byte_offset: 0 }
        }
    }

    /// Reads the word at `position` of each item in a batch. `visit_keys(criterion, visitor)` must
    /// pass the batch's keys for that criterion to `visitor`.
    pub(in crate::sort) fn read_words(
        &self,
        position: KeyPosition,
        words: &mut [u64],
        mut visit_keys: impl FnMut(usize, ColumnVisitor<'_>),
    ) {
        words.fill(0);
        for fields in self.get_word_fields(position).chunk_by(|a, b| a.criterion == b.criterion) {
            visit_keys(fields[0].criterion, &mut |column| {
                for entry in fields {
                    assert_eq!(column.key_type(), entry.key_type);
                    // SAFETY: the registry returned the field for this key type.
                    unsafe { column.read_field(entry.field, position.byte_offset, words) };
                }
            });
        }
    }

    /// One string, or as many consecutive numbers as fit in a word.
    fn get_word_fields(&self, position: KeyPosition) -> &[CriterionField] {
        let fields = &self.fields[position.field_index..];
        let mut word_size = 0;
        let mut number_count = 0;
        for entry in fields {
            match entry.field.kind {
                FieldKind::Number { size, .. } if word_size + size <= 8 => word_size += size,
                _ => break,
            }
            number_count += 1;
        }
        &fields[..number_count.max(1)]
    }
}
