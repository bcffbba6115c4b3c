//! How an idle thread gets the private work of a thread that does not poll its split flag.
//!
//! A thread that starts to use its [`PrivateList`] has it *watched*. An idle thread *visits* the
//! watched lists, which ends their watch: a worker before it parks, and an owner that has waited for
//! its helpers until a timeout. While any list is watched, such owners park with a timeout, and so
//! does one worker if a slot is free.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::context::Context;
use super::registry::Registry;
use super::work_group;
use super::work_ref::Origin;
use crate::platform::clock::Nanos;
use crate::pool::primitives::current_task::{self, TaskPointer};
use crate::pool::primitives::job_class::CostHint;
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::private_list::{OwnerHandle, PrivateList, PrivateWork};
use crate::pool::primitives::spin;
use crate::sync::{
    AtomicUsize, CoarseInstant, Mutex, MutexGuard, Ordering, asymmetric_fence, fence,
};

/// A visit interrupts every running thread for a few microseconds, so a shorter interval takes more
/// of their time. A longer one would outlast the shortest timeout of a parked thread.
const MIN_VISIT_INTERVAL: Nanos = 400_000;

/// A pool's watched lists.
#[derive(Default)]
pub(crate) struct WatchedLists {
    /// At least their number. Always accessed with `SeqCst`, as the sleep protocol reads it.
    count: AtomicUsize,
    /// When the last visit ended. The lock admits one visitor.
    last_visit: Mutex<Option<CoarseInstant>>,
}

/// The thread-locals of a watched thread that the helpers of its work inherit.
#[derive(Clone, Copy)]
pub(super) struct WatchedLocals {
    task: *const TaskPointer,
    priority: *const Priority,
}

impl Context<'_> {
    /// Has this thread's list watched. See [`PrivateList::watch`].
    ///
    /// # Safety
    ///
    /// This must be the current context, and `newest` the entry that it has just tried to push or pop.
    pub(crate) unsafe fn watch_private_list(&self, newest: *mut PrivateWork) {
        if self.watched_locals.get().is_none() {
            let (task, priority) = (current_task::get_address(), Priority::get_current_address());
            self.watched_locals.set(Some(WatchedLocals { task, priority }));
        }
        let owner = OwnerHandle(NonNull::from_ref(self).cast());
        self.pool().watched_lists.count.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the current context owns the list, and unwatches it when it is dropped.
        unsafe { self.thread_data().private_list.watch(newest, owner) };
        fence(Ordering::SeqCst);
        self.pool().notify_if_watching();
        work_group::notify_ancestors(self.helper_node().as_deref(), CostHint::Short);
    }

    /// Spares idle threads the visit of this thread's list, which must be empty.
    #[inline]
    pub(super) fn unwatch_private_list(&self) {
        if self.watched_locals.get().is_some() {
            if self.thread_data().private_list.unwatch() {
                self.pool().watched_lists.count.fetch_sub(1, Ordering::SeqCst);
            }
            self.watched_locals.set(None);
        }
    }

    /// Returns the context behind `owner`, and the origin of its private work.
    ///
    /// # Safety
    ///
    /// Only a visitor may call it, while it publishes an entry of that owner. The visitor itself may
    /// use the context only for its pool, and the results are valid only while the entry's frame is.
    pub(crate) unsafe fn read_as_visitor<'a>(owner: OwnerHandle) -> (&'a Context<'a>, Origin<'a>) {
        // SAFETY: the owner has a private entry and cannot end or publish it, so its context and its
        // thread-locals are alive. It writes none of these values while it has such an entry, and
        // the list's lock and head order its earlier and later writes with these reads.
        unsafe {
            let cx: &Context<'_> = owner.0.cast().as_ref();
            let locals = cx.watched_locals.get().expect("a watched context has set its locals");
            let origin = Origin {
                task: locals.task.read().map(|task| task.as_ref()),
                priority: locals.priority.read(),
                parent: (*cx.helper_node.as_ptr()).clone(),
            };
            (cx, origin)
        }
    }
}

impl Registry {
    /// A pool of one thread runs every `join` in sequence, and so watches nothing.
    #[inline]
    pub(crate) fn has_watched_list(&self) -> bool {
        self.watched_lists.count.load(Ordering::SeqCst) > 0 && self.num_threads() > 1
    }

    pub(crate) fn is_visit_due(&self) -> bool {
        self.try_begin_visit().is_some()
    }

    /// Locks the time of the last visit, if a list is watched and the next one is due.
    fn try_begin_visit(&self) -> Option<MutexGuard<'_, Option<CoarseInstant>>> {
        if !self.has_watched_list() {
            return None;
        }
        let last_visit = self.watched_lists.last_visit.try_lock()?;
        last_visit.is_none_or(|time| time.elapsed() >= MIN_VISIT_INTERVAL).then_some(last_visit)
    }

    /// Makes sure that a worker searches or parks with a timeout, if one could run private work.
    #[inline]
    pub(crate) fn notify_if_watching(&self) {
        if self.has_watched_list() && self.slots.has_slot_for_worker() {
            self.idle.notify_parked(CostHint::Short, &self.slots);
        }
    }

    /// Publishes the private work of each thread that does not use its list for a moment, if a visit is
    /// due. This thread must have no current context.
    pub(crate) fn visit_watched_lists(&self) {
        let Some(mut last_visit) = self.try_begin_visit() else { return };
        let all_lists = self.iter_thread_data().map(|data| &*data.private_list);
        let lists: Vec<&PrivateList> = all_lists.filter(|list| list.begin_visit()).collect();
        self.watched_lists.count.fetch_sub(lists.len(), Ordering::SeqCst);
        if asymmetric_fence::heavy() {
            // An owner that still uses its list also polls its flag.
            spin::spin_until(|| lists.iter().all(|list| list.is_watched()));
            for list in lists {
                // SAFETY: the fence has followed `begin_visit`, and only this lock's holder calls that.
                unsafe { list.publish_as_visitor() };
            }
        }
        *last_visit = Some(CoarseInstant::now());
    }
}
