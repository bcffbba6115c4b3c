//! Pipelines that collect their items, and `flat_map`.

use parlin_benches::{Suite, format_case_name};

use super::{MILLION, generate_vec};

pub(super) fn run_cases(suite: &Suite<'_>) {
    for len in [1_000, MILLION, 16 * MILLION] {
        let case = (suite
            .case(format_case_name("map.collect", len), generate_vec(len, |rng| rng.u64(..))))
        .sequential(|v| v.iter().map(|x| x ^ (x >> 3)).collect::<Vec<_>>());
        add_rayon_and_parlin!(case, |v| v.par_iter().map(|x| x ^ (x >> 3)).collect())
            .peer("orx", |v| {
                use orx_parallel::*;
                v.as_slice().into_par().map(|x| x ^ (x >> 3)).collect()
            })
            .headline(true)
            .run();
    }

    for len in [1_000, MILLION, 16 * MILLION] {
        let case = (suite.case(
            format_case_name("filter.collect, half kept", len),
            generate_vec(len, |rng| rng.u64(..)),
        ))
        .sequential(|v| v.iter().copied().filter(|x| x % 2 == 0).collect::<Vec<_>>());
        add_rayon_and_parlin!(case, |v| v.par_iter().copied().filter(|x| x % 2 == 0).collect())
            .peer("orx", |v| {
                use orx_parallel::*;
                v.as_slice().into_par().map(|x| *x).filter(|x| x % 2 == 0).collect()
            })
            .headline(true)
            .run();
    }

    let is_rare = |x: &u32| *x < u32::MAX / MILLION as u32;
    let case = (suite
        .case("filter.collect, one in 1M kept/16M", generate_vec(16 * MILLION, |rng| rng.u32(..))))
    .sequential(move |v| v.iter().copied().filter(is_rare).collect::<Vec<_>>());
    add_rayon_and_parlin!(case, move |v| v.par_iter().copied().filter(is_rare).collect()).run();

    let case = (suite
        .case("flat_map.sum, ranges of 0 to 7/1M", generate_vec(MILLION, |rng| rng.u64(..8))))
    .sequential(|v| v.iter().flat_map(|&n| 0..n).sum::<u64>());
    add_rayon_and_parlin!(case, |v| v.par_iter().flat_map(|&n| 0..n).sum())
        .peer("rayon, flat_map_iter", |v| {
            use rayon::prelude::*;
            v.par_iter().flat_map_iter(|&n| 0..n).sum()
        })
        .headline(true)
        .run();
}
