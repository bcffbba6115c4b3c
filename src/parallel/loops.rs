//! Loops over ranges and collections.

use std::ops::{Range, RangeInclusive};

use crate::iter::sources::range::Countable;
use crate::iter::{IntoParallelIterator, ParallelIterator, Shareable, Try};

/// What [`for_range`] loops over: `a..b` or `a..=b`, of any integer type.
pub trait IndexRange: IntoParallelIterator {}

impl<T: Countable> IndexRange for Range<T> {}
impl<T: Countable> IndexRange for RangeInclusive<T> {}

/// Calls `body` with each index of `range`, in parallel and in no particular order.
///
/// # Examples
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// let total = AtomicU64::new(0);
/// parlin::parallel::for_range(1..=100, |i| {
///     total.fetch_add(i, Ordering::Relaxed);
/// });
/// assert_eq!(total.into_inner(), 5050);
/// ```
#[inline]
pub fn for_range<R, F>(range: R, body: F)
where
    R: IndexRange,
    F: Fn(R::Item) + Shareable,
{
    for_each(range, body);
}

/// Calls `body` with each item, in parallel and in no particular order.
///
/// # Examples
///
/// ```
/// let mut positions = vec![0.0, 1.0];
/// parlin::parallel::for_each(&mut positions, |x| *x += 0.5);
/// assert_eq!(positions, [0.5, 1.5]);
/// ```
#[inline]
pub fn for_each<I, F>(items: I, body: F)
where
    I: IntoParallelIterator,
    F: Fn(I::Item) + Shareable,
{
    items.into_par_iter().for_each(body);
}

/// [`for_range`] with a body that can end the loop, by returning an `Err`, a `None` or a `Break`.
///
/// The result is the lowest index's failure, and every lower index has run, as with .NET's
/// `Break`. A few higher ones may have run too.
///
/// # Examples
///
/// ```
/// use std::ops::ControlFlow::{Break, Continue};
///
/// let root = parlin::parallel::try_for_range(0..1000, |i| if i * i > 99 { Break(i) } else { Continue(()) });
/// assert_eq!(root, Break(10));
/// ```
#[inline]
pub fn try_for_range<R, F, T>(range: R, body: F) -> T
where
    R: IndexRange,
    F: Fn(R::Item) -> T + Shareable,
    T: Try<Output = ()> + Send,
{
    try_for_each(range, body)
}

/// [`for_each`] with a body that can end the loop, as [`try_for_range`]'s can.
///
/// # Examples
///
/// ```
/// let check = |text: &'static str| text.parse::<u8>().map(drop).map_err(|_| text);
/// assert_eq!(parlin::parallel::try_for_each(["1", "x", "y"], check), Err("x"));
/// ```
#[inline]
pub fn try_for_each<I, F, T>(items: I, body: F) -> T
where
    I: IntoParallelIterator,
    F: Fn(I::Item) -> T + Shareable,
    T: Try<Output = ()> + Send,
{
    items.into_par_iter().try_for_each(body)
}
