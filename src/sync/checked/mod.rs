//! The primitives that the models run on: loom's, and substitutes built from those.
//!
//! `Arc` stays std's, since loom's has no `Weak` and cannot become a `Waker`. So loom sees no
//! ordering in a reference count, which can cause a false positive but hides no fault.

pub(crate) mod atomic;
pub(crate) mod deque;
mod once;
pub(crate) mod thread;
pub(crate) mod time;

pub(super) use loom::sync::Mutex as PoisoningMutex;
pub(crate) use loom::sync::MutexGuard;
pub(crate) use loom::sync::atomic::fence;
pub(super) use loom::thread::LocalKey;

pub(crate) use atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};
pub(crate) use once::OnceLock;
pub(crate) use time::{CoarseInstant, Instant};

/// Both sides of the pair are ordinary fences.
pub(crate) mod asymmetric_fence {
    use std::sync::atomic::Ordering;

    pub(crate) fn prepare() {}

    pub(crate) fn light() {
        super::fence(Ordering::SeqCst);
    }

    pub(crate) fn heavy() -> bool {
        light();
        true
    }
}

/// loom's threads share one thread of the operating system, and its atomics cannot be made in a
/// `const` block.
macro_rules! loom_thread_local {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = const $value:block;)*) => {
        loom::thread_local! { $($(#[$attribute])* static $name: $type = $value;)* }
    };
}
pub(crate) use loom_thread_local as thread_local;
