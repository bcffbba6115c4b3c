//! The sources.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hint::black_box;

use fastrand::Rng;
use itertools::izip;
use parlin_benches::Suite;

use super::{UP_TO_1M, UP_TO_16M, generate_integers, mix_bits};
use crate::cases::iterate_hash;

pub(super) fn run_cases(suite: &Suite<'_>) {
    run_ranges(suite);
    run_slices(suite);
    run_strings(suite);
    run_collections(suite);
}

fn run_ranges(suite: &Suite<'_>) {
    let end = |len| move |_: &mut Rng| len as u32;
    grid!(suite, "source", UP_TO_16M, end, |n| {
        "range":
            (0..*n).map(|i| mix_bits(&i)).sum::<u64>()
            => (0..*n).into_par_iter().map(|i| mix_bits(&i)).sum();
    });
    grid!(suite, "source", UP_TO_1M, end, |n| {
        "inclusive range of u64":
            (1..=u64::from(*n)).filter(|i| i * i % 7 == 1).count()
            => (1..=u64::from(*n)).into_par_iter().filter(|i| i * i % 7 == 1).count();
        "repeat_n":
            std::iter::repeat_n(black_box(7_u64), *n as usize).collect::<Vec<_>>()
            => lib::iter::repeat_n(black_box(7_u64), *n as usize).collect();
    });
}

fn run_slices(suite: &Suite<'_>) {
    let sum_slice = |part: &[u32]| part.iter().map(|n| u64::from(*n)).sum::<u64>();
    grid!(suite, "source", UP_TO_1M, generate_integers, |v| {
        "range that indexes":
            (1..v.len()).map(|i| v[i] ^ v[i - 1]).collect::<Vec<_>>()
            => (1..v.len()).into_par_iter().map(|i| v[i] ^ v[i - 1]).collect();
        "owned Vec".consume_input():
            std::mem::take(v).into_iter().map(|x| mix_bits(&x)).collect::<Vec<_>>()
            => std::mem::take(v).into_par_iter().map(|x| mix_bits(&x)).collect();
        "drain".consume_input():
            v.drain(10..).map(|x| x ^ (x >> 3)).max() => v.par_drain(10..).map(|x| x ^ (x >> 3)).max();
        "chunks of 12": v.chunks(12).map(sum_slice).max() => v.par_chunks(12).map(sum_slice).max();
        "chunks of 1024": v.chunks(1024).map(sum_slice).max() => v.par_chunks(1024).map(sum_slice).max();
        "chunks_exact_mut of 3":
            v.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2))
            => v.par_chunks_exact_mut(3).for_each(|pixel| pixel.swap(0, 2));
        "chunks_mut of 4, numbered":
            v.chunks_mut(4).enumerate().for_each(|(i, pixel)| pixel[1] = pixel[0] ^ i as u32)
            => v.par_chunks_mut(4).enumerate().for_each(|(i, pixel)| pixel[1] = pixel[0] ^ i as u32);
        "windows of 2":
            v.windows(2).filter(|w| w[0] < w[1]).count() => v.par_windows(2).filter(|w| w[0] < w[1]).count();
        "slice split":
            v.split(|n| n % 32 == 0).map(<[u32]>::len).max()
            => v.par_split(|n| n % 32 == 0).map(<[u32]>::len).max();
        "chunk_by":
            v.chunk_by(|a, b| a / 8 <= *b).map(<[u32]>::len).max()
            => v.par_chunk_by(|a, b| a / 8 <= *b).map(<[u32]>::len).max();
    });
    let generate_three_vecs =
        |len| move |rng: &mut Rng| [(); 3].map(|()| generate_integers(len)(rng));
    grid!(suite, "source", UP_TO_1M, generate_three_vecs, |v| {
        "tuple of 3":
            { let [a, b, c] = v; izip!(a, &*b, &*c).for_each(|(a, b, c)| *a ^= b & c) }
            => { let [a, b, c] = v; (a, &*b, &*c).into_par_iter().for_each(|(a, b, c)| *a ^= b & c) };
    });
}

/// Words of 1 to 9 letters, a few of them not ASCII, in lines of about ten words.
fn generate_text(len: usize) -> impl FnOnce(&mut Rng) -> String {
    move |rng| {
        let mut text = String::new();
        while text.len() < len {
            let letters = 0..rng.u8(1..10);
            text.extend(letters.map(|_| if rng.u8(..50) == 0 { 'é' } else { rng.lowercase() }));
            text.push_str(["\n", ", ", " "][rng.usize(..10).min(2)]);
        }
        text
    }
}

fn run_strings(suite: &Suite<'_>) {
    grid!(suite, "text", UP_TO_16M, generate_text, |s| {
        "lines": s.lines().map(str::len).max() => s.par_lines().map(str::len).max();
        "split by a char": s.split(' ').map(str::len).max() => s.par_split(' ').map(str::len).max();
    });
    grid!(suite, "text", UP_TO_1M, generate_text, |s| {
        "lines.collect":
            black_box(s.lines().collect::<Vec<_>>()).len()
            => black_box(s.par_lines().collect::<Vec<_>>()).len();
        "split by a closure":
            s.split(|c| c < 'a').map(str::len).max() => s.par_split(|c| c < 'a').map(str::len).max();
        "split_whitespace": s.split_whitespace().count() => s.par_split_whitespace().count();
        "matches": s.matches('e').count() => s.par_matches('e').count();
        "chars": s.chars().filter(|c| *c > 'm').count() => s.par_chars().filter(|c| *c > 'm').count();
        "chars to a String":
            s.chars().map(|c| c.to_ascii_uppercase()).collect::<String>()
            => s.par_chars().map(|c| c.to_ascii_uppercase()).collect();
        "bytes": s.bytes().filter(|b| *b == b' ').count() => s.par_bytes().filter(|b| *b == b' ').count();
    });
    let ascii = |len| move |rng: &mut Rng| generate_text(len)(rng).replace('é', "e");
    grid!(suite, "text", UP_TO_1M, ascii, |s| {
        "chars of ASCII":
            s.chars().filter(|c| *c > 'm').count() => s.par_chars().filter(|c| *c > 'm').count();
    });
    let greek =
        |len| move |rng: &mut Rng| generate_text(len)(rng).replace(char::is_alphabetic, "λ");
    grid!(suite, "text", UP_TO_1M, greek, |s| {
        "split Greek by a closure":
            s.split(|c| c < 'a').map(str::len).max() => s.par_split(|c| c < 'a').map(str::len).max();
    });
    let one_line = |len| move |_: &mut Rng| "x".repeat(len);
    grid!(suite, "text", UP_TO_1M, one_line, |s| {
        "one long line": s.lines().count() => s.par_lines().count();
    });
}

fn run_collections(suite: &Suite<'_>) {
    fn generate_map<C: FromIterator<(usize, u32)>>(len: usize) -> impl FnOnce(&mut Rng) -> C {
        move |rng| generate_integers(len)(rng).into_iter().enumerate().collect()
    }
    let generate_wrapped_deque = |len| {
        move |rng: &mut Rng| {
            let mut queue = VecDeque::from(generate_integers(len)(rng));
            queue.rotate_left(len / 3);
            queue
        }
    };
    grid!(suite, "source", UP_TO_1M, generate_wrapped_deque, |queue, items| {
        "VecDeque": items.map(|n| n ^ (n >> 3)).max();
    });
    grid!(suite, "source", UP_TO_1M, generate_map::<HashMap<_, _>>, |map, items| {
        "HashMap": items.map(|(_, n)| iterate_hash((*n).into(), 8)).max();
    });
    grid!(suite, "source", UP_TO_1M, generate_map::<BTreeMap<_, _>>, |map, items| {
        "BTreeMap": items.map(|(_, n)| iterate_hash((*n).into(), 8)).max();
    });
}
