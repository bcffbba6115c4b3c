//! The options of one run of a pipeline.

use crate::sync::Arc;
use crate::task::scheduler::Scheduler;
use crate::task::{CancellationToken, SchedulerHandle};

/// Collected from the whole pipeline while it is opened.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most threads that may work on the items, or `usize::MAX`.
    pub degree: usize,
    /// Bounds on the length of a run. If they conflict, `min_len` holds.
    pub min_len: usize,
    pub max_len: usize,
    /// How far ordered streaming may run ahead of its consumer.
    pub window: Option<usize>,
    /// Cancelled when any of the pipeline's tokens is.
    token: Option<CancellationToken>,
    /// Behind one pointer, so that `flat_map`, which drops options for each item, inlines the drop.
    scheduler: Option<Arc<SchedulerHandle>>,
}

impl Options {
    pub const DEFAULT: Self = Self {
        degree: usize::MAX,
        min_len: 1,
        max_len: usize::MAX,
        window: None,
        token: None,
        scheduler: None,
    };

    pub(crate) fn with_run_lens(min_len: usize, max_len: usize) -> Self {
        Self { min_len, max_len, ..Self::DEFAULT }
    }

    #[track_caller]
    pub(crate) fn with_degree(self, degree: usize) -> Self {
        assert!(degree > 0, "the degree of parallelism must be at least 1, but is {degree}");
        Self { degree, ..self }
    }

    /// Replaces the degree and the scheduler, and removes the bounds on run lengths.
    pub(crate) fn with_limits(self, degree: usize, scheduler: Option<&SchedulerHandle>) -> Self {
        let scheduler = scheduler.cloned().map(Arc::new);
        Self { degree, scheduler, min_len: 1, max_len: usize::MAX, ..self }
    }

    pub(crate) fn with_window(self, window: usize) -> Self {
        Self { window: Some(window), ..self }
    }

    pub(crate) fn with_scheduler(self, scheduler: impl Scheduler) -> Self {
        Self { scheduler: Some(Arc::new(SchedulerHandle::new(scheduler))), ..self }
    }

    pub(crate) fn with_cancellation(mut self, token: &CancellationToken) -> Self {
        self.add_token(token);
        self
    }

    #[inline(always)]
    pub(crate) fn scheduler(&self) -> Option<&SchedulerHandle> {
        self.scheduler.as_deref()
    }

    #[inline]
    pub(crate) fn token(&self) -> Option<&CancellationToken> {
        self.token.as_ref()
    }

    /// Whether any of the pool's threads may take part.
    pub(crate) fn allows_whole_pool(&self) -> bool {
        self.degree == usize::MAX && self.scheduler.is_none()
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.token().is_some_and(CancellationToken::is_cancelled)
    }

    /// Adds the options of `other` that apply to a whole query. Run lengths belong to one source.
    pub(crate) fn restrict(&mut self, other: &Self) {
        self.degree = self.degree.min(other.degree);
        self.window = self.window.or(other.window);
        if let Some(token) = other.token() {
            self.add_token(token);
        }
        if self.scheduler.is_none() {
            self.scheduler.clone_from(&other.scheduler);
        }
    }

    fn add_token(&mut self, token: &CancellationToken) {
        self.token = Some(match self.token.take() {
            Some(earlier) => earlier.linked_with(token),
            None => token.clone(),
        });
    }
}
