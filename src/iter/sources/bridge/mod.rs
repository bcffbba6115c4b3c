//! `par_bridge`: a sequential iterator as a parallel one.

// The source is `pub` only because a hidden item of a public trait mentions it.
#![allow(missing_debug_implementations)]

mod buffer;
mod stream;

use crossbeam_utils::CachePadded;

use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Identity, Options, Pipeline};
use crate::iter::plumbing::macros::source_methods;
pub(crate) use buffer::ItemRange;
use stream::{BridgeSource, IterStream};

/// `par_bridge`, for every sequential iterator that can move between threads.
pub trait ParallelBridge: Sized {
    /// Distributes the iterator's items among threads, and keeps their order.
    ///
    /// One thread at a time calls `next`, so this is faster than a sequential loop if the later
    /// stages cost more than `next`. Cheap items are read in batches. If `next` blocks, another
    /// thread takes the items read so far, so the iterator may wait for the results of its own
    /// earlier items.
    ///
    /// After an answer, an error or a cancellation, each item that was already read still enters
    /// the pipeline, so none is dropped unseen. [`take`](ParallelIterator::take) directly on the
    /// bridge reads exactly its count. A call of `next` cannot be interrupted: the terminal returns
    /// only after that call does.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let lengths: Vec<_> = "a bb ccc".split(' ').par_bridge().map(str::len).collect();
    /// assert_eq!(lengths, [1, 2, 3]);
    /// ```
    fn par_bridge(self) -> IterBridge<Self>;
}

impl<T: Iterator<Item: Send> + Send> ParallelBridge for T {
    fn par_bridge(self) -> IterBridge<T> {
        IterBridge { iter: CachePadded::new(self) }
    }
}

/// The iterator of [`par_bridge`](ParallelBridge::par_bridge).
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct IterBridge<Iter> {
    /// Padded, because one thread writes it for each item while others read the adjacent closures.
    iter: CachePadded<Iter>,
}

impl<Iter: Iterator<Item: Send> + Send> Pipeline for IterBridge<Iter> {
    type Item = Iter::Item;
    type Source<'a>
        = BridgeSource<'a, Iter>
    where
        Iter: 'a;
    type Stage<'a>
        = Identity
    where
        Iter: 'a;

    fn open(&mut self, _: &mut Options) -> (BridgeSource<'_, Iter>, Identity) {
        (BridgeSource::Rest(Box::new(IterStream::new(&mut *self.iter))), Identity)
    }
}

impl<Iter: Iterator<Item: Send> + Send> ParallelIterator for IterBridge<Iter> {
    type Item = Iter::Item;

    source_methods!();
}
