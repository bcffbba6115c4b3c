//! A substitute for crossbeam's queues, whose atomics loom cannot instrument.
//!
//! It guarantees only that taking an item acquires what its pusher released. It has none of
//! crossbeam's fences and its length may be stale, so the models show that the pool's own suffice.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

pub(crate) use crossbeam_deque::Steal;

use super::AtomicUsize;

pub(crate) type Injector<T> = Queue<T>;
pub(crate) type Stealer<T> = Queue<T>;
pub(crate) type Worker<T> = Queue<T>;

pub(crate) struct Queue<T> {
    len: Arc<AtomicUsize>,
    /// loom switches threads only before an operation of its own, so each change here is one step
    /// with the change to `len` that precedes it.
    items: Arc<Mutex<VecDeque<T>>>,
}

impl<T> Queue<T> {
    pub(crate) fn new() -> Self {
        Self { len: Arc::default(), items: Arc::default() }
    }

    pub(crate) fn new_lifo() -> Self {
        Self::new()
    }

    pub(crate) fn stealer(&self) -> Self {
        Self { len: Arc::clone(&self.len), items: Arc::clone(&self.items) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn push(&self, item: T) {
        self.len.fetch_add(1, Release);
        self.items.lock().unwrap().push_back(item);
    }

    pub(crate) fn pop(&self) -> Option<T> {
        self.take(VecDeque::pop_back)
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        self.take(VecDeque::pop_front).map_or(Steal::Empty, Steal::Success)
    }

    fn take(&self, end: fn(&mut VecDeque<T>) -> Option<T>) -> Option<T> {
        self.len.try_update(Acquire, Relaxed, |len| len.checked_sub(1)).ok()?;
        end(&mut self.items.lock().unwrap())
    }
}
