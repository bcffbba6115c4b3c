//! An order that panics, is inconsistent or mutates the items neither loses nor duplicates an item.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, build_pool, get_panic_message};
use crate::inputs::{Input, Pattern, SAMPLE_SORT_LEN, hash};

/// An item that is `Send` but not `Sync`.
struct Item {
    key: u64,
    id: Tracked<usize>,
    key_calls: Cell<u64>,
}

type KeyFn<'a> = &'a (dyn Fn(&Item) -> u64 + Sync);
type SortFn = fn(&mut [Item], KeyFn<'_>);

const SORTS: [SortFn; 6] = [
    |items, key| items.par_sort_by(|a, b| key(a).cmp(&key(b))),
    |items, key| items.par_sort_by_key(key),
    |items, key| items.par_sort_by_cached_key(key),
    |items, key| items.par_sort_unstable_by(|a, b| key(a).cmp(&key(b))),
    |items, key| items.par_sort_unstable_by_key(key),
    |items, key| _ = items.par_select_nth_unstable_by_key(items.len() / 3, key),
];

/// One length that a single thread radix-sorts, and one that takes each parallel path.
const LENGTHS: [usize; 2] = [3_000, 66_000];

/// Runs `sort` with `key`, which also receives the number of earlier calls. Checks that each item
/// remains, with every mutation made to it. Returns the number of calls, and any panic's message.
fn run_and_check_items(
    sort: SortFn,
    len: usize,
    key: impl Fn(&Item, u64) -> u64 + Sync,
) -> (u64, Option<String>) {
    let tracker = DropTracker::default();
    let records = Input { pattern: Pattern::Random, len, seed: 1 }.records();
    let new_item = |(key, id)| Item { key, id: tracker.item(id), key_calls: Cell::new(0) };
    let mut items: Vec<_> = records.into_iter().map(new_item).collect();
    let call_count = AtomicU64::new(0);
    let counted_key = |item: &Item| {
        item.key_calls.set(item.key_calls.get() + 1);
        key(item, call_count.fetch_add(1, Relaxed))
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| sort(&mut items, &counted_key)));

    let mut is_present = vec![false; len];
    for item in &items {
        is_present[item.id.value] = true;
    }
    assert!(!is_present.contains(&false), "an item was lost");
    let call_count = call_count.into_inner();
    let recorded_calls: u64 = items.iter().map(|item| item.key_calls.get()).sum();
    assert_eq!(recorded_calls, call_count, "a mutation was lost");
    drop(items);
    assert_eq!(tracker.live_count(), 0);
    (call_count, result.err().map(|payload| get_panic_message(&*payload)))
}

fn for_each_sort_and_length(test: impl Fn(SortFn, usize) + Sync) {
    build_pool(3).install(|| {
        for len in LENGTHS {
            for sort in SORTS {
                test(sort, len);
            }
        }
        test(SORTS[0], SAMPLE_SORT_LEN);
    });
}

#[test]
fn a_panic_in_any_phase_reaches_the_caller() {
    for_each_sort_and_length(|sort, len| {
        let (call_count, message) = run_and_check_items(sort, len, |item, _| item.key);
        assert_eq!(message, None);
        for permille in [0, 10, 150, 300, 450, 600, 800, 960, 995] {
            let (_, message) = run_and_check_items(sort, len, |item, call| {
                if call == call_count * permille / 1000 {
                    panic::resume_unwind(Box::new("injected panic"));
                }
                item.key
            });
            assert_eq!(message.as_deref(), Some("injected panic"));
        }
    });
}

#[test]
fn an_order_that_becomes_random_loses_no_item() {
    for_each_sort_and_length(|sort, len| {
        let (call_count, _) = run_and_check_items(sort, len, |item, _| item.key);
        for percent in [0, 35, 70, 95] {
            let first_random_call = call_count * percent / 100;
            let key =
                |item: &Item, call| if call < first_random_call { item.key } else { hash(call) };
            run_and_check_items(sort, len, key);
        }
    });
}

/// Such an order also takes the partition of a leaf around a frequent key.
#[test]
fn a_random_order_with_ties_loses_no_item() {
    for len in (0..70).chain([700, LENGTHS[0]]) {
        for sort in SORTS {
            run_and_check_items(sort, len, |_, call| hash(call) % 3);
        }
    }
}

/// Every sample of such a key is less than all later keys, so it puts all items in one bucket.
#[test]
fn a_radix_sort_terminates_if_the_key_keeps_growing() {
    let key = |_: &Item, call| call / 64 * 64 + hash(call) % 64;
    let (call_count, _) = build_pool(3).install(|| run_and_check_items(SORTS[1], LENGTHS[1], key));
    assert!(call_count < 32 * LENGTHS[1] as u64, "{call_count} calls of the key function");
}
