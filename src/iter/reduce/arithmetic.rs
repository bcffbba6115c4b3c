//! `sum`, `product` and `count`.

use std::iter::{self, Product, Sum};

use super::associative::{Associative, reduce_associative};
use super::deterministic::Deterministic;
use super::reducer::{GroupOrder, Reducer};
use crate::iter::adaptors::MapStage;
use crate::iter::pipeline::{Pipeline, Source, Stage};
use crate::iter::terminal::{OpenPipeline, Terminal, run_pipeline};
use crate::primitive::{is_float, is_integer, primitive_size};

#[inline]
pub(crate) fn sum<P: Pipeline, S: Send + Sum<P::Item> + Sum<S>>(pipeline: P) -> S {
    let terms = pipeline.with_stage(MapStage(
        #[inline(always)]
        |item| S::sum(Operands(Some(item), None)),
    ));
    run_pipeline(terms, ArithmeticTerminal(Add)).unwrap_or_else(zero)
}

#[inline]
pub(crate) fn product<P: Pipeline, S: Send + Product<P::Item> + Product<S>>(pipeline: P) -> S {
    let factors = pipeline.with_stage(MapStage(
        #[inline(always)]
        |item| S::product(Operands(Some(item), None)),
    ));
    let product = run_pipeline(factors, ArithmeticTerminal(Multiply));
    product.unwrap_or_else(|| iter::empty::<S>().product())
}

#[inline]
pub(crate) fn count(pipeline: impl Pipeline) -> usize {
    reduce_associative(pipeline.with_stage(MapStage(|_| 1)), &Count).unwrap_or(0)
}

/// Selects the consumer by type. Only the primitive integers are known not to round.
struct ArithmeticTerminal<R>(R);

impl<T: Send, R: Reducer<T> + Send> Terminal<T> for ArithmeticTerminal<R> {
    type Output = Option<T>;

    #[inline(always)]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T> {
        if const { primitive_size::<T>() > 0 } && is_integer::<T>() {
            Associative(&self.0).run(pipeline)
        } else {
            Deterministic(&self.0).run(pipeline)
        }
    }
}

/// An iterator over one or two values, as `Sum` and `Product` are the only operations available.
/// In a debug build it is several times as fast as `once` and `chain`.
struct Operands<T>(Option<T>, Option<T>);

impl<T> Iterator for Operands<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.0.take().or_else(|| self.1.take())
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, T) -> B>(self, mut acc: B, mut fold_op: F) -> B {
        if let Some(first) = self.0 {
            acc = fold_op(acc, first);
        }
        if let Some(second) = self.1 {
            acc = fold_op(acc, second);
        }
        acc
    }
}

#[inline(always)]
fn zero<T: Sum<T>>() -> T {
    T::sum(Operands(None, None))
}

struct Count;

impl Reducer<usize> for Count {
    #[inline(always)]
    fn combine(&self, left: usize, right: usize) -> usize {
        left + right
    }

    #[inline(always)]
    fn identity(&self) -> Option<fn() -> usize> {
        Some(zero)
    }
}

struct Add;

impl<T: Sum<T>> Reducer<T> for Add {
    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        T::sum(Operands(Some(left), Some(right)))
    }

    #[inline(always)]
    fn identity(&self) -> Option<fn() -> T> {
        if is_float::<T>() || is_integer::<T>() { Some(zero) } else { None }
    }

    #[inline(always)]
    fn group_order(&self) -> GroupOrder {
        if is_float::<T>() { GroupOrder::Lanes } else { GroupOrder::LeftFold }
    }
}

struct Multiply;

impl<T: Product<T>> Reducer<T> for Multiply {
    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        T::product(Operands(Some(left), Some(right)))
    }
}
