//! Finding the matches of each left item of a join, and pushing the pairs.
//!
//! A sink's `push` inlines all later stages. It has one call site in each loop here, because
//! otherwise the code of a query would double with each join.
#![allow(unsafe_code)]

use std::hash::Hash;
use std::mem::{self, MaybeUninit};

use super::lookup::Lookup;
use crate::iter::pipeline::{Sink, Stage, Yield};
use crate::iter::sources::range::RangeSource;
use crate::sync::Mutex;

/// The number of left items whose matches are prefetched together: memory latency against stack.
const BATCH_LEN: usize = 64;
/// A batch also ends after this many left items, so that a rare match is not delayed without bound.
const MAX_BATCH_INPUTS: usize = 1 << 10;
/// A larger left item and key cost more to buffer than prefetching gains.
const MAX_BATCHED_BYTES: usize = 64;

/// The right side of a join, and what the join yields for a left item of type `L`.
pub trait Matcher<L>: Sync {
    type Key: Hash + Eq;
    type Match;
    type Out: Send;
    const YIELD: Yield;
    /// Whether a left item without a match has an output.
    const KEEPS_UNMATCHED: bool;
    /// See [`Stage::NEEDS_ALL_INPUTS`].
    const NEEDS_ALL_INPUTS: bool = false;

    fn lookup(&self) -> &Lookup<Self::Key, Self::Match>;

    /// Pushes the outputs of `left`. `key` is its key and that key's fingerprint, or `None` if it is
    /// known to have no match.
    fn push<S: Sink<Self::Out>>(
        &self,
        left: L,
        key: Option<(Self::Key, u64)>,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc;
}

/// Finds the matches of each left item.
#[derive(Clone)]
pub struct ProbeStage<F, M> {
    pub key: F,
    pub matcher: M,
}

impl<L, F: Fn(&L) -> M::Key + Sync, M: Matcher<L>> Stage<L> for ProbeStage<F, M> {
    type Out = M::Out;
    type State = ();
    const YIELD: Yield = M::YIELD;
    const NEEDS_ALL_INPUTS: bool = M::NEEDS_ALL_INPUTS;
    // Consumers read the outputs of any other stage one at a time.
    const FOLDS: bool = M::YIELD.is_many()
        && !mem::needs_drop::<(L, M::Key)>()
        && size_of::<(L, M::Key)>() <= MAX_BATCHED_BYTES;

    #[inline(always)]
    fn process_item<S: Sink<M::Out>>(
        &self,
        (): &mut (),
        left: L,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let index = &self.matcher.lookup().index;
        let key = (self.key)(&left);
        let fingerprint = index.fingerprint(&key);
        let key = if index.may_contain(fingerprint) { Some((key, fingerprint)) } else { None };
        self.matcher.push(left, key, acc, sink)
    }

    /// Filters a batch of items without a branch, prefetches the matches of those that remain, and
    /// then pushes their outputs.
    #[inline(always)]
    fn process_run<X, S: Sink<M::Out>>(
        &self,
        (): &mut (),
        mut items: impl Iterator<Item = X>,
        mut make: impl FnMut(X) -> Option<L>,
        mut acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        // A search must not meet the panic of an item after its answer. A sequential inner iterator
        // may wait for the effects of its earlier items, and reaches this stage without a length.
        let reads_ahead = !S::CAN_BE_FULL && items.size_hint().0 > 1;
        let max_input_count = if reads_ahead { MAX_BATCH_INPUTS } else { 1 };
        let lookup = self.matcher.lookup();
        // `FOLDS` requires that these need no drop.
        let mut batch = [const { MaybeUninit::uninit() }; BATCH_LEN];
        let mut fingerprints = [MaybeUninit::uninit(); BATCH_LEN];
        let mut has_ended = false;
        while !has_ended {
            let mut len = 0;
            let mut remaining_inputs = max_input_count;
            while len < BATCH_LEN && remaining_inputs > 0 {
                remaining_inputs -= 1;
                let Some(item) = items.next() else {
                    has_ended = true;
                    break;
                };
                let Some(left) = make(item) else { continue };
                let key = (self.key)(&left);
                let fingerprint = lookup.index.fingerprint(&key);
                fingerprints[len].write(fingerprint);
                batch[len].write((left, key));
                len += usize::from(M::KEEPS_UNMATCHED || lookup.index.may_contain(fingerprint));
            }
            // SAFETY: `len` has grown only past slots of both arrays that were written.
            let fingerprints = unsafe { fingerprints[..len].assume_init_ref() };
            if len > 1 {
                lookup.prefetch(fingerprints);
            }
            for number in 0..len {
                // SAFETY: as above, and each slot is read once.
                let (left, key) = unsafe { batch[number].assume_init_read() };
                acc = self.matcher.push(left, Some((key, fingerprints[number])), acc, sink);
                if sink.is_full(&acc) {
                    return acc;
                }
            }
        }
        acc
    }
}

/// Returns the matches of the `key` that [`Matcher::push`] has received.
#[inline(always)]
pub(super) fn find_matches<K: Eq, M>(lookup: &Lookup<K, M>, key: Option<(K, u64)>) -> &[M] {
    match key {
        Some((key, fingerprint)) => lookup.find(&key, fingerprint),
        None => &[],
    }
}

/// Pushes `make_pair(left, index)` for each index below `pair_count`. `left` is cloned for all but
/// the last. Other threads may take part of the pairs, as they do in `flat_map`.
#[inline(always)]
pub(super) fn push_pairs<L: Clone + Send, T: Send, S: Sink<T>>(
    mut left: L,
    pair_count: usize,
    make_pair: impl Fn(L, usize) -> T + Sync,
    mut acc: S::Acc,
    sink: &mut S,
) -> S::Acc {
    if pair_count == 0 {
        return acc;
    }
    let mut outer_acc = None;
    if pair_count > 1 {
        if pair_count > sink.max_inline_len() || sink.take_is_sole_item() {
            let stage = PairStage { left: Mutex::new(left), make_pair };
            return sink.push_all(acc, RangeSource::from(0..pair_count), &stage, &mut None);
        }
        (outer_acc, acc) = sink.open_group(acc);
    }
    let mut index = 0;
    loop {
        let next_left = if index + 1 < pair_count { Some(left.clone()) } else { None };
        acc = sink.push(acc, make_pair(left, index));
        match next_left {
            Some(next_left) if !sink.is_full(&acc) => left = next_left,
            _ => break,
        }
        index += 1;
        if index + 1 < pair_count && sink.block_context().is_split_requested() {
            let stage = PairStage { left: Mutex::new(left), make_pair };
            acc = sink.push_remainder(acc, RangeSource::from(index..pair_count), &stage, &mut None);
            break;
        }
    }
    if pair_count > 1 { sink.close_group(outer_acc, acc) } else { acc }
}

/// Maps a match's index to its pair. The source is a range for every join, so that they share the
/// driver's code.
struct PairStage<L, F> {
    /// `L` need not be `Sync`.
    left: Mutex<L>,
    make_pair: F,
}

impl<L: Clone + Send, T: Send, F: Fn(L, usize) -> T + Sync> Stage<usize> for PairStage<L, F> {
    type Out = T;
    /// This thread's clone of the left item.
    type State = Option<L>;
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<S: Sink<T>>(
        &self,
        left: &mut Option<L>,
        index: usize,
        acc: S::Acc,
        sink: &mut S,
    ) -> S::Acc {
        let left = left.get_or_insert_with(|| self.left.lock().clone());
        sink.push(acc, (self.make_pair)(left.clone(), index))
    }
}
