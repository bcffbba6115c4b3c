//! Runs random pipelines, and compares each with the sequential result and with bounds on the calls
//! past a stop, the live items and the overlap of slow items.
//!
//! `PARLIN_DIFFERENTIAL_SEEDS=START..END` selects the seeds. Each seed makes one plan for each shape
//! in each test, and a failure prints its seed and plan.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod generator;

mod checks;
mod pipelines;

use std::time::Duration;

use checks::check_random_plans;
use fastrand::Rng;
use generator::operators::{Adaptor, Buffering, Shape, Terminal};
use generator::plan::{Call, Event, Plan, RunOption, Stage};
use generator::random::{
    add_fault, add_matches, add_unbounded_lengths, choose_call, choose_index, choose_magnitude,
    choose_option, generate_plan, run_trial,
};

/// Long enough for several blocks, groups and batches, and short enough for an unoptimised build.
const MAX_LEN: usize = 3000;

#[test]
fn finite_pipelines_return_the_sequential_result() {
    check_random_plans(12, |rng, shape, thread_count| {
        let mut plan = generate_plan(rng, shape, thread_count, MAX_LEN);
        choose_option(rng, &mut plan);
        let trial = run_trial(&plan);
        if rng.u8(..4) > 0 {
            add_matches(rng, &mut plan, &trial);
        }
        // A few slow items make the other threads steal, at a different position each time.
        for _ in 0..rng.usize(..4) {
            let sleep = Event::Sleep(Duration::from_micros(rng.u64(50..500)));
            plan.events.extend(choose_call(rng, &trial.calls).map(|call| (call, sleep)));
        }
        Some(plan)
    });
}

#[test]
fn the_earliest_answer_error_or_panic_wins() {
    check_random_plans(8, |rng, shape, thread_count| {
        let mut plan = generate_plan(rng, shape, thread_count, MAX_LEN);
        choose_option(rng, &mut plan);
        let trial = run_trial(&plan);
        add_matches(rng, &mut plan, &trial);
        for _ in 0..rng.usize(1..=2) {
            add_fault(rng, &mut plan, &trial, Event::Panic);
        }
        // A slow call near the front lets later items finish first.
        let early_call = trial.calls.get(choose_magnitude(rng, trial.calls.len()));
        plan.events.extend(early_call.map(|call| (*call, Event::Sleep(Duration::from_millis(1)))));
        Some(plan)
    });
}

#[test]
fn a_stop_ends_endless_and_exploding_inputs() {
    check_random_plans(4, |rng, shape, thread_count| {
        let mut plan = generate_plan(rng, shape, thread_count, MAX_LEN);
        choose_option(rng, &mut plan);
        add_unbounded_lengths(rng, &mut plan);
        add_stop(rng, &mut plan);
        Some(plan)
    });
}

#[test]
fn a_stalled_item_does_not_let_buffers_grow() {
    check_random_plans(2, |rng, shape, thread_count| {
        if shape.buffering() != Buffering::Window || thread_count == 1 {
            return None;
        }
        let mut plan = generate_plan(rng, shape, thread_count, 200);
        choose_option(rng, &mut plan);
        add_unbounded_lengths(rng, &mut plan);
        // The trial finds the first outputs, so the run has few huge items to create.
        let outputs = run_trial(&plan).get_calls_of(Stage::Exit);
        let outputs = &outputs[..outputs.len().min(100)];
        let stop_index = choose_index(rng, outputs.len().max(1));
        let Call { id, .. } = *outputs.get(stop_index)?;
        plan.matches.push(id);
        plan.nth_index = stop_index;
        if !shape.terminal.stops_at_match() && shape.is_exit_in_order() {
            plan.events.push((outputs[stop_index], Event::Panic));
        }
        let stalled_call = match rng.bool() {
            true if shape.terminal.is_streaming() => Call { stage: Stage::Consumer, ..outputs[0] },
            _ => Call { stage: Stage::Entry, id: rng.u64(..3) },
        };
        plan.events.insert(0, (stalled_call, Event::Stall));
        plan.has_huge_items = rng.bool();
        Some(plan)
    });
}

#[test]
fn slow_items_overlap() {
    /// The last calls of a stage are slow, because chunks are shortest at the end of a range.
    const SLOW_CALL_COUNT: usize = 24;

    check_random_plans(3, |rng, shape, thread_count| {
        let mut plan = generate_plan(rng, shape, thread_count, MAX_LEN);
        if rng.u8(..4) == 0 {
            plan.option = RunOption::Degree(rng.usize(2..=4));
        }
        let stage = choose_parallel_stage(rng, shape)?;
        let calls = run_trial(&plan).get_calls_of(stage);
        let slow_calls = calls.last_chunk::<SLOW_CALL_COUNT>()?;
        // The consumer of `into_seq` occupies one of the pool's threads, and runs no items.
        let consumer_count = usize::from(shape.terminal == Terminal::IntoSeq);
        let event = Event::AwaitOverlap((plan.max_concurrency() - consumer_count).min(4));
        plan.events.extend(slow_calls.iter().map(|call| (*call, event)));
        Some(plan)
    });
}

/// Ends the pipeline with a match, a cancellation or a panic.
fn add_stop(rng: &mut Rng, plan: &mut Plan) {
    let trial = run_trial(plan);
    add_matches(rng, plan, &trial);
    if plan.option == RunOption::Token {
        add_fault(rng, plan, &trial, Event::Cancel);
    } else if !plan.shape.terminal.stops_at_match() || rng.u8(..4) == 0 {
        add_fault(rng, plan, &trial, Event::Panic);
    }
}

/// Returns a stage whose last calls any thread may take, if `shape` has one.
fn choose_parallel_stage(rng: &mut Rng, shape: Shape) -> Option<Stage> {
    // These make the last calls a dense cluster in the middle of a longer range.
    let ends_early = shape.contains(Adaptor::Take) || shape.contains(Adaptor::TakeWhile);
    if shape.serializes_items() || !shape.is_exit_in_order() {
        return None;
    }
    let is_exit_parallel =
        [Adaptor::FlatMapIter, Adaptor::Intersperse, Adaptor::Join, Adaptor::Scan]
            .iter()
            .all(|adaptor| !shape.contains(*adaptor));
    match rng.bool() {
        true if is_exit_parallel => Some(Stage::Exit),
        _ if shape.is_entry_in_order() && !ends_early => Some(Stage::Entry),
        _ => None,
    }
}
