//! Any [`Source`] as a parallel iterator.

use crate::iter::pipeline::{Identity, IndexedSource, Options, Pipeline, Source};
use crate::iter::plumbing::macros::{indexed_source_methods, source_methods};
use crate::iter::plumbing::native::to_opt_len;
use crate::iter::traits::advice::explain_indexed;
use crate::iter::{IndexedParallelIterator, ParallelIterator};

/// Returns a parallel iterator over the items of `source`. [`Source`] has an example.
#[inline]
pub fn from_source<S: Source<Item: Send>>(source: S) -> SourceIter<S> {
    SourceIter(Some(source))
}

/// The iterator of [`from_source`].
#[derive(Clone, Debug)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct SourceIter<S>(
    /// `None` once the pipeline has been opened.
    pub(super) Option<S>,
);

impl<S: Source<Item: Send>> Pipeline for SourceIter<S> {
    type Item = S::Item;
    type Source<'a>
        = S
    where
        S: 'a;
    type Stage<'a>
        = Identity
    where
        S: 'a;

    #[inline]
    fn open(&mut self, _: &mut Options) -> (S, Identity) {
        (self.0.take().expect("a pipeline is opened once"), Identity)
    }
}

impl<S: Source<Item: Send>> ParallelIterator for SourceIter<S> {
    type Item = S::Item;

    source_methods!();

    #[inline]
    fn opt_len(&self) -> Option<usize> {
        let source = self.0.as_ref().filter(|_| S::YIELD.is_one() && !S::IS_STREAM)?;
        to_opt_len(source.len())
    }
}

#[diagnostic::do_not_recommend]
impl<S: IndexedSource<Item: Send>> IndexedParallelIterator for SourceIter<S> {
    indexed_source_methods!(|iter| {
        const { assert!(S::YIELD.is_one(), "an `IndexedSource` must have `Yield::One`") };
        iter.0.as_ref().map_or(0, S::len)
    });
}

explain_indexed!([S] SourceIter<S>, []);
