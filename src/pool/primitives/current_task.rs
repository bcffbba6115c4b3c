//! The task that the running code is part of.
//!
//! A work group passes it to its helpers, so that a loop's item sees the same task on every thread.
//! The pool only carries the reference. The task layer knows its type.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;

use super::private_list;
use crate::sync::{set_scoped, thread_local};

pub(crate) type CurrentTask<'a> = Option<&'a (dyn Any + Sync)>;
pub(crate) type TaskPointer = Option<NonNull<dyn Any + Sync>>;

thread_local! {
    static CURRENT: Cell<TaskPointer> = const { Cell::new(None) };
}

/// Runs `f` with `task` as the current task.
#[inline]
pub(crate) fn set<R>(task: CurrentTask<'_>, f: impl FnOnce() -> R) -> R {
    private_list::publish_private_work();
    let _restore = set_scoped(&CURRENT, task.map(NonNull::from));
    f()
}

/// Calls `f` with the current task.
#[inline]
pub(crate) fn with<R>(f: impl FnOnce(CurrentTask<'_>) -> R) -> R {
    // SAFETY: the pointer is the argument of a `set` further up this stack, which replaces it
    // before it returns or unwinds. `f` cannot keep the reference.
    f(CURRENT.with(Cell::get).map(|task| unsafe { task.as_ref() }))
}

/// Returns the address at which this thread keeps its current task.
pub(crate) fn get_address() -> *const TaskPointer {
    CURRENT.with(Cell::as_ptr)
}
