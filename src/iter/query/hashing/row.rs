//! The rows of a keyed operator, and how it adds them to entries.

use std::borrow::Borrow;
use std::hash::Hash;
use std::marker::PhantomData;

use super::fingerprint::has_exact_fingerprint;
use super::table::{LazyLog, TableKind};

/// A key and a value. The key may be borrowed from the value until an entry needs to own it.
pub trait Row: Send {
    type Key: Borrow<Self::KeyRef> + Hash + Eq + Send;
    type KeyRef: Hash + Eq + ?Sized;
    type Value;

    /// Whether the row stores its key, and that key is identified by its fingerprint.
    fn has_exact_key() -> bool {
        false
    }

    fn key(&self) -> &Self::KeyRef;

    fn into_value(self) -> Self::Value;

    fn into_key_value(self) -> (Self::Key, Self::Value);
}

impl<K: Hash + Eq + Send, V: Send> Row for (K, V) {
    type Key = K;
    type KeyRef = K;
    type Value = V;

    #[inline(always)]
    fn has_exact_key() -> bool {
        has_exact_fingerprint::<K>()
    }

    #[inline(always)]
    fn key(&self) -> &K {
        &self.0
    }

    #[inline(always)]
    fn into_value(self) -> V {
        // A function leaks its result if the implicit drop of a local panics.
        drop(self.0);
        self.1
    }

    #[inline(always)]
    fn into_key_value(self) -> (K, V) {
        self
    }
}

/// Adds values of type `V` to entries. An entry is a pair of a key and a `State`.
pub trait EntryUpdater<V>: Sync {
    type State: Send;

    /// Whether the kind is [`TableKind::Logged`], whose kernel needs less code.
    const IS_LOGGED: bool = false;

    fn get_kind() -> TableKind;

    /// Returns the state of the new entry at `index`, whose first value is `value`.
    fn create(&self, value: V, index: usize, log: &mut LazyLog) -> Self::State;

    /// `index` is that of the entry if the kind is [`TableKind::Logged`].
    fn update(&self, state: &mut Self::State, value: V, index: usize, log: &mut LazyLog);

    fn merge(&self, earlier: &mut Self::State, later: Self::State);
}

/// Adds the states of a later table to the entries of `U`, as if they were values.
pub struct StateMerger<'a, U, V> {
    updater: &'a U,
    value: PhantomData<fn(V)>,
}

impl<'a, U, V> StateMerger<'a, U, V> {
    pub fn new(updater: &'a U) -> Self {
        Self { updater, value: PhantomData }
    }
}

impl<V, U: EntryUpdater<V>> EntryUpdater<U::State> for StateMerger<'_, U, V> {
    type State = U::State;

    fn get_kind() -> TableKind {
        U::get_kind()
    }

    #[inline(always)]
    fn create(&self, state: U::State, _: usize, _: &mut LazyLog) -> U::State {
        state
    }

    #[inline(always)]
    fn update(&self, earlier: &mut U::State, later: U::State, _: usize, _: &mut LazyLog) {
        self.merge(earlier, later);
    }

    #[inline(always)]
    fn merge(&self, earlier: &mut U::State, later: U::State) {
        self.updater.merge(earlier, later);
    }
}
