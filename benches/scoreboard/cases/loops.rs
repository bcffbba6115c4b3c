//! Loops that measure load balancing, and loops that update a slice in place.

use std::sync::atomic::{AtomicU64, Ordering};

use parlin_benches::{Suite, format_case_name};

use super::{MILLION, generate_vec, iterate_hash};

const ITEM_COUNT: usize = 4096;
const SLOW_ITEM_COUNT: usize = 64;
const SLOW_STEPS: u32 = 150_000;

pub(super) fn run_cases(suite: &Suite<'_>) {
    for position in ["first", "middle", "last"] {
        let steps = |rng: &mut fastrand::Rng| {
            let start = match position {
                "first" => 0,
                "middle" => rng.usize(ITEM_COUNT / 3..ITEM_COUNT * 2 / 3),
                _ => ITEM_COUNT - SLOW_ITEM_COUNT,
            };
            let mut steps = vec![1; ITEM_COUNT];
            steps[start..start + SLOW_ITEM_COUNT].fill(SLOW_STEPS);
            steps
        };
        run_variable_cost_loop(suite, &format!("64 slow items {position}/4096"), steps);
    }
    run_variable_cost_loop(
        suite,
        "even items/4096",
        generate_vec(ITEM_COUNT, |rng| rng.u32(3_900..4_100)),
    );

    for len in [1_000, MILLION] {
        let step = |x: &mut f32| *x = *x * 0.5 + 1.0;
        (suite
            .case(format_case_name("for_each, in place", len), generate_vec(len, |rng| rng.f32())))
        .sequential(move |v| (v.iter_mut().for_each(step), v[len / 2]))
        .rayon(move |v| {
            use rayon::prelude::*;
            (v.par_iter_mut().for_each(step), v[len / 2])
        })
        .parlin(move |v| (parlin::parallel::for_each(&mut *v, step), v[len / 2]))
        .run();
    }

    let case = (suite
        .case("nested sums/1000 of 1000", generate_vec(MILLION, |rng| u64::from(rng.u32(..)))))
    .sequential(|v| v.chunks(1000).map(|row| row.iter().sum::<u64>()).max());
    add_rayon_and_parlin!(case, |v| {
        (0..1000).into_par_iter().map(|row| v[row * 1000..][..1000].par_iter().sum::<u64>()).max()
    })
    .run();
}

/// A loop in which index `i` runs `steps[i]` iterations of [`iterate_hash`].
fn run_variable_cost_loop(
    suite: &Suite<'_>,
    name: &str,
    steps: impl FnOnce(&mut fastrand::Rng) -> Vec<u32>,
) {
    fn collect_outputs(steps: &[u32], run: impl FnOnce(&(dyn Fn(usize) + Sync))) -> Vec<u64> {
        let outputs: Vec<_> = steps.iter().map(|_| AtomicU64::new(0)).collect();
        run(&|i| outputs[i].store(iterate_hash(i as u64, steps[i]), Ordering::Relaxed));
        outputs.into_iter().map(AtomicU64::into_inner).collect()
    }
    use rayon::prelude::*;
    (suite
        .case(name, steps)
        .sequential(|v| collect_outputs(v, |body| (0..ITEM_COUNT).for_each(body))))
    .rayon(|v| collect_outputs(v, |body| (0..ITEM_COUNT).into_par_iter().for_each(body)))
    .peer("rayon, max_len", |v| {
        collect_outputs(v, |body| (0..ITEM_COUNT).into_par_iter().with_max_len(1).for_each(body))
    })
    .peer("orx", |v| {
        use orx_parallel::*;
        collect_outputs(v, |body| (0..ITEM_COUNT).into_par().for_each(body))
    })
    .parlin(|v| collect_outputs(v, |body| parlin::parallel::for_range(0..ITEM_COUNT, body)))
    .headline(true)
    .run();
}
