//! Slices, and the types that can be borrowed as one.

use super::source_iter::{SourceIter, from_source};
use super::spans::span::Span;
use crate::iter::IntoParallelIterator;
use crate::iter::pipeline::{IndexedSource, Source};
use crate::iter::plumbing::macros::newtype_iterator;

newtype_iterator! {
    /// The parallel iterator over references to a slice's items.
    pub struct Iter['data, T](SourceIter<Borrowed<&'data [T]>>) -> &'data T: indexed;
    /// The parallel iterator over mutable references to a slice's items.
    pub struct IterMut['data, T](SourceIter<Borrowed<&'data mut [T]>>) -> &'data mut T: indexed;
}

/// A slice as a [`Source`]. On the bare slice, the trait's `split_at` would hide the inherent one.
#[derive(Clone, Debug)]
pub struct Borrowed<Slice>(pub(crate) Slice);

/// Prefetches one page past `item`, where the processor's own prefetcher stops. That speeds up a scan
/// of records by a third (`tpch`). For smaller items it would prevent vectorisation, and of larger
/// ones it might load a cache line that the loop does not read.
#[cfg(not(debug_assertions))]
#[inline(always)]
fn prefetch_later_item<T>(item: &T) {
    const DISTANCE_BYTES: usize = 4096;
    if const { matches!(size_of::<T>(), 40..=128) } {
        let address = std::ptr::from_ref(item).cast::<u8>().wrapping_add(DISTANCE_BYTES);
        crate::platform::prefetch::prefetch(address);
    }
}

macro_rules! slice_source {
    ($bound:ident, $iter:ident, $split_off_last:ident $(, $mut:tt)?) => {
        impl<'data, T: $bound> Source for Borrowed<&'data $($mut)? [T]> {
            type Item = &'data $($mut)? T;

            #[inline(always)]
            fn len(&self) -> usize {
                self.0.len()
            }

            #[inline(always)]
            fn split_at(self, index: usize) -> (Self, Self) {
                let (front, back) = self.0.split_span(index);
                (Self(front), Self(back))
            }

            #[inline(always)]
            fn into_items(self) -> impl Iterator<Item = Self::Item> {
                #[cfg(debug_assertions)]
                return self.0.into_iter();
                #[cfg(not(debug_assertions))]
                self.0.into_iter().map(
                    #[inline(always)]
                    |item| {
                        prefetch_later_item::<T>(item);
                        item
                    },
                )
            }

            /// A counted loop, which the compiler can vectorise within a `zip`.
            #[inline(always)]
            fn into_reversed_items(mut self) -> impl Iterator<Item = Self::Item> {
                (0..self.0.len()).map(
                    #[inline(always)]
                    move |_| self.0.$split_off_last().expect("there is an item for each index"),
                )
            }
        }

        impl<T: $bound> IndexedSource for Borrowed<&$($mut)? [T]> {}

        slice_source!(@into $bound, $iter, [$($mut)?], [T]);
        slice_source!(@into $bound, $iter, [$($mut)?], Vec<T>);
        slice_source!(@into $bound, $iter, [$($mut)?], Box<[T]>);
        slice_source!(@into $bound, $iter, [$($mut)?], [T; N], N);
    };
    (@into $bound:ident, $iter:ident, [$($mut:tt)?], $owner:ty $(, $n:ident)?) => {
        impl<'data, T: $bound $(, const $n: usize)?> IntoParallelIterator for &'data $($mut)? $owner {
            type Iter = $iter<'data, T>;
            type Item = &'data $($mut)? T;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                $iter(from_source(Borrowed(&$($mut)? self[..])))
            }
        }
    };
}

slice_source!(Sync, Iter, split_off_last);
slice_source!(Send, IterMut, split_off_last_mut, mut);
