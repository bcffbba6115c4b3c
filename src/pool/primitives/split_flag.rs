//! Split on request: when a thread publishes the work that it has kept private.
//!
//! Publishing work costs tens of nanoseconds, many times what a call or a short loop costs. So a
//! thread keeps work private for as long as idle threads can steal *other* work from it. Each
//! published job or range has a [`SplitFlag`], which a thief sets when it leaves too little of it,
//! and each thread points to the flag of its newest one. Thieves take the oldest work first, so that
//! flag is set when the thread has nothing left to steal.
//!
//! The thread polls the flag on entering `join`, before the second closure of a `join`, between the
//! blocks of a loop, and between the items of an inner iterator. If it is set, the thread publishes
//! all of its [private work](super::private_list), oldest first, and then the work that it is running.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::DropGuard;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering};

use super::private_list::publish_private_work;
use crate::sync::thread_local;

/// Set while idle threads can get too little work from the job or range that it belongs to.
///
/// It guards no data, and a late read only delays a split, so every access is `Relaxed`.
#[derive(Debug)]
pub struct SplitFlag(AtomicU8);

const CLEAR: u8 = 0;
const SET: u8 = 1;
/// Set by the owner, until it has published one more piece of work.
const SET_ONCE: u8 = 2;

/// The flag that was current before [`SplitFlag::make_current`].
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct OuterFlag(NonNull<SplitFlag>);

static INITIAL: SplitFlag = SplitFlag::new(true);
static ALWAYS: SplitFlag = SplitFlag::new(true);
static NEVER: SplitFlag = SplitFlag::new(false);

thread_local! {
    static CURRENT: Cell<NonNull<SplitFlag>> = const { Cell::new(NonNull::from_ref(&INITIAL)) };
}

impl SplitFlag {
    /// The flag of a thread that has published nothing in its current job.
    pub(crate) const INITIAL: &Self = &INITIAL;
    /// For a thread that has published work in its current job, and has none of it left.
    pub(crate) const ALWAYS: &Self = &ALWAYS;
    /// For a thread that no other thread can help.
    pub(crate) const NEVER: &Self = &NEVER;

    #[inline]
    pub(crate) const fn new(is_set: bool) -> Self {
        Self(AtomicU8::new(if is_set { SET } else { CLEAR }))
    }

    /// Sets the flag until [`clear_if_set_once`](Self::clear_if_set_once). Call it before publishing.
    #[inline]
    pub(crate) fn set_once(&self) {
        self.0.store(SET_ONCE, Ordering::Relaxed);
    }

    /// Undoes [`set_once`](Self::set_once), unless a thief has written the flag since.
    #[inline]
    pub(crate) fn clear_if_set_once(&self) {
        if self.0.load(Ordering::Relaxed) == SET_ONCE {
            _ = self.0.compare_exchange(SET_ONCE, CLEAR, Ordering::Relaxed, Ordering::Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed) != CLEAR
    }

    #[inline]
    pub(crate) fn set(&self, is_set: bool) {
        self.0.store(if is_set { SET } else { CLEAR }, Ordering::Relaxed);
    }

    /// Calls `f` with the flag of this thread's newest published work.
    #[inline(always)]
    pub(crate) fn with_current<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: by the contract of `make_current`, the flag outlives a frame that encloses this
        // call.
        f(unsafe { CURRENT.with(Cell::get).as_ref() })
    }

    /// Publishes this thread's private work, and runs `f` with `self` as the current flag.
    #[inline]
    pub(crate) fn in_scope<R>(&self, f: impl FnOnce() -> R) -> R {
        publish_private_work();
        // SAFETY: the guard restores the outer flag before this borrow of `self` ends.
        let _restore = DropGuard::new(unsafe { self.make_current() }, OuterFlag::restore);
        f()
    }

    /// # Safety
    ///
    /// `self` must stay valid until the result is [restored](OuterFlag::restore). That must happen
    /// in last-in, first-out order, and outside any `with_current` call that starts meanwhile.
    #[inline]
    pub(crate) unsafe fn make_current(&self) -> OuterFlag {
        OuterFlag(CURRENT.with(|current| current.replace(NonNull::from_ref(self))))
    }
}

impl OuterFlag {
    #[inline]
    pub(crate) fn restore(self) {
        CURRENT.with(|current| current.set(self.0));
    }
}
