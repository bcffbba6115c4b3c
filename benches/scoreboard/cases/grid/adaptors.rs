//! The adaptors, on cheap closures.

use std::hint::black_box;

use itertools::Itertools;
use parlin_benches::Suite;

use super::{UP_TO_1M, UP_TO_16M, generate_integers, is_rare, mix_bits};

#[allow(clippy::map_flatten, reason = "`flatten` is what is timed")]
pub(super) fn run_cases(suite: &Suite<'_>) {
    let key = black_box(0x9E37_79B9_u32);
    grid!(suite, "adaptor", UP_TO_16M, generate_integers, |v, items| {
        "enumerate.sum": items.enumerate().map(xor_with_index).sum::<u64>();
        "zip.rev.sum":
            items.zip(v.iter().rev()).map(|(a, b)| mix_bits(a.min(b))).sum::<u64>()
            => items.zip(v.par_iter().rev()).map(|(a, b)| mix_bits(a.min(b))).sum();
        "filter.map.collect, captures":
            items.filter(|x| **x > key).map(|x| x ^ key).collect::<Vec<_>>();
        "flat_map_iter.collect":
            items.flat_map(|x| 0..x % 4).collect_vec() => items.flat_map_iter(|x| 0..x % 4).collect();
    });
    grid!(suite, "adaptor", UP_TO_1M, generate_integers, |v, items| {
        "filter_map.sum, captures":
            items.filter_map(|x| x.checked_sub(key)).map(u64::from).sum::<u64>();
        "update.inspect.sum":
            items.map(|x| mix_bits(&(x ^ key))).inspect(|x| assert!(*x != 1 << 40)).sum::<u64>()
            => (items.copied().update(|x| *x ^= key).map(|x| mix_bits(&x)))
                .inspect(|x| assert!(*x != 1 << 40))
                .sum();
        "chain.map.sum": items.chain(&v[9..]).map(mix_bits).sum::<u64>();
        "chain.filter.map.sum":
            items.chain(&v[9..]).map(|x| x ^ key).filter(|x| x % 4 != 0).map(|x| mix_bits(&x)).sum::<u64>();
        "chain.collect": items.chain(&v[9..]).map(|x| x >> 3).collect::<Vec<_>>();
        "enumerate.skip.take.sum":
            items.enumerate().skip(9).take(v.len() - 20).map(xor_with_index).sum::<u64>();
        "take.rev.collect": items.take(v.len() - 20).rev().copied().collect::<Vec<_>>();
        "step_by.sum": items.step_by(3).map(mix_bits).sum::<u64>();
        "chunks.count":
            v.chunks(16).map(Vec::from).filter(|chunk| black_box(chunk)[0] % 2 == 0).count()
            => items.copied().chunks(16).filter(|chunk| black_box(chunk)[0] % 2 == 0).count();
        "fold_chunks.collect":
            v.chunks(50).map(|chunk| chunk.iter().map(mix_bits).sum::<u64>()).collect_vec()
            => items.fold_chunks_with(50, 0, |sum, x| sum + mix_bits(x)).collect();
        "interleave.collect": items.interleave(&v[9..]).copied().collect::<Vec<_>>();
        "intersperse.collect":
            Itertools::intersperse(items.copied(), 0).collect_vec()
            => items.copied().intersperse(0).collect();
        "filter.intersperse.collect":
            Itertools::intersperse(items.copied().filter(|x| x % 2 == 0), 0).collect_vec()
            => items.copied().filter(|x| x % 2 == 0).intersperse(0).collect();
        "map_with.sum":
            items.map(|x| mix_bits(x) ^ 5).sum::<u64>()
            => items.map_with(5, |key, x| mix_bits(x) ^ *key).sum();
        "fold.sum":
            items.map(mix_bits).sum::<u64>() => items.fold(|| 0, |sum, x| sum + mix_bits(x)).sum();
        "fold.reduce, histogram":
            items.fold([0; 256], add_to_histogram)
            => items.fold(|| [0; 256], add_to_histogram).reduce(|| [0; 256], merge_histograms);
        "fold.reduce, Vec":
            items.fold(Vec::new(), push_if_odd)
            => items.fold(Vec::new, push_if_odd).reduce(Vec::new, |a, b| [a, b].concat());
        "try_fold.try_reduce":
            items.map(mix_bits).try_fold(0, u64::checked_add)
            => items.map(mix_bits).try_fold(|| 0, u64::checked_add).try_reduce(|| 0, u64::checked_add);
        "flat_map_iter.sum":
            items.flat_map(|x| 0..u64::from(x % 8)).sum::<u64>()
            => items.flat_map_iter(|x| 0..u64::from(x % 8)).sum();
        "flat_map.collect, 4 bytes each": items.flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>();
        "flatten.sum, options":
            items.map(|x| x.checked_sub(key)).flatten().map(u64::from).sum::<u64>();
        "positions.collect": items.positions(|x| x % 4 == 0).collect::<Vec<_>>();
        "filter.take_any.count":
            items.filter(|x| *x % 2 == 0).take(v.len() / 5).count()
            => items.filter(|x| *x % 2 == 0).take_any(v.len() / 5).count();
        "while_some.sum":
            items.map_while(|x| (!is_rare(x)).then(|| mix_bits(x))).sum::<u64>()
            => items.map(|x| (!is_rare(x)).then(|| mix_bits(x))).while_some().sum();
        "by_uniform_blocks.sum":
            items.map(mix_bits).sum::<u64>() => items.by_uniform_blocks(100_000).map(mix_bits).sum();
        "with_min_len.sum":
            items.map(mix_bits).sum::<u64>() => items.with_min_len(1024).map(mix_bits).sum();
        "with_max_len.sum":
            items.map(mix_bits).sum::<u64>() => items.with_max_len(1024).map(mix_bits).sum();
    });
}

#[inline]
fn xor_with_index((i, x): (usize, &u32)) -> u64 {
    mix_bits(x) ^ i as u64
}

#[inline]
fn add_to_histogram(mut counts: [u32; 256], x: &u32) -> [u32; 256] {
    counts[*x as usize % 256] += 1;
    counts
}

fn merge_histograms(a: [u32; 256], b: [u32; 256]) -> [u32; 256] {
    std::array::from_fn(|i| a[i] + b[i])
}

#[inline]
fn push_if_odd(mut odd_numbers: Vec<u32>, x: &u32) -> Vec<u32> {
    odd_numbers.extend((x % 2 == 1).then_some(x));
    odd_numbers
}
