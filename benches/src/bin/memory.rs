//! Prints a Markdown table of the peak heap usage of one call, including its result, at two sizes.
//!
//! This is a separate program, because counting allocations would distort the scoreboard's times.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use fastrand::Rng;
use parlin_benches::queries::{KeyDistribution, QueryCases};
use parlin_benches::{Benchmark, Implementation, Selection, Suite};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// How many times larger the second input is.
const SIZE_FACTOR: usize = 10;
/// The peak is the greatest of this many calls, because it depends on the threads that take part.
const CALL_COUNT: usize = 5;

/// Measures the peak heap use of the sequential loop, rayon and parlin, at a size and at ten times that
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The number of items in the smaller input
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(100..))]
    len: u32,
}

fn main() -> Result<()> {
    let Arguments { selection, len } = Arguments::parse();
    let lens @ [small, large] = [len as usize, len as usize * SIZE_FACTOR];
    println!(
        "| KiB | Sequential, {small} | rayon | parlin | Sequential, {large} | rayon | parlin \
         | parlin's growth | Verdict |\n| --- |{} --- |",
        " ---: |".repeat(7)
    );
    let [small_rows, large_rows] = lens.map(|len| measure_cases(&selection, len));
    ensure!(
        small_rows.len() == large_rows.len(),
        "the filters {:?} select {} cases at length {small} and {} at length {large}",
        selection.filters,
        small_rows.len(),
        large_rows.len(),
    );
    for ((name, small), (_, large)) in small_rows.into_iter().zip(large_rows) {
        print_row(&name, small, large);
    }
    Ok(())
}

/// The bytes of the sequential loop, rayon and parlin.
type Peaks = [usize; 3];

/// Returns the name and the peaks of each selected case, for inputs of `len` items.
fn measure_cases(selection: &Selection, len: usize) -> Vec<(String, Peaks)> {
    let rows = RefCell::new(Vec::new());
    let handler = |benchmark: Benchmark<'_>| {
        let implementations =
            [Implementation::Sequential, Implementation::Rayon, Implementation::Parlin];
        let peaks = implementations.map(|implementation| {
            let variant = benchmark.find_variant(implementation);
            let mut peak = 0;
            let variant = variant.expect("each case has these three variants");
            for _ in 0..CALL_COUNT {
                (variant.run)(1, &mut |call| {
                    let before = ALLOCATOR.current_usage();
                    ALLOCATOR.reset_peak_usage();
                    call();
                    peak = peak.max(ALLOCATOR.peak_usage().saturating_sub(before));
                });
            }
            peak
        });
        rows.borrow_mut().push((benchmark.name, peaks));
    };
    run_cases(&Suite::new(selection, &handler), len);
    rows.into_inner()
}

fn print_row(name: &str, small: Peaks, large: Peaks) {
    // The tolerance of 1% plus 32 KiB covers the pool's own allocations.
    let exceeds = |bytes: usize, limit: usize| bytes > limit + limit / 100 + (32 << 10);
    let is_above_rayon = |[_, rayon, parlin]: Peaks| exceeds(parlin, rayon);
    let [sequential_before, _, before] = small;
    let [sequential_after, _, after] = large;
    // A result whose capacity is a power of two, as in `HashMap`, may itself outgrow the input.
    let max_growth = (sequential_after / sequential_before.max(1)).clamp(SIZE_FACTOR, 16);
    let findings = [
        (is_above_rayon(small) || is_above_rayon(large)).then_some("above rayon"),
        // The utilisation of buffers varies by about 10% with the size and the schedule.
        exceeds(after, before * max_growth * 11 / 10).then_some("outgrows the input"),
    ];
    let cells = [small, large].concat().into_iter().map(|bytes| bytes.div_ceil(1024).to_string());
    println!(
        "| {name} | {} | {:.1}x | {} |",
        cells.collect::<Vec<_>>().join(" | "),
        after.max(1) as f64 / before.max(1) as f64,
        findings.into_iter().flatten().collect::<Vec<_>>().join(", "),
    );
}

fn run_cases(suite: &Suite<'_>, len: usize) {
    /// Rows on a vector `v` of random items: a name, the sequential expression, and the parallel one.
    macro_rules! rows {
        ($item:expr, |$v:ident| $($name:literal: $sequential:expr => $parallel:expr;)*) => {$(
            suite
                .case($name, |rng| (0..len).map(|_| $item(rng)).collect::<Vec<_>>())
                .consume_input()
                .sequential(|$v| $sequential)
                .rayon(|$v| {
                    use rayon::prelude::*;
                    $parallel
                })
                .parlin(|$v| {
                    use parlin::prelude::*;
                    $parallel
                })
                .run();
        )*};
    }
    /// Rows whose chain has the same text for either kind of iterator.
    macro_rules! chains {
        ($item:expr, |$items:ident| $($name:literal: $chain:expr;)*) => {
            rows! { $item, |v| $($name:
                { let $items = v.iter().copied(); $chain }
                => { let $items = v.par_iter().copied(); $chain };
            )*}
        };
    }
    /// Rows that sort `v`.
    macro_rules! sorts {
        ($item:expr, $($name:literal: $sequential:ident => $parallel:ident($($by:expr)?);)*) => {
            rows! { $item, |v| $($name:
                { v.$sequential($($by)?); mem::take(v) } => { v.$parallel($($by)?); mem::take(v) };
            )*}
        };
    }
    let number = |rng: &mut Rng| rng.u64(..);
    let record = |rng: &mut Rng| (rng.u64(..), rng.u64(..));
    let word = |rng: &mut Rng| (0..rng.usize(8..24)).map(|_| rng.lowercase()).collect::<String>();
    let letter = |x: u64| char::from(b'a' + (x % 26) as u8);

    chains! { number, |items|
        "map.collect": items.map(|x| x >> 3).collect::<Vec<_>>();
        "filter.collect, all kept": items.filter(|x| *x != 0).collect::<Vec<_>>();
        "filter.collect, half kept": items.filter(|x| x % 2 == 0).collect::<Vec<_>>();
        "filter.collect, one in 1000 kept": items.filter(|x| x % 1000 == 0).collect::<Vec<_>>();
        "filter.collect, a tenth of 128-byte items":
            items.map(|x| [x; 16]).filter(|x| x[0] % 10 == 0).collect::<Vec<_>>();
        "flat_map.collect, ranges of 0 to 7": items.flat_map(|x| 0..x % 8).collect::<Vec<_>>();
        "collect, Option of Vec": items.map(|x| x.checked_add(1)).collect::<Option<Vec<_>>>();
        "unzip": items.map(|x| (x, x as u32)).unzip::<_, _, Vec<_>, Vec<_>>();
        "partition": {
            let sides: (Vec<_>, Vec<_>) = items.partition(|x| x % 2 == 0);
            sides
        };
        "collect, String of chars": items.map(letter).collect::<String>();
        "collect, String of Strings": items.map(|x| (x % 1000).to_string()).collect::<String>();
        "collect, HashMap": items.map(|x| (x, x)).collect::<HashMap<_, _>>();
        "collect, HashSet of 1000 keys": items.map(|x| x % 1000).collect::<HashSet<_>>();
        "collect, BTreeMap": items.map(|x| (x, x)).collect::<BTreeMap<_, _>>();
    }
    rows! { number, |v|
        "flat_map_iter.collect, ranges of 0 to 7":
            v.iter().flat_map(|x| 0..x % 8).collect::<Vec<_>>()
            => v.par_iter().flat_map_iter(|x| 0..x % 8).collect();
        "par_bridge.sum":
            v.iter().map(|x| x >> 32).sum::<u64>() => v.iter().par_bridge().map(|x| x >> 32).sum();
        "par_bridge.collect":
            v.iter().map(|x| x >> 3).collect::<Vec<_>>().len()
            => v.iter().par_bridge().map(|x| x >> 3).collect::<Vec<_>>().len();
    }
    sorts! { number,
        "sort_unstable, u64": sort_unstable => par_sort_unstable();
        "sort, u64": sort => par_sort();
    }
    sorts! { record,
        "sort_unstable_by, records": sort_unstable_by => par_sort_unstable_by(|a, b| b.cmp(a));
        "sort_by, records": sort_by => par_sort_by(|a, b| a.0.cmp(&b.0));
        "sort_by_key, records": sort_by_key => par_sort_by_key(|r| r.0);
        "sort_by_cached_key, records": sort_by_cached_key => par_sort_by_cached_key(|r| r.0);
    }
    sorts! { word,
        "sort_unstable, strings": sort_unstable => par_sort_unstable();
        "sort, strings": sort => par_sort();
    }

    for key_count in [1000, len / 4] {
        let cases = QueryCases::new(suite, len, key_count);
        cases.run_count_by::<u64>();
        cases.run_group_by::<u64>();
    }
    let cases = QueryCases::new(suite, len, len / 4);
    cases.with_distribution(KeyDistribution::Sparse).run_count_by::<u64>();
    cases.run_distinct::<u64>();
    cases.run_distinct::<&str>();
    cases.run_join::<u64>();
    cases.run_top_ten::<u64>();
    cases.run_scan();
    parlin_benches::interfaces::run_cases(suite, len);
}
