//! Scopes whose tasks start in the order of spawning.
#![allow(unsafe_code)]

use std::{fmt, ptr};

use super::broadcast_context::BroadcastContext;
use super::entry;
use super::scope::{self, QueueOrder, Scope};
use crate::pool::global;
use crate::pool::scheduler::registry::Registry;
use crate::sync::Arc;

/// Like [`scope`](crate::scope), but a thread runs the tasks that it spawned oldest first.
///
/// # Examples
///
/// ```
/// let pool = parlin::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
/// let order = &std::sync::Mutex::new(Vec::new());
/// pool.install(|| {
///     parlin::scope_fifo(|s| (0..3).for_each(|i| s.spawn_fifo(move |_| order.lock().unwrap().push(i))))
/// });
/// assert_eq!(*order.lock().unwrap(), [0, 1, 2]);
/// ```
pub fn scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
    R: Send,
{
    entry::in_pool(|cx| run_fifo_scope(cx.pool(), op))
}

/// Like [`in_place_scope`](crate::in_place_scope), with the order of [`scope_fifo`].
///
/// # Examples
///
/// ```
/// let (not_send, mut copy) = (std::rc::Rc::new(5), 0);
/// parlin::in_place_scope_fifo(|s| {
///     let (value, copy) = (*not_send, &mut copy);
///     s.spawn_fifo(move |_| *copy = value);
/// });
/// assert_eq!(copy, 5);
/// ```
pub fn in_place_scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R,
{
    global::with_current_pool(|pool| run_fifo_scope(pool, op))
}

pub(crate) fn run_fifo_scope<'scope, R>(
    pool: &Arc<Registry>,
    op: impl FnOnce(&ScopeFifo<'scope>) -> R,
) -> R {
    scope::run_scope(pool, QueueOrder::Fifo, |scope| op(ScopeFifo::wrap(scope)))
}

/// The handle for spawning the tasks of a [`scope_fifo`].
#[repr(transparent)]
pub struct ScopeFifo<'scope>(Scope<'scope>);

impl<'scope> ScopeFifo<'scope> {
    fn wrap<'a>(scope: &'a Scope<'scope>) -> &'a Self {
        // SAFETY: `Self` is a transparent wrapper of `Scope`, with the same lifetime.
        unsafe { &*ptr::from_ref(scope).cast() }
    }

    /// Adds a task to the scope, behind those that this thread has already added.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut depth = 0;
    /// parlin::scope_fifo(|s| s.spawn_fifo(|s| s.spawn_fifo(|_| depth = 2)));
    /// assert_eq!(depth, 2);
    /// ```
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        self.0.spawn(move |scope| body(Self::wrap(scope)));
    }

    /// As [`Scope::spawn_broadcast`].
    ///
    /// # Examples
    ///
    /// ```
    /// let workers = std::sync::Mutex::new(0);
    /// parlin::scope_fifo(|s| s.spawn_broadcast(|_, _| *workers.lock().unwrap() += 1));
    /// assert_eq!(workers.into_inner().unwrap(), parlin::current_num_threads());
    /// ```
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.spawn_broadcast(move |scope, worker| body(Self::wrap(scope), worker));
    }
}

impl fmt::Debug for ScopeFifo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeFifo").finish_non_exhaustive()
    }
}
