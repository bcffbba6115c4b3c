//! Tuples of indexed iterators, which are zipped.

use crate::iter::pipeline::{
    OPEN_ENDED, Options, Pipeline, Sink, Source, Stage, Yield, apply, inherit_input_properties,
    split_exactly,
};
use crate::iter::plumbing::macros::{indexed_methods, positional_methods};
use crate::iter::plumbing::origin::{Native, Origin};
use crate::iter::{
    IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator,
    IntoParallelRefMutIterator, ParallelIterator, Zip,
};

/// The parallel iterator over a tuple of up to 12 indexed iterators. It yields tuples of their
/// items, up to the end of the shortest.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let (prices, mut totals) = ([5, 7], [0, 0]);
/// (&mut totals, &prices, 2..9).into_par_iter().for_each(|(total, price, n)| *total = price * n);
/// assert_eq!(totals, [10, 21]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct MultiZip<T>(T);

/// A tuple of sources that advance together, or the tuple of their stages.
#[derive(Debug)]
pub struct TupleZip<T>(T);

/// `a, b, c` as `Zip(a, Zip(b, c))`.
macro_rules! nest_zips {
    ($last:expr) => { $last };
    ($first:expr, $($rest:expr),+) => { Zip::new($first, nest_zips!($($rest),+)) };
}

/// The pattern of an item of [`nest_zips!`].
macro_rules! nest_pattern {
    ($last:ident) => { $last };
    ($first:ident $($rest:ident)+) => { ($first, nest_pattern!($($rest)+)) };
}

/// `$T` names each column's type, `$X` what its source yields, and `$i` its field.
macro_rules! multizip {
    ($(($T:ident $X:ident $i:tt))*) => {
        impl<$($T: IntoParallelIterator<Iter: IndexedParallelIterator>),*> IntoParallelIterator
            for ($($T,)*)
        {
            type Iter = MultiZip<($($T::Iter,)*)>;
            type Item = ($($T::Item,)*);

            fn into_par_iter(self) -> Self::Iter {
                MultiZip(($(self.$i.into_par_iter(),)*))
            }
        }

        impl<'a, $($T: IntoParallelRefIterator<'a, Iter: IndexedParallelIterator>),*>
            IntoParallelIterator for &'a ($($T,)*)
        {
            type Iter = MultiZip<($($T::Iter,)*)>;
            type Item = ($($T::Item,)*);

            fn into_par_iter(self) -> Self::Iter {
                MultiZip(($(self.$i.par_iter(),)*))
            }
        }

        impl<'a, $($T: IntoParallelRefMutIterator<'a, Iter: IndexedParallelIterator>),*>
            IntoParallelIterator for &'a mut ($($T,)*)
        {
            type Iter = MultiZip<($($T::Iter,)*)>;
            type Item = ($($T::Item,)*);

            fn into_par_iter(self) -> Self::Iter {
                MultiZip(($(self.$i.par_iter_mut(),)*))
            }
        }

        impl<$($T: Pipeline),*> Pipeline for MultiZip<($($T,)*)> {
            type Item = ($($T::Item,)*);
            type Source<'a> = TupleZip<($($T::Source<'a>,)*)> where Self: 'a;
            type Stage<'a> = TupleZip<($($T::Stage<'a>,)*)> where Self: 'a;

            #[inline]
            fn open(&mut self, options: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
                let opened = ($(self.0.$i.open(options),)*);
                let sources = TupleZip(($(opened.$i.0,)*));
                let sources = match sources.len() {
                    OPEN_ENDED => sources,
                    len => sources.split_at(len).0,
                };
                (sources, TupleZip(($(opened.$i.1,)*)))
            }
        }

        impl<$($T: IndexedParallelIterator),*> ParallelIterator for MultiZip<($($T,)*)> {
            type Item = ($($T::Item,)*);

            positional_methods! {
                origin: Native$(.and($T::origin()))*,
                native_pipeline: |iter| MultiZip(($(iter.0.$i.into_pipeline(),)*)),
            }
        }

        impl<$($T: IndexedParallelIterator),*> IndexedParallelIterator for MultiZip<($($T,)*)> {
            indexed_methods!(
                |iter| OPEN_ENDED$(.min(iter.0.$i.indexed_len()))*,
                |iter, visitor| Self::origin().choose(
                    (iter, visitor),
                    |(iter, visitor)| visitor.visit(iter.into_pipeline()),
                    // A foreign column has positions only inside its `with_producer`.
                    |(iter, visitor)| {
                        #[allow(non_snake_case)]
                        let flatten = |nest_pattern!($($X)*)| ($($X,)*);
                        nest_zips!($(iter.0.$i),*).map(flatten).visit_pipeline(visitor)
                    },
                )
            );
        }

        impl<$($T: Source),*> Source for TupleZip<($($T,)*)> {
            type Item = ($($T::Item,)*);

            #[inline(always)]
            fn len(&self) -> usize {
                OPEN_ENDED$(.min(self.0.$i.len()))*
            }

            #[inline(always)]
            fn split_at(self, index: usize) -> (Self, Self) {
                let parts = ($(split_exactly(self.0.$i, index),)*);
                (Self(($(parts.$i.0,)*)), Self(($(parts.$i.1,)*)))
            }

            /// A counted loop, which the compiler can vectorise.
            #[inline(always)]
            fn into_items(self) -> impl Iterator<Item = Self::Item> {
                let rows = 0..self.len();
                let mut columns = ($(self.0.$i.into_items(),)*);
                rows.map(
                    #[inline(always)]
                    move |_| ($(columns.$i.next().expect(MISSING_ITEM_MESSAGE),)*),
                )
            }
        }

        impl<$($X, $T: Stage<$X>),*> Stage<($($X,)*)> for TupleZip<($($T,)*)> {
            type Out = ($($T::Out,)*);
            type State = ($($T::State,)*);
    inherit_input_properties!($($T),*);
            const YIELD: Yield = Yield::One;

            #[inline(always)]
            fn process_item<Out: Sink<Self::Out>>(
                &self,
                state: &mut Self::State,
                row: ($($X,)*),
                acc: Out::Acc,
                sink: &mut Out,
            ) -> Out::Acc {
                sink.push(acc, ($(apply(&self.0.$i, &mut state.$i, row.$i).expect(MISSING_ITEM_MESSAGE),)*))
            }
        }
    };
}

const MISSING_ITEM_MESSAGE: &str = "a source yielded fewer items than its length";

/// Calls `multizip!` for the first column, the first two columns, and so on.
macro_rules! multizip_each_arity {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        multizip!($($done)* $next);
        multizip_each_arity!([$($done)* $next] $($rest)*);
    };
}

multizip_each_arity!([]
    (A XA 0) (B XB 1) (C XC 2) (D XD 3) (E XE 4) (F XF 5)
    (G XG 6) (H XH 7) (I XI 8) (J XJ 9) (K XK 10) (L XL 11)
);
