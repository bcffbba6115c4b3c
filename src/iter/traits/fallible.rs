//! The result types of the `try_*` methods. It is a stable substitute for std's `Try`.

use std::ops::ControlFlow::{self, Break, Continue};
use std::task::Poll;

/// A value that is a success or a failure: `Option`, `Result`, `ControlFlow`, or a `Poll` of a
/// `Result` or of an optional one. Name it to write a generic wrapper around a `try_*` method. It
/// is sealed.
///
/// # Examples
///
/// ```
/// use parlin::iter::Try;
/// use parlin::prelude::*;
///
/// fn check_all<R>(ids: &[u32], check: impl Fn(&u32) -> R + Sync + Send) -> R
/// where
///     R: Try<Output = ()> + Send,
/// {
///     ids.par_iter().try_for_each(check)
/// }
///
/// assert_eq!(check_all(&[3, 0], |id| (*id > 0).then_some(())), None);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not represent success or failure",
    note = "the `try_*` methods work with `Result`, `Option` and `ControlFlow`"
)]
pub trait Try: Sized + sealed::Sealed {
    /// The value in a success.
    type Output;

    /// Wraps `output` in a success.
    fn from_output(output: Self::Output) -> Self;

    /// The output of a success, or else the whole failure.
    fn branch(self) -> ControlFlow<Self, Self::Output>;

    /// Whether [`branch`](Self::branch) would break.
    fn is_failure(&self) -> bool;
}

mod sealed {
    use std::ops::ControlFlow;
    use std::task::Poll;

    pub trait Sealed {}

    impl<T> Sealed for Option<T> {}
    impl<T, E> Sealed for Result<T, E> {}
    impl<B, T> Sealed for ControlFlow<B, T> {}
    impl<T> Sealed for Poll<T> {}
}

macro_rules! impl_try {
    ($($type:ty: [$($parameter:ident),*] $success:ident;)*) => {$(
        impl<$($parameter),*> Try for $type {
            type Output = T;

            #[inline(always)]
            fn from_output(output: T) -> Self {
                $success(output)
            }

            #[inline(always)]
            fn branch(self) -> ControlFlow<Self, T> {
                match self {
                    $success(output) => Continue(output),
                    failure => Break(failure),
                }
            }

            #[inline(always)]
            #[allow(clippy::redundant_pattern_matching, reason = "one pattern serves each type")]
            fn is_failure(&self) -> bool {
                !matches!(self, $success(_))
            }
        }
    )*};
}

impl_try! {
    Option<T>: [T] Some;
    Result<T, E>: [T, E] Ok;
    ControlFlow<B, T>: [B, T] Continue;
}

impl<T, E> Try for Poll<Result<T, E>> {
    type Output = Poll<T>;

    fn from_output(output: Poll<T>) -> Self {
        output.map(Ok)
    }

    fn branch(self) -> ControlFlow<Self, Poll<T>> {
        match self {
            Poll::Pending => Continue(Poll::Pending),
            Poll::Ready(Ok(output)) => Continue(Poll::Ready(output)),
            failure => Break(failure),
        }
    }

    fn is_failure(&self) -> bool {
        matches!(self, Poll::Ready(Err(_)))
    }
}

impl<T, E> Try for Poll<Option<Result<T, E>>> {
    type Output = Poll<Option<T>>;

    fn from_output(output: Poll<Option<T>>) -> Self {
        output.map(|ready| ready.map(Ok))
    }

    fn branch(self) -> ControlFlow<Self, Poll<Option<T>>> {
        match self {
            Poll::Pending => Continue(Poll::Pending),
            Poll::Ready(None) => Continue(Poll::Ready(None)),
            Poll::Ready(Some(Ok(output))) => Continue(Poll::Ready(Some(output))),
            failure => Break(failure),
        }
    }

    fn is_failure(&self) -> bool {
        matches!(self, Poll::Ready(Some(Err(_))))
    }
}
