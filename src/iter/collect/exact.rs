//! Collecting a pipeline that yields one item for each position, each directly into its final slot.
//!
//! The [parent module](super) explains who owns the items when a closure panics.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::slice;

use crate::iter::pipeline::{
    Block, BlockContext, Consumer, Source, Stage, Stop, apply, inlined, outputs,
};
use crate::iter::terminal::OpenPipeline;
use crate::iter::terminal::buffer::{InitializedSlice, write_output_pairs, write_outputs};
use crate::platform::{pages, vector};

/// Up to this size, the last items of a span are written singly, in a loop of their own. Larger items
/// cost more than the short blocks that it saves.
const MAX_SINGLE_BYTES: usize = 16;

/// Appends the items of `pipeline` to `vec`.
#[inline]
pub(super) fn append_exact<S: Source, G: Stage<S::Item>>(
    vec: &mut Vec<G::Out>,
    pipeline: OpenPipeline<'_, S, G>,
) {
    // SAFETY: the consumer is driven once, and `vec` is next used by `commit`.
    let consumer = unsafe { ExactConsumer::new(vec, pipeline.source.len()) };
    let run = pipeline.drive(&consumer);
    // SAFETY: the run comes from the consumer for `vec`.
    unsafe { run.commit(vec) };
}

/// Collects the two components of each item into two new vectors.
#[inline]
pub(super) fn unzip_exact<S: Source, G: Stage<S::Item, Out = (A, B)>, A: Send, B: Send>(
    pipeline: OpenPipeline<'_, S, G>,
) -> (Vec<A>, Vec<B>) {
    let len = pipeline.source.len();
    let mut left = Vec::new();
    let mut right = Vec::new();
    // SAFETY: the consumers are driven once, and the vectors are next used by `commit`.
    let consumers =
        unsafe { (ExactConsumer::new(&mut left, len), ExactConsumer::new(&mut right, len)) };
    let (left_run, right_run) = pipeline.drive(&consumers);
    // SAFETY: each run comes from the consumer for its vector.
    unsafe {
        left_run.commit(&mut left);
        right_run.commit(&mut right);
    }
    (left, right)
}

/// Collects the results of `filter` into a new vector, until it sets its second argument. Returns
/// the vector, and the first such value in source order. `filter` may return `None` only then.
#[inline]
pub(super) fn collect_exact_until<S: Source, G: Stage<S::Item>, T: Send, End: Send>(
    pipeline: OpenPipeline<'_, S, G>,
    filter: impl Fn(G::Out, &mut Option<End>) -> Option<T> + Sync,
) -> (Vec<T>, Option<End>) {
    let mut vec = Vec::new();
    // SAFETY: the consumer is driven once, and `vec` is next used by `commit`.
    let exact = unsafe { ExactConsumer::new(&mut vec, pipeline.source.len()) };
    let (run, end) = pipeline.drive(&StoppingConsumer { exact, filter, end: PhantomData });
    // SAFETY: the run comes from the consumer for `vec`.
    unsafe { run.commit(&mut vec) };
    (vec, end)
}

/// The items of the consecutive positions from `start`.
struct ExactRun<'a, T> {
    start: usize,
    items: InitializedSlice<'a, T>,
}

impl<T> ExactRun<'_, T> {
    #[inline(always)]
    fn end(&self) -> usize {
        self.start + self.items.len()
    }

    /// Takes ownership of the `count` items that were written for a block of `block_len` positions.
    ///
    /// # Safety
    ///
    /// The first `count` slots from [`ExactConsumer::get_slots`] must be initialised and unowned.
    #[inline(always)]
    unsafe fn add_block(&mut self, count: usize, block_len: usize) {
        // SAFETY: `get_slots` has checked that those slots follow the run's last item.
        unsafe { self.items.assume_initialized(count) };
        if count != block_len {
            panic_missing_items(count, block_len);
        }
    }

    /// Transfers the items to `vec`, or drops them if an early stop has skipped position 0.
    ///
    /// # Safety
    ///
    /// The run must come from the [`ExactConsumer`] for `vec`.
    #[inline]
    unsafe fn commit(self, vec: &mut Vec<T>) {
        if self.start == 0 {
            let count = self.items.release();
            // SAFETY: `count` slots after the last item are initialised, and have no other owner.
            unsafe { vec.set_len(vec.len() + count) };
        }
    }
}

#[cold]
#[inline(never)]
fn panic_missing_items(count: usize, len: usize) -> ! {
    panic!("a source yielded fewer items than its length: {count} items for length {len}")
}

#[cold]
#[inline(never)]
fn panic_misplaced_block(block: &BlockContext<'_>, run_end: usize, len: usize) -> ! {
    panic!(
        "a source changed its length: a block of {} positions at {} does not continue the run that \
         ends at {run_end}, within length {len}",
        block.len(),
        block.start(),
    )
}

/// The spare capacity of a vector, with one slot for each of `len` positions.
struct ExactConsumer<'a, T> {
    slots: *mut MaybeUninit<T>,
    len: usize,
    buffer: PhantomData<&'a mut T>,
}

// SAFETY: each thread only moves items into slots that no other thread accesses.
unsafe impl<T: Send> Sync for ExactConsumer<'_, T> {}

impl<T> ExactConsumer<'_, T> {
    /// # Safety
    ///
    /// The consumer must be driven at most once, and `vec` must not be used until the resulting run
    /// is committed or dropped.
    #[inline]
    unsafe fn new(vec: &mut Vec<T>, len: usize) -> Self {
        pages::reserve(vec, len);
        Self { slots: vec.spare_capacity_mut().as_mut_ptr(), len, buffer: PhantomData }
    }

    /// The slots of `block`, which must continue `run`.
    #[inline(always)]
    fn get_slots<'r>(
        &self,
        run: &'r mut ExactRun<'_, T>,
        block: &BlockContext<'_>,
    ) -> &'r mut [MaybeUninit<T>] {
        let start = block.start();
        if start != run.end() || start > self.len || block.len() > self.len - start {
            panic_misplaced_block(block, run.end(), self.len);
        }
        // SAFETY: the slots lie in the buffer, as just checked. The driver counts positions itself
        // and passes each to one block at most, so no other reference to these slots exists.
        unsafe { slice::from_raw_parts_mut(self.slots.add(start), block.len()) }
    }
}

impl<'a, T: Send> Consumer<T> for ExactConsumer<'a, T> {
    type Acc = ExactRun<'a, T>;
    const HAS_SINGLE_STEP: bool = size_of::<T>() <= MAX_SINGLE_BYTES;

    fn start(&self, position: usize) -> Self::Acc {
        ExactRun {
            start: position,
            items: InitializedSlice::empty(self.slots.wrapping_add(position)),
        }
    }

    #[inline]
    fn consume<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut Self::Acc,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let count = write_outputs(
            self.get_slots(run, block_context),
            source,
            stage,
            #[inline(always)]
            move |stage, item| apply(stage, state, item),
        );
        // SAFETY: `write_outputs` has initialised `count` slots, and released them.
        unsafe { run.add_block(count, block_context.len()) };
    }

    #[inline(always)]
    fn consume_single<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        run: &mut Self::Acc,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let slots = self.get_slots(run, block_context);
        let outputs = outputs(source.into_items(), stage, state);
        let count = InitializedSlice::from_iter(slots, outputs).release();
        // SAFETY: `from_iter` has initialised `count` slots, and they were released.
        unsafe { run.add_block(count, 1) };
    }

    fn flush<In, G: Stage<In>>(
        &self,
        _: &mut Self::Acc,
        _: &G,
        _: &mut G::State,
        _: &BlockContext<'_>,
    ) {
    }

    /// If an early stop has left a gap between the runs, `right` is dropped.
    fn merge(&self, mut left: Self::Acc, right: Self::Acc) -> Self::Acc {
        if left.end() == right.start {
            // SAFETY: the items of `right` directly follow those of `left`, and it releases them.
            unsafe { left.items.assume_initialized(right.items.release()) };
        }
        left
    }
}

impl<'a, A: Send, B: Send> Consumer<(A, B)> for (ExactConsumer<'a, A>, ExactConsumer<'a, B>) {
    type Acc = (ExactRun<'a, A>, ExactRun<'a, B>);

    fn start(&self, position: usize) -> Self::Acc {
        (self.0.start(position), self.1.start(position))
    }

    #[inline]
    fn consume<S: Source, G: Stage<S::Item, Out = (A, B)>>(
        &self,
        (left, right): &mut Self::Acc,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let (count, _) = write_output_pairs(
            (self.0.get_slots(left, block_context), self.1.get_slots(right, block_context)),
            source,
            stage,
            #[inline(always)]
            move |stage, item| apply(stage, state, item).unzip(),
        );
        // SAFETY: each pair went to both sides, so `count` slots of each are initialised and
        // released.
        unsafe {
            left.items.assume_initialized(count);
            right.add_block(count, block_context.len());
        }
    }

    fn flush<In, G: Stage<In>>(
        &self,
        _: &mut Self::Acc,
        _: &G,
        _: &mut G::State,
        _: &BlockContext<'_>,
    ) {
    }

    fn merge(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        (self.0.merge(left.0, right.0), self.1.merge(left.1, right.1))
    }
}

/// The consumer of [`collect_exact_until`].
struct StoppingConsumer<'a, T, F, End> {
    exact: ExactConsumer<'a, T>,
    filter: F,
    end: PhantomData<fn() -> End>,
}

impl<'a, In, T: Send, End: Send, F> Consumer<In> for StoppingConsumer<'a, T, F, End>
where
    F: Fn(In, &mut Option<End>) -> Option<T> + Sync,
{
    type Acc = (ExactRun<'a, T>, Option<End>);

    fn stop(&self) -> Stop {
        Stop::Later
    }

    fn start(&self, position: usize) -> Self::Acc {
        (self.exact.start(position), None)
    }

    #[inline]
    fn consume<S: Source, G: Stage<S::Item, Out = In>>(
        &self,
        (run, end): &mut Self::Acc,
        Block { source, stage, state, block_context }: Block<'_, S, G>,
    ) {
        let count;
        (count, *end) = vector::dispatch(
            source,
            self.exact.get_slots(run, block_context),
            stage,
            #[inline(always)]
            move |source, slots, stage| {
                let mut items = source.into_items();
                let mut end = None;
                let outputs = inlined::from_fn(
                    #[inline(always)]
                    || match end {
                        None => (self.filter)(apply(stage, state, items.next()?)?, &mut end),
                        Some(_) => None,
                    },
                );
                let count = InitializedSlice::from_iter(slots, outputs).release();
                (count, end)
            },
        );
        let expected_count = if end.is_some() { count } else { block_context.len() };
        // SAFETY: `from_iter` has initialised `count` slots, and they were released.
        unsafe { run.add_block(count, expected_count) };
    }

    fn flush<X, G: Stage<X>>(
        &self,
        _: &mut Self::Acc,
        _: &G,
        _: &mut G::State,
        _: &BlockContext<'_>,
    ) {
    }

    fn merge(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        if self.is_complete(&left) { left } else { (self.exact.merge(left.0, right.0), right.1) }
    }

    fn is_complete(&self, (_, end): &Self::Acc) -> bool {
        end.is_some()
    }
}
