//! Chooses how to split a foreign consumer, from the pipeline's type and the consumer's hints.

use super::leaves::{LeafDriver, SplitConsumer, reduce_from_right};
use super::part_consumer::PartConsumer;
use super::producer::PipelineProducer;
use super::stage_consumer::StageFolder;
use super::stream::drive_stream;
use crate::iter::adaptors::SettingOp;
use crate::iter::ordered::for_each_chunk;
use crate::iter::pipeline::{Applied, Options, Pipeline, Source, Stage, outputs};
use crate::iter::plumbing::hints::{DriveHints, LeafOrder};
use crate::iter::plumbing::native::is_indexed;
use crate::iter::plumbing::opened::{ProducerSource, probe_options};
use crate::iter::plumbing::protocol::{
    Consumer, DefaultDriver, ExportDriver, Folder, Producer, ProducerCallback, UnindexedConsumer,
    UnindexedProducer, complete_empty, split_unindexed,
};
use crate::iter::split;
use crate::platform::vector;
use crate::pool;

impl DefaultDriver for ExportDriver {
    fn drive_indexed<P: Pipeline, C: Consumer<P::Item>>(mut pipeline: P, consumer: C) -> C::Result {
        let mut hints = DriveHints::of(&consumer);
        if hints.order == LeafOrder::Sequential {
            return drive_sequentially(pipeline, consumer, &hints.options, C::split_at);
        }
        pool::in_pool(|_| {
            let (source, stage) = pipeline.open(&mut hints.options);
            drive_by_index(source, &stage, consumer, &hints)
        })
    }

    fn drive_unindexed<P: Pipeline, C: UnindexedConsumer<P::Item>>(
        mut pipeline: P,
        consumer: C,
    ) -> C::Result {
        if const { is_indexed::<P>() } {
            return Self::drive_indexed(pipeline, consumer);
        }
        let mut hints = DriveHints::of(&consumer);
        if hints.order == LeafOrder::Sequential {
            return drive_sequentially(pipeline, consumer, &hints.options, split_unindexed);
        }
        pool::in_pool(|_| {
            let (source, stage) = pipeline.open(&mut hints.options);
            drive_by_position(source, &stage, consumer, &hints)
        })
    }

    fn drive_producer<P: Producer, C: Consumer<P::Item>>(
        len: usize,
        producer: P,
        consumer: C,
    ) -> C::Result {
        let fold_leaf = &|leaf: ProducerSource<P>, consumer: C| {
            leaf.producer.fold_with(consumer.into_folder()).complete()
        };
        let mut hints = DriveHints::of(&consumer);
        let mut options = probe_options(&producer);
        options.restrict(&hints.options);
        hints.options = options;
        let source = ProducerSource { producer, len };
        if hints.order == LeafOrder::Sequential {
            return fold_leaf(source, consumer);
        }
        let driver = LeafDriver { hints: &hints, split_consumer: C::split_at, fold_leaf };
        pool::in_pool(|_| driver.drive(source, consumer))
    }

    fn drive_unindexed_producer<P: UnindexedProducer, C: UnindexedConsumer<P::Item>>(
        producer: P,
        consumer: C,
    ) -> C::Result {
        Self::drive_unindexed(split(producer, P::split), PartConsumer(consumer))
    }

    fn call_with_producer<P: Pipeline, CB: ProducerCallback<P::Item>>(
        mut pipeline: P,
        callback: CB,
    ) -> CB::Output {
        let mut options = Options::DEFAULT;
        let borrowed_pipeline = &mut pipeline;
        let borrowed_options = &mut options;
        let (source, stage) = pool::in_pool(move |_| P::open(borrowed_pipeline, borrowed_options));
        callback.callback(PipelineProducer { source, stage: &stage, options: &options })
    }
}

/// Splits `consumer` wherever `source` is split, without knowing the indices of the items.
fn drive_by_position<S: Source, G: Stage<S::Item>, C: UnindexedConsumer<G::Out>>(
    source: S,
    stage: &G,
    consumer: C,
    hints: &DriveHints,
) -> C::Result {
    let fold_leaf = &|leaf: S, consumer: C| {
        let mut folder = StageFolder::new(stage, consumer, hints.needs_fixed_grouping);
        let is_sole_item = leaf.len() == 1;
        let items = leaf.into_items().take_while(|_| !hints.options.is_cancelled());
        folder.process_items(items, is_sole_item);
        folder.complete()
    };
    if const { S::IS_STREAM } {
        drive_stream(source, consumer, hints, fold_leaf)
    } else {
        LeafDriver { hints, split_consumer: split_unindexed, fold_leaf }.drive(source, consumer)
    }
}

fn drive_by_index<S: Source, G: Stage<S::Item>, C: Consumer<G::Out>>(
    source: S,
    stage: &G,
    consumer: C,
    hints: &DriveHints,
) -> C::Result {
    let fold_leaf = &|leaf: S, consumer: C| {
        // The test for each item would keep the other loop from being vectorised.
        if hints.options.token().is_some() {
            let items = leaf.into_items().take_while(|_| !hints.options.is_cancelled());
            return fold_outputs(items, stage, consumer);
        }
        vector::dispatch(
            leaf,
            consumer,
            stage,
            #[inline(always)]
            |leaf, consumer, stage| fold_outputs(leaf.into_items(), stage, consumer),
        )
    };
    LeafDriver { hints, split_consumer: C::split_at, fold_leaf }.drive(source, consumer)
}

#[inline(always)]
fn fold_outputs<T, G: Stage<T>, C: Consumer<G::Out>>(
    items: impl Iterator<Item = T>,
    stage: &G,
    consumer: C,
) -> C::Result {
    consumer.into_folder().consume_iter(outputs(items, stage, &mut G::State::default())).complete()
}

/// Runs `pipeline` in parallel, and folds each batch of its items on this thread, in source order.
fn drive_sequentially<P: Pipeline, C: Consumer<P::Item>>(
    pipeline: P,
    consumer: C,
    options: &Options,
    split_consumer: SplitConsumer<P::Item, C>,
) -> C::Result {
    const HAS_REST: &str = "the consumer is put back after each batch";
    let mut rest = Some(consumer);
    // A native consumer's results and reducers are zero-sized here, so this does not allocate.
    let mut batch_results = Vec::new();
    let pipeline = Applied { base: pipeline, operator: SettingOp(options.clone()) };
    for_each_chunk(pipeline, &mut |batch| {
        let (left, right, reducer) = split_consumer(rest.take().expect(HAS_REST), batch.len());
        batch_results.push((left.into_folder().consume_iter(batch).complete(), reducer));
        !rest.insert(right).full()
    });
    reduce_from_right(batch_results, complete_empty(rest.expect(HAS_REST)))
}
