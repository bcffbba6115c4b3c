//! Runs the differential test's random pipelines on rayon and on parlin, and lists each one on which
//! parlin takes more than twice rayon's time plus one item.
//!
//! Some items sleep, which simulates more cores than the machine has.

#[path = "../../../tests/differential/generator/mod.rs"]
#[macro_use]
mod generator;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use generator::operators::{Shape, Terminal};
use generator::oracle::{Outcome, run_sequentially};
use generator::plan::{Event, Plan, Stage, mix};
use generator::probe::{Limits, Probe};
use generator::random::{add_matches, choose_index, generate_plan, run_trial};
use generator::shapes::CompiledShape;
use parlin_benches::timing::{format_seconds, median};

/// Compares parlin with rayon on random pipelines with sleeping items
#[derive(Parser)]
struct Arguments {
    /// The sizes of the pools
    #[arg(long, value_delimiter = ',', default_value = "4,16,64")]
    threads: Vec<usize>,
    /// The first seed. Each seed makes one pipeline of each shape for each pool size
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The number of seeds
    #[arg(long, default_value_t = 5)]
    seeds: u64,
    /// How many milliseconds a slow item sleeps
    #[arg(long, default_value_t = 4)]
    sleep_ms: u64,
}

/// With longer inputs, the CPU time of the cheap items would hide the sleeps.
const MAX_LEN: usize = 3000;
/// Runs without slow items come first, so that any history of the call site says that it is cheap.
const WARM_UP_COUNT: usize = 3;
/// A pipeline that exceeds the limit in its first run is timed again, as the median of this many.
const CONFIRMATION_ROUND_COUNT: usize = 3;

macro_rules! run_with_defaults {
    ($probe:ident, $iter:expr, |$name:ident| $terminal:expr) => {{
        let $name = $iter;
        Ok($terminal)
    }};
}

fn compile_rayon_shapes() -> Vec<CompiledShape> {
    use rayon::{self as lib, prelude::*};
    portable_shapes!(run_with_defaults)
}

fn compile_parlin_shapes() -> Vec<CompiledShape> {
    use parlin::{self as lib, prelude::*};
    portable_shapes!(run_with_defaults)
}

fn main() -> Result<ExitCode> {
    let Arguments { threads, seed, seeds, sleep_ms } = Arguments::parse();
    let sleep = Duration::from_millis(sleep_ms);
    let shapes: Vec<_> = compile_rayon_shapes().into_iter().zip(compile_parlin_shapes()).collect();
    let mut has_losses = false;
    for thread_count in threads {
        let rayon_pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build()?;
        let parlin_pool = parlin::ThreadPoolBuilder::new().num_threads(thread_count).build()?;
        let mut log_ratios = Vec::new();
        let mut loss_count = 0;
        for (seed, (index, (rayon, parlin))) in
            itertools::iproduct!(seed..seed + seeds, shapes.iter().enumerate())
        {
            let rng = &mut Rng::with_seed(mix(mix(seed, index as u64), thread_count as u64));
            let Some(plan) = generate_slow_plan(rng, parlin.shape, thread_count, sleep) else {
                continue;
            };
            let expected = run_sequentially(&plan);
            if !expected.has_ended() {
                continue;
            }
            let time_round = || -> Result<[f64; 2]> {
                let (rayon_time, _) =
                    time_plan(&plan, &|probe| rayon_pool.install(|| (rayon.run)(probe)));
                let (parlin_time, outcome) =
                    time_plan(&plan, &|probe| parlin_pool.install(|| (parlin.run)(probe)));
                let is_correct =
                    outcome == expected.outcome || plan.shape.terminal == Terminal::FindAny;
                ensure!(is_correct, "parlin's result differs from the sequential one: {plan}");
                Ok([rayon_time, parlin_time])
            };
            let is_loss = |[rayon, parlin]: [f64; 2]| parlin > 2.0 * rayon + sleep.as_secs_f64();
            let mut times = time_round()?;
            log_ratios.push((times[0] / times[1]).ln());
            if is_loss(times) {
                let rounds = (0..CONFIRMATION_ROUND_COUNT)
                    .map(|_| time_round())
                    .collect::<Result<Vec<_>>>()?;
                times = [0, 1].map(|library| median(rounds.iter().map(|round| round[library])));
            }
            if is_loss(times) {
                let [rayon_time, parlin_time] = times.map(format_seconds);
                let slow_count = plan.events.len();
                println!(
                    "- rayon {rayon_time}, parlin {parlin_time}, seed {seed}, {slow_count} slow items: {plan}"
                );
                loss_count += 1;
            }
        }
        let mean = (log_ratios.iter().sum::<f64>() / log_ratios.len() as f64).exp();
        println!(
            "{thread_count} threads: {mean:.2}x rayon in the geometric mean; {loss_count} of {} pipelines over the limit.",
            log_ratios.len()
        );
        has_losses |= loss_count > 0;
    }
    Ok(if has_losses { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Up to two slow calls for each thread, either adjacent or scattered, and sometimes an early stop.
fn generate_slow_plan(
    rng: &mut Rng,
    shape: Shape,
    thread_count: usize,
    sleep: Duration,
) -> Option<Plan> {
    let mut plan = generate_plan(rng, shape, thread_count, MAX_LEN);
    let trial = run_trial(&plan);
    if rng.bool() {
        add_matches(rng, &mut plan, &trial);
    }
    let mut calls = trial.get_calls_of(if rng.bool() { Stage::Entry } else { Stage::Exit });
    let slow_count = rng.usize(2..=2 * thread_count).min(calls.len());
    if rng.u8(..3) == 0 {
        rng.shuffle(&mut calls);
    }
    let start = choose_index(rng, calls.len() - slow_count + 1);
    plan.events
        .extend(calls[start..][..slow_count].iter().map(|call| (*call, Event::Sleep(sleep))));
    // The separators of `intersperse` share one ID, and would all be slow.
    plan.events.retain(|(call, _)| call.id != generator::shapes::SEPARATOR_ID);
    (!plan.events.is_empty()).then_some(plan)
}

/// Returns the seconds that `run` takes on `plan`, and its outcome.
fn time_plan(plan: &Plan, run: &dyn Fn(&Arc<Probe>) -> Outcome) -> (f64, Outcome) {
    let create_probe = |plan| Arc::new(Probe::new(plan, Limits::NONE));
    for _ in 0..WARM_UP_COUNT {
        drop(run(&create_probe(Plan { events: Vec::new(), ..plan.clone() })));
    }
    let probe = create_probe(plan.clone());
    let start = Instant::now();
    let outcome = run(&probe);
    (start.elapsed().as_secs_f64(), outcome)
}
