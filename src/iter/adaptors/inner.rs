//! Running the inner iterator of one item inline, within the loop of the outer block.
//!
//! The driver sees only outer positions, so these loops poll on its behalf. An inner pipeline polls
//! for split requests, and returns its unstarted positions for [`Sink::push_remainder`]. A
//! sequential iterator cannot be split, and polls only for a stop.

use crate::iter::pipeline::{BlockContext, Sink, Source, Stage, process_inner};
use crate::platform::clock::{CoarseInstant, DEBUG_FACTOR, Nanos};

/// A shorter chunk gains nothing from vectorisation, so its items are polled individually.
const MIN_CHUNK_LEN: usize = 16;
/// The items of a sequential iterator between two polls. Fewer would stop sooner, and poll more often.
const POLL_INTERVAL: usize = 16;
/// The same where only a panic can stop the operation. The compiler does not vectorise a loop over
/// part of a slice's iterator, so this covers most inner slices whole.
const LONG_POLL_INTERVAL: usize = 8192;

/// Publishing an inner iterator takes about this long, which is longer than most take to run.
const PUBLISH_TIME: Nanos = 1_500 * DEBUG_FACTOR;

/// When an inner iterator started, if a split was already requested then. Such a request lasts for
/// the rest of the outer block, and must not make each of its cheap inner iterators a nested operation.
struct SplitTimer(Option<CoarseInstant>);

impl SplitTimer {
    #[inline(always)]
    fn start(block_context: &BlockContext<'_>) -> Self {
        Self(block_context.is_split_requested().then(CoarseInstant::now))
    }

    #[inline(always)]
    fn is_due(&self, block_context: &BlockContext<'_>) -> bool {
        block_context.is_split_requested()
            && self.0.is_none_or(|start_time| start_time.elapsed() >= PUBLISH_TIME)
    }
}

/// Pushes the outputs of `source` on this thread, until it ends or `sink` is full. If another
/// thread requests work first, it also returns the unstarted positions. It does not flush `state`.
#[inline(always)]
pub(super) fn process_until_split<S: Source, G: Stage<S::Item>, K: Sink<G::Out>>(
    mut source: S,
    stage: &G,
    state: &mut G::State,
    mut acc: K::Acc,
    sink: &mut K,
) -> (K::Acc, Option<S>) {
    let block_context = sink.block_context();
    let mut remaining = source.len();
    // An iterator that is too short to split must not read the flag, or the outer loop is not vectorised.
    let timer = if remaining > 2 { SplitTimer::start(block_context) } else { SplitTimer(None) };

    // As in the driver, there are two chunks for each thread.
    let chunk_len = if remaining < 2 * MIN_CHUNK_LEN {
        0
    } else {
        remaining / (2 * MIN_CHUNK_LEN * block_context.max_concurrency()) * MIN_CHUNK_LEN
    };
    // With any other yield, `split_at` may involve a search, which is too slow for each item.
    // After the first of two items, there is nothing left to share.
    if const { S::YIELD.is_one() } && remaining > 2 && chunk_len == 0 {
        while remaining > 0 {
            let (front, back) = source.split_at(1);
            source = back;
            remaining -= 1;
            if let Some(item) = front.into_items().next() {
                acc = stage.process_item(state, item, acc, sink);
            }
            if sink.is_full(&acc) || stage.has_closed(state) {
                break;
            }
            if remaining > 1 && timer.is_due(block_context) {
                return (acc, Some(source));
            }
        }
        return (acc, None);
    }
    let chunk_len = chunk_len.max(MIN_CHUNK_LEN);
    loop {
        let (chunk, rest) = if remaining > chunk_len {
            remaining -= chunk_len;
            let (front, back) = source.split_at(chunk_len);
            (front, Some(back))
        } else {
            (source, None)
        };
        acc = process_inner(chunk.into_items(), stage, state, acc, sink);
        match rest {
            Some(_) if sink.is_full(&acc) || stage.has_closed(state) => return (acc, None),
            Some(rest) if !timer.is_due(block_context) => source = rest,
            rest => return (acc, rest),
        }
    }
}

/// Pushes `items` until they end, `sink` is full, or the block is no longer needed.
#[inline(always)]
pub(super) fn push_until_stopped<T, K: Sink<T>>(
    mut items: impl Iterator<Item = T>,
    mut acc: K::Acc,
    sink: &mut K,
) -> K::Acc {
    let block_context = sink.block_context();
    if const { K::HOLDS_OUTPUTS } {
        // An iterator without a size hint, such as a channel's, may wait for the results of its
        // earlier items.
        while items.size_hint() == (0, None) {
            acc = sink.release_outputs(acc);
            if sink.is_full(&acc) {
                return acc;
            }
            let Some(item) = items.next() else { return acc };
            acc = sink.push(acc, item);
        }
    }
    let expects_stop = K::CAN_BE_FULL || block_context.is_cancellable();
    if !expects_stop {
        // Checking the hint in each iteration ends the loop even if the hint is wrong.
        let mut len = items.size_hint().0;
        while len > LONG_POLL_INTERVAL && items.size_hint() == (len, Some(len)) {
            acc = sink.push_each(acc, items.by_ref().take(LONG_POLL_INTERVAL));
            if sink.is_full(&acc) || !block_context.is_needed() {
                return acc;
            }
            len -= LONG_POLL_INTERVAL;
        }
    }
    let max_unpolled_len = if expects_stop { POLL_INTERVAL } else { LONG_POLL_INTERVAL };
    if matches!(items.size_hint(), (_, Some(max_len)) if max_len <= max_unpolled_len) {
        return sink.push_each(acc, items);
    }
    loop {
        let mut remaining = POLL_INTERVAL;
        acc = sink.push_each(acc, CountedTake { items: &mut items, remaining: &mut remaining });
        if remaining > 0 || sink.is_full(&acc) || !block_context.is_needed() {
            return acc;
        }
    }
}

/// Like [`Iterator::take`], but the caller can see afterwards whether the limit was reached.
struct CountedTake<'a, I> {
    items: &'a mut I,
    remaining: &'a mut usize,
}

impl<I: Iterator> Iterator for CountedTake<'_, I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        if *self.remaining == 0 {
            return None;
        }
        let item = self.items.next()?;
        *self.remaining -= 1;
        Some(item)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.items.size_hint().0.min(*self.remaining), Some(*self.remaining))
    }
}
