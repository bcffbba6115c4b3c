//! The elements of an array, in logical order.

use std::iter;

use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dimension, NdProducer};

use super::tiles::Tiles;
use crate::iter::sources::slice::Borrowed;
use crate::iter::{IndexedSource, IntoParallelIterator, Source, SourceIter, from_source};

/// The source over the elements of the view `V`, whose slices are of type `Slice`.
#[derive(Clone, Debug)]
pub struct Elements<Slice, V> {
    /// All the elements in standard layout, and otherwise none.
    slice: Borrowed<Slice>,
    strided: Option<Box<Tiles<V>>>,
}

impl<Slice: Default, V> Source for Elements<Slice, V>
where
    Borrowed<Slice>: Source,
    V: NdProducer + IntoIterator<Item = <Borrowed<Slice> as Source>::Item> + Send,
{
    type Item = <V as IntoIterator>::Item;

    #[inline(always)]
    fn len(&self) -> usize {
        self.strided.as_ref().map_or(self.slice.len(), |tiles| tiles.len())
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        match self.strided {
            None => {
                let (front, back) = self.slice.split_at(index);
                (Self { slice: front, strided: None }, Self { slice: back, strided: None })
            }
            Some(mut tiles) => {
                (Self::strided(Box::new(tiles.take_front(index))), Self::strided(tiles))
            }
        }
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        // `is_strided` is loop-invariant, so the compiler emits a plain slice loop for standard
        // layout. After a `zip` it does so only if the other arm contains no call.
        let is_strided = self.strided.is_some();
        let mut slice = self.slice.into_items();
        let mut gathered =
            self.strided.map_or(Vec::new(), |tiles| gather_elements(*tiles)).into_iter();
        iter::from_fn(
            #[inline(always)]
            move || if is_strided { gathered.next() } else { slice.next() },
        )
    }
}

/// References to a block's elements. ndarray's internal iteration is much faster than its `next`.
#[inline(never)]
fn gather_elements<V: NdProducer + IntoIterator>(
    tiles: Tiles<V>,
) -> Vec<<V as IntoIterator>::Item> {
    let mut elements = Vec::with_capacity(tiles.len());
    tiles.into_items().for_each(|element| elements.push(element));
    elements
}

impl<Slice: Default, V> Elements<Slice, V> {
    #[inline(always)]
    fn strided(tiles: Box<Tiles<V>>) -> Self {
        Self { slice: Borrowed(Slice::default()), strided: Some(tiles) }
    }
}

impl<Slice, V> IndexedSource for Elements<Slice, V> where Self: Source {}

macro_rules! elements {
    ($bound:ident, $View:ident, $Data:ident, $view:ident, $into_slice:ident $(, $mut:tt)?) => {
        impl<'a, A: $bound, D: Dimension> IntoParallelIterator for $View<'a, A, D> {
            type Iter = SourceIter<Elements<&'a $($mut)? [A], Self>>;
            type Item = &'a $($mut)? A;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                from_source(if self.is_standard_layout() {
                    let slice = self.$into_slice().expect("standard layout is that of a slice");
                    Elements { slice: Borrowed(slice), strided: None }
                } else {
                    Elements::strided(Box::new(Tiles::new(self)))
                })
            }
        }

        elements!(@by_view $bound, $View, $view, [$($mut)?], ArrayRef<A, D>);
        elements!(@by_view $bound, $View, $view, [$($mut)?], ArrayBase<S, D>, S: $Data);
    };
    (@by_view $bound:ident, $View:ident, $view:ident, [$($mut:tt)?], $Array:ty $(, $S:ident: $Data:ident)?) => {
        impl<'a, A: $bound + 'a, $($S: $Data<Elem = A>,)? D: Dimension> IntoParallelIterator
            for &'a $($mut)? $Array
        {
            type Iter = <$View<'a, A, D> as IntoParallelIterator>::Iter;
            type Item = &'a $($mut)? A;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                self.$view().into_par_iter()
            }
        }
    };
}

elements!(Sync, ArrayView, Data, view, to_slice);
elements!(Send, ArrayViewMut, DataMut, view_mut, into_slice, mut);
