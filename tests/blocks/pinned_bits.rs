//! The exact bits of float reductions. Users compare results across releases, so a change to a
//! value in `EXPECTED_BITS` is a breaking change.

use parlin::prelude::*;

use crate::common::at_each_thread_count;

/// Floats of mixed sign and magnitude, so that nearly every grouping rounds differently. The
/// generator is written out because a dependency may change its sequence.
fn generate_floats(len: usize) -> Vec<f64> {
    let mut state = 1_u64;
    let mut values = Vec::new();
    for _ in 0..len {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let fraction = (state >> 11) as f64 / (1_u64 << 53) as f64 - 0.5;
        values.push(fraction / f64::from(1 << (state >> 61)) / 3.0);
    }
    values
}

/// The bits of `sum`, `product`, `reduce` and `average`.
fn reduce_each_way(items: impl ParallelIterator<Item = f64> + Clone) -> [u64; 4] {
    let results = [
        items.clone().sum(),
        items.clone().map(|x| 1.0 + x / 8.0).product(),
        items.clone().reduce(|| 0.0, |a, b| a + b),
        items.average().unwrap(),
    ];
    results.map(f64::to_bits)
}

/// One row each for no adaptor, `filter`, `flat_map` and `flat_map_iter`.
fn compute_bits(len: usize) -> [[u64; 4]; 4] {
    let values = generate_floats(len);
    let factors = generate_floats(2500);
    let items = values.par_iter().copied();
    // The lengths lie on both sides of 1,024, from which an inner iterator is summed in lanes.
    let select_factors = |index: usize| match index % 1500 {
        1 => &factors[..],
        2 => &factors[..1023],
        4 => &factors[..1024],
        5 => &factors[..100],
        other => &factors[..other % 7],
    };
    let numbered = items.clone().enumerate();
    [
        reduce_each_way(items.clone()),
        reduce_each_way(items.filter(|x| *x < 0.01)),
        reduce_each_way(
            numbered.clone().flat_map(|(i, x)| select_factors(i).par_map(move |y| x * y)),
        ),
        reduce_each_way(
            numbered.flat_map_iter(|(i, x)| select_factors(i).iter().map(move |y| x * y)),
        ),
    ]
}

/// For each input length, the rows of [`compute_bits`].
#[rustfmt::skip]
const EXPECTED_BITS: [(usize, [[u64; 4]; 4]); 6] = [
    (3, [
        [0xbf849a626b91ad0b, 0x3feff5b1aa41c08c, 0xbf849a626b91ad0b, 0xbf6b78833a179164],
        [0xbf849a626b91ad0b, 0x3feff5b1aa41c08c, 0xbf849a626b91ad0b, 0xbf6b78833a179164],
        [0xbfc0a6ec7ae7e1e2, 0x3fef7bdc1138aa4f, 0xbfc0a6ec7ae7e1e2, 0xbf035c44dd1571e0],
        [0xbfc0a6ec7ae7e1ea, 0x3fef7bdc1138aa72, 0xbfc0a6ec7ae7e1ea, 0xbf035c44dd1571e9],
    ]),
    (100, [
        [0xc00228996ae27fad, 0x3fe80bcb678975e8, 0xc00228996ae27fad, 0xbf973e3503b14744],
        [0xc00228996ae27fad, 0x3fe80bcb678975e8, 0xc00228996ae27fad, 0xbf973e3503b14744],
        [0x3ff84d6826776f90, 0x3ff358055e9b53b8, 0x3ff84d6826776f91, 0x3f3430f110e680a0],
        [0x3ff84d6826776f96, 0x3ff358055e9b53cc, 0x3ff84d6826776f96, 0x3f3430f110e680a5],
    ]),
    (1024, [
        [0xc03b7c91f7c3f0fa, 0x3fa015b698153939, 0xc03b7c91f7c3f0f9, 0xbf9b7c91f7c3f0fa],
        [0xc03b7c91f7c3f0fa, 0x3fa015b698153939, 0xc03b7c91f7c3f0f9, 0xbf9b7c91f7c3f0fa],
        [0x4001afaa7b57bf2c, 0x3ff5173a383a9561, 0x4001afaa7b57bf2f, 0x3f32cfb71f68b257],
        [0x4001afaa7b57bf2f, 0x3ff5173a383a9578, 0x4001afaa7b57bf31, 0x3f32cfb71f68b25a],
    ]),
    (1025, [
        [0xc03b7c399cf2046a, 0x3fa016683d881b37, 0xc03b7c399cf20469, 0xbf9b755c45e08c47],
        [0xc03b7c399cf2046a, 0x3fa016683d881b37, 0xc03b7c399cf20469, 0xbf9b755c45e08c47],
        [0x4001afa2483d0c41, 0x3ff51737847bf45c, 0x4001afa2483d0c44, 0x3f32ce6e5b2b61d5],
        [0x4001afa2483d0c44, 0x3ff51737847bf473, 0x4001afa2483d0c46, 0x3f32ce6e5b2b61d8],
    ]),
    (5000, [
        [0xc060c65c7c31fa9c, 0x3e6895d3e662bb94, 0xc060c65c7c31fa9b, 0xbf9b7be1aa4dca1d],
        [0xc060c65c7c31fa9c, 0x3e6895d3e662bb94, 0xc060c65c7c31fa9b, 0xbf9b7be1aa4dca1d],
        [0x4041314157835da4, 0x4052506b86370b15, 0x4041314157835da3, 0x3f50cea4ebe35da5],
        [0x4041314157835da9, 0x4052506b86370b4a, 0x4041314157835da8, 0x3f50cea4ebe35da9],
    ]),
    (70000, [
        [0xc09d0b057f6e6d8a, 0x2ad4269fb1eccde8, 0xc09d0b057f6e6d8a, 0xbf9b30e1293034ef],
        [0xc09d0b057f6e6d8a, 0x2ad4269fb1eccde8, 0xc09d0b057f6e6d8a, 0xbf9b30e1293034ef],
        [0x40675dd92980d9f0, 0x4209caa535b29ec2, 0x40675dd92980d9f0, 0x3f3ca63ec81e7d2c],
        [0x40675dd92980d9f1, 0x4209caa535b29ef9, 0x40675dd92980d9f1, 0x3f3ca63ec81e7d2d],
    ]),
];

#[test]
fn float_reductions_have_the_recorded_bits() {
    at_each_thread_count(|| {
        for (len, expected) in EXPECTED_BITS {
            assert_eq!(compute_bits(len), expected, "input length {len}");
        }
    });
}
