//! Cooperative cancellation.

pub(super) mod future;
pub(super) mod timer;
pub(super) mod token;
