//! A shared call that history expects to end before a helper could shorten it.
//!
//! Most of such a call's time would go into setting up an [`Operation`]. So its owner publishes the
//! unstarted positions as one range under a lock, and takes few spans from there: usually the first
//! item, then all but one item for each other thread, and then those singly.
//!
//! If a helper arrives, or the owner falls behind the expected schedule, that thread *promotes* the
//! call: it moves the range into an `Operation`, in which both then take part.

use std::cell::Cell;
use std::mem;
use std::ops::Range;

use super::cost::block_sizer::BlockSizer;
use super::cost::call_site::ShortPlan;
use super::invocation::Invocation;
use super::operation::{Operation, OwnerProgress, get_slot_index};
use super::promotable_range::PromotableRange;
use super::runner::{Runner, RunnerFactory};
use super::source_range::SourceRange;
use super::split_policy::get_min_published_len;
use super::team::{Team, TeamWork, run_team};
use crate::iter::pipeline::{BlockBounds, Stop};
use crate::platform::clock::CoarseInstant;
use crate::pool::{Context, CostHint};
use crate::{trace, unwind};

struct ShortCall<'a, 's> {
    invocation: &'a Invocation<'a>,
    runners: &'a dyn RunnerFactory<'s>,
    plan: ShortPlan,
    owner_slot_index: usize,
    unstarted: PromotableRange<'a, 's, Operation<'a, 's>>,
}

/// Why the owner has stopped taking spans.
#[derive(PartialEq, Eq)]
enum Outcome {
    /// No needed position is left.
    Finished,
    NeedsPromotion,
}

/// Like [`run_shared`](super::operation::run_shared), for a source of known length.
#[inline(never)]
pub(super) fn run_short<'s>(
    cx: &Context<'_>,
    invocation: &Invocation<'_>,
    plan: ShortPlan,
    unstarted: &mut SourceRange<'s>,
    runner: &mut dyn Runner<'s>,
    runners: &dyn RunnerFactory<'s>,
) {
    let positions = unstarted.start..unstarted.start + unstarted.len;
    let span = &mut SourceRange::default();
    unstarted.move_span(1, span);
    let min_len = get_min_published_len(invocation.team_size - 1, invocation.site.is_deep());
    let call = ShortCall {
        invocation,
        runners,
        plan,
        owner_slot_index: get_slot_index(cx),
        unstarted: PromotableRange::new(unstarted, min_len),
    };
    let mut resumed = None;
    let run_owner_part = &mut |team: &Team<'_>| {
        resumed = call.run_as_owner(team, cx, runner, span, positions.clone());
    };
    let cost_hint = Some(CostHint::Short);
    run_team(cx.pool(), Some(cx), invocation.stop_state, &call, cost_hint, run_owner_part);
    if let Some((sizer, start_time)) = &resumed {
        call.promote().record_cost(sizer, positions.len(), *start_time);
    }
    // Dropping an item runs user code.
    if let Err(payload) = unwind::catch(|| call.unstarted.clear()) {
        runners.record_panic(invocation.first_position, payload);
    }
}

impl<'a, 's> ShortCall<'a, 's> {
    /// Runs `span`, which starts `positions`, and then those that no helper takes. Records a panic.
    ///
    /// If the call was promoted, it returns the owner's measurements and their start time.
    #[inline]
    fn run_as_owner(
        &self,
        team: &Team<'_>,
        cx: &Context<'_>,
        runner: &mut dyn Runner<'s>,
        span: &mut SourceRange<'s>,
        positions: Range<usize>,
    ) -> Option<(BlockSizer, CoarseInstant)> {
        let Invocation { stop_state, site, first_position, .. } = *self.invocation;
        let start_time = CoarseInstant::now();
        let panic_position = Cell::new(first_position);
        let outcome = unwind::catch(|| {
            let outcome = (self.unstarted.split_flag())
                .in_scope(|| self.run_spans(runner, span, &positions, start_time, &panic_position));
            if outcome == Outcome::Finished {
                span.source = None;
                if span.start == positions.end { runner.flush() } else { runner.submit_run() }
            }
            outcome
        });
        match outcome {
            Ok(Outcome::Finished) => {
                let run_len = span.start - positions.start;
                site.record_short(start_time.elapsed(), run_len, stop_state.has_limit());
                None
            }
            Ok(Outcome::NeedsPromotion) => {
                let progress = OwnerProgress { span: mem::take(span), positions, start_time };
                Some((self.promote().resume_as_owner(team, cx, runner, progress), start_time))
            }
            Err(payload) => {
                self.runners.record_panic(panic_position.get(), payload);
                runner.discard_run();
                unwind::discard(span.source.take());
                None
            }
        }
    }

    /// Leaves `span` at the position after the last one that has run. `panic_position` is the
    /// position that a panic would count as.
    #[inline]
    fn run_spans(
        &self,
        runner: &mut dyn Runner<'s>,
        span: &mut SourceRange<'s>,
        positions: &Range<usize>,
        start_time: CoarseInstant,
        panic_position: &Cell<usize>,
    ) -> Outcome {
        let Invocation { stop_state, stop, first_position, team_size, .. } = *self.invocation;
        let max_growth = BlockSizer::get_max_growth(stop != Stop::Never);
        let split_flag = self.unstarted.split_flag();
        let block_bounds = self.invocation.get_shared_block_bounds();
        loop {
            let unstarted_len = positions.end - (span.start + span.len);
            let trace_span = trace::open_block_span(span.start, span.len);
            let context = self.invocation.create_context(span.start, span.len, split_flag);
            let context = &mut context.in_range(unstarted_len, start_time);
            panic_position.set(span.start);
            runner.consume(&mut span.source, context, block_bounds);
            panic_position.set(first_position);
            drop(trace_span);
            span.advance_to(context.end());
            if span.start == positions.end || !stop_state.may_start(span.start) {
                return Outcome::Finished;
            }

            let run_len = span.start - positions.start;
            if !span.is_empty() || !self.plan.may_continue(run_len, start_time.elapsed()) {
                return Outcome::NeedsPromotion;
            }
            // A span that is one block must be as short as a block.
            let max_len = if block_bounds.is_whole() {
                BlockBounds::for_team(team_size).get_block_len(unstarted_len)
            } else {
                unstarted_len.saturating_sub(team_size - 1).max(1)
            };
            let span_len =
                max_len.min(run_len.saturating_mul(max_growth)).min(self.plan.max_len - run_len);
            if !self.unstarted.take_span(span_len, span) {
                return Outcome::NeedsPromotion;
            }
        }
    }

    /// Returns the operation that has the unstarted positions.
    #[cold]
    fn promote(&self) -> &Operation<'a, 's> {
        let Self { invocation, runners, plan, owner_slot_index, .. } = *self;
        self.unstarted.promote(|range| {
            let estimate = plan.estimate(range.len);
            let mut operation =
                Box::new(Operation::new(invocation, runners, estimate, owner_slot_index, range));
            operation.assign(range);
            operation
        })
    }
}

impl TeamWork for ShortCall<'_, '_> {
    fn has_work(&self) -> bool {
        match self.unstarted.get_promoted() {
            Some(operation) => operation.has_work(),
            None => self.invocation.stop_state.may_start(self.unstarted.get_next_position()),
        }
    }

    fn help(&self, team: &Team<'_>, cx: &Context<'_>) {
        self.promote().help(team, cx);
    }
}
