//! The no-op implementation, for builds without the `tracing` feature.

#[derive(Default)]
pub(crate) struct TraceContext;

impl TraceContext {
    #[inline(always)]
    pub(crate) fn capture() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn resume<R>(&self, f: impl FnOnce() -> R) -> R {
        f()
    }
}

#[inline(always)]
pub(crate) fn open_block_span(_start: usize, _len: usize) -> impl Sized {}

#[inline(always)]
pub(crate) fn open_sleep_span() -> impl Sized {}

#[inline(always)]
pub(crate) fn record_steal() {}
