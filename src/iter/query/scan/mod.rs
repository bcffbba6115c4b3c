//! `inclusive_scan` and `exclusive_scan`.
//!
//! The input is divided into a head, parts and a tail. The head is the first item of an inclusive
//! scan, and empty otherwise. The parts are scanned in parallel, and one thread scans the tail, which
//! is at most as long as a part. The division depends only on the input's length and type, so floats
//! have the same bits at every thread count.
//!
//! A long indexed input of scalars is scanned in a single pass by [`chain`]. Any other input is stored
//! first, and scanned in place.
#![allow(unsafe_code)]

mod chain;
mod kernel;

use std::mem::{self, MaybeUninit};

use super::exec::{BlockingOperator, Buffered, Interrupted, PhaseExecutor};
use crate::iter::collect::vec::extend_from_opened;
use crate::iter::pipeline::{OPEN_ENDED, Options, Pipeline, Source, Stage, yield_of};
use crate::iter::plumbing::macros::indexed_source_methods;
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::platform::pages;
use chain::ScanChain;
use kernel::ScanKernel;

/// The longest block. Scalars up to this length are one block, because their operator costs less than
/// a parallel phase. Changing this or the next two constants changes the bits of users' results.
const MAX_BLOCK_LEN: usize = 1 << 13;
/// The block length for longer inputs of scalars. With a power of two, the blocks of a part would map
/// to the same cache sets.
const SCALAR_BLOCK_LEN: usize = 1000;
/// The number of blocks in a part of scalars. It covers the latency of a float addition.
const SCALAR_LANES: usize = 4;
/// A segment must stay in the L2 cache between its two loops. Smaller ones take more locks.
const MAX_SEGMENT_BYTES: usize = 128 << 10;
/// A smaller output stays in the cache between passes, so a single pass would not repay the buffer
/// and the nested loop of each segment.
const MIN_FUSED_BYTES: usize = 2 << 20;
/// The size of a huge page on x86-64, and on AArch64 with 4 KiB pages.
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The iterator of [`inclusive_scan`](super::ParallelQuery::inclusive_scan) and
/// [`exclusive_scan`](super::ParallelQuery::exclusive_scan).
pub type Scan<I, F> = Buffered<Prefixes<I, F>>;

#[derive(Clone)]
pub struct Prefixes<I: ParallelIterator, F> {
    pub(super) input: I,
    /// The first output of an exclusive scan. It is `None` for an inclusive one.
    pub(super) identity: Option<I::Item>,
    pub(super) op: F,
}

impl<T, I, F> BlockingOperator for Prefixes<I, F>
where
    T: Clone + Send,
    I: ParallelIterator<Item = T>,
    F: Fn(T, T) -> T + Sync + Send,
{
    type Item = T;

    fn run(self, options: &mut Options) -> Result<Vec<T>, Interrupted> {
        let Self { input, identity, op } = self;
        let mut pipeline = input.into_pipeline();
        let (source, stage) = pipeline.open(options);
        let kernel = ScanKernel { op, is_exclusive: identity.is_some() };
        if const { is_scalar::<T>() } {
            run_scan::<_, _, _, SCALAR_LANES>(source, &stage, &kernel, identity, options)
        } else {
            run_scan::<_, _, _, 1>(source, &stage, &kernel, identity, options)
        }
    }
}

impl<I: IndexedParallelIterator, F> IndexedParallelIterator for Scan<I, F>
where
    Prefixes<I, F>: BlockingOperator,
{
    indexed_source_methods!(|iter| iter
        .operator()
        .map_or(0, |operator| operator.input.indexed_len()));
}

/// Whether `T` is small and owns nothing, so that its operator is probably cheap.
const fn is_scalar<T>() -> bool {
    size_of::<T>() <= size_of::<u128>() && !mem::needs_drop::<T>()
}

/// The division of an input that is not empty.
struct ScanLayout {
    head_len: usize,
    part_len: usize,
    /// The total length of all parts.
    body_len: usize,
}

impl ScanLayout {
    fn new<T>(len: usize, is_exclusive: bool) -> Self {
        let head_len = usize::from(!is_exclusive);
        let part_len = match len {
            _ if !is_scalar::<T>() => len.isqrt().min(MAX_BLOCK_LEN),
            ..=MAX_BLOCK_LEN => MAX_BLOCK_LEN,
            _ => SCALAR_LANES * SCALAR_BLOCK_LEN,
        };
        let part_count = (len - head_len).saturating_sub(1) / part_len;
        Self { head_len, part_len, body_len: part_count * part_len }
    }
}

fn run_scan<S: Source, G: Stage<S::Item, Out: Clone>, F, const LANES: usize>(
    source: S,
    stage: &G,
    kernel: &ScanKernel<F>,
    identity: Option<G::Out>,
    options: &Options,
) -> Result<Vec<G::Out>, Interrupted>
where
    F: Fn(G::Out, G::Out) -> G::Out + Sync,
{
    // Each segment is a separate nested loop. It would rebuild a stage's state, and would not share a
    // degree of parallelism or a scheduler with the others.
    if const { is_scalar::<G::Out>() && yield_of::<S, G>().is_one() && size_of::<G::State>() == 0 }
        && options.allows_whole_pool()
        && (MIN_FUSED_BYTES / size_of::<G::Out>().max(1)..OPEN_ENDED).contains(&source.len())
    {
        return scan_fused::<_, _, _, LANES>(source, stage, kernel, identity, options);
    }
    let mut items = Vec::new();
    extend_from_opened(&mut items, source, stage, options);
    scan_in_place::<_, _, LANES>(&mut items, kernel, identity, &PhaseExecutor::new(options)?)?;
    Ok(items)
}

/// Scans stored items in two passes, in which each thread tends to keep the same parts.
fn scan_in_place<T: Clone + Send, F: Fn(T, T) -> T + Sync, const LANES: usize>(
    items: &mut [T],
    kernel: &ScanKernel<F>,
    identity: Option<T>,
    executor: &PhaseExecutor,
) -> Result<(), Interrupted> {
    let Some(first) = items.first_mut() else { return Ok(()) };
    let mut carry = identity.map_or_else(|| executor.run_sequential(move || first.clone()), Ok)?;
    let layout = ScanLayout::new::<T>(items.len(), kernel.is_exclusive);
    let (body, tail) = items[layout.head_len..].split_at_mut(layout.body_len);
    if !body.is_empty() {
        let mut block_values: Vec<[T; LANES]> =
            executor.map(body.chunks_mut(layout.part_len), |part| kernel.reduce_part(part))?;
        executor.run_sequential(|| {
            kernel.replace_totals_with_carries(block_values.as_flattened_mut(), &mut carry)
        })?;
        executor.map(body.chunks_mut(layout.part_len).zip(block_values), |(part, carries)| {
            kernel.scan_part(part, carries);
        })?;
    }
    executor.run_sequential(|| kernel.scan_tail(tail, carry))
}

/// Runs the earlier stages one segment at a time, so that their outputs are scanned in the cache.
fn scan_fused<S: Source, G: Stage<S::Item, Out: Clone>, F, const LANES: usize>(
    source: S,
    stage: &G,
    kernel: &ScanKernel<F>,
    identity: Option<G::Out>,
    options: &Options,
) -> Result<Vec<G::Out>, Interrupted>
where
    F: Fn(G::Out, G::Out) -> G::Out + Sync,
{
    let layout = ScanLayout::new::<G::Out>(source.len(), kernel.is_exclusive);
    let mut output = Vec::new();
    pages::reserve(&mut output, source.len());
    let (head, mut rest) = source.split_at(layout.head_len);
    extend_from_opened(&mut output, head, stage, options);
    let executor = PhaseExecutor::new(options)?;
    let carry = identity.unwrap_or_else(|| output[0].clone());

    let body_slots = &mut output.spare_capacity_mut()[..layout.body_len];
    prefault_huge_pages(body_slots, &executor)?;
    let parts_per_segment =
        (MAX_SEGMENT_BYTES / size_of::<G::Out>().max(1) / layout.part_len).max(1);
    let mut inputs = Vec::new();
    for slots in body_slots.chunks_mut(parts_per_segment * layout.part_len) {
        let segment_source;
        (segment_source, rest) = rest.split_at(slots.len());
        inputs.push((segment_source, slots));
    }
    let chain = ScanChain::<_, _, LANES>::new(kernel, layout.part_len, carry);
    let body = chain.run(&executor, inputs, |segment_source| {
        let mut items = Vec::new();
        extend_from_opened(&mut items, segment_source, stage, options);
        executor.check_cancellation().map(|()| items)
    })?;
    assert_eq!(body.initialized_len, layout.body_len, "the scan must store every segment");
    let tail_start = output.len() + layout.body_len;
    // SAFETY: the segments' slots are disjoint, and are the first `body_len` after the vector's items.
    // Each initialised slot was counted once, so the assertion shows that all are initialised.
    unsafe { output.set_len(tail_start) };

    extend_from_opened(&mut output, rest, stage, options);
    executor.check_cancellation()?;
    kernel.scan_tail(&mut output[tail_start..], body.carry);
    Ok(output)
}

/// Writes to each huge page of `slots` in parallel. Adjacent segments share a huge page, so during the
/// scan all threads would fault on the same page at once.
fn prefault_huge_pages<T: Send>(
    slots: &mut [MaybeUninit<T>],
    executor: &PhaseExecutor,
) -> Result<(), Interrupted> {
    let pages = slots.chunks_mut(HUGE_PAGE_BYTES / size_of::<T>().max(1));
    executor.map(pages, |page| page[0] = MaybeUninit::zeroed()).map(drop)
}
