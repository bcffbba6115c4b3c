//! Sequential iterators as sources, and ordered streaming.

use parlin_benches::Suite;

use super::iterate_hash;

pub(super) fn run_cases(suite: &Suite<'_>) {
    for (name, len, steps) in
        [("par_bridge, quick items", 670_000, 7), ("par_bridge, items of 5 µs", 2_000, 4_000)]
    {
        let work = move |i: u64| iterate_hash(i, steps) >> 32;
        let case = (suite.case(format!("{name}/{len}"), |rng| rng.u64(..1 << 40)))
            .sequential(move |&mut start| (start..start + len).map(work).sum::<u64>());
        let case = add_rayon_and_parlin!(case, move |&mut start| (start..start + len)
            .par_bridge()
            .map(work)
            .sum())
        .peer("orx", move |&mut start| {
            use orx_parallel::*;
            (start..start + len).iter_into_par().map(work).sum()
        });
        case.headline(steps < 100).run();
    }

    let work = |i: u64| iterate_hash(i, 7) >> 32;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
    (suite.case("par_bridge, quick items on one thread/10000", |_| ()))
        .sequential(move |()| (0..10_000).map(work).sum::<u64>())
        .rayon(move |()| {
            use rayon::prelude::*;
            pool.install(|| (0..10_000).par_bridge().map(work).sum())
        })
        .parlin(move |()| {
            use parlin::prelude::*;
            (0..10_000).par_bridge().map(work).with_degree_of_parallelism(1).sum()
        })
        .run();

    // rayon cannot stream in order, so its variant collects first.
    for (name, len, steps) in
        [("quick items", 10_000, 7), ("quick items", 1_000_000, 7), ("items of 5 µs", 2_000, 4_000)]
    {
        let work = move |i: u64| iterate_hash(i, steps);
        let combine = |hash: u64, x: u64| hash.rotate_left(1) ^ x;
        let case = |terminal: &str| {
            (suite.case(format!("{terminal}, {name}/{len}"), |_| ()))
                .sequential(move |()| (0..len).map(work).fold(0, combine))
                .rayon(move |()| {
                    use rayon::prelude::*;
                    (0..len)
                        .into_par_iter()
                        .map(work)
                        .collect::<Vec<_>>()
                        .into_iter()
                        .fold(0, combine)
                })
        };
        use parlin::prelude::{ParallelControl, ParallelMap};
        case("for_each_ordered")
            .parlin(move |()| {
                let mut hash = 0;
                (0..len).par_map(work).for_each_ordered(|x| hash = combine(hash, x));
                hash
            })
            .run();
        case("into_seq").parlin(move |()| (0..len).par_map(work).into_seq().fold(0, combine)).run();
    }
}
