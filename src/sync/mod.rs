//! The atomics, locks, threads, queues and clocks that the library synchronizes with.
//!
//! All are imported from here, so that a model checker can replace them and run the real code.

cfg_select! {
    all(test, parlin_loom) => {
        mod checked;
        use checked as primitives;
    }
    _ => {
        mod native;
        use native as primitives;
    }
}

pub(crate) use std::sync::atomic::Ordering;
pub(crate) use std::sync::{Arc, Weak};

pub(crate) use primitives::*;

use std::cell::Cell;
use std::mem::DropGuard;
use std::sync::{PoisonError, TryLockError};

use crate::platform::clock::Nanos;

/// A mutex without poisoning: an operation records its panic separately.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(PoisoningMutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(PoisoningMutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(error)) => Some(error.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sets this thread's `variable` to `value` until the result is dropped.
#[inline(always)]
pub(crate) fn set_scoped<T>(variable: &'static LocalKey<Cell<T>>, value: T) -> impl Sized {
    let previous = variable.with(|cell| cell.replace(value));
    DropGuard::new(
        previous,
        #[inline(always)]
        move |previous| variable.with(|cell| cell.set(previous)),
    )
}

/// Polls `predicate` without yielding for up to `timeout`, and returns whether it returned true.
pub(crate) fn spin(timeout: Nanos, predicate: impl FnMut() -> bool) -> bool {
    poll_with_timeout(timeout, predicate, std::hint::spin_loop)
}

/// Polls `predicate` at least once and for up to `timeout`, and returns whether it returned true.
/// It calls `pause` between two polls.
#[inline(always)]
pub(crate) fn poll_with_timeout(
    timeout: Nanos,
    mut predicate: impl FnMut() -> bool,
    pause: impl Fn(),
) -> bool {
    let start = CoarseInstant::now();
    while !predicate() {
        if start.elapsed() >= timeout {
            return false;
        }
        pause();
    }
    true
}
