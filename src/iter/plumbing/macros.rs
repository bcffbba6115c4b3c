//! Macros that implement the iterator traits for this crate's own types. The logic that they call
//! is in `native`.

/// The methods of `ParallelIterator` that a native iterator defines. Each argument is the body of
/// the method of its name, and what looks like a closure only names the parameters.
macro_rules! iterator_methods {
    (
        origin: $origin:expr,
        into_pipeline: |$owned:ident| $pipeline:expr,
        drive_unindexed: |$driven:ident, $consumer:ident| $drive:expr
        $(, opt_len: |$borrowed:ident| $opt_len:expr)? $(,)?
    ) => {
        #[inline(always)]
        fn origin() -> impl $crate::iter::plumbing::origin::Origin {
            $origin
        }

        #[inline(always)]
        fn into_pipeline(
            self,
        ) -> impl $crate::iter::pipeline::Pipeline<
            Item = <Self as $crate::iter::ParallelIterator>::Item,
        > {
            let $owned = self;
            $pipeline
        }

        #[inline]
        fn drive_unindexed<Z>(self, $consumer: Z) -> Z::Result
        where
            Z: $crate::iter::plumbing::UnindexedConsumer<
                    <Self as $crate::iter::ParallelIterator>::Item,
                >,
        {
            let $driven = self;
            $drive
        }

        $(
            #[inline]
            fn opt_len(&self) -> Option<usize> {
                let $borrowed = self;
                $opt_len
            }
        )?
    };
}

/// [`iterator_methods!`] for an indexed iterator that needs the positions of its inputs. With a
/// foreign input, only `visit_pipeline` can supply those.
macro_rules! positional_methods {
    (origin: $origin:expr, native_pipeline: |$iter:ident| $pipeline:expr $(,)?) => {
        $crate::iter::plumbing::macros::iterator_methods! {
            origin: $origin,
            into_pipeline: |iter| Self::origin().make_pipeline(iter, #[inline(always)] |$iter| $pipeline),
            drive_unindexed: |iter, consumer| iter.drive(consumer),
            opt_len: |iter| $crate::iter::plumbing::native::to_opt_len(iter.indexed_len()),
        }
    };
}

/// Declares an adaptor: a struct with the fields `base` and `operator`, where the latter is an
/// [`Operator`](crate::iter::pipeline::Operator). The word after the colon is one of:
///
/// | Kind | The base must be | The adaptor is |
/// | --- | --- | --- |
/// | `unindexed` | any iterator | never indexed |
/// | `indexed` | any iterator | indexed if its base is |
/// | `counting` | any iterator | the same, and its operator is an [`IndexOp`](super::IndexOp) |
/// | `positional` | indexed | indexed |
/// | `positional_unindexed` | indexed | never indexed |
///
/// `where [..]` after the kind adds bounds to the struct and to each impl.
macro_rules! adaptor {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident<$I:ident $(, $parameter:ident)*>($($operator:tt)*): $kind:ident
        $(where [$($bounds:tt)*])?;
    ) => {
        $(#[$attribute])*
        #[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
        pub struct $name<$I $(, $parameter)*> $(where $($bounds)*)? {
            base: $I,
            operator: $($operator)*,
        }

        impl<$I: Clone $(, $parameter)*> Clone for $name<$I $(, $parameter)*>
        where
            $($operator)*: Clone,
            $($($bounds)*)?
        {
            fn clone(&self) -> Self {
                Self { base: self.base.clone(), operator: self.operator.clone() }
            }
        }

        impl<$I: ::std::fmt::Debug $(, $parameter)*> ::std::fmt::Debug for $name<$I $(, $parameter)*>
        $(where $($bounds)*)?
        {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name)).field("base", &self.base).finish_non_exhaustive()
            }
        }

        const _: () = {
            #[allow(unused_imports)]
            use $crate::iter::plumbing::macros::{adaptor_impls, scope::*};

            adaptor_impls!(
                $kind [$I $(, $parameter)*] $name<$I $(, $parameter)*>, [$($operator)*] [$($($bounds)*)?]
            );
        };
    };
}

/// The iterator impls of [`adaptor!`]. Each kind names its base's trait, the form of its pipeline,
/// and the functions in `native` for its `drive_unindexed` and `opt_len`.
macro_rules! adaptor_impls {
    // An adaptor that appends a stage is bounded by that stage, and may pass it to a foreign base.
    ($kind:ident $generics:tt $type:ty, [StageOp<$stage:ty>] $bounds:tt) => {
        adaptor_impls!($kind ($generics $type, $stage: Stage $bounds) drive_stage);
    };
    ($kind:ident $generics:tt $type:ty, [$operator:ty] $bounds:tt) => {
        adaptor_impls!($kind ($generics $type, $operator: Operator $bounds) drive_operator);
    };

    (unindexed $header:tt $drive:ident) => {
        adaptor_impls!(@impl $header ParallelIterator, any_pipeline, $drive);
        adaptor_impls!(@explain $header);
    };
    (indexed $header:tt drive_stage) => {
        adaptor_impls!(@impl $header ParallelIterator, any_pipeline, drive_stage, output_opt_len);
        adaptor_impls!(@indexed_impl $header);
        adaptor_impls!(@explain $header);
    };
    (indexed $header:tt drive_operator) => {
        adaptor_impls!(@impl $header ParallelIterator, any_pipeline, drive_operator, native_opt_len);
        adaptor_impls!(@indexed_impl $header);
        adaptor_impls!(@explain $header);
    };
    (counting $header:tt drive_operator) => {
        adaptor_impls!(@impl $header ParallelIterator, native_pipeline, drive_index_op, output_opt_len);
        adaptor_impls!(@indexed_impl $header);
        adaptor_impls!(@explain $header);
    };
    (positional $header:tt drive_operator) => {
        adaptor_impls!(@impl $header IndexedParallelIterator, native_pipeline, drive_positional, positional_opt_len);
        adaptor_impls!(@indexed_impl $header);
    };
    (positional_unindexed $header:tt drive_operator) => {
        adaptor_impls!(@impl $header IndexedParallelIterator, native_pipeline, drive_positional);
        adaptor_impls!(@explain $header);
    };

    (
        @impl ([$I:ident $($parameters:tt)*] $type:ty, $step:ty: $Step:ident [$($bounds:tt)*])
        $Base:ident, $pipeline:ident, $drive:ident $(, $opt_len:ident)?
    ) => {
        impl<$I $($parameters)*> ParallelIterator for $type
        where
            $I: $Base,
            $step: $Step<$I::Item> + Send,
            $($bounds)*
        {
            type Item = <$step as $Step<$I::Item>>::Out;

            iterator_methods! {
                origin: $I::origin(),
                into_pipeline: |iter| adaptor_impls!(@$pipeline iter),
                drive_unindexed: |iter, consumer| native::$drive(iter.base, iter.operator, consumer),
                $(opt_len: |iter| native::$opt_len(&iter.base, &iter.operator),)?
            }
        }
    };
    (
        @indexed_impl
        ([$I:ident $($parameters:tt)*] $type:ty, $step:ty: $Step:ident [$($bounds:tt)*])
    ) => {
        #[diagnostic::do_not_recommend]
        impl<$I $($parameters)*> IndexedParallelIterator for $type
        where
            $I: IndexedParallelIterator,
            $step: $Step<$I::Item> + Send,
            $($bounds)*
        {
            indexed_methods!(
                |iter| Operator::<$I::Item>::output_len(&iter.operator, iter.base.indexed_len()),
                |iter, visitor| native::visit_operator(iter.base, iter.operator, visitor)
            );
        }
    };
    (@explain ($generics:tt $type:ty, $step:ty: $Step:ident $bounds:tt)) => {
        explain_indexed!($generics $type, $bounds);
    };

    // The operator works on any pipeline, and so also on one that holds a foreign iterator.
    (@any_pipeline $iter:ident) => {
        Applied { base: $iter.base.into_pipeline(), operator: $iter.operator }
    };
    // The operator needs positions. After a foreign base, only `drive_unindexed` can supply them.
    (@native_pipeline $iter:ident) => {
        Self::origin().make_pipeline($iter, #[inline(always)] |iter| adaptor_impls!(@any_pipeline iter))
    };
}

/// Declares a distinct iterator type that wraps another, so that compiler messages and the
/// documentation show its own name. `indexed` makes it indexed wherever the wrapped type is.
/// `custom` is `unindexed` for a type with a `zip` or `rev` of its own.
macro_rules! newtype_iterator {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident[$($generics:tt)*] $(const $N:ident)? ($inner:ty) -> $item:ty: $kind:ident
        $(where [$($bounds:tt)*])?;
    )*) => {$(
        $(#[$attribute])*
        #[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
        pub struct $name<$($generics)* $(, const $N: usize)?>(pub(crate) $inner) $(where $($bounds)*)?;

        const _: () = {
            #[allow(unused_imports)]
            use $crate::iter::plumbing::macros::{newtype_impls, scope::*};

            newtype_impls!(
                $kind [$($generics)* $(, const $N: usize)?] $name<$($generics)* $(, $N)?>,
                $inner, $item, [$($($bounds)*)?]
            );
        };
    )*};
}

/// The impls of [`newtype_iterator!`].
macro_rules! newtype_impls {
    (unindexed $generics:tt $type:ty, $inner:ty, $item:ty, $bounds:tt) => {
        newtype_impls!(@impl $generics $type, $inner, $item, $bounds);
        explain_indexed!($generics $type, $bounds);
    };
    (custom $($type:tt)*) => {
        newtype_impls!(@impl $($type)*);
    };
    (indexed [$($generics:tt)*] $type:ty, $inner:ty, $item:ty, [$($bounds:tt)*]) => {
        newtype_impls!(@impl [$($generics)*] $type, $inner, $item, [$($bounds)*]);

        impl<$($generics)*> IndexedParallelIterator for $type
        where
            $inner: IndexedParallelIterator<Item = $item>,
            $item: Send,
            $($bounds)*
        {
            indexed_methods!(|iter| iter.0.indexed_len(), |iter, visitor| iter.0.visit_pipeline(visitor));
        }
    };
    (@impl [$($generics:tt)*] $type:ty, $inner:ty, $item:ty, [$($bounds:tt)*]) => {
        impl<$($generics)*> Clone for $type where $inner: Clone, $($bounds)* {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        impl<$($generics)*> ::std::fmt::Debug for $type where $inner: ::std::fmt::Debug, $($bounds)* {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<$($generics)*> ParallelIterator for $type
        where
            $inner: ParallelIterator<Item = $item>,
            $item: Send,
            $($bounds)*
        {
            type Item = $item;

            iterator_methods! {
                origin: <$inner>::origin(),
                into_pipeline: |iter| iter.0.into_pipeline(),
                drive_unindexed: |iter, consumer| iter.0.drive_unindexed(consumer),
                opt_len: |iter| iter.0.opt_len(),
            }
        }
    };
}

/// The required methods of `ParallelIterator`, for a type that is its own
/// [`Pipeline`](crate::iter::pipeline::Pipeline): a source, or an operator that stores its input.
/// `indexed` adds `opt_len`.
macro_rules! source_methods {
    () => {
        $crate::iter::plumbing::macros::source_methods!(|iter| iter);
    };
    (indexed) => {
        $crate::iter::plumbing::macros::source_methods!(
            |iter| iter,
            opt_len: |iter| $crate::iter::plumbing::native::to_opt_len(iter.indexed_len())
        );
    };
    (|$iter:ident| $pipeline:expr $(, $($opt_len:tt)+)?) => {
        $crate::iter::plumbing::macros::iterator_methods! {
            origin: $crate::iter::plumbing::origin::Native,
            into_pipeline: |$iter| $pipeline,
            drive_unindexed: |iter, consumer| {
                consumer.consume_pipeline($crate::iter::ParallelIterator::into_pipeline(iter))
            },
            $($($opt_len)+)?
        }
    };
}

/// The required methods of `IndexedParallelIterator`, for a type with [`source_methods!`]. The
/// argument computes the length, which may be `OPEN_ENDED`.
macro_rules! indexed_source_methods {
    (|$iter:ident| $len:expr) => {
        $crate::iter::plumbing::macros::indexed_methods!(|$iter| $len, |iter, visitor| {
            visitor.visit($crate::iter::ParallelIterator::into_pipeline(iter))
        });
    };
}

/// The required methods of `IndexedParallelIterator`, from `indexed_len` and `visit_pipeline`.
macro_rules! indexed_methods {
    (|$borrowed:ident| $len:expr, |$iter:ident, $visitor:ident| $visit:expr) => {
        #[inline]
        fn indexed_len(&self) -> usize {
            let $borrowed = self;
            $len
        }

        #[inline]
        fn visit_pipeline<Z>(self, $visitor: Z) -> Z::Output
        where
            Z: $crate::iter::plumbing::visit::PipelineVisitor<
                    <Self as $crate::iter::ParallelIterator>::Item,
                >,
        {
            let $iter = self;
            $visit
        }

        #[inline]
        #[track_caller]
        fn len(&self) -> usize {
            $crate::iter::pipeline::known_len(self.indexed_len())
        }

        #[inline]
        fn drive<Z>(self, consumer: Z) -> Z::Result
        where
            Z: $crate::iter::plumbing::Consumer<<Self as $crate::iter::ParallelIterator>::Item>,
        {
            $crate::iter::plumbing::bridge(self, consumer)
        }

        #[inline]
        fn with_producer<Z>(self, callback: Z) -> Z::Output
        where
            Z: $crate::iter::plumbing::ProducerCallback<
                    <Self as $crate::iter::ParallelIterator>::Item,
                >,
        {
            self.visit_pipeline($crate::iter::plumbing::visit::InvokeCallback(callback))
        }
    };
}

pub(crate) use {
    adaptor, adaptor_impls, indexed_methods, indexed_source_methods, iterator_methods,
    newtype_impls, newtype_iterator, positional_methods, source_methods,
};

/// The names that `adaptor_impls!` and `newtype_impls!` use.
pub(crate) mod scope {
    pub(crate) use super::{indexed_methods, iterator_methods};
    pub(crate) use crate::iter::pipeline::{Applied, Operator, Stage};
    pub(crate) use crate::iter::plumbing::native;
    pub(crate) use crate::iter::plumbing::origin::Origin;
    pub(crate) use crate::iter::traits::advice::explain_indexed;
    pub(crate) use crate::iter::{IndexedParallelIterator, ParallelIterator};
}
