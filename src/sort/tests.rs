//! Sorts under an executor that unwinds or is cancelled. The public API cannot inject those faults
//! at a chosen call.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Unwind,
    Cancel,
}

/// Simulates four threads on one. The fault occurs at the call with index `fault_index`.
struct FaultyExecutor {
    fault: Fault,
    fault_index: usize,
    call_count: AtomicUsize,
}

impl FaultyExecutor {
    fn count_call(&self) {
        if self.call_count.fetch_add(1, Relaxed) == self.fault_index && self.fault == Fault::Unwind
        {
            panic::resume_unwind(Box::new(()));
        }
    }

    fn has_failed(&self) -> bool {
        self.call_count.load(Relaxed) > self.fault_index
    }
}

impl Executor for FaultyExecutor {
    fn thread_count(&self) -> usize {
        self.count_call();
        4
    }

    fn join(&self, left: Branch<'_>, right: Branch<'_>) {
        for branch in [left as Branch<'_>, right] {
            if !self.is_cancelled() {
                branch();
            }
        }
    }

    fn is_cancellable(&self) -> bool {
        self.fault == Fault::Cancel
    }

    fn is_cancelled(&self) -> bool {
        self.count_call();
        self.has_failed()
    }
}

/// Injects each fault at calls spread over the whole sort, and at each of its last calls.
fn check_faults<T: Ord + Clone + Send>(
    items: &[T],
    order: &impl SortOrder<T>,
    sort: fn(ErasedSlice<'_>),
) {
    const SPREAD_COUNT: usize = 16;
    let mut expected = items.to_vec();
    expected.sort();
    for fault in [Fault::Unwind, Fault::Cancel] {
        let run = |fault_index| {
            let executor = FaultyExecutor { fault, fault_index, call_count: 0.into() };
            let mut items = items.to_vec();
            let sort = || with_erased_slice::<T, false, false>(&mut items, order, &executor, sort);
            let sort = AssertUnwindSafe(sort);
            let has_unwound = panic::catch_unwind(sort).is_err();
            assert_eq!(has_unwound, executor.has_failed() && fault == Fault::Unwind);
            assert!(executor.has_failed() || items.is_sorted());
            items.sort();
            assert!(items == expected, "{fault:?} at call {fault_index} lost an item");
            executor.call_count.into_inner()
        };
        let call_count = run(usize::MAX);
        assert!(call_count > 0, "{} items are sorted without the executor", items.len());
        let spread = (0..call_count).step_by(call_count.div_ceil(SPREAD_COUNT));
        for fault_index in spread.chain(call_count.saturating_sub(8)..call_count) {
            assert!(run(fault_index) > fault_index);
        }
    }
}

fn sort_within_one_mib(items: ErasedSlice<'_>) {
    sort_erased_stable(items, 0..usize::MAX, 1 << 20);
}

/// Boxed and distinct values, so that a duplicated item is also a double free.
fn generate_records(len: u64) -> Vec<(u64, Box<u64>)> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|index| (if index % 3 == 0 { 7 } else { rng.u64(..) }, Box::new(index))).collect()
}

#[test]
fn radix_sort_keeps_each_item_after_an_executor_fault() {
    check_faults(
        &generate_records(34_000),
        &ByKey(|record: &(u64, _)| record.0),
        sort_within_one_mib,
    );
}

#[test]
fn merge_sort_keeps_each_item_after_an_executor_fault() {
    let compare = |a: &(u64, Box<u64>), b: &(u64, Box<u64>)| a.0.cmp(&b.0);
    check_faults(&generate_records(9_000), &ByComparator(compare), sort_within_one_mib);
}

#[test]
fn sample_sort_keeps_each_item_after_an_executor_fault() {
    let compare = |a: &(u64, Box<u64>), b: &(u64, Box<u64>)| a.0.cmp(&b.0);
    check_faults(
        &generate_records(34_000),
        &ByComparator(compare),
        sample_sort::sort_by_distribution,
    );
}

#[test]
fn counting_sort_keeps_each_item_after_an_executor_fault() {
    let numbers: Vec<u64> = (0..33_000).map(|index| index % 3).collect();
    check_faults(&numbers, &NaturalOrder, sort_within_one_mib);
}
