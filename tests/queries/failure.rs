//! A panic in any of the user's code reaches the caller, and each item is dropped once.

use std::hash::{Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};

use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, build_pool, catch_panic_message, get_panic_message};
use crate::hash_row;

/// Enough distinct keys for prefetching and for a parallel merge.
const LEN: usize = 50_000;

/// Counts the calls of the user's code, and panics at one of them.
struct FaultInjector {
    calls: AtomicUsize,
    failing_call: usize,
    tracker: DropTracker,
}

impl FaultInjector {
    fn count_call(&self) {
        assert!(self.calls.fetch_add(1, Ordering::Relaxed) != self.failing_call, "injected fault");
    }

    fn item(&self, value: usize) -> Item<'_> {
        self.count_call();
        Item(self.tracker.item(value), self)
    }

    fn items(&self) -> impl IndexedParallelIterator<Item = Item<'_>> {
        (0..LEN).into_par_iter().map(|row| self.item(hash_row(row, 8 * LEN)))
    }
}

struct Item<'a>(Tracked<usize>, &'a FaultInjector);

impl Clone for Item<'_> {
    fn clone(&self) -> Self {
        self.1.item(self.0.value)
    }
}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.1.count_call();
        self.0.value.hash(state);
    }
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.1.count_call();
        self.0.value == other.0.value
    }
}

impl Eq for Item<'_> {}

/// Runs `query` to completion, and then with a panic at each of several call counts.
fn check_panics(query: fn(&FaultInjector) -> usize) {
    let injector = |failing_call| FaultInjector {
        calls: AtomicUsize::new(0),
        failing_call,
        tracker: DropTracker::default(),
    };
    build_pool(3).install(|| {
        let baseline = injector(usize::MAX);
        assert!(query(&baseline) > 0);
        assert_eq!(baseline.tracker.live_count(), 0);
        let calls = baseline.calls.into_inner();
        for tenths in [0, 2, 4, 6, 8, 9] {
            let injector = injector(calls * tenths / 10);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| query(&injector)));
            // The number of calls varies with the schedule, so a late point may not be reached.
            let has_panicked = injector.calls.load(Ordering::Relaxed) > injector.failing_call;
            let message = outcome.err().map(|payload| get_panic_message(&*payload));
            assert_eq!(message.as_deref(), has_panicked.then_some("injected fault"));
            assert_eq!(injector.tracker.live_count(), 0);
        }
    });
}

fn add<'a>(a: Item<'a>, b: Item<'a>) -> Item<'a> {
    a.1.item(a.0.value + b.0.value)
}

#[test]
fn a_panic_in_grouping() {
    check_panics(|injector| injector.items().group_by(Item::clone).count());
    check_panics(|injector| {
        injector.items().aggregate_by(Item::clone, || injector.item(0), add, add).count()
    });
    check_panics(|injector| {
        injector.items().except(injector.items().take(100)).map(|item| item.clone()).count()
    });
}

/// A key or a value whose `Drop` panics if it is the fatal one.
struct PanicOnDrop {
    number: Tracked<usize>,
    is_fatal: bool,
}

impl Drop for PanicOnDrop {
    fn drop(&mut self) {
        assert!(!self.is_fatal || std::thread::panicking(), "injected fault");
    }
}

impl Hash for PanicOnDrop {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.value.hash(state);
    }
}

impl PartialEq for PanicOnDrop {
    fn eq(&self, other: &Self) -> bool {
        self.number.value == other.number.value
    }
}

impl Eq for PanicOnDrop {}

/// Rust leaks a function's result if the implicit drop of a local panics. The rows are dropped in a
/// table, in a merge, or as their key's first.
#[test]
fn a_panic_in_the_drop_of_a_key_or_a_value_leaks_neither() {
    let tracker = DropTracker::default();
    let create = |number, is_fatal| PanicOnDrop { number: tracker.item(number), is_fatal };
    for (fatal_row, is_key_fatal) in itertools::iproduct!([0, 1, LEN / 2, LEN - 1], [false, true]) {
        let items = || (0..LEN).par_map(|row| create(row, row == fatal_row && !is_key_fatal));
        let key = |item: &PanicOnDrop| {
            let row = item.number.value;
            create(row / 2 % (LEN / 4), row == fatal_row && is_key_fatal)
        };
        let queries: [&(dyn Fn() + Sync); 2] =
            [&|| items().distinct_by(key).for_each(drop), &|| items().count_by(key).for_each(drop)];
        for query in queries {
            let message = catch_panic_message(|| build_pool(3).install(query));
            assert_eq!((message.as_str(), tracker.live_count()), ("injected fault", 0));
        }
    }
}

#[test]
fn a_panic_in_a_combiner() {
    let tracker = DropTracker::default();
    // The rows fill several morsels, so `combine` is called on any schedule.
    let rows = tracker.items(LEN).into_par_iter();
    let sums = rows.aggregate_by(|_| (), || tracker.item(0), |_, row| row, |_, _| panic!("no"));
    let message = catch_panic_message(|| build_pool(2).install(|| sums.count()));
    assert_eq!((message.as_str(), tracker.live_count()), ("no", 0));
}

#[test]
fn a_panic_in_a_join() {
    check_panics(|injector| {
        injector.items().join(injector.items(), Item::clone, Item::clone).count()
    });
    check_panics(|injector| {
        let left = injector.items().take(LEN / 10);
        left.full_join(injector.items().distinct(), Item::clone, Item::clone).count()
    });
}

#[test]
fn a_panic_in_an_order() {
    check_panics(|injector| {
        let compare =
            |a: &Item<'_>, b: &Item<'_>| (injector.count_call(), a.0.value.cmp(&b.0.value)).1;
        injector.items().order_with(compare).take(LEN / 4).count()
    });
}

#[test]
fn a_panic_in_a_scan_or_a_predicate() {
    check_panics(|injector| injector.items().exclusive_scan(injector.item(0), add).count());
    check_panics(|injector| {
        injector.items().take_while(|item| *item != injector.item(usize::MAX)).count()
    });
}
