//! Splits a source and a foreign consumer into matching *leaves*, and runs those in parallel.
//!
//! The native driver cannot do this: it merges results on any thread, whereas a
//! [`Reducer`] is not `Send` and must stay on the thread that made its split.

use std::mem;
use std::panic::resume_unwind;

use crate::iter::adaptors::apply_options;
use crate::iter::pipeline::{OPEN_ENDED, Options, Source};
use crate::iter::plumbing::hints::{DriveHints, LeafOrder};
use crate::iter::plumbing::protocol::{Consumer, Reducer, complete_empty};
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::pool::{current_num_threads, join_context};
use crate::sync::{AtomicUsize, Mutex, Ordering};
use crate::unwind::{self, Payload};

/// More leaves balance the load better, but each costs a split, a folder and a reduction.
const LEAVES_PER_THREAD: usize = 8;
/// The leaf count for a fixed grouping is the length's square root, within these bounds. Changing
/// them changes the bits of float reductions behind a foreign adaptor.
const MIN_FIXED_LEAF_COUNT: usize = 64;
const MAX_FIXED_LEAF_COUNT: usize = 1024;
/// The most leaves that are queued at once. More take memory; fewer make threads wait more often
/// for the last leaf of a queue.
const MAX_QUEUED_LEAF_COUNT: usize = 4096;
/// The longest leaf under [`LeafOrder::FrontFirst`]. Longer leaves buffer more items, and shorter
/// ones have more overhead.
pub(crate) const MAX_ORDERED_LEAF_LEN: usize = 4096;
/// An open-ended source runs as a series of prefixes. Each is this many times longer than the one
/// before: with less, threads wait more often for the end of a prefix.
const PREFIX_GROWTH: usize = 16;

/// Either `Consumer::split_at`, or its equivalent for an unindexed consumer.
pub(super) type SplitConsumer<T, C> = fn(C, usize) -> (C, C, <C as Consumer<T>>::Reducer);

pub(super) struct LeafDriver<'a, S, T, C: Consumer<T>> {
    pub(super) hints: &'a DriveHints,
    pub(super) split_consumer: SplitConsumer<T, C>,
    pub(super) fold_leaf: &'a (dyn Fn(S, C) -> C::Result + Sync),
}

impl<S: Source, T, C: Consumer<T>> LeafDriver<'_, S, T, C> {
    /// Runs all of `source`, which must not be a stream.
    pub(super) fn drive(&self, mut source: S, mut consumer: C) -> C::Result {
        // Positions past the consumer's limit wait until the earlier ones have proved too few.
        let mut prefix_len = match self.hints.item_limit {
            usize::MAX if source.len() == OPEN_ENDED => MIN_FIXED_LEAF_COUNT,
            limit => limit.clamp(1, OPEN_ENDED - 1),
        };
        let mut prefix_results = Vec::new();
        while source.len() > prefix_len && !self.is_stopped(&consumer) {
            let (prefix, rest) = source.split_at(prefix_len);
            let (left, right, reducer) = (self.split_consumer)(consumer, prefix.len());
            prefix_results.push((self.drive_finite(prefix, left), reducer));
            source = rest;
            consumer = right;
            prefix_len = prefix_len.saturating_mul(PREFIX_GROWTH).min(OPEN_ENDED / 2);
        }
        reduce_from_right(prefix_results, self.drive_finite(source, consumer))
    }

    fn is_stopped(&self, consumer: &C) -> bool {
        consumer.full() || self.hints.options.is_cancelled()
    }

    fn drive_finite(&self, source: S, consumer: C) -> C::Result {
        let leaf_len = choose_leaf_len(source.len(), self.hints);
        if self.hints.order == LeafOrder::Any && self.hints.options.allows_whole_pool() {
            self.drive_forked(source, consumer, leaf_len)
        } else {
            self.drive_queued(source, consumer, leaf_len)
        }
    }

    /// Whether `len` positions can be halved without making a part shorter than `min_len`.
    fn can_halve(&self, len: usize) -> bool {
        len / 2 >= self.hints.options.min_len.max(1)
    }

    /// Halves recursively with `join`, which also runs the reductions in parallel.
    fn drive_forked(&self, source: S, consumer: C, leaf_len: usize) -> C::Result {
        let len = source.len();
        if self.is_stopped(&consumer) {
            return complete_empty(consumer);
        }
        if len <= leaf_len || !self.can_halve(len) {
            return (self.fold_leaf)(source, consumer);
        }
        let (front, back) = source.split_at(len / 2);
        let (left, right, reducer) = (self.split_consumer)(consumer, len / 2);
        let (left, right) = join_context(
            |_| self.drive_forked(front, left, leaf_len),
            |context| {
                // A steal shows that threads are idle, so the stolen half gets shorter leaves.
                let is_refined = context.migrated() && !self.hints.needs_fixed_grouping;
                let stolen_leaf_len = back.len().div_ceil(LEAVES_PER_THREAD / 2).min(leaf_len);
                self.drive_forked(back, right, if is_refined { stolen_leaf_len } else { leaf_len })
            },
        );
        reducer.reduce(left, right)
    }

    /// Splits all leaves on this thread, and has a native loop start them in source order. That
    /// loop obeys the degree and the scheduler.
    fn drive_queued(&self, source: S, consumer: C, leaf_len: usize) -> C::Result {
        let len = source.len();
        if self.is_stopped(&consumer) {
            return complete_empty(consumer);
        }
        if len / leaf_len > MAX_QUEUED_LEAF_COUNT {
            let (front, back) = source.split_at(len / 2);
            let (left, right, reducer) = (self.split_consumer)(consumer, len / 2);
            let left = self.drive_queued(front, left, leaf_len);
            return reducer.reduce(left, self.drive_queued(back, right, leaf_len));
        }
        let leaf_count = len.div_ceil(leaf_len).min(len / self.hints.options.min_len.max(1)).max(1);
        let mut leaves = Vec::with_capacity(leaf_count);
        let mut reducers = Vec::with_capacity(leaf_count);
        self.split_leaves(source, consumer, leaf_count, &mut leaves, &mut reducers);
        run_in_order(&self.hints.options, leaf_count, &|index| {
            self.run_leaf(&mut leaves[index].lock())
        });

        let mut results = Vec::with_capacity(leaf_count);
        for leaf in leaves {
            results.push(leaf.into_inner().into_result());
        }
        reduce_leaves(leaf_count, &mut results.into_iter(), &mut reducers.into_iter())
    }

    /// Appends `leaf_count` leaves in source order, and their reducers in postorder.
    fn split_leaves(
        &self,
        source: S,
        consumer: C,
        leaf_count: usize,
        leaves: &mut Vec<Mutex<Leaf<S, T, C>>>,
        reducers: &mut Vec<C::Reducer>,
    ) {
        if leaf_count == 1 {
            leaves.push(Mutex::new(Leaf::Queued(source, consumer)));
            return;
        }
        let len = source.len();
        let left_count = leaf_count / 2;
        let index = len / leaf_count * left_count + (len % leaf_count).min(left_count);
        let (front, back) = source.split_at(index);
        let (left, right, reducer) = (self.split_consumer)(consumer, index);
        self.split_leaves(front, left, left_count, leaves, reducers);
        self.split_leaves(back, right, leaf_count - left_count, leaves, reducers);
        reducers.push(reducer);
    }

    /// Returns false if the leaf panicked.
    fn run_leaf(&self, leaf: &mut Leaf<S, T, C>) -> bool {
        let Leaf::Queued(source, mut consumer) = mem::replace(leaf, Leaf::Running) else {
            unreachable!("each leaf is claimed once");
        };
        if consumer.full() {
            *leaf = Leaf::Done(complete_empty(consumer));
            return true;
        }
        let mut marker = None;
        if self.hints.supports_markers {
            let (left, right, _) = (self.split_consumer)(consumer, 0);
            marker = Some(left);
            consumer = right;
        }
        *leaf = match unwind::catch(|| (self.fold_leaf)(source, consumer)) {
            Ok(result) => Leaf::Done(result),
            Err(payload) => Leaf::Panicked(payload, marker),
        };
        matches!(leaf, Leaf::Done(_))
    }
}

enum Leaf<S, T, C: Consumer<T>> {
    Queued(S, C),
    Running,
    Done(C::Result),
    /// The payload, and an unused part of the consumer from just before the leaf.
    Panicked(Payload, Option<C>),
}

impl<S, T, C: Consumer<T>> Leaf<S, T, C> {
    /// Resumes the leaf's panic, unless an earlier leaf has completed the result.
    fn into_result(self) -> C::Result {
        match self {
            Self::Done(result) => result,
            Self::Queued(_, consumer) => complete_empty(consumer),
            Self::Panicked(payload, Some(marker)) if marker.full() => {
                unwind::discard(payload);
                complete_empty(marker)
            }
            Self::Panicked(payload, _) => resume_unwind(payload),
            Self::Running => unreachable!("the loop over the leaves has ended"),
        }
    }
}

/// Combines the results of parts that were split off the front in turn, each with the reducer of
/// its split, and the `result` of the last part.
pub(super) fn reduce_from_right<R>(mut earlier: Vec<(R, impl Reducer<R>)>, mut result: R) -> R {
    while let Some((left, reducer)) = earlier.pop() {
        result = reducer.reduce(left, result);
    }
    result
}

/// Combines the next `leaf_count` results in the shape that `split_leaves` gave them.
fn reduce_leaves<R>(
    leaf_count: usize,
    results: &mut impl Iterator<Item = R>,
    reducers: &mut impl Iterator<Item: Reducer<R>>,
) -> R {
    if leaf_count == 1 {
        return results.next().expect("each leaf has a result");
    }
    let left = reduce_leaves(leaf_count / 2, results, reducers);
    let right = reduce_leaves(leaf_count - leaf_count / 2, results, reducers);
    reducers.next().expect("each split has a reducer").reduce(left, right)
}

fn choose_leaf_len(len: usize, hints: &DriveHints) -> usize {
    let fixed_leaf_count = len.isqrt().clamp(MIN_FIXED_LEAF_COUNT, MAX_FIXED_LEAF_COUNT);
    let leaf_count = match (hints.needs_fixed_grouping, hints.order) {
        (true, _) => fixed_leaf_count,
        (false, LeafOrder::Any) => LEAVES_PER_THREAD * current_num_threads(),
        (false, _) => fixed_leaf_count.max(LEAVES_PER_THREAD * current_num_threads()),
    };
    let max_len = if hints.order == LeafOrder::Any { usize::MAX } else { MAX_ORDERED_LEAF_LEN };
    let leaf_len = len.div_ceil(leaf_count).min(max_len).min(hints.options.max_len);
    leaf_len.max(hints.options.min_len).max(1)
}

/// Calls `run_leaf` in parallel with each index below `leaf_count`, starting the calls in order,
/// until one returns false. It is not generic, so all consumers share one copy of the driver.
pub(crate) fn run_in_order(
    options: &Options,
    leaf_count: usize,
    run_leaf: &(dyn Fn(usize) -> bool + Sync),
) {
    // Each leaf has a mutex of its own, so the counter can be `Relaxed`.
    let next_index = AtomicUsize::new(0);
    apply_options(options, (0..leaf_count).into_par_iter()).for_each(|_| {
        let index = next_index.fetch_add(1, Ordering::Relaxed);
        if index < leaf_count && !run_leaf(index) {
            next_index.fetch_max(leaf_count, Ordering::Relaxed);
        }
    });
}
