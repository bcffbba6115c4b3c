//! Collecting the outputs of a batch that has at most one for each position, up to the first
//! interruption.

use super::downstream::{Condition, Interruption};
use super::producers::BatchOutput;
use crate::iter::driver::batches::DiscardSink;
use crate::iter::pipeline::{Block, BlockContext, Consumer, Source, Stage, Stop, apply};
use crate::iter::terminal::buffer::{append_outputs, extend_within_capacity};
use crate::unwind;

/// Up to this size, writing a slot for each dropped item costs less than a mispredicted branch.
const MAX_BRANCHLESS_BYTES: usize = 32;

/// The consumer for a batch with at most one output for each position.
pub(super) struct BatchCollector<'a, C> {
    pub(super) condition: &'a C,
    pub(super) output_limit: usize,
}

impl<T: Send, C: Condition<T>> Consumer<T> for BatchCollector<'_, C> {
    type Acc = BatchOutput<T>;

    fn stop(&self) -> Stop {
        Stop::Later
    }

    fn start(&self, _: usize) -> BatchOutput<T> {
        BatchOutput { outputs: Vec::new(), interruption: None }
    }

    #[inline]
    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        BatchOutput { outputs, interruption }: &mut BatchOutput<T>,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let remaining_limit = self.output_limit.saturating_sub(outputs.len());
        // The outputs before a panic are delivered, as the consumer may stop at one of them.
        let outcome = unwind::catch(|| {
            if const { S::YIELD.is_one() && size_of::<T>() <= MAX_BRANCHLESS_BYTES } {
                outputs.reserve(block_context.remaining_len().min(remaining_limit));
                if const { !S::IS_STREAM } && remaining_limit >= block_context.len() {
                    if const { !C::CAN_FAIL } {
                        return append_until_panic(outputs, source, stage, state);
                    } else if const { G::YIELD.is_one() } {
                        return append_while_met(outputs, source, stage, state, self.condition);
                    }
                }
            }
            for item in source.into_items() {
                let Some(output) = apply(stage, state, item) else { continue };
                if !self.condition.is_met(&output) {
                    return Some(fail_condition::<T, C>(outputs, output));
                }
                outputs.push(output);
                if outputs.len() >= self.output_limit {
                    break;
                }
            }
            None
        });
        *interruption = outcome.unwrap_or_else(|payload| Some(Interruption::Panicked(payload)));
    }

    fn flush<In, G: Stage<In, Out = T>>(
        &self,
        _: &mut BatchOutput<T>,
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) {
        // Only a stage that may yield many outputs buffers any.
        stage.flush(state, (), &mut DiscardSink::new(block_context));
    }

    fn merge(&self, mut left: BatchOutput<T>, mut right: BatchOutput<T>) -> BatchOutput<T> {
        if self.is_complete(&left) {
            unwind::discard(right);
        } else {
            left.outputs.append(&mut right.outputs);
            left.interruption = right.interruption;
        }
        left
    }

    fn is_complete(&self, acc: &BatchOutput<T>) -> bool {
        acc.interruption.is_some() || acc.outputs.len() >= self.output_limit
    }
}

/// Ends `outputs` at `output`, which has failed the condition.
#[cold]
pub(super) fn fail_condition<T, C: Condition<T>>(outputs: &mut Vec<T>, output: T) -> Interruption {
    if C::KEEPS_FAILED_OUTPUT {
        outputs.push(output);
    }
    Interruption::ConditionFailed
}

/// Appends the outputs of a block without a branch for a filter. If the stage cannot panic, the
/// compiler removes the handler, and can vectorise the loop.
#[inline(always)]
fn append_until_panic<S: Source, G: Stage<S::Item>>(
    outputs: &mut Vec<G::Out>,
    source: S,
    stage: &G,
    state: &mut G::State,
) -> Option<Interruption> {
    let mut interruption = None;
    let mut has_panicked = false;
    let first_interruption = &mut interruption;
    append_outputs(
        outputs,
        source,
        stage,
        #[inline(always)]
        move |stage, item| {
            if has_panicked {
                return None;
            }
            let outcome = unwind::catch(
                #[inline(always)]
                || apply(stage, state, item),
            );
            outcome.unwrap_or_else(|payload| {
                *first_interruption = Some(Interruption::Panicked(payload));
                has_panicked = true;
                None
            })
        },
    );
    interruption
}

/// Appends the output of each position of a block, up to the first that fails `condition`.
#[inline(always)]
fn append_while_met<S: Source, G: Stage<S::Item>, C: Condition<G::Out>>(
    outputs: &mut Vec<G::Out>,
    source: S,
    stage: &G,
    state: &mut G::State,
    condition: &C,
) -> Option<Interruption> {
    let len = source.len();
    let mut failure = None;
    let passing_outputs = source.into_items().map_while(
        #[inline(always)]
        |item| {
            let outcome = unwind::catch(
                #[inline(always)]
                || apply(stage, state, item).map(|output| (condition.is_met(&output), output)),
            );
            failure = Some(match outcome.transpose()? {
                Ok((true, output)) => return Some(output),
                Ok((false, output)) => Ok(output),
                Err(payload) => Err(payload),
            });
            None
        },
    );
    outputs.reserve(len);
    extend_within_capacity(outputs, len, passing_outputs);
    Some(match failure? {
        Ok(output) => fail_condition::<_, C>(outputs, output),
        Err(payload) => Interruption::Panicked(payload),
    })
}
