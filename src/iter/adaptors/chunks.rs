//! `chunks`, `fold_chunks` and `step_by`, which turn each chunk of consecutive items into one item.

use std::mem;

use super::init::{Init, InitFn, InitValue};
use crate::iter::pipeline::{
    OPEN_ENDED, Operator, Options, Pipeline, Sink, Source, Stage, Yield, inherit_input_properties,
    inlined, known_len, outputs, split_exactly,
};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`chunks`](crate::iter::IndexedParallelIterator::chunks).
    pub struct Chunks<I>(ChunksOp<CollectChunk>): positional;
}

impl<I> Chunks<I> {
    #[track_caller]
    pub(crate) fn new(base: I, chunk_size: usize) -> Self {
        Self { base, operator: ChunksOp::new("chunk_size", chunk_size, CollectChunk) }
    }
}

adaptor! {
    /// The iterator of [`fold_chunks`](crate::iter::IndexedParallelIterator::fold_chunks).
    pub struct FoldChunks<I, ID, F>(ChunksOp<FoldChunk<InitFn<ID>, F>>): positional;
}

impl<I, ID, F> FoldChunks<I, ID, F> {
    #[track_caller]
    pub(crate) fn new(base: I, chunk_size: usize, identity: ID, fold_op: F) -> Self {
        Self {
            base,
            operator: ChunksOp::new(
                "chunk_size",
                chunk_size,
                FoldChunk { init: InitFn(identity), fold_op },
            ),
        }
    }
}

adaptor! {
    /// The iterator of [`fold_chunks_with`](crate::iter::IndexedParallelIterator::fold_chunks_with).
    pub struct FoldChunksWith<I, U, F>(ChunksOp<FoldChunk<InitValue<U>, F>>): positional;
}

impl<I, U, F> FoldChunksWith<I, U, F> {
    #[track_caller]
    pub(crate) fn new(base: I, chunk_size: usize, init: U, fold_op: F) -> Self {
        Self {
            base,
            operator: ChunksOp::new(
                "chunk_size",
                chunk_size,
                FoldChunk { init: InitValue::new(init), fold_op },
            ),
        }
    }
}

adaptor! {
    /// The iterator of [`step_by`](crate::iter::IndexedParallelIterator::step_by).
    pub struct StepBy<I>(ChunksOp<FirstOfChunk>): positional;
}

impl<I> StepBy<I> {
    #[track_caller]
    pub(crate) fn new(base: I, step: usize) -> Self {
        Self { base, operator: ChunksOp::new("step", step, FirstOfChunk) }
    }
}

/// Computes the output for one chunk.
pub trait ChunkFn<T>: Send + Sync {
    type Out: Send;
    /// Per-thread state that is reused for each chunk.
    type State: Default;

    /// `items` has `len` items, which is at least 1.
    fn call(
        &self,
        state: &mut Self::State,
        len: usize,
        items: impl Iterator<Item = T>,
    ) -> Self::Out;
}

#[derive(Clone, Debug)]
pub struct CollectChunk;

impl<T: Send> ChunkFn<T> for CollectChunk {
    type Out = Vec<T>;
    type State = ();

    #[inline(always)]
    fn call(&self, (): &mut (), len: usize, items: impl Iterator<Item = T>) -> Vec<T> {
        let mut chunk = Vec::with_capacity(len);
        chunk.extend(items);
        chunk
    }
}

#[derive(Clone, Debug)]
pub struct FirstOfChunk;

impl<T: Send> ChunkFn<T> for FirstOfChunk {
    type Out = T;
    type State = ();

    #[inline(always)]
    fn call(&self, (): &mut (), _: usize, mut items: impl Iterator<Item = T>) -> T {
        items.next().expect("a source yielded fewer items than its length")
    }
}

#[derive(Clone)]
pub struct FoldChunk<D, F> {
    init: D,
    fold_op: F,
}

impl<T, A: Send, D: Init<Value = A>, F: Fn(A, T) -> A + Send + Sync> ChunkFn<T>
    for FoldChunk<D, F>
{
    type Out = A;
    type State = Option<A>;

    #[inline(always)]
    fn call(&self, prototype: &mut Option<A>, _: usize, items: impl Iterator<Item = T>) -> A {
        let mut folded = self.init.make_repeatedly(prototype);
        for item in items {
            folded = (self.fold_op)(folded, item);
        }
        folded
    }
}

#[derive(Clone)]
pub struct ChunksOp<D> {
    size: usize,
    chunk_fn: D,
}

impl<D> ChunksOp<D> {
    #[track_caller]
    fn new(name: &str, size: usize, chunk_fn: D) -> Self {
        assert!(size > 0, "`{name}` must not be zero");
        Self { size, chunk_fn }
    }
}

#[inline(always)]
fn count_chunks(len: usize, size: usize) -> usize {
    if len == OPEN_ENDED { len } else { len.div_ceil(size) }
}

impl<T, D: ChunkFn<T>> Operator<T> for ChunksOp<D> {
    type Out = D::Out;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = PartsSource<P::Source<'a>>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = ChunkStage<'a, P::Stage<'a>, D>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        // Run lengths that were set before this adaptor count items. Later ones count chunks.
        let size = self.size;
        let min_len = mem::replace(&mut options.min_len, 1);
        let max_len = mem::replace(&mut options.max_len, usize::MAX);
        let (source, stage) = base.open(options);
        options.min_len = min_len.max(options.min_len.div_ceil(size));
        options.max_len = match options.max_len {
            usize::MAX => max_len,
            items => max_len.min(items / size).max(1),
        };
        (PartsSource { source, size }, ChunkStage(stage, &self.chunk_fn))
    }

    #[inline]
    fn output_len(&self, input_len: usize) -> usize {
        count_chunks(input_len, self.size)
    }
}

/// A source whose items are the parts of another, each of `size` positions except the last.
pub struct PartsSource<S> {
    source: S,
    size: usize,
}

impl<S: Source> Source for PartsSource<S> {
    type Item = S;

    #[inline(always)]
    fn len(&self) -> usize {
        count_chunks(self.source.len(), self.size)
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        let Self { source, size } = self;
        let end = match source.len() {
            // The front's length must fit in `usize`.
            OPEN_ENDED => known_len(index.min(((OPEN_ENDED - 1) / size).max(1)) * size),
            len => index.saturating_mul(size).min(len),
        };
        let (front, back) = split_exactly(source, end);
        (Self { source: front, size }, Self { source: back, size })
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = S> {
        let size = self.size;
        let mut rest = Some(self.source);
        inlined::from_fn(
            #[inline(always)]
            move || {
                // With a branch for the last chunk, "step_by.sum" takes a third longer.
                let source = rest.take()?;
                let len = source.len();
                if len == 0 {
                    return None;
                }
                let (chunk, back) = source.split_at(len.min(size));
                rest = Some(back);
                Some(chunk)
            },
        )
    }
}

/// Runs a chunk through the earlier stages, for as many items as the [`ChunkFn`] reads.
pub struct ChunkStage<'a, G, D>(G, &'a D);

impl<S: Source, G: Stage<S::Item>, D: ChunkFn<G::Out>> Stage<S> for ChunkStage<'_, G, D> {
    type Out = D::Out;
    type State = (G::State, D::State);
    inherit_input_properties!(G);
    const YIELD: Yield = Yield::One;

    #[inline(always)]
    fn process_item<K: Sink<D::Out>>(
        &self,
        (base_state, chunk_state): &mut Self::State,
        chunk: S,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let len = chunk.len();
        let output =
            self.1.call(chunk_state, len, outputs(chunk.into_items(), &self.0, base_state));
        sink.push(acc, output)
    }
}
