//! The cancellation token.

use std::error::Error;
use std::fmt;
use std::mem::DropGuard;
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::pool::EventCount;
use crate::sync::{Arc, AtomicBool, Ordering};
use crate::task::subscription::{EventSource, Subscriptions};

/// A request to stop work. Clones share one state, and cancellation cannot be undone.
///
/// Cancellation is cooperative: a query or loop checks the token between blocks of items, and a
/// running closure is not interrupted.
///
/// # Examples
///
/// ```
/// let token = parlin::CancellationToken::new();
/// let clone = token.clone();
/// clone.cancel();
/// assert!(token.is_cancelled());
/// ```
#[derive(Clone, Default)]
pub struct CancellationToken(Arc<TokenState>);

#[derive(Default)]
struct TokenState {
    /// The `Release` in `cancel` pairs with the `Acquire` in `is_cancelled`, so a thread that
    /// observes the cancellation also observes the writes that preceded it.
    is_cancelled: AtomicBool,
    /// The earliest of its own deadline and its ancestors' deadlines.
    deadline: Option<Instant>,
    parent: Option<CancellationToken>,
    /// Set only by `linked_with`.
    second_parent: Option<CancellationToken>,
    /// Notified by `cancel` on this token only. A waiter subscribes to each ancestor too, so that
    /// a token need not track its children.
    event: EventCount,
}

impl EventSource for TokenState {
    fn event(&self) -> &EventCount {
        &self.event
    }
}

impl CancellationToken {
    /// A token that is not cancelled.
    ///
    /// # Examples
    ///
    /// ```
    /// assert!(!parlin::CancellationToken::new().is_cancelled());
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels this token, its clones and its children.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// token.cancel();
    /// assert!(token.is_cancelled());
    /// ```
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Release);
        self.0.event.notify_all();
    }

    /// Whether this token or an ancestor has been cancelled, or has passed its deadline.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// assert!(!token.is_cancelled());
    /// ```
    pub fn is_cancelled(&self) -> bool {
        self.any_ancestor(&mut |token| token.0.is_cancelled.load(Ordering::Acquire))
            || self.0.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The time at which this token cancels itself: the earliest of its own deadline and those of
    /// its ancestors.
    ///
    /// # Examples
    ///
    /// ```
    /// let now = std::time::Instant::now();
    /// let token = parlin::CancellationToken::new();
    /// assert_eq!(token.deadline(), None);
    /// assert_eq!(token.with_deadline(now).child_token().deadline(), Some(now));
    /// ```
    pub fn deadline(&self) -> Option<Instant> {
        self.0.deadline
    }

    /// A guard that cancels this token when it is dropped. Keep one in an async function, so that
    /// dropping the future also stops the work that it started.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// drop(token.drop_guard());
    /// assert!(token.is_cancelled());
    /// ```
    pub fn drop_guard(&self) -> CancelOnDrop {
        CancelOnDrop(DropGuard::new(self.clone(), |token| token.cancel()))
    }

    /// A token that is cancelled with this one, and can also be cancelled alone.
    ///
    /// # Examples
    ///
    /// ```
    /// let parent = parlin::CancellationToken::new();
    /// let (first, second) = (parent.child_token(), parent.child_token());
    /// first.cancel();
    /// assert!(!second.is_cancelled());
    /// parent.cancel();
    /// assert!(second.is_cancelled());
    /// ```
    #[must_use]
    pub fn child_token(&self) -> Self {
        self.create_child(None, None)
    }

    /// A child token that also cancels itself at `deadline`.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new().with_deadline(std::time::Instant::now());
    /// assert!(token.is_cancelled());
    /// ```
    #[must_use]
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        self.create_child(Some(deadline), None)
    }

    /// A child token that also cancels itself `timeout` from now.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new().with_timeout(std::time::Duration::MAX);
    /// assert!(!token.is_cancelled());
    /// ```
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        self.create_child(Instant::now().checked_add(timeout), None)
    }

    /// A token that is cancelled when either `self` or `other` is.
    pub(crate) fn linked_with(&self, other: &Self) -> Self {
        if Arc::ptr_eq(&self.0, &other.0) {
            return self.clone();
        }
        self.create_child(other.deadline(), Some(other.clone()))
    }

    /// Makes `cancel` wake `waker` until the result is dropped. The caller must then check
    /// [`is_cancelled`](Self::is_cancelled), and must wake itself at the [`deadline`](Self::deadline).
    pub(crate) fn subscribe(&self, waker: &Waker) -> Subscriptions {
        let mut subscriptions = Subscriptions::new(waker.clone());
        self.add_subscriptions(&mut subscriptions);
        subscriptions
    }

    pub(in crate::task) fn add_subscriptions(&self, subscriptions: &mut Subscriptions) {
        self.any_ancestor(&mut |token| {
            subscriptions.insert(&token.0);
            false
        });
    }

    fn create_child(&self, deadline: Option<Instant>, second_parent: Option<Self>) -> Self {
        Self(Arc::new(TokenState {
            is_cancelled: AtomicBool::new(false),
            deadline: deadline.into_iter().chain(self.0.deadline).min(),
            parent: Some(self.clone()),
            second_parent,
            event: EventCount::default(),
        }))
    }

    /// Whether `predicate` holds for this token or for any of its ancestors. A chain of parents can
    /// have any length, so only second parents are visited recursively.
    fn any_ancestor(&self, predicate: &mut impl FnMut(&Self) -> bool) -> bool {
        let mut next = Some(self);
        while let Some(token) = next {
            let second_parent = token.0.second_parent.as_ref();
            if predicate(token) || second_parent.is_some_and(|other| other.any_ancestor(predicate))
            {
                return true;
            }
            next = token.0.parent.as_ref();
        }
        false
    }
}

impl Drop for TokenState {
    /// Frees the chain of parents in a loop, since the generated destructor would recurse.
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(|token| Arc::into_inner(token.0)) {
            self.parent = parent.parent.take();
        }
    }
}

impl fmt::Debug for CancellationToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancellationToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// Cancels a token when it is dropped. [`CancellationToken::drop_guard`] returns it.
#[derive(Debug)]
#[must_use = "dropping the guard cancels the token"]
pub struct CancelOnDrop(DropGuard<CancellationToken, fn(CancellationToken)>);

impl CancelOnDrop {
    /// Returns the token without cancelling it.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new().drop_guard().disarm();
    /// assert!(!token.is_cancelled());
    /// ```
    pub fn disarm(self) -> CancellationToken {
        DropGuard::dismiss(self.0)
    }
}

/// The error of a query or loop whose [`CancellationToken`] was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the operation was cancelled")
    }
}

impl Error for Cancelled {}
