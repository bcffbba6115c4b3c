//! How many injected threads should run tasks.
//!
//! While tasks starve, one injected thread is always allowed. Further ones need a blocked thread,
//! and one of two reasons:
//!
//! - *A stall.* No job has completed for a while, so the running tasks may be waiting for queued
//!   ones. Threads are added in doubling steps until a job completes.
//! - *A trial.* Jobs complete, and might complete faster on more threads. Some are added, and stay
//!   only if the completion rate rises. Tasks that sleep pass this test, and tasks that contend for
//!   a lock do not.

use std::time::Duration;

/// The least time without a completion that counts as a stall. A shorter one starts a task behind
/// blocked ones sooner, and mistakes more slow critical sections for a stall.
const MIN_STALL_TIME: Duration = Duration::from_millis(40);
/// The stall time rises to this many times the longest interval after which a job completed without
/// help, up to [`MAX_STALL_TIME`].
const STALL_TIME_FACTOR: u32 = 3;
const MAX_STALL_TIME: Duration = Duration::from_secs(1);
/// The threads added for a first stall. With more, a stall of many tasks ends a step sooner.
const FIRST_STALL_STEP: usize = 3;
/// A rate is measured for at least this long, and over this many completions for each thread. Longer
/// windows have less noise, and slow the growth.
const MIN_WINDOW_TIME: Duration = Duration::from_millis(20);
const MIN_WINDOW_COMPLETIONS: usize = 2;
/// The weight of the last window in the average rate. A larger one follows a change in the tasks
/// sooner, and lets one slow window lower a trial's baseline further.
const AVERAGE_WEIGHT: f64 = 0.25;
/// After each failed trial the pause before the next doubles, up to this many windows.
const MAX_PAUSE_WINDOWS: usize = 256;

/// What the monitor saw during one tick in which tasks starved.
#[derive(Clone, Copy, Default)]
pub(super) struct Observation {
    pub(super) elapsed: Duration,
    pub(super) completion_count: usize,
    /// How long the oldest of the completed jobs had run.
    pub(super) longest_job_time: Duration,
    /// The threads that are running jobs, with or without a slot.
    pub(super) thread_count: usize,
    /// Those of them that have used almost no CPU time for several ticks.
    pub(super) blocked_count: usize,
    /// Those that computed during this tick. A thread that has just blocked is in neither count.
    pub(super) computing_count: usize,
    /// Those that are injected threads running tasks.
    pub(super) injected_count: usize,
}

pub(super) struct ThroughputController {
    num_threads: usize,
    target: usize,
    time_since_completion: Duration,
    /// Like `time_since_completion`, but also reset when threads are added for a stall.
    stalled_time: Duration,
    stall_timeout: Duration,
    stall_step: usize,
    window_time: Duration,
    window_completions: usize,
    /// Completions a second, as an exponential average over the windows.
    average_rate: f64,
    /// The rate that the last successful trial had to reach. Each trial must exceed it, so noise
    /// cannot keep adding threads. A measured maximum would let one outlier fail every later trial.
    required_rate_floor: f64,
    trial: Option<Trial>,
    pause_windows: usize,
    remaining_pause_windows: usize,
}

#[derive(Clone, Copy)]
struct Trial {
    added_count: usize,
    required_rate: f64,
}

impl ThroughputController {
    pub(super) fn new(num_threads: usize) -> Self {
        Self {
            num_threads,
            target: 1,
            time_since_completion: Duration::ZERO,
            stalled_time: Duration::ZERO,
            stall_timeout: MIN_STALL_TIME,
            stall_step: FIRST_STALL_STEP,
            window_time: Duration::ZERO,
            window_completions: 0,
            average_rate: 0.0,
            required_rate_floor: 0.0,
            trial: None,
            pause_windows: 0,
            remaining_pause_windows: 0,
        }
    }

    /// Returns how many injected threads may run tasks.
    pub(super) fn target(&self) -> usize {
        self.target
    }

    /// Call for a tick in which no task starved. Only the threads that are in use stay allowed.
    pub(super) fn record_no_starvation(&mut self, injected_count: usize) {
        *self =
            Self { target: injected_count.clamp(1, self.target), ..Self::new(self.num_threads) };
    }

    pub(super) fn record_starvation(&mut self, observation: &Observation) {
        self.record_completions(observation);
        let excess_count = observation.computing_count.saturating_sub(self.num_threads + 1);
        if excess_count > 0 {
            // Blocked threads have resumed, and compete for the cores.
            self.target = observation.injected_count.saturating_sub(excess_count).max(1);
            self.trial = None;
            self.reset_window();
        } else if self.stalled_time >= self.stall_timeout {
            if self.add_threads(self.stall_step, observation) > 0 {
                self.stall_step = 2 * self.stall_step.min(observation.thread_count.max(2));
                self.stalled_time = Duration::ZERO;
                self.trial = None;
                self.reset_window();
            }
        } else if self.window_time >= MIN_WINDOW_TIME
            && self.window_completions >= MIN_WINDOW_COMPLETIONS * observation.thread_count
        {
            self.evaluate_window(observation);
            self.reset_window();
        }
    }

    fn record_completions(&mut self, observation: &Observation) {
        self.window_time += observation.elapsed;
        self.window_completions += observation.completion_count;
        if observation.completion_count == 0 {
            self.time_since_completion += observation.elapsed;
            self.stalled_time += observation.elapsed;
            return;
        }
        // A short job on a thread that was just added says nothing about the blocked jobs.
        let interval = self.time_since_completion.min(observation.longest_job_time);
        self.stall_timeout =
            (STALL_TIME_FACTOR * interval).clamp(self.stall_timeout, MAX_STALL_TIME);
        self.time_since_completion = Duration::ZERO;
        self.stalled_time = Duration::ZERO;
    }

    fn reset_window(&mut self) {
        self.window_time = Duration::ZERO;
        self.window_completions = 0;
    }

    /// Raises the target by up to `count`, if that could use an idle core. Returns by how much.
    fn add_threads(&mut self, count: usize, observation: &Observation) -> usize {
        let unblocked_count = observation.thread_count - observation.blocked_count;
        let is_target_reached = observation.injected_count >= self.target;
        if observation.blocked_count == 0
            || unblocked_count > self.num_threads
            || !is_target_reached
        {
            return 0;
        }
        let added_count = if unblocked_count == self.num_threads { 1 } else { count };
        self.target = observation.injected_count + added_count;
        added_count
    }

    fn evaluate_window(&mut self, observation: &Observation) {
        let rate = self.window_completions as f64 / self.window_time.as_secs_f64();
        self.average_rate += AVERAGE_WEIGHT * (rate - self.average_rate);
        // A much lower rate means that the tasks have changed.
        if self.average_rate < self.required_rate_floor / 2.0 {
            self.required_rate_floor = 0.0;
        }
        // A smaller step could not be told from noise.
        let mut step = observation.thread_count.div_ceil(4);
        match self.trial.take() {
            Some(trial) if rate < trial.required_rate => {
                self.target = self.target.saturating_sub(trial.added_count).max(1);
                self.pause_windows = (2 * self.pause_windows).clamp(1, MAX_PAUSE_WINDOWS);
                self.remaining_pause_windows = self.pause_windows;
                return;
            }
            Some(trial) => {
                self.average_rate = rate;
                self.required_rate_floor = trial.required_rate;
                self.pause_windows = 0;
                step = step.max(2 * trial.added_count).min(observation.thread_count);
            }
            None if self.remaining_pause_windows > 0 => {
                self.remaining_pause_windows -= 1;
                return;
            }
            None => {}
        }
        let added_count = self.add_threads(step, observation);
        if added_count > 0 {
            // The trial must gain half of what perfect scaling would.
            let required_gain = added_count as f64 / (2 * observation.thread_count) as f64;
            let baseline_rate = rate.max(self.average_rate).max(self.required_rate_floor);
            let required_rate = baseline_rate * (1.0 + required_gain);
            self.trial = Some(Trial { added_count, required_rate });
        }
    }
}

#[cfg(all(test, not(parlin_loom)))]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const TICK: Duration = Duration::from_millis(5);

    /// Simulates `tick_count` ticks of starvation. `observe` gets the tick's index and the number of
    /// threads, and returns the completions and the computing threads. Returns the largest target.
    fn simulate(
        num_threads: usize,
        tick_count: usize,
        observe: impl Fn(usize, usize) -> (usize, usize),
    ) -> usize {
        let mut controller = ThroughputController::new(num_threads);
        let mut max_target = 0;
        for tick in 1..=tick_count {
            let injected_count = controller.target();
            let thread_count = num_threads + injected_count;
            let (completion_count, computing_count) = observe(tick, thread_count);
            controller.record_starvation(&Observation {
                elapsed: TICK,
                completion_count,
                longest_job_time: TICK * tick as u32,
                thread_count,
                blocked_count: thread_count - computing_count,
                computing_count,
                injected_count,
            });
            max_target = max_target.max(controller.target());
        }
        max_target
    }

    #[test]
    fn computing_tasks_get_one_thread() {
        for completion_count in [0, 100] {
            assert_eq!(simulate(2, 2000, |_, thread_count| (completion_count, thread_count)), 1);
        }
    }

    #[test]
    fn tasks_that_contend_for_a_lock_get_few_threads() {
        assert_eq!(simulate(2, 2000, |_, _| (5, 1)), 2);
        assert_eq!(simulate(16, 2000, |_, _| (5, 1)), 6);
        // Each holds the lock for 50 ms, which at first looks like a stall.
        assert!(simulate(2, 2000, |tick, _| (usize::from(tick % 10 == 0), 0)) <= 6);
    }

    #[test]
    fn sleeping_tasks_get_threads_while_the_rate_rises() {
        let max_target = simulate(2, 2000, |_, thread_count| (thread_count.min(40), 0));
        assert!((38..160).contains(&max_target), "{max_target}");
    }

    #[test]
    fn a_window_with_too_high_a_rate_does_not_end_the_growth() {
        for outlier_tick in 1..=20 {
            // A late tick also counts the completions of the ticks that it missed.
            let tick_count = |tick| if tick == outlier_tick { 4 } else { 1 };
            let observe = |tick, thread_count: usize| (tick_count(tick) * thread_count.min(40), 0);
            let max_target = simulate(2, 2000, observe);
            assert!(max_target >= 30, "{max_target} after an outlier at tick {outlier_tick}");
        }
    }

    #[test]
    fn noise_in_the_rate_of_a_lock_does_not_keep_adding_threads() {
        for seed in 0..20 {
            let rng = RefCell::new(fastrand::Rng::with_seed(seed));
            let max_target = simulate(2, 100_000, |_, _| (rng.borrow_mut().usize(3..=5), 1));
            assert!(max_target <= 10, "{max_target} with seed {seed}");
        }
    }

    #[test]
    fn a_stall_gets_16_threads_within_200_ms() {
        for num_threads in [1, 2, 16] {
            assert!(simulate(num_threads, 40, |_, _| (0, 0)) >= 16);
        }
    }
}
