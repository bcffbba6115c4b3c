//! Options for how a pipeline runs, and the terminals that stream its results.

use std::ops::ControlFlow;

use super::cancellable::Cancellable;
use super::{ParallelIterator, Try};
use crate::iter::adaptors::Configured;
use crate::iter::ordered::{self, IntoSeq};
use crate::iter::pipeline::Options;
use crate::task::CancellationToken;
use crate::task::scheduler::Scheduler;

/// Options and ordered streaming, for every [`ParallelIterator`].
///
/// An option applies to the whole pipeline, wherever in the chain it stands.
pub trait ParallelControl: ParallelIterator {
    /// Lets at most `threads` threads work on this iterator's items. With 1, the caller runs them
    /// all. Parallel calls inside an item are not limited.
    ///
    /// # Panics
    ///
    /// If `threads` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let caller_id = std::thread::current().id();
    /// let items = (0..1000).into_par_iter().with_degree_of_parallelism(1);
    /// assert!(items.all(|_| std::thread::current().id() == caller_id));
    /// ```
    #[track_caller]
    fn with_degree_of_parallelism(self, threads: usize) -> Configured<Self> {
        Configured::new(self, Options::DEFAULT.with_degree(threads))
    }

    /// Runs the items on `scheduler`. The caller takes part only if it is running there already.
    ///
    /// # Panics
    ///
    /// The terminal panics if the scheduler does, or drops its tasks while items are left.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let two_at_a_time = parlin::scheduler::Limited::new(2);
    /// assert_eq!((1..=4).into_par_iter().with_scheduler(two_at_a_time).sum::<u8>(), 10);
    /// ```
    fn with_scheduler(self, scheduler: impl Scheduler) -> Configured<Self> {
        Configured::new(self, Options::DEFAULT.with_scheduler(scheduler))
    }

    /// Lets `token` stop the pipeline. It comes last, just before the terminal, which then returns
    /// the whole result or [`Cancelled`](crate::Cancelled).
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let token = parlin::CancellationToken::new();
    /// assert_eq!((0..4).into_par_iter().with_cancellation(&token).sum::<u8>(), Ok(6));
    /// token.cancel();
    /// assert_eq!((0..u64::MAX).into_par_iter().with_cancellation(&token).max(), Err(parlin::Cancelled));
    /// ```
    fn with_cancellation(self, token: &CancellationToken) -> Cancellable<Self> {
        Cancellable::new(self, token)
    }

    /// Sets how many of the source's items, and how many results, ordered streaming may run ahead of
    /// its consumer. It also applies to `enumerate`, `take` and the like after a filter.
    ///
    /// By default the window starts at four results for each thread. It grows to as many as the
    /// consumer takes in a millisecond, and to at most 32,768 for each thread.
    ///
    /// # Panics
    ///
    /// If `items` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let frames = (0_u32..).par_bridge().map(|n| vec![n; 1 << 16]).with_window(8);
    /// assert_eq!(frames.into_seq().nth(20).unwrap()[0], 20);
    /// ```
    #[track_caller]
    fn with_window(self, items: usize) -> Configured<Self> {
        assert!(items > 0, "the window must hold at least one item, but `items` is 0");
        Configured::new(self, Options::DEFAULT.with_window(items))
    }

    /// Calls `op` on this thread with each item, in source order, as the items become ready.
    ///
    /// The pool runs at most a [window](Self::with_window) ahead, so the input may be endless or
    /// larger than memory. A thread that finds the window full returns to the pool, and builds a new
    /// `map_init` state if it rejoins. A panic in the pipeline is raised after `op` has received the
    /// items before it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut text = String::new();
    /// (1..4).par_map(|i| i.to_string()).for_each_ordered(|digit| text += &digit);
    /// assert_eq!(text, "123");
    /// ```
    fn for_each_ordered<OP>(self, mut op: OP)
    where
        OP: FnMut(Self::Item),
    {
        let _ = self.try_for_each_ordered(|item| {
            op(item);
            ControlFlow::<()>::Continue(())
        });
    }

    /// [`for_each_ordered`](Self::for_each_ordered), until `op` returns an `Err`, a `None` or a
    /// `Break`, which is then the result.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use std::io::Write;
    ///
    /// let mut buffer = [0; 4];
    /// let mut output = &mut buffer[..];
    /// let written = (1..u64::MAX).par_map(|i| i * i).try_for_each_ordered(|n| write!(output, "{n}"));
    /// assert!(written.is_err());
    /// assert_eq!(&buffer, b"1491");
    /// ```
    fn try_for_each_ordered<OP, R>(self, mut op: OP) -> R
    where
        OP: FnMut(Self::Item) -> R,
        R: Try<Output = ()>,
    {
        let mut failure = None;
        ordered::for_each_chunk(self.into_pipeline(), &mut |chunk| {
            failure = chunk.into_iter().map(&mut op).find(R::is_failure);
            failure.is_none()
        });
        failure.unwrap_or_else(|| R::from_output(()))
    }

    /// Turns the pipeline into a sequential iterator over its items, in source order.
    ///
    /// The pipeline starts at once, on the current pool and one extra thread, and runs at most a
    /// [window](Self::with_window) ahead. `next` raises its panic.
    ///
    /// # Panics
    ///
    /// If that thread cannot start. On the default pool, and without a scheduler,
    /// [`for_each_ordered`](Self::for_each_ordered) needs none.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let squares = (1..u64::MAX).par_map(|i| i * i).into_seq();
    /// assert!(squares.take(3).eq([1, 4, 9]));
    /// ```
    #[track_caller]
    fn into_seq(self) -> IntoSeq<Self::Item>
    where
        Self: 'static,
    {
        IntoSeq::start(self.into_pipeline())
    }
}

impl<I: ParallelIterator> ParallelControl for I {}
