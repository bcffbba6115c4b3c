//! A single-pass chained scan, in which no thread waits for another.
//!
//! Threads claim *segments* of whole parts in source order. A thread loads its segment, reduces each
//! block, and submits the totals. The totals are combined in source order, which gives each block its
//! carry. A segment with carries is ready, and a thread scans it while it is still in the cache, so
//! each item passes through main memory once.
//!
//! If an earlier segment is unfinished, the thread leaves its own pending and claims the next. The
//! thread that submits the earlier segment makes both ready. Any thread may scan a ready segment.
//! Beyond about two buffers for each thread, pending items are stored in their output slots, so a
//! delayed thread adds only the totals of the pending blocks to the memory.

use std::collections::BTreeMap;
use std::mem::{self, MaybeUninit};
use std::panic;

use super::kernel::ScanKernel;
use crate::iter::query::exec::{Interrupted, PhaseExecutor};
use crate::pool;
use crate::sync::Mutex;
use crate::unwind::{self, Payload};

/// A thread scans at most this many ready segments for each one that it loads. With one, a backlog
/// would never shrink. Without a limit, one thread could scan a long backlog alone.
const MAX_SCANS_PER_LOAD: usize = 2;

enum SegmentItems<'a, T> {
    /// The outputs go to `slots`, whose cache misses then overlap with the operator.
    Buffered { items: Vec<T>, slots: &'a mut [MaybeUninit<T>] },
    /// The outputs replace the items.
    InPlace(&'a mut [T]),
}

/// Adjacent parts of the input that have been loaded and reduced.
struct Segment<'a, T, const LANES: usize> {
    items: SegmentItems<'a, T>,
    /// For each block, its total while the segment is pending, and its carry when it is ready.
    block_values: Vec<[T; LANES]>,
}

struct ChainState<'a, T, const LANES: usize> {
    /// The index of the first segment that has no carries.
    next_index: usize,
    /// The combination of all items before segment `next_index`.
    carry: T,
    pending: BTreeMap<usize, Segment<'a, T, LANES>>,
    /// A stack, because the most recent segment is the most likely to be in the cache.
    ready: Vec<Segment<'a, T, LANES>>,
    initialized_len: usize,
    /// The panic of the earliest segment, with that segment's index.
    panic: Option<(usize, Payload)>,
}

pub(super) struct ChainOutput<T> {
    /// The combination of the initial carry and all segments.
    pub(super) carry: T,
    /// The total number of slots that were initialised.
    pub(super) initialized_len: usize,
}

pub(super) struct ScanChain<'a, T, F, const LANES: usize> {
    kernel: &'a ScanKernel<F>,
    part_len: usize,
    state: Mutex<ChainState<'a, T, LANES>>,
}

impl<'a, T: Clone + Send, F: Fn(T, T) -> T + Sync, const LANES: usize> ScanChain<'a, T, F, LANES> {
    pub(super) fn new(kernel: &'a ScanKernel<F>, part_len: usize, carry: T) -> Self {
        let state = ChainState {
            next_index: 0,
            carry,
            pending: BTreeMap::new(),
            ready: Vec::new(),
            initialized_len: 0,
            panic: None,
        };
        Self { kernel, part_len, state: Mutex::new(state) }
    }

    /// Scans the items that `load` makes of each of `inputs` into that input's slots.
    pub(super) fn run<P: Send>(
        self,
        executor: &PhaseExecutor,
        inputs: Vec<(P, &'a mut [MaybeUninit<T>])>,
        load: impl Fn(P) -> Result<Vec<T>, Interrupted> + Sync,
    ) -> Result<ChainOutput<T>, Interrupted> {
        let segment_count = inputs.len();
        let unclaimed = Mutex::new(inputs.into_iter().enumerate());
        // The loop's index is unused: the driver splits its range, but claims must be in order.
        executor.for_each_index(segment_count, &|_| {
            let Some((index, (input, slots))) = unclaimed.lock().next() else { return };
            let result =
                unwind::catch(|| load(input).map(|items| self.submit(index, items, slots)));
            if let Err(payload) = result {
                // Every earlier segment is claimed already, so an earlier panic is not missed.
                let later_inputs = mem::take(&mut *unclaimed.lock());
                unwind::discard(later_inputs);
                self.record_panic(index, payload);
            }
        });

        let (panic, ready_count) = {
            let state = &mut *self.state.lock();
            (state.panic.take(), state.ready.len())
        };
        if let Some((_, payload)) = panic {
            panic::resume_unwind(payload);
        }
        executor.for_each_index(ready_count, &|_| self.scan_ready_segment());
        executor.check_cancellation()?;
        let ChainState { next_index, carry, initialized_len, .. } = self.state.into_inner();
        debug_assert_eq!(next_index, segment_count);
        Ok(ChainOutput { carry, initialized_len })
    }

    /// Reduces the segment at `index`, propagates the carry as far as possible, and scans segments
    /// that are ready.
    fn submit(&self, index: usize, items: Vec<T>, slots: &'a mut [MaybeUninit<T>]) {
        let len = items.len();
        assert!(len == slots.len(), "a source of {} positions yielded {len} items", slots.len());
        let mut block_values = Vec::new();
        for part in items.chunks(self.part_len) {
            block_values.push(self.kernel.reduce_part(part));
        }
        let items = if self.may_keep_buffer(index) {
            SegmentItems::Buffered { items, slots }
        } else {
            SegmentItems::InPlace(slots.write_clone_of_slice(&{ items }))
        };
        {
            let state = &mut *self.state.lock();
            state.pending.insert(index, Segment { items, block_values });
            while let Some(mut segment) = state.pending.remove(&state.next_index) {
                self.kernel.replace_totals_with_carries(
                    segment.block_values.as_flattened_mut(),
                    &mut state.carry,
                );
                state.ready.push(segment);
                state.next_index += 1;
            }
        }
        for _ in 0..MAX_SCANS_PER_LOAD {
            self.scan_ready_segment();
        }
    }

    /// Whether the segment at `index` will probably be scanned soon.
    fn may_keep_buffer(&self, index: usize) -> bool {
        let state = self.state.lock();
        index == state.next_index
            || state.pending.len() + state.ready.len() < pool::current_num_threads()
    }

    fn scan_ready_segment(&self) {
        let Some(Segment { items, block_values }) = self.state.lock().ready.pop() else { return };
        let mut initialized_len = 0;
        match items {
            SegmentItems::Buffered { items, slots } => {
                let parts = items.chunks(self.part_len).zip(slots.chunks_mut(self.part_len));
                for ((part, slots), carries) in parts.zip(block_values) {
                    self.kernel.scan_part_into(part, slots, carries);
                    initialized_len += slots.len();
                }
            }
            SegmentItems::InPlace(items) => {
                for (part, carries) in items.chunks_mut(self.part_len).zip(block_values) {
                    self.kernel.scan_part(part, carries);
                    initialized_len += part.len();
                }
            }
        }
        self.state.lock().initialized_len += initialized_len;
    }

    #[cold]
    fn record_panic(&self, index: usize, payload: Payload) {
        let mut state = self.state.lock();
        let later_panic = match state.panic {
            Some((earliest_index, _)) if earliest_index < index => Some((index, payload)),
            _ => state.panic.replace((index, payload)),
        };
        drop(state);
        unwind::discard(later_panic);
    }
}
