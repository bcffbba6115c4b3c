//! The accumulators of the keyed operators.

use std::iter::{self, Sum};

use crate::iter::query::hashing::Aggregation;
use crate::primitive::{is_float, is_integer};

/// Counts the values.
pub struct Count;

impl<V> Aggregation<V> for Count {
    type Acc = usize;

    #[inline(always)]
    fn is_exact() -> bool {
        true
    }

    #[inline(always)]
    fn create(&self, _: V) -> usize {
        1
    }

    #[inline(always)]
    fn add(&self, count: usize, _: V) -> usize {
        count + 1
    }

    #[inline(always)]
    fn combine(&self, earlier: usize, later: usize) -> usize {
        earlier + later
    }
}

/// Combines the values with a binary operator.
pub trait Combiner<V>: Sync {
    /// Whether the operator is exactly associative.
    #[inline(always)]
    fn is_exact() -> bool {
        true
    }

    /// Whether the operator takes only a few instructions.
    fn is_cheap() -> bool {
        false
    }

    fn combine(&self, earlier: V, later: V) -> V;
}

/// Reduces the values with a [`Combiner`].
pub struct Reduce<C>(pub C);

impl<V: Send, C: Combiner<V>> Aggregation<V> for Reduce<C> {
    type Acc = V;

    #[inline(always)]
    fn is_exact() -> bool {
        C::is_exact()
    }

    fn is_cheap() -> bool {
        C::is_cheap()
    }

    #[inline(always)]
    fn create(&self, first_value: V) -> V {
        first_value
    }

    #[inline(always)]
    fn add(&self, acc: V, value: V) -> V {
        self.0.combine(acc, value)
    }

    #[inline(always)]
    fn combine(&self, earlier: V, later: V) -> V {
        self.0.combine(earlier, later)
    }
}

impl<V, F: Fn(V, V) -> V + Sync> Combiner<V> for F {
    #[inline(always)]
    fn is_exact() -> bool {
        false
    }

    #[inline(always)]
    fn combine(&self, earlier: V, later: V) -> V {
        self(earlier, later)
    }
}

/// Keeps the first value.
pub struct First;

impl<V> Combiner<V> for First {
    #[inline(always)]
    fn combine(&self, earlier: V, later: V) -> V {
        keep_first(earlier, later)
    }
}

/// Drops `second` and returns `first`. An implicit drop that panics would leak the result instead.
#[inline(always)]
pub fn keep_first<A, B>(first: A, second: B) -> A {
    drop(second);
    first
}

/// Adds two values through `Sum`.
pub struct Addition;

impl<V: Sum> Combiner<V> for Addition {
    #[inline(always)]
    fn is_exact() -> bool {
        is_integer::<V>()
    }

    fn is_cheap() -> bool {
        is_float::<V>()
    }

    #[inline(always)]
    fn combine(&self, earlier: V, later: V) -> V {
        iter::once(earlier).chain(iter::once(later)).sum()
    }
}

/// Adds pairs of a sum and the number of its terms.
pub struct CountedAddition;

impl<V: Sum> Combiner<(V, u64)> for CountedAddition {
    #[inline(always)]
    fn is_exact() -> bool {
        is_integer::<V>()
    }

    fn is_cheap() -> bool {
        is_float::<V>()
    }

    #[inline(always)]
    fn combine(&self, earlier: (V, u64), later: (V, u64)) -> (V, u64) {
        (Addition.combine(earlier.0, later.0), earlier.1 + later.1)
    }
}

/// The closures of `aggregate_by`.
pub struct Fold<ID, FO, C> {
    pub init: ID,
    pub fold: FO,
    pub combine: C,
}

impl<V, A: Send, ID, FO, C> Aggregation<V> for Fold<ID, FO, C>
where
    ID: Fn() -> A + Sync,
    FO: Fn(A, V) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
{
    type Acc = A;

    #[inline(always)]
    fn is_exact() -> bool {
        false
    }

    #[inline(always)]
    fn create(&self, first_value: V) -> A {
        (self.fold)((self.init)(), first_value)
    }

    #[inline(always)]
    fn add(&self, acc: A, value: V) -> A {
        (self.fold)(acc, value)
    }

    fn combine(&self, earlier: A, later: A) -> A {
        (self.combine)(earlier, later)
    }
}
