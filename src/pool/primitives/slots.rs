//! Slots: the right to be one of the `num_threads` threads that run a pool's jobs.
//!
//! A slot is not tied to a thread. A worker holds one only while it has work, so that external
//! threads can take part in their own calls without exceeding the pool's size.
//!
//! A holder that parks in one of the library's waits *suspends* its slot. Another thread then
//! *borrows* it only to break a deadlock or to run a broadcast. A borrowed slot has several holders,
//! of which at most one runs, and is free when all have released it.
//!
//! ```text
//!         acquire             suspend
//! free ───────────▶ running ───────────▶ suspended
//!      ◀───────────         ◀───────────
//!         release          resume, borrow
//! ```
//!
//! The `SeqCst` updates of `free` and `suspended` order successive holders' use of per-slot data.

use super::bitmap::AtomicBitmap;
use super::wait_list::WaitList;
use crate::sync::{AtomicUsize, Mutex, Ordering};

pub(crate) struct Slots {
    free: AtomicBitmap,
    /// Slots that are kept for a thread that needs that particular index.
    reserved: AtomicBitmap,
    /// Slots whose holders are all parked.
    suspended: AtomicBitmap,
    /// Each slot's holders beyond the first. Only the running holder accesses it, so `Relaxed`.
    borrower_counts: Box<[AtomicUsize]>,
    /// Threads that are inside a job and wait for any slot. They precede idle workers. This and
    /// `limit` are `SeqCst`, since the sleep protocol reads them.
    waiter_count: AtomicUsize,
    /// The concurrency limit: no slot is acquired while this many are held.
    limit: AtomicUsize,
    /// Makes checking a limit below the slot count and acquiring a slot one step.
    limit_lock: Mutex<()>,
    /// Notified when a slot is released or suspended.
    pub(crate) waiters: WaitList,
}

/// Proof of holding a slot, until it is passed to [`Slots::release`].
#[must_use]
pub(crate) struct Slot {
    index: usize,
    is_borrowed: bool,
}

impl Slot {
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.index
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }
}

impl Slots {
    pub(crate) fn new(count: usize) -> Self {
        Self {
            free: AtomicBitmap::full(count),
            reserved: AtomicBitmap::empty(count),
            suspended: AtomicBitmap::empty(count),
            borrower_counts: (0..count).map(|_| AtomicUsize::new(0)).collect(),
            waiter_count: AtomicUsize::new(0),
            limit: AtomicUsize::new(count),
            limit_lock: Mutex::default(),
            waiters: WaitList::default(),
        }
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.borrower_counts.len()
    }

    pub(crate) fn count_free(&self) -> usize {
        self.free.count()
    }

    pub(crate) fn count_held(&self) -> usize {
        self.count() - self.count_free()
    }

    pub(crate) fn count_suspended(&self) -> usize {
        self.suspended.count()
    }

    #[inline]
    pub(crate) fn limit(&self) -> usize {
        self.limit.load(Ordering::SeqCst)
    }

    #[inline]
    pub(crate) fn has_reduced_limit(&self) -> bool {
        self.limit() < self.count()
    }

    pub(crate) fn set_limit(&self, limit: usize) {
        debug_assert!((1..=self.count()).contains(&limit));
        self.limit.store(limit, Ordering::SeqCst);
        self.waiters.notify_all();
    }

    #[inline]
    pub(crate) fn waiter_count(&self) -> usize {
        self.waiter_count.load(Ordering::SeqCst)
    }

    pub(crate) fn add_waiter(&self) {
        self.waiter_count.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn remove_waiter(&self) {
        self.waiter_count.fetch_sub(1, Ordering::SeqCst);
    }

    /// Returns whether a worker should release slot `index` after its current job or block.
    #[inline]
    pub(crate) fn should_release(&self, index: usize) -> bool {
        self.waiter_count() > 0
            || self.reserved.contains(index)
            || (self.has_reduced_limit() && self.count_held() > self.limit())
    }

    /// Returns whether an idle worker could acquire a slot.
    #[inline]
    pub(crate) fn has_slot_for_worker(&self) -> bool {
        self.has_available_slot() && self.waiter_count() == 0
    }

    /// Returns whether [`try_acquire`](Self::try_acquire) would succeed.
    #[inline]
    pub(crate) fn has_available_slot(&self) -> bool {
        self.free.has_any(&self.reserved)
            && !(self.has_reduced_limit() && self.count_held() >= self.limit())
    }

    /// Acquires slot `preferred_index` if it is free, and otherwise the lowest free slot.
    #[inline]
    pub(crate) fn try_acquire(&self, preferred_index: Option<usize>) -> Option<Slot> {
        let limit_guard = self.has_reduced_limit().then(|| self.limit_lock.lock());
        if limit_guard.is_some() && self.count_held() >= self.limit() {
            return None;
        }
        let index = preferred_index
            .filter(|index| !self.reserved.contains(*index) && self.free.remove(*index))
            .or_else(|| self.free.remove_lowest(&self.reserved))?;
        Some(Slot { index, is_borrowed: false })
    }

    /// Acquires or borrows slot `index`, regardless of the limit. If its holder is running, this
    /// reserves the slot, and the caller must try again until it succeeds.
    pub(crate) fn try_acquire_exact(&self, index: usize) -> Option<Slot> {
        self.reserved.insert(index);
        let slot = if self.free.remove(index) {
            Slot { index, is_borrowed: false }
        } else {
            self.try_borrow(index)?
        };
        self.reserved.remove(index);
        Some(slot)
    }

    /// Returns whether queued jobs may have been waiting for this slot.
    #[inline]
    pub(crate) fn release(&self, Slot { index, .. }: Slot) -> bool {
        debug_assert!(!self.free.contains(index) && !self.suspended.contains(index));
        let borrower_count = &self.borrower_counts[index];
        let mut was_exhausted = false;
        if let Some(remaining) = borrower_count.load(Ordering::Relaxed).checked_sub(1) {
            borrower_count.store(remaining, Ordering::Relaxed);
            self.suspended.insert(index);
        } else {
            was_exhausted =
                self.free.insert_first(index, &self.reserved) || self.has_reduced_limit();
        }
        // The `SeqCst` update above takes the place of the fence before `has_waiters`.
        if self.waiters.has_waiters() {
            self.waiters.notify_all();
        }
        was_exhausted
    }

    pub(crate) fn suspend(&self, slot: &Slot) {
        self.suspended.insert(slot.index);
        self.waiters.notify_all();
    }

    /// Ends the suspension of `slot`, unless a borrower is running in it.
    pub(crate) fn try_resume(&self, slot: &Slot) -> bool {
        self.suspended.remove(slot.index)
    }

    pub(crate) fn is_suspended(&self, index: usize) -> bool {
        self.suspended.contains(index)
    }

    /// Returns whether no further slot may be acquired and every holder is parked.
    pub(crate) fn is_stalled(&self) -> bool {
        let suspended_count = self.count_suspended();
        suspended_count >= self.limit() && suspended_count >= self.count_held()
    }

    pub(crate) fn find_suspended(&self) -> Option<usize> {
        self.suspended.iter_from(0).next()
    }

    pub(crate) fn try_borrow(&self, index: usize) -> Option<Slot> {
        if !self.suspended.remove(index) {
            return None;
        }
        self.borrower_counts[index].fetch_add(1, Ordering::Relaxed);
        Some(Slot { index, is_borrowed: true })
    }
}
