//! `unordered`.

use crate::iter::pipeline::{Identity, StageOp};
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// The iterator of [`unordered`](crate::iter::ParallelQuery::unordered).
    pub struct Unordered<I>(StageOp<Identity>): indexed;
}

impl<I> Unordered<I> {
    #[inline]
    pub(super) fn new(base: I) -> Self {
        Self { base, operator: StageOp(Identity) }
    }
}
