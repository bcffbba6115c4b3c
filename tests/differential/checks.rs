//! Runs a plan in parallel, and compares the outcome and the counters with the sequential run.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, mem, thread};

use fastrand::Rng;
use parlin::{ThreadPool, ThreadPoolBuilder};

use crate::common::run_with_timeout;
use crate::generator::operators::{Buffering, Shape, Source, Terminal};
use crate::generator::oracle::{Outcome, SequentialRun, catch_interruption, run_sequentially};
use crate::generator::plan::{Event, Plan, mix};
use crate::generator::probe::{Interruption, Limits, Probe};
use crate::generator::shapes::CompiledShape;
use crate::pipelines::compile_shapes;

/// Bounds for each thread. An exploding input is larger than any of them by a factor of 100,000.
const CALLS_PAST_STOP: usize = 10_000;
const UNBUFFERED_LIVE_ITEMS: usize = 64;
const BUFFERED_LIVE_ITEMS: usize = 40_000;
const BUFFERED_LIVE_HUGE_ITEMS: usize = 64;
/// Ends a run that never reaches its stop.
const MAX_CALL_COUNT: usize = 50_000_000;
/// A test ends after this many failures, because each can take seconds.
const MAX_FAILURE_COUNT: usize = 8;

/// Each test has its own pools, since the threads that another test occupies cannot overlap. The
/// pool of 3 threads runs work on its caller too, as the global pool does.
fn build_pools() -> [Arc<ThreadPool>; 4] {
    [1, 2, 3, 16].map(|thread_count| {
        let builder = ThreadPoolBuilder::new().num_threads(thread_count);
        Arc::new(builder.caller_participates(thread_count == 3).build().unwrap())
    })
}

/// Checks `generate(rng, shape, thread_count)` for each shape and each seed in `0..seed_count`. Skips
/// the plans that do not end sequentially.
pub fn check_random_plans(
    seed_count: u64,
    generate: impl Fn(&mut Rng, Shape, usize) -> Option<Plan>,
) {
    let seeds = read_seed_range().unwrap_or(0..seed_count);
    let pools = build_pools();
    let mut failures = Vec::new();
    let mut checked_count = 0;
    for (seed, (index, compiled)) in
        itertools::iproduct!(seeds, compile_shapes().into_iter().enumerate())
    {
        let rng = &mut Rng::with_seed(mix(seed, index as u64));
        let pool = &pools[rng.usize(..pools.len())];
        let Some(plan) = generate(rng, compiled.shape, pool.current_num_threads()) else {
            continue;
        };
        let expected = run_sequentially(&plan);
        if !expected.has_ended() {
            continue;
        }
        checked_count += 1;
        let describe_plan = || format!("seed {seed}, {plan}");
        // This covers a timeout, and a panic inside the library.
        let guard = mem::DropGuard::new((), |()| {
            if thread::panicking() {
                eprintln!("{}\n\nfailed with {}", failures.join("\n\n"), describe_plan());
            }
        });
        let result = check_plan(compiled, pool, &plan, &expected);
        drop(guard);
        if let Err(message) = result {
            failures.push(format!("{message}: {}", describe_plan()));
        }
        if failures.len() == MAX_FAILURE_COUNT {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(checked_count > 0, "no plan was checked");
    println!("{checked_count} plans checked");
}

fn read_seed_range() -> Option<Range<u64>> {
    let value = env::var("PARLIN_DIFFERENTIAL_SEEDS").ok()?;
    let parse_range = || {
        let (start, end) = value.split_once("..")?;
        Some(start.parse().ok()?..end.parse().ok()?)
    };
    Some(
        parse_range()
            .unwrap_or_else(|| panic!("PARLIN_DIFFERENTIAL_SEEDS is {value:?}, not START..END")),
    )
}

fn compute_limits(plan: &Plan, expected: &SequentialRun) -> Limits {
    let thread_count = plan.thread_count.max(plan.max_concurrency());
    let (live_items, live_huge_items) = match plan.shape.buffering() {
        Buffering::None => (UNBUFFERED_LIVE_ITEMS, UNBUFFERED_LIVE_ITEMS),
        Buffering::Window => (BUFFERED_LIVE_ITEMS, BUFFERED_LIVE_HUGE_ITEMS),
        Buffering::All => (usize::MAX, usize::MAX),
    };
    Limits {
        calls: MAX_CALL_COUNT,
        last_required_call: expected.calls.last().copied(),
        // Earlier items may still be unfinished when the last required call is made.
        calls_past_stop: expected.calls.len() + CALLS_PAST_STOP * thread_count,
        live_items: live_items.saturating_mul(thread_count),
        live_huge_items: live_huge_items.saturating_mul(thread_count),
    }
}

fn check_plan(
    compiled: CompiledShape,
    pool: &Arc<ThreadPool>,
    plan: &Plan,
    expected: &SequentialRun,
) -> Result<(), String> {
    let probe = Arc::new(Probe::new(plan.clone(), compute_limits(plan, expected)));
    let actual = run_with_timeout({
        let probe = Arc::clone(&probe);
        let pool = Arc::clone(pool);
        move || {
            let outcome = catch_interruption(|| pool.install(|| (compiled.run)(&probe)));
            // Dropping an `IntoSeq` does not wait for its pipeline, which holds the other references.
            while compiled.shape.terminal == Terminal::IntoSeq && Arc::strong_count(&probe) > 2 {
                thread::sleep(Duration::from_micros(100));
            }
            outcome
        }
    });
    if let Some(violation) = probe.violation.get() {
        return Err(violation.clone());
    }
    if !is_outcome_allowed(&actual, &expected.outcome, &probe) {
        let format_outcome = |outcome: &Outcome| match outcome {
            Ok(values) if values.len() > 4 => {
                format!("{} values from {:?}", values.len(), &values[..4])
            }
            _ => format!("{outcome:?}"),
        };
        return Err(format!(
            "expected {}, got {}",
            format_outcome(&expected.outcome),
            format_outcome(&actual)
        ));
    }
    check_counters(&probe)
}

fn is_outcome_allowed(actual: &Outcome, expected: &Outcome, probe: &Probe) -> bool {
    let is_find_any = probe.plan.shape.terminal == Terminal::FindAny;
    match actual {
        _ if actual == expected => true,
        // A call past the answer may cancel the token before the terminal returns.
        Err(Interruption::Cancel) => probe.token.is_cancelled(),
        Err(Interruption::Panic(_)) if matches!(expected, Err(Interruption::Panic(_))) => {
            is_find_any || !probe.plan.shape.raises_earliest_panic()
        }
        // `find_any` may return any match, or reach a panic before its answer.
        Err(Interruption::Panic(_)) => is_find_any,
        Ok(ids) => is_find_any && ids.len() == 1 && probe.plan.matches.contains(&ids[0]),
        Err(Interruption::LimitExceeded) => false,
    }
}

fn check_counters(probe: &Probe) -> Result<(), String> {
    let plan = &probe.plan;
    let live_count = probe.live_items.current().cast_signed();
    if live_count != 0 {
        return Err(format!("{live_count} items were created and not dropped"));
    }
    let concurrency = probe.running_calls.peak().max(probe.overlapping_calls.peak());
    if concurrency > plan.max_concurrency() {
        return Err(format!("{concurrency} calls ran at once"));
    }
    if let Some((_, Event::AwaitOverlap(expected))) = plan.events.first()
        && concurrency < *expected
    {
        return Err(format!("at most {concurrency} slow calls overlapped, instead of {expected}"));
    }
    let dequeued_count = probe.dequeued_count.load(SeqCst);
    let entry_count = probe.entry_count.load(SeqCst);
    if plan.shape.source == Source::Bridge
        && !probe.has_panicked.load(SeqCst)
        && dequeued_count != entry_count
    {
        return Err(format!(
            "{dequeued_count} items were dequeued, but {entry_count} entered the pipeline"
        ));
    }
    Ok(())
}
