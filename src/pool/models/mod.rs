//! Models: small programs on the real pool, which loom runs under every schedule and every stale
//! read within a bound on preemptions. `.ci/loom` runs them.
//!
//! A lost wake-up shows as a deadlock, and a missing ordering as a race on a [`RaceDetector`].
#![allow(unsafe_code)]

mod events;
mod injection;
mod priorities;
mod shutdown;
mod sleep;
mod slots;
mod work_groups;

use std::io::{self, Write};
use std::sync::Once;
use std::{panic, process};

use super::primitives::config::{CallerParticipation, Config};
use super::primitives::idle::MIN_PARK_TIMEOUT;
use super::primitives::spin;
use super::scheduler::context::{Context, ThreadRole};
use super::scheduler::find_job::JobFilter;
use super::threads::thread_builder::{DefaultSpawn, ThreadBuilder, ThreadSpawn};
use super::{ThreadPool, current, threads};
pub(crate) use crate::sync::thread::Signal;
use crate::sync::time::TIMEOUTS_EXPIRE;
use crate::sync::{Arc, atomic, thread};

/// An execution with more steps than this counts as a livelock.
const MAX_STEPS: usize = 10_000;

/// Runs `model` under every schedule with at most `max_preemptions`. No timeout expires.
pub(crate) fn check(max_preemptions: usize, model: fn()) {
    exit_on_panic();
    let mut builder = loom::model::Builder::new();
    builder.max_branches = MAX_STEPS;
    let max_preemptions = builder.preemption_bound.unwrap_or(max_preemptions);
    // The cheap explorations with lower bounds find most of the atomics that must be tracked.
    for bound in 0..=max_preemptions {
        builder.preemption_bound = Some(bound);
        loop {
            builder.check(move || {
                atomic::begin_execution();
                // loom's first thread has too small a stack for the pool's frames.
                thread::spawn(model).join().unwrap();
            });
            if !atomic::track_written_atomics() {
                break;
            }
        }
    }
}

/// Like [`check`], for a protocol that relies on a timeout. Each may expire at any moment.
pub(crate) fn check_with_timeouts(max_preemptions: usize, model: fn()) {
    TIMEOUTS_EXPIRE.set(true);
    check(max_preemptions, model);
    TIMEOUTS_EXPIRE.set(false);
}

/// The pool would catch a failed assertion as a job's panic, and loom cannot unwind from a deadlock.
fn exit_on_panic() {
    // Only once, since loom's coroutines wrap the hook to hide their own unwinding from it.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|failure| {
            let model = std::thread::current();
            // The test harness would capture `eprintln!`.
            let _ = writeln!(io::stderr(), "{} {failure}", model.name().unwrap_or("a model"));
            process::exit(101);
        }));
    });
}

/// Calls `attempt` until it returns a value, and yields to the other threads in between.
fn retry<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => spin::pause(),
        }
    }
}

/// A counter in non-atomic memory: loom fails unless all accesses to it are ordered.
#[derive(Clone, Default)]
pub(crate) struct RaceDetector(Arc<CheckedCell>);

#[derive(Default)]
struct CheckedCell(loom::cell::Cell<usize>);

// SAFETY: loom runs its threads one at a time, on one thread of the operating system.
unsafe impl Sync for CheckedCell {}

impl RaceDetector {
    pub(crate) fn increment(&self) {
        self.0.0.set(self.get() + 1);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.0.get()
    }

    /// Returns a job that increments the counter.
    pub(crate) fn create_job(&self) -> impl FnOnce() + Send + use<> {
        let detector = self.clone();
        move || detector.increment()
    }
}

impl Signal {
    /// Returns a job that raises the signal.
    pub(crate) fn create_job(&self) -> impl FnOnce() + Send + use<> {
        let signal = self.clone();
        move || signal.raise()
    }
}

/// The pool that a model runs on. Every thread multiplies the schedules, so only `workers` of its
/// workers get a thread. The others behave as if they were blocked forever, without a slot.
#[derive(Default)]
pub(crate) struct PoolShape {
    pub(crate) slots: usize,
    pub(crate) workers: usize,
    pub(crate) max_injected: usize,
    pub(crate) rejects_callers: bool,
    pub(crate) always_admits_callers: bool,
}

impl PoolShape {
    pub(crate) fn new(slots: usize, workers: usize) -> Self {
        Self { slots, workers, ..Self::default() }
    }

    pub(crate) fn start(self) -> ThreadPool {
        self.start_with(|_| {})
    }

    /// Like `start`, but lets `configure` change the settings.
    fn start_with(self, configure: impl FnOnce(&mut Config)) -> ThreadPool {
        let mut config = Config {
            max_injected: self.max_injected,
            idle_timeout: MIN_PARK_TIMEOUT,
            caller_participation: if self.rejects_callers {
                CallerParticipation::Never
            } else if self.always_admits_callers {
                CallerParticipation::Always
            } else {
                CallerParticipation::WithSlot
            },
            ..Config::new(self.slots)
        };
        configure(&mut config);
        let pool = threads::create_registry(config);
        for index in self.workers..self.slots {
            pool.register_worker(index);
            pool.end_worker_startup();
        }
        for index in 0..self.workers {
            DefaultSpawn.spawn(ThreadBuilder::new(&pool, index, None)).unwrap();
        }
        ThreadPool::new(pool)
    }

    /// Runs `model` on the pool. Its termination is not explored, since [`shutdown`] covers that.
    pub(crate) fn run(self, model: impl FnOnce(&ThreadPool)) {
        let pool = self.start();
        model(&pool);
        loom::skip_branch();
        pool.registry().threads.shut_down();
    }
}

/// Acts as a worker that searches for a job once, and so never parks.
pub(crate) fn help_once(pool: &ThreadPool) {
    let pool = pool.registry();
    if let Some(slot) = pool.slots.try_acquire(None) {
        Context::enter(pool, Some(slot), ThreadRole::Worker, |cx| {
            current::run_one_job(cx, JobFilter::Any)
        });
    }
}
