//! A native stage in front of a consumer.

use std::iter;

use crate::iter::pipeline::{
    BlockContext, Options, Pipeline, Sink, SinkContext, Source, Stage, StopState, outputs,
    process_all,
};
use crate::iter::plumbing::forward::forward_to_consume_pipeline;
use crate::iter::plumbing::hints::DriveHints;
use crate::iter::plumbing::opened::Opened;
use crate::iter::plumbing::protocol::{
    Consumer, Folder, Reducer, UnindexedConsumer, complete_empty, split_unindexed,
};
use crate::pool::{SplitFlag, current_num_threads};

/// Passes the outputs of `stage` to `base`.
pub(crate) struct StageConsumer<'a, G, C> {
    pub(crate) stage: &'a G,
    pub(crate) base: C,
}

impl<'a, T: Send, G: Stage<T>, C: UnindexedConsumer<G::Out>> Consumer<T>
    for StageConsumer<'a, G, C>
{
    type Folder = StageFolder<'a, T, G, C>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        let Self { stage, base } = self;
        let (left, right, reducer) = if const { G::YIELD.is_one() } {
            base.split_at(index)
        } else {
            split_unindexed(base, index)
        };
        (Self { stage, base: left }, Self { stage, base: right }, reducer)
    }

    fn into_folder(self) -> Self::Folder {
        let needs_fixed_grouping =
            const { G::YIELD.is_many() } && DriveHints::of(&self.base).needs_fixed_grouping;
        StageFolder::new(self.stage, self.base, needs_fixed_grouping)
    }

    fn full(&self) -> bool {
        self.base.full() || self.stage.is_closed()
    }

    forward_to_consume_pipeline!(Consumer<T>);
}

impl<T: Send, G: Stage<T>, C: UnindexedConsumer<G::Out>> UnindexedConsumer<T>
    for StageConsumer<'_, G, C>
{
    fn split_off_left(&self) -> Self {
        Self { stage: self.stage, base: self.base.split_off_left() }
    }

    fn to_reducer(&self) -> C::Reducer {
        self.base.to_reducer()
    }

    #[inline]
    fn consume_pipeline<P: Pipeline<Item = T>>(self, pipeline: P) -> C::Result {
        self.base.consume_pipeline(pipeline.with_stage(self.stage))
    }

    forward_to_consume_pipeline!(UnindexedConsumer<T>);
}

pub(crate) struct StageFolder<'a, T, G: Stage<T>, C: Consumer<G::Out>> {
    stage: &'a G,
    state: G::State,
    /// The folder of the latest outputs. It is `None` only if `parts` has a consumer.
    folder: Option<C::Folder>,
    parts: ConsumerParts<C, C::Result>,
    needs_fixed_grouping: bool,
}

/// A consumer from which folders and inner pipelines are split off in turn.
struct ConsumerParts<C, R> {
    /// `None` for a stage without inner pipelines, which needs only one folder.
    rest: Option<C>,
    /// The combined result of the finished parts.
    result: Option<R>,
}

impl<C, R> ConsumerParts<C, R> {
    fn get_rest(&self) -> &C {
        self.rest.as_ref().expect("only a stage that yields many items ends a folder early")
    }

    /// Whether the open `folder` is full, or without one, the rest of the consumer.
    #[inline(always)]
    fn is_full<T>(&self, folder: &Option<C::Folder>) -> bool
    where
        C: Consumer<T>,
    {
        folder.as_ref().map_or_else(|| self.get_rest().full(), Folder::full)
    }

    fn append<T>(&mut self, right: R)
    where
        C: UnindexedConsumer<T, Result = R>,
    {
        self.result = Some(match self.result.take() {
            Some(left) => self.get_rest().to_reducer().reduce(left, right),
            None => right,
        });
    }
}

impl<'a, T, G: Stage<T>, C: UnindexedConsumer<G::Out>> StageFolder<'a, T, G, C> {
    #[inline]
    pub(super) fn new(stage: &'a G, consumer: C, needs_fixed_grouping: bool) -> Self {
        let (folder, rest) = if const { G::YIELD.is_many() } {
            (None, Some(consumer))
        } else {
            (Some(consumer.into_folder()), None)
        };
        let parts = ConsumerParts { rest, result: None };
        Self { stage, state: G::State::default(), folder, parts, needs_fixed_grouping }
    }

    /// Runs `items` through the stage. With `is_sole_item`, an inner pipeline is shared at once.
    #[inline(always)]
    pub(super) fn process_items(&mut self, items: impl Iterator<Item = T>, is_sole_item: bool) {
        self.with_sink(
            is_sole_item,
            #[inline(always)]
            |stage, state, folder, sink| process_all(items, stage, state, folder, sink),
        );
    }

    #[inline(always)]
    fn with_sink(
        &mut self,
        is_sole_item: bool,
        push: impl FnOnce(
            &G,
            &mut G::State,
            Option<C::Folder>,
            &mut ConsumerSink<'_, C, C::Result>,
        ) -> Option<C::Folder>,
    ) {
        // The consumer decides when to stop, so the block belongs to no operation.
        let options = Options::DEFAULT;
        let stop_state = StopState::new(&options);
        let block_context = create_part_context(&stop_state, 0, is_sole_item);
        with_split_requests(
            const { G::YIELD.is_many() },
            block_context,
            #[inline(always)]
            |block_context| {
                let mut sink = ConsumerSink {
                    parts: &mut self.parts,
                    context: SinkContext::new(block_context),
                    needs_fixed_grouping: self.needs_fixed_grouping,
                };
                self.folder = push(self.stage, &mut self.state, self.folder.take(), &mut sink);
            },
        );
    }
}

impl<T, G: Stage<T>, C: UnindexedConsumer<G::Out>> Folder<T> for StageFolder<'_, T, G, C> {
    type Result = C::Result;

    #[inline(always)]
    fn consume(mut self, item: T) -> Self {
        self.process_items(iter::once(item), false);
        self
    }

    #[inline(always)]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let items = items.into_iter();
        if const { G::YIELD.is_one() } {
            let items = outputs(items, self.stage, &mut self.state);
            self.folder = self.folder.map(|folder| folder.consume_iter(items));
        } else {
            self.process_items(items, false);
        }
        self
    }

    fn complete(mut self) -> C::Result {
        self.with_sink(false, |stage, state, folder, sink| stage.flush(state, folder, sink));
        if let Some(folder) = self.folder {
            self.parts.append(folder.complete());
        }
        match self.parts {
            ConsumerParts { result: Some(result), .. } => result,
            ConsumerParts { rest, .. } => complete_empty(rest.expect("no folder has been made")),
        }
    }

    #[inline(always)]
    fn full(&self) -> bool {
        self.stage.has_closed(&self.state)
            || self.stage.is_closed()
            || self.parts.is_full(&self.folder)
    }
}

struct ConsumerSink<'a, C, R> {
    parts: &'a mut ConsumerParts<C, R>,
    context: SinkContext<'a>,
    needs_fixed_grouping: bool,
}

impl<T: Send, C: UnindexedConsumer<T>> Sink<T> for ConsumerSink<'_, C, C::Result> {
    type Acc = Option<C::Folder>;

    #[inline(always)]
    fn push(&mut self, folder: Self::Acc, item: T) -> Self::Acc {
        let folder = folder.unwrap_or_else(|| self.parts.get_rest().split_off_left().into_folder());
        Some(folder.consume(item))
    }

    fn push_all<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        folder: Self::Acc,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Self::Acc {
        if let Some(folder) = stage.flush(state, folder, self) {
            self.parts.append(folder.complete());
        }
        let consumer = self.parts.get_rest().split_off_left();
        let options = stage.inner_options().map_or(Options::DEFAULT, Options::clone);
        self.parts.append(consumer.consume_pipeline(Opened::new(source, stage, options)));
        None
    }

    /// Where a remainder begins depends on the schedule, so a fixed grouping keeps it in the folder.
    fn push_remainder<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        folder: Self::Acc,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Self::Acc {
        if !self.needs_fixed_grouping {
            return self.push_all(folder, source, stage, state);
        }
        let folder = process_all(source.into_items(), stage, state, folder, self);
        stage.flush(state, folder, self)
    }

    /// The boundaries of the batches depend on the schedule too, so each batch is a remainder.
    fn push_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        mut folder: Self::Acc,
        stage: &G,
        state: &mut G::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) -> Self::Acc {
        produce(&mut |batch| {
            folder = self.push_remainder(folder.take(), batch, stage, state);
            !self.is_full(&folder) && !stage.is_closed()
        });
        folder
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        &self.context
    }

    #[inline(always)]
    fn is_full(&self, folder: &Self::Acc) -> bool {
        self.parts.is_full(folder)
    }

    #[inline(always)]
    fn needs_fixed_grouping(&self) -> bool {
        self.needs_fixed_grouping
    }
}

/// A part of a consumer, whose length is unknown, as a block at `position`. With `is_sole_item` the
/// block has one position, so that its first inner pipeline is shared at once.
#[inline(always)]
pub(crate) fn create_part_context<'a>(
    stop_state: &'a StopState<'a>,
    position: usize,
    is_sole_item: bool,
) -> BlockContext<'a> {
    BlockContext::part(stop_state, position, if is_sole_item { 1 } else { 2 })
}

/// Calls `f` with `block_context`. With `has_inner_pipelines`, idle threads can request splits.
#[inline(always)]
pub(crate) fn with_split_requests<R>(
    has_inner_pipelines: bool,
    block_context: BlockContext<'_>,
    f: impl FnOnce(&BlockContext<'_>) -> R,
) -> R {
    if !has_inner_pipelines {
        return f(&block_context);
    }
    SplitFlag::with_current(
        #[inline(always)]
        |thread_flag| {
            let thread_count = current_num_threads();
            let split_flag = if thread_count > 1 { thread_flag } else { SplitFlag::NEVER };
            f(&block_context.with_split_flag(split_flag, thread_count))
        },
    )
}
