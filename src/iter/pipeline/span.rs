//! Spans: positions that one thread has taken, and that no other thread can see.
//!
//! Taking positions from a shared range costs a lock, which is too much for each short block. So a
//! thread takes a whole span, runs it in blocks, and polls its split flag between them. If the flag
//! is set, it hands the rest of the span back to the driver to publish.
//!
//! Each block is a call of a [SIMD variant](crate::platform::vector). This loop must stay outside
//! that function: it returns part of the source, after which the compiler would have to assume that
//! a mutable slice aliases the variables that a closure captures.

use super::context::BlockContext;
use super::source::{OPEN_ENDED, SegmentVisitor, Source, split_checked};
use super::traits::{Block, Consumer, Stage};

/// A shorter block takes longer as a vectorised loop than with a poll after each item.
const MIN_LOOP_LEN: usize = 8;
/// A longer block is a multiple of this, so that a vectorised loop has no scalar remainder.
const VECTOR_LEN: usize = 16;

/// The length of a span's blocks. A running block cannot be split, so they must be short.
#[derive(Clone, Copy)]
pub(crate) struct BlockBounds {
    /// A block is the thread's remaining positions shifted right by this, rounded up.
    shift: u8,
    /// Whether the last positions of a span may go to [`Consumer::consume_single`].
    has_single_steps: bool,
    /// The length below which blocks stop shrinking, or 0.
    min_len: u32,
}

impl BlockBounds {
    /// Each span is one block.
    pub(crate) const WHOLE: Self = Self { shift: 0, has_single_steps: false, min_len: 0 };

    /// A block is at most 1/(2 × `team_size`) of the thread's remaining positions. One thread needs no
    /// short blocks.
    #[inline]
    pub(crate) fn for_team(team_size: usize) -> Self {
        let shift = if team_size == 1 { 0 } else { (team_size - 1).ilog2() as u8 + 2 };
        Self { shift, has_single_steps: true, min_len: 0 }
    }

    /// Single steps are baseline code, so a long call uses them only if its items are cheap.
    #[inline]
    pub(crate) fn with_single_steps(self, has_single_steps: bool) -> Self {
        Self { has_single_steps, ..self }
    }

    /// The same for a loop of `len` positions on a thread that has other unstarted work. That work
    /// follows the loop's last block too, so blocks need not shrink.
    #[inline(always)]
    pub(crate) fn for_nested_loop(team_size: usize, len: usize) -> Self {
        let bounds = Self::for_team(team_size);
        if bounds.is_whole() {
            return bounds;
        }
        let first_len =
            u32::try_from(len >> bounds.shift).unwrap_or(0) & !(MIN_LOOP_LEN as u32 - 1);
        Self { min_len: if first_len as usize >= VECTOR_LEN { first_len } else { 0 }, ..bounds }
    }

    #[inline(always)]
    pub(crate) fn is_whole(self) -> bool {
        self.shift == 0
    }

    /// The length of the next block of a thread with `remaining_len` positions, which is not 0.
    #[inline(always)]
    pub(crate) fn get_block_len(self, remaining_len: usize) -> usize {
        if self.min_len > 0 {
            return self.min_len as usize;
        }
        match ((remaining_len - 1) >> self.shift) + 1 {
            len if len < MIN_LOOP_LEN || self.is_whole() => len,
            len => (len & !(VECTOR_LEN - 1)).max(MIN_LOOP_LEN),
        }
    }
}

/// Passes `source` to `consumer` in blocks, each within one of several chained sources. Returns its
/// unstarted rest after a split request or a stop.
///
/// `context` describes the whole span at first, and the last block that ran afterwards.
#[inline(always)]
pub(crate) fn consume_span<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    (consumer, acc): (&C, &mut C::Acc),
    mut source: S,
    (stage, state): (&G, &mut G::State),
    context: &mut BlockContext<'_>,
    bounds: BlockBounds,
) -> Option<S> {
    let mut span_len = context.len();
    if const { S::IS_STREAM } && span_len == OPEN_ENDED {
        return consume_stream((consumer, acc), source, (stage, state), context);
    }
    loop {
        let mut block_len = bounds.get_block_len(context.remaining_len());
        if const { S::HAS_SEGMENTS } && !bounds.is_whole() {
            block_len = block_len.min(source.first_segment_len().max(1));
        }
        if const { supports_single_steps::<S, G, C>() }
            && block_len < MIN_LOOP_LEN.min(span_len)
            && bounds.has_single_steps
            && context.may_poll_each_item()
        {
            return consume_singly((consumer, acc), source, (stage, state), context);
        }
        let (front, rest) = if block_len < span_len {
            context.truncate(block_len);
            let (front, rest) = split_checked(source, span_len, block_len);
            span_len -= block_len;
            (front, Some(rest))
        } else {
            (source, None)
        };
        consume_block(
            (consumer, acc),
            Block { source: front, stage, state, block_context: context },
        );
        source = rest?;
        if must_return((consumer, acc), stage, context) {
            return Some(source);
        }
        context.advance(span_len);
    }
}

#[inline(always)]
fn consume_block<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    (consumer, acc): (&C, &mut C::Acc),
    block: Block<'_, S, G>,
) {
    if const { S::HAS_SEGMENTS } {
        let Block { source, stage, state, block_context: context } = block;
        let mut visitor = SegmentConsumer { consumer, acc, stage, state, context, offset: 0 };
        source.visit_segments(&mut visitor);
        visitor.assert_all_visited();
    } else {
        consumer.consume(acc, block);
    }
}

/// Whether the positions after the block of `context` are needless, or must be published.
#[inline(always)]
fn must_return<In, G: Stage<In>, C: Consumer<G::Out>>(
    (consumer, acc): (&C, &C::Acc),
    stage: &G,
    context: &BlockContext<'_>,
) -> bool {
    consumer.is_complete(acc)
        || stage.is_closed()
        || context.must_split_span()
        || !context.may_continue()
}

/// Whether the last positions of a span can run in [`consume_singly`]. In a debug build that would only
/// enlarge the stack frame.
const fn supports_single_steps<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>() -> bool {
    C::HAS_SINGLE_STEP
        && S::HAS_CHEAP_SPLIT
        && !S::HAS_SEGMENTS
        && !G::YIELD.is_many()
        && !G::FOLDS
        && !cfg!(debug_assertions)
}

/// Consumes an open-ended stream one position at a time, since it may wait for the result of each.
#[inline(always)]
fn consume_stream<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    (consumer, acc): (&C, &mut C::Acc),
    mut stream: S,
    (stage, state): (&G, &mut G::State),
    context: &mut BlockContext<'_>,
) -> Option<S> {
    loop {
        context.set_single_block(1);
        let mut visitor = SegmentConsumer { consumer, acc, stage, state, context, offset: 0 };
        if stream.try_visit_next(&mut visitor) {
            visitor.assert_all_visited();
        } else {
            let (source, rest) = stream.split_at(1);
            stream = rest;
            // It has no position if one of several chained sources has ended.
            context.set_single_block(source.len());
            if context.len() > 0 {
                consume_block(
                    (consumer, acc),
                    Block { source, stage, state, block_context: context },
                );
            }
            if stream.len() == 0 {
                return None;
            }
        }
        if must_return((consumer, acc), stage, context) {
            return Some(stream);
        }
        context.advance(1);
    }
}

/// Consumes the positions of `context` singly, and returns the rest after a split request or a stop.
#[inline(always)]
fn consume_singly<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    (consumer, acc): (&C, &mut C::Acc),
    mut source: S,
    (stage, state): (&G, &mut G::State),
    context: &mut BlockContext<'_>,
) -> Option<S> {
    // As a local, it can stay in registers.
    let mut single = *context;
    single.truncate(1);
    let end = context.end();
    loop {
        let (front, back) = source.split_at(1);
        source = back;
        consumer.consume_single(acc, Block { source: front, stage, state, block_context: &single });
        if single.end() == end {
            return None;
        }
        if consumer.is_complete(acc) || single.must_split_span() || single.has_stopped() {
            context.truncate(single.end() - context.start());
            return Some(source);
        }
        single.advance(1);
    }
}

/// Consumes each segment of a block as a block of its own.
struct SegmentConsumer<'a, C, A, G, State> {
    consumer: &'a C,
    acc: &'a mut A,
    stage: &'a G,
    state: &'a mut State,
    context: &'a BlockContext<'a>,
    /// The total length of the segments so far.
    offset: usize,
}

impl<C, A, G, State> SegmentConsumer<'_, C, A, G, State> {
    /// `collect` relies on every position being consumed.
    #[inline(always)]
    fn assert_all_visited(&self) {
        assert_eq!(
            self.offset,
            self.context.len(),
            "a source's segments do not add up to its length"
        );
    }
}

impl<T, G: Stage<T>, C: Consumer<G::Out>> SegmentVisitor<T>
    for SegmentConsumer<'_, C, C::Acc, G, G::State>
{
    #[inline(always)]
    fn take<S: Source<Item = T>>(&mut self, source: S) {
        let block_context = &self.context.narrow(self.offset, source.len());
        self.offset += block_context.len();
        if block_context.len() > 0 && !self.consumer.is_complete(self.acc) {
            let block = Block { source, stage: self.stage, state: self.state, block_context };
            self.consumer.consume(self.acc, block);
        }
    }
}
