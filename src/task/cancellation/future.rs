//! Awaiting the cancellation of a token.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::timer::Timer;
use super::token::CancellationToken;
use crate::task::subscription::Subscriptions;

/// The future that [`CancellationToken::cancelled`] returns.
#[must_use = "a future does nothing unless it is polled"]
pub struct CancelledFuture {
    token: CancellationToken,
    subscriptions: Option<Subscriptions>,
    timer: Option<Timer>,
}

impl CancellationToken {
    /// A future that completes when this token is cancelled or reaches its deadline. It works on
    /// any executor, with or without a timer.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new().with_timeout(std::time::Duration::from_millis(1));
    /// let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    /// runtime.block_on(token.cancelled());
    /// assert!(token.is_cancelled());
    /// ```
    pub fn cancelled(&self) -> CancelledFuture {
        CancelledFuture { token: self.clone(), subscriptions: None, timer: None }
    }
}

impl Future for CancelledFuture {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let waker = cx.waker();
        if !self.subscriptions.as_ref().is_some_and(|old| old.waker().will_wake(waker)) {
            self.subscriptions = Some(self.token.subscribe(waker));
            self.timer = None;
        }
        if self.token.is_cancelled() {
            return Poll::Ready(());
        }
        if self.timer.is_none() {
            self.timer = self.token.deadline().and_then(|deadline| Timer::start(deadline, waker));
        }
        Poll::Pending
    }
}

impl fmt::Debug for CancelledFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelledFuture").field("token", &self.token).finish_non_exhaustive()
    }
}
