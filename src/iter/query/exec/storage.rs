//! Storing the items of a pipeline, and building one vector from parts in parallel.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem;

use super::erased::{ErasedSlice, ErasedVec, ItemType};
use super::executor::{Interrupted, PhaseExecutor};
use crate::iter::pipeline::{Block, Options, Pipeline, Source, Stage, StopState};
use crate::iter::terminal::{Collector, collect_into, push_block_scalar};

/// The capacity of a list's first vector: allocations for long runs against memory for short ones.
const FIRST_VEC_LEN: usize = 32;
/// From this length on, a list grows by a quarter instead of doubling, which bounds unused memory.
const LONG_LIST_LEN: usize = 1 << 20;
/// The most bytes that one task of a concatenation copies: overhead against balance.
const COPY_TASK_BYTES: usize = 256 << 10;

/// A sequence of items in several vectors, which grows without moving them. The vectors' lengths
/// depend only on the number of pushes.
#[derive(Default)]
pub struct ErasedList {
    full: Vec<ErasedVec>,
    /// The number of items in `full`.
    full_len: usize,
    open: ErasedVec,
}

impl ErasedList {
    pub fn len(&self) -> usize {
        self.full_len + self.open.len()
    }

    /// # Safety
    ///
    /// All items of the list must have type `T`, and the list must not outlive them.
    #[inline(always)]
    pub unsafe fn push<T: Send>(&mut self, item: T) {
        // SAFETY: the caller guarantees the lifetime, and that `open` was created for `T`.
        unsafe {
            if self.open.is_full() {
                self.add_vec(ItemType::of::<T>());
            }
            self.open.push(item);
        }
    }

    #[cold]
    fn add_vec(&mut self, item_type: &'static ItemType) {
        let capacity = self.len().clamp(FIRST_VEC_LEN, LONG_LIST_LEN).max(self.len() / 4);
        self.push_vec(ErasedVec::with_capacity(item_type, capacity));
    }

    /// Appends the items of `open`, which then receives the next ones.
    pub fn push_vec(&mut self, open: ErasedVec) {
        let previous = mem::replace(&mut self.open, open);
        if !previous.is_empty() {
            self.full_len += previous.len();
            self.full.push(previous);
        }
    }

    pub fn append(&mut self, mut later: Self) {
        self.push_vec(later.open);
        self.full.append(&mut later.full);
        self.full_len += later.full_len;
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut ErasedVec> {
        self.full.iter_mut().chain([&mut self.open]).filter(|vec| !vec.is_empty())
    }

    fn concatenate(mut self, options: &Options) -> Result<ErasedVec, Interrupted> {
        let executor = PhaseExecutor::new(options)?;
        let Some(item_type) = self.full.first().map(|vec| vec.item_type()) else {
            return Ok(self.open);
        };
        let task_len = COPY_TASK_BYTES.div_ceil(item_type.size().max(1));
        let executor = executor.limit_to_one_thread_if(self.len() <= task_len);
        let mut parts = Vec::new();
        for vec in self.iter_mut() {
            let mut items = vec.drain();
            while !items.is_empty() {
                let part = items.split_off_front(task_len);
                parts.push((part.len(), part));
            }
        }
        assemble(&executor, item_type, parts, &|part, output| output.append(part))
    }
}

struct ListCollector<T>(PhantomData<fn(T)>);

impl<T: Send> Collector<T> for ListCollector<T> {
    type Acc = ErasedList;

    #[inline(always)]
    fn push(&self, list: &mut ErasedList, item: T) {
        // SAFETY: only this collector fills its lists, and they end within `store_items`.
        unsafe { list.push(item) };
    }

    fn append(&self, list: &mut ErasedList, later: ErasedList) {
        list.append(later);
    }

    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = T>>(
        &self,
        list: &mut ErasedList,
        block: Block<'_, S, G>,
    ) {
        push_block_scalar(self, list, block);
    }
}

/// Returns the items of `pipeline`, whose options are added to `options`. It generates a fraction of
/// the code of `collect`, because the driver is instantiated only for the source.
pub fn store_items<T: Send>(
    mut pipeline: impl Pipeline<Item = T>,
    options: &mut Options,
) -> Result<Vec<T>, Interrupted> {
    let (source, stage) = pipeline.open(options);
    let mut list = ErasedList::default();
    let state = &mut Default::default();
    let stop_state = &StopState::new(options);
    collect_into(&ListCollector(PhantomData), &mut list, source, &stage, state, stop_state);
    // SAFETY: the list's items have type `T`.
    Ok(unsafe { list.concatenate(options)?.into_vec() })
}

/// Concatenates the items that `fill` pushes for each of `parts`, which are paired with the numbers
/// of those items. `fill` may stop early if the query is cancelled.
pub fn assemble<P: Send>(
    executor: &PhaseExecutor,
    item_type: &'static ItemType,
    parts: Vec<(usize, P)>,
    fill: &(dyn Fn(&mut P, &mut ErasedSlice<'_>) + Sync),
) -> Result<ErasedVec, Interrupted> {
    let total_len = parts.iter().map(|(len, _)| len).sum();
    let mut vec = ErasedVec::with_capacity(item_type, total_len);
    {
        let mut spare = vec.get_spare_slots();
        let mut tasks: Vec<_> =
            parts.into_iter().map(|(len, part)| (part, spare.split_off_front(len))).collect();
        executor.for_each_mut(&mut tasks, &|(part, output)| fill(part, output))?;
        let is_full = tasks.iter().all(|(_, output)| output.is_full());
        assert!(is_full, "each part must yield its stated number of items");
        for (_, output) in &mut tasks {
            output.forget_items();
        }
    }
    // SAFETY: the outputs cover the first `total_len` slots. Each was full, and has been forgotten.
    unsafe { vec.set_len(total_len) };
    Ok(vec)
}
