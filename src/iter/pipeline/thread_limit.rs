//! A degree of parallelism, shared by a pipeline and all of its inner iterators.

use std::cell::Cell;
use std::mem::DropGuard;
use std::{iter, ptr};

use crate::pool::{Registry, WorkGroup};
use crate::sync::{Arc, AtomicUsize, Mutex, Ordering, fence, set_scoped, thread_local};

thread_local! {
    /// The address of the innermost limit that counts this thread, or 0. It is only compared.
    static CURRENT_LIMIT: Cell<usize> = const { Cell::new(0) };
}

/// A counting semaphore that never blocks. Each helper holds one permit, whichever of the
/// pipeline's loops it runs. The thread that called the terminal needs none.
///
/// A help request that finds no free permit is dropped. So a thread that releases one requests a
/// helper for each of the pipeline's loops that has work. A loop on a scheduler needs none, since its
/// inner loops are serial.
pub(crate) struct ThreadLimit<'a> {
    /// Releasing a permit pairs with acquiring it, so the items of two holders never overlap. A
    /// `SeqCst` fence follows both a release and the request for new work, so either the helper sees the
    /// permit, or the releasing thread sees the work.
    free_permits: AtomicUsize,
    /// The limit of an outer pipeline, which applies too.
    outer: Option<&'a ThreadLimit<'a>>,
    /// In the outermost limit: the group and the pool of each loop that is running.
    groups: Mutex<Vec<(WorkGroup, Arc<Registry>)>>,
}

impl<'a> ThreadLimit<'a> {
    /// Returns `None` if `degree` is `usize::MAX`, which means no limit.
    #[inline]
    pub(super) fn new(degree: usize, outer: Option<&'a Self>) -> Option<Box<Self>> {
        if degree == usize::MAX {
            return None;
        }
        let free_permits = AtomicUsize::new(degree - 1);
        Some(Box::new(Self { free_permits, outer, groups: Mutex::default() }))
    }

    /// Has each release of a permit request a helper for `group`, until the result is dropped.
    pub(crate) fn register(&self, group: &WorkGroup, pool: &Arc<Registry>) -> impl Sized {
        let groups = self.get_groups();
        groups.lock().push((group.clone(), Arc::clone(pool)));
        DropGuard::new(group, |group| groups.lock().retain(|(other, _)| other != group))
    }

    fn get_groups(&self) -> &Mutex<Vec<(WorkGroup, Arc<Registry>)>> {
        &self.iter_with_outer().last().unwrap_or(self).groups
    }

    /// Whether a thread that does not yet work on the pipeline could join it.
    pub(crate) fn has_free_permit(&self) -> bool {
        self.iter_with_outer().all(Self::is_available)
    }

    /// Whether [`try_enter`](Self::try_enter) would succeed on this thread.
    pub(crate) fn admits_current_thread(&self) -> bool {
        self.iter_unheld().all(Self::is_available)
    }

    /// Marks this thread as counted until the result is dropped, without taking a permit. It is
    /// for the thread that starts an operation, which the outer limits already count.
    pub(crate) fn enter_as_owner(&self) -> impl Sized + use<> {
        set_scoped(&CURRENT_LIMIT, ptr::from_ref(self).addr())
    }

    /// Takes the permits that this thread lacks, and holds them until the result is dropped.
    pub(crate) fn try_enter(&self) -> Option<impl Sized> {
        let mut held_count = DropGuard::new(0, |count| {
            for limit in self.iter_with_outer().take(count) {
                limit.free_permits.fetch_add(1, Ordering::SeqCst);
            }
            if count > 0 {
                fence(Ordering::SeqCst);
                let groups = self.get_groups().lock().clone();
                for (group, pool) in groups {
                    group.request_helper_if_needed(&pool);
                }
            }
        });
        for limit in self.iter_unheld() {
            let decrement = |free: usize| free.checked_sub(1);
            limit.free_permits.try_update(Ordering::SeqCst, Ordering::SeqCst, decrement).ok()?;
            *held_count += 1;
        }
        Some((self.enter_as_owner(), held_count))
    }

    fn is_available(&self) -> bool {
        self.free_permits.load(Ordering::SeqCst) > 0
    }

    fn iter_with_outer(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |limit| limit.outer)
    }

    /// The limits that do not count this thread yet, innermost first.
    fn iter_unheld(&self) -> impl Iterator<Item = &Self> {
        let current = CURRENT_LIMIT.with(Cell::get);
        self.iter_with_outer().take_while(move |limit| ptr::from_ref(*limit).addr() != current)
    }
}
