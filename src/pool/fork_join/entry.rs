//! Running a closure in a pool, from any thread.

use std::ptr;

use super::stack_job::{self, StackJob};
use crate::pool::global;
use crate::pool::scheduler::context::{Context, ThreadRole};
use crate::pool::scheduler::group_wait;
use crate::pool::scheduler::registry::Registry;
use crate::sync::Arc;

/// How much of its own stack an external thread uses for nested parallel calls. Its size is unknown,
/// and is 1 MiB or more by default. A smaller value moves more recursions to another thread.
const MAX_CALLER_STACK: usize = 512 << 10;
/// About how many copies of an item the frames of a pipeline hold. A larger value starts a thread
/// for smaller items.
const ITEM_COPY_COUNT: usize = if cfg!(debug_assertions) { 32 } else { 4 };

/// A closure that is called once. Its type is erased, so that entering a pool is compiled once.
type ErasedCall<'a> = &'a mut (dyn FnMut(&Context<'_>) + Send);

/// Runs `f` in the pool that this thread is working in, or else in the global one.
#[inline]
pub(crate) fn in_pool<R: Send>(f: impl FnOnce(&Context<'_>) -> R + Send) -> R {
    in_chosen_pool(None, f)
}

/// Like [`in_pool`], for an `f` whose stack frames hold values of `item_size` bytes. If those could
/// overflow the stack of an external thread, `f` runs on another.
#[inline]
pub(crate) fn in_pool_with_items<R: Send>(
    item_size: usize,
    f: impl FnOnce(&Context<'_>) -> R + Send,
) -> R {
    let fits_on_stack = item_size <= MAX_CALLER_STACK / ITEM_COPY_COUNT;
    call_erased(if fits_on_stack { run_in_pool } else { run_on_large_stack }, None, f)
}

fn run_on_large_stack(pool: Option<&Arc<Registry>>, f: ErasedCall<'_>) {
    run_in_pool(pool, &mut |cx| {
        if may_move_to_new_stack(cx) { move_to_new_stack(cx, f) } else { f(cx) }
    });
}

/// Runs `f` in `pool`. With `None`, it is [`in_pool`].
#[inline]
pub(crate) fn in_chosen_pool<R: Send>(
    pool: Option<&Arc<Registry>>,
    f: impl FnOnce(&Context<'_>) -> R + Send,
) -> R {
    call_erased(run_in_pool, pool, f)
}

/// Passes `pool` and the type-erased `f` to `run`, and returns the result of `f`.
#[inline(always)]
fn call_erased<R: Send>(
    run: fn(Option<&Arc<Registry>>, ErasedCall<'_>),
    pool: Option<&Arc<Registry>>,
    f: impl FnOnce(&Context<'_>) -> R + Send,
) -> R {
    let mut f = Some(f);
    let mut result = None;
    run(pool, &mut |cx| result = f.take().map(|f| f(cx)));
    result.expect("`run_in_pool` calls its closure before it returns")
}

/// Calls `f` once: on this thread if the pool allows that, and otherwise on one of the pool's.
pub(crate) fn run_in_pool(pool: Option<&Arc<Registry>>, f: ErasedCall<'_>) {
    Context::with_current(|cx| match cx {
        Some(cx) if pool.is_none() && cx.role() != ThreadRole::Caller => {
            cx.thread_data().set_operation_owner(true);
            f(cx);
        }
        Some(cx) if pool.is_none() && has_used_caller_stack(cx) => move_to_new_stack(cx, f),
        Some(cx) if pool.is_none() && !cx.pool().rejects_callers() => f(cx),
        _ => enter_or_inject(pool.or(cx.map(Context::pool)), f),
    });
}

#[inline(never)]
fn enter_or_inject(pool: Option<&Arc<Registry>>, f: ErasedCall<'_>) {
    let pool = pool.unwrap_or_else(|| global::get_or_start());
    if !group_wait::try_enter(pool, f) {
        inject(pool, f);
    }
}

#[cold]
#[inline(never)]
fn inject(pool: &Arc<Registry>, f: ErasedCall<'_>) {
    stack_job::inject_and_wait(pool, &mut StackJob::Pending(|| run_in_pool(None, f)));
}

#[cold]
#[inline(never)]
fn move_to_new_stack(cx: &Context<'_>, f: ErasedCall<'_>) {
    let job = || Context::with_current(|cx| enter_or_inject(cx.map(Context::pool), f));
    stack_job::run_on_new_stack(cx, &mut StackJob::Pending(job));
}

/// Returns whether a recursion on an external thread should continue on a new one. `cx` lies in the
/// stack frame in which the thread entered the pool.
#[inline(always)]
fn has_used_caller_stack(cx: &Context<'_>) -> bool {
    let local = 0_u8;
    let used_bytes = ptr::from_ref(cx).addr().abs_diff(ptr::from_ref(&local).addr());
    // Under a sanitizer or an interpreter, the two addresses may be unrelated.
    (MAX_CALLER_STACK..8 * MAX_CALLER_STACK).contains(&used_bytes) && may_move_to_new_stack(cx)
}

/// A new thread has no state from a broadcast, and a worker of an outer pool must stay free to run
/// broadcasts. That worker's stack is large.
fn may_move_to_new_stack(cx: &Context<'_>) -> bool {
    !cx.pool().rejects_callers() && cx.iter_stack().all(|cx| cx.role() == ThreadRole::Caller)
}

/// Calls `f` on this thread in `pool`, outside its limits, because the user has chosen the thread.
pub(crate) fn as_external_thread<R>(pool: &Arc<Registry>, f: impl FnOnce(&Context<'_>) -> R) -> R {
    Context::with_current_in(pool, |cx| match cx {
        Some(cx) => f(cx),
        None => Context::enter(pool, None, ThreadRole::Dedicated, |cx| f(cx)),
    })
}
