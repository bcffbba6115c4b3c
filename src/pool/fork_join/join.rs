//! `join`, which runs two closures in parallel if a thread is idle.

use std::marker::PhantomData;

use super::stack_job::{self, ErasedJob, StackJob};
use super::{entry, private_fork};
use crate::pool::primitives::split_flag::SplitFlag;
use crate::pool::scheduler::thread_data::get_thread_number;

/// Runs two closures, in parallel if a thread is free, and returns both results.
///
/// It is cheap enough to call at every level of a recursion. If no thread is idle, the closures run
/// one after the other, so `a` may wait for `b` only in a pool with a thread to spare.
///
/// # Panics
///
/// Both closures run even if one panics. The panic is then raised again, `a`'s if both did.
///
/// # Examples
///
/// ```
/// fn fib(n: u32) -> u64 {
///     if n < 2 {
///         return n.into();
///     }
///     let (a, b) = parlin::join(|| fib(n - 1), || fib(n - 2));
///     a + b
/// }
/// assert_eq!(fib(20), 6765);
/// ```
// The sorts' `unsafe` code relies on both closures having ended when this returns or unwinds.
#[inline(always)]
pub fn join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    if SplitFlag::with_current(SplitFlag::is_set) {
        return join_published(a, b);
    }
    private_fork::join_privately(a, b)
}

/// Like [`join`], but each closure is told whether it has moved to another thread.
///
/// # Examples
///
/// ```
/// let caller = std::thread::current().id();
/// let check = |cx: parlin::FnContext| cx.migrated() == (std::thread::current().id() != caller);
/// assert_eq!(parlin::join_context(check, check), (true, true));
/// ```
#[inline]
pub fn join_context<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    let origin = get_thread_number();
    let context =
        move || FnContext { migrated: get_thread_number() != origin, one_thread: PhantomData };
    join(move || a(context()), move || b(context()))
}

/// What [`join_context`] tells its closures.
#[derive(Debug)]
pub struct FnContext {
    migrated: bool,
    one_thread: PhantomData<*mut ()>,
}

impl FnContext {
    /// Whether the closure runs on another thread than the one that called `join_context`.
    ///
    /// # Examples
    ///
    /// ```
    /// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    /// let moved = pool.install(|| parlin::join_context(|a| a.migrated(), |b| b.migrated()));
    /// assert_eq!(moved, (false, false));
    /// ```
    #[inline]
    pub fn migrated(&self) -> bool {
        self.migrated
    }
}

#[cold]
#[inline(never)]
fn join_published<RA: Send, RB: Send>(
    a: impl FnOnce() -> RA + Send,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let mut a = StackJob::Pending(a);
    let mut b = StackJob::Pending(b);
    run_all(&mut [&mut a, &mut b]);
    (a.into_result(), b.into_result())
}

/// Runs each of `jobs` on any thread of the current pool. If some panic, it resumes the first one's
/// panic after all have ended.
pub(crate) fn run_all(jobs: &mut [&mut dyn ErasedJob]) {
    entry::run_in_pool(None, &mut |cx| stack_job::run_with_helpers(cx, jobs));
    stack_job::resume_first_panic(jobs);
}
