//! The threads of one operation: its owner, and helpers from the pool or from a scheduler.

use std::mem::DropGuard;

use crate::iter::pipeline::StopState;
use crate::pool::{Context, CostHint, Registry, Work, WorkGroup};
use crate::sync::{Arc, AtomicBool, AtomicUsize, Ordering};
use crate::task::ScheduledHelpers;

/// Work that a [`Team`] shares.
pub(crate) trait TeamWork: Sync {
    /// As [`Work::has_work`].
    fn has_work(&self) -> bool;

    /// Runs work until none is left or [`Team::should_yield`]. It catches its own panics.
    fn help(&self, team: &Team<'_>, cx: &Context<'_>);
}

/// Admits helpers to a [`TeamWork`], up to the pool's size and the degree of parallelism.
pub(crate) struct Team<'a> {
    pool: &'a Arc<Registry>,
    group: &'a WorkGroup,
    work: &'a dyn TeamWork,
    stop_state: &'a StopState<'a>,
    size: usize,
    /// Leaving pairs with joining, so a helper sees what its predecessor has released.
    helper_count: AtomicUsize,
    scheduled_helpers: Option<Box<ScheduledHelpers>>,
    /// Cleared when the owner's part ends. One more helper may then join, which is usually the
    /// waiting owner. Under a scheduler none may, since it might never start one. The work group's
    /// lock publishes it.
    is_owner_working: AtomicBool,
}

/// The most threads that may work on an operation, its owner included.
#[inline]
pub(crate) fn get_team_size(pool: &Registry, stop_state: &StopState<'_>) -> usize {
    let scheduler_limit = stop_state.scheduler().map(|scheduler| scheduler.max_concurrency());
    let thread_count = match scheduler_limit {
        None | Some(usize::MAX) => pool.num_threads(),
        Some(limit) => limit.clamp(1, crate::pool::max_num_threads()),
    };
    stop_state.degree().min(thread_count)
}

/// Whether every idle thread of the pool may join an operation.
#[inline]
pub(super) fn admits_whole_pool(stop_state: &StopState<'_>) -> bool {
    stop_state.thread_limit().is_none() && stop_state.scheduler().is_none()
}

/// Runs `owner_part` on this thread while helpers may join `work`, and waits for the helpers.
///
/// `cx` is this thread's context if it is working in `pool`. With a `cost_hint`, one helper is
/// requested at once.
pub(crate) fn run_team(
    pool: &Arc<Registry>,
    cx: Option<&Context<'_>>,
    stop_state: &StopState<'_>,
    work: &dyn TeamWork,
    cost_hint: Option<CostHint>,
    owner_part: &mut dyn FnMut(&Team<'_>),
) {
    let group = &WorkGroup::default();
    let scheduler = stop_state.scheduler();
    let team = &Team {
        pool,
        group,
        work,
        stop_state,
        size: get_team_size(pool, stop_state),
        helper_count: AtomicUsize::new(0),
        scheduled_helpers: scheduler.map(|it| Box::new(ScheduledHelpers::new(it, pool, group))),
        is_owner_working: AtomicBool::new(true),
    };
    let _counted = stop_state.thread_limit().map(|limit| limit.enter_as_owner());
    let cost_hint = cost_hint.filter(|_| team.size > 1);
    let end_owner_part = |()| team.is_owner_working.store(false, Ordering::Relaxed);
    if scheduler.is_none() {
        let _registration = stop_state.thread_limit().map(|limit| limit.register(group, pool));
        return group.run_and_wait(pool, cx, team, cost_hint, &mut |guard| {
            let _end = DropGuard::new((), end_owner_part);
            owner_part(team);
            guard.cancel_request();
        });
    }
    // Without a context and a hint, no thread of the pool can find the group.
    group.run_and_wait(pool, None, team, None, &mut |_| {
        let _end = DropGuard::new((), end_owner_part);
        if let Some(cost_hint) = cost_hint {
            team.request_helpers(1, cost_hint);
        }
        owner_part(team);
    });
}

impl Team<'_> {
    /// The most threads that may take part, the owner included.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub(crate) fn get_group(&self) -> &WorkGroup {
        self.group
    }

    /// Requests `count` more helpers, or as many as may still join.
    pub(crate) fn request_helpers(&self, count: usize, cost_hint: CostHint) {
        let count = count
            .min(self.max_helper_count().saturating_sub(self.helper_count.load(Ordering::Relaxed)));
        if count > 0 && self.stop_state.thread_limit().is_none_or(|limit| limit.has_free_permit()) {
            self.queue_requests(count, cost_hint);
        }
    }

    /// Requests a helper for work that has become stealable again. The team may seem full, since
    /// its other threads may be leaving, so the request is unconditional.
    pub(super) fn request_helper_again(&self) {
        self.queue_requests(1, CostHint::Long);
    }

    fn max_helper_count(&self) -> usize {
        match (self.is_owner_working.load(Ordering::Relaxed), &self.scheduled_helpers) {
            (true, _) => self.size - 1,
            (false, None) => self.size,
            (false, Some(_)) => 0,
        }
    }

    fn queue_requests(&self, count: usize, cost_hint: CostHint) {
        match &self.scheduled_helpers {
            Some(helpers) => helpers.request(count),
            None => self.group.request_helpers(self.pool, count, cost_hint),
        }
    }

    /// Whether a helper must return from [`TeamWork::help`], because its thread or its slot is
    /// needed for other work. The pool then requests a replacement.
    #[inline]
    pub(crate) fn should_yield(&self, cx: &Context<'_>) -> bool {
        self.scheduled_helpers.is_none() && cx.should_yield()
    }
}

impl Work for Team<'_> {
    fn has_work(&self) -> bool {
        self.helper_count.load(Ordering::Relaxed) < self.max_helper_count()
            && self.stop_state.thread_limit().is_none_or(|limit| limit.admits_current_thread())
            && self.work.has_work()
    }

    fn help(&self, _: &WorkGroup, cx: &Context<'_>) {
        let permit = self.stop_state.thread_limit().map(|limit| limit.try_enter());
        if matches!(permit, Some(None)) {
            return;
        }
        let join = |count: usize| (count < self.max_helper_count()).then_some(count + 1);
        if self.helper_count.try_update(Ordering::Acquire, Ordering::Relaxed, join).is_ok() {
            self.work.help(self, cx);
            self.helper_count.fetch_sub(1, Ordering::Release);
        }
    }
}
