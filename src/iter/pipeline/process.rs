//! The ways to run items through a stage.

use std::mem;

use super::context::SinkContext;
use super::inlined;
use super::source::Source;
use super::traits::{Block, Sink, Stage};

/// Marks the items that `push` pushes as one group: the outputs of one input. A reduction combines
/// those with each other first, so that its grouping is the same whether or not threads share them.
#[inline(always)]
pub fn grouped<T, K: Sink<T>>(
    acc: K::Acc,
    sink: &mut K,
    push: impl FnOnce(K::Acc, &mut K) -> K::Acc,
) -> K::Acc {
    let (outer_acc, group) = sink.open_group(acc);
    let group = push(group, sink);
    sink.close_group(outer_acc, group)
}

/// Processes `items` on this thread, until the sink is full.
#[inline(always)]
pub fn process_all<In, G: Stage<In>, K: Sink<G::Out>>(
    mut items: impl Iterator<Item = In>,
    stage: &G,
    state: &mut G::State,
    mut acc: K::Acc,
    sink: &mut K,
) -> K::Acc {
    if const { G::FOLDS } {
        return stage.process_run(state, items, Some, acc, sink);
    }
    // As a local, a small state stays in registers even if the loop can end before writing it.
    let is_small = const { size_of::<G::State>() <= 4 * size_of::<usize>() };
    let mut local = if is_small { mem::take(state) } else { G::State::default() };
    let current = if is_small { &mut local } else { &mut *state };
    'items: {
        // A state is often an `Option` that the first item fills. The loop then need not test it.
        if const { size_of::<G::State>() > 0 && !cfg!(debug_assertions) }
            && let Some(item) = items.next()
        {
            acc = stage.process_item(current, item, acc, sink);
            if sink.is_full(&acc) || stage.has_closed(current) {
                break 'items;
            }
        }
        for item in items {
            acc = stage.process_item(current, item, acc, sink);
            if sink.is_full(&acc) || stage.has_closed(current) {
                break;
            }
        }
    }
    if is_small {
        *state = local;
    }
    acc
}

/// Like [`process_all`], for the items of an inner iterator. If each has exactly one output,
/// the sink receives them in one call.
#[inline(always)]
pub fn process_inner<In, G: Stage<In>, K: Sink<G::Out>>(
    items: impl Iterator<Item = In>,
    stage: &G,
    state: &mut G::State,
    acc: K::Acc,
    sink: &mut K,
) -> K::Acc {
    if const { G::YIELD.is_one() } {
        sink.push_each(acc, outputs(items, stage, state))
    } else {
        process_all(items, stage, state, acc, sink)
    }
}

/// The outputs of a stage that yields exactly one for each input.
#[inline(always)]
pub fn outputs<In, G: Stage<In>>(
    items: impl Iterator<Item = In>,
    stage: &G,
    state: &mut G::State,
) -> impl Iterator<Item = G::Out> {
    inlined::map(
        items,
        #[inline(always)]
        |item| get_output(stage, state, item),
    )
}

/// The output of a stage that yields exactly one.
#[inline(always)]
pub fn get_output<In, G: Stage<In>>(stage: &G, state: &mut G::State, item: In) -> G::Out {
    if const { G::IS_MAP } {
        return stage.map_item(state, item);
    }
    match apply(stage, state, item) {
        Some(output) => output,
        None => unreachable!("a stage with `Yield::One` produced no output"),
    }
}

/// The output of a stage that yields at most one.
#[inline(always)]
pub fn apply<In, G: Stage<In>>(stage: &G, state: &mut G::State, item: In) -> Option<G::Out> {
    if const { G::IS_MAP } {
        Some(stage.map_item(state, item))
    } else {
        stage.process_item(state, item, None, &mut OptionSink)
    }
}

/// The output of a block of one position, whose stage yields at most one.
#[inline(always)]
pub(crate) fn apply_to_single<S: Source, G: Stage<S::Item>>(
    Block { source, stage, state, .. }: Block<'_, S, G>,
) -> Option<G::Out> {
    apply(stage, state, source.into_items().next()?)
}

/// The sink that keeps the single output of a stage.
struct OptionSink;

impl<T> Sink<T> for OptionSink {
    type Acc = Option<T>;

    #[inline(always)]
    fn push(&mut self, _: Option<T>, item: T) -> Option<T> {
        Some(item)
    }

    fn push_all<S: Source, G: Stage<S::Item>>(
        &mut self,
        _: Option<T>,
        _: S,
        _: &G,
        _: &mut G::State,
    ) -> Option<T> {
        unreachable!("a stage that yields at most one item has no inner pipeline")
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        unreachable!("a stage that yields at most one item has no inner pipeline")
    }
}
