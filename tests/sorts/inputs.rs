//! Input patterns, at lengths on both sides of each threshold at which a sort changes its algorithm.

use proptest::prelude::*;
use proptest::sample::select;

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Random,
    Sorted,
    Reversed,
    ReversedWithTies,
    NearlySorted,
    RandomTail,
    Sawtooth,
    OrganPipe,
    AllEqual,
    NearlyAllEqual,
    FewDistinct,
    Narrow,
    NarrowWithOutliers,
    AroundZero,
    Skewed,
    Clustered,
}

use Pattern::*;

pub const PATTERNS: [Pattern; 16] = [
    Random,
    Sorted,
    Reversed,
    ReversedWithTies,
    NearlySorted,
    RandomTail,
    Sawtooth,
    OrganPipe,
    AllEqual,
    NearlyAllEqual,
    FewDistinct,
    Narrow,
    NarrowWithOutliers,
    AroundZero,
    Skewed,
    Clustered,
];

/// The lengths at which these begin: the radix sort of numbers, that of other items, merges, parallel comparison sorts, parallel
/// merges, parallel unstable distribution of records, parallel selection, parallel distribution of numbers,
/// and partitions with several pivots.
pub const THRESHOLDS: [usize; 9] = [96, 512, 1024, 2048, 4096, 8192, 16_384, 32_768, 65_536];

/// A length at which a stable comparison sort starts with a distribution.
pub const SAMPLE_SORT_LEN: usize = 270_001;

/// A bijective hash function.
pub fn hash(x: u64) -> u64 {
    let x = (x ^ (x >> 31)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let x = (x ^ (x >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x ^ (x >> 32)
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub pattern: Pattern,
    pub len: usize,
    pub seed: u64,
}

impl Input {
    pub fn keys(self) -> Vec<u64> {
        let len = self.len as u64;
        let key = |i: u64| {
            let random = hash(hash(self.seed) ^ i);
            let is_rare = random.is_multiple_of(2000);
            match self.pattern {
                Random => random,
                Sorted => i / 2,
                Reversed => len - i,
                ReversedWithTies => (len - i) / 3,
                NearlySorted if i == self.seed % len => random % len,
                RandomTail if i > len - len / 5 => random % len,
                NearlySorted | RandomTail => i,
                Sawtooth => i % (len / 5 + 1),
                OrganPipe => i.min(len - i),
                NearlyAllEqual | NarrowWithOutliers if is_rare => hash(random),
                AllEqual | NearlyAllEqual => 1 << 63,
                FewDistinct => hash(random % (2 + self.seed % 6)),
                Narrow | NarrowWithOutliers => (1 << 40) + random % 200,
                AroundZero => (random % 60_000).wrapping_sub(30_000),
                Skewed => random >> (hash(random) % 64),
                Clustered => hash(random % 5).wrapping_add(hash(random) % 100_000),
            }
        };
        (0..len).map(key).collect()
    }

    /// Each key with its index, which reveals the order of equal keys.
    pub fn records(self) -> Vec<(u64, usize)> {
        self.keys().into_iter().zip(0..).collect()
    }
}

pub fn generate_inputs() -> impl Strategy<Value = Input> {
    let near_threshold =
        (select(&THRESHOLDS[..]), 0..4_usize).prop_map(|(len, offset)| len + offset - 1);
    let len = prop_oneof![1 => 0..40_usize, 3 => near_threshold, 1 => 40..80_000_usize];
    (select(&PATTERNS[..]), len, any::<u64>())
        .prop_map(|(pattern, len, seed)| Input { pattern, len, seed })
        .no_shrink()
}

/// Each pattern at one length.
pub fn generate_each_pattern(len: usize) -> impl Iterator<Item = Input> {
    PATTERNS.into_iter().zip(1..).map(move |(pattern, seed)| Input { pattern, len, seed })
}
