//! The total order of floats.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// `f32` or `f64`: the item type of
/// [`par_sort_floats`](crate::slice::ParallelSliceMut::par_sort_floats), and the content of
/// [`TotalOrd`].
pub trait Float: sealed::ToOrderedBits {}

mod sealed {
    pub trait ToOrderedBits {
        type Bits: Ord + std::hash::Hash;

        /// An integer whose order is that of `total_cmp`.
        fn to_ordered_bits(&self) -> Self::Bits;
    }
}

macro_rules! impl_float {
    ($($float:ty => $bits:ty),*) => {$(
        impl Float for $float {}

        impl sealed::ToOrderedBits for $float {
            type Bits = $bits;

            #[inline(always)]
            fn to_ordered_bits(&self) -> $bits {
                // A negative float decreases as its magnitude increases, so invert the magnitude.
                let bits = self.to_bits().cast_signed();
                bits ^ ((bits >> (<$bits>::BITS - 1)) & <$bits>::MAX)
            }
        }
    )*};
}

impl_float!(f32 => i32, f64 => i64);

/// A float as a key: it implements `Ord`, `Eq` and `Hash` in the order of [`f64::total_cmp`].
///
/// `-0.0` is less than `0.0`. A NaN equals itself, and is greater than infinity if its sign is
/// positive, or less than negative infinity otherwise. The sorts and
/// [`order_by`](crate::iter::ParallelQuery::order_by) use a radix sort for this key.
///
/// # Examples
///
/// ```
/// use parlin::TotalOrd;
/// use parlin::prelude::*;
///
/// let mut prices = [("tea", 3.5), ("cake", 4.25), ("water", 0.0)];
/// let max_row = prices.par_iter().order_by_descending(|row| TotalOrd(row.1)).first();
/// assert_eq!(max_row, Some(&("cake", 4.25)));
///
/// prices.par_sort_by_key(|row| TotalOrd(row.1));
/// assert_eq!(prices.map(|row| row.0), ["water", "tea", "cake"]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct TotalOrd<F>(pub F);

impl<F: Float> Ord for TotalOrd<F> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.to_ordered_bits().cmp(&other.0.to_ordered_bits())
    }
}

impl<F: Float> PartialOrd for TotalOrd<F> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<F: Float> PartialEq for TotalOrd<F> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.to_ordered_bits() == other.0.to_ordered_bits()
    }
}

impl<F: Float> Eq for TotalOrd<F> {}

impl<F: Float> Hash for TotalOrd<F> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_ordered_bits().hash(state);
    }
}
