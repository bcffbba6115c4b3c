//! The collections that `collect` can build.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::sync::Arc;

use itertools::{Either, Itertools};
use parlin_benches::Suite;

use super::{UP_TO_1M, UP_TO_16M, generate_integers, is_rare, mix_bits};

pub(super) fn run_cases(suite: &Suite<'_>) {
    grid!(suite, "target", UP_TO_16M, generate_integers, |v, items| {
        "two Vecs": items.map(|x| (x >> 1, mix_bits(x))).unzip::<_, _, Vec<_>, Vec<_>>();
        "Result of Vec":
            items.map(|x| if is_rare(x) { Err(*x) } else { Ok(x >> 1) }).collect::<Result<Vec<_>, _>>();
        "String of chars": items.map(|x| char::from(b'a' + (x % 26) as u8)).collect::<String>();
    });
    grid!(suite, "target", UP_TO_1M, generate_integers, |v, items| {
        "Vec, extended":
            extend_vec(|vec| vec.extend(items.map(mix_bits)))
            => extend_vec(|vec| vec.par_extend(items.map(mix_bits)));
        "Option of Vec": items.map(|x| (!is_rare(x)).then(|| mix_bits(x))).collect::<Option<Vec<_>>>();
        "partition":
            items.partition::<Vec<u32>, _>(|x| *x % 2 == 0) => items.partition(|x| *x % 2 == 0);
        "partition_map": items.partition_map::<Vec<_>, Vec<_>, _, _, _>(split_by_parity);
        "String of strs": items.map(|x| &"some words"[*x as usize % 8..]).collect::<String>();
        "String of Strings": items.map(|x| format!("{x:x} ")).collect::<String>();
        "HashMap": items.map(|x| (*x, x >> 1)).collect::<HashMap<_, _>>();
        "HashSet, 1000 distinct": items.map(|x| x % 1000).collect::<HashSet<_>>();
        "BTreeMap": items.map(|x| (*x, x >> 1)).collect::<BTreeMap<_, _>>();
        "BTreeSet, 1000 distinct": items.map(|x| x % 1000).collect::<BTreeSet<_>>();
        "VecDeque": items.map(mix_bits).collect::<VecDeque<_>>();
        "LinkedList": items.map(mix_bits).collect::<LinkedList<_>>();
        "Arc of a slice": items.map(mix_bits).collect::<Arc<[_]>>();
    });
}

fn extend_vec(extend: impl FnOnce(&mut Vec<u64>)) -> Vec<u64> {
    let mut vec = vec![1, 2, 3];
    extend(&mut vec);
    vec
}

#[inline]
fn split_by_parity(x: &u32) -> Either<u32, u64> {
    if x.is_multiple_of(2) { Either::Left(*x) } else { Either::Right(mix_bits(x)) }
}
