//! Counts items for a progress bar without slowing their loop.
//!
//! Each thread counts in a local variable, which a vectorised loop can do. It polls only after the
//! first item of each part of the source, and the compiler peels that item off the loop. A part is
//! usually a block, but `rev` and float sums make much shorter ones. So a thread adds its count to
//! the bar only once in a *stride* of polls, which it adapts to their duration.

// The types here are `pub` only because hidden items of a public trait mention them.
#![allow(missing_debug_implementations)]

use std::marker::PhantomData;
use std::{iter, mem};

use indicatif::ProgressBar;

use crate::iter::pipeline::{
    Options, ReadAhead, Sink, Source, Stage, Then, Yield, inherit_input_properties, yield_of,
};
use crate::platform::clock::{CoarseInstant, Nanos};

/// The target time between a thread's reports. With less, threads contend for the bar's counter.
const REPORT_INTERVAL: Nanos = 50_000;
/// The longest stride. It bounds how far the bar lags if items suddenly become slow.
const MAX_STRIDE: u64 = 1024;
/// The stride is also at most the bar's length divided by this, so that the lag is not visible.
const MIN_REPORT_COUNT: u64 = 1024;

/// A source whose items say whether they are the first of their part.
pub struct MarkedSource<S>(pub(super) S);

impl<S: Source> Source for MarkedSource<S> {
    type Item = (bool, S::Item);
    const YIELD: Yield = S::YIELD;
    const IS_STREAM: bool = S::IS_STREAM;

    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let (front, back) = self.0.split_at(index);
        (Self(front), Self(back))
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        self.0.start_read_ahead(max_len)
    }

    #[inline(always)]
    fn split_back(self, count: usize) -> (Self, Self) {
        let (front, back) = self.0.split_back(count);
        (Self(front), Self(back))
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        let mut is_first = true;
        let mut items = self.0.into_items();
        iter::from_fn(
            #[inline(always)]
            move || Some((mem::take(&mut is_first), items.next()?)),
        )
    }
}

/// The stage `G` of the source `S` with a counter, for the items of a [`MarkedSource`] source.
pub struct ProgressStage<'a, S, G>(G, CountStage<'a, S, G>);

impl<'a, S, G> ProgressStage<'a, S, G> {
    pub(super) fn new(stage: G, bar: &'a ProgressBar) -> Self {
        Self(stage, CountStage { bar, pipeline: PhantomData })
    }
}

impl<In, S: Source<Item = In>, G: Stage<In>> Stage<(bool, In)> for ProgressStage<'_, S, G> {
    type Out = G::Out;
    type State = (G::State, LocalCount);
    inherit_input_properties!(G);
    const YIELD: Yield = G::YIELD;

    #[inline(always)]
    fn process_item<K: Sink<G::Out>>(
        &self,
        state: &mut Self::State,
        (is_first, item): (bool, In),
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let counter = &self.1;
        let acc = Then(&self.0, counter).process_item(state, item, acc, sink);
        if is_first {
            state.1.poll_report(counter.bar);
        }
        acc
    }

    #[inline(always)]
    fn flush<K: Sink<G::Out>>(&self, state: &mut Self::State, acc: K::Acc, sink: &mut K) -> K::Acc {
        Then(&self.0, &self.1).flush(state, acc, sink)
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    #[inline(always)]
    fn has_closed(&self, state: &Self::State) -> bool {
        self.0.has_closed(&state.0)
    }

    #[inline(always)]
    fn inner_options(&self) -> Option<&Options> {
        self.0.inner_options()
    }
}

/// Counts the outputs of the stage `G` of the source `S`.
struct CountStage<'a, S, G> {
    bar: &'a ProgressBar,
    pipeline: PhantomData<fn(S, G)>,
}

impl<T: Send, S: Source, G: Stage<S::Item>> Stage<T> for CountStage<'_, S, G> {
    type Out = T;
    type State = LocalCount;
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        count: &mut LocalCount,
        item: T,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let acc = sink.push(acc, item);
        count.unreported += 1;
        // One part may then be all the work, and other threads may help with its items.
        if const { yield_of::<S, G>().is_many() } {
            count.poll_report(self.bar);
        }
        acc
    }

    #[inline(always)]
    fn flush<K: Sink<T>>(&self, count: &mut LocalCount, acc: K::Acc, _: &mut K) -> K::Acc {
        count.flush_count();
        acc
    }
}

/// One thread's count. It is small enough to stay in registers.
#[derive(Default)]
pub struct LocalCount {
    unreported: u64,
    /// The number of polls that remain in the stride.
    polls_until_report: u64,
    /// `Some` from the first poll, which follows the first item.
    schedule: Option<Box<ReportSchedule>>,
}

impl LocalCount {
    #[inline(always)]
    fn poll_report(&mut self, bar: &ProgressBar) {
        if self.polls_until_report == 0 {
            let schedule = report_count(self.schedule.take(), bar, mem::take(&mut self.unreported));
            (self.polls_until_report, self.schedule) = (schedule.stride, Some(schedule));
        }
        self.polls_until_report -= 1;
    }

    #[inline(always)]
    fn flush_count(&mut self) {
        if let (Some(schedule), 1..) = (&self.schedule, self.unreported) {
            schedule.bar.inc(mem::take(&mut self.unreported));
        }
    }
}

/// `flush` is not called after a panic, or on one side of a `zip`.
impl Drop for LocalCount {
    #[inline(always)]
    fn drop(&mut self) {
        self.flush_count();
    }
}

/// When a thread reports, and to which bar.
struct ReportSchedule {
    bar: ProgressBar,
    last_report_time: CoarseInstant,
    /// The number of polls between reports.
    stride: u64,
    max_stride: u64,
}

/// Adds `count` to the bar, and adapts the stride to the time since the last report.
#[cold]
fn report_count(
    schedule: Option<Box<ReportSchedule>>,
    bar: &ProgressBar,
    count: u64,
) -> Box<ReportSchedule> {
    bar.inc(count);
    let Some(mut schedule) = schedule else {
        let max_stride = (bar.length().unwrap_or(u64::MAX) / MIN_REPORT_COUNT).clamp(1, MAX_STRIDE);
        return Box::new(ReportSchedule {
            bar: bar.clone(),
            last_report_time: CoarseInstant::now(),
            stride: 1,
            max_stride,
        });
    };
    let now = CoarseInstant::now();
    let elapsed = now.since(mem::replace(&mut schedule.last_report_time, now));
    // It at most doubles, so that a few fast items cannot hide many slow ones.
    let target_stride = schedule.stride * REPORT_INTERVAL / elapsed.max(REPORT_INTERVAL / 2);
    schedule.stride = target_stride.clamp(1, schedule.max_stride);
    schedule
}
