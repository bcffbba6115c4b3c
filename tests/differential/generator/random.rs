//! Random plans. Stops and faults are chosen among the calls that a trial run of the oracle makes.

use fastrand::Rng;

use super::operators::{Adaptor, Buffering, Shape, Terminal};
use super::oracle::{SequentialRun, run_sequentially};
use super::plan::{Call, ENDLESS_LEN, EXPLODING_LEN, Event, Parameters, Plan, RunOption, Stage};

/// Returns a value in `0..=max` whose logarithm is about uniform, so every magnitude is likely.
pub fn choose_magnitude(rng: &mut Rng, max: usize) -> usize {
    let bit_count = rng.u32(0..=usize::BITS - max.leading_zeros());
    rng.usize(0..=max.min((1 << bit_count) - 1))
}

/// Returns an index in `0..len`, which is often near either end.
pub fn choose_index(rng: &mut Rng, len: usize) -> usize {
    match rng.u8(..3) {
        0 => choose_magnitude(rng, len - 1),
        1 => len - 1 - choose_magnitude(rng, len - 1),
        _ => rng.usize(..len),
    }
}

pub fn choose_call(rng: &mut Rng, calls: &[Call]) -> Option<Call> {
    (!calls.is_empty()).then(|| calls[choose_index(rng, calls.len())])
}

/// A finite plan with at most `max_len` source positions, without options, matches or events.
pub fn generate_plan(rng: &mut Rng, shape: Shape, thread_count: usize, max_len: usize) -> Plan {
    let source_len = choose_magnitude(rng, max_len).max(choose_magnitude(rng, max_len));
    let generate_parameters = |_| Parameters {
        count: choose_magnitude(rng, 2 * source_len + 2).max(choose_magnitude(rng, max_len)),
        divisor: 1 + choose_magnitude(rng, 7),
        max_inner_len: 1 + choose_magnitude(rng, (max_len / (source_len + 1)).min(40)) as u64,
        long_inner: (source_len > 0 && rng.bool())
            .then(|| (choose_index(rng, source_len) as u64, choose_magnitude(rng, max_len) as u64)),
    };
    Plan {
        shape,
        thread_count,
        source_len: source_len as u64,
        parameters: shape.adaptors.iter().map(generate_parameters).collect(),
        option: RunOption::Default,
        matches: Vec::new(),
        nth_index: usize::MAX / 2,
        events: Vec::new(),
        has_huge_items: false,
    }
}

pub fn choose_option(rng: &mut Rng, plan: &mut Plan) {
    plan.option = match rng.u8(..10) {
        0 | 1 => RunOption::Degree(rng.usize(1..=plan.thread_count + 1)),
        2 => RunOption::Window(1 + choose_magnitude(rng, 200)),
        3 => RunOption::LimitedScheduler(rng.usize(1..=3)),
        4 | 5 => RunOption::Token,
        _ => RunOption::Default,
    };
}

/// Makes the source or some inner iterators endless or exploding, unless the pipeline may reserve
/// memory for all of their items before it reaches a stop, as std's `collect` does.
pub fn add_unbounded_lengths(rng: &mut Rng, plan: &mut Plan) {
    if plan.shape.buffering() == Buffering::All && !plan.shape.contains(Adaptor::Take) {
        return;
    }
    let choose_len = |rng: &mut Rng| if rng.bool() { ENDLESS_LEN } else { EXPLODING_LEN };
    for parameters in &mut plan.parameters {
        if plan.source_len > 0 && rng.bool() {
            let position = choose_index(rng, plan.source_len as usize) as u64;
            parameters.long_inner = Some((position, choose_len(rng)));
        }
    }
    if plan.shape.source.is_lazy() && rng.bool() {
        plan.source_len = choose_len(rng);
    }
}

/// Runs `plan` in the oracle with a terminal that visits every item, to list the possible calls.
pub fn run_trial(plan: &Plan) -> SequentialRun {
    let shape = Shape { terminal: Terminal::Count, ..plan.shape };
    run_sequentially(&Plan { shape, ..plan.clone() })
}

/// Adds up to three matches for the terminal, and sets the argument of `nth` to the first one's index.
pub fn add_matches(rng: &mut Rng, plan: &mut Plan, trial: &SequentialRun) {
    let outputs = trial.get_calls_of(Stage::Exit);
    if outputs.is_empty() {
        return;
    }
    for _ in 0..rng.usize(1..=3) {
        let index = choose_index(rng, outputs.len());
        plan.matches.push(outputs[index].id);
        plan.nth_index = plan.nth_index.min(index);
    }
}

/// Adds `event` to a random call, at a stage where the sequential run defines its effect.
pub fn add_fault(rng: &mut Rng, plan: &mut Plan, trial: &SequentialRun, event: Event) {
    let stage = match rng.u8(..3) {
        0 if plan.shape.is_entry_in_order() => Stage::Entry,
        1 if plan.shape.is_entry_in_order() => Stage::Inner,
        _ if plan.shape.is_exit_in_order() => Stage::Exit,
        _ => return,
    };
    if let Some(call) = choose_call(rng, &trial.get_calls_of(stage)) {
        plan.events.push((call, event));
    }
}
