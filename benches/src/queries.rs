//! The query operators, beside hand-written rayon plans that use the same hasher.
//!
//! rayon's results are unordered hash maps. parlin's results are in order of first appearance.
//!
//! Each method is generic or `#[inline]`, so it is compiled only in the programs that call it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::suite::{Suite, format_case_name, format_count};

/// A key type.
pub trait Key: Copy + Hash + Ord + Send + Sync {
    const NAME: &str;

    /// Returns one key for each of `numbers`.
    fn create_column(numbers: impl Iterator<Item = u64>) -> Vec<Self>;
}

impl Key for u64 {
    const NAME: &str = "integer";

    fn create_column(numbers: impl Iterator<Item = u64>) -> Vec<Self> {
        numbers.collect()
    }
}

impl Key for &'static str {
    const NAME: &'static str = "string";

    /// The keys are slices of one leaked string.
    fn create_column(numbers: impl Iterator<Item = u64>) -> Vec<Self> {
        numbers.map(|number| format!("user-{number}")).join(" ").leak().split(' ').collect()
    }
}

/// How the rows' keys are drawn from `key_count` values.
#[derive(Clone, Copy, Debug)]
pub enum KeyDistribution {
    /// Uniform over `0..key_count`.
    Dense,
    /// Uniform over values that are spread across all of `u64`.
    Sparse,
    /// Ascending through `0..key_count`, so equal keys are adjacent.
    Clustered,
}

/// The cases for inputs of `row_count` rows with `key_count` possible keys.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "a suite holds a closure")]
pub struct QueryCases<'a> {
    pub suite: &'a Suite<'a>,
    pub row_count: usize,
    pub key_count: usize,
    pub distribution: KeyDistribution,
}

pub(crate) type Row<K> = (K, u32);

/// A result that is compared without regard to order.
pub(crate) enum UnorderedResult<K, V> {
    Map(HashMap<K, V>),
    List(Vec<(K, V)>),
}

impl<K: Hash + Eq, V: PartialEq> PartialEq for UnorderedResult<K, V> {
    /// `other` is the sequential result.
    fn eq(&self, other: &Self) -> bool {
        let Self::Map(expected) = other else { return false };
        match self {
            Self::Map(map) => map == expected,
            Self::List(list) => {
                list.len() == expected.len()
                    && list.iter().all(|(key, value)| expected.get(key) == Some(value))
            }
        }
    }
}

pub(crate) fn aggregate_rows<K: Key, V: Default>(
    rows: &[Row<K>],
    add: impl Fn(&mut V, u32),
) -> HashMap<K, V> {
    let mut map = HashMap::default();
    for (key, value) in rows {
        add(map.entry(*key).or_default(), *value);
    }
    map
}

/// It has one map for each thread. `fold`, with one for each of rayon's splits, takes twice as long.
pub(crate) fn aggregate_with_rayon<K: Key, V: Default + Send>(
    rows: &[Row<K>],
    add: impl Fn(&mut V, u32) + Sync,
    merge: impl Fn(&mut V, V) + Sync,
) -> HashMap<K, V> {
    use rayon::prelude::*;
    let merge_maps = |mut map: HashMap<K, V>, right_part: HashMap<K, V>| {
        for (key, value) in right_part {
            merge(map.entry(key).or_default(), value);
        }
        map
    };
    let chunk_len = rows.len().div_ceil(rayon::current_num_threads()).max(1);
    let maps = rows.par_chunks(chunk_len).map(|rows| aggregate_rows(rows, &add));
    maps.reduce_with(merge_maps).unwrap_or_default()
}

pub(crate) fn append_group(group: &mut Vec<u32>, mut right_part: Vec<u32>) {
    if group.is_empty() { *group = right_part } else { group.append(&mut right_part) }
}

fn join_rows<K: Key>(left: &[Row<K>], right: &[Row<K>]) -> Vec<[u32; 2]> {
    use parlin::prelude::*;
    let pairs = left.par_iter().join(right.par_iter().copied(), |row| row.0, |row| row.0);
    pairs.map(|(left, right)| [left.1, right.1]).collect()
}

impl<'a> QueryCases<'a> {
    /// The cases with dense keys.
    pub fn new(suite: &'a Suite<'a>, row_count: usize, key_count: usize) -> Self {
        Self { suite, row_count, key_count, distribution: KeyDistribution::Dense }
    }

    pub fn with_distribution(self, distribution: KeyDistribution) -> Self {
        Self { distribution, ..self }
    }

    /// Runs every case on `row_count` rows, for each of `key_counts` that is not above `row_count`.
    #[inline]
    pub fn run_grid(suite: &Suite<'_>, row_count: usize, key_counts: &[usize]) {
        for &key_count in key_counts.iter().filter(|key_count| **key_count <= row_count) {
            let cases = QueryCases::new(suite, row_count, key_count);
            for distribution in
                [KeyDistribution::Dense, KeyDistribution::Sparse, KeyDistribution::Clustered]
            {
                let cases = cases.with_distribution(distribution);
                cases.run_keyed_operators::<u64>();
                cases.run_float_sum_by();
                cases.run_unique_join();
            }
            cases.run_keyed_operators::<&str>();
        }
        let cases = QueryCases::new(suite, row_count, row_count.div_ceil(2));
        cases.run_byte_counts();
        cases.run_scan();
        cases.run_sequence_operators();
    }

    fn run_keyed_operators<K: Key>(&self) {
        self.run_count_by::<K>();
        self.run_group_by::<K>();
        self.run_distinct::<K>();
        self.run_join::<K>();
        self.run_top_ten::<K>();
    }

    fn format_name<K: Key>(&self, operator: &str) -> String {
        let distribution = match self.distribution {
            KeyDistribution::Dense => "",
            KeyDistribution::Sparse => "sparse ",
            KeyDistribution::Clustered => "clustered ",
        };
        let keys = format!("{} {distribution}{} keys", format_count(self.key_count), K::NAME);
        format_case_name(&format!("{operator}, {keys}"), self.row_count)
    }

    fn generate_rows<K: Key>(&self, rng: &mut Rng, row_count: usize) -> Vec<Row<K>> {
        let key_count = self.key_count as u64;
        let generate_key = |index: u64| match self.distribution {
            KeyDistribution::Dense => rng.u64(..key_count),
            KeyDistribution::Sparse => Rng::with_seed(rng.u64(..key_count)).u64(..),
            KeyDistribution::Clustered => index * key_count / row_count as u64,
        };
        K::create_column((0..row_count as u64).map(generate_key)).into_iter().zip(0..).collect()
    }

    pub fn run_count_by<K: Key>(&self) {
        use parlin::prelude::*;
        let add = |count: &mut usize, _| *count += 1;
        let merge = |count: &mut usize, other| *count += other;
        (self.suite.case(self.format_name::<K>("count_by"), |rng| {
            self.generate_rows::<K>(rng, self.row_count)
        }))
        .sequential(|rows| UnorderedResult::Map(aggregate_rows(rows, add)))
        .rayon(|rows| UnorderedResult::Map(aggregate_with_rayon(rows, add, merge)))
        .parlin(|rows| UnorderedResult::List(rows.par_iter().count_by(|row| row.0).collect()))
        .headline(true)
        .run();
    }

    /// The sums are integers below 2^53, so every grouping gives the same result.
    #[inline]
    pub fn run_float_sum_by(&self) {
        use parlin::prelude::*;
        let add = |sum: &mut f64, value: u32| *sum += f64::from(value);
        let merge = |sum: &mut f64, other| *sum += other;
        (self.suite.case(self.format_name::<u64>("float sum_by"), |rng| {
            self.generate_rows::<u64>(rng, self.row_count)
        }))
        .sequential(|rows| UnorderedResult::Map(aggregate_rows(rows, add)))
        .rayon(|rows| UnorderedResult::Map(aggregate_with_rayon(rows, add, merge)))
        .parlin(|rows| {
            let sums = rows.par_iter().sum_by(|row| row.0, |row| f64::from(row.1));
            UnorderedResult::List(sums.collect())
        })
        .run();
    }

    /// The right side has each key once. On rayon, one thread builds its map.
    #[inline]
    pub fn run_unique_join(&self) {
        let generate_sides = |rng: &mut Rng| {
            let left = self.generate_rows::<u64>(rng, self.row_count);
            let right = left.iter().copied().unique_by(|row| row.0).collect_vec();
            (left, right)
        };
        let find_match = |index: &HashMap<u64, u32>, row: &Row<u64>| {
            index.get(&row.0).map(|right| [row.1, *right])
        };
        (self.suite.case(self.format_name::<u64>("unique join"), generate_sides))
            .sequential(|(left, right)| {
                let index = right.iter().copied().collect();
                left.iter().filter_map(|row| find_match(&index, row)).collect::<Vec<_>>()
            })
            .rayon(|(left, right)| {
                use rayon::prelude::*;
                let index = right.iter().copied().collect();
                left.par_iter().filter_map(|row| find_match(&index, row)).collect()
            })
            .parlin(|(left, right)| join_rows(left, right))
            .run();
    }

    pub fn run_group_by<K: Key>(&self) {
        use parlin::prelude::*;
        (self.suite.case(self.format_name::<K>("group_by"), |rng| {
            self.generate_rows::<K>(rng, self.row_count)
        }))
        .sequential(|rows| UnorderedResult::Map(aggregate_rows(rows, Vec::push)))
        .rayon(|rows| UnorderedResult::Map(aggregate_with_rayon(rows, Vec::push, append_group)))
        .parlin(|rows| {
            let numbers = (0..rows.len() as u32).into_par_iter();
            UnorderedResult::List(numbers.group_by(|number| rows[*number as usize].0).collect())
        })
        .headline(true)
        .run();
    }

    pub fn run_distinct<K: Key>(&self) {
        use parlin::prelude::*;
        let add = |(): &mut (), _| {};
        let merge = |(): &mut (), ()| {};
        (self.suite.case(self.format_name::<K>("distinct"), |rng| {
            self.generate_rows::<K>(rng, self.row_count)
        }))
        .sequential(|rows| UnorderedResult::Map(aggregate_rows(rows, add)))
        .rayon(|rows| UnorderedResult::Map(aggregate_with_rayon(rows, add, merge)))
        .parlin(|rows| {
            let keys: Vec<K> = rows.par_map(|row| row.0).distinct().collect();
            UnorderedResult::List(keys.into_iter().map(|key| (key, ())).collect())
        })
        .headline(true)
        .run();
    }

    /// The right side has as many rows as there are keys: a key has one match on average.
    pub fn run_join<K: Key>(&self) {
        fn find_matches<K: Key>(
            index: &HashMap<K, Vec<u32>>,
            row: &Row<K>,
        ) -> impl Iterator<Item = [u32; 2]> {
            index.get(&row.0).into_iter().flatten().map(|right| [row.1, *right])
        }
        let sides = |rng: &mut Rng| {
            (
                self.generate_rows::<K>(rng, self.row_count),
                self.generate_rows::<K>(rng, self.key_count),
            )
        };
        (self.suite.case(self.format_name::<K>("join"), sides))
            .sequential(|(left, right)| {
                let index = aggregate_rows(right, Vec::push);
                left.iter().flat_map(|row| find_matches(&index, row)).collect::<Vec<_>>()
            })
            .rayon(|(left, right)| {
                use rayon::prelude::*;
                let index = aggregate_with_rayon(right, Vec::push, append_group);
                left.par_iter().flat_map_iter(|row| find_matches(&index, row)).collect()
            })
            .parlin(|(left, right)| join_rows(left, right))
            .headline(true)
            .run();
    }

    pub fn run_top_ten<K: Key>(&self) {
        fn push_if_smaller<T: Ord>(mut heap: BinaryHeap<T>, row: T) -> BinaryHeap<T> {
            if heap.len() < 10 {
                heap.push(row);
            } else if heap.peek().is_some_and(|largest| row < *largest) {
                heap.pop();
                heap.push(row);
            }
            heap
        }
        (self.suite.case(self.format_name::<K>("top 10"), |rng| {
            self.generate_rows::<K>(rng, self.row_count)
        }))
        .sequential(|rows| rows.iter().copied().k_smallest(10).collect::<Vec<_>>())
        .rayon(|rows| {
            use rayon::prelude::*;
            let heaps = rows.par_iter().copied().fold(BinaryHeap::new, push_if_smaller);
            heaps
                .reduce(BinaryHeap::new, |a, b| b.into_iter().fold(a, push_if_smaller))
                .into_sorted_vec()
        })
        .parlin(|rows| {
            use parlin::prelude::*;
            rows.par_iter().copied().order_by(|row| row.0).take(10).collect()
        })
        .headline(true)
        .run();
    }

    /// The operators whose input is a single column of integers.
    #[inline]
    pub fn run_sequence_operators(&self) {
        macro_rules! case {
            ($name:literal, |$v:ident| $sequential:expr, $rayon:expr, $parlin:expr) => {
                let numbers = |rng: &mut Rng| {
                    (0..self.row_count).map(|_| rng.u64(..self.key_count as u64)).collect_vec()
                };
                (self.suite.case(format_case_name($name, self.row_count), numbers))
                    .sequential(|$v| $sequential)
                    .rayon(|$v| {
                        use rayon::prelude::*;
                        $rayon
                    })
                    .parlin(|$v| {
                        use parlin::prelude::*;
                        $parlin
                    })
                    .run();
            };
        }
        let len = self.row_count;
        let limit = self.key_count as u64;
        case!(
            "take_while.sum, to the end",
            |v| v.iter().take_while(|n| **n < limit).sum::<u64>(),
            v[..v.par_iter().position_any(|n| *n >= limit).unwrap_or(len)].par_iter().sum(),
            v.par_iter().take_while(|n| **n < limit).sum()
        );
        case!(
            "skip_while.sum, a few skipped",
            |v| v.iter().skip_while(|n| **n > limit / 8).sum::<u64>(),
            v[v.iter().position(|n| *n <= limit / 8).unwrap_or(len)..].par_iter().sum(),
            v.par_iter().skip_while(|n| **n > limit / 8).sum()
        );
        case!(
            "average",
            |v| Some(v.iter().map(|n| u128::from(*n)).sum::<u128>() as f64 / len as f64),
            Some(v.par_iter().map(|n| u128::from(*n)).sum::<u128>() as f64 / len as f64),
            v.par_iter().average()
        );
        let keys = |n: &u64| (Reverse(*n as u8), *n as u32);
        case!(
            "order_by_descending.then_by",
            |v| v.iter().copied().sorted_by_key(keys).collect_vec(),
            {
                let mut sorted = v.clone();
                sorted.par_sort_by_key(keys);
                sorted
            },
            (v.par_iter().copied().order_by_descending(|n| *n as u8).then_by(|n| *n as u32))
                .collect()
        );
        case!(
            "intersect.count, two halves",
            |v| {
                let mut right = HashSet::from_iter(&v[len / 2..]);
                v[..len / 2].iter().filter(|n| right.remove(n)).count()
            },
            {
                let right = HashSet::from_par_iter(&v[len / 2..]);
                HashSet::from_par_iter(v[..len / 2].par_iter().filter(|n| right.contains(n))).len()
            },
            v[..len / 2].par_iter().intersect(&v[len / 2..]).count()
        );
    }

    /// The baselines are arrays of counters, which need no hashing.
    #[inline]
    pub fn run_byte_counts(&self) {
        fn count_bytes(bytes: &[u8]) -> [usize; 256] {
            let mut counts = [0; 256];
            for byte in bytes {
                counts[usize::from(*byte)] += 1;
            }
            counts
        }
        let generate_bytes = |rng: &mut Rng| (0..self.row_count).map(|_| rng.u8(..)).collect_vec();
        (self.suite.case(format_case_name("count_by, bytes", self.row_count), generate_bytes))
            .sequential(|bytes| count_bytes(bytes))
            .rayon(|bytes| {
                use rayon::prelude::*;
                let histograms = bytes.par_chunks(1 << 18).map(count_bytes);
                histograms.reduce(|| [0; 256], |a, b| std::array::from_fn(|byte| a[byte] + b[byte]))
            })
            .parlin(|bytes| {
                use parlin::prelude::*;
                let mut counts = [0; 256];
                for (byte, count) in bytes.par_iter().count_by(|byte| **byte).collect::<Vec<_>>() {
                    counts[usize::from(byte)] = count;
                }
                counts
            })
            .run();
    }

    /// The rayon variant has two passes: the total of each chunk, and then its prefix sums.
    #[inline]
    pub fn run_scan(&self) {
        fn prefix_sums(mut sum: u64, numbers: &[u64]) -> impl Iterator<Item = u64> {
            numbers.iter().map(move |number| {
                sum += number;
                sum
            })
        }
        let numbers = |rng: &mut Rng| (0..self.row_count).map(|_| rng.u64(..1000)).collect_vec();
        (self.suite.case(format_case_name("inclusive_scan.collect", self.row_count), numbers))
            .sequential(|numbers| prefix_sums(0, numbers).collect::<Vec<_>>())
            .rayon(|numbers| {
                use rayon::prelude::*;
                const CHUNK: usize = 1 << 14;
                let totals: Vec<u64> = numbers.par_chunks(CHUNK).map(|c| c.iter().sum()).collect();
                let carries = [0].into_iter().chain(prefix_sums(0, &totals)).collect_vec();
                let mut sums = vec![0; numbers.len()];
                let chunks = sums.par_chunks_mut(CHUNK).zip(numbers.par_chunks(CHUNK)).zip(carries);
                chunks.for_each(|((sums, numbers), carry)| {
                    sums.iter_mut().set_from(prefix_sums(carry, numbers));
                });
                sums
            })
            .parlin(|numbers| {
                use parlin::prelude::*;
                numbers.par_iter().copied().inclusive_scan(|a, b| a + b).collect()
            })
            .run();
    }
}
