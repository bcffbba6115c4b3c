//! `default_if_empty`.

use std::mem;

use super::operator::{Prefix, PrefixInput, PrefixOp};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Sink, Source, Stage, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::sync::{AtomicBool, Mutex, Ordering};

adaptor! {
    /// The iterator of [`default_if_empty`](crate::iter::ParallelQuery::default_if_empty).
    pub struct DefaultIfEmpty<I>(Prefix<DefaultIfEmptyOp<I::Item>>): unindexed where [I: ParallelIterator];
}

impl<I: ParallelIterator> DefaultIfEmpty<I> {
    #[inline]
    pub(crate) fn new(base: I, default: I::Item) -> Self {
        Self { base, operator: Prefix(DefaultIfEmptyOp(Mutex::new(Some(default)))) }
    }
}

/// The mutex lets a value that is not `Sync` be moved out through a shared reference.
pub struct DefaultIfEmptyOp<T>(Mutex<Option<T>>);

impl<T: Clone> Clone for DefaultIfEmptyOp<T> {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }
}

impl<T: Send> PrefixOp<T> for DefaultIfEmptyOp<T> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let flag = NonEmptyFlag(AtomicBool::new(false));
        let acc = input.push_through(&flag, acc, sink);
        // A pipeline that was stopped before its first item need not be empty.
        let is_empty = !flag.0.load(Ordering::Relaxed)
            && sink.block_context().is_needed()
            && !sink.is_full(&acc);
        let default = self.0.lock().take();
        match default {
            Some(default) if is_empty => sink.push(acc, default),
            _ => acc,
        }
    }
}

/// Records that an item has passed. The end of the operation orders the last load, so `Relaxed`.
struct NonEmptyFlag(AtomicBool);

impl<T: Send> Stage<T> for NonEmptyFlag {
    type Out = T;
    /// Whether this thread has set the flag. Loading the flag would prevent vectorisation.
    type State = bool;
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        is_set: &mut bool,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if !mem::replace(is_set, true) {
            self.0.store(true, Ordering::Relaxed);
        }
        sink.push(acc, item)
    }
}
