//! What reductions keep alive, and what `collect` does to the address space.

use std::sync::atomic::{AtomicUsize, Ordering};

use parlin::prelude::*;

use crate::common::{DropTracker, build_pool};

#[test]
fn a_reduction_keeps_logarithmically_many_values_alive() {
    const LEN: u32 = 100_000;

    for thread_count in [1, 2, 4] {
        let tracker = DropTracker::default();
        let peak = AtomicUsize::new(0);
        let create_item = |index: u32| {
            peak.fetch_max(tracker.live_count(), Ordering::Relaxed);
            tracker.item(index)
        };
        build_pool(thread_count).install(|| {
            let flat = (0..LEN).into_par_iter().map(create_item);
            assert_eq!(flat.reduce_with(|_, b| b).unwrap().value, LEN - 1);
            let nested = (0..100).into_par_iter().flat_map(|i| i * 1000..(i + 1) * 1000);
            assert_eq!(nested.map(create_item).reduce_with(|_, b| b).unwrap().value, LEN - 1);
        });
        assert_eq!(tracker.live_count(), 0);
        let peak = peak.into_inner();
        let max_peak = 4 * LEN.ilog2() as usize * thread_count;
        assert!(peak <= max_peak, "{peak} values alive on {thread_count} threads");
    }
}

/// `mremap` can grow a buffer without copying only if the buffer lies within one mapping.
#[cfg(target_os = "linux")]
#[test]
fn huge_page_advice_neither_splits_nor_outlives_a_vector() {
    let read_mappings = || std::fs::read_to_string("/proc/self/smaps").unwrap();
    let parse_range = |line: &str| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let count_advised = move || {
        let is_advised = |line: &&str| line.starts_with("VmFlags") && line.contains(" hg");
        read_mappings().lines().filter(is_advised).count()
    };
    crate::common::in_new_processes(&[&[]], move |_| {
        let initial_count = count_advised();
        // After the first vector is freed, glibc serves vectors of that size from its heap.
        for kibibytes in [8 << 10, 8 << 10, 8 << 10, 40 << 10] {
            let vec: Vec<_> = (0..kibibytes).into_par_iter().map(|_| [1_u8; 1024]).collect();
            let buffer = vec.as_ptr_range();
            let mapping = (read_mappings().lines().filter_map(parse_range))
                .find(|mapping| mapping.contains(&buffer.start.addr()))
                .unwrap();
            // The heap may consist of several mappings, but it is not grown with `mremap`.
            assert!(kibibytes < 32 << 10 || buffer.end.addr() <= mapping.end);
            drop(vec);
            assert_eq!(count_advised(), initial_count, "after a vector of {kibibytes} KiB");
        }
    });
}
