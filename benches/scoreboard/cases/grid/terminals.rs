//! The terminals that return one value, on cheap closures.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use parlin_benches::Suite;

use super::{UP_TO_1M, UP_TO_16M, generate_floats, generate_integers, is_close, is_rare, mix_bits};

pub(super) fn run_cases(suite: &Suite<'_>) {
    let key = black_box(0x9E37_79B9_u32);
    grid!(suite, "terminal", UP_TO_16M, generate_integers, |v| {
        "for_each, in place":
            v.iter_mut().for_each(|x| *x = x.wrapping_mul(key) | 1)
            => v.par_iter_mut().for_each(|x| *x = x.wrapping_mul(key) | 1);
    });
    grid!(suite, "terminal", UP_TO_16M, generate_integers, |v, items| {
        "filter.count": items.filter(|x| *x % 3 == 0).count();
        "all": items.all(|x| !is_rare(x));
        "reduce":
            items.map(mix_bits).fold(0, |a, b| a ^ b) => items.map(mix_bits).reduce(|| 0, |a, b| a ^ b);
    });
    grid!(suite, "terminal", UP_TO_1M, generate_integers, |v, items| {
        "for_each, atomic": {
            let total = AtomicU64::new(0);
            items.filter(|x| *x % 256 == 0).for_each(|x| _ = total.fetch_add(mix_bits(x), Ordering::Relaxed));
            total.into_inner()
        };
        "product": items.map(|x| 1 + u64::from(is_rare(x))).product::<u64>();
        "min of references": items.min().copied();
        "min_by_key": items.min_by_key(|x| *x ^ key).copied();
        "enumerate.max_by_key": items.enumerate().max_by_key(|(_, x)| **x).map(|(i, _)| i);
        "reduce, least and greatest":
            items.fold((u32::MAX, 0), |a, x| merge_bounds(a, (*x, *x)))
            => items.map(|x| (*x, *x)).reduce(|| (u32::MAX, 0), merge_bounds);
        "any, captures": items.any(|x| *x == key);
        "any, found early": items.enumerate().any(|(i, x)| i >= 20 && x % 2 == 0);
        "find_any, none":
            items.find(|x| is_rare(x)).copied() => items.find_any(|x| is_rare(x)).copied();
        "find_first, halfway":
            items.find(|x| **x == v[v.len() / 2]).copied()
            => items.find_first(|x| **x == v[v.len() / 2]).copied();
        "find_map_any, none":
            items.find_map(|x| is_rare(x).then(|| mix_bits(x)))
            => items.find_map_any(|x| is_rare(x).then(|| mix_bits(x)));
        "find_last, near the end":
            items.rfind(|x| **x == v[v.len() - v.len() / 20]).copied()
            => items.find_last(|x| **x == v[v.len() - v.len() / 20]).copied();
        "position_first, none": items.position(is_rare) => items.position_first(is_rare);
        "position_last, none": items.rposition(is_rare) => items.position_last(is_rare);
        "position_any, none": items.position(is_rare) => items.position_any(is_rare);
        "try_for_each": items.try_for_each(|x| if is_rare(x) { Err(*x) } else { Ok(()) });
        "try_reduce":
            items.map(mix_bits).try_fold(0, u64::checked_add)
            => items.map(|x| Some(mix_bits(x))).try_reduce(|| 0, u64::checked_add);
        "cmp": items.cmp(black_box(&v[..]));
        "eq": items.eq(black_box(&v[..]));
    });
    grid!(suite, "floats", UP_TO_16M, generate_floats, |v, items| {
        "dot product".compare_with(is_close): items.zip(&v[1..]).map(|(a, b)| a * b).sum::<f64>();
    });
    grid!(suite, "floats", UP_TO_1M, generate_floats, |v, items| {
        "filter.sum".compare_with(is_close): items.filter(|x| **x > 0.5).sum::<f64>();
        "sum of square roots".compare_with(is_close): items.map(|x| x.sqrt()).sum::<f64>();
        "sum of sines".compare_with(is_close): items.map(|x| x.sin()).sum::<f64>();
        "reduce by adding".compare_with(is_close):
            items.map(|x| x * x).sum::<f64>() => items.map(|x| x * x).reduce(|| 0.0, |a, b| a + b);
        "reduce to the greatest":
            items.copied().fold(0.0, f64::max) => items.copied().reduce(|| 0.0, f64::max);
        "min_by": items.copied().min_by(f64::total_cmp);
        "max_by": items.max_by(|a, b| a.partial_cmp(b).unwrap()).copied();
        "map.collect": items.map(|x| x.mul_add(*x, 0.5).floor()).collect::<Vec<_>>();
    });
}

#[inline]
fn merge_bounds(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    (a.0.min(b.0), a.1.max(b.1))
}
