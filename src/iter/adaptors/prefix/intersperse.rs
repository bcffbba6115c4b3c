//! `intersperse`.

use std::mem;

use super::operator::{PrefixInput, PrefixOp};
use super::positional::{Positional, PositionalOp};
use crate::iter::ParallelIterator;
use crate::iter::adaptors::binary::{ChainStage, InterleaveSource};
use crate::iter::adaptors::init::{Init, InitValue};
use crate::iter::ordered::{BatchFlow, Unconditional};
use crate::iter::pipeline::{Identity, OPEN_ENDED, Options, Sink, Source, Stage, Yield};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::sources::bridge::ItemRange;
use crate::iter::sources::range::RangeSource;

adaptor! {
    /// The iterator of [`intersperse`](crate::iter::ParallelIterator::intersperse).
    pub struct Intersperse<I>(Positional<IntersperseOp<I::Item>>): indexed where [I: ParallelIterator];
}

impl<I: ParallelIterator> Intersperse<I> {
    #[inline]
    pub(crate) fn new(base: I, separator: I::Item) -> Self {
        Self { base, operator: Positional(IntersperseOp(InitValue::new(separator))) }
    }
}

#[derive(Clone)]
pub struct IntersperseOp<T>(InitValue<T>);

/// Inserts a position for a separator between adjacent items. With `is_continuation`, it also
/// inserts one before the first item.
fn add_separators<S: Source>(
    items: S,
    is_continuation: bool,
) -> InterleaveSource<S, RangeSource<usize>, true> {
    let separator_count = match items.len() {
        len if is_continuation || len == OPEN_ENDED => len,
        len => len.saturating_sub(1),
    };
    InterleaveSource::new(items, RangeSource::from(0..separator_count), is_continuation)
}

impl<T: Clone + Send> PrefixOp<T> for IntersperseOp<T> {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let mut is_continuation = false;
        let transform = |outputs| {
            let is_continuation = mem::replace(&mut is_continuation, true);
            (add_separators(ItemRange::from(outputs), is_continuation), BatchFlow::Continue)
        };
        let bounds = (&Unconditional, sink.get_output_limit());
        input.push_in_batches(bounds, transform, ChainStage::new(Identity, self), acc, sink).0
    }
}

impl<T: Clone + Send> PositionalOp<T> for IntersperseOp<T> {
    type Source<S: Source> = InterleaveSource<S, RangeSource<usize>, true>;
    type Stage<'a, S: Source, G: Stage<S::Item, Out = T> + Send>
        = ChainStage<'a, G, &'a Self>
    where
        T: 'a;
    const SUPPORTS_STREAMS: bool = false;

    fn output_len(&self, input_len: usize) -> usize {
        input_len.saturating_add(input_len.saturating_sub(1))
    }

    #[inline]
    fn apply<S: Source, G: Stage<S::Item, Out = T> + Send>(
        &self,
        source: S,
        stage: G,
        _: &Options,
    ) -> (Self::Source<S>, Self::Stage<'_, S, G>) {
        (add_separators(source, false), ChainStage::new(stage, self))
    }
}

/// Yields a separator for each input.
impl<T: Clone + Send> Stage<usize> for IntersperseOp<T> {
    type Out = T;
    type State = Option<T>;
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<T>>(
        &self,
        prototype: &mut Option<T>,
        _: usize,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push(acc, self.0.make_repeatedly(prototype))
    }
}
