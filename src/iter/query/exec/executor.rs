//! The fork-join phases that an operator runs between its input and its output.

use crate::iter::adaptors::apply_options;
use crate::iter::pipeline::Options;
use crate::iter::{IntoParallelIterator, ParallelIterator};
use crate::sync::Mutex;

/// The query was cancelled, so a phase may have skipped some of its parts.
pub struct Interrupted;

/// Runs phases under a query's degree of parallelism, scheduler and cancellation tokens.
pub struct PhaseExecutor(Options);

impl PhaseExecutor {
    /// Fails if the query is cancelled. Call it after reading an input, because a cancelled input
    /// may be incomplete.
    pub fn new(options: &Options) -> Result<Self, Interrupted> {
        if options.is_cancelled() { Err(Interrupted) } else { Ok(Self(options.clone())) }
    }

    /// An executor for use inside a parallel phase. If the degree of parallelism is limited, the
    /// enclosing phase already uses the allowed threads, so this one uses only the calling thread.
    pub fn nested(options: &Options) -> Self {
        let degree = if options.degree == usize::MAX { usize::MAX } else { 1 };
        Self(options.clone().with_degree(degree))
    }

    /// Returns a copy of this executor, with a degree of parallelism of 1 if `is_small`.
    pub fn limit_to_one_thread_if(&self, is_small: bool) -> Self {
        Self(self.0.clone().with_degree(if is_small { 1 } else { self.0.degree }))
    }

    pub fn options(&self) -> &Options {
        &self.0
    }

    /// Whether the query has no degree of parallelism, scheduler or token, so that code which
    /// ignores the options may run.
    pub fn is_unrestricted(&self) -> bool {
        self.0.allows_whole_pool() && self.0.token().is_none()
    }

    /// Calls `map_part` on each of `parts` in parallel. Each part costs a lock and an indirect call.
    /// A cancellation is checked before each part.
    pub fn map<P: Send, R: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        map_part: impl Fn(P) -> R + Sync,
    ) -> Result<Vec<R>, Interrupted> {
        // Plain loops generate much less code for each instantiation than `collect` does.
        let mut slots = Vec::new();
        for part in parts {
            slots.push(Mutex::new((Some(part), None)));
        }
        self.for_each_index(slots.len(), &|index| {
            let (part, result) = &mut *slots[index].lock();
            if let Some(part) = part.take() {
                *result = Some(map_part(part));
            }
        });
        let mut results = Vec::with_capacity(slots.len());
        for slot in slots {
            let Some(result) = slot.into_inner().1 else { return Err(Interrupted) };
            results.push(result);
        }
        Ok(results)
    }

    /// Calls `update` on each of `parts` in parallel.
    pub fn for_each_mut<P: Send>(
        &self,
        parts: &mut [P],
        update: &(dyn Fn(&mut P) + Sync),
    ) -> Result<(), Interrupted> {
        if let [part] = parts {
            self.run_sequential(|| update(part))?;
            return self.check_cancellation();
        }
        let mut slots = Vec::with_capacity(parts.len());
        for part in parts {
            slots.push(Mutex::new(part));
        }
        self.for_each_index(slots.len(), &|index| update(&mut slots[index].lock()));
        self.check_cancellation()
    }

    /// Fails if an earlier phase may have skipped a part. A token stays cancelled, so none is missed.
    pub fn check_cancellation(&self) -> Result<(), Interrupted> {
        if self.0.is_cancelled() { Err(Interrupted) } else { Ok(()) }
    }

    /// Runs `step` on one thread on which the options allow the user's closures to run.
    pub fn run_sequential<R: Send>(
        &self,
        step: impl FnOnce() -> R + Send,
    ) -> Result<R, Interrupted> {
        if self.0.scheduler().is_none() {
            return self.check_cancellation().map(|()| step());
        }
        let slot = Mutex::new((Some(step), None));
        self.for_each_index(1, &|_| {
            let (step, result) = &mut *slot.lock();
            if let Some(step) = step.take() {
                *result = Some(step());
            }
        });
        slot.into_inner().1.ok_or(Interrupted)
    }

    /// Calls `body` with each index below `len` in parallel, until the query is cancelled. It is not
    /// generic, so all phases of all queries share one instantiation of the driver.
    pub fn for_each_index(&self, len: usize, body: &(dyn Fn(usize) + Sync)) {
        let run_index = |index| {
            if !self.0.is_cancelled() {
                body(index);
            }
        };
        if self.0.scheduler().is_none() && (len == 1 || self.0.degree == 1) {
            (0..len).for_each(run_index);
        } else {
            apply_options(&self.0, (0..len).into_par_iter()).for_each(run_index);
        }
    }
}
