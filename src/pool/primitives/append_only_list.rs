//! A linked list that only grows, so that threads can iterate over it without a lock.

use std::{iter, mem};

use crossbeam_utils::CachePadded;

use crate::sync::OnceLock;

/// Each entry has its own cache line, since each is typically written by a different thread.
pub(crate) struct AppendOnlyList<T>(OnceLock<Box<(CachePadded<T>, AppendOnlyList<T>)>>);

impl<T> Default for AppendOnlyList<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> AppendOnlyList<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.get(), |link| link.1.0.get()).map(|link| &*link.0)
    }
}

impl<T: Default> AppendOnlyList<T> {
    /// Returns an infinite iterator, which appends a default entry whenever it passes the last one.
    pub(crate) fn iter_growing(&self) -> impl Iterator<Item = &T> {
        let mut list = self;
        iter::repeat_with(move || {
            let (entry, rest) = &**list.0.get_or_init(Box::default);
            list = rest;
            &**entry
        })
    }
}

impl<T> Drop for AppendOnlyList<T> {
    /// Unlinks the entries in a loop, since the default drop would recurse for each.
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take() {
            self.0 = mem::take(&mut link.1.0);
        }
    }
}
