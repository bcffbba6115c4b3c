//! Code that depends on the processor or the operating system, each part with a portable fallback.
//!
//! Miri gets the fallbacks. `--cfg parlin_portable` selects them too, so that any machine can test
//! them, except that it keeps the per-thread CPU clock, which macOS and Windows also have.

pub(crate) mod activity;
pub(crate) mod affinity;
pub(crate) mod asymmetric_fence;
pub(crate) mod clock;
pub(crate) mod fork;
pub(crate) mod pages;
pub(crate) mod prefetch;
pub(crate) mod vector;
