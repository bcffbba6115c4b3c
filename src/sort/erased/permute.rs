//! Applies a permutation through a scratch buffer.

use std::{iter, ptr};

use super::slice::specialize_item_size;
use crate::platform::pages;
use crate::platform::prefetch::prefetch;
use crate::sort::executor::{Executor, PoolExecutor, copy_task_len};
use crate::sync::{AtomicBool, Ordering};

/// How many items ahead [`permute`] prefetches. It must cover the memory latency.
const PREFETCH_DISTANCE: usize = 16;

/// A pointer through which several threads move items.
pub(crate) struct SharedPointer<T>(pub(crate) *mut T);

// SAFETY: it is used only to move items between threads, never to share an item.
unsafe impl<T: Send> Send for SharedPointer<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for SharedPointer<T> {}

impl<T> SharedPointer<T> {
    pub(crate) fn get(&self) -> *mut T {
        self.0
    }
}

/// Moves the item at `sources[i]` to index `i`, for each `i`.
///
/// # Panics
///
/// If `sources` is not a permutation of the indices. `items` is then unchanged.
pub(crate) fn permute<T: Send>(items: &mut [T], sources: &[usize]) {
    assert_eq!(items.len(), sources.len());
    // SAFETY: the slice has that many items of that size, and is borrowed exclusively.
    unsafe { permute_bytes(items.as_mut_ptr().cast(), size_of::<T>(), sources) }
}

/// # Safety
///
/// `start` must point to `sources.len()` exclusively borrowed `Send` items of `item_size` bytes.
unsafe fn permute_bytes(start: *mut u8, item_size: usize, sources: &[usize]) {
    let executor: &dyn Executor = &PoolExecutor;
    let len = sources.len();
    let is_copied: Vec<_> = iter::repeat_with(|| AtomicBool::new(false)).take(len).collect();
    let mut buffer = Vec::<u8>::new();
    pages::reserve(&mut buffer, len * item_size);
    let items = SharedPointer(start);
    let copies = SharedPointer(buffer.as_mut_ptr());
    let task_len = copy_task_len(item_size);
    let tasks = (0..len).step_by(task_len).map(|start| start..len.min(start + task_len));
    executor.for_each(tasks.clone(), |task| {
        specialize_item_size!(item_size => for index in task {
            if let Some(&upcoming) = sources.get(index + PREFETCH_DISTANCE) {
                prefetch(items.get().wrapping_add(upcoming.wrapping_mul(item_size)));
            }
            // Relaxed: it is read only after `for_each` has returned.
            is_copied[sources[index]].store(true, Ordering::Relaxed);
            // SAFETY: indexing `is_copied` checked the bounds, and nothing writes to the items.
            unsafe {
                let item = items.get().add(sources[index] * item_size);
                ptr::copy_nonoverlapping(item, copies.get().add(index * item_size), item_size);
            }
        });
    });
    let is_permutation = is_copied.into_iter().fold(true, |all, flag| all & flag.into_inner());
    assert!(is_permutation, "`sources` is not a permutation of 0..{len}");
    executor.for_each_to_completion(tasks, |task| {
        let offset = task.start * item_size;
        // SAFETY: `len` copies were made, at least one of each item. Every task runs exactly once.
        unsafe {
            let copy = copies.get().add(offset);
            ptr::copy_nonoverlapping(copy, items.get().add(offset), task.len() * item_size);
        }
    });
}
