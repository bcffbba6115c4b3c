//! Combining items from left to right: the loop over one block, its sink and its consumer.

use super::branchless::search_block;
use super::reducer::{Reducer, combine_options, holds_final};
use crate::iter::driver::drive_consecutive;
use crate::iter::pipeline::{
    Block, BlockContext, Consumer, ForeignIter, LONG_INNER, Sink, SinkContext, Source, Stage, Stop,
    Yield, apply, apply_to_single, process_all,
};
use crate::iter::terminal::OpenPipeline;
use crate::platform::vector;

/// A reducer together with a way to group its operands. Through this trait
/// [`FoldSink`] starts the same kind of reduction for an inner pipeline.
pub(super) trait Reduction<T>: Sync {
    type Reducer: Reducer<T>;

    /// The value of [`Sink::needs_fixed_grouping`].
    const NEEDS_FIXED_GROUPING: bool = false;

    fn reducer(&self) -> &Self::Reducer;

    /// The value of [`Sink::max_inline_len`].
    #[inline(always)]
    fn max_inline_len(&self) -> usize {
        LONG_INNER - 1
    }

    /// Combines `prefix` with the items of an inner pipeline, which other threads may help with.
    /// Up to `max_fold_len` positions, a fixed grouping must be a left fold that starts at `prefix`.
    fn reduce_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        prefix: Option<T>,
        max_fold_len: usize,
        pipeline: OpenPipeline<'_, S, G>,
    ) -> Option<T>;

    /// Combines the items of [`Sink::push_batches`].
    fn reduce_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) -> Option<T>
    where
        Self: Sized,
        T: Send,
    {
        drive_consecutive(produce, stage, state, &FoldConsumer(self), block_context)
    }
}

/// The consumer that folds each run into one value.
pub(super) struct FoldConsumer<'a, C>(pub(super) &'a C);

impl<T: Send, C: Reduction<T>> Consumer<T> for FoldConsumer<'_, C> {
    type Acc = Option<T>;
    /// Not for `for_each`, whose closures are often large. With one more call site, the helpers of such a
    /// closure may stay baseline code (the "Game of Life" benchmark).
    const HAS_SINGLE_STEP: bool = size_of::<T>() > 0 || !matches!(C::Reducer::STOP, Stop::Never);

    fn stop(&self) -> Stop {
        C::Reducer::STOP
    }

    fn start(&self, _position: usize) -> Option<T> {
        None
    }

    #[inline(always)]
    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Option<T>,
        block: Block<'_, S, G>,
    ) {
        if const { uses_branchless_search::<G::Out, C::Reducer>(G::YIELD) } {
            return search_block(self.0.reducer(), acc, block);
        }
        *acc = if const { has_peeled_loop::<S, G, C>() } {
            fold_block(self.0, acc.take(), block)
        } else {
            let value = fold_block(self.0, None, block);
            combine_options(self.0.reducer(), acc.take(), value)
        };
    }

    #[inline(always)]
    fn consume_single<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Option<T>,
        block: Block<'_, S, G>,
    ) {
        let reducer = self.0.reducer();
        let value = apply_to_single(block).or_else(
            #[inline(always)]
            || reducer.identity().map(|identity| identity()),
        );
        *acc = combine_options(reducer, acc.take(), value);
    }

    #[inline(always)]
    fn flush<In, G: Stage<In, Out = T>>(
        &self,
        acc: &mut Option<T>,
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    ) {
        *acc = stage.flush(state, acc.take(), &mut FoldSink::new(self.0, block_context));
    }

    fn merge(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        combine_options(self.0.reducer(), left, right)
    }

    fn is_complete(&self, acc: &Option<T>) -> bool {
        holds_final(self.0.reducer(), acc)
    }
}

/// A debug build vectorises nothing, and with `panic = "abort"` a panic after the answer could not
/// be discarded.
const fn uses_branchless_search<T, R: Reducer<T>>(stage_yield: Yield) -> bool {
    R::IS_BRANCHLESS_SEARCH
        && !stage_yield.is_many()
        && cfg!(all(panic = "unwind", not(debug_assertions)))
}

/// Folds the items of a block onto `start`, from left to right, up to a final value.
#[inline(always)]
pub(super) fn fold_block<S: Source, G: Stage<S::Item>, C: Reduction<G::Out>>(
    reduction: &C,
    start: Option<G::Out>,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) -> Option<G::Out> {
    vector::dispatch(
        source,
        state,
        stage,
        #[inline(always)]
        move |source, state, stage| {
            let sink = &mut FoldSink::new(reduction, block_context);
            let items = source.into_items();
            if const { has_peeled_loop::<S, G, C>() } {
                fold_items(items, stage, state, start, sink)
            } else {
                process_all(items, stage, state, start, sink)
            }
        },
    )
}

/// Whether the first items run outside the main loop. That gives the closures a second call site in
/// the SIMD variant, so a large one may not be inlined. Only a loop with an accumulator gains more than
/// that costs. In a debug build only a map gains, and large items would enlarge the stack frame.
const fn has_peeled_loop<S: Source, G: Stage<S::Item>, C: Reduction<G::Out>>() -> bool {
    matches!(C::Reducer::STOP, Stop::Never)
        && !G::FOLDS
        && if cfg!(debug_assertions) {
            G::IS_MAP && size_of::<(S::Item, G::Out)>() <= 4 * size_of::<usize>()
        } else {
            size_of::<G::Out>() > 0
        }
}

/// The loop for a reducer that never stops early.
///
/// Unless it can start from an identity, it peels iterations until one item has passed through every
/// stage. In the main loop the accumulator then has no `None` case, and each variable that a closure
/// captures has been read once, so the compiler may keep it in a register even if a filter guards the
/// read. The choice must be a constant, or loops over several sources are not vectorised.
#[inline(always)]
fn fold_items<In, G: Stage<In>, C: Reduction<G::Out>>(
    mut items: impl Iterator<Item = In>,
    stage: &G,
    state: &mut G::State,
    start: Option<G::Out>,
    sink: &mut FoldSink<'_, C, C::Reducer>,
) -> Option<G::Out> {
    let reducer = sink.reducer;
    let mut acc = loop {
        if const { !G::HAS_GUARDED_READS && size_of::<G::State>() == 0 && !C::NEEDS_FIXED_GROUPING }
            && let Some(identity) = reducer.identity()
        {
            break identity();
        }
        if stage.has_closed(state) {
            return start;
        }
        let Some(item) = items.next() else { return start };
        if let Some(first) = stage.process_item(state, item, None, sink) {
            break first;
        }
    };
    if let Some(start) = start {
        acc = reducer.combine(start, acc);
    }
    if const { G::IS_MAP } {
        for item in items {
            acc = reducer.combine(acc, stage.map_item(state, item));
        }
        return Some(acc);
    }
    let identity = if const { G::YIELD.is_one() } { None } else { reducer.identity() };
    while !stage.has_closed(state)
        && let Some(item) = items.next()
    {
        if const { G::YIELD.is_many() } {
            acc = stage.process_item(state, item, Some(acc), sink)?;
            continue;
        }
        let value = match (apply(stage, state, item), identity) {
            (Some(value), _) => value,
            (None, Some(identity)) => identity(),
            (None, None) => continue,
        };
        acc = reducer.combine(acc, value);
    }
    Some(acc)
}

/// The sink that combines each item with the accumulator.
pub(super) struct FoldSink<'a, C, R> {
    reduction: &'a C,
    reducer: &'a R,
    context: SinkContext<'a>,
}

impl<'a, C, R> FoldSink<'a, C, R> {
    #[inline(always)]
    pub(super) fn new<T>(reduction: &'a C, block_context: &'a BlockContext<'a>) -> Self
    where
        C: Reduction<T, Reducer = R>,
    {
        Self { reduction, reducer: reduction.reducer(), context: SinkContext::new(block_context) }
    }
}

impl<T: Send, C: Reduction<T, Reducer = R>, R: Reducer<T>> Sink<T> for FoldSink<'_, C, R> {
    type Acc = Option<T>;
    const CAN_BE_FULL: bool = !matches!(R::STOP, Stop::Never);

    #[inline(always)]
    fn push(&mut self, acc: Option<T>, item: T) -> Option<T> {
        match acc {
            Some(acc) => Some(self.reducer.combine(acc, item)),
            None => Some(item),
        }
    }

    #[inline(always)]
    fn push_all<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Option<T>,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Option<T> {
        let inner = Block { source, stage, state, block_context: self.context.block_context };
        let value = run_inner(self.reduction, None, LONG_INNER - 1, inner);
        combine_options(self.reducer, acc, value)
    }

    #[inline(always)]
    fn push_remainder<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Option<T>,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Option<T> {
        let inner = Block { source, stage, state, block_context: self.context.block_context };
        run_inner(self.reduction, acc, self.reduction.max_inline_len(), inner)
    }

    fn push_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Option<T>,
        stage: &G,
        state: &mut G::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) -> Option<T> {
        let value = self.reduction.reduce_batches(produce, stage, state, self.block_context());
        combine_options(self.reducer, acc, value)
    }

    #[inline(always)]
    fn get_output_limit(&self) -> usize {
        if R::NEEDS_ONE_ITEM { 1 } else { usize::MAX }
    }

    fn push_foreign<I: ForeignIter, G: Stage<I::Item, Out = T>>(
        &mut self,
        acc: Option<T>,
        iter: I,
        stage: &G,
    ) -> Option<T> {
        let consumer = &FoldConsumer(self.reduction);
        let value = iter.drive(stage, consumer, self.block_context(), C::NEEDS_FIXED_GROUPING);
        combine_options(self.reducer, acc, value)
    }

    #[inline(always)]
    fn max_inline_len(&self) -> usize {
        self.reduction.max_inline_len()
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        &self.context
    }

    #[inline(always)]
    fn is_full(&self, acc: &Option<T>) -> bool {
        Self::CAN_BE_FULL && holds_final(self.reducer, acc)
    }

    #[inline(always)]
    fn needs_fixed_grouping(&self) -> bool {
        C::NEEDS_FIXED_GROUPING
    }

    #[inline(always)]
    fn open_group(&mut self, acc: Option<T>) -> (Option<Option<T>>, Option<T>) {
        if C::NEEDS_FIXED_GROUPING { (Some(acc), None) } else { (None, acc) }
    }

    #[inline(always)]
    fn close_group(&mut self, outer_acc: Option<Option<T>>, group: Option<T>) -> Option<T> {
        match outer_acc {
            Some(outer_acc) => combine_options(self.reducer, outer_acc, group),
            None => group,
        }
    }
}

/// Starts a nested operation. It is out of line to keep the loop over short inner pipelines tight.
#[cold]
#[inline(never)]
fn run_inner<S: Source, G: Stage<S::Item>>(
    reduction: &impl Reduction<G::Out>,
    prefix: Option<G::Out>,
    max_fold_len: usize,
    Block { source, stage, state, block_context }: Block<'_, S, G>,
) -> Option<G::Out> {
    let stop_state = &block_context.nest();
    reduction.reduce_inner(prefix, max_fold_len, OpenPipeline { source, stage, state, stop_state })
}
