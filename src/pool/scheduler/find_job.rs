//! Which job a thread runs next.
//!
//! Priorities are served highest first, subject to [`Aging`]. Within a priority the order is: the
//! local queue's newest job, the global queue's oldest, and the oldest job of another thread:
//! one with a fork near the root of its tree, or else a random one.
//! For fairness the global queue comes first after a helper has yielded, and after a long run of
//! local jobs.
//!
//! A [`JobFilter`] says which classes of job a thread accepts. Some need a [`Permit`], which bounds
//! how many run at once.

use std::cell::Cell;

use super::context::Context;
use super::job::Job;
use super::registry::Registry;
use super::thread_data::ThreadData;
use crate::pool::primitives::job_class::{ClassSet, CostHint, JobClass, QueueEntry};
use crate::pool::primitives::priority::{Aging, Priority};
use crate::sync::{AtomicUsize, Ordering, thread_local};
use crate::trace;

/// After this many consecutive local jobs, a job in the global queue goes first. More keep nested
/// work in cache for longer, and delay a second fair task by that many jobs.
const MAX_LOCAL_STREAK: usize = 32;
/// A thief waits out the steal delay of at most this many victims before it checks the global queue
/// again.
const MAX_STEAL_ATTEMPTS: usize = 4;

thread_local! {
    static AGING: Cell<Aging> = const { Cell::new(Aging::new()) };
    static RANDOM_STATE: Cell<u32> = const { Cell::new(0) };
}

/// Makes this thread's choice of victims differ from that of threads with another `seed`.
pub(crate) fn seed_victim_choice(seed: usize) {
    RANDOM_STATE.with(|state| state.set(seed as u32));
}

/// Returns a number in `0..bound`, from the high bits of a linear congruential generator.
fn next_random(bound: usize) -> usize {
    let state = RANDOM_STATE.with(|state| {
        state.update(|state| state.wrapping_mul(0x915f_77f5).wrapping_add(1));
        state.get()
    });
    ((u64::from(state) * bound as u64) >> u32::BITS) as usize
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobFilter {
    /// A worker takes any job, but leaves one slot free of `Background` jobs that cannot yield.
    Worker,
    /// A worker that bypasses higher priorities starts such a job only if no other is running.
    AgingWorker,
    /// An injected thread takes only what the injection limits allow.
    Injected,
    /// Every job, without a steal delay.
    Any,
    /// Every job of the local queue.
    Local,
}

/// The condition on which a filter accepts a job.
pub(super) enum Admission<'a> {
    Always,
    Never,
    /// While `running_count` is below `limit`.
    Limited {
        running_count: &'a AtomicUsize,
        limit: usize,
    },
}

/// One unit of a running count. The counts are `SeqCst`, since the sleep protocol reads them.
pub(crate) struct Permit<'a> {
    pool: &'a Registry,
    running_count: &'a AtomicUsize,
}

impl<'a> Permit<'a> {
    fn try_acquire(
        pool: &'a Registry,
        running_count: &'a AtomicUsize,
        limit: usize,
    ) -> Option<Self> {
        let increment = |count| (count < limit).then_some(count + 1);
        running_count.try_update(Ordering::SeqCst, Ordering::SeqCst, increment).ok()?;
        Some(Self { pool, running_count })
    }

    /// Lets a thread hold a slot for `Background` work that cannot yield it.
    pub(crate) fn try_acquire_background(pool: &'a Registry) -> Option<Self> {
        Self::try_acquire(pool, &pool.background_owner_count, pool.background_limit())
    }

    /// Counts a thread that already holds its slot, even beyond the limit.
    pub(crate) fn force_background(pool: &'a Registry) -> Self {
        pool.background_owner_count.fetch_add(1, Ordering::SeqCst);
        Self { pool, running_count: &pool.background_owner_count }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.running_count.fetch_sub(1, Ordering::SeqCst);
        self.pool.notify_if_job_queued();
    }
}

impl Registry {
    /// Returns how many slots `Background` jobs that cannot yield may hold.
    pub(super) fn background_limit(&self) -> usize {
        (self.slots.limit() - 1).max(1)
    }
}

impl JobFilter {
    #[inline]
    fn select_admission(
        self,
        pool: &Registry,
        priority: Priority,
        class: JobClass,
    ) -> Admission<'_> {
        let holds_slot_in_background = priority == Priority::Background && class != JobClass::Loop;
        let running_count = &*pool.background_owner_count;
        match self {
            Self::Worker if holds_slot_in_background => {
                Admission::Limited { running_count, limit: pool.background_limit() }
            }
            Self::AgingWorker if holds_slot_in_background => {
                Admission::Limited { running_count, limit: 1 }
            }
            Self::Injected => pool.select_injected_admission(priority, class),
            Self::Worker | Self::AgingWorker | Self::Any | Self::Local => Admission::Always,
        }
    }

    #[inline]
    pub(crate) fn accepted_classes(self, pool: &Registry, priority: Priority) -> ClassSet {
        if self != Self::Injected && priority != Priority::Background {
            return ClassSet::ALL;
        }
        let accepts = |class| match self.select_admission(pool, priority, class) {
            Admission::Always => true,
            Admission::Never => false,
            Admission::Limited { running_count, limit } => {
                running_count.load(Ordering::SeqCst) < limit
            }
        };
        if self == Self::Injected {
            return ClassSet::from_predicate(accepts);
        }
        // All other classes share one limit.
        let has_permit = accepts(JobClass::Task);
        ClassSet::from_predicate(|class| has_permit || class == JobClass::Loop)
    }

    /// Returns whether this filter's threads help more scopes than they may.
    pub(super) fn is_over_limit(self, pool: &Registry) -> bool {
        match self.select_admission(pool, Priority::current(), JobClass::Spawned) {
            Admission::Always => false,
            Admission::Never => true,
            Admission::Limited { running_count, limit } => {
                running_count.load(Ordering::SeqCst) > limit
            }
        }
    }
}

/// A job that a thread has taken and may run.
pub(crate) struct FoundJob<'a> {
    pub(crate) job: Job,
    priority: Priority,
    _permit: Option<Permit<'a>>,
}

impl FoundJob<'_> {
    /// Runs the job at its priority. It does not unwind.
    #[inline]
    pub(crate) fn run(self, cx: &Context<'_>) {
        self.priority.in_scope(|| self.job.run(cx));
    }
}

/// A local queue whose oldest job has outlasted its steal delay.
#[derive(Clone, Copy)]
pub(crate) struct Victim<'a> {
    thread_data: &'a ThreadData,
    priority: Priority,
}

/// Where a worker without a slot has seen a job.
pub(crate) enum JobSource<'a> {
    GlobalQueue,
    LocalQueue(Victim<'a>),
}

impl<'a> JobSource<'a> {
    pub(crate) fn get_victim(&self) -> Option<Victim<'a>> {
        match self {
            Self::GlobalQueue => None,
            Self::LocalQueue(victim) => Some(*victim),
        }
    }
}

/// Looks for a job without taking it.
pub(crate) fn search_queues(pool: &Registry) -> Option<JobSource<'_>> {
    pool.priorities().iter().find_map(|&priority| {
        let classes = JobFilter::Worker.accepted_classes(pool, priority);
        if pool.global_queue(priority).has_job(classes) {
            return Some(JobSource::GlobalQueue);
        }
        let mut victims = iter_random_victims(pool, priority, classes);
        let thread_data = victims.find(|data| data.queue.should_steal(priority))?;
        Some(JobSource::LocalQueue(Victim { thread_data, priority }))
    })
}

fn iter_random_victims(
    pool: &Registry,
    priority: Priority,
    classes: ClassSet,
) -> impl Iterator<Item = &ThreadData> {
    let start = next_random(pool.num_threads() + 1);
    let accepts_forks = classes.contains(JobClass::Fork);
    let wide_victim = accepts_forks.then(|| pool.find_wide_victim(priority, start)).flatten();
    wide_victim
        .into_iter()
        .chain(pool.iter_victims(priority, classes, start))
        .take(MAX_STEAL_ATTEMPTS)
}

/// Takes the next job that `filter` accepts. `victim` is the result of an earlier search, if any.
#[inline]
pub(crate) fn find_job<'a>(
    cx: &Context<'a>,
    filter: JobFilter,
    victim: Option<Victim<'a>>,
) -> Option<FoundJob<'a>> {
    let pool = cx.pool();
    if filter == JobFilter::Worker
        && pool.uses_priorities()
        && let Some((priority, filter)) = select_priority(pool, None)
        && let Some(found) = find_job_at(cx, filter, priority, victim)
    {
        return Some(found);
    }
    pool.priorities().iter().find_map(|priority| find_job_at(cx, filter, *priority, victim))
}

fn find_job_at<'a>(
    cx: &Context<'a>,
    filter: JobFilter,
    priority: Priority,
    victim: Option<Victim<'a>>,
) -> Option<FoundJob<'a>> {
    let pool = cx.pool();
    loop {
        let job = take_job(cx, filter, priority, victim)?;
        let class = job.class();
        let permit = match filter.select_admission(pool, priority, class) {
            Admission::Always => return Some(FoundJob { job, priority, _permit: None }),
            Admission::Never => None,
            Admission::Limited { running_count, limit } => {
                Permit::try_acquire(pool, running_count, limit)
            }
        };
        if permit.is_some() {
            return Some(FoundJob { job, priority, _permit: permit });
        }
        // An accepted job lies behind this one, or another thread has taken the last permit.
        pool.global_queue(priority).defer(job);
        pool.notify_pushed(None, priority, class, CostHint::Long);
    }
}

/// Takes a job from the first queue that has an accepted one. The job itself may be another.
fn take_job(
    cx: &Context<'_>,
    filter: JobFilter,
    priority: Priority,
    victim: Option<Victim<'_>>,
) -> Option<Job> {
    let pool = cx.pool();
    let classes = filter.accepted_classes(pool, priority);
    let is_worker = matches!(filter, JobFilter::Worker | JobFilter::AgingWorker);
    let prefers_global = cx.has_yielded.take() || cx.local_streak.get() >= MAX_LOCAL_STREAK;
    if prefers_global
        && filter != JobFilter::Local
        && let Some(job) = pool.global_queue(priority).pop(classes)
    {
        cx.local_streak.set(0);
        return Some(job);
    }
    if (classes == ClassSet::ALL || cx.thread_data().queue.has_job(priority, classes))
        && let Some(job) = cx.queue.pop(priority)
    {
        cx.local_streak.update(|streak| streak.saturating_add(1));
        return Some(job);
    }
    cx.local_streak.set(0);
    if filter == JobFilter::Local {
        return None;
    }
    if let Some(job) = pool.global_queue(priority).pop(classes) {
        return Some(job);
    }
    let job = match victim.filter(|victim| victim.priority == priority) {
        Some(Victim { thread_data, .. }) if thread_data.queue.has_job(priority, classes) => {
            thread_data.queue.steal(priority)
        }
        _ => iter_random_victims(pool, priority, classes)
            .filter(|data| !is_worker || data.queue.should_steal(priority))
            .find_map(|data| data.queue.steal(priority)),
    }?;
    if !matches!(job, Job::HelpRequest(_)) {
        trace::record_steal();
    }
    Some(job)
}

/// Returns the priority that a worker should serve, with its filter. `running` is the priority of
/// the loop that it is helping, if any.
fn select_priority(pool: &Registry, running: Option<Priority>) -> Option<(Priority, JobFilter)> {
    let has_work = |priority, filter: JobFilter| {
        running == Some(priority) || pool.has_job(priority, filter.accepted_classes(pool, priority))
    };
    let has_high = has_work(Priority::High, JobFilter::Worker);
    let has_normal = has_work(Priority::Normal, JobFilter::Worker);
    let filter = if has_high || has_normal { JobFilter::AgingWorker } else { JobFilter::Worker };
    let has_background = has_work(Priority::Background, filter);

    let mut aging = AGING.with(Cell::get);
    let priority = aging.select_priority([has_background, has_normal, has_high]);
    AGING.with(|cell| cell.set(aging));
    Some((priority?, filter))
}

/// Returns whether a worker should leave the loop that it is helping for a queued job.
#[inline]
pub(super) fn has_preferred_job(pool: &Registry) -> bool {
    let has_job = if pool.uses_priorities() {
        has_preferred_job_with_priorities(pool)
    } else {
        pool.global_queue(Priority::Normal).has_job(ClassSet::ALL)
    };
    has_job && !pool.has_idle_worker()
}

fn has_preferred_job_with_priorities(pool: &Registry) -> bool {
    let running = Priority::current();
    select_priority(pool, Some(running)).is_some_and(|(priority, filter)| {
        priority != running
            || pool.global_queue(running).has_job(filter.accepted_classes(pool, running))
    })
}
