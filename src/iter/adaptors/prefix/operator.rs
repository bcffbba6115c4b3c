//! The operator behind every prefix adaptor.

use crate::iter::ordered::{BatchFlow, Condition, Unconditional, for_each_batch};
use crate::iter::pipeline::{
    Identity, InnerEnd, Operator, Options, Pipeline, Sink, Source, Stage, Then, Yield, grouped,
};
use crate::iter::sources::OptionSource;
use crate::iter::sources::bridge::ItemRange;

/// An operation on a whole pipeline with items of type `T`.
pub trait PrefixOp<T>: Send + Sync {
    type Out: Send;

    /// Runs `input`, and pushes the operation's outputs.
    fn run<S: Source, G: Stage<S::Item, Out = T>, K: Sink<Self::Out>>(
        &self,
        input: PrefixInput<'_, S, G>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc;
}

/// The pipeline before a [`PrefixOp`].
pub struct PrefixInput<'a, S, G> {
    pub(super) source: S,
    pub(super) stage: &'a G,
    /// The pipeline's bounds on the length of a run, for the stages after the operation.
    pub(super) run_bounds: &'a InnerEnd,
}

impl<S: Source, G: Stage<S::Item>> PrefixInput<'_, S, G> {
    /// Pushes the outputs of the input followed by `next_stage`, without buffering them.
    pub(super) fn push_through<H: Stage<G::Out>, K: Sink<H::Out>>(
        self,
        next_stage: &H,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        sink.push_all(acc, self.source, &Then(self.stage, next_stage), &mut Default::default())
    }

    /// Runs the input as an ordered pipeline, up to `output_limit` outputs or the first that fails
    /// `condition`. `transform` maps each batch of outputs to a source for `next_stage`.
    ///
    /// Also returns the unstarted positions after [`BatchFlow::ReturnRemainder`].
    pub(super) fn push_in_batches<B: Source, H: Stage<B::Item>, K: Sink<H::Out>>(
        self,
        (condition, output_limit): (&impl Condition<G::Out>, usize),
        mut transform: impl FnMut(Vec<G::Out>) -> (B, BatchFlow),
        next_stage: H,
        acc: K::Acc,
        sink: &mut K,
    ) -> (K::Acc, Option<S>) {
        let Self { source, stage, run_bounds } = self;
        let block_context = sink.block_context();
        let mut remainder = None;
        let next_stage = &Then(next_stage, run_bounds);
        let acc = sink.push_batches(acc, next_stage, &mut Default::default(), |push| {
            let process = &mut |outputs| {
                let (batch, flow) = transform(outputs);
                if batch.len() == 0 || push(batch) { flow } else { BatchFlow::Stop }
            };
            let state = &mut Default::default();
            remainder = for_each_batch(
                source,
                stage,
                state,
                condition,
                output_limit,
                block_context,
                process,
            );
        });
        (acc, remainder)
    }

    /// Pushes all but a prefix of the outputs. `find_start` gets batches until it returns the index
    /// of the first output to keep. At most `output_limit` outputs are needed, the prefix included.
    pub(super) fn push_suffix<K: Sink<G::Out>>(
        self,
        output_limit: usize,
        mut find_start: impl FnMut(&mut [G::Out]) -> Option<usize>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        // The rest needs no order, but where it starts depends on timing.
        let flow_after_prefix = if sink.needs_fixed_grouping() {
            BatchFlow::Continue
        } else {
            BatchFlow::ReturnRemainder
        };
        let mut is_in_prefix = true;
        let transform = |mut outputs: Vec<_>| {
            let start = if is_in_prefix { find_start(&mut outputs) } else { Some(0) };
            is_in_prefix = start.is_none();
            let skipped_len = start.unwrap_or(outputs.len());
            let (_, kept) = ItemRange::from(outputs).split_at(skipped_len);
            (kept, if is_in_prefix { BatchFlow::Continue } else { flow_after_prefix })
        };
        let stage = self.stage;
        match self.push_in_batches((&Unconditional, output_limit), transform, Identity, acc, sink) {
            (acc, Some(remainder)) => sink.push_all(acc, remainder, stage, &mut Default::default()),
            (acc, None) => acc,
        }
    }
}

/// The operator that makes its base one position, and runs a [`PrefixOp`] on it.
#[derive(Clone)]
pub struct Prefix<O>(pub(super) O);

impl<T, O: PrefixOp<T>> Operator<T> for Prefix<O> {
    type Out = O::Out;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = OptionSource<P::Source<'a>>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = PrefixStage<'a, P::Stage<'a>, O>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = base.open(options);
        (OptionSource(Some(source)), PrefixStage::new(stage, &self.0, options))
    }
}

/// The stage whose one input is the source of the pipeline before a [`PrefixOp`].
pub struct PrefixStage<'a, G, O> {
    stage: G,
    run_bounds: InnerEnd,
    op: &'a O,
}

impl<'a, G, O> PrefixStage<'a, G, O> {
    #[inline]
    pub(super) fn new(stage: G, op: &'a O, options: &Options) -> Self {
        Self { stage, run_bounds: InnerEnd::with_run_lens_of(options), op }
    }
}

impl<S: Source, G: Stage<S::Item>, O: PrefixOp<G::Out>> Stage<S> for PrefixStage<'_, G, O> {
    type Out = O::Out;
    type State = ();
    const YIELD: Yield = Yield::Many;

    fn process_item<K: Sink<O::Out>>(
        &self,
        (): &mut (),
        source: S,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let run_bounds = &self.run_bounds;
        let input = PrefixInput { source, stage: &Then(&self.stage, run_bounds), run_bounds };
        grouped(acc, sink, |acc, sink| self.op.run(input, acc, sink))
    }
}
