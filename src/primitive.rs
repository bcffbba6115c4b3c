//! Tests for primitive types in generic code.
//!
//! Each result depends on the type alone, so an optimised build evaluates it at compile time.

use std::mem::needs_drop;

use castaway::cast;

/// The size of `T`, or zero if its layout shows that it is not a primitive. A branch on this
/// constant keeps the compiler from instantiating an integer path for most other types.
pub(crate) const fn primitive_size<T>() -> usize {
    if needs_drop::<T>() || size_of::<T>() != align_of::<T>() && size_of::<T>() < 8 {
        return 0;
    }
    match size_of::<T>() {
        size @ (1 | 2 | 4 | 8 | 16) => size,
        _ => 0,
    }
}

/// Whether `T` is `f32` or `f64`.
#[inline]
pub(crate) fn is_float<T>() -> bool {
    let probe: &[T] = &[];
    cast!(probe, &[f64]).is_ok() || cast!(probe, &[f32]).is_ok()
}

/// Whether `T` is a primitive integer type.
#[inline]
pub(crate) fn is_integer<T>() -> bool {
    let probe: &[T] = &[];
    macro_rules! is_any_of {
        ($($integer:ty)*) => { $(cast!(probe, &[$integer]).is_ok())||* };
    }
    is_any_of!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize)
}
