//! Integration with the `tracing` crate, behind the feature of that name.
//!
//! Work that may move to another thread carries a [`TraceContext`]. The pool's own spans are open
//! while their subject lasts, but are never entered, so the user's span stays the current one.
//!
//! No function or destructor of this module unwinds because of a subscriber, so callers may use
//! them between the steps of a protocol.

cfg_select! {
    feature = "tracing" => {
        mod enabled;
        pub(crate) use enabled::*;
    }
    _ => {
        mod disabled;
        pub(crate) use disabled::*;
    }
}

/// Wraps `f` so that it runs in the [`TraceContext`] of this call, on whichever thread calls it.
#[inline]
pub(crate) fn bind_context<A, R>(f: impl FnOnce(A) -> R) -> impl FnOnce(A) -> R {
    let context = TraceContext::capture();
    move |argument| context.resume(|| f(argument))
}
