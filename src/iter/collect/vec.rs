//! Collecting into a vector.

use super::chunk_list::ChunkList;
use super::exact::append_exact;
use crate::iter::pipeline::{
    Block, OPEN_ENDED, Options, Pipeline, Source, Stage, StopState, apply, yield_of,
};
use crate::iter::terminal::{
    Collector, CollectorConsumer, OpenPipeline, Terminal, buffer, collect_into, push_block,
    run_pipeline,
};

/// After a filter, a branchless loop writes a slot for each position, with or without an item.
/// That costs more than the mispredicted branches if the items are larger than this, or if fewer
/// than one position in `MAX_BRANCHLESS_SPARSITY` has an item.
const MAX_BRANCHLESS_BYTES: usize = 32;
const MAX_BRANCHLESS_SPARSITY: usize = 64;

/// Whether the types allow the branchless loop. A source that skips positions has a branch anyway.
pub(super) const fn is_branchless<S: Source, G: Stage<S::Item>>() -> bool {
    S::YIELD.is_one() && !G::YIELD.is_many() && size_of::<G::Out>() <= MAX_BRANCHLESS_BYTES
}

/// Appends the items of `pipeline` to `vec`.
#[inline]
pub(crate) fn extend_vec<P: Pipeline>(vec: &mut Vec<P::Item>, pipeline: P) {
    run_pipeline(pipeline, ExtendVec(vec));
}

/// Appends the items of an opened pipeline, or of a part of one.
#[inline]
pub(crate) fn extend_from_opened<S: Source, G: Stage<S::Item>>(
    vec: &mut Vec<G::Out>,
    source: S,
    stage: &G,
    options: &Options,
) {
    let state = &mut Default::default();
    ExtendVec(vec).run(OpenPipeline { source, stage, state, stop_state: &StopState::new(options) });
}

struct ExtendVec<'a, T>(&'a mut Vec<T>);

impl<T: Send> Terminal<T> for ExtendVec<'_, T> {
    type Output = ();

    #[inline]
    fn run<S: Source, G: Stage<S::Item, Out = T>>(self, pipeline: OpenPipeline<'_, S, G>) {
        if const { yield_of::<S, G>().is_one() } && pipeline.source.len() != OPEN_ENDED {
            return append_exact(self.0, pipeline);
        }
        pipeline.drive(&CollectorConsumer::new(&VecCollector)).items.append_to(self.0);
    }
}

/// Collects items whose final indices are not known in advance.
struct VecCollector;

struct VecRun<T> {
    items: ChunkList<T>,
    /// The number of positions that have produced `items`, where the branchless loop is possible.
    position_count: usize,
}

impl<T> Default for VecRun<T> {
    #[inline(always)]
    fn default() -> Self {
        Self { items: ChunkList::default(), position_count: 0 }
    }
}

impl<T: Send> Collector<T> for VecCollector {
    type Acc = VecRun<T>;

    #[inline(always)]
    fn push(&self, run: &mut VecRun<T>, item: T) {
        run.items.push(item);
    }

    fn append(&self, run: &mut VecRun<T>, later: VecRun<T>) {
        run.items.append(later.items);
    }

    #[inline(always)]
    fn extend(&self, run: &mut VecRun<T>, items: impl Iterator<Item = T>) {
        run.items.extend(items);
    }

    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut VecRun<T>,
        block: Block<'_, S, G>,
    ) {
        if const { is_branchless::<S, G>() } {
            let is_dense = run.items.len() >= run.position_count / MAX_BRANCHLESS_SPARSITY;
            run.position_count = run.position_count.saturating_add(block.block_context.len());
            if is_dense {
                return append_branchless(&mut run.items, block);
            }
        }
        push_block(self, run, block);
    }

    #[inline(always)]
    fn collect_inner<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut VecRun<T>,
        source: S,
        stage: &G,
        state: &mut G::State,
        stop_state: &StopState<'_>,
    ) {
        if const { yield_of::<S, G>().is_one() } && source.len() != OPEN_ENDED {
            let chunk = run.items.reserve(source.len());
            return append_exact(chunk, OpenPipeline { source, stage, state, stop_state });
        }
        collect_into(self, run, source, stage, state, stop_state);
    }
}

#[inline(always)]
fn append_branchless<S: Source, G: Stage<S::Item>>(
    items: &mut ChunkList<G::Out>,
    block: Block<'_, S, G>,
) {
    block.for_each_part(
        items,
        ChunkList::reserve_batch,
        |items, Block { source, stage, state, .. }, len| {
            buffer::append_outputs(
                items.reserve(len),
                source,
                stage,
                #[inline(always)]
                move |stage, item| apply(stage, state, item),
            );
            true
        },
    );
}
