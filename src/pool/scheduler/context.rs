//! The state of a thread while it works in a pool.
#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::{self, DropGuard};
use std::{iter, ptr};

use super::find_job::{self, JobFilter};
use super::job::Job;
use super::private_work::WatchedLocals;
use super::registry::{QueueId, Registry};
use super::thread_data::{Occupant, OwnerData, ThreadData};
use super::work_group::{HelperNode, WorkGroup};
use crate::pool::primitives::job_class::{CostHint, JobClass, QueueEntry};
use crate::pool::primitives::local_queue::QueueOwner;
use crate::pool::primitives::priority::Priority;
use crate::pool::primitives::slots::Slot;
use crate::pool::primitives::split_flag::SplitFlag;
use crate::sync::{Arc, set_scoped, thread_local};
use crate::unwind;

thread_local! {
    /// The innermost `Context` on this thread's stack, or null. It has no destructor, so it works
    /// while the thread's other thread-locals are being destroyed.
    static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

/// Why a thread is working in a pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThreadRole {
    /// It runs the job loop of a worker.
    Worker,
    /// It runs the job loop of an injected thread.
    Injected,
    /// It is an external thread that takes part in its own call.
    Caller,
    /// It runs one particular job: a broadcast, a spare's job, or one that a scheduler chose.
    Dedicated,
}

pub(crate) struct Context<'a> {
    // Dropped before `slot`, since the next holder of the slot must find its queue without an owner.
    pub(super) queue: QueueOwner<'a, Job, OwnerData>,
    slot: SlotGuard<'a>,
    thread_data: &'a ThreadData,
    /// The index of `thread_data` in the registry's marks.
    queue_index: usize,
    role: ThreadRole,
    /// Set while this thread helps a work group. Groups that it opens meanwhile are listed there.
    pub(super) helper_node: RefCell<Option<Arc<HelperNode>>>,
    /// Set while a visitor of this thread's private list may read it.
    pub(super) watched_locals: Cell<Option<WatchedLocals>>,
    /// The number of jobs on the stack within this context.
    job_depth: Cell<usize>,
    /// Whether `should_yield` has returned true since the last search for a job.
    pub(super) has_yielded: Cell<bool>,
    /// The jobs taken from the local queue since it was last empty or the global queue was served.
    pub(super) local_streak: Cell<usize>,
    /// Whether this thread has given up waiting for a slot.
    pub(super) has_index_timeout: Cell<bool>,
    /// The context of the pool from which this thread entered, or null.
    outer: *const (),
}

/// A thread's slot in a pool, if it has one. Dropping it releases the slot.
struct SlotGuard<'a> {
    pool: &'a Arc<Registry>,
    slot: OnceCell<Slot>,
}

impl Drop for SlotGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pool.record_departure();
        if let Some(slot) = self.slot.take() {
            self.pool.release_slot(slot);
        }
    }
}

impl Drop for Context<'_> {
    #[inline]
    fn drop(&mut self) {
        self.unwatch_private_list();
        self.thread_data.set_occupant(Occupant::None);
        self.thread_data.set_operation_owner(false);
    }
}

impl<'a> Context<'a> {
    #[inline]
    fn new(pool: &'a Arc<Registry>, slot: Option<Slot>, role: ThreadRole) -> Self {
        let try_own = |index, data: &'a ThreadData| Some((index, data, data.queue.try_own()?));
        // The queue of a borrowed slot still belongs to the suspended holder.
        let slot_index = slot.as_ref().filter(|slot| !slot.is_borrowed()).map(Slot::index);
        let (queue_index, thread_data, queue) = slot_index
            .and_then(|index| try_own(index, &pool.slot_data[index]))
            .or_else(|| {
                pool.slotless_data.iter_growing().find_map(|data| try_own(pool.num_threads(), data))
            })
            .expect("`iter_growing` is infinite");
        thread_data.attach_probe(queue.data());
        thread_data.set_occupant(match &slot {
            Some(slot) => Occupant::SlotHolder(slot.index()),
            None if role == ThreadRole::Injected => Occupant::InjectedThread,
            None => Occupant::None,
        });
        thread_data.set_operation_owner(role == ThreadRole::Caller);
        Context {
            queue,
            slot: SlotGuard { pool, slot: slot.map_or_else(OnceCell::new, OnceCell::from) },
            thread_data,
            queue_index,
            role,
            helper_node: RefCell::new(None),
            watched_locals: Cell::new(None),
            job_depth: Cell::new(0),
            has_yielded: Cell::new(false),
            local_streak: Cell::new(0),
            has_index_timeout: Cell::new(false),
            outer: CURRENT.with(Cell::get),
        }
    }

    /// Runs `f` with this thread working in `pool`, and then releases `slot`.
    pub(crate) fn enter<R>(
        pool: &'a Arc<Registry>,
        slot: Option<Slot>,
        role: ThreadRole,
        f: impl FnOnce(&Context<'a>) -> R,
    ) -> R {
        let cx = Context::new(pool, slot, role);
        SplitFlag::INITIAL.in_scope(|| {
            let _current = cx.make_current();
            f(&cx)
        })
    }

    /// Makes this thread, which is in no pool, work in `pool` until it exits.
    pub(crate) fn enter_permanently(pool: &Arc<Registry>, slot: Slot) {
        debug_assert!(CURRENT.with(Cell::get).is_null());
        let pool = Box::leak(Box::new(Arc::clone(pool)));
        let cx = Box::leak(Box::new(Context::new(pool, Some(slot), ThreadRole::Dedicated)));
        mem::forget(cx.make_current());
    }

    /// The result must be dropped before `self`, or neither must.
    #[inline]
    fn make_current(&self) -> impl Sized + use<> {
        // SAFETY: this context owns the queue that the list belongs to, and borrows its pool.
        let list = unsafe { self.thread_data.private_list.make_current() };
        (list, set_scoped(&CURRENT, ptr::from_ref(self).cast()))
    }

    /// Calls `f` with the context of the pool that this thread is working in, if any.
    #[inline]
    pub(crate) fn with_current<R>(f: impl FnOnce(Option<&Context<'_>>) -> R) -> R {
        // SAFETY: `CURRENT` is null, is leaked, or points into a frame of `enter` further up this
        // stack, which replaces it before it returns or unwinds. `f` cannot keep the reference or
        // name its lifetimes.
        f(unsafe { CURRENT.with(Cell::get).cast::<Context<'_>>().as_ref() })
    }

    /// Like [`with_current`](Self::with_current), but passes only a context of `pool`.
    #[inline]
    pub(crate) fn with_current_in<R>(
        pool: &Registry,
        f: impl FnOnce(Option<&Context<'_>>) -> R,
    ) -> R {
        Self::with_current(|cx| f(cx.filter(|cx| cx.is_in(pool))))
    }

    /// Like [`with_current`](Self::with_current), but this thread is in no pool while `f` runs.
    pub(crate) fn with_current_hidden<R>(f: impl FnOnce(Option<&Context<'_>>) -> R) -> R {
        Self::with_current(|cx| {
            SplitFlag::INITIAL.in_scope(|| {
                let _current = set_scoped(&CURRENT, ptr::null());
                f(cx)
            })
        })
    }

    /// Iterates over this context and those from which this thread entered it, innermost first.
    pub(crate) fn iter_stack(&self) -> impl Iterator<Item = &Context<'a>> + Clone {
        // SAFETY: `outer` was `CURRENT` when this context was created, so it is null or lies further
        // up the stack, with a lifetime that includes `'a`. No field that can be written through
        // a shared reference holds a borrow, so shortening that lifetime is sound.
        iter::successors(Some(self), |cx| unsafe { cx.outer.cast::<Context<'a>>().as_ref() })
    }

    #[inline]
    pub(crate) fn pool(&self) -> &'a Arc<Registry> {
        self.slot.pool
    }

    #[inline]
    pub(crate) fn is_in(&self, pool: &Registry) -> bool {
        ptr::eq(&**self.pool(), pool)
    }

    #[inline]
    pub(crate) fn role(&self) -> ThreadRole {
        self.role
    }

    #[inline]
    pub(crate) fn thread_data(&self) -> &'a ThreadData {
        self.thread_data
    }

    pub(crate) fn queue_id(&self) -> &QueueId {
        self.thread_data.queue_id(self.pool())
    }

    /// Returns the slot that this context holds itself.
    #[inline]
    pub(crate) fn own_slot(&self) -> Option<&Slot> {
        self.slot.slot.get()
    }

    /// Gives `slot` to a context that has none.
    pub(super) fn set_slot(&self, slot: Slot) {
        self.thread_data.set_occupant(Occupant::SlotHolder(slot.index()));
        let result = self.slot.slot.set(slot);
        debug_assert!(result.is_ok());
    }

    /// Returns this thread's slot in `pool`. An outer context holds it if the thread has re-entered
    /// `pool` through another pool.
    #[inline]
    pub(crate) fn find_slot_index(&self, pool: &Registry) -> Option<usize> {
        self.iter_stack().filter(|cx| cx.is_in(pool)).find_map(Self::own_slot).map(Slot::index)
    }

    /// Returns whether a helper should return from `Work::help`, so that its thread can run other
    /// work or release its slot. The group then gets a new help request.
    ///
    /// Call it between blocks. It is true only for a helper that a job loop started, since any other
    /// returns to a wait, where work isolation forbids other work.
    #[inline]
    pub(crate) fn should_yield(&self) -> bool {
        if self.job_depth.get() != 1 {
            return false;
        }
        // Any parallel call that the last block started has ended.
        let should_yield = match self.role {
            ThreadRole::Worker => {
                self.thread_data.set_operation_owner(false);
                self.should_release_slot() || find_job::has_preferred_job(self.pool())
            }
            ThreadRole::Injected => JobFilter::Injected.is_over_limit(self.pool()),
            ThreadRole::Caller | ThreadRole::Dedicated => false,
        };
        if should_yield {
            self.has_yielded.set(true);
        }
        should_yield
    }

    #[inline]
    pub(crate) fn should_release_slot(&self) -> bool {
        self.own_slot().is_some_and(|slot| self.pool().slots.should_release(slot.index()))
    }

    /// Queues `job` in the local queue of the current priority. It passes a `SeqCst` fence.
    #[inline(always)]
    pub(crate) fn push(&self, job: Job, cost_hint: CostHint) {
        let priority = Priority::current();
        let class = job.class();
        self.thread_data.activity.push_count.increment();
        self.queue.push(priority, job, cost_hint);
        self.pool().notify_pushed(Some(self.queue_index), priority, class, cost_hint);
    }

    /// Has thieves prefer the fork that this thread is about to push, which deserves a thread.
    pub(crate) fn mark_wide_fork(&self) {
        let priority = Priority::current();
        self.thread_data.mark_next_fork_as_wide(priority);
        self.pool().mark_wide_queue(self.queue_index, priority);
    }

    /// A popped job was invisible to other threads for a moment, so they are notified again.
    #[cold]
    fn undo_pop(&self, priority: Priority, job: Job) {
        let class = job.class();
        self.queue.undo_pop(priority, job);
        self.pool().notify_pushed(Some(self.queue_index), priority, class, CostHint::Short);
    }

    /// Pops a help request of `group`, if only stale requests are on top of it. One that stays
    /// queued becomes stale, and is harmless.
    #[inline]
    pub(super) fn try_pop_request(&self, group: &WorkGroup) -> Option<WorkGroup> {
        let priority = Priority::current();
        loop {
            match self.queue.pop(priority)? {
                Job::HelpRequest(request) if request == *group => return Some(request),
                Job::HelpRequest(request) if request.is_closed() => {}
                job => {
                    self.undo_pop(priority, job);
                    return None;
                }
            }
        }
    }

    /// Drops the stale jobs at the owner's end of the local queue.
    pub(crate) fn drop_stale_jobs(&self) {
        for &priority in self.pool().priorities() {
            while let Some(job) = self.queue.pop(priority) {
                if !job.is_stale() {
                    self.undo_pop(priority, job);
                    break;
                }
                // It may be the last reference to a task, and so drop its result.
                unwind::discard(job);
            }
        }
    }

    fn count_local_jobs(&self) -> usize {
        self.pool().priorities().iter().map(|priority| self.queue.len(*priority)).sum()
    }

    pub(crate) fn has_pending_job(&self) -> bool {
        self.drop_stale_jobs();
        self.count_local_jobs() > 0
    }

    /// Runs a task whose entry is still in this thread's queue.
    pub(crate) fn run_inline(&self, task: impl FnOnce()) {
        /// In a longer queue the entry is seldom the newest, and checking costs a pop and a push.
        /// Such a queue is checked once in this many calls.
        const SHORT_QUEUE_LEN: usize = 16;
        let inline_count = &self.thread_data.activity.inline_count;
        inline_count.increment();
        let is_check_due = inline_count.get().is_multiple_of(SHORT_QUEUE_LEN);
        self.thread_data.set_operation_owner(true);
        self.run_detached(task);
        self.thread_data.record_completion(JobClass::Task);
        if is_check_due || self.count_local_jobs() <= SHORT_QUEUE_LEN {
            self.drop_stale_jobs();
        }
    }

    /// Runs a job that is no part of the work group that this thread may be helping. Its panic goes
    /// to the pool's handler.
    pub(crate) fn run_detached(&self, job: impl FnOnce()) {
        self.run_job(None, || self.pool().config.handlers.run_and_report(job));
    }

    /// Runs `job` with `helper_node` as the parent of the work groups that it opens.
    pub(super) fn run_job(&self, helper_node: Option<Arc<HelperNode>>, job: impl FnOnce()) {
        SplitFlag::INITIAL.in_scope(|| {
            let outer_node = self.helper_node.replace(helper_node);
            self.job_depth.update(|depth| depth + 1);
            let _restore = DropGuard::new(outer_node, |outer_node| {
                self.job_depth.update(|depth| depth - 1);
                self.helper_node.replace(outer_node);
            });
            job();
        });
    }

    /// Returns this thread's node in the work group that it is helping, if any.
    #[inline]
    pub(super) fn helper_node(&self) -> Option<Arc<HelperNode>> {
        self.helper_node.borrow().clone()
    }
}
