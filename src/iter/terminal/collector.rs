//! Accumulating items in place, with one accumulator for each run.
//!
//! [`Collector`] is the simple way to write a [`Consumer`]: it needs only `push` and `append`.
//! Unlike `fold`, it mutates the accumulator in place, can stop early, and continues with the same
//! accumulator in inner pipelines.

use std::mem;

use super::run::{OpenPipeline, Terminal, run_pipeline};
use crate::iter::driver::{drive, drive_consecutive};
use crate::iter::pipeline::{
    Block, BlockContext, Consumer, ForeignIter, Pipeline, Sink, SinkContext, Source, Stage, Stop,
    StopState, process_all,
};
use crate::platform::vector;
use crate::sync::Mutex;

/// Accumulates items of type `T` in source order.
pub trait Collector<T: Send>: Sync + Sized {
    /// The accumulator of a run of consecutive items.
    type Acc: Default + Send;

    /// Which positions a [complete](Self::is_complete) accumulator makes unnecessary.
    const STOP: Stop = Stop::Never;

    /// The value of [`Sink::needs_fixed_grouping`].
    const NEEDS_FIXED_GROUPING: bool = false;

    fn push(&self, acc: &mut Self::Acc, item: T);

    /// Creates an accumulator outside [`collect_into`], such as for a leaf of a foreign iterator,
    /// whose items have no source positions.
    #[inline(always)]
    fn create_standalone_acc(&self) -> Self::Acc {
        Self::Acc::default()
    }

    /// Appends the accumulator of the following run.
    fn append(&self, acc: &mut Self::Acc, later: Self::Acc);

    #[inline(always)]
    fn is_complete(&self, _acc: &Self::Acc) -> bool {
        false
    }

    /// Adds the items of an inner iterator, until `acc` is complete.
    #[inline(always)]
    fn extend(&self, acc: &mut Self::Acc, items: impl Iterator<Item = T>) {
        for item in items {
            self.push(acc, item);
            if self.is_complete(acc) {
                break;
            }
        }
    }

    /// Adds the items of a block. Override it to process a whole block in one loop.
    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Self::Acc,
        block: Block<'_, S, G>,
    ) {
        push_block(self, acc, block);
    }

    /// Adds an inner pipeline, or the remainder of one. Other threads may help with it.
    #[inline(always)]
    fn collect_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Self::Acc,
        source: S,
        stage: &G,
        state: &mut G::State,
        stop_state: &StopState<'_>,
    ) {
        collect_into(self, acc, source, stage, state, stop_state);
    }

    /// Calls `collect` with the collector for the batches of [`Sink::push_batches`], which have
    /// consecutive positions. It is used only with [`NEEDS_FIXED_GROUPING`](Self::NEEDS_FIXED_GROUPING).
    fn collect_batches(&self, acc: &mut Self::Acc, collect: impl FnOnce(&Self, &mut Self::Acc)) {
        collect(self, acc);
    }

    /// Called before the outputs of one input, for [`Sink::open_group`].
    #[inline(always)]
    fn open_group(&self, _acc: &mut Self::Acc) {}

    /// Called after the outputs of one input, for [`Sink::close_group`].
    #[inline(always)]
    fn close_group(&self, _acc: &mut Self::Acc) {}
}

/// Runs `pipeline` into a new accumulator.
#[inline]
pub(crate) fn collect_with<P: Pipeline, C: Collector<P::Item>>(
    pipeline: P,
    collector: &C,
) -> C::Acc {
    run_pipeline(pipeline, CollectorConsumer::new(collector))
}

/// Adds the items of an opened pipeline to `acc`.
#[inline]
pub(crate) fn collect_into<S: Source, G: Stage<S::Item>, C: Collector<G::Out>>(
    collector: &C,
    acc: &mut C::Acc,
    source: S,
    stage: &G,
    state: &mut G::State,
    stop_state: &StopState<'_>,
) {
    continue_acc(collector, acc, |consumer| drive(source, stage, state, consumer, stop_state));
}

/// Calls `run` with a consumer whose run at position 0 continues `acc`, and stores its result there.
#[inline]
fn continue_acc<T: Send, C: Collector<T>>(
    collector: &C,
    acc: &mut C::Acc,
    run: impl FnOnce(&CollectorConsumer<'_, C, C::Acc>) -> C::Acc,
) {
    let initial = Some(Mutex::new(Some(mem::take(acc))));
    let consumer = CollectorConsumer { collector, initial };
    let collected = run(&consumer);
    match consumer.initial.and_then(Mutex::into_inner) {
        None => *acc = collected,
        // An early stop has skipped position 0.
        Some(initial) => {
            *acc = initial;
            collector.append(acc, collected);
        }
    }
}

/// Pushes the items of a block one by one.
#[inline(always)]
pub(crate) fn push_block<S: Source, G: Stage<S::Item>, C: Collector<G::Out>>(
    collector: &C,
    acc: &mut C::Acc,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) {
    vector::dispatch(
        source,
        acc,
        stage,
        #[inline(always)]
        move |source, acc, stage| {
            push_block_scalar(collector, acc, Block { source, stage, state, block_context });
        },
    );
}

/// Like [`push_block`], without a copy of the loop for each SIMD level. It suits a collector whose
/// `push` cannot be vectorised.
#[inline(always)]
pub(crate) fn push_block_scalar<S: Source, G: Stage<S::Item>, C: Collector<G::Out>>(
    collector: &C,
    acc: &mut C::Acc,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) {
    let sink = &mut CollectorSink::new(collector, acc, block_context);
    process_all(source.into_items(), stage, state, (), sink);
}

/// A [`Collector`] as a [`Consumer`].
pub(crate) struct CollectorConsumer<'a, C, Acc> {
    collector: &'a C,
    /// The items that precede position 0, if any. The run that starts there takes them.
    initial: Option<Mutex<Option<Acc>>>,
}

impl<'a, C, Acc> CollectorConsumer<'a, C, Acc> {
    #[inline]
    pub(crate) fn new(collector: &'a C) -> Self {
        Self { collector, initial: None }
    }
}

impl<T: Send, C: Collector<T>> Terminal<T> for CollectorConsumer<'_, C, C::Acc> {
    type Output = C::Acc;

    #[inline(always)]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(
        self,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> C::Acc {
        pipeline.drive(&self)
    }
}

impl<T: Send, C: Collector<T>> Consumer<T> for CollectorConsumer<'_, C, C::Acc> {
    type Acc = C::Acc;

    fn stop(&self) -> Stop {
        C::STOP
    }

    fn start(&self, position: usize) -> C::Acc {
        match &self.initial {
            Some(initial) if position == 0 => initial.lock().take().unwrap_or_default(),
            Some(_) => C::Acc::default(),
            None => self.collector.create_standalone_acc(),
        }
    }

    #[inline]
    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut C::Acc,
        block: Block<'_, S, G>,
    ) {
        self.collector.consume_block(acc, block);
    }

    #[inline(always)]
    fn flush<In, G: Stage<In, Out = T>>(
        &self,
        acc: &mut C::Acc,
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) {
        stage.flush(state, (), &mut CollectorSink::new(self.collector, acc, block_context));
    }

    fn merge(&self, mut left: C::Acc, right: C::Acc) -> C::Acc {
        self.collector.append(&mut left, right);
        left
    }

    fn is_complete(&self, acc: &C::Acc) -> bool {
        self.collector.is_complete(acc)
    }
}

/// A [`Collector`] and one of its accumulators as a [`Sink`].
struct CollectorSink<'a, C, Acc> {
    collector: &'a C,
    acc: &'a mut Acc,
    context: SinkContext<'a>,
}

impl<'a, C, Acc> CollectorSink<'a, C, Acc> {
    #[inline(always)]
    fn new(collector: &'a C, acc: &'a mut Acc, block_context: &'a BlockContext<'a>) -> Self {
        Self { collector, acc, context: SinkContext::new(block_context) }
    }
}

impl<T: Send, C: Collector<T>> Sink<T> for CollectorSink<'_, C, C::Acc> {
    type Acc = ();
    const CAN_BE_FULL: bool = !matches!(C::STOP, Stop::Never);

    #[inline(always)]
    fn push(&mut self, (): (), item: T) {
        self.collector.push(self.acc, item);
    }

    #[inline(always)]
    fn push_each(&mut self, (): (), items: impl Iterator<Item = T>) {
        self.collector.extend(self.acc, items);
    }

    #[inline(always)]
    fn push_all<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        (): (),
        source: S,
        stage: &G,
        state: &mut G::State,
    ) {
        let inner = Block { source, stage, state, block_context: self.context.block_context };
        *self.acc = run_inner(self.collector, mem::take(self.acc), inner);
    }

    fn push_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        (): (),
        stage: &G,
        state: &mut G::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) {
        if const { C::NEEDS_FIXED_GROUPING } {
            let block_context = self.context.block_context;
            self.collector.collect_batches(self.acc, |collector, acc| {
                continue_acc(collector, acc, |consumer| {
                    drive_consecutive(produce, stage, state, consumer, block_context)
                });
            });
        } else {
            produce(&mut |batch| {
                self.push_all((), batch, stage, state);
                !self.is_full(&()) && !stage.is_closed()
            });
        }
    }

    fn push_foreign<I: ForeignIter, G: Stage<I::Item, Out = T>>(
        &mut self,
        (): (),
        iter: I,
        stage: &G,
    ) {
        let consumer = &CollectorConsumer::new(self.collector);
        let later = iter.drive(stage, consumer, self.block_context(), C::NEEDS_FIXED_GROUPING);
        self.collector.append(self.acc, later);
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        &self.context
    }

    #[inline(always)]
    fn is_full(&self, (): &()) -> bool {
        self.collector.is_complete(self.acc)
    }

    #[inline(always)]
    fn needs_fixed_grouping(&self) -> bool {
        C::NEEDS_FIXED_GROUPING
    }

    #[inline(always)]
    fn open_group(&mut self, (): ()) -> (Option<()>, ()) {
        self.collector.open_group(self.acc);
        (None, ())
    }

    #[inline(always)]
    fn close_group(&mut self, _: Option<()>, (): ()) {
        self.collector.close_group(self.acc);
    }
}

/// Starts a nested operation. The accumulator is passed by value, so that its address does not
/// escape and the loop over short inner pipelines can keep its fields in registers.
#[cold]
#[inline(never)]
fn run_inner<S: Source, G: Stage<S::Item>, C: Collector<G::Out>>(
    collector: &C,
    mut acc: C::Acc,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) -> C::Acc {
    collector.collect_inner(&mut acc, source, stage, state, &block_context.nest());
    acc
}
