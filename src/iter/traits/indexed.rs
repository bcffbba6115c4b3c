//! The trait of parallel iterators that know their length.

use std::cmp::Ordering;
use std::mem;

use super::{IntoParallelIterator, ParallelIterator, Shareable};
use crate::iter::ParallelExtend;
use crate::iter::adaptors::*;
use crate::iter::collect::vec::extend_vec;
use crate::iter::plumbing::visit::{PipelineVisitor, VisitProducer};
use crate::iter::plumbing::{Consumer, ProducerCallback};
use crate::iter::reduce::{find_last, search};

/// A parallel iterator with exactly one item for each position of its source, so that it knows its
/// length and can be zipped with another.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an indexed parallel iterator",
    label = "its items do not each have a position of their own",
    note = "after `filter`, `flat_map`, `par_bridge` and the like, the number of items is not known in advance",
    note = "call `zip`, `rev` or `chunks` before such an adaptor, or `collect` into a `Vec` first"
)]
#[allow(clippy::len_without_is_empty)]
pub trait IndexedParallelIterator: ParallelIterator {
    /// The number of items, or [`OPEN_ENDED`](crate::iter::OPEN_ENDED) if `usize` cannot hold it.
    #[doc(hidden)]
    #[inline]
    fn indexed_len(&self) -> usize {
        self.len()
    }

    /// Passes a pipeline with one item at each position to `visitor`.
    #[doc(hidden)]
    #[inline]
    fn visit_pipeline<V: PipelineVisitor<Self::Item>>(self, visitor: V) -> V::Output {
        let len = self.len();
        self.with_producer(VisitProducer { len, visitor })
    }

    /// Passes the items to `consumer`, which it splits only at their true indices, and returns its
    /// result. An iterator of your own usually calls [`bridge`](crate::iter::plumbing::bridge).
    fn drive<C: Consumer<Self::Item>>(self, consumer: C) -> C::Result;

    /// Passes a [`Producer`](crate::iter::plumbing::Producer) of the items to `callback`, and
    /// returns its result.
    fn with_producer<CB: ProducerCallback<Self::Item>>(self, callback: CB) -> CB::Output;

    /// The number of items.
    ///
    /// # Panics
    ///
    /// If it is `usize::MAX` or more.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..=9_u64).into_par_iter().len(), 10);
    /// ```
    #[track_caller]
    fn len(&self) -> usize;

    /// Pairs the items of two iterators, up to the end of the shorter. The pairs come in source
    /// order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let pairs: Vec<_> = (1..9).into_par_iter().zip(["a", "b"]).collect();
    /// assert_eq!(pairs, [(1, "a"), (2, "b")]);
    /// ```
    fn zip<Z>(self, zip_op: Z) -> Zip<Self, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        Zip::new(self, zip_op.into_par_iter())
    }

    /// Like [`zip`](Self::zip), for iterators that must be equally long. The pairs come in source
    /// order.
    ///
    /// # Panics
    ///
    /// If their lengths differ, or are `usize::MAX` or more.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let products = [1, 2].into_par_iter().zip_eq([3, 4]).map(|(a, b)| a * b);
    /// assert_eq!(products.sum::<i32>(), 11);
    /// ```
    #[track_caller]
    fn zip_eq<Z>(self, zip_op: Z) -> ZipEq<Self, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        ZipEq::new(self, zip_op.into_par_iter())
    }

    /// Alternates between the two iterators, starting with this one, and then yields the rest of
    /// the longer. Each keeps its own order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..3).into_par_iter().interleave([9]).collect::<Vec<_>>(), [0, 9, 1, 2]);
    /// ```
    fn interleave<I>(self, other: I) -> Interleave<Self, I::Iter>
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
    {
        Interleave::new(self, other.into_par_iter())
    }

    /// Like [`interleave`](Self::interleave), but ends as soon as the iterator that is next has no
    /// item. Each keeps its own order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..3).into_par_iter().interleave_shortest([9]).collect::<Vec<_>>(), [0, 9, 1]);
    /// ```
    fn interleave_shortest<I>(self, other: I) -> InterleaveShortest<Self, I::Iter>
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
    {
        InterleaveShortest::new(self, other.into_par_iter())
    }

    /// Reverses the order of the items. Later methods treat the reversed order as source order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..3).into_par_iter().rev().collect::<Vec<_>>(), [2, 1, 0]);
    /// ```
    fn rev(self) -> Rev<Self> {
        Rev::new(self)
    }

    /// The first item, and every `step`th after it, in source order. The earlier stages do not run on
    /// the others.
    ///
    /// # Panics
    ///
    /// If `step` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!((0..8).into_par_iter().step_by(3).collect::<Vec<_>>(), [0, 3, 6]);
    /// ```
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> {
        StepBy::new(self, step)
    }

    /// Collects each `chunk_size` consecutive items into a vector. The last may be shorter. The
    /// chunks, and the items in each, are in source order.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let chunks: Vec<_> = (0..5).into_par_iter().chunks(3).collect();
    /// assert_eq!(chunks, [vec![0, 1, 2], vec![3, 4]]);
    /// ```
    #[track_caller]
    fn chunks(self, chunk_size: usize) -> Chunks<Self> {
        Chunks::new(self, chunk_size)
    }

    /// Folds each `chunk_size` consecutive items, from left to right. The last chunk may be
    /// shorter. The results come in source order.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let numbers = (1..6).into_par_iter().fold_chunks(3, || 0, |number, digit| 10 * number + digit);
    /// assert_eq!(numbers.collect::<Vec<_>>(), [123, 45]);
    /// ```
    #[track_caller]
    fn fold_chunks<T, ID, F>(
        self,
        chunk_size: usize,
        identity: ID,
        fold_op: F,
    ) -> FoldChunks<Self, ID, F>
    where
        ID: Fn() -> T + Shareable,
        F: Fn(T, Self::Item) -> T + Shareable,
        T: Send,
    {
        FoldChunks::new(self, chunk_size, identity, fold_op)
    }

    /// Like [`fold_chunks`](Self::fold_chunks), where each chunk starts from a clone of `init`. The
    /// results come in source order.
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let peaks = [3, 8, -2, -1].into_par_iter().fold_chunks_with(2, 0, i32::max);
    /// assert_eq!(peaks.collect::<Vec<_>>(), [8, 0]);
    /// ```
    #[track_caller]
    fn fold_chunks_with<T, F>(
        self,
        chunk_size: usize,
        init: T,
        fold_op: F,
    ) -> FoldChunksWith<Self, T, F>
    where
        T: Send + Clone,
        F: Fn(T, Self::Item) -> T + Shareable,
    {
        FoldChunksWith::new(self, chunk_size, init, fold_op)
    }

    /// Makes each run that a thread processes at least `min` items long, unless there are fewer in
    /// total. It is not needed for speed. Items keep their order. In ordered streaming, the window
    /// sets the run length instead.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let run_lens = (0..1000).into_par_iter().with_min_len(300).fold(|| 0, |len, _| len + 1);
    /// assert!(run_lens.all(|len| len >= 300));
    /// ```
    fn with_min_len(self, min: usize) -> MinLen<Self> {
        MinLen::new(self, min)
    }

    /// Makes each run that a thread processes at most `max` items long, unless
    /// [`with_min_len`](Self::with_min_len) requires more. It is not needed for speed. Items keep
    /// their order. In ordered streaming, the window sets the run length instead.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let run_lens = (0..1000).into_par_iter().with_max_len(30).fold(|| 0, |len, _| len + 1);
    /// assert!(run_lens.all(|len| len <= 30));
    /// ```
    fn with_max_len(self, max: usize) -> MaxLen<Self> {
        MaxLen::new(self, max)
    }

    /// Runs `block_size` items at a time: all of those end before any later one starts. Items keep
    /// their order.
    ///
    /// # Panics
    ///
    /// If `block_size` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found = (0..1000).into_par_iter().by_uniform_blocks(100).find_any(|i| i % 100 == 42);
    /// assert_eq!(found, Some(42));
    /// ```
    #[track_caller]
    fn by_uniform_blocks(self, block_size: usize) -> UniformBlocks<Self> {
        UniformBlocks::new(self, block_size)
    }

    /// Like [`by_uniform_blocks`](Self::by_uniform_blocks), with blocks that double in size. Items
    /// keep their order.
    ///
    /// `find_first` and the `try_*` methods work from the front without it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let found = (0..u64::MAX).into_par_iter().by_exponential_blocks().find_any(|i| *i > 500);
    /// assert!(found.is_some_and(|i| i < 2000));
    /// ```
    fn by_exponential_blocks(self) -> ExponentialBlocks<Self> {
        ExponentialBlocks::new(self)
    }

    /// The positions of the items for which `predicate` returns true, in ascending order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let zeros = [5, 0, 8, 0].into_par_iter().positions(|n| n == 0);
    /// assert_eq!(zeros.collect::<Vec<_>>(), [1, 3]);
    /// ```
    fn positions<P>(self, predicate: P) -> Positions<Self, P>
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        Positions::new(self, predicate)
    }

    /// The position of the first item for which `predicate` returns true. Threads work from the front.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let position = [5, 0, 8, 0].into_par_iter().position_first(|n| n == 0);
    /// assert_eq!(position, Some(1));
    /// ```
    fn position_first<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        search::find_position::<true, _>(self.enumerate().into_pipeline(), predicate)
    }

    /// The position of the last item for which `predicate` returns true. Threads work from the back.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let position = [5, 0, 8, 0].into_par_iter().position_last(|n| n == 0);
    /// assert_eq!(position, Some(3));
    /// ```
    fn position_last<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        find_last::find_last(self.positions(predicate).into_pipeline())
    }

    /// The position of whichever item `predicate` first returns true for, on any thread. Of
    /// several, which it is depends on the schedule.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let position = [5, 0, 8, 0].into_par_iter().position_any(|n| n == 0);
    /// assert!(matches!(position, Some(1 | 3)));
    /// ```
    fn position_any<P>(self, predicate: P) -> Option<usize>
    where
        P: Fn(Self::Item) -> bool + Shareable,
    {
        search::find_position::<false, _>(self.enumerate().into_pipeline(), predicate)
    }

    /// Compares the items with those of `other`, lexicographically. The first pair in source order
    /// that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().cmp([1, 2]).is_gt());
    /// ```
    fn cmp<I>(self, other: I) -> Ordering
    where
        I: IntoParallelIterator<Item = Self::Item, Iter: IndexedParallelIterator>,
        Self::Item: Ord,
    {
        compare_lexicographically(self, other.into_par_iter(), |a, b| Some(a.cmp(&b)))
            .expect("the order is total")
    }

    /// Like [`cmp`](Self::cmp), but `None` if the first items that are not equal have no order. The
    /// first pair in source order that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([1.0, 2.0].into_par_iter().partial_cmp([1.0, f64::NAN]), None);
    /// ```
    fn partial_cmp<I>(self, other: I) -> Option<Ordering>
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        compare_lexicographically(self, other.into_par_iter(), |a, b| a.partial_cmp(&b))
    }

    /// Whether `other` has as many items, and each equals the one here. Pairs are compared in no
    /// particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().eq([1, 2, 3]));
    /// ```
    fn eq<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialEq<I::Item>,
    {
        let other = other.into_par_iter();
        self.indexed_len() == other.indexed_len() && self.zip(other).all(|(a, b)| a == b)
    }

    /// The opposite of [`eq`](Self::eq). Pairs are compared in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().ne([1, 2]));
    /// ```
    fn ne<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialEq<I::Item>,
    {
        !self.eq(other)
    }

    /// Whether the items are lexicographically less than those of `other`. The first pair in source
    /// order that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().lt([1, 3]));
    /// ```
    fn lt<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_lt)
    }

    /// Whether the items are lexicographically less than or equal to those of `other`. The first
    /// pair in source order that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().le([1, 2, 3]));
    /// ```
    fn le<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_le)
    }

    /// Whether the items are lexicographically greater than those of `other`. The first pair in
    /// source order that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().gt([1, 1, 9]));
    /// ```
    fn gt<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_gt)
    }

    /// Whether the items are lexicographically greater than or equal to those of `other`. The first
    /// pair in source order that differs decides.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert!((1..4).into_par_iter().ge([1, 2]));
    /// ```
    fn ge<I>(self, other: I) -> bool
    where
        I: IntoParallelIterator<Iter: IndexedParallelIterator>,
        Self::Item: PartialOrd<I::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_ge)
    }

    /// Replaces the contents of `target` with the items, in source order, and reuses its memory.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut frame = vec![9; 100];
    /// (0..3).into_par_iter().collect_into_vec(&mut frame);
    /// assert_eq!(frame, [0, 1, 2]);
    /// ```
    fn collect_into_vec(self, target: &mut Vec<Self::Item>) {
        target.clear();
        extend_vec(target, self.into_pipeline());
    }

    /// Replaces the contents of `left` and `right` with the halves of the pairs, in source order,
    /// and reuses their memory.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let (mut xs, mut ys) = (vec![9], vec![]);
    /// [(1, 2), (3, 4)].into_par_iter().unzip_into_vecs(&mut xs, &mut ys);
    /// assert_eq!((xs, ys), (vec![1, 3], vec![2, 4]));
    /// ```
    fn unzip_into_vecs<A, B>(self, left: &mut Vec<A>, right: &mut Vec<B>)
    where
        Self: IndexedParallelIterator<Item = (A, B)>,
        A: Send,
        B: Send,
    {
        left.clear();
        right.clear();
        let mut pair = (mem::take(left), mem::take(right));
        pair.par_extend(self);
        (*left, *right) = pair;
    }
}

/// The first result of `compare` that is not `Equal`, or else the order of the lengths.
#[inline]
fn compare_lexicographically<A: IndexedParallelIterator, B: IndexedParallelIterator>(
    a: A,
    b: B,
    compare: impl Fn(A::Item, B::Item) -> Option<Ordering> + Sync + Send,
) -> Option<Ordering> {
    let by_len = a.indexed_len().cmp(&b.indexed_len());
    let results = a.zip(b).map(|(a, b)| compare(a, b));
    results.find_first(|result| *result != Some(Ordering::Equal)).unwrap_or(Some(by_len))
}
