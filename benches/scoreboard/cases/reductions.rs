//! Pipelines that reduce their items to one value.

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use paralight::threads::{
    CpuPinningPolicy, RangeStrategy, ThreadCount, ThreadPool, ThreadPoolBuilder,
};
use parlin_benches::{Metric, Suite, format_case_name};

use super::{MILLION, generate_vec};

pub(super) fn run_cases(suite: &Suite<'_>) {
    for len in [100, 1_000, 10_000, MILLION, 16 * MILLION] {
        run_map_filter_sum(suite, format_case_name("map.filter.sum", len), len, Metric::WallTime);
    }
    let sparse = Metric::CpuTimeOfSparseCalls(Duration::from_millis(1));
    run_map_filter_sum(suite, "CPU of a call each ms/1000".into(), 1_000, sparse);
    run_long_chains(suite);
    run_float_cases(suite);
    run_other_terminals(suite);
}

thread_local! {
    /// paralight recommends fixed ranges for cheap items of uniform cost.
    static PARALIGHT: RefCell<ThreadPool> = RefCell::new(
        ThreadPoolBuilder {
            num_threads: ThreadCount::AvailableParallelism,
            range_strategy: RangeStrategy::Fixed,
            cpu_pinning: CpuPinningPolicy::No,
        }
        .build(),
    );
}

/// The paralight variant. paralight takes its pool between the adaptors and the terminal.
macro_rules! paralight {
    (|$iter:ident| $adaptors:expr, $terminal:ident) => {
        |v| {
            use paralight::prelude::*;
            PARALIGHT.with_borrow_mut(|pool| {
                let $iter = v.par_iter();
                $adaptors.with_thread_pool(pool).$terminal()
            })
        }
    };
}

fn hash_u32(x: u32) -> u32 {
    x.wrapping_mul(2_654_435_761) >> 7
}

fn run_map_filter_sum(suite: &Suite<'_>, name: String, len: usize, metric: Metric) {
    macro_rules! chain {
        ($iter:expr) => {
            $iter.map(|&x| u64::from(x) * 3 + 1).filter(|x| x % 2 == 0)
        };
    }
    let case = suite
        .case::<_, u64>(name, generate_vec(len, |rng| rng.u32(..)))
        .sequential(|v| chain!(v.iter()).sum());
    add_rayon_and_parlin!(case, |v| chain!(v.par_iter()).sum())
        .peer("rayon, min_len", |v| {
            use rayon::prelude::*;
            chain!(v.par_iter().with_min_len(4096)).sum()
        })
        .peer("orx", |v| {
            use orx_parallel::*;
            chain!(v.as_slice().into_par()).sum()
        })
        .peer("paralight", paralight!(|iter| chain!(iter), sum))
        .headline(true)
        .metric(metric)
        .run();
}

fn run_long_chains(suite: &Suite<'_>) {
    let (scale, minimum, mask) = black_box((31_u32, 1_u32 << 20, 0x5555_u32));
    macro_rules! captures_first {
        ($iter:expr, $scale:ident, $minimum:ident, $mask:ident) => {
            ($iter.copied().map(|x| x.wrapping_mul($scale)).map(|x| x ^ $mask).map(hash_u32))
                .filter(|x| *x > $minimum)
                .map(|x| x.rotate_left(13))
                .filter(|x| x % 4 != 0)
                .map(u64::from)
                .sum::<u64>()
        };
    }
    macro_rules! captures_last {
        ($iter:expr, $scale:ident, $minimum:ident, $mask:ident) => {
            ($iter.copied().map(hash_u32).filter(|x| x % 4 != 0).map(|x| x ^ $mask))
                .filter(|x| *x > $minimum)
                .map(|x| x.wrapping_mul($scale))
                .map(|x| x.rotate_left(13))
                .map(u64::from)
                .sum::<u64>()
        };
    }
    let input = || generate_vec(MILLION, |rng| rng.u32(..));
    let case = (suite.case("8 stages, captures/1M", input()))
        .sequential(move |v| captures_first!(v.iter(), scale, minimum, mask));
    add_rayon_and_parlin!(case, move |v| captures_first!(v.par_iter(), scale, minimum, mask))
        .headline(true)
        .run();
    let case = (suite.case("8 stages, captures after a filter/1M", input()))
        .sequential(move |v| captures_last!(v.iter(), scale, minimum, mask));
    add_rayon_and_parlin!(case, move |v| captures_last!(v.par_iter(), scale, minimum, mask))
        .headline(true)
        .run();
}

fn run_float_cases(suite: &Suite<'_>) {
    let is_close = |a: &f64, b: &f64| (a - b).abs() <= b.abs() * 1e-9;
    for len in [1_000, MILLION] {
        let case = (suite
            .case(format_case_name("f64 sum of squares", len), generate_vec(len, |rng| rng.f64())))
        .sequential(|v| v.iter().map(|x| x * x).sum())
        .compare_with(is_close);
        add_rayon_and_parlin!(case, |v| v.par_iter().map(|x| x * x).sum())
            .peer("orx", |v| {
                use orx_parallel::*;
                v.as_slice().into_par().map(|x| x * x).sum()
            })
            .peer("paralight", paralight!(|iter| iter.map(|x| x * x), sum))
            .headline(true)
            .run();
    }
    let case = (suite.case("f64 zip.reduce/1M", generate_vec(MILLION, |rng| rng.f64())))
        .sequential(|v| v.iter().zip(&v[1..]).map(|(a, b)| a * b).sum())
        .compare_with(is_close);
    add_rayon_and_parlin!(case, |v| v
        .par_iter()
        .zip(&v[1..])
        .map(|(a, b)| a * b)
        .reduce(|| 0.0, |a, b| a + b))
    .run();
}

fn run_other_terminals(suite: &Suite<'_>) {
    /// A case whose chain has the same text with `iter` and with `par_iter`.
    macro_rules! shared_chain_case {
        ($name:literal, |$v:ident, $iter:ident| $chain:expr) => {
            add_rayon_and_parlin!(
                suite.case($name, generate_vec(MILLION, |rng| rng.u32(..))).sequential(|$v| {
                    let $iter = || $v.iter();
                    $chain
                }),
                |$v| {
                    let $iter = || $v.par_iter();
                    $chain
                }
            )
        };
    }
    shared_chain_case!("map.max/1M", |v, iter| iter().map(|&x| hash_u32(x)).max())
        .peer("orx", |v| {
            use orx_parallel::*;
            v.as_slice().into_par().map(|&x| hash_u32(x)).max()
        })
        .peer("paralight", paralight!(|iter| iter.map(|&x| hash_u32(x)), max))
        .headline(true)
        .run();
    shared_chain_case!("filter.count/1M", |v, iter| iter().filter(|x| *x % 3 == 0).count()).run();
    shared_chain_case!("min_by_key/1M", |v, iter| iter().min_by_key(|x| hash_u32(**x)).copied())
        .run();
    shared_chain_case!("enumerate.sum/1M", |v, iter| {
        iter().enumerate().map(|(i, &x)| u64::from(x ^ i as u32)).sum::<u64>()
    })
    .run();
    shared_chain_case!("zip.rev.sum/1M", |v, iter| {
        iter().zip(iter().rev()).map(|(&a, &b)| u64::from(a.min(b))).sum::<u64>()
    })
    .run();
    shared_chain_case!("all/1M", |v, iter| iter().all(|&x| hash_u32(x) != 12_345)).run();

    let case = (suite.case("fold.sum/1M", generate_vec(MILLION, |rng| rng.u32(..))))
        .sequential(|v| v.iter().fold(0, |sum, &x| sum + u64::from(hash_u32(x))));
    add_rayon_and_parlin!(case, |v| v
        .par_iter()
        .fold(|| 0, |sum, &x| sum + u64::from(hash_u32(x)))
        .sum::<u64>())
    .run();

    let case = (suite.case("find_first, at a tenth/1M", |rng| rng.u64(99_000..101_000)))
        .sequential(|threshold| (0..MILLION as u64).find(|i| i * i > *threshold * *threshold));
    add_rayon_and_parlin!(case, |threshold| (0..MILLION as u64)
        .into_par_iter()
        .find_first(|i| i * i > *threshold * *threshold))
    .run();
}
