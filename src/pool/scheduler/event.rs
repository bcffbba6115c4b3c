//! The event count: the one way in which a thread that may be inside a job waits for another.

use std::mem::DropGuard;
use std::task::{Wake, Waker};

use super::broadcast_queue;
use super::context::Context;
use crate::pool::primitives::spin;
use crate::pool::primitives::wait_list::{Deadline, WaitList, WaiterKey};
use crate::sync::Arc;
use crate::trace;

/// A condition variable without a mutex, for a condition on any shared state.
///
/// Whoever makes the condition true calls [`notify_all`](Self::notify_all) afterwards. Both sides
/// pass a `SeqCst` fence, so the condition may use `Relaxed` accesses or a lock of its own.
#[derive(Default)]
pub(crate) struct EventCount(WaitList);

impl EventCount {
    /// Returns true once `predicate` has returned true, or false when `deadline` has expired.
    ///
    /// The thread spins, then suspends its slots, and then parks. `predicate` is not called again
    /// after it has returned true, so it may take what it finds. It may be called while the slots
    /// are suspended, and so must not run jobs. A parked worker runs its broadcast jobs.
    pub(crate) fn wait_until(
        &self,
        deadline: Option<&Deadline>,
        mut predicate: impl FnMut() -> bool,
    ) -> bool {
        if predicate() {
            return true;
        }
        !deadline.is_some_and(Deadline::has_expired)
            && (spin::spin_until(&mut predicate as &mut dyn FnMut() -> bool)
                || self.park_until(deadline, &mut predicate))
    }

    /// Like [`wait_until`](Self::wait_until), for a thread that has already spun.
    pub(crate) fn park_until(
        &self,
        deadline: Option<&Deadline>,
        predicate: &mut dyn FnMut() -> bool,
    ) -> bool {
        with_slots_suspended(|| {
            let _span = trace::open_sleep_span();
            park_and_run_broadcasts(&self.0, deadline, predicate)
        })
    }

    /// Wakes every waiter and subscriber. Without any, it costs a fence and a load.
    #[inline]
    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    /// Returns whether a thread is parked on the event, or a waker is subscribed to it.
    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.0.has_waiters()
    }

    /// Has every notification wake `waker` until [`unsubscribe`](Self::unsubscribe). The caller
    /// must check its condition after this call.
    pub(crate) fn subscribe(&self, waker: &Waker) -> WaiterKey {
        self.0.register_waker(waker)
    }

    pub(crate) fn unsubscribe(&self, key: WaiterKey) {
        self.0.unregister(key);
    }
}

/// A thread waits for several events by subscribing an event of its own to each.
impl Wake for EventCount {
    fn wake(self: Arc<Self>) {
        self.notify_all();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.notify_all();
    }
}

/// Parks on `wait_list` until `predicate` returns true. This thread must hold no running slot.
pub(super) fn park_and_run_broadcasts(
    wait_list: &WaitList,
    deadline: Option<&Deadline>,
    predicate: &mut dyn FnMut() -> bool,
) -> bool {
    loop {
        let mut is_satisfied = false;
        // Queuing a broadcast job unparks its worker.
        wait_list.park_until(deadline, || {
            is_satisfied = predicate();
            is_satisfied || broadcast_queue::has_own_job()
        });
        if is_satisfied || deadline.is_some_and(Deadline::has_expired) {
            return is_satisfied;
        }
        broadcast_queue::run_own_job();
    }
}

/// Runs `f` as if this thread were in no pool, and lets other threads borrow its slots meanwhile.
pub(crate) fn with_slots_suspended<R>(f: impl FnOnce() -> R) -> R {
    Context::with_current_hidden(|cx| {
        let contexts = cx.into_iter().flat_map(Context::iter_stack);
        let held_slots = contexts.filter_map(|cx| Some((cx.pool(), cx.own_slot()?)));
        let suspend_first = |count| {
            for (pool, slot) in held_slots.clone().take(count) {
                pool.slots.suspend(slot);
                pool.notify_if_stalled();
            }
        };
        suspend_first(usize::MAX);

        // It resumes all slots or none, since the borrower of one may need another.
        let _resume = DropGuard::new((), |()| {
            while let Some((position, (pool, slot))) = held_slots
                .clone()
                .enumerate()
                .find(|(_, (pool, slot))| !pool.slots.try_resume(slot))
            {
                suspend_first(position);
                let mut is_suspended = || pool.slots.is_suspended(slot.index());
                if !spin::spin_until(is_suspended) {
                    park_and_run_broadcasts(&pool.slots.waiters, None, &mut is_suspended);
                }
            }
        });
        f()
    })
}
