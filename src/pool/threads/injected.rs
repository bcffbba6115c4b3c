//! The job loop of an injected thread, which works without a slot.

use crate::pool::scheduler::context::{Context, ThreadRole};
use crate::pool::scheduler::find_job::{self, JobFilter};
use crate::pool::scheduler::registry::Registry;
use crate::sync::Arc;

/// Runs the injected thread `index`, which is at least `num_threads`, until it retires.
pub(super) fn thread_main(pool: &Arc<Registry>, index: usize) {
    pool.config.run_auxiliary_thread(index, || {
        find_job::seed_victim_choice(index + 1);
        loop {
            while Context::enter(pool, None, ThreadRole::Injected, run_jobs) {}
            pool.threads.transition_to_idle();
            pool.wake_workers_if_finished();
            let injected_index = index - pool.num_threads();
            if !pool.threads.wait_for_activation(injected_index, pool.config.idle_timeout) {
                return;
            }
        }
    });
}

/// Runs jobs. Returns true if it stopped only because a job asked for its thread index, so that the
/// next job starts in a new context, without a slot.
fn run_jobs(cx: &Context<'_>) -> bool {
    while let Some(found) = find_job::find_job(cx, JobFilter::Injected, None) {
        found.run(cx);
        if cx.has_requested_slot() {
            return true;
        }
    }
    false
}
