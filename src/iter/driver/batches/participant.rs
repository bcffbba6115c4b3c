//! One thread's loop over a [`BatchQueue`], and the team that runs those loops.

use super::queue::{Batch, BatchQueue, ClaimError, LeaveReason, ReadPolicy};
use super::window::Backoff;
use crate::iter::driver::cost::block_sizer::{BlockSizer, WAKE_THRESHOLD};
use crate::iter::driver::team::{Team, TeamWork, run_team};
use crate::pool::{self, Context, CostHint, Registry};
use crate::sync::{Arc, CoarseInstant};
use crate::unwind::Payload;

/// The most that a batch grows over the thread's previous one. A larger factor reaches full speed
/// sooner, and trusts fewer items to predict the cost of more.
const MAX_GROWTH: usize = 16;

/// Runs the batches of a participant with a new stage state. It catches its own panics.
type RunBatches<'a, 's> = &'a (dyn Fn(&mut Participant<'_, 's>) + Sync);

/// What a participant does when it cannot claim a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It waits until the source has ended.
    Owner,
    /// It returns to the pool, which it also does for other work that is waiting there.
    Helper,
    /// It returns to the loop of a feeder thread.
    Feeder,
    /// It returns at once, and never reads, because it runs in the slot of a waiting thread.
    Spare,
}

/// A thread that is registered with a queue. As an iterator, it claims batches.
pub(crate) struct Participant<'a, 's> {
    queue: &'a BatchQueue<'a, 's>,
    team: &'a Team<'a>,
    role: Role,
    is_registered: bool,
    joined_at: CoarseInstant,
    sizer: BlockSizer,
    /// The length of the batch that is running, or 0.
    running_len: usize,
    max_len: usize,
}

impl<'a, 's> Participant<'a, 's> {
    /// If the team is already complete, the participant yields no batch.
    pub(crate) fn join(queue: &'a BatchQueue<'a, 's>, team: &'a Team<'a>, role: Role) -> Self {
        let is_registered = queue.try_join();
        let sizer = BlockSizer::start_shared(usize::MAX);
        Self {
            queue,
            team,
            role,
            is_registered,
            joined_at: CoarseInstant::now(),
            sizer,
            running_len: 0,
            max_len: 1,
        }
    }

    /// Sizes the next batch by the time since the last one was claimed.
    pub(crate) fn finish_batch(&mut self) {
        if self.running_len > 0 {
            self.sizer.record(self.running_len);
            self.max_len = self.sizer.block_len().min(self.running_len.saturating_mul(MAX_GROWTH));
            self.running_len = 0;
        }
    }

    /// Claims a batch without waiting for another thread. It may block in a stream.
    pub(crate) fn try_claim(&mut self, policy: ReadPolicy) -> Result<Batch<'s>, ClaimError> {
        if self.running_len > 0 {
            self.finish_batch();
        } else {
            self.sizer.resume();
        }
        let claim = self.queue.try_claim(self.max_len, policy);
        // The flag is read for each inner item, so it is written only to change it.
        let split_flag = &self.queue.window.split_flag;
        if split_flag.is_set() != claim.is_err() {
            split_flag.set(claim.is_err());
        }
        let (batch, needs_helper) = claim?;
        if needs_helper {
            self.team.request_helpers(1, self.get_cost_hint());
        }
        self.running_len = batch.len;
        Ok(batch)
    }

    /// Requests a helper if one could claim a batch. Call it after moving the window.
    pub(crate) fn request_helper(&self) {
        if self.queue.should_request_helper() {
            self.team.request_helpers(1, self.get_cost_hint());
        }
    }

    fn get_cost_hint(&self) -> CostHint {
        if self.joined_at.elapsed() < WAKE_THRESHOLD { CostHint::Unknown } else { CostHint::Long }
    }

    /// See [`BatchQueue::record_panic`].
    pub(crate) fn record_panic(&self, payload: Payload) {
        self.queue.record_panic(payload);
    }

    fn try_leave(&mut self, reason: LeaveReason) -> bool {
        self.is_registered = !self.queue.try_leave(reason);
        !self.is_registered
    }

    fn should_yield(&self) -> bool {
        self.role == Role::Helper
            && Context::with_current(|cx| cx.is_some_and(|cx| self.team.should_yield(cx)))
    }
}

impl<'s> Iterator for Participant<'_, 's> {
    type Item = Batch<'s>;

    fn next(&mut self) -> Option<Batch<'s>> {
        if !self.is_registered || (self.should_yield() && self.try_leave(LeaveReason::Yield)) {
            return None;
        }
        let queue = self.queue;
        let window = queue.window;
        let policy = match self.role {
            Role::Spare => ReadPolicy::Never,
            // A scheduler's task may be running in the slot of a thread that waits for it.
            _ if queue.stop_state.scheduler().is_some() => ReadPolicy::Suspended,
            _ => ReadPolicy::Unrestricted,
        };
        let mut backoff = Backoff::default();
        loop {
            let version = window.get_version();
            let error = match self.try_claim(policy) {
                Ok(batch) => return Some(batch),
                Err(ClaimError::Ended) => return None,
                Err(error) => error,
            };
            if self.role == Role::Spare && self.try_leave(LeaveReason::Yield) {
                return None;
            }
            if queue.as_waiter(|| pool::spin_until(|| window.get_version() != version)) {
                continue;
            }
            let keeps_state = queue.options.has_thread_state && error != ClaimError::WindowFull;
            if self.role != Role::Owner
                && !keeps_state
                && self.try_leave(LeaveReason::Idle { version })
            {
                return None;
            }
            queue.as_waiter(|| match error {
                ClaimError::Reading => window.wait(version),
                _ => window.wait_with_backoff(version, &mut backoff),
            });
        }
    }
}

impl Drop for Participant<'_, '_> {
    fn drop(&mut self) {
        if self.is_registered {
            self.queue.try_leave(LeaveReason::Forced);
        }
    }
}

struct QueueWork<'a, 's> {
    queue: &'a BatchQueue<'a, 's>,
    run_batches: RunBatches<'a, 's>,
}

impl TeamWork for QueueWork<'_, '_> {
    fn has_work(&self) -> bool {
        self.queue.has_work()
    }

    fn help(&self, team: &Team<'_>, _: &Context<'_>) {
        (self.run_batches)(&mut Participant::join(self.queue, team, Role::Helper));
    }
}

/// Runs `owner_part` on this thread while helpers may `run_batches` of `queue`, and waits for the
/// helpers. `owner_part` must leave no batch to claim.
pub(crate) fn share_queue<'s>(
    pool: &Arc<Registry>,
    queue: &BatchQueue<'_, 's>,
    run_batches: RunBatches<'_, 's>,
    owner_part: &mut dyn FnMut(&Team<'_>),
) {
    let work = &QueueWork { queue, run_batches };
    Context::with_current_in(pool, |cx| {
        run_team(pool, cx, queue.stop_state, work, None, owner_part);
    });
}
