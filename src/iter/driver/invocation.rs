//! The parameters of one call of the driver.

use super::cost::call_site::CallSite;
use crate::iter::pipeline::{BlockBounds, BlockContext, Stop, StopState};
use crate::pool::SplitFlag;

#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub(super) stop_state: &'a StopState<'a>,
    pub(super) site: CallSite,
    pub(super) stop: Stop,
    pub(super) has_thread_state: bool,
    /// The position of the source's first item.
    pub(super) first_position: usize,
    /// The length of a block that is all of the operation, if one can be.
    pub(super) whole_len: Option<usize>,
    /// The most threads that may take part.
    pub(super) team_size: usize,
}

impl<'a> Invocation<'a> {
    /// The bounds on the blocks of a shared call. With a state for each thread, a span is one block:
    /// if part of it were published again, a thread might return to the loop with a second state.
    #[inline]
    pub(super) fn get_shared_block_bounds(&self) -> BlockBounds {
        if self.has_thread_state {
            BlockBounds::WHOLE
        } else {
            BlockBounds::for_team(self.team_size)
        }
    }

    /// The context for a span whose split other threads request through `split_flag`.
    #[inline]
    pub(super) fn create_context(
        &self,
        start: usize,
        len: usize,
        split_flag: &'a SplitFlag,
    ) -> BlockContext<'a> {
        let context = if Some(len) == self.whole_len {
            BlockContext::whole(self.stop_state, len)
        } else {
            BlockContext::part(self.stop_state, start, len)
        };
        context.with_split_flag(split_flag, self.team_size)
    }
}
