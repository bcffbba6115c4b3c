//! Closures that stay on their owner's stack while other threads may run them: the core of `join`,
//! `invoke` and `install`.

use std::cell::Cell;
use std::{mem, panic, ptr, slice};

use crate::pool::primitives::job_class::{CostHint, JobClass};
use crate::pool::primitives::split_flag::SplitFlag;
use crate::pool::scheduler::context::Context;
use crate::pool::scheduler::find_job::JobFilter;
use crate::pool::scheduler::registry::Registry;
use crate::pool::scheduler::spare;
use crate::pool::scheduler::work_group::{Work, WorkGroup};
use crate::sync::{Arc, AtomicUsize, Mutex, Ordering, set_scoped, thread_local};
use crate::unwind::{self, Payload};

/// After a steal, a thread publishes this many further forks without waiting for a request. A first
/// closure that blocks cannot poll, so without them a tree of slow leaves would wait for visitors, and
/// take an extra round (the `many_cores` benchmark). Together they cost about as much as a steal does.
const EAGER_FORK_BUDGET: usize = 8;

thread_local! {
    /// How many more forks this thread publishes without waiting for a request.
    static EAGER_FORK_COUNT: Cell<usize> = const { Cell::new(0) };
    /// The threads that the running closure would have if each fork divided them evenly.
    static THREAD_SHARE: Cell<usize> = const { Cell::new(0) };
}

/// A closure, and later its result.
pub(crate) enum StackJob<F, R> {
    Pending(F),
    Running,
    Done(Result<R, Payload>),
}

/// A [`StackJob`] with its types erased, so that the scheduling code is compiled once.
pub trait ErasedJob: Send {
    /// Runs the closure and stores its result. It does not unwind.
    fn run(&mut self);
    /// Removes the closure's panic, if it had one.
    fn take_panic(&mut self) -> Option<Payload>;
    /// Drops the result. It does not unwind.
    fn discard(&mut self);
}

impl<F: FnOnce() -> R + Send, R: Send> ErasedJob for StackJob<F, R> {
    fn run(&mut self) {
        if let Self::Pending(f) = mem::replace(self, Self::Running) {
            *self = Self::Done(unwind::catch(f));
        }
    }

    fn take_panic(&mut self) -> Option<Payload> {
        let Self::Done(Err(payload)) = self else { return None };
        Some(mem::replace(payload, Box::new(())))
    }

    fn discard(&mut self) {
        unwind::discard(mem::replace(self, Self::Running));
    }
}

impl<F, R> StackJob<F, R> {
    /// Returns the result of a closure that has run and has not panicked.
    pub(crate) fn into_result(self) -> R {
        match self {
            Self::Done(Ok(result)) => result,
            other => {
                // With nothing to drop on this path, the result is read in place.
                mem::forget(other);
                unreachable!("the result of a `StackJob` was read before it had succeeded")
            }
        }
    }
}

/// Runs each of `jobs`, on this thread or on a helper.
pub(super) fn run_with_helpers(cx: &Context<'_>, jobs: &mut [&mut dyn ErasedJob]) {
    if cx.pool().num_threads() == 1 {
        return SplitFlag::NEVER.in_scope(|| run_each(jobs.iter_mut()));
    }
    let Some((first, rest)) = jobs.split_first_mut() else { return };
    let is_first_fork = SplitFlag::with_current(|flag| ptr::eq(flag, SplitFlag::INITIAL));
    let thief_count = is_first_fork.then(|| count_expected_thieves(cx.pool()));
    // With one other thread there is no choice of victim.
    let thread_share = match thief_count {
        Some(..=1) => 0,
        Some(count) => count.div_ceil(2),
        None => THREAD_SHARE.with(Cell::get) / 2,
    };
    let _restore_share = set_scoped(&THREAD_SHARE, thread_share);
    let pending = PendingJobs { thread_share, ..PendingJobs::new(rest, JobClass::Fork) };
    if thread_share > 0 {
        cx.mark_wide_fork();
    }
    if take_eager_fork(thief_count) {
        pending.split_flag.set_once();
    }
    let cost_hint = Some(CostHint::Unknown);
    WorkGroup::default().run_and_wait(cx.pool(), Some(cx), &pending, cost_hint, &mut |guard| {
        pending.split_flag.in_scope(|| {
            first.run();
            // If no helper has come, the last job runs after the group has closed, without a lock.
            while !(pending.len() <= 1 && guard.try_reclaim())
                && let Some(job) = pending.take(Iterator::next)
            {
                if pending.has_work() {
                    job.run();
                } else {
                    guard.cancel_request();
                    SplitFlag::ALWAYS.in_scope(|| job.run());
                }
            }
        });
    });
    SplitFlag::with_current(|outer_flag| {
        let flag = if outer_flag.is_set() { SplitFlag::ALWAYS } else { outer_flag };
        flag.in_scope(|| run_each(pending.jobs.into_inner()));
    });
}

fn run_each(jobs: JobIter<'_, '_>) {
    for job in jobs {
        job.run();
    }
}

/// The threads that are idle, or that will be when their jobs end.
fn count_expected_thieves(pool: &Registry) -> usize {
    let other_count = pool.num_threads() - 1;
    if other_count == 1 {
        return 1;
    }
    let free_count = pool.slots.count_free();
    let is_busy = free_count < other_count && pool.has_job_for(JobFilter::Worker);
    if is_busy { free_count } else { other_count }
}

/// Returns whether the fork after this one should be published too. A fork that a thief has requested
/// allows [`EAGER_FORK_BUDGET`] more. The first fork of a job allows one for each further thief of
/// its `thief_count`.
fn take_eager_fork(thief_count: Option<usize>) -> bool {
    let count = SplitFlag::with_current(|flag| {
        flag.clear_if_set_once();
        let remaining_count = EAGER_FORK_COUNT.with(Cell::get);
        match thief_count {
            Some(count) => count.saturating_sub(1),
            None if flag.is_set() && !ptr::eq(flag, SplitFlag::ALWAYS) => {
                remaining_count.max(EAGER_FORK_BUDGET)
            }
            None => remaining_count,
        }
    });
    EAGER_FORK_COUNT.with(|cell| cell.set(count.saturating_sub(1)));
    count > 0
}

/// Runs a job that this thread has taken as a helper.
pub(super) fn run_stolen(job: &mut dyn ErasedJob, cx: &Context<'_>, class: JobClass) {
    if class == JobClass::Fork {
        EAGER_FORK_COUNT.with(|count| count.set(EAGER_FORK_BUDGET));
        SplitFlag::ALWAYS.in_scope(|| job.run());
    } else {
        job.run();
    }
    cx.thread_data().record_completion(class);
}

/// Has one of `pool`'s own threads run `job`, and waits for it.
pub(super) fn inject_and_wait(pool: &Arc<Registry>, job: &mut dyn ErasedJob) {
    let jobs = &mut [job];
    let pending = PendingJobs::new(jobs, JobClass::Spawned);
    pool.injected_call_count.fetch_add(1, Ordering::Relaxed);
    WorkGroup::default().run_and_wait(pool, None, &pending, Some(CostHint::Long), &mut |_| {});
    resume_first_panic(jobs);
}

/// Runs `job` on a new thread that takes this thread's role, or on this one if none can start.
pub(super) fn run_on_new_stack(cx: &Context<'_>, job: &mut dyn ErasedJob) {
    let jobs = &mut [job];
    let pending = PendingJobs::new(jobs, JobClass::Spawned);
    let group = WorkGroup::default();
    group.run_and_wait(cx.pool(), Some(cx), &pending, None, &mut |_| {
        spare::run_on_new_stack(cx, &|cx| group.run_as_helper(cx));
    });
    resume_first_panic(jobs);
}

/// If any of `jobs` has panicked, drops all their results and resumes the first panic.
pub(crate) fn resume_first_panic(jobs: &mut [&mut dyn ErasedJob]) {
    if let Some(payload) = jobs.iter_mut().find_map(|job| job.take_panic()) {
        for job in jobs {
            job.discard();
        }
        panic::resume_unwind(payload);
    }
}

type JobIter<'a, 'job> = slice::IterMut<'a, &'job mut dyn ErasedJob>;

/// The jobs that have not started. The owner takes them from the front, and helpers from the back.
struct PendingJobs<'a, 'job> {
    jobs: Mutex<JobIter<'a, 'job>>,
    /// Written under the lock. It only decreases, so a stale read costs only taking the lock.
    len: AtomicUsize,
    class: JobClass,
    split_flag: SplitFlag,
    /// The value of `THREAD_SHARE` for each job.
    thread_share: usize,
}

impl<'a, 'job> PendingJobs<'a, 'job> {
    fn new(jobs: &'a mut [&'job mut dyn ErasedJob], class: JobClass) -> Self {
        Self {
            len: AtomicUsize::new(jobs.len()),
            split_flag: SplitFlag::new(jobs.is_empty()),
            jobs: Mutex::new(jobs.iter_mut()),
            class,
            thread_share: 0,
        }
    }

    fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    fn take<T>(&self, next: impl FnOnce(&mut JobIter<'a, 'job>) -> Option<T>) -> Option<T> {
        if !self.has_work() {
            return None;
        }
        let mut jobs = self.jobs.lock();
        let job = next(&mut jobs);
        self.len.store(jobs.len(), Ordering::Relaxed);
        self.split_flag.set(jobs.len() == 0);
        job
    }
}

impl Work for PendingJobs<'_, '_> {
    fn class(&self) -> JobClass {
        self.class
    }

    fn has_work(&self) -> bool {
        self.len() > 0
    }

    fn help(&self, group: &WorkGroup, cx: &Context<'_>) {
        let _restore_share = set_scoped(&THREAD_SHARE, self.thread_share);
        while let Some(job) = self.take(DoubleEndedIterator::next_back) {
            if self.has_work() {
                group.request_helpers(cx.pool(), 1, CostHint::Unknown);
            }
            run_stolen(*job, cx, self.class);
        }
    }
}
