//! Appends a crate-internal stage to an iterator.

use crate::iter::pipeline::StageOp;
use crate::iter::plumbing::macros::adaptor;

adaptor! {
    /// `base` followed by the stage `G`.
    pub struct Staged<I, G>(StageOp<G>): unindexed;
}

impl<I, G> Staged<I, G> {
    #[inline]
    pub(crate) fn new(base: I, stage: G) -> Self {
        Self { base, operator: StageOp(stage) }
    }
}
