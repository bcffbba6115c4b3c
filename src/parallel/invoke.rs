//! Running a few different closures side by side.

use std::convert::Infallible;

use crate::pool::{self, ErasedJob, StackJob};

/// Runs a tuple of 2 to 12 closures in parallel, and returns the tuple of their results.
///
/// Each closure is open to any idle thread from the start, and the caller runs those that none
/// has taken. They start in no particular order.
///
/// # Panics
///
/// Every closure runs even if some panic. The panic of the first of those is then raised again.
///
/// # Examples
///
/// ```
/// let text = "to be or not";
/// let (bytes, words, upper) =
///     parlin::invoke((|| text.len(), || text.split(' ').count(), || text.to_uppercase()));
/// assert_eq!((bytes, words, upper.as_str()), (12, 4, "TO BE OR NOT"));
/// ```
pub fn invoke<C: Invoke>(closures: C) -> C::Output {
    let Ok(results) = closures.run_by(run_on_pool);
    results
}

/// [`invoke`] for any number of closures of one type, which may be boxes. The results are in the
/// closures' order.
///
/// # Examples
///
/// ```
/// let jobs: [Box<dyn FnOnce() -> u32 + Send>; 2] = [Box::new(|| 1), Box::new(|| 2 + 2)];
/// assert_eq!(parlin::parallel::invoke_all(jobs), [1, 4]);
/// ```
pub fn invoke_all<F, R>(closures: impl IntoIterator<Item = F>) -> Vec<R>
where
    F: FnOnce() -> R + Send,
    R: Send,
{
    let Ok(results) = run_collection(closures, run_on_pool);
    results
}

fn run_on_pool(calls: &mut [&mut dyn ErasedJob]) -> Result<(), Infallible> {
    pool::run_all(calls);
    Ok(())
}

pub(super) fn run_collection<F: FnOnce() -> R + Send, R: Send, E>(
    closures: impl IntoIterator<Item = F>,
    run: impl FnOnce(&mut [&mut dyn ErasedJob]) -> Result<(), E>,
) -> Result<Vec<R>, E> {
    let mut calls: Vec<_> = closures.into_iter().map(StackJob::Pending).collect();
    run(&mut calls.iter_mut().map(|call| call as &mut dyn ErasedJob).collect::<Vec<_>>())?;
    Ok(calls.into_iter().map(StackJob::into_result).collect())
}

/// A tuple of closures that [`invoke`] can run.
pub trait Invoke {
    /// The tuple of their results.
    type Output;

    /// Has `run` run every call, unless it returns an error.
    #[doc(hidden)]
    fn run_by<Error>(
        self,
        run: impl FnOnce(&mut [&mut dyn ErasedJob]) -> Result<(), Error>,
    ) -> Result<Self::Output, Error>;
}

/// Implements [`Invoke`] for the whole list, and for each tail of it down to a pair.
macro_rules! invoke_tuples {
    ($last:ident: $closure:ident -> $result:ident) => {};
    ($first:ident: $F:ident -> $R:ident, $($call:ident: $closure:ident -> $result:ident),+) => {
        invoke_tuples!(@impl $first: $F -> $R, $($call: $closure -> $result),+);
        invoke_tuples!($($call: $closure -> $result),+);
    };
    (@impl $($call:ident: $closure:ident -> $result:ident),+) => {
        impl<$($closure: FnOnce() -> $result + Send, $result: Send),+> Invoke for ($($closure,)+) {
            type Output = ($($result,)+);

            fn run_by<Error>(
                self,
                run: impl FnOnce(&mut [&mut dyn ErasedJob]) -> Result<(), Error>,
            ) -> Result<Self::Output, Error> {
                let ($($call,)+) = self;
                $(let mut $call = StackJob::Pending($call);)+
                run(&mut [$(&mut $call),+])?;
                Ok(($($call.into_result(),)+))
            }
        }
    };
}

invoke_tuples!(
    a: A -> RA, b: B -> RB, c: C -> RC, d: D -> RD, e: E -> RE, f: F -> RF,
    g: G -> RG, h: H -> RH, i: I -> RI, j: J -> RJ, k: K -> RK, l: L -> RL
);
