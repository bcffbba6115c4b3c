//! How many injected threads may run, and for which jobs.
//!
//! An injected thread has no slot. It runs tasks and, only to break a stall, detached closures and
//! scope tasks. It never helps a loop or a `join`, since one that fills the pool would occupy it
//! too. The starvation monitor sets the limits. This module has the cases that cannot wait for it:
//! a thread that declares that it will block, and a task behind operations that hold every slot.

use std::cell::Cell;
use std::mem::DropGuard;

use super::context::Context;
use super::find_job::Admission;
use super::registry::Registry;
use super::thread_data::ThreadData;
use crate::pool::primitives::job_class::{ClassSet, JobClass};
use crate::pool::primitives::priority::Priority;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Ordering, thread_local};

/// The targets and the flag are hints that the monitor rewrites on every tick, so `Relaxed`.
#[derive(Default)]
pub(crate) struct InjectionLimits {
    pub(crate) tasks: ClassLimit,
    pub(crate) spawned: ClassLimit,
    /// Whether the monitor has found a blocked thread.
    pub(crate) has_blocked_thread: AtomicBool,
}

/// The injected threads for one class of job.
#[derive(Default)]
pub(crate) struct ClassLimit {
    /// The count that their permits change.
    running_count: AtomicUsize,
    /// How many the monitor allows.
    pub(crate) target: AtomicUsize,
    /// Threads that have declared that they block, each of which may be replaced for this class.
    blocking_count: AtomicUsize,
}

impl ClassLimit {
    pub(crate) fn running_count(&self) -> usize {
        self.running_count.load(Ordering::SeqCst)
    }

    fn blocking_count(&self) -> usize {
        self.blocking_count.load(Ordering::Relaxed)
    }
}

impl InjectionLimits {
    fn count_blocking(&self) -> usize {
        self.tasks.blocking_count() + self.spawned.blocking_count()
    }

    fn limit(&self, class: JobClass) -> usize {
        match class {
            JobClass::Task => {
                self.tasks.target.load(Ordering::Relaxed).max(self.count_blocking() + 1)
            }
            JobClass::Spawned => {
                self.spawned.target.load(Ordering::Relaxed).max(self.spawned.blocking_count())
            }
            JobClass::Fork | JobClass::Loop => 0,
        }
    }

    /// `Background` jobs get an injected thread only in place of a blocked one.
    pub(crate) fn accepts_background(&self) -> bool {
        self.has_blocked_thread.load(Ordering::Relaxed) || self.count_blocking() > 0
    }
}

impl Registry {
    #[inline]
    pub(crate) fn can_inject(&self) -> bool {
        self.config.max_injected > 0
            && !self.is_restricted_to_workers()
            && !self.slots.has_reduced_limit()
    }

    /// Returns whether a queued job must wait until a running one ends or yields.
    pub(crate) fn is_saturated(&self) -> bool {
        !self.has_idle_worker() && !self.can_inject()
    }

    pub(super) fn select_injected_admission(
        &self,
        priority: Priority,
        class: JobClass,
    ) -> Admission<'_> {
        let limits = &self.injection;
        if !self.can_inject() || (priority == Priority::Background && !limits.accepts_background())
        {
            return Admission::Never;
        }
        let running_count = match class {
            JobClass::Task => &limits.tasks.running_count,
            JobClass::Spawned => &limits.spawned.running_count,
            JobClass::Fork | JobClass::Loop => return Admission::Never,
        };
        Admission::Limited { running_count, limit: limits.limit(class) }
    }

    /// Activates an injected thread if the limit of `class` allows another. Returns whether it did.
    pub(crate) fn inject_thread(self: &Arc<Self>, class: JobClass) -> bool {
        let limits = &self.injection;
        let other_class = if class == JobClass::Task { &limits.spawned } else { &limits.tasks };
        self.activate_thread(limits.limit(class) + other_class.running_count())
    }

    fn activate_thread(self: &Arc<Self>, max_active: usize) -> bool {
        self.threads.activate(max_active.min(self.config.max_injected), |injected_index| {
            let pool = Arc::clone(self);
            let index = self.num_threads() + injected_index;
            let builder = self.config.auxiliary_thread_builder("injected");
            self.threads.spawn(builder, move || (pool.thread_mains.injected)(&pool, index))
        })
    }

    /// An operation's owner cannot leave it for a task, so the task gets one injected thread at once.
    #[inline]
    pub(super) fn inject_if_owners_hold_all_slots(self: &Arc<Self>) {
        if self.can_inject()
            && !self.slots.has_slot_for_worker()
            && self.slot_data.iter().all(ThreadData::is_operation_owner)
            && self.injection.tasks.running_count() == 0
        {
            self.activate_thread(self.injection.spawned.running_count() + 1);
        }
    }

    /// Call after queuing a monitored job and passing a `SeqCst` fence.
    #[inline]
    pub(crate) fn wake_monitor(self: &Arc<Self>) {
        if self.can_inject() && !self.threads.is_monitor_awake() {
            self.threads.wake_monitor(|| {
                let pool = Arc::clone(self);
                let builder = self.config.auxiliary_thread_builder("monitor");
                self.threads.spawn(builder, move || (pool.thread_mains.monitor)(&pool))
            });
        }
    }

    /// Returns whether any queue has a job of a class for which `predicate` is true.
    pub(crate) fn has_job_of(&self, predicate: impl Fn(JobClass) -> bool) -> bool {
        let classes = ClassSet::from_predicate(predicate);
        self.priorities().iter().any(|priority| self.has_job(*priority, classes))
    }
}

/// Runs `f`, which is expected to block, for example on input, a lock or a channel.
///
/// If tasks are queued and the pool may grow, another thread starts them at once. Without this hint
/// that takes tens of milliseconds for a [`Task`](crate::task::Task), and a second for a job from
/// [`spawn`](crate::spawn) or a scope. Outside a pool, and in one that may not grow, it only calls `f`.
///
/// # Examples
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let (result_sender, result_receiver) = std::sync::mpsc::channel();
/// parlin::spawn(move || result_sender.send(parlin::blocking(|| receiver.recv())).unwrap());
/// parlin::spawn(move || sender.send(7).unwrap());
/// assert_eq!(result_receiver.recv(), Ok(Ok(7)));
/// ```
pub fn blocking<R>(f: impl FnOnce() -> R) -> R {
    run_blocking(JobClass::Spawned, f)
}

/// Like [`blocking`], but the replacement runs only tasks, so that the pool's size still bounds its
/// detached closures.
pub(crate) fn blocking_on_task<R>(f: impl FnOnce() -> R) -> R {
    run_blocking(JobClass::Task, f)
}

/// Runs `f` while this thread may be replaced for tasks and for jobs of `replaced_class`.
fn run_blocking<R>(replaced_class: JobClass, f: impl FnOnce() -> R) -> R {
    thread_local! {
        static IS_BLOCKING: Cell<bool> = const { Cell::new(false) };
    }
    Context::with_current(|cx| {
        let Some(pool) = cx.map(Context::pool).filter(|pool| pool.can_inject()) else { return f() };
        if IS_BLOCKING.with(|is_blocking| is_blocking.replace(true)) {
            return f();
        }
        let limits = &pool.injection;
        let limit = if replaced_class == JobClass::Task { &limits.tasks } else { &limits.spawned };
        limit.blocking_count.fetch_add(1, Ordering::Relaxed);
        let _end_blocking = DropGuard::new((), |()| {
            limit.blocking_count.fetch_sub(1, Ordering::Relaxed);
            IS_BLOCKING.with(|is_blocking| is_blocking.set(false));
        });
        if !pool.has_idle_worker()
            && pool.has_job_of(|class| class == JobClass::Task || class == replaced_class)
        {
            pool.activate_thread(limits.count_blocking());
        }
        f()
    })
}
