//! The adaptors that set options.

use std::ops::Range;

use crate::iter::pipeline::{Operator, Options, Pipeline};
use crate::iter::plumbing::macros::adaptor;
use crate::task::Cancelled;

adaptor! {
    /// A parallel iterator with options, such as a
    /// [degree of parallelism](crate::iter::ParallelControl::with_degree_of_parallelism).
    pub struct Configured<I>(SettingOp<Options>): indexed;
}

impl<I> Configured<I> {
    #[inline]
    pub(crate) fn new(base: I, options: Options) -> Self {
        Self { base, operator: SettingOp(options) }
    }
}

adaptor! {
    /// The iterator of [`with_min_len`](crate::iter::IndexedParallelIterator::with_min_len).
    pub struct MinLen<I>(SettingOp<RunLens>): positional;
}

impl<I> MinLen<I> {
    #[inline]
    pub(crate) fn new(base: I, min: usize) -> Self {
        Self { base, operator: SettingOp(RunLens { min, max: usize::MAX }) }
    }
}

adaptor! {
    /// The iterator of [`with_max_len`](crate::iter::IndexedParallelIterator::with_max_len).
    pub struct MaxLen<I>(SettingOp<RunLens>): positional;
}

impl<I> MaxLen<I> {
    #[inline]
    pub(crate) fn new(base: I, max: usize) -> Self {
        Self { base, operator: SettingOp(RunLens { min: 1, max }) }
    }
}

#[derive(Clone, Debug)]
pub struct RunLens {
    min: usize,
    max: usize,
}

impl Setting for RunLens {
    #[inline]
    fn apply_to(&self, options: &mut Options) {
        options.min_len = options.min_len.max(self.min);
        // A run has at least one position.
        options.max_len = options.max_len.min(self.max.max(1));
    }
}

/// The operator that changes the options of its pipeline, and nothing else.
#[derive(Clone)]
pub struct SettingOp<C>(pub(crate) C);

/// A change to a pipeline's options.
pub trait Setting: Send {
    fn apply_to(&self, options: &mut Options);
}

impl Setting for Options {
    #[inline]
    fn apply_to(&self, options: &mut Options) {
        options.restrict(self);
    }
}

/// Applies `options` to `iter`, which is one phase of a larger operation.
pub(crate) fn apply_options<I>(options: &Options, iter: I) -> Configured<I> {
    Configured::new(iter, options.clone())
}

impl Options {
    /// Runs `terminal` on `iter` under these options. Cancellation is permanent, so the result is
    /// complete if the token is still not cancelled afterwards.
    pub(crate) fn run_unless_cancelled<I, R>(
        &self,
        iter: I,
        terminal: impl FnOnce(Configured<I>) -> R,
    ) -> Result<R, Cancelled> {
        if self.is_cancelled() {
            return Err(Cancelled);
        }
        let run = || terminal(apply_options(self, iter));
        let result = match self.token() {
            Some(token) => token.in_scope(run),
            None => run(),
        };
        if self.is_cancelled() { Err(Cancelled) } else { Ok(result) }
    }
}

impl<T: Send, C: Setting> Operator<T> for SettingOp<C> {
    type Out = T;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = P::Source<'a>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = P::Stage<'a>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        self.0.apply_to(options);
        base.open(options)
    }

    #[inline]
    fn open_range<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        needed: Range<usize>,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        self.0.apply_to(options);
        base.open_range(needed, options)
    }
}
