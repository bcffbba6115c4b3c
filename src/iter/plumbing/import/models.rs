//! Loom models of the sequencer. No timeout expires, so a part that is never woken deadlocks.

use super::sequencer::{BatchHandler, Segment, Sequencer};
use crate::pool::join;
use crate::pool::models::{PoolShape, check, help_once};
use crate::sync::Mutex;
use crate::sync::thread::{self, ThreadId};

/// Records the items of a sequencer with a capacity of one, and stops it after `item_limit`.
struct Recorder {
    sequencer: Sequencer<u32>,
    /// The only thread that may handle batches, if there is one.
    handler_thread: Option<ThreadId>,
    item_limit: usize,
    items: Mutex<Vec<u32>>,
}

impl BatchHandler for Recorder {
    fn runs_on_current_thread(&self) -> bool {
        self.handler_thread.is_none_or(|id| id == thread::current().id())
    }

    fn handle_ready_batches(&self) {
        if self.runs_on_current_thread() {
            let mut items = self.items.lock();
            while items.len() < self.item_limit
                && let Some(batch) = self.sequencer.pop_batch()
            {
                items.extend(batch);
            }
            if items.len() == self.item_limit {
                self.sequencer.stop();
            }
        }
    }

    fn is_full(&self) -> bool {
        self.sequencer.is_stopped()
    }
}

impl Recorder {
    fn new(handler_thread: Option<ThreadId>, item_limit: usize) -> Self {
        Self { sequencer: Sequencer::new(1), handler_thread, item_limit, items: Mutex::default() }
    }

    fn submit(&self, segment: &mut Segment<'_, u32>, item: u32) {
        segment.items.push(item);
        segment.submit_and_wait(self);
    }

    /// Runs a part that submits `item` and then completes.
    fn run_part(&self, mut segment: Segment<'_, u32>, item: u32) {
        self.submit(&mut segment, item);
        segment.complete(self);
    }

    /// Runs two parts of one item each, the later one on another thread.
    fn run_two_parts(self) -> Vec<u32> {
        let recorder = &self;
        let outcome = self.sequencer.run(recorder, |right| {
            let left = right.split_off_left();
            thread::scope(|scope| {
                scope.spawn(move || recorder.run_part(right, 1));
                recorder.run_part(left, 0);
            });
        });
        assert!(outcome.is_ok());
        self.items.into_inner()
    }
}

/// The later part can fill the sequencer before the head submits anything.
#[test]
fn a_full_sequencer_does_not_block_its_head() {
    check(3, || assert_eq!(Recorder::new(None, usize::MAX).run_two_parts(), [0, 1]));
}

#[test]
fn a_stop_ends_the_wait_of_a_later_part() {
    check(3, || assert_eq!(Recorder::new(None, 1).run_two_parts(), [0]));
}

/// The handler's thread has finished its own part, and waits for the thief of the other.
#[test]
fn a_handler_that_waits_in_a_join_takes_batches() {
    check(2, || {
        PoolShape::new(2, 0).run(|pool| {
            thread::scope(|scope| {
                pool.install(|| {
                    let recorder = &Recorder::new(Some(thread::current().id()), usize::MAX);
                    scope.spawn(|| help_once(pool));
                    let outcome = recorder.sequencer.run(recorder, |mut right| {
                        let left = right.split_off_left();
                        let run_right = || {
                            recorder.submit(&mut right, 1);
                            assert_eq!(*recorder.items.lock(), [0, 1], "the part did not wait");
                            right.complete(recorder);
                        };
                        join(|| recorder.run_part(left, 0), run_right);
                    });
                    assert!(outcome.is_ok());
                    assert_eq!(*recorder.items.lock(), [0, 1]);
                });
            });
        });
    });
}
