//! Loom models of the batch queue.

use super::queue::{BatchQueue, ClaimError, LeaveReason, QueueOptions, ReadPolicy};
use super::window::Window;
use crate::iter::ParallelBridge;
use crate::iter::driver::with_source_type;
use crate::iter::pipeline::{Options, Pipeline, Source, StopState};
use crate::iter::sources::range::RangeSource;
use crate::pool::models::check;
use crate::sync::{Mutex, thread};

/// The models' clock makes every read-ahead stalled, so the other thread splits its buffer while it
/// is being filled.
#[test]
fn each_item_of_a_stream_is_claimed_once_at_its_position() {
    check(2, || {
        let mut options = Options::DEFAULT;
        let mut bridge = (0..3_usize).par_bridge();
        let (source, _) = Pipeline::open(&mut bridge, &mut options);
        let claimed = Mutex::new(Vec::new());
        with_source_type(|source_type| {
            let window = Window::unbounded();
            let stop_state = StopState::new(&options);
            let queue_options = QueueOptions {
                is_splittable: true,
                reads_for_owner: false,
                has_thread_state: false,
            };
            let queue =
                BatchQueue::new(source_type.erase(source), &window, &stop_state, 2, queue_options);
            assert!(queue.try_join() && queue.try_join());
            let claim_all = || {
                loop {
                    let version = window.get_version();
                    match queue.try_claim(2, ReadPolicy::Unrestricted) {
                        Ok((batch, _)) => {
                            claimed.lock().extend(
                                (batch.start..).zip(source_type.restore(batch.source).into_items()),
                            );
                        }
                        Err(ClaimError::Ended) => return,
                        Err(_) => window.wait(version),
                    }
                }
            };
            thread::scope(|scope| {
                scope.spawn(claim_all);
                claim_all();
            });
        });
        let mut claimed = claimed.into_inner();
        claimed.sort_unstable();
        assert_eq!(claimed, [(0, 0), (1, 1), (2, 2)]);
    });
}

/// The consumer claims the only position of the window, while a helper finds the window full.
#[test]
fn the_position_after_the_consumers_batch_is_claimed_or_gets_a_help_request() {
    check(3, || {
        let options = Options::DEFAULT;
        let stop_state = StopState::new(&options);
        let window = Window::new();
        window.set_bounds(1, 1);
        window.set_lookahead_limit(usize::MAX);
        with_source_type(|source_type| {
            let source = source_type.erase(RangeSource::from(0..3_usize));
            let queue_options = QueueOptions {
                is_splittable: true,
                reads_for_owner: true,
                has_thread_state: false,
            };
            let queue = BatchQueue::new(source, &window, &stop_state, 2, queue_options);
            assert!(queue.try_join() && queue.try_join());
            let helper_start = Mutex::new(None);
            let mut owner_claim = None;
            thread::scope(|scope| {
                scope.spawn(|| {
                    loop {
                        let version = window.get_version();
                        if let Ok((batch, _)) = queue.try_claim(1, ReadPolicy::Unrestricted) {
                            return *helper_start.lock() = Some(batch.start);
                        }
                        if queue.try_leave(LeaveReason::Idle { version }) {
                            return;
                        }
                    }
                });
                let claim = queue.try_claim(1, ReadPolicy::IfDelivered { delivered_end: 0 });
                owner_claim = claim.ok().map(|(batch, needs_helper)| (batch.start, needs_helper));
            });
            match (owner_claim, helper_start.into_inner()) {
                (None, Some(0)) | (Some((0, false)), Some(1)) | (Some((0, true)), None) => {}
                outcome => panic!("the claims of the consumer and the helper were {outcome:?}"),
            }
        });
    });
}
