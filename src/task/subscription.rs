//! Subscribing one waker to several event counts.

use std::collections::BTreeSet;
use std::task::Waker;

use crate::pool::{EventCount, Registry, WaiterKey};
use crate::sync::Arc;

/// A shared object that contains an event count.
pub(super) trait EventSource: Send + Sync + 'static {
    fn event(&self) -> &EventCount;
}

impl EventSource for EventCount {
    fn event(&self) -> &EventCount {
        self
    }
}

impl EventSource for Registry {
    fn event(&self) -> &EventCount {
        self.stall_event()
    }
}

/// The subscriptions of one waker. Dropping the set ends them.
pub(crate) struct Subscriptions {
    waker: Waker,
    /// In order of insertion. An order by address would differ between loom's replays.
    entries: Vec<(Arc<dyn EventSource>, WaiterKey)>,
    /// The addresses of the sources, which `entries` keeps allocated.
    addresses: BTreeSet<usize>,
}

impl Subscriptions {
    pub(super) fn new(waker: Waker) -> Self {
        Self { waker, entries: Vec::new(), addresses: BTreeSet::new() }
    }

    pub(super) fn waker(&self) -> &Waker {
        &self.waker
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Subscribes to `source`, unless the set contains it. The caller must check its condition
    /// after this call.
    pub(super) fn insert(&mut self, source: &Arc<impl EventSource>) {
        if self.addresses.insert(Arc::as_ptr(source).addr()) {
            let key = source.event().subscribe(&self.waker);
            self.entries.push((Arc::clone(source) as _, key));
        }
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        for (source, key) in &self.entries {
            source.event().unsubscribe(*key);
        }
    }
}
