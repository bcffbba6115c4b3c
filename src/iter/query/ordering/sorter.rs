//! Runs the slice sort under a query's degree of parallelism, scheduler and cancellation tokens.

use std::ops::Range;

use super::criterion::{Criterion, KeyedRow, RowOrder};
use crate::iter::pipeline::Options;
use crate::iter::query::exec::{Interrupted, PhaseExecutor};
use crate::pool;
use crate::primitive::{is_integer, primitive_size};
use crate::sort::{self, Branch, Executor};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, Ordering};

/// The memory that the sort of a short input may use, which lets one thread sort it in one pass. A
/// longer input may use its own size.
const MIN_MEMORY_LIMIT: usize = 4 << 20;

/// The [`Executor`] of a query.
pub(super) struct QuerySorter {
    phases: PhaseExecutor,
    /// Under a degree of parallelism or a scheduler: the number of additional threads that may run.
    ///
    /// Relaxed: it only counts, and the fork and the join order all other memory.
    permits: Option<AtomicUsize>,
}

impl QuerySorter {
    pub(super) fn new(phases: PhaseExecutor) -> Self {
        let options = phases.options();
        let is_limited = !options.allows_whole_pool();
        let permits = is_limited.then(|| AtomicUsize::new(count_threads(options) - 1));
        Self { phases, permits }
    }

    /// A sorter for use inside a parallel loop, which already runs on the threads that `options` allow.
    pub(super) fn nested(options: &Options) -> Self {
        let phases = PhaseExecutor::nested(options);
        Self::new(phases.limit_to_one_thread_if(!options.allows_whole_pool()))
    }

    /// Runs `step` where the options allow the user's closures to run. Fails if the query has been
    /// cancelled when it ends.
    pub(super) fn enter(&self, step: Branch<'_>) -> Result<(), Interrupted> {
        self.phases.run_sequential(step)?;
        self.phases.check_cancellation()
    }

    /// Sorts `rows` stably, at least as far as the indices in `needed` require.
    #[inline]
    pub(super) fn sort<T: Send, C: Criterion<T>>(
        &self,
        mut rows: &mut [KeyedRow<T, C>],
        criterion: &C,
        needed: Range<usize>,
    ) {
        let order = &RowOrder(criterion);
        // Equal integers are indistinguishable, so the unstable algorithms suit them. Selection is
        // three times as fast (`order_descending.nth, median`).
        if const { C::IS_ITEM_ORDER && primitive_size::<T>() > 0 }
            && is_integer::<T>()
            && self.phases.is_unrestricted()
        {
            if (1..rows.len()).contains(&needed.end) {
                rows = sort::select_nth(rows, needed.end - 1, order).0;
            }
            if needed.start >= rows.len() {
                return;
            }
            if needed.start > 0 {
                rows = sort::select_nth(rows, needed.start, order).2;
            }
            return sort::sort_unstable(rows, order);
        }
        let memory_limit = size_of_val(rows).max(MIN_MEMORY_LIMIT);
        sort::sort_stable_with(rows, order, self, needed, memory_limit);
    }

    fn fork(&self, left: Branch<'_>, right: Branch<'_>) {
        if self.phases.options().scheduler().is_none() {
            pool::join(left, right);
        } else {
            let left = Mutex::new(left);
            let right = Mutex::new(right);
            let run_branch = |index| if index == 0 { left.lock()() } else { right.lock()() };
            self.phases.for_each_index(2, &run_branch);
        }
    }
}

fn count_threads(options: &Options) -> usize {
    options.degree.min(pool::current_num_threads())
}

impl Executor for QuerySorter {
    fn thread_count(&self) -> usize {
        count_threads(self.phases.options())
    }

    fn join(&self, left: Branch<'_>, right: Branch<'_>) {
        let Some(permits) = &self.permits else { return self.fork(left, right) };
        let take_permit = |count: usize| count.checked_sub(1);
        if permits.try_update(Ordering::Relaxed, Ordering::Relaxed, take_permit).is_err() {
            left();
            return right();
        }
        // The branch that ends first returns the permit, so that the other can fork again.
        let holds_permit = AtomicBool::new(true);
        let run_branch = |branch: Branch<'_>| {
            branch();
            if holds_permit.swap(false, Ordering::Relaxed) {
                permits.fetch_add(1, Ordering::Relaxed);
            }
        };
        self.fork(&mut || run_branch(left), &mut || run_branch(right));
    }

    fn is_cancellable(&self) -> bool {
        self.phases.options().token().is_some()
    }

    fn is_cancelled(&self) -> bool {
        self.phases.options().is_cancelled()
    }
}
