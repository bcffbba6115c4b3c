//! loom's atomics, without two behaviours that the memory model forbids, and with a race that loom
//! would not explore.
//!
//! Most atomics of a pool are never written in a given model, and each load of one would multiply
//! the schedules for nothing. So a load is hidden from loom unless its atomic is *tracked*, or has
//! been written in this execution. A model is repeated until it writes only tracked atomics.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ops::Deref;
use std::sync::atomic::{self, Ordering};

// One operating system thread runs a whole model. An atomic's ID is its position in the order of
// creation within an execution.
std::thread_local! {
    static NEXT_ID: Cell<usize> = const { Cell::new(0) };
    /// It changes only between two explorations, since loom replays executions.
    static TRACKED_IDS: RefCell<HashSet<usize>> = RefCell::default();
    static NEWLY_WRITTEN_IDS: RefCell<HashSet<usize>> = RefCell::default();
}

pub(crate) fn begin_execution() {
    NEXT_ID.set(0);
}

/// Tracks the atomics that the last exploration wrote. Returns whether any was not yet tracked.
pub(crate) fn track_written_atomics() -> bool {
    let new_ids = NEWLY_WRITTEN_IDS.take();
    TRACKED_IDS.with_borrow_mut(|tracked_ids| tracked_ids.extend(&new_ids));
    !new_ids.is_empty()
}

#[derive(Debug)]
struct AccessLog {
    id: usize,
    is_visible: atomic::AtomicBool,
    read_order: loom::sync::atomic::AtomicBool,
}

impl AccessLog {
    fn new() -> Self {
        let id = NEXT_ID.replace(NEXT_ID.get() + 1);
        let is_tracked = TRACKED_IDS.with_borrow(|tracked_ids| tracked_ids.contains(&id));
        Self { id, is_visible: is_tracked.into(), read_order: false.into() }
    }

    fn is_visible(&self) -> bool {
        self.is_visible.load(Ordering::Relaxed)
    }

    fn record_write(&self) {
        if !self.is_visible.swap(true, Ordering::Relaxed) {
            NEWLY_WRITTEN_IDS.with_borrow_mut(|ids| ids.insert(self.id));
        }
    }

    /// loom compares a write only with the last access. So if the writer has just read, loom misses
    /// the race with another thread's read. This makes it try the two reads in both orders.
    fn record_read(&self) {
        // It counts as a write, but always fails, and so orders nothing.
        let _ = self.read_order.compare_exchange(true, true, Ordering::Relaxed, Ordering::Relaxed);
    }
}

macro_rules! atomics {
    ($($name:ident $(<$generic:ident>)? ($value:ty)),*) => {$(
        #[derive(Debug)]
        pub struct $name $(<$generic>)? {
            inner: loom::sync::atomic::$name $(<$generic>)?,
            initial: atomic::$name $(<$generic>)?,
            log: AccessLog,
        }

        #[allow(dead_code, reason = "not every type uses every method")]
        impl $(<$generic>)? $name $(<$generic>)? {
            /// loom lets a `SeqCst` load miss a `SeqCst` store, if the older value that it finds
            /// instead was not stored that way. So the first value is.
            pub(crate) fn new(value: $value) -> Self {
                let inner = loom::sync::atomic::$name::new(value);
                inner.store(value, Ordering::SeqCst);
                Self { inner, initial: value.into(), log: AccessLog::new() }
            }

            pub(crate) fn load(&self, ordering: Ordering) -> $value {
                if !self.log.is_visible() {
                    return self.initial.load(Ordering::Relaxed);
                }
                self.log.record_read();
                self.inner.load(ordering)
            }

            pub(crate) fn try_update(
                &self,
                success: Ordering,
                failure: Ordering,
                change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                self.log.record_read();
                (**self).try_update(success, failure, change)
            }

            /// loom leaves a store unordered with a racing read-modify-write, so that the latter
            /// can undo a store that it never saw. A swap is always ordered.
            pub(crate) fn store(&self, value: $value, ordering: Ordering) {
                self.swap(value, ordering);
            }

            pub(crate) fn into_inner(self) -> $value {
                self.inner.into_inner()
            }
        }

        impl $(<$generic>)? Default for $name $(<$generic>)? {
            fn default() -> Self {
                Self::new(Default::default())
            }
        }

        impl $(<$generic>)? From<$value> for $name $(<$generic>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        /// Every method that is not defined above may write.
        impl $(<$generic>)? Deref for $name $(<$generic>)? {
            type Target = loom::sync::atomic::$name $(<$generic>)?;

            fn deref(&self) -> &Self::Target {
                self.log.record_write();
                &self.inner
            }
        }
    )*};
}

atomics!(
    AtomicBool(bool),
    AtomicPtr<T>(*mut T),
    AtomicU8(u8),
    AtomicUsize(usize)
);
