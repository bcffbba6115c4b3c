//! The shapes that their caller can finish alone: iterators, sorts, queries, joins and scopes.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use parlin::prelude::*;
use parlin::{CancellationToken, Cancelled, Scope};

use crate::step::{Item, Shape, Step, digest, digest_items, mix, sum_wrapping};

pub const SHAPES: &[Shape] = &[
    Shape { name: "collect", max_len: 4096, parallel: run_collect, oracle: digest_in_order },
    Shape { name: "bridge", max_len: 1024, parallel: run_bridge, oracle: digest_in_order },
    Shape { name: "stream", max_len: 1024, parallel: run_stream, oracle: digest_prefix },
    Shape { name: "first error", max_len: 4096, parallel: run_first_error, oracle: digest_prefix },
    Shape { name: "reduce", max_len: 4096, parallel: run_reduce, oracle: digest_in_order },
    Shape { name: "join", max_len: 256, parallel: |s| run_join(s, 0..s.len), oracle: sum_values },
    Shape { name: "scope", max_len: 128, parallel: run_scope, oracle: sum_values },
    Shape { name: "fifo scope", max_len: 64, parallel: run_fifo_scope, oracle: sum_values },
    Shape { name: "invoke", max_len: 16, parallel: run_invoke, oracle: digest_in_order },
    Shape {
        name: "lock",
        max_len: 32,
        parallel: run_lock,
        oracle: |s| sum_values(&s.with_lock_held()),
    },
    Shape { name: "cancel", max_len: 2048, parallel: run_cancel, oracle: |_| 0 },
    Shape { name: "drain", max_len: 4096, parallel: run_drain, oracle: run_drain_oracle },
    Shape { name: "flat_map", max_len: 512, parallel: run_flat_map, oracle: run_flat_map_oracle },
    Shape { name: "search", max_len: 4096, parallel: run_search, oracle: run_search_oracle },
    Shape { name: "sort", max_len: 16384, parallel: run_sort, oracle: run_sort_oracle },
    Shape { name: "radix sort", max_len: 32768, parallel: run_radix, oracle: run_radix_oracle },
    Shape { name: "group_by", max_len: 8192, parallel: run_group, oracle: run_group_oracle },
    Shape { name: "scan", max_len: 4096, parallel: run_scan, oracle: run_scan_oracle },
];

pub fn digest_in_order(step: &Step) -> u64 {
    digest(step.values())
}

pub fn sum_values(step: &Step) -> u64 {
    sum_wrapping(step.values())
}

pub fn digest_prefix(step: &Step) -> u64 {
    digest((0..step.split_position()).map(|position| step.value_without_panic(position)))
}

fn create_items(step: &Step) -> impl IndexedParallelIterator<Item = Item> {
    step.positions().into_par_iter().map(|position| step.item(position.value))
}

fn run_collect(step: &Step) -> u64 {
    let degree = step.rng().usize(1..=8);
    digest_items(create_items(step).with_degree_of_parallelism(degree).collect::<Vec<_>>())
}

fn run_bridge(step: &Step) -> u64 {
    let positions = step.positions().into_iter().par_bridge();
    digest_items(positions.map(|position| step.item(position.value)).collect::<Vec<_>>())
}

fn run_stream(step: &Step) -> u64 {
    let mut seen = Vec::new();
    let split_position = step.split_position();
    let _ = (step.positions().into_par_iter())
        .map(|position| step.tracker.item(step.value_without_panic(position.value)))
        .with_window(step.rng().usize(1..64))
        .try_for_each_ordered(|item| (seen.len() < split_position).then(|| seen.push(item)));
    digest_items(seen)
}

/// Every position from `split_position` on fails, so all before it must have run.
fn run_first_error(step: &Step) -> u64 {
    let (mut slots, split_position) = (vec![0; step.len], step.split_position());
    let attempt = |(position, slot): (usize, &mut u64)| {
        *slot = step.value_without_panic(position);
        if position < split_position {
            Ok(step.tracker.item(()))
        } else {
            Err(step.tracker.item(position))
        }
    };
    let result: Result<Vec<_>, _> = slots.par_iter_mut().enumerate().map(attempt).collect();
    assert_eq!(result.map_or_else(|error| error.value, |all| all.len()), split_position);
    digest(slots.drain(..split_position))
}

fn run_reduce(step: &Step) -> u64 {
    let append = |mut left: Vec<Item>, right| {
        Extend::extend(&mut left, right);
        left
    };
    digest_items(create_items(step).map(|item| vec![item]).reduce(Vec::new, append))
}

fn run_join(step: &Step, positions: Range<usize>) -> u64 {
    if positions.len() <= 1 {
        return sum_wrapping(positions.map(|position| step.value(position)));
    }
    let middle =
        positions.start + 1 + step.hash_position(positions.end) as usize % (positions.len() - 1);
    let half = |positions| move || step.tracker.item(run_join(step, positions));
    let (left, right) = parlin::join(half(positions.start..middle), half(middle..positions.end));
    left.value.wrapping_add(right.value)
}

/// Tasks spawn their children in a binary tree of the positions.
fn run_scope(step: &Step) -> u64 {
    fn spawn<'s>(scope: &Scope<'s>, step: &'s Step, sum: &'s AtomicU64, at: usize) {
        let position = step.tracker.item(at);
        if at < step.len {
            scope.spawn(move |scope| {
                let position = position;
                (1..=2).for_each(|child| spawn(scope, step, sum, 2 * at + child));
                sum.fetch_add(step.value(position.value), Relaxed);
            });
        }
    }
    let sum = AtomicU64::new(0);
    parlin::scope(|scope| spawn(scope, step, &sum, 0));
    sum.into_inner()
}

fn run_fifo_scope(step: &Step) -> u64 {
    let mut slots = vec![0; step.len];
    parlin::in_place_scope_fifo(|scope| {
        for (position, slot) in slots.iter_mut().enumerate() {
            scope.spawn_fifo(move |_| *slot = step.value(position));
        }
    });
    sum_wrapping(slots)
}

fn run_invoke(step: &Step) -> u64 {
    digest_items(parlin::parallel::invoke_all((0..step.len).map(|at| move || step.item(at))))
}

/// Each item holds the one lock across its nested step.
fn run_lock(step: &Step) -> u64 {
    let step = step.with_lock_held();
    let sum = Mutex::new(0_u64);
    parlin::parallel_for(0..step.len, |position| {
        let mut sum = sum.lock().unwrap_or_else(|poison| poison.into_inner());
        *sum = sum.wrapping_add(step.value(position));
    });
    sum.into_inner().unwrap()
}

fn run_cancel(step: &Step) -> u64 {
    let token = CancellationToken::new();
    let split_position = step.split_position();
    let visit = |position: usize| {
        if position == split_position {
            token.cancel();
        }
        step.value_without_panic(position);
        step.tracker.item(position)
    };
    match (0..step.len).into_par_iter().map(visit).with_cancellation(&token).collect::<Vec<_>>() {
        Ok(all) => assert!(all.iter().map(|item| item.value).eq(0..step.len)),
        Err(Cancelled) => assert!(token.is_cancelled()),
    }
    0
}

fn run_drain(step: &Step) -> u64 {
    let mut positions = step.positions();
    let drained =
        positions.par_drain(..step.split_position()).map(|position| step.item(position.value));
    let even: Vec<_> = drained.filter(|item| item.value % 2 == 0).collect();
    assert!(positions.iter().map(|position| position.value).eq(step.split_position()..step.len));
    digest_items(even)
}

fn run_drain_oracle(step: &Step) -> u64 {
    digest(step.values().take(step.split_position()).filter(|value| value % 2 == 0))
}

/// Mostly short, and occasionally long enough to be split.
fn get_inner_range(value: u64) -> Range<u64> {
    let start = value >> 8;
    start..start + if value.is_multiple_of(128) { 1000 } else { value % 4 }
}

fn run_flat_map(step: &Step) -> u64 {
    digest(create_items(step).flat_map(|item| get_inner_range(item.value)).collect::<Vec<_>>())
}

fn run_flat_map_oracle(step: &Step) -> u64 {
    digest(step.values().flat_map(get_inner_range))
}

fn is_rare(step: &Step, position: usize) -> bool {
    step.value_without_panic(position).is_multiple_of(step.len as u64 / 2 + 1)
}

fn run_search(step: &Step) -> u64 {
    let found = step.positions().into_par_iter().find_last(|at| is_rare(step, at.value));
    found.map_or(u64::MAX, |position| position.value as u64)
}

fn run_search_oracle(step: &Step) -> u64 {
    (0..step.len).rfind(|at| is_rare(step, *at)).map_or(u64::MAX, |position| position as u64)
}

/// One of few or of many keys.
fn compute_key(step: &Step, value: u64) -> u64 {
    value % (2 << (step.hash_position(0) % 16))
}

/// Half of the sorts panic at some comparison, and are followed by another sort of the result.
fn run_sort(step: &Step) -> u64 {
    let mut items: Vec<_> = step.values().map(|value| step.tracker.item(value)).collect();
    let remaining_comparisons = AtomicU64::new(step.rng().u64(..=16 * step.len as u64));
    if step.len % 2 == 1 {
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            items.par_sort_by(|a, b| {
                if remaining_comparisons.fetch_sub(1, Relaxed) == 0 {
                    std::panic::resume_unwind(Box::new(()));
                }
                compute_key(step, a.value).cmp(&compute_key(step, b.value))
            });
        }));
    }
    items.par_sort_unstable_by(|a, b| a.value.cmp(&b.value));
    digest_items(items)
}

fn run_sort_oracle(step: &Step) -> u64 {
    digest(step.values().sorted())
}

fn run_radix(step: &Step) -> u64 {
    let mut values: Vec<_> = step.values().collect();
    values.par_sort_by_key(|value| compute_key(step, *value));
    digest(values)
}

fn run_radix_oracle(step: &Step) -> u64 {
    digest(step.values().sorted_by_key(|value| compute_key(step, *value)))
}

fn run_group(step: &Step) -> u64 {
    let groups: Vec<_> =
        create_items(step).group_by(|item| compute_key(step, item.value)).collect();
    digest(groups.into_iter().map(|(key, items)| mix(key, digest_items(items))))
}

fn run_group_oracle(step: &Step) -> u64 {
    let values: Vec<_> = step.values().collect();
    let mut groups = values.iter().copied().into_group_map_by(|value| compute_key(step, *value));
    let keys = values.iter().map(|value| compute_key(step, *value));
    digest(keys.filter_map(|key| Some(mix(key, digest(groups.remove(&key)?)))))
}

fn run_scan(step: &Step) -> u64 {
    let add = |a: Item, b: Item| step.tracker.item(a.value.wrapping_add(b.value));
    digest_items(create_items(step).inclusive_scan(add).collect::<Vec<_>>())
}

fn run_scan_oracle(step: &Step) -> u64 {
    digest(step.values().scan(0_u64, |sum, value| {
        *sum = sum.wrapping_add(value);
        Some(*sum)
    }))
}
