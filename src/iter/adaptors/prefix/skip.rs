//! `skip`.

use std::iter;
use std::ops::Range;

use super::operator::{PrefixInput, PrefixOp};
use super::positional::{Positional, PositionalOp};
use super::take::TakeSource;
use crate::iter::pipeline::{
    OPEN_ENDED, Options, Pipeline, ReadAhead, Sink, Source, Stage, StopState, Yield, take_prefix,
};
use crate::iter::plumbing::IndexOp;
use crate::iter::plumbing::macros::adaptor;
use crate::iter::terminal::{Collector, collect_into};

adaptor! {
    /// The iterator of [`skip`](crate::iter::ParallelIterator::skip).
    pub struct Skip<I>(Positional<SkipOp>): counting;
}

impl<I> Skip<I> {
    #[inline]
    pub(crate) fn new(base: I, count: usize) -> Self {
        Self { base, operator: Positional(SkipOp(count)) }
    }
}

#[derive(Clone)]
pub struct SkipOp(pub(super) usize);

impl<T: Send> PrefixOp<T> for SkipOp {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let mut remaining = self.0;
        let find_start = |outputs: &mut [T]| {
            let start = Some(remaining).filter(|start| *start <= outputs.len());
            remaining = remaining.saturating_sub(outputs.len());
            start
        };
        input.push_suffix(self.0.saturating_add(sink.get_output_limit()), find_start, acc, sink)
    }
}

impl<T: Send> IndexOp<T> for Positional<SkipOp> {
    fn index_range(&self) -> Range<usize> {
        self.0.0..usize::MAX
    }

    #[inline(always)]
    fn make_output(_: usize, item: T) -> T {
        item
    }
}

impl<T: Send> PositionalOp<T> for SkipOp {
    type Source<S: Source> = S;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send> = G;

    fn output_len(&self, input_len: usize) -> usize {
        get_len_after_skip(input_len, self.0)
    }

    #[inline]
    fn open_base_range<'a, P: Pipeline>(
        &self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (P::Source<'a>, P::Stage<'a>) {
        let start = needed.start.saturating_add(self.0);
        base.open_range(start..needed.end.saturating_add(self.0), options)
    }

    #[inline]
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        options: &Options,
    ) -> (S, G) {
        (skip_positions(source, &stage, self.0, options), stage)
    }
}

fn get_len_after_skip(len: usize, count: usize) -> usize {
    if len == OPEN_ENDED { len } else { len.saturating_sub(count) }
}

/// Returns all but the first `count` positions of `source`. Those pass through `stage`, as its
/// closures may have side effects.
#[inline]
fn skip_positions<S: Source, G: Stage<S::Item>>(
    mut source: S,
    stage: &G,
    mut count: usize,
    options: &Options,
) -> S {
    if const { S::IS_STREAM } && source.len() == OPEN_ENDED {
        let mut rest = Some(source);
        discard(TakeSource::new(BorrowedStream::Rest(&mut rest), count), stage, options);
        return rest.expect("a split stores the rest of the stream");
    }
    // An open-ended source may need several splits.
    while count > 0 && source.len() > 0 && !options.is_cancelled() {
        let skipped;
        let split_index = count.min(source.len()).min(OPEN_ENDED - 1);
        (skipped, source) = source.split_at(split_index);
        count = count.saturating_sub(skipped.len());
        // A zero-sized stage borrows no closure, and so has no side effects.
        if const { size_of::<G>() > 0 } {
            discard(skipped, stage, options);
        }
    }
    source
}

fn discard<S: Source, G: Stage<S::Item>>(source: S, stage: &G, options: &Options) {
    collect_into(
        &Discard,
        &mut (),
        source,
        stage,
        &mut Default::default(),
        &StopState::new(options),
    );
}

struct Discard;

impl<T: Send> Collector<T> for Discard {
    type Acc = ();

    #[inline(always)]
    fn push(&self, (): &mut (), _: T) {}

    fn append(&self, (): &mut (), (): ()) {}
}

/// A borrowed stream. Its owner keeps the positions that are not split off.
enum BorrowedStream<'a, S> {
    /// The option is `None` only after a panic.
    Rest(&'a mut Option<S>),
    Part(Option<S>),
}

impl<S: Source> Source for BorrowedStream<'_, S> {
    type Item = S::Item;
    const YIELD: Yield = S::YIELD;
    const IS_STREAM: bool = true;

    #[inline(always)]
    fn len(&self) -> usize {
        match self {
            Self::Rest(Some(rest)) if rest.len() > 0 => OPEN_ENDED,
            Self::Part(Some(part)) => part.len(),
            _ => 0,
        }
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        match self {
            Self::Rest(rest) => {
                let split = |source: S| {
                    let front_len = index.min(source.len());
                    source.split_at(front_len)
                };
                let (front, back) = rest.take().map(split).unzip();
                *rest = back;
                (Self::Part(front), Self::Rest(rest))
            }
            Self::Part(mut part) => (Self::Part(take_prefix(&mut part, index)), Self::Part(part)),
        }
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S::Item> {
        let part = if let Self::Part(part) = self { part } else { None };
        let mut items = part.map(S::into_items);
        iter::from_fn(
            #[inline(always)]
            move || items.as_mut()?.next(),
        )
    }

    fn start_read_ahead<'b>(&mut self, max_len: usize) -> Option<ReadAhead<'b>>
    where
        Self: 'b,
    {
        match self {
            Self::Rest(rest) => rest.as_mut()?.start_read_ahead(max_len),
            Self::Part(_) => None,
        }
    }
}
