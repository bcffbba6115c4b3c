//! The interface between an ordered pipeline and whatever takes its outputs.

use crate::pool::WorkGroup;
use crate::unwind::Payload;

/// Takes the outputs of an ordered pipeline, in source order and on one thread.
pub(super) trait Downstream<T> {
    /// Takes the next outputs, and returns whether more are needed. Outputs that are urgent, and all
    /// earlier ones, must not be held back to wait for more. `outputs` may be empty.
    fn deliver(&mut self, outputs: Vec<T>, is_urgent: bool) -> bool;

    fn get_demand(&self) -> Demand {
        Demand::UNLIMITED
    }

    /// Whether the pipeline should return its unstarted positions instead of running them.
    fn accepts_remainder(&self) -> bool {
        false
    }

    /// Announces the team of a pipeline that is about to deliver here.
    fn set_inner_team(&mut self, _: InnerTeam) {}
}

/// A downstream as one batch and its inner pipelines see it. Only the outer pipeline can return its
/// unstarted positions.
pub(super) struct BatchDownstream<'a, T> {
    pub(super) outer: &'a mut dyn Downstream<T>,
    /// The outputs that are still needed. The outer demand does not count those in its buffer.
    pub(super) output_limit: usize,
}

impl<T> BatchDownstream<'_, T> {
    /// Lowers `output_limit` to the outer demand's, and returns the resulting demand.
    pub(super) fn refresh_demand(&mut self) -> Demand {
        let demand = self.get_demand();
        self.output_limit = demand.output_limit;
        demand
    }
}

impl<T> Downstream<T> for BatchDownstream<'_, T> {
    fn deliver(&mut self, outputs: Vec<T>, is_urgent: bool) -> bool {
        self.output_limit = self.output_limit.saturating_sub(outputs.len());
        self.outer.deliver(outputs, is_urgent) && self.output_limit > 0
    }

    fn get_demand(&self) -> Demand {
        let demand = self.outer.get_demand();
        Demand { output_limit: demand.output_limit.min(self.output_limit), ..demand }
    }

    fn set_inner_team(&mut self, team: InnerTeam) {
        self.outer.set_inner_team(team);
    }
}

/// How many outputs a [`Downstream`] can use.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// No output after this many is needed.
    pub(super) output_limit: usize,
    /// The window in outputs, if the outputs go to a reorder buffer.
    pub(super) window_len: Option<usize>,
    pub(super) max_chunk_len: usize,
    /// The window in outputs to start with, if it may be larger than the smallest.
    pub(super) initial_window_len: usize,
}

impl Demand {
    pub(super) const UNLIMITED: Self = Self {
        output_limit: usize::MAX,
        window_len: None,
        max_chunk_len: usize::MAX,
        initial_window_len: 0,
    };
}

/// Why a pipeline ended before its source did.
pub(super) enum Interruption {
    /// No more outputs are needed.
    Stopped,
    /// An output failed the pipeline's [`Condition`].
    ConditionFailed,
    Panicked(Payload),
}

/// A handle with which a thread joins an inner pipeline.
#[derive(Clone)]
pub(super) struct InnerTeam {
    pub(super) group: WorkGroup,
    /// Whether its helpers may block until the outer consumer has made progress.
    pub(super) may_block: bool,
}

/// A test that ends a pipeline at the first output that fails it.
pub(crate) trait Condition<T>: Sync {
    /// False if every output meets it.
    const CAN_FAIL: bool = true;

    /// Whether the output that fails is delivered, as the last one.
    const KEEPS_FAILED_OUTPUT: bool = false;

    fn is_met(&self, output: &T) -> bool;
}

impl<T, P: Fn(&T) -> bool + Sync> Condition<T> for P {
    #[inline(always)]
    fn is_met(&self, output: &T) -> bool {
        self(output)
    }
}

/// The condition that every output meets.
pub(crate) struct Unconditional;

impl<T> Condition<T> for Unconditional {
    const CAN_FAIL: bool = false;

    #[inline(always)]
    fn is_met(&self, _: &T) -> bool {
        true
    }
}
