//! The implementation for builds with the `tracing` feature. Without a subscriber, each function
//! costs a load and a branch.
//!
//! Every call into a subscriber has a `catch_unwind` of its own, so that a second panic never
//! occurs while the first unwinds. The panic hook has reported the panic, and its payload is
//! discarded.

use std::mem;

use tracing::dispatcher::{self, DefaultGuard};
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::span::Entered;
use tracing::{Dispatch, Level, Span, trace, trace_span};
use tracing_core::dispatcher::get_current;

use crate::unwind;

/// Calls `f`, which calls a subscriber. Returns `None` if it panics.
fn call_subscriber<R>(f: impl FnOnce() -> R) -> Option<R> {
    unwind::catch(f).map_err(unwind::discard).ok()
}

/// Holds a value whose destructor calls a subscriber, and catches the destructor's panic.
struct CatchOnDrop<T>(Option<T>);

impl<T> Drop for CatchOnDrop<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            unwind::discard(value);
        }
    }
}

/// How `tracing` finds the current thread's subscriber at this moment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DispatchMode {
    /// No thread has a scoped subscriber, so all use the global one.
    Global,
    /// Through a thread-local `RefCell`, which is not borrowed.
    ThreadLocal,
    /// The thread is inside a call to its subscriber, for example to format a field. The `RefCell`
    /// is borrowed, so `set_default` would panic.
    Reentrant,
}

impl DispatchMode {
    fn detect() -> Self {
        // `get_current` returns `None` if the `RefCell` is borrowed, also by an enclosing
        // `get_current`.
        match get_current(|_| get_current(|_| ())) {
            Some(Some(())) => Self::Global,
            Some(None) => Self::ThreadLocal,
            None => Self::Reentrant,
        }
    }
}

/// The subscriber and the span that were current where an operation or a task was created.
#[derive(Default)]
pub(crate) struct TraceContext(Option<Box<CapturedSpan>>);

struct CapturedSpan {
    span: Span,
    subscriber: CatchOnDrop<Dispatch>,
    mode: DispatchMode,
}

impl TraceContext {
    #[inline]
    pub(crate) fn capture() -> Self {
        let has_subscriber = LevelFilter::current() != LevelFilter::OFF;
        Self(if has_subscriber { CapturedSpan::capture() } else { None })
    }

    /// Calls `f` with the captured subscriber and span as the current ones. Inside a call to a
    /// subscriber, where `tracing` discards all events, it only calls `f`.
    #[inline]
    pub(crate) fn resume<R>(&self, f: impl FnOnce() -> R) -> R {
        let _guards = self.0.as_deref().and_then(CapturedSpan::enter);
        f()
    }
}

impl CapturedSpan {
    #[cold]
    fn capture() -> Option<Box<Self>> {
        let mode = DispatchMode::detect();
        if mode == DispatchMode::Reentrant {
            return None;
        }
        let subscriber = CatchOnDrop(Some(dispatcher::get_default(Dispatch::clone)));
        let span = call_subscriber(Span::current).unwrap_or_else(Span::none);
        Some(Box::new(Self { span, subscriber, mode }))
    }

    /// The guards drop in order, so the span is exited while its subscriber is still the default.
    #[cold]
    fn enter(&self) -> Option<(CatchOnDrop<Entered<'_>>, CatchOnDrop<DefaultGuard>)> {
        let default_guard = self.set_default()?;
        Some((CatchOnDrop(call_subscriber(|| self.span.enter())), default_guard))
    }

    /// Makes the captured subscriber the thread's default. Returns `None` if that is impossible.
    fn set_default(&self) -> Option<CatchOnDrop<DefaultGuard>> {
        let subscriber = self.subscriber.0.as_ref()?;
        match (self.mode, DispatchMode::detect()) {
            (_, DispatchMode::Reentrant) => None,
            // It is the default already, and `set_default` would move every thread of the process
            // to the slower thread-local lookup.
            (DispatchMode::Global, DispatchMode::Global) => Some(CatchOnDrop(None)),
            // Another thread can change the mode during `detect`, so the `RefCell` may be borrowed.
            _ => Some(CatchOnDrop(Some(call_subscriber(|| dispatcher::set_default(subscriber))?))),
        }
    }
}

impl Drop for CapturedSpan {
    /// A closing span releases its parent through the thread's default subscriber, so that must be
    /// the span's own.
    fn drop(&mut self) {
        if !self.span.is_none() {
            let _default_guard = self.set_default();
            unwind::discard(mem::replace(&mut self.span, Span::none()));
        }
    }
}

/// Calls `f`, which calls a subscriber, if any subscriber has enabled the level `TRACE`.
#[inline]
fn call_if_enabled<R>(f: impl FnOnce() -> R) -> Option<R> {
    if Level::TRACE <= STATIC_MAX_LEVEL && Level::TRACE <= LevelFilter::current() {
        std::hint::cold_path();
        call_subscriber(f)
    } else {
        None
    }
}

/// Opens the span of the block of `len` positions from `start`. Dropping the result closes it.
#[inline]
pub(crate) fn open_block_span(start: usize, len: usize) -> impl Sized {
    CatchOnDrop(call_if_enabled(|| trace_span!(target: "parlin", "block", start, len)))
}

/// Opens the span of a thread that parks. Dropping the result closes it.
pub(crate) fn open_sleep_span() -> impl Sized {
    CatchOnDrop(call_if_enabled(|| trace_span!(target: "parlin", "sleep")))
}

/// Records that this thread has stolen work from another.
#[inline]
pub(crate) fn record_steal() {
    call_if_enabled(|| trace!(name: "steal", target: "parlin", "steal"));
}
