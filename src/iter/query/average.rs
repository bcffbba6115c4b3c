//! `average`.

use std::iter::Sum;
use std::mem;

use crate::iter::ParallelIterator;
use crate::iter::adaptors::Staged;
use crate::iter::pipeline::{Sink, Stage, Yield};
use crate::sync::Mutex;
use sealed::{Term, Total};

/// The types that [`average`](crate::iter::ParallelQuery::average) accepts: every primitive integer
/// and float, and references to them.
pub trait Number: Term {}

impl<T: Term> Number for T {}

mod sealed {
    pub trait Term {
        /// A type in which the sum of 2^63 terms does not overflow.
        type Total: Total;

        fn widen(&self) -> Self::Total;
    }

    pub trait Total: std::iter::Sum + Send {
        fn to_f64(self) -> f64;
    }
}

pub(super) fn average<I: ParallelIterator<Item: Number>>(iter: I) -> Option<f64> {
    let count = Mutex::new(0);
    let terms = Staged::new(iter.map(|item| item.widen()), CountingStage(&count));
    let total = terms.sum::<<I::Item as Term>::Total>();
    let count = count.into_inner();
    (count > 0).then(|| compute_mean(total, count))
}

pub(super) fn compute_mean(total: impl Total, count: u64) -> f64 {
    total.to_f64() / count as f64
}

/// Counts the items separately, so that the sum stays a vectorised sum of primitives.
/// Each run adds its count to the total when it ends.
struct CountingStage<'a>(&'a Mutex<u64>);

impl<T: Send> Stage<T> for CountingStage<'_> {
    type Out = T;
    /// The number of items in the current run.
    type State = u64;
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        count: &mut u64,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        *count += 1;
        sink.push(acc, item)
    }

    fn flush<K: Sink<T>>(&self, count: &mut u64, acc: K::Acc, _: &mut K) -> K::Acc {
        *self.0.lock() += mem::take(count);
        acc
    }
}

/// A sum of 128-bit integers: `high * 2^64 + low`.
pub struct WideSum {
    high: i128,
    low: u128,
}

impl Sum for WideSum {
    #[inline(always)]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        let add = |a: Self, b: Self| Self { high: a.high + b.high, low: a.low + b.low };
        terms.fold(Self { high: 0, low: 0 }, add)
    }
}

impl Total for WideSum {
    fn to_f64(self) -> f64 {
        let high = self.high + (self.low >> 64) as i128;
        let low = self.low as u64;
        // The halves of a small negative sum nearly cancel, so they are added before rounding.
        match high.checked_mul(1 << 64) {
            Some(high) => (high + i128::from(low)) as f64,
            None => high as f64 * (1_u128 << 64) as f64,
        }
    }
}

impl Total for i128 {
    fn to_f64(self) -> f64 {
        self as f64
    }
}

impl Total for f64 {
    fn to_f64(self) -> f64 {
        self
    }
}

macro_rules! terms {
    ($($number:ty)* => $total:ty, |$value:ident| $widened:expr) => {$(
        impl Term for $number {
            type Total = $total;

            #[inline(always)]
            fn widen(&self) -> $total {
                let $value = *self;
                $widened
            }
        }
    )*};
}

terms!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize => i128, |n| n as i128);
terms!(u128 => WideSum, |n| WideSum { high: (n >> 64) as i128, low: (n as u64).into() });
terms!(i128 => WideSum, |n| WideSum { high: n >> 64, low: (n as u64).into() });
terms!(f32 f64 => f64, |x| x as f64);

macro_rules! borrowed_terms {
    ($($reference:ty),*) => {$(
        impl<T: Term> Term for $reference {
            type Total = T::Total;

            #[inline(always)]
            fn widen(&self) -> T::Total {
                T::widen(self)
            }
        }
    )*};
}

borrowed_terms!(&T, &mut T);
