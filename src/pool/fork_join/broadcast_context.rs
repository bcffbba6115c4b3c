//! The argument of a broadcast's closure.

use std::marker::PhantomData;

/// Tells a [`broadcast`](crate::broadcast)'s closure which worker it runs on.
#[derive(Debug)]
pub struct BroadcastContext<'a> {
    index: usize,
    num_threads: usize,
    not_send: PhantomData<&'a *mut ()>,
}

impl BroadcastContext<'_> {
    pub(crate) fn new(index: usize, num_threads: usize) -> Self {
        Self { index, num_threads, not_send: PhantomData }
    }

    /// Returns the worker's index, which [`current_thread_index`](crate::current_thread_index) also returns.
    ///
    /// # Examples
    ///
    /// ```
    /// parlin::broadcast(|worker| assert_eq!(Some(worker.index()), parlin::current_thread_index()));
    /// ```
    pub fn index(&self) -> usize {
        self.index
    }

    /// Returns how many workers run the closure.
    ///
    /// # Examples
    ///
    /// ```
    /// let counts = parlin::broadcast(|worker| worker.num_threads());
    /// assert_eq!(counts[0], counts.len());
    /// ```
    pub fn num_threads(&self) -> usize {
        self.num_threads
    }
}
