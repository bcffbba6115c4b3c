//! Expensive closures, large items, and items that own memory.

use std::collections::HashMap;

use fastrand::Rng;
use parlin_benches::Suite;

use super::{UP_TO_1M, UP_TO_10_000, generate_integers};
use crate::cases::{generate_vec, iterate_hash};

pub(super) fn run_cases(suite: &Suite<'_>) {
    let compute_hash = |x: &u32| iterate_hash((*x).into(), 100);
    grid!(suite, "costly", UP_TO_10_000, generate_integers, |v, items| {
        "map.max": items.map(compute_hash).max();
        "map.collect": items.map(compute_hash).collect::<Vec<_>>();
        "filter.collect": items.copied().filter(|x| compute_hash(x) % 3 == 0).collect::<Vec<_>>();
        "all": items.all(|x| compute_hash(x) != 1);
        "HashMap": items.map(|x| (*x, compute_hash(x))).collect::<HashMap<_, _>>();
    });
    grid!(suite, "large items", &[100, 10_000, 250_000], generate_records, |v, items| {
        "map.sum": items.map(|record| record[3] >> 32).sum::<u64>();
        "map.collect": items.map(|record| record.map(|field| field >> 1)).collect::<Vec<_>>();
        "filter.collect": items.filter(|record| record[0] % 2 == 0).copied().collect::<Vec<_>>();
        "max_by_key": items.copied().max_by_key(|record| record[5]);
        "reduce": items.copied().fold([0; 16], xor_records) => items.copied().reduce(|| [0; 16], xor_records);
    });
    grid!(suite, "strings", UP_TO_1M, generate_words, |v, items| {
        "map.sum": items.map(String::len).sum::<usize>();
        "max": items.max().cloned();
        "filter.count": items.filter(|word| word.contains("ab")).count();
        "map.collect": items.map(|word| word.to_uppercase()).collect::<Vec<_>>();
        "filter.cloned.collect": items.filter(|word| word.len() > 9).cloned().collect::<Vec<_>>();
        "map_init.sum":
            items.scan(String::new(), |buffer, word| Some(count_in_doubled_word(buffer, word))).sum::<usize>()
            => items.map_init(String::new, |buffer, word| count_in_doubled_word(buffer, word)).sum();
        "HashMap": items.map(|word| (word.clone(), word.len())).collect::<HashMap<_, _>>();
    });
    grid!(suite, "strings", UP_TO_1M, generate_words, |v| {
        "owned, filter.collect".consume_input():
            v.drain(..).filter(|word| word.len() > 4).collect::<Vec<_>>()
            => std::mem::take(v).into_par_iter().filter(|word| word.len() > 4).collect();
        "for_each, in place":
            v.iter_mut().for_each(|word| word.make_ascii_uppercase())
            => v.par_iter_mut().for_each(|word| word.make_ascii_uppercase());
    });
}

type Record = [u64; 16];

fn generate_records(len: usize) -> impl FnOnce(&mut Rng) -> Vec<Record> {
    generate_vec(len, |rng| std::array::from_fn(|_| rng.u64(..)))
}

#[inline]
fn xor_records(a: Record, b: Record) -> Record {
    std::array::from_fn(|i| a[i] ^ b[i])
}

fn generate_words(len: usize) -> impl FnOnce(&mut Rng) -> Vec<String> {
    generate_vec(len, |rng| (0..rng.u8(3..16)).map(|_| rng.lowercase()).collect())
}

fn count_in_doubled_word(buffer: &mut String, word: &str) -> usize {
    buffer.clear();
    buffer.extend([word, word]);
    buffer.bytes().filter(|byte| *byte > b'm').count()
}
