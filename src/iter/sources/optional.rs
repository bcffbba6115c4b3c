//! A source of at most one item.

use crate::iter::pipeline::{IndexedSource, Source};

#[derive(Clone, Debug)]
pub struct OptionSource<T>(pub(crate) Option<T>);

impl<T: Send> Source for OptionSource<T> {
    type Item = T;

    #[inline(always)]
    fn len(&self) -> usize {
        usize::from(self.0.is_some())
    }

    #[inline(always)]
    fn split_at(self, index: usize) -> (Self, Self) {
        if index == 0 { (Self(None), self) } else { (self, Self(None)) }
    }

    #[inline(always)]
    fn into_items(self) -> impl Iterator<Item = T> {
        self.0.into_iter()
    }
}

impl<T: Send> IndexedSource for OptionSource<T> {}
