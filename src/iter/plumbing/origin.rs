//! Whether an iterator is native, and the pipeline of one that is not.

use super::opened::Opened;
use crate::iter::pipeline::{ForeignIter, Identity, Options, Pipeline, Sink, Stage, Yield};
use crate::iter::sources::OptionSource;

/// A type-level boolean: [`Native`] if an iterator's pipeline has the iterator's own positions, and
/// [`Foreign`] if it contains a foreign iterator as a single position.
pub trait Origin: Copy {
    const IS_NATIVE: bool;

    /// `native(iter)`, or else the whole of `iter` as a foreign iterator.
    fn make_pipeline<I: ForeignIter + Send, P: Pipeline<Item = I::Item>>(
        self,
        iter: I,
        native: impl FnOnce(I) -> P,
    ) -> impl Pipeline<Item = I::Item>;

    /// Calls one of two closures. The other is never compiled.
    fn choose<X, R>(self, x: X, native: impl FnOnce(X) -> R, foreign: impl FnOnce(X) -> R) -> R;

    /// [`Native`] if both are.
    fn and(self, other: impl Origin) -> impl Origin;

    fn is_native(self) -> bool {
        Self::IS_NATIVE
    }
}

#[derive(Clone, Copy)]
pub struct Native;

impl Origin for Native {
    const IS_NATIVE: bool = true;

    #[inline(always)]
    fn make_pipeline<I: ForeignIter + Send, P: Pipeline<Item = I::Item>>(
        self,
        iter: I,
        native: impl FnOnce(I) -> P,
    ) -> impl Pipeline<Item = I::Item> {
        native(iter)
    }

    #[inline(always)]
    fn choose<X, R>(self, x: X, native: impl FnOnce(X) -> R, _: impl FnOnce(X) -> R) -> R {
        native(x)
    }

    #[inline(always)]
    fn and(self, other: impl Origin) -> impl Origin {
        other
    }
}

#[derive(Clone, Copy)]
pub struct Foreign;

impl Origin for Foreign {
    const IS_NATIVE: bool = false;

    #[inline(always)]
    fn make_pipeline<I: ForeignIter + Send, P: Pipeline<Item = I::Item>>(
        self,
        iter: I,
        _: impl FnOnce(I) -> P,
    ) -> impl Pipeline<Item = I::Item> {
        make_foreign_pipeline(iter)
    }

    #[inline(always)]
    fn choose<X, R>(self, x: X, _: impl FnOnce(X) -> R, foreign: impl FnOnce(X) -> R) -> R {
        foreign(x)
    }

    #[inline(always)]
    fn and(self, _: impl Origin) -> impl Origin {
        Self
    }
}

/// A pipeline of one position, whose outputs are all the items of `iter`.
#[inline]
pub(crate) fn make_foreign_pipeline<I: ForeignIter + Send>(
    iter: I,
) -> Opened<OptionSource<I>, ForeignStage> {
    Opened::new(OptionSource(Some(iter)), ForeignStage, Options::DEFAULT)
}

#[derive(Clone, Copy)]
pub struct ForeignStage;

impl<I: ForeignIter> Stage<I> for ForeignStage {
    type Out = I::Item;
    type State = ();
    const YIELD: Yield = Yield::Many;

    #[inline]
    fn process_item<K: Sink<I::Item>>(
        &self,
        (): &mut (),
        iter: I,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push_foreign(acc, iter, &Identity)
    }
}
