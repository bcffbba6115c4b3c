//! A forked child has none of its parent's other threads, and builds another default pool.
#![allow(unsafe_code)]

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{panic, thread};

use parlin::ThreadPoolBuilder;

use crate::common::{build_pool, in_new_processes, on_each_default_pool};
use crate::smoke;

/// Runs `test` in a forked child, and returns whether it passed.
fn passes_in_child(test: fn()) -> bool {
    /// A child that hangs must not outlive the test.
    const LIFETIME_SECONDS: u32 = 120;
    // SAFETY: the child leaves through `_exit`, and so never returns to the harness. `status` is
    // valid for writes.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0);
        if child == 0 {
            libc::alarm(LIFETIME_SECONDS);
            libc::_exit(panic::catch_unwind(test).is_err().into());
        }
        let mut status = 0;
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

/// Leaves no thread in the middle of starting, as std holds a lock of its own then.
fn use_pool() {
    smoke::run_operations();
    parlin::broadcast(|_| ());
}

#[test]
fn a_child_and_a_grandchild_get_pools_of_their_own() {
    on_each_default_pool(|_| {
        use_pool();
        assert!(passes_in_child(|| {
            use_pool();
            assert!(passes_in_child(smoke::run_all));
            smoke::run_all();
            build_pool(2).install(smoke::run_all);
        }));
        smoke::run_all();
    });
}

#[test]
fn a_child_works_whatever_other_threads_were_doing() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "16")][..]; 3], |index| {
        // A pool that could grow might be starting a thread at the fork.
        ThreadPoolBuilder::new().max_threads([1, 2, 16][index]).build_global().unwrap();
        use_pool();
        let is_over = AtomicBool::new(false);
        let all_busy = Barrier::new(3);
        let keep_busy = || {
            all_busy.wait();
            while !is_over.load(Relaxed) {
                smoke::run_operations();
            }
        };
        let have_passed = thread::scope(|s| {
            s.spawn(keep_busy);
            s.spawn(keep_busy);
            all_busy.wait();
            let have_passed = (0..8).all(|_| passes_in_child(smoke::run_all));
            is_over.store(true, Relaxed);
            have_passed
        });
        assert!(have_passed);
    });
}
