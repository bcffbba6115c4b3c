//! The list of threads and wakers that wait for a condition.
//!
//! # Why no notification is lost
//!
//! A waiter registers, passes a `SeqCst` fence, and then checks its condition. A notifier makes the
//! condition true, passes a `SeqCst` fence, and then checks for waiters. Whichever fence is second
//! in the total order sees the write before the other, so either the waiter does not park or the
//! notifier unparks it.

use std::collections::BTreeMap;
use std::mem::DropGuard;
use std::task::Waker;
use std::time::Duration;

use crate::sync::{Arc, AtomicBool, Instant, Mutex, Ordering, fence, thread};
use crate::unwind;

/// The time at which a wait ends.
pub(crate) struct Deadline {
    start: Instant,
    timeout: Duration,
}

impl Deadline {
    pub(crate) fn after(timeout: Duration) -> Self {
        Self { start: Instant::now(), timeout }
    }

    pub(crate) fn remaining(&self) -> Duration {
        self.timeout.saturating_sub(self.start.elapsed())
    }

    pub(crate) fn has_expired(&self) -> bool {
        self.remaining().is_zero()
    }
}

/// Identifies one entry of a [`WaitList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WaiterKey(u64);

#[derive(Clone)]
enum Waiter {
    /// Removed by the first notification, so that further ones take no lock.
    Thread(thread::Thread),
    /// Stays until it is unregistered. The `Arc` keeps the waker's `clone` and `drop`, which are
    /// user code, outside the lock.
    Waker(Arc<Waker>),
}

#[derive(Default)]
struct WaiterMap {
    entries: BTreeMap<WaiterKey, Waiter>,
    next_key: u64,
}

#[derive(Default)]
pub(crate) struct WaitList {
    waiters: Mutex<WaiterMap>,
    /// Written under the lock. Ordered by the fences in `register` and `notify_all`.
    has_waiters: AtomicBool,
}

impl WaitList {
    /// Parks this thread once, unless `is_ready` returns true after the thread has registered.
    /// It may return spuriously, so the caller must check its condition again.
    fn park_unless(&self, deadline: Option<&Deadline>, is_ready: impl FnOnce() -> bool) {
        let key = self.register(Waiter::Thread(thread::current()));
        let _unregister = DropGuard::new(key, |key| self.unregister(key));
        // `is_ready` may park and so consume the unpark token, but a notification also removes the entry.
        if is_ready() || !self.waiters.lock().entries.contains_key(&key) {
            return;
        }
        match deadline {
            Some(deadline) => thread::park_timeout(deadline.remaining()),
            None => thread::park(),
        }
    }

    /// Parks until `predicate` returns true or `deadline` expires, and returns the last result.
    pub(crate) fn park_until(
        &self,
        deadline: Option<&Deadline>,
        mut predicate: impl FnMut() -> bool,
    ) -> bool {
        let mut is_satisfied = predicate();
        while !is_satisfied && !deadline.is_some_and(Deadline::has_expired) {
            self.park_unless(deadline, || {
                is_satisfied = predicate();
                is_satisfied
            });
            is_satisfied = is_satisfied || predicate();
        }
        is_satisfied
    }

    pub(crate) fn register_waker(&self, waker: &Waker) -> WaiterKey {
        self.register(Waiter::Waker(Arc::new(waker.clone())))
    }

    fn register(&self, waiter: Waiter) -> WaiterKey {
        let mut waiters = self.waiters.lock();
        let key = WaiterKey(waiters.next_key);
        waiters.next_key += 1;
        waiters.entries.insert(key, waiter);
        self.has_waiters.store(true, Ordering::SeqCst);
        drop(waiters);
        fence(Ordering::SeqCst);
        key
    }

    pub(crate) fn unregister(&self, key: WaiterKey) {
        let mut waiters = self.waiters.lock();
        let removed = waiters.entries.remove(&key);
        if removed.is_some() && waiters.entries.is_empty() {
            self.has_waiters.store(false, Ordering::SeqCst);
        }
        drop(waiters);
    }

    /// The result is reliable only after a `SeqCst` fence or a `SeqCst` write of the condition.
    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.has_waiters.load(Ordering::SeqCst)
    }

    /// Wakes every waiter. Call it after making the condition true. It does not unwind.
    #[inline]
    pub(crate) fn notify_all(&self) {
        fence(Ordering::SeqCst);
        if self.has_waiters() {
            self.wake_waiters();
        }
    }

    /// Wakes the thread that registered last. The list must have no wakers.
    pub(crate) fn notify_one(&self) {
        fence(Ordering::SeqCst);
        let last = self.waiters.lock().entries.pop_last();
        debug_assert!(!matches!(last, Some((_, Waiter::Waker(_)))));
        if let Some((_, Waiter::Thread(thread))) = last {
            thread.unpark();
        }
    }

    #[cold]
    fn wake_waiters(&self) {
        let mut waiters = self.waiters.lock();
        let woken: Vec<Waiter> = waiters.entries.values().cloned().collect();
        waiters.entries.retain(|_, waiter| matches!(waiter, Waiter::Waker(_)));
        self.has_waiters.store(!waiters.entries.is_empty(), Ordering::SeqCst);
        drop(waiters);
        for waiter in woken {
            match waiter {
                Waiter::Thread(thread) => thread.unpark(),
                Waiter::Waker(waker) => {
                    unwind::discard(unwind::catch(|| waker.wake_by_ref()));
                    unwind::discard(waker);
                }
            }
        }
    }
}
