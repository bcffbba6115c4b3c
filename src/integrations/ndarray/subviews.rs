//! The sources whose items are views: along one axis, and in a grid.

use ndarray::iter::{
    AxisChunksIter, AxisChunksIterMut, AxisIter, AxisIterMut, ExactChunks, ExactChunksMut, Lanes,
    LanesMut, Windows,
};
use ndarray::{Dimension, NdProducer};

use super::tiles::Tiles;
use crate::iter::{IndexedSource, IntoParallelIterator, Source, SourceIter, from_source};

/// The source over the subviews or chunks along one axis.
#[derive(Clone, Debug)]
pub struct AlongAxis<I>(I);

macro_rules! along_axis {
    ($($Iter:ident: $bound:ident),*) => {$(
        impl<'a, A: $bound, D: Dimension> Source for AlongAxis<$Iter<'a, A, D>> {
            type Item = <$Iter<'a, A, D> as Iterator>::Item;

            #[inline(always)]
            fn len(&self) -> usize {
                self.0.len()
            }

            #[inline(always)]
            fn split_at(self, index: usize) -> (Self, Self) {
                let (front, back) = self.0.split_at(index);
                (Self(front), Self(back))
            }

            #[inline(always)]
            fn into_items(self) -> impl Iterator<Item = Self::Item> {
                self.0
            }
        }

        impl<A: $bound, D: Dimension> IndexedSource for AlongAxis<$Iter<'_, A, D>> {}

        impl<A: $bound, D: Dimension> IntoParallelIterator for $Iter<'_, A, D> {
            type Iter = SourceIter<AlongAxis<Self>>;
            type Item = <Self as Iterator>::Item;

            #[inline]
            fn into_par_iter(self) -> Self::Iter {
                from_source(AlongAxis(self))
            }
        }
    )*};
}

along_axis!(AxisIter: Sync, AxisIterMut: Send, AxisChunksIter: Sync, AxisChunksIterMut: Send);

/// The source over lanes, exact chunks or windows.
#[derive(Clone, Debug)]
pub struct Subviews<P>(Tiles<P>);

impl<P: NdProducer + IntoIterator + Send> Source for Subviews<P> {
    type Item = <P as IntoIterator>::Item;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn split_at(mut self, index: usize) -> (Self, Self) {
        (Self(self.0.take_front(index)), self)
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.0.into_items()
    }
}

impl<P: NdProducer + IntoIterator + Send> IndexedSource for Subviews<P> {}

macro_rules! in_grid {
    ($($Producer:ident: $bound:ident),*) => {$(
        impl<'a, A: $bound + 'a, D: Dimension> IntoParallelIterator for $Producer<'a, A, D> {
            type Iter = SourceIter<Subviews<Self>>;
            type Item = <Self as IntoIterator>::Item;

            fn into_par_iter(self) -> Self::Iter {
                from_source(Subviews(Tiles::new(self)))
            }
        }
    )*};
}

in_grid!(Lanes: Sync, LanesMut: Send, ExactChunks: Sync, ExactChunksMut: Send, Windows: Sync);
