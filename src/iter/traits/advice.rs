//! Bounds and methods that exist only to give common mistakes a helpful compiler message.
//!
//! `tests/compile_fail` holds the messages.

use super::cancellable::Cancellable;
use super::{IndexedParallelIterator, IntoParallelIterator};

/// `&Self: IntoParallelIterator`, as a bound on `Self`. The compiler gives advice on a missing
/// method only for such a bound.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no parallel iterator over references",
    note = "std's collections and slices have one, if their items are `Sync`",
    note = "for a sequential iterator, call `par_bridge`; for text, `par_chars` or `par_lines`",
    note = "for a type of your own, implement `IntoParallelIterator` for `&{Self}`"
)]
pub trait Iterable<'data>: 'data {
    type Reference: IntoParallelIterator + From<&'data Self> + 'data;
}

impl<'data, C: ?Sized + 'data> Iterable<'data> for C
where
    &'data C: IntoParallelIterator,
{
    type Reference = &'data C;
}

/// The same for `&mut Self`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no parallel iterator over mutable references",
    note = "std's collections and slices have one if they have `iter_mut`, and their items are `Send`",
    note = "for a type of your own, implement `IntoParallelIterator` for `&mut {Self}`"
)]
pub trait IterableMut<'data>: 'data {
    type Reference: IntoParallelIterator + From<&'data mut Self> + 'data;
}

impl<'data, C: ?Sized + 'data> IterableMut<'data> for C
where
    &'data mut C: IntoParallelIterator,
{
    type Reference = &'data mut C;
}

/// [`IndexedParallelIterator`], without the list of its implementors that the compiler would print.
#[diagnostic::on_unimplemented(
    message = "this method needs an indexed parallel iterator",
    label = "the number of these items is not known in advance",
    note = "`filter`, `flat_map`, `group_by`, `par_lines`, `par_bridge` and the like give an iterator that is not indexed",
    note = "call the method before such an adaptor, or `collect` into a `Vec` first; `enumerate`, `take` and `skip` need no index"
)]
pub trait Indexed: IndexedParallelIterator {}

#[diagnostic::do_not_recommend]
impl<I: IndexedParallelIterator> Indexed for I {}

/// Repeats indexed methods as inherent ones, on a type that may not be indexed. The compiler prints
/// advice for an unsatisfied bound of a method that it has resolved, but not for a missing method.
macro_rules! explain_indexed {
    ([$($generics:tt)*] $type:ty, [$($bounds:tt)*]) => {
        #[doc(hidden)]
        #[allow(dead_code)]
        impl<$($generics)*> $type where $($bounds)* {
            $crate::iter::traits::advice::explain_indexed! {
                fn zip<Z>(other: Z) -> $crate::iter::Zip<Self, Z::Iter>;
                fn zip_eq<Z>(other: Z) -> $crate::iter::ZipEq<Self, Z::Iter>;
                fn rev() -> $crate::iter::Rev<Self>;
                fn chunks(chunk_size: usize) -> $crate::iter::Chunks<Self>;
                fn step_by(step: usize) -> $crate::iter::StepBy<Self>;
            }
        }
    };
    ($(fn $method:ident$(<$other:ident>)?($($argument:ident: $of:ty)?) -> $result:ty;)*) => {$(
        #[inline]
        #[track_caller]
        pub fn $method$(<$other>)?(self $(, $argument: $of)?) -> $result
        where
            Self: $crate::iter::traits::advice::Indexed,
            $($other: $crate::iter::IntoParallelIterator<
                Iter: $crate::iter::traits::advice::Indexed,
            >,)?
        {
            $crate::iter::IndexedParallelIterator::$method(self $(, $argument)?)
        }
    )*};
}

pub(crate) use explain_indexed;

explain_indexed!([I] crate::iter::IterBridge<I>, []);

/// No type implements it.
#[diagnostic::on_unimplemented(
    message = "an adaptor cannot follow `with_cancellation`",
    label = "only a terminal method, such as `collect` or `for_each`, can come here",
    note = "move `with_cancellation` after the last adaptor: the token stops all stages before it",
    note = "or continue the pipeline in a closure: `.with_cancellation(&token).run(|iter| ..)`"
)]
pub trait AcceptsAdaptors {}

/// Declares adaptor methods that can never be called, so that a call gets the advice above.
macro_rules! explain_cancellable {
    ($($method:ident($($argument:ident),*))*) => {
        #[doc(hidden)]
        impl<I> Cancellable<I> {$(
            pub fn $method<$($argument),*>(self $(, _: $argument)*) -> Self
            where
                Self: AcceptsAdaptors,
            {
                self
            }
        )*}
    };
}

explain_cancellable! {
    map(F) map_init(T, F) map_with(T, F) filter(F) filter_map(F) flat_map(F) flat_map_iter(F)
    flatten() flatten_iter() inspect(F) update(F) cloned() copied() fold(T, F) fold_with(T, F)
    try_fold(T, F) enumerate() take(N) skip(N) take_any(N) skip_any(N) take_while(F) skip_while(F)
    chain(J) zip(J) rev() chunks(N) step_by(N) with_min_len(N) with_max_len(N)
    with_degree_of_parallelism(N) with_scheduler(S) with_window(N)
    group_by(F) count_by(F) sum_by(K, V) distinct() distinct_by(F) join(J, K, L) order() order_by(F)
    order_by_descending(F)
}
