//! Cases for the keyed reductions, joins, selections, fallible queries, byte lines and priorities, at
//! any input length. The scoreboard measures their time, and the `memory` program their heap usage.
//!
//! Each function is `#[inline]`, so it is compiled only in the programs that call it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use parlin::io::{LineBlock, LineBlocks};

use crate::queries::{Row, UnorderedResult, aggregate_rows, aggregate_with_rayon, append_group};
use crate::suite::{Suite, format_case_name};

/// Runs a case with an expression for the sequential loop, for rayon and for parlin.
macro_rules! case {
    ($suite:ident, $name:literal, $len:ident, $input:expr, |$v:pat_param| $sequential:expr, $rayon:expr, $parlin:expr $(,)?) => {
        ($suite.case(format_case_name(concat!("interface: ", $name), $len), $input))
            .sequential(|$v| $sequential)
            .rayon(|$v| {
                #[allow(unused_imports)]
                use rayon::prelude::*;
                $rayon
            })
            .parlin(|$v| {
                use parlin::prelude::*;
                $parlin
            })
            .run()
    };
}

/// Runs every case on an input of `len` items.
#[inline]
pub fn run_cases(suite: &Suite<'_>, len: usize) {
    run_reductions(suite, len);
    run_joins(suite, len);
    run_orders(suite, len);
    run_line_sources(suite, len);
    run_other_cases(suite, len);
}

fn generate_rows(rng: &mut Rng, row_count: usize, key_count: usize) -> Vec<Row<u64>> {
    (0..row_count).map(|_| (rng.u64(..key_count as u64), rng.u32(..1000))).collect()
}

#[inline]
fn run_reductions(suite: &Suite<'_>, len: usize) {
    use UnorderedResult::{List, Map};
    let input = |rng: &mut Rng| generate_rows(rng, len, (len / 10).min(1000));

    let add = |sum: &mut u64, value: u32| *sum += u64::from(value);
    case!(
        suite,
        "sum_by",
        len,
        input,
        |rows| Map(aggregate_rows(rows, add)),
        Map(aggregate_with_rayon(rows, add, |sum, other| *sum += other)),
        List(rows.par_iter().sum_by(|row| row.0, |row| u64::from(row.1)).collect()),
    );

    // The sums are integers below 2^53, so every grouping gives the same average.
    let add =
        |total: &mut (f64, f64), value: u32| *total = (total.0 + f64::from(value), total.1 + 1.0);
    let merge =
        |total: &mut (f64, f64), other: (f64, f64)| *total = (total.0 + other.0, total.1 + other.1);
    let divide = |totals: HashMap<u64, (f64, f64)>| {
        Map(totals.into_iter().map(|(key, (sum, count))| (key, sum / count)).collect())
    };
    case!(
        suite,
        "average_by",
        len,
        input,
        |rows| divide(aggregate_rows(rows, add)),
        divide(aggregate_with_rayon(rows, add, merge)),
        List(rows.par_iter().average_by(|row| row.0, |row| f64::from(row.1)).collect()),
    );

    let raise = |max: &mut u32, value: u32| *max = value.max(*max);
    case!(
        suite,
        "reduce_by",
        len,
        input,
        |rows| Map(aggregate_rows(rows, raise)),
        Map(aggregate_with_rayon(rows, raise, raise)),
        List(
            rows.par_iter().copied().reduce_by(|row| row.0, Ord::max).map(|(_, row)| row).collect()
        ),
    );
}

/// The right side has one row for 16 of the left. About 40% of the left rows have a match, and half of
/// the right ones.
#[inline]
fn run_joins(suite: &Suite<'_>, len: usize) {
    let input =
        |rng: &mut Rng| (generate_rows(rng, len, len / 16), generate_rows(rng, len / 16, len / 8));
    let get_key = |row: &Row<u64>| row.0;
    let get_value = |row: Row<u64>| u64::from(row.1);
    let collect_keys = |rows: &[Row<u64>]| HashSet::from_iter(rows.iter().map(get_key));

    for is_match_kept in [true, false] {
        let name =
            if is_match_kept { "interface: semi_join.sum" } else { "interface: anti_join.sum" };
        (suite.case(format_case_name(name, len), input))
            .sequential(|(left, right)| {
                let keys = collect_keys(right);
                let kept =
                    left.iter().copied().filter(|row| keys.contains(&row.0) == is_match_kept);
                kept.map(get_value).sum::<u64>()
            })
            .rayon(|(left, right)| {
                use rayon::prelude::*;
                let keys = collect_keys(right);
                let kept =
                    left.par_iter().copied().filter(|row| keys.contains(&row.0) == is_match_kept);
                kept.map(get_value).sum()
            })
            .parlin(|(left, right)| {
                use parlin::prelude::*;
                let [left, right] = [left, right].map(|rows| rows.par_iter().copied());
                match is_match_kept {
                    true => left.semi_join(right, get_key, get_key).map(get_value).sum(),
                    false => left.anti_join(right, get_key, get_key).map(get_value).sum(),
                }
            })
            .run();
    }

    let build_index = |rows: &[Row<u64>]| aggregate_with_rayon(rows, Vec::push, append_group);
    let count_matches =
        |index: &HashMap<u64, Vec<u32>>, row: &Row<u64>| index.get(&row.0).map_or(0, Vec::len);
    case!(
        suite,
        "to_lookup, probed",
        len,
        input,
        |(left, right)| {
            let index = aggregate_rows(right, Vec::push);
            left.iter().map(|row| count_matches(&index, row)).sum::<usize>()
        },
        {
            let index = build_index(right);
            left.par_iter().map(|row| count_matches(&index, row)).sum()
        },
        {
            let lookup = right.par_iter().copied().to_lookup(get_key);
            left.par_iter().map(|row| lookup.get(&row.0).len()).sum()
        },
    );

    for min_outputs_per_left_row in [0, 1] {
        let name =
            ["interface: right_join.count", "interface: full_join.count"][min_outputs_per_left_row];
        let probe = |index: &OuterJoinIndex, row: &Row<u64>| {
            index.probe(row.0).max(min_outputs_per_left_row)
        };
        (suite.case(format_case_name(name, len), input))
            .sequential(|(left, right)| {
                let index = OuterJoinIndex::new(right);
                left.iter().map(|row| probe(&index, row)).sum::<usize>()
                    + index.count_unmatched_rows()
            })
            .rayon(|(left, right)| {
                use rayon::prelude::*;
                let index = OuterJoinIndex::new(right);
                left.par_iter().map(|row| probe(&index, row)).sum::<usize>()
                    + index.count_unmatched_rows()
            })
            .parlin(|(left, right)| {
                use parlin::prelude::*;
                let [left, right] = [left, right].map(|rows| rows.par_iter().copied());
                match min_outputs_per_left_row {
                    0 => left.right_join(right, get_key, get_key).count(),
                    _ => left.full_join(right, get_key, get_key).count(),
                }
            })
            .run();
    }

    // The first row of each key, in order. rayon has no ordered form, so its variant sorts.
    case!(
        suite,
        "union_by",
        len,
        input,
        |(left, right)| {
            let mut keys = HashSet::default();
            left.iter().chain(&*right).copied().filter(|row| keys.insert(row.0)).collect_vec()
        },
        {
            let rows = left.par_iter().chain(&*right).copied().enumerate();
            let insert = |mut first_rows: HashMap<_, _>, (index, row): (usize, Row<u64>)| {
                first_rows.entry(row.0).or_insert((index, row));
                first_rows
            };
            let maps = rows
                .with_min_len(len.div_ceil(rayon::current_num_threads()))
                .fold(HashMap::default, insert);
            let merged = maps.reduce_with(|left, right| right.into_values().fold(left, insert));
            let mut first_rows = merged.unwrap_or_default().into_values().collect_vec();
            first_rows.par_sort_unstable_by_key(|(index, _)| *index);
            first_rows.into_iter().map(|(_, row)| row).collect()
        },
        left.par_iter().copied().union_by(right.par_iter().copied(), get_key).collect(),
    );
}

/// The hand-written build side of an outer join: the rows of each key, and whether it was probed.
struct OuterJoinIndex(HashMap<u64, (Vec<u32>, AtomicBool)>);

impl OuterJoinIndex {
    fn new(rows: &[Row<u64>]) -> Self {
        Self(aggregate_rows(rows, |(values, _): &mut (Vec<u32>, AtomicBool), value| {
            values.push(value)
        }))
    }

    /// Returns the number of rows with `key`.
    #[inline]
    fn probe(&self, key: u64) -> usize {
        let Some((values, is_matched)) = self.0.get(&key) else { return 0 };
        // The load keeps the cache line shared between the threads.
        if !is_matched.load(Relaxed) {
            is_matched.store(true, Relaxed);
        }
        values.len()
    }

    fn count_unmatched_rows(&self) -> usize {
        self.0
            .values()
            .filter(|(_, is_matched)| !is_matched.load(Relaxed))
            .map(|(values, _)| values.len())
            .sum()
    }
}

#[inline]
fn run_orders(suite: &Suite<'_>, len: usize) {
    let input = |rng: &mut Rng| (0..len).map(|_| rng.u32(..)).collect_vec();
    case!(
        suite,
        "order.collect",
        len,
        input,
        |numbers| numbers.iter().copied().sorted_unstable().collect_vec(),
        {
            let mut sorted: Vec<_> = numbers.par_iter().copied().collect();
            sorted.par_sort_unstable();
            sorted
        },
        numbers.par_iter().copied().order().collect(),
    );
    // rayon has no selection, so its variant calls std's.
    case!(
        suite,
        "order_descending.nth, median",
        len,
        input,
        |numbers| Some(*numbers.clone().select_nth_unstable(len - 1 - len / 2).1),
        Some(
            *numbers
                .par_iter()
                .copied()
                .collect::<Vec<_>>()
                .select_nth_unstable(len - 1 - len / 2)
                .1
        ),
        numbers.par_iter().copied().order_descending().nth(len / 2),
    );
}

/// The input has `len` bytes.
#[inline]
fn run_line_sources(suite: &Suite<'_>, len: usize) {
    let input = |rng: &mut Rng| {
        (0..len).map(|_| if rng.u8(..40) == 0 { b'\n' } else { b'x' }).collect_vec()
    };
    let is_newline = |byte: &u8| *byte == b'\n';
    case!(
        suite,
        "par_lines of bytes",
        len,
        input,
        |bytes| bytes.split(is_newline).map(<[u8]>::len).max(),
        bytes.par_split(is_newline).map(<[u8]>::len).max(),
        bytes.par_lines().map(<[u8]>::len).max(),
    );
    // rayon has no reader of its own, so its variant bridges parlin's sequential one.
    let find_longest_line =
        |block: io::Result<LineBlock>| block.ok()?.lines().map(<[u8]>::len).max();
    case!(
        suite,
        "par_line_blocks",
        len,
        input,
        |bytes| LineBlocks::new(&bytes[..]).map(find_longest_line).max(),
        LineBlocks::new(&bytes[..]).par_bridge().map(find_longest_line).max(),
        parlin::io::par_line_blocks(&bytes[..]).map(find_longest_line).max(),
    );
}

#[inline]
fn run_other_cases(suite: &Suite<'_>, len: usize) {
    let input = |rng: &mut Rng| (0..len).map(|_| rng.u32(1..)).collect_vec();
    let validate = |number: &u32| if *number == 0 { Err(()) } else { Ok(u64::from(*number)) };
    case!(
        suite,
        "process_results.sum",
        len,
        input,
        |numbers| numbers.iter().map(validate).process_results(|valid| valid.sum::<u64>()),
        numbers.par_iter().map(validate).try_reduce(|| 0, |a, b| Ok(a + b)),
        numbers.par_iter().map(validate).process_results(|valid| valid.sum()),
    );
    let mix_bits = |number: &u32| u64::from(number ^ (number >> 7));
    case!(
        suite,
        "with_priority, map.sum",
        len,
        input,
        |numbers| numbers.iter().map(mix_bits).sum::<u64>(),
        numbers.par_iter().map(mix_bits).sum(),
        parlin::with_priority(parlin::task::Priority::High, || numbers
            .par_iter()
            .map(mix_bits)
            .sum()),
    );
    case!(
        suite,
        "std::range::Range",
        len,
        |_| len as u32,
        |&mut end| (0..end).map(|number| mix_bits(&number)).sum::<u64>(),
        (0..end).into_par_iter().map(|number| mix_bits(&number)).sum(),
        std::range::Range { start: 0, end }.into_par_iter().map(|number| mix_bits(&number)).sum(),
    );
}
