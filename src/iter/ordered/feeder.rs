//! The feeder thread, which owns an ordered pipeline whose consumer may not run items.

use std::mem::DropGuard;

use super::buffer::ReorderBuffer;
use super::downstream::{Demand, Interruption};
use super::producers::{ErasedStages, Producers};
use crate::iter::driver::ErasedSource;
use crate::iter::driver::batches::{Backoff, Participant, Role, Window, share_queue};
use crate::pool::{self, Context, CostHint, Registry, Work, WorkGroup};
use crate::sync::{Arc, AtomicBool, Ordering};
use crate::{task, unwind};

pub(super) const SPAWN_FAILURE: &str = "the feeder thread of an ordered pipeline could not start";

/// The main function of a feeder thread. It closes `buffer` after `body`.
pub(super) fn run_feeder<T>(pool: &Arc<Registry>, buffer: &ReorderBuffer<T>, body: impl FnOnce()) {
    pool::mark_awaitable();
    pool.as_own_thread(|| buffer.close(unwind::catch(body).err().map(Interruption::Panicked)));
}

/// Has producers submit the outputs of `source` to `buffer`, which another thread consumes. While
/// the window is full, it occupies no thread of the pool or the scheduler.
pub(super) fn feed<'s, T: Send>(
    pool: &Arc<Registry>,
    source: ErasedSource<'s>,
    stages: &ErasedStages<'_, 's, T>,
    buffer: &ReorderBuffer<T>,
    demand: Demand,
) {
    let stop_state = stages.stop_state;
    let producers = Producers::new(pool, stages, buffer, source.len(), demand);
    let queue = producers.create_queue(source, false);
    share_queue(pool, &queue, &|batches| producers.run_batches(batches), &mut |team| {
        let _stop_on_panic = DropGuard::new((), |()| {
            if std::thread::panicking() {
                stop_state.stop_from(0);
                buffer.window.notify();
            }
        });
        let participate = |role| producers.run_batches(&mut Participant::join(&queue, team, role));
        loop {
            let version = buffer.window.get_version();
            if queue.is_finished() {
                return;
            } else if !queue.has_work() {
                buffer.window.wait(version);
            } else if let Some(scheduler) = stop_state.scheduler() {
                let outcome = pool::as_external_thread(pool, |_| {
                    task::call_on_scheduler(scheduler, stop_state.token(), &mut |_| {
                        participate(Role::Feeder)
                    })
                });
                if let Err(error) = outcome {
                    assert!(
                        !stop_state.is_needed(0),
                        "the scheduler of a parallel loop failed: {error}"
                    );
                    return;
                }
            } else if pool.always_admits_callers() || !pool.has_workers() {
                pool::try_enter(pool, &mut |_| participate(Role::Feeder));
            } else if pool::try_run_as_spare(pool, |_, _| participate(Role::Spare)) {
                // Every thread of the pool is waiting, possibly for this pipeline.
                pool::as_external_thread(pool, |_| queue.read_one());
            } else {
                let should_wait = &|| queue.has_work() && !pool.is_stalled();
                call_on_worker(pool, &|| participate(Role::Helper), &buffer.window, should_wait);
            }
        }
    });
    if let Err(payload) = queue.into_remainder().source {
        std::panic::resume_unwind(payload);
    }
}

/// Has a worker of `pool` call `f`, and waits for that call. It cancels the call if `should_wait`,
/// which it polls on `window`, returns false before the call starts.
fn call_on_worker(
    pool: &Arc<Registry>,
    f: &(dyn Fn() + Sync),
    window: &Window,
    should_wait: &dyn Fn() -> bool,
) {
    let call = &CancellableCall { f, is_pending: AtomicBool::new(true) };
    WorkGroup::default().run_and_wait(pool, None, call, Some(CostHint::Long), &mut |_| {
        let mut backoff = Backoff::default();
        loop {
            let version = window.get_version();
            if !call.has_work() || !should_wait() {
                return call.is_pending.store(false, Ordering::Relaxed);
            }
            window.wait_with_backoff(version, &mut backoff);
        }
    });
}

struct CancellableCall<'a> {
    f: &'a (dyn Fn() + Sync),
    /// The work group's lock orders the call and its owner's return, so `Relaxed`.
    is_pending: AtomicBool,
}

impl Work for CancellableCall<'_> {
    fn has_work(&self) -> bool {
        self.is_pending.load(Ordering::Relaxed)
    }

    fn help(&self, _: &WorkGroup, _: &Context<'_>) {
        if self.is_pending.swap(false, Ordering::Relaxed) {
            (self.f)();
        }
    }
}
