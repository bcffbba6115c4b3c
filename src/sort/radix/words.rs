//! Sorts unsigned integers that fit in the cache.
//!
//! Two least-significant-digit passes order the words by a *prefix*: a few more of their leading
//! bits than `log2(len)`. Few words then share a prefix, and only those can still be out of order.
//! Where vectors exchange neighbours cheaply, a shorter prefix suffices.
#![allow(unsafe_code)]

use std::array;

use crate::platform::prefetch::prefetch;
use crate::platform::vector::dispatch;

/// A shorter slice is sorted faster by comparisons than by clearing and summing the histograms.
pub(super) const MIN_LEN: usize = 96;
/// A shorter slice of skewed words is sorted faster by comparisons (`sort_grid`, "skewed").
const MAX_SKEWED_LEN: usize = 1024;
/// A larger sample recognises more clusters, at a quadratic cost (`sort_grid`, "clustered").
const SKEW_SAMPLE_LEN: usize = 8;
/// Each prefix bit beyond `log2(len)` halves the words that share a prefix, and each two double the
/// number of cache lines that a pass writes to.
const EXTRA_PREFIX_BITS: u32 = 6;
/// From this length on, the passes over 32-bit words miss the L1 cache. Their prefix then has only
/// `SHORT_EXTRA_PREFIX_BITS`, and exchanges of neighbours order most words that share one
/// (`sort_grid`, "u32, unstable, random").
const MIN_SHORT_PREFIX_LEN: usize = 8 << 10;
const SHORT_EXTRA_PREFIX_BITS: u32 = 2;
/// Groups of up to this many words are ordered by exchanges. Each one more takes another pass.
const EXCHANGE_ROUNDS: usize = 3;
/// The words that pass through all rounds together: the L1 cache against the overlap of the parts.
const EXCHANGE_PART_LEN: usize = 1 << 10;
/// Wider digits resolve more bits in a pass, but their histograms overflow the L1 cache.
const MAX_DIGIT_BITS: u32 = 10;
const HISTOGRAM_LEN: usize = 1 << MAX_DIGIT_BITS;

type Histogram = [u32; HISTOGRAM_LEN];

/// An unsigned integer of up to 64 bits.
pub(super) trait Word: Copy + Ord + Default + Into<u64> {
    fn truncate(value: u64) -> Self;
}

macro_rules! impl_word {
    ($($word:ty)*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}

impl_word!(u8 u16 u32 u64);

/// The number of bits needed to represent `value`.
pub(super) fn count_bits(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The minimum and the maximum of a slice that is not empty.
pub(super) fn find_bounds<W: Word>(words: &[W]) -> (u64, u64) {
    dispatch(
        words,
        (),
        (),
        #[inline(always)]
        |words, (), ()| {
            let mut min = words[0];
            let mut max = words[0];
            for &word in words {
                min = min.min(word);
                max = max.max(word);
            }
            (min.into(), max.into())
        },
    )
}

/// Sorts `words`, using a `scratch` that is at least as long.
///
/// Words that are equal above their `sorted_bits` low bits must already be in ascending order.
pub(super) fn sort_words<W: Word>(words: &mut [W], scratch: &mut [W], sorted_bits: u32) {
    if words.len() < MIN_LEN {
        return words.sort_unstable();
    }
    let (min, max) = find_bounds(words);
    let key_bits = count_bits((max >> sorted_bits) - (min >> sorted_bits));
    if key_bits == 0 {
        return;
    }
    let max_bits = (words.len().ilog2() + EXTRA_PREFIX_BITS).min(2 * MAX_DIGIT_BITS - 1);
    let has_short_prefix = size_of::<W>() == size_of::<u32>()
        && words.len() >= MIN_SHORT_PREFIX_LEN
        && key_bits > max_bits;
    let bits = if has_short_prefix {
        max_bits.min(words.len().ilog2() + SHORT_EXTRA_PREFIX_BITS)
    } else {
        max_bits.min(key_bits)
    };
    let prefix = WordPrefix { min, shift: sorted_bits + key_bits - bits, bits };
    if words.len() <= MAX_SKEWED_LEN && is_skewed(words, prefix.shift, sorted_bits) {
        return words.sort_unstable();
    }
    dispatch(
        &mut *words,
        &mut *scratch,
        prefix,
        #[inline(always)]
        |words, scratch, prefix| sort_by_prefix(words, scratch, prefix),
    );
    if has_short_prefix {
        exchange_neighbours(words);
    }
    if bits < key_bits {
        sort_prefix_groups(words, scratch, prefix.shift, sorted_bits);
    }
}

/// Whether two sampled words have the same prefix and different keys. Prefixes then leave most words
/// unordered.
fn is_skewed<W: Word>(words: &[W], prefix_shift: u32, sorted_bits: u32) -> bool {
    let stride = words.len() / SKEW_SAMPLE_LEN;
    let sample: [u64; SKEW_SAMPLE_LEN] = array::from_fn(|index| words[index * stride].into());
    let undecided_bits = (1 << sorted_bits)..(1 << prefix_shift);
    (1..SKEW_SAMPLE_LEN).any(|later| {
        sample[..later].iter().any(|earlier| undecided_bits.contains(&(earlier ^ sample[later])))
    })
}

/// The prefix of a word is `word >> shift`. It exceeds the prefix of `min` by at most `1 << bits`.
#[derive(Clone, Copy)]
struct WordPrefix {
    min: u64,
    shift: u32,
    bits: u32,
}

/// The digit `(word >> shift) & mask`. The digits in ascending order are `first..=mask` followed by
/// `0..first`, which saves subtracting the minimum from each word.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    mask: usize,
    first: usize,
}

impl Digit {
    #[inline(always)]
    fn new(shift: u32, bits: u32, min: u64) -> Self {
        let mask = ((1 << bits) - 1) % HISTOGRAM_LEN;
        Self { shift, mask, first: (min >> shift) as usize & mask }
    }

    #[inline(always)]
    fn extract(self, word: impl Word) -> usize {
        (word.into() >> self.shift) as usize & self.mask
    }
}

#[inline(always)]
fn sort_by_prefix<W: Word>(words: &mut [W], scratch: &mut [W], prefix: WordPrefix) {
    let WordPrefix { min, shift, bits } = prefix;
    let scratch = &mut scratch[..words.len()];
    assert!(u32::try_from(words.len()).is_ok());
    // The most significant digit has one more bit, as the words need not lie in an aligned range.
    let mut high_counts = [0; HISTOGRAM_LEN];
    if bits < MAX_DIGIT_BITS {
        let digit = Digit::new(shift, bits + 1, min);
        for_each_unrolled(words, |word| high_counts[digit.extract(word)] += 1);
        // SAFETY: the histogram was just computed from `words`, and the lengths are equal.
        unsafe { scatter(words, scratch, &mut high_counts, digit) };
        return words.copy_from_slice(scratch);
    }
    let low_bits = bits.div_ceil(2);
    let low_digit = Digit::new(shift, low_bits, 0);
    let high_digit = Digit::new(shift + low_bits, bits - low_bits + 1, min);
    let mut low_counts = [0; HISTOGRAM_LEN];
    for_each_unrolled(words, |word| {
        low_counts[low_digit.extract(word)] += 1;
        high_counts[high_digit.extract(word)] += 1;
    });
    // SAFETY: as above. The first pass makes `scratch` a permutation of `words`.
    unsafe {
        scatter(words, scratch, &mut low_counts, low_digit);
        scatter(scratch, words, &mut high_counts, high_digit);
    }
}

/// One pass of a stable counting sort.
///
/// # Safety
///
/// `counts` must be the histogram of `digit` over `input`, and `output` must be as long as `input`.
#[inline(always)]
unsafe fn scatter<W: Word>(input: &[W], output: &mut [W], counts: &mut Histogram, digit: Digit) {
    let (wrapped_counts, first_counts) = counts[..=digit.mask].split_at_mut(digit.first);
    let mut total = 0;
    for counts in [first_counts, wrapped_counts] {
        for count in counts {
            total += std::mem::replace(count, total);
        }
    }
    for_each_unrolled(input, |word| {
        let next_index = &mut counts[digit.extract(word)];
        // Stores wait for their cache misses one after the other, whereas prefetches overlap
        // (`sort_unstable, u64`). Narrower words miss too rarely.
        if const { size_of::<W>() == size_of::<u64>() } {
            prefetch(output.as_ptr().wrapping_add(*next_index as usize));
        }
        // SAFETY: each digit's indices form a range of its count, and the counts sum to the length.
        unsafe { *output.get_unchecked_mut(*next_index as usize) = word };
        *next_index += 1;
    });
}

/// The loop overhead would be a quarter of the instructions of these passes.
#[inline(always)]
fn for_each_unrolled<W: Word>(words: &[W], mut body: impl FnMut(W)) {
    let (groups, tail) = words.as_chunks();
    for &[a, b, c, d] in groups {
        body(a);
        body(b);
        body(c);
        body(d);
    }
    for &word in tail {
        body(word);
    }
}

/// The first rounds of an odd-even transposition sort, which has no branch that depends on a word.
fn exchange_neighbours<W: Word>(words: &mut [W]) {
    dispatch(
        words,
        (),
        (),
        #[inline(always)]
        |words, (), ()| {
            for start in (0..words.len()).step_by(EXCHANGE_PART_LEN) {
                let end = words.len().min(start + EXCHANGE_PART_LEN);
                let part = &mut words[start.saturating_sub(EXCHANGE_ROUNDS + 1)..end];
                for round in 0..EXCHANGE_ROUNDS {
                    for [a, b] in part[round % 2..].as_chunks_mut().0 {
                        (*a, *b) = ((*a).min(*b), (*a).max(*b));
                    }
                }
            }
        },
    );
}

/// Sorts each group of words with equal prefixes that contains an inversion.
fn sort_prefix_groups<W: Word>(
    mut words: &mut [W],
    scratch: &mut [W],
    prefix_shift: u32,
    sorted_bits: u32,
) {
    while let Some(index) = find_inversion(words) {
        let group_prefix = words[index].into() >> prefix_shift;
        let is_in_group = |word: &&W| (**word).into() >> prefix_shift == group_prefix;
        let start = index - words[..index].iter().rev().take_while(is_in_group).count();
        let end = index + 2 + words[index + 2..].iter().take_while(is_in_group).count();
        let (front, rest) = words.split_at_mut(end);
        match &mut front[start..] {
            [a, b] => std::mem::swap(a, b),
            group => sort_words(group, scratch, sorted_bits),
        }
        words = rest;
    }
}

/// The index of the first word that is greater than its successor.
fn find_inversion<W: Word>(words: &[W]) -> Option<usize> {
    const LANES: usize = u16::BITS as usize;
    dispatch(
        words,
        (),
        (),
        #[inline(always)]
        |words, (), ()| {
            let mut start = 0;
            while let Some(block) = words[start..].first_chunk::<{ LANES + 1 }>() {
                let mut mask = 0_u16;
                for lane in 0..LANES {
                    mask |= u16::from(block[lane + 1] < block[lane]) << lane;
                }
                if mask != 0 {
                    return Some(start + mask.trailing_zeros() as usize);
                }
                start += LANES;
            }
            Some(start + words[start..].array_windows().position(|[a, b]| b < a)?)
        },
    )
}
