//! A native terminal as the consumer of a foreign iterator.

use std::cell::Cell;
use std::marker::PhantomData;
use std::{iter, mem, thread};

use super::degree::{PartSemaphore, Permit};
use super::sink_task::{FlushStage, PushItems, PushPipeline, SinkTask, TaskStage};
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{
    self, BlockContext, InnerEnd, Options, Pipeline, Stage, Stop, StopState, Then,
};
use crate::iter::plumbing::export::{create_part_context, with_split_requests};
use crate::iter::plumbing::forward::forward_to_consume_pipeline;
use crate::iter::plumbing::hints::{self, LeafOrder};
use crate::iter::plumbing::protocol::{
    Consumer, Folder, Reducer, UnindexedConsumer, split_unindexed,
};
use crate::pool::{self, Registry};
use crate::sync::Arc;

/// Implements [`ForeignIter::drive`](crate::iter::pipeline::ForeignIter::drive).
#[inline]
pub(super) fn drive<I: ParallelIterator, G: Stage<I::Item>, C: pipeline::Consumer<G::Out>>(
    iter: I,
    stage: &G,
    consumer: &C,
    parent: &BlockContext<'_>,
    needs_fixed_grouping: bool,
) -> C::Acc {
    let stop_state = &parent.nest();
    let semaphore = PartSemaphore::new(stop_state);
    pool::with_current_pool(|pool| {
        let terminal = &SharedTerminal {
            stage,
            consumer,
            stop_state,
            pool,
            semaphore: semaphore.as_ref(),
            needs_fixed_grouping: needs_fixed_grouping && !G::IS_NONDETERMINISTIC,
        };
        iter.drive_unindexed(TerminalConsumer { terminal, range: Cell::new(VirtualRange::WHOLE) })
    })
}

/// What all parts of the consumer share.
struct SharedTerminal<'a, G, C> {
    stage: &'a G,
    consumer: &'a C,
    stop_state: &'a StopState<'a>,
    pool: &'a Arc<Registry>,
    semaphore: Option<&'a PartSemaphore<'a>>,
    needs_fixed_grouping: bool,
}

impl<G, C> SharedTerminal<'_, G, C> {
    /// Calls `task` with the consumer's sink. `Consumer::flush` is what provides that sink.
    #[inline(always)]
    fn run_task<T: Send, W: SinkTask<T>>(&self, acc: &mut C::Acc, block: BlockContext<'_>, task: W)
    where
        C: pipeline::Consumer<T>,
    {
        let task = &mut Some(task);
        let stage = &TaskStage(PhantomData);
        if const { W::HAS_INNER_PIPELINES } {
            enter_pool(self.pool, block, &mut |block| self.consumer.flush(acc, stage, task, block));
        } else {
            self.consumer.flush(acc, stage, task, &block);
        }
    }

    /// Stops the parts that a complete `acc` at `position` makes unnecessary.
    fn publish_stop<T>(&self, acc: &C::Acc, position: usize)
    where
        C: pipeline::Consumer<T>,
    {
        match self.consumer.stop() {
            Stop::Later if self.consumer.is_complete(acc) => {
                self.stop_state.stop_from(position + 1)
            }
            Stop::All if self.consumer.is_complete(acc) => self.stop_state.stop_from(0),
            _ => {}
        }
    }
}

/// Calls `f` in `pool`, with a `block` that idle threads can request splits of. Foreign code may run
/// a part on any thread, but the driver runs only in a pool.
fn enter_pool(pool: &Arc<Registry>, block: BlockContext<'_>, f: &mut dyn FnMut(&BlockContext<'_>)) {
    pool::as_external_thread(pool, |_| with_split_requests(true, block, f));
}

/// Orders the parts of a consumer without knowing their lengths: each split divides the range.
/// Once a range is empty its parts share one position, so that none of them stops another.
#[derive(Clone, Copy, PartialEq, Eq)]
struct VirtualRange {
    start: usize,
    end: usize,
}

impl VirtualRange {
    const WHOLE: Self = Self { start: 0, end: usize::MAX - 2 };
    /// The width of a part that is split off the last one, as happens for each batch of a stream.
    /// A larger one allows deeper splits within the part, and a smaller one more such parts.
    const STEP: usize = 1 << (usize::BITS * 5 / 8);

    fn is_last(self) -> bool {
        self.end == Self::WHOLE.end
    }

    fn split(self) -> (Self, Self) {
        let half = (self.end - self.start) / 2;
        let middle = self.start + if self.is_last() { half.min(Self::STEP) } else { half };
        (Self { end: middle, ..self }, Self { start: middle, ..self })
    }

    /// The last part lies after all others, however often it has been split.
    fn position(self) -> usize {
        if self.is_last() { self.end } else { self.start }
    }
}

struct TerminalConsumer<'a, G, C> {
    terminal: &'a SharedTerminal<'a, G, C>,
    range: Cell<VirtualRange>,
}

impl<'a, T: Send, G: Stage<T>, C: pipeline::Consumer<G::Out>> Consumer<T>
    for TerminalConsumer<'a, G, C>
{
    type Folder = TerminalFolder<'a, T, G, C>;
    type Reducer = TerminalReducer<'a, G::Out, C>;
    type Result = C::Acc;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        split_unindexed::<T, _>(self, index)
    }

    #[inline]
    fn into_folder(self) -> Self::Folder {
        let Self { terminal, range } = self;
        let part = FolderState {
            guard: PanicGuard { stop_state: terminal.stop_state, position: range.get().position() },
            terminal,
            state: G::State::default(),
            acc: terminal.consumer.start(0),
            has_started: false,
            permit: None,
        };
        let is_restricted = terminal.stop_state.token().is_some() || terminal.semaphore.is_some();
        TerminalFolder { part: Box::new(part), is_restricted }
    }

    fn full(&self) -> bool {
        let SharedTerminal { stage, consumer, stop_state, needs_fixed_grouping, .. } =
            *self.terminal;
        hints::record(|hints| {
            hints.options.restrict(&stop_state.to_options());
            hints.needs_fixed_grouping |= needs_fixed_grouping;
            hints.may_stop |= consumer.stop() != Stop::Never || stop_state.token().is_some();
            if consumer.stop() == Stop::Later {
                hints.order = hints.order.max(LeafOrder::FrontFirst);
                hints.supports_markers = true;
            }
        });
        stage.is_closed() || !stop_state.is_needed(self.range.get().position())
    }

    forward_to_consume_pipeline!(Consumer<T>);
}

impl<T: Send, G: Stage<T>, C: pipeline::Consumer<G::Out>> UnindexedConsumer<T>
    for TerminalConsumer<'_, G, C>
{
    fn split_off_left(&self) -> Self {
        let (left, right) = self.range.get().split();
        self.range.set(right);
        Self { terminal: self.terminal, range: Cell::new(left) }
    }

    fn to_reducer(&self) -> Self::Reducer {
        let SharedTerminal { consumer, semaphore, .. } = *self.terminal;
        TerminalReducer { consumer, semaphore, item: PhantomData }
    }

    #[inline]
    fn consume_pipeline<P: Pipeline<Item = T>>(self, mut pipeline: P) -> C::Acc {
        let terminal = self.terminal;
        let range = self.range.get();
        let _permit = terminal.semaphore.map(PartSemaphore::acquire);
        let mut options = Options::DEFAULT;
        let (source, stage) = pipeline.open(&mut options);

        // An inner pipeline stops only with its parent, so a token of its own needs a new root.
        let root_options = options.token().is_some().then(|| {
            let mut root_options = terminal.stop_state.to_options();
            root_options.restrict(&options);
            root_options
        });
        let root_state = root_options.as_ref().map(StopState::new);
        let stop_state = root_state.as_ref().unwrap_or(terminal.stop_state);
        let block = if range == VirtualRange::WHOLE {
            BlockContext::whole(stop_state, 1)
        } else {
            BlockContext::part(stop_state, range.position(), 1)
        };

        let inner_end = InnerEnd(options);
        let stage = Then(Then(stage, &inner_end), terminal.stage);
        let mut acc = terminal.consumer.start(0);
        let task = PushPipeline { source, stage: &stage };
        terminal.run_task(&mut acc, block, task);
        terminal.publish_stop(&acc, range.position());
        acc
    }

    forward_to_consume_pipeline!(UnindexedConsumer<T>);
}

/// The protocol moves a folder through foreign code for each item. This one fits in two registers,
/// and keeps `consume` short enough that the compiler inlines a wrapper's from another codegen unit.
/// Otherwise the benchmark "foreign wrapper" is ten times slower.
struct TerminalFolder<'a, T, G: Stage<T>, C: pipeline::Consumer<G::Out>> {
    part: Box<FolderState<'a, T, G, C>>,
    /// Whether there is a token or a degree of parallelism. The compiler moves the test of this one
    /// flag out of the caller's loop.
    is_restricted: bool,
}

/// The state of one folder.
struct FolderState<'a, T, G: Stage<T>, C: pipeline::Consumer<G::Out>> {
    guard: PanicGuard<'a>,
    terminal: &'a SharedTerminal<'a, G, C>,
    state: G::State,
    acc: C::Acc,
    has_started: bool,
    /// Held only during a call, since foreign code may wait for other parts between two calls.
    permit: Option<Permit<'a>>,
}

/// Stops the later parts if a panic unwinds through the part at `position`.
struct PanicGuard<'a> {
    stop_state: &'a StopState<'a>,
    position: usize,
}

impl Drop for PanicGuard<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.stop_state.stop_from(self.position + 1);
        }
    }
}

impl<T, G: Stage<T>, C: pipeline::Consumer<G::Out>> FolderState<'_, T, G, C> {
    #[cold]
    #[inline(never)]
    fn set_permit(&mut self, is_held: bool) {
        self.permit = self.terminal.semaphore.filter(|_| is_held).map(PartSemaphore::acquire);
    }

    #[inline(always)]
    fn is_finished(&self) -> bool {
        self.terminal.consumer.is_complete(&self.acc)
            || !self.guard.stop_state.is_needed(self.guard.position)
    }

    #[cold]
    #[inline(never)]
    fn is_finished_cold(&self) -> bool {
        self.is_finished()
    }
}

impl<T, G: Stage<T>, C: pipeline::Consumer<G::Out>> TerminalFolder<'_, T, G, C> {
    #[inline(always)]
    fn process_items(&mut self, items: impl Iterator<Item = T>) {
        if self.is_restricted {
            self.part.set_permit(true);
        }
        let FolderState { terminal, state, acc, has_started, guard, .. } = &mut *self.part;
        // The part's length is unknown, so its first item may be all of its work.
        let is_sole_item = const { G::YIELD.is_many() } && !mem::replace(has_started, true);
        let task = PushItems { items, stage: terminal.stage, state };
        let block = create_part_context(guard.stop_state, guard.position, is_sole_item);
        terminal.run_task(acc, block, task);
        if self.is_restricted {
            self.part.set_permit(false);
        }
    }
}

impl<T, G: Stage<T>, C: pipeline::Consumer<G::Out>> Folder<T> for TerminalFolder<'_, T, G, C> {
    type Result = C::Acc;

    #[inline(always)]
    fn consume(mut self, item: T) -> Self {
        self.process_items(iter::once(item));
        self
    }

    #[inline(always)]
    fn consume_iter<I: IntoIterator<Item = T>>(mut self, items: I) -> Self {
        let SharedTerminal { stage, consumer, stop_state, .. } = *self.part.terminal;
        if self.is_restricted || consumer.stop() != Stop::Never || const { G::YIELD.is_many() } {
            let position = self.part.guard.position;
            let is_needed = |_: &T| stop_state.is_needed(position) && !stage.is_closed();
            self.process_items(items.into_iter().take_while(is_needed));
        } else {
            self.process_items(items.into_iter());
        }
        self
    }

    #[inline]
    fn complete(self) -> C::Acc {
        let FolderState { terminal, mut state, mut acc, guard, .. } = *self.part;
        let _permit = terminal.semaphore.map(PartSemaphore::acquire);
        let task = FlushStage::<T, G> { stage: terminal.stage, state: &mut state };
        let block = create_part_context(guard.stop_state, guard.position, false);
        terminal.run_task(&mut acc, block, task);
        terminal.publish_stop(&acc, guard.position);
        mem::forget(guard);
        acc
    }

    #[inline(always)]
    fn full(&self) -> bool {
        let SharedTerminal { stage, consumer, .. } = *self.part.terminal;
        if stage.has_closed(&self.part.state) || stage.is_closed() {
            return true;
        }
        if consumer.stop() != Stop::Never {
            return self.part.is_finished();
        }
        self.is_restricted && self.part.is_finished_cold()
    }
}

struct TerminalReducer<'a, T, C> {
    consumer: &'a C,
    semaphore: Option<&'a PartSemaphore<'a>>,
    item: PhantomData<fn(T)>,
}

impl<T, C: pipeline::Consumer<T>> Reducer<C::Acc> for TerminalReducer<'_, T, C> {
    fn reduce(self, left: C::Acc, right: C::Acc) -> C::Acc {
        let _permit = self.semaphore.map(PartSemaphore::acquire);
        self.consumer.merge(left, right)
    }
}
