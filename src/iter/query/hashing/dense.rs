//! The accumulators of integer keys in a narrow range, in an array that the key indexes.
//!
//! A row then costs a bit test and one array access, without hashing or comparing its key. The
//! table's entries still list the keys in order of first appearance, but the entry of a key in the
//! range holds only a stale copy of its state. States have no destructor, so no copy is dropped.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::fingerprint::FingerprintBounds;
use crate::iter::query::exec::{ErasedVec, ItemType};
use crate::platform::prefetch::prefetch;

/// The number of slots that one word of the bitmap describes.
const WORD_LEN: usize = u64::BITS as usize;

/// The default value has an empty range.
#[derive(Default)]
pub struct DenseStates {
    /// The fingerprint of slot 0. It is a multiple of `WORD_LEN`, so the words of two arrays align.
    start: u64,
    /// One bit for each slot, which is set if the slot holds a state.
    occupied: Vec<u64>,
    /// Its spare capacity is the slots. They are not initialised, so unused pages are never touched.
    slots: ErasedVec,
}

impl DenseStates {
    /// Creates vacant slots for the fingerprints from `first` to `last`.
    pub fn new(state_type: &'static ItemType, first: u64, last: u64) -> Self {
        let start = first - first % WORD_LEN as u64;
        let word_count = (last - start) as usize / WORD_LEN + 1;
        let slots = ErasedVec::with_capacity(state_type, word_count * WORD_LEN);
        Self { start, occupied: vec![0; word_count], slots }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.word_count() * WORD_LEN
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.occupied.is_empty()
    }

    #[inline(always)]
    pub fn word_count(&self) -> usize {
        self.occupied.len()
    }

    pub fn get_bounds(&self) -> FingerprintBounds {
        let mut bounds = FingerprintBounds::default();
        if !self.is_empty() {
            bounds.include(self.start);
            bounds.include(self.start + (self.len() as u64 - 1));
        }
        bounds
    }

    /// Makes all slots vacant. Returns whether any was occupied.
    pub fn clear(&mut self) -> bool {
        let was_used = self.occupied.iter().any(|word| *word != 0);
        self.occupied.fill(0);
        was_used
    }

    pub fn prefetch(&self, fingerprints: &[u64]) {
        for fingerprint in fingerprints {
            prefetch(self.slots.get_address(fingerprint.wrapping_sub(self.start) as usize));
        }
    }

    /// The addresses from the result are valid if `S` is the state type.
    #[inline(always)]
    pub fn as_shared<S>(&self) -> SharedStates<'_, S> {
        let slots = self.slots.get_address(0).cast_const().cast();
        SharedStates { start: self.start, occupied: &self.occupied, slots }
    }

    /// # Safety
    ///
    /// `S` must be the state type, unless the range is empty.
    #[inline(always)]
    pub unsafe fn as_typed<S>(&mut self) -> TypedStates<'_, S> {
        TypedStates {
            start: self.start,
            slots: self.slots.get_address(0).cast(),
            occupied: &mut self.occupied,
            states: PhantomData,
        }
    }

    /// Moves each state in the `words` of `later` to its slot here, if there is one. Where that slot
    /// is occupied, it calls `merge` instead.
    ///
    /// # Safety
    ///
    /// `S` must be the state type of both, and the caller must not use the moved states again.
    #[inline(always)]
    pub unsafe fn merge_words<S>(
        &mut self,
        later: &Self,
        words: Range<usize>,
        merge: impl Fn(&mut S, S),
    ) {
        for later_word in words {
            let fingerprint = later.start + (later_word * WORD_LEN) as u64;
            let Some((slot, word, _)) = locate(self.start, fingerprint) else { continue };
            let Some(own_bits) = self.occupied.get_mut(word) else { continue };
            let later_bits = later.occupied[later_word];
            let own_slots = self.slots.get_address(slot).cast::<S>();
            let later_slots = later.slots.get_address(later_word * WORD_LEN).cast::<S>();
            // SAFETY: each word has `WORD_LEN` slots, of which those with a set bit hold a state.
            unsafe {
                for_each_bit(later_bits & !*own_bits, |index| {
                    own_slots.add(index).write(later_slots.add(index).read());
                });
                for_each_bit(later_bits & *own_bits, |index| {
                    merge(&mut *own_slots.add(index), later_slots.add(index).read());
                });
            }
            *own_bits |= later_bits;
        }
    }
}

/// Returns the slot of `fingerprint` in an array from `start` on, the slot's word, and its bit.
#[inline(always)]
fn locate(start: u64, fingerprint: u64) -> Option<(usize, usize, u64)> {
    let slot = usize::try_from(fingerprint.wrapping_sub(start)).ok()?;
    Some((slot, slot / WORD_LEN, 1 << (slot % WORD_LEN)))
}

#[inline(always)]
fn for_each_bit(mut bits: u64, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// A view of [`DenseStates`] whose fields can stay in registers.
pub struct TypedStates<'a, S> {
    start: u64,
    occupied: &'a mut [u64],
    slots: *mut S,
    states: PhantomData<&'a mut [S]>,
}

/// The read-only form of [`TypedStates`].
pub struct SharedStates<'a, S> {
    start: u64,
    occupied: &'a [u64],
    slots: *const S,
}

impl<S> SharedStates<'_, S> {
    /// Returns the address of the state of `fingerprint`, if it has an occupied slot.
    #[inline(always)]
    pub fn get_address(&self, fingerprint: u64) -> Option<*const S> {
        let (slot, word, bit) = locate(self.start, fingerprint)?;
        (self.occupied.get(word)? & bit != 0).then(|| self.slots.wrapping_add(slot))
    }
}

/// The slot of one key.
pub enum DenseSlot<'a, S> {
    Occupied(&'a mut S),
    Vacant(VacantSlot<'a, S>),
}

pub struct VacantSlot<'a, S> {
    address: *mut S,
    word: &'a mut u64,
    bit: u64,
}

impl<S> TypedStates<'_, S> {
    /// Returns `None` if `fingerprint` is outside the range.
    #[inline(always)]
    pub fn find(&mut self, fingerprint: u64) -> Option<DenseSlot<'_, S>> {
        let (slot, word, bit) = locate(self.start, fingerprint)?;
        let word = self.occupied.get_mut(word)?;
        let address = self.slots.wrapping_add(slot);
        if *word & bit == 0 {
            return Some(DenseSlot::Vacant(VacantSlot { address, word, bit }));
        }
        // SAFETY: an occupied slot holds a state, and this view has exclusive access.
        Some(DenseSlot::Occupied(unsafe { &mut *address }))
    }
}

impl<S> VacantSlot<'_, S> {
    #[inline(always)]
    pub fn insert(self, state: S) {
        // SAFETY: the slot has a bit, so it is within the capacity.
        unsafe { self.address.write(state) };
        *self.word |= self.bit;
    }
}
