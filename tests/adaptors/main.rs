//! The adaptors and terminals, against std and itertools.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod chains;
mod drops;
mod long_ranges;
mod runs;
mod stopping;
mod streams;
mod terminals;

use proptest::prelude::*;

/// Numbers, of a length near 0 or near an edge of a block, a group or a batch.
fn generate_inputs() -> impl Strategy<Value = Vec<u32>> {
    let lens = prop_oneof![0..4_usize, 0..70_usize, 1022..1027_usize, 5118..5123_usize];
    (lens, any::<u32>()).prop_map(|(len, seed)| {
        let next = |x: &u32| Some(x.wrapping_mul(747_796_405).wrapping_add(2_891_336_453));
        std::iter::successors(Some(seed), next).map(|x| x >> 16).take(len).collect()
    })
}

/// A count or a size that is tiny, or near a length of [`generate_inputs`].
fn generate_counts() -> impl Strategy<Value = usize> {
    prop_oneof![0..4_usize, 0..70_usize, 1022..1027_usize, 0..6000_usize]
}
