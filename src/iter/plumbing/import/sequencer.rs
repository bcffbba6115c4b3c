//! Restores source order among the parts of a consumer, whatever splits and schedules them.
//!
//! Each part owns a [`Segment`]. Segments form a linked list in source order, and a split inserts
//! a neighbour. Batches leave the list from its head, which advances past each closed segment.
//!
//! # Backpressure
//!
//! A part waits while the list is at its capacity, unless it is the head and has no batch waiting.
//! If only one thread can handle batches, that thread may itself be waiting in a `join` of the
//! foreign iterator. The part then publishes a [`HandlerRequest`], which that wait runs.
//!
//! Foreign code may also start a later part first, or make an earlier part wait for a later one.
//! So a wait in which nothing progresses has a timeout, which raises the capacity and doubles the
//! next timeout. The buffers are therefore bounded by the longest stall, and not by the input.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;
use std::{mem, thread};

use crate::pool::{self, Context, CostHint, Deadline, EventCount, Work, WorkGroup};
use crate::sync::{AtomicBool, Mutex, MutexGuard, Ordering};
use crate::unwind::{self, FirstPanic, Payload};

/// A longer timeout keeps the buffers smaller behind a slow part, and delays an iterator that runs
/// its parts out of order.
const FIRST_STALL_TIMEOUT: Duration = Duration::from_millis(50);
/// The growth of the capacity at a timeout, while the head is producing items. As the timeout
/// doubles too, the buffers are proportional to the stall.
const SLOW_HEAD_GROWTH: usize = 2;
/// The same while the head has not started, or no thread handles its batches. The wait then
/// probably times out, and the total delay is proportional to the square root of the input.
const IDLE_HEAD_GROWTH: usize = 4;

/// Takes the batches of a [`Sequencer`].
pub(super) trait BatchHandler: Sync {
    /// Whether [`handle_ready_batches`](Self::handle_ready_batches) does anything on this thread.
    fn runs_on_current_thread(&self) -> bool;

    /// Calls [`Sequencer::pop_batch`] until that returns `None`, or the handler is full.
    fn handle_ready_batches(&self);

    /// Whether no more items are needed. It is called after each item.
    fn is_full(&self) -> bool;
}

pub(super) struct Sequencer<T> {
    list: Mutex<SegmentList<T>>,
    /// Notified when `SegmentList::version` changes.
    progress: EventCount,
    /// Written under the lock of `list`, where waiters read it. Other readers only waste work if
    /// they see it late, so it is `Relaxed`.
    is_stopped: AtomicBool,
    /// Whether the iterator runs in a destructor during unwinding. A segment then cannot tell
    /// whether a panic drops it.
    began_in_panic: bool,
}

struct SegmentList<T> {
    nodes: Vec<SegmentNode<T>>,
    free_indices: Vec<usize>,
    head: Option<usize>,
    buffered_item_count: usize,
    capacity: usize,
    stall_timeout: Duration,
    /// Whether the handler will poll for another batch without a request. Until then, waits have
    /// no timeout, since the terminal may be arbitrarily slow.
    is_handler_active: bool,
    /// Whether a failed segment at the head is what stopped the sequencer.
    has_failed: bool,
    /// Counts the changes that may end a wait.
    version: u64,
}

struct SegmentNode<T> {
    batches: VecDeque<Vec<T>>,
    state: SegmentState,
    next: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SegmentState {
    Unstarted,
    Running,
    Closed,
    /// A panic has dropped the segment, so no later item may leave the list.
    Failed,
}

impl<T> SegmentNode<T> {
    fn new(next: Option<usize>) -> Self {
        Self { batches: VecDeque::new(), state: SegmentState::Unstarted, next }
    }
}

impl<T> SegmentList<T> {
    fn has_ready_batch(&self) -> bool {
        self.head.is_some_and(|head| !self.nodes[head].batches.is_empty())
    }

    /// The state of the head, if all of its batches have left.
    fn get_drained_head(&self) -> Option<(usize, SegmentState)> {
        self.head.filter(|_| !self.has_ready_batch()).map(|head| (head, self.nodes[head].state))
    }

    fn raise_capacity(&mut self) {
        let is_slow = matches!(self.get_drained_head(), Some((_, SegmentState::Running)));
        let growth = if is_slow { SLOW_HEAD_GROWTH } else { IDLE_HEAD_GROWTH };
        self.capacity = self.capacity.saturating_mul(growth);
        self.stall_timeout = self.stall_timeout.saturating_mul(2);
    }
}

impl<T> Sequencer<T> {
    /// `capacity` is the number of buffered items at which parts begin to wait.
    pub(super) fn new(capacity: usize) -> Self {
        let list = SegmentList {
            nodes: vec![SegmentNode::new(None)],
            free_indices: Vec::new(),
            head: Some(0),
            buffered_item_count: 0,
            capacity,
            stall_timeout: FIRST_STALL_TIMEOUT,
            is_handler_active: false,
            has_failed: false,
            version: 0,
        };
        Self {
            list: Mutex::new(list),
            progress: EventCount::default(),
            is_stopped: AtomicBool::new(false),
            began_in_panic: thread::panicking(),
        }
    }

    /// Calls `drive` with the segment that covers all items, and then has `handler` take the
    /// remaining batches. After a panic of `drive`, which it returns, those are the ones before it.
    pub(super) fn run<'a>(
        &'a self,
        handler: &dyn BatchHandler,
        drive: impl FnOnce(Segment<'a, T>),
    ) -> Result<(), Payload> {
        let outcome = unwind::catch(|| drive(Segment::new(self, 0, true)));
        if outcome.is_ok() {
            // Foreign code may have leaked segments.
            let mut list = self.list.lock();
            for node in &mut list.nodes {
                if node.state != SegmentState::Failed || self.began_in_panic {
                    node.state = SegmentState::Closed;
                }
            }
            self.publish_progress(list);
        }
        handler.handle_ready_batches();
        let has_lost_items = outcome.is_ok() && self.list.lock().has_failed;
        assert!(!has_lost_items, "a foreign iterator caught a panic that dropped its consumer");
        outcome
    }

    /// Removes the next batch in source order, if all batches before it have been removed.
    pub(super) fn pop_batch(&self) -> Option<Vec<T>> {
        let mut list = self.list.lock();
        let batch = list.head.and_then(|head| list.nodes[head].batches.pop_front());
        list.buffered_item_count -= batch.as_ref().map_or(0, Vec::len);
        let was_active = mem::replace(&mut list.is_handler_active, batch.is_some());
        if was_active || batch.is_some() {
            self.publish_progress(list);
        }
        batch
    }

    /// Ends all waits, because no more batches are needed.
    pub(super) fn stop(&self) {
        let list = self.list.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        self.publish_progress(list);
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    /// Waits until the list's version is no longer `version`, and raises the capacity at `deadline`.
    fn wait_for_progress(&self, version: u64, deadline: Option<&Deadline>) {
        if !self.progress.wait_until(deadline, || self.list.lock().version != version) {
            let mut list = self.list.lock();
            if list.version == version && !list.is_handler_active {
                list.raise_capacity();
                self.publish_progress(list);
            }
        }
    }

    /// Advances the head past the closed segments without batches, and wakes the waiting parts.
    fn publish_progress(&self, mut list: MutexGuard<'_, SegmentList<T>>) {
        while let Some((head, SegmentState::Closed)) = list.get_drained_head() {
            list.head = list.nodes[head].next;
            list.free_indices.push(head);
        }
        if let Some((_, SegmentState::Failed)) = list.get_drained_head()
            && !self.began_in_panic
        {
            list.has_failed |= !self.is_stopped.swap(true, Ordering::Relaxed);
        }
        list.version += 1;
        drop(list);
        self.progress.notify_all();
    }
}

/// The items of one part. Dropping it submits them and closes it.
pub(super) struct Segment<'a, T> {
    sequencer: &'a Sequencer<T>,
    index: Cell<usize>,
    is_whole: Cell<bool>,
    /// The items that have not been submitted.
    pub(super) items: Vec<T>,
    is_complete: bool,
}

impl<'a, T> Segment<'a, T> {
    fn new(sequencer: &'a Sequencer<T>, index: usize, is_whole: bool) -> Self {
        let index = Cell::new(index);
        let is_whole = Cell::new(is_whole);
        Self { sequencer, index, is_whole, items: Vec::new(), is_complete: false }
    }

    /// Returns a segment just before this one.
    pub(super) fn split_off_left(&self) -> Self {
        debug_assert!(self.items.is_empty(), "a folder is never split");
        let mut list = self.sequencer.list.lock();
        // The left part takes over this node, so that the list needs no backward links.
        let left_index = self.index.get();
        let node = SegmentNode::new(list.nodes[left_index].next);
        let right_index = match list.free_indices.pop() {
            Some(index) => {
                list.nodes[index] = node;
                index
            }
            None => {
                list.nodes.push(node);
                list.nodes.len() - 1
            }
        };
        list.nodes[left_index].next = Some(right_index);
        self.index.set(right_index);
        self.is_whole.set(false);
        Self::new(self.sequencer, left_index, false)
    }

    /// Whether this is the only segment.
    pub(super) fn is_whole(&self) -> bool {
        self.is_whole.get()
    }

    /// Returns whether all earlier items have left the sequencer. If so, the handler may take this
    /// part's items directly, and counts as active until it next finds no batch.
    pub(super) fn try_bypass(&self) -> bool {
        let mut list = self.sequencer.list.lock();
        let is_head = list.head == Some(self.index.get());
        list.is_handler_active |= is_head;
        is_head
    }

    /// Moves the items to the sequencer as one batch, and waits until there is capacity for more.
    pub(super) fn submit_and_wait(&mut self, handler: &dyn BatchHandler) {
        self.submit(SegmentState::Running);
        let sequencer = self.sequencer;
        loop {
            handler.handle_ready_batches();
            if handler.is_full() {
                return;
            }
            let list = sequencer.list.lock();
            let is_handler_thread = handler.runs_on_current_thread();
            // An active handler on this thread is further up its stack, and cannot be waited for.
            if list.buffered_item_count < list.capacity
                || list.get_drained_head().is_some_and(|(head, _)| head == self.index.get())
                || (is_handler_thread && list.is_handler_active)
                || sequencer.is_stopped()
            {
                return;
            }
            let needs_handler = list.has_ready_batch() && !list.is_handler_active;
            let deadline = (!list.is_handler_active).then(|| Deadline::after(list.stall_timeout));
            let version = list.version;
            drop(list);
            let wait = &mut || sequencer.wait_for_progress(version, deadline.as_ref());
            match (needs_handler, is_handler_thread) {
                (false, _) => wait(),
                (true, false) => HandlerRequest::publish_during(handler, wait),
                (true, true) => {}
            }
        }
    }

    /// Submits the items and closes the segment, even if this thread is unwinding.
    pub(super) fn complete(mut self, handler: &dyn BatchHandler) {
        self.is_complete = true;
        drop(self);
        handler.handle_ready_batches();
    }

    fn submit(&mut self, state: SegmentState) {
        let mut list = self.sequencer.list.lock();
        list.buffered_item_count += self.items.len();
        let node = &mut list.nodes[self.index.get()];
        node.state = state;
        if !self.items.is_empty() {
            node.batches.push_back(mem::take(&mut self.items));
        }
        if list.head == Some(self.index.get()) {
            self.sequencer.publish_progress(list);
        }
    }
}

impl<T> Drop for Segment<'_, T> {
    fn drop(&mut self) {
        let has_failed = !self.is_complete && thread::panicking();
        self.submit(if has_failed { SegmentState::Failed } else { SegmentState::Closed });
    }
}

/// Work that only the handler's thread can take. If that thread waits for the one that publishes
/// it, work isolation lets it run this.
struct HandlerRequest<'a> {
    handler: &'a dyn BatchHandler,
    /// Only the handler's thread accesses it, so it is `Relaxed`.
    is_taken: AtomicBool,
    panic: FirstPanic,
}

impl HandlerRequest<'_> {
    /// Publishes a request while `wait` runs, and resumes a panic of the handler.
    fn publish_during(handler: &dyn BatchHandler, wait: &mut dyn FnMut()) {
        let request = HandlerRequest {
            handler,
            is_taken: AtomicBool::new(false),
            panic: FirstPanic::default(),
        };
        pool::with_current_pool(|pool| {
            Context::with_current_in(pool, |cx| {
                let group = WorkGroup::default();
                group.run_and_wait(pool, cx, &request, Some(CostHint::Long), &mut |_| wait());
            });
        });
        request.panic.resume_or(());
    }
}

impl Work for HandlerRequest<'_> {
    fn has_work(&self) -> bool {
        self.handler.runs_on_current_thread() && !self.is_taken.load(Ordering::Relaxed)
    }

    fn help(&self, _: &WorkGroup, _: &Context<'_>) {
        self.is_taken.store(true, Ordering::Relaxed);
        self.panic.catch(|| self.handler.handle_ready_batches());
    }
}
