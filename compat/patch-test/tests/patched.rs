//! Unmodified crates that implement rayon's plumbing, against their sequential results.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use dashmap::DashMap;
use image::{GrayImage, Luma};
use indexmap::IndexMap;
use indicatif::{ParallelProgressIterator, ProgressBar};
use ndarray::{Array2, Axis, Zip};
use parlin::prelude::{ParallelControl, ParallelQuery};
use rayon::prelude::*;

const LEN: u64 = 5000;

/// Runs `test` in pools of 1, 2 and 7 threads, and returns its results.
fn run_in_each_pool<R: Send>(test: impl Fn() -> R + Sync) -> [R; 3] {
    [1, 2, 7].map(|thread_count| {
        let builder = rayon_core::ThreadPoolBuilder::new().num_threads(thread_count);
        let pool: parlin::ThreadPool = builder.build().unwrap();
        pool.install(&test)
    })
}

#[test]
fn the_dependency_tree_has_no_real_rayon() {
    let packages = include_str!("../Cargo.lock").split("[[package]]");
    let rayon_packages = Vec::from_iter(packages.filter(|entry| entry.contains("name = \"rayon")));
    assert_eq!(rayon_packages.len(), 2, "{rayon_packages:?}");
    // Only a package from a registry has a source.
    assert!(rayon_packages.iter().all(|entry| !entry.contains("source =")), "{rayon_packages:?}");
}

#[test]
fn hashbrown_matches_its_sequential_iterators() {
    let map: hashbrown::HashMap<u64, u64> = (0..LEN).map(|key| (key, key * 3)).collect();
    let float_sums = run_in_each_pool(|| {
        let numbered: Vec<_> = map.par_keys().enumerate().skip(3).collect();
        assert_eq!(numbered, Vec::from_iter(map.keys().enumerate().skip(3)));
        let is_match = |value: &&u64| *value % 100 == 7;
        assert_eq!(map.par_values().find_first(is_match), map.values().find(is_match));

        let mut copy: hashbrown::HashMap<u64, u64> = map.clone().into_par_iter().collect();
        assert!(copy.par_eq(&map));
        assert_eq!(copy.par_drain().count(), map.len());
        assert!(copy.is_empty());
        map.par_values().map(|value| 1.0 / (*value as f32 + 0.3)).sum::<f32>().to_bits()
    });
    assert_eq!(float_sums, [float_sums[0]; 3]);
}

#[test]
fn indexmap_keeps_its_order() {
    run_in_each_pool(|| {
        let mut map: IndexMap<u64, u64> = (0..LEN).into_par_iter().map(|i| (i, i % 7)).collect();
        assert!(map.keys().copied().eq(0..LEN));
        let pairs: Vec<_> = map.par_keys().rev().zip(map.par_values()).collect();
        assert_eq!(pairs, Vec::from_iter(map.keys().rev().zip(map.values())));

        let counts: Vec<_> = map.par_values().count_by(|value| **value).collect();
        let count_value = |value| map.values().filter(|other| **other == value).count();
        assert_eq!(counts, Vec::from_iter((0..7).map(|value| (value, count_value(value)))));

        let mut expected = map.clone();
        expected.sort_by(|_, a, _, b| a.cmp(b));
        map.par_sort_by(|_, a, _, b| a.cmp(b));
        assert!(map.iter().eq(&expected));
    });
}

#[test]
fn ndarray_matches_its_sequential_methods() {
    let grid = Array2::from_shape_fn((70, 90), |(row, column)| (row * 90 + column) as u64);
    run_in_each_pool(|| {
        let mut output = Array2::zeros((90, 70));
        Zip::from(&mut output).and(grid.t()).par_for_each(|output, input| *output = input + 1);
        assert_eq!(output, grid.t().mapv(|input| input + 1));
        assert_eq!(Zip::from(&grid).par_map_collect(u64::to_string), grid.map(u64::to_string));
        assert_eq!(grid.par_iter().sum::<u64>(), grid.sum());

        let rows = grid.axis_iter(Axis(0)).into_par_iter().enumerate();
        let sums: Vec<_> = rows.map(|(index, row)| (index, row.sum())).collect();
        assert_eq!(sums, Vec::from_iter(grid.sum_axis(Axis(1)).into_iter().enumerate()));
    });
}

#[test]
fn a_progress_bar_follows_the_work() {
    run_in_each_pool(|| {
        let bar = ProgressBar::hidden();
        let make_iter = || {
            bar.reset();
            (0..LEN).into_par_iter().progress_with(bar.clone())
        };
        assert_eq!(make_iter().take(10).sum::<u64>(), 45);
        assert_eq!(bar.position(), 10);

        let processed_count = AtomicU64::new(0);
        make_iter().zip(0..LEN).for_each(|_| {
            let position = bar.position();
            assert!(position <= processed_count.fetch_add(1, SeqCst) + 7);
        });

        // With more threads, a preempted one lets the others run further ahead.
        make_iter().enumerate().for_each(|(index, item)| {
            assert_eq!(index as u64, item);
            assert!(rayon::current_num_threads() > 1 || bar.position() <= item + 100);
        });
        assert_eq!(bar.position(), LEN);

        let mut streamed = Vec::new();
        make_iter().map(|item| item * 2).for_each_ordered(|item| streamed.push(item));
        assert_eq!(streamed, Vec::from_iter((0..LEN).map(|item| item * 2)));
    });
}

#[test]
fn dashmap_yields_each_entry_once() {
    run_in_each_pool(|| {
        let map: DashMap<u64, u64> = (0..LEN).into_par_iter().map(|key| (key, key)).collect();
        map.par_iter_mut().for_each(|mut entry| *entry *= 2);
        let entries: Vec<_> = map.into_par_iter().order_by(|entry| entry.0).collect();
        assert_eq!(entries, Vec::from_iter((0..LEN).map(|key| (key, key * 2))));
    });
}

#[test]
fn image_matches_its_sequential_methods() {
    let make_pixel = |x: u32, y: u32| Luma([(x * 7 + y * 13) as u8]);
    let expected = GrayImage::from_fn(90, 70, make_pixel);
    run_in_each_pool(|| {
        let mut image = GrayImage::from_par_fn(90, 70, make_pixel);
        assert_eq!(image, expected);
        image
            .par_enumerate_pixels_mut()
            .for_each(|(x, y, pixel)| pixel.0[0] ^= make_pixel(x, y).0[0]);
        assert!(image.par_pixels().all(|pixel| pixel.0 == [0]));
        let pixels: Vec<_> = expected.par_pixels().rev().collect();
        assert_eq!(pixels, Vec::from_iter(expected.pixels().rev()));
    });
}
