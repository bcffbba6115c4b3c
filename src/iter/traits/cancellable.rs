//! Terminals that a token can stop.

use std::cmp::Ordering;
use std::iter::{Product, Sum};

use super::ParallelControl;
use crate::iter::adaptors::Configured;
use crate::iter::pipeline::Options;
use crate::iter::{
    FromParallelIterator, Number, ParallelIterator, ParallelQuery, Shareable, SingleError, Try,
};
use crate::task::{CancellationToken, Cancelled};

/// A pipeline that a token can stop, made by
/// [`with_cancellation`](ParallelControl::with_cancellation).
///
/// Each terminal returns the whole result, or [`Cancelled`] if the token was cancelled before it
/// ended. Threads notice within a block of items, and nothing unwinds.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Cancellable<I> {
    base: I,
    token: CancellationToken,
}

/// Repeats [`Cancellable::run`] for each terminal, with the terminal's own signature.
macro_rules! terminals {
    ($(
        $example:literal
        fn $name:ident $(<$($generic:ident),*>)? ($($argument:ident: $type:ty),*) -> $output:ty
        $(where [$($bounds:tt)*])?;
    )*) => {$(
        #[doc = concat!("[`", stringify!($name), "`](Configured#method.", stringify!($name), "), unless cancelled.")]
        ///
        /// # Examples
        ///
        /// ```
        /// # use parlin::prelude::*;
        /// # let token = parlin::CancellationToken::new();
        /// let numbers = (1..=4_u32).into_par_iter().with_cancellation(&token);
        #[doc = concat!("assert_eq!(numbers.", $example, ");")]
        /// ```
        pub fn $name $(<$($generic),*>)? (self $(, $argument: $type)*) -> Result<$output, Cancelled>
        $(where $($bounds)*)?
        {
            self.run(|iter| iter.$name($($argument),*))
        }
    )*};
}

impl<I: ParallelIterator> Cancellable<I> {
    pub(super) fn new(base: I, token: &CancellationToken) -> Self {
        Self { base, token: token.clone() }
    }

    /// Runs any other terminal on the pipeline. What `terminal` returns after a cancellation may
    /// lack items, and is dropped.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// # let token = parlin::CancellationToken::new();
    /// let numbers = (1..=4).into_par_iter().with_cancellation(&token);
    /// assert_eq!(numbers.run(|numbers| numbers.position_first(|n| n == 3)), Ok(Some(2)));
    /// ```
    pub fn run<R>(self, terminal: impl FnOnce(Configured<I>) -> R) -> Result<R, Cancelled> {
        Options::DEFAULT.with_cancellation(&self.token).run_unless_cancelled(self.base, terminal)
    }

    terminals! {
        "for_each(drop), Ok(())"
        fn for_each<OP>(op: OP) -> () where [OP: Fn(I::Item) + Shareable];
        "for_each_init(Vec::new, |scratch, n| scratch.push(n)), Ok(())"
        fn for_each_init<OP, INIT, T>(init: INIT, op: OP) -> ()
            where [OP: Fn(&mut T, I::Item) + Shareable, INIT: Fn() -> T + Shareable];
        "try_for_each(|n| if n < 3 { Ok(()) } else { Err(n) }), Ok(Err(3))"
        fn try_for_each<OP, R>(op: OP) -> R
            where [OP: Fn(I::Item) -> R + Shareable, R: Try<Output = ()> + Send];
        "for_each_ordered(drop), Ok(())"
        fn for_each_ordered<OP>(op: OP) -> () where [OP: FnMut(I::Item)];
        "try_for_each_ordered(|n| if n < 3 { Ok(()) } else { Err(n) }), Ok(Err(3))"
        fn try_for_each_ordered<OP, R>(op: OP) -> R
            where [OP: FnMut(I::Item) -> R, R: Try<Output = ()>];
        "collect::<Vec<_>>(), Ok(vec![1, 2, 3, 4])"
        fn collect<C>() -> C where [C: FromParallelIterator<I::Item>];
        "count(), Ok(4)"
        fn count() -> usize;
        "sum::<u32>(), Ok(10)"
        fn sum<S>() -> S where [S: Send + Sum<I::Item> + Sum<S>];
        "product::<u32>(), Ok(24)"
        fn product<P>() -> P where [P: Send + Product<I::Item> + Product<P>];
        "reduce(|| 0, |a, b| a | b), Ok(7)"
        fn reduce<OP, ID>(identity: ID, op: OP) -> I::Item
            where [OP: Fn(I::Item, I::Item) -> I::Item + Shareable, ID: Fn() -> I::Item + Shareable];
        "reduce_with(|a, b| a | b), Ok(Some(7))"
        fn reduce_with<OP>(op: OP) -> Option<I::Item>
            where [OP: Fn(I::Item, I::Item) -> I::Item + Shareable];
        "min(), Ok(Some(1))"
        fn min() -> Option<I::Item> where [I::Item: Ord];
        "max(), Ok(Some(4))"
        fn max() -> Option<I::Item> where [I::Item: Ord];
        "min_by(|a, b| b.cmp(a)), Ok(Some(4))"
        fn min_by<F>(f: F) -> Option<I::Item> where [F: Fn(&I::Item, &I::Item) -> Ordering + Shareable];
        "max_by(|a, b| b.cmp(a)), Ok(Some(1))"
        fn max_by<F>(f: F) -> Option<I::Item> where [F: Fn(&I::Item, &I::Item) -> Ordering + Shareable];
        "min_by_key(|n| n % 3), Ok(Some(3))"
        fn min_by_key<K, F>(f: F) -> Option<I::Item> where [K: Ord + Send, F: Fn(&I::Item) -> K + Shareable];
        "max_by_key(|n| n % 3), Ok(Some(2))"
        fn max_by_key<K, F>(f: F) -> Option<I::Item> where [K: Ord + Send, F: Fn(&I::Item) -> K + Shareable];
        "find_first(|n| n % 2 == 0), Ok(Some(2))"
        fn find_first<P>(predicate: P) -> Option<I::Item> where [P: Fn(&I::Item) -> bool + Shareable];
        "find_last(|n| n % 2 == 1), Ok(Some(3))"
        fn find_last<P>(predicate: P) -> Option<I::Item> where [P: Fn(&I::Item) -> bool + Shareable];
        "find_any(|n| *n == 2), Ok(Some(2))"
        fn find_any<P>(predicate: P) -> Option<I::Item> where [P: Fn(&I::Item) -> bool + Shareable];
        "average(), Ok(Some(2.5))"
        fn average() -> Option<f64> where [I::Item: Number];
        "first(), Ok(Some(1))"
        fn first() -> Option<I::Item>;
        "last(), Ok(Some(4))"
        fn last() -> Option<I::Item>;
        "nth(2), Ok(Some(3))"
        fn nth(n: usize) -> Option<I::Item>;
        "single(), Ok(Err(parlin::iter::SingleError::Several))"
        fn single() -> Result<I::Item, SingleError>;
        "aggregate(|| 0, |sum, n| sum + n, |a, b| a + b), Ok(10)"
        fn aggregate<A, ID, FO, C>(init: ID, fold: FO, combine: C) -> A
            where [A: Send, ID: Fn() -> A + Shareable, FO: Fn(A, I::Item) -> A + Shareable, C: Fn(A, A) -> A + Shareable];
        "any(|n| n == 5), Ok(false)"
        fn any<P>(predicate: P) -> bool where [P: Fn(I::Item) -> bool + Shareable];
        "all(|n| n < 5), Ok(true)"
        fn all<P>(predicate: P) -> bool where [P: Fn(I::Item) -> bool + Shareable];
    }
}
