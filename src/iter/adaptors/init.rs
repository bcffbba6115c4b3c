//! The initial value of a state or an accumulator: from a closure, or cloned for a `*_with`
//! adaptor.

use crate::sync::Mutex;

/// Makes values on any thread.
pub trait Init: Send + Sync {
    type Value;

    fn make(&self) -> Self::Value;

    /// Like `make`, for a thread that makes many values and keeps `prototype` between the calls.
    #[inline(always)]
    fn make_repeatedly(&self, _prototype: &mut Option<Self::Value>) -> Self::Value {
        self.make()
    }
}

/// Calls a closure.
#[derive(Clone, Debug)]
pub struct InitFn<F>(pub(crate) F);

impl<T, F: Fn() -> T + Send + Sync> Init for InitFn<F> {
    type Value = T;

    #[inline(always)]
    fn make(&self) -> T {
        (self.0)()
    }
}

/// Clones a value. It need not be `Sync`, so it is behind a mutex.
#[derive(Debug)]
pub struct InitValue<T>(Mutex<T>);

impl<T> InitValue<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }
}

impl<T: Clone> Clone for InitValue<T> {
    fn clone(&self) -> Self {
        Self::new(self.0.lock().clone())
    }
}

impl<T: Clone + Send> Init for InitValue<T> {
    type Value = T;

    #[cold]
    fn make(&self) -> T {
        self.0.lock().clone()
    }

    #[inline(always)]
    fn make_repeatedly(&self, prototype: &mut Option<T>) -> T {
        prototype.get_or_insert_with(|| self.make()).clone()
    }
}
