//! `Result` and `Option`: all the items, or the first failure in source order.

use std::marker::PhantomData;

use crate::iter::collect::chunk_list::ChunkList;
use crate::iter::collect::exact::collect_exact_until;
use crate::iter::pipeline::{OPEN_ENDED, Source, Stage, Stop, yield_of};
use crate::iter::terminal::{Collector, CollectorConsumer, OpenPipeline, Terminal, run_pipeline};
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};

/// Up to this size the vector is allocated in advance, which saves a copy of the items but is wasted
/// after an early error.
const MAX_PREALLOCATED_BYTES: usize = 16 << 20;

/// Returns the first error in source order, and skips most items after it. The inner collection is
/// built only if there is none.
impl<C: FromParallelIterator<T>, T: Send, E: Send> FromParallelIterator<Result<T, E>>
    for Result<C, E>
{
    fn from_par_iter<I: IntoParallelIterator<Item = Result<T, E>>>(par_iter: I) -> Self {
        let pipeline = par_iter.into_par_iter().into_pipeline();
        let (items, end) = run_pipeline(pipeline, ResultCollector::<C>(PhantomData));
        end.unwrap_or(Ok(())).map(|()| C::from_par_iter(items))
    }

    #[inline(always)]
    fn ends_at(item: &Result<T, E>) -> bool {
        item.as_ref().map_or(true, C::ends_at)
    }
}

/// Returns `None` if any item is `None`, and skips most items after it.
impl<C: FromParallelIterator<T>, T: Send> FromParallelIterator<Option<T>> for Option<C> {
    fn from_par_iter<I: IntoParallelIterator<Item = Option<T>>>(par_iter: I) -> Self {
        Result::from_par_iter(par_iter.into_par_iter().map(|item| item.ok_or(()))).ok()
    }

    #[inline(always)]
    fn ends_at(item: &Option<T>) -> bool {
        item.as_ref().is_none_or(C::ends_at)
    }
}

/// Collects the items for the inner collection `C`, up to an error or an item at which `C` ends.
struct ResultCollector<C>(PhantomData<fn() -> C>);

/// Why no more items are accepted: an error, or `Ok` if the inner collection has ended.
type End<E> = Option<Result<(), E>>;

impl<C> ResultCollector<C> {
    /// Returns the value to store for `item`, and sets `end` if it is the last one.
    #[inline(always)]
    fn unwrap_item<T: Send, E>(item: Result<T, E>, end: &mut End<E>) -> Option<T>
    where
        C: FromParallelIterator<T>,
    {
        match item {
            Ok(item) => {
                if C::ends_at(&item) {
                    end.get_or_insert(Ok(()));
                }
                Some(item)
            }
            Err(error) => {
                end.get_or_insert(Err(error));
                None
            }
        }
    }
}

impl<T: Send, E: Send, C: FromParallelIterator<T>> Terminal<Result<T, E>> for ResultCollector<C> {
    type Output = (Vec<T>, End<E>);

    #[inline]
    fn run<S: Source, G: Stage<S::Item, Out = Result<T, E>>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Self::Output {
        let len = pipeline.source.len();
        if const { yield_of::<S, G>().is_one() }
            && len != OPEN_ENDED
            && len.saturating_mul(size_of::<T>()) <= MAX_PREALLOCATED_BYTES
        {
            return collect_exact_until(pipeline, Self::unwrap_item);
        }
        match pipeline.drive(&CollectorConsumer::new(&self)) {
            (_, end @ Some(Err(_))) => (Vec::new(), end),
            (items, end) => (items.into_vec(), end),
        }
    }
}

impl<T: Send, E: Send, C: FromParallelIterator<T>> Collector<Result<T, E>> for ResultCollector<C> {
    type Acc = (ChunkList<T>, End<E>);
    const STOP: Stop = Stop::Later;

    #[inline(always)]
    fn push(&self, (items, end): &mut Self::Acc, item: Result<T, E>) {
        if let Some(item) = Self::unwrap_item(item, end) {
            items.push(item);
        }
    }

    fn append(&self, (items, end): &mut Self::Acc, (later_items, later_end): Self::Acc) {
        if end.is_none() {
            items.append(later_items);
            *end = later_end;
        }
    }

    #[inline(always)]
    fn is_complete(&self, (_, end): &Self::Acc) -> bool {
        end.is_some()
    }
}
