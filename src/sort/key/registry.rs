//! The key types that the radix sort supports, and their fields.
//!
//! [`column`](super::column) reads memory according to these descriptions, so each must match its
//! type exactly.

use std::any::TypeId;
use std::cell::Cell;
use std::cmp::Reverse;
use std::mem::offset_of;

use super::field::{ByteContainer, Field, FieldKind, NumberFormat};
use crate::sort::float::TotalOrd;

/// The most fields in a supported type.
const MAX_FIELDS: usize = 3;

/// The fields of a key type, most significant first.
#[derive(Clone, Copy)]
pub(super) struct FieldList([Option<Field>; MAX_FIELDS]);

impl FieldList {
    pub(super) fn iter(self) -> impl Iterator<Item = Field> {
        self.0.into_iter().flatten()
    }

    fn map(self, change: impl Fn(Field) -> Field) -> Self {
        Self(self.0.map(|field| field.map(&change)))
    }
}

/// The fields of the type with the given ID, if it is supported. Lifetimes are ignored.
pub(super) fn find_fields(type_id: TypeId) -> Option<FieldList> {
    find_scalar(type_id).or_else(|| find_tuple(type_id))
}

/// The IDs of a type `K`, of `Reverse<K>` and of `&K`.
struct TypeIds([TypeId; 3]);

impl TypeIds {
    const fn of<K: 'static>() -> Self {
        Self([TypeId::of::<K>(), TypeId::of::<Reverse<K>>(), TypeId::of::<&K>()])
    }

    /// If `type_id` is one of the three, converts the fields of `K` to the fields of that type.
    fn try_match(&self, type_id: TypeId, get_fields: impl Fn() -> FieldList) -> Option<FieldList> {
        Some(match self.0.iter().position(|id| *id == type_id)? {
            0 => get_fields(),
            // `Reverse` is `repr(transparent)`.
            1 => get_fields().map(|field| Field { is_descending: !field.is_descending, ..field }),
            _ => get_fields().map(|field| Field { indirections: field.indirections + 1, ..field }),
        })
    }
}

/// A number or a string.
trait Scalar: 'static {
    const FIELD: Field;
}

impl<K: Scalar> Scalar for Reverse<K> {
    const FIELD: Field = Field { is_descending: !K::FIELD.is_descending, ..K::FIELD };
}

impl<K: Scalar> Scalar for &'static K {
    const FIELD: Field = Field { indirections: K::FIELD.indirections + 1, ..K::FIELD };
}

const fn new_field(kind: FieldKind) -> Field {
    Field { indirections: 0, offset: 0, is_descending: false, kind }
}

const fn new_number<N>(format: NumberFormat) -> FieldKind {
    FieldKind::Number { size: size_of::<N>() as u8, format }
}

macro_rules! define_scalars {
    ($($($scalar:ty),* => $kind:expr;)*) => {
        $($(impl Scalar for $scalar {
            const FIELD: Field = new_field($kind);
        })*)*

        static SCALARS: &[(TypeIds, Field)] = &[
            $($((TypeIds::of::<$scalar>(), <$scalar>::FIELD),)*)*
            $($((TypeIds::of::<&$scalar>(), <&$scalar>::FIELD),)*)*
        ];
    };
}

define_scalars! {
    u8, u16, u32, u64, usize, char, bool => new_number::<Self>(NumberFormat::Unsigned);
    i8, i16, i32, i64, isize => new_number::<Self>(NumberFormat::Signed);
    // `TotalOrd` is `repr(transparent)`. Only `par_sort_floats` looks up a bare float.
    f32, f64, TotalOrd<f32>, TotalOrd<f64> => new_number::<Self>(NumberFormat::Float);
    String => FieldKind::Bytes(ByteContainer::String);
    &'static str => FieldKind::Bytes(ByteContainer::Str);
    Box<str> => FieldKind::Bytes(ByteContainer::BoxedStr);
    Vec<u8> => FieldKind::Bytes(ByteContainer::Vec);
    &'static [u8] => FieldKind::Bytes(ByteContainer::Slice);
    Box<[u8]> => FieldKind::Bytes(ByteContainer::BoxedSlice);
}

fn find_scalar(type_id: TypeId) -> Option<FieldList> {
    SCALARS.iter().find_map(|(type_ids, field)| {
        type_ids.try_match(type_id, || FieldList([Some(*field), None, None]))
    })
}

/// A type that consists of several scalars, none of them behind a reference.
struct Tuple {
    type_ids: TypeIds,
    /// Each scalar with its offset in the tuple.
    members: &'static [(Field, usize)],
}

/// Describes `(A, B)`. Generic constants keep the table's source and its type checking small.
struct Pair<A, B>(A, B);

impl<A: Scalar, B: Scalar> Pair<A, B> {
    const TUPLE: Tuple = Tuple {
        type_ids: TypeIds::of::<(A, B)>(),
        members: &[(A::FIELD, offset_of!((A, B), 0)), (B::FIELD, offset_of!((A, B), 1))],
    };
}

/// Describes `(A, B, C)`.
struct Triple<A, B, C>(A, B, C);

impl<A: Scalar, B: Scalar, C: Scalar> Triple<A, B, C> {
    const TUPLE: Tuple = Tuple {
        type_ids: TypeIds::of::<(A, B, C)>(),
        members: &[
            (A::FIELD, offset_of!((A, B, C), 0)),
            (B::FIELD, offset_of!((A, B, C), 1)),
            (C::FIELD, offset_of!((A, B, C), 2)),
        ],
    };
}

/// Describes a 128-bit integer as two halves, of which `High` has its signedness.
struct WideInteger<K, High>(K, High);

impl<K: 'static, High: Scalar> WideInteger<K, High> {
    const HIGH_OFFSET: usize = if cfg!(target_endian = "little") { 8 } else { 0 };
    const TUPLE: Tuple = Tuple {
        type_ids: TypeIds::of::<K>(),
        members: &[(High::FIELD, Self::HIGH_OFFSET), (u64::FIELD, 8 - Self::HIGH_OFFSET)],
    };
}

/// Every pair of the listed types.
macro_rules! all_pairs {
    ($($member:ty),*) => { all_pairs!(@rows [$($member),*] $($member),*) };
    (@rows $seconds:tt $($first:ty),*) => { &[$(all_pairs!(@row $first $seconds)),*] };
    (@row $first:ty [$($second:ty),*]) => { &[$(Pair::<$first, $second>::TUPLE),*] };
}

/// Every triple of the listed types.
macro_rules! all_triples {
    ($($member:ty),*) => { all_triples!(@planes [$($member),*] $($member),*) };
    (@planes $all:tt $($first:ty),*) => { &[$(all_triples!(@rows $first, $all $all)),*] };
    (@rows $first:ty, $thirds:tt [$($second:ty),*]) => {
        &[$(all_triples!(@row $first, $second, $thirds)),*]
    };
    (@row $first:ty, $second:ty, [$($third:ty),*]) => {
        &[$(Triple::<$first, $second, $third>::TUPLE),*]
    };
}

/// Each additional member type supports more keys, and adds to the library's build time
/// quadratically for pairs and cubically for triples.
static TUPLES: &[&[&[Tuple]]] = &[
    &[&[WideInteger::<u128, u64>::TUPLE, WideInteger::<i128, i64>::TUPLE]],
    all_pairs! {
        u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, char, bool, TotalOrd<f32>, TotalOrd<f64>,
        String, &'static str, Reverse<u32>, Reverse<u64>, Reverse<usize>, Reverse<i32>, Reverse<i64>,
        Reverse<TotalOrd<f64>>
    },
    &[&[Triple::<u8, u8, u8>::TUPLE, Triple::<u16, u16, u16>::TUPLE]],
];

static TRIPLES: &[&[&[Tuple]]] = all_triples!(u32, u64, usize, i32, i64);

fn find_tuple(type_id: TypeId) -> Option<FieldList> {
    thread_local! {
        /// A search of all tuples takes as long as sorting 100 items.
        static LAST_SEARCH: Cell<Option<(TypeId, Option<FieldList>)>> = const { Cell::new(None) };
    }
    if let Some((last_type_id, fields)) = LAST_SEARCH.get()
        && last_type_id == type_id
    {
        return fields;
    }
    let mut tuples = TUPLES.iter().chain(TRIPLES).copied().flatten().copied().flatten();
    let fields = tuples.find_map(|tuple| tuple.type_ids.try_match(type_id, || tuple.get_fields()));
    LAST_SEARCH.set(Some((type_id, fields)));
    fields
}

impl Tuple {
    fn get_fields(&self) -> FieldList {
        FieldList(std::array::from_fn(|index| {
            let (field, offset) = *self.members.get(index)?;
            assert_eq!(field.indirections, 0, "a `Field` cannot describe a reference in a tuple");
            Some(Field { offset: offset as u8, ..field })
        }))
    }
}
