//! The shared path: one run of a pipeline that other threads may join.
//!
//! The owner splits off its first item, publishes the rest, and starts. Each helper that arrives
//! takes a range and requests two more helpers. Every thread then runs the same loop: take a
//! [span](crate::iter::pipeline::consume_span), run it, and measure it to size the next one.

use std::cell::Cell;
use std::mem::DropGuard;
use std::ops::Range;

use super::cost::block_sizer::{BlockSizer, CostEstimate};
use super::invocation::Invocation;
use super::partitioner::{LocalRange, Partitioner};
use super::runner::{Runner, RunnerFactory};
use super::source_range::SourceRange;
use super::split_policy::SplitPolicy;
use super::team::{Team, TeamWork, admits_whole_pool, run_team};
use crate::iter::pipeline::Stop;
use crate::platform::clock::{CoarseInstant, Nanos};
use crate::pool::{Context, CostHint, SplitFlag};
use crate::{trace, unwind};

/// The fields are in this order so that a helper finds them in few cache lines.
#[repr(C)]
pub(super) struct Operation<'a, 's> {
    invocation: Invocation<'a>,
    runners: &'a dyn RunnerFactory<'s>,
    estimate: CostEstimate,
    owner_slot_index: usize,
    admits_whole_pool: bool,
    partitioner: Partitioner<'a, 's>,
}

/// Runs the positions of `unstarted`. The open run of `runner` holds all earlier ones.
///
/// Every run is submitted, except that one which covers all positions stays open in `runner`.
#[inline(never)]
pub(super) fn run_shared<'s>(
    cx: &Context<'_>,
    invocation: &Invocation<'_>,
    unstarted: &mut SourceRange<'s>,
    runner: &mut dyn Runner<'s>,
    runners: &dyn RunnerFactory<'s>,
) {
    let Invocation { stop_state, site, first_position, team_size, .. } = *invocation;
    let start_time = CoarseInstant::now();
    let len = unstarted.len;
    let positions = unstarted.start..unstarted.start.saturating_add(len);
    let estimate = site.estimate(len, team_size, start_time);
    let mut operation =
        Operation::new(invocation, runners, estimate, get_slot_index(cx), unstarted);
    let mut loop_state = operation.create_owner_state(&positions, start_time);
    operation.partitioner.policy().split_span(unstarted, 1, &mut loop_state.span);
    operation.assign(unstarted);
    run_team(cx.pool(), Some(cx), stop_state, &operation, Some(estimate.cost_hint), &mut |team| {
        let local = operation.partitioner.owner_range();
        operation.participate(team, cx, local, runner, &mut loop_state);
    });
    operation.record_cost(&loop_state.sizer, len, start_time);
    if loop_state.sizer.total.item_count < len
        && let Err(payload) = unwind::catch(|| operation.partitioner.clear())
    {
        runners.record_panic(first_position, payload);
    }
}

#[inline]
pub(super) fn get_slot_index(cx: &Context<'_>) -> usize {
    cx.own_slot().map_or(0, |slot| slot.index())
}

/// The state of the owner of a [short call](super::short_call) at its promotion.
pub(super) struct OwnerProgress<'s> {
    /// All positions of the call.
    pub(super) positions: Range<usize>,
    /// The positions that the owner has taken but not run. `span.start` is the end of its run.
    pub(super) span: SourceRange<'s>,
    pub(super) start_time: CoarseInstant,
}

/// The state of one thread's block loop.
struct SpanLoopState<'s> {
    /// The positions of the open run.
    run: Range<usize>,
    /// The positions that this thread runs next, if it has taken any.
    span: SourceRange<'s>,
    sizer: BlockSizer,
    role: LoopRole,
}

enum LoopRole {
    /// It stays until no block is left. It wakes a helper if a call that was estimated to be short
    /// turns out long.
    Owner { all_positions: Range<usize>, has_woken_helper: bool },
    /// It leaves between two blocks if the pool has more urgent work.
    Helper,
}

impl<'a, 's> Operation<'a, 's> {
    /// An operation for the positions of `whole`. It has none until [`assign`](Self::assign).
    #[inline(always)]
    pub(super) fn new(
        invocation: &Invocation<'a>,
        runners: &'a dyn RunnerFactory<'s>,
        estimate: CostEstimate,
        owner_slot_index: usize,
        whole: &SourceRange<'s>,
    ) -> Self {
        let policy = SplitPolicy::new(whole, invocation, estimate.share_len);
        Self {
            invocation: *invocation,
            runners,
            estimate,
            owner_slot_index,
            admits_whole_pool: admits_whole_pool(invocation.stop_state),
            partitioner: Partitioner::new(invocation.first_position, policy, invocation.stop_state),
        }
    }

    /// Takes the positions of `unstarted`. It runs user code only if the estimate has a `share_len`.
    #[inline]
    pub(super) fn assign(&mut self, unstarted: &mut SourceRange<'s>) {
        if self.partitioner.policy().is_divisible() {
            self.partitioner.divide(unstarted, self.estimate.share_len);
        } else {
            self.partitioner.assign(unstarted, self.invocation.stop);
        }
    }

    /// The state of an owner that is about to start `positions`.
    #[inline]
    fn create_owner_state(
        &self,
        positions: &Range<usize>,
        start_time: CoarseInstant,
    ) -> SpanLoopState<'s> {
        let Invocation { stop, first_position, .. } = self.invocation;
        SpanLoopState {
            run: first_position..positions.start,
            span: SourceRange::default(),
            sizer: BlockSizer::new(&self.estimate, stop != Stop::Never, start_time),
            role: LoopRole::Owner {
                all_positions: first_position..positions.end,
                has_woken_helper: self.estimate.cost_hint != CostHint::Short,
            },
        }
    }

    /// Continues the owner's part of a short call, and returns its measurements. Records a panic.
    #[cold]
    pub(super) fn resume_as_owner(
        &self,
        team: &Team<'_>,
        cx: &Context<'_>,
        runner: &mut dyn Runner<'s>,
        OwnerProgress { positions, span, start_time }: OwnerProgress<'s>,
    ) -> BlockSizer {
        let local = self.partitioner.owner_range();
        let mut loop_state = self.create_owner_state(&positions, start_time);
        loop_state.sizer.record(span.start - positions.start);
        loop_state.run.end = span.start;
        loop_state.span = span;
        if !loop_state.span.is_empty() && local.len() == 0 {
            self.partitioner.return_range(local, &mut loop_state.span);
            team.request_helper_again();
        } else {
            self.wake_helper_if_long(team, local, &loop_state.sizer, &mut loop_state.role);
        }
        self.participate(team, cx, local, runner, &mut loop_state);
        loop_state.sizer
    }

    /// Updates the history of the call site from the owner's part of a call on `len` positions, after
    /// all helpers have left.
    #[inline]
    pub(super) fn record_cost(&self, sizer: &BlockSizer, len: usize, start_time: CoarseInstant) {
        let Invocation { stop_state, site, team_size, .. } = self.invocation;
        let BlockSizer { total: mut sample, tuner, last_reading: mut end_time, .. } = *sizer;
        if sample.item_count < len {
            // The items that helpers ran may have been slower than the owner's.
            end_time = CoarseInstant::now();
            let elapsed = end_time.since(start_time);
            sample.raise_to(elapsed, len);
            // If the owner was preempted in one of a few items, their time is not that of the others.
            if stop_state.may_start(self.invocation.first_position) && !stop_state.has_limit() {
                sample.lower_to(elapsed.saturating_mul(team_size as Nanos), len);
            }
        }
        site.record(sample, stop_state.has_limit(), tuner, start_time, end_time);
    }

    /// Has an owner wake a helper, if a call that was estimated to be short turns out long.
    #[inline]
    fn wake_helper_if_long(
        &self,
        team: &Team<'_>,
        local: &LocalRange<'s>,
        sizer: &BlockSizer,
        role: &mut LoopRole,
    ) {
        if let LoopRole::Owner { has_woken_helper: has_woken_helper @ false, .. } = role
            && sizer.is_worth_waking(self.partitioner.remaining_len(local))
        {
            *has_woken_helper = true;
            team.request_helpers(1, CostHint::Long);
        }
    }

    /// Runs blocks, and submits the last run unless it has all positions. Records a panic.
    fn participate(
        &self,
        team: &Team<'_>,
        cx: &Context<'_>,
        local: &LocalRange<'s>,
        runner: &mut dyn Runner<'s>,
        loop_state: &mut SpanLoopState<'s>,
    ) {
        let _restore_level = DropGuard::new(loop_state.sizer.tuner.level().make_limit(), |level| {
            level.make_limit();
        });
        let panic_position = Cell::new(self.invocation.first_position);
        let outcome = unwind::catch(|| {
            self.run_spans(team, cx, local, runner, loop_state, &panic_position);
            loop_state.span.source = None;
            loop_state.sizer.finish();
            panic_position.set(loop_state.run.start);
            match &loop_state.role {
                LoopRole::Owner { all_positions, .. } if *all_positions == loop_state.run => {
                    runner.flush();
                }
                _ => runner.submit_run(),
            }
        });
        if let Err(payload) = outcome {
            self.runners.record_panic(panic_position.get(), payload);
            runner.discard_run();
            unwind::discard(loop_state.span.source.take());
        }
    }

    /// Keeps `panic_position` at the position that a panic would count as. It is the first one while
    /// the source is split, since positions may then be lost.
    #[inline]
    fn run_spans(
        &self,
        team: &Team<'_>,
        cx: &Context<'_>,
        local: &LocalRange<'s>,
        runner: &mut dyn Runner<'s>,
        SpanLoopState { run, span, sizer, role }: &mut SpanLoopState<'s>,
        panic_position: &Cell<usize>,
    ) {
        let Invocation { stop_state, first_position, .. } = self.invocation;
        let partitioner = &self.partitioner;
        let mut unflushed_len = run.len();
        if !span.is_empty() && !stop_state.may_start(span.start) {
            return;
        }
        loop {
            let target_len = sizer.block_len();
            if span.is_empty() && !partitioner.take_span(local, target_len, span) {
                if !partitioner.has_work() {
                    return;
                }
                sizer.measure();
                // A thread that waits will probably leave, so it submits its run first.
                let submit_run = &mut || {
                    panic_position.set(run.start);
                    runner.submit_run();
                    *run = run.end..run.end;
                    panic_position.set(first_position);
                };
                if !partitioner.acquire_range(local, target_len, span, submit_run) {
                    return;
                }
                sizer.resume();
            }
            if span.is_empty() {
                continue;
            }
            let SourceRange { start, len, is_cost_unknown, .. } = *span;
            if run.end != start {
                // A panic here also loses the span, which may precede the run.
                panic_position.set(run.start.min(start));
                runner.submit_run();
                *run = start..start;
                unflushed_len = 0;
            }
            panic_position.set(start);
            // Only the stages can observe where a run ends, so `with_max_len` needs only a flush.
            if unflushed_len + len > stop_state.max_run_len() {
                runner.flush();
                unflushed_len = 0;
            }
            let end = self.run_span(local, runner, span, sizer.last_reading);
            panic_position.set(first_position);
            span.advance_to(end);
            run.end = end;
            unflushed_len += end - start;

            let is_measurement_due = sizer.count_block(end - start) || is_cost_unknown;
            if !span.is_empty() && !stop_state.may_start(end) {
                span.source = None;
            }
            if !span.is_empty() {
                // Thieves take what is left in `local` first.
                if local.len() > 0 {
                    continue;
                }
                partitioner.return_range(local, span);
                sizer.measure();
                team.request_helper_again();
            } else if is_measurement_due {
                sizer.measure();
                sizer.tuner.level().make_limit();
                self.wake_helper_if_long(team, local, sizer, role);
            }
            if matches!(role, LoopRole::Helper) && team.should_yield(cx) {
                return;
            }
        }
    }

    /// Runs `span`, which starts after `start_time`, and returns the position that it has reached.
    /// After a split request or a stop, the source of `span` is the unstarted rest.
    #[inline]
    fn run_span(
        &self,
        local: &LocalRange<'s>,
        runner: &mut dyn Runner<'s>,
        span: &mut SourceRange<'s>,
        start_time: CoarseInstant,
    ) -> usize {
        let _trace_span = trace::open_block_span(span.start, span.len);
        let range_flag = self.partitioner.split_flag(local);
        SplitFlag::with_current(|outer_flag| {
            let split_flag = match self.invocation.team_size {
                1 => SplitFlag::NEVER,
                // At the end of a nested loop, idle threads may still get work from an outer one.
                _ if self.admits_whole_pool && range_flag.is_set() && !outer_flag.is_set() => {
                    outer_flag
                }
                _ => range_flag,
            };
            let context = self.invocation.create_context(span.start, span.len, split_flag);
            let context = &mut context.in_range(self.partitioner.remaining_len(local), start_time);
            // An idle thread that the team does not admit can still help with the items' own joins
            // and loops. So the range's flag replaces theirs only if the team admits every thread.
            let thread_flag = if self.admits_whole_pool { split_flag } else { SplitFlag::INITIAL };
            let block_bounds = self.partitioner.policy().block_bounds;
            thread_flag.in_scope(|| runner.consume(&mut span.source, context, block_bounds));
            context.end()
        })
    }
}

impl TeamWork for Operation<'_, '_> {
    fn has_work(&self) -> bool {
        self.partitioner.has_work()
    }

    fn help(&self, team: &Team<'_>, cx: &Context<'_>) {
        let is_search = self.invocation.stop != Stop::Never;
        let mut loop_state = SpanLoopState {
            run: 0..0,
            span: SourceRange::default(),
            sizer: BlockSizer::new(&self.estimate, is_search, CoarseInstant::now()),
            role: LoopRole::Helper,
        };
        // The slots other than the owner's have the ranges from 0 on.
        let slot_index = get_slot_index(cx);
        let index = slot_index.saturating_sub((slot_index > self.owner_slot_index).into());
        let local = self.partitioner.occupy_helper_range(index);
        // The stage state is created and dropped by user code.
        let outcome = unwind::catch(|| {
            // Two requests from each helper fill a large pool in a logarithmic number of steps.
            team.request_helpers(2, CostHint::Long);
            self.runners.with_runner(&mut |runner| {
                self.participate(team, cx, *local, runner, &mut loop_state);
            });
        });
        if let Err(payload) = outcome {
            self.runners.record_panic(self.invocation.first_position, payload);
        }
    }
}
