//! Reductions and collected tables do not depend on the schedule.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::Barrier;
use std::thread;

use parlin::prelude::*;

use crate::common::{build_pool, run_with_timeout};

/// Floats of mixed magnitudes, so that nearly every grouping rounds differently.
fn generate_floats(len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(8);
    (0..len).map(|_| (rng.f64() - 0.5) * 2_f64.powi(rng.i32(-30..30))).collect()
}

/// Asserts that `run_count` calls of `compute` at each of several thread counts agree, and returns
/// their result.
#[track_caller]
fn get_only_result<R: Ord + Send + std::fmt::Debug>(
    run_count: usize,
    compute: impl Fn() -> R + Sync,
) -> R {
    let run_on = |thread_count| {
        build_pool(thread_count).install(|| Vec::from_iter((0..run_count).map(|_| compute())))
    };
    let mut results: BTreeSet<_> = [1, 2, 3, 16].into_iter().flat_map(run_on).collect();
    assert_eq!(results.len(), 1, "{results:?}");
    results.pop_first().unwrap()
}

/// Yields at random, so that the boundaries between runs vary.
fn with_jitter<T>(item: T) -> T {
    if fastrand::u8(..) == 0 {
        thread::yield_now();
    }
    item
}

/// Groups of 1,024 in a binary tree. A group is 32 lanes, added by halves, and then its remaining values.
fn sum_as_documented(values: &[f64]) -> f64 {
    if values.len() > 1024 {
        let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
        return sum_as_documented(left) + sum_as_documented(right);
    }
    let (rows, rest) = values.as_chunks::<32>();
    let mut lanes =
        Vec::from_iter((0..32).map(|lane| rows.iter().map(|row| row[lane]).sum::<f64>()));
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        lanes = low.iter().zip(high).map(|(a, b)| a + b).collect();
    }
    lanes.iter().chain(rest).sum()
}

#[test]
fn a_float_sum_has_one_bit_pattern_on_every_path() {
    // An unoptimised build is too slow for the full number of runs.
    let run_count = if cfg!(debug_assertions) { 2 } else { 250 };
    let v = generate_floats(1_000_000);
    let sums = get_only_result(run_count, || {
        [v.par_iter().sum::<f64>(), v.par_iter().filter(|x| **x > 0.0).sum()].map(f64::to_bits)
    });
    let padded: Vec<_> = v.iter().map(|x| if *x > 0.0 { *x } else { -0.0 }).collect();
    assert_eq!(sums, [&v, &padded].map(|v| sum_as_documented(v).to_bits()));
    let positive: f64 = v.iter().filter(|x| **x > 0.0).sum();
    assert!((f64::from_bits(sums[1]) / positive - 1.0).abs() < 1e-12);
}

#[test]
fn float_reductions_do_not_depend_on_where_runs_end() {
    for len in [3, 100, 1025, 6000] {
        let v = generate_floats(len);
        let items = || v.par_iter().copied().map(with_jitter);
        let inner = |x: f64| {
            v[..if x.to_bits().is_multiple_of(256) { len.min(1500) } else { 3 }]
                .par_map(move |y| x * y)
        };
        get_only_result(5, || {
            [
                items().sum::<f64>(),
                items().map(|x| x as f32).sum::<f32>().into(),
                items().map(|x| 1.0 + x.sin() / 100.0).product(),
                items().filter(|x| *x > 0.0).reduce(|| 0.0, |a, b| a + b),
                items().flat_map(inner).sum(),
                items().flat_map(inner).flat_map(|x| [x, x / 3.0]).reduce(|| 0.0, |a, b| a + b),
                items().filter(|x| *x > 0.0).enumerate().map(|(i, x)| x * i as f64).sum(),
                v.iter().par_bridge().map(with_jitter).sum(),
            ]
            .map(f64::to_bits)
        });
    }
}

#[test]
fn a_segment_boundary_in_the_source_does_not_change_the_bits() {
    let v = generate_floats(5000);
    for (front, back) in [1, 1024, 3333].map(|boundary| v.split_at(boundary)) {
        let (whole, joined) = (v.par_iter().copied(), front.par_iter().chain(back).copied());
        let add = |a, b| a + b;
        let expected = [whole.clone().sum(), whole.reduce(|| 0.0, add)].map(f64::to_bits);
        let bits = || [joined.clone().sum(), joined.clone().reduce(|| 0.0, add)].map(f64::to_bits);
        assert_eq!(get_only_result(3, bits), expected);
    }
}

#[test]
fn reduce_has_one_grouping() {
    let shape = get_only_result(20, || {
        let leaves = (0..300).par_map(|i| with_jitter(i).to_string());
        leaves.reduce(String::new, |a, b| format!("({a} {b})"))
    });
    let leaves = shape.replace(['(', ')'], "");
    assert!(leaves.split(' ').eq((0..300).map(|i| i.to_string())));
}

#[test]
fn a_slow_operator_runs_on_several_threads() {
    let total = run_with_timeout(|| {
        // Each half's first addition waits for the other's.
        let halves = Barrier::new(2);
        let add = |a: u32, b: u32| {
            if [(0, 1), (2, 3)].contains(&(a, b)) {
                halves.wait();
            }
            a + b
        };
        build_pool(2).install(|| (0..4).into_par_iter().reduce(|| 0, add))
    });
    assert_eq!(total, 6);
}

#[test]
fn a_table_with_a_fixed_hasher_has_one_iteration_order() {
    type FixedHasher = BuildHasherDefault<DefaultHasher>;

    // A table with 14 or 224 keys can be exactly full, and 3,000 keys fill several capacities.
    for key_count in [10, 14, 224, 3000] {
        let keys = || (0..20_000).into_par_iter().map(|i| with_jitter(i % key_count));
        get_only_result(3, || {
            let map: HashMap<_, _, FixedHasher> = keys().map(|key| (key, ())).collect();
            let set: HashSet<_, FixedHasher> = keys().collect();
            assert_eq!([map.len(), set.len()], [key_count; 2]);
            (Vec::from_iter(map.into_keys()), Vec::from_iter(set))
        });
    }
}
