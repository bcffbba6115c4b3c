//! Calls from inside the pool, from other loops, and from several threads at once.

use std::hint::black_box;
use std::thread;

use parlin_benches::Suite;

use super::{UP_TO_1M, generate_integers, mix_bits};

pub(super) fn run_cases(suite: &Suite<'_>) {
    grid!(suite, "100 calls inside the pool", &[100, 10_000], generate_integers, |v| {
        "map.sum":
            repeat_call(|| black_box(&*v).iter().map(mix_bits).sum::<u64>())
            => lib::scope(|_| repeat_call(|| black_box(&*v).par_iter().map(mix_bits).sum()));
        "map.collect":
            repeat_call(|| black_box(&*v).iter().map(mix_bits).collect::<Vec<_>>())
            => lib::scope(|_| repeat_call(|| black_box(&*v).par_iter().map(mix_bits).collect()));
        "float sum".compare_with(super::is_close):
            repeat_call(|| black_box(&*v).iter().map(|x| f64::from(*x)).sum::<f64>())
            => lib::scope(|_| repeat_call(|| black_box(&*v).par_iter().map(|x| f64::from(*x)).sum()));
    });
    grid!(suite, "100 calls from each of 4 threads", &[100, 10_000], generate_integers, |v| {
        "map.sum":
            repeat_on_four_threads(|| black_box(&*v).iter().map(mix_bits).sum::<u64>())
            => repeat_on_four_threads(|| black_box(&*v).par_iter().map(mix_bits).sum());
    });
    grid!(suite, "nested", UP_TO_1M, generate_integers, |v| {
        "rows of 8, sum":
            v.chunks(8).map(|row| row.iter().map(mix_bits).sum::<u64>()).max()
            => v.par_chunks(8).map(|row| row.par_iter().map(mix_bits).sum::<u64>()).max();
        "rows of 100, for_each":
            v.chunks_mut(100).for_each(|row| row.iter_mut().for_each(|x| *x ^= *x >> 3))
            => v.par_chunks_mut(100).for_each(|row| row.par_iter_mut().for_each(|x| *x ^= *x >> 3));
        "rows of 100, collect":
            v.chunks(100).map(|row| row.iter().map(mix_bits).collect()).collect::<Vec<Vec<_>>>()
            => v.par_chunks(100).map(|row| row.par_iter().map(mix_bits).collect()).collect();
        "rows of 100, float sum".compare_with(super::is_close):
            v.chunks(100).map(|row| row.iter().map(|x| f64::from(*x)).sum::<f64>()).sum::<f64>()
            => v.par_chunks(100).map(|row| row.par_iter().map(|x| f64::from(*x)).sum::<f64>()).sum();
        "rows of 1000, flat_map":
            v.chunks(1000).flat_map(|row| row.iter().map(mix_bits)).collect::<Vec<_>>()
            => v.par_chunks(1000).flat_map(|row| row.par_iter().map(mix_bits)).collect();
        "recursion by quarters": {
            fn sum_recursively(v: &[u32]) -> u64 {
                if let [x] = v { mix_bits(x) } else { v.chunks(v.len().div_ceil(4)).map(sum_recursively).sum() }
            }
            sum_recursively(v)
        } => {
            fn sum_recursively(v: &[u32]) -> u64 {
                if let [x] = v { mix_bits(x) } else { v.par_chunks(v.len().div_ceil(4)).map(sum_recursively).sum() }
            }
            sum_recursively(v)
        };
    });
}

/// Calls `call` 100 times, and returns the last result.
fn repeat_call<R>(call: impl Fn() -> R) -> R {
    for _ in 1..100 {
        black_box(call());
    }
    call()
}

fn repeat_on_four_threads<R: Send>(call: impl Fn() -> R + Sync) -> [R; 4] {
    thread::scope(|s| [(); 4].map(|()| s.spawn(|| repeat_call(&call))).map(|t| t.join().unwrap()))
}
