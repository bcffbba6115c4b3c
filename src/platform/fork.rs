//! State that must not survive `fork`. The child has none of its parent's other threads, so a lock
//! that one of them held stays locked, and a queue that they served is never served.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// Changes in each forked child. `Relaxed`, since the child has a single thread at that point.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// A static that each process initializes on first use. A forked child leaks its parent's value.
pub(crate) struct ProcessLocal<T: 'static> {
    /// Null, or a leaked box. The `Release` that stores it pairs with the `Acquire` of each load.
    entry: AtomicPtr<Entry<T>>,
    /// Makes this type `Sync` only if `T` is.
    shares: PhantomData<&'static T>,
}

struct Entry<T> {
    generation: usize,
    value: T,
}

impl<T: Default> ProcessLocal<T> {
    pub(crate) const fn new() -> Self {
        Self { entry: AtomicPtr::new(ptr::null_mut()), shares: PhantomData }
    }

    #[inline]
    pub(crate) fn get(&self) -> &'static T {
        let pointer = self.entry.load(Ordering::Acquire);
        // SAFETY: a non-null pointer is a box that is never freed or mutably borrowed.
        match unsafe { pointer.as_ref() } {
            Some(entry) if entry.generation == GENERATION.load(Ordering::Relaxed) => &entry.value,
            _ => self.initialize(pointer),
        }
    }

    #[cold]
    fn initialize(&self, stale: *mut Entry<T>) -> &'static T {
        register_fork_handler();
        let generation = GENERATION.load(Ordering::Relaxed);
        let new = Box::into_raw(Box::new(Entry { generation, value: T::default() }));
        if self.entry.compare_exchange(stale, new, Ordering::Release, Ordering::Relaxed).is_err() {
            // SAFETY: another thread stored its entry first, so `new` was never shared.
            drop(unsafe { Box::from_raw(new) });
        }
        self.get()
    }
}

#[cfg(all(unix, not(any(target_family = "wasm", miri, parlin_portable))))]
fn register_fork_handler() {
    use std::sync::atomic::AtomicBool;

    extern "C" fn increment_generation() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }

    // Not a `Once`, which a fork could leave in progress. Registering twice is harmless. The
    // `Release` pairs with the `Acquire`, so whoever skips the call comes after it.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handler is async-signal-safe. The call fails only if memory is exhausted,
        // and then registers nothing.
        unsafe { libc::pthread_atfork(None, None, Some(increment_generation)) };
        IS_REGISTERED.store(true, Ordering::Release);
    }
}

#[cfg(not(all(unix, not(any(target_family = "wasm", miri, parlin_portable)))))]
fn register_fork_handler() {}
