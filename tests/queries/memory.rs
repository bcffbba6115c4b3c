//! What the operators keep alive at once.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use parlin::prelude::*;

use crate::common::{DropTracker, Tracked, build_pool};
use crate::hash_row;

struct Key(Tracked<usize>);

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.value.hash(state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.value == other.0.value
    }
}

impl Eq for Key {}

/// The most keys that were alive while `query` ran on two threads. It gets their constructor.
fn measure_peak_keys(query: impl Fn(&(dyn Fn(usize) -> Key + Sync)) + Sync) -> usize {
    let (tracker, peak) = (DropTracker::default(), AtomicUsize::new(0));
    build_pool(2).install(|| {
        query(&|value| {
            peak.fetch_max(tracker.live_count(), Ordering::Relaxed);
            Key(tracker.item(value))
        });
    });
    assert_eq!(tracker.live_count(), 0);
    peak.into_inner()
}

#[test]
fn few_keys_take_memory_for_the_keys() {
    let rows = || (0..200_000).par_map(|row| hash_row(row, 100));
    let peaks = [
        measure_peak_keys(|key| assert_eq!(rows().count_by(|n| key(*n)).count(), 100)),
        measure_peak_keys(|key| assert_eq!(rows().map(key).distinct().count(), 100)),
        measure_peak_keys(|key| {
            let sizes =
                rows().map(key).aggregate_by(|k| k.0.value, || 0, |n, _| n + 1, |a, b| a + b);
            assert_eq!(sizes.count(), 100);
        }),
    ];
    assert!(peaks.iter().all(|peak| *peak < 1_000), "{peaks:?}");
}

/// Cyclic keys never hit in a table that is smaller than their number.
#[test]
fn cyclic_keys_take_memory_for_the_keys() {
    const KEYS: usize = 20_000;
    const ROUNDS: usize = 100;
    let peak = measure_peak_keys(|key| {
        let counts = (0..KEYS * ROUNDS).into_par_iter().count_by(|row| key(row % KEYS));
        let counts: Vec<_> = counts.map(|(key, count)| (key.0.value, count)).collect();
        assert!((0..KEYS).map(|key| (key, ROUNDS)).eq(counts));
    });
    assert!(peak < KEYS * ROUNDS * 3 / 4, "{peak}");
}

/// A reproducible reduction stores the rows of a run that starts inside a morsel, and one table for
/// each morsel. Neither may grow with the rows of one source position.
#[test]
fn a_reduction_over_long_inner_iterators_takes_memory_for_the_keys() {
    const INNER_LEN: usize = 6_000;
    let outer = || (0..100).into_par_iter();
    let keep_first = |first: Key, _| first;
    let sequential_peak = measure_peak_keys(|key| {
        let rows = outer().flat_map_iter(|_| 0..INNER_LEN).map(|row| key(row % 10));
        assert_eq!(rows.reduce_by(|key| key.0.value, keep_first).count(), 10);
    });
    let parallel_peak = measure_peak_keys(|key| {
        let rows = outer().flat_map(|_| 0..INNER_LEN).map(|row| key(row % 10));
        assert_eq!(rows.reduce_by(|key| key.0.value, keep_first).count(), 10);
    });
    assert!(
        sequential_peak.max(parallel_peak) < 2 * INNER_LEN,
        "{sequential_peak}, {parallel_peak}"
    );
}

#[test]
fn a_selection_takes_memory_for_the_selected() {
    let peak = measure_peak_keys(|key| {
        let top = (0..100_000).par_map(key).order_by_descending(|key| key.0.value).take(100);
        assert_eq!(top.map(|key| key.0.value).min(), Some(99_900));
    });
    assert!(peak < 2_000, "{peak}");
}
