//! How a native terminal tells the driver its requirements, past foreign consumers.
//!
//! A foreign consumer hides the type of the consumer that it wraps, but it forwards
//! [`Consumer::full`]. So the driver calls `full` once inside [`probe`], and each native consumer
//! that the call reaches adds its requirements with [`record`]. Likewise, a native pipeline's
//! options pass a foreign producer through `Producer::min_len`.

use std::cell::RefCell;
use std::mem::{DropGuard, ManuallyDrop};

use super::protocol::Consumer;
use crate::iter::pipeline::Options;

/// The order in which the parts of a consumer must run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeafOrder {
    Any,
    /// Short leaves start in source order, so that few run ahead of an unfinished one.
    FrontFirst,
    /// The calling thread runs every part, in source order.
    Sequential,
}

#[derive(Clone)]
pub(super) struct DriveHints {
    pub(super) options: Options,
    pub(super) order: LeafOrder,
    /// Whether the split points must not depend on the schedule or the number of threads.
    pub(super) needs_fixed_grouping: bool,
    /// Whether the consumer can become full before the items end.
    pub(super) may_stop: bool,
    /// Whether an unused part is cheap to keep, and becomes full if an earlier part completes the
    /// result. Such a part tells whether a panic after it lies past the result.
    pub(super) supports_markers: bool,
    /// The consumer is full after this many items.
    pub(super) item_limit: usize,
}

impl DriveHints {
    const DEFAULT: Self = Self {
        options: Options::DEFAULT,
        order: LeafOrder::Any,
        needs_fixed_grouping: false,
        may_stop: false,
        supports_markers: false,
        item_limit: usize::MAX,
    };

    /// Probes `consumer`.
    pub(super) fn of<T>(consumer: &impl Consumer<T>) -> Self {
        probe(&mut || {
            consumer.full();
        })
    }
}

thread_local! {
    /// `Some` during a probe. Without a destructor, it stays usable while the thread exits.
    static PROBE: RefCell<Option<ManuallyDrop<DriveHints>>> = const { RefCell::new(None) };
}

/// Calls `query`, and returns what it passed to [`record`].
pub(super) fn probe(query: &mut dyn FnMut()) -> DriveHints {
    let outer_probe = PROBE.replace(Some(ManuallyDrop::new(DriveHints::DEFAULT)));
    let _restore = DropGuard::new(outer_probe, |outer_probe| {
        drop(PROBE.replace(outer_probe).map(ManuallyDrop::into_inner));
    });
    query();
    PROBE.take().map_or(DriveHints::DEFAULT, ManuallyDrop::into_inner)
}

/// Calls `update` on the hints of the current thread's probe, if there is one.
#[inline]
pub(super) fn record(update: impl FnOnce(&mut DriveHints)) {
    PROBE.with_borrow_mut(|hints| {
        if let Some(hints) = hints {
            update(hints);
        }
    });
}
