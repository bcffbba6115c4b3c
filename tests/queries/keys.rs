//! Key distributions for the tests of the keyed operators.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use proptest::prelude::*;

use crate::hash_row;

/// A key whose hash is one of four values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colliding(pub u8);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u8(self.0 % 4);
    }
}

#[derive(Clone, Copy, Debug)]
enum Distribution {
    Dense,
    DenseWithOutliers,
    Sparse,
    Clustered,
    Skewed,
    Unique,
}

const DISTRIBUTIONS: [Distribution; 6] = [
    Distribution::Dense,
    Distribution::Sparse,
    Distribution::Clustered,
    Distribution::Skewed,
    Distribution::DenseWithOutliers,
    Distribution::Unique,
];

fn generate_key(distribution: Distribution, row: usize, key_count: usize) -> u64 {
    let uniform = hash_row(row, key_count) as u64;
    match distribution {
        Distribution::DenseWithOutliers if row.is_multiple_of(97) => u64::MAX - uniform % 3,
        Distribution::Dense | Distribution::DenseWithOutliers => uniform,
        Distribution::Sparse => uniform.wrapping_mul(0x2545_F491_4F6C_DD1D),
        Distribution::Clustered => (row / 6 % key_count) as u64,
        Distribution::Skewed => uniform >> hash_row(row + 1, 24),
        Distribution::Unique => (row * (1 + key_count % 40)) as u64,
    }
}

/// Columns of keys from any one distribution, with a length in `lens`.
pub fn generate_integer_keys(lens: Range<usize>) -> impl Strategy<Value = Vec<u64>> {
    let distributions = prop::sample::select(&DISTRIBUTIONS[..]);
    (distributions, lens, 1..2_000_usize).prop_map(|(distribution, len, key_count)| {
        (0..len).map(|row| generate_key(distribution, row, key_count)).collect()
    })
}

/// A column of `len` keys that has each distribution in turn.
pub fn generate_mixed_keys(len: usize) -> Vec<u64> {
    let get_distribution = |row| DISTRIBUTIONS[row * DISTRIBUTIONS.len() / len];
    (0..len).map(|row| generate_key(get_distribution(row), row, len / 4)).collect()
}
