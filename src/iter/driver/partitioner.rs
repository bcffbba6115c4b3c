//! The unstarted positions of a shared operation.
//!
//! Each thread that takes part has a [`LocalRange`], and splits spans off its front. When the range
//! is empty, the thread steals the back half of another one. The source is therefore split
//! recursively, but only as often as a thread runs out of work.
//!
//! In a series of short loops a steal would take too long, so the owner [divides](Partitioner::divide)
//! the source at once. Each slot then gets the same part in every loop, and finds it in its cache.
//!
//! A search needs the early positions first, and an open-ended source has no middle. Such a source
//! starts in the shared `front` range, from which threads refill their own a little at a time.
//!
//! Each range has its own lock, and no thread holds two. A thread that sees `range_count == 0`
//! leaves. Only [`Partitioner::return_range`] raises it again, and its caller requests a helper.

use std::hash::BuildHasher;
use std::mem::{self, DropGuard, MaybeUninit};
use std::ops::Deref;
use std::ptr;

use foldhash::fast::FixedState;

use super::source_range::SourceRange;
use super::split_policy::SplitPolicy;
use crate::iter::pipeline::{OPEN_ENDED, Stop, StopState};
use crate::platform::clock::Nanos;
use crate::pool::SplitFlag;
use crate::sync::{self, AtomicBool, AtomicUsize, Mutex, OnceLock, Ordering, thread};

/// A refill takes the number of positions before the front, divided by this and by the number of
/// threads. A smaller value gives longer runs, and a larger one less work past a search's answer.
const REFILL_DIVISOR: usize = 8;

/// The ranges that a thief compares. More find a longer range, so that fewer steals follow, but
/// each costs its owner a cache miss.
const VICTIM_GROUP_LEN: usize = 16;

/// How long a thief leaves a few cheap positions to their owner: about what a steal costs both.
const SHORT_RANGE_DELAY: Nanos = 2_000;

/// A longer part of a divided source ends at a multiple of [`PART_ALIGNMENT`], so that two threads
/// seldom write one cache line. For a shorter one, that would unbalance the parts.
const MIN_ALIGNED_PART_LEN: usize = 16 * PART_ALIGNMENT;
const PART_ALIGNMENT: usize = 32;

/// Keeps its neighbours in different cache lines. Unlike alignment, it does not slow an allocation.
type Padding = MaybeUninit<[u8; 64]>;

/// The unstarted positions of one thread.
#[repr(C)]
pub(super) struct LocalRange<'s> {
    padding: Padding,
    /// The range's [`len_bound`](SourceRange::len_bound), written under the lock. A hint, so `Relaxed`.
    len: AtomicUsize,
    /// Set while the range has too few positions for the idle threads.
    split_flag: SplitFlag,
    /// Whether a thread uses this range. Clearing it pairs with setting it, so the next helper
    /// sees the `len` that the previous one has left.
    is_occupied: AtomicBool,
    range: Mutex<SourceRange<'s>>,
}

impl<'s> LocalRange<'s> {
    #[inline]
    fn new(is_occupied: bool) -> Self {
        Self {
            padding: Padding::uninit(),
            len: AtomicUsize::new(0),
            split_flag: SplitFlag::new(true),
            is_occupied: AtomicBool::new(is_occupied),
            range: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    /// Updates the hints after a change to `range`, which is this one's.
    #[inline]
    fn publish(&self, range: &SourceRange<'s>, policy: &SplitPolicy) {
        self.len.store(range.len_bound(), Ordering::Relaxed);
        self.split_flag.set(policy.needs_split(range));
    }

    /// Like [`publish`](Self::publish), before the range is shared. Returns whether it has positions.
    #[inline]
    fn publish_initial(&mut self, policy: &SplitPolicy) -> bool {
        let range = self.range.get_mut();
        self.len = AtomicUsize::new(range.len_bound());
        self.split_flag.set(policy.needs_split(range));
        !range.is_empty()
    }
}

/// The fields are in this order so that those which threads only read share their cache lines.
#[repr(C)]
pub(super) struct Partitioner<'a, 's> {
    stop_state: &'a StopState<'a>,
    policy: SplitPolicy,
    first_position: usize,
    /// Unless the source is divided, the first helper allocates them, as most short operations end
    /// before one arrives.
    helpers: OnceLock<Box<[LocalRange<'s>]>>,
    front: LocalRange<'s>,
    owner: LocalRange<'s>,
    padding: Padding,
    /// The non-empty ranges, including those that are moving between two threads. It guards no
    /// data, so `Relaxed`. A move increments it under the victim's lock, so it is not 0 meanwhile.
    range_count: AtomicUsize,
    end_padding: Padding,
}

impl<'a, 's> Partitioner<'a, 's> {
    /// A partitioner without positions, for an operation that starts at `first_position`.
    #[inline]
    pub(super) fn new(
        first_position: usize,
        policy: SplitPolicy,
        stop_state: &'a StopState<'a>,
    ) -> Self {
        Self {
            stop_state,
            policy,
            first_position,
            helpers: OnceLock::new(),
            front: LocalRange::new(true),
            owner: LocalRange::new(true),
            padding: Padding::uninit(),
            range_count: AtomicUsize::new(0),
            end_padding: Padding::uninit(),
        }
    }

    /// Takes the positions of `unstarted`, as the owner's range or as the front.
    #[inline]
    pub(super) fn assign(&mut self, unstarted: &mut SourceRange<'s>, stop: Stop) {
        let uses_front = match stop {
            Stop::Never => unstarted.len == OPEN_ENDED,
            Stop::Later => true,
            Stop::All => false,
        };
        let local = if uses_front { &mut self.front } else { &mut self.owner };
        mem::swap(local.range.get_mut(), unstarted);
        self.range_count = AtomicUsize::new(local.publish_initial(&self.policy).into());
    }

    /// Takes the positions of `unstarted`: about `owner_len` for the owner, and equal parts for the
    /// others.
    pub(super) fn divide(&mut self, unstarted: &mut SourceRange<'s>, owner_len: usize) {
        let mut helpers = self.create_helper_ranges();
        let mut range_count = 0;
        let mut part_len = owner_len;
        let locals = [&mut self.owner].into_iter().chain(&mut helpers);
        for (later_count, local) in (0..self.policy.team_size).rev().zip(locals) {
            if unstarted.is_empty() {
                break;
            }
            if later_count > 0 && part_len >= MIN_ALIGNED_PART_LEN {
                part_len -= (unstarted.start + part_len) % PART_ALIGNMENT;
            }
            let part = local.range.get_mut();
            unstarted.move_front(part_len, part);
            part.running_len = 0;
            range_count += usize::from(local.publish_initial(&self.policy));
            part_len = unstarted.len.div_ceil(later_count.max(1));
        }
        debug_assert!(unstarted.is_empty());
        self.range_count = AtomicUsize::new(range_count);
        self.helpers.get_or_init(|| helpers);
    }

    /// Creates one range for each thread of the team, since the owner may return as a helper.
    fn create_helper_ranges(&self) -> Box<[LocalRange<'s>]> {
        (0..self.policy.team_size).map(|_| LocalRange::new(false)).collect()
    }

    /// Drops the unstarted positions.
    pub(super) fn clear(&mut self) {
        *self = Self::new(self.first_position, self.policy, self.stop_state);
    }

    #[inline]
    pub(super) fn owner_range(&self) -> &LocalRange<'s> {
        &self.owner
    }

    /// Gives a helper a range until the result is dropped, that at `index_hint` if it is free. The
    /// range may hold positions already. At most `team_size` helpers may call this at a time.
    pub(super) fn occupy_helper_range(
        &self,
        index_hint: usize,
    ) -> impl Deref<Target = &LocalRange<'s>> {
        let ranges = self.helpers.get_or_init(|| self.create_helper_ranges());
        let mut candidates = ranges.iter().skip(index_hint).chain(ranges.iter().cycle());
        let range = candidates.find(|range| !range.is_occupied.swap(true, Ordering::Acquire));
        let range = range.expect("an operation with a helper has a range for it");
        DropGuard::new(range, |range| range.is_occupied.store(false, Ordering::Release))
    }

    #[inline]
    pub(super) fn policy(&self) -> &SplitPolicy {
        &self.policy
    }

    /// Makes the unstarted rest of a span stealable again. `local` must be empty.
    pub(super) fn return_range(&self, local: &LocalRange<'s>, rest: &mut SourceRange<'s>) {
        self.range_count.fetch_add(1, Ordering::Relaxed);
        rest.running_len = 0;
        self.store(local, rest);
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.range_count.load(Ordering::Relaxed) > 0
            && self.stop_state.may_start(self.first_position)
    }

    /// About how many positions the thread of `local` would still run without help.
    #[inline]
    pub(super) fn remaining_len(&self, local: &LocalRange<'s>) -> usize {
        local.len().saturating_add(self.front.len())
    }

    /// The flag that is set once idle threads can no longer get enough work from `local` or the
    /// front.
    #[inline]
    pub(super) fn split_flag<'r>(&'r self, local: &'r LocalRange<'s>) -> &'r SplitFlag {
        if self.front.split_flag.is_set() { &local.split_flag } else { &self.front.split_flag }
    }

    /// Moves at most `target_len` positions from `local` to the empty range `span`. Returns false if
    /// `local` has none that are needed.
    #[inline]
    pub(super) fn take_span(
        &self,
        local: &LocalRange<'s>,
        target_len: usize,
        span: &mut SourceRange<'s>,
    ) -> bool {
        local.len() > 0
            && self.split(local, false, |range| self.split_span(range, target_len, span))
    }

    #[inline]
    fn split_span(
        &self,
        range: &mut SourceRange<'s>,
        target_len: usize,
        span: &mut SourceRange<'s>,
    ) {
        let span_len = self.policy.get_span_len(range, self.front.len(), target_len);
        self.policy.split_span(range, span_len, span);
    }

    /// Moves positions from the front or from a victim to the empty `local`, and their first span to
    /// `span`. Returns false if no needed position is unstarted. It calls `before_delay` if it is
    /// about to wait.
    #[inline(never)]
    pub(super) fn acquire_range(
        &self,
        local: &LocalRange<'s>,
        target_len: usize,
        span: &mut SourceRange<'s>,
        before_delay: &mut dyn FnMut(),
    ) -> bool {
        let range = &mut SourceRange::default();
        let mut has_waited = false;
        while self.has_work() {
            if !self.refill(target_len, range) {
                let Some(victim) = self.select_victim(local, span.start) else {
                    // The only positions left are moving between two other threads.
                    thread::yield_now();
                    continue;
                };
                let has_owner = victim.is_occupied.load(Ordering::Relaxed);
                if has_owner
                    && !has_waited
                    && self.policy.is_too_short_to_steal(victim.len(), target_len)
                {
                    has_waited = true;
                    before_delay();
                    sync::spin(SHORT_RANGE_DELAY, || !self.has_work());
                    continue;
                }
                if !self.steal(victim, has_owner, target_len, range) {
                    continue;
                }
            }
            // An open-ended source may turn out to have ended.
            if !range.is_empty() {
                self.split_span(range, target_len, span);
            }
            if range.is_empty() {
                self.range_count.fetch_sub(1, Ordering::Relaxed);
            } else {
                self.store(local, range);
            }
            return true;
        }
        false
    }

    /// Moves part of `victim` to `stolen`, or all of it if no thread uses it.
    fn steal(
        &self,
        victim: &LocalRange<'s>,
        has_owner: bool,
        target_len: usize,
        stolen: &mut SourceRange<'s>,
    ) -> bool {
        self.split(victim, true, |range| {
            if has_owner {
                self.policy.split_for_thief(range, target_len, stolen);
            } else {
                mem::swap(range, stolen);
                stolen.restart();
            }
        })
    }

    /// Moves positions from the front to `range`.
    fn refill(&self, target_len: usize, range: &mut SourceRange<'s>) -> bool {
        if self.front.len() == 0 {
            return false;
        }
        self.split(&self.front, true, |front| {
            let span_len = self.policy.get_span_len(front, 0, target_len);
            // An open-ended source may create its items as it is split, which costs memory.
            let done_len =
                if front.len == OPEN_ENDED { 0 } else { front.start - self.first_position };
            let refill_len = span_len.max(done_len / (REFILL_DIVISOR * self.policy.team_size));
            front.move_front(self.policy.round_front_len(front, refill_len), range);
        })
    }

    /// Compares the ranges in groups, from a pseudo-random one on, and returns the longest range of
    /// the first group that has any.
    fn select_victim(&self, thief: &LocalRange<'s>, seed: usize) -> Option<&LocalRange<'s>> {
        let helpers = self.helpers.get().map_or(&[][..], |ranges| ranges);
        let group_count = helpers.len() / VICTIM_GROUP_LEN + 1;
        let first_group = match group_count {
            1 => 0,
            _ => {
                FixedState::default().hash_one((ptr::from_ref(thief), seed)) as usize % group_count
            }
        };
        (first_group..group_count).chain(0..first_group).find_map(|group| {
            // The index after the last helper stands for the owner.
            let indices = group * VICTIM_GROUP_LEN..(group + 1) * VICTIM_GROUP_LEN;
            let candidates = indices.take_while(|index| *index <= helpers.len());
            let candidates = candidates.map(|index| helpers.get(index).unwrap_or(&self.owner));
            candidates.max_by_key(|range| range.len()).filter(|longest| longest.len() > 0)
        })
    }

    /// Under the lock of `local`, has `take_part` remove a part of its range, which stays in
    /// `range_count` if `is_transfer`. Returns false if the range is empty, or needless and dropped.
    #[inline]
    fn split(
        &self,
        local: &LocalRange<'s>,
        is_transfer: bool,
        take_part: impl FnOnce(&mut SourceRange<'s>),
    ) -> bool {
        let mut range = local.range.lock();
        if range.is_empty() {
            return false;
        }
        if !self.stop_state.may_start(range.start) {
            let needless = range.source.take();
            local.publish(&range, &self.policy);
            self.range_count.fetch_sub(1, Ordering::Relaxed);
            // Dropping the items runs user code.
            drop(range);
            drop(needless);
            return false;
        }
        take_part(&mut range);
        match (range.is_empty(), is_transfer) {
            (false, true) => _ = self.range_count.fetch_add(1, Ordering::Relaxed),
            (true, false) => _ = self.range_count.fetch_sub(1, Ordering::Relaxed),
            _ => {}
        }
        local.publish(&range, &self.policy);
        true
    }

    /// Moves the positions of `new_range` to the empty `local`.
    fn store(&self, local: &LocalRange<'s>, new_range: &mut SourceRange<'s>) {
        let mut range = local.range.lock();
        debug_assert!(range.is_empty(), "a range replaces unstarted positions");
        mem::swap(&mut *range, new_range);
        local.publish(&range, &self.policy);
    }
}
