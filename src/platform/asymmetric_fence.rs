//! A pair of fences for a protocol in which one side runs all the time, and the other almost never.
//!
//! A [`light`] fence and a [`heavy`] one order accesses as two `SeqCst` fences do. Where the system
//! can interrupt the other threads of the process, the light one costs nothing at run time.
#![allow(unsafe_code)]
#![cfg_attr(all(test, parlin_loom), allow(dead_code, reason = "the models use ordinary fences"))]

use std::sync::atomic::{self, Ordering};

/// Whether [`heavy`] makes every running thread of the process pass a fence.
const INTERRUPTS_THREADS: bool =
    cfg!(all(any(target_os = "linux", windows), not(any(miri, parlin_portable))));

#[inline(always)]
pub(crate) fn light() {
    if INTERRUPTS_THREADS {
        atomic::compiler_fence(Ordering::SeqCst);
    } else {
        atomic::fence(Ordering::SeqCst);
    }
}

/// Takes a few microseconds. Returns false, and orders nothing, if the system refuses the call.
#[must_use]
pub(crate) fn heavy() -> bool {
    atomic::fence(Ordering::SeqCst);
    let has_succeeded = interrupt_threads();
    atomic::fence(Ordering::SeqCst);
    has_succeeded
}

cfg_select! {
    all(target_os = "linux", not(any(miri, parlin_portable))) => {
        /// Speeds up the first heavy fence, if this is the only thread. With more, Linux takes over
        /// 10 ms to register the process, which is left to the first thread that needs it.
        pub(crate) fn prepare() {
            use std::os::unix::fs::MetadataExt;

            // The directory has two links, and one for each thread.
            if std::fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() == 3) {
                call_membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
            }
        }

        fn interrupt_threads() -> bool {
            call_membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
                && call_membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        }

        fn call_membarrier(command: libc::c_int) -> bool {
            // SAFETY: the call takes no pointer, and accesses no memory of the process.
            unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
        }
    }
    all(windows, not(any(miri, parlin_portable))) => {
        pub(crate) fn prepare() {}

        fn interrupt_threads() -> bool {
            // SAFETY: this is the function's signature, and it has no preconditions.
            #[link(name = "kernel32")]
            unsafe extern "system" {
                safe fn FlushProcessWriteBuffers();
            }
            FlushProcessWriteBuffers();
            true
        }
    }
    _ => {
        pub(crate) fn prepare() {}

        fn interrupt_threads() -> bool {
            true
        }
    }
}
