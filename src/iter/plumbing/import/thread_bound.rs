//! A value that any thread may refer to, but that only its creating thread can access.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::thread::{self, ThreadId};

/// The `owner` is the thread that created it.
pub(super) struct ThreadBound<T> {
    value: RefCell<T>,
    owner: ThreadId,
}

// SAFETY: a shared reference reaches `value` only through `with`, which refuses every thread but
// `owner`. If `T` is not `Send`, neither is the wrapper, so `owner` is also the thread that
// drops or unwraps it.
unsafe impl<T> Sync for ThreadBound<T> {}

impl<T> ThreadBound<T> {
    pub(super) fn new(value: T) -> Self {
        Self { value: RefCell::new(value), owner: thread::current().id() }
    }

    /// Whether this is the thread that created the value.
    pub(super) fn is_accessible(&self) -> bool {
        thread::current().id() == self.owner
    }

    /// Calls `f` with the value. Returns `None` on another thread, and within another call.
    pub(super) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> Option<R> {
        if !self.is_accessible() {
            return None;
        }
        self.value.try_borrow_mut().ok().map(|mut value| f(&mut value))
    }

    pub(super) fn into_inner(self) -> T {
        self.value.into_inner()
    }
}
