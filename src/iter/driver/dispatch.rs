//! Chooses between the inline and the shared path.

use super::cost::call_site::{CallSite, ShortPlan};
use super::erased_pipeline::{
    LocalPipeline, PipelineProperties, SharedPipeline, TypedLocalPipeline, TypedPipeline,
};
use super::erased_source::{ErasedSource, with_source_type};
use super::invocation::Invocation;
use super::operation::run_shared;
use super::partial_results::{PartialResult, PartialResults};
use super::runner::{Runner, RunnerFactory, TypedRunner, TypedRunnerFactory};
use super::short_call::run_short;
use super::source_range::SourceRange;
use super::team::{admits_whole_pool, get_team_size};
use crate::iter::pipeline::{BlockBounds, Consumer, OPEN_ENDED, Source, Stage, Stop, StopState};
use crate::pool::{Context, SplitFlag};
use crate::{task, trace};

/// Up to this length, a team of one thread runs a source as a single block. On a longer source
/// blocks cost little, and keep a consumer's buffers for each block small.
const MAX_SINGLE_BLOCK_LEN: usize = 1 << 16;

/// Like [`drive`](super::drive), for a source that is not a stream. With a `first_position`,
/// `source` is one part of a longer operation.
#[inline]
pub(crate) fn drive_batch<S, G, C>(
    first_position: Option<usize>,
    source: S,
    stage: &G,
    state: &mut G::State,
    consumer: &C,
    stop_state: &StopState<'_>,
) -> C::Acc
where
    S: Source,
    G: Stage<S::Item>,
    C: Consumer<G::Out>,
{
    with_source_type(
        #[inline(always)]
        |source_type| {
            let source = &mut Some(source_type.erase(source));
            let shared = &TypedPipeline { stage, consumer, source_type };
            let local = &mut TypedLocalPipeline { shared, state };
            run(source, first_position, shared, local, stop_state, shared.get_properties())
        },
    )
}

/// Runs `source`, which must be `Some`.
#[inline(never)]
pub(super) fn run<'s, A: Send>(
    source: &mut Option<ErasedSource<'s>>,
    first_position: Option<usize>,
    shared: &dyn SharedPipeline<'s, A>,
    local: &mut dyn LocalPipeline<'s, A>,
    stop_state: &StopState<'_>,
    PipelineProperties { address, stop, has_thread_state }: PipelineProperties,
) -> A {
    let (site, _inside_site) = CallSite::enter(address);
    let len = source.as_ref().map_or(0, ErasedSource::len);
    let mut start = first_position.unwrap_or(0);
    let mut acc = shared.start(start);
    Context::with_current(|cx| {
        let cx = cx.expect("terminals enter a pool before they call the driver");
        let invocation = &Invocation {
            stop_state,
            site,
            stop,
            has_thread_state,
            first_position: start,
            whole_len: first_position.is_none().then_some(len),
            team_size: get_team_size(cx.pool(), stop_state),
        };
        let mut needs_input = len > 0 && stop_state.may_start(start);
        if needs_input && let Some(block_bounds) = select_inline_bounds(invocation, len) {
            // The inline path needs no lock and no clock.
            SplitFlag::with_current(|thread_flag| {
                let flag = if invocation.team_size == 1 { SplitFlag::NEVER } else { thread_flag };
                let _trace_span = trace::open_block_span(start, len);
                let context = &mut invocation.create_context(start, len, flag);
                let status = local.consume(&mut acc, source, context, block_bounds);
                needs_input = source.is_some() && status.needs_input() && context.may_continue();
                start = context.end();
            });
        }
        if needs_input && let Some(source) = source.take() {
            let unstarted = &mut SourceRange::new(source, start);
            if len != OPEN_ENDED {
                unstarted.assert_len(len - (start - invocation.first_position));
            }
            return share(cx, invocation, unstarted, acc, shared, local);
        }
        local.flush(&mut acc, stop_state, invocation.first_position);
        acc
    })
}

/// Returns the bounds on its blocks if a call on `len` positions should start inline: if no other
/// thread could be of use, or none needs its work yet.
#[inline(always)]
fn select_inline_bounds(invocation: &Invocation<'_>, len: usize) -> Option<BlockBounds> {
    let Invocation { stop_state, site, stop, team_size, .. } = *invocation;
    if stop_state.scheduler().is_some() {
        return None;
    }
    let is_indivisible = len / 2 < stop_state.min_run_len() && len != OPEN_ENDED;
    let needs_no_blocks = team_size == 1
        && len <= MAX_SINGLE_BLOCK_LEN.min(stop_state.max_run_len())
        && stop == Stop::Never
        && !stop_state.is_interruptible();
    if is_indivisible || needs_no_blocks {
        return Some(BlockBounds::WHOLE);
    }
    if stop_state.has_run_bounds(len)
        || (team_size > 1 && SplitFlag::with_current(SplitFlag::is_set))
    {
        return None;
    }
    // The inline path uses less stack, and needs no timing where each block is a single item.
    let is_short_and_deep = len <= 2 * team_size && site.is_deep();
    (is_short_and_deep || site.needs_no_timing(len))
        .then(|| BlockBounds::for_nested_loop(team_size, len))
}

/// Returns the plan for a shared call on `len` positions, if it is expected to be short and no option
/// restricts its threads or its runs.
#[inline]
fn plan_short_call(invocation: &Invocation<'_>, len: usize) -> Option<ShortPlan> {
    let Invocation { stop_state, site, team_size, .. } = *invocation;
    let is_unrestricted = team_size > 1
        && len != OPEN_ENDED
        && admits_whole_pool(stop_state)
        && !stop_state.has_run_bounds(len);
    if is_unrestricted { site.plan_short_call(len) } else { None }
}

/// Runs the positions that other threads may help with. `acc` holds those before `unstarted`.
#[inline(never)]
fn share<'s, A: Send>(
    cx: &Context<'_>,
    invocation: &Invocation<'_>,
    unstarted: &mut SourceRange<'s>,
    acc: A,
    shared: &dyn SharedPipeline<'s, A>,
    local: &mut dyn LocalPipeline<'s, A>,
) -> A {
    let results = PartialResults::new(shared, invocation.stop_state);
    let runners = &TypedRunnerFactory { pipeline: shared, results: &results };
    let positions = invocation.first_position..unstarted.start;
    let open_run = Some(PartialResult { positions, acc });
    let mut runner = TypedRunner { pipeline: local, results: &results, open_run };
    if let Some(plan) = plan_short_call(invocation, unstarted.len) {
        run_short(cx, invocation, plan, unstarted, &mut runner, runners);
    } else if invocation.stop_state.scheduler().is_none_or(|scheduler| scheduler.is_current()) {
        run_shared(cx, invocation, unstarted, &mut runner, runners);
    } else {
        run_on_scheduler(invocation, unstarted, &mut runner, runners);
    }
    let only_run = runner.open_run.map(|run| run.acc);
    results.finish(only_run)
}

/// Makes a thread of the operation's scheduler its owner, and waits for that thread.
#[cold]
fn run_on_scheduler<'s>(
    invocation: &Invocation<'_>,
    unstarted: &mut SourceRange<'s>,
    caller: &mut dyn Runner<'s>,
    runners: &dyn RunnerFactory<'s>,
) {
    let stop_state = invocation.stop_state;
    let scheduler = stop_state.scheduler().expect("the operation has a scheduler");
    // The caller's stage state cannot move, and what it has buffered precedes all of the source.
    caller.submit_run();
    let outcome = task::call_on_scheduler(scheduler, stop_state.token(), &mut |cx| {
        runners.with_runner(&mut |runner| {
            run_shared(cx, invocation, unstarted, runner, runners);
            runner.submit_run();
        });
    });
    if let Err(error) = outcome {
        panic!("the scheduler of a parallel loop failed: {error}");
    }
}
