//! The starvation monitor: the thread that decides when a growable pool injects threads.
//!
//! It starts with the pool's first task, detached closure or scope task. It samples the queues once a
//! tick while such jobs come and go, and is otherwise parked without a timeout.
//!
//! - A task *starves* if it stays queued for a whole tick. The [`ThroughputController`] decides how
//!   many injected threads such tasks get.
//! - Detached closures and scope tasks get one more thread after each second in which none finishes.
//!   That is revoked when a slot holder completes a job.

use std::time::Duration;

use super::throughput::{Observation, ThroughputController};
use crate::platform::activity::ThreadProbe;
use crate::pool::primitives::job_class::{JobClass, QueueCounters};
use crate::pool::primitives::priority::Priority;
use crate::pool::scheduler::find_job::JobFilter;
use crate::pool::scheduler::registry::Registry;
use crate::pool::scheduler::thread_data::{Occupant, ThreadData};
use crate::sync::{Arc, Instant, Ordering};

/// A shorter tick starts a starving task sooner, and costs a busy pool more wake-ups.
const TICK: Duration = Duration::from_millis(5);
/// How long no detached closure or scope task may finish before they get another thread.
const SPAWNED_STALL_TIME: Duration = Duration::from_secs(1);
/// A thread is idle in a tick if it uses less than one part in this many of it.
const IDLE_CPU_DIVISOR: u32 = 10;
/// A thread that is idle and not runnable for this long is blocked. On a loaded machine, a computing
/// thread can spend a tick waiting for a lock whose holder has no core.
const BLOCKED_TIME: Duration = Duration::from_millis(15);
/// Where the system does not report runnable threads, an idle thread may be waiting for a core. It is
/// blocked if all threads have been idle for this long, which spans two steps of Windows' CPU clock.
const ALL_BLOCKED_TIME: Duration = Duration::from_millis(40);
/// While other threads compute, it must be idle for this long.
const LONG_BLOCKED_TIME: Duration = Duration::from_secs(1);

pub(super) fn thread_main(pool: &Arc<Registry>) {
    pool.config.cpu_set.apply_to_current_thread();
    let reports_runnable = ThreadProbe::for_current_thread().is_runnable();
    loop {
        let mut state = MonitorState::new(pool, reports_runnable);
        let mut tick_start = Instant::now();
        loop {
            if !pool.threads.pause_monitor(TICK) {
                return;
            }
            // A much longer tick means that the whole process was suspended.
            let elapsed = tick_start.elapsed().min(ALL_BLOCKED_TIME);
            // Jobs also complete while the tick is processed, so that time counts towards the next.
            tick_start = Instant::now();
            if !pool.can_inject() || !state.process_tick(elapsed) {
                break;
            }
        }
        let limits = &pool.injection;
        limits.tasks.target.store(0, Ordering::Relaxed);
        limits.spawned.target.store(0, Ordering::Relaxed);
        limits.has_blocked_thread.store(false, Ordering::Relaxed);
        let has_job = || pool.can_inject() && pool.has_job_of(JobClass::is_monitored);
        if !pool.threads.park_monitor(has_job) {
            return;
        }
    }
}

struct MonitorState<'a> {
    pool: &'a Arc<Registry>,
    reports_runnable: bool,
    /// The counters of each queue at the last tick.
    task_counters: Vec<(Priority, QueueCounters)>,
    spawned_counters: Vec<(Priority, QueueCounters)>,
    /// One for each of the pool's `ThreadData`.
    threads: Vec<ThreadHistory>,
    controller: ThroughputController,
    spawned_stall_time: Duration,
}

#[derive(Default)]
struct ThreadHistory {
    completed_tasks: usize,
    completed_spawned: usize,
    /// How long the current job has run.
    job_time: Duration,
    /// `None` unless the last tick sampled it.
    cpu_time: Option<Duration>,
    idle_time: Duration,
}

/// Which jobs completed during a tick, beyond the total in its [`Observation`].
#[derive(Default)]
struct Progress {
    has_spawned_completion: bool,
    has_slot_holder_completion: bool,
}

/// Reads the counters of `class` for every queue. New queues are appended at the end.
fn read_counters(pool: &Registry, class: JobClass) -> Vec<(Priority, QueueCounters)> {
    let global = Priority::DESCENDING.map(|p| (p, pool.global_queue(p).read_counters(class)));
    let local =
        |data: &ThreadData| Priority::DESCENDING.map(|p| (p, data.queue.read_counters(p, class)));
    global.into_iter().chain(pool.iter_thread_data().flat_map(local)).collect()
}

impl<'a> MonitorState<'a> {
    fn new(pool: &'a Arc<Registry>, reports_runnable: bool) -> Self {
        let mut state = Self {
            pool,
            reports_runnable,
            task_counters: read_counters(pool, JobClass::Task),
            spawned_counters: read_counters(pool, JobClass::Spawned),
            threads: Vec::new(),
            controller: ThroughputController::new(pool.num_threads()),
            spawned_stall_time: Duration::ZERO,
        };
        state.sample_completions(&mut Observation::default());
        state
    }

    /// Acts on a tick of length `elapsed`. Returns whether a monitored job came, went or waited.
    fn process_tick(&mut self, elapsed: Duration) -> bool {
        let pool = self.pool;
        let task_counters = read_counters(pool, JobClass::Task);
        let spawned_counters = read_counters(pool, JobClass::Spawned);
        let has_starving_task = count_waiting(&self.task_counters, &task_counters, |_| true) > 0;
        let has_waiting_spawned =
            count_waiting(&self.spawned_counters, &spawned_counters, |_| true) > 0;

        let injected_count = pool.injection.tasks.running_count();
        let mut observation = Observation { elapsed, injected_count, ..Observation::default() };
        let progress = self.sample_completions(&mut observation);
        if !has_waiting_spawned || progress.has_slot_holder_completion {
            pool.injection.spawned.target.store(0, Ordering::Relaxed);
            self.spawned_stall_time = Duration::ZERO;
        } else if progress.has_spawned_completion {
            self.spawned_stall_time = Duration::ZERO;
        } else {
            self.spawned_stall_time += elapsed;
        }
        // Sampling costs a system call or two for each thread, so it is done only when needed.
        if has_starving_task || self.spawned_stall_time > SPAWNED_STALL_TIME / 2 {
            self.sample_cpu_times(&mut observation);
            pool.injection
                .has_blocked_thread
                .store(observation.blocked_count > 0, Ordering::Relaxed);
        } else {
            for history in &mut self.threads {
                history.cpu_time = None;
            }
        }

        // A job that an idle worker can take is only waiting for that worker to wake.
        let needs_thread = |priority, class| {
            let is_left_to_worker = pool.has_idle_worker()
                && JobFilter::Worker.accepted_classes(pool, priority).contains(class);
            !is_left_to_worker
                && (priority != Priority::Background || pool.injection.accepts_background())
        };
        let starving_count = count_waiting(&self.task_counters, &task_counters, |priority| {
            needs_thread(priority, JobClass::Task)
        });
        let spawned_count = count_waiting(&self.spawned_counters, &spawned_counters, |priority| {
            needs_thread(priority, JobClass::Spawned)
        });
        self.inject_for_tasks(starving_count, &observation);
        self.inject_for_spawned(spawned_count, &observation);

        let has_changed =
            task_counters != self.task_counters || spawned_counters != self.spawned_counters;
        self.task_counters = task_counters;
        self.spawned_counters = spawned_counters;
        has_changed || has_starving_task || has_waiting_spawned
    }

    fn inject_for_tasks(&mut self, starving_count: usize, observation: &Observation) {
        if starving_count > 0 {
            self.controller.record_starvation(observation);
        } else {
            self.controller.record_no_starvation(observation.injected_count);
        }
        self.pool.injection.tasks.target.store(self.controller.target(), Ordering::Relaxed);
        self.inject_threads(JobClass::Task, starving_count);
    }

    fn inject_for_spawned(&mut self, waiting_count: usize, observation: &Observation) {
        let limit = &self.pool.injection.spawned;
        let running_count = limit.running_count();
        if self.spawned_stall_time >= SPAWNED_STALL_TIME
            && observation.thread_count - observation.blocked_count <= self.pool.num_threads()
        {
            limit.target.store(running_count + 1, Ordering::Relaxed);
            self.spawned_stall_time = Duration::ZERO;
        }
        self.inject_threads(JobClass::Spawned, waiting_count);
    }

    fn inject_threads(&self, class: JobClass, max_count: usize) {
        for _ in 0..max_count {
            if !self.pool.inject_thread(class) {
                break;
            }
        }
    }

    fn sample_completions(&mut self, observation: &mut Observation) -> Progress {
        let mut progress = Progress::default();
        for (index, data) in self.pool.iter_thread_data().enumerate() {
            if index == self.threads.len() {
                self.threads.push(ThreadHistory::default());
            }
            let history = &mut self.threads[index];
            let take_new = |seen_count: &mut usize, class: JobClass| {
                let count = data.activity.completion_counts[class as usize].get();
                count.wrapping_sub(std::mem::replace(seen_count, count))
            };
            let spawned_count = take_new(&mut history.completed_spawned, JobClass::Spawned);
            let count = spawned_count + take_new(&mut history.completed_tasks, JobClass::Task);
            if count > 0 {
                observation.completion_count += count;
                observation.longest_job_time = observation.longest_job_time.max(history.job_time);
                progress.has_spawned_completion |= spawned_count > 0;
                progress.has_slot_holder_completion |= index < self.pool.num_threads();
            }
            let is_in_same_job = count == 0 && data.occupant() != Occupant::None;
            history.job_time = if is_in_same_job {
                history.job_time + observation.elapsed
            } else {
                Duration::ZERO
            };
        }
        progress
    }

    /// Fills in the thread counts of `observation`.
    fn sample_cpu_times(&mut self, observation: &mut Observation) {
        let mut idle_times = Vec::new();
        for (data, history) in self.pool.iter_thread_data().zip(&mut self.threads) {
            let previous_cpu_time = history.cpu_time.take();
            let probe = data.probe.lock();
            let Some(probe) = probe.as_ref().filter(|_| data.occupant() != Occupant::None) else {
                continue;
            };
            // Without a CPU clock, a thread is idle for as long as it stays in one job.
            let cpu_time = probe.cpu_time();
            history.cpu_time = Some(cpu_time.unwrap_or_default());
            let used_time =
                previous_cpu_time.map(|time| cpu_time.unwrap_or_default().abs_diff(time));
            let is_computing = used_time
                .is_some_and(|time| time >= observation.elapsed / IDLE_CPU_DIVISOR)
                || probe.is_runnable();
            let is_idle = used_time.is_some() && !is_computing;
            history.idle_time = match cpu_time {
                Some(_) if is_idle => history.idle_time + observation.elapsed,
                None if history.job_time >= LONG_BLOCKED_TIME => history.job_time,
                _ => Duration::ZERO,
            };
            observation.computing_count += usize::from(is_computing);
            idle_times.push(history.idle_time);
        }
        let blocked_time = if self.reports_runnable {
            BLOCKED_TIME
        } else if idle_times.iter().all(|time| *time >= ALL_BLOCKED_TIME) {
            ALL_BLOCKED_TIME
        } else {
            LONG_BLOCKED_TIME
        };
        let blocked_count = idle_times.iter().filter(|time| **time >= blocked_time).count();
        observation.thread_count = idle_times.len();
        // The replacement of a thread that waits for a slot would probably wait for one too.
        observation.blocked_count = blocked_count.saturating_sub(self.pool.slots.waiter_count());
    }
}

/// Returns how many jobs were queued at `before` and still are, among the priorities in `filter`.
fn count_waiting(
    before: &[(Priority, QueueCounters)],
    now: &[(Priority, QueueCounters)],
    filter: impl Fn(Priority) -> bool,
) -> usize {
    let mut total_count = 0;
    for ((priority, before), (_, now)) in before.iter().zip(now) {
        let waiting_count = now.count_waiting_since(*before);
        if waiting_count > 0 && filter(*priority) {
            total_count += waiting_count;
        }
    }
    total_count
}
