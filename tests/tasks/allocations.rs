//! A task takes one allocation.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use parlin::CancellationToken;
use parlin::task::{self, Builder};

use crate::common::build_pool;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: it forwards to the system allocator, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn spawning_running_and_waiting_allocate_once() {
    // On a pool of one thread, that thread makes every allocation.
    build_pool(1).install(|| {
        let with_token = Builder::new().cancellation(&CancellationToken::new());
        let count_allocations = |spawn: &dyn Fn(usize) -> task::Task<usize>| {
            spawn(0).wait().unwrap();
            let before = ALLOCATIONS.get();
            assert!((0..1000).all(|i| spawn(i).wait().unwrap() == i));
            ALLOCATIONS.get() - before
        };
        assert_eq!(count_allocations(&|i| task::spawn(move || i)), 1000);
        assert_eq!(count_allocations(&|i| with_token.clone().spawn(move || i)), 1000);
    });
}
