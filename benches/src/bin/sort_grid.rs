//! Prints a Markdown table of the sorts' speed on each pattern and size of input.
//!
//! A cell is rayon's time over parlin's, then std's over parlin's. For one thread, set
//! `PARLIN_NUM_THREADS` and `RAYON_NUM_THREADS` to 1.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use fastrand::Rng;
use parlin::slice::ParallelSliceMut as Parlin;
use parlin_benches::Selection;
use parlin_benches::timing::median;
use rayon::slice::ParallelSliceMut as Rayon;

/// Times the sorts on a grid of patterns and sizes
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The lengths of the inputs
    #[arg(long, value_delimiter = ',', default_value = "100,1000,10000,100000,1000000,10000000")]
    sizes: Vec<usize>,
    /// How many times each variant runs
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Call each library's sorts from inside its own pool
    #[arg(long)]
    in_pool: bool,
}

/// `pattern(rng, index, len)` is the key at `index` in an input of `len` items.
type Pattern = fn(&mut Rng, u64, u64) -> u64;

const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

const PATTERNS: [(&str, Pattern); 11] = [
    ("random", |rng, _, _| rng.u64(..)),
    ("sorted", |_, index, _| index),
    ("reversed", |_, index, len| len - index),
    ("sawtooth", |_, index, len| index % (len / 10).max(1)),
    // All runs of a sawtooth are equal, so on short inputs the branch predictor learns them.
    ("ragged sawtooth", |rng, index, len| index % (len / 10).max(1) * 1000 + rng.u64(..1000)),
    ("all equal", |_, _, _| 7),
    ("few distinct", |rng, _, _| rng.u64(..8).wrapping_mul(HASH_MULTIPLIER)),
    ("narrow", |rng, _, _| rng.u64(..1000)),
    ("around zero", |rng, _, _| (rng.i64(-1 << 20..1 << 20) + rng.i64(-1 << 20..1 << 20)) as u64),
    ("skewed", |rng, _, _| rng.u64(..) >> rng.u32(..64)),
    ("clustered", |rng, _, _| rng.u64(..12).wrapping_mul(HASH_MULTIPLIER) ^ rng.u64(..1 << 24)),
];

/// Short inputs are sorted in batches of about this many items. All inputs of a batch differ.
const BATCH_LEN: usize = 100_000;
/// Up to this length, an untimed run makes the allocator's state independent of the previous variant.
/// The buffers of a longer input are mapped anew for each sort.
const MAX_WARM_UP_LEN: usize = 2_000_000;
/// Lets one variant's threads park before the next variant starts.
const PAUSE: Duration = Duration::from_millis(1);

type Record = (i64, [u32; 4]);

/// std's sort, rayon's and parlin's.
type SortVariants<T> = [fn(&mut [T]); 3];

macro_rules! variants {
    ($std:ident, $parallel:ident $(, $argument:expr)?) => {[
        |items| items.$std($($argument)?),
        |items| Rayon::$parallel(items $(, $argument)?),
        |items| Parlin::$parallel(items $(, $argument)?),
    ]};
}

fn main() {
    let grid = Arguments::parse();
    let sizes: Vec<_> = grid.sizes.iter().map(usize::to_string).collect();
    println!("| Case | {} |\n| --- |{}", sizes.join(" | "), " ---: |".repeat(sizes.len()));

    let integer = u64::cast_signed;
    grid.print_rows("integers, stable", integer, variants!(sort, par_sort));
    grid.print_rows("integers, unstable", integer, variants!(sort_unstable, par_sort_unstable));

    let narrow = |key| key as u32;
    grid.print_rows("u32, unstable", narrow, variants!(sort_unstable, par_sort_unstable));
    // Equal floats have equal bits, as none is a NaN or a negative zero.
    let float = |key| (f64::from(key as u32) - (key >> 32) as f64) / f64::from(u32::MAX);
    let by_total_order: SortVariants<f64> = [
        |items| items.sort_unstable_by(f64::total_cmp),
        |items| Rayon::par_sort_unstable_by(items, f64::total_cmp),
        Parlin::par_sort_floats,
    ];
    grid.print_rows("f64, unstable", float, by_total_order);

    // Equal keys make equal records, so that the unstable sorts' results can be compared.
    let record = |key: u64| (key.cast_signed(), [key as u32; 4]);
    let by_comparator: SortVariants<Record> = variants!(sort_by, par_sort_by, |a, b| a.0.cmp(&b.0));
    grid.print_rows("records, stable", record, by_comparator);
    let by_comparator: SortVariants<Record> =
        variants!(sort_unstable_by, par_sort_unstable_by, |a, b| a.0.cmp(&b.0));
    grid.print_rows("records, unstable", record, by_comparator);
    grid.print_rows("keyed, stable", record, variants!(sort_by_key, par_sort_by_key, |r| r.0));
    let by_key: SortVariants<Record> =
        variants!(sort_unstable_by_key, par_sort_unstable_by_key, |r| r.0);
    grid.print_rows("keyed, unstable", record, by_key);

    let string = |key| format!("{key:016x}");
    grid.print_rows("strings, stable", string, variants!(sort, par_sort));
    grid.print_rows("strings, unstable", string, variants!(sort_unstable, par_sort_unstable));
    let by_comparator: SortVariants<String> = variants!(sort_by, par_sort_by, |a, b| b.cmp(a));
    grid.print_rows("strings by comparator, stable", string, by_comparator);
}

impl Arguments {
    fn print_rows<T: Clone + PartialEq + Send>(
        &self,
        kind: &str,
        item: fn(u64) -> T,
        variants: SortVariants<T>,
    ) {
        let seed = &self.selection.seed;
        for (pattern_name, pattern) in PATTERNS {
            let name = format!("{kind}, {pattern_name}");
            if !self.selection.includes(&name) {
                continue;
            }
            let rng = &mut Rng::with_seed(*seed);
            let cell = |&len: &usize| {
                let positions = (0..len as u64).cycle().take(BATCH_LEN.next_multiple_of(len));
                let batch: Vec<_> =
                    positions.map(|index| item(pattern(rng, index, len as u64))).collect();
                let [std, rayon, parlin] = self.time_variants(&batch, len, variants);
                format!("{:.2} / {:.2}", rayon / parlin, std / parlin)
            };
            println!(
                "| {name} | {} |",
                self.sizes.iter().map(cell).collect::<Vec<_>>().join(" | ")
            );
        }
    }

    /// Each variant's median time to sort each `len` items of the batch.
    fn time_variants<T: Clone + PartialEq + Send>(
        &self,
        batch: &[T],
        len: usize,
        variants: SortVariants<T>,
    ) -> [f64; 3] {
        let mut samples = [const { Vec::new() }; 3];
        let mut expected = None;
        for _ in 0..self.rounds {
            for (index, (sort, samples)) in variants.iter().zip(&mut samples).enumerate() {
                if batch.len() <= MAX_WARM_UP_LEN {
                    black_box(&mut batch.to_vec()).chunks_mut(len).for_each(sort);
                }
                let mut items = batch.to_vec();
                let mut time_batch = || {
                    thread::sleep(PAUSE);
                    let start = Instant::now();
                    black_box(&mut items).chunks_mut(len).for_each(sort);
                    start.elapsed().as_secs_f64()
                };
                samples.push(match (self.in_pool, index) {
                    (true, 1) => rayon::scope(|_| time_batch()),
                    (true, 2) => parlin::scope(|_| time_batch()),
                    _ => time_batch(),
                });
                match &expected {
                    None => expected = Some(items),
                    Some(expected) => assert!(items == *expected, "a result differs from std's"),
                }
            }
        }
        samples.map(|samples| median(samples.into_iter()))
    }
}
