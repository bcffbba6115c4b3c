//! The reference from a work group to the work on its owner's stack.
//!
//! [`AtomicWorkRef`] holds a tagged pointer to the owner's [`WorkRef`]. Most groups close before
//! another thread looks at them. If no other thread has set `SHARED`, the owner closes the group
//! with one compare-and-swap, and takes no lock.
//!
//! ```text
//! EMPTY ──▶ open ─────────────▶ CLOSED
//!             └──▶ SHARED ──────▶┘
//! ```
#![allow(unsafe_code)]

use std::ptr;

use super::context::Context;
use super::work_group::{HelperNode, Work};
use crate::pool::primitives::current_task::CurrentTask;
use crate::pool::primitives::priority::Priority;
use crate::sync::{Arc, AtomicPtr, CoarseInstant, Ordering};
use crate::trace::TraceContext;

/// A group's work, and what its helpers inherit from the owner.
pub(super) struct WorkRef<'a> {
    pub(super) work: &'a dyn Work,
    pub(super) origin: Origin<'a>,
    pub(super) trace_context: TraceContext,
    /// When the group opened, if it has a parent through which waiting owners can find it.
    pub(super) start_time: Option<CoarseInstant>,
}

/// The state of the owner's thread in which some work was created.
pub(crate) struct Origin<'a> {
    pub(super) task: CurrentTask<'a>,
    pub(super) priority: Priority,
    /// The owner's node in the group that it is helping, if any.
    pub(super) parent: Option<Arc<HelperNode>>,
}

impl<'a> Origin<'a> {
    /// Describes this thread, whose current task is `task`.
    #[inline]
    pub(crate) fn capture(cx: Option<&Context<'_>>, task: CurrentTask<'a>) -> Self {
        Self { task, priority: Priority::current(), parent: cx.and_then(Context::helper_node) }
    }
}

/// A tag in the low bit of a `WorkRef`'s address, which its alignment leaves free.
const SHARED: usize = 1;
const CLOSED: usize = 2;

/// Null while empty, the address `CLOSED`, or a pointer to a [`WorkRef`].
#[derive(Default)]
pub(super) struct AtomicWorkRef(AtomicPtr<()>);

impl AtomicWorkRef {
    /// # Safety
    ///
    /// `work_ref` must stay valid until [`try_close_unshared`](Self::try_close_unshared) succeeds, or
    /// else until [`close`](Self::close) has been called and no result of `acquire` is in use.
    #[inline]
    pub(super) unsafe fn open(&self, work_ref: &WorkRef<'_>) {
        // Pairs with the `Acquire` in `acquire`.
        self.0.store(ptr::from_ref(work_ref).cast_mut().cast(), Ordering::Release);
    }

    /// Returns the `WorkRef` if it is open, and sets `SHARED`.
    ///
    /// # Safety
    ///
    /// The caller must keep the owner from calling [`close`](Self::close) while it uses the result.
    pub(super) unsafe fn acquire<'a>(&self) -> Option<&'a WorkRef<'a>> {
        let set_shared = |pointer: *mut ()| {
            let is_unshared = pointer.addr() > CLOSED && pointer.addr() & SHARED == 0;
            is_unshared.then(|| pointer.map_addr(|address| address | SHARED))
        };
        let result = self.0.try_update(Ordering::Acquire, Ordering::Acquire, set_shared);
        let (Ok(pointer) | Err(pointer)) = result;
        if pointer.addr() <= CLOSED {
            return None;
        }
        // SAFETY: the pointer is that of a `WorkRef`, and `SHARED` is set. So `try_close_unshared`
        // fails, and the `WorkRef` is valid until `close`, which the caller prevents.
        Some(unsafe { &*pointer.map_addr(|address| address & !SHARED).cast() })
    }

    /// Closes `work_ref` unless `SHARED` is set. No other thread has used it then, so `Relaxed`.
    #[inline]
    pub(super) fn try_close_unshared(&self, work_ref: &WorkRef<'_>) -> bool {
        let open = ptr::from_ref(work_ref).cast_mut().cast();
        let closed = ptr::without_provenance_mut(CLOSED);
        self.0.compare_exchange(open, closed, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }

    /// The group's lock orders this with `acquire`.
    pub(super) fn close(&self) {
        self.0.store(ptr::without_provenance_mut(CLOSED), Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.0.load(Ordering::Relaxed).addr() == CLOSED
    }

    /// Makes a closed reference empty, for reuse.
    #[inline]
    pub(super) fn reset(&self) {
        debug_assert!(self.is_closed());
        self.0.store(ptr::null_mut(), Ordering::Relaxed);
    }
}
