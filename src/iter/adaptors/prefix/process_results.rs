//! `process_results`. It yields the `Ok` values before the first error in source order.

use super::operator::{Prefix, PrefixInput, PrefixOp};
use crate::iter::ordered::{BatchFlow, Condition};
use crate::iter::pipeline::{Sink, Source, Stage, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::bridge::ItemRange;
use crate::sync::{Arc, Mutex};

adaptor! {
    /// The iterator that [`process_results`](crate::iter::ParallelIterator::process_results) passes to
    /// its closure.
    pub struct ProcessResults<I, E>(Prefix<ProcessResultsOp<E>>): unindexed;
}

impl<I, E> ProcessResults<I, E> {
    /// Calls `processor` with the iterator over the `Ok` values of `base`.
    pub(crate) fn run<R>(base: I, processor: impl FnOnce(Self) -> R) -> Result<R, E> {
        let first_error = Arc::new(Mutex::new(None));
        let operator = Prefix(ProcessResultsOp { first_error: Arc::clone(&first_error) });
        let output = processor(Self { base, operator });
        let error = first_error.lock().take();
        error.map_or(Ok(output), Err)
    }
}

pub struct ProcessResultsOp<E> {
    first_error: Arc<Mutex<Option<E>>>,
}

impl<T: Send, E: Send> PrefixOp<Result<T, E>> for ProcessResultsOp<E> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = Result<T, E>>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let mut error = None;
        let remove_error = |mut results: Vec<Result<T, E>>| {
            error = results.pop_if(|last| last.is_err()).and_then(Result::err);
            (
                ItemRange::from(results),
                if error.is_some() { BatchFlow::Stop } else { BatchFlow::Continue },
            )
        };
        let bounds = (&IsOk, sink.get_output_limit());
        let (acc, _) = input.push_in_batches(bounds, remove_error, UnwrapStage, acc, sink);
        // If the later stages stopped at an earlier item, a sequential run would not reach the error.
        if error.is_some() && !sink.is_full(&acc) && sink.block_context().is_needed() {
            *self.first_error.lock() = error;
        }
        acc
    }
}

/// Ends the input at its first error, which is then the last result of the last batch.
struct IsOk;

impl<T, E> Condition<Result<T, E>> for IsOk {
    const KEEPS_FAILED_OUTPUT: bool = true;

    #[inline(always)]
    fn is_met(&self, result: &Result<T, E>) -> bool {
        result.is_ok()
    }
}

/// Unwraps the results of a batch that has no error.
struct UnwrapStage;

impl<T: Send, E> Stage<Result<T, E>> for UnwrapStage {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        (): &mut (),
        result: Result<T, E>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let Ok(value) = result else {
            unreachable!("only the last result can be an error, and it is removed")
        };
        sink.push(acc, value)
    }
}
