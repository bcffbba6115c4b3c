//! The timing method: interleaved rounds in one process, and the median of each variant's samples.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::benchmark::{Benchmark, Implementation, Metric, Variant};

/// A sample and the cloning of its inputs may take this many times `sample_duration`. Without a
/// limit, fast calls that consume a large input would exhaust the memory.
const MAX_PREPARATION_FACTOR: u32 = 4;
/// The fewest samples whose median rejects an outlier.
const MIN_ROUND_COUNT: usize = 3;
/// A case is also timed inside the pool if rayon's call takes under this many seconds. Entering the
/// pool costs rayon about 10 µs, which is a small part of a longer call.
const MAX_IN_POOL_SECONDS: f64 = 200e-6;

/// How many samples to take, and of what length.
#[derive(Clone, Copy, Debug)]
pub struct TimingOptions {
    /// The number of samples of each variant.
    pub round_count: usize,
    /// How long a variant runs for one sample, unless a single call takes longer.
    pub sample_duration: Duration,
    /// After three rounds, a case that has run for this long starts no further round.
    pub case_time_limit: Duration,
}

impl TimingOptions {
    pub const DEFAULT: Self = Self {
        round_count: 7,
        sample_duration: Duration::from_millis(20),
        case_time_limit: Duration::MAX,
    };

    pub const QUICK: Self = Self {
        round_count: 5,
        sample_duration: Duration::from_millis(3),
        case_time_limit: Duration::from_millis(300),
    };

    pub fn with_round_count(round_count: usize) -> Self {
        Self { round_count, ..Self::DEFAULT }
    }
}

/// Seconds per call.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub wall: f64,
    /// The CPU time of the whole process, including the time that its threads spin before they park.
    pub cpu: f64,
}

/// Returns the median timing of each variant.
pub fn time_variants(
    benchmark: &Benchmark<'_>,
    options: TimingOptions,
) -> Vec<(Implementation, Timing)> {
    let start = Instant::now();
    let samplers = (benchmark.variants.iter())
        .map(|variant| Sampler::calibrate(variant, benchmark.metric, Caller::External, options));
    let timings = run_rounds(samplers.collect(), options, start);
    benchmark.variants.iter().map(|variant| variant.implementation).zip(timings).collect()
}

/// Returns the median timings of rayon and parlin when each is called from inside its own pool, or
/// `None` if that does not apply to the case. `rayon_timing` is for a call from outside the pool.
pub fn time_in_pool(
    benchmark: &Benchmark<'_>,
    options: TimingOptions,
    rayon_timing: Timing,
) -> Option<[Timing; 2]> {
    let is_short_call =
        benchmark.metric == Metric::WallTime && rayon_timing.wall < MAX_IN_POOL_SECONDS;
    if !benchmark.allows_in_pool_calls || !is_short_call {
        return None;
    }
    let start = Instant::now();
    let mut samplers = Vec::new();
    for (implementation, caller) in
        [(Implementation::Rayon, Caller::RayonPool), (Implementation::Parlin, Caller::ParlinPool)]
    {
        let variant = benchmark.find_variant(implementation)?;
        samplers.push(Sampler::calibrate(variant, benchmark.metric, caller, options));
    }
    run_rounds(samplers, options, start).try_into().ok()
}

/// Returns parlin's throughput as a share of that of one sequential run on each core. Those runs share
/// nothing but the hardware, so they are limited by its cores, caches and memory bandwidth alone.
pub fn measure_share_of_limit(benchmark: &Benchmark<'_>, options: TimingOptions) -> Option<f64> {
    let start = Instant::now();
    let variants =
        [benchmark.replicated.as_ref()?, benchmark.find_variant(Implementation::Parlin)?];
    let samplers = variants
        .map(|variant| Sampler::calibrate(variant, Metric::WallTime, Caller::External, options));
    let timings = run_rounds(samplers.into(), options, start);
    Some(timings[0].wall / parlin::current_num_threads() as f64 / timings[1].wall)
}

fn run_rounds(
    mut samplers: Vec<Sampler<'_>>,
    options: TimingOptions,
    start: Instant,
) -> Vec<Timing> {
    for round in 0..options.round_count {
        if round >= MIN_ROUND_COUNT && start.elapsed() > options.case_time_limit {
            break;
        }
        for sampler in &mut samplers {
            // The calibration of a slow variant has already produced its first sample.
            if sampler.samples.len() == round {
                sampler.take_sample();
            }
        }
    }
    let medians = samplers.iter().map(|Sampler { samples, .. }| Timing {
        wall: median(samples.iter().map(|timing| timing.wall)),
        cpu: median(samples.iter().map(|timing| timing.cpu)),
    });
    medians.collect()
}

/// The thread that calls a variant.
#[derive(Clone, Copy)]
enum Caller {
    External,
    RayonPool,
    ParlinPool,
}

/// The total times of one or more batches of calls.
#[derive(Clone, Copy, Default)]
struct BatchTime {
    wall: Duration,
    /// Includes the pause after the batch.
    cpu: Duration,
}

/// Takes and stores the samples of one variant. A sample is `batch_count` batches of calls.
struct Sampler<'a> {
    variant: &'a Variant<'a>,
    caller: Caller,
    batch_count: usize,
    calls_per_batch: usize,
    /// Follows each batch, so that the variant's threads park before the next variant starts.
    pause: Duration,
    samples: Vec<Timing>,
}

impl<'a> Sampler<'a> {
    fn calibrate(
        variant: &'a Variant<'a>,
        metric: Metric,
        caller: Caller,
        TimingOptions { sample_duration, .. }: TimingOptions,
    ) -> Self {
        let pause = match (metric, variant.implementation) {
            (Metric::CpuTimeOfSparseCalls(interval), _) => interval,
            (Metric::WallTime, Implementation::Sequential) => Duration::ZERO,
            (Metric::WallTime, _) => (sample_duration / 4).max(Duration::from_millis(1)),
        };
        let mut sampler = Self {
            variant,
            caller,
            batch_count: 1,
            calls_per_batch: 1,
            pause,
            samples: Vec::new(),
        };
        match metric {
            Metric::WallTime => sampler.calibrate_batch(sample_duration),
            Metric::CpuTimeOfSparseCalls(interval) => {
                sampler.batch_count =
                    (4 * sample_duration).div_duration_f64(interval).ceil() as usize;
            }
        }
        sampler
    }

    /// Sets `calls_per_batch` so that a batch takes `sample_duration`. This also warms up the variant.
    fn calibrate_batch(&mut self, sample_duration: Duration) {
        loop {
            let call_count = self.calls_per_batch;
            let start = Instant::now();
            let trial = self.run_batch(Duration::ZERO);
            let cost = trial.wall.max(start.elapsed() / MAX_PREPARATION_FACTOR);
            let estimate =
                (sample_duration.div_duration_f64(cost) * call_count as f64).ceil() as usize;
            self.calls_per_batch = estimate.min(call_count * 10);
            if estimate <= call_count * 10 {
                // A call of this length was warmed up when its result was checked.
                if call_count == 1 && trial.wall >= sample_duration {
                    self.record_sample(trial);
                }
                thread::sleep(self.pause);
                return;
            }
        }
    }

    fn take_sample(&mut self) {
        let mut total = BatchTime::default();
        for _ in 0..self.batch_count {
            let batch = self.run_batch(self.pause);
            total.wall += batch.wall;
            total.cpu += batch.cpu;
        }
        self.record_sample(total);
    }

    fn run_batch(&self, pause: Duration) -> BatchTime {
        let run = || {
            let mut time = BatchTime::default();
            (self.variant.run)(self.calls_per_batch, &mut |batch| {
                let cpu_start = ProcessTime::now();
                let start = Instant::now();
                batch();
                time.wall = start.elapsed();
                thread::sleep(pause);
                time.cpu = cpu_start.elapsed();
            });
            time
        };
        match self.caller {
            Caller::External => run(),
            Caller::RayonPool => rayon::scope(|_| run()),
            Caller::ParlinPool => parlin::scope(|_| run()),
        }
    }

    fn record_sample(&mut self, BatchTime { wall, cpu }: BatchTime) {
        let call_count = (self.batch_count * self.calls_per_batch) as f64;
        self.samples.push(Timing {
            wall: wall.as_secs_f64() / call_count,
            cpu: cpu.as_secs_f64() / call_count,
        });
    }
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Formats `seconds` with three significant digits, in the largest unit that is not above it.
pub fn format_seconds(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) =
        units.into_iter().find(|(scale, _)| seconds >= *scale).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
