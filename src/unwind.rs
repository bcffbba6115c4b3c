//! Catching panics, and passing them to the thread that waits for an operation.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use crate::sync::Mutex;

/// The payload of a panic.
pub(crate) type Payload = Box<dyn Any + Send>;

/// Catches a panic. Unwind safety is asserted because the caller resumes or reports it.
#[inline(always)]
pub(crate) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Drops `value`, and catches a panic in its destructor.
pub(crate) fn discard<T>(value: T) {
    catch(|| drop(value)).unwrap_or_else(discard_payload);
}

#[cold]
fn discard_payload(payload: Payload) {
    // Each payload's destructor could panic with another payload, so the second one is leaked.
    catch(|| drop(payload)).unwrap_or_else(mem::forget);
}

/// The first panic of an operation.
#[derive(Default)]
pub(crate) struct FirstPanic(Mutex<Option<Payload>>);

impl FirstPanic {
    pub(crate) fn record(&self, payload: Payload) {
        let mut first = self.0.lock();
        if first.is_none() {
            *first = Some(payload);
        } else {
            drop(first);
            discard(payload);
        }
    }

    /// Runs `f`, and records its panic.
    #[inline]
    pub(crate) fn catch(&self, f: impl FnOnce()) {
        catch(f).unwrap_or_else(|payload| self.record(payload));
    }

    /// Resumes the recorded panic, if there is one. Otherwise returns `results`.
    #[inline]
    pub(crate) fn resume_or<R>(self, results: R) -> R {
        match self.0.into_inner() {
            None => results,
            Some(payload) => {
                discard(results);
                panic::resume_unwind(payload)
            }
        }
    }
}
