//! Aggregation by key: one accumulator for each key.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::{mem, ptr};

use super::collector::read_rows;
use super::kernel::TypedKernel;
use super::row::{EntryUpdater, Row};
use super::table::{LazyLog, TableKind};
use crate::iter::pipeline::{Options, Pipeline, Source};
use crate::iter::query::exec::{ErasedSlice, Interrupted, ItemType};

/// What to keep for each key, of values of type `V`.
pub trait Aggregation<V>: Sync {
    type Acc: Send;

    /// Whether the result is the same for every grouping of the values.
    fn is_exact() -> bool;

    /// Whether `add` takes only a few instructions, so that threads need not share its calls.
    fn is_cheap() -> bool {
        false
    }

    fn create(&self, first_value: V) -> Self::Acc;

    fn add(&self, acc: Self::Acc, value: V) -> Self::Acc;

    fn combine(&self, earlier: Self::Acc, later: Self::Acc) -> Self::Acc;
}

/// Returns `finish(key, acc)` for each key of `rows`, in order of first appearance.
pub fn aggregate_rows<R: Row, A: Aggregation<R::Value>, T: Send>(
    rows: impl Pipeline<Item = R>,
    aggregation: &A,
    options: &mut Options,
    finish: impl Fn(R::Key, A::Acc) -> T + Sync,
) -> Result<Vec<T>, Interrupted> {
    if const { mem::needs_drop::<A::Acc>() } {
        aggregate_in_cells::<R, A, Option<A::Acc>, T>(rows, aggregation, options, finish)
    } else {
        aggregate_in_cells::<R, A, PlainCell<A::Acc>, T>(rows, aggregation, options, finish)
    }
}

fn aggregate_in_cells<R: Row, A: Aggregation<R::Value>, C: AccCell<A::Acc>, T: Send>(
    mut rows: impl Pipeline<Item = R>,
    aggregation: &A,
    options: &mut Options,
    finish: impl Fn(R::Key, A::Acc) -> T + Sync,
) -> Result<Vec<T>, Interrupted> {
    let (source, stage) = rows.open(options);
    let kernel = TypedKernel::new(CellUpdater::<A, C> { aggregation, cell: PhantomData });
    let context = &kernel.create_context(options, source.len());
    let run = read_rows(&kernel, context, source, &stage, A::is_cheap());
    let finish_entries = |entries: &mut ErasedSlice<'_>, output: &mut ErasedSlice<'_>| {
        // SAFETY: these are the kernel's entries, and `output` has the type that is passed below.
        unsafe {
            while let Some((key, cell)) = entries.pop_front::<(R::Key, C)>() {
                output.push::<T>(finish(key, cell.into_acc()));
            }
        }
    };
    // SAFETY: the result is dropped or becomes a `Vec<T>` before this function returns.
    unsafe { Ok(run.merge_into_vec(context, ItemType::of::<T>(), &finish_entries)?.into_vec()) }
}

/// Holds an accumulator that is updated by value. If an update panics, the cell is only dropped.
trait AccCell<A>: Send {
    fn new(acc: A) -> Self;

    fn replace_with(&mut self, update: impl FnOnce(A) -> A);

    fn into_acc(self) -> A;
}

impl<A: Send> AccCell<A> for Option<A> {
    #[inline(always)]
    fn new(acc: A) -> Self {
        Some(acc)
    }

    #[inline(always)]
    fn replace_with(&mut self, update: impl FnOnce(A) -> A) {
        *self = self.take().map(update);
    }

    #[inline(always)]
    fn into_acc(self) -> A {
        self.expect("only a panic leaves an entry without its accumulator")
    }
}

/// The cell of an accumulator without a destructor, which needs no discriminant.
struct PlainCell<A>(A);

impl<A: Send> AccCell<A> for PlainCell<A> {
    #[inline(always)]
    fn new(acc: A) -> Self {
        assert!(!mem::needs_drop::<A>());
        Self(acc)
    }

    #[inline(always)]
    fn replace_with(&mut self, update: impl FnOnce(A) -> A) {
        // SAFETY: the value that is moved out is overwritten. If `update` panics instead, the query
        // only drops the cell, which does not read it.
        unsafe { ptr::write(&mut self.0, update(ptr::read(&self.0))) };
    }

    #[inline(always)]
    fn into_acc(self) -> A {
        self.0
    }
}

struct CellUpdater<'a, A, C> {
    aggregation: &'a A,
    cell: PhantomData<fn() -> C>,
}

impl<V, A: Aggregation<V>, C: AccCell<A::Acc>> EntryUpdater<V> for CellUpdater<'_, A, C> {
    type State = C;

    #[inline(always)]
    fn get_kind() -> TableKind {
        if A::is_exact() { TableKind::Exact } else { TableKind::Reproducible }
    }

    #[inline(always)]
    fn create(&self, value: V, _: usize, _: &mut LazyLog) -> C {
        C::new(self.aggregation.create(value))
    }

    #[inline(always)]
    fn update(&self, cell: &mut C, value: V, _: usize, _: &mut LazyLog) {
        cell.replace_with(
            #[inline(always)]
            |acc| self.aggregation.add(acc, value),
        );
    }

    #[inline(always)]
    fn merge(&self, earlier: &mut C, later: C) {
        earlier.replace_with(|acc| self.aggregation.combine(acc, later.into_acc()));
    }
}
