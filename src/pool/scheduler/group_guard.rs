//! The owner's side of a [`WorkGroup`]: opening it, and closing it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::DropGuard;
use std::{panic, process};

use super::context::Context;
use super::group_wait;
use super::registry::Registry;
use super::work_group::{Work, WorkGroup};
use super::work_ref::{Origin, WorkRef};
use crate::pool::primitives::current_task;
use crate::pool::primitives::job_class::CostHint;
use crate::pool::primitives::private_list;
use crate::sync::{Arc, CoarseInstant};
use crate::trace::TraceContext;
use crate::unwind;

/// The owner's handle on a group.
pub(crate) struct WorkGroupGuard<'a> {
    group: &'a WorkGroup,
    pool: &'a Arc<Registry>,
    cx: Option<&'a Context<'a>>,
    work_ref: WorkRef<'a>,
    is_request_cancelled: Cell<bool>,
    /// The help request, if the owner has popped it.
    popped_request: Cell<Option<WorkGroup>>,
    is_reclaimed: Cell<bool>,
}

impl WorkGroup {
    /// Shares `work` while `own_part` runs, and then until all of it is done.
    ///
    /// `cx` is this thread's context, if it is working in `pool`. `cost_hint` is `None` if there is
    /// nothing to request a helper for yet.
    pub(crate) fn run_and_wait(
        &self,
        pool: &Arc<Registry>,
        cx: Option<&Context<'_>>,
        work: &dyn Work,
        cost_hint: Option<CostHint>,
        own_part: &mut dyn FnMut(&WorkGroupGuard<'_>),
    ) {
        // Older work is likely to be larger, so thieves should find it first.
        private_list::publish_private_work();
        current_task::with(|task| {
            let origin = Origin::capture(cx, task);
            let guard = WorkGroupGuard::new(self, pool, cx, work, origin, TraceContext::capture());
            // SAFETY: `catch` does not unwind, so `guard` is closed below before it is moved.
            unsafe { guard.open(cost_hint) };
            let result = unwind::catch(|| own_part(&guard));
            guard.close();
            if let Err(payload) = result {
                panic::resume_unwind(payload);
            }
        });
    }
}

impl<'a> WorkGroupGuard<'a> {
    #[inline]
    pub(crate) fn new(
        group: &'a WorkGroup,
        pool: &'a Arc<Registry>,
        cx: Option<&'a Context<'a>>,
        work: &'a dyn Work,
        origin: Origin<'a>,
        trace_context: TraceContext,
    ) -> Self {
        let start_time = origin.parent.is_some().then(CoarseInstant::now);
        Self {
            group,
            pool,
            cx,
            work_ref: WorkRef { work, origin, trace_context, start_time },
            is_request_cancelled: Cell::new(false),
            popped_request: Cell::new(None),
            is_reclaimed: Cell::new(false),
        }
    }

    /// Admits helpers, and requests one if there is a `cost_hint`. It does not unwind.
    ///
    /// # Safety
    ///
    /// `self` must not be moved or dropped until [`close`](Self::close) has returned.
    #[inline]
    pub(crate) unsafe fn open(&self, cost_hint: Option<CostHint>) {
        abort_on_unwind(|| {
            // SAFETY: `close` returns only after the group has closed.
            unsafe { self.group.open(&self.work_ref, self.pool, self.cx, cost_hint) };
        });
    }

    /// Like [`open`](Self::open) with a request, on a thread that is not the owner and has no current
    /// context.
    ///
    /// # Safety
    ///
    /// As for `open`.
    pub(crate) unsafe fn open_as_visitor(&self) {
        // SAFETY: by this function's contract. Without a hint, it does not use the owner's context.
        unsafe { self.open(None) };
        let request_helper = || self.group.request_helper_fairly(self.pool);
        abort_on_unwind(|| self.work_ref.origin.priority.in_scope(request_helper));
    }

    /// Waits until all work is done and no helper remains. It does not unwind.
    #[inline]
    pub(crate) fn close(&self) {
        abort_on_unwind(|| {
            if !self.try_reclaim_if_empty() {
                while !self.group.try_close() {
                    group_wait::wait_for_group(self.group, self.pool, self.cx, &mut || false);
                }
            }
            self.cancel_request();
            self.group.remove_from_parent(&self.work_ref);
            if let Some(cx) = self.cx {
                self.popped_request.take().unwrap_or_else(|| self.group.clone()).recycle(cx);
            }
        });
    }

    /// Pops the help request. Call it when the last of the work has been taken.
    #[inline]
    pub(crate) fn cancel_request(&self) {
        if !self.is_request_cancelled.replace(true)
            && let Some(cx) = self.cx
        {
            self.popped_request.set(cx.try_pop_request(self.group));
        }
    }

    /// Closes the group if no other thread has looked at it. Any remaining work is then the owner's.
    #[inline]
    pub(crate) fn try_reclaim(&self) -> bool {
        if !self.is_reclaimed.get() {
            self.is_reclaimed.set(self.group.try_close_unshared(&self.work_ref));
        }
        self.is_reclaimed.get()
    }

    /// Like [`try_reclaim`](Self::try_reclaim), but closes only a group without work.
    #[inline]
    pub(crate) fn try_reclaim_if_empty(&self) -> bool {
        self.is_reclaimed.get() || (!self.work_ref.work.has_work() && self.try_reclaim())
    }
}

/// Unwinding out of an open group would free memory that helpers use.
#[inline(always)]
fn abort_on_unwind(f: impl FnOnce()) {
    let abort = DropGuard::new((), |()| process::abort());
    f();
    DropGuard::dismiss(abort);
}
