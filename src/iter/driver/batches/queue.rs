//! The serial input of a pipeline: it cuts a source into batches, in order and within a [`Window`].
//!
//! A stream's `split_at` may block, so it is called without the lock, and yields one position. To
//! get more for each turn at the stream, a thread *reads ahead*: it fills a buffer while the source
//! stays in the queue. The stream may block until the buffered items have been processed, so a
//! read-ahead that takes longer than [`FIRST_TIMEOUT`] is *stalled*, and another participant splits
//! those items off. For that reason a read-ahead starts only if there is a second participant, and
//! the last waiting one does not leave before it ends.

use std::collections::VecDeque;
use std::mem::{self, DropGuard};

use super::window::{FIRST_TIMEOUT, Window};
use crate::iter::driver::erased_source::ErasedSource;
use crate::iter::pipeline::{OPEN_ENDED, StopState};
use crate::pool;
use crate::sync::{AtomicBool, CoarseInstant, Mutex, MutexGuard, Ordering};
use crate::unwind::{self, Payload};

/// After a stall, the limit on a read-ahead doubles each time this many positions have been read.
/// With fewer, a channel that the pipeline refills stalls more often. With more, a stream recovers
/// more slowly from a single pause.
const READ_RECOVERY_LEN: usize = 2048;

/// Consecutive positions that one participant has claimed.
pub(crate) struct Batch<'s> {
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) source: ErasedSource<'s>,
}

/// Why no batch can be claimed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClaimError {
    /// The source has ended, or no more of it is needed.
    Ended,
    WindowFull,
    /// Another thread must read first. It notifies the window when it has.
    Reading,
    /// Another thread is reading ahead, and may stall without a notification.
    ReadingAhead,
}

/// Why a participant leaves.
#[derive(Clone, Copy)]
pub(super) enum LeaveReason {
    Forced,
    /// Its thread or its slot is needed for other work.
    Yield,
    /// It could claim nothing at this version of the window.
    Idle {
        version: usize,
    },
}

/// How a participant may read from a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReadPolicy {
    Unrestricted,
    /// With its slots suspended, because the consumer that the stream waits for may need them.
    Suspended,
    Never,
    /// Like `Suspended`, but one position, and only if all earlier ones have been delivered. This
    /// thread delivers the results that the stream may wait for.
    IfDelivered {
        delivered_end: usize,
    },
}

/// What the user of a [`BatchQueue`] does with the batches.
#[derive(Clone, Copy)]
pub(crate) struct QueueOptions {
    /// Whether idle threads can split a running batch. If not, batches shrink towards the end.
    pub(crate) is_splittable: bool,
    /// Whether the owner reads under [`ReadPolicy::IfDelivered`]. Helpers then keep one batch ready
    /// for it.
    pub(crate) reads_for_owner: bool,
    /// Whether a helper loses a stage state by leaving. It then waits for a blocked stream.
    pub(crate) has_thread_state: bool,
}

#[derive(Clone, Copy)]
enum ReadState {
    Idle,
    /// The reader has taken the source out of the queue.
    Single,
    /// At most `unsplit_len` more positions will become available without blocking.
    Ahead {
        started: CoarseInstant,
        unsplit_len: usize,
    },
}

pub(crate) struct BatchQueue<'a, 's> {
    pub(super) window: &'a Window,
    pub(super) stop_state: &'a StopState<'a>,
    pub(super) options: QueueOptions,
    team_size: usize,
    /// Ends a read-ahead after its current item. A stale value only delays that, so `Relaxed`.
    is_read_interrupted: AtomicBool,
    state: Mutex<QueueState<'s>>,
}

struct QueueState<'s> {
    /// The positions from `split_end` on.
    rest: Option<ErasedSource<'s>>,
    /// The positions `claimed_end..split_end`. Only a stream has any.
    ready: VecDeque<ErasedSource<'s>>,
    claimed_end: usize,
    split_end: usize,
    /// Helpers may claim the positions before this one, even if the window is full.
    lookahead_end: usize,
    read_state: ReadState,
    /// Whether the last read-ahead returned fewer positions than requested.
    was_read_short: bool,
    /// Where the last stall ended, and the limit on a read-ahead that starts there.
    last_stall: Option<(usize, usize)>,
    participant_count: usize,
    /// The participants that are waiting for a read to end.
    waiter_count: usize,
    is_helper_requested: bool,
    /// A panic at position `split_end`, usually of the source.
    panic: Option<Payload>,
}

type StateGuard<'a, 's> = MutexGuard<'a, QueueState<'s>>;

/// What is left of a [`BatchQueue`] after its last participant has left.
pub(crate) struct Remainder<'s> {
    /// The first position that was not split off.
    pub(crate) start: usize,
    pub(crate) source: Result<Option<ErasedSource<'s>>, Payload>,
}

impl<'a, 's> BatchQueue<'a, 's> {
    pub(crate) fn new(
        source: ErasedSource<'s>,
        window: &'a Window,
        stop_state: &'a StopState<'a>,
        team_size: usize,
        options: QueueOptions,
    ) -> Self {
        let state = Mutex::new(QueueState {
            rest: (source.len() > 0).then_some(source),
            ready: VecDeque::new(),
            claimed_end: 0,
            split_end: 0,
            lookahead_end: 0,
            read_state: ReadState::Idle,
            was_read_short: false,
            last_stall: None,
            participant_count: 0,
            waiter_count: 0,
            is_helper_requested: false,
            panic: None,
        });
        let is_read_interrupted = AtomicBool::new(false);
        Self { window, stop_state, options, team_size, is_read_interrupted, state }
    }

    pub(crate) fn into_remainder(self) -> Remainder<'s> {
        let QueueState { rest, split_end, panic, .. } = self.state.into_inner();
        Remainder { start: split_end, source: panic.map_or(Ok(rest), Err) }
    }

    /// Ends the source at the positions split off so far, with a panic that belongs to no batch.
    pub(crate) fn record_panic(&self, payload: Payload) {
        self.stop_state.close();
        let earlier = self.state.lock().panic.replace(payload);
        unwind::discard(earlier);
    }

    /// The first position that has not been claimed.
    pub(crate) fn get_claimed_end(&self) -> usize {
        self.state.lock().claimed_end
    }

    /// Claims the next batch, of about `max_len` positions at most. The flag in the result says
    /// whether the caller must request a helper.
    pub(super) fn try_claim(
        &self,
        max_len: usize,
        policy: ReadPolicy,
    ) -> Result<(Batch<'s>, bool), ClaimError> {
        let mut state = self.state.lock();
        loop {
            let capacity = self.get_capacity(&state, policy);
            let keeps_one =
                self.options.reads_for_owner && !matches!(policy, ReadPolicy::IfDelivered { .. });
            let is_ready = state.ready.len() > usize::from(keeps_one && capacity.is_ok());
            let batch = if is_ready {
                self.split_ready(&mut state, max_len)
            } else if matches!(capacity, Err(ClaimError::ReadingAhead)) {
                self.split_stalled(&mut state)?;
                None
            } else if state.rest.as_ref().is_some_and(may_block) {
                state = self.read(state, max_len.min(capacity?), policy);
                None
            } else {
                self.split_rest(&mut state, max_len.min(capacity?))
            };
            if let Some(source) = batch {
                let batch = Batch { start: state.claimed_end, len: source.len(), source };
                state.claimed_end += batch.len;
                if state.ready.is_empty() {
                    state.split_end = state.claimed_end;
                }
                // A position that a helper has read past the window must not extend the lookahead.
                let is_in_window = !is_ready || self.window.get_remaining_len(batch.start) > 0;
                if is_in_window && matches!(policy, ReadPolicy::IfDelivered { .. }) {
                    self.open_lookahead(&mut state);
                }
                return Ok((batch, self.mark_helper_requested(&mut state)));
            }
        }
    }

    /// The window cannot move while its consumer runs a batch. So that the other threads stay busy
    /// however long that takes, each may claim one position after it, if that may be needed.
    fn open_lookahead(&self, state: &mut QueueState<'s>) {
        let end = state.claimed_end.saturating_add(self.team_size - 1);
        state.lookahead_end = end.min(self.window.get_lookahead_limit());
        let lookahead_len = state.lookahead_end.saturating_sub(state.claimed_end);
        if self.window.get_remaining_len(state.claimed_end) < lookahead_len {
            self.window.notify();
        }
    }

    /// Reads one position of a stream for a participant that may not, unless one is ready.
    pub(crate) fn read_one(&self) {
        let state = self.state.lock();
        let is_stream = state.rest.as_ref().is_some_and(may_block);
        let policy = ReadPolicy::Unrestricted;
        if is_stream && state.ready.is_empty() && self.get_capacity(&state, policy).is_ok() {
            drop(self.read(state, 1, policy));
        }
    }

    /// The number of positions that may be split from the rest now. It is not zero.
    fn get_capacity(
        &self,
        state: &QueueState<'s>,
        policy: ReadPolicy,
    ) -> Result<usize, ClaimError> {
        let may_start = self.stop_state.may_start(state.split_end);
        match state.read_state {
            ReadState::Ahead { .. } => {
                if !may_start {
                    self.is_read_interrupted.store(true, Ordering::Relaxed);
                }
                return Err(ClaimError::ReadingAhead);
            }
            ReadState::Single => return Err(ClaimError::Reading),
            ReadState::Idle => {}
        }
        let rest = state.rest.as_ref().filter(|_| may_start).ok_or(ClaimError::Ended)?;
        let has_lookahead = state.split_end < state.lookahead_end
            && !matches!(policy, ReadPolicy::IfDelivered { .. });
        let capacity = self.window.get_capacity(state.split_end).max(has_lookahead.into());
        match (capacity, policy) {
            (0, _) => Err(ClaimError::WindowFull),
            (_, ReadPolicy::IfDelivered { delivered_end }) if may_block(rest) => {
                if delivered_end == state.split_end { Ok(1) } else { Err(ClaimError::Reading) }
            }
            (_, ReadPolicy::Never) if may_block(rest) => Err(ClaimError::Reading),
            (capacity, _) => Ok(capacity),
        }
    }

    /// Shortens a batch that no thread could split, so that each thread can get two of the
    /// `remaining_len` positions.
    fn limit_to_share(&self, len: usize, remaining_len: usize) -> usize {
        if self.options.is_splittable {
            return len;
        }
        len.min(remaining_len.div_ceil(2 * self.team_size))
    }

    /// Splits a batch from a source that does not block.
    fn split_rest(&self, state: &mut QueueState<'s>, max_len: usize) -> Option<ErasedSource<'s>> {
        let remaining_len = state.rest.as_ref()?.len();
        let mut len = self.limit_to_share(max_len, remaining_len);
        if !self.options.is_splittable {
            // Each such batch is one run.
            let min_len = self.stop_state.min_run_len();
            len = len.min(self.stop_state.max_run_len()).max(min_len);
            if remaining_len.saturating_sub(len) < min_len {
                len = remaining_len;
            }
        }
        split_or_record(&mut state.rest, len, &mut state.panic)
    }

    fn split_ready(&self, state: &mut QueueState<'s>, max_len: usize) -> Option<ErasedSource<'s>> {
        let mut first = state.ready.pop_front();
        let ready_len = state.split_end - state.claimed_end;
        let len =
            if state.was_read_short { self.limit_to_share(max_len, ready_len) } else { max_len };
        let batch = split_or_record(&mut first, len.max(1), &mut state.panic);
        if let Some(remainder) = first {
            state.ready.push_front(remainder);
        } else if batch.is_none() {
            // The split has panicked and lost its positions, so the source ends before them.
            self.stop_state.close();
            state.split_end = state.claimed_end;
            unwind::discard(mem::take(&mut state.ready));
        }
        batch
    }

    /// Makes the buffered positions of a stalled read-ahead ready, and ends it after its next item.
    fn split_stalled(&self, state: &mut QueueState<'s>) -> Result<(), ClaimError> {
        let ReadState::Ahead { started, .. } = state.read_state else { return Ok(()) };
        if u128::from(started.elapsed()) < FIRST_TIMEOUT.as_nanos() {
            return Err(ClaimError::ReadingAhead);
        }
        self.is_read_interrupted.store(true, Ordering::Relaxed);
        let len = state.split_buffered();
        if len == 0 {
            return Err(ClaimError::ReadingAhead);
        }
        state.was_read_short = true;
        state.last_stall = Some((state.split_end, len.div_ceil(2)));
        Ok(())
    }

    /// Reads at most `max_len` positions of a stream without the lock, and makes them ready.
    fn read<'q>(
        &'q self,
        mut state: StateGuard<'q, 's>,
        max_len: usize,
        policy: ReadPolicy,
    ) -> StateGuard<'q, 's> {
        let len = state.limit_read_len(max_len);
        let may_read_ahead = len > 1 && state.participant_count > 1;
        let read_ahead = match &mut state.rest {
            Some(rest) if may_read_ahead => rest.start_read_ahead(len),
            _ => None,
        };
        if let Some(mut read_ahead) = read_ahead {
            self.is_read_interrupted.store(false, Ordering::Relaxed);
            state.read_state = ReadState::Ahead { started: CoarseInstant::now(), unsplit_len: len };
            drop(state);
            let outcome =
                unwind::catch(|| run_read(policy, &mut || read_ahead(&self.is_read_interrupted)));
            state = self.state.lock();
            state.was_read_short = state.split_buffered() < len;
            drop(read_ahead);
            if let Err(payload) = outcome {
                unwind::discard((state.panic.replace(payload), state.rest.take()));
            }
        } else {
            state.read_state = ReadState::Single;
            let mut rest = state.rest.take();
            drop(state);
            let mut front = None;
            let mut panic = None;
            run_read(policy, &mut || front = split_or_record(&mut rest, max_len, &mut panic));
            state = self.state.lock();
            state.rest = rest;
            if let Some(payload) = panic {
                unwind::discard(state.panic.replace(payload));
            }
            state.push_ready(front);
        }
        state.read_state = ReadState::Idle;
        self.window.notify();
        state
    }

    /// Whether a thread that joined now would be of use.
    fn needs_helper(&self, state: &QueueState<'s>) -> bool {
        let has_batch = || match self.get_capacity(state, ReadPolicy::Unrestricted) {
            Ok(_) | Err(ClaimError::ReadingAhead) => true,
            Err(_) => !state.ready.is_empty(),
        };
        state.participant_count < self.team_size && state.waiter_count == 0 && has_batch()
    }

    fn mark_helper_requested(&self, state: &mut QueueState<'s>) -> bool {
        let must_request = !state.is_helper_requested
            && self.needs_helper(state)
            && self.stop_state.thread_limit().is_none_or(|limit| limit.has_free_permit());
        state.is_helper_requested |= must_request;
        must_request
    }

    /// Returns whether the caller must request a helper. At most one request is outstanding.
    pub(crate) fn should_request_helper(&self) -> bool {
        self.mark_helper_requested(&mut self.state.lock())
    }

    /// As [`Work::has_work`](crate::pool::Work::has_work).
    pub(crate) fn has_work(&self) -> bool {
        let mut state = self.state.lock();
        let needs_helper = self.needs_helper(&state);
        // The caller may hold the outstanding request, which it drops if no helper is needed.
        state.is_helper_requested &= needs_helper;
        needs_helper
    }

    /// Whether no participant is present, and none will ever be needed.
    pub(crate) fn is_finished(&self) -> bool {
        let state = self.state.lock();
        state.participant_count == 0
            && state.ready.is_empty()
            && self.get_capacity(&state, ReadPolicy::Unrestricted) == Err(ClaimError::Ended)
    }

    /// Registers a participant, unless the team is complete.
    pub(super) fn try_join(&self) -> bool {
        let mut state = self.state.lock();
        state.is_helper_requested = false;
        let has_capacity = state.participant_count < self.team_size;
        state.participant_count += usize::from(has_capacity);
        has_capacity
    }

    /// Unregisters a participant, and returns whether it did. Unless that is forced, it refuses if a
    /// read-ahead would be left without a waiter.
    pub(super) fn try_leave(&self, reason: LeaveReason) -> bool {
        let mut state = self.state.lock();
        let is_last_waiter =
            matches!(state.read_state, ReadState::Ahead { .. }) && state.waiter_count == 0;
        let must_stay = match reason {
            LeaveReason::Forced => false,
            LeaveReason::Yield => is_last_waiter,
            // Whoever has made a batch available may have found the team complete.
            LeaveReason::Idle { version } => is_last_waiter || self.window.get_version() != version,
        };
        if must_stay {
            return false;
        }
        state.participant_count -= 1;
        // A request in the leaving thread's local queue is cancelled as it leaves.
        state.is_helper_requested = false;
        drop(state);
        self.window.notify();
        true
    }

    /// Counts this participant as a waiter while `wait` runs.
    pub(super) fn as_waiter<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.state.lock().waiter_count += 1;
        let _unregister = DropGuard::new((), |()| self.state.lock().waiter_count -= 1);
        wait()
    }
}

impl<'s> QueueState<'s> {
    fn push_ready(&mut self, part: Option<ErasedSource<'s>>) -> usize {
        let len = part.as_ref().map_or(0, ErasedSource::len);
        self.split_end += len;
        self.ready.extend(part);
        len
    }

    /// Makes the positions that a read-ahead has buffered ready, and returns their number.
    fn split_buffered(&mut self) -> usize {
        let ReadState::Ahead { started, unsplit_len: unsplit_len @ 1.. } = self.read_state else {
            return 0;
        };
        let part = split_or_record(&mut self.rest, unsplit_len, &mut self.panic);
        let len = self.push_ready(part);
        self.read_state = ReadState::Ahead { started, unsplit_len: unsplit_len - len };
        len
    }

    fn limit_read_len(&self, max_len: usize) -> usize {
        let Some((stall_end, stall_limit)) = self.last_stall else { return max_len };
        let doublings =
            ((self.split_end - stall_end) / READ_RECOVERY_LEN).min(usize::BITS as usize);
        max_len.min(stall_limit.saturating_mul(2_usize.saturating_pow(doublings as u32)))
    }
}

fn may_block(source: &ErasedSource<'_>) -> bool {
    source.len() == OPEN_ENDED && source.is_stream()
}

/// Takes between 1 and `len` positions from `rest`, and stores a panic of the source in `panic`.
fn split_or_record<'s>(
    rest: &mut Option<ErasedSource<'s>>,
    len: usize,
    panic: &mut Option<Payload>,
) -> Option<ErasedSource<'s>> {
    let split = || {
        let mut front = None;
        ErasedSource::move_prefix(rest, len, &mut front);
        front
    };
    unwind::catch(split).unwrap_or_else(|payload| {
        unwind::discard((panic.replace(payload), rest.take()));
        None
    })
}

fn run_read(policy: ReadPolicy, read: &mut dyn FnMut()) {
    if policy == ReadPolicy::Unrestricted {
        return read();
    }
    pool::with_current_pool(|pool| {
        // On a pool that always admits callers, no thread runs items in a borrowed slot.
        if pool.always_admits_callers() {
            return read();
        }
        pool::with_slots_suspended(|| pool::as_external_thread(pool, |_| read()));
    });
}
