//! The second closure of a `join`, kept in its stack frame until an idle thread asks for work.
//!
//! The frame is linked into the thread's list of private work while the first closure runs. If the
//! owner can pop it afterwards, no other thread has seen it, and the owner calls the closure. If the
//! owner or a visitor has published it meanwhile, the frame has a [`PublishedFork`], whose work group
//! the owner closes first.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};
use std::{hint, panic};

use super::stack_job::{self, ErasedJob, StackJob};
use crate::pool::primitives::current_task;
use crate::pool::primitives::job_class::{CostHint, JobClass};
use crate::pool::primitives::private_list::{self, OwnerHandle, PrivateList, PrivateWork};
use crate::pool::primitives::split_flag::{OuterFlag, SplitFlag};
use crate::pool::scheduler::context::Context;
use crate::pool::scheduler::group_guard::WorkGroupGuard;
use crate::pool::scheduler::work_group::{Work, WorkGroup};
use crate::pool::scheduler::work_ref::Origin;
use crate::sync::{AtomicBool, Ordering};
use crate::trace::TraceContext;
use crate::unwind::{self, Payload};

#[repr(C)]
struct PrivateFork<F, R> {
    /// First, so that a pointer to it is a pointer to the fork.
    header: PrivateWork,
    /// After `publish`, only the thread that claims the [`ForkWork`] accesses it, until `close`.
    job: UnsafeCell<ForkJob<F, R>>,
    trace_context: Cell<TraceContext>,
    /// Initialised by `publish`.
    published: Cell<MaybeUninit<NonNull<PublishedFork>>>,
}

/// A private fork has no state to store or to drop, which saves a tenth of a `join`'s instructions.
#[repr(C)]
union ForkJob<F, R> {
    private: ManuallyDrop<F>,
    published: ManuallyDrop<StackJob<F, R>>,
}

/// Runs `a`, during which `b` may be published and stolen, and then `b` if it has not been. This
/// thread must be working in a pool.
#[inline(always)]
pub(super) fn join_privately<RA, RB: Send>(
    a: impl FnOnce() -> RA,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    // SAFETY: the thread is working in a pool, and stays there until this returns.
    let list = unsafe { PrivateList::get_current() };
    let mut fork = PrivateFork::new(b, list.get_head());
    let header = ptr::from_ref(&fork).cast_mut().cast();
    // SAFETY: the fork links to the current head. `catch` does not unwind, so the fork is popped
    // below, after every entry that `a` has pushed, and before it is moved.
    unsafe {
        if !list.set_head(header) {
            watch_list(header);
        }
    }
    let first = match unwind::catch(a) {
        Ok(first) => first,
        // SAFETY: the fork has been pushed and not popped.
        Err(payload) => unsafe { fork.finish_after_panic(payload) },
    };
    // SAFETY: this matches the push above.
    if !unsafe { try_pop(header) } {
        // SAFETY: the pop has found the fork published.
        return unsafe { fork.finish_published(first) };
    }
    if SplitFlag::with_current(SplitFlag::is_set) {
        hint::cold_path();
        private_list::publish_private_work();
    }
    // SAFETY: the fork was never published, so it has its closure, which nothing reads again.
    let b = unsafe { ManuallyDrop::take(&mut fork.job.get_mut().private) };
    (first, b())
}

/// Pops `header`, and returns false if it has been published instead.
///
/// # Safety
///
/// It must be the last entry that this thread has pushed and not popped.
#[inline(always)]
unsafe fn try_pop(header: *mut PrivateWork) -> bool {
    // SAFETY: the thread is in the pool in which it has pushed the entry.
    let list = unsafe { PrivateList::get_current() };
    // The owner's publication empties the whole list, so if there is an entry, it is `header`.
    // SAFETY: so `header` is valid and is the head, and an unwatched list is watched at once.
    !list.get_head().is_null() && unsafe { list.set_head((*header).older) || retry_pop(header) }
}

/// # Safety
///
/// `header` must be the entry that this thread has just tried to pop from an unwatched list.
#[cold]
#[inline(never)]
unsafe fn retry_pop(header: *mut PrivateWork) -> bool {
    // SAFETY: watching the list puts `header` back, or publishes it.
    unsafe {
        watch_list(header);
        try_pop(header)
    }
}

/// # Safety
///
/// `newest` must be the entry that this thread has just tried to push or pop.
#[cold]
#[inline(never)]
unsafe fn watch_list(newest: *mut PrivateWork) {
    Context::with_current(|cx| {
        // SAFETY: the context is the current one, and `newest` is as this function requires.
        unsafe { cx.expect("work is private only inside a pool").watch_private_list(newest) }
    });
}

impl<F: FnOnce() -> R + Send, R: Send> PrivateFork<F, R> {
    #[inline(always)]
    fn new(closure: F, older: *mut PrivateWork) -> Self {
        Self {
            header: PrivateWork { older, publish: Self::publish },
            job: UnsafeCell::new(ForkJob { private: ManuallyDrop::new(closure) }),
            trace_context: Cell::new(TraceContext::capture()),
            published: Cell::new(MaybeUninit::uninit()),
        }
    }

    /// # Safety
    ///
    /// `header` must be the pointer that `join_privately` has pushed, and not yet popped. A
    /// visitor must pass the list's `owner`.
    unsafe fn publish(header: NonNull<PrivateWork>, owner: Option<OwnerHandle>) {
        // SAFETY: the pointer was cast from a reference to a live `Self`.
        let fork = unsafe { header.cast::<Self>().as_ref() };
        let job = fork.job.get().cast::<StackJob<F, R>>();
        // SAFETY: both fields start the union, which has its closure and which no other thread uses.
        unsafe { job.write(StackJob::Pending(job.cast::<F>().read())) };
        // SAFETY: `join_privately` closes the result before it uses or drops `job`, and before the
        // frame that set the current context, task or flag ends.
        let published = unsafe { PublishedFork::open(job, fork.trace_context.take(), owner) };
        fork.published.set(MaybeUninit::new(published));
    }

    /// Takes the job, which is pending or done.
    ///
    /// # Safety
    ///
    /// The fork must have been popped, with `is_published` as the negated result. Call it once.
    unsafe fn take_job(&self, is_published: bool) -> StackJob<F, R> {
        if !is_published {
            // SAFETY: the fork has its closure, and was never shared.
            return StackJob::Pending(unsafe {
                ManuallyDrop::take(&mut (*self.job.get()).private)
            });
        }
        // SAFETY: `publish` has initialised both fields, and the job is this thread's once its group
        // has closed.
        unsafe {
            PublishedFork::close(self.published.get().assume_init());
            ManuallyDrop::take(&mut (*self.job.get()).published)
        }
    }

    /// # Safety
    ///
    /// The fork must have been popped, and found published.
    #[cold]
    #[inline(never)]
    unsafe fn finish_published<A>(&self, first: A) -> (A, R) {
        // SAFETY: by this function's contract.
        let mut job = unsafe { self.take_job(true) };
        if let StackJob::Pending(closure) = job {
            return (first, closure());
        }
        if let Some(payload) = job.take_panic() {
            unwind::discard(first);
            panic::resume_unwind(payload);
        }
        (first, job.into_result())
    }

    /// Pops the fork, runs its job if no helper has, and resumes the first closure's panic.
    ///
    /// # Safety
    ///
    /// The fork must be the last one that was pushed and not popped.
    #[cold]
    #[inline(never)]
    unsafe fn finish_after_panic(&self, payload: Payload) -> ! {
        // SAFETY: by this function's contract.
        let mut job = unsafe { self.take_job(!try_pop(ptr::from_ref(self).cast_mut().cast())) };
        if matches!(job, StackJob::Pending(_)) {
            job.run();
        }
        job.discard();
        panic::resume_unwind(payload)
    }
}

/// A work group with one job. It is boxed, since it outlives the frame that polled the flag.
struct PublishedFork {
    /// Borrows `group` and `work`, and the context and task of the fork's frame.
    guard: WorkGroupGuard<'static>,
    /// `None` if a visitor has published the fork, whose flag is then never current.
    outer_flag: Option<OuterFlag>,
    group: WorkGroup,
    work: ForkWork,
}

struct ForkWork {
    job: *mut dyn ErasedJob,
    /// Whoever sets it runs the job. The work group's lock orders the job's data, so `Relaxed`.
    is_claimed: AtomicBool,
    split_flag: SplitFlag,
}

// SAFETY: the job is `Send`, and `is_claimed` gives it to one thread.
unsafe impl Sync for ForkWork {}

impl PublishedFork {
    /// Queues a help request for `job`. The owner also makes the fork's flag its current one.
    ///
    /// # Safety
    ///
    /// The owner must [`close`](Self::close) the result, and must not access `job` until then. The
    /// job, and the owner's current context and task, must stay valid until then. Flags that become
    /// current later must be restored before. A visitor must pass the list's `owner`.
    #[inline(never)]
    unsafe fn open<'a>(
        job: *mut (dyn ErasedJob + 'a),
        trace_context: TraceContext,
        owner: Option<OwnerHandle>,
    ) -> NonNull<Self> {
        let this = Box::into_raw(Box::<Self>::new_uninit()).cast::<Self>();
        // SAFETY: `this` is allocated, and each field is written before it is borrowed. The box is
        // freed only by `close`, after the group has closed and the flag has been restored. The
        // caller keeps everything else whose lifetime is extended here valid until then.
        unsafe {
            let job = mem::transmute::<*mut (dyn ErasedJob + 'a), *mut dyn ErasedJob>(job);
            let is_claimed = AtomicBool::new(false);
            let work = ForkWork { job, is_claimed, split_flag: SplitFlag::new(false) };
            (&raw mut (*this).work).write(work);
            (&raw mut (*this).group).write(WorkGroup::default());
            let work = &(*this).work;
            let outer_flag = owner.is_none().then(|| work.split_flag.make_current());
            (&raw mut (*this).outer_flag).write(outer_flag);

            let (cx, origin) = match owner {
                Some(owner) => Context::read_as_visitor(owner),
                None => {
                    let cx = Context::with_current(|cx| cx.map(|cx| NonNull::from_ref(cx).cast()));
                    let cx: &Context<'_> = cx.expect("work is private only inside a pool").as_ref();
                    let task = current_task::with(|task| task.map(NonNull::from_ref));
                    (cx, Origin::capture(Some(cx), task.map(|task| task.as_ref())))
                }
            };
            let guard = WorkGroupGuard::new(
                &(*this).group,
                cx.pool(),
                Some(cx),
                work,
                origin,
                trace_context,
            );
            (&raw mut (*this).guard).write(guard);
            match owner {
                Some(_) => (*this).guard.open_as_visitor(),
                None => (*this).guard.open(Some(CostHint::Unknown)),
            }
            NonNull::new_unchecked(this)
        }
    }

    /// Returns when the job is either done or the caller's to run. It does not unwind.
    ///
    /// # Safety
    ///
    /// `this` must come from [`open`](Self::open), and must not be used again.
    #[cold]
    #[inline(never)]
    unsafe fn close(this: NonNull<Self>) {
        // SAFETY: the box is valid, and other threads use it only through shared references.
        let Self { guard, work, outer_flag, .. } = unsafe { this.as_ref() };
        work.claim();
        guard.cancel_request();
        guard.close();
        if let Some(outer_flag) = outer_flag {
            outer_flag.restore();
        }
        // SAFETY: the group has closed and the flag is not current, so nothing refers to the box.
        drop(unsafe { Box::from_raw(this.as_ptr()) });
    }
}

impl ForkWork {
    /// Returns whether this call has claimed the job.
    fn claim(&self) -> bool {
        self.split_flag.set(true);
        !self.is_claimed.swap(true, Ordering::Relaxed)
    }
}

impl Work for ForkWork {
    fn class(&self) -> JobClass {
        JobClass::Fork
    }

    fn has_work(&self) -> bool {
        !self.is_claimed.load(Ordering::Relaxed)
    }

    fn help(&self, _: &WorkGroup, cx: &Context<'_>) {
        if self.claim() {
            // SAFETY: this thread has claimed the job, and the owner keeps it valid and untouched
            // until the group has closed, which is after this call.
            stack_job::run_stolen(unsafe { &mut *self.job }, cx, JobClass::Fork);
        }
    }
}
