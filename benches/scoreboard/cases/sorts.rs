//! Sorts and selection. The `sort_grid` program has the other patterns and sizes.

use std::cmp::Reverse;

use fastrand::Rng;
use parlin_benches::{Suite, format_case_name};

use super::{MILLION, generate_vec};

const LEN: usize = 4 * MILLION;

/// A key and a payload.
type Record = (u64, u64);

fn generate_record(rng: &mut Rng) -> Record {
    (rng.u64(..), rng.u64(..))
}

fn generate_word(rng: &mut Rng) -> String {
    (0..rng.usize(8..24)).map(|_| rng.lowercase()).collect()
}

/// A string with a long prefix that it shares with many others.
fn generate_url(rng: &mut Rng) -> String {
    let host = rng.u8(..4);
    let category = rng.u8(..50);
    format!("https://www.example{host}.com/products/category/{category}/item?id={}", rng.u32(..))
}

/// A variant that modifies the input vector and returns it.
macro_rules! in_place {
    (|$items:ident| $operation:expr) => {
        move |$items| {
            $operation;
            std::mem::take($items)
        }
    };
}

pub(super) fn run_cases(suite: &Suite<'_>) {
    let integers =
        |name| suite.case(format_case_name(name, LEN), generate_vec(LEN, |rng| rng.u64(..)));
    let case = integers("sort_unstable, u64").sequential(in_place!(|v| v.sort_unstable()));
    add_rayon_and_parlin!(case.consume_input(), in_place!(|v| v.par_sort_unstable()))
        .headline(true)
        .run();

    let case = integers("sort, u64").sequential(in_place!(|v| v.sort()));
    add_rayon_and_parlin!(case.consume_input(), in_place!(|v| v.par_sort())).headline(true).run();

    macro_rules! run_unstable_case {
        ($name:literal, $len:expr, $generate:expr) => {
            let case = suite.case(format_case_name($name, $len), generate_vec($len, $generate));
            let case = case.consume_input().sequential(in_place!(|v| v.sort_unstable()));
            add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_unstable())).run();
        };
    }
    run_unstable_case!("sort_unstable, u32", LEN, |rng| rng.u32(..));
    run_unstable_case!("sort_unstable, 1,000 distinct u64", LEN, |rng| Rng::with_seed(
        rng.u64(..1000)
    )
    .u64(..));
    run_unstable_case!("sort_unstable, tuples", LEN, |rng| (rng.u32(..), Reverse(rng.i32(..))));
    run_unstable_case!("sort_unstable, URLs", MILLION, generate_url);

    let descending = |a: &u64, b: &u64| b.cmp(a);
    let case = integers("sort_unstable_by, u64").consume_input();
    let case = case.sequential(in_place!(|v| v.sort_unstable_by(descending)));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_unstable_by(descending)))
        .headline(true)
        .run();

    let records = |name| {
        suite.case(format_case_name(name, LEN), generate_vec(LEN, generate_record)).consume_input()
    };
    let by_key = |a: &Record, b: &Record| a.0.cmp(&b.0);
    let case = records("sort_by, records").sequential(in_place!(|v| v.sort_by(by_key)));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_by(by_key))).headline(true).run();

    let case = records("sort_unstable_by, records");
    let case = case.sequential(in_place!(|v| v.sort_unstable_by(by_key)));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_unstable_by(by_key))).headline(true).run();

    let case = records("sort_by_key, records").sequential(in_place!(|v| v.sort_by_key(|r| r.0)));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_by_key(|r| r.0))).run();

    let words = |name| {
        suite
            .case(format_case_name(name, MILLION), generate_vec(MILLION, generate_word))
            .consume_input()
    };
    let case = words("sort, strings").sequential(in_place!(|v| v.sort()));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort())).headline(true).run();

    let case = words("sort_unstable, strings").sequential(in_place!(|v| v.sort_unstable()));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_unstable())).headline(true).run();

    let checksum = |word: &String| word.bytes().fold(0_u32, |sum, b| sum.rotate_left(5) ^ b as u32);
    let case = words("sort_by_cached_key, strings");
    let case = case.sequential(in_place!(|v| v.sort_by_cached_key(checksum)));
    add_rayon_and_parlin!(case, in_place!(|v| v.par_sort_by_cached_key(checksum))).run();

    (suite.case(
        format_case_name("sort_floats, f64", LEN),
        generate_vec(LEN, |rng| rng.f64() - rng.f64()),
    ))
    .consume_input()
    .sequential(in_place!(|v| v.sort_unstable_by(f64::total_cmp)))
    .rayon(in_place!(|v| {
        use rayon::prelude::*;
        v.par_sort_unstable_by(f64::total_cmp)
    }))
    .parlin(in_place!(|v| {
        use parlin::prelude::*;
        v.par_sort_floats()
    }))
    .run();

    // rayon has no selection, so its variant calls std's, which is faster than a parallel sort.
    (suite.case(
        format_case_name("select_nth_unstable, median", LEN),
        generate_vec(LEN, |rng| rng.u64(..)),
    ))
    .consume_input()
    .sequential(|v| *v.select_nth_unstable(LEN / 2).1)
    .rayon(|v| *v.select_nth_unstable(LEN / 2).1)
    .parlin(|v| {
        use parlin::prelude::*;
        *v.par_select_nth_unstable(LEN / 2).1
    })
    .run();
}
