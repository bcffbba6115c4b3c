//! Bounds on comparisons and on memory, and tests that threads run in parallel.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex, Once};

use parlin::prelude::*;
use peak_alloc::PeakAlloc;

use crate::common::{build_pool, in_new_processes, run_with_timeout};
use crate::inputs::{Input, Pattern, SAMPLE_SORT_LEN, generate_each_pattern};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

type Compare<'a> = &'a (dyn Fn(&u64, &u64) -> Ordering + Sync);

const STABLE: fn(&mut [u64], Compare<'_>) = |keys, compare| keys.par_sort_by(compare);
const UNSTABLE: fn(&mut [u64], Compare<'_>) = |keys, compare| keys.par_sort_unstable_by(compare);
const MEDIAN: fn(&mut [u64], Compare<'_>) =
    |keys, compare| _ = keys.par_select_nth_unstable_by(keys.len() / 2, compare);

const LEN: usize = 1 << 16;

fn count_comparisons_per_item(
    sort: fn(&mut [u64], Compare<'_>),
    keys: &mut [u64],
    compare: Compare<'_>,
) -> usize {
    let count = AtomicUsize::new(0);
    sort(keys, &|a, b| {
        count.fetch_add(1, Relaxed);
        compare(a, b)
    });
    count.into_inner() / keys.len()
}

#[test]
fn comparisons_are_bounded_for_each_pattern() {
    let pool = build_pool(2);
    for input in generate_each_pattern(LEN) {
        let limit = match input.pattern {
            Pattern::Sorted | Pattern::Reversed | Pattern::AllEqual => 1,
            Pattern::FewDistinct | Pattern::NearlyAllEqual => 8,
            _ => 24,
        };
        for (sort, limit) in [(STABLE, limit), (UNSTABLE, limit), (MEDIAN, limit.min(6))] {
            let cost =
                pool.install(|| count_comparisons_per_item(sort, &mut input.keys(), &u64::cmp));
            assert!(cost <= limit, "{cost} comparisons for each item of {input:?}");
        }
    }
}

/// McIlroy's adversary assigns an item's value only when it must, so that each pivot is near the minimum.
#[test]
fn an_adversary_cannot_make_it_quadratic() {
    const UNASSIGNED: usize = usize::MAX;
    for (sort, limit) in [(UNSTABLE, 6 * LEN.ilog2() as usize), (MEDIAN, 60)] {
        let mut values = vec![UNASSIGNED; LEN];
        // Otherwise it would assign ascending values, and the initial scan would end the sort.
        values[..3].copy_from_slice(&[1, 0, 2]);
        let state = Mutex::new((values, 3, 0));
        let adversary = |a: &u64, b: &u64| {
            let (values, next_value, candidate) = &mut *state.lock().unwrap();
            let (a, b) = (*a as usize, *b as usize);
            if values[a] == UNASSIGNED && values[b] == UNASSIGNED {
                values[if a == *candidate { a } else { b }] = *next_value;
                *next_value += 1;
            }
            *candidate =
                [a, b].into_iter().find(|index| values[*index] == UNASSIGNED).unwrap_or(*candidate);
            values[a].cmp(&values[b])
        };
        let mut items: Vec<_> = (0..LEN as u64).collect();
        let cost =
            build_pool(1).install(|| count_comparisons_per_item(sort, &mut items, &adversary));
        assert!(cost <= limit, "{cost} comparisons for each item");
    }
}

/// Starting at the given comparison, each of the two threads waits once at a barrier.
#[test]
fn the_first_partition_and_the_last_merge_run_in_parallel() {
    run_with_timeout(|| {
        let pool = build_pool(2);
        let input = Input { pattern: Pattern::Random, len: LEN, seed: 1 };
        let run = |sort: fn(&mut [u64], Compare<'_>), first_blocking_call: usize| {
            let count = AtomicUsize::new(0);
            let barrier = Barrier::new(2);
            let has_waited = [Once::new(), Once::new()];
            let compare = |a: &u64, b: &u64| {
                if count.fetch_add(1, Relaxed) >= first_blocking_call {
                    has_waited[parlin::current_thread_index().unwrap()]
                        .call_once(|| _ = barrier.wait());
                }
                a.cmp(b)
            };
            pool.install(|| sort(&mut input.keys(), &compare));
            count.into_inner()
        };
        run(UNSTABLE, LEN / 8);
        run(MEDIAN, LEN / 8);
        run(STABLE, run(STABLE, usize::MAX) - LEN / 3);
    });
}

/// Forks on each thread, so that the pool's one-time allocations precede the measurements.
fn start_pool() {
    let input = Input { pattern: Pattern::Random, len: 5_000, seed: 1 };
    parlin::broadcast(|_| UNSTABLE(&mut input.keys(), &u64::cmp));
}

fn measure_extra_memory<T: Clone>(items: &[T], sort: impl FnOnce(&mut [T])) -> usize {
    let mut items = items.to_vec();
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    sort(&mut items);
    // The pool allocates its help requests, which do not count towards the sort's bound.
    const POOL_BYTES: usize = 4096;
    HEAP.peak_usage().saturating_sub(before + POOL_BYTES)
}

#[test]
fn a_stable_sort_takes_no_more_than_the_size_of_the_slice() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        start_pool();
        for input in generate_each_pattern(100_000).chain(generate_each_pattern(5_000)) {
            let keys = input.keys();
            let records = input.records();
            assert!(
                measure_extra_memory(&keys, <[_]>::par_sort) <= size_of_val(&*keys),
                "{input:?}"
            );
            let by_key =
                measure_extra_memory(&records, |items| items.par_sort_by_key(|record| record.0));
            let by_comparator =
                measure_extra_memory(&records, |items| items.par_sort_by(|a, b| a.0.cmp(&b.0)));
            let limit = size_of_val(&*records);
            assert!(by_key.max(by_comparator) <= limit, "{by_key}, {by_comparator} for {input:?}");
        }
    });
}

#[test]
fn a_sample_sort_of_small_items_takes_no_more_than_the_size_of_the_slice() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "8")]], |_| {
        start_pool();
        for pattern in [Pattern::Random, Pattern::FewDistinct] {
            let keys = Input { pattern, len: SAMPLE_SORT_LEN, seed: 1 }.keys();
            let items: Vec<_> = keys.into_iter().map(|key| key as u32).collect();
            let extra = measure_extra_memory(&items, |items| items.par_sort_by(u32::cmp));
            assert!(extra <= size_of_val(&*items), "{extra} bytes for {pattern:?}");
        }
    });
}

#[test]
fn an_unstable_sort_of_96_mib_takes_no_more_than_64() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "2")]], |_| {
        let keys = Input { pattern: Pattern::Random, len: 3 << 19, seed: 1 }.keys();
        let items: Vec<_> = keys.into_iter().map(|key| [key; 8]).collect();
        let extra = measure_extra_memory(&items, |items| {
            items.par_sort_unstable_by_key(|item| item[0]);
            assert!(items.is_sorted_by(|a, b| a[0] < b[0]));
        });
        assert!(extra <= 64 << 20, "{extra} bytes");
    });
}

#[test]
fn a_stable_sort_of_strings_takes_no_more_than_the_size_of_the_slice() {
    in_new_processes(&[&[("PARLIN_NUM_THREADS", "8")]], |_| {
        start_pool();
        for len in [600, 2_100, 40_000] {
            let keys = Input { pattern: Pattern::Skewed, len, seed: 1 }.keys();
            let strings: Vec<_> = keys.iter().map(u64::to_string).collect();
            let slices: Vec<_> = strings.iter().map(String::as_str).collect();
            let extra = measure_extra_memory(&slices, <[_]>::par_sort);
            assert!(extra <= size_of_val(&*slices), "{extra} bytes for {len} strings");
        }
    });
}
