//! Work groups: how work on one thread's stack is shared with other threads.
//!
//! The *owner* of a loop, `join` or scope keeps its pending [`Work`], and queues only *help
//! requests*. A thread that takes a request becomes a *helper*. [`WorkGroup::run_and_wait`] returns
//! only when the group has *closed*: it has no helper, and no new one can enter.
//!
//! Groups and helpers form a tree. A group's children are the [`HelperNode`]s of its helpers, and a
//! node's children are the groups that this helper has opened meanwhile. A group cannot close
//! before everything below it has, so that is the work which its owner may run while it waits
//! ([`group_wait`](super::group_wait)).
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::iter;
use std::mem::DropGuard;
use std::task::{Wake, Waker};

use super::context::Context;
use super::event::EventCount;
use super::job::Job;
use super::registry::Registry;
use super::work_ref::{AtomicWorkRef, WorkRef};
use crate::platform::clock::Nanos;
use crate::pool::primitives::current_task;
use crate::pool::primitives::job_class::{CostHint, JobClass};
use crate::sync::{Arc, AtomicBool, AtomicU8, Mutex, MutexGuard, Ordering, fence};
use crate::trace;

/// About as many groups as a thread has open at once. Keeping more would only hold memory.
const MAX_FREE_GROUPS: usize = 16;

/// The pending work of an operation.
pub(crate) trait Work: Sync {
    /// Returns whether a helper would find something to do. It may be called under a lock, and must
    /// neither block nor panic. Once the owner's own part has ended, only a helper or the holder of
    /// a [`PendingGuard`] may turn it from false to true.
    fn has_work(&self) -> bool;

    /// Takes work and runs it, until none is left or [`Context::should_yield`] returns true. It
    /// must catch panics.
    ///
    /// A helper has consumed a request, so it must call [`WorkGroup::request_helpers`] if it leaves
    /// work for other threads.
    fn help(&self, group: &WorkGroup, cx: &Context<'_>);

    /// Returns the class of the help requests. `Loop` promises that `help` polls `should_yield`.
    fn class(&self) -> JobClass {
        JobClass::Loop
    }
}

#[derive(Clone)]
pub(crate) struct WorkGroup(Arc<GroupNode>);

#[derive(Default)]
struct GroupNode {
    /// Once it is shared, it closes only under the lock of `state`, with no reference listed there.
    work_ref: AtomicWorkRef,
    state: Mutex<GroupState>,
    /// The owner parks on this.
    event: EventCount,
    /// A `JobClass`. It is set before the first request is queued, which publishes it.
    class: AtomicU8,
    /// The `CostHint` of the last request. A hint, so `Relaxed`.
    cost_hint: AtomicU8,
    /// Whether `state` lists a reference. Written under its lock, and polled with `Relaxed`.
    has_references: AtomicBool,
    /// Zero, or one more than the lowest `CostHint` of new work for which the owner must be woken.
    /// The owner sets it and then searches the tree. A thread that publishes work then reads it.
    /// Each passes a `SeqCst` fence in between, so at least one sees the other.
    wake_threshold: AtomicU8,
}

/// The references that keep a group open.
#[derive(Default)]
struct GroupState {
    helpers: Vec<Arc<HelperNode>>,
    pending_count: usize,
}

/// One helper's node in the tree. It has its own lock, so that helpers do not contend.
pub(crate) struct HelperNode {
    group: WorkGroup,
    /// The parent of `group`.
    parent: Option<Arc<HelperNode>>,
    children: Mutex<Vec<WorkGroup>>,
}

/// A group under its lock, with its work if it is open.
///
/// Never pass it by value, even to `drop`: an argument's references must stay valid for the whole
/// call, and the work may be freed as soon as the lock is released.
struct LockedGroup<'a> {
    state: MutexGuard<'a, GroupState>,
    work_ref: Option<&'a WorkRef<'a>>,
}

/// Keeps a group open until it is dropped.
pub(crate) struct PendingGuard(WorkGroup);

impl Drop for PendingGuard {
    fn drop(&mut self) {
        self.0.remove_and_notify(|state| state.pending_count -= 1);
    }
}

fn remove_last<T>(items: &mut Vec<T>, predicate: impl FnMut(&T) -> bool) {
    let index = items.iter().rposition(predicate);
    debug_assert!(index.is_some());
    if let Some(index) = index {
        items.remove(index);
    }
}

impl Default for WorkGroup {
    /// Reuses the allocation of a closed group, if this thread's queue has kept one.
    #[inline]
    fn default() -> Self {
        let free_group =
            Context::with_current(|cx| cx?.queue.data().free_groups.borrow_mut().pop());
        // A thread that still refers to the old group must not find another operation there.
        match free_group.filter(|group| Arc::strong_count(&group.0) == 1) {
            Some(group) => {
                group.0.work_ref.reset();
                group
            }
            None => Self(Arc::default()),
        }
    }
}

impl PartialEq for WorkGroup {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Wake for GroupNode {
    fn wake(self: Arc<Self>) {
        self.event.notify_all();
    }
}

impl WorkGroup {
    /// Admits helpers to `work_ref`, lists the group in the tree, and requests a helper if there is a
    /// `cost_hint`.
    ///
    /// # Safety
    ///
    /// `work_ref` must stay valid until `try_close_unshared` or `try_close` has returned true.
    #[inline]
    pub(super) unsafe fn open(
        &self,
        work_ref: &WorkRef<'_>,
        pool: &Arc<Registry>,
        cx: Option<&Context<'_>>,
        cost_hint: Option<CostHint>,
    ) {
        self.0.class.store(work_ref.work.class() as u8, Ordering::Relaxed);
        self.set_cost_hint(cost_hint.unwrap_or(CostHint::Unknown));
        // SAFETY: `try_close` closes the reference only as `lock` requires.
        unsafe { self.0.work_ref.open(work_ref) };
        if let Some(parent) = &work_ref.origin.parent {
            parent.children.lock().push(self.clone());
        }
        if let Some(cost_hint) = cost_hint {
            self.push_request(pool, cx, self.clone(), cost_hint);
            notify_ancestors(work_ref.origin.parent.as_deref(), cost_hint);
        }
    }

    /// Closes the group if no other thread has looked at it.
    #[inline]
    pub(super) fn try_close_unshared(&self, work_ref: &WorkRef<'_>) -> bool {
        self.0.work_ref.try_close_unshared(work_ref)
    }

    /// Removes the closed group from the tree.
    #[inline]
    pub(super) fn remove_from_parent(&self, work_ref: &WorkRef<'_>) {
        if let Some(parent) = &work_ref.origin.parent {
            remove_last(&mut parent.children.lock(), |child| child == self);
        }
    }

    /// Keeps the allocation of a closed group for [`WorkGroup::default`].
    #[inline]
    pub(super) fn recycle(self, cx: &Context<'_>) {
        let mut free_groups = cx.queue.data().free_groups.borrow_mut();
        if free_groups.len() < MAX_FREE_GROUPS {
            free_groups.push(self);
        }
    }

    /// Queues `request`, which is a clone of `self`. It passes a `SeqCst` fence.
    fn push_request(
        &self,
        pool: &Arc<Registry>,
        cx: Option<&Context<'_>>,
        request: WorkGroup,
        cost_hint: CostHint,
    ) {
        debug_assert!(request == *self);
        match cx {
            Some(cx) => cx.push(Job::HelpRequest(request), cost_hint),
            None => pool.push_global(Job::HelpRequest(request)),
        }
    }

    /// Queues `count` help requests. Any thread may call it while the group is open.
    pub(crate) fn request_helpers(&self, pool: &Arc<Registry>, count: usize, cost_hint: CostHint) {
        self.set_cost_hint(cost_hint);
        Context::with_current_in(pool, |cx| {
            // A request that no thread has taken is reused, so that they do not accumulate.
            let may_be_queued = Arc::strong_count(&self.0) > 1;
            let mut unused = cx.filter(|_| may_be_queued).and_then(|cx| cx.try_pop_request(self));
            for _ in 0..count {
                let request = unused.take().unwrap_or_else(|| self.clone());
                self.push_request(pool, cx, request, cost_hint);
            }
            self.notify_owners(cx, cost_hint);
        });
    }

    /// Queues one help request if the group is open and has work.
    pub(crate) fn request_helper_if_needed(&self, pool: &Arc<Registry>) {
        if self.find_work(false).is_some() {
            self.request_helpers(pool, 1, CostHint::Long);
        }
    }

    /// Queues one help request in the global queue.
    pub(crate) fn request_helper_fairly(&self, pool: &Arc<Registry>) {
        pool.push_global(Job::HelpRequest(self.clone()));
        Context::with_current_in(pool, |cx| self.notify_owners(cx, CostHint::Long));
    }

    /// Wakes the parked owners that may run new work of this group. Call it after a `SeqCst` fence.
    fn notify_owners(&self, cx: Option<&Context<'_>>, cost_hint: CostHint) {
        self.notify_owner(cost_hint);
        let parent = match cx {
            Some(cx) => cx.helper_node(),
            None => self.lock().work_ref.and_then(|work_ref| work_ref.origin.parent.clone()),
        };
        notify_ancestors(parent.as_deref(), cost_hint);
    }

    #[inline]
    fn notify_owner(&self, cost_hint: CostHint) {
        let threshold = self.0.wake_threshold.load(Ordering::Relaxed);
        if (1..=cost_hint as u8 + 1).contains(&threshold) {
            self.0.wake_threshold.store(0, Ordering::Relaxed);
            self.0.event.notify_all();
        }
    }

    /// Has the owner notified of new work in the tree whose hint is at least `threshold`.
    pub(super) fn set_wake_threshold(&self, threshold: Option<CostHint>) {
        self.0.wake_threshold.store(threshold.map_or(0, |hint| hint as u8 + 1), Ordering::Relaxed);
        fence(Ordering::SeqCst);
    }

    /// Returns whether such work has been published since `set_wake_threshold`.
    pub(super) fn was_notified_of_work(&self) -> bool {
        self.0.wake_threshold.load(Ordering::Relaxed) == 0
    }

    /// Returns the event on which the owner parks.
    pub(crate) fn event(&self) -> &EventCount {
        &self.0.event
    }

    /// Returns a waker that notifies that event.
    pub(crate) fn create_waker(&self) -> Waker {
        Waker::from(Arc::clone(&self.0))
    }

    /// Only the owner, a helper or the holder of another guard may call this.
    pub(crate) fn add_pending(&self) -> PendingGuard {
        let mut group = self.lock();
        debug_assert!(group.work_ref.is_some());
        group.state.pending_count += 1;
        self.0.has_references.store(true, Ordering::Relaxed);
        PendingGuard(self.clone())
    }

    pub(super) fn has_pending(&self) -> bool {
        self.0.state.lock().pending_count > 0
    }

    /// Helps with the work, if any is left. It does not unwind.
    pub(crate) fn run_as_helper(&self, cx: &Context<'_>) {
        let LockedGroup { mut state, work_ref } = self.lock();
        let Some(work_ref) = work_ref else { return };
        if !work_ref.work.has_work() {
            return;
        }
        let parent = work_ref.origin.parent.clone();
        let node = Arc::new(HelperNode { group: self.clone(), parent, children: Mutex::default() });
        state.helpers.push(Arc::clone(&node));
        self.0.has_references.store(true, Ordering::Relaxed);
        drop(state);

        // `work_ref` stays valid until this guard is dropped.
        let _leave = DropGuard::new(&node, |node| {
            self.remove_and_notify(|state| {
                remove_last(&mut state.helpers, |helper| Arc::ptr_eq(helper, node));
            });
        });
        let help = || {
            trace::record_steal();
            current_task::set(work_ref.origin.task, || work_ref.work.help(self, cx));
            if !work_ref.work.has_work() {
                cx.try_pop_request(self);
            } else if cx.has_yielded.get() {
                self.request_helpers(cx.pool(), 1, CostHint::Long);
            }
        };
        work_ref.origin.priority.in_scope(|| {
            work_ref.trace_context.resume(|| cx.run_job(Some(Arc::clone(&node)), help));
        });
    }

    /// Finds a group with work: this one, or if `descends`, the nearest below it. Also returns what
    /// remains of its steal delay.
    pub(super) fn find_work(&self, descends: bool) -> Option<(WorkGroup, Nanos)> {
        let mut root = Some(self.clone());
        let mut descendants = VecDeque::new();
        while let Some(group) = root.take().or_else(|| descendants.pop_front()) {
            let locked = group.lock();
            let Some(work_ref) = locked.work_ref else { continue };
            if work_ref.work.has_work() {
                let cost_hint =
                    CostHint::ALL[usize::from(group.0.cost_hint.load(Ordering::Relaxed))];
                let age = work_ref.start_time.map_or(0, |start_time| start_time.elapsed());
                return Some((group.clone(), cost_hint.steal_delay().saturating_sub(age)));
            }
            if descends {
                for helper in &locked.state.helpers {
                    descendants.extend(helper.children.lock().iter().cloned());
                }
            }
        }
        None
    }

    /// Returns whether a helper or a [`PendingGuard`] keeps the group open.
    pub(super) fn has_references(&self) -> bool {
        self.0.has_references.load(Ordering::Relaxed)
    }

    /// Returns whether the group could close now.
    pub(crate) fn is_done(&self) -> bool {
        self.lock().is_done()
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.0.work_ref.is_closed()
    }

    #[inline]
    pub(super) fn class(&self) -> JobClass {
        JobClass::ALL[usize::from(self.0.class.load(Ordering::Relaxed)) % JobClass::ALL.len()]
    }

    #[inline]
    fn set_cost_hint(&self, cost_hint: CostHint) {
        self.0.cost_hint.store(cost_hint as u8, Ordering::Relaxed);
    }

    fn lock(&self) -> LockedGroup<'_> {
        let state = self.0.state.lock();
        // SAFETY: only `try_close` closes a shared `WorkRef`, under this lock and with no helper
        // listed. The result is used only while the lock is held, or by a listed helper.
        LockedGroup { state, work_ref: unsafe { self.0.work_ref.acquire() } }
    }

    /// Closes the group if it has no work and no references.
    pub(super) fn try_close(&self) -> bool {
        let group = self.lock();
        let is_done = group.is_done();
        if is_done {
            self.0.work_ref.close();
        }
        is_done
    }

    /// Has `remove` remove a reference, and wakes the owner if that was the last.
    fn remove_and_notify(&self, remove: impl FnOnce(&mut GroupState)) {
        let mut state = self.0.state.lock();
        remove(&mut state);
        if state.has_no_references() {
            self.0.has_references.store(false, Ordering::Relaxed);
            drop(state);
            self.0.event.notify_all();
        }
    }
}

/// Wakes the parked owners of the groups above `node`. Call it after a `SeqCst` fence.
#[inline]
pub(super) fn notify_ancestors(node: Option<&HelperNode>, cost_hint: CostHint) {
    for ancestor in iter::successors(node, |node| node.parent.as_deref()) {
        ancestor.group.notify_owner(cost_hint);
    }
}

impl LockedGroup<'_> {
    fn is_done(&self) -> bool {
        self.state.has_no_references()
            && !self.work_ref.is_some_and(|work_ref| work_ref.work.has_work())
    }
}

impl GroupState {
    fn has_no_references(&self) -> bool {
        self.helpers.is_empty() && self.pending_count == 0
    }
}
