//! The trait of every parallel iterator.

use std::cmp::Ordering;
use std::collections::LinkedList;
use std::iter::{Product, Sum};

use either::Either;

use super::extend::{ParallelExtend, collect_by_extending};
use super::{FromParallelIterator, IntoParallelIterator, Shareable, Try};
use crate::iter::adaptors::*;
use crate::iter::pipeline::Pipeline;
use crate::iter::plumbing::UnindexedConsumer;
use crate::iter::plumbing::origin::{Foreign, Origin, make_foreign_pipeline};
use crate::iter::reduce::associative::run_to_completion;
use crate::iter::reduce::deterministic::reduce_deterministic;
use crate::iter::reduce::reducer::FnReducer;
use crate::iter::reduce::{arithmetic, find_last, min_max, search, try_reduce};

/// An iterator whose items are processed by several threads at once.
///
/// Adaptors such as [`map`](Self::map) are lazy. A terminal such as [`sum`](Self::sum) runs the
/// pipeline on the pool's idle threads, and returns when it has ended. Closures run in no
/// particular order, but results are those of the sequential iterator. *Source order* is the order
/// in which that would yield the items, and each method says what it promises about it.
///
/// A panic in a closure stops the pipeline. It reaches the caller once the blocks that other
/// threads are running have ended, and every item that the pipeline owned is dropped.
///
/// To iterate over a type of your own, implement [`Source`](crate::iter::Source). To write an
/// adaptor, implement this trait with [`plumbing`](crate::iter::plumbing).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a parallel iterator",
    note = "for a collection, call `par_iter` or `into_par_iter`; for a sequential iterator, call `par_bridge`",
    note = "for a type of your own, implement `parlin::iter::Source`, and call `parlin::iter::from_source`"
)]
pub trait ParallelIterator: Sized + Send {
    /// What the iterator yields.
    type Item: Send;

    /// Passes the items to `consumer`, and returns its result. This is the method that an iterator
    /// of your own implements; see [`plumbing`](crate::iter::plumbing).
    fn drive_unindexed<C>(self, consumer: C) -> C::Result
    where
        C: UnindexedConsumer<Self::Item>;

    /// The number of items, if it is known in advance.
    ///
    /// `Some` promises that [`drive_unindexed`](Self::drive_unindexed) splits its consumer only
    /// with `split_at`, at the items' true indices.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..9).into_par_iter().map(|n| n * n).opt_len(), Some(9));
    /// assert_eq!((0..9).into_par_iter().filter(|n| n % 2 == 0).opt_len(), None);
    /// ```
    fn opt_len(&self) -> Option<usize> {
        None
    }

    /// Converts the iterator into the form that terminals run.
    #[doc(hidden)]
    #[inline]
    fn into_pipeline(self) -> impl Pipeline<Item = Self::Item> {
        make_foreign_pipeline(self)
    }

    /// Whether that pipeline has this iterator's positions.
    #[doc(hidden)]
    #[inline]
    fn origin() -> impl Origin {
        Foreign
    }

    /// The vector that this iterator would move its items out of, if it does nothing else.
    #[doc(hidden)]
    #[inline]
    fn as_owned_vec(&mut self) -> Option<&mut Vec<Self::Item>> {
        None
    }

    /// Replaces each item with the result of `map_op`. Results keep source order, but `map_op` runs
    /// in no particular one.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let doubled: Vec<_> = (0..3).into_par_iter().map(|i| i * 2).collect();
    /// assert_eq!(doubled, [0, 2, 4]);
    /// ```
    fn map<F, R>(self, map_op: F) -> Map<Self, F>
    where
        F: Fn(Self::Item) -> R + Shareable,
        R: Send,
    {
        Map::new(self, map_op)
    }

    /// Like [`map`](Self::map), with a state that `map_op` may mutate. Each participating thread
    /// calls `init` at most once, and does not share the state. Results keep source order, but
    /// which items share a state depends on the schedule.
    ///
    /// A thread makes another state when it helps with an inner iterator of `flat_map`, and when it
    /// rejoins a pipeline that it had left. Next to an adaptor from another crate, each part of the
    /// input has its own state, as in rayon.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lens = (8..11).into_par_iter().map_init(String::new, |scratch, i| {
    ///     scratch.clear();
    ///     std::fmt::write(scratch, format_args!("{i}")).unwrap();
    ///     scratch.len()
    /// });
    /// assert_eq!(lens.collect::<Vec<_>>(), [1, 1, 2]);
    /// ```
    fn map_init<F, INIT, T, R>(self, init: INIT, map_op: F) -> MapInit<Self, INIT, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Shareable,
        INIT: Fn() -> T + Shareable,
        R: Send,
    {
        MapInit::new(self, init, map_op)
    }

    /// Like [`map_init`](Self::map_init), where each state is a clone of `init`. Results keep
    /// source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let padded = (1..3).into_par_iter().map_with(vec![0; 2], |row, i| {
    ///     row[0] = i;
    ///     row.clone()
    /// });
    /// assert_eq!(padded.collect::<Vec<_>>(), [[1, 0], [2, 0]]);
    /// ```
    fn map_with<F, T, R>(self, init: T, map_op: F) -> MapWith<Self, T, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Shareable,
        T: Send + Clone,
        R: Send,
    {
        MapWith::new(self, init, map_op)
    }

    /// Calls `inspect_op` with a reference to each item. Items keep their order, but the calls run
    /// in no particular one.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let total: i32 = (1..4).into_par_iter().inspect(|i| println!("adding {i}")).sum();
    /// assert_eq!(total, 6);
    /// ```
    fn inspect<OP>(self, inspect_op: OP) -> Inspect<Self, OP>
    where
        OP: Fn(&Self::Item) + Shareable,
    {
        Inspect::new(self, inspect_op)
    }

    /// Calls `update_op` with a mutable reference to each item. Items keep their order, but
    /// `update_op` runs in no particular one.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let rows = [[2, 1], [4, 3]].into_par_iter().update(|row| row.sort());
    /// assert_eq!(rows.collect::<Vec<_>>(), [[1, 2], [3, 4]]);
    /// ```
    fn update<F>(self, update_op: F) -> Update<Self, F>
    where
        F: Fn(&mut Self::Item) + Shareable,
    {
        Update::new(self, update_op)
    }

    /// Keeps the items for which `filter_op` returns true, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let odd: Vec<_> = (0..6).into_par_iter().filter(|i| i % 2 == 1).collect();
    /// assert_eq!(odd, [1, 3, 5]);
    /// ```
    fn filter<P>(self, filter_op: P) -> Filter<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        Filter::new(self, filter_op)
    }

    /// Keeps the values that `filter_op` returns in a `Some`, in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let numbers = ["1", "two", "3"].par_iter().filter_map(|s| s.parse::<u8>().ok());
    /// assert_eq!(numbers.collect::<Vec<_>>(), [1, 3]);
    /// ```
    fn filter_map<P, R>(self, filter_op: P) -> FilterMap<Self, P>
    where
        P: Fn(Self::Item) -> Option<R> + Shareable,
        R: Send,
    {
        FilterMap::new(self, filter_op)
    }

    /// Copies the items out of their references. They keep their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([1, 2].par_iter().copied().max(), Some(2));
    /// ```
    fn copied<'a, T>(self) -> Copied<Self>
    where
        T: 'a + Copy + Send,
        Self: ParallelIterator<Item = &'a T>,
    {
        Copied::new(self)
    }

    /// Clones the items out of their references. They keep their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let names = [String::from("ada")];
    /// assert_eq!(names.par_iter().cloned().collect::<Vec<_>>(), names);
    /// ```
    fn cloned<'a, T>(self) -> Cloned<Self>
    where
        T: 'a + Clone + Send,
        Self: ParallelIterator<Item = &'a T>,
    {
        Cloned::new(self)
    }

    /// Pairs each item with its index, counted from 0 in source order.
    ///
    /// After an adaptor that changes the number of items, such as `filter`, the earlier stages run
    /// ahead by a bounded window, whose items are buffered until their indices are known.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let odd = (0..6).into_par_iter().filter(|i| i % 2 == 1).enumerate();
    /// assert_eq!(odd.collect::<Vec<_>>(), [(0, 1), (1, 3), (2, 5)]);
    /// ```
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate::new(self)
    }

    /// The first `n` items, in source order.
    ///
    /// After an adaptor such as `filter`, the earlier stages run from the front, and stop soon
    /// after producing `n` items. Later stages see only those.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let multiples = (0..u128::MAX).into_par_iter().filter(|i| i % 3 == 0).take(4);
    /// assert_eq!(multiples.collect::<Vec<_>>(), [0, 3, 6, 9]);
    /// ```
    fn take(self, n: usize) -> Take<Self> {
        Take::new(self, n)
    }

    /// All but the first `n` items, in source order. The earlier stages still run on those.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let odd = (0..8).into_par_iter().filter(|i| i % 2 == 1).skip(2);
    /// assert_eq!(odd.collect::<Vec<_>>(), [5, 7]);
    /// ```
    fn skip(self, n: usize) -> Skip<Self> {
        Skip::new(self, n)
    }

    /// Any `n` items. Which they are depends on the schedule, but they stay in source order. It
    /// buffers nothing.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..100).into_par_iter().take_any(5).count(), 5);
    /// ```
    fn take_any(self, n: usize) -> TakeAny<Self> {
        TakeAny::new(self, n)
    }

    /// All but any `n` items. Which are dropped depends on the schedule, but the others stay in
    /// source order. It buffers nothing.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..100).into_par_iter().skip_any(5).count(), 95);
    /// ```
    fn skip_any(self, n: usize) -> SkipAny<Self> {
        SkipAny::new(self, n)
    }

    /// Inserts a clone of `element` between adjacent items. Items keep their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let parts = ["usr", "bin"].into_par_iter().intersperse("/");
    /// assert_eq!(parts.collect::<Vec<_>>(), ["usr", "/", "bin"]);
    /// ```
    fn intersperse(self, element: Self::Item) -> Intersperse<Self>
    where
        Self::Item: Clone,
    {
        Intersperse::new(self, element)
    }

    /// These items, and then those of `chain`, each in its own order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..2).into_par_iter().chain([7, 8]).collect::<Vec<_>>(), [0, 1, 7, 8]);
    /// ```
    fn chain<C>(self, chain: C) -> Chain<Self, C::Iter>
    where
        C: IntoParallelIterator<Item = Self::Item>,
    {
        Chain::new(self, chain.into_par_iter())
    }

    /// Replaces each item with the items of the parallel iterator that `map_op` returns for it.
    /// Both the outer and the inner order are kept.
    ///
    /// A short inner iterator costs no more than a loop. A long or slow one is shared among threads.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let runs: Vec<_> = (1..4).into_par_iter().flat_map(|n| 0..n).collect();
    /// assert_eq!(runs, [0, 0, 1, 0, 1, 2]);
    /// ```
    fn flat_map<F, PI>(self, map_op: F) -> FlatMap<Self, F>
    where
        F: Fn(Self::Item) -> PI + Shareable,
        PI: IntoParallelIterator,
    {
        FlatMap::new(self, map_op)
    }

    /// Replaces each item with the items of a sequential iterator, which one thread runs. Both the
    /// outer and the inner order are kept.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let letters = ["ab", "c"].par_iter().flat_map_iter(|word| word.chars());
    /// assert_eq!(letters.collect::<Vec<_>>(), ['a', 'b', 'c']);
    /// ```
    fn flat_map_iter<F, SI>(self, map_op: F) -> FlatMapIter<Self, F>
    where
        F: Fn(Self::Item) -> SI + Shareable,
        SI: IntoIterator<Item: Send>,
    {
        FlatMapIter::new(self, map_op)
    }

    /// Replaces each item with its own items, as [`flat_map`](Self::flat_map) does. Both the outer
    /// and the inner order are kept.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([0..2, 5..7].into_par_iter().flatten().collect::<Vec<_>>(), [0, 1, 5, 6]);
    /// ```
    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoParallelIterator,
    {
        Flatten::new(self)
    }

    /// Replaces each item with its own items, as [`flat_map_iter`](Self::flat_map_iter) does. Both
    /// the outer and the inner order are kept.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(["ab".chars(), "c".chars()].into_par_iter().flatten_iter().count(), 3);
    /// ```
    fn flatten_iter(self) -> FlattenIter<Self>
    where
        Self::Item: IntoIterator<Item: Send>,
    {
        FlattenIter::new(self)
    }

    /// Keeps items until `predicate` returns false for any item, on any thread.
    ///
    /// Which items those are depends on the schedule, but they stay in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let small = (0..u64::MAX).into_par_iter().take_any_while(|i| *i < 100);
    /// assert!(small.count() <= 100);
    /// ```
    fn take_any_while<P>(self, predicate: P) -> TakeAnyWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        TakeAnyWhile::new(self, predicate)
    }

    /// Drops items until `predicate` returns false for any item, on any thread.
    ///
    /// Which items those are depends on the schedule, but the others stay in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((0..100).into_par_iter().skip_any_while(|i| *i < 30).count() >= 70);
    /// ```
    fn skip_any_while<P>(self, predicate: P) -> SkipAnyWhile<Self, P>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        SkipAnyWhile::new(self, predicate)
    }

    /// Unwraps items until any thread finds a `None`.
    ///
    /// Which items those are depends on the schedule, but they stay in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let doubled = (0..=255_u8).into_par_iter().map(|i| i.checked_mul(2)).while_some();
    /// assert!(doubled.count() <= 128);
    /// ```
    fn while_some<T>(self) -> WhileSome<Self>
    where
        Self: ParallelIterator<Item = Option<T>>,
        T: Send,
    {
        WhileSome::new(self)
    }

    /// Has no effect, because a panic stops every pipeline promptly. It exists for compatibility
    /// with rayon. Items keep their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..4).into_par_iter().panic_fuse().count(), 4);
    /// ```
    fn panic_fuse(self) -> PanicFuse<Self> {
        PanicFuse::new(self)
    }

    /// Folds each run of consecutive items that one thread processes, and yields the accumulators
    /// in source order.
    ///
    /// How many there are depends on the schedule. Follow it with `reduce` or `sum`.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let letters = ['a', 'b', 'c'].into_par_iter().fold(String::new, |mut text, letter| {
    ///     text.push(letter);
    ///     text
    /// });
    /// assert_eq!(letters.reduce(String::new, |a, b| a + &b), "abc");
    /// ```
    fn fold<T, ID, F>(self, identity: ID, fold_op: F) -> Fold<Self, ID, F>
    where
        F: Fn(T, Self::Item) -> T + Shareable,
        ID: Fn() -> T + Shareable,
        T: Send,
    {
        Fold::new(self, identity, fold_op)
    }

    /// Like [`fold`](Self::fold), where each run starts from a clone of `init`. The accumulators
    /// come in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let subtotals = [200_u8, 100].into_par_iter().fold_with(0, |sum, byte| sum + u32::from(byte));
    /// assert_eq!(subtotals.sum::<u32>(), 300);
    /// ```
    fn fold_with<F, T>(self, init: T, fold_op: F) -> FoldWith<Self, T, F>
    where
        F: Fn(T, Self::Item) -> T + Shareable,
        T: Send + Clone,
    {
        FoldWith::new(self, init, fold_op)
    }

    /// Like [`fold`](Self::fold), where a run ends at its first failure and yields that. The runs'
    /// results come in source order.
    ///
    /// Follow it with [`try_reduce`](Self::try_reduce), which stops the other runs too.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let subtotals = (1..=100).into_par_iter().try_fold(|| 0, u8::checked_add);
    /// assert_eq!(subtotals.try_reduce(|| 0, u8::checked_add), None);
    /// ```
    fn try_fold<T, R, ID, F>(self, identity: ID, fold_op: F) -> TryFold<Self, R, ID, F>
    where
        F: Fn(T, Self::Item) -> R + Shareable,
        ID: Fn() -> T + Shareable,
        R: Try<Output = T> + Send,
    {
        TryFold::new(self, identity, fold_op)
    }

    /// Like [`try_fold`](Self::try_fold), where each run starts from a clone of `init`. The runs'
    /// results come in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let subtotals = (1..=10).into_par_iter().try_fold_with(0, u8::checked_add);
    /// assert_eq!(subtotals.try_reduce(|| 0, u8::checked_add), Some(55));
    /// ```
    fn try_fold_with<F, T, R>(self, init: T, fold_op: F) -> TryFoldWith<Self, R, F>
    where
        F: Fn(T, Self::Item) -> R + Shareable,
        R: Try<Output = T> + Send,
        T: Clone + Send,
    {
        TryFoldWith::new(self, init, fold_op)
    }

    /// Calls `op` on each item, in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut cells = [1, 2, 3];
    /// cells.par_iter_mut().for_each(|cell| *cell += 1);
    /// assert_eq!(cells, [2, 3, 4]);
    /// ```
    fn for_each<OP>(self, op: OP)
    where
        OP: Fn(Self::Item) + Shareable,
    {
        run_to_completion(self.map(op).into_pipeline());
    }

    /// Like [`for_each`](Self::for_each), with a state as in [`map_init`](Self::map_init). Items
    /// run in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut rows = [[1, 2], [3, 4]];
    /// rows.par_iter_mut().for_each_init(Vec::new, |scratch, row| {
    ///     scratch.splice(.., row.iter().rev().copied());
    ///     row.copy_from_slice(scratch);
    /// });
    /// assert_eq!(rows, [[2, 1], [4, 3]]);
    /// ```
    fn for_each_init<OP, INIT, T>(self, init: INIT, op: OP)
    where
        OP: Fn(&mut T, Self::Item) + Shareable,
        INIT: Fn() -> T + Shareable,
    {
        run_to_completion(self.map_init(init, op).into_pipeline());
    }

    /// Like [`for_each`](Self::for_each), with a state as in [`map_with`](Self::map_with). Items
    /// run in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// (1..=4).into_par_iter().for_each_with(sender, |sender, i| sender.send(i * i).unwrap());
    /// assert_eq!(receiver.iter().sum::<i32>(), 30);
    /// ```
    fn for_each_with<OP, T>(self, init: T, op: OP)
    where
        OP: Fn(&mut T, Self::Item) + Shareable,
        T: Send + Clone,
    {
        run_to_completion(self.map_with(init, op).into_pipeline());
    }

    /// Calls `op` on each item, and returns its first failure in source order: an `Err`, a `None` or a
    /// `ControlFlow::Break`.
    ///
    /// Every item before that one has run. Threads work from the front, so few later ones have.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let check = |i| if i % 7 == 0 { Err(i) } else { Ok(()) };
    /// assert_eq!((1..1000).into_par_iter().try_for_each(check), Err(7));
    /// ```
    fn try_for_each<OP, R>(self, op: OP) -> R
    where
        OP: Fn(Self::Item) -> R + Shareable,
        R: Try<Output = ()> + Send,
    {
        try_reduce::find_failure(self.map(op).into_pipeline())
    }

    /// Like [`try_for_each`](Self::try_for_each), with a state as in [`map_init`](Self::map_init).
    /// It returns the first failure in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use std::io::{Write, sink};
    ///
    /// assert!((0..9).into_par_iter().try_for_each_init(sink, |log, i| write!(log, "{i}")).is_ok());
    /// ```
    fn try_for_each_init<OP, INIT, T, R>(self, init: INIT, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Shareable,
        INIT: Fn() -> T + Shareable,
        R: Try<Output = ()> + Send,
    {
        try_reduce::find_failure(self.map_init(init, op).into_pipeline())
    }

    /// Like [`try_for_each`](Self::try_for_each), with a state as in [`map_with`](Self::map_with).
    /// It returns the first failure in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let (sender, _) = std::sync::mpsc::channel();
    /// let sent = (5..9).into_par_iter().try_for_each_with(sender, |sender, i| sender.send(i));
    /// assert_eq!(sent.unwrap_err().0, 5);
    /// ```
    fn try_for_each_with<OP, T, R>(self, init: T, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Shareable,
        T: Send + Clone,
        R: Try<Output = ()> + Send,
    {
        try_reduce::find_failure(self.map_with(init, op).into_pipeline())
    }

    /// Combines the items with `op`, or returns `identity()` if there are none.
    ///
    /// `op` should be associative, but need not be commutative: its operands are always adjacent,
    /// in source order. The grouping depends on the source's positions alone, so the result has the
    /// same bits on every run and at every thread count, even where rounding makes grouping matter.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let text = ["a", "b", "c"].par_map(|s| s.to_string()).reduce(String::new, |a, b| a + &b);
    /// assert_eq!(text, "abc");
    /// ```
    fn reduce<OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Shareable,
        ID: Fn() -> Self::Item + Shareable,
    {
        self.reduce_with(op).unwrap_or_else(identity)
    }

    /// Like [`reduce`](Self::reduce), but returns `None` if there are no items. Operands stay in
    /// source order, in the same fixed grouping.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([1, 2, 8].into_par_iter().reduce_with(|a, b| a | b), Some(11));
    /// ```
    fn reduce_with<OP>(self, op: OP) -> Option<Self::Item>
    where
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Shareable,
    {
        reduce_deterministic(self.into_pipeline(), &FnReducer(op))
    }

    /// Like [`reduce`](Self::reduce), where the items and `op` may fail. It returns the first failure
    /// in source order, and stops soon after it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let numbers = ["7", "x", "y"].into_par_iter().map(|s| s.parse::<u8>().or(Err(s)));
    /// assert_eq!(numbers.try_reduce(|| 0, |a, b| Ok(a.max(b))), Err("x"));
    /// ```
    fn try_reduce<T, OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(T, T) -> Self::Item + Shareable,
        ID: Fn() -> T + Shareable,
        Self::Item: Try<Output = T>,
    {
        self.try_reduce_with(op).unwrap_or_else(|| Try::from_output(identity()))
    }

    /// Like [`try_reduce`](Self::try_reduce), but returns `None` if there are no items. A failure
    /// is the first in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let factorial = (1..=5).into_par_iter().map(Some).try_reduce_with(u8::checked_mul);
    /// assert_eq!(factorial, Some(Some(120)));
    /// ```
    fn try_reduce_with<T, OP>(self, op: OP) -> Option<Self::Item>
    where
        OP: Fn(T, T) -> Self::Item + Shareable,
        Self::Item: Try<Output = T>,
    {
        try_reduce::try_reduce(self.into_pipeline(), op)
    }

    /// Calls `processor` with a parallel iterator over the `Ok` values before the first error in
    /// source order. Returns that error if the iterator reaches it, and otherwise the result of
    /// `processor`.
    ///
    /// The later stages see no item after the error, and the earlier ones stop soon after it. Items
    /// pass through a bounded [window](crate::iter::ParallelControl::with_window), so the input may
    /// be endless. A streaming terminal's pipeline runs ahead of its consumer, so it may reach an
    /// error after the item at which the consumer stops.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let count_by_parity = |text: &'static str| {
    ///     let numbers = text.par_split(' ').map(|word| word.parse::<u32>().or(Err(word)));
    ///     numbers.process_results(|numbers| numbers.count_by(|n| n % 2).collect::<Vec<_>>())
    /// };
    /// assert_eq!(count_by_parity("1 2 3"), Ok(vec![(1, 2), (0, 1)]));
    /// assert_eq!(count_by_parity("1 x y"), Err("x"));
    /// ```
    fn process_results<F, T, E, R>(self, processor: F) -> Result<R, E>
    where
        Self: ParallelIterator<Item = Result<T, E>>,
        F: FnOnce(ProcessResults<Self, E>) -> R,
        T: Send,
        E: Send,
    {
        ProcessResults::run(self, processor)
    }

    /// Sums the items. Operands stay in source order.
    ///
    /// A sum of floats has the same bits on every run, at every thread count and on every
    /// processor. They may differ from those of the sequential sum, which rounds more. The
    /// grouping of primitive integers depends on the schedule. That shows only where overflow checks
    /// are on, and a partial sum overflows although the total would not.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([0.5, 1.5, 2.0].par_iter().sum::<f64>(), 4.0);
    /// ```
    fn sum<S>(self) -> S
    where
        S: Send + Sum<Self::Item> + Sum<S>,
    {
        arithmetic::sum(self.into_pipeline())
    }

    /// Multiplies the items. Operands stay in source order, and are grouped as by
    /// [`reduce`](Self::reduce) unless they are primitive integers.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((1..=5).into_par_iter().product::<u32>(), 120);
    /// ```
    fn product<P>(self) -> P
    where
        P: Send + Product<Self::Item> + Product<P>,
    {
        arithmetic::product(self.into_pipeline())
    }

    /// Runs the pipeline, in no particular order, and counts its items.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..10).into_par_iter().filter(|i| i % 3 == 0).count(), 4);
    /// ```
    fn count(self) -> usize {
        arithmetic::count(self.into_pipeline())
    }

    /// The minimum item. Of equal ones, the first in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([4, 9, 1].into_par_iter().min(), Some(1));
    /// ```
    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        min_max::min(self.into_pipeline())
    }

    /// The minimum item by the total order `f`. Of equal ones, the first in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([2.5, -1.0].into_par_iter().min_by(f64::total_cmp), Some(-1.0));
    /// ```
    fn min_by<F>(self, f: F) -> Option<Self::Item>
    where
        F: Fn(&Self::Item, &Self::Item) -> Ordering + Shareable,
    {
        min_max::min_by(self.into_pipeline(), f)
    }

    /// The item with the minimum key. Of equal ones, the first in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(["bb", "a", "ccc"].into_par_iter().min_by_key(|s| s.len()), Some("a"));
    /// ```
    fn min_by_key<K, F>(self, f: F) -> Option<Self::Item>
    where
        K: Ord + Send,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        min_max::min_by_key(self.into_pipeline(), f)
    }

    /// The maximum item. Of equal ones, the last in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([4, 9, 1].into_par_iter().max(), Some(9));
    /// ```
    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        min_max::max(self.into_pipeline())
    }

    /// The maximum item by the total order `f`. Of equal ones, the last in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([2.5, -1.0].into_par_iter().max_by(f64::total_cmp), Some(2.5));
    /// ```
    fn max_by<F>(self, f: F) -> Option<Self::Item>
    where
        F: Fn(&Self::Item, &Self::Item) -> Ordering + Shareable,
    {
        min_max::max_by(self.into_pipeline(), f)
    }

    /// The item with the maximum key. Of equal ones, the last in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!(["bb", "a", "ccc"].into_par_iter().max_by_key(|s| s.len()), Some("ccc"));
    /// ```
    fn max_by_key<K, F>(self, f: F) -> Option<Self::Item>
    where
        K: Ord + Send,
        F: Fn(&Self::Item) -> K + Shareable,
    {
        min_max::max_by_key(self.into_pipeline(), f)
    }

    /// The first item in source order for which `predicate` returns true.
    ///
    /// Threads work from the front, and stop soon after the answer.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((1..u64::MAX).into_par_iter().find_first(|i| i * i > 50), Some(8));
    /// ```
    fn find_first<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        search::find_first(self.filter(predicate).into_pipeline())
    }

    /// The last item in source order for which `predicate` returns true.
    ///
    /// Threads work from the back, and stop soon after the answer.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..u128::MAX).into_par_iter().find_last(|i| i % 2 == 1), Some(u128::MAX - 2));
    /// ```
    fn find_last<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        find_last::find_last(self.filter(predicate).into_pipeline())
    }

    /// Whichever item `predicate` first returns true for, on any thread. Of several, which it is
    /// depends on the schedule.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!(matches!((0..100).into_par_iter().find_any(|i| i % 50 == 7), Some(7 | 57)));
    /// ```
    fn find_any<P>(self, predicate: P) -> Option<Self::Item>
    where
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        search::find_any(self.filter(predicate).into_pipeline())
    }

    /// The first `Some` in source order that `predicate` returns. Threads work from the front.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let number = ["x", "4", "9"].par_iter().find_map_first(|s| s.parse::<u8>().ok());
    /// assert_eq!(number, Some(4));
    /// ```
    fn find_map_first<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Shareable,
        R: Send,
    {
        search::find_first(self.filter_map(predicate).into_pipeline())
    }

    /// The last `Some` in source order that `predicate` returns. Threads work from the back.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let number = ["x", "4", "9"].par_iter().find_map_last(|s| s.parse::<u8>().ok());
    /// assert_eq!(number, Some(9));
    /// ```
    fn find_map_last<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Shareable,
        R: Send,
    {
        find_last::find_last(self.filter_map(predicate).into_pipeline())
    }

    /// Whichever `Some` `predicate` first returns, on any thread. Of several, which it is depends
    /// on the schedule.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let number = ["x", "4", "9"].par_iter().find_map_any(|s| s.parse::<u8>().ok());
    /// assert!(matches!(number, Some(4 | 9)));
    /// ```
    fn find_map_any<P, R>(self, predicate: P) -> Option<R>
    where
        P: Fn(Self::Item) -> Option<R> + Shareable,
        R: Send,
    {
        search::find_any(self.filter_map(predicate).into_pipeline())
    }

    /// Whether `predicate` returns true for some item. It stops soon after finding one. Items are
    /// tested in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((0..100).into_par_iter().any(|i| i == 42));
    /// ```
    fn any<P>(self, predicate: P) -> bool
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        self.find_map_any(|item| predicate(item).then_some(())).is_some()
    }

    /// Whether `predicate` returns true for every item. It stops soon after a counterexample. Items
    /// are tested in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((0..100).into_par_iter().all(|i| i < 100));
    /// ```
    fn all<P>(self, predicate: P) -> bool
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        !self.any(|item| !predicate(item))
    }

    /// Collects the items, in source order, into a collection.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let squares: Vec<_> = (0..4).into_par_iter().map(|i| i * i).collect();
    /// assert_eq!(squares, [0, 1, 4, 9]);
    /// ```
    fn collect<C>(self) -> C
    where
        C: FromParallelIterator<Self::Item>,
    {
        C::from_par_iter(self)
    }

    /// Collects the two halves of each pair, in source order, into two collections.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let (roots, squares): (Vec<_>, Vec<_>) = (1..4).into_par_iter().map(|i| (i, i * i)).unzip();
    /// assert_eq!((roots, squares), (vec![1, 2, 3], vec![1, 4, 9]));
    /// ```
    fn unzip<A, B, FromA, FromB>(self) -> (FromA, FromB)
    where
        Self: ParallelIterator<Item = (A, B)>,
        FromA: Default + Send + ParallelExtend<A>,
        FromB: Default + Send + ParallelExtend<B>,
        A: Send,
        B: Send,
    {
        collect_by_extending(self)
    }

    /// Collects the items for which `predicate` returns true, and the others, each in source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let (even, odd): (Vec<_>, Vec<_>) = (0..5).into_par_iter().partition(|i| i % 2 == 0);
    /// assert_eq!((even, odd), (vec![0, 2, 4], vec![1, 3]));
    /// ```
    fn partition<A, B, P>(self, predicate: P) -> (A, B)
    where
        A: Default + Send + ParallelExtend<Self::Item>,
        B: Default + Send + ParallelExtend<Self::Item>,
        P: Fn(&Self::Item) -> bool + Shareable,
    {
        self.partition_map(
            |item| if predicate(&item) { Either::Left(item) } else { Either::Right(item) },
        )
    }

    /// Collects the `Left` values and the `Right` values that `predicate` returns, each in source
    /// order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use parlin::iter::Either::{Left, Right};
    ///
    /// let (numbers, words): (Vec<u8>, Vec<_>) =
    ///     ["1", "two", "3"].into_par_iter().partition_map(|s| s.parse::<u8>().map_or(Right(s), Left));
    /// assert_eq!((numbers, words), (vec![1, 3], vec!["two"]));
    /// ```
    fn partition_map<A, B, P, L, R>(self, predicate: P) -> (A, B)
    where
        A: Default + Send + ParallelExtend<L>,
        B: Default + Send + ParallelExtend<R>,
        P: Fn(Self::Item) -> Either<L, R> + Shareable,
        L: Send,
        R: Send,
    {
        collect_by_extending(self.map(predicate))
    }

    /// Collects the items, in source order, into a list of vectors, none of them empty.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let list = (0..4).into_par_iter().collect_vec_list();
    /// assert!(list.into_iter().flatten().eq(0..4));
    /// ```
    fn collect_vec_list(self) -> LinkedList<Vec<Self::Item>> {
        Some(Vec::from_par_iter(self)).into_iter().filter(|vec| !vec.is_empty()).collect()
    }
}
