//! Running code with the sink of a native consumer.
//!
//! A consumer exposes its sink only to the stage that it flushes. So [`TaskStage`] is a stage whose
//! `flush` runs a [`SinkTask`].

use std::marker::PhantomData;

use crate::iter::pipeline::{Sink, Source, Stage, Yield, process_all};

/// A closure that is generic over the type of sink.
pub(super) trait SinkTask<T> {
    const HAS_INNER_PIPELINES: bool;

    fn run<K: Sink<T>>(self, acc: K::Acc, sink: &mut K) -> K::Acc;
}

pub(super) struct PushItems<'a, I: Iterator, G: Stage<I::Item>> {
    pub(super) items: I,
    pub(super) stage: &'a G,
    pub(super) state: &'a mut G::State,
}

impl<I: Iterator, G: Stage<I::Item>> SinkTask<G::Out> for PushItems<'_, I, G> {
    const HAS_INNER_PIPELINES: bool = G::YIELD.is_many();

    #[inline(always)]
    fn run<K: Sink<G::Out>>(self, acc: K::Acc, sink: &mut K) -> K::Acc {
        process_all(self.items, self.stage, self.state, acc, sink)
    }
}

pub(super) struct FlushStage<'a, T, G: Stage<T>> {
    pub(super) stage: &'a G,
    pub(super) state: &'a mut G::State,
}

impl<T, G: Stage<T>> SinkTask<G::Out> for FlushStage<'_, T, G> {
    const HAS_INNER_PIPELINES: bool = G::YIELD.is_many();

    #[inline(always)]
    fn run<K: Sink<G::Out>>(self, acc: K::Acc, sink: &mut K) -> K::Acc {
        self.stage.flush(self.state, acc, sink)
    }
}

pub(super) struct PushPipeline<'a, S, G> {
    pub(super) source: S,
    pub(super) stage: &'a G,
}

impl<S: Source, G: Stage<S::Item>> SinkTask<G::Out> for PushPipeline<'_, S, G> {
    const HAS_INNER_PIPELINES: bool = true;

    #[inline(always)]
    fn run<K: Sink<G::Out>>(self, acc: K::Acc, sink: &mut K) -> K::Acc {
        let state = &mut G::State::default();
        let acc = sink.push_all(acc, self.source, self.stage, state);
        self.stage.flush(state, acc, sink)
    }
}

/// A stage without inputs, which stores one task in its state and runs it when flushed.
pub(super) struct TaskStage<T, W>(pub(super) PhantomData<fn() -> (T, W)>);

impl<T: Send, W: SinkTask<T>> Stage<!> for TaskStage<T, W> {
    type Out = T;
    type State = Option<W>;
    const YIELD: Yield = Yield::Many;

    fn process_item<K: Sink<T>>(&self, _: &mut Option<W>, item: !, _: K::Acc, _: &mut K) -> K::Acc {
        item
    }

    #[inline(always)]
    fn flush<K: Sink<T>>(&self, task: &mut Option<W>, acc: K::Acc, sink: &mut K) -> K::Acc {
        match task.take() {
            Some(task) => task.run(acc, sink),
            None => acc,
        }
    }
}
