//! Maps the items of a range to buckets, preserving their order.

use std::ops::RangeInclusive;

use super::words::count_bits;
use crate::platform::vector::dispatch;
use crate::sort::erased::{BATCH_LEN, ErasedSlice};
use crate::sort::indices::sample_indices;
use crate::sort::key::layout::KeyPosition;

/// The sample size for each bucket. More make the buckets more even, and take one thread longer.
const OVERSAMPLING: usize = 8;
/// A digit is used unless one of its values gets this many times a bucket's share of the sample. A higher
/// limit avoids more tree searches, and accepts more buckets that need a second pass.
const MAX_DIGIT_SKEW: usize = 4;
/// The bits by which the index of a lookup table is longer than a digit. More resolve denser clusters,
/// and take longer to fill the table.
const TABLE_EXTRA_BITS: u32 = 8;
/// The most words of a common prefix that one pass skips. Each costs every item another read.
const MAX_PREFIX_WORDS: usize = 32;
/// The tree searches that are interleaved. More hide more latency, and need more registers.
const SEARCH_LANES: usize = 4;

/// Classifies items by one word of their keys.
///
/// Words that the whole sample has in common are skipped. The first bucket receives the items that
/// are less than this prefix, and the last bucket those that are greater.
pub(super) struct Classifier {
    /// The first word that may differ within the range.
    start: KeyPosition,
    prefix: Vec<(KeyPosition, u64)>,
    /// The word after the prefix, to which `mapping` applies.
    position: KeyPosition,
    mapping: WordMapping,
    /// The least word of each bucket of `mapping`. An empty bucket has that of its successor.
    lower_bounds: Vec<u64>,
    max_word: u64,
}

/// In order of increasing cost and generality.
enum WordMapping {
    /// The radix digit `(word - base) >> shift`, clamped to the range of buckets.
    Digit { base: u64, shift: u32 },
    /// A longer digit, which indexes a table of buckets. It suits smooth densities, such as floats.
    Table { base: u64, shift: u32, buckets: Vec<u16> },
    /// A binary search tree of splitters in Eytzinger layout, with the root at index 1.
    SplitterTree(Vec<u64>),
}

/// What is known about the keys of one bucket.
pub(super) struct BucketKeys {
    /// The first word that may differ.
    pub(super) position: KeyPosition,
    /// The bounds of that word.
    pub(super) words: RangeInclusive<u64>,
}

impl BucketKeys {
    pub(super) fn unbounded(position: KeyPosition) -> Self {
        Self { position, words: 0..=u64::MAX }
    }
}

impl Classifier {
    /// Samples `items`, whose keys are equal before `start`, to divide them evenly into at most
    /// `bucket_count` buckets, a power of two. A frequent word gets a bucket of its own.
    pub(super) fn from_sample(
        items: &ErasedSlice<'_>,
        start: KeyPosition,
        bucket_count: usize,
    ) -> Self {
        let layout = items.layout();
        let indices = sample_indices(items.len(), items.len().min(bucket_count * OVERSAMPLING));
        let mut prefix = Vec::new();
        let mut position = start;
        let sample = loop {
            let mut sample: Vec<u64> =
                indices.clone().map(|index| items.read_word(index, position)).collect();
            sample.sort_unstable();
            let next_position = layout.advance(position, sample[0]);
            let is_common = sample.first() == sample.last();
            if !is_common || layout.is_end(next_position) || prefix.len() == MAX_PREFIX_WORDS {
                break sample;
            }
            prefix.push((position, sample[0]));
            position = next_position;
        };

        let (mapping, mut lower_bounds) = choose_mapping(&sample, bucket_count);
        lower_bounds[0] = 0;
        Self { start, prefix, position, mapping, lower_bounds, max_word: u64::MAX }
    }

    /// Divides `keys.words` into at most `bucket_count` equal intervals. Whatever the items are,
    /// each bucket then has fewer unknown bits than the range.
    pub(super) fn from_bounds(keys: &BucketKeys, bucket_count: usize) -> Self {
        let base = *keys.words.start();
        let max_word = *keys.words.end();
        let shift = get_digit_shift(max_word - base, bucket_count);
        let (mapping, lower_bounds) = build_digit(base, max_word, shift, bucket_count);
        let position = keys.position;
        Self { start: position, prefix: Vec::new(), position, mapping, lower_bounds, max_word }
    }

    /// The number of buckets, including the two for items that lack the prefix.
    pub(super) fn bucket_count(&self) -> usize {
        self.lower_bounds.len() + 2
    }

    /// Describes the keys of a `bucket` that is not empty.
    pub(super) fn describe_bucket(&self, bucket: usize, items: &ErasedSlice<'_>) -> BucketKeys {
        if bucket == 0 || bucket == self.bucket_count() - 1 {
            return BucketKeys::unbounded(self.start);
        }
        let min = self.lower_bounds[bucket - 1];
        let max = self.lower_bounds.get(bucket).map_or(self.max_word, |next| next - 1);
        if min == max {
            BucketKeys::unbounded(items.layout().advance(self.position, min))
        } else {
            BucketKeys { position: self.position, words: min..=max }
        }
    }

    /// Stores the bucket of each of at most [`BATCH_LEN`] items in the front of `buckets`.
    /// `words` is scratch memory.
    pub(super) fn classify(
        &self,
        items: &ErasedSlice<'_>,
        words: &mut [u64; BATCH_LEN],
        buckets: &mut [u32; BATCH_LEN],
    ) {
        let len = items.len();
        items.read_words(self.position, &mut words[..len]);
        match &self.mapping {
            &WordMapping::Digit { base, shift } => {
                extract_digits(words, buckets, base, shift, self.lower_bounds.len());
            }
            WordMapping::Table { base, shift, buckets: table } => {
                extract_digits(words, buckets, *base, *shift, table.len());
                for bucket in &mut *buckets {
                    *bucket = table[*bucket as usize - 1].into();
                }
            }
            WordMapping::SplitterTree(tree) => search_tree(words, buckets, tree),
        }
        // In reverse, so that the most significant mismatch decides.
        for &(position, expected) in self.prefix.iter().rev() {
            let words = &mut words[..len];
            items.read_words(position, words);
            for (&word, bucket) in words.iter().zip(&mut *buckets) {
                if word != expected {
                    *bucket = if word < expected { 0 } else { self.bucket_count() as u32 - 1 };
                }
            }
        }
    }
}

/// The cheapest mapping that divides a sorted `sample` evenly, and its buckets' lower bounds.
fn choose_mapping(sample: &[u64], bucket_count: usize) -> (WordMapping, Vec<u64>) {
    let base = sample[0];
    let span = sample[sample.len() - 1] - base;
    let max_group_len = (MAX_DIGIT_SKEW * sample.len() / bucket_count).min(sample.len() / 3);
    let is_even = |shift: u32| {
        let mut groups = sample.chunk_by(|a, b| (a - base) >> shift == (b - base) >> shift);
        groups.all(|group| group.len() <= max_group_len)
    };
    let digit_shift = get_digit_shift(span, bucket_count);
    let table_shift = digit_shift.saturating_sub(TABLE_EXTRA_BITS);
    if is_even(digit_shift) {
        build_digit(base, u64::MAX, digit_shift, bucket_count)
    } else if is_even(table_shift) {
        build_table(sample, table_shift, bucket_count)
    } else {
        build_splitter_tree(sample, bucket_count)
    }
}

/// The least shift that maps `0..=span` into `bucket_count` buckets.
fn get_digit_shift(span: u64, bucket_count: usize) -> u32 {
    count_bits(span).saturating_sub(bucket_count.ilog2())
}

/// Returns the mapping and its buckets' lower bounds, none of which exceeds `max_word`.
fn build_digit(
    base: u64,
    max_word: u64,
    shift: u32,
    bucket_count: usize,
) -> (WordMapping, Vec<u64>) {
    let last_digit = ((max_word - base) >> shift).min(bucket_count as u64 - 1);
    let lower_bounds = (0..=last_digit).map(|digit| base + (digit << shift)).collect();
    (WordMapping::Digit { base, shift }, lower_bounds)
}

/// The `bucket_count - 1` words that divide a sorted `sample` evenly.
fn get_quantiles(sample: &[u64], bucket_count: usize) -> impl Iterator<Item = u64> {
    (1..bucket_count).map(move |bucket| sample[bucket * sample.len() / bucket_count])
}

/// Returns the mapping and its buckets' lower bounds, given a sorted `sample`.
fn build_table(sample: &[u64], shift: u32, bucket_count: usize) -> (WordMapping, Vec<u64>) {
    let base = sample[0];
    let mut lower_bounds = vec![0];
    let mut buckets = Vec::with_capacity(((sample[sample.len() - 1] - base) >> shift) as usize + 1);
    for quantile in get_quantiles(sample, bucket_count) {
        let digit = (quantile - base) >> shift;
        if digit as usize > buckets.len() {
            buckets.resize(digit as usize, lower_bounds.len() as u16);
            lower_bounds.push(base + (digit << shift));
        }
    }
    buckets.push(lower_bounds.len() as u16);
    (WordMapping::Table { base, shift, buckets }, lower_bounds)
}

/// Returns the mapping and its buckets' lower bounds, given a sorted `sample`.
fn build_splitter_tree(sample: &[u64], bucket_count: usize) -> (WordMapping, Vec<u64>) {
    let mut lower_bounds = vec![0];
    let mut previous_quantile = None;
    for quantile in get_quantiles(sample, bucket_count) {
        // A word that spans two quantiles gets the bucket `word..word + 1`.
        let is_repeated = previous_quantile.replace(quantile) == Some(quantile);
        let splitter = quantile.saturating_add(is_repeated.into());
        if splitter > lower_bounds[lower_bounds.len() - 1] {
            lower_bounds.push(splitter);
        }
    }
    let leaf_count = lower_bounds.len().next_power_of_two();
    lower_bounds.resize(leaf_count, lower_bounds[lower_bounds.len() - 1]);

    let mut tree = vec![0; leaf_count];
    for (rank, &splitter) in lower_bounds.iter().enumerate().skip(1) {
        // The height of an in-order node is the number of trailing zeros of its rank.
        tree[(leaf_count + rank) >> (rank.trailing_zeros() + 1)] = splitter;
    }
    (WordMapping::SplitterTree(tree), lower_bounds)
}

/// Stores one more than each word's digit, as bucket 0 is for items that lack the prefix.
fn extract_digits(
    words: &[u64; BATCH_LEN],
    buckets: &mut [u32; BATCH_LEN],
    base: u64,
    shift: u32,
    digit_count: usize,
) {
    let last_digit = digit_count as u64 - 1;
    dispatch(
        words,
        buckets,
        (),
        #[inline(always)]
        move |words, buckets, ()| {
            for (word, bucket) in words.iter().zip(buckets) {
                *bucket = (word.saturating_sub(base) >> shift).min(last_digit) as u32 + 1;
            }
        },
    );
}

/// A branchless search of a tree whose length is a power of two.
fn search_tree(words: &[u64; BATCH_LEN], buckets: &mut [u32; BATCH_LEN], tree: &[u64]) {
    let depth = tree.len().ilog2();
    let words = words.as_chunks::<SEARCH_LANES>().0;
    for (words, buckets) in words.iter().zip(buckets.as_chunks_mut::<SEARCH_LANES>().0) {
        let mut nodes = [1; SEARCH_LANES];
        for _ in 0..depth {
            for (node, &word) in nodes.iter_mut().zip(words) {
                // The mask changes no index, and replaces a bounds check.
                *node = 2 * *node + usize::from(word >= tree[*node & (tree.len() - 1)]);
            }
        }
        *buckets = nodes.map(|node| (node - tree.len() + 1) as u32);
    }
}
