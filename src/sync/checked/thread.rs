//! The part of `std::thread` that the library uses, on loom's threads.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use loom::sync::{Condvar, Mutex};
pub(crate) use loom::thread::{ThreadId, yield_now};

use super::time::{self, TIMEOUTS_EXPIRE};

/// In words. loom's default is too small for the pool's frames.
const STACK_SIZE: usize = 1 << 16;

/// A wake-up token that is kept until one wait consumes it. It replaces loom's `park`, whose
/// `unpark` also wakes a thread that waits for a lock.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signal(Arc<(Mutex<bool>, Condvar)>);

impl Signal {
    pub(crate) fn raise(&self) {
        let (is_raised, changed) = &*self.0;
        *is_raised.lock().unwrap() = true;
        changed.notify_one();
    }

    pub(crate) fn wait(&self) {
        let (is_raised, changed) = &*self.0;
        let mut is_raised = is_raised.lock().unwrap();
        while !mem::take(&mut *is_raised) {
            is_raised = changed.wait(is_raised).unwrap();
        }
    }

    fn try_consume(&self) -> bool {
        mem::take(&mut *self.0.0.lock().unwrap())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    id: ThreadId,
    token: Signal,
}

impl Thread {
    pub(crate) fn id(&self) -> ThreadId {
        self.id
    }

    pub(crate) fn unpark(&self) {
        self.token.raise();
    }
}

loom::thread_local! {
    static CURRENT: Thread = Thread { id: loom::thread::current().id(), token: Signal::default() };
}

pub(crate) fn current() -> Thread {
    CURRENT.with(Thread::clone)
}

pub(crate) fn park() {
    current().token.wait();
}

/// Unless the model has asked for timeouts, none expires, so that none hides a lost wake-up.
pub(crate) fn park_timeout(timeout: Duration) {
    if !TIMEOUTS_EXPIRE.get() {
        return park();
    }
    yield_now();
    if !current().token.try_consume() {
        time::advance_clock(timeout);
    }
}

pub(crate) fn spawn<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    JoinHandle(loom::thread::Builder::new().stack_size(STACK_SIZE).spawn(f).unwrap())
}

pub(crate) struct JoinHandle<T>(loom::thread::JoinHandle<T>);

impl<T> JoinHandle<T> {
    pub(crate) fn join(self) -> std::thread::Result<T> {
        self.0.join()
    }

    /// loom does not report this.
    pub(crate) fn is_finished(&self) -> bool {
        false
    }
}

pub(crate) struct Builder;

impl Builder {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn name(self, _: String) -> Self {
        self
    }

    pub(crate) fn stack_size(self, _: usize) -> Self {
        self
    }

    pub(crate) fn spawn<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        Ok(spawn(f))
    }

    pub(crate) fn spawn_scoped<'env, T: Send + 'static>(
        self,
        scope: &Scope<'env>,
        f: impl FnOnce() -> T + Send + 'env,
    ) -> io::Result<JoinHandle<T>> {
        Ok(scope.spawn(f))
    }
}

pub(crate) struct Scope<'env> {
    /// One for each thread, raised when its closure has returned.
    exit_signals: std::sync::Mutex<Vec<Signal>>,
    invariant: PhantomData<fn(&'env ()) -> &'env ()>,
}

impl<'env> Scope<'env> {
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        f: impl FnOnce() -> T + Send + 'env,
    ) -> JoinHandle<T> {
        let f: Box<dyn FnOnce() -> T + Send + 'env> = Box::new(f);
        // SAFETY: only the lifetime changes. `scope` waits until the closure has returned, and a
        // panic in a model ends the process before it unwinds.
        let f: Box<dyn FnOnce() -> T + Send> = unsafe { mem::transmute(f) };
        let exited = Signal::default();
        self.exit_signals.lock().unwrap().push(exited.clone());
        spawn(move || {
            let result = f();
            exited.raise();
            result
        })
    }
}

pub(crate) fn scope<'env, R>(f: impl FnOnce(&Scope<'env>) -> R) -> R {
    let scope = Scope { exit_signals: Default::default(), invariant: PhantomData };
    let result = f(&scope);
    scope.exit_signals.into_inner().unwrap().iter().for_each(Signal::wait);
    result
}
