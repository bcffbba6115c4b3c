//! Loops and invokes with options.

use super::invoke::{self, Invoke};
use super::loops::IndexRange;
use crate::iter::adaptors::Configured;
use crate::iter::pipeline;
use crate::iter::{
    IndexedParallelIterator, IntoParallelIterator, ParallelIterator, Shareable, Try,
};
use crate::pool::{self, ErasedJob};
use crate::sync::Mutex;
use crate::task::scheduler::Scheduler;
use crate::task::{CancellationToken, Cancelled};

/// Options for loops and invokes. One value can run any number of them.
///
/// Each returns [`Cancelled`] if there is a token, and it was cancelled before the end.
///
/// # Examples
///
/// ```
/// let token = parlin::CancellationToken::new();
/// let options = parlin::parallel::Options::new().degree_of_parallelism(2).cancellation(&token);
/// let outcome = options.for_range(0..u64::MAX, |i| {
///     if i == 1000 {
///         token.cancel();
///     }
/// });
/// assert_eq!(outcome, Err(parlin::Cancelled));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options<O = ()> {
    query: pipeline::Options,
    stops_at_once: bool,
    observer: O,
}

/// An observer of the items of the loops that [`Options`] run: nothing, or a progress bar.
pub trait Observer {
    #[doc(hidden)]
    type Observed<I: ParallelIterator>: ParallelIterator<Item = I::Item>;

    #[doc(hidden)]
    fn observe<I: ParallelIterator>(&self, items: I) -> Self::Observed<I>;
}

impl Observer for () {
    type Observed<I: ParallelIterator> = I;

    #[inline]
    fn observe<I: ParallelIterator>(&self, items: I) -> I {
        items
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The options that the plain loops have.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::parallel::Options::new().invoke((|| 1, || 2)), Ok((1, 2)));
    /// ```
    pub const fn new() -> Self {
        Self { query: pipeline::Options::DEFAULT, stops_at_once: false, observer: () }
    }

    #[cfg(feature = "indicatif")]
    pub(crate) fn observed_by<O>(self, observer: O) -> Options<O> {
        Options { query: self.query, stops_at_once: self.stops_at_once, observer }
    }
}

impl<O: Observer> Options<O> {
    /// Lets at most `threads` threads run the items.
    ///
    /// # Panics
    ///
    /// If `threads` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// let here = || std::thread::current().id();
    /// let alone = parlin::parallel::Options::new().degree_of_parallelism(1);
    /// assert_eq!(alone.invoke((here, here)), Ok((here(), here())));
    /// ```
    #[track_caller]
    pub fn degree_of_parallelism(self, threads: usize) -> Self {
        Self { query: self.query.with_degree(threads), ..self }
    }

    /// Starts no more items once `token` is cancelled.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// let options = parlin::parallel::Options::new().cancellation(&token);
    /// token.cancel();
    /// assert_eq!(options.for_range(0..9, |_| unreachable!()), Err(parlin::Cancelled));
    /// ```
    pub fn cancellation(self, token: &CancellationToken) -> Self {
        Self { query: self.query.with_cancellation(token), ..self }
    }

    /// Runs the items on `scheduler`, as
    /// [`with_scheduler`](crate::iter::ParallelControl::with_scheduler) does.
    ///
    /// # Examples
    ///
    /// ```
    /// let options = parlin::parallel::Options::new().scheduler(parlin::scheduler::Limited::new(1));
    /// assert_eq!(options.invoke((|| 1, || 2)), Ok((1, 2)));
    /// ```
    pub fn scheduler(self, scheduler: impl Scheduler) -> Self {
        Self { query: self.query.with_scheduler(scheduler), ..self }
    }

    /// Makes a `try_` loop end at whichever failure comes first in time. Earlier items may then be
    /// left out, as with .NET's `Stop`.
    ///
    /// # Examples
    ///
    /// ```
    /// let options = parlin::parallel::Options::new().stop_at_once();
    /// let outcome = options.try_for_range(1..1000, |i| if i % 300 == 0 { Err(i) } else { Ok(()) });
    /// assert!(matches!(outcome, Ok(Err(300 | 600 | 900))));
    /// ```
    pub fn stop_at_once(self) -> Self {
        Self { stops_at_once: true, ..self }
    }

    /// [`for_range`](super::for_range) with these options. Items run in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// let options = parlin::parallel::Options::new().degree_of_parallelism(2);
    /// assert_eq!(options.for_range(0..9, |row| println!("row {row}")), Ok(()));
    /// ```
    pub fn for_range<R, F>(&self, range: R, body: F) -> Result<(), Cancelled>
    where
        R: IndexRange,
        F: Fn(R::Item) + Shareable,
    {
        self.for_each(range, body)
    }

    /// [`for_each`](super::for_each) with these options. Items run in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut cells = [1, 2];
    /// parlin::parallel::Options::new().for_each(&mut cells, |cell| *cell += 1)?;
    /// assert_eq!(cells, [2, 3]);
    /// # Ok::<(), parlin::Cancelled>(())
    /// ```
    pub fn for_each<I, F>(&self, items: I, body: F) -> Result<(), Cancelled>
    where
        I: IntoParallelIterator,
        F: Fn(I::Item) + Shareable,
    {
        self.run(items, |items| items.for_each(body))
    }

    /// [`try_for_range`](super::try_for_range) with these options.
    ///
    /// # Examples
    ///
    /// ```
    /// let body = |i: u8| if i < 5 { Ok(()) } else { Err(i) };
    /// assert_eq!(parlin::parallel::Options::new().try_for_range(0..9, body), Ok(Err(5)));
    /// ```
    pub fn try_for_range<R, F, T>(&self, range: R, body: F) -> Result<T, Cancelled>
    where
        R: IndexRange,
        F: Fn(R::Item) -> T + Shareable,
        T: Try<Output = ()> + Send,
    {
        self.try_for_each(range, body)
    }

    /// [`try_for_each`](super::try_for_each) with these options.
    ///
    /// # Examples
    ///
    /// ```
    /// let check = |text: &str| text.parse::<u8>().map(drop);
    /// assert_eq!(parlin::parallel::Options::new().try_for_each(["1", "2"], check), Ok(Ok(())));
    /// ```
    pub fn try_for_each<I, F, T>(&self, items: I, body: F) -> Result<T, Cancelled>
    where
        I: IntoParallelIterator,
        F: Fn(I::Item) -> T + Shareable,
        T: Try<Output = ()> + Send,
    {
        self.run(items, |items| self.find_failure(items.map(body)))
    }

    /// A loop in which each thread that takes part has a state from `init`. It returns the states,
    /// whose number and contents depend on the schedule.
    ///
    /// # Examples
    ///
    /// ```
    /// let options = parlin::parallel::Options::new();
    /// let sums = options.for_each_with_state(1..=100, || 0, |sum, i| *sum += i)?;
    /// assert_eq!(sums.iter().sum::<i32>(), 5050);
    /// # Ok::<(), parlin::Cancelled>(())
    /// ```
    pub fn for_each_with_state<I, S, INIT, F>(
        &self,
        items: I,
        init: INIT,
        body: F,
    ) -> Result<Vec<S>, Cancelled>
    where
        I: IntoParallelIterator,
        S: Send,
        INIT: Fn() -> S + Shareable,
        F: Fn(&mut S, I::Item) + Shareable,
    {
        let states = Mutex::new(Vec::new());
        let acquire = || StateGuard::acquire(&states, &init);
        self.run(items, |items| {
            items.for_each_init(acquire, |state, item| body(state.get_mut(), item))
        })?;
        Ok(states.into_inner())
    }

    /// [`for_each_with_state`](Self::for_each_with_state) with a body that can end the loop. It
    /// returns the loop's outcome and the states.
    ///
    /// # Examples
    ///
    /// ```
    /// let body = |seen: &mut Vec<u8>, i| if i < 3 { Ok(seen.push(i)) } else { Err(i) };
    /// let options = parlin::parallel::Options::new();
    /// let (outcome, seen) = options.try_for_each_with_state(0..100, Vec::new, body)?;
    /// assert_eq!((outcome, seen.concat().len()), (Err(3), 3));
    /// # Ok::<(), parlin::Cancelled>(())
    /// ```
    pub fn try_for_each_with_state<I, S, INIT, F, T>(
        &self,
        items: I,
        init: INIT,
        body: F,
    ) -> Result<(T, Vec<S>), Cancelled>
    where
        I: IntoParallelIterator,
        S: Send,
        INIT: Fn() -> S + Shareable,
        F: Fn(&mut S, I::Item) -> T + Shareable,
        T: Try<Output = ()> + Send,
    {
        let states = Mutex::new(Vec::new());
        let acquire = || StateGuard::acquire(&states, &init);
        let outcome = self.run(items, |items| {
            self.find_failure(items.map_init(acquire, |state, item| body(state.get_mut(), item)))
        })?;
        Ok((outcome, states.into_inner()))
    }

    /// [`invoke`](super::invoke()) with these options.
    ///
    /// # Examples
    ///
    /// ```
    /// let options = parlin::parallel::Options::new().degree_of_parallelism(2);
    /// assert_eq!(options.invoke((|| 1, || 2, || "three")), Ok((1, 2, "three")));
    /// ```
    pub fn invoke<C: Invoke>(&self, closures: C) -> Result<C::Output, Cancelled> {
        closures.run_by(|calls| self.run_calls(calls))
    }

    /// [`invoke_all`](super::invoke_all) with these options.
    ///
    /// # Examples
    ///
    /// ```
    /// let closures = (1..4).map(|i| move || i * i);
    /// assert_eq!(parlin::parallel::Options::new().invoke_all(closures), Ok(vec![1, 4, 9]));
    /// ```
    pub fn invoke_all<F, R>(
        &self,
        closures: impl IntoIterator<Item = F>,
    ) -> Result<Vec<R>, Cancelled>
    where
        F: FnOnce() -> R + Send,
        R: Send,
    {
        invoke::run_collection(closures, |calls| self.run_calls(calls))
    }

    fn run<I: IntoParallelIterator, R>(
        &self,
        items: I,
        terminal: impl FnOnce(Configured<O::Observed<I::Iter>>) -> R,
    ) -> Result<R, Cancelled> {
        self.query.run_unless_cancelled(self.observer.observe(items.into_par_iter()), terminal)
    }

    fn find_failure<T: Try<Output = ()> + Send>(
        &self,
        outcomes: impl ParallelIterator<Item = T>,
    ) -> T {
        if self.stops_at_once {
            outcomes.find_any(T::is_failure).unwrap_or_else(|| T::from_output(()))
        } else {
            outcomes.try_for_each(|outcome| outcome)
        }
    }

    fn run_calls(&self, calls: &mut [&mut dyn ErasedJob]) -> Result<(), Cancelled> {
        // With one job in a block, each can be stolen until it starts.
        let outcome = self.for_each(calls.into_par_iter().with_max_len(1), |call| call.run());
        pool::resume_first_panic(calls);
        outcome
    }
}

/// A thread's state, which returns to `idle_states` when the thread leaves the loop.
struct StateGuard<'a, S> {
    state: Option<S>,
    idle_states: &'a Mutex<Vec<S>>,
}

impl<'a, S> StateGuard<'a, S> {
    /// Reuses the state of a thread that has left, so states never outnumber concurrent threads.
    fn acquire(idle_states: &'a Mutex<Vec<S>>, init: impl FnOnce() -> S) -> Self {
        let idle_state = idle_states.lock().pop();
        Self { state: Some(idle_state.unwrap_or_else(init)), idle_states }
    }

    #[inline(always)]
    fn get_mut(&mut self) -> &mut S {
        self.state.as_mut().expect("the state is removed only when the guard is dropped")
    }
}

impl<S> Drop for StateGuard<'_, S> {
    fn drop(&mut self) {
        self.idle_states.lock().extend(self.state.take());
    }
}
