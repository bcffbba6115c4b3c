//! One running thread at a time has a slot or a local queue, and sees what the previous one wrote.

use super::{RaceDetector, check, retry};
use crate::pool::primitives::slots::{Slot, Slots};
use crate::pool::scheduler::thread_data::ThreadData;
use crate::sync::thread;

/// Slots with a scratch element each, as users keep them.
struct ScratchArray {
    slots: Slots,
    elements: Vec<RaceDetector>,
}

impl ScratchArray {
    fn new(len: usize) -> Self {
        Self {
            slots: Slots::new(len),
            elements: (0..len).map(|_| RaceDetector::default()).collect(),
        }
    }

    fn use_and_release(&self, slot: Slot) {
        self.elements[slot.index()].increment();
        self.slots.release(slot);
    }

    /// Holds slot 0, and suspends it once while `borrower` runs on another thread.
    fn suspend_during(&self, borrower: impl FnOnce() + Send) {
        let slot = self.slots.try_acquire(None).unwrap();
        thread::scope(|s| {
            s.spawn(borrower);
            self.elements[0].increment();
            self.slots.suspend(&slot);
            self.slots.waiters.park_until(None, || self.slots.try_resume(&slot));
            self.use_and_release(slot);
        });
        assert_eq!(self.slots.count_free(), 1);
        assert!(self.slots.has_slot_for_worker() && !self.slots.is_stalled());
    }
}

#[test]
fn a_slot_has_one_holder() {
    check(3, || {
        let scratch = ScratchArray::new(2);
        let work = || scratch.slots.try_acquire(Some(1)).map(|slot| scratch.use_and_release(slot));
        thread::scope(|s| {
            s.spawn(work);
            s.spawn(work);
            work();
        });
        assert_eq!(scratch.slots.count_free(), 2);
    });
}

#[test]
fn a_limit_of_one_admits_one_holder() {
    check(3, || {
        let slots = Slots::new(2);
        let run_count = RaceDetector::default();
        slots.set_limit(1);
        let work = |index| {
            let slot = retry(|| slots.try_acquire(Some(index)));
            run_count.increment();
            slots.release(slot);
        };
        thread::scope(|s| {
            s.spawn(|| work(0));
            work(1);
        });
    });
}

#[test]
fn a_suspended_holder_and_a_borrower_exclude_each_other() {
    check(4, || {
        let scratch = ScratchArray::new(1);
        scratch.suspend_during(|| {
            if let Some(slot) = scratch.slots.try_borrow(0) {
                scratch.use_and_release(slot);
            }
        });
    });
}

#[test]
fn a_reserved_slot_is_borrowed_or_acquired() {
    check(3, || {
        let scratch = ScratchArray::new(1);
        scratch.suspend_during(|| {
            let mut slot = None;
            scratch.slots.waiters.park_until(None, || {
                slot = scratch.slots.try_acquire_exact(0);
                slot.is_some()
            });
            scratch.use_and_release(slot.unwrap());
        });
        assert_eq!(scratch.elements[0].get(), 3);
    });
}

#[test]
fn a_local_queue_has_one_owner() {
    check(5, || {
        let data = ThreadData::default();
        let use_count = RaceDetector::default();
        let try_use = || data.queue.try_own().map(|_owner| use_count.increment());
        thread::scope(|s| {
            s.spawn(try_use);
            try_use();
        });
    });
}
