//! Data that a closure splits in two, for as long as more parts help.

use std::fmt;

use super::optional::OptionSource;
use super::owned::OwnedSlice;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Options, Pipeline, Sink, Stage, Yield, grouped};
use crate::iter::plumbing::macros::source_methods;
use crate::iter::traits::advice::explain_indexed;
use crate::platform::clock::{CoarseInstant, Nanos};
use crate::pool::current_num_threads;
use crate::sync::{AtomicUsize, Ordering};

/// The first split makes this many parts for each thread. More balance the load better, and each
/// costs a call of the splitter.
const PARTS_PER_THREAD: usize = 8;
/// The same for a part that is split again, because other threads are idle.
const SUBPARTS_PER_THREAD: usize = 2;
/// Each thread may split one part again, and one more for each such interval that has elapsed. A
/// shorter interval balances sooner, and spends more time splitting cheap parts.
const RESPLIT_INTERVAL: Nanos = 200_000;
/// The number of parts for a reduction whose grouping must not depend on the schedule. Changing it
/// changes the bits of float results.
const FIXED_PART_COUNT: usize = 256;
/// Each repeated split is a nested pipeline, so this bounds the stack that unbalanced splits use.
const MAX_DEPTH: u32 = 48;

/// Returns a parallel iterator over parts of `data`, in order.
///
/// `splitter` returns the two halves of a part, or the part and `None` if it cannot be split. It is
/// called a few times for each thread, and again on a part when other threads are idle.
/// Before a `reduce` or a float `sum`, the parts depend only on `data`.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let parts = parlin::iter::split("a long line of words", |text| match text.split_once(' ') {
///     Some((word, rest)) => (word, Some(rest)),
///     None => (text, None),
/// });
/// assert_eq!(parts.map(|part| part.matches('o').count()).sum::<usize>(), 3);
/// ```
pub fn split<D, S>(data: D, splitter: S) -> Split<D, S>
where
    D: Send,
    S: Fn(D) -> (D, Option<D>) + Sync,
{
    Split { data: Some(data), splitter }
}

/// The iterator of [`split`].
#[derive(Clone)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Split<D, S> {
    data: Option<D>,
    splitter: S,
}

impl<D: fmt::Debug, S> fmt::Debug for Split<D, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Split").field("data", &self.data).finish_non_exhaustive()
    }
}

impl<D: Send, S: Fn(D) -> (D, Option<D>) + Sync + Send> Pipeline for Split<D, S> {
    type Item = D;
    type Source<'a>
        = OptionSource<D>
    where
        Self: 'a;
    type Stage<'a>
        = SplitStage<'a, S>
    where
        Self: 'a;

    fn open(&mut self, _: &mut Options) -> (OptionSource<D>, SplitStage<'_, S>) {
        let stage = SplitStage { splitter: &self.splitter, depth: 0, budget: None };
        (OptionSource(self.data.take()), stage)
    }
}

impl<D: Send, S: Fn(D) -> (D, Option<D>) + Sync + Send> ParallelIterator for Split<D, S> {
    type Item = D;

    source_methods!();
}

explain_indexed!([D, S] Split<D, S>, []);

/// Yields each input as it is, or splits it and runs the parts as an inner pipeline.
#[allow(missing_debug_implementations)]
pub struct SplitStage<'a, S> {
    splitter: &'a S,
    depth: u32,
    /// `None` for the stage that receives the whole data.
    budget: Option<&'a ResplitBudget>,
}

/// Limits how often parts are split again, even if the splitter never returns `None`.
struct ResplitBudget {
    start_time: CoarseInstant,
    /// It guards no data, so it is `Relaxed`.
    resplit_count: AtomicUsize,
}

impl ResplitBudget {
    fn new() -> Self {
        Self { start_time: CoarseInstant::now(), resplit_count: AtomicUsize::new(0) }
    }

    fn try_acquire(&self) -> bool {
        let interval_count = (self.start_time.elapsed() / RESPLIT_INTERVAL) as usize;
        let max_count = interval_count.saturating_add(1).saturating_mul(current_num_threads());
        let increment = |count| (count < max_count).then_some(count + 1);
        self.resplit_count.try_update(Ordering::Relaxed, Ordering::Relaxed, increment).is_ok()
    }
}

impl<S> SplitStage<'_, S> {
    fn choose_part_count<D>(&self, sink: &impl Sink<D>) -> usize {
        match self.budget {
            None if sink.needs_fixed_grouping() => FIXED_PART_COUNT,
            None => PARTS_PER_THREAD * current_num_threads(),
            Some(budget)
                if sink.block_context().is_split_requested()
                    && !sink.needs_fixed_grouping()
                    && self.depth < MAX_DEPTH
                    && budget.try_acquire() =>
            {
                SUBPARTS_PER_THREAD * current_num_threads()
            }
            Some(_) => 1,
        }
    }

    /// Appends at most `max_count` parts of `data` to `parts`. Whatever share of the count an
    /// earlier half cannot use goes to the later half.
    fn push_parts<D>(&self, mut data: D, max_count: usize, parts: &mut Vec<D>)
    where
        S: Fn(D) -> (D, Option<D>),
    {
        let max_len = parts.len() + max_count;
        while max_len - parts.len() > 1 {
            let (front, back) = (self.splitter)(data);
            let Some(back) = back else {
                return parts.push(front);
            };
            self.push_parts(front, (max_len - parts.len()) / 2, parts);
            data = back;
        }
        parts.push(data);
    }
}

impl<D: Send, S: Fn(D) -> (D, Option<D>) + Sync> Stage<D> for SplitStage<'_, S> {
    type Out = D;
    type State = ();
    const YIELD: Yield = Yield::Many;

    #[inline]
    fn process_item<K: Sink<D>>(
        &self,
        (): &mut (),
        mut data: D,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let part_count = self.choose_part_count(sink);
        if part_count > 1 {
            let mut parts = Vec::with_capacity(part_count);
            self.push_parts(data, part_count, &mut parts);
            if parts.len() > 1 {
                let root_budget = ResplitBudget::new();
                let budget = self.budget.or(Some(&root_budget));
                let inner = SplitStage { splitter: self.splitter, depth: self.depth + 1, budget };
                return sink.push_all(acc, OwnedSlice::from_tail(&mut parts, 0), &inner, &mut ());
            }
            data = parts.pop().expect("`push_parts` appends at least one part");
        }
        grouped(acc, sink, |acc, sink| sink.push(acc, data))
    }
}
