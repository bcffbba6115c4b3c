//! A degree of parallelism for the parts of a consumer that foreign code schedules.
//!
//! Such a part has already reached a thread, so it waits for a permit. The thread that drives the
//! iterator may be idle in a `join` meanwhile, so it shares its own permit with the others.

use std::mem::DropGuard;

use crate::iter::pipeline::StopState;
use crate::pool::EventCount;
use crate::sync::Mutex;
use crate::sync::thread::{self, ThreadId};

/// Releases a permit when it is dropped. It is boxed, because its guards have opaque types.
pub(super) type Permit<'a> = Box<dyn Guard + 'a>;

pub(super) trait Guard {}

impl<T> Guard for T {}

pub(super) struct PartSemaphore<'a> {
    stop_state: &'a StopState<'a>,
    /// The thread that drives the iterator, which the pipeline's limit already counts.
    owner: ThreadId,
    /// The thread that uses the permit of `owner`.
    holder: Mutex<Option<ThreadId>>,
    released: EventCount,
}

impl<'a> PartSemaphore<'a> {
    /// Returns `None` if `stop_state` has no degree of parallelism.
    pub(super) fn new(stop_state: &'a StopState<'a>) -> Option<Self> {
        stop_state.thread_limit()?;
        let owner = thread::current().id();
        Some(Self { stop_state, owner, holder: Mutex::new(None), released: EventCount::default() })
    }

    /// Waits for a permit, and holds it until the result is dropped. A nested call needs none.
    #[cold]
    pub(super) fn acquire(&self) -> Permit<'_> {
        let limit = self.stop_state.thread_limit().expect("`new` has found a limit");
        let current = thread::current().id();
        let mut helper_permit = None;
        let mut has_owner_permit = false;
        // The helpers of inner pipelines return their permits without a notification. But the
        // owner's permit is returned too, so every wait ends.
        self.released.wait_until(None, || {
            let mut holder = self.holder.lock();
            if current != self.owner && *holder != Some(current) {
                helper_permit = limit.try_enter();
            }
            if helper_permit.is_none() && holder.is_none() {
                *holder = Some(current);
                has_owner_permit = true;
            }
            helper_permit.is_some() || *holder == Some(current)
        });
        let release = DropGuard::new(has_owner_permit, |has_owner_permit| {
            if has_owner_permit {
                *self.holder.lock() = None;
            }
            self.released.notify_all();
        });
        // The fields are dropped in this order.
        Box::new((limit.enter_as_owner(), helper_permit, release))
    }
}
