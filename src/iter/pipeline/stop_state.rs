//! Early termination. Answers, errors, panics and cancellation all lower one limit on positions.

use super::options::Options;
use super::thread_limit::ThreadLimit;
use crate::sync::{AtomicBool, AtomicUsize, Ordering};
use crate::task::{CancellationToken, SchedulerHandle};

/// Which positions of one operation are still needed, and the options in force for it.
///
/// Each inner pipeline has its own, linked to that of the operation around it, so a stop reaches
/// every loop of a terminal call.
pub struct StopState<'a> {
    /// The options of the outermost pipeline.
    options: &'a Options,
    /// For an inner pipeline: the outer operation, and the start of the block that contains it.
    parent: Option<(&'a StopState<'a>, usize)>,
    degree: usize,
    /// Present if this pipeline sets a degree of parallelism itself.
    own_thread_limit: Option<Box<ThreadLimit<'a>>>,
    outer_thread_limit: Option<&'a ThreadLimit<'a>>,
    scheduler: Option<&'a SchedulerHandle>,
    min_run_len: usize,
    max_run_len: usize,
    /// Positions from here on are not needed. A stale value only wastes work, so `Relaxed`.
    limit: AtomicUsize,
    /// No more blocks may start, but the running ones are still needed. Also `Relaxed`.
    is_closed: AtomicBool,
}

impl<'a> StopState<'a> {
    #[inline]
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            parent: None,
            degree: options.degree,
            own_thread_limit: ThreadLimit::new(options.degree, None),
            outer_thread_limit: None,
            scheduler: options.scheduler(),
            min_run_len: options.min_len,
            max_run_len: options.max_len,
            limit: AtomicUsize::new(usize::MAX),
            is_closed: AtomicBool::new(false),
        }
    }

    /// The state for an inner pipeline of the block at `block_start`.
    #[inline]
    pub(super) fn nest(&'a self, block_start: usize, is_only_block: bool) -> Self {
        // A scheduler's own limit on threads cannot be shared, so it serves one level only.
        let is_serial = self.scheduler.is_some() && !is_only_block;
        Self {
            parent: Some((self, block_start)),
            degree: if is_serial { 1 } else { self.degree },
            own_thread_limit: None,
            outer_thread_limit: self.thread_limit(),
            scheduler: if is_serial { None } else { self.scheduler },
            // The outer bounds count the positions of the outer source.
            min_run_len: 1,
            max_run_len: usize::MAX,
            ..Self::new(self.options)
        }
    }

    /// Replaces the result of [`nest`](Self::nest) for a pipeline that has options of its own.
    pub(crate) fn restrict(&'a self, inner: &'a Options) -> Self {
        Self {
            parent: self.parent,
            degree: self.degree.min(inner.degree),
            own_thread_limit: ThreadLimit::new(inner.degree, self.thread_limit()),
            outer_thread_limit: self.thread_limit(),
            scheduler: inner.scheduler().or(self.scheduler),
            min_run_len: inner.min_len,
            max_run_len: inner.max_len,
            ..Self::new(self.options)
        }
    }

    /// The degree, scheduler and token of this operation, for a loop that runs on its behalf but
    /// cannot borrow this state.
    pub(crate) fn to_options(&self) -> Options {
        self.options.clone().with_limits(self.degree, self.scheduler)
    }

    /// Makes `position` and all later positions needless.
    pub(crate) fn stop_from(&self, position: usize) {
        self.limit.fetch_min(position, Ordering::Relaxed);
    }

    /// Lets no more blocks start.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Whether a block at `position` may start. Once false, it stays false.
    #[inline]
    pub(crate) fn may_start(&self, position: usize) -> bool {
        !self.is_closed.load(Ordering::Relaxed) && self.is_needed(position)
    }

    /// Whether the result of a block at `position` is needed. Once false, it stays false.
    #[inline]
    pub(crate) fn is_needed(&self, position: usize) -> bool {
        let mut level = (self, position);
        while level.1 < level.0.limit.load(Ordering::Relaxed) {
            match level.0.parent {
                Some(parent) => level = parent,
                None => return !self.options.is_cancelled(),
            }
        }
        false
    }

    /// Whether [`stop_from`](Self::stop_from) has been called.
    #[inline]
    pub(crate) fn has_limit(&self) -> bool {
        self.limit.load(Ordering::Relaxed) != usize::MAX
    }

    /// Whether something other than its own items could stop the operation.
    #[inline]
    pub(crate) fn is_interruptible(&self) -> bool {
        self.parent.is_some() || self.token().is_some()
    }

    /// The most threads that may work on this operation, or `usize::MAX`.
    #[inline]
    pub(crate) fn degree(&self) -> usize {
        self.degree
    }

    /// The innermost degree of parallelism that applies to this operation.
    #[inline]
    pub(crate) fn thread_limit(&self) -> Option<&ThreadLimit<'a>> {
        self.own_thread_limit.as_deref().or(self.outer_thread_limit)
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> Option<&'a SchedulerHandle> {
        self.scheduler
    }

    #[inline]
    pub(crate) fn token(&self) -> Option<&'a CancellationToken> {
        self.options.token()
    }

    #[inline]
    pub(crate) fn min_run_len(&self) -> usize {
        self.min_run_len
    }

    #[inline]
    pub(crate) fn max_run_len(&self) -> usize {
        self.max_run_len
    }

    /// Whether `with_min_len` or `with_max_len` restricts the runs of `len` positions.
    #[inline]
    pub(crate) fn has_run_bounds(&self, len: usize) -> bool {
        self.min_run_len > 1 || len > self.max_run_len
    }

    pub(crate) fn window(&self) -> Option<usize> {
        self.options.window
    }
}
