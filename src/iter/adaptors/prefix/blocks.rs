//! `by_uniform_blocks` and `by_exponential_blocks`, which finish each block of the source before
//! they start the next.

use super::operator::{Prefix, PrefixInput, PrefixOp};
use crate::iter::pipeline::{Sink, Source, Stage, take_prefix};
use crate::iter::plumbing::macros::adaptor;

/// The length of the first exponential block. A longer one wastes more work after an early answer,
/// and a shorter one leaves threads idle. It is independent of the thread count, because the
/// grouping of a reduction depends on it.
const FIRST_EXPONENTIAL_LEN: usize = 32;

adaptor! {
    /// The iterator of [`by_uniform_blocks`](crate::iter::IndexedParallelIterator::by_uniform_blocks).
    pub struct UniformBlocks<I>(Prefix<BlocksOp>): positional_unindexed;
}

impl<I> UniformBlocks<I> {
    #[track_caller]
    pub(crate) fn new(base: I, block_size: usize) -> Self {
        assert!(block_size > 0, "`block_size` must not be zero");
        Self { base, operator: Prefix(BlocksOp { first_len: block_size, growth: 1 }) }
    }
}

adaptor! {
    /// The iterator of [`by_exponential_blocks`](crate::iter::IndexedParallelIterator::by_exponential_blocks).
    pub struct ExponentialBlocks<I>(Prefix<BlocksOp>): positional_unindexed;
}

impl<I> ExponentialBlocks<I> {
    #[inline]
    pub(crate) fn new(base: I) -> Self {
        Self { base, operator: Prefix(BlocksOp { first_len: FIRST_EXPONENTIAL_LEN, growth: 2 }) }
    }
}

/// Runs a pipeline in blocks, each `growth` times as long as the one before.
#[derive(Clone)]
pub struct BlocksOp {
    first_len: usize,
    growth: usize,
}

impl<T: Send> PrefixOp<T> for BlocksOp {
    type Out = T;

    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<T>>(
        &self,
        input: PrefixInput<'_, S, G>,
        mut acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let state = &mut Default::default();
        let mut rest = Some(input.source);
        let mut block_len = self.first_len;
        while !sink.is_full(&acc)
            && sink.block_context().is_needed()
            && let Some(block) = take_prefix(&mut rest, block_len)
        {
            acc = sink.push_all(acc, block, input.stage, state);
            block_len = block_len.saturating_mul(self.growth);
        }
        acc
    }
}
