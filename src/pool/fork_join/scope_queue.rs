//! The tasks of a scope that have not started: a queue for each thread, which others steal from.

use std::collections::VecDeque;
use std::iter;

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicBool, Mutex, OnceLock, Ordering};

/// In a larger pool, slots share queues, which keeps a scan of all of them short.
const MAX_QUEUES: usize = 16;

/// The order in which a thread runs the tasks that it has spawned itself.
#[derive(Clone, Copy)]
pub(crate) enum QueueOrder {
    Lifo,
    Fifo,
}

pub(super) struct ScopeQueue<T> {
    tasks: Mutex<VecDeque<T>>,
    /// Written under the lock. Whoever sets it then queues a help request, which publishes it.
    has_tasks: AtomicBool,
}

impl<T> Default for ScopeQueue<T> {
    fn default() -> Self {
        Self { tasks: Mutex::default(), has_tasks: AtomicBool::new(false) }
    }
}

impl<T> ScopeQueue<T> {
    pub(super) fn has_tasks(&self) -> bool {
        self.has_tasks.load(Ordering::Relaxed)
    }

    /// Returns whether the queue was empty.
    pub(super) fn push(&self, task: T) -> bool {
        self.update(|tasks| {
            tasks.push_back(task);
            tasks.len() == 1
        })
    }

    pub(super) fn pop(&self, order: QueueOrder) -> Option<T> {
        if !self.has_tasks() {
            return None;
        }
        self.update(|tasks| match order {
            QueueOrder::Lifo => tasks.pop_back(),
            QueueOrder::Fifo => tasks.pop_front(),
        })
    }

    fn update<R>(&self, f: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = f(&mut tasks);
        self.has_tasks.store(!tasks.is_empty(), Ordering::Relaxed);
        result
    }
}

pub(super) struct ScopeQueues<T> {
    /// A power of two.
    queue_count: usize,
    owner_slot: usize,
    owner_queue: CachePadded<ScopeQueue<T>>,
    /// Allocated on first use, since most short scopes get no helper.
    helper_queues: OnceLock<Box<[CachePadded<ScopeQueue<T>>]>>,
}

impl<T> ScopeQueues<T> {
    pub(super) fn new(slot_count: usize, owner_slot: Option<usize>) -> Self {
        Self {
            queue_count: slot_count.next_power_of_two().min(MAX_QUEUES),
            owner_slot: owner_slot.unwrap_or(0),
            owner_queue: CachePadded::default(),
            helper_queues: OnceLock::new(),
        }
    }

    /// Returns the queue index of a thread in `slot`. Threads without a slot share the owner's.
    pub(super) fn select_index(&self, slot: Option<usize>) -> usize {
        slot.map_or(0, |slot| (slot ^ self.owner_slot) & (self.queue_count - 1))
    }

    pub(super) fn get(&self, index: usize) -> &ScopeQueue<T> {
        let create_queues = || (1..self.queue_count).map(|_| CachePadded::default()).collect();
        match index {
            0 => &self.owner_queue,
            _ => &self.helper_queues.get_or_init(create_queues)[index - 1],
        }
    }

    fn iter(&self) -> impl Iterator<Item = &ScopeQueue<T>> {
        let helper_queues = self.helper_queues.get().into_iter().flatten();
        iter::once(&self.owner_queue).chain(helper_queues).map(|queue| &**queue)
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.iter().any(ScopeQueue::has_tasks)
    }

    /// Steals the older half of a queue, so that a thief of tiny tasks seldom returns to it. Returns
    /// the oldest task, and moves the others to the queue `own_index`.
    pub(super) fn steal_into(&self, own_index: usize) -> Option<T> {
        let victims = self.iter().skip(own_index).chain(self.iter().take(own_index));
        victims.filter(|queue| queue.has_tasks()).find_map(|victim| {
            let mut stolen_tasks: VecDeque<T> =
                victim.update(|tasks| tasks.drain(..tasks.len().div_ceil(2)).collect());
            let oldest = stolen_tasks.pop_front()?;
            if !stolen_tasks.is_empty() {
                self.get(own_index).update(|tasks| tasks.append(&mut stolen_tasks));
            }
            Some(oldest)
        })
    }
}
