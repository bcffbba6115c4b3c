//! Making one stage of several.

use std::mem;

use super::context::SinkContext;
use super::options::Options;
use super::process::{apply, process_all, process_inner};
use super::source::{Source, Yield};
use super::traits::{ForeignIter, Sink, Stage, inherit_input_properties};

/// Passes each item on.
#[derive(Clone, Copy, Debug)]
pub struct Identity;

impl<T: Send> Stage<T> for Identity {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;
    const IS_MAP: bool = true;

    #[inline(always)]
    fn map_item(&self, (): &mut (), item: T) -> T {
        item
    }

    #[inline(always)]
    fn process_item<K: Sink<T>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        sink.push(acc, item)
    }
}

/// One stage, then another that it borrows.
pub struct Then<'a, A, B>(pub A, pub &'a B);

impl<In, A: Stage<In>, B: Stage<A::Out>> Stage<In> for Then<'_, A, B> {
    type Out = B::Out;
    type State = (A::State, B::State);
    const YIELD: Yield = A::YIELD.then(B::YIELD);
    inherit_input_properties!(A, B);
    const IS_MAP: bool = A::IS_MAP && B::IS_MAP;
    const FOLDS: bool = A::FOLDS || (!A::YIELD.is_many() && B::FOLDS);
    const HAS_GUARDED_READS: bool =
        A::HAS_GUARDED_READS || (!A::YIELD.is_one() && size_of::<B>() > 0);

    #[inline(always)]
    fn process_item<K: Sink<B::Out>>(
        &self,
        (first, state): &mut Self::State,
        item: In,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if const { A::IS_MAP } {
            self.1.process_item(state, self.0.map_item(first, item), acc, sink)
        } else {
            self.0.process_item(first, item, acc, &mut Piped { stage: self.1, state, sink })
        }
    }

    #[inline(always)]
    fn map_item(&self, (first, second): &mut Self::State, item: In) -> B::Out {
        self.1.map_item(second, self.0.map_item(first, item))
    }

    #[inline(always)]
    fn process_run<X, K: Sink<B::Out>>(
        &self,
        (first, state): &mut Self::State,
        items: impl Iterator<Item = X>,
        mut make: impl FnMut(X) -> Option<In>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if const { A::FOLDS } {
            let sink = &mut Piped { stage: self.1, state, sink };
            return self.0.process_run(first, items, make, acc, sink);
        }
        self.1.process_run(
            state,
            items,
            #[inline(always)]
            |item| apply(&self.0, first, make(item)?),
            acc,
            sink,
        )
    }

    #[inline(always)]
    fn flush<K: Sink<B::Out>>(
        &self,
        (first, state): &mut Self::State,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        let acc = self.0.flush(first, acc, &mut Piped { stage: self.1, state, sink });
        self.1.flush(state, acc, sink)
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        (const { Self::YIELD.is_many() }) && (self.0.is_closed() || self.1.is_closed())
    }

    #[inline(always)]
    fn has_closed(&self, (first, second): &Self::State) -> bool {
        (const { Self::YIELD.is_many() }) && (self.0.has_closed(first) || self.1.has_closed(second))
    }

    #[inline(always)]
    fn inner_options(&self) -> Option<&Options> {
        self.0.inner_options().or(self.1.inner_options())
    }
}

/// Ends an inner pipeline, and passes the options that it was opened with to the driver.
pub struct InnerEnd(pub Options);

impl InnerEnd {
    /// Keeps only the run lengths of `options`, for parts of a source that each run separately.
    pub fn with_run_lens_of(options: &Options) -> Self {
        Self(Options::with_run_lens(options.min_len, options.max_len))
    }
}

impl<T: Send> Stage<T> for InnerEnd {
    type Out = T;
    type State = ();
    const YIELD: Yield = Yield::One;
    const IS_MAP: bool = true;

    #[inline(always)]
    fn map_item(&self, (): &mut (), item: T) -> T {
        item
    }

    #[inline(always)]
    fn process_item<K: Sink<T>>(&self, (): &mut (), item: T, acc: K::Acc, sink: &mut K) -> K::Acc {
        sink.push(acc, item)
    }

    fn inner_options(&self) -> Option<&Options> {
        Some(&self.0)
    }
}

impl<In, G: Stage<In>> Stage<In> for &G {
    type Out = G::Out;
    type State = G::State;
    const YIELD: Yield = G::YIELD;
    inherit_input_properties!(G);
    const IS_MAP: bool = G::IS_MAP;
    const FOLDS: bool = G::FOLDS;
    const HAS_GUARDED_READS: bool = G::HAS_GUARDED_READS;

    #[inline(always)]
    fn process_item<K: Sink<G::Out>>(
        &self,
        state: &mut G::State,
        item: In,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        G::process_item(self, state, item, acc, sink)
    }

    #[inline(always)]
    fn map_item(&self, state: &mut G::State, item: In) -> G::Out {
        G::map_item(self, state, item)
    }

    #[inline(always)]
    fn process_run<X, K: Sink<G::Out>>(
        &self,
        state: &mut G::State,
        items: impl Iterator<Item = X>,
        make: impl FnMut(X) -> Option<In>,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        G::process_run(self, state, items, make, acc, sink)
    }

    #[inline(always)]
    fn flush<K: Sink<G::Out>>(&self, state: &mut G::State, acc: K::Acc, sink: &mut K) -> K::Acc {
        G::flush(self, state, acc, sink)
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        G::is_closed(self)
    }

    #[inline(always)]
    fn has_closed(&self, state: &G::State) -> bool {
        G::has_closed(self, state)
    }

    #[inline(always)]
    fn inner_options(&self) -> Option<&Options> {
        G::inner_options(self)
    }
}

/// A stage and the sink behind it, as the sink of the stage before.
struct Piped<'a, G, State, K> {
    stage: &'a G,
    state: &'a mut State,
    sink: &'a mut K,
}

impl<T, G: Stage<T>, K: Sink<G::Out>> Sink<T> for Piped<'_, G, G::State, K> {
    type Acc = K::Acc;
    const CAN_BE_FULL: bool = K::CAN_BE_FULL;
    const HOLDS_OUTPUTS: bool = K::HOLDS_OUTPUTS;

    #[inline(always)]
    fn push(&mut self, acc: K::Acc, item: T) -> K::Acc {
        self.stage.process_item(self.state, item, acc, self.sink)
    }

    #[inline(always)]
    fn push_each(&mut self, acc: K::Acc, items: impl Iterator<Item = T>) -> K::Acc {
        let stage = self.stage;
        if const { G::YIELD.is_many() } {
            // No block ends meanwhile, so this is where to learn that another thread has closed it.
            let items = items.take_while(|_| !stage.is_closed());
            return process_all(items, stage, self.state, acc, self.sink);
        }
        process_inner(items, stage, self.state, acc, self.sink)
    }

    #[inline(always)]
    fn push_all<S: Source, H: Stage<S::Item, Out = T>>(
        &mut self,
        acc: K::Acc,
        source: S,
        inner: &H,
        inner_state: &mut H::State,
    ) -> K::Acc {
        let mut states = (mem::take(inner_state), mem::take(self.state));
        let acc = self.sink.push_all(acc, source, &Then(inner, self.stage), &mut states);
        (*inner_state, *self.state) = states;
        acc
    }

    #[inline(always)]
    fn push_remainder<S: Source, H: Stage<S::Item, Out = T>>(
        &mut self,
        acc: K::Acc,
        source: S,
        inner: &H,
        inner_state: &mut H::State,
    ) -> K::Acc {
        let mut states = (mem::take(inner_state), mem::take(self.state));
        let acc = self.sink.push_remainder(acc, source, &Then(inner, self.stage), &mut states);
        (*inner_state, *self.state) = states;
        acc
    }

    fn push_batches<S: Source, H: Stage<S::Item, Out = T>>(
        &mut self,
        acc: K::Acc,
        inner: &H,
        inner_state: &mut H::State,
        produce: impl FnOnce(&mut dyn FnMut(S) -> bool),
    ) -> K::Acc {
        let mut states = (mem::take(inner_state), mem::take(self.state));
        let acc = self.sink.push_batches(acc, &Then(inner, self.stage), &mut states, produce);
        (*inner_state, *self.state) = states;
        acc
    }

    #[inline(always)]
    fn release_outputs(&mut self, acc: K::Acc) -> K::Acc {
        self.sink.release_outputs(acc)
    }

    #[inline(always)]
    fn get_output_limit(&self) -> usize {
        if const { G::YIELD.is_one() } { self.sink.get_output_limit() } else { usize::MAX }
    }

    #[inline(always)]
    fn max_inline_len(&self) -> usize {
        self.sink.max_inline_len()
    }

    fn push_foreign<I: ForeignIter, H: Stage<I::Item, Out = T>>(
        &mut self,
        acc: K::Acc,
        iter: I,
        inner: &H,
    ) -> K::Acc {
        let acc = self.stage.flush(self.state, acc, self.sink);
        self.sink.push_foreign(acc, iter, &Then(inner, self.stage))
    }

    #[inline(always)]
    fn sink_context<'s>(&self) -> &SinkContext<'s>
    where
        Self: 's,
    {
        self.sink.sink_context()
    }

    #[inline(always)]
    fn is_full(&self, acc: &K::Acc) -> bool {
        self.stage.is_closed() || self.sink.is_full(acc)
    }

    #[inline(always)]
    fn needs_fixed_grouping(&self) -> bool {
        self.sink.needs_fixed_grouping()
    }

    #[inline(always)]
    fn open_group(&mut self, acc: K::Acc) -> (Option<K::Acc>, K::Acc) {
        self.sink.open_group(acc)
    }

    #[inline(always)]
    fn close_group(&mut self, outer_acc: Option<K::Acc>, group: K::Acc) -> K::Acc {
        self.sink.close_group(outer_acc, group)
    }
}
