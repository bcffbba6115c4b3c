//! The pipeline of an operator that computes its whole result before it yields.

use std::fmt;

use super::executor::{Interrupted, PhaseExecutor};
use crate::iter::adaptors::apply_options;
use crate::iter::pipeline::{Identity, Options, Pipeline};
use crate::iter::plumbing::macros::source_methods;
use crate::iter::sources::OwnedSlice;
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};
use crate::pool;

/// An operator that reads all of its inputs before it yields. It owns those inputs.
pub trait BlockingOperator: Send {
    type Item: Send;

    /// Opens the inputs with `options`, and computes the result.
    fn run(self, options: &mut Options) -> Result<Vec<Self::Item>, Interrupted>;
}

/// A query operator that reads all its input before it yields, as [`GroupBy`](crate::iter::GroupBy)
/// does.
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Buffered<P: BlockingOperator> {
    operator: Option<P>,
    result: Vec<P::Item>,
}

impl<P: BlockingOperator> Buffered<P> {
    pub(crate) fn new(operator: P) -> Self {
        Self { operator: Some(operator), result: Vec::new() }
    }

    /// `None` once the iterator has been opened.
    pub(crate) fn operator(&self) -> Option<&P> {
        self.operator.as_ref()
    }

    fn compute(&mut self, options: &mut Options) -> Vec<P::Item> {
        let operator = self.operator.take().expect("an iterator is opened once");
        // The terminal of a cancelled query discards its input, so that may be empty.
        operator.run(options).unwrap_or_default()
    }
}

impl<P: BlockingOperator> Pipeline for Buffered<P> {
    type Item = P::Item;
    type Source<'a>
        = OwnedSlice<'a, P::Item>
    where
        P: 'a;
    type Stage<'a>
        = Identity
    where
        P: 'a;

    fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Identity) {
        self.result = self.compute(options);
        (OwnedSlice::from_tail(&mut self.result, 0), Identity)
    }
}

impl<P: BlockingOperator> ParallelIterator for Buffered<P> {
    type Item = P::Item;

    source_methods!();

    /// Passes the result on as a vector, so that collecting into a `Vec` does not copy it.
    fn collect<C: FromParallelIterator<P::Item>>(mut self) -> C {
        let mut options = Options::DEFAULT;
        let result = pool::in_pool(|_| self.compute(&mut options));
        collect_result(result, &options)
    }
}

/// Collects the `result` of a query under its `options`. If they allow it, the target gets the vector.
pub fn collect_result<T: Send, C: FromParallelIterator<T>>(result: Vec<T>, options: &Options) -> C {
    match PhaseExecutor::new(options) {
        Ok(executor) if executor.is_unrestricted() => C::from_par_iter(result),
        _ => C::from_par_iter(apply_options(options, result.into_par_iter())),
    }
}

impl<P: BlockingOperator + Clone> Clone for Buffered<P> {
    fn clone(&self) -> Self {
        Self { operator: self.operator.clone(), result: Vec::new() }
    }
}

impl<P: BlockingOperator> fmt::Debug for Buffered<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffered").finish_non_exhaustive()
    }
}

/// Declares the public iterator of a [`BlockingOperator`]: a struct with the field `base: I` and
/// the given fields, and a constructor `new` that takes them in that order.
macro_rules! blocking_operator {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident<I $(, $parameter:ident)*> { $($field:ident: $type:ty),* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone)]
        #[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
        pub struct $name<I $(, $parameter)*> {
            base: I,
            $($field: $type,)*
        }

        impl<I $(, $parameter)*> $name<I $(, $parameter)*> {
            pub(in crate::iter::query) fn new(base: I $(, $field: $type)*) -> Self {
                Self { base $(, $field)* }
            }
        }

        impl<I: ::std::fmt::Debug $(, $parameter)*> ::std::fmt::Debug for $name<I $(, $parameter)*> {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name)).field("base", &self.base).finish_non_exhaustive()
            }
        }

        impl<I $(, $parameter)*> $crate::iter::ParallelIterator for $name<I $(, $parameter)*>
        where
            Self: $crate::iter::query::exec::BlockingOperator,
        {
            type Item = <Self as $crate::iter::query::exec::BlockingOperator>::Item;

            $crate::iter::plumbing::macros::source_methods!(
                |iter| $crate::iter::query::exec::Buffered::new(iter)
            );

            fn collect<Target>(self) -> Target
            where
                Target: $crate::iter::FromParallelIterator<<Self as $crate::iter::ParallelIterator>::Item>,
            {
                $crate::iter::query::exec::Buffered::new(self).collect()
            }
        }

        $crate::iter::traits::advice::explain_indexed!([I $(, $parameter)*] $name<I $(, $parameter)*>, []);
    };
}

pub(in crate::iter::query) use blocking_operator;
