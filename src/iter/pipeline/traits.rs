//! The traits that an item passes through: [`Stage`], [`Sink`] and the terminal's [`Consumer`]. An
//! inner iterator starts a pipeline of its own, so they and [`ForeignIter`] name each other.
//!
//! Every function that an item passes through is `#[inline(always)]`, as
//! [`crate::platform::vector`] requires.

use super::context::{BlockContext, SinkContext};
use super::options::Options;
use super::source::{Source, Yield};

/// An inner pipeline with at least this many positions always becomes a nested operation, whose
/// setup is then negligible. Changing it changes the bits of users' float reductions.
pub const LONG_INNER: usize = 1024;

/// Transforms each input into any number of outputs.
pub trait Stage<In>: Sync {
    type Out: Send;
    /// What a thread keeps between items. It never moves to another thread.
    type State: Default;

    /// The number of outputs for each input.
    const YIELD: Yield;

    /// Whether the outputs depend on the schedule, so that a fixed grouping would gain nothing.
    const IS_NONDETERMINISTIC: bool = false;

    /// Whether it records its inputs for later outputs, so that a search from the back must not
    /// skip the earlier ones.
    const NEEDS_ALL_INPUTS: bool = false;

    /// Whether user code creates the state, and expects at most one for each thread.
    const HAS_THREAD_STATE: bool = false;

    /// Whether the stage implements [`map_item`](Self::map_item). Its yield is then [`Yield::One`].
    const IS_MAP: bool = false;

    /// Whether the stage implements [`process_run`](Self::process_run).
    const FOLDS: bool = false;

    /// Whether a capturing closure follows a stage that may drop the item.
    const HAS_GUARDED_READS: bool = false;

    /// Pushes the outputs of `item`. If there can be several, it does so within
    /// [`grouped`](super::grouped).
    fn process_item<K: Sink<Self::Out>>(
        &self,
        state: &mut Self::State,
        item: In,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc;

    /// Returns the output of `item`. It needs no sink, which an unoptimised build would create for each
    /// item and stage.
    fn map_item(&self, _state: &mut Self::State, _item: In) -> Self::Out {
        unreachable!("`map_item` was called on a stage whose `IS_MAP` is false")
    }

    /// Processes the result of `make` for each item. A stage that [`FOLDS`](Self::FOLDS) runs the
    /// loop itself, so that its accumulator need not move in and out of the state for each item.
    fn process_run<X, K: Sink<Self::Out>>(
        &self,
        _state: &mut Self::State,
        _items: impl Iterator<Item = X>,
        _make: impl FnMut(X) -> Option<In>,
        _acc: K::Acc,
        _sink: &mut K,
    ) -> K::Acc {
        unreachable!("`process_run` was called on a stage whose `FOLDS` is false")
    }

    /// Pushes the outputs that are pending in the state, at the end of a run.
    #[inline(always)]
    fn flush<K: Sink<Self::Out>>(&self, _: &mut Self::State, acc: K::Acc, _: &mut K) -> K::Acc {
        acc
    }

    /// Whether the stage ignores all further input, at any position. Only a stage whose yield is
    /// [`Yield::Many`] may close.
    #[inline(always)]
    fn is_closed(&self) -> bool {
        false
    }

    /// Whether the stage ignores the rest of this block, as far as this thread's state shows. A
    /// block's loop calls this between items, and the driver calls `is_closed` between blocks.
    #[inline(always)]
    fn has_closed(&self, _: &Self::State) -> bool {
        self.is_closed()
    }

    /// The options of the inner pipeline that this stage ends, if it ends one.
    #[inline(always)]
    fn inner_options(&self) -> Option<&Options> {
        None
    }
}

/// Defines the constants of a [`Stage`] that passes its inputs to other stages, from theirs.
macro_rules! inherit_input_properties {
    ($($stage:ident),+) => {
        const IS_NONDETERMINISTIC: bool = $($stage::IS_NONDETERMINISTIC)||+;
        const NEEDS_ALL_INPUTS: bool = $($stage::NEEDS_ALL_INPUTS)||+;
        const HAS_THREAD_STATE: bool = $($stage::HAS_THREAD_STATE)||+;
    };
}
pub(crate) use inherit_input_properties;

/// Receives the outputs of a stage. The accumulator is passed by value, to keep it in registers.
///
/// # Groups
///
/// The outputs of one input form a *group*, which a deterministic reduction combines before it
/// combines them with anything else. Whether other threads help with an inner pipeline depends on
/// the schedule, so these sequences of calls must give identical results:
///
/// - For a source shorter than [`LONG_INNER`]: `push_all`, and pushing each output within a group.
/// - For a source of at most [`max_inline_len`](Self::max_inline_len), within a group: pushing the
///   outputs of any prefix, followed by `push_remainder` for the other positions.
///
/// Once a block [is not needed](BlockContext::is_needed), its inner iterators may end early, so its
/// outputs may have gaps.
pub trait Sink<T> {
    type Acc;

    /// False if the terminal never stops at an answer. Inner iterators then poll less often.
    const CAN_BE_FULL: bool = true;

    /// Whether the sink implements [`release_outputs`](Self::release_outputs).
    const HOLDS_OUTPUTS: bool = false;

    fn push(&mut self, acc: Self::Acc, item: T) -> Self::Acc;

    /// Pushes `items` on this thread, until the sink is full.
    #[inline(always)]
    fn push_each(&mut self, mut acc: Self::Acc, items: impl Iterator<Item = T>) -> Self::Acc {
        for item in items {
            acc = self.push(acc, item);
            if self.is_full(&acc) {
                break;
            }
        }
        acc
    }

    /// Pushes the outputs of a whole inner pipeline as one group. Other threads may help with it.
    fn push_all<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Self::Acc,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Self::Acc;

    /// Continues the open group with the unstarted positions of an inner pipeline that is shorter
    /// than [`LONG_INNER`]. Other threads may help with them.
    #[inline(always)]
    fn push_remainder<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Self::Acc,
        source: S,
        stage: &G,
        state: &mut G::State,
    ) -> Self::Acc {
        self.push_all(acc, source, stage, state)
    }

    /// Pushes the outputs of the batches that `produce` passes to its argument, which returns whether
    /// more are needed. The boundaries of the batches depend on the schedule, so a sink that
    /// [needs a fixed grouping](Self::needs_fixed_grouping) must run them as one open-ended source.
    fn push_batches<S: Source, G: Stage<S::Item, Out = T>>(
        &mut self,
        acc: Self::Acc,
        stage: &G,
        state: &mut G::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) -> Self::Acc {
        let mut slot = Some(acc);
        produce(&mut |batch| {
            let Some(acc) = slot.take() else { return false };
            let acc = slot.insert(self.push_all(acc, batch, stage, state));
            !self.is_full(acc) && !stage.is_closed()
        });
        slot.expect("`produce` propagates the panic of a batch")
    }

    /// Passes on any outputs that it is holding back, because the stage may block until the terminal
    /// has seen them.
    #[inline(always)]
    fn release_outputs(&mut self, acc: Self::Acc) -> Self::Acc {
        acc
    }

    /// An upper bound on the number of items that can still change the result.
    #[inline(always)]
    fn get_output_limit(&self) -> usize {
        usize::MAX
    }

    /// The length of the longest inner pipeline that may start inline. It is less than
    /// [`LONG_INNER`], and does not depend on the schedule.
    #[inline(always)]
    fn max_inline_len(&self) -> usize {
        LONG_INNER - 1
    }

    /// Pushes the outputs of `stage` for the items of a foreign iterator. A sink whose accumulators
    /// can be built on any thread should override this with [`ForeignIter::drive`].
    fn push_foreign<I: ForeignIter, G: Stage<I::Item, Out = T>>(
        &mut self,
        acc: Self::Acc,
        iter: I,
        stage: &G,
    ) -> Self::Acc
    where
        Self: Sized,
    {
        iter.push_in_order(stage, acc, self)
    }

    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's;

    /// The block that is running.
    #[inline(always)]
    fn block_context<'s>(&self) -> &'s BlockContext<'s>
    where
        Self: 's,
    {
        self.sink_context().block_context
    }

    /// Whether an inner pipeline that starts now may be all the work of its block. It returns true
    /// at most once for each block.
    #[inline(always)]
    fn take_is_sole_item(&self) -> bool {
        self.sink_context().is_sole_item.take()
    }

    /// Whether later items cannot change the result. It is called after every item.
    #[inline(always)]
    fn is_full(&self, _: &Self::Acc) -> bool {
        false
    }

    /// Whether the result depends on how the items are grouped.
    #[inline(always)]
    fn needs_fixed_grouping(&self) -> bool {
        false
    }

    /// Begins a group. Returns the value for `close_group`, and the group's accumulator.
    #[inline(always)]
    fn open_group(&mut self, acc: Self::Acc) -> (Option<Self::Acc>, Self::Acc) {
        (None, acc)
    }

    #[inline(always)]
    fn close_group(&mut self, _outer_acc: Option<Self::Acc>, group: Self::Acc) -> Self::Acc {
        group
    }
}

/// The number of outputs of `G` for each position of `S`.
pub const fn yield_of<S: Source, G: Stage<S::Item>>() -> Yield {
    S::YIELD.then(G::YIELD)
}

/// Which positions a complete accumulator makes needless.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// None: it is never complete.
    Never,
    /// The later ones. Threads then work from the front, to waste little past the answer.
    Later,
    /// All of them.
    All,
}

/// Consecutive positions that one thread runs without returning to the driver.
pub struct Block<'a, S: Source, G: Stage<S::Item>> {
    pub source: S,
    pub stage: &'a G,
    pub state: &'a mut G::State,
    pub block_context: &'a BlockContext<'a>,
}

impl<S: Source, G: Stage<S::Item>> Block<'_, S, G> {
    /// Splits the block into parts of at most `max_len(acc)` positions. Calls `f` with each part and
    /// its length, until `f` returns false.
    #[inline(always)]
    pub fn for_each_part<A>(
        self,
        acc: &mut A,
        max_len: impl Fn(&mut A) -> usize,
        mut f: impl FnMut(&mut A, Block<'_, S, G>, usize) -> bool,
    ) {
        let Self { source, stage, state, block_context } = self;
        let mut rest = Some(source);
        let mut remaining_len = block_context.len();
        while let Some(mut source) = rest.take() {
            let len = max_len(acc).min(remaining_len);
            remaining_len -= len;
            if remaining_len > 0 {
                let (front, back) = source.split_at(len);
                source = front;
                rest = Some(back);
            }
            if !f(acc, Block { source, stage, state, block_context }, len) {
                return;
            }
        }
    }
}

/// Accumulates items of type `T`.
///
/// The driver gives each position to [`consume`](Self::consume) at most once, and one accumulator
/// only a *run* of consecutive positions, in order. Unless something stops it or panics, it gives
/// every position. The `unsafe` code of `collect` relies on both.
pub trait Consumer<T>: Sync {
    type Acc: Send;

    /// Whether the last positions of a span go to [`consume_single`](Self::consume_single), which
    /// costs less than many short blocks.
    const HAS_SINGLE_STEP: bool = false;

    fn stop(&self) -> Stop {
        Stop::Never
    }

    /// The accumulator for a run that begins at `position`.
    fn start(&self, position: usize) -> Self::Acc;

    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        acc: &mut Self::Acc,
        block: Block<'_, S, G>,
    );

    /// Like [`consume`](Self::consume), for one position with at most one output. It is called only
    /// if [`HAS_SINGLE_STEP`](Self::HAS_SINGLE_STEP), and must not call a SIMD variant.
    fn consume_single<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        _acc: &mut Self::Acc,
        _block: Block<'_, S, G>,
    ) {
        unreachable!("`consume_single` was called on a consumer whose `HAS_SINGLE_STEP` is false")
    }

    /// Takes the outputs that the stage has buffered. It is not called for a stage without a state.
    fn flush<In, G: Stage<In, Out = T>>(
        &self,
        acc: &mut Self::Acc,
        stage: &G,
        state: &mut G::State,
        block_context: &BlockContext<'_>,
    );

    /// Appends a later run. Positions between the two are missing only after an early stop.
    fn merge(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc;

    /// Whether [`stop`](Self::stop) applies.
    fn is_complete(&self, _: &Self::Acc) -> bool {
        false
    }
}

/// An iterator that has no [`Source`], because it splits and schedules its own
/// items. The `plumbing` module implements this trait.
pub trait ForeignIter: Sized {
    type Item: Send;

    /// Runs the items through `stage` into accumulators of `consumer`, on any threads, and returns
    /// those merged in source order.
    ///
    /// It calls `start(0)` for each accumulator and fills it through `flush`, so the accumulators
    /// must not depend on source positions. `parent` is the block that this iterator belongs to.
    /// With `needs_fixed_grouping`, the splits depend only on the input.
    fn drive<G: Stage<Self::Item>, C: Consumer<G::Out>>(
        self,
        stage: &G,
        consumer: &C,
        parent: &BlockContext<'_>,
        needs_fixed_grouping: bool,
    ) -> C::Acc;

    /// Pushes the items through `stage` into `sink`, in source order, in batches on this thread.
    fn push_in_order<G: Stage<Self::Item>, K: Sink<G::Out>>(
        self,
        stage: &G,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc;
}
