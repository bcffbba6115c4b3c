//! How a thread gets into a pool, and what a group's owner does while helpers finish its work.

use std::mem::DropGuard;

use super::context::{Context, ThreadRole};
use super::find_job::Permit;
use super::registry::Registry;
use super::work_group::WorkGroup;
use super::{broadcast_queue, event, spare};
use crate::platform::clock::Nanos;
use crate::pool::primitives::idle::MIN_PARK_TIMEOUT;
use crate::pool::primitives::job_class::{CostHint, JobClass};
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::private_list;
use crate::pool::primitives::spin::{self, POLL_INTERVAL, SPIN_TIMEOUT, YIELD_DELAY};
use crate::pool::primitives::wait_list::Deadline;
use crate::sync::{self, Arc};

/// Calls `f` on this thread if it may work in `pool` now, and returns whether it did.
#[inline]
pub(crate) fn try_enter(pool: &Arc<Registry>, f: &mut dyn FnMut(&Context<'_>)) -> bool {
    Context::with_current(|current| {
        if let Some(cx) = current.filter(|cx| cx.is_in(pool)) {
            // A caller that has made a broadcast lacks the state that it has set up on the workers.
            let may_work =
                cx.role() != ThreadRole::Caller || !pool.rejects_callers() || !pool.has_workers();
            if may_work {
                cx.thread_data().set_operation_owner(true);
                f(cx);
            }
            return may_work;
        }
        try_enter_from_outside(pool, current, f)
    })
}

/// Not inlined, so that a nested call does not reserve stack for a [`Context`].
#[inline(never)]
fn try_enter_from_outside(
    pool: &Arc<Registry>,
    current: Option<&Context<'_>>,
    f: &mut dyn FnMut(&Context<'_>),
) -> bool {
    // A thread that re-enters through another pool still holds its slot in an outer context.
    if current.is_some_and(|cx| cx.find_slot_index(pool).is_some()) {
        Context::enter(pool, None, ThreadRole::Dedicated, |cx| f(cx));
        return true;
    }
    let is_background = Priority::current() == Priority::Background;
    let may_acquire = !pool.rejects_callers() || !pool.has_workers();
    let permit =
        if may_acquire && is_background { Permit::try_acquire_background(pool) } else { None };
    let may_acquire = may_acquire && (!is_background || permit.is_some());
    let slot = if may_acquire { pool.slots.try_acquire(None) } else { None };
    let _permit = permit.filter(|_| slot.is_some());
    let may_work = slot.is_some() || pool.always_admits_callers() || !pool.has_workers();
    if may_work {
        Context::enter(pool, slot, ThreadRole::Caller, |cx| f(cx));
    }
    may_work
}

/// Returns when `group` may be done, or `is_interrupted` has returned true. That is called only as
/// the predicate of a wait on the group's event.
pub(crate) fn wait_for_group(
    group: &WorkGroup,
    pool: &Arc<Registry>,
    cx: Option<&Context<'_>>,
    is_interrupted: &mut dyn FnMut() -> bool,
) {
    match cx {
        Some(cx) => help_or_park(group, cx, is_interrupted),
        None => wait_as_external_thread(group, pool, is_interrupted),
    }
}

/// Runs the work of `group` and of the groups below it, and nothing else.
fn help_or_park(group: &WorkGroup, cx: &Context<'_>, is_interrupted: &mut dyn FnMut() -> bool) {
    // Nested work may ask for its thread index, while the threads that wait for it hold all slots.
    let descends = cx.find_slot_index(cx.pool()).is_some();
    // A pending broadcast needs this thread or its slot, so the thread suspends before it spins.
    let has_pending = group.has_pending();
    let mut ignores_short_work = false;
    let mut was_interrupted = false;
    while !was_interrupted
        && !search(group, cx, descends, if has_pending { 0 } else { SPIN_TIMEOUT })
    {
        // Waking this thread for each of a series of short loops would slow their owner. So after a
        // wake-up that found no work, it ignores short work until a timeout.
        let threshold = if ignores_short_work { CostHint::Unknown } else { CostHint::Short };
        group.set_wake_threshold(Some(threshold));
        if group.find_work(descends).is_none() {
            private_list::publish_private_work();
            cx.unwatch_private_list();
            let needs_timeout = ignores_short_work || (descends && cx.pool().has_watched_list());
            let deadline = needs_timeout.then(|| Deadline::after(MIN_PARK_TIMEOUT));
            let has_changed = || !group.has_references() || group.was_notified_of_work();
            event::with_slots_suspended(|| {
                if has_pending
                    && spin::spin_until(|| has_changed() || broadcast_queue::has_own_job())
                {
                    broadcast_queue::run_own_job();
                    spin::spin_until(has_changed);
                }
                let has_timed_out = !group.event().park_until(deadline.as_ref(), &mut || {
                    was_interrupted = is_interrupted();
                    was_interrupted || has_changed()
                });
                if has_timed_out && descends {
                    cx.pool().visit_watched_lists();
                }
            });
            ignores_short_work = !ignores_short_work;
        }
        group.set_wake_threshold(None);
    }
}

/// Runs the work of one group that a helper of `group` has opened, and returns whether it found any.
/// It is for an owner that waits for its helpers before its own part has ended.
pub(crate) fn try_help_descendants(group: &WorkGroup, cx: &Context<'_>) -> bool {
    let has_slot = cx.find_slot_index(cx.pool()).is_some();
    if has_slot && cx.pool().is_visit_due() {
        Context::with_current_hidden(|_| cx.pool().visit_watched_lists());
    }
    match group.find_work(has_slot) {
        Some((found, steal_delay))
            if found != *group && !sync::spin(steal_delay, || found.is_closed()) =>
        {
            found.run_as_helper(cx);
            true
        }
        _ => false,
    }
}

/// Polls for up to `timeout`. Returns whether it ran some work or saw the last helper leave.
fn search(group: &WorkGroup, cx: &Context<'_>, descends: bool, timeout: Nanos) -> bool {
    let poll = || {
        // Most helpers are in their last block, and a pass over the tree would only delay them.
        let has_no_references = sync::spin(POLL_INTERVAL.min(timeout), || !group.has_references());
        if let Some((found, steal_delay)) = group.find_work(descends)
            && (found == *group || !sync::spin(steal_delay, || found.is_closed()))
        {
            found.run_as_helper(cx);
            return true;
        }
        has_no_references || !group.has_references()
    };
    let is_loop = timeout > 0 && group.class() == JobClass::Loop;
    (is_loop && !cx.pool().is_oversubscribed() && sync::spin(YIELD_DELAY, poll))
        || spin::spin_with_timeout(timeout, poll)
}

/// Waits as a thread that is not working in `pool`. If the pool always admits callers, the thread
/// enters it for any new work, since every worker may be blocked. Otherwise the work gets a spare if
/// the pool stalls and may be waiting for this thread.
fn wait_as_external_thread(
    group: &WorkGroup,
    pool: &Arc<Registry>,
    is_interrupted: &mut dyn FnMut() -> bool,
) {
    // Spinning on a full machine would make two workers share a core (the "install" benchmarks).
    let mut is_done = false;
    spin::spin_until(|| {
        is_done = !group.has_references() && group.is_done();
        is_done || pool.occupies_all_cores()
    });
    if is_done {
        return;
    }
    let may_be_awaited = spare::may_be_awaited();
    let stall_event = pool.stall_event();
    let _subscription = may_be_awaited.then(|| {
        let key = stall_event.subscribe(&group.create_waker());
        DropGuard::new(key, |key| stall_event.unsubscribe(key))
    });
    let may_run_work = may_be_awaited || pool.always_admits_callers();
    let mut must_run_work = false;
    group.event().park_until(None, &mut || {
        group.set_wake_threshold(may_run_work.then_some(CostHint::Short));
        must_run_work = (pool.always_admits_callers() || (may_be_awaited && pool.is_stalled()))
            && group.find_work(false).is_some();
        must_run_work || group.is_done() || is_interrupted()
    });
    group.set_wake_threshold(None);

    let help = |cx: &Context<'_>| group.run_as_helper(cx);
    if !must_run_work || (pool.always_admits_callers() && try_enter(pool, &mut |cx| help(cx))) {
        return;
    }
    if pool.rejects_callers() {
        spare::spawn_spare_thread(pool, &help);
    } else {
        event::with_slots_suspended(|| spare::try_run_as_spare(pool, |cx, _| help(cx)));
    }
}
